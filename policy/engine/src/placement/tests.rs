use super::*;
use crate::Destination;
use crate::testing::*;
use slotwise_api::Settings;

/// An `Outcome`, reduced to values that can be compared.
#[derive(Debug, PartialEq)]
enum Summary {
    Starts,
    Preempts(Vec<String>),
    WaitsFor(Vec<String>),
    NeedsNewNodes,
    TooLarge { asked: i64, most: i64 },
    TooFewNodes { at_best: i64 },
    Crowded { at_best: i64 },
    Unmatched(Mismatch),
    Untolerated { nodes: usize },
    Other(String),
}

use Summary::*;

fn names(pods: &[Arc<Pod>]) -> Vec<String> {
    let mut names: Vec<String> = pods.iter().map(|pod| pod.name.clone()).collect();
    names.sort();
    names
}

fn summary(placement: &Placement<'_>) -> Summary {
    match &placement.outcome {
        Outcome::Starts => Starts,
        Outcome::Preempts(victims) => Preempts(names(victims)),
        Outcome::Waits { blockers, .. } => WaitsFor(names(blockers)),
        Outcome::NeedsNewNodes => NeedsNewNodes,
        Outcome::Never(reasons) => match *reasons.as_slice() {
            [Unschedulable::TooLarge { asked, most, .. }] => TooLarge { asked, most },
            [Unschedulable::TooFewNodes { at_best }] => TooFewNodes { at_best },
            [Unschedulable::Crowded { at_best }] => Crowded { at_best },
            [Unschedulable::Unmatched(mismatch)] => Unmatched(mismatch),
            [Unschedulable::Untolerated { nodes, .. }] => Untolerated { nodes },
            _ => Other(format!("{reasons:?}")),
        },
        other => Other(format!("{other:?}")),
    }
}

