//! What a Determined master refuses, what it adds to a pod, and what only its database knows.

use crate::common::*;
use serde_json::json;
use slotwise_policy::{CheckOptions, Report, Site, Verdict};

const MANAGER: &str = "resource_manager: {type: kubernetes, max_slots_per_pod: 8}\n";
const TRIAL: &str = "entrypoint: x\nsearcher: {name: single, metric: m}\n";
const NONE: [&str; 0] = [];

fn gpu_and_cpu(config: &str) -> Site {
    let gpu = node(
        "gpu",
        8,
        json!({"nvidia.com/gpu.present": "true", "kind": "gpu"}),
    );
    site(
        &format!("{MANAGER}{config}"),
        &[gpu, node("cpu", 0, json!({})), idler()],
    )
}

fn idler() -> serde_json::Value {
    pod("idler", "cpu", json!({}))
}

fn trial(site: &mut Site, rest: &str) -> Report {
    check(site, &format!("{TRIAL}{rest}"))
}

#[test]
fn a_config_that_cannot_start_says_so_on_its_line() {
    let pools = "resource_pools: [{pool_name: default}]";
    let second = "additional_resource_managers:\n- resource_pools: [{pool_name: b}]\n  resource_manager: {type: kubernetes, cluster_name: b, no_default_resource_pools: true";
    for (config, at) in [
        (format!("{MANAGER}telemetery: {{}}"), "telemetery"),
        (
            format!("{MANAGER}scheduler: {{type: priority}}"),
            "scheduler",
        ),
        (format!("{pools}\nprovisioner: {{}}"), "provisioner"),
        (
            "resource_manager: {type: kubernetes, max_slots_per_pod: 8, namespace: a}".into(),
            "namespace",
        ),
        (
            "resource_manager: {type: kubernetes, max_slots_per_pod: 8, kubeconfig_secret_name: a}"
                .into(),
            "kubeconfig_secret_name",
        ),
        (
            "resource_manager: {type: kubernetes}".into(),
            "{type: kubernetes}",
        ),
        (
            "resource_manager: {type: agent, max_slots_per_pod: 8}".into(),
            "max_slots_per_pod",
        ),
        (
            "resource_manager: {type: agent, scheduler: {type: round_robin}}".into(),
            "round_robin",
        ),
        (
            "resource_manager: {scheduler: {type: priority, fitting_policy: first}}".into(),
            "first",
        ),
        (
            "resource_manager: {type: agent, no_default_resource_pools: true}".into(),
            "no_default_resource_pools",
        ),
        (
            format!("{MANAGER}{second}, max_slots_per_pod: 1, determined_master_ip: a}}"),
            "determined_master_ip",
        ),
        ("slotType: gpu\ndetVersion: x".into(), "slotType: gpu"),
        ("maxSlotsPerPod: 8\nslotType: cuda".into(), "cuda"),
        (
            "maxSlotsPerPod: 8\ncheckpointStorage: {type: s3}".into(),
            "s3",
        ),
    ] {
        let found = Site::default().load_config(&config);
        assert_eq!(errors(&found).len(), 1, "{config}: {found:#?}");
        assert_eq!(underlined(&config, &found[0]), at, "{config}");
    }
    let helm = format!("maxSlotsPerPod: 8\n{second}, max_slots_per_pod: 1}}");
    assert_eq!(errors(&Site::default().load_config(&helm)).len(), 2);
    let weak = Site::default().load_config("maxSlotsPerPod: 8\ninitialUserPassword: hunter22");
    assert_eq!(
        (errors(&weak), codes(&weak)),
        (vec![], vec!["invalid-value"])
    );
    let packaged = "db: {user: a}\ncheckpoint_storage: {type: shared_fs, host_path: /a}";
    assert_eq!(
        check(&mut Site::default(), packaged).verdict,
        Verdict::Valid
    );
    let old_name =
        "resource_manager: {type: kubernetes, max_slots_per_pod: 8, determined_master_ip: a}";
    assert_eq!(errors(&Site::default().load_config(old_name)), NONE);
}

#[test]
fn a_default_namespace_that_the_cluster_lacks_stops_the_master() {
    let config =
        "resource_manager: {type: kubernetes, max_slots_per_pod: 8, default_namespace: lab}";
    for (name, verdict) in [("lab", Verdict::Valid), ("other", Verdict::Invalid)] {
        let namespace = json!({"kind": "Namespace", "metadata": {"name": name}});
        let mut site = site("", &[node("a", 1, json!({})), namespace]);
        assert_eq!(check(&mut site, config).verdict, verdict);
    }
}

