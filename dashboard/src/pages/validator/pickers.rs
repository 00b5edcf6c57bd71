//! The pickers for the kind of file, and for the cluster that it is checked against.

use super::Shown;
use super::editor_state::EditorState;
use crate::components::{Choice, Select};
use leptos::prelude::*;
use slotwise_api::FileKind;

#[component]
pub fn Pickers(editor_state: EditorState, report: Shown) -> impl IntoView {
    let ui = editor_state.ui;
    let detected_kind = Memo::new(move |_| report.get().and_then(|report| report.kind));
    let kinds = Memo::new(move |_| {
        let automatic = match detected_kind.get() {
            Some(kind) if editor_state.kind.read().is_empty() => {
                format!("Detected: {}", kind.name())
            }
            _ => "Detect from the keys".to_owned(),
        };
        Choice::none_or(
            &automatic,
            &FileKind::NAMES.map(|(name, _)| name.to_owned()),
        )
    });
    let clusters = Memo::new(move |_| {
        let names = ui.store.cluster_names();
        let configured = ui.store.overview.read().managers.first().cloned();
        let first = ui.options.read().manager.clone().or(configured);
        let first = first.or(names.first().cloned()).unwrap_or_default();
        Choice::none_or(&format!("Default: {first}"), &names)
    });
    // A task's pool decides its cluster.
    let has_no_choice =
        move || clusters.read().len() < 3 || detected_kind.get() != Some(FileKind::Manifest);
    view! {
        <div class="tools" hidden=move || ui.options.read().compact>
            <Select label="Kind" choices=kinds chosen=editor_state.kind />
            <div hidden=has_no_choice><Select label="Cluster" choices=clusters chosen=editor_state.manager /></div>
        </div>
    }
}
