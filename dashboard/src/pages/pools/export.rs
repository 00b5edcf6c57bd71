//! The pools' counts as a file.

use crate::components::Button;
use crate::components::table::Column::{Number, Text};
use crate::components::table::{Cell, Column, Row, rows, save_all};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Pool, SlotUnit};
use wasm_bindgen_futures::spawn_local;

const COLUMNS: &[Column] = &[
    Text("Pool"),
    Text("Manager"),
    Text("Resource"),
    Number("Nodes"),
    Number("Total"),
    Number("Used"),
    Number("Free"),
    Number("Stranded"),
    Number("Offline"),
    Text("Remark"),
    Text("Unit"),
];

#[component]
pub fn Export() -> impl IntoView {
    let pools = Ui::current().store.pools;
    let rows = rows(
        Signal::derive(move || Some(pools.get())),
        |all| &all.pools,
        |_, pool| row(pool),
    );
    let save = move || {
        if let Some(rows) = rows.get_untracked() {
            spawn_local(save_all("Pools", COLUMNS, rows));
        }
    };
    view! {
        <div class="tools" hidden=move || pools.read().pools.is_empty()>
            <Button label="Save the pools as CSV" action=save />
        </div>
    }
}

fn row(pool: &Pool) -> Row {
    let mut cells = vec![
        Cell::text(&pool.name),
        Cell::text(&pool.manager),
        Cell::text(pool.resource.as_deref().unwrap_or_default()),
        pool.slots
            .map_or(Cell::unknown(), |_| Cell::whole(pool.nodes.len() as i64)),
    ];
    cells.extend(pool.slots.map_or(vec![Cell::unknown(); 5], |slots| {
        Cell::slots(slots, pool.usage_known)
    }));
    let limit = pool.limit.as_ref().map(|limit| limit.message.clone());
    let inferred = pool.inferred.map(|_| "Inferred.".to_owned());
    cells.push(Cell::Prose(
        pool.reason
            .clone()
            .or(limit)
            .or(inferred)
            .unwrap_or_default(),
    ));
    cells.push(Cell::text(pool.unit.map_or("", SlotUnit::noun)));
    cells
}
