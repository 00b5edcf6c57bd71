//! The values that add the CPU preference. It is soft, and no GPU node meets it, so pods with GPUs can have it too.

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
    pub(super) fn patch(&self, preference: &CpuPreference) -> Patch {
        let lacks_it = |terms: &YamlNode| {
            let terms = YamlNode::list(pod::items(terms).into_iter().cloned().collect());
            !cpu_preference::is_among(preference, &terms)
        };
        let add = |holder: &YamlNode, path: &[&str]| {
            let term = cpu_preference::term(preference);
            match holder.at(&path.join(".")).is_map() {
                true => Change::set(holder.span, &[path, &["prefer-cpu-nodes"]].concat(), term),
                false => Change::append(holder.span, path, vec![term]),
            }
        };
        let (mut change, mut pasted) = (Vec::new(), YamlNode::map([]));
        let mut place = "Merge this into the chart's values.".to_owned();
        let is_in_config = self.values.at("hub.config.KubeSpawner").has(TRAIT);
        let path: &[&str] = if is_in_config { &IN_CONFIG } else { &IN_VALUES };
        let own = self.values.at(&path.join("."));
        if lacks_it(own) {
            change.push(add(&self.values, path));
            // Helm replaces a list, so it is given whole.
            let terms = pod::items(own)
                .into_iter()
                .cloned()
                .chain([cpu_preference::term(preference)]);
            let whole: Vec<&str> = self
                .path
                .iter()
                .map(String::as_str)
                .chain(path.iter().copied())
                .collect();
            pasted.set_at(&whole, YamlNode::list(terms.collect()));
        }

        let replacing = self
            .all_overrides()
            .filter(|each| each.has(TRAIT) && lacks_it(each.get(TRAIT)));
        let more: Vec<Change> = replacing.map(|each| add(each, &[TRAIT])).collect();
        if change.is_empty() && !more.is_empty() {
            pasted.set(
                TRAIT,
                YamlNode::list(vec![cpu_preference::term(preference)]),
            );
            place = format!("Add this term to each `{TRAIT}` in the profiles.");
        } else if !more.is_empty() {
            place += &format!(
                " Add the last term to each `{TRAIT}` in the profiles too, since that replaces this list."
            );
        }
        change.extend(more);
        match change.is_empty() {
            true => Patch {
                place: String::new(),
                yaml: String::new(),
                change,
                replaces_sections: false,
            },
            false => Patch {
                place,
                yaml: emit::yaml(&pasted),
                change,
                replaces_sections: false,
            },
        }
    }

    fn all_overrides(&self) -> impl Iterator<Item = &YamlNode> {
        self.profiles.iter().flat_map(|profile| {
            let choices = profile.options().iter().flat_map(profiles::choices);
            std::iter::once(&profile.node)
                .chain(choices.map(|choice| &choice.value))
                .map(overrides)
        })
    }
}
