//! What Kueue's validating webhooks refuse.
//!
//! Follows Kueue 0.19.2, `pkg/controller/jobframework/validation.go` and `pkg/controller/jobs/*/*_webhook.go`.

use super::pod_group::{GROUP_NAME, GROUP_TOTAL, group_name};
use super::pod_set::parse_bool;
use super::{Integration, MIN_PARALLELISM, Managed, roles, topology_webhook};
use crate::admission::formats;
use crate::submission::Workload;
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode};
use slotwise_engine::Destination;

const ELASTIC: &str = "kueue.x-k8s.io/elastic-job";
const EQUAL_COMPLETIONS: &str = "kueue.x-k8s.io/job-completions-equal-parallelism";
const MAX_EXEC_TIME: &str = "kueue.x-k8s.io/max-exec-time-seconds";
const MAX_POD_SETS: usize = 18;

/// Finds nothing for a workload that Kueue does not manage, or for a pod that already exists.
pub fn validate(workload: &Workload, destination: Destination<'_>, findings: &mut Findings) {
    let Some(managed) = Managed::of(workload, destination) else {
        return;
    };
    let (kind, queue) = (managed.kind(), managed.label(QUEUE_LABEL));
    if !queue.is_unset() {
        formats::check(queue, "subdomain", findings);
    }
    let limit = managed.label(MAX_EXEC_TIME);
    if !limit.is_null()
        && !matches!(kind, "StatefulSet" | "LeaderWorkerSet" | "Deployment")
        && positive(limit).is_none()
    {
        let message = format!("Kueue requires `{MAX_EXEC_TIME}` to be a whole number above 0.");
        findings.add(refusal(
            limit.span,
            message,
            "Give the time in seconds, such as \"3600\".",
        ));
    }
    let elastic = managed.annotation(ELASTIC);
    let is_elastic = elastic.text() == "true";
    if is_elastic && !matches!(kind, "Job" | "RayCluster" | "RayJob" | "RayService") {
        let message = format!("Kueue cannot run a {kind} as an elastic job.");
        findings.add(refusal(elastic.span, message, "Remove the annotation.").removable());
    }
    if kind == "Job" {
        check_job(&managed, is_elastic, findings);
    }
    if !managed.is_pods_only
        && let Some(cluster) = workload.kueue.ray_cluster()
    {
        check_ray(&managed, cluster, is_elastic, findings);
    }
    if managed.is_pods_only || managed.integration == Integration::EachPod {
        for set in workload.pod_sets.iter().filter(|set| managed.queues(set)) {
            check_pod_group(&set.template.pod, findings);
            topology_webhook::check_template(&set.template, None, findings);
        }
        return;
    }
    let roles = roles::of(workload, managed.groups());
    if roles.len() > MAX_POD_SETS {
        let message = format!(
            "The {kind} has {} pod sets, but Kueue allows at most {MAX_POD_SETS}.",
            roles.len()
        );
        findings.add(refusal(
            workload.kueue.job().key_span("spec"),
            message,
            "Use fewer groups of pods.",
        ));
    }
    for role in &roles {
        let count = (kind != "StatefulSet").then_some(role.count);
        topology_webhook::check_template(&role.template, count, findings);
    }
    if !matches!(kind, "Job" | "StatefulSet") {
        topology_webhook::check_groups(&roles, findings);
    }
}

pub(super) fn refusal(span: Span, message: impl Into<String>, help: &str) -> Finding {
    Code::InvalidValue.at(span, message).help(help)
}

pub(super) fn positive(value: &YamlNode) -> Option<i64> {
    value.text().parse().ok().filter(|number| *number > 0)
}

