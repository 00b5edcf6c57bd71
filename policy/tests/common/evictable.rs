//! Objects for the tests of drains.

use super::*;

pub fn gpu_node(name: &str, gpus: i64) -> Value {
    node(name, gpus, json!({"name": name}))
}

/// A Ready pod of a controller of this kind, with the label `app`.
pub fn owned(name: &str, node: &str, gpus: i64, kind: &str, app: &str) -> Value {
    let mut pod = pod(name, node, json!({"nvidia.com/gpu": gpus, "cpu": 4 * gpus}));
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    pod["metadata"]["labels"] = json!({"app": app});
    pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": api_version, "kind": kind, "name": app, "controller": true}]);
    pod["spec"]["restartPolicy"] = json!(if kind == "Job" { "Never" } else { "Always" });
    if !node.is_empty() {
        pod["status"] = ready();
    }
    pod
}

pub fn ready() -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
}

pub fn replica(name: &str, node: &str, gpus: i64) -> Value {
    owned(name, node, gpus, "ReplicaSet", name)
}

pub fn with_scratch(mut pod: Value) -> Value {
    pod["spec"]["volumes"] = json!([{"name": "scratch", "emptyDir": {}}]);
    pod
}

pub fn job(name: &str, retries: i64) -> Value {
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": "team"},
           "spec": {"backoffLimit": retries}, "status": {"failed": 0}})
}

pub fn budget(app: &str, pods: usize, allowed: usize) -> Value {
    let desired = pods.saturating_sub(allowed);
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app, "namespace": "team"},
           "spec": {"minAvailable": desired, "selector": {"matchLabels": {"app": app}}},
           "status": {"disruptionsAllowed": pods - desired, "currentHealthy": pods, "desiredHealthy": desired, "expectedPods": pods}})
}

/// A site in which budgets and Jobs count as loaded.
pub fn complete(items: &[Value]) -> Site {
    let mut suspended = job("none", 0);
    suspended["spec"]["suspend"] = json!(true);
    site("", &[items, &[suspended, budget("none", 0, 0)]].concat())
}
