//! What autoscalers could add, and the settings that describe a cluster.

use crate::common::{
    CONFIG, check, codes, errors, find, list, node, node_pool, pod, site, tainted,
};
use serde_json::{Value, json};
use slotwise_policy::{
    Kind, ReducedObject, Report, Settings, Site, Verdict, WaitsFor, read_node_templates,
};

const POOL: &str = "karpenter.sh/nodepool";
const TYPE: &str = "node.kubernetes.io/instance-type";
const ZONE: &str = "topology.kubernetes.io/zone";
const GPU: &str = "nvidia.com/gpu";

/// A cluster with a CPU node, and with its pods known.
fn cluster(config: &str, items: &[Value]) -> Site {
    let base = [node("cpu", 0, json!({})), pod("dns", "cpu", json!({}))];
    site(config, &[&base, items].concat())
}

fn wants(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": operator, "values": values})
}

fn sibling(name: &str) -> Value {
    let labels =
        json!({POOL: "gpu", TYPE: "g5.12xlarge", ZONE: "a", "kubernetes.io/hostname": name});
    node(name, 4, labels)
}

fn g5(limits: Value) -> Value {
    node_pool(&[wants(TYPE, "In", &["g5.12xlarge"])], limits)
}

fn ask(site: &mut Site, replicas: i64, limits: Value, mut spec: Value) -> Report {
    spec["containers"] = json!([{"name": "main", "image": "x", "resources": {"limits": limits}}]);
    let labels = json!({"app": "x"});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "x"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels},
                 "template": {"metadata": {"labels": labels}, "spec": spec}}});
    check(site, &deployment.to_string())
}

fn gpus(site: &mut Site, replicas: i64, each: i64) -> Report {
    ask(site, replicas, json!({GPU: each}), json!({}))
}

fn selecting(site: &mut Site, selector: Value) -> Report {
    ask(site, 1, json!({GPU: 1}), json!({"nodeSelector": selector}))
}

fn assumed(report: &Report) -> Vec<&str> {
    report.assumes.iter().map(|it| it.code.as_str()).collect()
}

#[track_caller]
fn scales(report: &Report, assumptions: &[&str]) {
    assert!(
        report.waits_for.contains(&WaitsFor::ScaleUp),
        "{}",
        report.summary
    );
    assert_eq!(assumed(report), assumptions, "{}", report.summary);
}

#[track_caller]
fn never(report: &Report, assumptions: &[&str]) {
    assert_eq!(report.verdict, Verdict::Never, "{}", report.summary);
    assert_eq!(assumed(report), assumptions, "{}", report.summary);
}

#[test]
fn a_node_pool_grows_from_zero_and_its_size_is_an_assumption() {
    let mut site = cluster("", &[g5(json!({GPU: 8}))]);
    let report = selecting(&mut site, json!({POOL: "gpu"}));
    scales(&report, &["new-node"]);
    assert_eq!(report.waits_for, [WaitsFor::ScaleUp]);
    never(&selecting(&mut site, json!({POOL: "other"})), &[]);
    never(&gpus(&mut site, 1, 9), &[]);
    for undeclared in [
        json!({"example.com/fpga": 1}),
        json!({"hugepages-2Mi": "2Mi", "cpu": 1}),
    ] {
        never(&ask(&mut site, 1, undeclared, json!({})), &[]);
    }
    never(
        &ask(&mut site, 1, json!({GPU: 1}), json!({"nodeName": "cpu"})),
        &[],
    );
}

#[test]
fn a_sibling_gives_the_size_and_the_daemons() {
    let mut daemon = pod("agent-x1", "n", json!({"cpu": "2"}));
    daemon["metadata"]["ownerReferences"] = json!([{"kind": "DaemonSet"}]);
    let mut site = cluster("", &[g5(json!({})), sibling("n"), daemon]);
    let report = gpus(&mut site, 3, 4);
    scales(&report, &[]);
    assert!(
        report.summary.contains("adding 2 nodes"),
        "{}",
        report.summary
    );
    never(&gpus(&mut site, 1, 5), &[]);
    never(
        &ask(&mut site, 1, json!({GPU: 1, "cpu": 31}), json!({})),
        &[],
    );
    scales(&gpus(&mut site, 2_000_000_000, 4), &[]);
}

