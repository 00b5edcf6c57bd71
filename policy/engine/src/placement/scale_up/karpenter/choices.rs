//! Finds the labels that Karpenter could give a new node, from what a NodePool allows and what a
//! pod requires.
//!
//! Follows Karpenter, `pkg/scheduling/requirements.go`.

use crate::placement::scale_up::new_node;
use crate::placement::scale_up::new_node::{ARCH, LabelMap, OS, REGION, ZONE};
use crate::scheduling::selectors::meets;
use slotwise_cluster::constraints::Requirement;
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::{Cluster, Key};

const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";

/// The instance type decides the labels with these prefixes.
const HARDWARE_PREFIXES: [&str; 3] = [
    "karpenter.k8s.aws/instance-",
    "eks.amazonaws.com/instance-",
    "karpenter.azure.com/sku-",
];

/// A pod may also select labels with these prefixes, even if the NodePool does not name them.
const WELL_KNOWN: [&str; 10] = [
    ZONE,
    REGION,
    OS,
    CAPACITY_TYPE,
    "node.kubernetes.io/windows-build",
    "topology.k8s.aws/zone-id",
    "karpenter.k8s.aws/",
    "karpenter.azure.com/",
    "kubernetes.azure.com/",
    "eks.amazonaws.com/compute-type",
];

/// Returns the property of the instance type that a label describes, such as `cpu` or `gpu-count`,
/// for any provider.
pub fn instance_property(key: &str) -> Option<&str> {
    HARDWARE_PREFIXES
        .iter()
        .find_map(|each| key.strip_prefix(each))
}

/// Whether the instance type decides the label's value.
pub fn is_hardware(key: &str) -> bool {
    key == INSTANCE_TYPE_LABEL || key == ARCH || instance_property(key).is_some()
}

pub fn is_well_known(key: &str) -> bool {
    is_hardware(key) || WELL_KNOWN.iter().any(|prefix| key.starts_with(prefix))
}

pub fn requirement(key: &str, operator: &str, values: Vec<String>) -> Requirement {
    Requirement {
        key: Key::new(key),
        operator: operator.to_owned(),
        values,
    }
}

/// Rewrites a requirement to use only the scheduler's operators, and the label's current name.
pub fn normalized(written: &Requirement) -> Requirement {
    let key = new_node::canonical(&written.key.text);
    let shifted =
        |by: i64| Vec::from_iter(bound(written).map(|each| each.saturating_add(by).to_string()));
    match &*written.operator {
        "Gte" => requirement(key, "Gt", shifted(-1)),
        "Lte" => requirement(key, "Lt", shifted(1)),
        operator => requirement(key, operator, written.values.clone()),
    }
}

fn bound(requirement: &Requirement) -> Option<i64> {
    requirement.values.first()?.parse().ok()
}

fn about<'a>(all: &'a [Requirement], key: &str) -> impl Iterator<Item = &'a Requirement> {
    all.iter().filter(move |each| each.key.text == key)
}

pub struct Choices<'a> {
    /// The NodePool's requirements, including its labels.
    pub allowed: &'a [Requirement],
    /// The pod's `nodeSelector`, together with one of its node affinity terms.
    pub wanted: &'a [Requirement],
    pub cluster: &'a Cluster,
}

impl Choices<'_> {
    pub fn allows(&self, key: &str, value: Option<&str>) -> bool {
        about(self.allowed, key).all(|each| meets(each, value))
    }

    fn suits(&self, key: &str, value: Option<&str>) -> bool {
        self.allows(key, value) && about(self.wanted, key).all(|each| meets(each, value))
    }

    /// Whether the NodePool lists the values that the label may have.
    pub fn is_listed(&self, key: &str) -> bool {
        about(self.allowed, key).any(|each| each.operator == "In")
    }

    /// Whether the NodePool or the pod limits the label to a list of values, or to values below a
    /// number.
    pub fn is_bounded(&self, key: &str) -> bool {
        let mut all = about(self.allowed, key).chain(about(self.wanted, key));
        all.any(|each| matches!(&*each.operator, "In" | "Lt"))
    }

    /// Returns the label keys to set on a new node: the NodePool's keys, the zone and region, and
    /// the well-known keys that the pod or `topology` names.
    pub fn keys<'k>(&'k self, topology: &[&'k str]) -> Vec<&'k str> {
        let key = |each: &'k Requirement| each.key.text.as_str();
        let chosen = self.wanted.iter().map(key).chain(topology.iter().copied());
        let mut keys: Vec<&str> = chosen.filter(|key| is_well_known(key)).collect();
        keys.extend(self.allowed.iter().map(key).chain([ZONE, REGION]));
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Returns the values that both the NodePool and the pod accept. If there are none and the
    /// label cannot be left out, returns one value that the NodePool allows, so that the filters
    /// report the mismatch.
    pub fn values(&self, key: &str) -> Vec<String> {
        let mut values = self.candidate_values(key);
        values.retain(|value| self.allows(key, Some(value)));
        let is_suited = |value: &String| self.suits(key, Some(value));
        if values.iter().any(is_suited) {
            values.retain(is_suited);
        } else {
            values.truncate(usize::from(!self.suits(key, None)));
        }
        values
    }

    /// Returns the values to try: the values that requirements name or that nodes have, and a value
    /// that satisfies each `Gt`, `Lt` or `Exists`.
    fn candidate_values(&self, key: &str) -> Vec<String> {
        let mut values: Vec<String> = Vec::new();
        if is_well_known(key) {
            values.extend(self.cluster.domains(key).values().map(str::to_owned));
            values.sort_unstable();
        }
        let mut is_needed = false;
        for each in about(self.allowed, key).chain(about(self.wanted, key)) {
            let beside = |by: i64| bound(each).map(|each| each.saturating_add(by).to_string());
            match &*each.operator {
                "In" => values.extend(each.values.iter().cloned()),
                "Gt" => values.extend(beside(1)),
                "Lt" => values.extend(beside(-1)),
                operator => is_needed |= operator == "Exists",
            }
        }
        if is_needed && !values.iter().any(|value| self.suits(key, Some(value))) {
            values.push("any".to_owned());
        }
        let mut seen = foldhash::HashSet::default();
        values.retain(|value| seen.insert(value.clone()));
        values
    }

    /// Returns the labels that the pod requires, but whose values neither the NodePool nor any node
    /// shows to exist.
    pub fn unproven(&self, labels: &LabelMap) -> Vec<(String, String)> {
        let is_unproven = |(key, value): &(&String, &String)| {
            is_well_known(key)
                && about(self.wanted, key).any(|each| !meets(each, None))
                && !self.is_listed(key)
                && !matches!(value.as_str(), "linux" | "amd64" | "on-demand")
                && self.cluster.domains(key).nodes(value).is_empty()
        };
        let unproven = labels.iter().filter(is_unproven);
        unproven
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }
}
