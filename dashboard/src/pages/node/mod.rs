//! One node: why it is in or out of each pool.

use crate::components::slots::in_words;
use crate::components::table::Column::{Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{DetailHeading, Panel};
use crate::route::Route;
use crate::store::Query;
use crate::ui::Ui;
use crate::words::amount;
use leptos::prelude::*;
use slotwise_api::{Holder, Membership, NodeDetail, NodeResource, ask};
use std::sync::Arc;

/// `None` until it has come, and if there is no such node.
type Detail = Signal<Option<Arc<NodeDetail>>>;

#[component]
pub fn NodePage(manager: String, name: String) -> impl IntoView {
    let title = Signal::stored(name.clone());
    let question = ask::ExplainNode {
        name,
        manager: Some(manager),
    };
    let answer = Query::new(Ui::current().store, move || question.clone()).answer();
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
    const COLUMNS: &[Column] = &[Text("Pool"), Text("Member"), Text("Why"), Text("Slots")];
    fn row(node: &NodeDetail, member: &Membership) -> Row {
        vec![
            Cell::Link(
                member.pool.clone(),
                Route::pool(&node.manager, &member.pool),
            ),
            Cell::text(if member.slots.is_some() { "In" } else { "Out" }),
            Cell::Prose(member.reasons.join("; ")),
            Cell::Text(member.slots.map(in_words).unwrap_or_default()),
        ]
    }
    let rows = rows(detail, |node| &node.pools, row);
    view! { <Table name="Pools" columns=COLUMNS rows empty="No config is loaded." /> }
}

#[component]
fn Resources(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Resource"),
        Text("Capacity"),
        Text("Allocatable"),
        Text("Requested"),
    ];
    fn row(_: &NodeDetail, resource: &NodeResource) -> Row {
        let cell = |value| Cell::Text(amount(&resource.name, value));
        vec![
            Cell::text(&resource.name),
            cell(resource.capacity),
            cell(resource.allocatable),
            cell(resource.requested),
        ]
    }
    let rows = rows(detail, |node| &node.resources, row);
    view! { <Table name="Resources" columns=COLUMNS rows empty="It offers nothing." /> }
}

#[component]
fn Pods(detail: Detail) -> impl IntoView {
    const COLUMNS: &[Column] = &[Text("Pod"), Text("Namespace"), Number("GPUs")];
    fn row(_: &NodeDetail, holder: &Holder) -> Row {
        vec![
            Cell::text(&holder.pod),
            Cell::text(&holder.namespace),
            Cell::Number(holder.slots),
        ]
    }
    let rows = rows(detail, |node| &node.pods, row);
    view! { <Table name="Pods" columns=COLUMNS rows empty="No pod runs on it." /> }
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
