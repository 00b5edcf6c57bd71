//! The spawn form of Zero to JupyterHub: a profile, and a choice for each of its options.

use super::spawn::TypedSpawn;
use crate::components::{Choice, Note, Select};
use leptos::prelude::*;
use slotwise_api::{Pick, ProfileChoices, ProfileOption};

#[component]
pub fn ProfileForm(profiles: Vec<ProfileChoices>, spawn: RwSignal<TypedSpawn>) -> impl IntoView {
    let picks: Vec<Pick> = profiles.iter().map(|each| each.profile.clone()).collect();
    let slug = RwSignal::new(first_of(&picks, spawn.get_untracked().profile.as_ref()));
    let options = move || {
        let slug = slug.get();
        let own = profiles.iter().find(|each| each.profile.key == slug);
        let options = own.map(|own| own.options.clone()).unwrap_or_default();
        view! { <Options slug options spawn /> }
    };
    let picker = match picks.is_empty() {
        true => {
            view! { <Note text="This hub has no profiles, so every user gets the same pod." /> }
                .into_any()
        }
        false => view! { <Picker label="Profile" picks chosen=slug /> }.into_any(),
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
    let picked = |key: &String| {
        before
            .options
            .get(key)
            .filter(|_| before.profile.as_ref() == Some(&slug))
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
        let options = keyed
            .iter()
            .map(|(key, chosen)| (key.clone(), chosen.get()));
        spawn.set(TypedSpawn::of_profile(&slug, options.collect()));
    });
    let field = |(option, chosen): (ProfileOption, _)| view! { <Picker label=option.name picks=option.choices chosen /> };
    fields.into_iter().map(field).collect_view()
}

#[component]
fn Picker(
    #[prop(into)] label: String,
    picks: Vec<Pick>,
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

/// What was picked before, if it is still on offer, or else the default.
fn first_of(picks: &[Pick], before: Option<&String>) -> String {
    let kept = picks.iter().find(|pick| Some(&pick.key) == before);
    kept.or(picks.iter().find(|pick| pick.is_default))
        .map(|pick| pick.key.clone())
        .unwrap_or_default()
}
