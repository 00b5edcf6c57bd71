//! The area above every page: the progress of a load, notices, and each cluster's state.

mod clusters;

use crate::bridge::format_number;
use crate::components::{Button, Problems};
use crate::store::{Notice, Progress};
use crate::ui::Ui;
use clusters::ClusterStates;
use leptos::prelude::*;
use slotwise_api::Diagnostic;

/// For a cluster that is on its way: the status line says what the page waits for, so no finding
/// should ask for a dump. Returns whether any did.
pub fn drop_requests_for_a_dump(findings: &mut Vec<Diagnostic>) -> bool {
    let before = findings.len();
    findings.retain(|found| !["no-cluster", "usage-unknown"].contains(&found.code.as_str()));
    findings.len() < before
}

#[component]
pub fn Status() -> impl IntoView {
    let store = Ui::current().store;
    let notice = |notice| view! { <NoticeBox notice /> };
    view! {
        <Show when=move || store.progress.read().is_some()><ProgressBanner /></Show>
        {move || store.notices.all().into_iter().map(notice).collect_view()}
        <ClusterStates />
    }
}

#[component]
fn ProgressBanner() -> impl IntoView {
    let progress = Ui::current().store.progress;
    let read = move || {
        let Progress { name, done, .. } = progress.get()?;
        Some(format!(
            "Reading {name}: {} MB",
            format_number((done / 1e6).round())
        ))
    };
    let percent = move || {
        let Progress { done, total, .. } = progress.get()?;
        Some((100.0 * done / total?.max(1.0)) as u32)
    };
    let cancel = move || {
        if let Some(progress) = progress.get_untracked() {
            progress.cancel.abort();
        }
    };
    view! {
        <div class="banner">
            <p>{read}</p>
            <progress aria-label="Loading" max="100" value=percent></progress>
            <Button label="Cancel" action=cancel />
        </div>
    }
}

#[component]
fn NoticeBox(notice: Notice) -> impl IntoView {
    let notices = Ui::current().store.notices;
    let source = notice.source.clone();
    view! {
        <div class="notice" part="notice" class:failed=notice.failed role="alert">
            <header>
                <p><b>{notice.source}</b>" "{notice.text}</p>
                <Button label="Dismiss" action=move || notices.dismiss(&source) />
            </header>
            <Problems all=notice.diagnostics />
        </div>
    }
}
