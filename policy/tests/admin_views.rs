//! What an admin acts on: groups of Pending pods, teams, the attention list, waste, and what is not loaded.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{NotLoaded, Site, WaitsFor};

const GPU: &str = "nvidia.com/gpu";
const MIG: &str = "nvidia.com/mig-1g.10gb";

trait With {
    fn with(self, path: &str, value: impl Into<Value>) -> Value;
}

impl With for Value {
    /// `path` is a list of keys, separated by dots.
    fn with(mut self, path: &str, value: impl Into<Value>) -> Value {
        *path.split('.').fold(&mut self, |at, key| &mut at[key]) = value.into();
        self
    }
}

fn gpu_node(name: &str) -> Value {
    node(name, 8, json!({"name": name}))
}

/// A pod that has a controller. `id` is `NAMESPACE/NAME`.
fn job(id: &str, node: &str, requests: Value) -> Value {
    let (namespace, name) = id.split_once('/').unwrap();
    pod(name, node, requests)
        .with("metadata.namespace", namespace)
        .with(
            "metadata.ownerReferences",
            json!([{"kind": "ReplicaSet", "name": name}]),
        )
}

fn gpus(id: &str, node: &str, count: i64) -> Value {
    job(id, node, json!({GPU: count}))
}

fn created(pod: Value, hour: u32) -> Value {
    pod.with(
        "metadata.creationTimestamp",
        format!("2026-01-01T{hour:02}:00:00Z"),
    )
}

fn deleted(pod: Value) -> Value {
    pod.with("metadata.deletionTimestamp", "2026-01-01T00:00:00Z")
}

/// Each Pending pod as "GROUP NAME: BLOCKERS".
fn groups(site: &mut Site) -> Vec<String> {
    let mut rows = Vec::new();
    for pod in site.pending() {
        let blockers: Vec<&str> = pod.blockers.iter().map(|it| it.name.as_str()).collect();
        rows.push(format!(
            "{} {}: {}",
            pod.group,
            pod.name,
            blockers.join(" ")
        ));
    }
    rows
}

#[test]
fn pods_with_one_sentence_and_other_blockers_are_in_other_groups() {
    let wants =
        |id, node, hour| created(gpus(id, "", 8), hour).with("spec.nodeSelector.name", node);
    let mut site = site(
        "",
        &[
            gpu_node("a"),
            gpu_node("b"),
            gpus("t/on-a", "a", 8),
            gpus("t/on-b", "b", 8),
            wants("t/first", "b", 1),
            wants("t/second", "a", 2),
            wants("u/third", "b", 3),
        ],
    );
    let pending = site.pending();
    assert!(pending.iter().all(|pod| pod.summary == pending[0].summary));
    assert_eq!(
        groups(&mut site),
        ["0 first: on-b", "0 third: on-b", "1 second: on-a"]
    );
}

#[test]
fn a_group_never_spans_clusters() {
    let mut site = Site::default();
    let objects = list(&[
        gpu_node("a"),
        gpus("t/holder", "a", 8),
        gpus("t/next", "", 8),
    ]);
    for manager in ["east", "west"] {
        site.load_cluster(&objects, Some(manager));
    }
    assert_eq!(groups(&mut site), ["0 next: holder", "1 next: holder"]);
}

#[test]
fn a_nominated_pod_evicts_nothing_while_its_victims_terminate() {
    let nominee = gpus("t/nominee", "", 6)
        .with("spec.priority", 100)
        .with("status.nominatedNodeName", "b");
    let with_pods_on_b = |pods: [Value; 2]| {
        let others = [
            gpu_node("a"),
            gpu_node("b"),
            gpus("t/innocent", "a", 8),
            nominee.clone(),
        ];
        site("", &[&others[..], &pods].concat())
    };
    let (victim, small) = (gpus("t/victim", "b", 6), gpus("t/small", "b", 2));

    let mut site = with_pods_on_b([deleted(victim.clone()), deleted(small.clone())]);
    assert_eq!(groups(&mut site), ["0 nominee: victim"]);
    let report = site.explain_pod("t", "nominee", None).unwrap();
    assert_eq!(
        report.summary,
        "The pod has already preempted on node `b`, and waits for 1 terminating pod there to end: `t/victim`."
    );
    assert_eq!(
        (report.blockers_heading(), &report.rearrangement),
        ("Starts after", &None)
    );
    assert_eq!(reopened(&site).pending(), site.pending());
    assert_eq!(site.attention(), []);

    // The scheduler waits even for a victim that does not free enough room.
    let mut site = with_pods_on_b([victim.clone(), deleted(small.clone())]);
    assert_eq!(groups(&mut site), ["0 nominee: small"]);

    // Without a terminating pod of lower priority, the scheduler preempts again.
    for small in [small.clone(), deleted(small).with("spec.priority", 100)] {
        let mut site = with_pods_on_b([victim.clone(), small]);
        assert_eq!(site.pending()[0].waits_for, [WaitsFor::Preemption]);
    }
}

