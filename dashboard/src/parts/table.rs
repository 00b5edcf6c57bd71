//! The one table: it searches, sorts, pages and exports.

use super::{button, count, csv, link, prose, slots};
use crate::bridge;
use crate::erased::{Views, derived, live, memo};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::Slots;
use std::collections::HashMap;

const PAGE: usize = 15;

#[derive(Clone, PartialEq)]
pub enum Cell {
    Text(String),
    /// A message of the policy's, with backticks.
    Prose(String),
    Number(f64),
    Link(String, Route),
}

/// The first two cells that are not numbers name the row.
pub type Row = Vec<Cell>;

pub fn text(value: &str) -> Cell {
    Cell::Text(value.to_owned())
}

pub fn whole(value: i64) -> Cell {
    Cell::Number(value as f64)
}

pub fn slot_cells(all: Slots) -> Row {
    std::iter::once(all.total)
        .chain(slots::states(all).map(|(_, count)| count))
        .map(whole)
        .collect()
}

impl Cell {
    fn key(&self) -> (f64, &str) {
        match self {
            Cell::Text(text) | Cell::Prose(text) | Cell::Link(text, _) => (0.0, text),
            Cell::Number(number) => (*number, ""),
        }
    }

    fn view(&self, ui: Ui) -> AnyView {
        let content = match self.clone() {
            Cell::Text(text) => text.into_any(),
            Cell::Prose(text) => prose(&text),
            Cell::Number(number) => bridge::number(number).into_any(),
            Cell::Link(text, route) => link(ui, route, text),
        };
        view! { <td class:number=matches!(self, Cell::Number(_)) class:prose=matches!(self, Cell::Prose(_))>{content}</td> }.into_any()
    }
}

fn identity(row: &Row) -> String {
    row.iter()
        .filter(|cell| !matches!(cell, Cell::Number(_)))
        .take(2)
        .flat_map(|cell| [cell.key().1, "\n"])
        .collect()
}

fn export(name: &str, columns: &[&str], rows: &mut dyn Iterator<Item = &Row>) {
    let cell = |cell: &Cell| match cell {
        Cell::Number(number) => bridge::json(number).trim_end_matches(".0").to_owned(),
        Cell::Prose(text) => csv::text(&text.replace('`', "")),
        Cell::Text(text) | Cell::Link(text, _) => csv::text(text),
    };
    let head = columns
        .iter()
        .map(|column| csv::text(column.trim_start_matches('#')))
        .collect::<Vec<_>>()
        .join(",");
    let file = rows.fold(format!("\u{feff}{head}\r\n"), |file, row| {
        file + &row.iter().map(cell).collect::<Vec<_>>().join(",") + "\r\n"
    });
    bridge::download(
        &format!(
            "slotwise-{}.csv",
            name.to_ascii_lowercase().replace(' ', "-")
        ),
        &js_sys::Array::of1(&file.into()),
    );
}

/// A column whose name starts with `#` holds numbers.
pub fn table(
    ui: Ui,
    name: &'static str,
    columns: &'static [&'static str],
    empty: &'static str,
    rows: Memo<Vec<Row>>,
) -> AnyView {
    let (search, page) = (RwSignal::new(String::new()), RwSignal::new(0));
    let sorted: RwSignal<Option<(usize, bool)>> = RwSignal::new(None);
    // Each row's place when it was first shown or last sorted, so that rows hold still as their numbers change.
    let places: StoredValue<HashMap<String, usize>> = StoredValue::default();
    let sort = move |column: usize| {
        let is_descending = sorted
            .get_untracked()
            .filter(|(by, _)| *by == column)
            .map_or(columns[column].starts_with('#'), |(_, was)| !was);
        let rows = rows.read_untracked();
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| {
            let [a, b] = if is_descending { [b, a] } else { [a, b] }
                .map(|row| rows[row].get(column).map(Cell::key).unwrap_or_default());
            a.0.total_cmp(&b.0).then(a.1.cmp(b.1))
        });
        places.set_value(
            order
                .iter()
                .enumerate()
                .map(|(place, row)| (identity(&rows[*row]), place))
                .collect(),
        );
        sorted.set(Some((column, is_descending)));
        page.set(0);
    };
    let shown = memo(move || {
        let (rows, wanted) = (rows.read(), search.read().trim().to_ascii_lowercase());
        let matches = |row: &Row| {
            wanted.is_empty()
                || row
                    .iter()
                    .any(|cell| cell.key().1.to_ascii_lowercase().contains(&wanted))
        };
        let mut shown: Vec<usize> = (0..rows.len()).filter(|row| matches(&rows[*row])).collect();
        // The long tables come in the order of names, which holds by itself.
        if sorted.read().is_some() || rows.len() < 1000 {
            let mut known = places.write_value();
            let mut place = |row: &Row| {
                let next = known.len();
                *known.entry(identity(row)).or_insert(next)
            };
            let places: Vec<usize> = rows.iter().map(&mut place).collect();
            shown.sort_by_key(|row| places[*row]);
        }
        shown
    });
    let last_page = move || shown.read().len().saturating_sub(1) / PAGE;
    let current = move || page.get().min(last_page());

    let heading = move |(index, column): (usize, &&'static str)| {
        let order = move || {
            sorted
                .get()
                .filter(|(by, _)| *by == index)
                .map(|(_, down)| if down { "descending" } else { "ascending" })
        };
        view! { <th scope="col" class:number=column.starts_with('#') aria-sort=order><button type="button" on:click=move |_| sort(index)>{column.trim_start_matches('#')}</button></th> }
    };
    let body = move || {
        let rows = rows.read();
        let row = |row: &Row| view! { <tr>{row.iter().map(|cell| cell.view(ui)).joined()}</tr> };
        shown
            .read()
            .iter()
            .skip(current() * PAGE)
            .take(PAGE)
            .filter_map(|index| rows.get(*index))
            .map(row)
            .joined()
    };
    let save = move || {
        export(
            name,
            columns,
            &mut shown
                .read_untracked()
                .iter()
                .filter_map(|index| rows.read_untracked().get(*index).cloned())
                .collect::<Vec<_>>()
                .iter(),
        )
    };
    let is_empty = move || rows.read().is_empty();
    view! {
        <section class="panel" part="panel">
            <header>
                <h2>{name}</h2>
                <div class="tools" hidden=derived(is_empty)>
                    <input type="search" placeholder="Search" aria-label=format!("Search {name}") hidden=derived(move || rows.read().len() < 6 && search.read().is_empty()) bind:value=search />
                    {button("CSV", save)}
                </div>
            </header>
            <p class="muted" hidden=derived(move || !is_empty())>{empty}</p>
            <div class="scroll" hidden=derived(is_empty)>
                <table aria-label=name><thead><tr>{columns.iter().enumerate().map(heading).joined()}</tr></thead><tbody>{live(body)}</tbody></table>
            </div>
            <footer hidden=derived(move || last_page() == 0 && search.read().is_empty())>
                <span class="muted">{live(move || format!("{}, page {} of {}", count(shown.read().len(), "row"), current() + 1, last_page() + 1))}</span>
                {button("Previous", move || page.set(current().saturating_sub(1)))}
                {button("Next", move || page.set(last_page().min(current() + 1)))}
            </footer>
        </section>
    }
    .into_any()
}
