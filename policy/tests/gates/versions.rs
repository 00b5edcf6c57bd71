//! Answers that follow the cluster's Kubernetes version, and what the cluster's own objects show.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Kind, ReducedObject, Report, Site, Verdict};

const GPU: &str = "nvidia.com/gpu";

fn node_of(version: &str) -> Value {
    let mut node = node(&format!("n-{version}"), 8, json!({}));
    node["status"]["nodeInfo"] = json!({"kubeletVersion": version});
    node
}

/// A Pod with these fields in its spec. The key `container` holds fields for its one container.
fn manifest(fields: &Value) -> Value {
    let mut spec = fields.clone();
    let own = spec.as_object_mut().unwrap().remove("container");
    let mut container = own.unwrap_or(json!({}));
    container["name"] = json!("main");
    container["image"] = json!("app");
    spec["containers"] = json!([container]);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "task", "namespace": "team"}, "spec": spec})
}

/// The report, which must be the same through a snapshot. The cluster gets one idle pod.
fn report(cluster: &[Value], object: &Value) -> Report {
    let idle = pod("idle", "elsewhere", json!({}));
    let mut loaded = site("", &[cluster, &[idle]].concat());
    let report = check(&mut loaded, &object.to_string());
    let again = check(&mut reopened(&loaded), &object.to_string());
    assert_eq!(value(&again), value(&report));
    report
}

fn outcome(report: &Report) -> String {
    let verdict = value(&report.verdict);
    let mut words = vec![verdict.as_str().unwrap()];
    words.extend(report.assumes.iter().map(|each| each.code.as_str()));
    words.join(" ")
}

fn on(minor: u16, object: &Value) -> String {
    outcome(&report(&[node_of(&format!("v1.{minor}.2-eks-1"))], object))
}

fn comparison(operator: &str, value: &str) -> Value {
    json!({"tolerations": [{"key": "uptime", "operator": operator, "value": value}]})
}

