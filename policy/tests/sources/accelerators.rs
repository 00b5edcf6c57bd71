//! Every accelerator gets a pool, in its own unit.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Site, Verdict};

const GPU: &str = "nvidia.com/gpu";

fn loaded(name: &str) -> Site {
    let mut site = Site::default();
    let dump = fixture(&format!("inputs/accelerators/{name}.json"));
    site.load_cluster(dump.as_bytes(), None);
    site
}

fn offering(name: &str, labels: Value, resources: Value) -> Value {
    let mut node = node(name, 0, labels);
    for (resource, amount) in resources.as_object().unwrap() {
        node["status"]["allocatable"][resource] = amount.clone();
    }
    node
}

/// Each pool's name, resource, total and used slots.
fn rows(site: &mut Site) -> Value {
    let pools = site.pools().pools.into_iter();
    Value::from_iter(pools.map(|pool| {
        let slots = pool.slots.unwrap();
        json!([pool.name, pool.resource, slots.total, slots.used])
    }))
}

fn has_code(site: &mut Site, code: &str) -> bool {
    site.pools().diagnostics.iter().any(|it| it.code == code)
}

fn asking(site: &mut Site, containers: &[i64]) -> Verdict {
    let container = |(at, gpus): (usize, &i64)| json!({"name": format!("c{at}"), "image": "x", "resources": {"limits": {GPU: gpus}}});
    let containers = Vec::from_iter(containers.iter().enumerate().map(container));
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "x"}, "spec": {"containers": containers}});
    check(site, &pod.to_string()).verdict
}

#[test]
fn gaudi_tpu_and_neuron_each_get_a_pool_and_are_not_called_gpus() {
    let mut site = loaded("accelerators");
    assert_eq!(
        rows(&mut site),
        json!([
            ["gaudi", "habana.ai/gaudi", 8, 0],
            ["tpu", "google.com/tpu", 4, 4],
            ["trn/neuron", "aws.amazon.com/neuron", 16, 0]
        ])
    );
    let total = site.pools().clusters.remove(0);
    assert_eq!(
        (total.slots.total, total.gpus, total.resource),
        (28, 0, None)
    );
    let parts = total.by_resource.unwrap();
    assert_eq!(
        Vec::from_iter(parts.iter().map(|it| it.slots.total)),
        [16, 4, 8]
    );
    assert!(!has_code(&mut site, "shared-devices"));
}

#[test]
fn amd_partitions_are_slots_under_either_naming_strategy() {
    let mut mixed = loaded("amd-partitions");
    assert_eq!(
        rows(&mut mixed),
        json!([[
            "AMD_Instinct_MI300X_OAM/cpx_nps4",
            "amd.com/cpx_nps4",
            64,
            8
        ]])
    );
    assert!(!has_code(&mut mixed, "gpus-not-advertised"));

    for (mode, parts, model) in [
        ("cpx_nps4", 64, "unlabelled (partition cpx_nps4)"),
        ("spx_nps1", 0, "unlabelled"),
    ] {
        let labels = json!({"amd.com/compute-memory-partition": mode});
        let pools = site("", &[offering("a", labels, json!({"amd.com/gpu": "64"}))]).pools();
        assert_eq!(pools.clusters[0].gpu_parts, parts);
        assert_eq!(pools.pools[0].models[0].name, model);
    }
}

#[test]
fn intel_cards_are_whole_gpus() {
    let mut site = loaded("intel");
    assert_eq!(
        rows(&mut site),
        json!([["gpus/xe", "gpu.intel.com/xe", 4, 2]])
    );
    let total = site.pools().clusters.remove(0);
    assert_eq!((total.gpus, total.gpu_parts), (4, 0));
    assert!(!has_code(&mut site, "shared-devices"));
}

#[test]
fn a_neuron_device_counts_once_however_it_is_requested() {
    let (device, core) = ("aws.amazon.com/neuron", "aws.amazon.com/neuroncore");
    let items = [
        offering("a", json!({}), json!({device: "16", core: "32"})),
        pod("by-device", "a", json!({device: "1"})),
        pod("by-core", "a", json!({core: "3"})),
    ];
    assert_eq!(
        rows(&mut site("", &items)),
        json!([["neuron", device, 16, 3]])
    );
}