#[test]
fn a_least_number_of_instance_types_is_an_assumption() {
    for (least, assumptions) in [(1, &[][..]), (2, &["new-node"])] {
        let mut types = wants(TYPE, "In", &["g5.12xlarge", "g6.12xlarge"]);
        types["minValues"] = json!(least);
        let mut site = cluster("", &[node_pool(&[types], json!({})), sibling("n")]);
        scales(&gpus(&mut site, 2, 4), assumptions);
    }
}

#[test]
fn taints_count_and_startup_taints_do_not() {
    for (field, verdict) in [
        ("taints", Verdict::Never),
        ("startupTaints", Verdict::Waits),
    ] {
        let mut pool = g5(json!({}));
        pool["spec"]["template"]["spec"][field] = json!([{"key": "a", "effect": "NoSchedule"}]);
        assert_eq!(gpus(&mut cluster("", &[pool]), 1, 1).verdict, verdict);
    }
}

#[test]
fn a_pod_chooses_only_the_labels_that_karpenter_lets_it() {
    let generation = "karpenter.k8s.aws/instance-generation";
    let requirements = [
        wants(ZONE, "NotIn", &["c"]),
        wants("team", "Exists", &[]),
        wants("tier", "DoesNotExist", &[]),
        wants(generation, "Gt", &["4"]),
        wants(generation, "Lte", &["6"]),
    ];
    let mut site = cluster("", &[node_pool(&requirements, json!({GPU: 8}))]);
    for (selector, verdict) in [
        (json!({ZONE: "b"}), Verdict::Waits),
        (json!({ZONE: "c"}), Verdict::Never),
        (json!({"team": "llm"}), Verdict::Waits),
        (json!({"tier": "x"}), Verdict::Never),
        (json!({"nvidia.com/gpu.product": "A10G"}), Verdict::Never),
        (
            json!({"karpenter.sh/capacity-type": "spot"}),
            Verdict::Waits,
        ),
        (json!({"kubernetes.io/hostname": "gone"}), Verdict::Never),
        (json!({generation: "4"}), Verdict::Never),
        (json!({generation: "6"}), Verdict::Waits),
        (json!({generation: "7"}), Verdict::Never),
    ] {
        assert_eq!(
            selecting(&mut site, selector.clone()).verdict,
            verdict,
            "{selector}"
        );
    }
}

#[test]
fn requirements_show_what_they_can_of_the_gpus() {
    let with = |key: &str, operator, values| {
        let key = format!("karpenter.k8s.aws/instance-{key}");
        cluster(
            "",
            &[node_pool(&[wants(&key, operator, values)], json!({}))],
        )
    };
    scales(&gpus(&mut with("gpu-count", "In", &["1", "4"]), 1, 4), &[]);
    never(&gpus(&mut with("gpu-count", "In", &["1", "4"]), 1, 5), &[]);
    never(
        &gpus(&mut with("gpu-count", "DoesNotExist", &[]), 1, 1),
        &[],
    );
    never(
        &gpus(&mut with("category", "In", &["c", "m"]), 1, 1),
        &["new-node"],
    );
    scales(
        &gpus(&mut with("category", "In", &["g"]), 1, 1),
        &["new-node"],
    );
    never(
        &ask(
            &mut with("cpu", "Lt", &["33"]),
            1,
            json!({"cpu": 40}),
            json!({}),
        ),
        &[],
    );
}

#[test]
fn a_limit_is_named_with_who_can_raise_it() {
    let busy = pod("busy", "n", json!({GPU: "4"}));
    let mut site = cluster("", &[g5(json!({GPU: 6})), sibling("n"), busy.clone()]);
    let report = gpus(&mut site, 1, 4);
    assert_eq!(report.waits_for, [WaitsFor::Capacity]);
    let finding = find(&report.diagnostics, "cannot-scale");
    assert!(
        finding
            .message
            .contains("6 of `nvidia.com/gpu`, and it has 4")
    );
    assert!(finding.help.as_ref().unwrap().contains("spec.limits"));
    never(&gpus(&mut site, 2, 4), &[]);

    let mut site = cluster("", &[g5(json!({GPU: 8})), sibling("n"), busy]);
    assert_eq!(
        gpus(&mut site, 1, 4).waits_for,
        [WaitsFor::Capacity, WaitsFor::ScaleUp]
    );

    let mut spent = g5(json!({"cpu": 100}));
    spent["status"] = json!({"resources": {"cpu": "100"}});
    let report = gpus(&mut cluster("", &[spent]), 1, 1);
    never(&report, &[]);
    assert!(
        report.summary.contains("limit is 100 of `cpu`"),
        "{}",
        report.summary
    );
}

