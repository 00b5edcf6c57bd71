//! Each pool before and after.

use crate::components::table::Column::Text;
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::words::{first_few, number};
use leptos::prelude::*;
use slotwise_api::{Diff, PoolChange, PoolSize};
use std::sync::Arc;

const NODES_SHOWN: usize = 4;
const COLUMNS: &[Column] = &[
    Text("Pool"),
    Text("Nodes"),
    Text("Slots"),
    Text("Free"),
    Text("Change"),
];

#[component]
pub fn Changes(diff: Signal<Option<Arc<Diff>>>) -> impl IntoView {
    let rows = rows(diff, |diff| &diff.pools, |_, pool| row(pool));
    let empty = "The config cannot be read as it stands.";
    view! { <Table name="Before and after" columns=COLUMNS rows empty /> }
}

fn row(pool: &PoolChange) -> Row {
    vec![
        Cell::text(&pool.label),
        before_and_after(pool, |size| Some(size.nodes as i64)),
        before_and_after(pool, |size| Some(size.slots?.total)),
        before_and_after(pool, |size| Some(size.slots?.free)),
        Cell::Prose(in_words(pool)),
    ]
}

fn before_and_after(pool: &PoolChange, figure: fn(PoolSize) -> Option<i64>) -> Cell {
    let word = |size: Option<PoolSize>| size.and_then(figure).map_or("–".to_owned(), number);
    let (before, after) = (word(pool.before), word(pool.after));
    if before == after {
        Cell::Text(before)
    } else {
        Cell::Text(format!("{before} → {after}"))
    }
}

fn in_words(pool: &PoolChange) -> String {
    let names = |nodes: &[String]| first_few(nodes, NODES_SHOWN, |name| format!("`{name}`"));
    let mut sentences = Vec::new();
    if pool.before.is_none() {
        sentences.push("New.".to_owned());
    }
    if pool.after.is_none() {
        sentences.push("Removed.".to_owned());
    }
    if !pool.gained.is_empty() {
        sentences.push(format!("Gains {}.", names(&pool.gained)));
    }
    if !pool.lost.is_empty() {
        sentences.push(format!("Loses {}.", names(&pool.lost)));
    }
    sentences.join(" ")
}
