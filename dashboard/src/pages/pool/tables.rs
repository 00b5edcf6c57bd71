//! The tables of a pool's page.

use super::Detail;
use crate::components::table::Column::{Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use leptos::prelude::*;
use slotwise_api::{Count, Group, Holder, NodeSlots, PendingPod, PoolDetail};
use std::sync::Arc;

#[component]
pub fn Groups(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Value"),
        Number("Nodes"),
        Number("Total"),
        Number("Used"),
        Number("Free"),
        Number("Stranded"),
        Number("Offline"),
    ];
    fn row(detail: &PoolDetail, group: &Group) -> Row {
        let value = group.value.as_deref().unwrap_or("(no label)");
        let mut cells = vec![Cell::text(value), Cell::whole(group.nodes as i64)];
        cells.extend(Cell::slots(group.slots, detail.pool.usage_known));
        cells
    }
    let rows = rows(detail, |detail| &detail.groups, row);
    view! { <Table name="Groups" columns=COLUMNS rows empty="No nodes." /> }
}

#[component]
pub fn Nodes(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Node"),
        Text("Model or group"),
        Number("Total"),
        Number("Used"),
        Number("Free"),
        Number("Stranded"),
        Number("Offline"),
        Text("Cause"),
    ];
    fn row(detail: &PoolDetail, node: &NodeSlots) -> Row {
        let mut cells = vec![
            Cell::node(&detail.pool.manager, &node.name),
            Cell::text(node.group.as_ref().unwrap_or(&node.model)),
        ];
        cells.extend(Cell::slots(node.slots, detail.pool.usage_known));
        cells.push(Cell::Prose(node.cause.clone().unwrap_or_default()));
        cells
    }
    let rows = rows(detail, |detail| &detail.nodes, row);
    view! { <Table name="Nodes" columns=COLUMNS rows empty="No node gives this pool a slot." /> }
}

#[component]
pub fn PendingPods(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pod"),
        Text("Namespace"),
        Number("Slots"),
        Text("Reason"),
    ];
    fn row(detail: &PoolDetail, pod: &PendingPod) -> Row {
        vec![
            Cell::pod(&detail.pool.manager, &pod.namespace, &pod.name),
            Cell::text(&pod.namespace),
            Cell::Number(pod.slots),
            Cell::Prose(pod.reason.clone()),
        ]
    }
    let rows = rows(detail, |detail| &detail.pending, row);
    view! { <Table name="Pending pods" columns=COLUMNS rows empty="No pod is waiting." /> }
}

#[component]
pub fn Sums(detail: Detail) -> impl IntoView {
    const CAUSE: &[Column] = &[Text("Cause"), Number("Slots")];
    const NAMESPACE: &[Column] = &[Text("Namespace"), Number("Slots")];
    const USER: &[Column] = &[Text("User"), Number("Slots")];
    fn row(_: &PoolDetail, sum: &Count) -> Row {
        vec![Cell::text(&sum.name), Cell::Number(sum.slots)]
    }
    fn cause_row(_: &PoolDetail, sum: &Count) -> Row {
        vec![Cell::Prose(sum.name.clone()), Cell::Number(sum.slots)]
    }
    let causes = rows(detail, |detail| &detail.stranded, cause_row);
    let namespaces = rows(detail, |detail| &detail.by_namespace, row);
    let users = rows(detail, |detail| &detail.by_user, row);
    view! {
        <div class="columns">
            <Table name="Stranded slots" columns=CAUSE rows=causes empty="No slot is stranded." />
            <Table name="By namespace" columns=NAMESPACE rows=namespaces empty=NONE_IN_USE />
            <Table name="By user" columns=USER rows=users empty="No pod names its user." />
        </div>
    }
}

#[component]
pub fn StrandingPods(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pod"),
        Text("Namespace"),
        Text("Node"),
        Number("CPU"),
        Number("Memory"),
        Number("Slots"),
        Number("Stranded on the node"),
    ];
    let stranding_pods = Memo::new(move |_| {
        let detail = detail.get()?;
        let of_node = |node: &NodeSlots| {
            let pods = node.stranded_by.iter().flatten().map(|pod| {
                vec![
                    Cell::pod(&detail.pool.manager, &pod.namespace, &pod.pod),
                    Cell::text(&pod.namespace),
                    Cell::node(&detail.pool.manager, &pod.node),
                    Cell::amount("cpu", pod.cpu),
                    Cell::amount("memory", pod.memory),
                    Cell::Number(pod.slots),
                    Cell::whole(node.slots.stranded),
                ]
            });
            pods.collect::<Vec<Row>>()
        };
        Some(Arc::new(
            detail.nodes.iter().flat_map(of_node).collect::<Vec<Row>>(),
        ))
    });
    let rows = rows(stranding_pods.into(), |all| all, |_, row| row.clone());
    view! {
        <div hidden=move || stranding_pods.read().as_ref().is_none_or(|all| all.is_empty())>
            <Table name="Pods that strand slots" columns=COLUMNS rows empty="" />
        </div>
    }
}

/// An agent's tasks have no namespace and no user.
#[component]
pub fn Tasks(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[Text("Task"), Text("Agent"), Number("Slots")];
    fn row(detail: &PoolDetail, holder: &Holder) -> Row {
        vec![
            Cell::text(&holder.pod),
            Cell::node(&detail.pool.manager, &holder.node),
            Cell::Number(holder.slots),
        ]
    }
    let rows = rows(detail, |detail| &detail.holders, row);
    view! { <Table name="By task" columns=COLUMNS rows empty=NONE_IN_USE /> }
}

const NONE_IN_USE: &str = "No slot is in use.";

#[component]
pub fn Holders(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pod"),
        Text("Namespace"),
        Text("User"),
        Text("Node"),
        Number("Slots"),
        Column::Optional(&Text("Stuck")),
    ];
    fn row(detail: &PoolDetail, holder: &Holder) -> Row {
        vec![
            Cell::pod(&detail.pool.manager, &holder.namespace, &holder.pod),
            Cell::text(&holder.namespace),
            Cell::text(holder.user.as_deref().unwrap_or_default()),
            Cell::node(&detail.pool.manager, &holder.node),
            Cell::Number(holder.slots),
            Cell::text(holder.stuck.as_deref().unwrap_or_default()),
        ]
    }
    let rows = rows(detail, |detail| &detail.holders, row);
    view! { <Table name="By pod" columns=COLUMNS rows empty=NONE_IN_USE /> }
}
