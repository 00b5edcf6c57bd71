//! What the API server does to a pod, and what a verdict takes on trust.

mod versions;

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Site, Verdict, WaitsFor};

fn object(kind: &str, name: &str, mut body: Value) -> Value {
    body["kind"] = kind.into();
    body["metadata"]["name"] = name.into();
    body["metadata"]["namespace"] = "team".into();
    body
}

fn cluster_with(objects: &[Value]) -> Site {
    let mut items = vec![
        node("a", 8, json!({"tier": "gold"})),
        pod("idle", "a", json!({})),
    ];
    items.extend_from_slice(objects);
    site("", &items)
}

/// `spec` is the rest of the spec, and `container` the rest of its container.
fn manifest(spec: &str, container: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: p, namespace: team}}\nspec:\n  containers:\n  - name: main\n    image: x\n    {container}\n  {spec}\n"
    )
}

fn gpus(count: i64) -> String {
    manifest(
        "",
        &format!("resources: {{limits: {{nvidia.com/gpu: {count}}}}}"),
    )
}

fn assumed(report: &Report) -> Vec<&str> {
    report
        .assumes
        .iter()
        .map(|each| each.code.as_str())
        .collect()
}

fn quota(spec: Value, used: Value) -> Value {
    object(
        "ResourceQuota",
        "share",
        json!({"spec": spec, "status": {"used": used}}),
    )
}

fn limit_range(name: &str, limit: Value) -> Value {
    object("LimitRange", name, json!({"spec": {"limits": [limit]}}))
}

fn namespace(metadata: Value) -> Value {
    object("Namespace", "team", json!({"metadata": metadata}))
}

#[test]
fn a_plain_pod_assumes_nothing_and_is_told_what_was_not_checked() {
    let report = check(&mut cluster_with(&[]), &gpus(1));
    assert_eq!((report.verdict, assumed(&report)), (Verdict::Fits, vec![]));
    assert!(report.unchecked.unwrap().contains("ResourceQuotas"));
    assert!(
        find(&cluster_with(&[]).pools().diagnostics, "not-loaded")
            .help
            .as_ref()
            .unwrap()
            .contains("resourcequotas")
    );
}

#[test]
fn a_kind_that_was_listed_empty_is_known_also_in_a_snapshot() {
    let mut site = cluster_with(&[]);
    let text = manifest("runtimeClassName: kata", "");
    assert_eq!(assumed(&check(&mut site, &text)), ["not-loaded"]);
    site.load_cluster(
        br#"{"kind": "RuntimeClassList", "apiVersion": "node.k8s.io/v1", "items": []}"#,
        None,
    );
    assert_eq!(check(&mut site, &text).verdict, Verdict::Invalid);
    assert_eq!(check(&mut reopened(&site), &text).verdict, Verdict::Invalid);
}

#[test]
fn objects_are_told_by_their_group_and_their_kind() {
    let longhorn = json!({"apiVersion": "longhorn.io/v1beta2", "kind": "Node", "metadata": {"name": "a"}, "spec": {}});
    assert_eq!(
        check(&mut cluster_with(&[longhorn]), &gpus(8)).verdict,
        Verdict::Fits
    );
}

#[test]
fn a_snapshot_has_only_the_fields_that_rules_read() {
    let metadata = json!({"annotations": {"note": "hunter2"}, "labels": {"owner": "hunter2"}});
    let account = object(
        "ServiceAccount",
        "runner",
        json!({"metadata": metadata, "secrets": [{"name": "hunter2"}]}),
    );
    let other = object(
        "ConfigMap",
        "settings",
        json!({"data": {"status": "hunter2"}}),
    );
    let snapshot: String = cluster_with(&[account, other]).snapshot("").collect();
    assert!(snapshot.contains("runner") && !snapshot.contains("hunter2"));
}

#[test]
fn defaults_of_a_limit_range_are_counted() {
    let mut site = cluster_with(&[limit_range(
        "big",
        json!({"type": "Container", "max": {"cpu": "40"}}),
    )]);
    let report = check(&mut site, &gpus(1));
    assert_eq!(report.verdict, Verdict::Never);
    assert_eq!(
        report.pod.as_ref().unwrap()["spec"]["containers"][0]["resources"]["requests"]["cpu"],
        "40"
    );
    let finding = find(&report.diagnostics, "request-too-large");
    assert!(finding.line.is_some());
    assert!(
        find(&report.diagnostics, "added-by-cluster")
            .message
            .contains("`big`")
    );
    // A limit that is written is also the request.
    assert_eq!(
        check(&mut site, &manifest("", "resources: {limits: {cpu: 2}}")).capacity,
        Some(16)
    );
}

