//! Volumes: where a pod's claims let it run.

use crate::common::{check, find, node, site, underlined, value};
use serde_json::{Value, json};
use slotwise_policy::{Report, Site};

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";
const DRIVER: &str = "disk.example.org";
const LATE: &str = "WaitForFirstConsumer";
const BY_HAND: &str = "kubernetes.io/no-provisioner";

fn with(mut object: Value, path: &str, part: Value) -> Value {
    *path.split('.').fold(&mut object, |at, key| &mut at[key]) = part;
    object
}

fn class(name: &str, provisioner: &str, mode: &str) -> Value {
    json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
           "provisioner": provisioner, "volumeBindingMode": mode})
}

fn claim(name: &str, class: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, "namespace": "team"},
           "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": "10Gi"}}}})
}

fn volume(name: &str, class: &str, key: &str, place: &str) -> Value {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [place]}]});
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "status": {"phase": "Available"},
           "spec": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "10Gi"}, "storageClassName": class,
                    "csi": {"driver": DRIVER, "volumeHandle": name}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}})
}

/// A claim and its volume.
fn bound(name: &str, zone: &str, mode: &str) -> [Value; 2] {
    let disk = format!("disk-{name}");
    let claim = with(claim(name, ""), "spec.volumeName", json!(disk));
    [claim, volume(&disk, "", ZONE, zone)].map(|object| {
        with(
            with(object, "status.phase", json!("Bound")),
            "spec.accessModes",
            json!([mode]),
        )
    })
}

fn attaches(node: &str, count: i64) -> Value {
    json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": node},
           "spec": {"drivers": [{"name": DRIVER, "allocatable": {"count": count}}]}})
}

fn user(claim: &str, node: &str) -> Value {
    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": claim}}]);
    with(
        crate::common::pod("user", node, json!({})),
        "spec.volumes",
        volumes,
    )
}

fn quota(key: &str, hard: &str, used: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "disks", "namespace": "team"},
           "spec": {"hard": {key: hard}}, "status": {"used": {key: used}}})
}

/// `a1` and `a2` are in the zone `a`. `b1`, in `b`, has the only GPU.
fn nodes() -> Vec<Value> {
    let nodes = [("a1", "a", 0), ("a2", "a", 0), ("b1", "b", 1)];
    nodes
        .map(|(name, zone, gpus)| node(name, gpus, json!({ZONE: zone, HOST: name})))
        .to_vec()
}

/// Every kind is loaded.
fn cluster(more: &[Value]) -> Site {
    let mut items = nodes();
    items.extend(["a1", "a2", "b1"].map(|name| attaches(name, 8)));
    items.extend(bound("other", "a", "ReadWriteOnce"));
    items.extend([
        crate::common::pod("idle", "a1", json!({})),
        class("late", DRIVER, LATE),
        class("eager", DRIVER, "Immediate"),
        class("local", BY_HAND, LATE),
    ]);
    let is_replaced = |item: &Value| {
        more.iter().any(|each| {
            each["kind"] == item["kind"] && each["metadata"]["name"] == item["metadata"]["name"]
        })
    };
    items.retain(|item| !is_replaced(item));
    site("", &[&items, more].concat())
}

fn pod(claims: &[&str]) -> Value {
    let volume =
        |claim: &&str| json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "new", "namespace": "team"},
           "spec": {"containers": [{"name": "main", "image": "app"}], "volumes": claims.iter().map(volume).collect::<Vec<_>>()}})
}

fn with_gpu(mut pod: Value) -> Value {
    pod["spec"]["containers"][0]["resources"] = json!({"limits": {"nvidia.com/gpu": 1}});
    pod
}

fn scratch(class: &str) -> Value {
    let template = json!({"spec": claim("", class)["spec"]});
    with(
        pod(&[]),
        "spec.volumes",
        json!([{"name": "scratch", "ephemeral": {"volumeClaimTemplate": template}}]),
    )
}

fn deployment(pod: Value, replicas: i64) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "team"},
           "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}},
                    "template": {"metadata": {"labels": {"app": "web"}}, "spec": pod["spec"]}}})
}

