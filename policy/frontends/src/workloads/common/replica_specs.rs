//! Helpers for Kubeflow's training jobs, which all have a map from each role to its replicas.
//!
//! Follows Kubeflow's training-operator 1.9.4, `pkg/controller.v1/common/job.go` and `pod.go`.

use super::names::check_service_name;
use super::operator::{invalid_value, operator_assumption};
use super::template::{pod_set, span_if_true, update_without_replacement};
use crate::assumption::Impact;
use crate::submission::{PodSet, Workload};
use crate::workloads::name_of;
use slotwise_document::conform::not_one_of;
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Entry, Findings, YamlNode, words};

const JOB_NAME: &str = "training.kubeflow.org/job-name";

pub fn build_pod_set(job: &YamlNode, role: &Entry) -> PodSet {
    let mut set = pod_set(job, &role.value, "replicas");
    set.name.clone_from(&role.key);
    set.template.is_recreated = false;
    set.template.labels = vec![
        (JOB_NAME, name_of(job).to_owned()),
        (
            "training.kubeflow.org/replica-type",
            role.key.to_lowercase(),
        ),
    ];
    set
}

pub fn workload(job: &YamlNode, pod_sets: Vec<PodSet>) -> Workload {
    let policy = job.at("spec.runPolicy");
    let mut workload = Workload {
        pod_sets,
        suspended: span_if_true(policy.get("suspend")),
        update: Some(update_without_replacement(job, JOB_NAME)),
        ..Workload::default()
    };
    if policy.has("schedulingPolicy") {
        let span = policy.key_span("schedulingPolicy");
        let condition = "any gang scheduler that reads `schedulingPolicy` admits the job";
        let assumption = operator_assumption(Impact::MayNotStart, span, condition);
        workload.assumptions.push(
            assumption
                .help("Ask an admin whether the operator is configured with a gang scheduler."),
        );
    }
    workload
}

/// The operator creates a Service for each pod, named after the job, the role and the pod's index. If a
/// Service is refused, the pods cannot find each other, and the job's status is never updated.
///
/// Follows `GenGeneralName` in `pkg/core/utils.go`. The webhooks in `pkg/webhooks/pytorch` and
/// `pkg/webhooks/tensorflow` require the job's own name to be an RFC 1035 label.
pub fn check_service_names(job: &YamlNode, sets: &[PodSet], findings: &mut Findings) {
    let created = sets.iter().filter(|set| set.count > 0);
    let suffixes = created.map(|set| format!("-{}-{}", set.name.to_lowercase(), set.count - 1));
    let longest = suffixes.max_by_key(String::len).unwrap_or_default();
    check_service_name(job, &longest, "the name of a Service", findings);
}

pub fn check_role(role: &Entry, known: &[&str], findings: &mut Findings) {
    if known.contains(&role.key.as_str()) {
        return;
    }
    let written = YamlNode::from(role.key.as_str()).with_span(role.key_span);
    let mut finding = not_one_of(&written, known, "role");
    finding.fixes.clear();
    findings.add(match words::nearest(&role.key, known) {
        Some(meant) => finding.rename(meant),
        None => finding,
    });
}

pub fn check_single(role: &Entry, findings: &mut Findings) {
    let replicas = role.value.get("replicas");
    if replicas.int().is_some_and(|count| count != 1) {
        let message = format!("The role {} must have exactly 1 replica.", quote(&role.key));
        findings.add(invalid_value(
            replicas.span,
            message,
            "Set `replicas` to 1.",
        ));
    }
}

pub fn check_not_empty(role: &Entry, findings: &mut Findings) {
    let replicas = role.value.get("replicas");
    if replicas.int().is_some_and(|count| count < 1) {
        let message = format!(
            "The role {} must have at least 1 replica.",
            quote(&role.key)
        );
        findings.add(invalid_value(
            replicas.span,
            message,
            "Raise `replicas`, or remove the role.",
        ));
    }
}

/// The operator finds the training container by its name, so a container must have that name.
pub fn check_container_name(role: &Entry, name: &str, findings: &mut Findings) {
    let containers = role.value.at("template.spec.containers").items();
    let mut names = containers.iter().map(|container| container.get("name"));
    let Some(first) = names.clone().next() else {
        return;
    };
    if names.any(|written| written.text() == name) {
        return;
    }
    let message = format!(
        "The role {} needs a container named `{name}`.",
        quote(&role.key)
    );
    let finding = Code::InvalidValue
        .at(first.span.or(role.key_span), message)
        .help("Rename the main container. The operator finds the main container by its name.");
    let rename = Change::Replace(first.span, name.into());
    findings.add(finding.fix(format!("Rename the container to `{name}`"), rename));
}
