//! `nvidia.com/gpu`, served by a DeviceClass.

use super::*;

const DETERMINED: &str = "resource_manager: {type: kubernetes, max_slots_per_pod: 4}";

fn serving_class(name: &str, expression: &str) -> Value {
    let spec =
        json!({"selectors": selectors(expression), "extendedResourceName": "nvidia.com/gpu"});
    object("DeviceClass", name, spec)
}

fn at_version(mut node: Value, version: &str) -> Value {
    node["status"]["nodeInfo"] = json!({"kubeletVersion": version});
    node
}

pub fn served(version: &str, more: &[Value]) -> Vec<Value> {
    let mut all = vec![serving_class("gpu", "true")];
    all.extend(["a", "b"].map(|name| at_version(node(name, 0, json!({})), version)));
    all.extend_from_slice(more);
    objects(&all)
}

/// A running pod that requested one `nvidia.com/gpu`, and the claim that the scheduler made for it.
pub fn limit_holder(name: &str, node: &str, gpu: usize) -> [Value; 2] {
    let [_, claim] = holder(name, node, gpu);
    let mut user = pod(name, node, json!({"nvidia.com/gpu": 1}));
    user["status"] = json!({"extendedResourceClaimStatus": {"resourceClaimName": name,
        "requestMappings": [{"resourceName": "nvidia.com/gpu"}]}});
    [user, claim]
}

#[test]
fn a_limit_fits_waits_or_never_runs() {
    let mut site = site("", &served("v1.36.3", &limit_holder("first", "a", 0)));
    let fits = check(&mut site, &plugin_pod(1));
    assert_eq!(
        (fits.verdict, fits.capacity, assumed(&fits)),
        (Verdict::Fits, Some(5), vec![])
    );
    let waits = check(&mut site, &plugin_pod(4));
    assert_eq!(
        (waits.verdict, waits.blockers[0].name.as_str()),
        (Verdict::Waits, "first")
    );
    assert_eq!(
        check(&mut site, &plugin_pod(5)).summary,
        "Pod `train` cannot start: no node that the pod can use has 5 devices of DeviceClass `gpu`, which the pod's `nvidia.com/gpu` needs."
    );
}

#[test]
fn a_device_counts_once_however_it_is_requested() {
    let mut more = limit_holder("second", "a", 1).to_vec();
    more.push(at_version(node("plugin", 2, json!({})), "v1.36.3"));
    let loaded = site(DETERMINED, &served("v1.36.3", &more));
    for mut site in [reopened(&loaded), loaded] {
        assert_eq!(
            slots(&mut site),
            json!({"total": 8, "used": 2, "free": 6, "stranded": 0, "offline": 0})
        );
        assert_eq!(site.teams(None, None)[0].gpus, 2);
        assert_eq!(check(&mut site, &plugin_pod(2)).nodes, ["a", "b", "plugin"]);
        let rows = site.explain_node("a", None).unwrap().resources;
        let gpus = rows.iter().filter(|row| row.name.contains("gpu"));
        assert_eq!(
            Vec::from_iter(gpus.map(|row| (row.allocatable, row.requested))),
            [(4.0, 2.0)]
        );
    }
}

#[test]
fn an_inferred_pool_counts_a_limit_once() {
    let mut all = served("v1.36.3", &limit_holder("first", "a", 0));
    all.push(object("DeviceClass", DRIVER, json!({})));
    let mut only_a = all.clone();
    only_a.retain(|object| object["metadata"]["name"] != "b");
    let pools = site("", &only_a).pools();
    assert_eq!(pools.pools[0].largest.as_ref().unwrap().in_one_pod, 3);
    assert_eq!(
        slots(&mut site("", &all)),
        json!({"total": 6, "used": 1, "free": 5, "stranded": 0, "offline": 0})
    );
}

#[test]
fn a_gate_that_is_off_by_default_is_assumed_until_a_pod_shows_it() {
    let on = |more: &[Value]| check(&mut site("", &served("v1.34.3", more)), &plugin_pod(1));
    assert_eq!(
        (on(&[]).verdict, assumed(&on(&[]))),
        (Verdict::Fits, vec!["device-feature"])
    );
    assert_eq!(
        assumed(&on(&limit_holder("first", "a", 0))),
        [] as [&str; 0]
    );
}

#[test]
fn the_newest_class_serves_the_resource() {
    let mut all = served("v1.36.3", &[]);
    all.retain(|object| object["kind"] != "DeviceClass");
    for (name, model, year) in [("old", "A100", 2025), ("recent", "T4", 2026)] {
        let mut class = serving_class(
            name,
            &format!("device.attributes['{DRIVER}'].model == '{model}'"),
        );
        class["metadata"]["creationTimestamp"] = json!(format!("{year}-01-01T00:00:00Z"));
        all.push(class);
    }
    assert_eq!(check(&mut site("", &all), &plugin_pod(1)).nodes, ["b"]);
}

#[test]
fn every_class_serves_its_implicit_resource() {
    let manifest =
        plugin_pod(3).replace("nvidia.com/gpu", "deviceclass.resource.kubernetes.io/gpu");
    let report = check(&mut site("", &served("v1.36.3", &[])), &manifest);
    assert_eq!(report.nodes, ["a"], "{}", report.summary);
}

#[test]
fn a_quota_on_the_class_is_an_assumption_for_a_limit() {
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus", "namespace": "team"},
        "spec": {"hard": {"gpu.deviceclass.resource.k8s.io/devices": "1"}}});
    let report = check(&mut site("", &served("v1.36.3", &[quota])), &plugin_pod(1));
    assert_eq!(assumed(&report), ["device-feature"]);
}
