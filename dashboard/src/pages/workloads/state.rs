//! The word and the colour of a workload's state, and whether the state is final.

use crate::components::table::Cell;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Verdict, WorkloadState};

pub fn word(state: WorkloadState) -> &'static str {
    match state {
        WorkloadState::Running => "Running",
        WorkloadState::Finished => "Finished",
        WorkloadState::Queued => "Queued",
        WorkloadState::Pending => "Pending",
        WorkloadState::NoPods => "No pods",
        WorkloadState::Stuck => "Stuck",
        WorkloadState::Failed => "Failed",
    }
}

/// The CSS class. Only the workloads that are not running get a colour, so that they stand out.
pub fn tone(state: WorkloadState, verdict: Option<Verdict>) -> &'static str {
    match (state, verdict) {
        (WorkloadState::Running | WorkloadState::Finished, _) => "quiet",
        (WorkloadState::Stuck | WorkloadState::Failed, _) => "failed",
        (_, Some(Verdict::Never | Verdict::Invalid)) => "never",
        (WorkloadState::Queued | WorkloadState::Pending | WorkloadState::NoPods, _) => "waits",
    }
}

pub fn cell(state: WorkloadState, verdict: Option<Verdict>) -> Cell {
    Cell::Badge(word(state), tone(state, verdict))
}

/// Whether this manager's cluster, or else any cluster, still waits for the first list of a kind.
pub fn is_loading(ui: Ui, manager: Option<&str>) -> bool {
    let clusters = ui.store.feeds.states();
    let mut meant = clusters
        .iter()
        .filter(|it| manager.is_none_or(|name| name == it.name));
    ui.store.busy.get() || meant.any(|it| it.kinds_loading > 0)
}

#[component]
pub fn LoadingNote(#[prop(into)] manager: Signal<Option<String>>) -> impl IntoView {
    let ui = Ui::current();
    view! {
        <Show when=move || is_loading(ui, manager.get().as_deref())>
            <p class="notice">"The cluster is still loading. Workloads may be missing, and causes may change."</p>
        </Show>
    }
}
