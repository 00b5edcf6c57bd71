//! Finds out whether pods that fit together do so only on particular nodes. The scheduler places one
//! pod at a time, so an earlier pod can take the only room that a later pod has.

use super::search::{self, ArrangementSearch, Assignment, NoArrangement};
use super::{Placement, RejectedNodes, Replicas, attempt, shortage};
use crate::scheduling::dynamic_resources::demand::DeviceDemand;
use crate::scheduling::{
    ClusterView, FilterReason, Filters, PodInfo, Rejection, matching_anti_affinity_terms,
    node_resources, shortlist,
};
use slotwise_cluster::conventions::HOSTNAME_LABEL;

const LEAVES_NO_ROOM: FilterReason = FilterReason {
    code: "arrangement",
    message: "the workload's other pods would then not fit",
    yields_to_preemption: false,
};

/// The checks for one file may look at this many nodes in total.
const BUDGET: usize = 300_000;
/// At most this many copies of a rival are put on one node at a time.
const MAX_COPIES: i64 = 128;

pub struct ArrangementCheck {
    search: ArrangementSearch,
}

impl Default for ArrangementCheck {
    fn default() -> ArrangementCheck {
        ArrangementCheck {
            search: ArrangementSearch::with_budget(BUDGET),
        }
    }
}

impl ArrangementCheck {
    /// Whether the scheduler could bind the `rivals` so that `set` no longer fits. `view` has none of
    /// these pods, and has room for at least `room` copies of the set. The answer is also true if the
    /// budget runs out.
    pub fn can_be_crowded_out(
        &mut self,
        set: Replicas<'_>,
        room: i64,
        rivals: &[Replicas<'_>],
        view: &ClusterView<'_>,
    ) -> bool {
        // Such a set may need the rivals, so it cannot be tried without them.
        if set.count == 0 || shortage::depends_on_others(set) {
            return false;
        }
        if has_room_to_spare(set, room, rivals, view) {
            return false;
        }
        // The search for the worst nodes sees only resources, and not devices.
        if rivals
            .iter()
            .any(|rival| both_claim_devices(set.pod, rival.pod))
        {
            return true;
        }
        match self.bind_in_the_way(set, rivals, view) {
            Ok(crowded) => attempt(set, &crowded).capacity.total() < set.count,
            Err(_) => true,
        }
    }

    /// Binds the rivals to the nodes where they take the most room from `set`.
    fn bind_in_the_way<'a>(
        &mut self,
        set: Replicas<'_>,
        rivals: &[Replicas<'_>],
        view: &ClusterView<'a>,
    ) -> Result<ClusterView<'a>, NoArrangement> {
        self.search.spend(2, view)?;
        let nodes = attempt(set, view).diagnosis.passed;
        let mut view = view.clone();
        for rival in rivals {
            let mut left = *rival;
            while left.count > 0 {
                self.search.spend_on_nodes(nodes.len())?;
                let assignment = worst_fit(left, set.pod, &nodes, &view);
                search::bind(left, &assignment, &mut view);
                left.count -= search::total(&assignment);
                if assignment.is_empty() || rival.pod.is_one_per_node {
                    break;
                }
            }
        }
        Ok(view)
    }

    /// Rejects each node on which a copy of the set at `position` provably leaves no room for the
    /// rest of `sets`. `view` has none of these sets.
    pub fn reject_dead_ends<'a>(
        &mut self,
        sets: &[Replicas<'_>],
        position: usize,
        view: &ClusterView<'a>,
        placement: &mut Placement<'a>,
    ) {
        let mut rest = sets.to_vec();
        let Some(own) = rest.get_mut(position) else {
            return;
        };
        if own.count == 0 || own.pod.is_one_per_node {
            return;
        }
        own.count -= 1;
        let own = *own;
        let mut dead_ends = Vec::new();
        placement.now.passed.retain(|index| {
            let mut view = view.clone();
            search::bind(own, &[(*index, 1)], &mut view);
            let is_dead_end = self.search.run(&rest, &view) == Err(NoArrangement::Impossible);
            if is_dead_end {
                dead_ends.push(*index);
            }
            !is_dead_end
        });
        if !dead_ends.is_empty() {
            placement
                .capacity
                .placed
                .retain(|(index, _)| !dead_ends.contains(index));
            placement.now.rejected.push(RejectedNodes {
                causes: vec![Rejection::Other(&LEAVES_NO_ROOM)],
                nodes: dead_ends,
            });
        }
    }
}