fn stateful_set(pod: Value, class: &str, replicas: i64) -> Value {
    let templates = json!([{"metadata": {"name": "data"}, "spec": claim("", class)["spec"]}]);
    let set = with(deployment(pod, replicas), "kind", json!("StatefulSet"));
    with(set, "spec.volumeClaimTemplates", templates)
}

fn text(objects: &[Value]) -> String {
    let documents: Vec<String> = objects.iter().map(|object| format!("{object:#}")).collect();
    documents.join("\n---\n")
}

fn judge(more: &[Value], file: &[Value]) -> Report {
    check(&mut cluster(more), &text(file))
}

/// The verdict, what it waits for, and the codes of its assumptions.
#[track_caller]
fn expect(report: &Report, outcome: &str, says: &str) {
    let mut words = vec![value(&report.verdict)];
    words.extend(report.waits_for.iter().map(value));
    words.extend(report.assumes.iter().map(|each| value(&each.code)));
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    assert_eq!(words.join(" "), outcome, "{}", report.summary);
    assert!(report.summary.contains(says), "{}", report.summary);
}

#[test]
fn a_bound_volume_keeps_the_pod_in_its_zone() {
    let home = bound("home", "a", "ReadWriteOnce");
    let report = judge(&home, &[pod(&["home"])]);
    expect(&report, "fits", "");
    assert_eq!(report.nodes, ["a1", "a2"]);

    let home = bound("home", "c", "ReadWriteOnce");
    let file = text(&[pod(&["home"])]);
    let report = check(&mut cluster(&home), &file);
    expect(
        &report,
        "never",
        "`home` is bound to PersistentVolume `disk-home`, which is only in zone `c`",
    );
    assert_eq!(
        underlined(&file, find(&report.diagnostics, "volume-conflict")),
        "\"home\""
    );
}

#[test]
fn zone_labels_count_as_affinity_does_except_for_a_named_node() {
    let [claim, disk] = bound("home", "a", "ReadWriteOnce");
    let labels = json!({"failure-domain.beta.kubernetes.io/zone": "b__c"});
    let disk = with(
        with(disk, "spec.nodeAffinity", Value::Null),
        "metadata.labels",
        labels,
    );
    let more = [claim, disk, node("plain", 0, json!({}))];
    assert_eq!(judge(&more, &[pod(&["home"])]).nodes, ["b1", "plain"]);
    expect(
        &judge(&more, &[with(pod(&["home"]), "spec.nodeName", json!("a1"))]),
        "fits",
        "",
    );
}

#[test]
fn a_claim_that_nothing_will_satisfy_never_runs() {
    let [home, disk] = bound("home", "a", "ReadWriteOnce");
    let deleted = with(
        home.clone(),
        "metadata.deletionTimestamp",
        json!("2026-01-01T00:00:00Z"),
    );
    let cases = [
        (vec![], "`home` does not exist in namespace `team`"),
        (vec![home], "names PersistentVolume `disk-home`"),
        (vec![deleted, disk], "is being deleted"),
        (vec![claim("home", "")], "has no StorageClass"),
        (vec![claim("home", "gone")], "`gone` does not exist"),
        (
            vec![claim("home", "local")],
            "`local` does not create volumes",
        ),
        (
            vec![
                with(claim("home", ""), "spec.volumeName", json!("disk-other")),
                with(
                    volume("disk-other", "", ZONE, "a"),
                    "spec.claimRef",
                    json!({"namespace": "team", "name": "other"}),
                ),
            ],
            "belongs to another claim",
        ),
    ];
    for (more, says) in cases {
        let report = judge(&more, &[pod(&["home"])]);
        expect(&report, "never", says);
        assert!(report.nodes.is_empty());
    }
}

#[test]
fn an_immediate_claim_is_waited_for() {
    let report = judge(&[claim("home", "eager")], &[pod(&["home"])]);
    expect(&report, "waits volume new-volume", "has no volume yet");
    assert!(report.nodes.is_empty());
}

