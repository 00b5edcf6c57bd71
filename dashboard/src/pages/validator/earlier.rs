//! The list of earlier drafts.

use crate::components::Button;
use crate::route::Route;
use crate::ui::{Event, Ui};
use crate::words::count;
use leptos::ev::MouseEvent;
use leptos::prelude::*;

const TITLE_CHARS: usize = 60;

/// A deleted draft, and the drafts that were newer.
struct Deleted {
    text: String,
    newer: Vec<String>,
}

#[component]
pub fn EarlierDrafts() -> impl IntoView {
    let ui = Ui::current();
    let deleted = RwSignal::new(Vec::<Deleted>::new());
    let item = move |text: String| {
        let (title, size) = (title_of(&text), count(text.lines().count(), "line"));
        let text = StoredValue::new(text);
        let open = move || {
            ui.reopen(text.get_value());
            ui.go(Route::Validator);
        };
        let delete = move || {
            let text = text.get_value();
            let earlier = ui.earlier.get_untracked().into_iter();
            let newer = earlier.take_while(|other| *other != text).collect();
            ui.emit(Event::TakeBack(&text));
            deleted.write().push(Deleted { text, newer });
        };
        view! {
            <li class="tools">
                <code class="grow">{title}</code>
                <span class="muted">{size}</span>
                <Button label="Open" action=open />
                <button type="button" part="button" on:click=once(delete)>"Delete"</button>
            </li>
        }
    };
    let undo = move || {
        let Some(Deleted { text, newer }) = deleted.write().pop() else {
            return;
        };
        // A draft is added at the front, so the newer drafts are added again after it.
        ui.emit(Event::SetAside(&text));
        for other in newer.iter().rev() {
            if ui.earlier.read_untracked().contains(other) {
                ui.emit(Event::SetAside(other));
            }
        }
    };
    let last_deleted = move || Some(title_of(&deleted.read().last()?.text));
    view! {
        <details class="panel earlier" part="panel" hidden=move || ui.earlier.read().is_empty()>
            <summary>{move || count(ui.earlier.read().len(), "earlier draft")}</summary>
            <ul>{move || ui.earlier.get().into_iter().map(item).collect_view()}</ul>
        </details>
        <Show when=move || !deleted.read().is_empty()>
            <div class="notice tools" aria-live="polite">
                <p class="grow">"Deleted the draft "<code>{last_deleted}</code></p>
                <button type="button" part="button" on:click=once(undo)>"Undo"</button>
            </div>
        </Show>
    }
}

/// Ignores the second click of a double click, which lands on whatever has moved under the pointer.
fn once(action: impl Fn()) -> impl Fn(MouseEvent) {
    move |click| {
        if click.detail() <= 1 {
            action();
        }
    }
}

fn title_of(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let start = Vec::from_iter(lines.take(3)).join(" ");
    start.chars().take(TITLE_CHARS).collect()
}
