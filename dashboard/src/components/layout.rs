//! Panels and page headings.

use super::{Link, Note, Prose};
use crate::route::Route;
use crate::ui::Ui;
use crate::words::non_empty;
use leptos::prelude::*;
use slotwise_api::NotLoaded;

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

/// The title of a page about one object, with a link back.
#[component]
pub fn DetailHeading(
    title: Signal<String>,
    lead: Signal<String>,
    /// Where the link leads, and its text. The default is the first view.
    #[prop(optional)]
    back: Option<(Route, &'static str)>,
) -> impl IntoView {
    let (to, text) = match (back, Ui::current().options.read_untracked().view.clone()) {
        (Some(back), _) => back,
        (None, Some(home)) => (home, "‹ Back"),
        (None, None) => (Route::Pools, "‹ All pools"),
    };
    view! {
        <div class="heading">
            <p><Link to text /></p>
            <Title title />
            <p class="muted">{lead}</p>
        </div>
    }
}

/// Names the clusters whose nodes or pods a view lacks, since its lists would otherwise look complete.
#[component]
pub fn UsageNote() -> impl IntoView {
    let pools = Ui::current().store.pools;
    let text = Memo::new(move |_| pools.read().left_out().join(" "));
    move || non_empty(&text.read()).map(|text| view! { <p class="notice"><Prose text /></p> })
}

/// The text for an empty list of pods or findings: `all_is_well`, or else what is not loaded.
pub fn if_loaded(all_is_well: &'static str) -> Signal<&'static str> {
    let pools = Ui::current().store.pools;
    Signal::derive(move || {
        pools
            .read()
            .not_loaded(None)
            .map_or(all_is_well, NotLoaded::message)
    })
}
