//! Why an autoscaler would not help a pod set, and what is assumed about new nodes.

use super::Placed;
use crate::assumption::{Assumption, Condition};
use crate::cause::Never;
use crate::node_reason::NodeReason;
use slotwise_cluster::stores::scaling::NodePool;
use slotwise_document::Span;
use slotwise_engine::placement::Outcome;

/// How many node groups that reject a pod each get a cause of their own.
const EXPLAINED_GROUPS: usize = 3;

/// The GPU Operator sets this label on a running node, and only some versions of Karpenter foresee that.
const GPU_PRESENT_LABEL: &str = "nvidia.com/gpu.present";

pub fn add_rejecting_groups(placed: Placed<'_>, causes: &mut Vec<Never>) {
    let mut groups = placed.placement.growth.refusals(placed.pod).into_iter();
    for (group, rejections) in groups.by_ref().take(EXPLAINED_GROUPS) {
        let span = rejections
            .first()
            .map_or(Span::NONE, |first| placed.span_of(first));
        causes.push(Never::NewNodeRejects {
            group: group.clone(),
            reasons: NodeReason::all(&rejections, placed.pod),
            span: span.or(placed.set.places.size),
        });
    }
    let others: Vec<String> = groups.map(|(group, _)| group.name.clone()).collect();
    if !others.is_empty() {
        causes.push(Never::OtherGroupsReject(others));
    }
}

pub fn add_assumptions(placed: Placed<'_>, found: &mut Vec<Assumption>) {
    let Placed { set, placement, .. } = placed;
    let growth = &placement.growth;
    let are_new_nodes_enough =
        placement.capacity.total().saturating_add(growth.pods()) >= set.count;
    let mut assume = |condition: Condition| found.push(condition.at(set.places.size));
    match (&placement.outcome, are_new_nodes_enough) {
        (Outcome::NeedsNewNodes, _) | (Outcome::Waits { .. }, true) => {
            for addition in growth.additions() {
                for uncertainty in &addition.uncertainties {
                    assume(Condition::NewNode(
                        addition.group.clone(),
                        uncertainty.clone(),
                    ));
                }
            }
        }
        (Outcome::Waits { .. } | Outcome::Never(_), _) => {
            for unknown in &growth.unknowns {
                assume(Condition::NoNewNode(unknown.clone()));
            }
        }
        _ => {}
    }
    let has_node_pools = placed.destination.lister.all::<NodePool>().next().is_some();
    if has_node_pools && growth.pods() == 0 && placed.pod.selects_by(GPU_PRESENT_LABEL) {
        assume(Condition::KarpenterIgnoresLabel(GPU_PRESENT_LABEL));
    }
}
