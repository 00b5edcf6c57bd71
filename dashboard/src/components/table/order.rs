//! Searches and sorts a table, in short tasks.

use super::rows::{Cell, Row, Rows};
use crate::tasks::TimeSlicer;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap};

/// Rows of a longer table are not pinned. Such a table is ordered by name, which is stable anyway.
const MAX_PINNED_ROWS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub struct Sort {
    pub column: usize,
    pub is_descending: bool,
}

/// Each row keeps the position where it was first shown or last sorted, so that rows do not jump as
/// their numbers change.
#[derive(Default)]
pub struct Order {
    sort: Option<Sort>,
    places: BTreeMap<String, usize>,
}

impl Order {
    /// The indexes of the rows that match the search, in order.
    pub async fn arrange(&mut self, rows: &Rows, sort: Option<Sort>, search: &str) -> Vec<usize> {
        let mut slicer = TimeSlicer::start();
        if let Some(sort) = sort
            && (self.sort != Some(sort) || self.places.is_empty())
        {
            self.sort(rows, sort, &mut slicer).await;
        }
        let wanted = search.trim().to_ascii_lowercase();
        let is_pinned = sort.is_some() || rows.count < MAX_PINNED_ROWS;
        if wanted.is_empty() && !is_pinned {
            return (0..rows.count).collect();
        }
        let mut by_place = BTreeMap::new();
        for index in 0..rows.count {
            slicer.step().await;
            let row = rows.get(index);
            let place = if is_pinned {
                self.place_of(&row)
            } else {
                index
            };
            if matches(&row, &wanted) {
                by_place.insert((place, index), index);
            }
        }
        by_place.into_values().collect()
    }

    /// Uses a heap, because the standard sort cannot pause.
    async fn sort(&mut self, rows: &Rows, sort: Sort, slicer: &mut TimeSlicer) {
        self.sort = Some(sort);
        self.places.clear();
        let mut heap = BinaryHeap::with_capacity(rows.count);
        for index in 0..rows.count {
            slicer.step().await;
            let cell = rows.get(index).swap_remove(sort.column);
            heap.push(Ranked {
                cell,
                index,
                is_descending: sort.is_descending,
            });
        }
        while let Some(first) = heap.pop() {
            slicer.step().await;
            self.place_of(&rows.get(first.index));
        }
    }

    /// Returns the row's pinned position. A new row goes last.
    fn place_of(&mut self, row: &Row) -> usize {
        // Sentences change with the numbers, so they cannot identify a row.
        let names = row.iter().filter(|cell| !matches!(cell, Cell::Prose(_)));
        let name: Vec<&str> = names.filter_map(Cell::words).take(2).collect();
        let last = self.places.len();
        *self.places.entry(name.join("\n")).or_insert(last)
    }
}

fn matches(row: &Row, wanted: &str) -> bool {
    let mut texts = row.iter().filter_map(Cell::words);
    wanted.is_empty() || texts.any(|text| text.to_ascii_lowercase().contains(wanted))
}

/// The greatest value is shown first. Equal cells keep the order of their rows.
struct Ranked {
    cell: Cell,
    index: usize,
    is_descending: bool,
}

impl Ord for Ranked {
    fn cmp(&self, other: &Ranked) -> Ordering {
        let by_cell = match self.cell.value().zip(other.cell.value()) {
            Some((own, other)) => own.total_cmp(&other),
            None => {
                let [own, other] = [self, other].map(|it| it.cell.words().unwrap_or_default());
                alphanumeric_sort::compare_str(own, other)
            }
        };
        let by_cell = if self.is_descending {
            by_cell
        } else {
            by_cell.reverse()
        };
        by_cell.then(other.index.cmp(&self.index))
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
