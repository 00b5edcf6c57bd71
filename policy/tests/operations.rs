//! A cluster with no config: inferred pools, Pending pods, teams, plans and moves.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{CheckOptions, Fate, Plan, Site, Verdict, WaitsFor};

fn gpus(name: &str, node: &str, count: i64) -> Value {
    let mut pod = pod(name, node, json!({"nvidia.com/gpu": count}));
    pod["metadata"]["ownerReferences"] = json!([{"kind": "ReplicaSet", "name": name}]);
    pod
}

fn with(mut object: Value, path: [&str; 2], value: Value) -> Value {
    object[path[0]][path[1]] = value;
    object
}

fn plain(name: &str, gpus: i64) -> Value {
    node(name, gpus, json!({"name": name}))
}

fn quota(hard: i64, used: i64) -> Value {
    let amount = |count: i64| json!({"requests.nvidia.com/gpu": count.to_string()});
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus", "namespace": "team"},
           "spec": {"hard": amount(hard)}, "status": {"hard": amount(hard), "used": amount(used)}})
}

fn fates(plan: &Plan) -> Vec<(&str, Fate, Option<&str>)> {
    let each = plan.displaced.iter();
    each.map(|pod| (pod.name.as_str(), pod.fate, pod.to.as_deref()))
        .collect()
}

#[test]
fn pools_are_inferred_from_groups_then_models_and_each_kind_of_device() {
    let grouped =
        json!({"cloud.google.com/gke-nodepool": "train", "nvidia.com/gpu.product": "A100"});
    let mut sliced = node("m-1", 0, json!({"eks.amazonaws.com/nodegroup": "slices"}));
    sliced["status"]["allocatable"]["nvidia.com/mig-1g.10gb"] = json!("7");
    let items = [
        tainted(node("g-1", 8, grouped), "dedicated", "train", "NoSchedule"),
        node("t-1", 4, json!({"nvidia.com/gpu.product": "T4"})),
        sliced,
        plain("c-1", 0),
        gpus("job", "t-1", 1),
    ];
    let mut site = site("", &items);
    let pools = site.pools().pools;
    let mut found: Vec<_> = pools
        .iter()
        .map(|it| (it.name.as_str(), it.inferred, it.slots.unwrap().free))
        .collect();
    found.sort();
    assert_eq!(
        found,
        [
            ("T4", Some(true), 3),
            ("slices/mig-1g.10gb", Some(true), 7),
            ("train", Some(true), 8)
        ]
    );
    site.load_config(CONFIG);
    assert!(
        site.pools()
            .pools
            .iter()
            .all(|pool| pool.inferred.is_none())
    );
}

#[test]
fn pending_pods_that_never_start_come_first_and_a_refusal_with_room_is_not_green() {
    let refused = json!([{"type": "PodScheduled", "status": "False", "message": "0/2 nodes are available: a plugin said no."}]);
    let items = [
        plain("a", 4),
        plain("b", 1),
        gpus("holder", "a", 3),
        gpus("big", "", 4),
        gpus("huge", "", 16),
        with(gpus("odd", "", 1), ["status", "conditions"], refused),
    ];
    let mut site = site("", &items);
    let all = site.pending();
    let found: Vec<_> = all
        .iter()
        .map(|it| (it.name.as_str(), it.verdict))
        .collect();
    assert_eq!(
        found,
        [
            ("huge", Verdict::Never),
            ("odd", Verdict::Valid),
            ("big", Verdict::Waits)
        ]
    );
    assert!(all[1].summary.contains("a plugin said no"));
    assert_eq!(
        (&all[2].waits_for[..], &*all[2].blockers[0].name),
        (&[WaitsFor::Capacity][..], "holder")
    );
    assert_eq!(
        site.explain_pod("team", "odd", None).unwrap().verdict,
        Verdict::Valid
    );
    assert_eq!(site.explain_pod("team", "absent", None), None);
    assert_eq!(reopened(&site).pending(), all);
}

#[test]
fn a_pending_pod_is_not_charged_to_its_quota_again() {
    let mut site = site("", &[plain("a", 4), quota(2, 2), gpus("new", "", 2)]);
    assert_eq!(site.pending()[0].verdict, Verdict::Fits);
}

