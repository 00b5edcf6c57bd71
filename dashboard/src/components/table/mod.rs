//! The table that every view uses. It searches, sorts, pages and exports. Where it has little
//! room, `css/table.css` shows each row as a block of labelled values.

mod csv;
mod export;
mod order;
mod rows;

pub use export::save_all;
pub use rows::{Cell, Column, Row, Rows, rows};

use super::{Button, Link, Prose};
use crate::bridge::format_number;
use crate::tasks::{rerun, turn_to_draw};
use crate::ui::Ui;
use crate::words::count;
use leptos::prelude::*;
use order::Sort;
use std::sync::Arc;
use wasm_bindgen_futures::spawn_local;

const PAGE: usize = 15;
/// A shorter table has no search box.
const MIN_SEARCHED_ROWS: usize = 6;
/// Longer text may be broken into lines, so that a long name does not push other columns out of view.
const MAX_UNBROKEN_CHARS: usize = 20;

/// Each column that is shown, with the position of its cell in a row.
type VisibleColumns = Vec<(usize, Column)>;

/// Rows, and the indexes of those that match the search, in order.
#[derive(Clone)]
struct Shown {
    rows: Rows,
    order: Arc<[usize]>,
    /// The positions of the optional columns in which some row has a value.
    filled: Vec<usize>,
}

#[derive(Clone, Copy)]
struct State {
    search: RwSignal<String>,
    sort: RwSignal<Option<Sort>>,
    wanted_page: RwSignal<usize>,
    /// `None` until the first rows have come.
    shown: RwSignal<Option<Shown>>,
}

impl State {
    /// Reads the search, sort and page from the view's parameters, and writes changes back.
    fn from_navigation(
        name: &str,
        columns: &'static [Column],
        search: Option<RwSignal<String>>,
    ) -> State {
        let param = |what| {
            Ui::current()
                .navigation
                .param(format!("{}.{what}", slug(name)))
        };
        let (sort, page) = (param("sort"), param("page"));
        let written = sort.get_untracked();
        let is_named = |column: &Column| slug(column.title()) == written.trim_start_matches('-');
        let state = State {
            search: search.unwrap_or_else(|| param("search")),
            sort: RwSignal::new(columns.iter().position(is_named).map(|column| Sort {
                column,
                is_descending: written.starts_with('-'),
            })),
            wanted_page: RwSignal::new(
                page.get_untracked()
                    .parse()
                    .unwrap_or(1usize)
                    .saturating_sub(1),
            ),
            shown: RwSignal::new(None),
        };
        Effect::new(move || {
            let write = |sort: Sort| {
                format!(
                    "{}{}",
                    if sort.is_descending { "-" } else { "" },
                    slug(columns[sort.column].title())
                )
            };
            sort.set(state.sort.get().map(write).unwrap_or_default());
            page.set(match state.wanted_page.get() {
                0 => String::new(),
                later => (later + 1).to_string(),
            });
        });
        state
    }

    fn follow(self, columns: &'static [Column], rows: Signal<Option<Rows>>) -> State {
        let state = self;
        let track = move || {
            rows.with(|_| ());
            state.search.track();
            state.sort.track();
        };
        rerun(track, async move || {
            let Some(rows) = rows.get_untracked() else {
                return;
            };
            let (sort, search) = (state.sort.get_untracked(), state.search.get_untracked());
            let order = order::arrange(&rows, sort, &search).await.into();
            let filled = rows.filled_optional_columns(columns).await;
            if rows.count > 0 {
                turn_to_draw().await;
            }
            state.shown.set(Some(Shown {
                rows,
                order,
                filled,
            }));
        });
        state
    }

    fn total(self) -> usize {
        self.shown
            .read()
            .as_ref()
            .map_or(0, |shown| shown.rows.count)
    }

    fn matching(self) -> usize {
        self.shown
            .read()
            .as_ref()
            .map_or(0, |shown| shown.order.len())
    }

    fn is_searching(self) -> bool {
        !self.search.read().is_empty()
    }

    fn last_page(self) -> usize {
        self.matching().saturating_sub(1) / PAGE
    }

    fn page(self) -> usize {
        self.wanted_page.get().min(self.last_page())
    }

    fn rows_of_page(self) -> Vec<Row> {
        let Some(shown) = self.shown.get() else {
            return Vec::new();
        };
        let indexes = shown
            .order
            .chunks(PAGE)
            .nth(self.page())
            .unwrap_or_default();
        indexes.iter().map(|index| shown.rows.get(*index)).collect()
    }
}

fn slug(title: &str) -> String {
    title.to_ascii_lowercase().replace(' ', "-")
}

