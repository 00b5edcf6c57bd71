//! A ReplicaSet.

use super::template::{old_pods, pod_set};
use super::{AdaptContext, Adapter};
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::YamlNode;

pub const ADAPTER: Adapter = Adapter {
    kind: "ReplicaSet",
    api_versions: &["apps/v1"],
    section: "ReplicaSet",
    workload,
};

fn workload(set: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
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
