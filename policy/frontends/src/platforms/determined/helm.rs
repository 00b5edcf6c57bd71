//! The Helm chart's values, and the master config that the chart makes from them.
//!
//! Follows `helm/charts/determined/templates/master-config.yaml`.

use slotwise_document::{YamlNode, scalar};

const CHART_KEYS: [&str; 9] = [
    "maxSlotsPerPod",
    "resourcePools",
    "taskContainerDefaults",
    "slotType",
    "slotResourceRequests",
    "resourceManager",
    "defaultComputeResourcePool",
    "masterPort",
    "detVersion",
];

/// Counts the keys of `node` that only the chart's values have.
pub(super) fn count_chart_keys(node: &YamlNode) -> usize {
    CHART_KEYS
        .iter()
        .filter(|key| node.entry(key).is_some())
        .count()
}

/// Each path in the values, with the path in `master.yaml` that the chart copies it to.
const MAPPING: [(&str, &str); 19] = [
    ("maxSlotsPerPod", "resource_manager.max_slots_per_pod"),
    ("slotType", "resource_manager.slot_type"),
    (
        "slotResourceRequests.cpu",
        "resource_manager.slot_resource_requests.cpu",
    ),
    ("defaultScheduler", "resource_manager.default_scheduler"),
    (
        "defaultAuxResourcePool",
        "resource_manager.default_aux_resource_pool",
    ),
    (
        "defaultComputeResourcePool",
        "resource_manager.default_compute_resource_pool",
    ),
    (
        "resourceManager.clusterName",
        "resource_manager.cluster_name",
    ),
    (
        "resourceManager.defaultNamespace",
        "resource_manager.default_namespace",
    ),
    ("resourcePools", "resource_pools"),
    (
        "additional_resource_managers",
        "additional_resource_managers",
    ),
    (
        "taskContainerDefaults.cpuPodSpec",
        "task_container_defaults.cpu_pod_spec",
    ),
    (
        "taskContainerDefaults.gpuPodSpec",
        "task_container_defaults.gpu_pod_spec",
    ),
    (
        "taskContainerDefaults.checkpointGcPodSpec",
        "task_container_defaults.checkpoint_gc_pod_spec",
    ),
    ("checkpointStorage.type", "checkpoint_storage.type"),
    ("checkpointStorage.hostPath", "checkpoint_storage.host_path"),
    (
        "taskContainerDefaults.networkMode",
        "task_container_defaults.network_mode",
    ),
    (
        "taskContainerDefaults.cpuImage",
        "task_container_defaults.image.cpu",
    ),
    (
        "taskContainerDefaults.gpuImage",
        "task_container_defaults.image.cuda",
    ),
    (
        "taskContainerDefaults.rocmImage",
        "task_container_defaults.image.rocm",
    ),
];

/// The path in the values that sets this path of `master.yaml`.
pub(super) fn path_of(master: &str) -> &str {
    MAPPING
        .iter()
        .find(|(_, known)| *known == master)
        .map_or(master, |(values, _)| values)
}

pub(super) fn to_master(values: &YamlNode) -> YamlNode {
    let manager = YamlNode::map([("type", "kubernetes".into())]).with_span(values.span);
    let storage = YamlNode::map([
        ("type", "shared_fs".into()),
        ("host_path", "/checkpoints".into()),
    ]);
    let sections = [
        ("resource_manager", manager),
        ("checkpoint_storage", storage),
    ];
    let mut master = YamlNode::map(sections).with_span(values.span);
    for (from, to) in MAPPING {
        let mut value = values.at(from).clone();
        // The chart's templates skip empty values.
        if value.is_unset() || (value.is_map() && value.entries().is_empty()) {
            continue;
        }
        // The templates print these values without quotes, so a quoted number becomes a number.
        if matches!(from, "maxSlotsPerPod" | "slotResourceRequests.cpu")
            && let Some(text) = value.str()
        {
            value.value = scalar::resolve(text);
        }
        master.set_at(&to.split('.').collect::<Vec<_>>(), value);
    }
    master
}