/// `empty` is the text to show when there are no rows. Saved links hold the slugs of `name` and of
/// the column titles, so changing either breaks the sort and search in those links. `children` go below the rows.
#[component]
pub fn Table(
    name: &'static str,
    columns: &'static [Column],
    #[prop(into)] empty: Signal<&'static str>,
    rows: Signal<Option<Rows>>,
    /// The text of a search box that the page shows itself, in place of the table's.
    #[prop(optional)]
    search: Option<RwSignal<String>>,
    /// Shown while no row matches the search.
    #[prop(optional, into)]
    unmatched: ViewFn,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let state = State::from_navigation(name, columns, search).follow(columns, rows);
    let has_rows = move || state.total() > 0;
    let is_unmatched =
        move || state.is_searching() && state.shown.read().is_some() && state.matching() == 0;
    let nothing = move || {
        if state.shown.read().is_some() {
            empty.get()
        } else {
            "Loading…"
        }
    };
    let pools = Ui::current().store.pools;
    let has_several_managers = Memo::new(move |_| pools.read().has_several_managers());
    let visible = Memo::new(move |_| {
        let mut all: VisibleColumns = columns.iter().copied().enumerate().collect();
        all.retain(|(index, column)| match column {
            Column::Cluster => has_several_managers.get(),
            Column::Optional(_) => state
                .shown
                .read()
                .as_ref()
                .is_some_and(|shown| shown.filled.contains(index)),
            Column::Text(_) | Column::Number(_) => true,
        });
        all
    });
    let heading = move |(index, column)| view! { <ColumnHeading index column state /> };
    let headings = move || visible.get().into_iter().map(heading).collect_view();
    let row = move |cells| view! { <TableRow cells columns=visible.get() /> };
    let body = move || state.rows_of_page().into_iter().map(row).collect_view();
    view! {
        <section class="panel" part="panel">
            <header><h2>{name}</h2><Tools name columns=visible.into() state has_search=search.is_none() /></header>
            <p class="muted" hidden=has_rows>{nothing}</p>
            <div class="scroll" hidden=move || !has_rows()>
                <table aria-label=name class:stacks={columns.len() > 2}>
                    <thead><tr>{headings}</tr></thead>
                    <tbody>{body}</tbody>
                </table>
            </div>
            <Show when=is_unmatched>{unmatched.run()}</Show>
            <Pager state />
            {children.map(|children| children())}
        </section>
    }
}

#[component]
fn Tools(
    name: &'static str,
    columns: Signal<VisibleColumns>,
    state: State,
    has_search: bool,
) -> impl IntoView {
    let is_short = move || state.total() < MIN_SEARCHED_ROWS && !state.is_searching();
    let save = move || {
        if let Some(shown) = state.shown.get_untracked() {
            spawn_local(export::save_csv(
                name,
                columns.get_untracked(),
                shown.rows,
                shown.order,
            ));
        }
    };
    view! {
        <div class="tools" hidden=move || state.total() == 0>
            {has_search.then(|| view! {
                <input
                    type="search"
                    placeholder="Search"
                    aria-label=format!("Search {name}")
                    hidden=is_short
                    bind:value=state.search
                />
            })}
            <Button label="CSV" action=save />
        </div>
    }
}

#[component]
fn ColumnHeading(index: usize, column: Column, state: State) -> impl IntoView {
    let own_sort = move || state.sort.get().filter(|sort| sort.column == index);
    let direction = move || {
        own_sort().map(|sort| {
            if sort.is_descending {
                "descending"
            } else {
                "ascending"
            }
        })
    };
    let sort = move |_| {
        let is_descending = own_sort().map_or(column.is_number(), |sort| !sort.is_descending);
        state.sort.set(Some(Sort {
            column: index,
            is_descending,
        }));
        state.wanted_page.set(0);
    };
    view! {
        <th scope="col" class:number=column.is_number() aria-sort=direction>
            <button type="button" on:click=sort>{column.title()}</button>
        </th>
    }
}

#[component]
fn TableRow(cells: Row, columns: VisibleColumns) -> impl IntoView {
    let cell =
        |(index, column): (usize, Column)| view! { <TableCell cell=cells[index].clone() column /> };
    view! { <tr>{columns.into_iter().map(cell).collect_view()}</tr> }
}

#[component]
fn TableCell(cell: Cell, column: Column) -> impl IntoView {
    let length = |text: &str| {
        if text.len() > MAX_UNBROKEN_CHARS {
            "long"
        } else {
            ""
        }
    };
    let (class, content) = match cell {
        _ if cell.is_blank() => ("", ().into_any()),
        Cell::Text(text) => (length(&text), text.into_any()),
        Cell::Prose(text) | Cell::Shortened { shown: text, .. } => {
            ("prose", view! { <Prose text /> }.into_any())
        }
        Cell::Number(number) => ("number", format_number(number).into_any()),
        Cell::Figure(text, _) => ("number", text.into_any()),
        Cell::Badge(text, tone) => (
            "",
            view! { <span class=format!("badge {tone}")>{text}</span> }.into_any(),
        ),
        Cell::Link(text, to) => (length(&text), view! { <Link to text /> }.into_any()),
    };
    view! { <td class=class data-label=column.title()>{content}</td> }
}

#[component]
fn Pager(state: State) -> impl IntoView {
    let position = move || {
        let rows = count(state.matching(), "row");
        format!(
            "{rows}, page {} of {}",
            state.page() + 1,
            state.last_page() + 1
        )
    };
    let back = move || state.wanted_page.set(state.page().saturating_sub(1));
    let forward = move || {
        state
            .wanted_page
            .set(state.last_page().min(state.page() + 1))
    };
    view! {
        <footer hidden=move || state.last_page() == 0 && !state.is_searching()>
            <span class="muted">{position}</span>
            <Button label="Previous" action=back />
            <Button label="Next" action=forward />
        </footer>
    }
}
