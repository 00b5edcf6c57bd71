//! Drains in which the new pod does not simply take the place of the old pod.

use crate::common::evictable::*;
use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Fate, PlanOutcome};

/// Drains `a`, and checks the fate of its only pod and a part of the reason. `objects` has the node `a`.
#[track_caller]
fn assert_fate(objects: &[Value], fate: Fate, reason: &str) {
    let mut site = complete(&[objects, &[gpu_node("b", 8)]].concat());
    let plan = site.plan(r#"{"drain": ["a"]}"#);
    assert_eq!(reopened(&site).plan(r#"{"drain": ["a"]}"#), plan);
    let [pod] = plan.displaced.as_slice() else {
        panic!("{:?}", plan.displaced);
    };
    assert_eq!(pod.fate, fate, "{}", pod.reason);
    assert!(pod.reason.contains(reason), "{}", pod.reason);
    assert_eq!(plan.outcome == PlanOutcome::Harmless, fate == Fate::Moves);
    let waves = site.plan(r#"{"drain": ["a"], "rolling": true}"#).waves;
    assert_eq!(waves.is_empty(), fate != Fate::Moves);
}

/// The controller `web`, whose template has these fields beside a container with this many GPUs.
fn controller(kind: &str, gpus: i64, mut spec: Value) -> Value {
    spec["containers"] =
        json!([{"name": "main", "resources": {"limits": {"nvidia.com/gpu": gpus}}}]);
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web", "namespace": "team"},
           "spec": {"replicas": 1, "template": {"spec": spec}}, "status": {"replicas": 1}})
}

fn namespaced(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "team"}})
}

#[test]
fn a_pod_on_an_unreachable_node_does_not_end() {
    let lost = tainted(
        gpu_node("a", 8),
        "node.kubernetes.io/unreachable",
        "",
        "NoSchedule",
    );
    let mut terminating = replica("web", "a", 1);
    terminating["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    for pod in [replica("web", "a", 1), terminating] {
        assert_fate(&[lost.clone(), pod], Fate::Unknown, "stays Terminating");
    }
    let mut given_up = lost;
    let taint = json!({"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"});
    given_up["spec"]["taints"]
        .as_array_mut()
        .unwrap()
        .push(taint);
    assert_fate(&[given_up, replica("web", "a", 1)], Fate::Moves, "");
}

#[test]
fn admission_may_refuse_what_it_once_admitted() {
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "kept"}, "value": 1});
    let mut range = namespaced("LimitRange", "small");
    range["spec"] = json!({"limits": [{"type": "Container", "max": {"nvidia.com/gpu": "1"}}]});
    for (spec, object, fate, reason) in [
        (
            json!({"priorityClassName": "kept"}),
            class.clone(),
            Fate::Moves,
            "",
        ),
        (
            json!({"priorityClassName": "gone"}),
            class,
            Fate::Pending,
            "PriorityClass `gone`",
        ),
        (
            json!({"serviceAccountName": "gone"}),
            namespaced("ServiceAccount", "default"),
            Fate::Pending,
            "ServiceAccount `gone`",
        ),
        (json!({}), range, Fate::Pending, "LimitRange `small`"),
    ] {
        let set = controller("ReplicaSet", 2, spec);
        assert_fate(
            &[gpu_node("a", 8), replica("web", "a", 2), set, object],
            fate,
            reason,
        );
    }
}

#[test]
fn a_work_queue_job_creates_no_pod_after_one_has_succeeded() {
    for (completions, fate, reason) in [
        (Value::Null, Fate::Lost, "no `completions`"),
        (json!(2), Fate::Moves, "uses up a retry"),
    ] {
        let mut job = job("queue", 6);
        job["spec"]["completions"] = completions;
        job["status"]["succeeded"] = json!(1);
        assert_fate(
            &[
                gpu_node("a", 8),
                owned("worker", "a", 1, "Job", "queue"),
                job,
            ],
            fate,
            reason,
        );
    }
}

