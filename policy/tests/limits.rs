//! Past a limit on work, the result says what it has left out.

use crate::common::*;
use serde_json::{Map, Value, json};
use slotwise_policy::Verdict;

fn one_node() -> Vec<Value> {
    vec![
        node("a", 8, json!({"zone": "x"})),
        pod("idle", "a", json!({})),
    ]
}

#[test]
fn selectors_past_those_that_are_listed_are_mentioned() {
    let selector: Map<String, Value> = (0..30).map(|key| (format!("k{key}"), json!("v"))).collect();
    let text = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"},
        "spec": {"nodeSelector": selector, "containers": [{"name": "c", "image": "i"}]}});
    let report = check(&mut site("", &one_node()), &text.to_string());

    assert_eq!(report.verdict, Verdict::Never);
    let reasons = &report.refusals[0].reasons;
    assert_eq!(reasons.len(), 21);
    assert!(
        reasons[20]
            .message
            .starts_with("more labels of the `nodeSelector`")
    );
    let says_more = |message: &str| message.starts_with("More selectors");
    assert!(
        report
            .diagnostics
            .iter()
            .any(|each| says_more(&each.message))
    );
}

#[test]
fn pending_pods_past_the_limit_are_marked_as_not_tried() {
    let mut items = one_node();
    items.extend((0..1001).map(|number| {
        let requests = json!({"nvidia.com/gpu": 9, "memory": 1000 + number});
        pod(&format!("p{number:04}"), "", requests)
    }));
    let config = "resource_manager: {type: kubernetes, max_slots_per_pod: 8}";
    let detail = site(config, &items)
        .explain_pool("default", None, None)
        .unwrap();

    assert_eq!(detail.pending.len(), 1001);
    assert!(
        detail.pending[999]
            .reason
            .starts_with("The pod cannot start")
    );
    assert!(
        detail.pending[1000]
            .reason
            .starts_with("The pod was not checked")
    );
}

#[test]
fn more_copies_than_can_be_tried_get_no_verdict() {
    let mut vast = node("a", 0, json!({"zone": "x"}));
    vast["status"]["allocatable"]["pods"] = json!("2000000");
    let selector = json!({"matchLabels": {"app": "a"}});
    let spread = json!({"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector});
    let text = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "d"},
        "spec": {"replicas": 1_500_000, "selector": selector, "template": {"metadata": {"labels": {"app": "a"}},
            "spec": {"topologySpreadConstraints": [spread], "containers": [{"name": "c", "image": "i"}]}}}});
    let report = check(&mut site("", &[vast]), &text.to_string());

    assert_eq!(report.verdict, Verdict::Valid);
    assert!(
        report.summary.contains("Slotwise can place at most"),
        "{}",
        report.summary
    );
}

#[test]
fn other_pools_past_those_that_are_offered_are_mentioned() {
    let mut pools: Vec<Value> = (0..7)
        .map(|number| json!({"pool_name": format!("p{number}")}))
        .collect();
    let elsewhere = json!({"gpu_pod_spec": {"spec": {"nodeSelector": {"zone": "y"}}}});
    pools.push(json!({"pool_name": "default", "task_container_defaults": elsewhere}));
    let config = json!({"resource_manager": {"type": "kubernetes", "max_slots_per_pod": 8}, "resource_pools": pools});
    let report = check(
        &mut site(&config.to_string(), &one_node()),
        "resources: {slots_per_trial: 1}",
    );

    let offer = find(&report.diagnostics, "fits-elsewhere");
    assert_eq!(offer.fixes.as_ref().unwrap().len(), 5);
    assert!(offer.message.ends_with("among others."));
}
