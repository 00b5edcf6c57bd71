//! What `serve` and snapshots share gives the admin's own answers, and no secret. Seeded.

use crate::common::*;
use fastrand::Rng;
use serde_json::{Value, json};
use slotwise_policy::{Report, Site, Spawn};
use std::collections::BTreeSet;

/// Parts of a pod spec, sound and broken. Whatever is private says SECRET.
fn spec_parts() -> Vec<Value> {
    let own = |mut fields: Value| {
        fields["name"] = json!("determined-container");
        json!({"containers": [fields]})
    };
    let volume = |mut source: Value| {
        source["name"] = json!("data");
        json!({"volumes": [source]})
    };
    vec![
        json!({"nodeSelector": {"model": "a100"}, "tolerations": [{"operator": "Exists"}]}),
        json!({"nodeSelector": {"model": "t4"}}),
        json!({"nodeSelector": {"gpu": true}}),
        json!({"nodeSelector": ["SECRET=a100"]}),
        json!({"nodeSelecter": {"model": "SECRET"}}),
        json!({"tolerations": {"SECRET": "SECRET"}}),
        json!({"hostAliases": [{"ip": "SECRET"}]}),
        json!({"dnsPolicy": "SECRET"}),
        json!({"subdomain": 5}),
        json!({"imagePullSecrets": [{"name": "SECRET"}]}),
        json!({"hostUsers": false}),
        json!({"os": {"name": "windows"}}),
        json!({"priority": 7, "preemptionPolicy": "Never"}),
        json!({"serviceAccount": "runner"}),
        json!({"schedulerName": "volcano"}),
        json!({"initContainers": [{"name": "fetch", "image": "SECRET/a:1", "command": ["SECRET"], "resources": {"requests": {"cpu": 40}}}]}),
        json!({"initContainers": [{"name": "fetch", "args": ["SECRET"]}]}),
        own(json!({"resources": {"requests": {"cpu": 8, "memory": "40Gi"}}})),
        own(json!({"resources": {"requests": {"memory": "16GB"}}})),
        own(json!({"env": [{"name": "SECRET_A", "value": "SECRET"}]})),
        own(json!({"env": [{"name": "A", "value": 5}]})),
        own(json!({"env": [{"value": "SECRET"}]})),
        own(json!({"env": [{"name": "A", "value": "${SECRET}"}]})),
        own(json!({"image": "SECRET", "command": ["SECRET"]})),
        own(json!({"volumeMounts": [{"name": "data", "mountPath": "/data", "subPath": "SECRET"}]})),
        own(json!({"volumeMounts": [{"name": "data", "mountPath": "/dev/shm"}]})),
        own(json!({"livenessProbe": {"httpGet": {"path": "/SECRET"}}})),
        volume(json!({"hostPath": {"path": "/SECRET", "type": "Directory"}})),
        volume(json!({"hostPath": {"path": "/SECRET/../a"}})),
        volume(json!({"nfs": {"server": "SECRET", "path": "/SECRET"}})),
        volume(json!({"nfs": {"server": "SECRET", "path": "SECRET"}})),
        volume(
            json!({"secret": {"secretName": "SECRET", "items": [{"key": "SECRET", "path": "SECRET"}]}}),
        ),
        volume(json!({"configMap": {"name": "SECRET"}})),
        volume(json!({"csi": {"driver": "disk.example.com", "volumeAttributes": {"a": "SECRET"}}})),
        volume(json!({"rbd": {"monitors": ["SECRET"], "image": "SECRET"}})),
        volume(json!({"emptyDir": {}, "gitRepo": {"repository": "SECRET"}})),
        volume(json!({"persistentVolumeClaim": {"claimName": "absent"}})),
    ]
}

fn pick(random: &mut Rng, choices: &[Value]) -> Value {
    choices[random.usize(..choices.len())].clone()
}

fn merged(random: &mut Rng, parts: &[Value], most: usize) -> Value {
    let mut all = json!({});
    for _ in 0..random.usize(..=most) {
        let part = pick(random, parts);
        all.as_object_mut()
            .unwrap()
            .extend(part.as_object().unwrap().clone());
    }
    all
}

fn defaults(random: &mut Rng) -> Value {
    let mut all = merged(
        random,
        &[
            json!({"image": {"cuda": "SECRET", "cpu": "SECRET"}, "environment_variables": ["A=SECRET"]}),
            json!({"registry_auth": {"username": "SECRET", "password": "SECRET"}, "startup_hook": "SECRET"}),
            json!({"bind_mounts": [{"host_path": "/SECRET", "container_path": "/data"}]}),
            json!({"network_mode": "host"}),
            json!({"kubernetes": {"max_slots_per_pod": "SECRET"}}),
            json!({"cpu_pod_spec": "SECRET"}),
        ],
        2,
    );
    for key in ["gpu_pod_spec", "cpu_pod_spec"] {
        if random.u8(..3) > 0 {
            let notes = [
                json!({"a": "SECRET"}),
                json!({"linkerd.io/inject": "enabled"}),
                json!({"SECRET !": ""}),
                json!({}),
                json!({}),
            ];
            all[key] = json!({"metadata": {"annotations": pick(random, &notes)}, "spec": merged(random, &spec_parts(), 3)});
        }
    }
    all
}