#[test]
fn an_unknown_extended_resource_is_listed() {
    let fpga = |name| {
        offering(
            name,
            json!({}),
            json!({"example.com/fpga": "2", "hugepages-2Mi": "2Mi", GPU: "1"}),
        )
    };
    let found = site("", &[fpga("a"), fpga("b")]).pools().diagnostics;
    let message = &find(&found, "unknown-resources").message;
    assert!(
        message.ends_with(": `example.com/fpga` (4 on 2 nodes)."),
        "{message}"
    );
}

#[test]
fn accelerators_that_no_configured_pool_counts_are_named() {
    let tpu = offering("t", json!({}), json!({"google.com/tpu": "4"}));
    let found = site(CONFIG, &[tpu]).pools().diagnostics;
    assert_eq!(
        find(&found, "gpus-in-no-pool").message,
        "4 accelerators on node `t` are in no pool."
    );
}

#[test]
fn a_group_whose_device_plugin_is_down_keeps_its_pool_and_loses_its_labelled_gpus() {
    let mut site = loaded("infer");
    let all = rows(&mut site);
    assert!(
        all.as_array()
            .unwrap()
            .contains(&json!(["plugin-down", GPU, 0, 0])),
        "{all}"
    );
    assert_eq!(
        find(&site.pools().diagnostics, "gpus-not-advertised").message,
        "Node `down-1` has 8 GPUs by its labels, but offers none."
    );
    assert!(!has_code(&mut site, "empty-pool"));
    let concerns = site.attention();
    let lost = concerns.iter().find(|it| it.code == "gpus-not-advertised");
    assert_eq!(lost.unwrap().gpus, 8);
}

const HUB: &str = r#"
singleuser:
  storage: {type: none}
  profileList:
    - display_name: CPU
      kubespawner_override: {mem_guarantee: 8G}
    - display_name: Slice
      kubespawner_override: {extra_resource_limits: {nvidia.com/mig-1g.10gb: "1"}}
    - display_name: Four
      kubespawner_override: {cpu_guarantee: 16, extra_resource_limits: {nvidia.com/gpu: "4"}}
"#;

#[test]
fn each_number_of_a_hub_is_in_its_own_unit() {
    let h100 = |name| node(name, 8, json!({"nvidia.com/gpu.product": "H100"}));
    let items = [
        h100("a"),
        h100("b"),
        offering("mig", json!({}), json!({"nvidia.com/mig-1g.10gb": "7"})),
        pod("five", "a", json!({GPU: "5"})),
        pod("one", "b", json!({GPU: "1"})),
    ];
    let mut site = site(HUB, &items);
    // No profile can use the idle GPUs of node `a`, but the inferred pool can.
    assert!(site.waste().iter().all(|it| it.node != "a"));
    let elsewhere = "resource_manager: {type: kubernetes, max_slots_per_pod: 8}\ntask_container_defaults: {gpu_pod_spec: {spec: {nodeSelector: {a: b}}}}";
    let waste = crate::common::site(&format!("{elsewhere}\n---{HUB}"), &items).waste();
    let says = "The smallest task of pool `Four` has 4 slots, and cannot use these GPUs";
    assert!(waste.iter().any(|it| it.detail.starts_with(says)));
    let pools = site.pools();
    assert_eq!(
        value(&pools.pools[0].models),
        json!([{"name": "8Gi of memory", "slots": 48.0}])
    );
    let four = &pools.pools[2];
    let slots = four.slots.unwrap();
    assert_eq!(
        (slots.total, slots.used, slots.free, slots.stranded),
        (16, 6, 4, 6)
    );
    assert_eq!(four.offerings.as_ref().unwrap()[0].notebooks, 1);
    let total = &pools.clusters[0];
    assert_eq!(total.resource, None);
    let parts = total.by_resource.iter().flatten();
    assert_eq!(
        Vec::from_iter(parts.map(|it| (it.resource.as_str(), it.slots.total))),
        [(GPU, 16), ("nvidia.com/mig-1g.10gb", 7)]
    );
}