/// For sets that fit together in `view`: the position of a set, among the first `watched`, that other choices of the
/// scheduler may leave without room.
pub fn first_at_risk(
    sets: &[Replicas<'_>],
    watched: usize,
    view: &ClusterView<'_>,
) -> Option<usize> {
    let pods: i64 = sets.iter().map(|set| set.count).sum();
    let mut terms = sets.iter().flat_map(|set| &set.pod.pod.pod_anti_affinity);
    let each_takes_one_node = terms.all(|term| term.topology_key.text == HOSTNAME_LABEL);
    let mut check = ArrangementCheck::default();
    for (position, set) in sets.iter().enumerate().take(watched) {
        if sets.len() == 1 || shortage::depends_on_others(*set) {
            continue;
        }
        let (filters, mut rejections) = (Filters::new(set.pod, view), Vec::new());
        let nodes = shortlist(&set.pod.constraints, view.cluster());
        let feasible = view
            .among(nodes)
            .filter(|(_, node, usage)| filters.passes(set.pod, node, usage, &mut rejections));
        let feasible: Vec<usize> = feasible
            .map(|(index, ..)| index)
            .take(usize::try_from(pods).unwrap_or(0))
            .collect();
        if each_takes_one_node && feasible.len() as i64 == pods {
            continue;
        }
        let mut rivals = sets.to_vec();
        rivals.remove(position);
        let room = filters.capacity(set.pod, view, feasible, i64::MAX).total();
        if check.can_be_crowded_out(*set, room, &rivals, view) {
            return Some(position);
        }
    }
    None
}

/// Whether `set` fits wherever the `rivals` are bound. `view` has room for at least `room` copies of the set.
pub fn has_room_to_spare(
    set: Replicas<'_>,
    room: i64,
    rivals: &[Replicas<'_>],
    view: &ClusterView<'_>,
) -> bool {
    let mut spare = room - set.count;
    for rival in rivals {
        if spare < 0 {
            break;
        }
        let by_each = most_displaced(set.pod, rival.pod, view);
        spare = spare.saturating_sub(by_each.saturating_mul(rival.count));
    }
    spare >= 0
}

/// Whether the two pods cannot share a node, however large it is.
fn exclude_each_other(pod: &PodInfo, rival: &PodInfo, view: &ClusterView<'_>) -> bool {
    let repels = |owner: &PodInfo, other: &PodInfo| {
        let mut terms = matching_anti_affinity_terms(&owner.pod, &other.pod, view.cluster());
        terms.next().is_some()
    };
    let has_port = |port| rival.pod.ports.contains(port);
    pod.pod.ports.iter().any(has_port) || repels(pod, rival) || repels(rival, pod)
}

fn both_claim_devices(pod: &PodInfo, rival: &PodInfo) -> bool {
    !pod.pod.device_claims.is_empty() && !rival.pod.device_claims.is_empty()
}

/// An upper bound on the copies of `pod` that lose their room to one copy of `rival`.
fn most_displaced(pod: &PodInfo, rival: &PodInfo, view: &ClusterView<'_>) -> i64 {
    let both_have_volumes = !pod.pod.mounts.is_empty() && !rival.pod.mounts.is_empty();
    if exclude_each_other(pod, rival, view) || both_have_volumes {
        return i64::MAX;
    }
    let mut most = 1;
    if both_claim_devices(pod, rival) {
        let inventory = view.cluster().inventory();
        let count = |it: &PodInfo| {
            DeviceDemand::new(&it.pod, view.lister(), &inventory).plain_count(&inventory)
        };
        let (Some(needed), Some(taken)) = (count(pod), count(rival)) else {
            return i64::MAX;
        };
        most = (taken + needed - 1) / needed;
    }
    for (resource, amount) in &pod.needs {
        let taken = rival.pod.requests.get(resource);
        most = most.max(taken.saturating_add(amount - 1) / amount);
    }
    most
}

/// Assigns copies of `rival` to `nodes`, first where each copy displaces the most copies of `pod`.
fn worst_fit(
    rival: Replicas<'_>,
    pod: &PodInfo,
    nodes: &[usize],
    view: &ClusterView<'_>,
) -> Assignment {
    let filters = Filters::new(rival.pod, view);
    let open = filters.capacity(rival.pod, view, nodes.iter().copied(), rival.count);
    let is_exclusive = exclude_each_other(pod, rival.pod, view);
    let mut options: Vec<(f64, usize, i64)> = Vec::new();
    for (index, room) in open.placed {
        let Some((node, usage)) = view.node_with_usage(index) else {
            continue;
        };
        let most = room.min(rival.count).min(MAX_COPIES);
        let mut requested = usage.requested.clone();
        let before = node_resources::copies(&pod.needs_on(node), node, &requested);
        // Copies that displace nothing still fill the node, so that the next rival may.
        let mut worst = (0.0, index, most);
        for copies in 1..=most {
            for (resource, amount) in &rival.pod.needs {
                requested.add(resource, *amount);
            }
            let after = if is_exclusive {
                0
            } else {
                node_resources::copies(&pod.needs_on(node), node, &requested)
            };
            let displaced_by_each = (before - after) as f64 / copies as f64;
            if displaced_by_each > worst.0 {
                worst = (displaced_by_each, index, copies);
            }
        }
        options.push(worst);
    }
    options.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut assignment = Assignment::new();
    let mut left = rival.count;
    let does_harm = options.first().is_some_and(|worst| worst.0 > 0.0);
    for (displaced_by_each, index, copies) in options {
        // A node that has just lost room may lose more, so it is tried again before any harmless node.
        if displaced_by_each == 0.0 && does_harm && !rival.pod.is_one_per_node {
            break;
        }
        let copies = copies.min(left);
        if copies > 0 {
            assignment.push((index, copies));
            left -= copies;
        }
    }
    assignment
}
