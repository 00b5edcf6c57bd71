//! A tile for each node and a cell for each slot. Only the visible rows are drawn.

use super::Detail;
use super::names::SharedAffixes;
use crate::bridge::watch_width;
use crate::components::Link;
use crate::components::slots::{SlotBar, SlotCells, in_words};
use crate::route::Route;
use crate::tasks::drawn_so_far;
use leptos::html::Div;
use leptos::prelude::*;
use slotwise_api::{NodeSlots, Slots};
use wasm_bindgen::JsValue;
use wasm_bindgen::closure::Closure;

/// In pixels, with the gap.
const TILE_WIDTH: usize = 150;
/// The stylesheet has the same height.
const TILE_HEIGHT: usize = 54;
const ROWS_IN_SIGHT: usize = 10;
/// With more slots than this, a node gets a bar.
const MAX_CELLS: i64 = 16;

#[component]
pub fn NodeMap(detail: Detail) -> impl IntoView {
    let frame = NodeRef::<Div>::new();
    let (width, top) = (width_of(frame), RwSignal::new(0));
    let columns = Memo::new(move |_| (width.get() / TILE_WIDTH).max(1));
    let rows = Memo::new(move |_| {
        let nodes = detail.get().map_or(0, |detail| detail.nodes.len());
        nodes.div_ceil(columns.get())
    });
    let drawn = drawn_so_far(Memo::new(move |_| rows.get().min(ROWS_IN_SIGHT)), 1);
    let in_sight = Memo::new(move |_| {
        let first = (top.get() / TILE_HEIGHT).saturating_sub(1);
        first..rows.get().min(first + drawn.get())
    });
    let affixes = Memo::new(move |_| {
        SharedAffixes::of(
            detail
                .get()
                .iter()
                .flat_map(|it| &it.nodes)
                .map(|node| node.name.as_str()),
        )
    });
    let scrolled = move |event| {
        let pixels = event_target::<web_sys::Element>(&event).scroll_top();
        top.set(f64::from(pixels).max(0.0) as usize);
    };
    view! {
        <div class="map" node_ref=frame on:scroll=scrolled>
            <div style:height=move || format!("{}px", rows.get() * TILE_HEIGHT)>
                <For each=move || in_sight.get() key=|number| *number let:number>
                    <TileRow detail number columns affixes />
                </For>
            </div>
        </div>
    }
}

#[component]
fn TileRow(
    detail: Detail,
    number: usize,
    columns: Memo<usize>,
    affixes: Memo<SharedAffixes>,
) -> impl IntoView {
    let tiles = move || {
        let detail = detail.get()?;
        let nodes = detail.nodes.chunks(columns.get()).nth(number)?;
        let tile = |node: &NodeSlots| {
            let to = Route::node(&detail.pool.manager, &node.name);
            let (name, slots) = (node.name.clone(), node.slots);
            let short = affixes.read().shorten(&name);
            view! { <Tile name short to slots /> }
        };
        Some(nodes.iter().map(tile).collect_view())
    };
    let top = format!("{}px", number * TILE_HEIGHT);
    let grid = move || format!("repeat({}, minmax(0, 1fr))", columns.get());
    view! { <div class="row" style:top=top style:grid-template-columns=grid>{tiles}</div> }
}

#[component]
fn Tile(name: String, short: String, to: Route, slots: Slots) -> impl IntoView {
    let title = format!("{name}: {}", in_words(slots));
    let picture = if slots.total > MAX_CELLS {
        view! { <SlotBar slots /> }.into_any()
    } else {
        view! { <SlotCells slots /> }.into_any()
    };
    view! { <div class="tile" title=title><Link to text=short whole=name />{picture}</div> }
}

/// An element's width in pixels, as it changes.
fn width_of(element: NodeRef<Div>) -> RwSignal<usize> {
    let width = RwSignal::new(900);
    let watching = StoredValue::new_local(None);
    Effect::new(move || {
        let Some(element) = element.get() else { return };
        let resized = Closure::<dyn Fn(usize)>::new(move |pixels| width.set(pixels));
        let stop = watch_width(&element, resized.as_ref());
        watching.set_value(Some(Watching {
            stop,
            _resized: resized,
        }));
    });
    width
}

struct Watching {
    stop: js_sys::Function,
    _resized: Closure<dyn Fn(usize)>,
}

impl Drop for Watching {
    fn drop(&mut self) {
        drop(self.stop.call0(&JsValue::NULL));
    }
}
