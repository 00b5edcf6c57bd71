//! Drains of pods that hold DRA devices.

use super::extended_resources::{limit_holder, served};
use super::*;
use crate::common::evictable::{complete, job, owned, replica};
use slotwise_policy::{Fate, Plan, PlanOutcome};

/// Gives the pod of a holder the owner and the readiness of `like`.
fn controlled([mut user, claim]: [Value; 2], like: Value) -> [Value; 2] {
    user["metadata"] = like["metadata"].clone();
    user["spec"]["restartPolicy"] = like["spec"]["restartPolicy"].clone();
    user["status"]["phase"] = like["status"]["phase"].clone();
    user["status"]["conditions"] = like["status"]["conditions"].clone();
    [user, claim]
}

fn replica_on(name: &str, node: &str, gpu: usize) -> [Value; 2] {
    controlled(holder(name, node, gpu), replica(name, node, 0))
}

/// Node `a` has four GPUs and runs `first`, and node `b` has two.
fn cluster_with(more: &[Value]) -> Vec<Value> {
    objects(&[&replica_on("first", "a", 0), more].concat())
}

fn plan(items: &[Value], changes: &str) -> Plan {
    // A pool is inferred for the class that has the driver's name.
    let mut site = complete(&[items, &[object("DeviceClass", DRIVER, json!({}))]].concat());
    let plan = site.plan(changes);
    assert_eq!(reopened(&site).plan(changes), plan);
    plan
}