#[test]
fn the_pod_has_what_the_master_adds() {
    let mut site = gpu_and_cpu(
        "checkpoint_storage: {type: shared_fs, host_path: /ckpt}\ntask_container_defaults: {bind_mounts: [{host_path: /a, container_path: /data}]}",
    );
    let own =
        "bind_mounts: [{host_path: /b, container_path: cache}]\nenvironment: {ports: {web: 80}}";
    for site in [&mut reopened(&site), &mut site] {
        let pod = trial(site, own).pod.unwrap();
        let (spec, main) = (&pod["spec"], &pod["spec"]["containers"][0]);
        let paths = main["volumeMounts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|mount| &mount["mountPath"]);
        assert_eq!(
            Vec::from_iter(paths),
            [
                "/dev/shm",
                "/determined_shared_fs",
                "/run/determined/workdir/cache",
                "/data"
            ]
        );
        assert_eq!(
            main["ports"],
            json!([{"containerPort": 1734}, {"containerPort": 80}])
        );
        assert_eq!(
            spec["initContainers"][0]["name"],
            "determined-init-container"
        );
        assert_eq!(
            (&spec["priority"], &spec["preemptionPolicy"]),
            (&json!(50), &json!("Never"))
        );
    }
    assert_eq!(
        trial(&mut site, "resources: {priority: 7}").pod.unwrap()["spec"]["priority"],
        7
    );
    let clash = "bind_mounts: [{host_path: /b, container_path: /determined_shared_fs}]";
    assert_eq!(trial(&mut site, clash).verdict, Verdict::Invalid);
    assert_eq!(
        check(&mut site, &format!("idle_timeout: 1h\n{clash}")).verdict,
        Verdict::Fits
    );
}

#[test]
fn a_pool_with_defaults_of_its_own_leaves_the_host_s_network() {
    let mut site = Site::default();
    let pools = "resource_pools: [{pool_name: default}, {pool_name: own, task_container_defaults: {work_dir: /w}}]";
    let found = site.load_config(&format!(
        "{MANAGER}task_container_defaults: {{network_mode: host}}\n{pools}"
    ));
    assert_eq!(codes(&found), ["overridden"]);
    let mut on_host = |pool| {
        trial(&mut site, &format!("resources: {{resource_pool: {pool}}}"))
            .pod
            .unwrap()["spec"]["hostNetwork"]
            == true
    };
    assert_eq!((on_host("default"), on_host("own")), (true, false));
}

#[test]
fn a_newer_pod_field_is_dropped_or_refused_and_a_command_is_yaml_1_2() {
    let mut site = gpu_and_cpu("");
    let newer = "environment: {pod_spec: {spec: {hostnameOverride: a}}}";
    let report = trial(&mut site, newer);
    assert_eq!(
        (report.verdict, codes(&report.diagnostics)),
        (Verdict::Fits, vec!["ignored-key"])
    );
    assert!(
        report.pod.unwrap()["spec"]
            .get("hostnameOverride")
            .is_none()
    );
    assert_eq!(
        codes(&check(&mut site, &format!("idle_timeout: 1h\n{newer}")).diagnostics),
        ["unknown-field"]
    );

    let octal = "environment: {pod_spec: {spec: {terminationGracePeriodSeconds: 0400}}}";
    let seconds =
        |report: Report| report.pod.unwrap()["spec"]["terminationGracePeriodSeconds"].clone();
    assert_eq!(seconds(trial(&mut site, octal)), 256);
    assert_eq!(
        seconds(check(&mut site, &format!("idle_timeout: 1h\n{octal}"))),
        400
    );
    assert_eq!(
        check(&mut site, "idle_timeout: 1h\ndebug: yes").verdict,
        Verdict::Invalid
    );
}

#[test]
fn a_clean_up_that_cannot_start_is_a_warning() {
    let gpu = "gpu_pod_spec: {spec: {nodeSelector: {kind: gpu}}}";
    let nodes = [
        tainted(
            node("gpu", 8, json!({"kind": "gpu"})),
            "nvidia.com/gpu",
            "",
            "NoSchedule",
        ),
        node("cpu", 0, json!({"kind": "cpu"})),
        idler(),
    ];
    let cure = "checkpoint_gc_pod_spec: {spec: {nodeSelector: {kind: cpu}}}";
    for (more, warnings) in [("", vec!["checkpoint-gc-stuck"]), (cure, vec![])] {
        let mut site = site(
            &format!("{MANAGER}task_container_defaults: {{{gpu}, {more}}}"),
            &nodes,
        );
        for site in [&mut reopened(&site), &mut site] {
            let report = trial(site, "");
            assert_eq!(
                (report.verdict, codes(&report.diagnostics)),
                (Verdict::Fits, warnings.clone())
            );
        }
    }
}

#[test]
fn work_without_gpus_is_warned_off_gpu_nodes_and_the_fix_keeps_it_off() {
    let zero = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 0}}}]\n";
    let gpu = node("gpu", 8, json!({"nvidia.com/gpu.present": "true"}));
    let mut closed = site(
        MANAGER,
        &[
            tainted(gpu, "nvidia.com/gpu", "", "NoSchedule"),
            node("cpu", 0, json!({})),
            idler(),
        ],
    );
    let task = "resources:\n  slots: 0\n";
    assert_eq!(codes(&check(&mut closed, task).diagnostics), NONE);
    for (site, text) in [(&mut gpu_and_cpu(""), task), (&mut closed, zero)] {
        let report = check(site, text);
        let fixed = check(
            site,
            &find(&report.diagnostics, "cpu-task-on-gpu-node")
                .fixes
                .as_ref()
                .unwrap()[0]
                .apply(text),
        );
        assert_eq!(
            (codes(&fixed.diagnostics), fixed.preferred_nodes.to_vec()),
            (vec![], vec!["cpu".to_owned()])
        );
    }
}

