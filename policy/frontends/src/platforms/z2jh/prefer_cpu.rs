//! Builds the values that add the preference for CPU nodes. Pods with GPUs get the preference too.
//! That is harmless, because it is not a requirement and no GPU node matches it.

use super::profiles::overrides;
use super::{Chart, pod, profiles};
use crate::admission::plugins::cpu_preference;
use crate::platforms::Patch;
use slotwise_api::CpuPreference;
use slotwise_document::{Change, YamlNode, emit};

const TRAIT: &str = "node_affinity_preferred";
const IN_VALUES: [&str; 3] = ["singleuser", "extraNodeAffinity", "preferred"];
const IN_CONFIG: [&str; 4] = ["hub", "config", "KubeSpawner", TRAIT];

impl Chart {
    pub(super) fn cpu_preference_patch(&self, preference: &CpuPreference) -> Patch {
        let mut change = Vec::new();
        let mut pasted = YamlNode::map([]);
        let mut place = "Merge this YAML into the chart's values.".to_owned();
        let is_in_config = self.values.at("hub.config.KubeSpawner").has(TRAIT);
        let path: &[&str] = if is_in_config { &IN_CONFIG } else { &IN_VALUES };
        let written = self.values.at(&path.join("."));
        if lacks_preference(written, preference) {
            change.push(add_term(&self.values, path, preference));
            // Helm replaces a whole list, so the YAML repeats the terms that are already there.
            let mut terms: Vec<YamlNode> = pod::items(written).into_iter().cloned().collect();
            terms.push(cpu_preference::term(preference));
            let mut full_path: Vec<&str> = self.subchart_path.iter().map(String::as_str).collect();
            full_path.extend(path);
            pasted.set_at(&full_path, YamlNode::list(terms));
        }

        let mut in_profiles = Vec::new();
        for traits in self.all_overrides() {
            if traits.has(TRAIT) && lacks_preference(traits.get(TRAIT), preference) {
                in_profiles.push(add_term(traits, &[TRAIT], preference));
            }
        }
        match (change.is_empty(), in_profiles.is_empty()) {
            (true, true) => return Patch::default(),
            (true, false) => {
                pasted.set(
                    TRAIT,
                    YamlNode::list(vec![cpu_preference::term(preference)]),
                );
                place = format!("Add this term to each `{TRAIT}` in the profiles.");
            }
            (false, false) => {
                place += &format!(
                    " Also add the last term to each `{TRAIT}` in the profiles, because a \
                         profile's list replaces this list."
                );
            }
            (false, true) => {}
        }
        change.extend(in_profiles);
        Patch {
            place,
            yaml: emit::yaml(&pasted),
            change,
            replaces_sections: false,
        }
    }

    /// The `kubespawner_override` of every profile and of every choice.
    fn all_overrides(&self) -> Vec<&YamlNode> {
        let mut all = Vec::new();
        for profile in &self.profiles {
            all.push(overrides(&profile.node));
            for choice in profile.options().iter().flat_map(profiles::choices) {
                all.push(overrides(&choice.value));
            }
        }
        all
    }
}

fn lacks_preference(terms: &YamlNode, preference: &CpuPreference) -> bool {
    let terms = YamlNode::list(pod::items(terms).into_iter().cloned().collect());
    !cpu_preference::is_in_terms(preference, &terms)
}

/// The edit that adds the preference to the list or the map of terms at `path` below `parent`.
fn add_term(parent: &YamlNode, path: &[&str], preference: &CpuPreference) -> Change {
    let term = cpu_preference::term(preference);
    if parent.at(&path.join(".")).is_map() {
        Change::set(parent.span, &[path, &["prefer-cpu-nodes"]].concat(), term)
    } else {
        Change::append(parent.span, path, vec![term])
    }
}
