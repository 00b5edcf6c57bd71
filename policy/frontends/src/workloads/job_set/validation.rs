//! What JobSet's CustomResourceDefinition and webhook refuse.
//!
//! Follows JobSet 0.12.0, `pkg/webhooks/jobset_webhook.go`.

use super::{is_indexed, mounts, replicas};
use crate::admission::formats;
use crate::assumption::Assumption;
use crate::workloads::common::names::{self, MAX_LABEL, RANDOM_SUFFIX, stored_name};
use crate::workloads::common::operator::{
    assume_feature_gate, check_pod_total, check_unique, invalid_value,
};
use slotwise_document::words::quote;
use slotwise_document::{Findings, YamlNode};

/// `owner` is the JobSet, or the TrainJob that gives the JobSet its name.
pub fn check(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) {
    let jobs = spec.get("replicatedJobs").items();
    let suffix = jobs.iter().map(longest_suffix).max_by_key(String::len);
    let made = "the names of its Jobs and pods";
    names::check_service_name(owner, &suffix.unwrap_or_default(), made, findings);
    names::check_rfc_1035(spec.at("network.subdomain"), findings);
    let job_names = jobs.iter().map(|job| job.get("name"));
    check_unique(job_names, "replicated job", findings);
    let is_in_order = spec.at("startupPolicy.startupPolicyOrder").text() == "InOrder";
    for job in jobs {
        formats::check(job.get("name"), "dns-label", findings);
        names::check_rfc_1035(job.get("groupName"), findings);
        let parallelism = job.at("template.spec.parallelism");
        check_pod_total(job.get("replicas"), parallelism, findings);
        if is_in_order && job.has("dependsOn") {
            findings.add(invalid_value(
                job.key_span("dependsOn"),
                "A JobSet cannot have both `dependsOn` and `startupPolicyOrder: InOrder`.",
                "Remove `startupPolicy`.",
            ));
        }
    }
    let rules = spec.at("failurePolicy.rules").items();
    check_rule_names(rules, findings);
    for policy in rules.iter().chain([spec.get("successPolicy")]) {
        for target in policy.get("targetReplicatedJobs").items() {
            find_job(jobs, target, findings);
        }
    }
    check_coordinator(owner, spec, findings);
    check_claims(owner, spec, findings);
}

/// The webhook refuses these values unless an admin has turned on a feature gate.
pub fn feature_gates(spec: &YamlNode) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    let strategy = spec.at("failurePolicy.restartStrategy");
    if strategy.text() == "InPlaceRestart" {
        assumptions.push(assume_feature_gate("JobSet", "InPlaceRestart", strategy));
    }
    for rule in spec.at("failurePolicy.rules").items() {
        let action = rule.get("action");
        if ["RestartJob", "RestartJobAndIgnoreMaxRestarts"].contains(&action.text()) {
            assumptions.push(assume_feature_gate("JobSet", "RestartJob", action));
        }
    }
    assumptions
}

/// Returns the longest suffix that the operator adds to the JobSet's name, for a Job or its pods.
fn longest_suffix(job: &YamlNode) -> String {
    let job_suffix = format!("-{}-{}", job.get("name").text(), replicas(job) - 1);
    let spec = job.at("template.spec");
    if !is_indexed(spec) {
        return job_suffix;
    }
    match spec.get("completions").int() {
        Some(count) => format!("{job_suffix}-{}-{RANDOM_SUFFIX}", count.saturating_sub(1)),
        // The webhook checks no pod name then, but the API server checks the only pod's hostname.
        None => format!("{job_suffix}-0"),
    }
}

fn find_job<'a>(
    jobs: &'a [YamlNode],
    name: &YamlNode,
    findings: &mut Findings,
) -> Option<&'a YamlNode> {
    let found = jobs
        .iter()
        .find(|job| job.get("name").text() == name.text());
    if found.is_none() {
        let message = format!(
            "No entry of `replicatedJobs` is named {}.",
            quote(name.text())
        );
        findings.add(invalid_value(name.span, message, "Correct the name."));
    }
    found
}

