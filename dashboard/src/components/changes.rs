//! Each pool before and after.

use crate::components::table::Column::{Number, Optional, Text};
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
    Optional(&Text("Change")),
];

#[component]
pub fn Changes(rows: Signal<Option<Rows>>, empty: &'static str) -> impl IntoView {
    view! { <Table name="Before and after" columns=COLUMNS rows empty /> }
}

/// A number of a pool. `None` if the number is unknown.
type Figure = fn(PoolSize) -> Option<i64>;

const NODES: Figure = |size| Some(size.nodes as i64);
const SLOTS: Figure = |size| Some(size.slots?.total);
const FREE: Figure = |size| Some(size.slots?.free);
const USED: Figure = |size| Some(size.slots?.used);
const STRANDED: Figure = |size| Some(size.slots?.stranded);
const OFFLINE: Figure = |size| Some(size.slots?.offline);

/// Describes the pools that change, in one sentence.
pub fn summary(pools: &[PoolChange]) -> String {
    let changed: Vec<&PoolChange> = pools.iter().filter(|pool| pool.changed).collect();
    let word = |pool: &&PoolChange| format!("`{}` ({})", pool.label, main_change(pool));
    match changed.as_slice() {
        [] => "No pool changes.".to_owned(),
        _ => format!(
            "Slots before and after: {}.",
            first_few(&changed, POOLS_SHOWN, word)
        ),
    }
}

/// The pool's slots if they change, or else the first number that does change.
fn main_change(pool: &PoolChange) -> String {
    let figures = [
        ("", SLOTS),
        ("free: ", FREE),
        ("stranded: ", STRANDED),
        ("offline: ", OFFLINE),
        ("used: ", USED),
        ("nodes: ", NODES),
    ];
    for (name, figure) in figures {
        if let Some(change) = change_of(pool, figure, "none") {
            return format!("{name}{change}");
        }
    }
    "the same numbers, on other nodes".to_owned()
}

/// "4 → 2", or `None` if the number stays. `absent` stands for a number that is unknown.
fn change_of(pool: &PoolChange, figure: Figure, absent: &str) -> Option<String> {
    let (before, after) = (pool.before.and_then(figure), pool.after.and_then(figure));
    let word = |value: Option<i64>| value.map_or(absent.to_owned(), number);
    (before != after).then(|| format!("{} → {}", word(before), word(after)))
}

pub fn row(pool: &PoolChange) -> Row {
    vec![
        Cell::text(&pool.label),
        before_and_after(pool, NODES),
        before_and_after(pool, SLOTS),
        before_and_after(pool, FREE),
        Cell::Shortened {
            shown: in_words(pool, NODES_SHOWN),
            whole: in_words(pool, usize::MAX),
        },
    ]
}

fn before_and_after(pool: &PoolChange, figure: Figure) -> Cell {
    let after = pool.after.and_then(figure);
    let unchanged = || after.map_or("–".to_owned(), number);
    Cell::Figure(
        change_of(pool, figure, "–").unwrap_or_else(unchanged),
        after.map_or(-1.0, |it| it as f64),
    )
}

/// `limit` is how many nodes each sentence names at most.
fn in_words(pool: &PoolChange, limit: usize) -> String {
    let names = |nodes: &[String]| first_few(nodes, limit, |name| format!("`{name}`"));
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
    if pool.before.and_then(OFFLINE).is_some()
        && pool.after.and_then(OFFLINE).is_some()
        && let Some(change) = change_of(pool, OFFLINE, "")
    {
        sentences.push(format!("Offline slots: {change}."));
    }
    sentences.join(" ")
}