#[test]
fn a_limit_that_other_nodes_use_up_is_waited_for() {
    let mut site = cluster("", &[node_pool(&[], json!({GPU: 4})), sibling("n")]);
    let report = selecting(&mut site, json!({TYPE: "p4d.24xlarge"}));
    assert_eq!(report.waits_for, [WaitsFor::Capacity, WaitsFor::ScaleUp]);
    assert!(assumed(&report).contains(&"autoscaler"));
}

#[test]
fn copies_keep_their_rules_on_new_nodes() {
    let selector = json!({"matchLabels": {"app": "x"}});
    let apart = |key: &str| {
        json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
            [{"topologyKey": key, "labelSelector": selector}]}}})
    };
    let spread = json!({"topologySpreadConstraints": [{"topologyKey": ZONE, "maxSkew": 1,
        "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]});
    let in_zones = |zones| {
        let requirements = [
            wants(TYPE, "In", &["g5.12xlarge"]),
            wants(ZONE, "In", zones),
        ];
        cluster("", &[node_pool(&requirements, json!({})), sibling("n")])
    };
    let one = || json!({GPU: 1});
    let mut site = in_zones(&["a", "b"]);
    scales(
        &ask(&mut site, 5, one(), apart("kubernetes.io/hostname")),
        &[],
    );
    scales(&ask(&mut site, 2, one(), apart(ZONE)), &[]);
    never(&ask(&mut site, 3, one(), apart(ZONE)), &[]);
    never(&ask(&mut site, 2_000_000_000, one(), apart(ZONE)), &[]);
    scales(&ask(&mut site, 20, one(), spread.clone()), &["order"]);
    // Zone a stays at four copies, so zone b stops at five.
    let mut site = in_zones(&["b"]);
    scales(&ask(&mut site, 9, one(), spread.clone()), &["order"]);
    never(&ask(&mut site, 10, one(), spread), &[]);
}

#[test]
fn a_new_node_must_be_in_its_volumes_zone() {
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"volumeName": "disk", "accessModes": ["ReadWriteOnce"]}, "status": {"phase": "Bound"}});
    let in_b = wants("topology.ebs.csi.aws.com/zone", "In", &["b"]);
    let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"},
        "spec": {"accessModes": ["ReadWriteOnce"], "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "v"},
                 "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [in_b]}]}}}});
    let mounting = |zones: Value, replicas| {
        let pool = node_pool(&[wants(TYPE, "In", &["g5.12xlarge"]), zones], json!({}));
        let mut site = cluster("", &[pool, sibling("n"), claim.clone(), volume.clone()]);
        let spec =
            json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]});
        ask(&mut site, replicas, json!({GPU: 1}), spec)
    };
    let report = mounting(wants(ZONE, "In", &["a", "b"]), 4);
    assert_eq!(report.waits_for, [WaitsFor::ScaleUp]);
    never(&mounting(wants(ZONE, "In", &["a", "b"]), 5), &[]);
    never(&mounting(wants(ZONE, "In", &["a"]), 1), &[]);
    never(&mounting(wants(ZONE, "Exists", &[]), 1), &["new-node"]);
}

#[test]
fn an_affinity_past_the_limit_is_not_guessed_at() {
    let zones: Vec<String> = (0..2000).map(|number| format!("z{number}")).collect();
    let term = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": zones}]});
    let spec = json!({"affinity": {"nodeAffinity":
        {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}});
    let report = ask(&mut cluster("", &[g5(json!({}))]), 1, json!({GPU: 1}), spec);
    assert_eq!(report.verdict, Verdict::Valid);
    assert!(report.summary.contains("limit"), "{}", report.summary);
}

fn machine_set(max: &str) -> Value {
    json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet",
        "metadata": {"name": "gpu", "namespace": "openshift-machine-api", "annotations": {
            "machine.openshift.io/cluster-api-autoscaler-node-group-min-size": "0",
            "machine.openshift.io/cluster-api-autoscaler-node-group-max-size": max,
            "machine.openshift.io/vCPU": "8", "machine.openshift.io/memoryMb": "32768",
            "machine.openshift.io/GPU": "1"}},
        "spec": {"replicas": 0, "template": {"spec": {"metadata": {"labels": {"model": "t4"}}}}}})
}