#[test]
fn a_pods_headline_says_where_the_pod_is() {
    let refused =
        json!([{"type": "PodScheduled", "status": "False", "message": "a plugin said no"}]);
    let mut site = site(
        "",
        &[
            gpu_node("a"),
            gpus("t/running", "a", 1),
            deleted(gpus("t/leaving", "a", 1)),
            gpus("t/done", "a", 1).with("status.phase", "Succeeded"),
            gpus("t/new", "", 1),
            gpus("t/odd", "", 1).with("status.conditions", refused),
            gpus("t/huge", "", 9),
        ],
    );
    for (name, headline) in [
        ("running", "Scheduled"),
        ("leaving", "Terminating"),
        ("done", "Ended"),
        ("new", "Not scheduled yet"),
        ("odd", "Unexplained"),
        ("huge", "Never"),
    ] {
        assert_eq!(
            site.explain_pod("t", name, None).unwrap().headline(),
            headline
        );
    }
    let listed: Vec<String> = site.pending().iter().map(|pod| pod.headline()).collect();
    assert_eq!(listed, ["Never", "Unexplained", "Not scheduled yet"]);
}

fn quota(namespace: &str, hard: i64) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus", "namespace": namespace},
           "spec": {"hard": {"requests.nvidia.com/gpu": hard.to_string()}}})
}

fn teams(site: &Site, group_by: Option<&str>) -> Vec<String> {
    let teams = site.teams(None, group_by).into_iter();
    teams
        .map(|it| format!("{} {} {} {:?}", it.name, it.gpus, it.pending, it.quota))
        .collect()
}

#[test]
fn a_team_by_pod_label_has_the_quotas_that_only_its_pods_use() {
    let of = |team: &str, id, count| gpus(id, "a", count).with("metadata.labels.team", team);
    let site = site(
        "",
        &[
            node("a", 32, json!({})),
            quota("nlp", 4),
            of("nlp", "nlp/one", 4),
            job("nlp/without-gpus", "a", json!({"cpu": 1})),
            quota("vision-1", 2),
            quota("vision-2", 3),
            of("vision", "vision-1/one", 2),
            of("vision", "vision-2/one", 1),
            quota("shared", 8),
            quota("audio", 8),
            of("audio", "audio/one", 1),
            of("audio", "shared/one", 1),
            of("robots", "shared/two", 1),
        ],
    );
    assert_eq!(
        teams(&site, Some("team")),
        [
            "nlp 4 0 Some(4)",
            "vision 3 0 Some(5)",
            "audio 2 0 None",
            "robots 1 0 None"
        ]
    );
}

#[test]
fn teams_wait_for_the_same_gpus_as_the_pending_pods() {
    let mut site = site(
        "",
        &[
            gpu_node("a"),
            gpus("whole/next", "", 2),
            job("mig/next", "", json!({MIG: 3})),
            deleted(gpus("gone/next", "", 8)),
        ],
    );
    assert_eq!(teams(&site, None), ["mig 0 3 None", "whole 0 2 None"]);
    assert_eq!(site.pending().iter().map(|pod| pod.gpus).sum::<i64>(), 5);
}

fn concerns(objects: &[Value]) -> Vec<String> {
    let all = site("", &[&[gpu_node("a"), gpu_node("b")], objects].concat()).attention();
    let of_pods = all.into_iter().filter(|it| it.code == "pending-scattered");
    of_pods
        .map(|it| format!("{}: {}", it.gpus, it.message))
        .collect()
}

