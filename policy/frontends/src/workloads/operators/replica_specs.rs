//! What Kubeflow's training jobs have in common: a map from each role to its replicas.

use super::parts::{assumed, refusal};
use crate::assumption::Impact;
use crate::submission::{PodSet, Workload};
use crate::workloads::name_of;
use crate::workloads::template::{if_true, pod_set, runs_once};
use slotwise_document::conform::not_one_of;
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Entry, Findings, YamlNode, words};

const JOB_NAME: &str = "training.kubeflow.org/job-name";

pub fn pods_of(job: &YamlNode, role: &Entry) -> PodSet {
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
        suspended: if_true(policy.get("suspend")),
        update: Some(runs_once(job, JOB_NAME)),
        ..Workload::default()
    };
    if policy.has("schedulingPolicy") {
        let span = policy.key_span("schedulingPolicy");
        let condition = "any gang scheduler that acts on its `schedulingPolicy` admits it";
        let assumption = assumed(Impact::MayNotStart, span, condition);
        workload
            .assumptions
            .push(assumption.help("The operator's flags say whether there is one."));
    }
    workload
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
        let message = format!("There must be exactly one {}.", quote(&role.key));
        findings.add(refusal(replicas.span, message, "Set `replicas: 1`."));
    }
}

pub fn check_not_empty(role: &Entry, findings: &mut Findings) {
    let replicas = role.value.get("replicas");
    if replicas.int().is_some_and(|count| count < 1) {
        let message = format!("There must be at least one {}.", quote(&role.key));
        findings.add(refusal(replicas.span, message, "Or leave the role out."));
    }
}

/// The operator finds the container that trains by its name.
pub fn check_container_name(role: &Entry, name: &str, findings: &mut Findings) {
    let containers = role.value.at("template.spec.containers").items();
    let mut names = containers.iter().map(|container| container.get("name"));
    let Some(first) = names.clone().next() else {
        return;
    };
    if names.any(|own| own.text() == name) {
        return;
    }
    let message = format!("{} needs a container named `{name}`.", quote(&role.key));
    let finding = Code::InvalidValue
        .at(first.span.or(role.key_span), message)
        .help("The operator looks for the main container by that name.");
    let rename = Change::Replace(first.span, name.into());
    findings.add(finding.fix(format!("Change to `{name}`"), rename));
}
