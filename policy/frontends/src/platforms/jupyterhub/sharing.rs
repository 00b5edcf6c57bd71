//! The profiles that every user may see. Environment variables, volumes and services are left out,
//! but a spawn that fails with the real profiles still fails with these.

use super::configmaps::{FIRST, KEY};
use super::{Hub, exceptions, spawn};
use crate::platforms::shared;
use slotwise_api::Spawn;
use slotwise_document::YamlNode;

const PRIVATE_KEYS: [&str; 3] = ["env", "volumes", "services"];

fn without_private_keys(layers: &[YamlNode]) -> YamlNode {
    let mut layers = layers.to_vec();
    for layer in &mut layers {
        for key in PRIVATE_KEYS {
            if !exceptions::is_blank(layer, key) {
                layer.remove(key);
            }
        }
    }
    YamlNode::list(layers)
}

impl Hub {
    pub(super) fn shareable_profiles(&self) -> String {
        let mut profiles = self.profiles.clone();
        if self.starts_with_empty_profile {
            profiles.insert(0, YamlNode::map([("name", "".into())]));
        }
        let mut config = YamlNode::map([
            ("profiles", without_private_keys(&profiles)),
            ("sizes", without_private_keys(&self.sizes)),
            ("gpuTypes", without_private_keys(&self.gpu_types)),
        ]);
        if self.fatal.has_errors() {
            // A blank `ui` also stops every spawn. It replaces the real error, whose text may be
            // private.
            config.set("ui", YamlNode::default());
        }
        let text = shared::yaml(&config, "SharedProfiles");
        let mut spawns = self
            .profiles
            .iter()
            .map(spawn::example_for)
            .chain([Spawn::default()]);
        if !self.has_first_configmap
            || spawns.all(|spawn| self.first_profile_error(&spawn).is_none())
        {
            return text;
        }
        // The error depends on which profile is first, and a reader knows that only from the name
        // of this ConfigMap.
        let (header, payload) = text.split_once('\n').unwrap_or_default();
        let payload: String = payload
            .lines()
            .map(|line| format!("    {line}\n"))
            .collect();
        format!(
            "{header}\nkind: ConfigMap\nmetadata:\n  name: {FIRST}\ndata:\n  {KEY}: |\n{payload}"
        )
    }
}