#[test]
fn machine_sets_and_deployments_grow_as_they_are_annotated() {
    let mut site = cluster("", &[machine_set("2")]);
    scales(&selecting(&mut site, json!({"model": "t4"})), &[]);
    scales(&gpus(&mut site, 2, 1), &[]);
    never(&gpus(&mut site, 3, 1), &[]);
    never(
        &ask(&mut site, 1, json!({GPU: 1, "memory": "33Gi"}), json!({})),
        &[],
    );

    let capacity = |name| format!("capacity.cluster-autoscaler.kubernetes.io/{name}");
    let deployment = json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "MachineDeployment",
        "metadata": {"name": "gpu", "annotations": {
            "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "1",
            capacity("cpu"): "8", capacity("memory"): "32G", capacity("gpu-count"): "2",
            capacity("gpu-type"): GPU, capacity("labels"): "a=b", capacity("taints"): "t=v:NoSchedule"}}});
    let mut site = cluster("", &[deployment]);
    never(&gpus(&mut site, 1, 2), &[]);
    let spec = json!({"nodeSelector": {"a": "b"}, "tolerations": [{"key": "t", "value": "v"}]});
    scales(&ask(&mut site, 1, json!({GPU: 2}), spec), &[]);
}

fn status(text: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"status": text},
           "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"}})
}

#[test]
fn a_group_in_the_autoscalers_status_is_shaped_like_its_nodes() {
    for (group, name, key) in [
        (
            "eks-gpu-2c1f9d3b-a8e2-4f11",
            "ip-1",
            "eks.amazonaws.com/nodegroup",
        ),
        (
            "https://example.com/gke-c-gpu-57d7-grp",
            "gke-c-gpu-57d7-5lh6",
            "cloud.google.com/gke-nodepool",
        ),
        (
            "aks-gpu-1150-vmss",
            "aks-gpu-1150-vmss00001l",
            "kubernetes.azure.com/agentpool",
        ),
    ] {
        let yaml = format!(
            "time: 2026-01-01 10:00:00 +0000 UTC\nnodeGroups:\n- name: {group}\n  health:\n    cloudProviderTarget: 1\n    maxSize: 2\n"
        );
        let text = format!(
            "Cluster-autoscaler status at 2026-01-01:\nCluster-wide:\n  Health: Healthy (ready=1)\n\nNodeGroups:\n  Name: {group}\n  Health: Healthy (ready=1 cloudProviderTarget=1 (minSize=0, maxSize=2))\n"
        );
        let slimmed = ReducedObject::new(Kind::ConfigMap, status(&text).to_string().as_bytes());
        let stored = serde_json::from_str(&slimmed.unwrap().to_json("")).unwrap();
        for form in [status(&yaml), status(&text), stored] {
            let mut site = cluster("", &[node(name, 4, json!({key: "gpu"})), form]);
            scales(&gpus(&mut site, 2, 4), &[]);
            never(&gpus(&mut site, 3, 4), &[]);
        }
    }
    let at_zero = status("nodeGroups: [{name: gpu, health: {maxSize: 2}}]");
    never(&gpus(&mut cluster("", &[at_zero]), 1, 1), &["autoscaler"]);
}

#[test]
fn an_undescribed_group_is_an_assumption_only_where_more_nodes_would_help() {
    let key = "cloud.google.com/gke-nodepool";
    let busy = pod("busy", "n", json!({GPU: "4"}));
    let mut site = cluster("", &[node("n", 4, json!({key: "gpu"})), busy]);
    never(&gpus(&mut site, 2, 4), &["autoscaler"]);
    never(&gpus(&mut site, 1, 5), &[]);
    never(
        &selecting(&mut site, json!({key: "at-zero"})),
        &["autoscaler"],
    );
    let report = gpus(&mut site, 1, 4);
    assert_eq!(report.waits_for, [WaitsFor::Capacity]);
    assert_eq!(assumed(&report), ["autoscaler"]);
}

