//! The pickers for the kind of file, and for the cluster and the namespace that it is checked in.

use super::Shown;
use super::editor_state::{EditorState, TemporaryContent};
use crate::components::{Choice, Prose, Select};
use crate::store::Query;
use crate::words::non_empty;
use leptos::prelude::*;
use slotwise_api::{FileKind, ask};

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
    let default_manager = Memo::new(move |_| {
        let configured = ui.store.overview.read().managers.first().cloned();
        let first = ui.options.read().manager.clone().or(configured);
        first
            .or(ui.store.cluster_names().first().cloned())
            .unwrap_or_default()
    });
    let clusters = Memo::new(move |_| {
        let mut names = ui.store.cluster_names();
        // A link may name a manager of the config whose cluster is not loaded.
        names.extend(non_empty(&editor_state.manager.read()).filter(|own| !names.contains(own)));
        Choice::none_or(&format!("Default: {}", default_manager.read()), &names)
    });
    // A task's pool decides its cluster.
    let has_no_choice =
        move || clusters.read().len() < 3 || detected_kind.get() != Some(FileKind::Manifest);
    // The last kind stays while a report is awaited, so that the picker keeps the keyboard focus.
    let is_manifest = Memo::new(move |was: Option<&bool>| match report.get() {
        Some(report) => report.kind == Some(FileKind::Manifest),
        None => was.copied().unwrap_or_default(),
    });
    let has_namespace = move || {
        let temporary = editor_state.temporary.read();
        is_manifest.get() && !matches!(*temporary, Some(TemporaryContent::Pod(_)))
    };
    let missing_cluster = move || {
        let picked = editor_state.picked_manager.get();
        let is_pod = matches!(
            *editor_state.temporary.read(),
            Some(TemporaryContent::Pod(_))
        );
        if ui.store.busy.get() || is_pod || picked == editor_state.manager.get() {
            return None;
        }
        let instead = match default_manager.get().as_str() {
            "" => "without a cluster".to_owned(),
            own => format!("against your cluster `{own}` instead"),
        };
        let text = format!(
            "The link names cluster `{picked}`, which is not loaded here. The text is checked {instead}."
        );
        Some(view! { <p class="notice"><Prose text /></p> })
    };
    view! {
        {missing_cluster}
        <div class="tools" hidden=move || ui.options.read().compact>
            <Select label="Kind" choices=kinds chosen=editor_state.kind />
            <div hidden=has_no_choice><Select label="Cluster" choices=clusters chosen=editor_state.picked_manager /></div>
            <Show when=has_namespace><NamespacePicker editor_state default_manager /></Show>
        </div>
    }
}

/// Picks the namespace of the objects that name none, as `kubectl -n` does.
#[component]
fn NamespacePicker(editor_state: EditorState, default_manager: Memo<String>) -> impl IntoView {
    let ui = editor_state.ui;
    let question = move || ask::Namespaces {
        manager: non_empty(&editor_state.manager.read()).or(non_empty(&default_manager.read())),
    };
    let known = Query::new(ui.store, question).answer();
    let choices = Memo::new(move |_| {
        let mut names = known.get().map(|names| names.to_vec()).unwrap_or_default();
        // A link may name a namespace that this cluster does not have.
        names.extend(non_empty(&editor_state.namespace.read()).filter(|own| !names.contains(own)));
        let given = ui.options.read().namespace.clone();
        let default = format!("Default: {}", given.as_deref().unwrap_or("default"));
        Choice::none_or(&default, &names)
    });
    view! {
        <div hidden=move || { choices.read().len() < 2 }>
            <Select label="Namespace" choices chosen=editor_state.namespace />
        </div>
    }
}
