//! Each case has one mistake, marked «like this». It must be underlined exactly, and every fix on
//! offer must remove it, keep the comments and add no error.

use crate::common::*;

fn run(config: &str, code: &str, marked: &str) {
    let mut site = site(config, &cluster());
    for newline in ["\n", "\r\n"] {
        let text = format!("# kept\n{}", marked.replace(['«', '»'], "")).replace('\n', newline);
        let report = check(&mut site, &text);
        let found = find(&report.diagnostics, code);
        assert_eq!(
            underlined(&text, found),
            marked.split(['«', '»']).nth(1).unwrap(),
            "{text}"
        );
        assert!(found.help.is_some(), "{found:?}");
        for fix in found
            .fixes
            .as_ref()
            .unwrap_or_else(|| panic!("no fix: {found:?}"))
        {
            let fixed = fix.apply(&text);
            let after = check(&mut site, &fixed);
            assert!(
                after
                    .diagnostics
                    .iter()
                    .all(|other| other.message != found.message),
                "{fixed}\n{:#?}",
                after.diagnostics
            );
            assert_eq!(errors(&after.diagnostics), [] as [&str; 0], "{fixed}");
            assert_eq!(
                fixed.matches('#').count(),
                text.matches('#').count(),
                "{fixed}"
            );
            assert_eq!(
                fixed.matches('\n').count(),
                fixed.matches(newline).count(),
                "{fixed}"
            );
        }
    }
}

fn indented(text: &str, spaces: usize) -> String {
    text.lines()
        .map(|line| format!("{}{line}\n", " ".repeat(spaces)))
        .collect()
}

#[test]
fn pods() {
    for (code, spec) in [
        ("unknown-field", "«nodeselector»: {zone: east} # why"),
        (
            "unknown-field",
            "«nodeAffinity»:\n  preferredDuringSchedulingIgnoredDuringExecution: []",
        ),
        ("wrong-type", "nodeSelector:\n  spot: «yes» # why"),
        ("wrong-type", "hostNetwork: «\"true\"»"),
        ("wrong-type", "«tolerations»:\n  key: a\n  operator: Exists"),
        ("wrong-type", "imagePullSecrets: [«pull»]"),
        (
            "invalid-value",
            "tolerations:\n- {key: a, operator: «exists»}",
        ),
        (
            "invalid-value",
            "tolerations:\n- «value»: b\n  key: a\n  operator: Exists",
        ),
        ("invalid-value", "serviceAccountName: «My_Account»"),
        ("invalid-value", "activeDeadlineSeconds: «0»"),
        ("duplicate-key", "hostname: a\n«hostname»: b"),
        ("no-matching-node", "nodeSelector: {model: «t44»}"),
        ("no-matching-node", "nodeSelector: {modle: «t4»}"),
        ("no-matching-node", "nodeName: «t-11»"),
        ("untolerated-taint", "nodeSelector: {zone: «north»}"),
        (
            "untolerated-taint",
            "nodeSelector: {zone: north}\ntolerations: «[{key: a}]»",
        ),
    ] {
        run(
            "",
            code,
            &format!(
                "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n{}  containers: [{{name: a, image: b}}]\n",
                indented(spec, 2)
            ),
        );
    }
}

#[test]
fn containers() {
    for (code, container) in [
        ("invalid-quantity", "resources: {requests: {memory: «4GB»}}"),
        (
            "suspicious-quantity",
            "resources: {requests: {memory: «500m»}}",
        ),
        ("invalid-value", "resources: {limits: {«gpu»: 1}}"),
        (
            "missing-field",
            "resources:\n  requests:\n    «nvidia.com/gpu»: 1 # why",
        ),
        (
            "request-above-limit",
            "resources: {requests: {cpu: «4»}, limits: {cpu: 2}}",
        ),
        (
            "request-too-large",
            "resources: {requests: {memory: «1Ti»}, limits: {memory: 1Ti}}",
        ),
        (
            "request-too-large",
            "resources: {limits: {nvidia.com/gpu: «16»}}",
        ),
        ("wrong-type", "command: «python train.py»"),
        ("wrong-type", "env: [{name: A, value: «1.50»}]"),
    ] {
        run(
            "",
            code,
            &format!(
                "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n  - name: a\n    image: b\n{}",
                indented(container, 4)
            ),
        );
    }
}

