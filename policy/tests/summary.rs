//! Physical GPUs.

use crate::common::*;
use fastrand::Rng;
use serde_json::{Value, json};
use slotwise_policy::{GpuQuery, GpuState, Gpus, Site};

const GPU: &str = "nvidia.com/gpu";

fn offering(name: &str, labels: Value, devices: Value) -> Value {
    let mut node = node(name, 0, labels);
    for (resource, count) in devices.as_object().unwrap() {
        node["status"]["allocatable"][resource] = count.clone();
    }
    node["status"]["capacity"] = node["status"]["allocatable"].clone();
    node
}

/// A node with this many cards, in one of the ways to offer them, with its ResourceSlice if it needs one.
fn with_cards(name: &str, cards: i64, way: usize) -> Vec<Value> {
    let labels = |product: &str, count: i64| json!({"nvidia.com/gpu.product": product, "nvidia.com/gpu.count": count.to_string()});
    let mut node = match way {
        0 => offering(name, labels("H100", cards), json!({GPU: cards})),
        1 => offering(
            name,
            labels("A100", cards),
            json!({"nvidia.com/mig-3g.40gb": cards, "nvidia.com/mig-1g.10gb": 3 * cards}),
        ),
        2 => offering(
            name,
            labels("A100-MIG-2g.20gb", 3 * cards),
            json!({GPU: 3 * cards}),
        ),
        3 => offering(name, labels("L4-SHARED", cards), json!({GPU: 3 * cards})),
        4 => offering(name, labels("T4", cards), json!({GPU: 10 * cards})),
        5 => offering(name, labels("H100", cards), json!({})),
        _ => offering(name, json!({}), json!({})),
    };
    match way {
        3 => node["metadata"]["labels"]["nvidia.com/gpu.replicas"] = json!("3"),
        4 => {
            node["metadata"]["annotations"] = json!({"hami.io/node-nvidia-register": json!(vec![json!({}); cards as usize]).to_string()})
        }
        _ => {}
    }
    let device = |number| json!({"name": format!("gpu-{number}"), "attributes": {"productName": {"string": "B200"}}});
    let devices: Vec<Value> = (0..if way == 6 { cards } else { 0 }).map(device).collect();
    let slice = json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": name},
        "spec": {"driver": "gpu.nvidia.com", "nodeName": name, "devices": devices, "pool": {"name": name, "generation": 1, "resourceSliceCount": 1}}});
    vec![node, slice]
}

fn claiming(name: &str, node: &str, device: usize) -> Vec<Value> {
    let mut pod = pod(name, node, json!({}));
    pod["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimName": name}]);
    let result = json!({"request": "gpu", "driver": "gpu.nvidia.com", "pool": node, "device": format!("gpu-{device}")});
    let claim = json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": {"name": name, "namespace": "team"},
        "status": {"allocation": {"devices": {"results": [result]}}, "reservedFor": [{"resource": "pods", "name": name}]}});
    vec![pod, claim]
}

