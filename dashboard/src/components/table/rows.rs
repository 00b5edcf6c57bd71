//! What a table shows.

use crate::components::slots::states;
use crate::route::Route;
use leptos::prelude::*;
use slotwise_api::Slots;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
}

impl Column {
    pub fn title(self) -> &'static str {
        match self {
            Column::Text(title) | Column::Number(title) => title,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Column::Number(_))
    }
}

#[derive(Clone)]
pub enum Cell {
    Text(String),
    /// A message of the policy's, with backticks.
    Prose(String),
    Number(f64),
    Link(String, Route),
}

impl Cell {
    pub fn text(value: &str) -> Cell {
        Cell::Text(value.to_owned())
    }

    pub fn whole(value: i64) -> Cell {
        Cell::Number(value as f64)
    }

    pub fn node(manager: &str, name: &str) -> Cell {
        Cell::Link(name.to_owned(), Route::node(manager, name))
    }

    /// The total, and then each state.
    pub fn slots(slots: Slots) -> Row {
        let mut cells = vec![Cell::whole(slots.total)];
        cells.extend(states(slots).map(|(_, count)| Cell::whole(count)));
        cells
    }

    /// `None` for a number.
    pub fn words(&self) -> Option<&str> {
        match self {
            Cell::Text(text) | Cell::Prose(text) | Cell::Link(text, _) => Some(text),
            Cell::Number(_) => None,
        }
    }
}

/// The first two cells that are not numbers name the row.
pub type Row = Vec<Cell>;

/// A list whose rows are made only when they are needed: it may have one for every pod.
#[derive(Clone)]
pub struct Rows {
    pub count: usize,
    row: Arc<dyn Fn(usize) -> Row + Send + Sync>,
}

impl Rows {
    pub fn get(&self, index: usize) -> Row {
        (self.row)(index)
    }
}

/// A row for each item of one list in an answer. `None` until the answer has come.
pub fn rows<A: Send + Sync + 'static, T: 'static>(
    answer: Signal<Option<Arc<A>>>,
    list: fn(&A) -> &[T],
    row: fn(&A, &T) -> Row,
) -> Signal<Option<Rows>> {
    Signal::derive(move || {
        let answer = answer.get()?;
        Some(Rows {
            count: list(&answer).len(),
            row: Arc::new(move |index| row(&answer, &list(&answer)[index])),
        })
    })
}
