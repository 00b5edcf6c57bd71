//! The parts of a pod spec that Determined refuses, or replaces.

use super::additions::{SHARED_FS_PATH, SHM_PATH};
use super::pod::CONTAINER;
use crate::admission;
use slotwise_document::{Code, Finding, Findings, Mistake, Origin, YamlNode, words};
use slotwise_engine::counts::Slot;

const SET_BY_DETERMINED: [&str; 5] = ["image", "command", "args", "ports", "lifecycle"];
/// An experiment's check spells these in snake case, so it lets the real names through.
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

fn own_containers(spec: &YamlNode) -> impl Iterator<Item = &YamlNode> {
    spec.at("spec.containers")
        .items()
        .iter()
        .filter(|container| container.get("name").text() == CONTAINER)
}

/// The fields of a pod spec that Determined keeps for itself.
pub fn check_forbidden(spec: &YamlNode, is_experiment: bool, findings: &mut Findings) {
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
                "The admin can set `network_mode: host` in the task container defaults."
            }
            _ => "Leave it out.",
        };
        let finding = Code::ForbiddenField.at(
            map.key_span(key),
            format!("`{key}` is not configurable here: Determined sets it."),
        );
        findings.add(
            if enforced { finding } else { finding.warning() }
                .help(help)
                .removable(),
        );
    };
    for container in own_containers(spec) {
        for key in SET_BY_DETERMINED {
            refuse(container, key, true);
        }
        for key in MISSED_IN_EXPERIMENTS {
            refuse(container, key, !is_experiment);
        }
        if is_experiment {
            SNAKE_CASE
                .iter()
                .for_each(|key| refuse(container, key, true));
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

/// A spec's own amount of the slot resource never reaches the pod.
pub fn check_overridden(spec: &YamlNode, slot: &Slot, findings: &mut Findings) {
    let name = slot.resource.name();
    for amounts in own_containers(spec)
        .flat_map(|own| [own.at("resources.requests"), own.at("resources.limits")])
    {
        if amounts.has(name) {
            let message = format!(
                "Determined replaces this {} with the task's slots.",
                words::quote(name)
            );
            findings.add(
                Code::Overridden
                    .at(amounts.key_span(name), message)
                    .help("Ask with `slots_per_trial` or `slots`.")
                    .removable(),
            );
        }
    }
}

/// The API server's checks, with help for a mount at a path that Determined takes itself.
pub fn check_built(pod: &YamlNode, findings: &mut Findings) {
    let mut found = Findings::default();
    admission::check(pod, "Pod", &mut found);
    let mounts = || own_containers(pod).flat_map(|own| own.get("volumeMounts").items());
    for finding in found {
        let finding = taken_for_the_task(pod, &finding).unwrap_or(finding);
        let mut paths = mounts().map(|mount| mount.get("mountPath"));
        let path =
            paths.find(|path| finding.code == Code::DuplicateValue && path.span == finding.span);
        findings.add(match path.map(YamlNode::text) {
            Some(SHM_PATH) => finding.help("Determined mounts it itself. Remove this mount."),
            Some(SHARED_FS_PATH) => {
                finding.help("Determined mounts the checkpoint storage there. Choose another path.")
            }
            _ => finding,
        });
    }
}

/// For a container without an image, where the task's spec has none of the name that Determined fills in.
pub fn taken_for_the_task(pod: &YamlNode, finding: &Finding) -> Option<Finding> {
    let is_written = |container: &YamlNode| container.get("name").span.origin == Origin::Task;
    if finding.mistake != Some(Mistake::Missing("image")) || own_containers(pod).any(is_written) {
        return None;
    }
    let mut containers = pod.at("spec.containers").items().iter();
    let name = containers
        .find(|it| it.span == finding.span && is_written(it))?
        .get("name");
    let message = format!(
        "{} is a second container, which needs an `image`: the task runs in the one named `{CONTAINER}`.",
        words::quote(name.text())
    );
    let finding = Code::MissingField
        .at(name.span, message)
        .because(Mistake::Missing("image"));
    let finding =
        finding.help("Rename it to give the task these settings, or give a sidecar its image.");
    Some(finding.suggest(Some(CONTAINER)))
}
