//! Builds profiles that load last, and add the preference for CPU nodes to the node affinity that a
//! notebook already has.

use super::configmaps::{KEY, LABEL};
use super::{Hub, name_of, spawn};
use crate::admission::plugins::cpu_preference;
use crate::admission::plugins::cpu_preference::PREFERRED;
use crate::platforms::Patch;
use slotwise_api::{CpuPreference, Spawn};
use slotwise_document::{Change, Origin, Source, Span, YamlNode, emit};

impl Hub {
    /// A later profile replaces the whole list of preferred terms. So each profile whose list is in
    /// use gets a copy, with the preference added.
    fn profiles_with_preference(&self, preference: &CpuPreference) -> Vec<YamlNode> {
        let everyone = YamlNode::map([("name", "everyone".into())]);
        let mut in_use = vec![&everyone];
        for profile in &self.profiles {
            if profile.get("node_affinity").entry(PREFERRED).is_none() {
                continue;
            }
            // A profile for every spawn replaces the lists of all earlier profiles.
            if spawn::uses_profile(&Spawn::default(), profile) {
                in_use.clear();
            }
            in_use.push(profile);
        }
        let has_preference = |profile: &YamlNode| {
            cpu_preference::is_in_terms(preference, profile.get("node_affinity").get(PREFERRED))
        };
        if in_use.iter().copied().all(has_preference) {
            return Vec::new();
        }
        let path = ["node_affinity", PREFERRED];
        let mut copies = Vec::new();
        for profile in in_use {
            let name = format!("prefer CPU nodes: {}", name_of(profile));
            let mut copy = YamlNode::map([("name", name.as_str().into())]);
            for key in ["users", "images"] {
                if profile.has(key) {
                    copy.set(key, profile.get(key).clone());
                }
            }
            copy.set_at(&path, profile.get("node_affinity").get(PREFERRED).clone());
            if !has_preference(profile) {
                copy.push_at(&path, cpu_preference::term(preference));
            }
            copies.push(copy);
        }
        copies
    }

    pub(super) fn cpu_preference_patch(
        &self,
        preference: &CpuPreference,
        source: &Source,
    ) -> Patch {
        let added = self.profiles_with_preference(preference);
        if added.is_empty() {
            return Patch::default();
        }
        let payload = emit::yaml(&YamlNode::map([(
            "profiles",
            YamlNode::list(added.clone()),
        )]));
        if let Some(bare) = self.bare_payload {
            let place = "Add these profiles at the end of `profiles`.".to_owned();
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
            place: "Apply this ConfigMap in the hub's namespace. Keep its name, so that \
                 JupyterHub loads it last."
                .to_owned(),
            change: vec![Change::Text(end, format!("\n---\n{yaml}"))],
            yaml,
            replaces_sections: false,
        }
    }
}
