//! GPUs that no task can have.

use crate::components::Heading;
use crate::components::table::Column::{Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::store::Query;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Waste, ask};

const LEAD: &str = "GPUs that no task can have, and devices that are not whole GPUs.";
const COLUMNS: &[Column] = &[
    Text("Node"),
    Text("Finding"),
    Number("Devices"),
    Text("Detail"),
];

#[component]
pub fn WastePage() -> impl IntoView {
    let findings = Query::new(Ui::current().store, || ask::Waste {}).answer();
    let rows = rows(findings, |findings| findings, |_, waste| row(waste));
    view! {
        <Heading title="Waste" lead=LEAD />
        <Table name="Findings by node" columns=COLUMNS rows empty="Nothing is wasted." />
    }
}

fn row(waste: &Waste) -> Row {
    vec![
        Cell::node(&waste.manager, &waste.node),
        Cell::text(title_of(&waste.code)),
        Cell::whole(waste.devices),
        Cell::Prose(waste.detail.clone()),
    ]
}

fn title_of(code: &str) -> &'static str {
    match code {
        "gpus-in-no-pool" => "In no pool",
        "gpus-not-advertised" => "Advertises no GPU",
        "capacity-above-allocatable" => "Not allocatable",
        "overcommitted" => "Overcommitted",
        _ => "Not whole GPUs",
    }
}
