//! The DynamicResources filter rejects a node that cannot provide the devices for the pod's
//! ResourceClaims.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/dynamicresources`.

mod allocation;
mod counters;
pub mod demand;
pub mod extended_resources;
pub mod quota;
mod rejection;
mod selectors;
mod slots;
mod taint_rules;
mod uncertainty;

pub use allocation::MAX_TRIES;
pub use rejection::{DeviceReason, DeviceRejection};
pub use slots::DeviceSlot;
pub use uncertainty::DeviceUncertainty;

use super::node_affinity;
use crate::scheduling::{ClusterView, Filters, Moment, PodInfo, Rejection};
use allocation::{AllocationError, CandidateDevice, allocate};
use counters::ConsumedCounters;
use demand::{Claim, DeviceDemand};
use slotwise_cluster::allocations::{AllocatedClaim, DeviceAllocations};
use slotwise_cluster::constraints::NodeSelector;
use slotwise_cluster::inventory::{Answer, Inventory, SliceDevices};
use slotwise_cluster::stores::devices::DeviceTaint;
use slotwise_cluster::{Kind, Node, NodeUsage, Pod};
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

/// The devices that a node can reach, during a simulated allocation.
struct NodeDevices<'a> {
    candidates: Vec<CandidateDevice<'a>>,
    consumed: ConsumedCounters,
    /// The names of the shared claims that the simulation has already allocated on this node.
    allocated_shared_claims: Vec<&'a str>,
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

    /// Tries to allocate devices on the node for one copy of the pod.
    fn try_one(&self, node: &Node, usage: &NodeUsage) -> Result<(), AllocationError> {
        match self.count_without_search(node, usage) {
            Some((0, error)) => Err(error),
            Some(_) => Ok(()),
            None => self.allocate_claims(&self.demand, node, &mut self.node_devices(node, usage)),
        }
    }

    /// Handles the common request for a number of devices of one kind. Returns how many copies fit
    /// and what stops the next copy, or `None` if a search is needed.
    fn count_without_search(
        &self,
        node: &Node,
        usage: &NodeUsage,
    ) -> Option<(i64, AllocationError)> {
        let (claim, choice) = self.demand.single_simple_request(node)?;
        if self.inventory.has_invalid_pool || simulated_pods(usage).next().is_some() {
            return None;
        }
        let mut free = 0;
        for batch in self.batches(node) {
            for number in batch.devices.clone() {
                let device = self.inventory.devices.get(number)?;
                match choice.answer(device) {
                    Answer::Yes if !device.consumes.is_empty() => return None,
                    Answer::Yes if !choice.tolerates(self.rule_taints.of(number, device)) => {}
                    Answer::Yes => free += usize::from(!self.is_taken(number, node, usage)),
                    Answer::No => {}
                    Answer::Error | Answer::Unknown => return None,
                }
            }
        }
        Some(((free / choice.count?) as i64, AllocationError::Unmet(claim)))
    }

    /// Allocates devices to one copy after another. Returns how many copies got devices, and what
    /// stopped the next copy.
    fn allocate_copies(&self, node: &Node, usage: &NodeUsage) -> (i64, Option<AllocationError>) {
        if let Some((copies, error)) = self.count_without_search(node, usage) {
            return (copies, Some(error));
        }
        let mut node_devices = self.node_devices(node, usage);
        let free = |node_devices: &NodeDevices<'_>| {
            node_devices
                .candidates
                .iter()
                .filter(|candidate| !candidate.is_taken)
                .count()
        };
        let mut copies = 0;
        loop {
            let before = free(&node_devices);
            match self.allocate_claims(&self.demand, node, &mut node_devices) {
                Ok(()) if free(&node_devices) == before => return (i64::MAX, None),
                Ok(()) => copies += 1,
                Err(error @ AllocationError::Unmet(_)) => return (copies, Some(error)),
                Err(error @ AllocationError::Aborted(..)) => return (copies.max(1), Some(error)),
                Err(error) => return (i64::MAX, Some(error)),
            }
        }
    }

    fn allocate_claims<'a>(
        &self,
        demand: &'a DeviceDemand,
        node: &Node,
        node_devices: &mut NodeDevices<'a>,
    ) -> Result<(), AllocationError> {
        let is_allocated = |claim: &Claim| {
            claim
                .shared_as
                .as_deref()
                .is_some_and(|name| node_devices.allocated_shared_claims.contains(&name))
        };
        let claims: Vec<&Claim> = demand
            .unallocated
            .iter()
            .filter(|claim| claim.is_needed_on(node) && !is_allocated(claim))
            .collect();
        allocate(
            &claims,
            &mut node_devices.candidates,
            &mut node_devices.consumed,
            &self.inventory,
        )?;
        node_devices
            .allocated_shared_claims
            .extend(claims.iter().filter_map(|claim| claim.shared_as.as_deref()));
        Ok(())
    }

    /// Returns the ResourceSlices whose devices the node can reach.
    fn batches(&self, node: &Node) -> impl Iterator<Item = &SliceDevices> {
        let networked = self.inventory.networked.iter();
        let reached =
            networked.filter(|(nodes, _)| nodes.as_ref().is_none_or(|nodes| selects(nodes, node)));
        self.inventory
            .slices_on(&node.name)
            .iter()
            .chain(reached.map(|(_, batch)| batch))
    }

    /// Lists the node's devices, after allocating for the pods that the view has added to the node.
    fn node_devices(&self, node: &Node, usage: &NodeUsage) -> NodeDevices<'_> {
        let mut node_devices = NodeDevices {
            candidates: Vec::new(),
            consumed: ConsumedCounters::default(),
            allocated_shared_claims: Vec::new(),
        };
        for batch in self.batches(node) {
            for number in batch.devices.clone() {
                if let Some(device) = self.inventory.devices.get(number) {
                    let is_taken = self.is_taken(number, node, usage);
                    node_devices.candidates.push(CandidateDevice {
                        device,
                        batch,
                        is_taken,
                        taints: self.rule_taints.of(number, device),
                    });
                }
            }
        }
        let devices = node_devices.candidates.iter().map(|it| it.device);
        let is_taken = |number| self.is_taken(number, node, usage);
        node_devices.consumed = ConsumedCounters::new(devices, &self.inventory, is_taken);
        for pod in simulated_pods(usage) {
            if let Some(demand) = self
                .earlier
                .iter()
                .chain([&self.demand])
                .find(|demand| demand.is_of(pod))
            {
                // The pod was placed here because its allocation succeeded or could not be decided,
                // so an error is ignored.
                let _ = self.allocate_claims(demand, node, &mut node_devices);
            }
        }
        node_devices
    }

    /// Whether the device with this number in the inventory is allocated at the view's moment.
    fn is_taken(&self, number: usize, node: &Node, usage: &NodeUsage) -> bool {
        let is_kept = |hold: &AllocatedClaim| {
            let stays = |user: &Arc<Pod>| match self.moment {
                _ if user.node_name == node.name => usage
                    .pods_with_claims
                    .iter()
                    .any(|pod| Arc::ptr_eq(pod, user)),
                Moment::Now => true,
                Moment::Later => user.is_permanent(),
            };
            hold.is_pinned
                || (hold.has_absent_user && self.moment == Moment::Now)
                || hold.users.iter().any(stays)
        };
        self.allocations.of_device(number).is_some_and(is_kept)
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

/// Returns the node's pods whose devices no ResourceClaim records, in order. A view adds such pods
/// without a `nodeName`, and a plan binds pods whose claims the scheduler has yet to create.
fn simulated_pods(usage: &NodeUsage) -> impl Iterator<Item = &Arc<Pod>> {
    usage.pods_with_claims.iter().filter(|pod| {
        let mut claims = pod.device_claims.iter();
        claims.any(|claim| pod.node_name.is_empty() || pod.is_planned || claim.is_implied())
    })
}

/// Returns the whole GPUs that a node's pods hold as a resource, and not through a ResourceClaim.
fn unclaimed_gpus(usage: &NodeUsage) -> i64 {
    let pods = usage.pods_with_claims.iter();
    let claimed = pods.map(|pod| pod.requests_held_by_claims().gpus());
    usage.requested.gpus() - claimed.fold(0, i64::saturating_add)
}

fn selects(nodes: &NodeSelector, node: &Node) -> bool {
    nodes
        .node_selector_terms
        .iter()
        .any(|term| node_affinity::matches(term, node))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use DeviceReason::{Missing, MissingClass, SelectorFails, TooMany, Unmet};

    const API: &str = "resource.k8s.io/v1";

    /// Node `a` has two A100s and an L4, and node `b` has one L4.
    fn objects(devices: Value) -> Vec<Value> {
        let slice = |node: &str, models: &[&str]| {
            let mut devices = Vec::new();
            for (number, model) in models.iter().enumerate() {
                let attributes = json!({"model": {"string": model}});
                devices.push(json!({"name": format!("gpu-{number}"), "attributes": attributes}));
            }
            object(API, "ResourceSlice", node)
                .with(
                    "spec",
                    json!({"driver": "gpu.example.com", "nodeName": node}),
                )
                .with(
                    "spec.pool",
                    json!({"name": node, "generation": 1, "resourceSliceCount": 1}),
                )
                .with("spec.devices", devices)
        };
        vec![
            node("a"),
            node("b"),
            slice("a", &["a100", "a100", "l4"]),
            slice("b", &["l4"]),
            object(API, "DeviceClass", "gpu"),
            namespaced(API, "ResourceClaimTemplate", "gpus").with("spec.spec.devices", devices),
        ]
    }

    fn count(count: i64) -> Value {
        json!({"name": "gpu", "exactly": {"deviceClassName": "gpu", "count": count}})
    }

    fn pod_with_template(name: &str) -> Value {
        let claim = json!({"name": "gpus", "resourceClaimTemplateName": name});
        pod("new").with("spec.resourceClaims", json!([claim]))
    }

    fn on_each_node(reasons: [Option<DeviceReason>; 2]) -> [Vec<Rejection<'static>>; 2] {
        reasons.map(|reason| Vec::from_iter(reason.map(|reason| Rejection::Device(reason.of(0)))))
    }

    #[test]
    fn rejects_a_node_without_matching_devices() {
        let selecting = |test: &str| {
            let expression = format!("device.attributes['gpu.example.com'].{test}");
            count(1).with(
                "exactly.selectors",
                json!([{"cel": {"expression": expression}}]),
            )
        };
        let cases = [
            (count(1), [None, None]),
            (count(3), [None, Some(Unmet)]),
            (count(4), [Some(Unmet); 2]),
            (count(33), [Some(TooMany); 2]),
            (
                count(1).with("exactly.deviceClassName", "tpu"),
                [Some(MissingClass); 2],
            ),
            (selecting("model == 'a100'"), [None, Some(Unmet)]),
            (selecting("colour == 'red'"), [Some(SelectorFails); 2]),
        ];
        for (request, expected) in cases {
            let objects = objects(json!({"requests": [request]}));
            assert_rejections(
                &request.to_string(),
                &objects,
                &pod_with_template("gpus"),
                &on_each_node(expected),
            );
        }
    }

    #[test]
    fn applies_match_attribute() {
        for (gpus, expected) in [(2, [None, Some(Unmet)]), (3, [Some(Unmet); 2])] {
            let constraint = json!({"matchAttribute": "gpu.example.com/model"});
            let objects = objects(json!({"requests": [count(gpus)], "constraints": [constraint]}));
            assert_rejections(
                &gpus.to_string(),
                &objects,
                &pod_with_template("gpus"),
                &on_each_node(expected),
            );
        }
    }

    #[test]
    fn rejects_every_node_if_the_template_is_missing() {
        let objects = objects(json!({"requests": [count(1)]}));
        assert_rejections(
            "typo",
            &objects,
            &pod_with_template("typo"),
            &on_each_node([Some(Missing); 2]),
        );
    }
}
