//! The profiles without their variables, volumes and services, but with all that makes a spawn raise.

use super::configmaps::{FIRST, KEY};
use super::{Hub, raises, spawn};
use crate::platforms::shared;
use slotwise_api::Spawn;
use slotwise_document::YamlNode;

const PRIVATE: [&str; 3] = ["env", "volumes", "services"];

fn public(layers: &[YamlNode]) -> YamlNode {
    let mut layers = layers.to_vec();
    for layer in &mut layers {
        for key in PRIVATE {
            if !raises::is_blank(layer, key) {
                layer.remove(key);
            }
        }
    }
    YamlNode::list(layers)
}

impl Hub {
    pub(super) fn shared(&self) -> String {
        let empty = self
            .starts_empty
            .then(|| YamlNode::map([("name", "".into())]));
        let profiles: Vec<YamlNode> = empty.into_iter().chain(self.profiles.clone()).collect();
        let mut config = YamlNode::map([
            ("profiles", public(&profiles)),
            ("sizes", public(&self.sizes)),
            ("gpuTypes", public(&self.gpu_types)),
        ]);
        if self.fatal.has_errors() {
            // It stands for the fault, whose own text may be private.
            config.set("ui", YamlNode::default());
        }
        let text = shared::yaml(&config, "SharedProfiles");
        let mut spawns = self
            .profiles
            .iter()
            .map(spawn::matching)
            .chain([Spawn::default()]);
        if !self.has_first || spawns.all(|spawn| self.first_fault(&spawn).is_none()) {
            return text;
        }
        // Only inside this ConfigMap is the first profile known to be the first.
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
