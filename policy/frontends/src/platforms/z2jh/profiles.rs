//! The profiles of the spawn page, and what a user can pick in each.

use super::traits;
use slotwise_api::{Pick, ProfileChoices, ProfileOption};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Findings, YamlNode, words};

/// Traits that are read, and that change neither where a pod runs nor whether it starts.
const INERT: [&str; 9] = [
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

pub struct Profile {
    pub slug: String,
    pub node: YamlNode,
}

pub fn read(list: &YamlNode, findings: &mut Findings) -> Vec<Profile> {
    let mut profiles: Vec<Profile> = Vec::new();
    for node in list.items().iter().filter(|item| item.is_map()) {
        let name = node.get("display_name");
        let slug = node
            .get("slug")
            .scalar()
            .unwrap_or_else(|| slug_of(name.text()));
        if profiles.iter().any(|earlier| earlier.slug == slug) {
            let message = format!(
                "An earlier profile has the slug {} too, and is spawned in place of this one.",
                quote(&slug)
            );
            let finding = Code::Overridden.at(node.get("slug").span.or(name.span), message);
            findings.add(finding.help("Give each its own `slug`."));
            continue;
        }
        profiles.push(Profile {
            slug,
            node: node.clone(),
        });
    }
    profiles
}

/// A table to transliterate with would add 170 kB to the download, so other letters than ASCII's stay.
fn slug_of(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|each: char| !each.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

pub fn default(profiles: &[Profile]) -> Option<&Profile> {
    let marked = profiles
        .iter()
        .find(|each| each.node.get("default").is_true());
    marked.or(profiles.first())
}

pub fn choices(option: &Entry) -> &[Entry] {
    option.value.get("choices").entries()
}

/// `choices` are in the order in which the hub meets them.
pub fn default_choice<'a>(choices: &[&'a Entry]) -> Option<&'a Entry> {
    let marked = choices
        .iter()
        .find(|each| each.value.get("default").is_true());
    marked.or(choices.first()).copied()
}

pub fn overrides(holder: &YamlNode) -> &YamlNode {
    holder.get("kubespawner_override")
}

/// What an override does to a pod's start.
pub fn effect(holder: &YamlNode) -> Vec<&Entry> {
    let entries = overrides(holder).entries().iter();
    entries
        .filter(|entry| !INERT.contains(&entry.key.as_str()))
        .collect()
}

/// KubeSpawner looks a trait up before it merges a map into it, and so fails on an unknown one.
pub fn check_fatal_keys(overrides: &YamlNode, findings: &mut Findings) {
    for entry in overrides.entries() {
        if entry.value.is_map() && !traits::is_known(&entry.key) {
            let message = format!(
                "KubeSpawner has no {} to merge this map into, so the spawn fails.",
                words::key(&entry.key)
            );
            let finding = Code::InvalidValue.at(entry.value.span, message);
            findings.add(finding.help("Use the name of one of its traits."));
        }
    }
}

pub fn shown_name(key: &str, holder: &YamlNode) -> String {
    holder
        .get("display_name")
        .scalar()
        .unwrap_or_else(|| key.to_owned())
}

impl Profile {
    pub fn name(&self) -> String {
        shown_name(&self.slug, &self.node)
    }

    pub fn options(&self) -> &[Entry] {
        self.node.get("profile_options").entries()
    }

    pub fn form(&self, is_default: bool) -> ProfileChoices {
        let option = |option: &Entry| {
            let choices: Vec<&Entry> = choices(option).iter().collect();
            let default = default_choice(&choices).map(|choice| &choice.key);
            let pick = |choice: &&Entry| Pick {
                key: choice.key.clone(),
                name: shown_name(&choice.key, &choice.value),
                is_default: Some(&choice.key) == default,
            };
            ProfileOption {
                key: option.key.clone(),
                name: shown_name(&option.key, &option.value),
                choices: choices.iter().map(pick).collect(),
            }
        };
        ProfileChoices {
            profile: Pick {
                key: self.slug.clone(),
                name: self.name(),
                is_default,
            },
            options: self.options().iter().map(option).collect(),
        }
    }
}