#[test]
fn a_malformed_group_is_named_and_the_rest_loads() {
    let bad_pool = node_pool(&[wants(ZONE, "Near", &["a"])], json!({}));
    for bad in [bad_pool, machine_set("many"), status("nodeGroups: [")] {
        let mut site = cluster("", &[]);
        let found = site.load_cluster(&list(&[node("cpu", 0, json!({})), bad.clone()]), None);
        let name = bad["metadata"]["name"].as_str().unwrap();
        assert!(find(&found, "bad-object").message.contains(name));
        never(&gpus(&mut site, 1, 1), &["autoscaler"]);
    }
}

const TEMPLATES: &str = "- name: t4\n  labels: {model: t4}\n  maxNodes: 2\n  allocatable: {cpu: 7.5, nvidia.com/gpu: 4, example.com/fpga: 1}\n";

#[test]
fn a_template_lets_an_empty_pool_grow() {
    let mut site = cluster(CONFIG, &[]);
    let is_warned = |site: &mut Site| {
        let mut found = site.pools().diagnostics.into_iter();
        found.any(|it| it.code == "empty-pool" && it.message.contains("Pool `t4`"))
    };
    assert!(is_warned(&mut site));
    let mut settings = Settings {
        node_templates: read_node_templates(TEMPLATES).unwrap(),
        ..Settings::default()
    };
    assert!(site.load_settings(&settings.to_json()).is_empty());
    assert_eq!(site.settings(), &settings);
    assert!(!is_warned(&mut site));
    for pool in site
        .pools()
        .pools
        .iter()
        .filter(|it| ["t4", "a100"].contains(&&*it.name))
    {
        assert_eq!(pool.growth.is_some(), pool.name == "t4");
    }
    scales(
        &ask(&mut site, 2, json!({"example.com/fpga": 1}), json!({})),
        &[],
    );
    never(&gpus(&mut site, 3, 4), &[]);

    settings.node_templates[0].manager = Some("elsewhere".to_owned());
    site.set_settings(settings);
    assert!(is_warned(&mut site));
    assert!(codes(&site.pools().diagnostics).contains(&"unknown-manager"));
}

#[test]
fn a_bad_template_is_refused() {
    for (from, to) in [
        ("7.5", "lots"),
        ("7.5", "-1"),
        ("maxNodes: 2", "maxNodes: -2"),
        ("maxNodes", "max"),
        ("model:", "a b:"),
        ("name: t4", "manager: t4"),
        ("- name", "[ name"),
    ] {
        let refusals = read_node_templates(&TEMPLATES.replace(from, to)).unwrap_err();
        assert!(!errors(&refusals).is_empty(), "{to}");
    }
}

#[test]
fn the_toleration_plugin_is_set_or_inferred_or_assumed() {
    let plugin = ["extended-resource-toleration"];
    let project = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default",
        "annotations": {"openshift.io/sa.scc.uid-range": "1000/10000"}}});
    let tainted = |labels| tainted(node("n", 4, labels), GPU, "present", "NoSchedule");
    let openshift = || vec![tainted(json!({"node.openshift.io/os_id": "rhcos"}))];
    let plain = || vec![tainted(json!({}))];
    for (items, setting, verdict, assumptions) in [
        (plain(), json!(null), Verdict::Fits, &plugin[..]),
        (plain(), json!({"other": false}), Verdict::Fits, &plugin),
        (plain(), json!({"default": false}), Verdict::Never, &[]),
        (plain(), json!(false), Verdict::Never, &[]),
        (
            vec![tainted(json!({"eks.amazonaws.com/nodegroup": "a"}))],
            json!(null),
            Verdict::Fits,
            &[],
        ),
        (
            vec![tainted(json!({})), project],
            json!(null),
            Verdict::Never,
            &[],
        ),
        (openshift(), json!(null), Verdict::Never, &[]),
        (openshift(), json!(true), Verdict::Fits, &[]),
    ] {
        let mut site = cluster("", &items);
        site.load_settings(&json!({"extendedResourceToleration": setting}).to_string());
        let report = gpus(&mut site, 1, 1);
        assert_eq!(
            (report.verdict, assumed(&report)),
            (verdict, assumptions.to_vec()),
            "{setting}"
        );
    }
}

