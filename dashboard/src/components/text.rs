//! Sentences, figures and text to copy.

use super::CopyButton;
use leptos::prelude::*;
use slotwise_api::Assumption;

/// The browser lays out only the blocks of a snippet that are in sight.
const LINES_PER_BLOCK: usize = 40;

/// Shows a message, with text in backticks as code. Nothing in the message is treated as HTML.
#[component]
pub fn Prose(#[prop(into)] text: String) -> impl IntoView {
    let part = |(index, part): (usize, &str)| {
        let part = part.to_owned();
        if index % 2 == 1 {
            view! { <code>{part}</code> }.into_any()
        } else {
            part.into_any()
        }
    };
    text.split('`').enumerate().map(part).collect_view()
}

#[component]
pub fn Note(#[prop(into)] text: String) -> impl IntoView {
    view! { <p class="muted"><Prose text /></p> }
}

/// A figure with its name below.
#[component]
pub fn Stat(value: String, #[prop(into)] name: String) -> impl IntoView {
    view! { <div class="stat"><strong>{value}</strong><span>{name}</span></div> }
}

/// Text to copy, such as a command or YAML. `label` is the text of the copy button.
#[component]
pub fn Snippet(label: &'static str, #[prop(into)] text: String) -> impl IntoView {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let block = |lines: &[&str]| view! { <span>{lines.concat()}</span> };
    let blocks = lines.chunks(LINES_PER_BLOCK).map(block).collect_view();
    let copied = Signal::stored(text);
    view! {
        <div class="snippet">
            <pre tabindex="0">{blocks}</pre>
            <CopyButton label text=copied />
        </div>
    }
}

/// Sentences under a short heading. Shows nothing if there are no sentences.
#[component]
pub fn Conditions(heading: &'static str, texts: Vec<String>) -> impl IntoView {
    let item = |text: String| view! { <dd><Prose text /></dd> };
    (!texts.is_empty()).then(|| {
        let items = texts.into_iter().map(item).collect_view();
        view! { <dl class="conditions"><dt>{heading}</dt>{items}</dl> }
    })
}

/// What a verdict or a plan assumes. Each message starts with "Assumes:", so the list has no heading.
#[component]
pub fn Assumptions(all: Vec<Assumption>) -> impl IntoView {
    let line = |each: Assumption| {
        let text = match each.document {
            Some(document) => format!("{} ({document})", each.message),
            None => each.message,
        };
        view! { <p class="assumption"><Prose text /></p> }
    };
    all.into_iter().map(line).collect_view()
}
