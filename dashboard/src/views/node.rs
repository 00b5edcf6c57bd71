//! One node: why it is in or out of each pool.

use super::detail_heading;
use crate::erased::{Views, derived, live, memo};
use crate::parts::slots::in_words;
use crate::parts::table::{Cell, Row, table, text};
use crate::parts::{amount, panel};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{Membership, NodeDetail};

fn membership(node: &NodeDetail, each: &Membership) -> Row {
    let pool = Cell::Link(
        each.pool.clone(),
        Route::Pool(node.manager.clone(), each.pool.clone()),
    );
    vec![
        pool,
        text(if each.slots.is_some() { "In" } else { "Out" }),
        Cell::Prose(each.reasons.join("; ")),
        text(&each.slots.map(in_words).unwrap_or_default()),
    ]
}

fn resources(node: &NodeDetail) -> Vec<Row> {
    let row = |each: &slotwise_policy::NodeResource| {
        std::iter::once(text(&each.name))
            .chain(
                [each.capacity, each.allocatable, each.requested]
                    .map(|value| text(&amount(&each.name, value))),
            )
            .collect()
    };
    node.resources.iter().map(row).collect()
}

pub fn view(ui: Ui, manager: String, name: String) -> AnyView {
    let title = Signal::stored(name.clone());
    let detail = memo(move || {
        ui.store
            .ask(|site| site.explain_node(&name, Some(&manager)))
    });
    let of_node = move |make: fn(&NodeDetail) -> Vec<Row>| {
        memo(move || detail.read().as_ref().map(make).unwrap_or_default())
    };
    let lead = derived(move || match &*detail.read() {
        Some(node) => format!(
            "{}{}",
            node.model,
            if node.cordoned { ", cordoned" } else { "" }
        ),
        None => "No loaded cluster has this node.".to_owned(),
    });
    let tags = move |pick: fn(&NodeDetail) -> &Vec<String>| {
        let each = move || {
            detail
                .read()
                .iter()
                .flat_map(pick)
                .map(|tag| view! { <li><code>{tag.clone()}</code></li> })
                .joined()
        };
        view! { <ul class="tags">{live(each)}</ul> }
    };
    let pods = of_node(|node| {
        node.pods
            .iter()
            .map(|each| {
                vec![
                    text(&each.pod),
                    text(&each.namespace),
                    Cell::Number(each.slots),
                ]
            })
            .collect()
    });
    view! {
        {detail_heading(ui, title, lead)}
        <div class="stack" hidden=derived(move || detail.read().is_none())>
            {table(ui, "Pools", &["Pool", "Member", "Why", "Slots"], "No config is loaded.", of_node(|node| node.pools.iter().map(|each| membership(node, each)).collect()))}
            <div class="columns">
                {table(ui, "Resources", &["Resource", "Capacity", "Allocatable", "Requested"], "It offers nothing.", of_node(resources))}
                {table(ui, "Pods", &["Pod", "Namespace", "#GPUs"], "No pod runs on it.", pods)}
            </div>
            <div class="columns">{panel("Labels", tags(|node| &node.labels))}{panel("Taints", tags(|node| &node.taints))}</div>
        </div>
    }
    .into_any()
}
