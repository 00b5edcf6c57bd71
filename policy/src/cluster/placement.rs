//! The parts of a pod spec that say where it may run, and the taints that answer them.

use super::wire::{List, Name};
use super::{Key, Labels};
use serde::{Deserialize, Serialize};

macro_rules! api_structs {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
        #[serde(default, rename_all = "camelCase")]
        $item
    )*};
}

api_structs! {
    #[derive(Eq, Hash)]
    pub struct Taint {
        pub key: Name,
        pub value: Name,
        pub effect: Name,
    }

    pub struct Toleration {
        pub key: Name,
        pub operator: Name,
        pub value: Name,
        pub effect: Name,
    }

    pub struct Requirement {
        pub key: Key,
        pub operator: Name,
        pub values: List<Name>,
    }

    pub struct NodeTerm {
        pub match_expressions: List<Requirement>,
        pub match_fields: List<Requirement>,
    }

    pub struct NodeSelector {
        pub node_selector_terms: List<NodeTerm>,
    }

    pub struct Preference {
        pub weight: Option<i64>,
        pub preference: Option<NodeTerm>,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: List<Preference>,
    }

    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: List<Requirement>,
    }

    pub struct PodTerm {
        pub label_selector: Option<LabelSelector>,
        pub namespaces: List<Name>,
        pub namespace_selector: Option<LabelSelector>,
        pub topology_key: Key,
        pub match_label_keys: List<Key>,
        pub mismatch_label_keys: List<Key>,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: List<PodTerm>,
    }

    pub struct Affinity {
        pub node_affinity: Option<NodeAffinity>,
        pub pod_affinity: Option<PodAffinity>,
        pub pod_anti_affinity: Option<PodAffinity>,
    }

    pub struct Spread {
        pub max_skew: Option<i64>,
        pub topology_key: Key,
        pub when_unsatisfiable: Name,
        pub label_selector: Option<LabelSelector>,
        pub min_domains: Option<i64>,
        pub node_affinity_policy: Name,
        pub node_taints_policy: Name,
        pub match_label_keys: List<Key>,
    }
}

/// What only a pod that has yet to be scheduled needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub node_selector: Labels,
    pub node_affinity: NodeAffinity,
    pub attracted_to: Vec<PodTerm>,
    pub tolerations: Vec<Toleration>,
    /// The hard constraints.
    pub spread: Vec<Spread>,
    pub scheduler_name: String,
    pub gated: bool,
    /// Extended resources that any container names, even with a quantity of zero.
    pub extended: Vec<String>,
}

impl std::fmt::Display for Taint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(out, "{}{equals}{}:{}", &*self.key, &*self.value, &*self.effect)
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.key.text, &*self.operator)?;
        let values: Vec<&str> = self.values.iter().map(|value| &**value).collect();
        if values.is_empty() { Ok(()) } else { write!(out, " [{}]", values.join(", ")) }
    }
}