#[test]
fn a_template_fills_what_a_task_leaves_out() {
    let mut site = gpu_and_cpu("resource_pools: [{pool_name: default}, {pool_name: big}]");
    let options = CheckOptions {
        template: Some("base".to_owned()),
        ..CheckOptions::default()
    };
    let bare = "searcher: {name: adaptive_asha, metric: m, max_trials: 2}";
    let report = check(&mut site, bare);
    assert_eq!(
        (report.verdict, report.assumes[0].code.as_str()),
        (Verdict::Invalid, "template")
    );
    assert!(
        site.check(TRIAL, &options)
            .summary
            .contains("no templates are loaded")
    );

    let config = json!({"entrypoint": "x", "searcher": {"max_time": 9, "time_metric": "t"}, "resources": {"resource_pool": "big"}});
    let templates = json!({"templates": [{"name": "base", "config": config}, {"name": "nb", "config": {"resources": {"slots": 99, "resource_pool": "big"}}}]});
    site.load_cluster(templates.to_string().as_bytes(), None);
    let report = site.check(bare, &options);
    assert_eq!(
        (report.verdict, report.pool.unwrap().name.as_str()),
        (Verdict::Fits, "big")
    );
    let report = site.check(
        "idle_timeout: 1h",
        &CheckOptions {
            template: Some("nb".to_owned()),
            ..options
        },
    );
    assert_eq!(
        (report.verdict, report.pool.unwrap().name.as_str()),
        (Verdict::Fits, "default")
    );
    assert!(!site.snapshot("").collect::<String>().contains("base"));
}

#[test]
fn a_workspace_picks_the_pool_and_the_namespace_or_is_an_assumption() {
    let mut site = gpu_and_cpu("resource_pools: [{pool_name: default}, {pool_name: big}]");
    let vision = "workspace: vision\nproject: p\n";
    let report = trial(&mut site, vision);
    assert_eq!(
        Vec::from_iter(report.assumes.iter().map(|each| each.code.as_str())),
        ["workspace"; 2]
    );

    let quota = json!({"kind": "ResourceQuota", "metadata": {"name": "q", "namespace": "cv"}, "spec": {"hard": {"requests.nvidia.com/gpu": "2"}}});
    for reply in [
        json!({"workspaces": [{"id": 1, "name": "Uncategorized"}, {"id": 4, "name": "vision", "defaultComputePool": "big"}]}),
        json!({"workspaceIds": [4], "resourcePoolName": "big"}),
        json!({"namespaceBindings": {"default": {"workspaceId": 4, "clusterName": "default", "namespace": "cv"}}}),
        quota,
    ] {
        assert_eq!(
            errors(&site.load_cluster(reply.to_string().as_bytes(), None)),
            NONE
        );
    }
    let report = trial(&mut site, vision);
    assert_eq!(
        (report.pool.unwrap().name.as_str(), report.assumes.len()),
        ("big", 0)
    );
    assert_eq!(
        codes(
            &trial(
                &mut site,
                &format!("{vision}resources: {{slots_per_trial: 4}}")
            )
            .diagnostics
        ),
        ["quota-exceeded"]
    );
    assert_eq!(
        codes(&trial(&mut site, "resources: {resource_pool: big}").diagnostics),
        ["pool-not-open"]
    );
    assert_eq!(
        codes(&trial(&mut site, "workspace: vison\nproject: p").diagnostics),
        ["unknown-workspace"]
    );
}
