//! The spawn form of Zero to JupyterHub: a profile, and a choice for each of its options.

use super::spawn::TypedSpawn;
use crate::components::{Choice, Note, Select};
use leptos::prelude::*;
use slotwise_api::{ProfileChoices, ProfileOption, SpawnOption};
use std::collections::BTreeMap;

#[component]
pub fn ProfileForm(profiles: Vec<ProfileChoices>, spawn: RwSignal<TypedSpawn>) -> impl IntoView {
    let picks: Vec<SpawnOption> = profiles.iter().map(|each| each.profile.clone()).collect();
    let slug = RwSignal::new(first_of(&picks, spawn.get_untracked().profile.as_ref()));
    let options = move || {
        let slug = slug.get();
        let own = profiles.iter().find(|each| each.profile.key == slug);
        let options = own.map(|own| own.options.clone()).unwrap_or_default();
        view! { <Options slug options spawn /> }
    };
    let picker = if picks.is_empty() {
        view! { <Note text="This hub has no profiles, so every user gets the same pod." /> }
            .into_any()
    } else {
        view! { <Picker label="Profile" picks chosen=slug /> }.into_any()
    };
    view! { <section class="panel form" part="panel">{picker}{options}</section> }
}

#[component]
fn Options(
    slug: String,
    options: Vec<ProfileOption>,
    spawn: RwSignal<TypedSpawn>,
) -> impl IntoView {
    let before = spawn.get_untracked();
    let is_same_profile = before.profile.as_ref() == Some(&slug);
    let picked = |key: &String| {
        if is_same_profile {
            before.options.get(key)
        } else {
            None
        }
    };
    let fields: Vec<(ProfileOption, RwSignal<String>)> = options
        .into_iter()
        .filter(|option| !option.choices.is_empty())
        .map(|option| {
            let chosen = RwSignal::new(first_of(&option.choices, picked(&option.key)));
            (option, chosen)
        })
        .collect();
    let keyed: Vec<_> = fields
        .iter()
        .map(|(option, chosen)| (option.key.clone(), *chosen))
        .collect();
    Effect::new(move || {
        let mut options = BTreeMap::new();
        for (key, chosen) in &keyed {
            options.insert(key.clone(), chosen.get());
        }
        spawn.set(TypedSpawn::of_profile(&slug, options));
    });
    let field = |(option, chosen): (ProfileOption, _)| view! { <Picker label=option.name picks=option.choices chosen /> };
    fields.into_iter().map(field).collect_view()
}

#[component]
fn Picker(
    #[prop(into)] label: String,
    picks: Vec<SpawnOption>,
    chosen: RwSignal<String>,
) -> impl IntoView {
    let choices = Memo::new(move |_| {
        picks
            .iter()
            .map(|pick| Choice::new(&pick.key, &pick.name))
            .collect()
    });
    view! { <Select label choices chosen /> }
}

/// The previous choice if it is still offered, and otherwise the default.
fn first_of(picks: &[SpawnOption], before: Option<&String>) -> String {
    let kept = picks.iter().find(|pick| Some(&pick.key) == before);
    kept.or(picks.iter().find(|pick| pick.is_default))
        .map(|pick| pick.key.clone())
        .unwrap_or_default()
}
