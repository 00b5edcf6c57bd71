//! JupyterHub's spawn form.

use crate::erased::{Views, derived, effect, live};
use crate::parts::{options, select};
use leptos::prelude::*;
use slotwise_policy::{Spawn, SpawnChoices};

/// Any text, with the values that profiles name on offer.
fn field(label: &'static str, value: RwSignal<String>, known: Signal<Vec<String>>) -> AnyView {
    view! {
        <label class="field"><span>{label}</span><input type="text" list=label autocomplete="off" bind:value=value /></label>
        <datalist id=label>{live(move || known.get().into_iter().map(|name| view! { <option value=name></option> }).joined())}</datalist>
    }
    .into_any()
}

pub fn form(choices: Memo<Option<SpawnChoices>>, spawn: RwSignal<Spawn>) -> AnyView {
    let Spawn {
        user,
        image,
        size,
        gpus,
        ..
    } = spawn.get_untracked();
    let [user, image, size, gpus] = [user, image, size, Some(gpus.to_string())]
        .map(|value| RwSignal::new(value.unwrap_or_default()));
    effect(move || {
        let given = |value: RwSignal<String>| {
            Some(value.read().trim().to_owned()).filter(|value| !value.is_empty())
        };
        let mut next = Spawn::default();
        (next.user, next.image, next.size) = (
            given(user),
            given(image),
            Some(size.get()).filter(|size| !size.is_empty()),
        );
        next.gpus = gpus.read().parse::<i64>().unwrap_or(0).clamp(0, 1_000_000);
        spawn.set(next);
    });
    let known = move |pick: fn(SpawnChoices) -> Vec<String>| {
        derived(move || choices.get().map(pick).unwrap_or_default())
    };
    let sizes = known(|choices| choices.sizes);
    view! {
        <section class="panel form" part="panel">
            {field("User", user, known(|choices| choices.users))}
            {field("Image", image, known(|choices| choices.images))}
            {select("Size", derived(move || options("No size", sizes.get())), size)}
            <label class="field"><span>"GPUs"</span><input type="number" min="0" step="1" bind:value=gpus /></label>
        </section>
    }
    .into_any()
}
