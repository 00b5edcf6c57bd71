//! The values that every user may see.

use super::{Chart, pod};
use crate::admission::WITHHELD_ERROR;
use crate::platforms::{Platform, shared};
use slotwise_document::{Entry, Span, Value, YamlNode};

const OVERRIDE: &str = "kubespawner_override";

impl Chart {
    /// The result has KubeSpawner's traits in place of `singleuser`, and a comment in place of any
    /// custom Python.
    pub(super) fn shareable_values(&self) -> String {
        let mut traits = self.base_traits.clone();
        let profiles = self.profiles.iter().map(|profile| profile.node.clone());
        traits.set("profile_list", YamlNode::list(profiles.collect()));
        self.mark_private_errors(&mut traits);
        camel_case_objects(&mut traits);
        let mut values = YamlNode::map([("scheduling", self.values.get("scheduling").clone())]);
        values.set_at(&["hub", "config", "KubeSpawner"], traits);
        // The traits already hold what the chart adds by default, so a reader must not add it again.
        values.set_at(
            &["singleuser", "cloudMetadata", "blockWithIptables"],
            false.into(),
        );
        values.set_at(&["singleuser", "storage", "type"], "none".into());
        values.set_at(
            &["scheduling", "userPods", "nodeAffinity", "matchNodePurpose"],
            "ignore".into(),
        );
        if self.python.is_some() {
            values.set_at(&["hub", "extraConfig"], "# Left out.".into());
        }
        shared::yaml(&values, "SharedValues")
    }

    /// Keeps an invalid pod invalid, even if the field with the error is not shared.
    fn mark_private_errors(&self, traits: &mut YamlNode) {
        for error in self.findings.iter().filter(|finding| finding.is_error()) {
            mark_override(traits, error.span);
        }
        let offerings = (0..self.pools.len()).flat_map(|pool| self.offerings(pool));
        for broken in offerings.filter(|offering| offering.error.is_some()) {
            for error in shared::private_errors(&broken.template.pod) {
                if !shared::mark_container(traits, error) && !mark_override(traits, error) {
                    mark_invalid(traits);
                }
            }
        }
    }
}

/// Makes the pod invalid through a field that is shared.
fn mark_invalid(traits: &mut YamlNode) {
    traits.set_at(
        &["extra_pod_config", "preemptionPolicy"],
        WITHHELD_ERROR.into(),
    );
}

/// Marks the `kubespawner_override` that holds the error. Returns false if no override holds it.
fn mark_override(node: &mut YamlNode, error: Span) -> bool {
    let own = node.get(OVERRIDE);
    if own.is_map() && error.is_written() && own.span.contains(error) {
        node.change(&[OVERRIDE], &mut mark_invalid);
        return true;
    }
    let mut is_marked = false;
    node.change_children(&mut |child| is_marked |= mark_override(child, error));
    is_marked
}

/// Renames snake_case keys to camelCase, because `SHARED_CONFIG_FIELDS` lists only Kubernetes' own
/// spelling.
fn camel_case_objects(node: &mut YamlNode) {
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
