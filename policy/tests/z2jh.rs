//! The values of Zero to JupyterHub.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Site, Verdict, WaitsFor, read_spawn};

const VALUES: &str = include_str!("../../examples/site/hub-values.yaml");

fn spawned(site: &mut Site, spawn: Value) -> Report {
    site.check_spawn(&read_spawn(&spawn.to_string()).unwrap())
}

fn with_override(traits: &str) -> String {
    format!(
        "singleuser:\n  profileList:\n    - display_name: A\n      kubespawner_override:\n        {traits}\n"
    )
}

/// As the recorded pods are cut, and with one spelling of each number.
fn cut(spec: &Value) -> Value {
    let numbers = |amounts: &Value| -> Value {
        let in_bytes = |text: &str| {
            let mut units = ["Ki", "Mi", "Gi", "Ti"].into_iter().zip(1..);
            units.find_map(|(unit, power)| {
                Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * 1024_f64.powi(power))
            })
        };
        let amount = |amount: &Value| {
            let number = amount.as_f64().or_else(|| in_bytes(amount.as_str()?));
            number.map_or(amount.clone(), Value::from)
        };
        let entries = amounts.as_object().into_iter().flatten();
        Value::from_iter(entries.map(|(name, each)| (name.clone(), amount(each))))
    };
    let container = |each: &Value| {
        json!([
            each["name"],
            numbers(&each["resources"]["requests"]),
            numbers(&each["resources"]["limits"])
        ])
    };
    let keys = [
        "nodeSelector",
        "tolerations",
        "affinity",
        "schedulerName",
        "priorityClassName",
        "runtimeClassName",
    ];
    json!([
        keys.map(|key| &spec[key]),
        Value::from_iter(spec["containers"].as_array().unwrap().iter().map(container))
    ])
}

#[test]
fn each_pod_is_the_one_that_kubespawner_built_also_from_a_snapshot() {
    let recorded = fixture("oracle/kubespawner.jsonl");
    assert!(recorded.lines().count() > 50);
    for line in recorded.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let mut site = Site::default();
        site.load_config(case["values"].as_str().unwrap());
        site.load_cluster(&list(&[node("a", 1, json!({}))]), None);
        for site in [&mut reopened(&site), &mut site] {
            let pod = spawned(site, case["spawn"].clone()).pod.unwrap();
            assert_eq!(
                cut(&pod["spec"]),
                cut(&case["pod"]["spec"]),
                "{}",
                case["values"].as_str().unwrap()
            );
        }
    }
}

#[test]
fn each_placement_is_a_pool_bare_or_under_a_subchart() {
    let nested = format!(
        "basehub:\n  jupyterhub:\n{}",
        VALUES
            .lines()
            .map(|line| format!("    {line}\n"))
            .collect::<String>()
    );
    for values in [VALUES, &nested] {
        let pools = site(values, &cluster()).pools();
        let counts: Vec<_> = pools
            .pools
            .iter()
            .map(|pool| (pool.name.as_str(), pool.resource.as_deref().unwrap()))
            .collect();
        assert_eq!(
            counts,
            [
                ("CPU only", "memory"),
                ("GPU, T4", "nvidia.com/gpu"),
                ("GPU, A100", "nvidia.com/gpu"),
                ("gpus", "nvidia.com/gpu")
            ]
        );
        let a100 = &pools.pools[2];
        assert_eq!(
            a100.slots.map(|slots| (slots.total, slots.free)),
            Some((16, 2))
        );
        let starting = a100.offerings.iter().flatten().map(|each| each.notebooks);
        assert_eq!(starting.collect::<Vec<_>>(), [2, 0]);
        assert_eq!(pools.clusters[0].slots.total, 24);
    }
}

#[test]
fn a_spawn_goes_by_slug_and_choice_and_one_that_never_starts_is_shown_to_the_admin() {
    let mut site = site(VALUES, &cluster());
    let mut verdict = |model, count| {
        spawned(
            &mut site,
            json!({"profile": "gpu", "options": {"model": model, "number": count}}),
        )
        .verdict
    };
    let verdicts = [
        ("a100", "one"),
        ("a100", "whole"),
        ("t4", "whole"),
        ("h100", "one"),
    ]
    .map(|(model, count)| verdict(model, count));
    assert_eq!(
        verdicts,
        [
            Verdict::Fits,
            Verdict::Waits,
            Verdict::Never,
            Verdict::Invalid
        ]
    );
    assert_eq!(spawned(&mut site, json!({})).profiles[0], "CPU only");
    assert_eq!(
        spawned(&mut site, json!({"profile": "cpu-only"})).verdict,
        Verdict::Fits
    );
    for diagnostics in [
        site.pools().diagnostics,
        check(&mut site, VALUES).diagnostics,
    ] {
        let never: Vec<_> = diagnostics
            .iter()
            .filter(|each| each.code == "profile-never-starts")
            .collect();
        assert!(
            never.len() == 1 && never[0].message.contains("GPU, T4, Eight"),
            "{never:?}"
        );
    }
}

