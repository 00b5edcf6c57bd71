//! Minimal pods for Kubernetes behaviour that is easy to get wrong. `tests/kubernetes/gates.test.ts` found each of them.

use crate::common::{check, node, site};
use serde_json::{Value, json};
use slotwise_policy::{Report, Verdict};

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"name": name, "namespace": "team"}, "spec": spec})
}

fn check_pod(cluster: &[Value], spec: Value) -> Report {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "task", "namespace": "team"}, "spec": spec});
    check(&mut site("", cluster), &pod.to_string())
}

fn container(name: &str, resources: Value) -> Value {
    json!({"name": name, "image": "app", "resources": resources})
}

/// Returns the verdict for a pod with pod-level `resources`. A LimitRange gives each container a default request
/// of 1 CPU and a default limit of 2.
fn with_defaults(own: Value, containers: &[Value]) -> Verdict {
    let limits =
        json!([{"type": "Container", "default": {"cpu": "2"}, "defaultRequest": {"cpu": "1"}}]);
    let cluster = [
        node("a", 0, json!({})),
        object("LimitRange", "defaults", json!({"limits": limits})),
    ];
    check_pod(
        &cluster,
        json!({"resources": own, "containers": containers}),
    )
    .verdict
}

#[test]
fn a_pods_own_resources_must_hold_its_containers_defaults() {
    let bare = [container("main", json!({}))];
    let verdict = |side: &str, cpu: &str| with_defaults(json!({side: {"cpu": cpu}}), &bare);
    assert_eq!(verdict("requests", "500m"), Verdict::Invalid);
    assert_eq!(verdict("requests", "1"), Verdict::Fits);
    assert_eq!(verdict("limits", "1"), Verdict::Invalid);
    assert_eq!(verdict("limits", "2"), Verdict::Fits);
}

#[test]
fn a_pods_own_request_is_settled_before_its_containers_get_defaults() {
    let containers = [
        container("main", json!({"requests": {"cpu": "1"}})),
        container("bare", json!({})),
    ];
    let limited = |cpu: &str| json!({"limits": {"cpu": cpu}});
    assert_eq!(with_defaults(limited("8"), &containers), Verdict::Invalid);
    // If no container requests CPU, the pod requests its limit of 40, and the node has only 32.
    assert_eq!(
        with_defaults(limited("40"), &containers[1..]),
        Verdict::Never
    );
}

