//! Searches and sorts a table, in short tasks.

use super::rows::{Cell, Row, Rows};
use crate::tasks::TimeSlicer;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, PartialEq)]
pub struct Sort {
    pub column: usize,
    pub is_descending: bool,
}

/// The indexes of the rows that match the search, in order. The order depends only on the arguments,
/// so a table stays sorted when its rows change.
pub async fn arrange(rows: &Rows, sort: Option<Sort>, search: &str) -> Vec<usize> {
    let wanted = search.trim().to_ascii_lowercase();
    if wanted.is_empty() && sort.is_none() {
        return (0..rows.count).collect();
    }
    let mut slicer = TimeSlicer::start();
    let mut order = Vec::new();
    // A heap, because the standard sort cannot pause.
    let mut heap = BinaryHeap::new();
    for index in 0..rows.count {
        slicer.step().await;
        let row = rows.get(index);
        if !matches(&row, &wanted) {
            continue;
        }
        match sort {
            Some(sort) => heap.push(Ranked {
                key: SortKey::of(&row[sort.column]),
                index,
                is_descending: sort.is_descending,
            }),
            None => order.push(index),
        }
    }
    while let Some(first) = heap.pop() {
        slicer.step().await;
        order.push(first.index);
    }
    order
}

fn matches(row: &Row, wanted: &str) -> bool {
    let has_it =
        |cell: &Cell| matches!(SortKey::of(cell), SortKey::Text(text) if text.contains(wanted));
    wanted.is_empty() || row.iter().any(has_it)
}

enum SortKey {
    Number(f64),
    /// The text as it is shown, in lower case.
    Text(String),
}

impl SortKey {
    fn of(cell: &Cell) -> SortKey {
        match cell {
            Cell::Number(value) | Cell::Figure(_, value) => SortKey::Number(*value),
            Cell::Text(text) | Cell::Link(text, _) => SortKey::Text(text.to_ascii_lowercase()),
            Cell::Badge(text, _) => SortKey::Text(text.to_ascii_lowercase()),
            Cell::Prose(text) | Cell::Shortened { whole: text, .. } => {
                SortKey::Text(text.replace('`', "").to_ascii_lowercase())
            }
        }
    }

    fn compare(&self, other: &SortKey) -> Ordering {
        match (self, other) {
            (SortKey::Number(own), SortKey::Number(other)) => own.total_cmp(other),
            (SortKey::Text(own), SortKey::Text(other)) => {
                alphanumeric_sort::compare_str(own, other)
            }
            (SortKey::Number(_), SortKey::Text(_)) => Ordering::Less,
            (SortKey::Text(_), SortKey::Number(_)) => Ordering::Greater,
        }
    }
}

/// The greatest value is shown first. Equal keys keep the order of their rows.
struct Ranked {
    key: SortKey,
    index: usize,
    is_descending: bool,
}

impl Ord for Ranked {
    fn cmp(&self, other: &Ranked) -> Ordering {
        let by_key = if self.is_descending {
            self.key.compare(&other.key)
        } else {
            other.key.compare(&self.key)
        };
        by_key.then(other.index.cmp(&self.index))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Ranked) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Ranked) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}
