//! Compares reports with answers that were recorded from a real API server and scheduler.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Severity, Site, Verdict, WaitsFor};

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
            // Each case differs from a valid pod on one line. Every error must point at line 5.
            assert_eq!(error.line, Some(5), "{text}{error:?}");
        }
    }
}

#[test]
fn merge() {
    for case in lines("oracle/merge.jsonl") {
        let config = json!({"resource_manager": {"type": "kubernetes", "max_slots_per_pod": 8}, "task_container_defaults": {"gpu_pod_spec": {"spec": case["default"]}}});
        let task = json!({"environment": {"pod_spec": {"spec": case["task"]}}});
        let mut spec =
            value(&check(&mut site(&config.to_string(), &[]), &task.to_string()).pod)["spec"]
                .take();
        assert_eq!(
            spec["containers"].as_array_mut().unwrap().pop().unwrap()["name"],
            "determined-container"
        );
        for (list, added) in [
            ("volumes", "det-shm-volume"),
            ("initContainers", "determined-init-container"),
        ] {
            assert_eq!(
                spec[list].as_array_mut().unwrap().pop().unwrap()["name"],
                added
            );
        }
        for key in ["priorityClassName", "priority", "preemptionPolicy"] {
            if case["merged"].get(key).is_none() {
                spec.as_object_mut().unwrap().remove(key);
            }
        }
        spec.as_object_mut()
            .unwrap()
            .retain(|_, value| *value != json!([]));
        assert_eq!(spec, case["merged"]);
    }
}

/// Returns how a report differs from what the control plane did with the pod, if it differs.
fn disagreement(report: &Report, case: &Value) -> Option<&'static str> {
    let waits_for = |what| report.waits_for.contains(&what);
    if let Some(refusal) = case["refused"].as_str() {
        if !refusal.contains("exceeded quota") {
            return (report.verdict != Verdict::Invalid).then_some("not refused");
        }
        let is_held = waits_for(WaitsFor::Quota) || report.verdict == Verdict::Never;
        return (!is_held).then_some("not held by a quota");
    }
    // The scheduler binds a pod even if its disk is attached to another node, and the pod then does not start.
    let may_start = !report.nodes.is_empty() && report.capacity != Some(0);
    if value(&report.nodes) != case["nodes"] {
        Some("other nodes")
    } else if (report.verdict == Verdict::Fits) != may_start
        || report.verdict == Verdict::Invalid
        || waits_for(WaitsFor::Quota)
    {
        Some("another verdict")
    } else if case["topic"] == "priority"
        && waits_for(WaitsFor::Preemption) != (case["preempts"] == true)
    {
        Some("another preemption")
    } else {
        None
    }
}

#[test]
fn admission_plugins_volumes_and_devices() {
    let mut failures = Vec::new();
    for number in 1..=12 {
        let file: Value =
            serde_json::from_str(&fixture(&format!("oracle/gates/{number:04}.json"))).unwrap();
        let loaded = site("", file["cluster"]["items"].as_array().unwrap());
        for mut site in [reopened(&loaded), loaded] {
            for case in file["cases"].as_array().unwrap() {
                let report = check(&mut site, &case["pod"].to_string());
                if let Some(what) = disagreement(&report, case) {
                    let (topic, name) = (&case["topic"], &case["pod"]["metadata"]["name"]);
                    failures.push(format!(
                        "{number} {topic} {name}: {what}: {}",
                        report.summary
                    ));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
