//! Profiles that load last, and add the CPU preference to whatever a notebook prefers already.

use super::configmaps::{KEY, LABEL};
use super::{Hub, name_of, spawn};
use crate::admission::plugins::cpu_preference;
use crate::admission::plugins::cpu_preference::PREFERRED;
use crate::platforms::Patch;
use slotwise_api::{CpuPreference, Spawn};
use slotwise_document::{Change, Origin, Source, Span, YamlNode, emit};

impl Hub {
    /// A later profile replaces the whole list of preferred terms, so each list is repeated.
    fn preferring_profiles(&self, preference: &CpuPreference) -> Vec<YamlNode> {
        let everyone = YamlNode::map([("name", "everyone".into())]);
        let preferring: Vec<&YamlNode> = self
            .profiles
            .iter()
            .filter(|profile| profile.get("node_affinity").entry(PREFERRED).is_some())
            .collect();
        let last_global = preferring
            .iter()
            .rposition(|profile| spawn::gets(&Spawn::default(), profile));
        let live: Vec<&YamlNode> = last_global
            .map_or(Some(&everyone), |_| None)
            .into_iter()
            .chain(preferring.into_iter().skip(last_global.unwrap_or(0)))
            .collect();
        let terms = |profile: &YamlNode| profile.get("node_affinity").get(PREFERRED).clone();
        if live
            .iter()
            .all(|profile| cpu_preference::is_among(preference, &terms(profile)))
        {
            return Vec::new();
        }
        let repeat = |profile: &YamlNode| {
            let mut added = YamlNode::map([(
                "name",
                format!("prefer CPU nodes: {}", name_of(profile))
                    .as_str()
                    .into(),
            )]);
            ["users", "images"]
                .into_iter()
                .filter(|key| profile.has(key))
                .for_each(|key| added.set(key, profile.get(key).clone()));
            added.set_at(&["node_affinity", PREFERRED], terms(profile));
            if !cpu_preference::is_among(preference, &terms(profile)) {
                added.push_at(
                    &["node_affinity", PREFERRED],
                    cpu_preference::term(preference),
                );
            }
            added
        };
        live.into_iter().map(repeat).collect()
    }

    pub(super) fn patch(&self, preference: &CpuPreference, source: &Source) -> Patch {
        let added = self.preferring_profiles(preference);
        if added.is_empty() {
            return Patch {
                place: String::new(),
                yaml: String::new(),
                change: Vec::new(),
                replaces_sections: false,
            };
        }
        let payload = emit::yaml(&YamlNode::map([(
            "profiles",
            YamlNode::list(added.clone()),
        )]));
        if let Some(bare) = self.bare {
            let place = "Add these at the end of `profiles`.".to_owned();
            return Patch {
                place,
                yaml: payload,
                change: vec![Change::append(bare, &["profiles"], added)],
                replaces_sections: false,
            };
        }
        let indented: String = payload
            .lines()
            .map(|line| format!("    {line}\n"))
            .collect();
        let (key, value) = LABEL;
        let yaml = format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: zz-prefer-cpu-nodes\n  labels:\n    {key}: {value}\ndata:\n  {KEY}: |\n{indented}"
        );
        let end = Span {
            origin: Origin::Config,
            start: source.text.len(),
            end: source.text.len(),
            editable: true,
        };
        Patch {
            place: "Apply this ConfigMap beside the others. Its name makes it load last."
                .to_owned(),
            change: vec![Change::Text(end, format!("\n---\n{yaml}"))],
            yaml,
            replaces_sections: false,
        }
    }
}
