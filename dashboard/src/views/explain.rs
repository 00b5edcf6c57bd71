//! The two pages that are one table each: overlap and waste.

use super::heading;
use crate::erased::memo;
use crate::parts::table::{Cell, table, text, whole};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{Overlap, Site, Waste};

pub fn overlap(ui: Ui) -> AnyView {
    let row = |pool: Overlap| {
        let with: Vec<String> = pool
            .with
            .iter()
            .map(|share| format!("`{}` {}", share.name, share.slots))
            .collect();
        vec![
            Cell::Link(pool.label, Route::Pool(pool.manager, pool.name)),
            whole(pool.own),
            whole(pool.shared),
            Cell::Prose(with.join(", ")),
        ]
    };
    let all = memo(move || ui.store.ask(Site::overlap).into_iter().map(row).collect());
    view! {
        {heading("Overlap", "A shared slot shows in each of its pools, and whichever task comes first takes it.")}
        {table(ui, "Own and shared slots", &["Pool", "#Own", "#Shared", "Shared with"], "No pool has been counted.", all)}
    }
    .into_any()
}

pub fn waste(ui: Ui) -> AnyView {
    let row = |each: Waste| {
        let finding = match each.code.as_str() {
            "gpus-in-no-pool" => "In no pool",
            "gpus-not-advertised" => "Advertises no GPU",
            "capacity-above-allocatable" => "Not allocatable",
            "overcommitted" => "Overcommitted",
            _ => "Not whole GPUs",
        };
        vec![
            Cell::Link(each.node.clone(), Route::Node(each.manager, each.node)),
            text(finding),
            whole(each.devices),
            Cell::Prose(each.detail),
        ]
    };
    let all = memo(move || ui.store.ask(Site::waste).into_iter().map(row).collect());
    view! {
        {heading("Waste", "GPUs that no task can have, and devices that are not whole GPUs.")}
        {table(ui, "Findings by node", &["Node", "Finding", "#Devices", "Detail"], "Nothing is wasted.", all)}
    }
    .into_any()
}
