//! The list of earlier drafts.

use crate::components::Button;
use crate::route::Route;
use crate::ui::{Event, Ui};
use crate::words::count;
use leptos::prelude::*;

const TITLE_CHARS: usize = 60;

#[component]
pub fn EarlierDrafts() -> impl IntoView {
    let ui = Ui::current();
    let item = move |text: String| {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let start: String = lines
            .take(3)
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(TITLE_CHARS)
            .collect();
        let (size, text) = (count(text.lines().count(), "line"), StoredValue::new(text));
        let open = move || {
            ui.reopen(text.get_value());
            ui.go(Route::Validator);
        };
        view! {
            <li class="tools">
                <code class="grow">{start}</code>
                <span class="muted">{size}</span>
                <Button label="Open" action=open />
                <Button label="Delete" action=move || _ = ui.emit(Event::TakeBack(&text.get_value())) />
            </li>
        }
    };
    view! {
        <details class="panel earlier" part="panel" hidden=move || ui.earlier.read().is_empty()>
            <summary>{move || count(ui.earlier.read().len(), "earlier draft")}</summary>
            <ul>{move || ui.earlier.get().into_iter().map(item).collect_view()}</ul>
        </details>
    }
}
