//! The master config that every user may see. An invalid pod spec stays invalid, even if the field
//! with the error is not shared.

use super::master::Master;
use super::{image, pod, reader};
use crate::admission;
use crate::platforms::{invalidates_pod, shared};
use slotwise_document::{Code, Findings, NULL, YamlNode};

const SPECS: [&str; 3] = ["cpu_pod_spec", "gpu_pod_spec", "checkpoint_gc_pod_spec"];
/// The path of the field that marks a shared pod spec as invalid.
const MARK: [&str; 2] = ["status", "withheldError"];
/// The mark for a spec whose only error is a repeated key. Such a pool is still counted.
const DUPLICATE_KEY: &str = "duplicate-key";

/// Calls `change` on `level` and on each level below it. A level is the whole config, an additional
/// resource manager or a pool.
fn change_levels(level: &mut YamlNode, change: &mut dyn FnMut(&mut YamlNode)) {
    change(level);
    for key in ["resource_pools", "additional_resource_managers"] {
        if level.has(key) {
            level.change(&[key], &mut |list| {
                list.change_children(&mut |below| change_levels(below, change))
            });
        }
    }
}

/// Calls `change` on each default pod spec.
fn change_specs(root: &mut YamlNode, change: &mut dyn FnMut(&mut YamlNode)) {
    change_levels(root, &mut |level| {
        for key in SPECS {
            if level.get("task_container_defaults").get(key).is_map() {
                level.change(&["task_container_defaults", key], change);
            }
        }
    });
}

impl Master {
    pub(super) fn shareable_config(&self) -> String {
        let mut root = self.root.clone();
        change_levels(&mut root, &mut image::write_as_map);
        self.add_chart_images(&mut root);
        change_specs(&mut root, &mut |spec| {
            let mark = self.private_error_mark(spec);
            spec.remove(MARK[0]);
            if let Some(mark) = mark {
                spec.set_at(&MARK, mark.into());
            }
        });
        shared::yaml(&root, "SharedMaster")
    }

    /// The mark for a spec whose errors would disappear when it is shared. An error inside a
    /// container is marked on that container instead, because a merge can drop the container.
    fn private_error_mark(&self, spec: &mut YamlNode) -> Option<&'static str> {
        let reduced = shared::reduce(spec, "SharedPod");
        let mut kept = Findings::default();
        reader().conform(&reduced, "Pod", &mut kept);
        if kept.has_errors() {
            return None;
        }
        let read = self.findings_in(spec);

        let mut private =
            shared::private_errors(&pod::assemble(spec, &NULL, "image".into(), None, false));
        private.retain(|error| !shared::mark_container(spec, *error));
        if read.iter().any(invalidates_pod) || !private.is_empty() {
            return Some("other");
        }
        read.has_errors().then_some(DUPLICATE_KEY)
    }
}

/// Adds an error for each pod spec that was marked as invalid when it was shared.
pub(super) fn report_marks(root: &mut YamlNode, findings: &mut Findings) {
    change_specs(root, &mut |spec| {
        let mark = spec.get(MARK[0]).get(MARK[1]);
        let code = match mark.str() {
            None => return,
            Some(DUPLICATE_KEY) => Code::DuplicateKey,
            Some(_) => Code::InvalidValue,
        };
        findings.add(admission::withheld_error(code, mark));
    });
}