#[test]
fn teams_go_by_namespace_or_by_label() {
    let labelled = with(
        gpus("one", "a", 3),
        ["metadata", "labels"],
        json!({"project": "llm"}),
    );
    let site = site(
        "",
        &[
            plain("a", 8),
            quota(12, 4),
            labelled,
            gpus("two", "a", 1),
            gpus("next", "", 8),
        ],
    );
    let rows = |group_by| {
        let teams = site.teams(None, group_by).into_iter();
        teams
            .map(|it| format!("{} {} {} {:?}", it.name, it.gpus, it.pending, it.quota))
            .collect::<Vec<_>>()
    };
    assert_eq!(rows(None), ["team 4 8 Some(12)"]);
    assert_eq!(rows(Some("project")), ["llm 3 0 None", "(none) 1 8 None"]);
}

#[test]
fn a_drain_gives_each_pod_its_fate_and_changes_nothing() {
    let items = [
        plain("a", 8),
        plain("b", 2),
        gpus("mobile", "a", 2),
        with(
            gpus("pinned", "a", 1),
            ["spec", "nodeSelector"],
            json!({"name": "a"}),
        ),
        pod("bare", "a", json!({"nvidia.com/gpu": 1})),
        with(
            gpus("daemon", "a", 0),
            ["metadata", "ownerReferences"],
            json!([{"kind": "DaemonSet"}]),
        ),
    ];
    let mut site = site("", &items);
    let before = site.pools();
    let plan = site.plan(r#"{"drain": ["a"]}"#);
    assert_eq!(
        fates(&plan),
        [
            ("pinned", Fate::Pending, None),
            ("bare", Fate::Lost, None),
            ("mobile", Fate::Moves, Some("b"))
        ]
    );
    let after = plan.pools[0].after.unwrap().slots.unwrap();
    assert_eq!((after.used, after.free, after.offline), (2, 0, 8));
    assert_eq!(site.pools(), before);
    assert_eq!(reopened(&site).plan(r#"{"drain": ["a"]}"#), plan);
}

#[test]
fn added_nodes_start_only_as_many_pods_as_they_hold() {
    let mut site = site(
        "",
        &[
            plain("a", 4),
            gpus("holder", "a", 4),
            gpus("first", "", 4),
            gpus("second", "", 4),
        ],
    );
    let started = |site: &mut Site, count: i64| {
        let changes = json!({"add": [{"count": count, "like": "a"}]});
        site.plan(&changes.to_string()).unblocked.len()
    };
    assert_eq!([started(&mut site, 1), started(&mut site, 3)], [1, 2]);
}

#[test]
fn a_bad_plan_is_refused_with_its_cause() {
    let mut site = site("", &[plain("gpu-1", 4), gpus("job", "gpu-1", 1)]);
    let plan = site.plan(r#"{"drain": ["gpu-1", "gpu-7"]}"#);
    assert!(
        find(&plan.diagnostics, "unknown-node")
            .message
            .contains("gpu-7")
    );
    assert!(plan.pools.is_empty() && plan.displaced.is_empty());
    for changes in [
        "[",
        r#"{"drian": []}"#,
        r#"{"add": [{"count": 9999999, "like": "gpu-1"}]}"#,
    ] {
        assert!(
            !errors(&site.plan(changes).diagnostics).is_empty(),
            "{changes}"
        );
    }
}

#[test]
fn the_fewest_pods_move_and_a_bare_pod_never_does() {
    let task = r#"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: b, resources: {limits: {nvidia.com/gpu: 4}}}]}}"#;
    let options = CheckOptions {
        moves: true,
        ..CheckOptions::default()
    };
    let moved = |alone: Value| {
        let items = [
            plain("a", 4),
            plain("b", 4),
            gpus("x", "a", 1),
            gpus("y", "a", 1),
            alone,
        ];
        let found = site("", &items)
            .check(task, &options)
            .rearrangement
            .unwrap();
        found
            .moves
            .iter()
            .map(|pod| format!("{} {}", pod.name, pod.to.as_ref().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(moved(gpus("z", "b", 2)), ["z a"]);
    assert_eq!(
        moved(pod("z", "b", json!({"nvidia.com/gpu": 2}))),
        ["y b", "x b"]
    );
}

#[test]
fn a_search_for_too_many_moves_says_that_it_was_cut_short() {
    let names = (0..1100).map(|index| format!("n{index}"));
    let items = names.flat_map(|name| [plain(&name, 4), gpus(&name, &name, 1)]);
    let mut site = site("", &items.collect::<Vec<_>>());
    let options = CheckOptions {
        moves: true,
        ..CheckOptions::default()
    };
    let mut search = |pods: usize| {
        let container =
            json!({"name": "a", "image": "b", "resources": {"limits": {"nvidia.com/gpu": 4}}});
        let template = json!({"spec": {"restartPolicy": "Never", "containers": [container]}});
        let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"},
                         "spec": {"parallelism": pods, "template": template}});
        site.check(&job.to_string(), &options)
            .rearrangement
            .unwrap()
    };
    assert_eq!(search(3).moves.len(), 3);
    let large = search(1000);
    assert!(large.moves.is_empty() && large.summary.contains("too many ways"));
}

#[test]
fn each_lost_gpu_is_in_the_waste_once_and_the_largest_loss_comes_first() {
    let cordoned = with(plain("off", 8), ["spec", "unschedulable"], json!(true));
    let mut site = site(
        "resource_manager: {type: kubernetes, max_slots_per_pod: 8}\ntask_container_defaults: {gpu_pod_spec: {spec: {containers: [{name: determined-container, resources: {requests: {cpu: 4}}}]}}}",
        &[
            cordoned,
            plain("full", 4),
            pod("etl", "full", json!({"cpu": 31})),
        ],
    );
    let lost: Vec<_> = site
        .attention()
        .into_iter()
        .map(|it| (it.code, it.gpus))
        .collect();
    assert_eq!(
        lost,
        [
            ("gpus-offline".to_owned(), 8),
            ("gpus-stranded".to_owned(), 4)
        ]
    );
    assert_eq!(site.waste().iter().map(|it| it.idle).sum::<i64>(), 12);
    let nodes = site.explain_pool("default", None, None).unwrap().nodes;
    let culprits = nodes
        .into_iter()
        .find(|it| it.name == "full")
        .unwrap()
        .stranded_by
        .unwrap();
    assert_eq!((&*culprits[0].pod, culprits[0].cpu), ("etl", Some(31.0)));
}

#[test]
fn a_snapshot_of_version_2_opens_and_its_plans_say_what_it_lacks() {
    let mut site = Site::default();
    assert_eq!(
        site.load_cluster(fixture("snapshot-v2.json").as_bytes(), None),
        []
    );
    assert_eq!(site.counts()[0].unwrap().free, 2);
    let plan = site.plan(r#"{"drain": ["a-2"]}"#);
    assert_eq!(fates(&plan), [("mid", Fate::Unknown, None)]);
}

/// The summary of a Pending pod that requests 8 GPUs, on nodes of these models with this many GPUs in use.
fn summary_for_8_gpus(nodes: &[(&str, i64)], selector: Value) -> String {
    let mut objects = Vec::new();
    for (number, (model, used)) in nodes.iter().enumerate() {
        let name = format!("n{number}");
        let labels = json!({"nvidia.com/gpu.product": model, "name": name});
        objects.push(node(&name, 8, labels));
        objects.push(pod(
            &format!("on-{name}"),
            &name,
            json!({"nvidia.com/gpu": used}),
        ));
    }
    let mut big = pod("big", "", json!({"nvidia.com/gpu": 8, "cpu": 1}));
    big["spec"]["nodeSelector"] = selector;
    objects.push(big);
    let mut site = site("", &objects);
    let summary = site.pending().remove(0).summary;
    assert_eq!(
        site.explain_pod("team", "big", None).unwrap().summary,
        summary
    );
    let pool = site.explain_pool(nodes[0].0, None, None).unwrap();
    assert_eq!(pool.pending[0].reason, summary);
    summary
}

#[test]
fn a_pod_that_waits_for_scattered_gpus_is_told_the_numbers_in_every_view() {
    const H100: &str = "NVIDIA-H100-80GB-HBM3";
    let nodes = [(H100, 3), (H100, 4), ("NVIDIA-L4", 6)];
    for (selector, free) in [
        (
            json!({"nvidia.com/gpu.product": H100}),
            "9 H100s are free, but at most 5 on any one node.",
        ),
        // The model is named only if the pod can use all of its nodes, and no others.
        (
            json!({"name": "n0"}),
            "Only 5 GPUs are free on the nodes that the pod can use.",
        ),
        (
            json!({}),
            "11 GPUs are free on the nodes that the pod can use, but at most 5 on any one node.",
        ),
    ] {
        let expected = format!("The pod needs 8 GPUs on one node. {free}");
        assert_eq!(summary_for_8_gpus(&nodes, selector), expected);
    }
}
