//! The list of the site's parts, each with its origin and its manager.

use crate::components::{Note, Panel};
use crate::sources::site::{Change, Contents, Origin, Part, PartId, Placement, Shown, change};
use crate::store::Store;
use crate::ui::Ui;
use crate::words::{ago, count};
use leptos::prelude::*;
use slotwise_api::{DumpContents, ObjectCounts};

const OF_DEMO: &str = "The demo is made up. Your first file replaces the demo.";
const OF_SERVER: &str = "The site comes from `slotwise serve`. Files that you load here are listed \
    below, and are used until you reload the page.";

#[component]
pub fn PartsPanel() -> impl IntoView {
    let store = Ui::current().store;
    let summary = move || {
        if store.busy.get() {
            return "Loading…".to_owned();
        }
        if store.demo.get() {
            return OF_DEMO.to_owned();
        }
        let all = store.pools.read();
        let nodes = all.clusters.iter().map(|cluster| cluster.nodes).sum();
        let (pools, nodes) = (count(all.pools.len(), "pool"), count(nodes, "node"));
        let about_server = if store.site.is_served() {
            OF_SERVER
        } else {
            ""
        };
        format!("Loaded now: {pools} and {nodes}. {about_server}")
    };
    let rows = move || {
        let shown = store.site.shown.get();
        let parts = shown.parts.parts.iter();
        parts.map(|part| row(store, &shown, part)).collect_view()
    };
    view! {
        <Panel title="Parts of the site">
            {move || view! { <Note text=summary() /> }}
            <ul class="parts" aria-label="Parts of the site">{rows}</ul>
        </Panel>
    }
}

fn row(store: Store, shown: &Shown, part: &Part) -> AnyView {
    let (id, label) = (part.id, part.label());
    let placement = shown.layout.placement(id);
    let state = match placement {
        Some(Placement::ReplacedBy(other)) => format!("Not in use: {other} is used instead."),
        Some(Placement::NeedsManager) => "Not in use: pick its manager.".to_owned(),
        _ => String::new(),
    };
    let button = |verb: &'static str, make: fn(PartId) -> Change| {
        let name = format!("{verb} {label}");
        view! { <button type="button" aria-label=name on:click=move |_| change(store, make(id))>{verb}</button> }
    };
    let can_be_used = part.config().is_some() || part.has_nodes();
    let is_replaced = matches!(placement, Some(Placement::ReplacedBy(_)));
    let prefer = (is_replaced && can_be_used).then(|| button("Use", Change::Prefer));
    let remove = button("Remove", Change::Remove);
    view! {
        <li>
            <div>
                <p><b>{label}</b>" "<span class="muted">{contents(part)}</span></p>
                <p class="muted">{origin(part)}</p>
                <p class="unused">{state}</p>
            </div>
            <div class="tools">{manager(store, shown, part)}{prefer}{remove}</div>
        </li>
    }
    .into_any()
}

/// The part's manager, which the user can change if there is a choice.
fn manager(store: Store, shown: &Shown, part: &Part) -> Option<AnyView> {
    let (id, own) = (part.id, shown.layout.manager_of(part.id));
    if !part.is_of_cluster() {
        return None;
    }
    if let (Some(only), [_]) = (own, shown.layout.managers.as_slice()) {
        return Some(view! { <span class="muted">{format!("Manager: {only}")}</span> }.into_any());
    }
    let option = |name: &String| {
        view! { <option value=name.clone() prop:selected=own == Some(name)>{name.clone()}</option> }
    };
    let options = shown.layout.managers.iter().map(option).collect_view();
    let pick = move |event| {
        change(
            store,
            Change::SetManager(id, Some(event_target_value(&event))),
        )
    };
    let select = view! {
        <label class="muted">
            "Manager: "
            <select aria-label=format!("Manager of {}", part.label()) on:change=pick>
                <option value="" disabled prop:selected=own.is_none()>"None"</option>
                {options}
            </select>
        </label>
    };
    Some(select.into_any())
}

fn contents(part: &Part) -> String {
    let text = match &part.contents {
        Contents::Config(_) => "Pool config",
        Contents::SnapshotConfig { text, .. } if text.is_empty() => "Settings",
        Contents::SnapshotConfig { .. } => "Pool config and settings",
        Contents::Dump(DumpContents::Objects(objects)) => return object_counts(objects),
        Contents::Dump(DumpContents::Agents) => "Determined's agents or pools",
        Contents::Dump(DumpContents::Database) => "Determined's workspaces or templates",
        Contents::Api(_) => "Live cluster",
    };
    text.to_owned()
}

fn object_counts(objects: &ObjectCounts) -> String {
    let mut words = Vec::new();
    words.extend(objects.nodes.map(|nodes| count(nodes, "node")));
    words.extend(objects.pods.map(|pods| count(pods, "pod")));
    if words.is_empty() {
        return objects.other_kinds.join(", ");
    }
    if !objects.other_kinds.is_empty() {
        words.push(count(objects.other_kinds.len(), "other kind"));
    }
    words.join(", ")
}

fn origin(part: &Part) -> String {
    let origin = match part.origin {
        Origin::File => "From a file",
        Origin::Snapshot => "From a snapshot",
        Origin::Pasted => "Pasted",
        Origin::Url => "From a URL",
    };
    match part.saved_at {
        Some(saved_at) => format!("{origin}, saved {}", ago(saved_at)),
        None => format!("{origin}, loaded {}", ago(part.loaded_at)),
    }
}
