//! The DynamicResources filter rejects a node that cannot provide the devices for the pod's
//! ResourceClaims.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/dynamicresources`.

mod allocation;
mod counters;
pub mod demand;
pub mod extended_resources;
mod node_devices;
pub mod quota;
mod rejection;
mod selectors;
mod slots;
mod taint_rules;
#[cfg(test)]
mod tests;
mod uncertainty;

pub use allocation::MAX_TRIES;
pub use rejection::{DeviceReason, DeviceRejection};
pub use slots::DeviceSlot;
pub use uncertainty::DeviceUncertainty;

use super::node_affinity::selects;
use crate::scheduling::{ClusterView, Filters, Moment, PodInfo, Rejection};
use allocation::AllocationError;
use demand::{Claim, DeviceDemand};
use node_devices::simulated_pods;
use slotwise_cluster::allocations::DeviceAllocations;
use slotwise_cluster::inventory::{Answer, Inventory};
use slotwise_cluster::stores::devices::DeviceTaint;
use slotwise_cluster::{Kind, Node, NodeUsage};
use std::sync::Arc;
use taint_rules::RuleTaints;

#[inline]
pub fn filter(
    filters: &Filters,
    _pod_info: &PodInfo,
    node: &Node,
    usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    if let Some(state) = &filters.devices.0 {
        state.reject(node, usage, out);
    }
}

/// The filter's state for one pod. It holds `None` for a pod without ResourceClaims.
#[derive(Clone, Default)]
pub struct DeviceFilter(Option<Arc<DeviceState>>);

struct DeviceState {
    demand: DeviceDemand,
    /// The claims of the workload's earlier pod sets. Those pods are in the view, but have no
    /// devices allocated.
    earlier: Vec<DeviceDemand>,
    /// The shared claims that an earlier pod set already uses: each claim's position in the pod,
    /// and the name of the node.
    pinned_claims: Vec<(usize, String)>,
    inventory: Arc<Inventory>,
    rule_taints: RuleTaints,
    allocations: Arc<DeviceAllocations>,
    moment: Moment,
}

impl DeviceFilter {
    /// `earlier` holds the other filters, which the scheduler runs before this filter.
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>, earlier: &Filters) -> DeviceFilter {
        if pod_info.pod.device_claims.is_empty() {
            return DeviceFilter(None);
        }
        let cluster = view.cluster();
        let inventory = cluster.inventory();
        let mut state = DeviceState {
            demand: DeviceDemand::new(&pod_info.pod, view.lister(), &inventory),
            earlier: Vec::new(),
            pinned_claims: Vec::new(),
            rule_taints: RuleTaints::new(&inventory, view.lister()),
            inventory,
            allocations: cluster.allocations(),
            moment: view.moment(),
        };
        if !cluster.stores().knows(Kind::ResourceSlice) {
            state.demand.unallocated.clear();
        }
        state.add_earlier_sets(view);
        state
            .demand
            .faults
            .extend(state.find_fatal_error(pod_info, view, earlier));
        if state.moment == Moment::Later {
            state
                .demand
                .faults
                .retain(|rejection| !rejection.reason.is_temporary());
        }
        DeviceFilter(Some(Arc::new(state)))
    }

    /// Whether a change to an object of this kind can change the result for the pod.
    pub fn reads(pod_info: &PodInfo, kind: Kind) -> bool {
        let kinds = [
            Kind::DeviceClass,
            Kind::ResourceSlice,
            Kind::DeviceTaintRule,
            Kind::ResourceClaim,
            Kind::ResourceClaimTemplate,
        ];
        !pod_info.pod.device_claims.is_empty() && kinds.contains(&kind)
    }

    /// Returns how many copies the node has devices for, given that the node passes the filter.
    pub fn room(&self, node: &Node, usage: &NodeUsage) -> i64 {
        self.0
            .as_ref()
            .map_or(i64::MAX, |state| state.allocate_copies(node, usage).0)
    }

    /// Returns the taints that keep the claim at this position from devices that it selects, on the
    /// nodes that are meant for the pod.
    pub fn untolerated_taints(
        &self,
        position: usize,
        pod_info: &PodInfo,
        view: &ClusterView<'_>,
    ) -> Vec<DeviceTaint> {
        let mut found = Vec::new();
        for (_, node, usage) in view.nodes_with_usage() {
            if !pod_info.belongs_on(node) {
                continue;
            }
            for taint in self.untolerated_taints_on(position, node, usage) {
                if !found.contains(&taint) {
                    found.push(taint);
                }
            }
        }
        found
    }

    /// Returns the taints that keep the claim at this position from devices that it could otherwise
    /// get on the node.
    pub fn untolerated_taints_on(
        &self,
        position: usize,
        node: &Node,
        usage: &NodeUsage,
    ) -> Vec<DeviceTaint> {
        let mut found = Vec::new();
        let Some(state) = &self.0 else { return found };
        let claims = state.demand.unallocated.iter();
        let own = claims.filter(|claim| claim.position == position);
        let choices: Vec<&demand::Choice> =
            own.flat_map(|it| it.requests.iter().flatten()).collect();
        for candidate in state.node_devices(node, usage).candidates {
            for taint in candidate.taints {
                let is_kept_away = |choice: &&demand::Choice| {
                    (!candidate.is_taken || choice.is_admin)
                        && choice.answer(candidate.device) == Answer::Yes
                        && !choice.tolerates(std::slice::from_ref(taint))
                };
                if choices.iter().any(is_kept_away) && !found.contains(taint) {
                    found.push(taint.clone());
                }
            }
        }
        found
    }

    /// Returns the shared claim that forces all copies of the pod onto one node.
    pub fn single_node_rejection(&self) -> Option<DeviceRejection> {
        let state = self.0.as_ref()?;
        let claim = state
            .demand
            .unallocated
            .iter()
            .find(|claim| claim.shared_as.is_some() && !state.is_networked(claim))?;
        Some(DeviceReason::Shared.of(claim.position))
    }
}

