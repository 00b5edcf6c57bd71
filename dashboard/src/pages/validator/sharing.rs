//! Links that open the validator on a text. The text is in the fragment, so it reaches no server.

use super::editor_state::{EditorState, TemporaryContent};
use crate::bridge;
use crate::components::{Button, Editor, LinePosition, Link, Note};
use crate::route::{Route, encode};
use crate::store::Notice;
use crate::words::first_few;
use leptos::prelude::*;
use slotwise_api::lines_like_secrets;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};

/// Version 1 had no texts.
const VERSION: &str = "2";
/// Version 3 adds `namespace`. A page that knows only version 2 would check the text in `default`,
/// so such a link must not claim version 2. Other links keep version 2, which more pages open.
const VERSION_WITH_NAMESPACE: &str = "3";
const LINES_SHOWN: usize = 8;
const LINE_CHARS_SHOWN: usize = 120;

fn message(error: JsValue) -> String {
    error.unchecked_into::<js_sys::Error>().message().into()
}

/// Opens the text that the page's URL has, if any.
pub fn open_link(editor_state: EditorState) {
    let (navigation, notices) = (editor_state.ui.navigation, editor_state.ui.store.notices);
    let Some(packed) = navigation.get("text") else {
        return;
    };
    let is_known = matches!(
        navigation.get("v").as_deref(),
        Some(VERSION | VERSION_WITH_NAMESPACE)
    );
    spawn_local(async move {
        let text = if is_known {
            JsFuture::from(bridge::unpack(&packed))
                .await
                .map_err(message)
        } else {
            Err("the URL is damaged, or comes from a newer Slotwise".to_owned())
        };
        match text.map(|text| text.as_string().unwrap_or_default()) {
            Ok(text) => {
                notices.dismiss("The link");
                editor_state.temporary.try_set(Some(TemporaryContent::Text {
                    text,
                    is_edited: false,
                }));
            }
            Err(why) => notices.show(Notice::of_failure("The link", why)),
        }
    });
}

#[component]
pub fn TemporaryBanner(editor_state: EditorState) -> impl IntoView {
    let text = move || match &*editor_state.temporary.read() {
        Some(TemporaryContent::Pod(pod)) => format!(
            "This is pod {}/{}, with only its scheduling fields. If you edit it, it is checked as a new pod. ",
            pod.namespace, pod.name
        ),
        _ => "This text is not your draft. Your draft has not changed. ".to_owned(),
    };
    let (to, back) = if editor_state.ui.standalone {
        (Route::Validator, "Open your draft")
    } else {
        (Route::Pending, "Back to the Pending pods")
    };
    view! {
        <Show when=move || editor_state.temporary.read().is_some()>
            <p class="muted">{text}<Link to=to.clone() text=back /></p>
        </Show>
    }
}

#[derive(Clone, PartialEq)]
enum Step {
    Idle,
    /// These lines look like secrets.
    Warned(Vec<usize>),
    Made {
        url: String,
        is_copied: bool,
    },
    Failed(String),
}

#[component]
pub fn Share(editor_state: EditorState, editor: Editor, text: Signal<String>) -> impl IntoView {
    let step = RwSignal::new(Step::Idle);
    Effect::watch(
        move || (text.get(), parameters(editor_state)),
        move |_, _, _| step.set(Step::Idle),
        false,
    );
    let make = move || {
        let (shared, link) = (
            text.get_untracked(),
            link_for(editor_state, &text.get_untracked()),
        );
        spawn_local(async move {
            let next = link.await;
            if text.try_get_untracked() == Some(shared) {
                step.set(next);
            }
        });
    };
    let share = move || match lines_like_secrets(&text.get_untracked()) {
        lines if lines.is_empty() => make(),
        lines => step.set(Step::Warned(lines)),
    };
    let outcome = move || {
        match step.get() {
        Step::Idle => ().into_any(),
        Step::Warned(lines) => view! {
            <div class="notice" role="alert">
                <p>
                    "The text may hold a secret, on line "{first_few(&lines, LINES_SHOWN, usize::to_string)}
                    ". Anyone who gets the link can read all of the text."
                </p>
                <FlaggedLines numbers=lines text=text.get_untracked() editor />
                <div class="tools">
                    <Button label="Share it anyway" action=make />
                    <Button label="Cancel" action=move || step.set(Step::Idle) />
                </div>
            </div>
        }
        .into_any(),
        Step::Made { url, is_copied } => view! {
            <label class="field">
                <span>{if is_copied { "The link (copied to the clipboard)" } else { "The link" }}</span>
                <input type="text" readonly value=url />
            </label>
        }
        .into_any(),
        Step::Failed(why) => view! { <Note text=format!("No link was made: {why}.") /> }.into_any(),
    }
    };
    view! {
        <div class="tools" hidden=move || text.read().trim().is_empty()>
            <Button label="Share a link" action=share />
            <span class="muted grow">"The link holds the whole text, including any secret in it."</span>
        </div>
        {outcome}
    }
}

#[component]
fn FlaggedLines(numbers: Vec<usize>, text: String, editor: Editor) -> impl IntoView {
    let numbered = text.lines().zip(1..);
    let flagged = numbered
        .filter(|(_, line)| numbers.contains(line))
        .take(LINES_SHOWN);
    let item = |(content, line): (&str, usize)| {
        let start: String = content.trim().chars().take(LINE_CHARS_SHOWN).collect();
        view! {
            <li><LinePosition line column=1 is_in_config=false editor=Some(editor) />" "<code>{start}</code></li>
        }
    };
    let items: Vec<_> = flagged.map(item).collect();
    view! { <ul class="flagged">{items}</ul> }
}

/// The link's version and the user's picks, as the start of a query.
fn parameters(editor_state: EditorState) -> String {
    let namespace = editor_state.namespace.get();
    let version = if namespace.is_empty() {
        VERSION
    } else {
        VERSION_WITH_NAMESPACE
    };
    let picked = [
        ("kind", editor_state.kind.get()),
        ("manager", editor_state.manager.get()),
        ("namespace", namespace),
    ]
    .map(|(key, value)| match value.as_str() {
        "" => String::new(),
        value => format!("&{key}={}", encode(value)),
    });
    format!("v={version}{}", picked.concat())
}

fn link_for(editor_state: EditorState, text: &str) -> impl Future<Output = Step> + use<> {
    let parameters = untrack(|| parameters(editor_state));
    let packing = JsFuture::from(bridge::pack(text));
    async move {
        let packed = match packing.await {
            Ok(packed) => packed.as_string().unwrap_or_default(),
            Err(error) => return Step::Failed(message(error)),
        };
        let query = format!("{parameters}&text={packed}");
        let url = editor_state
            .ui
            .url_of(&Route::Validator, &query)
            .unwrap_or_default();
        let is_copied = JsFuture::from(bridge::copy(&url)).await.is_ok();
        Step::Made { url, is_copied }
    }
}
