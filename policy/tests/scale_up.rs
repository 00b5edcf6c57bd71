//! What autoscalers could add. This file has the helpers that the modules share.

mod cluster_autoscaler;
mod karpenter;
mod recorded;
mod settings;

use crate::common::{
    CONFIG, check, codes, errors, find, list, node, node_pool, pod, site, tainted,
};
use serde_json::{Value, json};
use slotwise_policy::{
    Kind, ReducedObject, Report, Settings, Site, Verdict, WaitsFor, read_node_templates,
};

const POOL: &str = "karpenter.sh/nodepool";
const TYPE: &str = "node.kubernetes.io/instance-type";
const ZONE: &str = "topology.kubernetes.io/zone";
const GPU: &str = "nvidia.com/gpu";

/// A cluster with a CPU node, and with its pods known.
fn cluster(config: &str, items: &[Value]) -> Site {
    let base = [node("cpu", 0, json!({})), pod("dns", "cpu", json!({}))];
    site(config, &[&base, items].concat())
}

fn wants(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": operator, "values": values})
}

fn sibling(name: &str) -> Value {
    let labels =
        json!({POOL: "gpu", TYPE: "g5.12xlarge", ZONE: "a", "kubernetes.io/hostname": name});
    node(name, 4, labels)
}

fn g5(limits: Value) -> Value {
    node_pool(&[wants(TYPE, "In", &["g5.12xlarge"])], limits)
}

fn ask(site: &mut Site, replicas: i64, limits: Value, mut spec: Value) -> Report {
    spec["containers"] = json!([{"name": "main", "image": "x", "resources": {"limits": limits}}]);
    let labels = json!({"app": "x"});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "x"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels},
                 "template": {"metadata": {"labels": labels}, "spec": spec}}});
    check(site, &deployment.to_string())
}

fn gpus(site: &mut Site, replicas: i64, each: i64) -> Report {
    ask(site, replicas, json!({GPU: each}), json!({}))
}

fn selecting(site: &mut Site, selector: Value) -> Report {
    ask(site, 1, json!({GPU: 1}), json!({"nodeSelector": selector}))
}

fn assumed(report: &Report) -> Vec<&str> {
    report.assumes.iter().map(|it| it.code.as_str()).collect()
}

#[track_caller]
fn scales(report: &Report, assumptions: &[&str]) {
    assert!(
        report.waits_for.contains(&WaitsFor::ScaleUp),
        "{}",
        report.summary
    );
    assert_eq!(assumed(report), assumptions, "{}", report.summary);
}

#[track_caller]
fn never(report: &Report, assumptions: &[&str]) {
    assert_eq!(report.verdict, Verdict::Never, "{}", report.summary);
    assert_eq!(assumed(report), assumptions, "{}", report.summary);
}
