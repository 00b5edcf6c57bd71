//! JupyterHub's profiles.

use crate::common::*;
use serde_json::json;
use slotwise_policy::{Report, Site, Verdict};

fn map(name: &str, payload: &str) -> String {
    let labels = if name.starts_with("jupyter") {
        ""
    } else {
        ", labels: {jupyterhub: singleuser-profiles}"
    };
    format!(
        "---\nkind: ConfigMap\nmetadata: {{name: {name}{labels}}}\ndata:\n  jupyterhub-singleuser-profiles.yaml: |-\n    {}\n",
        payload.replace('\n', "\n    ")
    )
}

fn config() -> String {
    let base = "profiles:\n- {name: base, env: {A: 1}, resources: {mem_limit: 1Gi, cpu_limit: 1}}\ngpuTypes:\n- {type: a, node_tolerations: [{key: reserved}]}";
    let late = "profiles:\n- name: ml\n  users: [ml-1]\n  env: [{name: B, value: b}]\n  node_tolerations: [{key: team, value: ml}]\n\
                - {name: big, images: [big], users: ['*'], resources: {limits: {cpu: 3}}}";
    let sizes = "sizes:\n- {name: Small, resources: {requests: {cpu: 8, memory: 1Gi}}}\n- {name: Huge, resources: {requests: {cpu: 80, memory: 1Gi}}}";
    [
        map("z", late),
        "---\nkind: Route\n".to_owned(),
        map("jupyter-singleuser-profiles", base),
        map("a", sizes),
    ]
    .concat()
}

fn spawn(site: &mut Site, json: &str) -> Report {
    site.check_spawn(&slotwise_policy::read_spawn(json).unwrap())
}

#[test]
fn profiles_merge_in_loading_order() {
    let mut site = site(&config(), &cluster());
    let report = spawn(&mut site, r#"{"user": "ml-1", "image": "big", "gpus": 2}"#);
    assert_eq!(
        (
            report.verdict,
            &report.profiles[..],
            report.pool.unwrap().name.as_str()
        ),
        (
            Verdict::Fits,
            &["base", "ml", "big"].map(String::from)[..],
            "ml"
        )
    );
    assert_eq!(report.nodes, ["a-2", "t-1", "t-2"]);
    let container = value(&report.pod)["spec"]["containers"][0].take();
    assert_eq!(
        container["env"],
        json!([{"name": "A", "value": "1"}, {"name": "B", "value": "b"}])
    );
    assert_eq!(
        container["resources"],
        json!({"requests": {"memory": "1Gi", "cpu": 1, "nvidia.com/gpu": "2"}, "limits": {"cpu": 3, "nvidia.com/gpu": "2"}})
    );
    assert_eq!(
        spawn(&mut site, r#"{"size": "Small"}"#).nodes,
        ["c-1", "t-1"]
    );
    assert_eq!(
        spawn(&mut site, r#"{"size": "Huge"}"#).verdict,
        Verdict::Never
    );
    assert_eq!(
        codes(&spawn(&mut site, r#"{"size": "small"}"#).diagnostics)[0],
        "unknown-size"
    );
}

#[test]
fn each_placement_is_a_pool() {
    let pools = site(&config(), &cluster()).pools();
    assert_eq!(
        pools
            .pools
            .iter()
            .map(|pool| (pool.name.as_str(), pool.slots.unwrap().total))
            .collect::<Vec<_>>(),
        [("default", 8), ("ml", 24), ("gpus", 24)]
    );
    assert_eq!(
        value(&pools.pools[1].sizes.as_ref().unwrap()[1]),
        json!({"name": "Small", "withoutGpu": 16, "withGpu": 10})
    );
    assert_eq!(
        underlined(&config(), find(&pools.diagnostics, "size-too-large")),
        "Huge"
    );
}

#[test]
fn places_are_inside_the_embedded_yaml_even_in_json() {
    let payload = "profiles:\n- name: \"é\"\n  nodeSelector: {a: b}\n";
    let text = json!({"kind": "List", "items": [{"kind": "ConfigMap", "metadata": {"name": "jupyter-singleuser-profiles"}, "data": {"jupyterhub-singleuser-profiles.yaml": payload}}]}).to_string();
    let diagnostics = Site::default().load_config(&text);
    let found = find(&diagnostics, "ignored-key");
    assert!(
        underlined(&text, found) == "nodeSelector"
            && found.message.contains("`node_affinity`")
            && found.fixes.is_none()
    );
}

#[test]
fn a_configmap_without_the_label_is_not_loaded() {
    let mut site = site(
        &(config()
            + &map(
                "jupyter-other",
                "sizes: [{name: Extra, resources: {limits: {cpu: 1}}}]",
            )),
        &[],
    );
    assert_eq!(
        spawn(&mut site, r#"{"size": "Extra"}"#).verdict,
        Verdict::Invalid
    );
}

#[test]
fn each_spawn_of_the_real_library_gives_its_resources_or_is_invalid() {
    let rows = fixture("oracle/profiles.jsonl");
    assert!(rows.lines().count() > 20);
    for line in rows.lines() {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let (name, mut site) = (&row["name"], slotwise_policy::Site::default());
        let at_load = site.load_config(row["configMaps"].as_str().unwrap());
        let spawn = slotwise_policy::read_spawn(&row["spawn"].to_string()).unwrap();
        let raises = row.get("raises").is_some();
        assert_eq!(!errors(&at_load).is_empty(), raises, "{name}: {at_load:#?}");
        assert!(!raises || at_load[0].line.is_some(), "{name}");
        for site in [&mut reopened(&site), &mut site] {
            let report = site.check_spawn(&spawn);
            assert_eq!(
                report.verdict == slotwise_policy::Verdict::Invalid,
                raises,
                "{name}: {}",
                report.summary
            );
            let Some(wanted) = row["resources"].as_object() else {
                continue;
            };
            let pod = report.pod.unwrap();
            for (side, amounts) in wanted {
                let given = pod["spec"]["containers"][0]["resources"][side]
                    .as_object()
                    .unwrap();
                let as_text = |(key, amount): (&String, &serde_json::Value)| {
                    (key.clone(), json!(amount.to_string().trim_matches('"')))
                };
                assert_eq!(
                    serde_json::Value::Object(given.iter().map(as_text).collect()),
                    *amounts,
                    "{name}"
                );
            }
        }
    }
}