#[test]
fn gke_gives_several_mps_shares_only_on_a_node_with_one_gpu() {
    let labels = json!({"cloud.google.com/gke-gpu-sharing-strategy": "mps", "cloud.google.com/gke-max-shared-clients-per-gpu": "4"});
    for (shares, verdict) in [(4, Verdict::Fits), (8, Verdict::Never)] {
        let items = [
            node("a", shares, labels.clone()),
            pod("dns", "a", json!({})),
        ];
        assert_eq!(asking(&mut site("", &items), &[2]), verdict);
    }
}

#[test]
fn hami_gives_a_container_one_share_of_each_card() {
    let text = "GPU-1,10,24576,100,NVIDIA-A10,0,true:GPU-2,10,24576,100,NVIDIA-A10,0,true:";
    let list = r#"[{"id":"GPU-1","count":10},{"id":"GPU-2","count":10}]"#;
    for (register, three_shares) in [
        (text, Verdict::Never),
        (list, Verdict::Never),
        ("[unreadable", Verdict::Fits),
    ] {
        let mut shared = node("a", 20, json!({}));
        shared["metadata"]["annotations"] = json!({"hami.io/node-nvidia-register": register});
        let mut site = site("", &[shared, pod("dns", "a", json!({}))]);
        assert!(!site.snapshot("").collect::<String>().contains("GPU-1"));
        for site in [&mut reopened(&site), &mut site] {
            assert_eq!(asking(site, &[2, 2]), Verdict::Fits);
            assert_eq!(asking(site, &[3]), three_shares, "{register}");
            let largest = site.pools().pools[0].largest.unwrap().in_one_pod;
            assert_eq!(largest == 2, three_shares == Verdict::Never);
        }
    }
}

/// Node `a` has 8 Gaudis, of which a pod holds 6. Node `t` has 4 TPUs.
fn gaudis_and_tpus() -> Site {
    let objects = [
        offering("a", json!({}), json!({"habana.ai/gaudi": "8"})),
        offering("t", json!({}), json!({"google.com/tpu": "4"})),
        pod("user", "a", json!({"habana.ai/gaudi": "6"})),
    ];
    site("", &objects)
}

#[test]
fn every_view_counts_a_pods_gaudis_as_other_devices() {
    let mut site = gaudis_and_tpus();
    assert_eq!(site.teams(None, None)[0].other_devices, 6);
    let held = site.explain_node("a", None).unwrap().pods.remove(0);
    assert_eq!((held.slots, held.other_devices), (0.0, Some(6)));
    let plan = site.plan(r#"{"drain": ["a"]}"#);
    assert_eq!(plan.displaced[0].other_devices, Some(6));
}

#[test]
fn a_node_says_that_its_capacity_is_missing() {
    let mut whole = node("whole", 8, json!({}));
    whole["status"]["capacity"] = whole["status"]["allocatable"].clone();
    let mut site = site("", &[whole, node("trimmed", 8, json!({}))]);
    let missing =
        ["whole", "trimmed"].map(|name| site.explain_node(name, None).unwrap().capacity_missing);
    assert_eq!(missing, [None, Some(true)]);
}

#[test]
fn other_vendors_are_named_only_if_no_node_has_the_requested_resource() {
    let message = |resource: &str| {
        let container = json!({"name": "c", "image": "x", "resources": {"limits": {resource: 8}}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "x"}, "spec": {"containers": [container]}});
        let report = check(&mut gaudis_and_tpus(), &pod.to_string());
        find(&report.diagnostics, "request-too-large")
            .message
            .clone()
    };
    assert_eq!(
        message("google.com/tpu"),
        "The pod requests 8 `google.com/tpu`, but the largest node that the pod can use has 4."
    );
    assert!(message(GPU).ends_with("accelerators as `google.com/tpu` and `habana.ai/gaudi`."));
}
