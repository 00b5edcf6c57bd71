//! Exclusive placement: each group of pods runs in one topology domain, which no other group may use.
//!
//! Follows `pkg/webhooks/pod_webhook.go` in both JobSet 0.12.0 and LeaderWorkerSet 0.10.0.

use super::operator::operator_assumption;
use crate::assumption::Impact;
use crate::submission::{PodSet, Workload};
use slotwise_document::YamlNode;

const MAX_GROUPS: i64 = 32;
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// A group of pod sets, and how many copies of the group run.
pub struct ReplicatedGroups<'a> {
    /// The pod sets of one group.
    pub sets: Vec<PodSet>,
    pub copies: i64,
    /// The topology key from the exclusive-topology annotation, or null.
    pub topology: &'a YamlNode,
    /// The key of the label that identifies a group, and the prefix of the label's values.
    pub label: (&'static str, String),
    pub spans_namespaces: bool,
}

impl ReplicatedGroups<'_> {
    pub fn add_to(self, workload: &mut Workload) {
        let is_exclusive = !self.topology.is_unset();
        if is_exclusive && (1..=MAX_GROUPS).contains(&self.copies) {
            for index in 0..self.copies {
                let sets = self
                    .sets
                    .iter()
                    .map(|set| self.pod_set_for_group(set, index));
                workload.pod_sets.extend(sets);
            }
            return;
        }
        if is_exclusive && self.copies > 0 {
            let condition = format!(
                "each of the {} groups finds its own topology domain (Slotwise places at most {MAX_GROUPS} groups)",
                self.copies
            );
            let assumption =
                operator_assumption(Impact::OutcomeUnknown, self.topology.span, condition);
            workload
                .assumptions
                .push(assumption.help("Check the workload with fewer replicas."));
        }
        for mut set in self.sets {
            set.count = set.count.saturating_mul(self.copies);
            workload.pod_sets.push(set);
        }
    }

    /// Returns the pod set for group number `index`, with the affinities that keep the group exclusive.
    fn pod_set_for_group(&self, set: &PodSet, index: i64) -> PodSet {
        let (key, group) = (self.label.0, format!("{}-{index}", self.label.1));
        // The operators also hash the value, so that it is a valid label value for any name.
        let group = format!("new-{:x}", hash(&group));
        let requirement = |operator: &str, values: Vec<YamlNode>| {
            YamlNode::map([
                ("key", key.into()),
                ("operator", operator.into()),
                ("values", YamlNode::list(values)),
            ])
        };
        let this_group = || vec![YamlNode::from(group.as_str())];
        let together = vec![requirement("In", this_group())];
        let apart = vec![
            requirement("Exists", vec![]),
            requirement("NotIn", this_group()),
        ];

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
