//! Where the slots went.

mod why;

use crate::common::*;
use serde_json::json;

#[test]
fn a_pool_accounts_for_every_slot() {
    let mut objects = cluster();
    objects[0]["spec"]["unschedulable"] = json!(true);
    objects[5] = pod("big", "a-1", json!({"nvidia.com/gpu": 3}));
    objects[5]["metadata"]["labels"] = json!({"determined.ai/user": "u-1"});
    let mut waiting = pod("next", "", json!({"nvidia.com/gpu": 4}));
    waiting["spec"]["tolerations"] = json!([{"operator": "Exists", "key": "team"}]);
    objects.extend([pod("etl", "a-2", json!({"cpu": 27})), waiting]);
    let mut site = site(CONFIG, &objects);
    let detail = value(&site.explain_pool("a100", None, Some("zone")));
    assert_eq!(
        detail["pool"]["slots"],
        json!({"total": 16, "used": 9, "free": 1, "stranded": 1, "offline": 5})
    );
    assert_eq!(
        detail["pool"]["largest"],
        json!({"inOnePod": 2, "inSeveralPods": 0})
    );
    assert_eq!(
        detail["stranded"],
        json!([{"name": "not enough `cpu`", "slots": 1.0}])
    );
    assert_eq!(
        (&detail["nodes"][0]["cause"], &detail["groups"][1]["value"]),
        (&json!("cordoned"), &json!("west"))
    );
    assert_eq!(
        (&detail["byUser"], &detail["byNamespace"][0]["slots"]),
        (&json!([{"name": "u-1", "slots": 3.0}]), &json!(9.0))
    );
    // The pod has no selector, so it also fits on a node outside the pool.
    assert_eq!(detail["pending"][0]["reason"], site.pending()[0].summary);
    assert_eq!(site.pending()[0].verdict, slotwise_policy::Verdict::Fits);
}

#[test]
fn a_node_says_what_decides_each_pool() {
    let pools = value(&site(CONFIG, &cluster()).explain_node("a-1", None))["pools"].take();
    assert_eq!(
        pools[0]["reasons"],
        json!([
            "the node has `model=a100`",
            "the pool tolerates `team=ml:NoSchedule`"
        ])
    );
    assert_eq!(
        pools[1]["reasons"],
        json!([
            "the pod does not tolerate the taint `team=ml:NoSchedule`",
            "the pool's affinity requires `model In [t4]`, but the node has `a100`"
        ])
    );
}

#[test]
fn overlapping_pools_count_each_node_once() {
    let mut site = site(CONFIG, &cluster());
    assert_eq!(
        site.overlap()
            .iter()
            .map(|pool| (pool.own, pool.shared, pool.with.len()))
            .collect::<Vec<_>>(),
        [(16, 0, 0), (0, 4, 1), (0, 4, 1)]
    );
    assert_eq!(
        value(&site.pools().clusters[0].slots),
        json!({"total": 20, "used": 14, "free": 6, "stranded": 0, "offline": 0})
    );
}

#[test]
fn waste() {
    let mut sick = node("sick", 3, json!({}));
    sick["status"]["capacity"] = json!({"nvidia.com/gpu": 4});
    let mut split = node("split", 0, json!({}));
    split["status"]["allocatable"]["nvidia.com/mig-1g.5gb"] = json!(7);
    let sliced = node(
        "sliced",
        8,
        json!({"nvidia.com/gpu.product": "T4-SHARED", "nvidia.com/gpu.replicas": "4"}),
    );
    let more = vec![
        sick,
        split,
        sliced,
        pod("over", "sick", json!({"nvidia.com/gpu": 4})),
        node("bare", 0, json!({"cloud.google.com/gke-accelerator": "l4"})),
    ];
    let mut site = site(CONFIG, &[cluster(), more].concat());
    let rows: Vec<String> = site
        .waste()
        .iter()
        .map(|row| format!("{} {} {}", row.node, row.code, row.devices))
        .collect();
    let expected = [
        "bare gpus-not-advertised 0",
        "sick capacity-above-allocatable 1",
        "sick overcommitted 1",
        "sliced shared-devices 8",
        "split shared-devices 7",
        "t-2 gpus-in-no-pool 4",
    ];
    assert_eq!(rows, expected);
    assert_eq!(
        site.pools().pools[2].models[0].name,
        "T4-SHARED (time slice, 4 per GPU)"
    );
}

#[test]
fn a_diff_leaves_the_config_in_place() {
    let mut site = site(CONFIG, &cluster());
    let diff = site.diff(
        &CONFIG
            .replace("model: a100", "zone: east")
            .replace("pool_name: t4", "pool_name: small"),
    );
    let rows: Vec<String> = diff
        .pools
        .iter()
        .map(|pool| {
            format!(
                "{} {} +{:?} -{:?}",
                pool.name, pool.changed, pool.gained, pool.lost
            )
        })
        .collect();
    assert_eq!(
        rows,
        [
            r#"a100 true +["t-1"] -["a-2"]"#,
            r#"small true +["t-1"] -[]"#,
            "cpu false +[] -[]",
            r#"t4 true +[] -["t-1"]"#
        ]
    );
    assert_eq!(site.config(), CONFIG);
}