fn check_job(managed: &Managed<'_>, is_elastic: bool, findings: &mut Findings) {
    let Some(set) = managed.workload.pod_sets.first() else {
        return;
    };
    let least = managed.annotation(MIN_PARALLELISM);
    if !least.is_null() && is_elastic {
        let message = format!("Kueue does not allow `{MIN_PARALLELISM}` on an elastic job.");
        findings
            .add(refusal(least.span, message, "Remove one of the two annotations.").removable());
    } else if !least.is_null() && positive(least).is_none_or(|least| least >= set.count) {
        let message = format!(
            "Kueue requires `{MIN_PARALLELISM}` to be a whole number above 0, and below the number of pods that the Job runs at once ({}).",
            set.count
        );
        let help = "Change the number. If the Job needs all of its pods, remove the annotation.";
        findings.add(refusal(least.span, message, help).removable());
    }
    let (equal, spec) = (
        managed.annotation(EQUAL_COMPLETIONS),
        managed.workload.kueue.job().get("spec"),
    );
    let [parallelism, completions] =
        ["parallelism", "completions"].map(|key| spec.get(key).int().unwrap_or(1));
    let needs = match parse_bool(equal.text()) {
        None if !equal.is_null() => Some("the value \"true\" or \"false\""),
        Some(true) if spec.get("completionMode").text() != "Indexed" => {
            Some("`completionMode: Indexed`")
        }
        Some(true) if parallelism != completions => Some("`completions` to equal `parallelism`"),
        _ => None,
    };
    if let Some(needs) = needs {
        let message = format!("For `{EQUAL_COMPLETIONS}`, Kueue requires {needs}.");
        findings.add(
            refusal(
                equal.span,
                message,
                "Change the Job, or remove the annotation.",
            )
            .removable(),
        );
    }
    if is_elastic {
        topology_webhook::forbid_levels(&set.template, findings);
    }
}

fn check_ray(managed: &Managed<'_>, cluster: &YamlNode, is_elastic: bool, findings: &mut Findings) {
    let (object, kind) = (&managed.workload.kueue.object, managed.kind());
    let spec = object.get("spec");
    if kind == "RayJob" && !spec.get("clusterSelector").entries().is_empty() {
        let message =
            "Kueue refuses a RayJob that has both `clusterSelector` and `rayClusterSpec`.";
        findings.add(refusal(
            spec.key_span("clusterSelector"),
            message,
            "Remove one of the two fields.",
        ));
        return;
    }
    let key = "shutdownAfterJobFinishes";
    if kind == "RayJob" && !spec.get(key).is_true() {
        let message = format!("Kueue refuses a RayJob without `{key}: true`.");
        let help = "The Ray cluster must end with the job, so that the queue gets its quota back.";
        let finding = refusal(
            spec.get(key).span.or(object.key_span("spec")),
            message,
            help,
        );
        findings.add(finding.fix(
            format!("Set `{key}` to `true`"),
            Change::set(spec.span, &[key], true.into()),
        ));
    }
    let autoscales = cluster.get("enableInTreeAutoscaling");
    if autoscales.is_true() && !is_elastic {
        let message = format!(
            "Kueue refuses a {kind} that has `enableInTreeAutoscaling`, unless it is an elastic job."
        );
        let help = format!("Add the annotation `{ELASTIC}: \"true\"`, or turn autoscaling off.");
        let annotate = Change::set(
            object.span,
            &["metadata", "annotations", ELASTIC],
            "true".into(),
        );
        findings.add(
            refusal(autoscales.span, message, &help)
                .fix(format!("Make the {kind} an elastic job"), annotate),
        );
    }
    for group in cluster.get("workerGroupSpecs").items() {
        let name = group.get("groupName");
        if name.text() == "head" {
            let message = "Kueue reserves the name `head` for the head group.";
            findings.add(refusal(name.span, message, "Rename the worker group."));
        }
    }
}

fn check_pod_group(pod: &YamlNode, findings: &mut Findings) {
    let (name, total) = (
        group_name(pod),
        pod.at("metadata.annotations").get(GROUP_TOTAL),
    );
    if name.is_unset() != total.is_null() {
        let message = format!(
            "A pod of a Kueue pod group needs both the label `{GROUP_NAME}` and the annotation `{GROUP_TOTAL}`."
        );
        findings.add(refusal(
            name.span.or(total.span),
            message,
            "Set both, or remove both.",
        ));
    } else if !name.is_unset() {
        formats::check(name, "subdomain", findings);
        if positive(total).is_none() {
            let message = format!("Kueue requires `{GROUP_TOTAL}` to be a whole number above 0.");
            findings.add(refusal(
                total.span,
                message,
                "Give the number of pods in the group.",
            ));
        }
    }
}
