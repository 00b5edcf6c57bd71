//! Panels and page headings.

use super::{Link, Note, Prose};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;

#[component]
pub fn Panel(
    title: &'static str,
    #[prop(optional)] hidden: Signal<bool>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="panel" part="panel" hidden=hidden>
            <h2>{title}</h2>
            {children()}
        </section>
    }
}

/// A page's title and what it is for.
#[component]
pub fn Heading(title: &'static str, lead: &'static str) -> impl IntoView {
    view! { <div class="heading"><Title title=Signal::stored(title.to_owned()) /><Note text=lead /></div> }
}

/// The title is an `h2` inside an element, because the host's page has its own `h1`.
#[component]
fn Title(title: Signal<String>) -> impl IntoView {
    if Ui::current().standalone {
        view! { <h1>{title}</h1> }.into_any()
    } else {
        view! { <h2 class="title">{title}</h2> }.into_any()
    }
}

/// A title for screen readers, on the standalone page only.
#[component]
pub fn ScreenReaderHeading(title: &'static str) -> impl IntoView {
    Ui::current()
        .standalone
        .then(|| view! { <h1 class="unseen">{title}</h1> })
}

/// The title of a pool's or a node's page, with a link back.
#[component]
pub fn DetailHeading(title: Signal<String>, lead: Signal<String>) -> impl IntoView {
    let home = Ui::current().options.read_untracked().view.clone();
    let text = if home.is_some() {
        "‹ Back"
    } else {
        "‹ All pools"
    };
    view! {
        <div class="heading">
            <p><Link to=home.unwrap_or(Route::Pools) text /></p>
            <Title title />
            <p class="muted">{lead}</p>
        </div>
    }
}

/// Warns that pods are not loaded, in a view whose empty list would otherwise look like good news.
#[component]
pub fn UsageNote() -> impl IntoView {
    let pools = Ui::current().store.pools;
    move || {
        let pools = pools.get();
        let unknown = pools.clusters.iter().filter(|cluster| !cluster.usage_known);
        let names: Vec<String> = unknown
            .map(|cluster| format!("`{}`", cluster.manager))
            .collect();
        let text = format!(
            "Usage is unknown for {}, because only nodes are loaded. Load the pods too.",
            names.join(", ")
        );
        (!names.is_empty()).then(|| view! { <p class="notice"><Prose text /></p> })
    }
}