#[test]
fn a_breach_of_a_limit_range_is_on_its_line() {
    let limit = json!({"type": "Container", "min": {"cpu": "1"}, "max": {"cpu": "8"}, "default": {"cpu": "2"}, "maxLimitRequestRatio": {"cpu": "2"}});
    let mut site = cluster_with(&[limit_range("range", limit)]);
    for (resources, amount) in [
        ("{limits: {cpu: 9}}", "9"),
        ("{limits: {cpu: 500m}}", "500m"),
        ("{requests: {cpu: 1}, limits: {cpu: 3}}", "3"),
        ("{requests: {cpu: 4}}", "4"),
    ] {
        let text = manifest("", &format!("resources: {resources}"));
        let report = check(&mut site, &text);
        assert_eq!(report.verdict, Verdict::Invalid, "{resources}");
        assert_eq!(
            underlined(&text, find(&report.diagnostics, "limit-range")),
            amount
        );
    }
}

#[test]
fn rival_limit_ranges_are_an_assumption() {
    let range = |name, cpu| {
        limit_range(
            name,
            json!({"type": "Container", "defaultRequest": {"cpu": cpu}}),
        )
    };
    assert_eq!(
        assumed(&check(
            &mut cluster_with(&[range("a", "1"), range("b", "2")]),
            &gpus(1)
        )),
        ["limit-range-order"]
    );
    assert!(
        check(
            &mut cluster_with(&[range("a", "1"), range("b", "1")]),
            &gpus(1)
        )
        .assumes
        .is_empty()
    );
}

#[test]
fn a_quota_says_what_is_left_and_who_holds_the_rest() {
    let held = |name, count: i64| pod(name, "a", json!({"nvidia.com/gpu": count}));
    let hard = json!({"hard": {"requests.nvidia.com/gpu": "4"}});
    // Without a status, its use is worked out from the pods.
    for used in [json!({"requests.nvidia.com/gpu": "3"}), json!({})] {
        let mut site = cluster_with(&[
            held("small", 1),
            held("large", 2),
            quota(hard.clone(), used),
        ]);
        assert_eq!(check(&mut site, &gpus(1)).capacity, Some(1));
        let report = check(&mut site, &gpus(3));
        assert_eq!(report.waits_for, [WaitsFor::Quota]);
        assert!(report.summary.contains("1 of 4 left"), "{}", report.summary);
        assert_eq!(
            value(&report.blockers),
            json!([{"namespace": "team", "name": "large", "node": "a"}])
        );
        assert_eq!(
            codes(&check(&mut site, &gpus(5)).diagnostics),
            ["quota-exceeded"]
        );
    }
}

#[test]
fn a_quota_covers_only_the_pods_in_its_scopes() {
    let of_class = json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": "NotIn", "values": ["system-node-critical"]}]});
    let elsewhere = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, namespaces: [other]}]}}";
    for (scope, inside, outside) in [
        (
            json!({"scopes": ["Terminating"]}),
            manifest("activeDeadlineSeconds: 5", ""),
            gpus(1),
        ),
        (
            json!({"scopes": ["BestEffort"]}),
            gpus(1),
            manifest("", "resources: {requests: {cpu: 1}}"),
        ),
        (
            json!({"scopes": ["CrossNamespacePodAffinity"]}),
            manifest(elsewhere, ""),
            gpus(1),
        ),
        (
            json!({"scopeSelector": of_class}),
            gpus(1),
            manifest("priorityClassName: system-node-critical", ""),
        ),
    ] {
        let mut spec = scope.clone();
        spec["hard"] = json!({"pods": "0"});
        let mut site = cluster_with(&[quota(spec, json!({"pods": "0"}))]);
        assert_eq!(check(&mut site, &inside).verdict, Verdict::Never, "{scope}");
        assert_eq!(check(&mut site, &outside).verdict, Verdict::Fits, "{scope}");
    }
}

#[test]
fn a_malformed_quota_is_named_and_then_assumed() {
    let mut site = cluster_with(&[]);
    let loaded = site.load_cluster(
        &list(&[
            quota(json!({"hard": {"pods": "many"}}), json!({})),
            node("b", 1, json!({})),
        ]),
        None,
    );
    assert!(
        find(&loaded, "bad-object")
            .message
            .contains("ResourceQuota `share`")
    );
    for mut site in [reopened(&site), site] {
        let report = check(&mut site, &gpus(1));
        assert_eq!(
            (report.nodes.len(), assumed(&report)),
            (2, vec!["unreadable"])
        );
    }
}

