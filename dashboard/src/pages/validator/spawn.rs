//! JupyterHub's spawn form.

use super::profiles::ProfileForm;
use crate::components::{Choice, Select};
use crate::ui::Ui;
use crate::words::non_empty;
use leptos::prelude::*;
use serde::Serialize;
use serde_json::Number;
use std::collections::BTreeMap;

/// A `Spawn` as it was typed. The policy says if the GPUs are no count.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct TypedSpawn {
    user: Option<String>,
    image: Option<String>,
    size: Option<String>,
    gpus: Option<Number>,
    profile: Option<String>,
    options: BTreeMap<String, String>,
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

fn typed_number(text: &str) -> Option<Number> {
    match text.parse::<i64>() {
        Ok(whole) => Some(whole.into()),
        Err(_) => Number::from_f64(text.parse().ok()?),
    }
}

#[component]
pub fn SpawnForm(spawn: RwSignal<TypedSpawn>) -> impl IntoView {
    let overview = Ui::current().store.overview;
    let profiles = Memo::new(move |_| overview.read().spawn_choices.clone()?.profiles);
    move || match profiles.get() {
        Some(profiles) => view! { <ProfileForm profiles spawn /> }.into_any(),
        None => view! { <SizeForm spawn /> }.into_any(),
    }
}

#[component]
fn SizeForm(spawn: RwSignal<TypedSpawn>) -> impl IntoView {
    let overview = Ui::current().store.overview;
    let first = spawn.get_untracked();
    let field = |value: Option<String>| RwSignal::new(value.unwrap_or_default());
    let (user, image, size) = (field(first.user), field(first.image), field(first.size));
    let gpus = RwSignal::new(first.gpus.unwrap_or(0.into()).to_string());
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
            <OpenField label="User" value=user known=Signal::derive(move || known.get().users) />
            <OpenField label="Image" value=image known=Signal::derive(move || known.get().images) />
            <Select label="Size" choices=sizes chosen=size />
            <label class="field">
                <span>"GPUs"</span>
                <input type="number" min="0" step="1" bind:value=gpus />
            </label>
        </section>
    }
}

/// Any text, with the values that profiles name on offer.
#[component]
fn OpenField(
    label: &'static str,
    value: RwSignal<String>,
    known: Signal<Vec<String>>,
) -> impl IntoView {
    let option = |name: String| view! { <option value=name></option> };
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="text" list=label autocomplete="off" bind:value=value />
        </label>
        <datalist id=label>{move || known.get().into_iter().map(option).collect_view()}</datalist>
    }
}
