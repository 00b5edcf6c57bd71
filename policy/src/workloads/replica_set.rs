//! A ReplicaSet.

use super::template::{old_pods, pod_set};
use super::{Adapter, Making};
use crate::document::Node;
use crate::submission::{Lifetime, Strategy, Update, Workload};

pub const ADAPTER: Adapter = Adapter {
    kind: "ReplicaSet",
    api_versions: &["apps/v1"],
    section: "ReplicaSet",
    workload,
};

fn workload(set: &Node, _: &mut Making<'_>) -> Workload {
    let update = Update {
        old: old_pods(set, set.at("spec.selector")),
        strategy: Strategy::OnDelete(set.key_span("spec")),
    };
    Workload {
        lifetime: Lifetime::Stays,
        update: Some(update),
        ..pod_set(set, set.get("spec"), "replicas").into()
    }
}
