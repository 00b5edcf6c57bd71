//! What a drain does to each pod. `tests/kubernetes/drain.test.ts` compares the same rules with real drains.

use crate::common::evictable::*;
use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Fate, HarmKind, Plan, PlanOutcome};

const DRAIN_A: &str = r#"{"drain": ["a"]}"#;

/// Drains `a`. Both `a` and `b` have 8 GPUs.
fn drain(objects: &[Value]) -> Plan {
    let mut site = complete(&[&[gpu_node("a", 8), gpu_node("b", 8)], objects].concat());
    let plan = site.plan(DRAIN_A);
    assert_eq!(reopened(&site).plan(DRAIN_A), plan);
    plan
}

fn fates(plan: &Plan) -> Vec<(&str, Fate)> {
    plan.displaced
        .iter()
        .map(|pod| (pod.name.as_str(), pod.fate))
        .collect()
}

fn with(mut object: Value, section: &str, fields: Value) -> Value {
    for (key, value) in fields.as_object().unwrap() {
        object[section][key] = value.clone();
    }
    object
}

fn unready(pod: Value) -> Value {
    with(
        pod,
        "status",
        json!({"conditions": [{"type": "Ready", "status": "False"}]}),
    )
}

#[test]
fn a_job_without_a_retry_fails_and_its_other_pods_free_their_gpus() {
    let worker = |name, node| owned(name, node, 4, "Job", "train");
    let plan = drain(&[
        worker("x", "a"),
        worker("y", "a"),
        worker("z", "b"),
        job("train", 0),
    ]);
    assert_eq!(fates(&plan), [("x", Fate::Fails), ("y", Fate::Fails)]);
    assert_eq!(plan.displaced[0].ends_with, ["y", "z"]);
    assert_eq!((plan.outcome, plan.harm.len()), (PlanOutcome::Harmful, 1));
    assert_eq!(plan.summary, "The drain does harm. 3 pods would fail.");
    assert_eq!(plan.pools[0].after.unwrap().slots.unwrap().free, 8);
}

