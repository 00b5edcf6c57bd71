//! The way from one view to another.

use crate::route::Route;
use crate::ui::{Event, Ui};
use leptos::prelude::*;

/// A real link on our own page, and a button in a host's, whose URL is not ours to change.
#[component]
pub fn Link(to: Route, #[prop(into)] text: String) -> impl IntoView {
    let ui = Ui::current();
    if ui.standalone {
        return view! { <a href=to.fragment()>{text}</a> }.into_any();
    }
    let follow = move |_| {
        let is_allowed = match &to {
            Route::Pool { manager, name } => ui.emit(Event::Pool { manager, name }),
            _ => true,
        };
        if is_allowed && !ui.options.read_untracked().compact {
            ui.go(to.clone());
        }
    };
    view! { <button type="button" class="link" on:click=follow>{text}</button> }.into_any()
}
