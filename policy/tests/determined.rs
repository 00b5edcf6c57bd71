//! Determined's configs, and how a task finds its pool and its pod spec.

use crate::common::*;
use base64::Engine;
use serde_json::json;
use slotwise_policy::{CheckOptions, Device, FileKind, Site, Verdict};

fn experiment(resources: &str) -> String {
    format!("entrypoint: x\nsearcher: {{name: single, metric: loss}}\nresources: {{{resources}}}\n")
}

fn stock(mut site: Site) -> Site {
    assert_eq!(site.load_settings(r#"{"rules": "determined-0.38"}"#), []);
    site
}

#[test]
fn each_verdict() {
    let mut site = site(CONFIG, &cluster());
    for (slots, verdict, pods, summary) in [
        (
            2,
            Verdict::Fits,
            1,
            "The experiment starts now in pool `a100`. 1 node has room for it.",
        ),
        (
            16,
            Verdict::Waits,
            2,
            "In pool `a100`, the experiment needs 8 GPUs on one node for each of its 2 pods. Only 2 GPUs are free on the nodes that the pod can use.",
        ),
        (
            24,
            Verdict::Never,
            3,
            "The experiment cannot start in pool `a100`: the workload needs 3 pods at once, but even idle nodes hold only 2.",
        ),
        (
            12,
            Verdict::Invalid,
            1,
            "The experiment would be refused: the experiment requests 12 slots, which is not a multiple of `max_slots_per_pod` (8).",
        ),
    ] {
        let report = check(&mut site, &experiment(&format!("slots_per_trial: {slots}")));
        assert_eq!(
            (report.verdict, report.pods, report.summary.as_str()),
            (verdict, pods, summary)
        );
    }
    let waiting = value(&check(&mut site, &experiment("slots_per_trial: 4")).refusals[0]);
    assert_eq!(
        (&waiting["nodes"], &waiting["reasons"][0]["shortfalls"]),
        (&json!(["a-1", "a-2"]), &json!([4.0, 2.0]))
    );
}

#[test]
fn cpu_slots_get_the_cpu_spec_and_run_where_the_pool_counts() {
    let config = "resource_manager: {type: kubernetes, slot_type: cpu, slot_resource_requests: {cpu: 1.5}, max_slots_per_pod: 8}\n\
                  task_container_defaults: {cpu_pod_spec: {spec: {nodeSelector: {zone: east}}}}";
    let mut site = site(config, &cluster());
    let report = check(&mut site, &experiment("slots_per_trial: 8"));
    let pool = site.pools().pools.remove(0);
    assert_eq!(
        (report.pod_spec, &report.nodes, pool.slots.unwrap().total),
        (Some(Device::Cpu), &pool.nodes, 42)
    );
    assert_eq!(
        value(&report.pod)["spec"]["containers"][0]["resources"],
        json!({"requests": {"cpu": "12"}, "limits": {"cpu": "12"}})
    );
    assert_eq!(codes(&report.diagnostics), ["determined-differs"]);
    assert_eq!(
        check(&mut stock(site), &experiment("slots_per_trial: 8")).pod_spec,
        None
    );
}

#[test]
fn rocm_slots_and_no_slots() {
    let mut site = site(
        &CONFIG.replace("  type:", "  slot_type: rocm\n  type:"),
        &[],
    );
    let limits = |site: &mut Site, text: &str| {
        value(&check(site, text).pod)["spec"]["containers"][0]["resources"]["limits"].take()
    };
    assert_eq!(
        limits(&mut site, "resources: {slots: 2}"),
        json!({"amd.com/gpu": "2"})
    );
    assert_eq!(limits(&mut site, "resources: {slots: 0}"), json!(null));
    assert_eq!(
        check(&mut site, "tensorboard_args: []").pool.unwrap().name,
        "cpu"
    );
    let options = CheckOptions {
        kind: Some(FileKind::Shell),
        ..CheckOptions::default()
    };
    assert_eq!(
        codes(&site.check("resources: {slots: 16}", &options).diagnostics),
        ["slots-per-pod"]
    );
}

#[test]
fn the_manager_is_asked_for_only_on_a_conflict() {
    let more = "additional_resource_managers:\n  - resource_manager: {type: kubernetes, name: cloud, max_slots_per_pod: 4}\n    \
                resource_pools: [{pool_name: t4}, {pool_name: default}]\n  - resource_manager: {type: agent, cluster_name: metal}\n    resource_pools: [{pool_name: old}]\n";
    let mut site = site(&format!("{CONFIG}{more}"), &cluster());
    site.load_cluster(&list(&[node("far", 2, json!({}))]), Some("cloud"));
    let pools = site.pools().pools;
    assert_eq!(
        pools.iter().map(|pool| &pool.label).collect::<Vec<_>>(),
        [
            "a100",
            "t4 (default)",
            "cpu",
            "t4 (cloud)",
            "default",
            "old"
        ]
    );
    assert!(pools[5].slots.is_none() && pools[5].reason.as_ref().unwrap().contains("agent"));

    let text = experiment("resource_pool: t4");
    let fixes = find(&check(&mut site, &text).diagnostics, "ambiguous-pool")
        .fixes
        .clone()
        .unwrap();
    let nodes: Vec<_> = fixes
        .iter()
        .map(|fix| check(&mut site, &fix.apply(&text)).nodes)
        .collect();
    assert_eq!(nodes, [["t-1"], ["far"]]);
    assert_eq!(
        check(&mut site, &experiment("resource_manager: cloud"))
            .pool
            .unwrap()
            .name,
        "default"
    );
    assert_eq!(
        check(&mut site, &experiment("resource_pool: old")).verdict,
        Verdict::Valid
    );
    assert_eq!(
        check(&mut stock(site), &experiment("resource_manager: cloud")).verdict,
        Verdict::Invalid
    );
}

#[test]
fn every_wrapping_of_a_config_gives_the_same_pools() {
    let expected = site(CONFIG, &cluster()).pools().pools;
    let indented = CONFIG.replace('\n', "\n    ");
    let pools = CONFIG
        .split_once("resource_pools:")
        .unwrap()
        .1
        .replace('\n', "\n  ");
    for text in [
        format!("kind: Service\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n  master.yaml: |\n    {indented}"),
        json!({"apiVersion": "v1", "kind": "List", "items": [{"kind": "Secret", "stringData": {"master.yaml": CONFIG}}]}).to_string(),
        format!("apiVersion: v1\nkind: Secret\ndata:\n  master.yaml: {}\n", base64::engine::general_purpose::STANDARD.encode(CONFIG)),
        format!("other: {{a: \"${{A}}\"}}\ndetermined:\n  db: {{password: \"${{B}}\"}}\n  maxSlotsPerPod: \"8\"\n  defaultComputeResourcePool: a100\n  defaultAuxResourcePool: cpu\n  resourcePools:{pools}"),
        // As `det master config` prints it, with Go's zero values.
        format!("{CONFIG}    provider: null\n    task_container_defaults: null\nadditional_resource_managers: null\ndb: {{password: '********'}}\n")
            .replace("        spec:\n", "        metadata: {creationTimestamp: null}\n        status: {}\n        spec:\n")
            .replace("  type:", "  name: ''\n  slot_resource_requests: {cpu: 0}\n  default_scheduler: ''\n  type:"),
    ] {
        let mut site = site("", &cluster());
        assert_eq!(codes(&site.load_config(&text)), [] as [&str; 0], "{text}");
        assert_eq!(site.pools().pools, expected, "{text}");
    }
}

#[test]
fn a_fault_in_one_pool_leaves_the_others_and_shows_in_its_tasks() {
    let mut site = site("", &cluster());
    assert_eq!(
        codes(&site.load_config(&CONFIG.replace("cpu: 4", "cpu: four"))),
        ["invalid-quantity"]
    );
    assert_eq!(
        site.counts()
            .iter()
            .map(Option::is_some)
            .collect::<Vec<_>>(),
        [false, true, true]
    );
    let report = check(&mut site, &experiment(""));
    let found = find(&report.diagnostics, "invalid-quantity");
    assert!(
        found.file.is_some()
            && found.line == Some(17)
            && found.message.contains("pool's defaults")
            && found.fixes.is_none()
    );
    assert_eq!(codes(&site.load_config("resource_pools: [")), ["syntax"]);
    assert_eq!(site.counts().len(), 3);
}

#[test]
fn leaving_the_pool_names_the_nodes_gained_and_lost() {
    let text = experiment("")
        + "environment: {pod_spec: {spec: {containers: [], nodeSelector: {model: t4}}}}";
    let report = check(&mut site(CONFIG, &cluster()), &text);
    assert!(
        find(&report.diagnostics, "leaves-pool")
            .message
            .ends_with("gains 1 node (`t-1`) and loses 2 nodes (`a-1` and `a-2`).")
    );
}

#[test]
fn stock_drops_the_pools_containers() {
    let text = experiment("") + "environment: {pod_spec: {spec: {hostname: a}}}";
    let cpu = |site: &mut Site| {
        value(&check(site, &text).pod)["spec"]["containers"][0]["resources"]["requests"]["cpu"]
            .take()
    };
    assert_eq!(
        (
            cpu(&mut site(CONFIG, &[])),
            cpu(&mut stock(site(CONFIG, &[])))
        ),
        (json!(4), json!(null))
    );
}

#[test]
fn stock_counts_other_nodes() {
    let mut site = site(
        CONFIG,
        &[tainted(
            node("t-1", 4, json!({"model": "t4"})),
            "slow",
            "",
            "PreferNoSchedule",
        )],
    );
    let found = find(&site.pools().diagnostics, "determined-differs").clone();
    assert_eq!(
        found.message,
        "Stock Determined 0.38 shows 0 slots on 0 nodes for pool `t4`, but its tasks can use 4 slots on 1 node."
    );
    site.load_config(&found.fixes.unwrap()[0].apply(CONFIG));
    assert!(
        site.pools()
            .diagnostics
            .iter()
            .all(|other| other.message != found.message)
    );
}

#[test]
fn a_result_says_what_it_depends_on() {
    let mut site = site(
        CONFIG,
        &[tainted(
            node("t-1", 4, json!({"model": "t4"})),
            "nvidia.com/gpu",
            "present",
            "NoSchedule",
        )],
    );
    let text = experiment("resource_pool: t4")
        + "environment: {pod_spec: {spec: {runtimeClassName: nvidia}}}";
    for (settings, verdict) in [
        ("{}", Verdict::Fits),
        (r#"{"extendedResourceToleration": false}"#, Verdict::Never),
    ] {
        site.load_settings(settings);
        let report = check(&mut site, &text);
        assert_eq!(
            (
                report.verdict,
                find(&report.diagnostics, "not-modelled").line
            ),
            (verdict, Some(4))
        );
        find(&report.diagnostics, "extended-resource-toleration");
        find(&site.pools().diagnostics, "extended-resource-toleration");
    }
}

#[test]
fn controllers_need_all_their_pods() {
    let mut site = site("", &cluster());
    let template = "template: {metadata: {labels: {a: b}}, spec: {POLICY containers: [{name: a, image: b, resources: {limits: {nvidia.com/gpu: 2}}}]}}";
    for (head, spec, verdict) in [
        (
            "apps/v1\nkind: Deployment",
            "replicas: 2, selector: {matchLabels: {a: b}}",
            Verdict::Fits,
        ),
        (
            "apps/v1\nkind: StatefulSet",
            "replicas: 3, selector: {matchLabels: {a: b}}",
            Verdict::Never,
        ),
        (
            "apps/v1\nkind: Deployment",
            "selector: {matchLabels: {a: c}}",
            Verdict::Invalid,
        ),
        (
            "batch/v1\nkind: Job",
            "parallelism: 9, completions: 2",
            Verdict::Fits,
        ),
    ] {
        let template = template.replace(
            "POLICY",
            if head.ends_with("Job") {
                "restartPolicy: Never,"
            } else {
                ""
            },
        );
        let text = format!(
            "apiVersion: v1\nkind: Service\n---\napiVersion: {head}\nmetadata: {{name: a}}\nspec: {{{spec}, {template}}}"
        );
        assert_eq!(check(&mut site, &text).verdict, verdict, "{text}");
    }
}

#[test]
fn completion_knows_keys_and_this_cluster() {
    let site = site(CONFIG, &cluster());
    let spec = "environment:\n  pod_spec:\n    spec:\n";
    for (text, has, lacks) in [
        (
            "name: é\nresources:\n  slo".to_owned(),
            "slots_per_trial",
            "searcher",
        ),
        (
            "resources:\n  resource_pool: ".to_owned(),
            "a100",
            "slots_per_trial",
        ),
        (
            "searcher:\n  name: random\n  m".to_owned(),
            "max_trials",
            "max_rungs",
        ),
        ("searcher:\n  name: ".to_owned(), "grid", "custom"),
        (
            format!("{spec}      nodeSelector:\n        "),
            "model",
            "t4",
        ),
        (
            format!("{spec}      nodeSelector:\n        zone: e"),
            "east",
            "t4",
        ),
        (
            format!("{spec}      tolerations:\n      - key: team\n        effect: "),
            "NoSchedule",
            "team",
        ),
        (
            format!("{spec}      tolerations:\n      - key: team\n        value: "),
            "ml",
            "team",
        ),
    ] {
        let labels: Vec<String> = site
            .complete(&text, text.encode_utf16().count(), None)
            .options
            .into_iter()
            .map(|option| option.label)
            .collect();
        assert!(
            labels.contains(&has.to_owned()) && !labels.contains(&lacks.to_owned()),
            "{text}: {labels:?}"
        );
    }
}
