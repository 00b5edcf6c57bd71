//! Keeping CPU work off GPU nodes.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::Site;

const ON: &str = r#"{"preferCpuNodes": {"key": "model"}}"#;
const ZONE: &str = "{preferredDuringSchedulingIgnoredDuringExecution: [{weight: 50, preference: {matchExpressions: [{key: zone, operator: In, values: [east]}]}}]}";

fn manifest(spec: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, image: b}}], {spec}}}}}"
    )
}

fn terms(pod: &Value) -> usize {
    pod["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]
        .as_array()
        .map_or(0, Vec::len)
}

#[test]
fn it_prefers_and_never_filters() {
    let mut site = site(CONFIG, &cluster());
    let text = manifest(&format!("affinity: {{nodeAffinity: {ZONE}}}"));
    assert_eq!(check(&mut site, &text).preferred_nodes, ["c-1", "t-1"]);
    site.load_settings(ON);
    let report = check(&mut site, &text);
    assert_eq!(
        (
            report.nodes.len(),
            &report.preferred_nodes.to_vec()[..],
            terms(&value(&report.pod))
        ),
        (2, &["c-1".to_owned()][..], 2)
    );
    assert_eq!(
        check(&mut site, &value(&report.pod).to_string()).pod,
        report.pod
    );
    assert_eq!(
        check(&mut site, "resources: {slots: 0}").preferred_nodes,
        ["c-1"]
    );
    let starter = manifest(
        "initContainers: [{name: b, image: b, resources: {limits: {nvidia.com/mig-1g.5gb: 1}}}]",
    );
    assert_eq!(
        [&starter, "resources: {slots: 1}"].map(|text| terms(&value(&check(&mut site, text).pod))),
        [0, 0]
    );
    site.load_settings(r#"{"preferCpuNodes": {"key": "model", "weight": 1}}"#);
    assert_eq!(
        codes(&check(&mut site, &text).diagnostics),
        ["cpu-preference-outweighed"]
    );
}

#[test]
fn it_offers_a_label_that_works() {
    let kind = "node.kubernetes.io/instance-type";
    for (gpu, cpu, offer) in [
        (
            json!({"cloud.google.com/gke-accelerator": "l4"}),
            json!({}),
            json!({"key": "cloud.google.com/gke-accelerator"}),
        ),
        (
            json!({"feature.node.kubernetes.io/amd-gpu": "true"}),
            json!({}),
            json!({"key": "feature.node.kubernetes.io/amd-gpu", "values": ["true"]}),
        ),
        (
            json!({kind: "p4d"}),
            json!({kind: "m5"}),
            json!({"key": kind, "values": ["p4d"]}),
        ),
        (
            json!({"kubernetes.io/hostname": "a"}),
            json!({"kubernetes.io/hostname": "b"}),
            json!(null),
        ),
    ] {
        let mut site = site("", &[node("a", 4, gpu), node("b", 0, cpu)]);
        site.load_settings(r#"{"preferCpuNodes": true}"#);
        find(
            &check(&mut site, &manifest("")).diagnostics,
            "cpu-preference-label",
        );
        assert_eq!(value(&site.drift().suggestion), offer);
    }
}

#[test]
fn drifters_strand_gpus_and_daemons_do_not_count() {
    let mut daemon = pod("agent", "a-2", json!({"cpu": 1}));
    daemon["metadata"]["ownerReferences"] = json!([{"kind": "DaemonSet"}]);
    let drift = site(
        CONFIG,
        &[
            cluster(),
            vec![
                daemon,
                pod("etl", "a-2", json!({"cpu": 26})),
                pod("web", "c-1", json!({})),
            ],
        ]
        .concat(),
    )
    .drift();
    assert_eq!(
        (
            drift.pods.len(),
            drift.pods[0].name.as_str(),
            drift.stranded
        ),
        (1, "etl", 1)
    );
}

#[test]
fn the_pasted_yaml_gives_the_same_pods() {
    let spec = format!("{{spec: {{affinity: {{nodeAffinity: {ZONE}}}}}}}");
    let profiles = format!(
        "profiles:\n- resources: {{limits: {{cpu: 1}}}}\n- {{name: a, users: [u], node_affinity: {ZONE}}}\n"
    );
    for config in [
        CONFIG.to_owned(),
        "resource_manager: {type: kubernetes, max_slots_per_pod: 8}\n".to_owned(),
        format!(
            "resource_manager: {{type: kubernetes, max_slots_per_pod: 8, slot_type: cpu, slot_resource_requests: {{cpu: 1}}}}\ntask_container_defaults: {{gpu_pod_spec: {spec}}}\n"
        ),
        format!(
            "determined:\n  maxSlotsPerPod: 4\n  taskContainerDefaults:\n    cpuImage: mine\n    cpuPodSpec: {spec}\n"
        ),
        format!(
            "kind: ConfigMap\nmetadata: {{name: jupyter-singleuser-profiles}}\ndata:\n  jupyterhub-singleuser-profiles.yaml: {profiles:?}"
        ),
        profiles,
    ] {
        for rules in ["consistent", "determined-0.38"] {
            let pods = |site: &mut Site| -> Vec<Value> {
                if site.spawn_choices().is_some() {
                    return ["{}", r#"{"user": "u"}"#]
                        .map(|spawn| {
                            value(
                                &site
                                    .check_spawn(&slotwise_policy::read_spawn(spawn).unwrap())
                                    .pod,
                            )
                        })
                        .into();
                }
                let names: Vec<String> = site
                    .pools()
                    .pools
                    .into_iter()
                    .map(|pool| pool.name)
                    .collect();
                names
                    .iter()
                    .flat_map(|name| {
                        [0, 1].map(|slots| {
                            value(
                                &check(
                                    site,
                                    &format!(
                                        "resources: {{resource_pool: {name}, slots: {slots}}}"
                                    ),
                                )
                                .pod,
                            )
                        })
                    })
                    .collect()
            };
            let mut previewed = site(&config, &cluster());
            previewed.load_settings(
                &json!({"rules": rules, "preferCpuNodes": {"key": "model"}}).to_string(),
            );
            let patch = previewed.drift().patch;
            let mut pasted = site(&patch.config.unwrap(), &cluster());
            pasted.load_settings(&json!({"rules": rules}).to_string());
            // With GPU slots, both rules must then give what stock gives under the preference.
            let mut expected = site(&config, &cluster());
            let basis = if config.contains("slot_type: cpu") {
                rules
            } else {
                "determined-0.38"
            };
            expected.load_settings(
                &json!({"rules": basis, "preferCpuNodes": {"key": "model"}}).to_string(),
            );
            assert_eq!(
                pods(&mut pasted),
                pods(&mut expected),
                "{rules}\n{}",
                pasted.config()
            );
            assert!(
                patch.yaml.contains("DoesNotExist")
                    && patch.yaml.contains("cpuPodSpec") == config.contains("cpuPodSpec")
            );
            pasted.set_settings(previewed.settings().clone());
            assert_eq!(pasted.drift().patch.yaml, "");
        }
    }
}

#[test]
fn the_pasted_yaml_never_pins_cpu_tasks_to_gpu_nodes() {
    let nodes = [
        node("gpu", 8, json!({"nvidia.com/gpu.present": "true"})),
        node("cpu", 0, json!({})),
    ];
    let drift = site(&fixture("inputs/cpu-work/gpu-spec-only.yaml"), &nodes).drift();
    assert_eq!(drift.pools[0].gpu_nodes_after, 0);
    let mut pasted = site(&drift.patch.config.unwrap(), &nodes);
    for rules in ["consistent", "determined-0.38"] {
        pasted.load_settings(&json!({"rules": rules}).to_string());
        assert_eq!(
            check(&mut pasted, "resources: {slots: 0}").preferred_nodes,
            ["cpu"],
            "{rules}"
        );
        assert_eq!(
            check(&mut pasted, "resources: {slots: 1}").nodes,
            ["gpu"],
            "{rules}"
        );
    }
}

#[test]
fn the_yaml_that_is_handed_out_loads_keeps_its_text_and_works_under_both_rules() {
    for (name, kept) in [
        ("gpu-spec-only", "gpu_pod_spec:"),
        ("anchors", "gpu_pod_spec: *base"),
        ("subchart-values", "pachd:"),
    ] {
        for rules in ["consistent", "determined-0.38"] {
            let mut site = Site::default();
            site.load_settings(&json!({"rules": rules}).to_string());
            site.load_config(&format!(
                "# Ask first.\n{}",
                fixture(&format!("inputs/cpu-work/{name}.yaml"))
            ));
            site.load_cluster(fixture("inputs/cpu-work/cluster.json").as_bytes(), None);
            let patched = site.drift().patch.config.unwrap();
            assert!(
                patched.starts_with("# Ask first.\n") && patched.contains(kept),
                "{patched}"
            );
            assert_eq!(errors(&site.load_config(&patched)), [] as [&str; 0]);
            let preferred = check(&mut site, "resources: {slots: 0}").preferred_nodes;
            let with_gpus = site.pools().pools.remove(0).nodes;
            assert!(
                !preferred.is_empty() && !with_gpus.is_empty(),
                "{name} {rules}"
            );
            assert!(
                preferred
                    .iter()
                    .all(|node| !with_gpus.iter().any(|it| it == node)),
                "{name} {rules}: {preferred:?}"
            );
        }
    }
}

#[test]
fn an_encoded_config_gets_the_patch_of_the_bare_config() {
    use base64::Engine;
    let encoded = base64::engine::general_purpose::STANDARD.encode(CONFIG);
    let bare = site(CONFIG, &cluster()).drift().patch;
    assert!(bare.yaml.contains("cpu_pod_spec") && bare.config.is_some());
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"master.yaml": encoded}});
    for text in [
        format!("apiVersion: v1\nkind: Secret\ndata:\n  master.yaml: {encoded}\n"),
        json!({"kind": "List", "items": [{"kind": "Service"}, secret]}).to_string(),
        json!({"kind": "ConfigMap", "data": {"master.yaml": CONFIG}}).to_string(),
    ] {
        let mut site = site(&text, &cluster());
        assert_eq!(site.decoded_config().as_deref(), Some(CONFIG));
        assert_eq!(site.drift().patch, bare);
    }
    assert_eq!(site(CONFIG, &[]).decoded_config(), None);
}
