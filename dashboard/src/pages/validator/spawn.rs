//! JupyterHub's spawn form.

use super::profiles::ProfileForm;
use crate::bridge::json;
use crate::components::{Choice, Select, SuggestingField};
use crate::ui::Ui;
use crate::words::non_empty;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// The form's values, which are kept while the user visits another view.
#[derive(Clone, Copy, Default)]
pub struct SpawnDraft(pub RwSignal<TypedSpawn>);

/// A `Spawn` as the user typed it. The policy reports a GPU count that is not a number.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TypedSpawn {
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    gpus: Value,
    pub profile: Option<String>,
    pub options: BTreeMap<String, String>,
}

impl TypedSpawn {
    pub fn of_profile(slug: &str, options: BTreeMap<String, String>) -> TypedSpawn {
        TypedSpawn {
            profile: non_empty(slug),
            options,
            ..TypedSpawn::default()
        }
    }
}

/// Text that is not a whole number stays a string, so that the policy reports it.
fn typed_number(text: &str) -> Value {
    match text.trim() {
        "" => Value::Null,
        typed => typed
            .parse::<i64>()
            .map_or_else(|_| typed.into(), Value::from),
    }
}

#[component]
pub fn SpawnForm(spawn: RwSignal<TypedSpawn>) -> impl IntoView {
    let ui = Ui::current();
    keep_in_url(ui, spawn);
    let overview = ui.store.overview;
    let profiles = Memo::new(move |_| overview.read().spawn_choices.clone()?.profiles);
    move || match profiles.get() {
        Some(profiles) => view! { <ProfileForm profiles spawn /> }.into_any(),
        None => view! { <SizeForm spawn /> }.into_any(),
    }
}

/// Starts from the picks in the page's URL, and writes each change there, so that a reload keeps them.
fn keep_in_url(ui: Ui, spawn: RwSignal<TypedSpawn>) {
    let in_url = ui.navigation.param("spawn");
    if let Ok(picks) = serde_json::from_str(&in_url.get_untracked()) {
        spawn.set(picks);
    }
    Effect::new(move || in_url.set(json(&spawn.get())));
}

#[component]
fn SizeForm(spawn: RwSignal<TypedSpawn>) -> impl IntoView {
    let overview = Ui::current().store.overview;
    let first = spawn.get_untracked();
    let field = |value: Option<String>| RwSignal::new(value.unwrap_or_default());
    let (user, image, size) = (field(first.user), field(first.image), field(first.size));
    let gpus = RwSignal::new(match first.gpus {
        Value::Null => "0".to_owned(),
        Value::String(typed) => typed,
        number => number.to_string(),
    });
    Effect::new(move || {
        spawn.set(TypedSpawn {
            user: non_empty(user.read().trim()),
            image: non_empty(image.read().trim()),
            size: non_empty(&size.read()),
            gpus: typed_number(&gpus.read()),
            ..TypedSpawn::default()
        });
    });
    let known = Memo::new(move |_| overview.read().spawn_choices.clone().unwrap_or_default());
    let sizes = Memo::new(move |_| Choice::none_or("No size", &known.read().sizes));
    view! {
        <section class="panel form" part="panel">
            <SuggestingField label="User" value=user known=Signal::derive(move || known.get().users) />
            <SuggestingField label="Image" value=image known=Signal::derive(move || known.get().images) />
            <Select label="Size" choices=sizes chosen=size />
            <label class="field">
                <span>"GPUs"</span>
                <input type="text" inputmode="numeric" bind:value=gpus />
            </label>
        </section>
    }
}
