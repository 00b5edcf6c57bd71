//! A list of diagnostics.

use super::{Editor, Note, Prose};
use leptos::prelude::*;
use slotwise_api::{Diagnostic, Fix, Severity};

const SHOWN: usize = 100;

/// With an editor, each line number links into the editor, and each fix is a button.
#[component]
pub fn Problems(
    mut all: Vec<Diagnostic>,
    #[prop(optional)] editor: Option<Editor>,
) -> impl IntoView {
    let left_out = all.len().saturating_sub(SHOWN);
    all.truncate(SHOWN);
    view! {
        <ul class="problems">
            {all.into_iter().map(|found| view! { <Problem found editor /> }).collect_view()}
            {(left_out > 0).then(|| view! { <li class="muted">"And "{left_out}" more."</li> })}
        </ul>
    }
}

#[component]
fn Problem(found: Diagnostic, editor: Option<Editor>) -> impl IntoView {
    let severity = match found.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "info",
    };
    let is_in_config = found.file.is_some();
    let place = found.line.zip(found.column).map(|(line, column)| {
        view! { <LinePosition line column is_in_config editor /> }
    });
    let fixes = editor.map(|editor| {
        let button = |fix| view! { <FixButton fix editor /> };
        found.fixes.into_iter().flatten().map(button).collect_view()
    });
    let document = found
        .document
        .map(|name| view! { <p class="document"><Prose text=name.to_string() /></p> });
    view! {
        <li class=severity part="problem">
            <span class="badge">{severity}</span>
            <div>
                {document}
                <p><Prose text=found.message /></p>
                <Note text=found.help.unwrap_or_default() />
                <div class="tools">{fixes}</div>
            </div>
            <div class="where">{place}<span>{found.code}</span></div>
        </li>
    }
}

/// A line number. While the editor is shown, the number links to that line.
#[component]
pub fn LinePosition(
    line: usize,
    column: usize,
    is_in_config: bool,
    editor: Option<Editor>,
) -> impl IntoView {
    let file = if is_in_config { "config, " } else { "" };
    let text = format!("{file}line {line}");
    match editor {
        Some(editor) if !is_in_config => {
            let jump = move |_| editor.jump(line, column);
            let plain = text.clone();
            view! {
                <Show when=move || editor.is_shown() fallback=move || plain.clone()>
                    <button type="button" class="link" on:click=jump>{text.clone()}</button>
                </Show>
            }
            .into_any()
        }
        _ => view! { <span>{text}</span> }.into_any(),
    }
}

#[component]
fn FixButton(fix: Fix, editor: Editor) -> impl IntoView {
    let title = fix.title.replace('`', "");
    let apply = move |_| editor.apply(&fix);
    view! {
        <button type="button" part="button" disabled=move || editor.is_edited_since_check() on:click=apply>
            {title}
        </button>
    }
}
