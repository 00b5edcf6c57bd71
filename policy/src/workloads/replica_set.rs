//! A ReplicaSet.

use super::Adapter;
use super::template::pod_set;
use crate::document::Node;
use crate::submission::Workload;

pub const ADAPTER: Adapter = Adapter {
    kind: "ReplicaSet",
    api_version: "apps/v1",
    workload,
};

fn workload(set: &Node) -> Workload {
    pod_set(set, set.get("spec"), "replicas").into()
}
