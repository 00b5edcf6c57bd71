//! Buttons, choices and switches.

use crate::bridge;
use crate::tasks::sleep;
use leptos::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

#[component]
pub fn Button(#[prop(into)] label: String, action: impl Fn() + 'static) -> impl IntoView {
    view! { <button type="button" part="button" on:click=move |_| action()>{label}</button> }
}

#[component]
pub fn CopyButton(label: &'static str, text: Signal<String>) -> impl IntoView {
    let said = RwSignal::new(label);
    let copy = move |_| {
        let copying = JsFuture::from(bridge::copy(&text.get_untracked()));
        spawn_local(async move {
            said.try_set(match copying.await {
                Ok(_) => "Copied",
                Err(_) => "The browser blocked copying",
            });
            sleep(2000.0).await;
            said.try_set(label);
        });
    };
    view! { <button type="button" part="button" aria-live="polite" on:click=copy>{said}</button> }
}

#[derive(Clone, PartialEq)]
pub struct Choice {
    value: String,
    text: String,
}

impl Choice {
    pub fn new(value: &str, text: &str) -> Choice {
        Choice {
            value: value.to_owned(),
            text: text.to_owned(),
        }
    }

    pub fn named(name: &str) -> Choice {
        Choice::new(name, name)
    }

    /// A first choice labelled `none` with the value "", and then one choice for each name.
    pub fn none_or(none: &str, names: &[String]) -> Vec<Choice> {
        let mut choices = vec![Choice {
            value: String::new(),
            text: none.to_owned(),
        }];
        choices.extend(names.iter().map(|name| Choice::named(name)));
        choices
    }
}

#[component]
pub fn Select(
    #[prop(into)] label: String,
    choices: Memo<Vec<Choice>>,
    chosen: RwSignal<String>,
) -> impl IntoView {
    let option = move |Choice { value, text }| {
        let is_chosen = value == chosen.get();
        view! { <option prop:selected=is_chosen value=value>{text}</option> }
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <select on:change=move |event| chosen.set(event_target_value(&event))>
                {move || choices.get().into_iter().map(option).collect_view()}
            </select>
        </label>
    }
}

#[component]
pub fn Switch(
    label: &'static str,
    is_on: Memo<bool>,
    set: impl Fn(bool) + 'static,
) -> impl IntoView {
    let toggle = move |event| set(event_target_checked(&event));
    view! {
        <label class="switch">
            <input type="checkbox" role="switch" prop:checked=is_on on:change=toggle />
            <span>{label}</span>
        </label>
    }
}

/// A text field that suggests known values.
#[component]
pub fn SuggestingField(
    label: &'static str,
    value: RwSignal<String>,
    known: Signal<Vec<String>>,
) -> impl IntoView {
    let list = label.replace(' ', "-");
    let option = |name: String| view! { <option value=name></option> };
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="text" list=list.clone() autocomplete="off" bind:value=value />
        </label>
        <datalist id=list>{move || known.get().into_iter().map(option).collect_view()}</datalist>
    }
}
