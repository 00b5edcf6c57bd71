//! A LeaderWorkerSet.

use super::exclusive::Groups;
use super::parts::{annotation, assumed, check_service_name};
use crate::assumption::Impact;
use crate::submission::{Lifetime, Strategy, Update, Workload};
use crate::workloads::template::{labelled, pod_set_under, share};
use crate::workloads::{AdaptContext, Adapter, name_of, stateful_set};
use slotwise_document::{NULL, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "LeaderWorkerSet",
    api_versions: &["leaderworkerset.x-k8s.io/v1"],
    section: "LeaderWorkerSet",
    workload,
};

const SET_NAME: &str = "leaderworkerset.sigs.k8s.io/name";
const EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";
const SUBGROUPS: &str = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";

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
    let roles = [
        ("leader", leader_key, 1),
        ("worker", "workerTemplate", workers),
    ];
    let pods_of = |(name, key, count): (&str, &'static str, i64)| {
        let mut pods = pod_set_under(set, group, key, &NULL);
        (pods.name, pods.count) = (name.to_owned(), count);
        pods.template.labels = vec![(SET_NAME, name_of(set).to_owned())];
        let claims = group.get("volumeClaimTemplates").items();
        let series = format!("{}-{name}", name_of(set));
        stateful_set::give_claims(
            &mut pods,
            claims,
            &series,
            0..count.saturating_mul(replicas),
        );
        pods
    };
    let mut workload = Workload {
        lifetime: Lifetime::Stays,
        update: Some(Update {
            old: labelled(SET_NAME, name_of(set)),
            strategy: Strategy::MakesRoom,
        }),
        ..Workload::default()
    };
    let groups = Groups {
        sets: roles
            .into_iter()
            .filter(|role| role.2 > 0)
            .map(pods_of)
            .collect(),
        copies: replicas,
        topology: annotation(set, EXCLUSIVE),
        label: (
            "leaderworkerset.sigs.k8s.io/group-key",
            name_of(set).to_owned(),
        ),
        spans_namespaces: false,
    };
    groups.add_to(&mut workload);

    let subgroups = annotation(set, SUBGROUPS);
    if !subgroups.is_null() {
        let condition = "each subgroup finds a domain of its own";
        let assumption = assumed(Impact::OutcomeUnknown, subgroups.span, condition);
        workload
            .assumptions
            .push(assumption.help("Only whole groups are placed exclusively."));
    }
    let unavailable = set.at("spec.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable");
    if share(unavailable, replicas) == Some(0) {
        let condition = "an update finds room for one more group";
        let assumption = assumed(Impact::MayNotStart, unavailable.span, condition);
        workload
            .assumptions
            .push(assumption.help("With a `maxUnavailable` of 1, an old group goes first."));
    }
    workload
}