#[test]
fn a_pod_that_comes_back_to_the_drained_node_has_not_moved() {
    let mut tolerant = replica("web", "a", 1);
    tolerant["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    tolerant["spec"]["nodeSelector"] = json!({"name": "a"});
    assert_fate(
        &[gpu_node("a", 8), tolerant],
        Fate::Unknown,
        "in spite of the cordon",
    );
    let pinned = controller("ReplicaSet", 1, json!({"nodeName": "a"}));
    assert_fate(
        &[gpu_node("a", 8), replica("web", "a", 1), pinned],
        Fate::Unknown,
        "in spite of the cordon",
    );
}

#[test]
fn a_stateful_set_creates_the_new_pod_from_its_current_template() {
    let mut pod = owned("web-0", "a", 1, "StatefulSet", "web");
    pod["metadata"]["labels"]["controller-revision-hash"] = json!("web-1");
    for (gpus, revision, fate, reason) in [
        (1, "web-1", Fate::Moves, ""),
        (1, "web-2", Fate::Unknown, "has changed"),
        (16, "", Fate::Unknown, "has changed"),
    ] {
        let mut set = controller("StatefulSet", gpus, json!({}));
        set["status"]["updateRevision"] = json!(revision);
        assert_fate(&[gpu_node("a", 8), pod.clone(), set], fate, reason);
    }
}

#[test]
fn a_budget_whose_status_expects_no_pods_allows_no_eviction() {
    let mut budget = budget("web", 0, 0);
    budget["status"]["observedGeneration"] = json!(1);
    assert_fate(
        &[gpu_node("a", 8), replica("web", "a", 1), budget],
        Fate::Blocked,
        "allows no disruption",
    );
}

#[test]
fn advice_moves_no_pod_that_would_be_refused_or_come_back() {
    let mut tolerant = replica("web", "a", 1);
    tolerant["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    let refused = controller("ReplicaSet", 1, json!({"serviceAccountName": "gone"}));
    for (objects, moves) in [
        (vec![replica("web", "a", 1)], 1),
        (vec![tolerant], 0),
        (
            vec![
                replica("web", "a", 1),
                refused,
                namespaced("ServiceAccount", "default"),
            ],
            0,
        ),
    ] {
        let others = vec![gpu_node("a", 8), gpu_node("b", 4), replica("large", "", 8)];
        let report = complete(&[others, objects].concat())
            .explain_pod("team", "large", None)
            .unwrap();
        assert_eq!(
            report.rearrangement.iter().flat_map(|it| &it.moves).count(),
            moves
        );
    }
}

#[test]
fn a_finalizer_keeps_a_terminating_pod() {
    let terminating = |name, node, finalizer| {
        let mut pod = owned(name, node, 1, "StatefulSet", "web");
        pod["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
        pod["metadata"]["finalizers"] = json!([finalizer]);
        pod
    };
    assert_fate(
        &[
            gpu_node("a", 8),
            terminating("web-0", "a", "example.com/hold"),
        ],
        Fate::Unknown,
        "`example.com/hold`",
    );
    let later = owned("web-1", "a", 1, "StatefulSet", "web");
    for (finalizer, fate) in [
        ("example.com/hold", Fate::Pending),
        ("foregroundDeletion", Fate::Moves),
    ] {
        assert_fate(
            &[
                gpu_node("a", 8),
                terminating("web-0", "b", finalizer),
                later.clone(),
            ],
            fate,
            "",
        );
    }
}

#[test]
fn kueue_must_admit_the_new_pod_of_a_deployment() {
    let mut pod = replica("web", "a", 1);
    pod["metadata"]["labels"]["kueue.x-k8s.io/managed"] = json!("true");
    assert_fate(&[gpu_node("a", 8), pod], Fate::Unknown, "Kueue must admit");
}

#[test]
fn a_pod_follows_the_pod_that_its_affinity_selects_but_not_surely() {
    let mut follower = replica("web", "a", 4);
    let term = json!({"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": "name"});
    follower["spec"]["affinity"] =
        json!({"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    let plan = complete(&[
        gpu_node("a", 8),
        gpu_node("b", 8),
        follower,
        replica("cache", "a", 1),
    ])
    .plan(r#"{"drain": ["a"]}"#);
    assert!(
        plan.displaced
            .iter()
            .all(|pod| pod.to.as_deref() == Some("b")),
        "{:?}",
        plan.displaced
    );
    assert_eq!(plan.outcome, PlanOutcome::Unknown);
    assert!(
        plan.summary.contains("`team/web` must run near"),
        "{}",
        plan.summary
    );
}

#[test]
fn removing_the_only_node_of_a_bound_volume_is_not_harmless() {
    for (nodes, outcome) in [
        (json!(["a"]), PlanOutcome::Unknown),
        (json!(["a", "b"]), PlanOutcome::Harmless),
    ] {
        let terms =
            json!([{"matchExpressions": [{"key": "name", "operator": "In", "values": nodes}]}]);
        let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"},
            "spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}, "status": {"phase": "Bound"}});
        let mut site = complete(&[
            gpu_node("a", 8),
            gpu_node("b", 8),
            replica("web", "b", 1),
            volume,
        ]);
        assert_eq!(site.plan(r#"{"remove": ["a"]}"#).outcome, outcome);
        assert_eq!(
            site.plan(r#"{"drain": ["a"]}"#).outcome,
            PlanOutcome::Harmless
        );
    }
}

#[test]
fn advice_states_what_it_assumes_about_a_moved_pod() {
    let mut pod = replica("web", "a", 1);
    pod["spec"]["volumes"] =
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let mut site = complete(&[
        gpu_node("a", 8),
        gpu_node("b", 4),
        pod,
        replica("large", "", 8),
    ]);
    let advice = site
        .explain_pod("team", "large", None)
        .unwrap()
        .rearrangement
        .unwrap();
    assert!(
        advice
            .summary
            .contains("Assumes: PersistentVolumeClaim `data`"),
        "{}",
        advice.summary
    );
}