#[test]
fn a_field_is_refused_then_assumed_then_accepted() {
    let rules =
        json!([{"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [1]}}]);
    let from_file = json!([{"name": "A", "valueFrom": {"fileKeyRef": {"volumeName": "v", "path": "env", "key": "A"}}}]);
    let volumes = |source: Value| json!([{"name": "v", "emptyDir": source}]);
    let probe = |handler: Value| json!({"container": {"livenessProbe": handler}});
    let mounts = json!([{"name": "v", "mountPath": "/v", "bindMountOptions": ["noexec"]}]);
    // The fields, the version that adds them, and the version that turns their gate on.
    let table = [
        (json!({"resources": {"limits": {"cpu": "1"}}}), 32, Some(34)),
        (json!({"hostnameOverride": "a"}), 34, Some(35)),
        (
            json!({"container": {"restartPolicy": "Never"}}),
            34,
            Some(35),
        ),
        (
            json!({"initContainers": [{"name": "i", "image": "a", "restartPolicy": "OnFailure"}]}),
            34,
            Some(35),
        ),
        (
            json!({"container": {"env": from_file}, "volumes": volumes(json!({}))}),
            34,
            Some(35),
        ),
        (
            json!({"container": {"restartPolicy": "Never", "restartPolicyRules": rules}}),
            35,
            Some(36),
        ),
        (comparison("Gt", "900"), 35, None),
        (json!({"volumes": volumes(json!({"mode": 1023}))}), 37, None),
        (
            json!({"volumes": [{"name": "v", "secret": {"secretName": "s", "defaultUser": 1}}]}),
            37,
            None,
        ),
        (
            json!({"container": {"volumeMounts": mounts}, "volumes": volumes(json!({}))}),
            37,
            None,
        ),
        (
            json!({"evictionResponders": [{"name": "a.io/b", "priority": 1000}]}),
            37,
            None,
        ),
        (probe(json!({"grpc": {"port": 1, "mode": "TLS"}})), 37, None),
        (
            probe(json!({"httpGet": {"port": 1, "protocol": "HTTP2"}})),
            37,
            None,
        ),
    ];
    for (fields, added, on_by_default) in table {
        let pod = manifest(&fields);
        assert_eq!(on(added - 1, &pod), "invalid version", "{fields}");
        assert_eq!(on(added, &pod), "fits feature-gate", "{fields}");
        if let Some(minor) = on_by_default {
            assert_eq!(on(minor, &pod), "fits", "{fields}");
        }
        let alone = check(&mut Site::default(), &pod.to_string());
        assert_eq!(outcome(&alone), "valid", "{fields}");
        let unknown = if on_by_default.is_some() {
            "fits"
        } else {
            "fits feature-gate"
        };
        assert_eq!(outcome(&report(&[node_of("v")], &pod)), unknown, "{fields}");
    }
}

#[test]
fn a_field_that_was_replaced_is_accepted_only_by_its_versions() {
    let old = manifest(&json!({"workloadRef": {"name": "w", "podGroup": "g"}}));
    let new = manifest(&json!({"schedulingGroup": {"podGroupName": "g"}}));
    assert_eq!(
        [34, 35, 36].map(|minor| on(minor, &old)),
        ["invalid version", "fits scheduler", "invalid"]
    );
    assert_eq!(
        [35, 36].map(|minor| on(minor, &new)),
        ["invalid version", "fits scheduler"]
    );
    let claim =
        manifest(&json!({"resourceClaims": [{"name": "a", "source": {"resourceClaimName": "a"}}]}));
    assert!(on(30, &claim).starts_with("valid"));
    assert_eq!(on(31, &claim), "invalid");
}

#[test]
fn a_jobs_own_fields_follow_the_version_too() {
    let template = json!({"spec": manifest(&json!({"restartPolicy": "Never"}))["spec"]});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a", "namespace": "team"},
                     "spec": {"scheduling": {"schedulingPolicy": {"gang": {}}}, "template": template}});
    assert_eq!(on(36, &job), "invalid version");
    assert_eq!(on(37, &job), "fits feature-gate scheduler");
}

#[test]
fn a_value_that_no_version_accepts_is_invalid() {
    let rule = json!([{"action": "Restart", "exitCodes": {"operator": "In", "values": [1]}}]);
    for fields in [
        comparison("Gt", "high"),
        comparison("Lt", "007"),
        json!({"container": {"restartPolicy": "Sometimes"}}),
        json!({"container": {"restartPolicyRules": rule}}),
        json!({"container": {"restartPolicy": "Never", "restartPolicyRules": [{"action": "Restart"}]}}),
    ] {
        assert_eq!(on(37, &manifest(&fields)), "invalid", "{fields}");
    }
}

#[test]
fn the_newest_node_gives_the_version() {
    let pod = manifest(&json!({"hostnameOverride": "a"})).to_string();
    let mut site = site("", &[node_of("v1.33.0"), node_of("v1.35.0")]);
    assert_eq!(check(&mut site, &pod).verdict, Verdict::Fits);
    let deleted = json!({"type": "DELETED", "object": node_of("v1.35.0")});
    site.apply_event(deleted.to_string().as_bytes(), None);
    let report = check(&mut site, &pod);
    assert_eq!(
        errors(&report.diagnostics),
        [
            "The cluster runs Kubernetes 1.33, and `hostnameOverride` in a PodSpec was added in 1.34."
        ]
    );
}

#[test]
fn a_running_pod_shows_that_a_gate_is_on() {
    for (version, fields) in [
        ("v1.34.0", json!({"hostnameOverride": "a"})),
        ("v1.34.0", json!({"container": {"restartPolicy": "Never"}})),
        ("v1.36.0", comparison("Lt", "5")),
        // The pod also shows that the API server is newer than the nodes.
        ("v1.34.0", comparison("Lt", "5")),
    ] {
        let mut running = manifest(&fields);
        running["metadata"] = json!({"name": "agent", "ownerReferences": [{"kind": "DaemonSet"}]});
        running["spec"]["nodeName"] = json!(format!("n-{version}"));
        let report = report(&[node_of(version), running], &manifest(&fields));
        assert_eq!(outcome(&report), "fits", "{fields}");
    }
}

#[test]
fn gt_and_lt_compare_the_taints_value() {
    for (taint, operator, bound, verdict) in [
        ("950", "Gt", "900", Verdict::Fits),
        ("950", "Gt", "950", Verdict::Never),
        ("950", "Lt", "1000", Verdict::Fits),
        ("950", "Lt", "950", Verdict::Never),
        ("0950", "Gt", "900", Verdict::Never),
    ] {
        let node = tainted(node_of("v1.36.0"), "uptime", taint, "NoSchedule");
        let report = report(&[node], &manifest(&comparison(operator, bound)));
        assert_eq!(report.verdict, verdict, "{taint} {operator} {bound}");
    }
}

#[test]
fn an_unknown_field_is_an_assumption_only_on_a_newer_cluster() {
    let unknown = manifest(&json!({"quantumBudget": 3}));
    assert_eq!(
        [37, 38].map(|minor| on(minor, &unknown)),
        ["invalid", "fits version"]
    );
    for mistake in [
        json!({"nodeSelecter": {"a": "b"}}),
        json!({"container": {"nodeSelector": {"a": "b"}}}),
        json!({"container": {"limits": {"cpu": "1"}}}),
    ] {
        assert_eq!(on(38, &manifest(&mistake)), "invalid", "{mistake}");
    }
}

fn gpu_task() -> Value {
    manifest(&json!({"container": {"resources": {"limits": {GPU: 1}}}}))
}

#[test]
fn a_gpu_pod_without_the_toleration_shows_that_the_plugin_is_off() {
    let cluster = |node_name: &str, tolerations: Value| {
        let mut other = pod("other", node_name, json!({GPU: "1"}));
        other["spec"]["tolerations"] = tolerations;
        [
            tainted(node("a", 8, json!({})), GPU, "present", "NoSchedule"),
            other,
        ]
    };
    let assumed = "fits extended-resource-toleration";
    for (node_name, tolerations, expected) in [
        ("", json!([]), "never"),
        ("a", json!([{"key": GPU, "value": "present"}]), "never"),
        ("a", json!([{"key": GPU, "operator": "Exists"}]), assumed),
        ("a", json!([{"operator": "Exists"}]), assumed),
        ("a", json!([]), assumed),
    ] {
        let report = report(&cluster(node_name, tolerations.clone()), &gpu_task());
        assert_eq!(outcome(&report), expected, "{tolerations}");
    }
    let mut site = site("", &cluster("", json!([])));
    site.load_settings(r#"{"extendedResourceToleration": true}"#);
    assert_eq!(outcome(&check(&mut site, &gpu_task().to_string())), "fits");
}

#[test]
fn an_unreadable_pod_is_named_where_it_could_take_the_room() {
    let odd = |node: &str| pod("odd", node, json!({GPU: "lots"}));
    let gpus = |name: &str| node(name, 8, json!({}));
    let in_the_way = report(&[gpus("a"), odd("a")], &gpu_task());
    assert_eq!(outcome(&in_the_way), "fits unreadable");
    assert!(
        in_the_way.summary.contains("`team/odd`"),
        "{}",
        in_the_way.summary
    );
    for harmless in [
        vec![gpus("a"), odd("")],
        vec![gpus("a"), gpus("b"), odd("a")],
    ] {
        assert_eq!(outcome(&report(&harmless, &gpu_task())), "fits");
    }

    let json = odd("a").to_string();
    let served = ReducedObject::placeholder(Kind::Pod, json.as_bytes())
        .unwrap()
        .to_json("7");
    assert!(!served.contains("lots"));
    let served = serde_json::from_str(&served).unwrap();
    assert_eq!(
        outcome(&report(&[gpus("a"), served], &gpu_task())),
        "fits unreadable"
    );

    let mut site = site("", &[gpus("a"), pod("odd", "a", json!({}))]);
    for (action, object, expected) in [
        ("MODIFIED", odd("a"), "fits unreadable"),
        ("MODIFIED", pod("odd", "a", json!({})), "fits"),
        ("MODIFIED", odd("a"), "fits unreadable"),
        ("DELETED", odd("a"), "fits"),
    ] {
        let event = json!({"type": action, "object": object});
        site.apply_event(event.to_string().as_bytes(), None);
        assert_eq!(
            outcome(&check(&mut site, &gpu_task().to_string())),
            expected
        );
    }
}

#[test]
fn an_unreadable_node_is_named_where_it_could_run_the_pod() {
    let mut odd = node("odd", 8, json!({}));
    odd["status"]["allocatable"]["cpu"] = json!("lots");
    let beside = |gpus| {
        outcome(&report(
            &[node("a", gpus, json!({})), odd.clone()],
            &gpu_task(),
        ))
    };
    assert_eq!([0, 8].map(beside), ["never unreadable", "fits"]);
}

#[test]
fn a_workload_may_follow_a_later_one_but_not_in_a_circle() {
    let follower = |name: &str, leader: &str| {
        let term =
            json!({"labelSelector": {"matchLabels": {"app": leader}}, "topologyKey": "host"});
        let affinity = json!({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
        let mut pod = manifest(&affinity);
        pod["metadata"] = json!({"name": name, "namespace": "team", "labels": {"app": name}});
        pod
    };
    let verdict = |last_follows: &str| {
        let items = [
            follower("a", "b"),
            follower("b", "c"),
            follower("c", last_follows),
        ];
        let file = json!({"apiVersion": "v1", "kind": "List", "items": items});
        report(&[node("n", 0, json!({"host": "n"}))], &file).verdict
    };
    assert_eq!(["c", "a"].map(verdict), [Verdict::Fits, Verdict::Never]);
}
