//! The slots that pools share.

use crate::components::Heading;
use crate::components::table::Column::{Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::route::Route;
use crate::store::Query;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{NotLoaded, Overlap, Share, ask};

const LEAD: &str =
    "A shared slot is counted in each of its pools. The first task that requests the slot gets it.";
const COLUMNS: &[Column] = &[
    Text("Pool"),
    Number("Own"),
    Number("Shared"),
    Text("Shared with"),
];

#[component]
pub fn OverlapPage() -> impl IntoView {
    let pools = Query::new(Ui::current().store, || ask::Overlap {}).answer();
    let rows = rows(pools, |pools| pools, |_, pool| row(pool));
    let site = Ui::current().store.pools;
    let empty = Signal::derive(move || {
        site.read()
            .no_nodes()
            .map_or("No pool has been counted.", NotLoaded::message)
    });
    view! {
        <Heading title="Overlap" lead=LEAD />
        <Table name="Own and shared slots" columns=COLUMNS rows empty />
    }
}

fn row(pool: &Overlap) -> Row {
    let share = |share: &Share| format!("`{}` {}", share.name, share.slots);
    let with: Vec<String> = pool.with.iter().map(share).collect();
    vec![
        Cell::Link(pool.label.clone(), Route::pool(&pool.manager, &pool.name)),
        Cell::whole(pool.own),
        Cell::whole(pool.shared),
        Cell::Prose(with.join(", ")),
    ]
}
