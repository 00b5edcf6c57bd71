//! The values that every user may see.

use super::{Chart, pod};
use crate::document::{Entry, Node, Value};
use crate::platforms::shared;

impl Chart {
    /// The traits stand for `singleuser`, and a comment for any Python.
    pub(super) fn shared_values(&self) -> String {
        let mut traits = self.base.clone();
        let profiles = self.profiles.iter().map(|profile| profile.node.clone());
        traits.set("profile_list", Node::list(profiles.collect()));
        camel_case_objects(&mut traits);
        let mut values = Node::map([("scheduling", self.values.get("scheduling").clone())]);
        values.set_at(&["hub", "config", "KubeSpawner"], traits);
        // The traits have that term already.
        values.set_at(
            &["scheduling", "userPods", "nodeAffinity", "matchNodePurpose"],
            "ignore".into(),
        );
        if self.python.is_some() {
            values.set_at(&["hub", "extraConfig"], "# Left out.".into());
        }
        shared::yaml(&values, "SharedValues")
    }
}

/// The list of shared fields has only Kubernetes' own spelling.
fn camel_case_objects(node: &mut Node) {
    let Value::Map(entries) = &mut node.value else {
        return node.change_children(&mut camel_case_objects);
    };
    for Entry { key, value, .. } in entries {
        match key.as_str() {
            "extra_pod_config" | "extra_container_config" => *value = pod::camel_cased(value),
            key if pod::lists_objects(key) => {
                value.change_children(&mut |item| *item = pod::camel_cased(item))
            }
            _ => camel_case_objects(value),
        }
    }
}
