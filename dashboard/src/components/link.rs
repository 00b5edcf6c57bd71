//! The way from one view to another.

use crate::place::Place;
use crate::route::Route;
use crate::ui::{Event, Ui};
use leptos::prelude::*;

/// A real link on our own page, and a button in a host's, whose URL is not ours to change.
#[component]
pub fn Link(
    to: Route,
    #[prop(into)] text: String,
    #[prop(optional)] query: String,
    /// All of a text that is cut short.
    #[prop(optional)]
    whole: Option<String>,
) -> impl IntoView {
    let ui = Ui::current();
    if ui.standalone {
        return view! { <a href=Place::fragment(&to, &query) aria-label=whole>{text}</a> }
            .into_any();
    }
    let follow = move |_| {
        let is_allowed = match &to {
            Route::Pool { manager, name } => ui.emit(Event::Pool { manager, name }),
            _ => true,
        };
        if is_allowed && !ui.options.read_untracked().compact {
            ui.place.go(to.clone(), &query);
        }
    };
    view! { <button type="button" class="link" aria-label=whole on:click=follow>{text}</button> }
        .into_any()
}
