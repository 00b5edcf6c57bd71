//! The groups that cluster-autoscaler grows: MachineSets, MachineDeployments and the groups in its status.

use super::*;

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
fn a_node_that_is_on_its_way_still_has_room() {
    let at_its_maximum = |activity: &str| {
        let group = json!({"name": "gpu", "health": {"cloudProviderTarget": 2, "maxSize": 2},
            "scaleUp": {"status": activity}});
        let status = status(&json!({"nodeGroups": [group]}).to_string());
        cluster("", &[node("gpu-1", 4, json!({})), status])
    };
    scales(&gpus(&mut at_its_maximum("InProgress"), 2, 4), &[]);
    never(&gpus(&mut at_its_maximum("InProgress"), 3, 4), &[]);
    never(&gpus(&mut at_its_maximum("NoActivity"), 2, 4), &[]);
}

#[test]
fn an_unhealthy_cluster_is_an_assumption_in_every_form_of_the_status() {
    let text = "Cluster-wide:\n  Health: Unhealthy (ready=1)\nNodeGroups:\n  Name: gpu\n  Health: Healthy (cloudProviderTarget=1 (minSize=0, maxSize=2))\n";
    let reduced = ReducedObject::new(Kind::ConfigMap, status(text).to_string().as_bytes());
    let stored = serde_json::from_str(&reduced.unwrap().to_json("")).unwrap();
    for form in [status(text), stored] {
        let mut site = cluster("", &[node("gpu-1", 4, json!({})), form]);
        scales(&gpus(&mut site, 2, 4), &["autoscaler"]);
    }
}

#[test]
fn the_daemons_of_an_empty_group_are_an_assumption_where_they_matter() {
    let daemon = |name: &str, node: &str| {
        let mut daemon = pod(name, node, json!({"cpu": "1"}));
        daemon["metadata"]["ownerReferences"] = json!([{"kind": "DaemonSet"}]);
        daemon
    };
    let mut set = machine_set("2");
    set["spec"]["template"]["spec"]["taints"] = json!([{"key": "a", "effect": "NoSchedule"}]);
    let items = [
        set,
        node("other", 0, json!({})),
        daemon("logs-1", "cpu"),
        daemon("logs-2", "other"),
        daemon("cache-1", "other"),
    ];
    let mut site = cluster("", &items);
    let mut with_cpus = |cpus: i64| {
        let spec = json!({"tolerations": [{"key": "a", "operator": "Exists"}]});
        ask(&mut site, 1, json!({GPU: 1, "cpu": cpus}), spec)
    };
    scales(&with_cpus(6), &[]);
    scales(&with_cpus(7), &["new-node"]);
    never(&with_cpus(8), &["new-node"]);
    never(&with_cpus(9), &[]);
}
