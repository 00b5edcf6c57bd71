//! A tile for each node and a cell for each slot. Only the rows in sight exist.

use crate::bridge::watch_width;
use crate::erased::{Views, effect, keyed, live, memo};
use crate::parts::link;
use crate::parts::slots::{bar, in_words, states};
use crate::route::Route;
use crate::ui::Ui;
use leptos::html::Div;
use leptos::prelude::*;
use slotwise_policy::{NodeSlots, PoolDetail};
use wasm_bindgen::closure::Closure;

/// In pixels, with the gap. The stylesheet has the same height.
const TILE: (usize, usize) = (150, 54);
const ROWS: usize = 10;
/// With more slots than this, a node gets a bar.
const MAX_CELLS: i64 = 16;

fn tile(ui: Ui, manager: &str, node: &NodeSlots) -> AnyView {
    let slots = if node.slots.total > MAX_CELLS {
        bar(node.slots)
    } else {
        let cells = states(node.slots)
            .into_iter()
            .flat_map(|(state, count)| (0..count).map(move |_| view! { <i class=state></i> }));
        view! { <div class="cells" role="img" aria-label=in_words(node.slots)>{cells.joined()}</div> }.into_any()
    };
    let name = link(
        ui,
        Route::Node(manager.to_owned(), node.name.clone()),
        node.name.clone(),
    );
    view! { <div class="tile" title=format!("{}: {}", node.name, in_words(node.slots))>{name}{slots}</div> }.into_any()
}

struct Watching(js_sys::Function, #[allow(dead_code)] Closure<dyn Fn(usize)>);

impl Drop for Watching {
    fn drop(&mut self) {
        drop(self.0.call0(&wasm_bindgen::JsValue::NULL));
    }
}

pub fn view(ui: Ui, detail: Memo<PoolDetail>) -> AnyView {
    let (window, width, top) = (NodeRef::<Div>::new(), RwSignal::new(900), RwSignal::new(0));
    let watching = StoredValue::new_local(None);
    effect(move || {
        let resized = Closure::<dyn Fn(usize)>::new(move |pixels| width.set(pixels));
        watching.set_value(
            window
                .get()
                .map(|window| Watching(watch_width(&window, resized.as_ref()), resized)),
        );
    });
    let columns = memo(move || (width.get() / TILE.0).max(1));
    let all_rows = memo(move || detail.read().nodes.len().div_ceil(columns.get()));
    let first = memo(move || (top.get() / TILE.1).saturating_sub(1));
    let row = move |number: usize| {
        let tiles = move || {
            let detail = detail.read();
            detail
                .nodes
                .iter()
                .skip(number * columns.get())
                .take(columns.get())
                .map(|node| tile(ui, &detail.pool.manager, node))
                .joined()
        };
        view! { <div class="row" style:top=format!("{}px", number * TILE.1) style:grid-template-columns=move || format!("repeat({}, minmax(0, 1fr))", columns.get())>{live(tiles)}</div> }
    };
    view! {
        <div class="map" node_ref=window on:scroll=move |event| top.set(event_target::<web_sys::Element>(&event).scroll_top().max(Default::default()) as usize)>
            <div style:height=move || format!("{}px", all_rows.get() * TILE.1)>
                {keyed(move || (first.get()..all_rows.get().min(first.get() + ROWS)).map(|number| number.to_string()).collect(), move |key| row(key.parse().unwrap_or(0)).into_any())}
            </div>
        </div>
    }
    .into_any()
}
