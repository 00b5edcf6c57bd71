//! A LeaderWorkerSet.
//!
//! Follows LeaderWorkerSet 0.10.0, `pkg/controllers/leaderworkerset_controller.go` and
//! `pkg/webhooks/leaderworkerset_webhook.go`.

use super::common::exclusive_placement::ReplicatedGroups;
use super::common::operator::{
    annotation, check_pod_total, forbid_field, invalid_value, operator_assumption,
};
use super::common::template::{int_or_percent, pod_set_under, pods_with_label};
use super::common::{controllers, names};
use super::{AdaptContext, Adapter, name_of, stateful_set};
use crate::admission::formats;
use crate::assumption::Impact;
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::conform::in_range;
use slotwise_document::{Findings, NULL, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "LeaderWorkerSet",
    api_versions: &["leaderworkerset.x-k8s.io/v1"],
    section: "LeaderWorkerSet",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
LeaderWorkerSet
  +CustomResource
  spec LeaderWorkerSetSpec required
LeaderWorkerSetSpec versioned
  leaderWorkerTemplate LeaderWorkerTemplate required
  networkConfig GroupNetwork
  replicas int32:0..1000000
  rolloutStrategy GroupRollout
  startupPolicy (LeaderCreated,LeaderReady)
LeaderWorkerTemplate versioned
  leaderTemplate PodTemplateSpec
  persistentVolumeClaimRetentionPolicy {any}
  restartPolicy (RecreateGroupOnPodRestart,RecreateGroupAfterStart,None,Default)
  size int32:1..
  subGroupPolicy SubGroupPolicy
  volumeClaimTemplates [PersistentVolumeClaim]
  workerTemplate PodTemplateSpec required
GroupNetwork versioned
  subdomainPolicy (Shared,UniquePerReplica)
GroupRollout versioned
  rollingUpdateConfiguration GroupRollingUpdate
  type (RollingUpdate)
GroupRollingUpdate versioned
  maxSurge intstr
  maxUnavailable intstr
  partition int32:0..
SubGroupPolicy versioned
  subGroupPolicyType (LeaderWorker,LeaderExcluded)
  subGroupSize int32:1.. required
";

const NAME_LABEL: &str = "leaderworkerset.sigs.k8s.io/name";
const EXCLUSIVE_TOPOLOGY: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";
const SUBGROUP_EXCLUSIVE_TOPOLOGY: &str = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";

fn workload(set: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let group = set.at("spec.leaderWorkerTemplate");
    let replicas = set.at("spec.replicas").int().unwrap_or(1).max(0);
    let workers = group.get("size").int().unwrap_or(1).max(1) - 1;
    names::check_service_name(set, "", "the name of a Service", context.findings);
    check_pod_total(set.at("spec.replicas"), group.get("size"), context.findings);
    check_subgroups(set, workers + 1, context.findings);
    check_rollout(set, replicas, context.findings);
    let leader_key = if group.has("leaderTemplate") {
        "leaderTemplate"
    } else {
        "workerTemplate"
    };
    let build_pod_set = |name: &str, key: &'static str, count: i64| {
        let mut pods = pod_set_under(set, group, key, &NULL);
        (pods.name, pods.count) = (name.to_owned(), count);
        pods.template.labels = vec![(NAME_LABEL, name_of(set).to_owned())];
        let claims = group.get("volumeClaimTemplates").items();
        let series = format!("{}-{name}", name_of(set));
        stateful_set::add_claim_templates(
            &mut pods,
            claims,
            &series,
            0..count.saturating_mul(replicas),
        );
        pods
    };
    let mut sets = vec![build_pod_set("leader", leader_key, 1)];
    if workers > 0 {
        sets.push(build_pod_set("worker", "workerTemplate", workers));
    }
    for pods in &sets {
        controllers::check_stateful_set(pods, group.get("volumeClaimTemplates"), context.findings);
    }
    // The workers of each group have a StatefulSet that is named after their leader pod.
    let suffix = match workers {
        0 => String::new(),
        _ => format!("-{}", replicas.max(1) - 1),
    };
    let mut workload = Workload {
        assumptions: Vec::from_iter(names::check_revision_label(set, &suffix, context.findings)),
        lifetime: Lifetime::RunsUntilDeleted,
        update: Some(Update {
            old: pods_with_label(NAME_LABEL, name_of(set)),
            strategy: Strategy::DeletesOldPodFirst,
        }),
        ..Workload::default()
    };
    let groups = ReplicatedGroups {
        sets,
        copies: replicas,
        topology: annotation(set, EXCLUSIVE_TOPOLOGY),
        label: (
            "leaderworkerset.sigs.k8s.io/group-key",
            name_of(set).to_owned(),
        ),
        spans_namespaces: false,
    };
    groups.add_to(&mut workload);

    let subgroups = annotation(set, SUBGROUP_EXCLUSIVE_TOPOLOGY);
    if !subgroups.is_null() {
        let condition = "each subgroup finds its own topology domain";
        let assumption = operator_assumption(Impact::OutcomeUnknown, subgroups.span, condition);
        workload
            .assumptions
            .push(assumption.help("Slotwise models exclusive placement only for whole groups."));
    }
    let unavailable = set.at("spec.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable");
    if int_or_percent(unavailable, replicas) == Some(0) {
        let condition = "the cluster has room for one extra group during an update";
        let assumption = operator_assumption(Impact::MayNotStart, unavailable.span, condition);
        workload.assumptions.push(
            assumption.help("Set `maxUnavailable` to 1, so that an old group is deleted first."),
        );
    }
    workload
}

