//! Idle GPUs that are not free in any pool.

use crate::components::table::Column::{Cluster, Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Heading, UsageNote, if_loaded};
use crate::store::Query;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Waste, ask};

const LEAD: &str = "Every idle GPU that is not free in any pool, with the cause. Devices that are \
    not whole GPUs are listed too.";
const COLUMNS: &[Column] = &[
    Text("Node"),
    Cluster,
    Text("Finding"),
    Number("Devices"),
    Number("Idle and lost"),
    Text("Detail"),
];

#[component]
pub fn WastePage() -> impl IntoView {
    let findings = Query::new(Ui::current().store, || ask::Waste {}).answer();
    let rows = rows(findings, |findings| findings, |_, waste| row(waste));
    view! {
        <Heading title="Waste" lead=LEAD />
        <UsageNote />
        <Table name="Findings by node" columns=COLUMNS rows empty=if_loaded("Nothing is wasted.") />
    }
}

fn row(waste: &Waste) -> Row {
    vec![
        Cell::node(&waste.manager, &waste.node),
        Cell::text(&waste.manager),
        Cell::text(title_of(&waste.code)),
        Cell::whole(waste.devices),
        Cell::whole(waste.idle),
        Cell::Prose(waste.detail.clone()),
    ]
}

pub fn title_of(code: &str) -> &'static str {
    match code {
        "gpus-in-no-pool" => "In no pool",
        "gpus-not-advertised" => "Advertises no GPU",
        "capacity-above-allocatable" => "Not allocatable",
        "gpus-stranded" => "Stranded",
        "gpus-offline" => "Offline",
        "overcommitted" => "Overcommitted",
        _ => "Not whole GPUs",
    }
}
