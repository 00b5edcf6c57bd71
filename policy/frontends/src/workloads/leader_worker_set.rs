//! A LeaderWorkerSet.
//!
//! Follows LeaderWorkerSet 0.10.0, `pkg/controllers/leaderworkerset_controller.go`.

use super::common::exclusive_placement::ReplicatedGroups;
use super::common::operator::{annotation, check_service_name, operator_assumption};
use super::common::template::{int_or_percent, pod_set_under, pods_with_label};
use super::{AdaptContext, Adapter, name_of, stateful_set};
use crate::assumption::Impact;
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::{NULL, YamlNode};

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
  networkConfig {any}
  replicas int32:0..1000000
  rolloutStrategy {any}
  startupPolicy (LeaderCreated,LeaderReady)
LeaderWorkerTemplate versioned
  leaderTemplate PodTemplateSpec
  persistentVolumeClaimRetentionPolicy {any}
  restartPolicy string
  size int32:1..
  subGroupPolicy {any}
  volumeClaimTemplates [PersistentVolumeClaim]
  workerTemplate PodTemplateSpec required
";

const NAME_LABEL: &str = "leaderworkerset.sigs.k8s.io/name";
const EXCLUSIVE_TOPOLOGY: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";
const SUBGROUP_EXCLUSIVE_TOPOLOGY: &str = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";

fn workload(set: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_service_name(set, 63, context.findings);
    let group = set.at("spec.leaderWorkerTemplate");
    let replicas = set.at("spec.replicas").int().unwrap_or(1).max(0);
    let workers = group.get("size").int().unwrap_or(1).max(1) - 1;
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
    let mut workload = Workload {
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
