//! A Deployment.

use super::Adapter;
use super::template::{NEW_REVISION, pod_set};
use crate::document::Node;
use crate::submission::Workload;

pub const ADAPTER: Adapter = Adapter {
    kind: "Deployment",
    api_version: "apps/v1",
    workload,
};

fn workload(deployment: &Node) -> Workload {
    let mut pods = pod_set(deployment, deployment.get("spec"), "replicas");
    pods.template.labels = vec![("pod-template-hash", NEW_REVISION.to_owned())];
    pods.into()
}