#[test]
fn a_late_claim_follows_its_class_its_node_and_the_capacity() {
    let home = claim("home", "late");
    let nodes = |more: &[Value]| judge(more, &[pod(&["home"])]).nodes;
    let topologies = json!([{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]);
    assert_eq!(
        nodes(&[
            home.clone(),
            with(class("late", DRIVER, LATE), "allowedTopologies", topologies)
        ]),
        ["b1"]
    );
    let selected = json!({"volume.kubernetes.io/selected-node": "a2"});
    assert_eq!(
        nodes(&[with(home.clone(), "metadata.annotations", selected)]),
        ["a2"]
    );
    let capacity = |node: &str, size: &str| {
        json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSIStorageCapacity", "metadata": {"name": node, "namespace": "csi"},
               "storageClassName": "late", "capacity": size, "nodeTopology": {"matchLabels": {HOST: node}}})
    };
    assert_eq!(
        nodes(&[home.clone(), capacity("a1", "9Gi"), capacity("a2", "10Gi")]),
        ["a2"]
    );
    let named = with(pod(&["home"]), "spec.nodeName", json!("a1"));
    expect(&judge(&[home], &[named]), "never", "`nodeName` skips");
}

#[test]
fn a_free_volume_must_match_and_serves_one_claim() {
    let free = volume("free", "local", HOST, "a1");
    let nodes = |disk: Value, claims: &[&str]| {
        judge(
            &[claim("one", "local"), claim("two", "local"), disk],
            &[pod(claims)],
        )
        .nodes
    };
    assert_eq!(nodes(free.clone(), &["one"]), ["a1"]);
    assert!(nodes(free.clone(), &["one", "two"]).is_empty());
    let reserved = with(
        free.clone(),
        "spec.claimRef",
        json!({"namespace": "team", "name": "two"}),
    );
    assert_eq!(nodes(reserved.clone(), &["two"]), ["a1"]);
    assert!(nodes(reserved, &["one"]).is_empty());
    for (path, part) in [
        ("spec.capacity.storage", json!("9Gi")),
        ("spec.accessModes", json!(["ReadOnlyMany"])),
        ("spec.volumeMode", json!("Block")),
        ("spec.storageClassName", json!("late")),
        ("status.phase", json!("Released")),
    ] {
        assert!(
            nodes(with(free.clone(), path, part), &["one"]).is_empty(),
            "{path}"
        );
    }
    let picky = with(
        claim("one", "local"),
        "spec.selector",
        json!({"matchLabels": {"speed": "fast"}}),
    );
    let fast = with(
        volume("fast", "local", HOST, "b1"),
        "metadata.labels",
        json!({"speed": "fast"}),
    );
    assert_eq!(judge(&[picky, free, fast], &[pod(&["one"])]).nodes, ["b1"]);
}

#[test]
fn copies_use_each_free_volume_once() {
    let local = [
        volume("x", "local", HOST, "a1"),
        volume("y", "local", HOST, "b1"),
    ];
    expect(
        &judge(&local, &[deployment(scratch("local"), 2)]),
        "fits",
        "",
    );
    expect(
        &judge(&local, &[deployment(scratch("local"), 3)]),
        "never",
        "",
    );
    let zonal = [
        volume("x", "local", ZONE, "a"),
        volume("y", "local", ZONE, "a"),
    ];
    expect(
        &judge(&zonal, &[stateful_set(pod(&[]), "local", 2)]),
        "fits",
        "",
    );
    expect(
        &judge(&zonal, &[stateful_set(pod(&[]), "local", 3)]),
        "never",
        "",
    );
}

#[test]
fn a_claim_of_the_file_gets_the_default_class_and_one_that_exists_stays_bound() {
    let file = [
        with(claim("home", ""), "spec.storageClassName", Value::Null),
        pod(&["home"]),
    ];
    expect(&judge(&[], &file), "never", "no StorageClass");
    let default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    expect(
        &judge(
            &[with(
                class("late", DRIVER, LATE),
                "metadata.annotations",
                default,
            )],
            &file,
        ),
        "fits",
        "",
    );
    assert_eq!(
        judge(&bound("home", "b", "ReadWriteOnce"), &file).nodes,
        ["b1"]
    );
}

