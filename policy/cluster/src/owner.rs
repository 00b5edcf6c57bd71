//! The objects that a pod belongs to: its controller, and its Kueue Workload.

use crate::api_json;
use slotwise_json::{Raw, json_structs};

pub const WORKLOAD_ANNOTATION: &str = "kueue.x-k8s.io/workload";

json_structs! {
    struct KueueAnnotations {
        "kueue.x-k8s.io/workload" workload: String,
    }
}

/// The kind and the name of a pod's controller. One string holds both, because nearly every pod has a controller.
///
/// In an older snapshot the name is empty, and the kind of a workload is `Controller`.
#[derive(Clone, Debug, PartialEq)]
pub struct PodOwner(Box<str>);

impl PodOwner {
    pub(crate) fn among(owners: &[api_json::Owner<'_>]) -> Option<PodOwner> {
        let controller = owners.iter().find(|owner| owner.is_controller);
        let owner = controller.or(owners.first())?;
        Some(PodOwner([&*owner.kind, &*owner.name].join("/").into()))
    }

    pub fn kind(&self) -> &str {
        self.0.split_once('/').map_or("", |(kind, _)| kind)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.0
            .strip_prefix(kind)
            .is_some_and(|rest| rest.starts_with('/'))
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, name)| name)
    }
}

/// These kinds own a pod only as its controller, so a reference that was written without the flag counts too.
const ONLY_CONTROLLERS: [&str; 5] = [
    "ReplicaSet",
    "StatefulSet",
    "Job",
    "ReplicationController",
    "Controller",
];

pub(crate) fn has_controller(owners: &[api_json::Owner<'_>]) -> bool {
    owners.iter().any(|owner| owner.is_controller)
        || owners
            .first()
            .is_some_and(|owner| ONLY_CONTROLLERS.contains(&&*owner.kind))
}

pub(crate) fn kueue_workload(annotations: Raw<'_>) -> Option<Box<str>> {
    if !annotations.mentions(WORKLOAD_ANNOTATION) {
        return None;
    }
    let KueueAnnotations { workload } = annotations.read().ok()?;
    (!workload.is_empty()).then(|| workload.into())
}
