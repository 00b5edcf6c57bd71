//! The DynamicResources plugin: where the device claims of a pod can be met.

mod allocation;
mod cause;
pub mod demand;
mod doubts;
pub mod quota;
mod selectors;
mod slots;

pub use allocation::MAX_TRIES;
pub use cause::{DeviceReason, DeviceRejection};
pub use doubts::Uncertainty;
pub use slots::DeviceSlot;

use super::{ClusterView, Filters, Moment, PodInfo, Rejection, node_affinity};
use allocation::{Failure, Offer, allocate};
use demand::{Claim, Demand};
use slotwise_cluster::constraints::NodeSelector;
use slotwise_cluster::holdings::{Hold, Holdings};
use slotwise_cluster::inventory::{Answer, Batch, Inventory};
use slotwise_cluster::{Kind, Node, NodeUsage, Pod};
use std::sync::Arc;

/// `None` for a pod without claims.
#[derive(Clone, Default)]
pub struct DeviceFilter(Option<Arc<Plan>>);

struct Plan {
    demand: Demand,
    /// Those of the workload's earlier pod sets, which are in the view without devices.
    earlier: Vec<Demand>,
    /// By a claim's position in the pod: the node on which an earlier pod set has used it.
    anchors: Vec<(usize, String)>,
    inventory: Arc<Inventory>,
    holdings: Arc<Holdings>,
    moment: Moment,
}

/// A node's devices, and the shared claims that pods of the workload have been given there.
struct Stock<'a> {
    offers: Vec<Offer<'a>>,
    given: Vec<&'a str>,
}

impl DeviceFilter {
    /// `earlier` has the other filters, all of which the scheduler runs before this one.
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>, earlier: &Filters) -> DeviceFilter {
        if pod_info.pod.device_claims.is_empty() {
            return DeviceFilter(None);
        }
        let cluster = view.cluster();
        let inventory = cluster.inventory();
        let mut plan = Plan {
            demand: Demand::new(&pod_info.pod, view.lister(), &inventory),
            earlier: Vec::new(),
            anchors: Vec::new(),
            inventory,
            holdings: cluster.holdings(),
            moment: view.moment(),
        };
        if !cluster.records().knows(Kind::ResourceSlice) {
            plan.demand.open.clear();
        }
        plan.note_earlier_sets(view);
        plan.demand
            .faults
            .extend(plan.abortion(pod_info, view, earlier));
        if plan.moment == Moment::Later {
            plan.demand.faults.retain(|cause| !cause.fault.passes());
        }
        DeviceFilter(Some(Arc::new(plan)))
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(pod_info: &PodInfo, kind: Kind) -> bool {
        let kinds = [
            Kind::DeviceClass,
            Kind::ResourceSlice,
            Kind::ResourceClaim,
            Kind::ResourceClaimTemplate,
        ];
        !pod_info.pod.device_claims.is_empty() && kinds.contains(&kind)
    }

    #[inline]
    pub fn causes(&self, node: &Node, usage: &NodeUsage, out: &mut Vec<Rejection<'_>>) {
        if let Some(plan) = &self.0 {
            plan.causes(node, usage, out);
        }
    }

    /// How many copies a node that takes one has room for.
    pub fn room(&self, node: &Node, usage: &NodeUsage) -> i64 {
        self.0
            .as_ref()
            .map_or(i64::MAX, |plan| plan.fill(node, usage).0)
    }

    /// What all copies of the pod share, that holds them to one node.
    pub fn single_node_cause(&self) -> Option<DeviceRejection> {
        let plan = self.0.as_ref()?;
        let claim = plan
            .demand
            .open
            .iter()
            .find(|claim| claim.shared_as.is_some() && !plan.is_networked(claim))?;
        Some(DeviceReason::Shared.of(claim.position))
    }
}

impl Plan {
    fn note_earlier_sets(&mut self, view: &ClusterView<'_>) {
        for (_, node, usage) in view.nodes_with_usage() {
            for pod in unallocated(usage) {
                if !self.earlier.iter().any(|demand| demand.is_of(pod)) {
                    self.earlier
                        .push(Demand::new(pod, view.lister(), &self.inventory));
                }
                for claim in &self.demand.open {
                    let is_used = pod
                        .device_claims
                        .iter()
                        .any(|other| Some(&other.claim) == claim.shared_as.as_ref());
                    let anchor = (claim.position, node.name.clone());
                    if is_used && !self.anchors.contains(&anchor) && !self.is_networked(claim) {
                        self.anchors.push(anchor);
                    }
                }
            }
        }
    }

    /// An error on any node that has passed the filters before this one ends the scheduler's whole attempt.
    fn abortion(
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
        let mut causes = Vec::new();
        view.nodes_with_usage().find_map(|(_, node, usage)| {
            earlier.run(pod_info, node, usage, &mut causes);
            if !causes.iter().all(Rejection::fails_after_binding) {
                return None;
            }
            match self.try_one(node, usage) {
                Err(Failure::Aborted(claim, fault)) => Some(fault.of(claim)),
                _ => None,
            }
        })
    }

