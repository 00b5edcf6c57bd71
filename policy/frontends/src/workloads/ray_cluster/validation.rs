//! The cluster specs for which KubeRay creates no pod. The API server accepts them, and KubeRay
//! reports the mistake only in an event.
//!
//! Follows KubeRay 1.7.0, `ray-operator/controllers/ray/utils/validation.go`.

use crate::admission::formats;
use crate::assumption::Assumption;
use crate::workloads::common::names::{MAX_LABEL, RANDOM_SUFFIX, stored_name};
use crate::workloads::common::operator::{
    annotation, assume_feature_gate, forbid_field, invalid_value,
};
use slotwise_document::words::quote;
use slotwise_document::{Findings, NULL, YamlNode};

const AUTOSCALER_V2: &str = "RAY_enable_autoscaler_v2";
const FAULT_TOLERANCE: &str = "ray.io/ft-enabled";

pub fn check(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) {
    for group in groups(spec) {
        let parameters = group.get("rayStartParams");
        let instead = "in `rayStartParams`. Use the group's own `labels`";
        forbid_field(parameters, "labels", instead, findings);
        if !group.get("resources").entries().is_empty() {
            for key in ["num-cpus", "num-gpus", "memory", "resources"] {
                let when = "in `rayStartParams` if the group has `resources`";
                forbid_field(parameters, key, when, findings);
            }
        }
    }
    check_autoscaler(spec, findings);
    check_fault_tolerance(owner, spec, findings);
    if spec.at("authOptions.mode").text() == "token" {
        require_ray(spec, spec.at("authOptions.mode"), 52, findings);
    }
}

/// KubeRay refuses these fields unless an admin has turned on a feature gate.
pub fn feature_gates(spec: &YamlNode) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    for (path, gate) in [
        ("networkPolicy", "RayClusterNetworkPolicy"),
        ("tlsOptions", "RayClusterMTLS"),
        ("historyServerOptions", "RayClusterHistoryServer"),
    ] {
        if spec.has(path) {
            assumptions.push(assume_feature_gate("KubeRay", gate, spec.get(path)));
        }
    }
    let backend = spec.at("gcsFaultToleranceOptions.backend");
    if backend.text() == "rocksdb" {
        let gate = "GCSFaultToleranceEmbeddedStorage";
        assumptions.push(assume_feature_gate("KubeRay", gate, backend));
    }
    assumptions
}

/// A group's name goes into its pods' labels. In lower case, it also goes into their names.
pub fn check_group_name(owner: &YamlNode, group: &YamlNode, findings: &mut Findings) {
    const KEPT_IN_POD_NAME: usize = 50;
    let name = group.get("groupName");
    formats::check(name, "label", findings);
    let prefix = format!("{}-{}", stored_name(owner).text(), name.text());
    if prefix.chars().take(KEPT_IN_POD_NAME).any(|c| c == '_') && name.text().contains('_') {
        let message = format!(
            "The group name {} becomes part of each pod's name, so it cannot contain `_`.",
            quote(name.text())
        );
        let corrected = name.text().replace('_', "-");
        findings.add(invalid_value(name.span, message, "Use `-`.").suggest(Some(&corrected)));
    }
    let longest = MAX_LABEL - RANDOM_SUFFIX.len() - 1;
    if group.get("numOfHosts").int() > Some(1) && name.text().len() > longest {
        let message = format!(
            "`groupName` has {} characters, but at most {longest} are allowed if `numOfHosts` is above 1.",
            name.text().len()
        );
        findings.add(invalid_value(name.span, message, "Shorten the name."));
    }
}

/// Requires the pods of a group to have `restartPolicy: Never`, or none. `when` names the reason.
pub fn forbid_restarts(group: &YamlNode, when: &str, findings: &mut Findings) {
    let policy = group.at("template.spec.restartPolicy");
    if !matches!(policy.text(), "" | "Never") {
        let message = format!("`restartPolicy` must be `Never` {when}.");
        let finding = invalid_value(policy.span, message, "Use `Never`.");
        findings.add(finding.suggest(Some("Never")));
    }
}

fn groups(spec: &YamlNode) -> impl Iterator<Item = &YamlNode> {
    let workers = spec.get("workerGroupSpecs").items();
    [spec.get("headGroupSpec")].into_iter().chain(workers)
}