#[test]
fn a_pod_that_waits_beside_idle_gpus_needs_attention() {
    let bare = |name, node| pod(name, node, json!({GPU: 2}));
    let (older, newer) = (
        created(gpus("t/old", "", 8), 1),
        created(gpus("t/new", "", 8), 2),
    );
    let cause = "The pod needs 8 GPUs on one node. \
        12 GPUs are free on the nodes that the pod can use, but at most 6 on any one node.";
    assert_eq!(
        concerns(&[bare("x", "a"), gpus("t/y", "b", 2), older.clone(), newer]),
        [format!(
            "16: Pod `t/old` and 1 more like it are Pending beside idle GPUs. {cause} \
             To make room, move `t/y` from `b` to `a`. \
         PodDisruptionBudgets are not loaded, so an eviction may be blocked. Jobs are not loaded, so an eviction may fail a Job."
        )]
    );
    assert_eq!(
        concerns(&[bare("x", "a"), bare("y", "b"), older.clone()]),
        [format!(
            "8: Pod `t/old` is Pending beside idle GPUs. {cause}"
        )]
    );
    // On a cluster that is simply full, waiting is normal.
    assert_eq!(
        concerns(&[gpus("t/x", "a", 6), gpus("t/y", "b", 6), older]),
        [""; 0]
    );
}

#[test]
fn a_pod_that_cpu_work_keeps_from_idle_gpus_needs_attention() {
    let found = concerns(&[
        job("t/etl", "a", json!({"cpu": 30})),
        gpus("t/full", "b", 8),
        job("t/train", "", json!({GPU: 1, "cpu": 8})).with("spec.nodeSelector.name", "a"),
    ]);
    assert!(
        found[0].ends_with("To make room, move `t/etl` from `a` to `b`. \
         PodDisruptionBudgets are not loaded, so an eviction may be blocked. Jobs are not loaded, so an eviction may fail a Job."),
        "{found:?}"
    );
}

const FOUR_CPUS_A_POD: &str = "resource_manager: {type: kubernetes, max_slots_per_pod: 8}
task_container_defaults: {gpu_pod_spec: {spec: {containers: [{name: determined-container, resources: {requests: {cpu: 4}}}]}}}";

#[test]
fn waste_says_when_a_larger_task_still_gets_the_stranded_gpus() {
    let detail = |cpus: i64| {
        let objects = [gpu_node("a"), job("t/etl", "a", json!({"cpu": cpus}))];
        site(FOUR_CPUS_A_POD, &objects).waste().remove(0).detail
    };
    assert!(detail(26).starts_with("One-slot tasks of pool `default` cannot use these GPUs: "));
    assert!(detail(26).ends_with("One task of 8 slots still fits on this node."));
    let cordoned = [
        gpu_node("a").with("spec.unschedulable", true),
        gpus("t/x", "a", 1),
    ];
    assert_eq!(
        site("", &cordoned).waste()[0].detail,
        "The node takes no new pods: cordoned."
    );
    assert!(!detail(31).contains("still fits"));
}

#[test]
fn the_pools_say_what_is_not_loaded() {
    let two_managers = "resource_manager: {type: kubernetes, name: east, max_slots_per_pod: 8}
additional_resource_managers:
  - resource_manager: {type: kubernetes, name: west, max_slots_per_pod: 8, kubeconfig_path: /west}
    resource_pools: [{pool_name: far}]";
    let mut site = Site::default();
    site.load_config(two_managers);
    assert_eq!(site.pools().not_loaded(None), Some(NotLoaded::Cluster));
    site.load_cluster(&list(&[gpu_node("a")]), Some("east"));
    assert_eq!(site.pools().not_loaded(None), Some(NotLoaded::Pods));
    site.load_cluster(&list(&[gpus("t/x", "a", 1)]), Some("east"));
    let pools = site.pools();
    assert_eq!(pools.not_loaded(None), None);
    assert_eq!(pools.not_loaded(Some("west")), Some(NotLoaded::Cluster));
    assert_eq!(
        pools.left_out(),
        ["Cluster `west` is left out, because it is not loaded."]
    );
}
