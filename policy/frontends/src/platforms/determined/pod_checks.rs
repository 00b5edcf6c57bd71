//! The fields of a pod spec that Determined refuses or replaces.
//!
//! Follows `validatePodSpec` in `master/pkg/model/environment_config.go` and, for experiments,
//! `schemas/expconf/v0/environment.json`.

use super::pod::CONTAINER;
use super::pod_additions::{SHARED_FS_PATH, SHM_PATH};
use crate::admission;
use slotwise_document::{Code, Finding, Findings, Mistake, Origin, YamlNode, words};
use slotwise_engine::counts::Slot;

const SET_BY_DETERMINED: [&str; 5] = ["image", "command", "args", "ports", "lifecycle"];
/// The schema for experiments spells these fields in snake_case, so it does not refuse their real
/// names.
const MISSED_IN_EXPERIMENTS: [&str; 7] = [
    "workingDir",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "imagePullPolicy",
];
const SNAKE_CASE: [&str; 8] = [
    "working_dir",
    "liveness_probe",
    "readiness_probe",
    "startup_probe",
    "termination_message_path",
    "termination_message_policy",
    "image_pull_policy",
    "security_context",
];

fn task_containers(spec: &YamlNode) -> impl Iterator<Item = &YamlNode> {
    spec.at("spec.containers")
        .items()
        .iter()
        .filter(|container| container.get("name").text() == CONTAINER)
}

/// Reports the fields of a pod spec that only Determined may set.
pub(super) fn check_forbidden(spec: &YamlNode, is_experiment: bool, findings: &mut Findings) {
    let mut refuse = |map: &YamlNode, key: &str, enforced: bool| {
        if map.get(key).is_unset() || map.get(key).is_false() {
            return;
        }
        let help = match key {
            "image" => "Set `environment.image` instead.",
            "command" | "args" => "Set `entrypoint` instead.",
            "imagePullPolicy" | "image_pull_policy" => {
                "Set `environment.force_pull_image` instead."
            }
            "hostNetwork" => {
                "Ask an administrator to set `network_mode: host` in `task_container_defaults`."
            }
            _ => "Remove the field.",
        };
        let finding = Code::ForbiddenField.at(
            map.key_span(key),
            format!("`{key}` cannot be set in this pod spec, because Determined sets it."),
        );
        findings.add(
            if enforced { finding } else { finding.warning() }
                .help(help)
                .removable(),
        );
    };
    for container in task_containers(spec) {
        for key in SET_BY_DETERMINED {
            refuse(container, key, true);
        }
        for key in MISSED_IN_EXPERIMENTS {
            refuse(container, key, !is_experiment);
        }
        if is_experiment {
            for key in SNAKE_CASE {
                refuse(container, key, true);
            }
        }
    }
    if is_experiment {
        refuse(spec, "name", true);
        refuse(spec, "name_space", true);
    }
    refuse(spec.get("metadata"), "name", !is_experiment);
    refuse(spec.get("metadata"), "namespace", !is_experiment);
    refuse(spec.get("spec"), "hostNetwork", !is_experiment);
}

/// Reports a request or a limit for the slot's resource, which Determined overwrites.
pub(super) fn check_overridden(spec: &YamlNode, slot: &Slot, findings: &mut Findings) {
    let name = slot.resource.name();
    for amounts in task_containers(spec)
        .flat_map(|own| [own.at("resources.requests"), own.at("resources.limits")])
    {
        if amounts.has(name) {
            let message = format!(
                "Determined replaces this amount of {} with the amount for the task's slots.",
                words::quote(name)
            );
            findings.add(
                Code::Overridden
                    .at(amounts.key_span(name), message)
                    .help(
                        "Set the task's `resources.slots_per_trial` or `resources.slots` instead.",
                    )
                    .removable(),
            );
        }
    }
}

/// Runs the API server's checks, and adds help for a mount at a path that Determined already uses.
pub(super) fn check_built(pod: &YamlNode, findings: &mut Findings) {
    let mut found = Findings::default();
    admission::check(pod, "Pod", &mut found);
    let mounts = || task_containers(pod).flat_map(|own| own.get("volumeMounts").items());
    for finding in found {
        let finding = misnamed_task_container(pod, &finding).unwrap_or(finding);
        let mut paths = mounts().map(|mount| mount.get("mountPath"));
        let path =
            paths.find(|path| finding.code == Code::DuplicateValue && path.span == finding.span);
        findings.add(match path.map(YamlNode::text) {
            Some(SHM_PATH) => {
                finding.help("Determined already mounts `/dev/shm`. Remove this mount.")
            }
            Some(SHARED_FS_PATH) => finding.help(
                "Determined mounts the checkpoint storage at this path. Choose another path.",
            ),
            _ => finding,
        });
    }
}

/// Explains a missing `image` on a container that the user probably meant to be
/// `determined-container`. Returns `None` for any other finding.
pub(super) fn misnamed_task_container(pod: &YamlNode, finding: &Finding) -> Option<Finding> {
    let is_written = |container: &YamlNode| container.get("name").span.origin == Origin::Task;
    if finding.mistake != Some(Mistake::Missing("image")) || task_containers(pod).any(is_written) {
        return None;
    }
    let mut containers = pod.at("spec.containers").items().iter();
    let name = containers
        .find(|container| container.span == finding.span && is_written(container))?
        .get("name");
    let message = format!(
        "The container {} needs an `image`, because it is a sidecar: the task \
             runs in `{CONTAINER}`.",
        words::quote(name.text())
    );
    let finding = Code::MissingField
        .at(name.span, message)
        .because(Mistake::Missing("image"));
    let finding = finding.help(
        "If these settings are for the task, rename the container. If you want \
             a sidecar, add its `image`.",
    );
    Some(finding.suggest(Some(CONTAINER)))
}
