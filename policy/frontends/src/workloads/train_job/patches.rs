//! A TrainJob's patches to the JobSet of its runtime. Each version of Trainer has its own field for patches.
//!
//! Follows Trainer 2.3.0, `mergeRuntimePatches` in `pkg/runtime/core/trainingruntime.go`.

use super::{NODE, POD_TEMPLATE_PATH};
use crate::admission::merge;
use slotwise_document::YamlNode;

/// `template` is the runtime's JobSet. It is only a guess unless `is_runtime_known`.
pub fn apply(template: &mut YamlNode, spec: &YamlNode, is_runtime_known: bool) {
    let patches = spec.get("runtimePatches").items().iter();
    let patches = patches.map(|patch| patch.at("trainingRuntimeSpec.template"));
    merge_metadata(template, spec);
    for patch in patches.clone() {
        merge_metadata(template, patch.get("metadata"));
    }
    template.change(&["spec", "replicatedJobs"], &mut |jobs| {
        jobs.change_children(&mut |replicated| {
            let name = replicated.get("name").clone();
            let mut pod_patches = overrides_for(&name, spec);
            for patch in patches.clone() {
                let job = super::named(patch.at("spec.replicatedJobs"), name.text());
                replicated.change(&["template"], &mut |template| {
                    merge_metadata(template, job.at("template.metadata"));
                });
                pod_patches.push(job.at("template.spec.template").clone());
            }
            for mut patch in pod_patches {
                drop_unset(&mut patch);
                if !is_runtime_known {
                    drop_references_to_runtime(&mut patch);
                }
                replicated.change(&POD_TEMPLATE_PATH, &mut |pod| {
                    *pod = merge::pods(pod, &patch)
                });
            }
        });
    });
}

/// Adds the `labels` and `annotations` of `source` to the metadata of `object`.
fn merge_metadata(object: &mut YamlNode, source: &YamlNode) {
    for key in ["labels", "annotations"] {
        for entry in source.get(key).entries() {
            object.set_at(&["metadata", key, &entry.key], entry.value.clone());
        }
    }
}

/// Returns the pod patches for the named job, from the fields of Trainer 2.0 and 2.1.
fn overrides_for(job_name: &YamlNode, spec: &YamlNode) -> Vec<YamlNode> {
    let mut patches = Vec::new();
    for key in ["podSpecOverrides", "podTemplateOverrides"] {
        for entry in spec.get(key).items() {
            let targets = entry.get("targetJobs").items();
            if !targets.iter().any(|job| job.get("name") == job_name) {
                continue;
            }
            let mut patch = entry.clone();
            patch.remove("targetJobs");
            if key == "podSpecOverrides" {
                patch = YamlNode::map([("spec", patch)]);
            }
            patches.push(patch);
        }
    }
    patches
}

/// Trainer reads a patch into Go types first, so a null or an empty list removes nothing.
fn drop_unset(patch: &mut YamlNode) {
    patch.drop_nulls();
    if patch.get("spec").is_map() {
        patch.change(&["spec"], &mut |spec| {
            spec.change_entries(&mut |entries| entries.retain(|entry| !entry.value.is_unset()));
        });
    }
}

/// A patch may name containers and volumes that only the real runtime has.
fn drop_references_to_runtime(patch: &mut YamlNode) {
    if !patch.get("spec").is_map() {
        return;
    }
    patch.change(&["spec"], &mut |spec| {
        let mut main = super::named(spec.get("containers"), NODE).clone();
        spec.remove("initContainers");
        spec.remove("containers");
        if main.is_map() {
            main.remove("volumeMounts");
            spec.push_at(&["containers"], main);
        }
    });
}
