//! What a table shows.

use crate::components::slots::states;
use crate::route::Route;
use crate::tasks::TimeSlicer;
use crate::words::{amount, kubectl_name};
use leptos::prelude::*;
use slotwise_api::Slots;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
    /// The name of the row's manager. A site with only one manager does not show this column.
    Cluster,
    /// A column that is shown only if some row has a value in it.
    Optional(&'static Column),
}

impl Column {
    pub fn title(self) -> &'static str {
        match self {
            Column::Text(title) | Column::Number(title) => title,
            Column::Cluster => "Cluster",
            Column::Optional(column) => column.title(),
        }
    }

    pub fn is_number(self) -> bool {
        match self {
            Column::Optional(column) => column.is_number(),
            _ => matches!(self, Column::Number(_)),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Cell {
    Text(String),
    /// A message from the policy, with code in backticks.
    Prose(String),
    /// Prose that is cut short on the page. The CSV has the whole text.
    Shortened {
        shown: String,
        whole: String,
    },
    Number(f64),
    /// A number as formatted text, and the value to sort by.
    Figure(String, f64),
    Link(String, Route),
    /// A word, and the CSS class that gives its colour.
    Badge(&'static str, &'static str),
}

impl Cell {
    pub fn text(value: &str) -> Cell {
        Cell::Text(value.to_owned())
    }

    pub fn whole(value: i64) -> Cell {
        Cell::Number(value as f64)
    }

    pub fn whole_or_blank(value: Option<i64>) -> Cell {
        value.map_or(Cell::blank(), Cell::whole)
    }

    /// No number. It sorts below zero.
    pub fn blank() -> Cell {
        Cell::Figure(String::new(), -1.0)
    }

    pub fn is_blank(&self) -> bool {
        match self {
            Cell::Text(text)
            | Cell::Prose(text)
            | Cell::Shortened { shown: text, .. }
            | Cell::Figure(text, _) => text.is_empty(),
            Cell::Number(_) | Cell::Link(..) | Cell::Badge(..) => false,
        }
    }

    pub fn node(manager: &str, name: &str) -> Cell {
        Cell::Link(name.to_owned(), Route::node(manager, name))
    }

    /// An agent's task has no namespace, and no page to link to.
    pub fn pod(manager: &str, namespace: &str, name: &str) -> Cell {
        if namespace.is_empty() {
            return Cell::text(name);
        }
        Cell::Link(name.to_owned(), Route::pod(manager, namespace, name))
    }

    pub fn workload(manager: &str, namespace: &str, kind: &str, name: &str) -> Cell {
        Cell::Link(
            kubectl_name(kind, name),
            Route::workload(manager, namespace, kind, name),
        )
    }

    pub fn unknown() -> Cell {
        Cell::Figure("Unknown".to_owned(), -1.0)
    }

    /// An amount of a resource. `value` is in cores or bytes.
    pub fn amount(resource: &str, value: Option<f64>) -> Cell {
        value.map_or(Cell::blank(), |value| {
            Cell::Figure(amount(resource, value), value)
        })
    }

    /// The total, and then each state.
    pub fn slots(slots: Slots, is_usage_known: bool) -> Row {
        let state = |(_, count)| {
            if is_usage_known {
                Cell::whole(count)
            } else {
                Cell::unknown()
            }
        };
        let mut cells = vec![Cell::whole(slots.total)];
        cells.extend(states(slots).map(state));
        cells
    }
}

/// A cell for each column.
pub type Row = Vec<Cell>;

/// A list whose rows are built only when needed, because it may have a row for every pod.
#[derive(Clone)]
pub struct Rows {
    pub count: usize,
    row: Arc<dyn Fn(usize) -> Row + Send + Sync>,
}

impl Rows {
    pub fn get(&self, index: usize) -> Row {
        (self.row)(index)
    }

    /// The positions of the optional columns in which some row has a value.
    pub async fn filled_optional_columns(&self, columns: &[Column]) -> Vec<usize> {
        let is_optional =
            |position: &usize| matches!(columns.get(*position), Some(Column::Optional(_)));
        let mut blank: Vec<usize> = (0..columns.len()).filter(is_optional).collect();
        let mut filled = Vec::new();
        let mut slicer = TimeSlicer::start();
        for index in 0..self.count {
            if blank.is_empty() {
                break;
            }
            slicer.step().await;
            let row = self.get(index);
            let has_value =
                |position: &mut usize| row.get(*position).is_some_and(|cell| !cell.is_blank());
            filled.extend(blank.extract_if(.., has_value));
        }
        filled
    }
}

/// Makes a row for each item of one list in an answer. `None` until the answer has arrived.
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
