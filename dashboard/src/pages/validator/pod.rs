//! What differs when the validator shows a pod of the cluster, and not a file.

use crate::components::{DetailHeading, Link, NodeName};
use crate::route::{PodId, Route};
use crate::store::Store;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{PodState, Report, StoredPod};

pub fn not_found(pod: &PodId, store: Store) -> Report {
    let (pools, manager) = (store.pools.read(), &pod.manager);
    let summary = match (pools.not_loaded(None), pools.not_loaded(Some(manager))) {
        (Some(not_loaded), _) => not_loaded.message().to_owned(),
        (None, Some(_)) => format!("No pods are loaded for cluster `{manager}`."),
        (None, None) => {
            "The cluster has no pod of this name. The pod may have been deleted.".to_owned()
        }
    };
    Report {
        summary,
        stored_pod: Some(StoredPod {
            manager: pod.manager.clone(),
            state: PodState::NotFound,
            node: None,
        }),
        ..Report::default()
    }
}

/// Whether the report is about a pod that waits for no node, and so has no manifest and no details.
pub fn is_not_pending(report: &Report) -> bool {
    let pod = report.stored_pod.as_ref();
    pod.is_some_and(|pod| pod.state != PodState::Pending)
}

/// The manager whose pods and nodes the report links to. A host's validator has no other pages.
pub fn linked_manager(report: &Report, ui: Ui) -> Option<String> {
    match (&report.stored_pod, &report.pool) {
        (Some(pod), _) => Some(pod.manager.clone()),
        (None, Some(pool)) if ui.standalone => Some(pool.manager.clone()),
        (None, _) => None,
    }
}

#[component]
pub fn NodeOfPod(pod: Option<StoredPod>) -> impl IntoView {
    let StoredPod { manager, node, .. } = pod?;
    let name = node?;
    Some(
        view! { <dl class="conditions"><dt>"Node"</dt><dd><NodeName manager=Some(manager) name /></dd></dl> },
    )
}

#[component]
pub fn PodHeading(pod: PodId) -> impl IntoView {
    let lead = format!("A pod in namespace {}", pod.namespace);
    let to = Route::workload(&pod.manager, &pod.namespace, "Pod", &pod.name);
    view! {
        <DetailHeading title=Signal::stored(pod.name) lead=Signal::stored(lead) />
        <p><Link to text="See the next step, and who takes it" /></p>
    }
}