impl DeviceState {
    fn add_earlier_sets(&mut self, view: &ClusterView<'_>) {
        for (_, node, usage) in view.nodes_with_usage() {
            for pod in simulated_pods(usage) {
                if !self.earlier.iter().any(|demand| demand.is_of(pod)) {
                    self.earlier
                        .push(DeviceDemand::new(pod, view.lister(), &self.inventory));
                }
                for claim in &self.demand.unallocated {
                    let is_used = pod
                        .device_claims
                        .iter()
                        .any(|other| Some(&other.claim) == claim.shared_as.as_ref());
                    let pinned = (claim.position, node.name.clone());
                    if is_used && !self.pinned_claims.contains(&pinned) && !self.is_networked(claim)
                    {
                        self.pinned_claims.push(pinned);
                    }
                }
            }
        }
    }

    /// Finds an error that ends the scheduler's whole attempt. An allocation error on any node that
    /// passes the earlier filters does that, even if another node could run the pod.
    fn find_fatal_error(
        &self,
        pod_info: &PodInfo,
        view: &ClusterView<'_>,
        earlier: &Filters,
    ) -> Option<DeviceRejection> {
        let may_abort = self.inventory.has_invalid_pool
            || self
                .demand
                .choices()
                .any(|choice| choice.count.is_none() || !choice.is_clear());
        if !may_abort {
            return None;
        }
        let mut rejections = Vec::new();
        view.nodes_with_usage().find_map(|(_, node, usage)| {
            earlier.run(pod_info, node, usage, &mut rejections);
            if !rejections.iter().all(Rejection::fails_after_binding) {
                return None;
            }
            match self.try_one(node, usage) {
                Err(AllocationError::Aborted(claim, reason)) => Some(reason.of(claim)),
                _ => None,
            }
        })
    }

    fn reject(&self, node: &Node, usage: &NodeUsage, out: &mut Vec<Rejection<'_>>) {
        let mut add = |rejection| out.push(Rejection::Device(rejection));
        if !self.demand.faults.is_empty() {
            for rejection in &self.demand.faults {
                add(*rejection);
            }
            return;
        }
        for (claim, nodes) in &self.demand.allocated {
            if !selects(nodes, node) {
                add(DeviceReason::Elsewhere.of(*claim));
            }
        }
        for (claim, node_name) in &self.pinned_claims {
            if *node_name != node.name {
                add(DeviceReason::Elsewhere.of(*claim));
            }
        }
        match self.try_one(node, usage) {
            Err(AllocationError::Unmet(claim)) if self.fits_without_taints(node, usage) => {
                add(DeviceReason::Tainted.of(claim));
            }
            Err(AllocationError::Unmet(claim)) => add(DeviceReason::Unmet.of(claim)),
            Err(AllocationError::Aborted(_, reason))
                if self.moment == Moment::Later && reason.is_temporary() => {}
            Err(AllocationError::Aborted(claim, reason)) => add(reason.of(claim)),
            Ok(())
            | Err(AllocationError::UnknownSelector(_) | AllocationError::TooManyTries(_)) => {}
        }
    }

    fn fits_without_taints(&self, node: &Node, usage: &NodeUsage) -> bool {
        if !self.inventory.has_taints && !self.rule_taints.has_any() {
            return false;
        }
        let mut node_devices = self.node_devices(node, usage);
        for candidate in &mut node_devices.candidates {
            candidate.taints = &[];
        }
        self.allocate_claims(&self.demand, node, &mut node_devices)
            .is_ok()
    }

    /// Whether every request of the claim can be satisfied by devices that several nodes reach.
    fn is_networked(&self, claim: &Claim) -> bool {
        claim
            .requests
            .iter()
            .all(|choices| choices.iter().any(|choice| self.matches_networked(choice)))
    }

    fn matches_networked(&self, choice: &demand::Choice) -> bool {
        let numbers = self
            .inventory
            .networked
            .iter()
            .flat_map(|(_, batch)| batch.devices.clone());
        let mut devices = numbers.filter_map(|number| self.inventory.devices.get(number));
        devices.any(|device| choice.answer(device) == Answer::Yes)
    }
}