#[test]
fn a_pool_says_when_its_quota_is_the_limit_and_follows_it() {
    let config =
        "resource_manager: {type: kubernetes, default_namespace: team, max_slots_per_pod: 8}";
    let key = "requests.nvidia.com/gpu";
    let used = |count: i64| quota(json!({"hard": {key: "10"}}), json!({key: count}));
    let mut site = site(
        config,
        &[
            node("a", 8, json!({})),
            pod("idle", "a", json!({})),
            used(1),
        ],
    );
    assert_eq!(site.pools().pools[0].limit, None);

    site.apply_event(
        json!({"type": "MODIFIED", "object": used(7)})
            .to_string()
            .as_bytes(),
        None,
    );
    let pool = site.pools().pools.remove(0);
    assert_eq!(
        (
            pool.slots.unwrap().free,
            pool.limit.unwrap().slots,
            pool.largest.unwrap().in_one_pod
        ),
        (8, 3, 3)
    );
    let mut verdict = |slots| {
        check(
            &mut site,
            &format!(
                "searcher: {{name: single, metric: loss}}\nresources: {{slots_per_trial: {slots}}}"
            ),
        )
        .verdict
    };
    assert_eq!([verdict(3), verdict(4)], [Verdict::Fits, Verdict::Waits]);
}

#[test]
fn a_pools_counts_follow_a_limit_range() {
    let mut site = site(
        "resource_manager: {type: kubernetes, max_slots_per_pod: 8, default_namespace: team}",
        &[node("a", 8, json!({}))],
    );
    let range = limit_range(
        "range",
        json!({"type": "Container", "defaultRequest": {"cpu": "16"}}),
    );
    let mut free_after = |action| {
        site.apply_event(
            json!({"type": action, "object": range})
                .to_string()
                .as_bytes(),
            None,
        );
        site.counts()[0].unwrap().free
    };
    assert_eq!(
        ["ADDED", "DELETED", "ADDED"].map(&mut free_after),
        [2, 8, 2]
    );
}

#[test]
fn pod_security_goes_by_the_level_its_version_and_its_mode() {
    let labelled = |mode: &str, level: &str, version: &str| {
        let key = format!("pod-security.kubernetes.io/{mode}");
        cluster_with(&[namespace(
            json!({"labels": {format!("{key}-version"): version, key: level}}),
        )])
    };
    let probing = manifest("", "livenessProbe: {httpGet: {host: db, port: 80}}");
    assert_eq!(
        check(&mut labelled("enforce", "baseline", "latest"), &probing).verdict,
        Verdict::Invalid
    );
    assert_eq!(
        check(&mut labelled("enforce", "baseline", "v1.33"), &probing).verdict,
        Verdict::Fits
    );
    let warned = check(&mut labelled("warn", "baseline", "latest"), &probing);
    assert_eq!(
        (warned.verdict, codes(&warned.diagnostics)),
        (Verdict::Fits, vec!["pod-security"])
    );

    let hardened = manifest(
        "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}",
        "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}",
    );
    let mut restricted = labelled("enforce", "restricted", "latest");
    assert_eq!(check(&mut restricted, &hardened).verdict, Verdict::Fits);
    assert_eq!(
        errors(&check(&mut restricted, &gpus(1)).diagnostics).len(),
        4
    );
}

#[test]
fn a_namespaces_selector_is_an_assumption_only_where_it_needs_a_plugin() {
    let annotated =
        |key: &str| cluster_with(&[namespace(json!({"annotations": {key: "tier=tin"}}))]);
    let contrary = manifest("nodeSelector: {tier: gold}", "");
    for (key, assumes) in [
        ("openshift.io/node-selector", vec![]),
        (
            "scheduler.alpha.kubernetes.io/node-selector",
            vec!["admission-plugin"],
        ),
    ] {
        let report = check(&mut annotated(key), &gpus(1));
        assert_eq!(
            (report.verdict, assumed(&report)),
            (Verdict::Never, assumes.clone())
        );
        assert_eq!(find(&report.diagnostics, "no-matching-node").line, Some(3));
        let report = check(&mut annotated(key), &contrary);
        assert_eq!(
            (report.verdict, assumed(&report)),
            (Verdict::Invalid, assumes)
        );
    }
}

#[test]
fn a_file_brings_its_own_namespace_and_account() {
    let mut site = cluster_with(&[
        object("Namespace", "other", json!({})),
        object("ServiceAccount", "default", json!({})),
    ]);
    assert_eq!(
        codes(&check(&mut site, &gpus(1)).diagnostics),
        ["unknown-namespace"]
    );
    let text = manifest("serviceAccountName: runner", "");
    assert_eq!(check(&mut site, &text).verdict, Verdict::Invalid);
    let own = [
        object("Namespace", "team", json!({})),
        object("ServiceAccount", "runner", json!({})),
    ];
    let report = check(
        &mut site,
        &format!("{}\n---\n{}\n---\n{text}", own[0], own[1]),
    );
    assert_eq!((report.verdict, assumed(&report)), (Verdict::Fits, vec![]));
}

