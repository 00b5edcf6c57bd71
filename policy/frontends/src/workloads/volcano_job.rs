//! Volcano's Job.
//!
//! Follows Volcano 1.15.1, `pkg/controllers/job/job_controller_util.go` and
//! `pkg/webhooks/admission/jobs/validate/admit_job.go`.

use super::common::names;
use super::common::operator::{
    add_claim, check_unique, companion_object, invalid_value, operator_assumption, set_default,
};
use super::common::template::{pod_set, update_without_replacement};
use super::{AdaptContext, Adapter, name_of};
use crate::admission::formats;
use crate::assumption::{Assumption, Impact};
use crate::submission::{PodSet, Workload};
use slotwise_document::words::quote;
use slotwise_document::{Findings, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "Job",
    api_versions: &["batch.volcano.sh/v1alpha1"],
    section: "VolcanoJob",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
VolcanoJob
  +CustomResource
  spec VolcanoJobSpec required
VolcanoJobSpec versioned
  maxRetry int32
  minAvailable int32:0..
  minSuccess int32
  networkTopology {any}
  plugins {any}
  policies [any]
  priorityClassName string
  queue string
  runningEstimate string
  schedulerName string
  tasks [VolcanoTask] required
  ttlSecondsAfterFinished int32
  volumes [VolcanoVolume]
VolcanoTask versioned
  dependsOn {any}
  maxRetry int32
  minAvailable int32:0..
  name string
  partitionPolicy {any}
  policies [any]
  replicas int32:0..
  template PodTemplateSpec required
  topologyPolicy string
VolcanoVolume
  mountPath string required
  volumeClaim PersistentVolumeClaimSpec
  volumeClaimName string
";

const JOB_NAME: &str = "volcano.sh/job-name";

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let spec = job.get("spec");
    let tasks = spec.get("tasks").items();
    let total = tasks.iter().map(replicas).fold(0, i64::saturating_add);
    check(spec, total, context.findings);
    // The gang can start without `spare` of its pods, and all of these may belong to one task.
    let gang = spec.get("minAvailable").int().filter(|least| *least > 0);
    let spare = gang.map(|least| total.saturating_sub(least));

    let mut workload = Workload {
        update: Some(update_without_replacement(job, JOB_NAME)),
        assumptions: assumptions(spec),
        ..Workload::default()
    };
    for (index, task) in tasks.iter().enumerate() {
        let mut set = build_pod_set(job, task, index);
        // The webhook tries a pod name with the index of the task, and not of the last pod.
        let suffix = format!("-{}-{index}", set.name);
        let name_fits = names::check_length(job, &suffix, "a pod's name", context.findings);
        let sets_hostname = !set.template.spec().get("hostname").is_unset();
        if name_fits && has_service(spec) && set.count > 0 && !sets_hostname {
            let suffix = format!("-{}-{}", set.name, set.count - 1);
            names::check_length(job, &suffix, "a pod's hostname", context.findings);
        }
        let needed = spare.map(|spare| set.count.saturating_sub(spare));
        let least = needed.max(task.get("minAvailable").int());
        set.least = least.map(|least| least.max(1));
        workload.pod_sets.push(set);
    }
    if has_service(spec) {
        let assumption = check_service_name(job, context.findings);
        workload.assumptions.extend(assumption);
    }
    for (index, volume) in spec.get("volumes").items().iter().enumerate() {
        let (name, mut claim) = (
            format!("volcano-{index}"),
            volume.get("volumeClaimName").clone(),
        );
        if claim.is_unset() {
            claim = format!("{}-pvc-{index}", name_of(job)).as_str().into();
            let mut made = companion_object(job, "PersistentVolumeClaim", claim.text());
            made.set("spec", volume.get("volumeClaim").clone());
            workload.objects.push(made);
        }
        for set in &mut workload.pod_sets {
            add_claim(set, &name, claim.clone());
        }
    }
    workload
}

/// The plugin `svc` creates a Service with the job's name before any pod, and makes each pod's name its
/// hostname. The webhook adds `svc` for the plugins of the frameworks.
///
/// Follows `pkg/controllers/job/plugins/svc/svc.go` and `pkg/webhooks/admission/jobs/mutate/mutate_job.go`.
fn has_service(spec: &YamlNode) -> bool {
    let plugins = ["svc", "tensorflow", "mpi", "pytorch", "ray"];
    plugins.iter().any(|name| spec.get("plugins").has(name))
}

fn check_service_name(job: &YamlNode, findings: &mut Findings) -> Option<Assumption> {
    names::check_dns_label(job, "", "a Service", findings);
    let name = names::stored_name(job);
    if !name.text().starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let condition = "the API server accepts a Service whose name starts with a digit";
    let assumption = operator_assumption(Impact::OutcomeUnknown, name.span, condition);
    Some(
        assumption.help("Start the job's name with a letter. Volcano gives the name to a Service."),
    )
}

fn replicas(task: &YamlNode) -> i64 {
    task.get("replicas").int().unwrap_or(0).max(0)
}

fn build_pod_set(job: &YamlNode, task: &YamlNode, index: usize) -> PodSet {
    let mut set = pod_set(job, task, "replicas");
    let name = task.get("name").non_empty();
    set.name = name.map_or_else(|| format!("default{index}"), str::to_owned);
    set.count = replicas(task);
    set.template.labels = vec![
        (JOB_NAME, name_of(job).to_owned()),
        ("volcano.sh/task-spec", set.name.clone()),
    ];
    for key in ["schedulerName", "priorityClassName"] {
        set_default(&mut set, key, job.get("spec").get(key).clone());
    }
    set_default(&mut set, "schedulerName", "volcano".into());
    set
}

fn check(spec: &YamlNode, total: i64, findings: &mut Findings) {
    let tasks = spec.get("tasks").items();
    if tasks.is_empty() && spec.has("tasks") {
        let message = "A Volcano Job needs at least one task.";
        findings.add(invalid_value(
            spec.key_span("tasks"),
            message,
            "Add a task under `tasks`.",
        ));
    }
    let of_tasks = tasks.iter().map(|task| (task, replicas(task)));
    for (holder, replica_count) in of_tasks.chain([(spec, total)]) {
        let least = holder.get("minAvailable");
        if least.int() > Some(replica_count) {
            let message = format!(
                "`minAvailable` must not be greater than the number of replicas, which is {replica_count}."
            );
            findings.add(invalid_value(
                least.span,
                message,
                "Lower `minAvailable`, or add replicas.",
            ));
        }
    }
    let names = tasks.iter().map(|task| task.get("name"));
    check_unique(names.clone(), "task", findings);
    for name in names.filter(|name| !name.is_unset()) {
        formats::check(name, "dns-label", findings);
    }
}

fn assumptions(spec: &YamlNode) -> Vec<Assumption> {
    let queue = spec.get("queue");
    let name = quote(queue.non_empty().unwrap_or("default"));
    let condition = format!("Volcano Queue {name} is open and has room");
    let mut found = vec![operator_assumption(
        Impact::MayNotStart,
        queue.span.or(spec.span),
        condition,
    )];
    for holder in spec.get("tasks").items().iter().chain([spec]) {
        for key in ["networkTopology", "partitionPolicy", "topologyPolicy"] {
            if holder.has(key) {
                let condition = format!("the nodes satisfy the job's `{key}`");
                found.push(operator_assumption(
                    Impact::MayNotStart,
                    holder.key_span(key),
                    condition,
                ));
            }
        }
    }
    let help = "Slotwise does not read Volcano's own objects.";
    found.into_iter().map(|each| each.help(help)).collect()
}
