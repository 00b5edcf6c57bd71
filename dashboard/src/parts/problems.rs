//! A list of diagnostics.

use super::editor::Editor;
use super::{button, prose};
use crate::erased::Views;
use leptos::prelude::*;
use slotwise_policy::{Diagnostic, Severity};

const SHOWN: usize = 100;

/// With an editor, each place is a link into it and each fix a button.
pub fn problems(all: &[Diagnostic], editor: Option<Editor>) -> AnyView {
    let problem = |found: &Diagnostic| {
        let severity = match found.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "info",
        };
        let place = found.line.zip(found.column).map(|(line, column)| match editor.filter(|editor| found.file.is_none() && editor.is_shown()) {
            Some(editor) => view! { <button type="button" class="link" on:click=move |_| editor.jump(line, column)>{format!("line {line}")}</button> }.into_any(),
            None => view! { <span>{format!("{}line {line}", if found.file.is_some() { "config, " } else { "" })}</span> }.into_any(),
        });
        let fixes = editor.into_iter().flat_map(|editor| {
            found
                .fixes
                .iter()
                .flatten()
                .cloned()
                .map(move |fix| button(fix.title.replace('`', ""), move || editor.apply(&fix)))
        });
        view! {
            <li class=severity part="problem">
                <span class="badge">{severity}</span>
                <div>
                    <p>{prose(&found.message)}</p>
                    <p class="muted">{prose(found.help.as_deref().unwrap_or_default())}</p>
                    <div class="tools">{fixes.joined()}</div>
                </div>
                <div class="where">{place}<span>{found.code.clone()}</span></div>
            </li>
        }
    };
    let more = (all.len() > SHOWN)
        .then(|| view! { <li class="muted">{format!("And {} more.", all.len() - SHOWN)}</li> });
    view! { <ul class="problems">{all.iter().take(SHOWN).map(problem).joined()}{more}</ul> }
        .into_any()
}
