//! A JobSet.

use super::exclusive::Groups;
use super::parts;
use super::parts::{annotation, assumed, check_service_name, made_beside, refusal};
use crate::assumption::Impact;
use crate::submission::{PodSet, Workload};
use crate::workloads::template::{if_true, runs_once};
use crate::workloads::{AdaptContext, Adapter, job, name_of};
use slotwise_document::words::quote;
use slotwise_document::{Findings, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "JobSet",
    api_versions: &["jobset.x-k8s.io/v1alpha2"],
    section: "JobSet",
    workload,
};

const SET_NAME: &str = "jobset.sigs.k8s.io/jobset-name";
const EXCLUSIVE: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
const PRELABELLED: &str = "alpha.jobset.sigs.k8s.io/node-selector";

fn workload(set: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let jobs = set.at("spec.replicatedJobs").items();
    let suffix = jobs.iter().map(|job| longest_suffix(job).len()).max();
    let longest = 63_usize.saturating_sub(suffix.unwrap_or(0));
    check_service_name(set, longest, context.findings);
    of_spec(set, set.get("spec"), context.findings)
}

fn replicas(job: &YamlNode) -> i64 {
    job.get("replicas").int().unwrap_or(1).max(0)
}

/// What follows the JobSet's name in those of a job and its pods.
fn longest_suffix(job: &YamlNode) -> String {
    let own = format!("-{}-{}", job.get("name").text(), replicas(job) - 1);
    let spec = job.at("template.spec");
    match spec.get("completions").int() {
        Some(count) if spec.get("completionMode").text() != "NonIndexed" => {
            format!("{own}-{}-xxxxx", count.saturating_sub(1))
        }
        _ => own,
    }
}

/// `owner` is the JobSet, or the TrainJob that makes it.
pub fn of_spec(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) -> Workload {
    let mut workload = Workload {
        suspended: if_true(spec.get("suspend")),
        update: Some(runs_once(owner, SET_NAME)),
        ..Workload::default()
    };
    let claims = shared_claims(owner, spec, &mut workload);
    let mut stages: Vec<(&str, usize)> = Vec::new();
    for job in spec.get("replicatedJobs").items() {
        let name = job.get("name").text();
        let mut set = pods_of(owner, job, &claims, findings);
        set.stage = stage(job, &stages, findings);
        stages.push((name, set.stage));

        let marked = [job.get("template"), owner]
            .into_iter()
            .find(|holder| !annotation(holder, EXCLUSIVE).is_null())
            .unwrap_or(owner);
        let strategy = annotation(marked, PRELABELLED);
        if !strategy.is_null() {
            let condition = "nodes are labelled and tainted for each of its jobs";
            let assumption = assumed(Impact::OutcomeUnknown, strategy.span, condition);
            workload
                .assumptions
                .push(assumption.help("This strategy leaves that to a script."));
        }
        let groups = Groups {
            sets: vec![set],
            copies: replicas(job),
            topology: annotation(marked, EXCLUSIVE),
            label: (
                "jobset.sigs.k8s.io/job-key",
                format!("{}-{name}", name_of(owner)),
            ),
            spans_namespaces: true,
        };
        groups.add_to(&mut workload);
    }
    workload
}

/// The pods of one of a replicated job's Jobs.
fn pods_of(
    owner: &YamlNode,
    job: &YamlNode,
    claims: &[(&str, String)],
    findings: &mut Findings,
) -> PodSet {
    let mut set = job::pods_of(owner, job.at("template.spec"));
    job.get("name").text().clone_into(&mut set.name);
    set.least = None;
    set.template.labels = vec![
        (SET_NAME, name_of(owner).to_owned()),
        ("jobset.sigs.k8s.io/replicatedjob-name", set.name.clone()),
    ];
    parts::fill_in(&mut set, "restartPolicy", "OnFailure".into());
    let policy = set.template.spec().get("restartPolicy");
    if policy.text() == "Always" {
        let (message, help) = (
            "A Job's pods must be able to end.",
            "Use `Never` or `OnFailure`.",
        );
        findings.add(refusal(policy.span, message, help));
    }
    for (volume, claim) in claims {
        if mounts(&set, volume) {
            parts::add_claim(&mut set, volume, claim.as_str().into());
        }
    }
    set
}

fn mounts(set: &PodSet, volume: &str) -> bool {
    let containers = ["initContainers", "containers"].map(|key| set.template.spec().get(key));
    let containers = containers.into_iter().flat_map(YamlNode::items);
    let mut mounts = containers.flat_map(|container| container.get("volumeMounts").items());
    mounts.any(|mount| mount.get("name").text() == volume)
}

/// Makes a claim from each template, and gives the names of its volume and of the claim.
fn shared_claims<'a>(
    owner: &YamlNode,
    spec: &'a YamlNode,
    workload: &mut Workload,
) -> Vec<(&'a str, String)> {
    let policies = spec.get("volumeClaimPolicies").items().iter();
    let mut names = Vec::new();
    for template in policies.flat_map(|policy| policy.get("templates").items()) {
        let volume = template.at("metadata.name").text();
        let name = format!("{volume}-{}", name_of(owner));
        let mut claim = made_beside(owner, "PersistentVolumeClaim", &name);
        claim.set("spec", template.get("spec").clone());
        workload.objects.push(claim);
        names.push((volume, name));
    }
    names
}

/// A job starts in the stage after those that it needs complete, and beside those that it needs ready.
fn stage(job: &YamlNode, earlier: &[(&str, usize)], findings: &mut Findings) -> usize {
    let mut stage = 0;
    for dependency in job.get("dependsOn").items() {
        let name = dependency.get("name");
        match earlier.iter().find(|(known, _)| *known == name.text()) {
            Some((_, theirs)) => {
                let is_after = dependency.get("status").text() == "Complete";
                stage = stage.max(theirs + usize::from(is_after));
            }
            None => {
                let message = format!("No earlier job is named {}.", quote(name.text()));
                let help = "A job can depend only on those above it.";
                findings.add(refusal(name.span, message, help));
            }
        }
    }
    stage
}
