//! The config that every user may see. A pod spec that is faulty stays so, even if the fault is private.

use super::master::Master;
use super::{pod, reader};
use crate::admission;
use crate::platforms::shared;
use slotwise_document::{Code, Finding, Findings, NULL, YamlNode};

const SPECS: [&str; 3] = ["cpu_pod_spec", "gpu_pod_spec", "checkpoint_gc_pod_spec"];
const MARK: [&str; 2] = ["status", "withheldError"];
/// A pool with only this error is still counted.
const DUPLICATE_KEY: &str = "duplicate-key";

/// `level` is the config's top, a further manager or a pool.
fn change_specs(level: &mut YamlNode, change: &mut dyn FnMut(&mut YamlNode)) {
    for key in SPECS {
        if level.get("task_container_defaults").get(key).is_map() {
            level.change(&["task_container_defaults", key], change);
        }
    }
    for key in ["resource_pools", "additional_resource_managers"] {
        if level.has(key) {
            level.change(&[key], &mut |list| {
                list.change_children(&mut |below| change_specs(below, change))
            });
        }
    }
}

impl Master {
    pub(super) fn shared(&self) -> String {
        let mut root = self.root.clone();
        change_specs(&mut root, &mut |spec| {
            let mark = self.lost_error(spec);
            spec.remove(MARK[0]);
            if let Some(mark) = mark {
                spec.set_at(&MARK, mark.into());
            }
        });
        shared::yaml(&root, "SharedMaster")
    }

    /// An error in a container is marked there, as a merge can drop containers.
    fn lost_error(&self, spec: &mut YamlNode) -> Option<&'static str> {
        let reduced = shared::reduce(spec, "SharedPod");
        let mut kept = Findings::default();
        reader().conform(&reduced, "Pod", &mut kept);
        if kept.has_errors() {
            return None;
        }
        let read = self.findings_in(spec);
        let spoils = |found: &Finding| found.is_error() && found.code != Code::DuplicateKey;
        let mut private =
            shared::private_errors(&pod::assemble(spec, &NULL, "image".into(), None, false));
        private.retain(|error| !shared::mark_container(spec, *error));
        if read.iter().any(spoils) || !private.is_empty() {
            return Some("other");
        }
        read.has_errors().then_some(DUPLICATE_KEY)
    }
}

/// An error for each spec that was marked when it was shared.
pub fn find_marks(root: &mut YamlNode, findings: &mut Findings) {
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
