//! The parts of a pod spec that say where the pod may run, and the taints of nodes.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/api/core/v1/types.go`.

use crate::{Key, Labels};

api_structs! {
    #[derive(Eq, Hash)]
    struct Taint {
        "key" key: String,
        "value" value: String,
        "effect" effect: String,
        /// The node's Karpenter NodePool lists this taint in `startupTaints`, so it goes once the node is up.
        "slotwise/startup" is_startup: bool,
    }

    struct Toleration {
        "key" key: String,
        "operator" operator: String,
        "value" value: String,
        "effect" effect: String,
    }

    struct Requirement {
        "key" key: Key,
        "operator" operator: String,
        "values" values: Vec<String>,
    }

    struct NodeSelectorTerm {
        "matchExpressions" match_expressions: Vec<Requirement>,
        "matchFields" match_fields: Vec<Requirement>,
    }

    struct NodeSelector {
        "nodeSelectorTerms" node_selector_terms: Vec<NodeSelectorTerm>,
    }

    struct Preference {
        "weight" weight: Option<i64>,
        "preference" preference: Option<NodeSelectorTerm>,
    }

    struct NodeAffinity {
        "requiredDuringSchedulingIgnoredDuringExecution" required: Option<NodeSelector>,
        "preferredDuringSchedulingIgnoredDuringExecution" preferred: Vec<Preference>,
    }

    struct LabelSelector {
        "matchLabels" match_labels: Labels,
        "matchExpressions" match_expressions: Vec<Requirement>,
    }

    struct PodAffinityTerm {
        "labelSelector" label_selector: Option<LabelSelector>,
        "namespaces" namespaces: Vec<String>,
        "namespaceSelector" namespace_selector: Option<LabelSelector>,
        "topologyKey" topology_key: Key,
        "matchLabelKeys" match_label_keys: Vec<Key>,
        "mismatchLabelKeys" mismatch_label_keys: Vec<Key>,
    }

    struct PodAffinity {
        "requiredDuringSchedulingIgnoredDuringExecution" required: Vec<PodAffinityTerm>,
    }

    struct Affinity {
        "nodeAffinity" node_affinity: Option<NodeAffinity>,
        "podAffinity" pod_affinity: Option<PodAffinity>,
        "podAntiAffinity" pod_anti_affinity: Option<PodAffinity>,
    }

    struct Spread {
        "maxSkew" max_skew: Option<i64>,
        "topologyKey" topology_key: Key,
        "whenUnsatisfiable" when_unsatisfiable: String,
        "labelSelector" label_selector: Option<LabelSelector>,
        "minDomains" min_domains: Option<i64>,
        "nodeAffinityPolicy" node_affinity_policy: String,
        "nodeTaintsPolicy" node_taints_policy: String,
        "matchLabelKeys" match_label_keys: Vec<Key>,
    }
}

/// The scheduling constraints of a pod that has no node yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    pub node_selector: Labels,
    pub node_affinity: NodeAffinity,
    pub pod_affinity_terms: Vec<PodAffinityTerm>,
    pub tolerations: Vec<Toleration>,
    /// The topology spread constraints that have `whenUnsatisfiable: DoNotSchedule`.
    pub spread: Vec<Spread>,
    pub scheduler_name: String,
    pub gated: bool,
    /// Extended resources that any container names, even with a quantity of zero.
    pub extended: Vec<String>,
}

impl std::fmt::Display for Taint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(out, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.key.text, self.operator)?;
        if self.values.is_empty() {
            Ok(())
        } else {
            write!(out, " [{}]", self.values.join(", "))
        }
    }
}