#[test]
fn each_ordinal_has_its_own_claim() {
    let claims = [
        bound("data-web-0", "b", "ReadWriteOnce"),
        bound("data-web-1", "a", "ReadWriteOnce"),
    ]
    .concat();
    expect(
        &judge(&claims, &[stateful_set(pod(&[]), "late", 3)]),
        "fits",
        "",
    );
    expect(
        &judge(&claims, &[stateful_set(with_gpu(pod(&[])), "late", 1)]),
        "fits",
        "",
    );
    let second = with(
        stateful_set(pod(&[]), "late", 1),
        "spec.ordinals.start",
        json!(1),
    );
    assert_eq!(judge(&claims, &[second]).nodes, ["a1", "a2"]);
    let stranded = bound("data-web-1", "c", "ReadWriteOnce");
    expect(
        &judge(&stranded, &[stateful_set(pod(&[]), "late", 3)]),
        "never",
        "`disk-data-web-1`, which is only in zone `c`",
    );
}

#[test]
fn an_ephemeral_volume_does_not_take_over_a_claim() {
    expect(&judge(&[], &[scratch("late")]), "fits", "");
    expect(
        &judge(&[claim("new-scratch", "late")], &[scratch("late")]),
        "never",
        "not created for this pod",
    );
}

#[test]
fn a_read_write_once_volume_is_on_one_node() {
    let home = bound("home", "a", "ReadWriteOnce");
    let used = [&home[..], &[user("home", "a1")]].concat();
    let report = judge(&used, &[pod(&["home"])]);
    expect(&report, "fits bound-not-started", "in use on another node");
    assert_eq!(report.nodes, ["a1", "a2"]);
    let apart = with(pod(&["home"]), "spec.nodeSelector", json!({HOST: "a2"}));
    expect(&judge(&used, &[apart]), "waits volume", "");

    expect(
        &judge(&home, &[deployment(pod(&["home"]), 2)]),
        "fits shared-volume",
        "one node",
    );
    let mut large = pod(&["home"]);
    large["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": 20}});
    expect(
        &judge(&home, &[deployment(large.clone(), 2)]),
        "never",
        "ReadWriteOnce",
    );
    expect(
        &judge(
            &bound("home", "a", "ReadWriteMany"),
            &[deployment(large, 2)],
        ),
        "fits",
        "",
    );
}

#[test]
fn a_read_write_once_pod_claim_has_one_user() {
    let solo = bound("solo", "a", "ReadWriteOncePod");
    expect(
        &judge(&solo, &[deployment(pod(&["solo"]), 2)]),
        "never",
        "only one pod can run",
    );
    let report = judge(
        &[&solo[..], &[user("solo", "a2")]].concat(),
        &[pod(&["solo"])],
    );
    expect(&report, "waits volume", "another pod uses it");
    assert_eq!(report.blockers[0].name, "user");
}

#[test]
fn a_node_attaches_only_so_many_volumes() {
    let full = [
        attaches("a1", 1),
        user("other", "a1"),
        claim("home", "late"),
    ];
    assert_eq!(judge(&full, &[pod(&["home"])]).nodes, ["a2", "b1"]);
    assert_eq!(judge(&full, &[pod(&["other"])]).nodes, ["a1", "a2"]);
    assert_eq!(judge(&full, &[scratch("late")]).capacity, Some(16));
    let driverless = [
        with(attaches("b1", 0), "spec.drivers", json!([])),
        claim("home", "late"),
    ];
    let report = judge(
        &driverless,
        &[with(
            pod(&["home"]),
            "spec.nodeSelector",
            json!({ZONE: "b"}),
        )],
    );
    assert_eq!(value(&report.verdict), "never");
    assert_eq!(report.nodes, ["b1"]);
}

