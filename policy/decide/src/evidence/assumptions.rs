//! The assumptions that show only once a pod set is placed. Adapters and admission plugins make the others.

use super::{Placed, devices, kubelet, scale_up, volumes};
use crate::assumption::{Assumption, Condition};
use crate::node_reason::NodeReason;
use slotwise_cluster::Kind;
use slotwise_cluster::constraints::LabelSelector;
use slotwise_engine::scheduling::extended_resource_toleration;
use slotwise_frontends::admission::unreadable_objects;
use slotwise_frontends::submission::Strategy;

pub fn add(placed: Placed<'_>, depends_on_plugin: bool, found: &mut Vec<Assumption>) {
    let Placed {
        set, pod, cluster, ..
    } = placed;
    add_nodes_that_fail_after_binding(placed, found);
    if placed.placement.needs_one_arrangement {
        found.push(Condition::LeavesRoomForLargerPods.at(set.places.size));
    }
    if pod.is_one_per_node && set.count == 0 {
        found.push(Condition::NoNewNodeForDaemonSet.at(set.places.size));
    }
    if let Some(queue) = placed.queue {
        found.extend_from_slice(&queue.assumptions);
    }
    found.extend(about_rollout(placed));
    volumes::add_assumptions(placed, found);
    devices::add_assumptions(placed, found);
    kubelet::add_assumptions(placed, found);
    scale_up::add_assumptions(placed, found);
    if order_matters(placed) {
        found.push(Condition::GoodOrder.anywhere());
    }
    if !cluster.knows_pods {
        found.push(Condition::NoOtherPods.anywhere());
    }
    let open_nodes = &placed.placement.now.passed;
    let about_unreadable = unreadable_objects::assumptions(pod, set.count, open_nodes, cluster);
    found.extend(about_unreadable.map(Assumption::from));
    if depends_on_plugin {
        found.extend(about_toleration_plugin(placed));
    }
    if !cluster.stores().knows(Kind::Namespace) && selects_namespaces(placed) {
        found.push(Condition::NamespaceLabels.anywhere());
    }
}

pub fn order_matters(placed: Placed<'_>) -> bool {
    !placed.placement.capacity.is_exact && placed.set.count > 1
}

fn about_toleration_plugin(placed: Placed<'_>) -> Option<Assumption> {
    if extended_resource_toleration::is_known(placed.destination) {
        return None;
    }
    let is_on = extended_resource_toleration::is_on(placed.destination);
    let open_anyway = placed
        .open_nodes()
        .filter(|node| !placed.pod.needs_plugin_on(node));
    if is_on && open_anyway.count() >= placed.set.count.max(1) as usize {
        return None;
    }
    Some(Condition::TolerationPlugin { is_on }.anywhere())
}

fn selects_namespaces(Placed { pod, .. }: Placed<'_>) -> bool {
    let terms = pod
        .constraints
        .pod_affinity_terms
        .iter()
        .chain(&pod.pod.pod_anti_affinity);
    let mut selectors = terms.filter_map(|term| term.namespace_selector.as_ref());
    selectors.any(|selector| *selector != LabelSelector::default())
}

/// The scheduler may pick a node on which the pod then fails to start.
fn add_nodes_that_fail_after_binding(placed: Placed<'_>, found: &mut Vec<Assumption>) {
    let now = &placed.placement.now;
    if placed.never_fits() || now.passed.is_empty() {
        return;
    }
    for group in now.rejected.iter().filter(|group| group.is_bindable()) {
        if let Some(rejection) = group.causes.first() {
            let condition = Condition::AvoidsNodes {
                nodes: group.nodes.len(),
                reason: NodeReason::of(rejection, placed.pod),
            };
            found.push(condition.at(placed.span_of(rejection)));
        }
    }
}

fn about_rollout(placed: Placed<'_>) -> Option<Assumption> {
    let old_pods = placed.replaced_pods;
    if old_pods == 0 {
        return None;
    }
    match placed.workload.update.as_ref()?.strategy {
        Strategy::OnDelete(span) => Some(Condition::OldPodsDeleted(old_pods).at(span)),
        Strategy::Surges { span, .. } if placed.stall.is_some() => {
            Some(Condition::TemplateChanged(old_pods).at(span))
        }
        _ => None,
    }
}
