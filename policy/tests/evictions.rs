//! The pods that a verdict names: they are enough, and none of them can be left out.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Verdict, WaitsFor};

fn class(name: &str, value: i64, policy: &str) -> Value {
    json!({"kind": "PriorityClass", "metadata": {"name": name}, "value": value, "preemptionPolicy": policy})
}

fn running(name: &str, node: &str, gpus: i64, priority: i64) -> Value {
    let mut pod = pod(name, node, json!({"nvidia.com/gpu": gpus}));
    pod["spec"]["priority"] = priority.into();
    pod
}

fn deployment(replicas: i64, class: &str, requests: &Value) -> Value {
    let labels = json!({"app": "new"});
    let container = json!({"name": "c", "image": "x", "resources": {"limits": requests}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "new", "namespace": "team"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"priorityClassName": class, "containers": [container]}}}})
}

fn judged(items: &[Value], workload: &Value) -> Report {
    let classes = [
        class("high", 10, "PreemptLowerPriority"),
        class("patient", 10, "Never"),
    ];
    check(
        &mut site("", &[items, &classes].concat()),
        &workload.to_string(),
    )
}

fn names(report: &Report) -> Vec<&str> {
    let mut names: Vec<&str> = report
        .blockers
        .iter()
        .map(|pod| pod.name.as_str())
        .collect();
    names.sort_unstable();
    names
}

#[test]
fn preemption_spares_high_priorities_and_waiting_names_the_fewest() {
    let items = [
        node("a", 4, json!({})),
        node("b", 4, json!({})),
        running("middle", "a", 4, 5),
        running("low-1", "b", 1, 0),
        running("low-2", "b", 1, 0),
        running("equal", "b", 2, 10),
    ];
    let two = json!({"nvidia.com/gpu": 2});
    let report = judged(&items, &deployment(1, "high", &two));
    assert_eq!(
        (names(&report), &report.waits_for[..]),
        (vec!["low-1", "low-2"], &[WaitsFor::Preemption][..])
    );
    let report = judged(&items, &deployment(1, "patient", &two));
    assert_eq!(
        (names(&report).len(), &report.waits_for[..]),
        (1, &[WaitsFor::Capacity][..])
    );
    // Three start by evicting, and the fourth must wait.
    assert_eq!(
        judged(&items, &deployment(3, "high", &two)).waits_for,
        [WaitsFor::Preemption]
    );
    assert_eq!(
        judged(&items, &deployment(4, "high", &two)).waits_for,
        [WaitsFor::Capacity]
    );
}

#[test]
fn a_nominated_pod_keeps_its_room_only_from_pods_of_no_higher_priority() {
    let nominee = |priority| {
        let mut pod = running("nominee", "", 3, priority);
        pod["status"] = json!({"nominatedNodeName": "a"});
        [node("a", 4, json!({})), pod]
    };
    let one = deployment(1, "patient", &json!({"nvidia.com/gpu": 1}));
    assert_eq!(
        [9, 10].map(|priority| judged(&nominee(priority), &one).capacity),
        [Some(4), Some(1)]
    );
}

#[test]
fn the_named_pods_are_enough_and_each_is_needed() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut named = 0;
    for round in 0..120 {
        let mut items = Vec::new();
        for name in ["a", "b", "c"] {
            items.push(node(name, 8, json!({"host": name})));
            for number in 0..4 {
                let mut other = running(
                    &format!("{name}{number}"),
                    name,
                    random.i64(0..=2),
                    random.i64(0..4) * 5,
                );
                other["spec"]["containers"][0]["resources"]["requests"]["cpu"] =
                    random.i64(1..=8).into();
                other["metadata"]["labels"] =
                    json!({"app": if random.u8(0..6) == 0 { "new" } else { "old" }});
                items.push(other);
            }
        }
        let requests = json!({"nvidia.com/gpu": random.i64(2..=8), "cpu": random.i64(1..=20)});
        let mut workload = deployment(
            random.i64(1..=3),
            if random.bool() { "high" } else { "patient" },
            &requests,
        );
        if random.u8(0..3) == 0 {
            let term =
                json!({"topologyKey": "host", "labelSelector": {"matchLabels": {"app": "new"}}});
            workload["spec"]["template"]["spec"]["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
        }
        let report = judged(&items, &workload);
        if report.verdict != Verdict::Waits {
            continue;
        }
        let blockers = names(&report);
        let starts_without = |gone: &[&str]| {
            let rest: Vec<Value> = items
                .iter()
                .filter(|item| !gone.contains(&item["metadata"]["name"].as_str().unwrap()))
                .cloned()
                .collect();
            judged(&rest, &workload).verdict == Verdict::Fits
        };
        assert!(starts_without(&blockers), "{round}: {blockers:?}");
        for spared in &blockers {
            let others: Vec<&str> = blockers
                .iter()
                .copied()
                .filter(|name| name != spared)
                .collect();
            assert!(
                !starts_without(&others),
                "{round}: {spared} of {blockers:?}"
            );
        }
        named += 1;
    }
    assert!(named > 40);
}
