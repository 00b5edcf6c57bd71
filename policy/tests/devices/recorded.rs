//! Replays what a real kube-scheduler did with extended resources, device taints and partitions. The fixture's first
//! line has the scheduler's version and feature gates. Each other line is a small cluster, one pod's request, and how
//! many copies of that pod were bound.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::Verdict;

fn manifest(scenario: &Value, replicas: i64) -> String {
    let (request, namespace) = (&scenario["request"], &scenario["name"]);
    let mut spec = json!({"containers": [{"name": "main", "image": "app"}]});
    if request["limits"].is_object() {
        spec["containers"][0]["resources"] = request.clone();
    } else {
        spec["resourceClaims"] = json!([{"name": "gpu", "resourceClaimTemplateName": "wanted"}]);
    }
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "copy", "namespace": namespace}, "spec": {
        "replicas": replicas, "selector": {"matchLabels": {"app": "copy"}},
        "template": {"metadata": {"labels": {"app": "copy"}}, "spec": spec}}})
    .to_string()
}

#[test]
fn as_many_copies_fit_as_the_scheduler_bound() {
    let text = fixture("oracle/devices.jsonl");
    let lines: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let (header, scenarios) = lines.split_first().unwrap();
    assert_eq!(scenarios.len(), 64);
    let mut failures = Vec::new();
    for scenario in scenarios {
        let lists = [header, scenario].map(|line| line["objects"].as_array().unwrap().clone());
        let mut objects = lists.concat();
        if scenario["request"]["devices"].is_object() {
            objects.push(json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate",
                "metadata": {"name": "wanted", "namespace": scenario["name"]}, "spec": {"spec": scenario["request"]}}));
        }
        let bound = scenario["bound"].as_i64().unwrap();
        assert!(bound < header["copies"].as_i64().unwrap());
        let loaded = site("", &objects);
        for mut site in [reopened(&loaded), loaded] {
            for replicas in bound.max(1)..=bound + 1 {
                let report = check(&mut site, &manifest(scenario, replicas));
                let is_right = match report.verdict {
                    Verdict::Fits => replicas == bound,
                    Verdict::Waits | Verdict::Never => replicas > bound,
                    _ => false,
                };
                if !is_right {
                    failures.push(format!(
                        "{} bound {bound}: {}",
                        scenario["name"], report.summary
                    ));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
