//! The profiles on the spawn page, and the options that a user can pick in each profile.
//!
//! Follows KubeSpawner's `_get_initialized_profile_list` and `_get_profile` in
//! `kubespawner/spawner.py`.

use super::{traits, unlisted_choice};
use slotwise_api::{ProfileChoices, ProfileOption, SpawnOption};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Findings, YamlNode, words};

/// The traits that change neither where a pod runs nor whether it starts.
const IRRELEVANT_TO_SCHEDULING: [&str; 9] = [
    "image",
    "image_pull_policy",
    "image_pull_secrets",
    "environment",
    "cmd",
    "args",
    "default_url",
    "working_dir",
    "lifecycle_hooks",
];

pub(super) struct Profile {
    pub slug: String,
    pub node: YamlNode,
}

pub(super) fn read(list: &YamlNode, findings: &mut Findings) -> Vec<Profile> {
    let mut profiles: Vec<Profile> = Vec::new();
    for node in list.items().iter().filter(|item| item.is_map()) {
        let name = node.get("display_name");
        let slug = node
            .get("slug")
            .scalar()
            .unwrap_or_else(|| slug_of(name.text()));
        if profiles.iter().any(|earlier| earlier.slug == slug) {
            let message = format!(
                "An earlier profile also has the slug {}, so a user who picks this \
                     profile gets the earlier profile.",
                quote(&slug)
            );
            let finding = Code::Overridden.at(node.get("slug").span.or(name.span), message);
            findings.add(finding.help("Give each profile its own `slug`."));
            continue;
        }
        profiles.push(Profile {
            slug,
            node: node.clone(),
        });
    }
    profiles
}

/// KubeSpawner also transliterates letters outside ASCII. They are kept here, because a
/// transliteration table would add 170 kB to the download.
fn slug_of(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

pub(super) fn default(profiles: &[Profile]) -> Option<&Profile> {
    let marked = profiles
        .iter()
        .find(|profile| profile.node.get("default").is_true());
    marked.or(profiles.first())
}

pub(super) fn choices(option: &Entry) -> &[Entry] {
    option.value.get("choices").entries()
}

/// The choice that is marked `default`, or else the first. `choices` are in the order in which the
/// hub reads them.
pub(super) fn default_choice<'a>(choices: &[&'a Entry]) -> Option<&'a Entry> {
    let marked = choices
        .iter()
        .find(|choice| choice.value.get("default").is_true());
    marked.or(choices.first()).copied()
}

pub(super) fn overrides(profile_or_choice: &YamlNode) -> &YamlNode {
    profile_or_choice.get("kubespawner_override")
}

/// The overrides of a profile or a choice that can affect scheduling.
pub(super) fn effect(profile_or_choice: &YamlNode) -> Vec<&Entry> {
    let entries = overrides(profile_or_choice).entries().iter();
    entries
        .filter(|entry| !IRRELEVANT_TO_SCHEDULING.contains(&entry.key.as_str()))
        .collect()
}

/// KubeSpawner reads a trait's current value before it merges a map into it, so a map under an
/// unknown trait fails.
pub(super) fn check_fatal_keys(overrides: &YamlNode, findings: &mut Findings) {
    for entry in overrides.entries() {
        if entry.value.is_map() && !traits::is_known(&entry.key) {
            let message = format!(
                "KubeSpawner has no setting named {}, so the spawn fails.",
                words::key(&entry.key)
            );
            let finding = Code::InvalidValue.at(entry.value.span, message);
            findings.add(
                finding.help("Use the name of a KubeSpawner setting, such as `node_selector`."),
            );
        }
    }
}

pub(super) fn shown_name(key: &str, profile_or_choice: &YamlNode) -> String {
    profile_or_choice
        .get("display_name")
        .scalar()
        .unwrap_or_else(|| key.to_owned())
}

impl Profile {
    pub(super) fn name(&self) -> String {
        shown_name(&self.slug, &self.node)
    }

    pub(super) fn options(&self) -> &[Entry] {
        self.node.get("profile_options").entries()
    }

    /// The profile as the spawn page shows it.
    pub(super) fn form(&self, is_default: bool) -> ProfileChoices {
        let option = |option: &Entry| {
            let choices: Vec<&Entry> = choices(option).iter().collect();
            let default = default_choice(&choices).map(|choice| &choice.key);
            let pick = |choice: &&Entry| SpawnOption {
                key: choice.key.clone(),
                name: shown_name(&choice.key, &choice.value),
                is_default: Some(&choice.key) == default,
            };
            ProfileOption {
                key: option.key.clone(),
                name: shown_name(&option.key, &option.value),
                choices: choices.iter().map(pick).collect(),
                unlisted_choice: unlisted_choice::form(option),
            }
        };
        ProfileChoices {
            profile: SpawnOption {
                key: self.slug.clone(),
                name: self.name(),
                is_default,
            },
            options: self.options().iter().map(option).collect(),
        }
    }
}
