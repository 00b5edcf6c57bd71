//! Finds another node for each pod that is moved off a node.

use super::{Move, MoveSearch, NoMoves};
use crate::disruption::ClaimDoubt;
use crate::placement::{Replicas, search};
use crate::scheduling::{ClusterView, Filters, PodInfo, node_unschedulable, scoring};
use slotwise_cluster::Pod;
use std::sync::Arc;

/// At most this many nodes are tried for one set of pods, when the scheduler's choice does not work.
const MAX_STEERING_TRIES: usize = 5000;

/// A pod to move, and the nodes that would accept its replacement if no other pod moved.
struct Choice {
    pod: Arc<Pod>,
    replacement: PodInfo,
    nodes: Vec<usize>,
}

impl<'a> MoveSearch<'_, 'a> {
    /// Moves each pod to the node that the scheduler would most likely pick.
    pub(super) fn try_likely_nodes(
        &mut self,
        from: usize,
        pods: &[Arc<Pod>],
    ) -> Result<bool, NoMoves> {
        let mut view = self.view_without(from, pods);
        let mut moves = Vec::new();
        // The largest pod moves first, because it has the fewest nodes to choose from.
        for pod in pods.iter().rev() {
            self.spend(view.cluster().node_count())?;
            let placed = self.replacement_of(pod).and_then(|next| {
                let to = scoring::highest_scoring(&next, &view, self.open_nodes(from))?;
                Some((next, to))
            });
            let Some((next, to)) = placed else {
                if moves.is_empty() {
                    self.unmovable.insert(Arc::as_ptr(pod));
                }
                return Ok(false);
            };
            search::bind(Replicas::of(&next, 1), &[(to, 1)], &mut view);
            moves.push(Move {
                pod: pod.clone(),
                to,
            });
        }
        Ok(self.keep_if_copy_fits(from, moves, view))
    }

    /// Tries the other ways to give each pod a node.
    pub(super) fn try_steering(&mut self, from: usize, pods: &[Arc<Pod>]) -> Result<bool, NoMoves> {
        let is_unmovable = |pod| self.unmovable.contains(&Arc::as_ptr(pod));
        if pods.iter().any(is_unmovable) {
            return Ok(false);
        }
        let view = self.view_without(from, pods);
        let mut choices = Vec::new();
        for pod in pods.iter().rev() {
            self.spend(view.cluster().node_count())?;
            let Some(replacement) = self.replacement_of(pod) else {
                return Ok(false);
            };
            let filters = Filters::new(&replacement, &view);
            // With as many nodes as there are pods, the other pods cannot fill them all.
            let nodes: Vec<usize> = view
                .among(self.open_nodes(from))
                .filter(|(_, node, usage)| filters.run(&replacement, node, usage, &mut Vec::new()))
                .map(|(index, ..)| index)
                .take(pods.len())
                .collect();
            if nodes.is_empty() {
                return Ok(false);
            }
            choices.push(Choice {
                pod: pod.clone(),
                replacement,
                nodes,
            });
        }
        choices.sort_by_key(|choice| choice.nodes.len());
        let mut tries_left = MAX_STEERING_TRIES;
        let found = assign(&choices, &view, &mut tries_left);
        self.spend(MAX_STEERING_TRIES - tries_left)?;
        self.skipped_some |= tries_left == 0;
        let has_worked =
            found.is_some_and(|(moves, view)| self.keep_if_copy_fits(from, moves, view));
        self.needs_steering |= has_worked;
        Ok(has_worked)
    }

    fn view_without(&self, from: usize, pods: &[Arc<Pod>]) -> ClusterView<'a> {
        let mut view = self.view.clone();
        for pod in pods {
            view.unbind(from, pod);
        }
        view
    }

    /// `None` if the new pod's node cannot be foreseen. A pod that tolerates the cordon could come straight back.
    fn replacement_of(&mut self, pod: &Pod) -> Option<PodInfo> {
        let next = self.destination.stored_pod(pod.replacement()?);
        if node_unschedulable::tolerates_cordon(&next.constraints.tolerations) {
            return None;
        }
        if next.pod.device_claims.is_empty() {
            return Some(next);
        }
        let cluster = self.view.cluster();
        let known = self.has_sure_devices.entry(self.keys.key_of(&next.pod));
        known
            .or_insert_with(|| ClaimDoubt::of(&next, cluster).is_none())
            .then_some(next)
    }

    fn open_nodes(&self, from: usize) -> impl Iterator<Item = usize> {
        let all = self.view.cluster().indexes().iter().copied();
        all.filter(move |index| *index != from && !self.reserved_nodes.contains(index))
    }
}

/// A depth-first search for a node for each pod. Returns the moves, and the view after them.
fn assign<'a>(
    choices: &[Choice],
    view: &ClusterView<'a>,
    tries_left: &mut usize,
) -> Option<(Vec<Move>, ClusterView<'a>)> {
    let Some((first, rest)) = choices.split_first() else {
        return Some((Vec::new(), view.clone()));
    };
    let filters = Filters::new(&first.replacement, view);
    for (to, node, usage) in view.among(first.nodes.iter().copied()) {
        *tries_left = tries_left.checked_sub(1)?;
        if !filters.run(&first.replacement, node, usage, &mut Vec::new()) {
            continue;
        }
        let mut next = view.clone();
        search::bind(Replicas::of(&first.replacement, 1), &[(to, 1)], &mut next);
        if let Some((mut moves, last)) = assign(rest, &next, tries_left) {
            let pod = first.pod.clone();
            moves.insert(0, Move { pod, to });
            return Some((moves, last));
        }
    }
    None
}
