//! Exclusive placement: each group of pods shares one topology domain, and has it to itself.

use super::parts::assumed;
use crate::assumption::Impact;
use crate::submission::{PodSet, Workload};
use slotwise_document::YamlNode;

const MAX_GROUPS: i64 = 32;
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Some copies of a group of pod sets.
pub struct Groups<'a> {
    /// With the counts of one group.
    pub sets: Vec<PodSet>,
    pub copies: i64,
    /// The annotation's value, or null.
    pub topology: &'a YamlNode,
    /// The label that tells one group from another, and what its values start with.
    pub label: (&'static str, String),
    pub spans_namespaces: bool,
}

impl Groups<'_> {
    pub fn add_to(self, workload: &mut Workload) {
        let is_exclusive = !self.topology.is_unset();
        if is_exclusive && (1..=MAX_GROUPS).contains(&self.copies) {
            for index in 0..self.copies {
                let sets = self.sets.iter().map(|set| self.member(set, index));
                workload.pod_sets.extend(sets);
            }
            return;
        }
        if is_exclusive && self.copies > 0 {
            let condition = format!(
                "each of its {} groups finds a domain of its own, past the limit of {MAX_GROUPS} that are tried",
                self.copies
            );
            let assumption = assumed(Impact::OutcomeUnknown, self.topology.span, condition);
            workload
                .assumptions
                .push(assumption.help("Check it with fewer replicas."));
        }
        for mut set in self.sets {
            set.count = set.count.saturating_mul(self.copies);
            workload.pod_sets.push(set);
        }
    }

    fn member(&self, set: &PodSet, index: i64) -> PodSet {
        let (key, group) = (self.label.0, format!("{}-{index}", self.label.1));
        // As in the operators, the value is a hash, and so a valid label whatever the names are.
        let group = format!("new-{:x}", hash(&group));
        let requirement = |operator: &str, values: Vec<YamlNode>| {
            YamlNode::map([
                ("key", key.into()),
                ("operator", operator.into()),
                ("values", YamlNode::list(values)),
            ])
        };
        let own = || vec![YamlNode::from(group.as_str())];
        let together = vec![requirement("In", own())];
        let apart = vec![requirement("Exists", vec![]), requirement("NotIn", own())];

        let mut set = set.clone();
        for (side, requirements) in [("podAffinity", together), ("podAntiAffinity", apart)] {
            let path = ["spec", "affinity", side, REQUIRED];
            set.template.pod.push_at(&path, self.term(requirements));
        }
        set.template.labels.push((key, group));
        if self.copies > 1 {
            set.name = format!("{}-{index}", set.name);
        }
        set
    }

    fn term(&self, requirements: Vec<YamlNode>) -> YamlNode {
        let selector = YamlNode::map([("matchExpressions", YamlNode::list(requirements))]);
        let mut term = YamlNode::map([
            ("labelSelector", selector),
            ("topologyKey", self.topology.clone()),
        ]);
        if self.spans_namespaces {
            term.set("namespaceSelector", YamlNode::map([]));
        }
        term
    }
}

fn hash(text: &str) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::default(), text)
}