fn check_rule_names(rules: &[YamlNode], findings: &mut Findings) {
    let names = rules.iter().map(|rule| rule.get("name"));
    check_unique(names.clone(), "rule", findings);
    for name in names {
        let Some(text) = name.non_empty() else {
            continue;
        };
        let is_valid = text.len() <= 128
            && text.starts_with(|c: char| c.is_ascii_alphabetic())
            && !text.ends_with([',', ':'])
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c));
        if !is_valid {
            findings.add(invalid_value(
                name.span,
                format!("{} is not a valid name for a rule.", quote(text)),
                "Use up to 128 letters, digits and `_`, and start with a letter.",
            ));
        }
    }
}

fn check_coordinator(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) {
    let (jobs, coordinator) = (spec.get("replicatedJobs").items(), spec.get("coordinator"));
    let name = coordinator.get("replicatedJob");
    if name.is_null() {
        return;
    }
    let Some(job) = find_job(jobs, name, findings) else {
        return;
    };
    let job_spec = job.at("template.spec");
    let (true, Some(completions)) = (is_indexed(job_spec), job_spec.get("completions").int())
    else {
        return findings.add(invalid_value(
            name.span,
            "The coordinator's Job must be `Indexed`, and must have `completions`.",
            "Set `completions` in that Job, and remove its `completionMode`.",
        ));
    };
    let set_name = stored_name(owner);
    let mut endpoint = format!("{}-{}", set_name.text(), name.text());
    for (key, limit_key, limit) in [
        ("jobIndex", "replicas", replicas(job)),
        ("podIndex", "completions", completions),
    ] {
        let index = coordinator.get(key).int().unwrap_or(0);
        if index >= limit {
            findings.add(invalid_value(
                coordinator.get(key).span.or(name.span),
                format!("`{key}` ({index}) must be less than the job's `{limit_key}` ({limit})."),
                "Lower the index. The first index is 0.",
            ));
        }
        endpoint = format!("{endpoint}-{index}");
    }
    let subdomain = spec.at("network.subdomain").non_empty();
    let length = format!("{endpoint}.{}", subdomain.unwrap_or(set_name.text())).len();
    if length > MAX_LABEL {
        findings.add(invalid_value(
            set_name.span,
            format!("The coordinator's address has {length} characters, but it becomes a label value, which has at most {MAX_LABEL}."),
            "Shorten the JobSet's name, or set a short `network.subdomain`.",
        ));
    }
}

fn check_claims(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) {
    let policies = spec.get("volumeClaimPolicies").items().iter();
    let templates = policies.flat_map(|policy| policy.get("templates").items());
    let claim_names = templates.map(|template| template.at("metadata.name"));
    check_unique(claim_names.clone(), "claim template", findings);
    let jobs = spec.get("replicatedJobs").items().iter();
    let pods = jobs.map(|job| job.at("template.spec.template.spec"));
    for name in claim_names {
        let shown = quote(name.text());
        let length = format!("{}-{}", name.text(), stored_name(owner).text()).len();
        if length > MAX_LABEL {
            findings.add(invalid_value(
                name.span,
                format!("The PersistentVolumeClaim from template {shown} gets a name of {length} characters, but at most {MAX_LABEL} are allowed."),
                "Shorten the name of the template or of the JobSet.",
            ));
        }
        if !pods.clone().any(|pod| mounts(pod, name.text())) {
            findings.add(invalid_value(
                name.span,
                format!("No container mounts the claim template {shown}."),
                "Add it to a container's `volumeMounts`, or remove the template.",
            ));
        }
        for volume in pods.clone().flat_map(|pod| pod.get("volumes").items()) {
            if volume.get("name").text() == name.text() {
                findings.add(invalid_value(
                    volume.get("name").span,
                    format!("The volume {shown} has the name of a claim template."),
                    "Remove the volume. JobSet adds a volume for each claim template.",
                ));
            }
        }
    }
}
