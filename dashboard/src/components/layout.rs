//! Panels and page headings.

use super::{Link, Note};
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
    view! { <div class="heading"><h1>{title}</h1><Note text=lead /></div> }
}

/// A title for screen readers. A host's page has its own.
#[component]
pub fn UnseenHeading(title: &'static str) -> impl IntoView {
    Ui::current()
        .standalone
        .then(|| view! { <h1 class="unseen">{title}</h1> })
}

/// The title of a pool's or a node's page, with the way back.
#[component]
pub fn DetailHeading(title: Signal<String>, lead: Signal<String>) -> impl IntoView {
    let title = if Ui::current().standalone {
        view! { <h1>{title}</h1> }.into_any()
    } else {
        view! { <h2 class="title">{title}</h2> }.into_any()
    };
    view! {
        <div class="heading">
            <p><Link to=Route::Pools text="‹ All pools" /></p>
            {title}
            <p class="muted">{lead}</p>
        </div>
    }
}
