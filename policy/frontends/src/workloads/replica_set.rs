//! A ReplicaSet.
//!
//! Follows Kubernetes 1.34, `pkg/controller/replicaset/replica_set.go`.

use super::common::template::{pod_set, pods_matching};
use super::{AdaptContext, Adapter, BUILT_IN};
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::YamlNode;

pub const ADAPTER: Adapter = Adapter {
    kind: "ReplicaSet",
    api_versions: &["apps/v1"],
    section: "ReplicaSet",
    fields: BUILT_IN,
    workload,
};

fn workload(replica_set: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let update = Update {
        old: pods_matching(replica_set, replica_set.at("spec.selector")),
        strategy: Strategy::OnDelete(replica_set.key_span("spec")),
    };
    Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        update: Some(update),
        ..pod_set(replica_set, replica_set.get("spec"), "replicas").into()
    }
}
