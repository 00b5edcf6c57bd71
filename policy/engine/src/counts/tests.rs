use super::*;
use crate::testing::*;

/// Counts a pool whose one-slot pod requests 1 GPU and 4 CPUs.
fn count(cluster: &Cluster, pool_pod: Value) -> PoolCounts {
    let pod_info = submit(&pool_pod.requests(json!({"cpu": "4", GPU: 1})));
    let mut counts = PoolCounts::new(
        pod_info,
        Slot {
            resource: Resource::NVIDIA,
            size: 1,
        },
    );
    counts.recount(cluster);
    counts
}

/// Returns the slots in the order: total, used, free, stranded, offline.
fn numbers(counts: &PoolCounts) -> [i64; 5] {
    let slots = counts.slots;
    [
        slots.total,
        slots.used,
        slots.free,
        slots.stranded,
        slots.offline,
    ]
}

#[test]
fn each_slot_is_used_free_stranded_or_offline() {
    let running = |requests: Value| pod("running").on("a").requests(requests);
    let cases = [
        ("idle", vec![node("a")], [8, 0, 8, 0, 0]),
        (
            "3 GPUs in use",
            vec![node("a"), running(json!({GPU: 3}))],
            [8, 3, 5, 0, 0],
        ),
        (
            "CPUs for only 2 slots",
            vec![node("a"), running(json!({"cpu": "22", GPU: 1}))],
            [8, 1, 2, 5, 0],
        ),
        (
            "more GPUs in use than exist",
            vec![node("a"), running(json!({GPU: 9}))],
            [8, 8, 0, 0, 0],
        ),
        (
            "cordoned",
            vec![
                node("a").with("spec.unschedulable", true),
                running(json!({GPU: 3})),
            ],
            [8, 3, 0, 0, 5],
        ),
        (
            "not ready",
            vec![node("a").taint("node.kubernetes.io/not-ready", "", "NoSchedule")],
            [8, 0, 0, 0, 8],
        ),
        (
            "tainted for another team",
            vec![node("a").taint("team", "vision", "NoSchedule")],
            [0; 5],
        ),
        (
            "no GPUs",
            vec![node("a").with("status.allocatable", json!({"cpu": "32", "pods": "110"}))],
            [0; 5],
        ),
    ];
    for (case, objects, expected) in cases {
        assert_eq!(
            numbers(&count(&cluster(&objects), pod("slot"))),
            expected,
            "{case}"
        );
    }
}

#[test]
fn the_pools_pod_decides_which_slots_count() {
    let cluster = cluster(&[
        node("a").label("zone", "x"),
        node("b").label("zone", "x"),
        node("c").label("zone", "y"),
    ]);
    let cases = [
        ("any node", pod("slot"), [24, 0, 24, 0, 0]),
        (
            "zone x",
            pod("slot").with("spec.nodeSelector.zone", "x"),
            [16, 0, 16, 0, 0],
        ),
        (
            "a host port",
            pod("slot").container("ports", json!([{"hostPort": 80}])),
            [24, 0, 3, 21, 0],
        ),
        (
            "one pod for each zone",
            pod("slot")
                .label("app", "slot")
                .pod_term("podAntiAffinity", "slot", "zone"),
            [24, 0, 2, 22, 0],
        ),
    ];
    for (case, pool_pod, expected) in cases {
        assert_eq!(numbers(&count(&cluster, pool_pod)), expected, "{case}");
    }
}

#[test]
fn a_larger_pod_needs_its_slots_on_one_node() {
    let cluster = cluster(&[
        node("a"),
        node("b"),
        pod("first").on("a").gpus(3),
        pod("second").on("b").gpus(6),
    ]);
    let counts = count(&cluster, pod("slot"));
    let largest: Vec<i64> = counts.members.iter().map(|member| member.largest).collect();
    assert_eq!(largest, [5, 2]);
    for (slots, pods) in [(1, 7), (2, 3), (3, 1), (5, 1), (6, 0)] {
        assert_eq!(counts.pods_of(slots, &cluster), pods, "{slots} slots");
    }
}

#[test]
fn counts_follow_changes_without_a_recount() {
    let mut cluster = cluster(&[node("a")]);
    let mut counts = count(&cluster, pod("slot"));
    cluster.take_changes();
    let job = || pod("job").on("a").gpus(3);
    let steps = [
        ("a pod starts", job(), [8, 3, 5, 0, 0]),
        ("a node joins", node("b"), [16, 3, 13, 0, 0]),
        (
            "a node is cordoned",
            node("a").with("spec.unschedulable", true),
            [16, 3, 8, 0, 5],
        ),
        (
            "the pod ends",
            job().with("status.phase", "Succeeded"),
            [16, 0, 8, 0, 8],
        ),
        (
            "a node leaves the pool",
            node("b").taint("team", "vision", "NoSchedule"),
            [8, 0, 0, 0, 8],
        ),
    ];
    for (step, object, expected) in steps {
        put(&mut cluster, &object);
        let changes = cluster.take_changes();
        counts.follow(&cluster, changes.as_ref());
        assert!(!counts.is_outdated(), "{step}");
        assert_eq!(numbers(&counts), expected, "{step}");
    }
    counts.follow(&cluster, None);
    assert!(counts.is_outdated());
}
