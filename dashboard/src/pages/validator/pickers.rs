//! What the file is taken to be, and whose cluster it is tried on. Either can be picked.

use super::Shown;
use super::desk::Desk;
use crate::components::{Choice, Select};
use leptos::prelude::*;
use slotwise_api::FileKind;

#[component]
pub fn Pickers(desk: Desk, report: Shown) -> impl IntoView {
    let ui = desk.ui;
    let taken_for = Memo::new(move |_| report.get().and_then(|report| report.kind));
    let kinds = Memo::new(move |_| {
        let told = taken_for.get().filter(|_| desk.kind.read().is_empty());
        let by_itself = told.map_or("As its keys say".to_owned(), |kind| {
            format!("Taken for: {}", kind.name())
        });
        Choice::none_or(
            &by_itself,
            &FileKind::NAMES.map(|(name, _)| name.to_owned()),
        )
    });
    let clusters = Memo::new(move |_| {
        let names = ui.store.cluster_names();
        let first = ui.options.read().manager.clone().or(ui
            .store
            .overview
            .read()
            .managers
            .first()
            .cloned());
        let first = first.or(names.first().cloned()).unwrap_or_default();
        Choice::none_or(&format!("Tried on: {first}"), &names)
    });
    // A task's pool decides its cluster.
    let has_no_choice =
        move || clusters.read().len() < 3 || taken_for.get() != Some(FileKind::Manifest);
    view! {
        <div class="tools" hidden=move || ui.options.read().compact>
            <Select label="Kind" choices=kinds chosen=desk.kind />
            <div hidden=has_no_choice><Select label="Cluster" choices=clusters chosen=desk.manager /></div>
        </div>
    }
}
