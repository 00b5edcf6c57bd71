//! What the page asks and says about the site's parts, above every view.

use crate::components::{Button, Problems};
use crate::sources::site::{Change, Part, PartId, Placement, Shown, change, labels};
use crate::store::Store;
use crate::ui::Ui;
use leptos::prelude::*;

#[component]
pub fn SiteBanners() -> impl IntoView {
    let store = Ui::current().store;
    let about_parts = move || {
        let shown = store.site.shown.get();
        let with_remarks = (shown.parts.parts.iter())
            .filter(|part| !part.remarks.is_empty() && shown.layout.is_in_use(part.id));
        let remarks = with_remarks.map(|part| remarks(store, part)).collect_view();
        (
            manager_question(store, &shown),
            config_choice(store, &shown),
            remarks,
        )
    };
    view! { <UndoBanner />{about_parts} }
}

#[component]
fn UndoBanner() -> impl IntoView {
    let store = Ui::current().store;
    move || {
        let losses = store.site.undos.read().last()?.losses.clone();
        Some(view! {
            <div class="banner undo">
                <p role="status">{losses}</p>
                <div class="tools">
                    <Button label="Undo" action=move || change(store, Change::Undo) />
                    <Button label="Close" action=move || store.site.undos.set(Vec::new()) />
                </div>
            </div>
        })
    }
}

/// Asks about one part at a time, until each has a manager or is skipped.
fn manager_question(store: Store, shown: &Shown) -> Option<AnyView> {
    let part = shown.parts.parts.iter().find(|part| {
        !part.is_skipped && shown.layout.placement(part.id) == Some(&Placement::NeedsManager)
    })?;
    let id = part.id;
    let choice = |label: &str, manager: Option<&String>| {
        let manager = manager.cloned();
        let action = move || change(store, Change::SetManager(id, manager.clone()));
        view! { <Button label=label.to_owned() action /> }
    };
    let managers = shown.layout.managers.iter();
    let mut choices: Vec<_> = managers.map(|name| choice(name, Some(name))).collect();
    choices.push(choice("Skip", None));
    let why = if shown.layout.managers.len() == 1 {
        " You have loaded dumps of different clusters, but the config has only one manager."
    } else {
        ""
    };
    let question = view! {
        <div class="banner" role="alertdialog" aria-label="Which manager">
            <p>"Which manager's cluster is "<b>{part.label()}</b>"?"{why}</p>
            <div class="tools">{choices}</div>
        </div>
    };
    Some(question.into_any())
}

fn config_choice(store: Store, shown: &Shown) -> Option<AnyView> {
    if !shown.has_rival_configs {
        return None;
    }
    let (own, saved) = (shown.parts.own_configs(), shown.parts.snapshot_config()?);
    let (own_name, snapshot) = (labels(&own), &saved.name);
    let (text, label, other): (String, String, PartId) = if shown.layout.is_in_use(saved.id) {
        (
            format!(
                "The config and the settings in use are from {snapshot}. Your own config is different."
            ),
            format!("Use {own_name}"),
            own.first()?.id,
        )
    } else {
        (
            format!(
                "The config in use is {own_name}. The snapshot {snapshot} has a different config or different \
                settings, so its sender may have seen other numbers."
            ),
            "Use the snapshot's config".to_owned(),
            saved.id,
        )
    };
    let banner = view! {
        <div class="banner configs">
            <p role="status">{text}</p>
            <Button label action=move || change(store, Change::Prefer(other)) />
        </div>
    };
    Some(banner.into_any())
}

fn remarks(store: Store, part: &Part) -> AnyView {
    let (id, all) = (part.id, part.remarks.clone());
    view! {
        <div class="notice" role="alert">
            <header>
                <p><b>{part.name.clone()}</b>" was loaded, with these notes."</p>
                <Button label="Dismiss" action=move || change(store, Change::DismissRemarks(id)) />
            </header>
            <Problems all />
        </div>
    }
    .into_any()
}
