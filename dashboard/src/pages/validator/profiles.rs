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

/// One option of a profile, and what the user has picked or typed for it.
#[derive(Clone)]
struct Field {
    option: ProfileOption,
    /// The key of a choice, or that of the option's unlisted choice.
    chosen: RwSignal<String>,
    typed: RwSignal<String>,
}

impl Field {
    fn new(mut option: ProfileOption, before: &BTreeMap<String, String>) -> Field {
        let mut chosen = first_of(&option.choices, before.get(&option.key));
        let mut typed = None;
        if let Some(unlisted) = &option.unlisted_choice {
            typed = before.get(&unlisted.key).cloned();
            if typed.is_some() || option.choices.is_empty() {
                chosen.clone_from(&unlisted.key);
            }
            if !option.choices.is_empty() {
                option.choices.push(SpawnOption {
                    key: unlisted.key.clone(),
                    name: unlisted.name_in_choices.clone(),
                    is_default: false,
                });
            }
        }
        Field {
            option,
            chosen: RwSignal::new(chosen),
            typed: RwSignal::new(typed.unwrap_or_default()),
        }
    }

    /// The entry for a spawn's `options`.
    fn entry(&self) -> (String, String) {
        let chosen = self.chosen.get();
        match &self.option.unlisted_choice {
            Some(unlisted) if unlisted.key == chosen => {
                (chosen, self.typed.read().trim().to_owned())
            }
            _ => (self.option.key.clone(), chosen),
        }
    }
}

#[component]
fn Options(
    slug: String,
    options: Vec<ProfileOption>,
    spawn: RwSignal<TypedSpawn>,
) -> impl IntoView {
    let mut before = spawn.get_untracked();
    if before.profile.as_ref() != Some(&slug) {
        before.options.clear();
    }
    let fields = options
        .into_iter()
        .map(|it| Field::new(it, &before.options));
    let fields: Vec<Field> = fields.collect();
    let inputs = fields.iter().cloned().map(inputs).collect_view();
    Effect::new(move || {
        let options = fields.iter().map(Field::entry).collect();
        spawn.set(TypedSpawn::of_profile(&slug, options));
    });
    inputs
}

fn inputs(
    Field {
        option,
        chosen,
        typed,
    }: Field,
) -> impl IntoView {
    let picker = (!option.choices.is_empty())
        .then(|| view! { <Picker label=option.name picks=option.choices chosen /> });
    let text_field = move || {
        let unlisted = option.unlisted_choice.as_ref()?;
        (unlisted.key == chosen.get()).then(|| {
            view! {
                <label class="field">
                    <span>{unlisted.name.clone()}</span>
                    <input type="text" autocomplete="off" bind:value=typed />
                </label>
            }
        })
    };
    (picker, text_field)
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