#[test]
fn a_jobs_policies_decide_whether_an_eviction_fails_it() {
    let disruption =
        |action| json!({"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]});
    let exit = |action, codes: &[i64]| json!({"action": action, "onExitCodes": {"operator": "In", "values": codes}});
    let policy =
        |limit, rule| json!({"backoffLimit": limit, "podFailurePolicy": {"rules": [rule]}});
    for (spec, fate, left, others) in [
        (json!({"backoffLimit": null}), Fate::Moves, Some(5), 0),
        (json!({"backoffLimit": 1}), Fate::Moves, Some(0), 0),
        (policy(0, disruption("Ignore")), Fate::Moves, Some(0), 0),
        (policy(6, disruption("FailJob")), Fate::Fails, None, 1),
        (policy(6, exit("FailJob", &[42])), Fate::Moves, Some(5), 0),
        (policy(6, exit("FailJob", &[137])), Fate::Unknown, None, 0),
        (
            policy(6, exit("FailJob", &[137, 143])),
            Fate::Fails,
            None,
            1,
        ),
        (
            json!({"backoffLimit": null, "backoffLimitPerIndex": 2}),
            Fate::Moves,
            Some(0),
            0,
        ),
        (
            json!({"backoffLimit": null, "backoffLimitPerIndex": 1}),
            Fate::Fails,
            None,
            0,
        ),
        (
            json!({"backoffLimit": null, "backoffLimitPerIndex": 1, "maxFailedIndexes": 0}),
            Fate::Fails,
            None,
            1,
        ),
    ] {
        let annotations =
            json!({"annotations": {"batch.kubernetes.io/job-index-failure-count": "1"}});
        let evicted = with(owned("x", "a", 1, "Job", "train"), "metadata", annotations);
        let plan = drain(&[
            evicted,
            owned("y", "b", 1, "Job", "train"),
            with(job("train", 0), "spec", spec.clone()),
        ]);
        let pod = &plan.displaced[0];
        assert_eq!(
            (
                pod.fate,
                pod.retry.as_ref().map(|it| it.left),
                pod.ends_with.len()
            ),
            (fate, left, others),
            "{spec}"
        );
    }
}

#[test]
fn a_failure_that_may_be_ignored_does_not_make_the_next_failure_certain() {
    let ignored =
        json!({"action": "Ignore", "onExitCodes": {"operator": "In", "values": [137, 143]}});
    let job = with(
        job("train", 0),
        "spec",
        json!({"podFailurePolicy": {"rules": [ignored]}}),
    );
    let worker = |name| owned(name, "a", 1, "Job", "train");
    let plan = drain(&[worker("x"), worker("y"), job]);
    assert_eq!(fates(&plan), [("x", Fate::Unknown), ("y", Fate::Unknown)]);
}

#[test]
fn a_budget_lets_the_next_pod_go_only_once_a_replacement_runs() {
    let chat = |name| owned(name, "a", 4, "ReplicaSet", "chat");
    let pods = [chat("x"), chat("y"), budget("chat", 2, 1)];
    assert_eq!(drain(&pods).outcome, PlanOutcome::Harmless);
    let plan = drain(&[&pods[..], &[replica("full", "b", 8)]].concat());
    assert_eq!(fates(&plan), [("y", Fate::Blocked), ("x", Fate::Pending)]);
    assert_eq!(plan.displaced[0].budget.as_deref(), Some("chat"));
}

#[test]
fn the_eviction_api_has_its_own_rules_for_pods_that_are_not_ready() {
    let chat = owned("x", "a", 1, "ReplicaSet", "chat");
    let short = with(budget("chat", 1, 0), "status", json!({"currentHealthy": 0}));
    let always = with(
        short.clone(),
        "spec",
        json!({"unhealthyPodEvictionPolicy": "AlwaysAllow"}),
    );
    let without_status = with(
        json!({"kind": "PodDisruptionBudget", "metadata": {"name": "new", "namespace": "team"}}),
        "spec",
        json!({"maxUnavailable": "0%", "selector": {}}),
    );
    let second = with(budget("chat", 9, 9), "metadata", json!({"name": "second"}));
    for (objects, fate) in [
        (
            vec![unready(chat.clone()), budget("chat", 1, 0)],
            Fate::Moves,
        ),
        (vec![unready(chat.clone()), short.clone()], Fate::Blocked),
        (vec![unready(chat.clone()), always], Fate::Moves),
        (
            vec![
                with(chat.clone(), "status", json!({"phase": "Pending"})),
                short,
            ],
            Fate::Moves,
        ),
        (vec![chat.clone(), without_status], Fate::Blocked),
        (vec![chat, budget("chat", 9, 9), second], Fate::Blocked),
    ] {
        assert_eq!(fates(&drain(&objects)), [("x", fate)], "{objects:?}");
    }
}

#[test]
fn the_owner_decides_whether_a_pod_comes_back() {
    let notebook = json!({"labels": {"determined.ai/task_type": "NOTEBOOK"}});
    let config_map = json!({"ownerReferences": [{"kind": "ConfigMap", "name": "x"}]});
    for (pod, fate) in [
        (
            with(owned("x", "a", 1, "Job", "x"), "metadata", notebook),
            Fate::Fails,
        ),
        (
            with(replica("x", "a", 1), "metadata", config_map),
            Fate::Lost,
        ),
        (owned("x", "a", 1, "PyTorchJob", "x"), Fate::Unknown),
        (owned("x", "a", 1, "Job", "absent"), Fate::Unknown),
    ] {
        let plan = drain(&[pod]);
        assert_eq!(fates(&plan), [("x", fate)]);
        assert_ne!(plan.outcome, PlanOutcome::Harmless);
    }
    let member = |name, node| owned(name, node, 1, "StatefulSet", "db");
    assert_eq!(
        fates(&drain(&[member("db-0", "a"), member("db-1", "a")])),
        [("db-0", Fate::Moves), ("db-1", Fate::Moves)]
    );
    assert_eq!(
        fates(&drain(&[unready(member("db-0", "b")), member("db-1", "a")])),
        [("db-1", Fate::Pending)]
    );
}

#[test]
fn lost_data_is_harm_although_the_pod_moves() {
    let plan = drain(&[with_scratch(replica("x", "a", 1))]);
    assert_eq!(
        (plan.outcome, plan.harm[0].kind),
        (PlanOutcome::Harmful, HarmKind::DataLost)
    );
    assert_eq!(plan.displaced[0].lost_data, ["scratch"]);
}

#[test]
fn a_quota_that_was_lowered_refuses_the_replacement() {
    let quota = |hard: i64| {
        json!({"kind": "ResourceQuota", "metadata": {"name": "gpus", "namespace": "team"},
               "spec": {"hard": {"requests.nvidia.com/gpu": hard}}, "status": {"used": {"requests.nvidia.com/gpu": 4}}})
    };
    let plan_with =
        |more: &[Value]| drain(&[&[replica("x", "a", 2), replica("y", "b", 2)], more].concat());
    assert_eq!(fates(&plan_with(&[quota(4)])), [("x", Fate::Moves)]);
    assert!(
        plan_with(&[quota(3)]).harm[0]
            .message
            .contains("ResourceQuota `gpus`")
    );
    let hungry = |gpus: i64| {
        let template = json!({"spec": {"containers": [{"name": "a", "resources": {"limits": {"nvidia.com/gpu": gpus}}}]}});
        with(job("hungry", 6), "spec", json!({"template": template}))
    };
    assert_eq!(
        plan_with(&[quota(4), hungry(3)]).outcome,
        PlanOutcome::Harmless
    );
    let contested = plan_with(&[quota(4), hungry(2)]);
    assert!(
        contested.outcome == PlanOutcome::Unknown
            && contested.summary.contains("Job `hungry` lacks pods")
    );
}

#[test]
fn a_pod_that_the_scheduler_has_not_tried_yet_takes_the_room_first() {
    assert_eq!(
        fates(&drain(&[replica("x", "a", 8), replica("new", "", 8)])),
        [("x", Fate::Pending)]
    );
}

#[test]
fn a_drain_that_works_only_on_some_nodes_is_not_called_harmless() {
    let plan_with = |free: i64| {
        drain(&[
            gpu_node("c", 1),
            replica("x", "a", 2),
            replica("y", "a", 1),
            replica("z", "b", 8 - free),
        ])
    };
    assert_eq!(plan_with(3).outcome, PlanOutcome::Harmless);
    let tight = plan_with(2);
    assert_eq!(fates(&tight), [("x", Fate::Moves), ("y", Fate::Moves)]);
    assert!(
        tight.outcome == PlanOutcome::Unknown
            && tight.summary.contains("`team/x` may find no node")
    );
}

#[test]
fn a_victim_of_preemption_gets_its_own_fate() {
    let urgent = with(replica("urgent", "a", 8), "spec", json!({"priority": 100}));
    let plan = drain(&[
        urgent,
        owned("low", "b", 4, "Job", "train"),
        job("train", 0),
    ]);
    assert_eq!(
        fates(&plan),
        [("low", Fate::Fails), ("urgent", Fate::Preempts)]
    );
    assert_eq!(
        plan.displaced[0].preempted_by.as_deref(),
        Some("team/urgent")
    );
    assert_eq!(plan.pools[0].after.unwrap().slots.unwrap().used, 8);
}

#[test]
fn an_autoscaler_adds_nodes_only_within_its_limit() {
    let drained = |limit: i64| {
        let member = |name| node(name, 4, json!({"karpenter.sh/nodepool": "gpu"}));
        let pool = node_pool(&[], json!({"nvidia.com/gpu": limit}));
        let objects = [
            pool,
            member("a"),
            member("b"),
            replica("x", "a", 4),
            replica("y", "b", 4),
        ];
        complete(&objects).plan(r#"{"drain": ["a", "b"]}"#)
    };
    assert_eq!(
        fates(&drained(8)),
        [("x", Fate::Pending), ("y", Fate::Pending)]
    );
    let plan = drained(12);
    assert_eq!(fates(&plan), [("y", Fate::Pending), ("x", Fate::ScaleUp)]);
    assert_eq!(plan.pools[0].after.unwrap().slots.unwrap().total, 12);
}

#[test]
fn what_is_not_loaded_comes_first_and_rules_out_harmless() {
    let objects = [gpu_node("a", 8), gpu_node("b", 8), replica("x", "a", 1)];
    let plan = site("", &objects).plan(DRAIN_A);
    assert!(
        plan.summary
            .starts_with("PodDisruptionBudgets are not loaded")
    );
    assert_eq!(
        (plan.outcome, plan.not_loaded.len()),
        (PlanOutcome::Unknown, 2)
    );

    let snapshot: String = complete(&objects).snapshot("").collect();
    let mut released = slotwise_policy::Site::default();
    released.load_cluster(
        snapshot
            .replace(r#","hasDrainDetails":true"#, "")
            .as_bytes(),
        None,
    );
    assert_eq!(released.plan(DRAIN_A).outcome, PlanOutcome::Unknown);
}