fn crashing(mut pod: Value) -> Value {
    pod["status"] = json!({"phase": "Running", "containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]});
    pod
}

#[test]
fn a_slice_counts_as_its_fraction_of_a_card() {
    let asking = |resource: &str| vec![pod("x", "a", json!({resource: 1}))];
    for (way, holder, model, working, stranded) in [
        (0, asking(GPU), "H100", 1.0, 0.0),
        (1, asking("nvidia.com/mig-3g.40gb"), "A100", 0.43, 0.28),
        (2, asking(GPU), "A100", 0.29, 0.28),
        (3, asking(GPU), "L4", 0.33, 0.0),
        (4, asking(GPU), "T4", 0.1, 0.0),
        (6, claiming("x", "a", 1), "B200", 1.0, 0.0),
    ] {
        let summary = site("", &[with_cards("a", 2, way), holder].concat()).summary(None);
        let gpus = summary.gpus.rounded();
        assert_eq!(
            (summary.models[0].model.as_str(), gpus.total, gpus.working),
            (model, 2.0, working),
            "way {way}"
        );
        assert!(
            (gpus.stranded - stranded).abs() < 0.011,
            "way {way}: {gpus:?}"
        );
        assert_eq!(summary.teams[0].gpus, summary.gpus.working);
    }
}

#[test]
fn the_total_is_the_number_of_cards_however_they_are_divided_or_named() {
    let found = |product: &str, count: i64, replicas: i64| json!({"nvidia.com/gpu.product": product, "nvidia.com/gpu.count": count.to_string(), "nvidia.com/gpu.replicas": replicas.to_string()});
    let shared = "nvidia.com/gpu.shared";
    for (labels, devices, cards, unhealthy) in [
        (found("A100-MIG-1g.10gb", 56, 1), json!({GPU: 56}), 8.0, 0.0),
        (found("A100-MIG-1g.20gb", 32, 1), json!({GPU: 32}), 8.0, 0.0),
        (found("A100-MIG-2g.20gb", 24, 1), json!({GPU: 24}), 8.0, 0.0),
        (found("A100-MIG-3g.40gb", 16, 1), json!({GPU: 16}), 8.0, 0.0),
        (found("A100-MIG-4g.40gb", 8, 1), json!({GPU: 8}), 8.0, 0.0),
        (
            found("A100-MIG-1c.3g.40gb", 48, 1),
            json!({GPU: 48}),
            8.0,
            0.0,
        ),
        (found("A30-MIG-2g.12gb", 8, 1), json!({GPU: 8}), 4.0, 0.0),
        (
            found("A100-MIG-1g.10gb-SHARED", 56, 2),
            json!({GPU: 112}),
            8.0,
            0.0,
        ),
        (
            found("A100-MIG-1g.5gb", 7, 2),
            json!({shared: 14}),
            1.0,
            0.0,
        ),
        (found("A100-MIG-3g.40gb", 16, 1), json!({}), 8.0, 8.0),
        (
            json!({"cloud.google.com/gke-gpu-partition-size": "3g.20gb"}),
            json!({GPU: 16}),
            8.0,
            0.0,
        ),
        (
            json!({"karpenter.k8s.aws/instance-gpu-count": "1"}),
            json!({GPU: 10}),
            1.0,
            0.0,
        ),
        (
            found("Tesla-T4", 4, 4),
            json!({GPU: 3, shared: 4}),
            4.0,
            0.0,
        ),
        (
            found("NVIDIA-A100-SXM4-80GB", 8, 1),
            json!({"nvidia.com/a100": 8}),
            8.0,
            0.0,
        ),
        (
            found("NVIDIA-A10", 4, 1),
            json!({"nvidia.com/GA102GL_A10": 4}),
            4.0,
            0.0,
        ),
        (
            found("Tesla-T4", 2, 1),
            json!({"volcano.sh/vgpu-number": 20}),
            2.0,
            0.0,
        ),
        (
            found("NVIDIA-H100", 8, 1),
            json!({"nvidia.com/mlnxnics": 8}),
            8.0,
            8.0,
        ),
    ] {
        let objects = [
            offering("a", labels.clone(), devices),
            pod("web", "a", json!({})),
        ];
        let gpus = site("", &objects).summary(None).gpus;
        assert_eq!((gpus.total, gpus.unhealthy), (cards, unhealthy), "{labels}");
    }
}

#[test]
fn more_gpus_than_the_label_counts_are_a_gap() {
    let node = offering("a", json!({"nvidia.com/gpu.count": "2"}), json!({GPU: 8}));
    let summary = site("", &[node, pod("web", "a", json!({}))]).summary(None);
    assert_eq!(summary.gaps[0].code, "unknown-count");
}

#[test]
fn claimed_gpus_are_not_called_unhealthy_for_lack_of_resource_slices() {
    let user = claiming("user", "a", 0)
        .into_iter()
        .find(|it| it["kind"] == "Pod")
        .unwrap();
    let summary = site("", &[with_cards("a", 4, 5).remove(0), user]).summary(None);
    assert_eq!(
        (summary.usage_known, summary.gaps[0].code.as_str()),
        (false, "no-slices")
    );
}

#[test]
fn every_state_has_its_nodes_or_workloads() {
    let mut nodes =
        ["busy", "short", "cordoned", "broken"].map(|name| with_cards(name, 8, 0).remove(0));
    nodes[2]["spec"]["unschedulable"] = json!(true);
    nodes[3]["status"]["allocatable"][GPU] = json!(7);
    let holder = |name, node| pod(name, node, json!({GPU: 2, "cpu": 4}));
    let pods = [
        holder("x", "busy"),
        crashing(holder("y", "busy")),
        holder("z", "cordoned"),
        pod("etl", "short", json!({"cpu": 27})),
    ];
    let site = site("", &[nodes, pods].concat());
    let summary = site.summary(None);
    assert_eq!(
        summary.gpus,
        Gpus::from_parts(32.0, [4.0, 2.0, 12.0, 7.0, 6.0, 1.0])
    );
    assert_eq!(summary.models[0].usual_pod.description, "2 GPUs and 4 CPUs");
    let reasons = |state| {
        let rows = site
            .explain_gpus(&GpuQuery {
                state: Some(state),
                ..GpuQuery::default()
            })
            .into_iter();
        rows.map(|row| format!("{} {}: {}", row.gpus, row.nodes[0], row.reason))
            .collect::<Vec<_>>()
    };
    assert_eq!(reasons(GpuState::Stuck), ["2 busy: CrashLoopBackOff"]);
    assert_eq!(
        reasons(GpuState::Stranded),
        [
            "6 short: Too little CPU for a pod of the usual size",
            "1 broken: Too few GPUs for a pod of the usual size"
        ]
    );
}

#[test]
fn without_pods_the_summary_says_that_held_gpus_look_free() {
    let summary = site("", &with_cards("a", 2, 0)).summary(None);
    assert_eq!(
        (summary.usage_known, summary.gaps[0].code.as_str()),
        (false, "no-pods")
    );
}

fn random_objects(random: &mut Rng, cards: &mut [i64; 4]) -> (&'static str, Vec<Value>) {
    let (index, name) = (random.usize(0..4), format!("p{}", random.usize(0..12)));
    let node = format!("n{index}");
    match random.usize(0..8) {
        0 | 1 => {
            cards[index] = random.i64(1..5);
            let mut objects = with_cards(&node, cards[index], random.usize(0..7));
            match random.usize(0..6) {
                0 => objects[0]["spec"]["unschedulable"] = json!(true),
                1 => {
                    objects[0]["spec"]["taints"] =
                        json!([{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}])
                }
                2 => objects[0]["status"]["allocatable"][GPU] = json!(0),
                _ => {}
            }
            ("MODIFIED", objects)
        }
        2 => {
            cards[index] = 0;
            ("DELETED", with_cards(&node, 1, 0))
        }
        3 => ("DELETED", vec![pod(&name, &node, json!({}))]),
        4 => ("MODIFIED", claiming(&name, &node, random.usize(0..4))),
        _ => {
            let resource =
                [GPU, GPU, "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"][random.usize(0..4)];
            let pod = pod(
                &name,
                &node,
                json!({resource: random.i64(1..6), "cpu": random.i64(0..20)}),
            );
            (
                "MODIFIED",
                vec![if random.bool() { crashing(pod) } else { pod }],
            )
        }
    }
}

#[test]
fn the_parts_add_up_to_the_physical_total_after_any_events() {
    let mut seen = [0.0; 6];
    for seed in 0..40 {
        let (mut random, mut site, mut cards) = (Rng::with_seed(seed), Site::default(), [0; 4]);
        for _ in 0..60 {
            let (action, objects) = random_objects(&mut random, &mut cards);
            for object in objects {
                site.apply_event(
                    json!({"type": action, "object": object})
                        .to_string()
                        .as_bytes(),
                    None,
                );
            }
            let summary = site.summary(None);
            assert_eq!(
                summary.gpus.total,
                cards.iter().sum::<i64>() as f64,
                "seed {seed}"
            );
            for gpus in summary
                .models
                .iter()
                .map(|it| it.gpus)
                .chain([summary.gpus, summary.gpus.rounded()])
            {
                let parts = gpus.parts().map(|(_, part)| part);
                assert!(
                    parts.iter().all(|part| *part >= 0.0),
                    "seed {seed}: {gpus:?}"
                );
                assert!(
                    (parts.iter().sum::<f64>() - gpus.total).abs() < 1e-6,
                    "seed {seed}: {gpus:?}"
                );
            }
            let listed: f64 = site
                .explain_gpus(&GpuQuery::default())
                .iter()
                .map(|row| row.gpus)
                .sum();
            assert!((listed - summary.gpus.total).abs() < 1e-6, "seed {seed}");
            for (sum, (_, part)) in seen.iter_mut().zip(summary.gpus.parts()) {
                *sum += part;
            }
        }
        assert_eq!(
            reopened(&site).summary(None).gpus,
            site.summary(None).gpus,
            "seed {seed}"
        );
    }
    assert!(seen.iter().all(|sum| *sum > 50.0), "{seen:?}");
}