#[test]
fn a_key_or_an_amount_that_kubespawner_does_not_take_has_its_fix() {
    for (wrong, right, code, verdict) in [
        (
            "memLimit: 4G",
            "mem_limit: 4G",
            "ignored-key",
            Verdict::Fits,
        ),
        (
            "memory_limit: 4G",
            "mem_limit: 4G",
            "ignored-key",
            Verdict::Fits,
        ),
        (
            "nodeSelector: {model: t4}",
            "node_selector: {model: t4}",
            "ignored-key",
            Verdict::Invalid,
        ),
        (
            "mem_limit: 4Gi",
            "mem_limit: 4G",
            "invalid-quantity",
            Verdict::Invalid,
        ),
        (
            "cpu_limit: 500m",
            "cpu_limit: 0.5",
            "invalid-quantity",
            Verdict::Invalid,
        ),
    ] {
        let (values, mut site) = (with_override(wrong), site("", &cluster()));
        let diagnostics = site.load_config(&values);
        let fixes = find(&diagnostics, code).fixes.as_ref().unwrap();
        assert_eq!(fixes[0].apply(&values), with_override(right));
        assert_eq!(spawned(&mut site, json!({})).verdict, verdict, "{wrong}");
    }
}

#[test]
fn a_placeholder_gives_way_only_with_pod_priority() {
    let mut placeholder = pod("user-placeholder-0", "a", json!({"memory": "128Gi"}));
    placeholder["spec"]["priority"] = (-10).into();
    let class =
        json!({"kind": "PriorityClass", "metadata": {"name": "hub-default-priority"}, "value": 0});
    let values = "scheduling:\n  userPlaceholder: {replicas: 1}\n";
    let diagnostics = Site::default().load_config(values);
    let fixed = find(&diagnostics, "placeholders-stay")
        .fixes
        .as_ref()
        .unwrap()[0]
        .apply(values);
    let report = spawned(
        &mut site(&fixed, &[node("a", 0, json!({})), placeholder, class]),
        json!({}),
    );
    assert_eq!(
        (report.waits_for, report.blockers[0].name.as_str()),
        (vec![WaitsFor::Preemption], "user-placeholder-0")
    );
}

#[test]
fn notebooks_meet_the_rules_of_the_namespace_that_the_hub_runs_in() {
    let mut hub = pod("hub-1", "a", json!({}));
    hub["metadata"]["labels"] = json!({"component": "hub"});
    let namespace = json!({"kind": "Namespace", "metadata": {"name": "team", "labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    let items = [node("a", 0, json!({})), hub, namespace];
    let refused = spawned(&mut site("singleuser: {}", &items), json!({}));
    assert_eq!(codes(&refused.diagnostics), ["pod-security"]);
    let unprivileged =
        "singleuser: {cloudMetadata: {blockWithIptables: false}, storage: {type: none}}";
    let report = spawned(&mut site(unprivileged, &items), json!({}));
    assert_eq!((report.verdict, report.assumes), (Verdict::Fits, vec![]));
    let shared = spawned(&mut reopened(&site(unprivileged, &items)), json!({}));
    assert_eq!(shared.verdict, Verdict::Fits);
}

#[test]
fn a_quota_that_may_or_may_not_be_the_notebooks_leaves_the_verdict_open() {
    let hub = |namespace: &str| {
        let mut hub = pod("hub-1", "a", json!({}));
        hub["metadata"]["labels"] = json!({"component": "hub"});
        hub["metadata"]["namespace"] = json!(namespace);
        hub
    };
    let quota = |namespace: &str| json!({"kind": "ResourceQuota", "metadata": {"name": "none", "namespace": namespace}, "spec": {"hard": {"pods": "0"}}});
    let own = "singleuser: {storage: {type: none}}";
    let per_user =
        format!("{own}\nhub: {{config: {{KubeSpawner: {{enable_user_namespaces: true}}}}}}");
    for (values, objects, verdict) in [
        (own, vec![hub("prod"), quota("prod")], Verdict::Never),
        (
            own,
            vec![hub("prod"), hub("staging"), quota("prod")],
            Verdict::Valid,
        ),
        (
            own,
            vec![hub("prod"), hub("staging"), quota("other")],
            Verdict::Fits,
        ),
        (&per_user, vec![hub("prod"), quota("prod")], Verdict::Fits),
        (
            &per_user,
            vec![hub("prod"), quota("prod-ann")],
            Verdict::Valid,
        ),
    ] {
        let mut site = site(values, &[vec![node("a", 0, json!({}))], objects].concat());
        assert_eq!(
            spawned(&mut reopened(&site), json!({})).verdict,
            verdict,
            "{values}"
        );
        assert_eq!(spawned(&mut site, json!({})).verdict, verdict, "{values}");
    }
}

#[test]
fn python_and_helms_order_are_assumed_and_no_secret_is_shared() {
    let values = "hub:\n  extraConfig: {a: 'token = \"hunter2\"'}\n  config: {JupyterHub: {cookie_secret: hunter2}}\nsingleuser:\n  extraEnv: {A: hunter2}\n  \
                  storage: {type: none}\n  profileList:\n    - display_name: A\n      kubespawner_override: {environment: {B: hunter2}}\n      profile_options:\n        size:\n          choices:\n            \
                  small: {kubespawner_override: {mem_guarantee: 1G}}\n            large: {kubespawner_override: {mem_guarantee: 8G}}\n";
    let site = site(values, &cluster());
    assert!(!site.shareable_config().unwrap().contains("hunter2"));
    let assumes = spawned(&mut reopened(&site), json!({})).assumes;
    assert_eq!(
        Vec::from_iter(assumes.iter().map(|each| each.code.as_str())),
        ["hub-python", "hub-order"]
    );
}

#[test]
fn the_values_to_paste_add_the_cpu_preference_and_keep_the_charts_own() {
    let patch = site(VALUES, &cluster()).drift().patch;
    let pod = spawned(
        &mut site(&format!("{VALUES}\n---\n{}", patch.yaml), &[]),
        json!({}),
    )
    .pod
    .unwrap();
    let terms =
        &pod["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"];
    assert_eq!(terms.as_array().unwrap().len(), 2);
}
