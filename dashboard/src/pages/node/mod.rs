//! One node: why it is in or out of each pool.

use crate::components::slots::in_words;
use crate::components::table::Column::{Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{DetailHeading, Link, Panel};
use crate::route::{Route, encode};
use crate::store::Query;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Holder, Membership, NodeDetail, NodeResource, NotLoaded, ask};
use std::sync::Arc;

/// `None` until the answer has arrived, or if there is no such node.
type Detail = Signal<Option<Arc<NodeDetail>>>;

#[component]
pub fn NodePage(manager: String, name: String) -> impl IntoView {
    let title = Signal::stored(name.clone());
    let query = format!("manager={}&drain={}", encode(&manager), encode(&name));
    let (store, owner) = (Ui::current().store, manager.clone());
    let is_an_agent = move || !store.cluster_names().contains(&owner);
    let question = ask::ExplainNode {
        name,
        manager: Some(manager),
    };
    let answer = Query::new(store, move || question.clone()).answer();
    let detail = Signal::derive(move || answer.get().flatten());
    let lead = Signal::derive(move || match answer.get() {
        Some(Some(node)) if node.cordoned => format!("{}, cordoned", node.model),
        Some(Some(node)) => node.model.clone(),
        Some(None) => "No loaded cluster has this node.".to_owned(),
        None => "Loading…".to_owned(),
    });
    view! {
        <DetailHeading title lead />
        <div class="stack" hidden=move || detail.read().is_none()>
            <p hidden=is_an_agent><Link to=Route::Plan query text="What would a drain do?" /></p>
            <Memberships detail />
            <div class="columns"><Resources detail /><Pods detail /></div>
            <div class="columns">
                <Tags title="Labels" detail list=|node| &node.labels />
                <Tags title="Taints" detail list=|node| &node.taints />
            </div>
        </div>
    }
}

#[component]
fn Memberships(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pool"),
        Text("Member"),
        Text("Why"),
        Number("Slots"),
        Text("Held up by"),
    ];
    fn row(node: &NodeDetail, member: &Membership) -> Row {
        let slots = match member.slots {
            Some(slots) if node.usage_known => Cell::Figure(in_words(slots), slots.total as f64),
            Some(slots) => Cell::Figure(
                format!("{}, usage unknown", slots.total),
                slots.total as f64,
            ),
            None => Cell::blank(),
        };
        vec![
            Cell::Link(
                member.pool.clone(),
                Route::pool(&node.manager, &member.pool),
            ),
            Cell::text(if member.slots.is_some() { "In" } else { "Out" }),
            Cell::Prose(member.reasons.join("; ")),
            slots,
            Cell::Prose(member.cause.clone().unwrap_or_default()),
        ]
    }
    let rows = rows(detail, |node| &node.pools, row);
    view! { <Table name="Pools" columns=COLUMNS rows empty="This node's cluster has no pools." /> }
}

#[component]
fn Resources(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Resource"),
        Number("Capacity"),
        Number("Allocatable"),
        Number("Requested"),
    ];
    fn row(node: &NodeDetail, resource: &NodeResource) -> Row {
        let cell = |value| Cell::amount(&resource.name, Some(value));
        vec![
            Cell::text(&resource.name),
            if node.capacity_missing == Some(true) && resource.capacity == 0.0 {
                Cell::unknown()
            } else {
                cell(resource.capacity)
            },
            cell(resource.allocatable),
            if node.usage_known {
                cell(resource.requested)
            } else {
                Cell::unknown()
            },
        ]
    }
    let rows = rows(detail, |node| &node.resources, row);
    view! { <Table name="Resources" columns=COLUMNS rows empty="This node reports no resources." /> }
}

#[component]
fn Pods(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pod"),
        Text("Namespace"),
        Number("GPUs"),
        Optional(&Number("Other devices")),
        Number("CPU"),
        Number("Memory"),
        Optional(&Text("Stuck")),
    ];
    fn row(node: &NodeDetail, holder: &Holder) -> Row {
        vec![
            Cell::pod(&node.manager, &holder.namespace, &holder.pod),
            Cell::text(&holder.namespace),
            Cell::Number(holder.slots),
            Cell::whole_or_blank(holder.other_devices),
            Cell::amount("cpu", holder.cpu),
            Cell::amount("memory", holder.memory),
            Cell::text(holder.stuck.as_deref().unwrap_or_default()),
        ]
    }
    let rows = rows(detail, |node| &node.pods, row);
    let empty = Signal::derive(move || match detail.get() {
        Some(node) if !node.usage_known => NotLoaded::Pods.message(),
        _ => "No loaded pod runs on this node.",
    });
    view! { <Table name="Pods" columns=COLUMNS rows empty /> }
}

#[component]
fn Tags(title: &'static str, detail: Detail, list: fn(&NodeDetail) -> &[String]) -> impl IntoView {
    let tag = |tag: String| view! { <li><code>{tag}</code></li> };
    let tags = move || {
        detail
            .get()
            .map(|node| list(&node).iter().cloned().map(tag).collect_view())
    };
    view! { <Panel title><ul class="tags">{tags}</ul></Panel> }
}
