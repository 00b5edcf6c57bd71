//! A link to another view.

use crate::navigation::Navigation;
use crate::route::Route;
use crate::ui::{Event, Ui};
use leptos::prelude::*;

/// A real link on the standalone page. Inside an element it is a button, because the host owns the
/// URL.
#[component]
pub fn Link(
    to: Route,
    #[prop(into)] text: String,
    #[prop(optional)] query: String,
    /// The full text for screen readers, if `text` is shortened.
    #[prop(optional)]
    whole: Option<String>,
) -> impl IntoView {
    let ui = Ui::current();
    if ui.standalone {
        return view! { <a href=Navigation::fragment(&to, &query) aria-label=whole>{text}</a> }
            .into_any();
    }
    let follow = move |_| {
        let is_allowed = match &to {
            Route::Pool { manager, name } => ui.emit(Event::Pool { manager, name }),
            _ => true,
        };
        if is_allowed && !ui.options.read_untracked().compact {
            ui.navigation.go(to.clone(), &query);
        }
    };
    view! { <button type="button" class="link" aria-label=whole on:click=follow>{text}</button> }
        .into_any()
}