#[test]
fn devices_on_a_node_that_a_volume_rules_out_do_not_stop_the_scheduler() {
    let slice = |node: &str, models: [&str; 2]| {
        let device = |index: usize| json!({"name": format!("gpu-{index}"), "attributes": {"model": {"string": models[index]}}});
        json!({"kind": "ResourceSlice", "metadata": {"name": node},
               "spec": {"driver": "gpu.example.com", "nodeName": node, "devices": [device(0), device(1)],
                        "pool": {"name": node, "generation": 1, "resourceSliceCount": 1}}})
    };
    let all_alike = json!({"requests": [{"name": "gpus", "exactly": {"deviceClassName": "gpu", "allocationMode": "All"}}],
                           "constraints": [{"matchAttribute": "gpu.example.com/model"}]});
    let in_zone = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]}]});
    let cluster = [
        node("mixed", 0, json!({"zone": "a"})),
        node("alike", 0, json!({"zone": "b"})),
        slice("mixed", ["a100", "l4"]),
        slice("alike", ["a100", "a100"]),
        json!({"kind": "DeviceClass", "metadata": {"name": "gpu"}, "spec": {}}),
        object(
            "ResourceClaimTemplate",
            "gpus",
            json!({"spec": {"devices": all_alike}}),
        ),
        json!({"kind": "PersistentVolume", "metadata": {"name": "disk"},
               "spec": {"claimRef": {"namespace": "team", "name": "data"}, "nodeAffinity": {"required": in_zone}}}),
        json!({"kind": "PersistentVolumeClaim",
               "metadata": {"name": "data", "namespace": "team", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
               "spec": {"volumeName": "disk"}, "status": {"phase": "Bound"}}),
    ];
    let mut spec = json!({"containers": [container("main", json!({"claims": [{"name": "gpus"}]}))],
                          "resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "gpus"}]});
    assert_eq!(check_pod(&cluster, spec.clone()).verdict, Verdict::Never);

    spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let report = check_pod(&cluster, spec);
    assert_eq!(report.verdict, Verdict::Fits, "{}", report.summary);
    assert_eq!(report.nodes, ["alike"]);
}

#[test]
fn a_pod_may_repeat_what_the_default_priority_class_sets() {
    let verdict = |is_default: bool, priority: i64| {
        let class = json!({"kind": "PriorityClass", "metadata": {"name": "patient"},
                           "value": 100, "preemptionPolicy": "Never", "globalDefault": is_default});
        let spec = json!({"priority": priority, "preemptionPolicy": "Never", "containers": [container("main", json!({}))]});
        check_pod(&[node("a", 0, json!({})), class], spec).verdict
    };
    assert_eq!(verdict(true, 100), Verdict::Fits);
    assert_eq!(verdict(true, 101), Verdict::Invalid);
    assert_eq!(verdict(false, 100), Verdict::Invalid);
}

#[test]
fn a_containers_app_armor_profile_must_match_its_annotation() {
    let verdict = |annotation: &str| {
        let annotations =
            json!({"container.apparmor.security.beta.kubernetes.io/main": annotation});
        let main = json!({"name": "main", "image": "app", "securityContext": {"appArmorProfile": {"type": "Unconfined"}}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "task", "annotations": annotations},
                         "spec": {"containers": [main]}});
        check(&mut site("", &[]), &pod.to_string()).verdict
    };
    assert_eq!(verdict("runtime/default"), Verdict::Invalid);
    assert_eq!(verdict("unconfined"), Verdict::Valid);
}

#[test]
fn an_unbound_claim_that_is_mounted_twice_needs_two_free_volumes() {
    let volume = |name: &str| {
        json!({"kind": "PersistentVolume", "metadata": {"name": name}, "status": {"phase": "Available"},
               "spec": {"storageClassName": "local", "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}})
    };
    let claim = json!({"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let mut cluster = vec![
        node("a", 0, json!({})),
        json!({"kind": "StorageClass", "metadata": {"name": "local"},
               "provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}),
        object("PersistentVolumeClaim", "data", claim),
        volume("first"),
    ];
    let mounting = |names: &[&str]| {
        let mount = |name| json!({"name": name, "persistentVolumeClaim": {"claimName": "data"}});
        json!({"containers": [container("main", json!({}))], "volumes": Value::from_iter(names.iter().map(mount))})
    };
    assert_eq!(
        check_pod(&cluster, mounting(&["in"])).verdict,
        Verdict::Fits
    );
    let twice = check_pod(&cluster, mounting(&["in", "out"]));
    assert_eq!(twice.verdict, Verdict::Never);
    assert!(
        twice.summary.contains("several volumes name it"),
        "{}",
        twice.summary
    );
    cluster.push(volume("second"));
    assert_eq!(
        check_pod(&cluster, mounting(&["in", "out"])).verdict,
        Verdict::Fits
    );
}

#[test]
fn an_unbound_claim_that_a_later_limit_range_forbids_is_never_bound() {
    let verdict = |size: &str| {
        let claim = json!({"storageClassName": "zonal", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
        let limits = json!([{"type": "PersistentVolumeClaim", "max": {"storage": "20Gi"}}]);
        let cluster = [
            node("a", 0, json!({})),
            json!({"kind": "StorageClass", "metadata": {"name": "zonal"},
                   "provisioner": "disk.example.com", "volumeBindingMode": "WaitForFirstConsumer"}),
            object("PersistentVolumeClaim", "data", claim),
            object("LimitRange", "claims", json!({"limits": limits})),
        ];
        let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
        let spec = json!({"containers": [container("main", json!({}))], "volumes": volumes});
        check_pod(&cluster, spec).verdict
    };
    assert_eq!(verdict("20Gi"), Verdict::Fits);
    assert_eq!(verdict("30Gi"), Verdict::Never);
}

#[test]
fn a_network_sysctl_is_refused_on_the_hosts_network() {
    let verdict = |on_host: bool| {
        let context = json!({"sysctls": [{"name": "net.ipv4.tcp_syncookies", "value": "1"}]});
        let spec = json!({"hostNetwork": on_host, "securityContext": context, "containers": [container("main", json!({}))]});
        check_pod(&[node("a", 0, json!({}))], spec).verdict
    };
    assert_eq!(
        [false, true].map(verdict),
        [Verdict::Fits, Verdict::Invalid]
    );
}

#[test]
fn all_devices_as_a_fallback_is_valid_and_not_fits() {
    let verdict = |fallback: Value| {
        let choices = json!([{"name": "two", "deviceClassName": "gpu", "count": 2}, fallback]);
        let claim = json!({"spec": {"devices": {"requests": [{"name": "gpu", "firstAvailable": choices}]}}});
        let pool = json!({"name": "a", "generation": 1, "resourceSliceCount": 1});
        let cluster = [
            node("a", 0, json!({})),
            object("DeviceClass", "gpu", json!({})),
            object(
                "ResourceSlice",
                "a",
                json!({"driver": "gpu.example.org", "nodeName": "a", "pool": pool, "devices": [{"name": "gpu-0"}]}),
            ),
            object("ResourceClaimTemplate", "either", claim),
        ];
        let claims = json!([{"name": "gpu", "resourceClaimTemplateName": "either"}]);
        check_pod(
            &cluster,
            json!({"resourceClaims": claims, "containers": [container("main", json!({}))]}),
        )
        .verdict
    };
    assert_eq!(
        verdict(json!({"name": "one", "deviceClassName": "gpu"})),
        Verdict::Fits
    );
    assert_eq!(
        verdict(json!({"name": "all", "deviceClassName": "gpu", "allocationMode": "All"})),
        Verdict::Valid
    );
}
