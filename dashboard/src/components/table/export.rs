//! Saves a table as a file.

use super::rows::{Cell, Column, Rows};
use super::{VisibleColumns, csv, slug};
use crate::bridge;
use crate::tasks::TimeSlicer;
use std::sync::Arc;

const ROWS_PER_PART: usize = 200;

/// Saves rows that are not shown in a table.
pub async fn save_all(name: &'static str, columns: &'static [Column], rows: Rows) {
    let order = (0..rows.count).collect();
    let columns = columns.iter().copied().enumerate().collect();
    save_csv(name, columns, rows, order).await;
}

pub async fn save_csv(
    name: &'static str,
    columns: VisibleColumns,
    rows: Rows,
    order: Arc<[usize]>,
) {
    let titles = line(columns.iter().map(|(_, column)| csv::text(column.title())));
    let parts = js_sys::Array::of1(&format!("\u{feff}{titles}").into());
    let mut slicer = TimeSlicer::start();
    for indexes in order.chunks(ROWS_PER_PART) {
        slicer.step().await;
        let lines = indexes.iter().map(|index| {
            let row = rows.get(*index);
            line(columns.iter().map(|(position, _)| field(&row[*position])))
        });
        parts.push(&lines.collect::<String>().into());
    }
    bridge::download(&format!("slotwise-{}.csv", slug(name)), &parts);
}

fn line(fields: impl Iterator<Item = String>) -> String {
    fields.collect::<Vec<_>>().join(",") + "\r\n"
}

fn field(cell: &Cell) -> String {
    match cell {
        Cell::Number(number) => number.to_string(),
        Cell::Prose(text) | Cell::Shortened { whole: text, .. } => {
            csv::text(&text.replace('`', ""))
        }
        Cell::Badge(text, _) => csv::text(text),
        Cell::Text(text) | Cell::Link(text, _) | Cell::Figure(text, _) => csv::text(text),
    }
}