#[test]
fn tasks() {
    let spec = |spec: &str| {
        format!(
            "environment:\n  pod_spec:\n    spec:\n{}",
            indented(spec, 6)
        )
    };
    let terms = "affinity:\n  nodeAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      «nodeSelectorTerms»:\n        - matchExpressions: [{key: zone, operator: Exists}]";
    for (code, task) in [
        (
            "unknown-pool",
            "resources: {resource_pool: «a1000»}".to_owned(),
        ),
        (
            "unknown-manager",
            "resources: {resource_manager: «defualt»}".to_owned(),
        ),
        (
            "slots-per-pod",
            "resources: {slots_per_trial: «12»}".to_owned(),
        ),
        (
            "slots-per-pod",
            "resources: {slots_per_trial: «16», is_single_node: true}".to_owned(),
        ),
        (
            "not-enough-nodes",
            "resources: {slots_per_trial: «32»}".to_owned(),
        ),
        (
            "request-too-large",
            "resources: {resource_pool: t4, slots_per_trial: «8»}".to_owned(),
        ),
        (
            "fits-elsewhere",
            "resources:\n  resource_pool: «a100»\n  slots_per_trial: 4".to_owned(),
        ),
        (
            "waits-elsewhere",
            "resources:\n  resource_pool: «t4»\n  slots_per_trial: 8".to_owned(),
        ),
        ("invalid-value", "resources: {«slots»: 2}".to_owned()),
        ("unknown-field", "«slots_per_trial»: 2".to_owned()),
        (
            "deprecated",
            "«data_layer»: {type: s3}\ndebug: true".to_owned(),
        ),
        ("invalid-value", "resources: {shm_size: «4Gi»}".to_owned()),
        (
            "invalid-value",
            "hyperparameters: {lr: {type: int, minval: «9», maxval: 1}}".to_owned(),
        ),
        (
            "invalid-value",
            "hyperparameters: {lr: {type: «doubel», minval: 0, maxval: 1}}".to_owned(),
        ),
        (
            "tab-indent",
            "resources:\n«\t»slots_per_trial: 1".to_owned(),
        ),
        (
            "determined-differs",
            "resources: {resource_pool: t4, «resource_manager»: default}".to_owned(),
        ),
        (
            "determined-differs",
            spec("hostname: a").replace("pod_spec", "«pod_spec»"),
        ),
        ("ignored-key", spec("«node_selector»: {zone: west}")),
        (
            "forbidden-field",
            spec("containers:\n  - name: determined-container\n    «image»: mine"),
        ),
        (
            "overridden",
            spec(
                "containers: [{name: determined-container, resources: {limits: {«nvidia.com/gpu»: 2}}}]",
            ),
        ),
        (
            "leaves-pool",
            spec("«tolerations»:\n  - key: spot # why\n    operator: Exists"),
        ),
        (
            "leaves-pool",
            spec("nodeSelector: {model: «t4», zone: east}"),
        ),
        (
            "leaves-pool",
            format!("resources: {{resource_pool: cpu}}\n{}", spec(terms))
                .replace("pool: cpu", "pool: t4")
                .replace("t4}", "t4, slots_per_trial: 0}"),
        ),
    ] {
        run(
            CONFIG,
            code,
            &format!("entrypoint: x\nsearcher: {{name: single, metric: loss}}\n{task}\n"),
        );
    }
}

#[test]
fn configs() {
    let pool = |defaults: &str| {
        format!(
            "resource_manager: {{type: kubernetes, max_slots_per_pod: 4}}\nresource_pools:\n  - pool_name: default\n    task_container_defaults:\n{}",
            indented(defaults, 6)
        )
    };
    let map = |labels: &str, payload: &str| {
        format!(
            "kind: ConfigMap\nmetadata:\n  name: {labels}\ndata:\n  jupyterhub-singleuser-profiles.yaml: |\n{}",
            indented(payload, 4)
        )
    };
    for (code, config) in [
        ("ignored-key", "maxSlotsPerPod: 4\n«slot_type»: gpu".to_owned()),
        ("missing-default-pool", "maxSlotsPerPod: 4\ndefaultAuxResourcePool: «cpuu»\ndefaultComputeResourcePool: cpu\nresourcePools: [{pool_name: cpu}]".to_owned()),
        ("determined-differs", pool("«cpu_pod_spec»:\n  spec: {hostname: a}")),
        ("determined-differs", pool("gpu_pod_spec:\n  spec:\n    affinity: «{podAffinity: {}}»")),
        ("determined-differs", pool("gpu_pod_spec:\n  spec:\n    nodeSelector:\n      model: «a100,t4»")),
        ("empty-pool", pool("gpu_pod_spec:\n  spec:\n    nodeSelector: {model: «t5»}")),
        ("determined-differs", pool("{}") + "additional_resource_managers:\n  - resource_manager:\n      type: kubernetes\n      cluster_name: b\n      max_slots_per_pod: 4\n    resource_pools: [{pool_name: «default»}]"),
        ("configmap-not-loaded", map("«mine»", "profiles: []")),
        ("ignored-key", map("jupyter-singleuser-profiles", "profiles:\n- name: é # why\n  resources: {limits: {cpu: 1}}\n  «tolerations»: [{key: a}]")),
        ("request-above-limit", "profiles:\n- resources: {limits: {cpu: 1}}\n- resources: {requests: {cpu: «2»}}".to_owned()),
    ] {
        run("", code, &config);
    }
}