    fn causes(&self, node: &Node, usage: &NodeUsage, out: &mut Vec<Rejection<'_>>) {
        let mut add = |cause| out.push(Rejection::Device(cause));
        if !self.demand.faults.is_empty() {
            return self.demand.faults.iter().copied().for_each(add);
        }
        let unreached = self
            .demand
            .allocated
            .iter()
            .filter(|(_, nodes)| !selects(nodes, node));
        let anchored = self.anchors.iter().filter(|(_, name)| *name != node.name);
        for claim in unreached
            .map(|(claim, _)| claim)
            .chain(anchored.map(|(claim, _)| claim))
        {
            add(DeviceReason::Elsewhere.of(*claim));
        }
        match self.try_one(node, usage) {
            Err(Failure::Unmet(claim)) => add(DeviceReason::Unmet.of(claim)),
            Err(Failure::Aborted(_, fault)) if self.moment == Moment::Later && fault.passes() => {}
            Err(Failure::Aborted(claim, fault)) => add(fault.of(claim)),
            Ok(()) | Err(Failure::UnknownSelector(_) | Failure::TooManyTries(_)) => {}
        }
    }

    fn try_one(&self, node: &Node, usage: &NodeUsage) -> Result<(), Failure> {
        match self.count_plainly(node, usage) {
            Some((0, failure)) => Err(failure),
            Some(_) => Ok(()),
            None => self.give(&self.demand, &mut self.stock(node, usage)),
        }
    }

    /// Most pods ask for some number of one kind of device, which takes a count and no search.
    fn count_plainly(&self, node: &Node, usage: &NodeUsage) -> Option<(i64, Failure)> {
        let (claim, choice) = self.demand.only_choice()?;
        if self.inventory.has_invalid_pool || unallocated(usage).next().is_some() {
            return None;
        }
        let mut free = 0;
        for batch in self.batches(node) {
            for number in batch.devices.clone() {
                match choice.answer(self.inventory.devices.get(number)?) {
                    Answer::Yes => free += usize::from(!self.is_taken(number, node, usage)),
                    Answer::No => {}
                    Answer::Error | Answer::Unknown => return None,
                }
            }
        }
        Some(((free / choice.count?) as i64, Failure::Unmet(claim)))
    }

    /// Gives devices to one copy after another. Returns how many got them, and what stopped the next.
    fn fill(&self, node: &Node, usage: &NodeUsage) -> (i64, Option<Failure>) {
        if let Some((copies, failure)) = self.count_plainly(node, usage) {
            return (copies, Some(failure));
        }
        let mut stock = self.stock(node, usage);
        let free = |stock: &Stock<'_>| stock.offers.iter().filter(|offer| !offer.is_taken).count();
        let mut copies = 0;
        loop {
            let before = free(&stock);
            match self.give(&self.demand, &mut stock) {
                Ok(()) if free(&stock) == before => return (i64::MAX, None),
                Ok(()) => copies += 1,
                Err(failure @ Failure::Unmet(_)) => return (copies, Some(failure)),
                Err(failure @ Failure::Aborted(..)) => return (copies.max(1), Some(failure)),
                Err(failure) => return (i64::MAX, Some(failure)),
            }
        }
    }

    fn give<'a>(&self, demand: &'a Demand, stock: &mut Stock<'a>) -> Result<(), Failure> {
        let is_given = |claim: &Claim| {
            claim
                .shared_as
                .as_deref()
                .is_some_and(|name| stock.given.contains(&name))
        };
        let claims: Vec<&Claim> = demand
            .open
            .iter()
            .filter(|claim| !is_given(claim))
            .collect();
        allocate(&claims, &mut stock.offers, &self.inventory)?;
        stock
            .given
            .extend(claims.iter().filter_map(|claim| claim.shared_as.as_deref()));
        Ok(())
    }

    /// The slices that the node reaches.
    fn batches(&self, node: &Node) -> impl Iterator<Item = &Batch> {
        let networked = self.inventory.networked.iter();
        let reached =
            networked.filter(|(nodes, _)| nodes.as_ref().is_none_or(|nodes| selects(nodes, node)));
        self.inventory
            .batches_on(&node.name)
            .iter()
            .chain(reached.map(|(_, batch)| batch))
    }

    fn stock(&self, node: &Node, usage: &NodeUsage) -> Stock<'_> {
        let mut stock = Stock {
            offers: Vec::new(),
            given: Vec::new(),
        };
        for batch in self.batches(node) {
            stock
                .offers
                .extend(batch.devices.clone().filter_map(|number| {
                    Some(Offer {
                        device: self.inventory.devices.get(number)?,
                        batch,
                        is_taken: self.is_taken(number, node, usage),
                    })
                }));
        }
        for pod in unallocated(usage) {
            if let Some(demand) = self
                .earlier
                .iter()
                .chain([&self.demand])
                .find(|demand| demand.is_of(pod))
            {
                // It was put here because its claims could be met, or were in doubt.
                let _ = self.give(demand, &mut stock);
            }
        }
        stock
    }

    fn is_taken(&self, number: usize, node: &Node, usage: &NodeUsage) -> bool {
        let is_kept = |hold: &Hold| {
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
        self.holdings.of_device(number).is_some_and(is_kept)
    }

    /// Every request of the claim can be met by devices that several nodes reach.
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

/// The pods that a view has put on a node, in order. They come after the cluster's own, and name no node.
fn unallocated(usage: &NodeUsage) -> impl Iterator<Item = &Arc<Pod>> {
    let first = usage
        .pods_with_claims
        .iter()
        .rposition(|pod| !pod.node_name.is_empty());
    let added = usage
        .pods_with_claims
        .iter()
        .skip(first.map_or(0, |last_bound| last_bound + 1));
    added.filter(|pod| !pod.device_claims.is_empty())
}

fn selects(nodes: &NodeSelector, node: &Node) -> bool {
    nodes
        .node_selector_terms
        .iter()
        .any(|term| node_affinity::matches(term, node))
}
