//! Each pool before and after.

use crate::components::table::Column::{Number, Text};
use crate::components::table::{Cell, Column, Row, Rows, Table};
use crate::words::{first_few, number};
use leptos::prelude::*;
use slotwise_api::{PoolChange, PoolSize};

const NODES_SHOWN: usize = 4;
const POOLS_SHOWN: usize = 6;
const COLUMNS: &[Column] = &[
    Text("Pool"),
    Number("Nodes"),
    Number("Slots"),
    Number("Free"),
    Text("Change"),
];

#[component]
pub fn Changes(rows: Signal<Option<Rows>>, empty: &'static str) -> impl IntoView {
    view! { <Table name="Before and after" columns=COLUMNS rows empty /> }
}

/// Describes the pools that change, in one sentence.
pub fn summary(pools: &[PoolChange]) -> String {
    let changed: Vec<&PoolChange> = pools.iter().filter(|pool| pool.changed).collect();
    let slots = |size: Option<PoolSize>| {
        size.and_then(|it| it.slots)
            .map_or("none".to_owned(), |it| number(it.total))
    };
    let word = |pool: &&PoolChange| {
        format!(
            "`{}` ({} → {})",
            pool.label,
            slots(pool.before),
            slots(pool.after)
        )
    };
    match changed.as_slice() {
        [] => "No pool changes.".to_owned(),
        _ => format!(
            "Slots before and after: {}.",
            first_few(&changed, POOLS_SHOWN, word)
        ),
    }
}

pub fn row(pool: &PoolChange) -> Row {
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
    let text = if before == after {
        before
    } else {
        format!("{before} → {after}")
    };
    Cell::Figure(
        text,
        pool.after.and_then(figure).map_or(-1.0, |it| it as f64),
    )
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
    let offline = |size: Option<PoolSize>| Some(size?.slots?.offline);
    if let Some((before, after)) = offline(pool.before).zip(offline(pool.after))
        && before != after
    {
        sentences.push(format!(
            "Offline slots: {} → {}.",
            number(before),
            number(after)
        ));
    }
    sentences.join(" ")
}