#[test]
fn what_is_not_modelled_is_in_the_headline_unless_it_cannot_matter() {
    let mut site = cluster_with(&[]);
    for (spec, code) in [
        ("schedulerName: volcano", "scheduler"),
        ("serviceAccountName: runner", "not-loaded"),
        ("priorityClassName: urgent", "not-loaded"),
        ("hostUsers: false", "node-setup"),
        (
            "securityContext: {sysctls: [{name: kernel.msgmax, value: '1'}]}",
            "node-setup",
        ),
        (
            "volumes: [{name: v, hostPath: {path: /data, type: Directory}}]",
            "node-setup",
        ),
        (
            "volumes: [{name: v, gcePersistentDisk: {pdName: disk}}]",
            "volume-source",
        ),
    ] {
        let report = check(&mut site, &manifest(spec, ""));
        assert_eq!(
            (report.verdict, assumed(&report)),
            (Verdict::Fits, vec![code]),
            "{spec}"
        );
        assert!(report.summary.contains(", if "), "{}", report.summary);
        assert_eq!(
            find(&report.diagnostics, "not-modelled").line,
            Some(9),
            "{spec}"
        );
    }
    for spec in [
        "schedulerName: default-scheduler",
        "volumes: [{name: v, hostPath: {path: /data}}]",
    ] {
        assert!(
            check(&mut site, &manifest(spec, "")).assumes.is_empty(),
            "{spec}"
        );
    }
    let hopeless = manifest("hostUsers: false", "resources: {requests: {cpu: 99}}");
    assert!(check(&mut site, &hopeless).assumes.is_empty());
    let gated = check(
        &mut site,
        &manifest("schedulingGates: [{name: example.org/gate}]", ""),
    );
    assert_eq!(
        (gated.verdict, gated.waits_for),
        (Verdict::Waits, vec![WaitsFor::Queue])
    );
}

#[test]
fn a_pod_that_names_a_full_node_fails_unless_it_is_made_again() {
    let mut site = cluster_with(&[pod("busy", "a", json!({"cpu": "32"}))]);
    let spec = json!({"nodeName": "a", "containers": [{"name": "c", "image": "x", "resources": {"requests": {"cpu": "1"}}}]});
    let bare = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec});
    assert_eq!(
        codes(&check(&mut site, &bare.to_string()).diagnostics),
        ["node-rejects"]
    );
    let labels = json!({"app": "p"});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "p"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}});
    assert_eq!(
        check(&mut site, &deployment.to_string()).verdict,
        Verdict::Waits
    );
}

#[test]
fn a_numa_policy_refuses_what_no_zone_holds_and_is_assumed_otherwise() {
    let zone = json!({"resources": [{"name": "nvidia.com/gpu", "allocatable": "4"}]});
    let topology = object(
        "NodeResourceTopology",
        "a",
        json!({"topologyPolicies": ["SingleNUMANodeContainerLevel"], "zones": [zone, zone]}),
    );
    let mut site = cluster_with(&[topology]);
    let report = check(&mut site, &gpus(8));
    assert_eq!((report.verdict, report.nodes.len()), (Verdict::Never, 1));
    assert!(report.summary.contains("NUMA"));
    assert_eq!(assumed(&check(&mut site, &gpus(4))), ["numa-policy"]);
    assert!(check(&mut site, &manifest("", "")).assumes.is_empty());
}

#[test]
fn a_pool_of_mps_shares_offers_only_tasks_that_start() {
    let labels = json!({"nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "mps"});
    let mut site = site(
        "resource_manager: {type: kubernetes, max_slots_per_pod: 4}",
        &[node("a", 4, labels)],
    );
    let counted = site.pools();
    assert_eq!(
        (
            counted.pools[0].largest.unwrap().in_one_pod,
            counted.clusters[0].gpu_parts
        ),
        (1, 4)
    );
    assert!(
        find(&check(&mut site, &gpus(1)).diagnostics, "shared-devices")
            .message
            .contains("MPS share")
    );
    assert_eq!(check(&mut site, &gpus(2)).verdict, Verdict::Never);
}

#[test]
fn a_node_pool_says_which_taints_are_for_the_start() {
    let starting = tainted(
        node("a", 1, json!({"karpenter.sh/nodepool": "gpu"})),
        "example.org/warming",
        "",
        "NoSchedule",
    );
    let taints = json!([{"key": "example.org/warming", "effect": "NoSchedule"}]);
    let pool = object(
        "NodePool",
        "gpu",
        json!({"spec": {"replicas": 1, "template": {"spec": {"startupTaints": taints}}}}),
    );
    assert_eq!(
        check(&mut site("", std::slice::from_ref(&starting)), &gpus(1)).verdict,
        Verdict::Never
    );
    for items in [[starting.clone(), pool.clone()], [pool, starting]] {
        assert_eq!(
            check(&mut site("", &items), &gpus(1)).waits_for,
            [WaitsFor::Node]
        );
    }
}