fn check_subgroups(set: &YamlNode, size: i64, findings: &mut Findings) {
    let policy = set.at("spec.leaderWorkerTemplate.subGroupPolicy");
    if policy.is_null() {
        let (annotations, when) = (set.at("metadata.annotations"), "without `subGroupPolicy`");
        forbid_field(annotations, SUBGROUP_EXCLUSIVE_TOPOLOGY, when, findings);
    }
    let written = policy.get("subGroupSize");
    let Some(part @ 1..) = written.int() else {
        return;
    };
    let workers = size - 1;
    let message = if part > size {
        format!("`subGroupSize` ({part}) must not be greater than `size` ({size}).")
    } else if workers % part == 0 {
        return;
    } else if policy.get("subGroupPolicyType").text() == "LeaderExcluded" {
        format!("`subGroupSize` ({part}) must divide the number of workers ({workers}).")
    } else if size % part != 0 {
        format!(
            "`subGroupSize` ({part}) must divide `size` ({size}) or the number of workers ({workers})."
        )
    } else {
        return;
    };
    let help = "Change `subGroupSize` or `size`.";
    findings.add(invalid_value(written.span, message, help));
}

fn check_rollout(set: &YamlNode, replicas: i64, findings: &mut Findings) {
    let rolling = set.at("spec.rolloutStrategy.rollingUpdateConfiguration");
    for key in ["maxSurge", "maxUnavailable"] {
        let value = rolling.get(key);
        if value.int().is_some() {
            in_range(value, "0..", key, findings);
        } else if int_or_percent(value, 100) > Some(100) {
            let message = format!("`{key}` must not be greater than 100%.");
            findings.add(invalid_value(value.span, message, "Lower the percentage."));
        } else if !value.is_null() {
            formats::check(value, "int-or-percent", findings);
        }
    }
    // A percentage of `maxSurge` is rounded up, so only 0% gives no extra group.
    let surges = int_or_percent(rolling.get("maxSurge"), 100) > Some(0);
    let unavailable = rolling.get("maxUnavailable");
    if replicas > 0 && !surges && int_or_percent(unavailable, replicas) == Some(0) {
        findings.add(invalid_value(
            unavailable.span,
            "`maxUnavailable` must be at least one whole group if `maxSurge` is 0.",
            "Set `maxUnavailable` or `maxSurge` to 1.",
        ));
    }
}
