//! The nodes that Karpenter's NodePools could add.

use super::*;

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
    for (cpus, each) in [(3, 1), (8, 4)] {
        let report = gpus(&mut cluster("", &[g5(json!({"cpu": cpus}))]), 1, each);
        never(&report, &["new-node"]);
        assert!(report.summary.contains("at least 4 CPUs"));
    }
    // The number of GPUs is certain here, but the CPUs that come with them are not.
    let four = wants("karpenter.k8s.aws/instance-gpu-count", "In", &["4"]);
    let mut site = cluster("", &[node_pool(&[four], json!({"cpu": 20}))]);
    scales(&gpus(&mut site, 1, 4), &["new-node"]);
}
