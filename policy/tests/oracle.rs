//! Answers recorded from a real API server and scheduler.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

mod common;
use common::*;
use serde_json::{Value, json};
use slotwise_policy::{Severity, Site, Verdict};

fn lines(name: &str) -> Vec<Value> {
    fixture(name)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn placement() {
    for number in 1..=40 {
        let file: Value =
            serde_json::from_str(&fixture(&format!("oracle/placement/{number:04}.json"))).unwrap();
        let mut site = site(
            file["masterConfig"].as_str().unwrap(),
            file["cluster"]["items"].as_array().unwrap(),
        );
        for case in file["cases"].as_array().unwrap() {
            let report = check(&mut site, &case["pod"].to_string());
            let context = format!(
                "{number} {}: {}",
                case["pod"]["metadata"]["name"], report.summary
            );
            assert_eq!(value(&report.nodes), case["nodes"], "{context}");
            assert_eq!(
                report.verdict == Verdict::Fits,
                !report.nodes.is_empty(),
                "{context}"
            );
            assert!(
                report.verdict == Verdict::Fits
                    || report.diagnostics.iter().any(|each| each.line.is_some()),
                "{context}"
            );
            if !case["capacity"].is_null() {
                assert_eq!(value(&report.capacity), case["capacity"], "{context}");
            }
        }
        let count = |pool: &slotwise_policy::Pool| json!({"name": pool.name, "nodes": pool.nodes, "total": pool.slots.unwrap().total, "free": pool.slots.unwrap().free});
        assert_eq!(
            Value::from_iter(site.pools().pools.iter().map(count)),
            file["pools"],
            "{number}"
        );
    }
}

#[test]
fn admission() {
    for case in lines("oracle/admission.jsonl") {
        let text = case["yaml"].as_str().unwrap();
        let report = check(&mut Site::default(), text);
        assert_eq!(
            report.verdict == Verdict::Valid,
            case["accepted"],
            "{text}{}\n{}",
            report.summary,
            case["serverSays"]
        );
        for error in report
            .diagnostics
            .iter()
            .filter(|each| each.severity == Severity::Error)
        {
            // Each case differs from a valid pod on one line: the fifth, or else the containers'.
            assert_eq!(error.line, Some(5), "{text}{error:?}");
        }
    }
}

#[test]
fn merge() {
    for case in lines("oracle/merge.jsonl") {
        let config = json!({"resource_manager": {"type": "kubernetes"}, "task_container_defaults": {"gpu_pod_spec": {"spec": case["default"]}}});
        let task = json!({"environment": {"pod_spec": {"spec": case["task"]}}});
        let mut spec =
            value(&check(&mut site(&config.to_string(), &[]), &task.to_string()).pod)["spec"]
                .take();
        assert_eq!(
            spec["containers"].as_array_mut().unwrap().pop().unwrap()["name"],
            "determined-container"
        );
        spec.as_object_mut()
            .unwrap()
            .retain(|_, value| *value != json!([]));
        assert_eq!(spec, case["merged"]);
    }
}