#[test]
fn new_claims_are_charged_to_quotas() {
    let by_class = "late.storageclass.storage.k8s.io/requests.storage";
    for key in ["requests.storage", by_class] {
        let set = [stateful_set(pod(&[]), "late", 3)];
        expect(&judge(&[quota(key, "30Gi", "0")], &set), "fits", "");
        expect(
            &judge(&[quota(key, "30Gi", "1Gi")], &set),
            "waits quota",
            key,
        );
        expect(&judge(&[quota(key, "29Gi", "0")], &set), "never", key);
    }
    let count = |hard, used| quota("persistentvolumeclaims", hard, used);
    let file = [
        with(
            claim("home", "late"),
            "spec.accessModes",
            json!(["ReadWriteMany"]),
        ),
        deployment(pod(&["home"]), 3),
    ];
    expect(&judge(&[count("2", "1")], &file), "fits", "");
    expect(&judge(&[count("1", "1")], &file), "waits quota", "");
    expect(
        &judge(&[count("0", "0")], &file),
        "never",
        "ResourceQuota `disks`",
    );
    let grown = [
        &bound("data-web-0", "a", "ReadWriteOnce")[..],
        &[count("3", "2")],
    ]
    .concat();
    expect(
        &judge(&grown, &[stateful_set(pod(&[]), "late", 2)]),
        "fits",
        "",
    );
    expect(
        &judge(&grown, &[stateful_set(pod(&[]), "late", 3)]),
        "waits quota",
        "",
    );
}

#[test]
fn a_limit_range_bounds_new_claims_only() {
    let range = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "sizes", "namespace": "team"},
                       "spec": {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "5Gi"}}]}});
    let mut site = cluster(&[range]);
    let file = text(&[stateful_set(pod(&[]), "late", 1)]);
    let report = check(&mut site, &file);
    expect(&report, "invalid", "at most 5Gi");
    assert_eq!(
        underlined(&file, find(&report.diagnostics, "limit-range")),
        "\"10Gi\""
    );
    expect(&check(&mut site, &text(&[pod(&["other"])])), "fits", "");
}

#[test]
fn what_is_not_loaded_or_cannot_be_read_is_assumed() {
    let [home, disk] = bound("home", "a", "ReadWriteOnce");
    let malformed = with(home.clone(), "spec.accessModes", json!(["Sometimes"]));
    let cases = [
        (vec![], "`home` exists"),
        (vec![malformed], "`home` exists"),
        (vec![home.clone()], "has a volume"),
        (vec![claim("home", "late")], "StorageClass"),
        (vec![home, disk], "can attach"),
    ];
    for (more, says) in cases {
        let mut site = Site::default();
        site.load_cluster(
            &crate::common::list(&[nodes(), vec![user("none", "a1")], more].concat()),
            None,
        );
        expect(
            &check(&mut site, &text(&[pod(&["home"])])),
            "fits not-loaded",
            says,
        );
        expect(&check(&mut site, &text(&[pod(&[])])), "fits", "");
    }
}

#[test]
fn a_gpu_in_another_zone_is_blamed_on_the_volume() {
    let home = bound("home", "a", "ReadWriteOnce");
    expect(
        &judge(&home, &[with_gpu(pod(&["home"]))]),
        "never",
        "only in zone `a`",
    );
}

#[test]
fn a_named_node_waits_for_a_volume() {
    let named = with(pod(&["home"]), "spec.nodeName", json!("a1"));
    expect(
        &judge(&[claim("home", "eager")], &[named]),
        "waits volume new-volume",
        "",
    );
}

#[test]
fn an_ordinal_waits_for_room_in_its_own_zone() {
    let mut more = bound("data-web-1", "b", "ReadWriteOnce").to_vec();
    more.push(crate::common::pod("busy", "b1", json!({"cpu": "32"})));
    let mut small = pod(&[]);
    small["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": 1}});
    let report = judge(&more, &[stateful_set(small, "late", 3)]);
    expect(&report, "waits capacity", "3 pods, but only 2 fit");
}
