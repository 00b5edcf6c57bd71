//! The labels that Karpenter could give a node, between what a NodePool allows and what a pod wants.

use crate::placement::scale_up::shape;
use crate::placement::scale_up::shape::{ARCH, LabelMap, OS, REGION, ZONE};
use crate::scheduling::selectors::meets;
use slotwise_cluster::constraints::Requirement;
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::{Cluster, Key};

const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";

/// The prefixes of the labels that follow from an instance type.
const HARDWARE_PREFIXES: [&str; 3] = [
    "karpenter.k8s.aws/instance-",
    "eks.amazonaws.com/instance-",
    "karpenter.azure.com/sku-",
];

/// The other labels that a pod may choose without its NodePool naming them, by prefix.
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

/// What a label of the instance type is about, in any provider's domain: `cpu`, `gpu-count` and so on.
pub fn aspect(key: &str) -> Option<&str> {
    HARDWARE_PREFIXES.iter().find_map(|it| key.strip_prefix(it))
}

/// The instance type decides it.
pub fn is_hardware(key: &str) -> bool {
    key == INSTANCE_TYPE_LABEL || key == ARCH || aspect(key).is_some()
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

/// In the scheduler's operators, and under a label's present name.
pub fn normalized(written: &Requirement) -> Requirement {
    let key = shape::canonical(&written.key.text);
    let shifted =
        |by: i64| Vec::from_iter(bound(written).map(|it| it.saturating_add(by).to_string()));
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
    /// The NodePool's requirements, with its labels among them.
    pub allowed: &'a [Requirement],
    /// The pod's selector, and one of its terms.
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

    /// Whether the NodePool gives the values that a label may have.
    pub fn is_listed(&self, key: &str) -> bool {
        about(self.allowed, key).any(|each| each.operator == "In")
    }

    /// Whether the NodePool or the pod keeps a label to some values, or below some number.
    pub fn is_bounded(&self, key: &str) -> bool {
        let mut all = about(self.allowed, key).chain(about(self.wanted, key));
        all.any(|each| matches!(&*each.operator, "In" | "Lt"))
    }

    /// The labels that a new node may have, of those that anything here names.
    pub fn keys<'k>(&'k self, topology: &[&'k str]) -> Vec<&'k str> {
        let key = |each: &'k Requirement| each.key.text.as_str();
        let chosen = self.wanted.iter().map(key).chain(topology.iter().copied());
        let mut keys: Vec<&str> = chosen.filter(|key| is_well_known(key)).collect();
        keys.extend(self.allowed.iter().map(key).chain([ZONE, REGION]));
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// The values that suit both. If there are none, one that the NodePool allows, for the filters to refuse.
    pub fn values(&self, key: &str) -> Vec<String> {
        let mut values = self.conceivable(key);
        values.retain(|value| self.allows(key, Some(value)));
        let is_suited = |value: &String| self.suits(key, Some(value));
        if values.iter().any(is_suited) {
            values.retain(is_suited);
        } else {
            values.truncate(usize::from(!self.suits(key, None)));
        }
        values
    }

    /// The values worth trying: those that are named or seen, and else one for each open requirement.
    fn conceivable(&self, key: &str) -> Vec<String> {
        let mut values: Vec<String> = Vec::new();
        if is_well_known(key) {
            values.extend(self.cluster.domains(key).values().map(str::to_owned));
            values.sort_unstable();
        }
        let mut is_needed = false;
        for each in about(self.allowed, key).chain(about(self.wanted, key)) {
            let beside = |by: i64| bound(each).map(|it| it.saturating_add(by).to_string());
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

    /// The labels that the pod chose, and that neither the NodePool nor a node shows to exist.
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