#[test]
fn counts_follow_a_cluster_that_turns_out_to_be_openshift() {
    let t4 = tainted(
        node("n", 4, json!({"model": "t4"})),
        GPU,
        "present",
        "NoSchedule",
    );
    let mut site = cluster(CONFIG, &[t4]);
    let nodes = |site: &mut Site| {
        let mut pools = site.pools().pools.into_iter();
        pools.find(|pool| pool.name == "t4").unwrap().nodes.len()
    };
    assert_eq!(nodes(&mut site), 1);
    let marked = node("m", 0, json!({"node.openshift.io/os_id": "rhcos"}));
    site.apply_event(
        json!({"type": "ADDED", "object": marked})
            .to_string()
            .as_bytes(),
        None,
    );
    assert_eq!(nodes(&mut site), 0);
}

#[test]
fn every_form_of_the_setting_survives_json() {
    for setting in [
        json!(null),
        json!(true),
        json!(false),
        json!({"a": true, "b": false}),
    ] {
        let mut site = Site::default();
        site.load_settings(&json!({"extendedResourceToleration": setting}).to_string());
        let stored = site.settings().to_json();
        let value: Value = serde_json::from_str(&stored).unwrap();
        assert_eq!(value["extendedResourceToleration"], setting);
        assert_eq!(
            site.settings().extended_resource_toleration,
            setting != false
        );
        assert_eq!(
            &serde_json::from_str::<Settings>(&stored).unwrap(),
            site.settings()
        );
    }
}

#[test]
fn only_cluster_autoscaler_passes_over_an_expendable_pod() {
    for (priority, is_expendable) in [(-10, false), (-11, true)] {
        let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
            "metadata": {"name": "low"}, "value": priority});
        let ask_of = |group: Value| {
            let mut site = cluster("", &[group, class.clone()]);
            ask(
                &mut site,
                1,
                json!({GPU: 1}),
                json!({"priorityClassName": "low"}),
            )
        };
        scales(&ask_of(g5(json!({}))), &["new-node"]);
        if is_expendable {
            never(&ask_of(machine_set("2")), &["autoscaler"]);
        } else {
            scales(&ask_of(machine_set("2")), &[]);
        }
    }
}

#[test]
fn karpenter_counts_gpus_and_not_their_time_slices() {
    let mut sliced = sibling("n");
    sliced["metadata"]["labels"]["nvidia.com/gpu.replicas"] = json!("4");
    let busy = pod("busy", "n", json!({GPU: "4"}));
    let mut site = cluster("", &[g5(json!({})), sliced, busy]);
    scales(&gpus(&mut site, 1, 1), &[]);
    assert_eq!(gpus(&mut site, 1, 2).waits_for, [WaitsFor::Capacity]);
}

#[test]
fn an_instance_types_name_suggests_its_devices() {
    for (name, device, verdict) in [
        ("trn1.32xlarge", "aws.amazon.com/neuron", Verdict::Waits),
        ("inf2.xlarge", "aws.amazon.com/neuroncore", Verdict::Waits),
        ("p5.48xlarge", "aws.amazon.com/neuron", Verdict::Never),
        ("dl1.24xlarge", "habana.ai/gaudi", Verdict::Waits),
        ("c5n.18xlarge", "vpc.amazonaws.com/efa", Verdict::Waits),
        ("t3.large", "vpc.amazonaws.com/efa", Verdict::Never),
    ] {
        let mut site = cluster("", &[node_pool(&[wants(TYPE, "In", &[name])], json!({}))]);
        let report = ask(&mut site, 1, json!({device: 1}), json!({}));
        assert_eq!(
            (report.verdict, assumed(&report)),
            (verdict, vec!["new-node"]),
            "{name}"
        );
    }
    // A node that was started without EFA does not show that its type lacks EFA.
    let mut site = cluster("", &[g5(json!({})), sibling("n")]);
    let limits = json!({GPU: 4, "vpc.amazonaws.com/efa": 1});
    scales(&ask(&mut site, 1, limits, json!({})), &["new-node"]);
}

#[test]
fn a_gpu_node_of_unknown_size_still_needs_room_in_the_cpu_limit() {
    scales(
        &gpus(&mut cluster("", &[g5(json!({"cpu": 4}))]), 1, 1),
        &["new-node"],
    );
    never(&gpus(&mut cluster("", &[g5(json!({"cpu": 3}))]), 1, 1), &[]);
    never(&gpus(&mut cluster("", &[g5(json!({"cpu": 8}))]), 1, 4), &[]);
}
