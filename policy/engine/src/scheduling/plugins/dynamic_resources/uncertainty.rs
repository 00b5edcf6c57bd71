//! Lists the cases in which the DynamicResources filter passed or rejected a node without being
//! sure.

use super::allocation::{AllocationError, CandidateDevice};
use super::demand::Choice;
use super::node_devices::unclaimed_gpus;
use super::{DeviceFilter, DeviceState};
use crate::scheduling::{ClusterView, PodInfo};
use slotwise_cluster::inventory::{Answer, DeviceKind, Feature, Scalar};
use slotwise_cluster::{Node, NodeUsage};

/// Why the filter's result may be wrong. Each `usize` is a claim's position in the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceUncertainty {
    /// A CEL selector of the claim cannot be evaluated here.
    UnknownSelector(usize),
    /// The search for the claim's devices stopped at `MAX_TRIES`.
    TooManyTries(usize),
    /// A request falls back on all devices of a class. The 1.34.3 scheduler can refuse such a
    /// request even if the devices are free.
    AllAsFallback,
    /// A device that the pod may get uses this feature, which is not simulated.
    Feature(Feature),
    /// Several nodes reach the same devices, and the count of copies includes those devices once
    /// for each node.
    Networked,
    /// A node also offers its GPUs as an extended resource, and pods hold some GPUs that way.
    TakenAsResource,
}

impl DeviceFilter {
    /// Returns the uncertainties for this many copies, on the nodes that are meant for the pod.
    pub fn uncertainties(
        &self,
        pod_info: &PodInfo,
        copies: i64,
        view: &ClusterView<'_>,
    ) -> Vec<DeviceUncertainty> {
        let Some(state) = self
            .0
            .as_deref()
            .filter(|state| !state.demand.unallocated.is_empty())
        else {
            return Vec::new();
        };
        let mut found = Vec::new();
        let mut own = state
            .demand
            .unallocated
            .iter()
            .filter(|claim| claim.shared_as.is_none());
        if copies > 1
            && own.any(|claim| {
                claim
                    .requests
                    .iter()
                    .flatten()
                    .any(|choice| state.matches_networked(choice))
            })
        {
            found.push(DeviceUncertainty::Networked);
        }
        let mut fallbacks = state
            .demand
            .unallocated
            .iter()
            .flat_map(|claim| &claim.requests)
            .flat_map(|choices| choices.iter().skip(1));
        if fallbacks.any(|choice| choice.count.is_none()) {
            found.push(DeviceUncertainty::AllAsFallback);
        }
        let needs_search = state.needs_search();
        let has_features = state.inventory.has_features
            || !state.rule_taints.undecided.is_empty()
            || state
                .demand
                .choices()
                .any(|choice| !choice.match_attributes.is_empty());
        for (_, node, usage) in view.nodes_with_usage() {
            let may_have_any = needs_search || has_features || usage.requested.gpus() > 0;
            if !may_have_any || !pod_info.belongs_on(node) {
                continue;
            }
            let undecided = if needs_search {
                state.undecided(node, usage, copies)
            } else {
                None
            };
            for uncertainty in undecided
                .into_iter()
                .chain(state.shown_by_devices(node, usage))
            {
                if !found.contains(&uncertainty) {
                    found.push(uncertainty);
                }
            }
        }
        found
    }

    /// Whether every selector of the pod can be evaluated for each device that it is applied to, and
    /// the taints of the selected devices are known.
    pub fn is_decided(&self) -> bool {
        self.0.as_ref().is_none_or(|state| {
            let is_unknown = |choice: &Choice| {
                state
                    .inventory
                    .devices
                    .iter()
                    .any(|device| choice.answer(device) == Answer::Unknown)
            };
            !state
                .demand
                .choices()
                .any(|choice| !choice.is_clear() && is_unknown(choice))
                && !state.may_be_tainted(state.rule_taints.undecided.iter().copied())
        })
    }
}

impl DeviceState {
    /// Whether the pod selects one of these devices, and a rule that cannot be evaluated may taint it.
    fn may_be_tainted(&self, numbers: impl Iterator<Item = usize>) -> bool {
        numbers
            .filter(|number| self.rule_taints.undecided.contains(number))
            .filter_map(|number| self.inventory.devices.get(number))
            .any(|device| {
                let mut choices = self.demand.choices();
                choices.any(|choice| choice.answer(device) == Answer::Yes)
            })
    }

    /// A single request whose selectors all give a yes or a no needs no backtracking, unless devices
    /// share counters. Any other claim may.
    fn needs_search(&self) -> bool {
        !self.inventory.counters.is_empty()
            || self.demand.choices().count() > 1
            || self.demand.choices().any(|choice| !choice.is_clear())
    }

    fn undecided(&self, node: &Node, usage: &NodeUsage, copies: i64) -> Option<DeviceUncertainty> {
        let error = match copies {
            ..=1 => self.try_one(node, usage).err(),
            _ => self.allocate_copies(node, usage).1,
        };
        match error? {
            AllocationError::UnknownSelector(claim) => {
                Some(DeviceUncertainty::UnknownSelector(claim))
            }
            AllocationError::TooManyTries(claim) => Some(DeviceUncertainty::TooManyTries(claim)),
            AllocationError::Unmet(_) | AllocationError::Aborted(..) => None,
        }
    }

    fn shown_by_devices(&self, node: &Node, usage: &NodeUsage) -> Vec<DeviceUncertainty> {
        let choices = || {
            let claims = self.demand.unallocated.iter();
            let needed = claims.filter(|claim| claim.is_needed_on(node));
            needed.flat_map(|claim| claim.requests.iter().flatten())
        };
        let is_wanted = |candidate: &&CandidateDevice<'_>| {
            choices().any(|choice| choice.answer(candidate.device) == Answer::Yes)
        };
        let uncertainty = |candidate: &CandidateDevice<'_>| {
            let device = candidate.device;
            let is_contested = device.form == DeviceKind::Gpu && unclaimed_gpus(node, usage) > 0;
            let has_newer_attribute = choices().flat_map(|it| &it.match_attributes).any(|it| {
                self.inventory.attribute(device, &it.domain, &it.name) == Some(&Scalar::Unknown)
            });
            let wants_several = choices().count() > 1 || choices().any(|it| it.count != Some(1));
            let may_be_skipped = wants_several
                && !device.consumes.is_empty()
                && choices()
                    .any(|it| !it.tolerates(candidate.taints) || !it.match_attributes.is_empty());
            device
                .feature
                .or(may_be_skipped.then_some(Feature::SkippedPartition))
                .or(has_newer_attribute.then_some(Feature::NewerAttribute))
                .map(DeviceUncertainty::Feature)
                .or(is_contested.then_some(DeviceUncertainty::TakenAsResource))
        };
        let candidates = self.node_devices(node, usage).candidates;
        let wanted = candidates.iter().filter(is_wanted);
        let mut found: Vec<DeviceUncertainty> = wanted.filter_map(uncertainty).collect();
        let reached = self.batches(node).flat_map(|batch| batch.devices.clone());
        if choices().next().is_some() && self.may_be_tainted(reached) {
            found.push(DeviceUncertainty::Feature(Feature::TaintRule));
        }
        found
    }
}