fn drain_a(items: &[Value]) -> Plan {
    plan(items, r#"{"drain": ["a"]}"#)
}

fn fates(plan: &Plan) -> Vec<Fate> {
    plan.displaced.iter().map(|pod| pod.fate).collect()
}

/// The used and the free slots of all pools afterwards.
fn used_and_free(plan: &Plan) -> (i64, i64) {
    let slots = plan.pools.iter().filter_map(|pool| pool.after?.slots);
    slots.fold((0, 0), |(used, free), it| (used + it.used, free + it.free))
}

#[test]
fn the_new_pod_gets_a_device_from_its_template() {
    let plan = drain_a(&cluster_with(&[]));
    assert_eq!(
        (plan.outcome, fates(&plan)),
        (PlanOutcome::Harmless, vec![Fate::Moves])
    );
    assert_eq!(
        (plan.displaced[0].gpus, plan.displaced[0].to.as_deref()),
        (1, Some("b"))
    );
    assert_eq!(used_and_free(&plan), (1, 1));
}

#[test]
fn no_device_goes_to_two_pods() {
    let more = [replica_on("second", "a", 1), replica_on("third", "a", 2)].concat();
    let plan = drain_a(&cluster_with(&more));
    assert_eq!(fates(&plan), [Fate::Pending, Fate::Moves, Fate::Moves]);
    assert_eq!(used_and_free(&plan), (2, 0));
}

#[test]
fn a_limit_that_a_class_serves_moves_too() {
    let holder = |name, gpu| controlled(limit_holder(name, "a", gpu), replica(name, "a", 0));
    let plan = drain_a(&served(
        "v1.34.3",
        &[holder("first", 0), holder("second", 1)].concat(),
    ));
    assert_eq!(
        (plan.outcome, fates(&plan)),
        (PlanOutcome::Harmless, vec![Fate::Moves; 2])
    );
    assert_eq!(used_and_free(&plan), (2, 0));
}

#[test]
fn a_job_that_fails_frees_its_devices_on_other_nodes() {
    let worker =
        |name, node| controlled(holder(name, node, 0), owned(name, node, 0, "Job", "train"));
    let items = [
        &worker("first", "a")[..],
        &worker("second", "b"),
        &[job("train", 0)],
    ]
    .concat();
    let plan = drain_a(&objects(&items));
    assert_eq!(
        (fates(&plan), used_and_free(&plan)),
        (vec![Fate::Fails], (0, 2))
    );
}

#[test]
fn a_later_wave_uses_the_devices_that_an_earlier_wave_freed() {
    let more = [&replica_on("second", "a", 1)[..], &[slice("a", "A100", 2)]].concat();
    let plan = plan(&cluster_with(&more), r#"{"rolling": true, "drain": ["a"]}"#);
    assert_eq!(used_and_free(&plan), (2, 2));
    let plan = self::plan(
        &cluster_with(&more),
        r#"{"rolling": true, "drain": ["a", "b"]}"#,
    );
    assert_eq!(value(&plan)["waves"], json!([["b"], ["a"]]));
    let full = [
        more,
        replica_on("third", "b", 0).to_vec(),
        vec![node("c", 0, json!({})), slice("c", "T4", 1)],
    ]
    .concat();
    let plan = self::plan(&cluster_with(&full), r#"{"rolling": true}"#);
    assert_eq!(
        (plan.outcome, used_and_free(&plan)),
        (PlanOutcome::Harmless, (3, 2))
    );
}

#[test]
fn a_small_claim_may_take_the_only_room_for_a_large_one() {
    let [mut large, claim] = replica_on("large", "a", 1);
    large["spec"]["resourceClaims"][0]["resourceClaimTemplateName"] = json!("two");
    let two = object(
        "ResourceClaimTemplate",
        "two",
        json!({"spec": {"devices": asking(json!({"count": 2}))}}),
    );
    let plan = drain_a(&cluster_with(&[
        large,
        claim,
        two,
        node("c", 0, json!({})),
        slice("c", "T4", 1),
    ]));
    assert_ne!(plan.outcome, PlanOutcome::Harmless);
}

#[test]
fn a_template_that_was_deleted_leaves_the_new_pod_pending() {
    let mut items = cluster_with(&[]);
    let template = items
        .iter_mut()
        .find(|it| it["kind"] == "ResourceClaimTemplate");
    template.unwrap()["metadata"]["name"] = json!("other");
    let plan = drain_a(&items);
    assert_eq!(fates(&plan), [Fate::Pending]);
    assert!(
        plan.displaced[0]
            .reason
            .contains("ResourceClaimTemplate `wanted`")
    );
}

#[test]
fn what_cannot_be_foreseen_is_unknown_and_named() {
    let [mut named, claim] = replica_on("first", "a", 0);
    named["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimName": "first"}]);
    named["status"]["resourceClaimStatuses"] = json!([]);
    let key = "gpu.deviceclass.resource.k8s.io/devices";
    let lowered = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus", "namespace": "team"},
        "spec": {"hard": {key: "0"}}, "status": {"hard": {key: "0"}, "used": {key: "1"}}});
    let mut networked = slice("b", "T4", 2);
    networked["spec"]["nodeName"] = Value::Null;
    networked["spec"]["allNodes"] = json!(true);
    let mut without_templates = cluster_with(&[]);
    without_templates.retain(|it| it["kind"] != "ResourceClaimTemplate");
    for (items, reason) in [
        (objects(&[named, claim]), "ResourceClaim `first`"),
        (cluster_with(&[lowered]), "ResourceQuota `gpus`"),
        (cluster_with(&[networked]), "which DRA devices"),
        (without_templates, "no ResourceClaimTemplate is loaded"),
    ] {
        let plan = drain_a(&items);
        assert_eq!(
            (plan.outcome, fates(&plan)),
            (PlanOutcome::Unknown, vec![Fate::Unknown]),
            "{reason}"
        );
        assert!(
            plan.displaced[0].reason.contains(reason),
            "{}",
            plan.displaced[0].reason
        );
    }
}

#[test]
fn a_move_frees_devices_for_a_pod_that_waits_beside_idle_gpus() {
    let four = object(
        "ResourceClaimTemplate",
        "four",
        json!({"spec": {"devices": asking(json!({"count": 4}))}}),
    );
    let claim = object(
        "ResourceClaim",
        "large-gpu",
        json!({"devices": asking(json!({"count": 4}))}),
    );
    let mut large = replica("large", "", 0);
    large["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimTemplateName": "four"}]);
    large["status"] =
        json!({"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "large-gpu"}]});
    let mut site = complete(&cluster_with(&[four, claim, large]));
    let report = site.explain_pod("team", "large", None).unwrap();
    let moves: Vec<_> = report
        .rearrangement
        .iter()
        .flat_map(|it| &it.moves)
        .map(|it| (it.name.as_str(), it.to.as_deref()))
        .collect();
    assert_eq!(moves, [("first", Some("b"))]);
    assert!(!value(&report).to_string().contains("slotwise/"));
    assert!(
        site.attention()
            .iter()
            .any(|it| it.code == "pending-scattered")
    );
}