/// Places one group of pod sets, each with its number of copies, and reads each set's placement.
fn place<T>(objects: &[Value], sets: &[(Value, i64)], read: fn(&Placement<'_>) -> T) -> Vec<T> {
    let (cluster, settings) = (cluster(objects), Settings::default());
    let destination = Destination::new(&settings, "default", Some(&cluster));
    let pods: Vec<(PodInfo, i64)> = sets
        .iter()
        .map(|(pod, count)| (submit(pod), *count))
        .collect();
    let sets: Vec<Replicas<'_>> = pods
        .iter()
        .map(|(pod, count)| Replicas::of(pod, *count))
        .collect();
    let group = PodGroup {
        sets: &sets,
        ends: false,
    };
    let placements = Placer::new(&cluster, destination, &[]).place(group);
    placements.iter().map(read).collect()
}

/// Node `a` has 2 free GPUs, and node `b` has 3.
fn busy_cluster() -> Vec<Value> {
    vec![
        node("a"),
        node("b"),
        pod("low").on("a").gpus(4),
        pod("small").on("a").gpus(2).with("spec.priority", 5),
        pod("high").on("b").gpus(5).with("spec.priority", 100),
    ]
}

#[test]
fn one_set_starts_waits_or_never_runs() {
    let gpus = |count| pod("new").gpus(count);
    let urgent = |count| gpus(count).with("spec.priority", 10);
    let cases = [
        ("fits on one node", gpus(3), 1, Starts),
        ("fills both nodes", gpus(1), 5, Starts),
        (
            "waits for the fewest pods",
            gpus(8),
            1,
            WaitsFor(vec!["high".into()]),
        ),
        (
            "waits for every pod",
            gpus(8),
            2,
            WaitsFor(vec!["high".into(), "low".into(), "small".into()]),
        ),
        (
            "preempts the lowest priority",
            urgent(4),
            1,
            Preempts(vec!["low".into()]),
        ),
        (
            "preempts two pods",
            urgent(8),
            1,
            Preempts(vec!["low".into(), "small".into()]),
        ),
        (
            "may not preempt",
            urgent(8).with("spec.preemptionPolicy", "Never"),
            1,
            WaitsFor(vec!["high".into()]),
        ),
        (
            "larger than any node",
            gpus(9),
            1,
            TooLarge { asked: 9, most: 8 },
        ),
        ("too many copies", gpus(5), 3, TooFewNodes { at_best: 2 }),
        (
            "selects no node",
            gpus(1).with("spec.nodeSelector.zone", "x"),
            1,
            Unmatched(Mismatch::Selector(0)),
        ),
        (
            "names no node",
            gpus(1).on("gone"),
            1,
            Unmatched(Mismatch::NodeName),
        ),
    ];
    for (case, incoming, count, expected) in cases {
        assert_eq!(
            place(&busy_cluster(), &[(incoming, count)], summary),
            [expected],
            "{case}"
        );
    }
}

#[test]
fn size_comes_before_a_taint_unless_the_pod_needs_the_tainted_devices() {
    let which_reasons_are_sizes = |small: Value| {
        let small = node("small").with("status.allocatable", small);
        let large = node("large").taint("team", "vision", "NoSchedule");
        let resources = json!({"limits": {"cpu": "2", "nvidia.com/gpu": "8"}});
        let containers = json!([{"name": "main", "resources": resources}]);
        let incoming = pod("new").with("spec.containers", containers);
        place(
            &[small, large],
            &[(incoming, 1)],
            |placement| match &placement.outcome {
                Outcome::Never(reasons) => reasons
                    .iter()
                    .map(|it| matches!(it, Unschedulable::TooLarge { .. }))
                    .collect(),
                _ => Vec::new(),
            },
        )
    };
    assert_eq!(
        which_reasons_are_sizes(json!({"cpu": "1", "nvidia.com/gpu": "8", "pods": "9"})),
        [[true, false]]
    );
    assert_eq!(
        which_reasons_are_sizes(json!({"cpu": "1", "pods": "9"})),
        [[false]]
    );
}

#[test]
fn only_lasting_obstacles_make_a_pod_unschedulable() {
    let daemon = pod("daemon")
        .on("a")
        .gpus(1)
        .with("metadata.ownerReferences", json!([{"kind": "DaemonSet"}]));
    let cases = [
        (
            "cordoned",
            vec![node("a").with("spec.unschedulable", true)],
            WaitsFor(vec![]),
        ),
        (
            "not ready",
            vec![node("a").taint("node.kubernetes.io/not-ready", "", "NoSchedule")],
            WaitsFor(vec![]),
        ),
        (
            "tainted",
            vec![node("a").taint("team", "vision", "NoSchedule")],
            Untolerated { nodes: 1 },
        ),
        (
            "a DaemonSet holds a GPU",
            vec![node("a"), daemon],
            TooLarge { asked: 8, most: 7 },
        ),
    ];
    for (case, objects, expected) in cases {
        assert_eq!(
            place(&objects, &[(pod("new").gpus(8), 1)], summary),
            [expected],
            "{case}"
        );
    }
}

#[test]
fn sets_of_one_group_compete_for_nodes() {
    let nodes = [node("a"), node("b")];
    let set = |gpus, count| (pod("new").gpus(gpus), count);
    let only_on_a = (
        pod("new")
            .gpus(8)
            .with("spec.nodeSelector", json!({HOSTNAME: "a"})),
        1,
    );
    // Each result is a set's outcome, and whether the set needs one arrangement.
    let cases = [
        (
            "side by side",
            [set(4, 2), set(4, 2)],
            [(Starts, false), (Starts, false)],
        ),
        (
            "only if the small pods take different nodes",
            [set(5, 2), set(3, 2)],
            [(Starts, true), (Starts, false)],
        ),
        (
            "rearranged",
            [set(8, 1), only_on_a],
            [(Starts, true), (Starts, true)],
        ),
        (
            "too much together",
            [set(5, 2), set(4, 1)],
            [(Starts, false), (Crowded { at_best: 0 }, false)],
        ),
    ];
    for (case, sets, expected) in cases {
        let found = place(&nodes, &sets, |each| {
            (summary(each), each.needs_one_arrangement)
        });
        assert_eq!(found, expected, "{case}");
    }
}

#[test]
fn a_quota_limits_the_copies() {
    // The namespace's pods already use 11 GPUs. Each case has the quota's limit, the copies that it
    // allows, and the pods that must end.
    let cases = [
        (15, 4, vec![]),
        (13, 2, vec!["high"]),
        (8, 0, vec!["high", "low"]),
    ];
    for (hard, copies, blockers) in cases {
        let mut objects = busy_cluster();
        let quota = namespaced("v1", "ResourceQuota", "gpus");
        objects.push(quota.with("spec.hard", json!({"requests.nvidia.com/gpu": hard})));
        let found = place(&objects, &[(pod("new").gpus(1), 3)], |each| {
            (each.quota_check.copies, names(&each.quota_check.blockers))
        });
        let blockers = blockers.into_iter().map(String::from).collect();
        assert_eq!(found, [(Some(copies), blockers)], "{hard}");
    }
}

#[test]
fn an_autoscaler_adds_nodes_up_to_its_limit() {
    let max_size = json!({"machine.openshift.io/cluster-api-autoscaler-node-group-max-size": "3"});
    let machine_set = namespaced("machine.openshift.io/v1beta1", "MachineSet", "gpu")
        .with("metadata.annotations", max_size)
        .with("spec.replicas", 1);
    let objects = [node("gpu-1"), machine_set];
    // Each result is the outcome, and the number of copies on new nodes.
    let cases = [
        (1, (Starts, 0)),
        (2, (NeedsNewNodes, 1)),
        (3, (NeedsNewNodes, 2)),
        (4, (TooFewNodes { at_best: 1 }, 2)),
    ];
    for (count, expected) in cases {
        let found = place(&objects, &[(pod("new").gpus(8), count)], |each| {
            (summary(each), each.growth.pods())
        });
        assert_eq!(found, [expected], "{count}");
    }
}