fn master(random: &mut Rng) -> String {
    let slot_types = [
        json!("cuda"),
        json!("cuda"),
        json!(null),
        json!(null),
        json!(5),
    ];
    let manager = json!({"type": "kubernetes", "max_slots_per_pod": 4, "slot_type": pick(random, &slot_types), "master_service_name": "SECRET"});
    let pools = ["default", "other"]
        .map(|name| json!({"pool_name": name, "task_container_defaults": defaults(random)}));
    json!({"db": {"password": "SECRET"}, "checkpoint_storage": {"type": "shared_fs", "host_path": "/SECRET"},
           "resource_manager": manager, "task_container_defaults": defaults(random), "resource_pools": pools})
    .to_string()
}

fn hub(random: &mut Rng) -> String {
    let parts = [
        json!({"node_selector": {"model": "t4"}, "extra_resource_limits": {"nvidia.com/gpu": 1}}),
        json!({"node_selector": ["SECRET"]}),
        json!({"mem_guarantee": "16G", "cpu_guarantee": 6}),
        json!({"mem_guarantee": "16GB"}),
        json!({"image": "SECRET", "environment": {"A": "SECRET"}, "cmd": ["SECRET"]}),
        json!({"extra_annotations": {"a": "SECRET", "dapr.io/enabled": "true"}}),
        json!({"init_containers": [{"name": "a", "image": "SECRET", "args": ["SECRET"]}]}),
        json!({"init_containers": [{"name": "a"}]}),
        json!({"init_containers": [{"name": "a", "image": "SECRET", "env": [{"value": "SECRET"}]}]}),
        json!({"volumes": [{"name": "data", "nfs": {"server": "SECRET", "path": "/SECRET"}}]}),
        json!({"volume_mounts": [{"name": "data", "mountPath": "/data"}]}),
        json!({"extra_pod_config": {"dnsPolicy": "SECRET"}}),
    ];
    let profiles = ["a", "b"].map(
        |name| json!({"display_name": name, "kubespawner_override": merged(random, &parts, 3)}),
    );
    let changed_defaults = [
        json!({"cloudMetadata": {"blockWithIptables": false}}),
        json!({"storage": {"type": "none"}}),
        json!({"storage": {"type": "static", "static": {"pvcName": "homes"}}}),
        json!({"memory": {"guarantee": null}}),
        json!({"uid": null, "fsGid": null}),
    ];
    let mut singleuser = merged(random, &changed_defaults, 3);
    singleuser["image"] = json!({"name": "SECRET", "tag": "SECRET"});
    singleuser["extraEnv"] = json!({"A": "SECRET"});
    singleuser["profileList"] = json!(profiles);
    json!({"hub": {"config": {"GitHubOAuthenticator": {"client_secret": "SECRET"}}}, "singleuser": singleuser}).to_string()
}

fn tasks() -> Vec<String> {
    let mount = json!([{"name": "determined-container", "volumeMounts": [{"name": "data", "mountPath": "/mine"}]}]);
    let specs = [
        json!({}),
        json!({"containers": mount}),
        json!({"containers": mount, "volumes": [{"name": "data", "emptyDir": {}}]}),
        json!({"containers": [{"name": "determined-container", "resources": {"requests": {"memory": "1Gi"}}}]}),
    ];
    let task = |(spec, (pool, slots)): (&Value, (&str, i64))| {
        json!({"searcher": {"name": "single", "metric": "loss"}, "entrypoint": "a", "environment": {"pod_spec": {"spec": spec}},
               "resources": {"resource_pool": pool, "slots_per_trial": slots}}).to_string()
    };
    let sizes = [("default", 0), ("default", 8), ("other", 1)];
    specs
        .iter()
        .flat_map(|spec| sizes.map(|size| task((spec, size))))
        .collect()
}

fn outcome(report: Report) -> Value {
    let assumes: BTreeSet<String> = report.assumes.into_iter().map(|it| it.code).collect();
    json!([
        report.verdict,
        report.waits_for,
        report.nodes,
        report.capacity,
        assumes
    ])
}