/// Returns an environment variable of the head's Ray container, or null.
fn head_variable<'a>(spec: &'a YamlNode, name: &str) -> &'a YamlNode {
    let containers = spec.at("headGroupSpec.template.spec.containers").items();
    let variables = containers.first().unwrap_or(&NULL).get("env").items();
    let found = variables
        .iter()
        .find(|each| each.get("name").text() == name);
    found.unwrap_or(&NULL)
}

fn forbid_head_variable(spec: &YamlNode, name: &str, help: &str, findings: &mut Findings) {
    let variable = head_variable(spec, name);
    if !variable.is_null() {
        let message = format!("KubeRay refuses the variable `{name}` in this head pod.");
        findings.add(invalid_value(variable.get("name").span, message, help));
    }
}

fn check_autoscaler(spec: &YamlNode, findings: &mut Findings) {
    let is_on = spec.get("enableInTreeAutoscaling").is_true();
    let version = spec.at("autoscalerOptions.version").text();
    let variable = head_variable(spec, AUTOSCALER_V2).get("value");
    let is_v2_by_variable = matches!(variable.text(), "1" | "true");
    if is_v2_by_variable && !is_on {
        let help = "Set `enableInTreeAutoscaling` to `true`, or remove the variable.";
        forbid_head_variable(spec, AUTOSCALER_V2, help, findings);
    }
    if is_on && !version.is_empty() {
        let help = "Remove the variable. `autoscalerOptions.version` replaces it.";
        forbid_head_variable(spec, AUTOSCALER_V2, help, findings);
    }
    if is_on && version == "v2" {
        for group in groups(spec) {
            forbid_restarts(group, "with version `v2` of Ray's autoscaler", findings);
        }
    }
    for group in spec.get("workerGroupSpecs").items() {
        if is_on && group.get("suspend").is_true() {
            let when = "in a worker group if Ray's autoscaler is on";
            forbid_field(group, "suspend", when, findings);
        }
        let has_priority = group.get("priority").int().unwrap_or(0) != 0;
        if has_priority {
            require_ray(spec, group.get("priority"), 56, findings);
        }
        if version != "v2" && !is_v2_by_variable {
            let when = "in a worker group unless `autoscalerOptions.version` is `v2`";
            forbid_field(group, "idleTimeoutSeconds", when, findings);
            if has_priority {
                forbid_field(group, "priority", when, findings);
            }
        }
    }
}

fn check_fault_tolerance(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) {
    let parameters = spec.at("headGroupSpec.rayStartParams");
    let help = "Set the address, user and password of Redis only in `gcsFaultToleranceOptions`.";
    let instead = "here. Use `gcsFaultToleranceOptions`";
    forbid_head_variable(spec, "REDIS_USERNAME", help, findings);
    forbid_field(parameters, "redis-username", instead, findings);
    let has_options = spec.has("gcsFaultToleranceOptions");
    let is_annotated = annotation(owner, FAULT_TOLERANCE).text();
    if has_options || !is_annotated.eq_ignore_ascii_case("true") {
        forbid_head_variable(spec, "RAY_REDIS_ADDRESS", help, findings);
    }
    if has_options {
        let when = "together with `gcsFaultToleranceOptions`";
        forbid_head_variable(spec, "REDIS_PASSWORD", help, findings);
        forbid_field(parameters, "redis-password", when, findings);
        for key in [FAULT_TOLERANCE, "ray.io/external-storage-namespace"] {
            forbid_field(owner.at("metadata.annotations"), key, when, findings);
        }
    }
}

/// Requires `rayVersion` to be at least 2.`minor`, because of `field`.
fn require_ray(spec: &YamlNode, field: &YamlNode, minor: u32, findings: &mut Findings) {
    let text = spec.get("rayVersion").text().trim().trim_start_matches('v');
    let parts = text.split(|c: char| !c.is_ascii_digit());
    let version: Vec<u32> = parts.map_while(|part| part.parse().ok()).collect();
    if version.len() < 2 || version < vec![2, minor] {
        findings.add(invalid_value(
            field.span,
            format!("This setting needs a `rayVersion` of at least 2.{minor}.0."),
            "Set `rayVersion` to the version of Ray in your image, or remove the setting.",
        ));
    }
}
