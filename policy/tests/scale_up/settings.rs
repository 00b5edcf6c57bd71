//! The settings that describe a cluster: `nodeTemplates` and `extendedResourceToleration`.

use super::*;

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
fn an_invalid_quantity_in_a_template_is_quoted() {
    let settings = json!({"nodeTemplates": [{"name": "h100", "allocatable": {"memory": "1TB"}}]});
    let found = slotwise_policy::Site::default().load_settings(&settings.to_string());
    assert_eq!(
        errors(&found),
        ["Settings: Node template `h100` has an invalid `memory` in `allocatable`: `1TB`."]
    );
}