fn answers(site: &mut Site, tasks: &[String]) -> Vec<Value> {
    let mut all = vec![value(&site.counts())];
    all.extend(tasks.iter().map(|task| outcome(check(site, task))));
    for profile in ["a", "b"].into_iter().filter(|_| tasks.is_empty()) {
        let spawn = Spawn {
            profile: Some(profile.to_owned()),
            ..Spawn::default()
        };
        let report = site.check_spawn(&spawn);
        let spec = report.pod.clone().unwrap_or_default()["spec"].take();
        let init_containers = spec["initContainers"].as_array().map_or(0, Vec::len);
        all.push(json!([
            init_containers,
            spec["securityContext"],
            spec["containers"][0]["resources"]
        ]));
        all.push(outcome(report));
    }
    all
}

/// Gives the admin's answers.
fn assert_shared_alike(config: &str, settings: &str, tasks: &[String]) -> Vec<Value> {
    let mut admin = site("", &cluster());
    admin.load_settings(settings);
    admin.load_config(config);
    let own = answers(&mut admin, tasks);
    let mut viewer = reopened(&admin);
    let shared: String = viewer.snapshot("").chain(admin.snapshot("")).collect();
    assert!(!shared.contains("SECRET"), "{}", viewer.config());
    for site in [&mut reopened(&viewer), &mut viewer] {
        for (at, (theirs, own)) in answers(site, tasks).iter().zip(&own).enumerate() {
            assert_eq!(theirs, own, "answer {at} for {config}\n{}", site.config());
        }
    }
    own
}

#[test]
fn any_master_config_is_shared_with_its_own_answers() {
    let (tasks, mut verdicts) = (tasks(), BTreeSet::new());
    for seed in 0..200 {
        let settings = ["{}", r#"{"rules": "determined-0.38"}"#][seed as usize % 2];
        let own = assert_shared_alike(&master(&mut Rng::with_seed(seed)), settings, &tasks);
        verdicts.extend(own[1..].iter().map(|outcome| outcome[0].to_string()));
    }
    assert!(verdicts.len() >= 4, "{verdicts:?}");
}

#[test]
fn any_hub_is_shared_with_its_own_answers() {
    for seed in 0..100 {
        assert_shared_alike(&hub(&mut Rng::with_seed(seed)), "{}", &[]);
    }
}

#[test]
fn broken_pools_stay_broken_and_a_remount_is_judged_alike() {
    let remount = [fixture("inputs/sharing/remount.yaml")];
    for (name, broken) in [("master", 3), ("master-bool-selector", 1)] {
        let own = assert_shared_alike(
            &fixture(&format!("inputs/sharing/{name}.yaml")),
            "{}",
            &remount,
        );
        assert_eq!(
            own[0]
                .as_array()
                .unwrap()
                .iter()
                .filter(|slots| slots.is_null())
                .count(),
            broken
        );
    }
}

#[test]
fn a_key_that_is_set_twice_still_refuses_tasks_and_leaves_the_count() {
    let config = CONFIG.replace("model: a100", "model: a100, model: a100");
    let own = assert_shared_alike(&config, "{}", &["resources: {slots: 1}".to_owned()]);
    assert_eq!(
        (&own[0][0]["total"], &own[1][0]),
        (&json!(16), &json!("invalid"))
    );
}

#[test]
fn reports_can_withhold_the_configs_values_and_keep_the_tasks() {
    let task = "resources: {slots: 1, resource_pool: other}\nenvironment: {pod_spec: {spec: {hostname: mine}}}";
    let mut leaks = 0;
    for seed in 0..100 {
        let mut site = site("", &cluster());
        site.load_config(&master(&mut Rng::with_seed(seed)));
        let pods = |report: Report| {
            json!([report.pod, report.pod_lines, report.workloads[0].pod_sets]).to_string()
        };
        leaks += usize::from(pods(check(&mut site, task)).contains("SECRET"));
        site.withhold_config();
        let masked = pods(check(&mut site, task))
            .replace("SECRET !", "")
            .replace(r#""SECRET":"#, "");
        assert!(masked.starts_with("[null") || masked.contains("mine"));
        assert!(
            !masked.replace("SECRET:", "").contains("SECRET"),
            "{masked}"
        );
    }
    assert!(leaks > 30);
}

#[test]
fn a_shared_config_gives_no_sections_to_paste_over_the_real_ones() {
    let mut admin = site(
        "resource_manager: {type: kubernetes, max_slots_per_pod: 8}\ntask_container_defaults: {registry_auth: {password: SECRET}}",
        &cluster(),
    );
    assert!(admin.drift().patch.yaml.contains("task_container_defaults"));
    let patch = reopened(&admin).drift().patch;
    assert!(
        patch.yaml.starts_with("spec:") && patch.config.is_none(),
        "{}",
        patch.yaml
    );
}
