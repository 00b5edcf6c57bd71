//! Why workloads are not running. `forty.json` is a trimmed dump of real controllers, with scripted pod statuses.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Actor, Site, Verdict, WhyQuery, WorkloadState, WorkloadStatus};

fn forty(keeps: impl Fn(&Value) -> bool) -> Site {
    let dump: Value = serde_json::from_str(&fixture("why/forty.json")).unwrap();
    let mut items = dump["items"].as_array().unwrap().clone();
    items.retain(keeps);
    site("", &items)
}

fn query(fields: Value) -> WhyQuery {
    serde_json::from_value(fields).unwrap()
}

fn one(site: &Site, name: &str) -> WorkloadStatus {
    let mut found = site.why(&query(json!({"name": name}))).workloads;
    assert_eq!(found.len(), 1, "{name}: {found:#?}");
    found.remove(0)
}

#[track_caller]
fn says(site: &Site, name: &str, state: &str, words: &str) -> WorkloadStatus {
    let found = one(site, name);
    assert!(
        found.state.name() == state && found.summary.contains(words),
        "{found:#?}"
    );
    found
}

fn owned(mut object: Value, kind: &str, name: &str) -> Value {
    object["metadata"]["ownerReferences"] =
        json!([{"kind": kind, "name": name, "controller": true}]);
    object
}

fn with_status(mut object: Value, status: Value) -> Value {
    object["status"] = status;
    object
}

fn job(name: &str, mut spec: Value) -> Value {
    let container = json!({"name": "main", "resources": {"limits": {"nvidia.com/gpu": "2"}}});
    spec["template"] = json!({"spec": {"containers": [container]}});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": "team"}, "spec": spec})
}

fn waiting(reason: &str, message: &str) -> Value {
    let state = json!({"waiting": {"reason": reason, "message": message}});
    json!({"phase": "Pending", "containerStatuses": [{"name": "main", "state": state}]})
}

const TRUTH: [(&str, &str, &str); 11] = [
    ("big-finetune", "pending", "8 GPUs on one node"),
    ("typo-model", "pending", "no node has the label"),
    ("no-toleration", "pending", "taint"),
    ("too-much-mem", "pending", "memory"),
    ("missing-pvc", "pending", "\"datasets\" not found"),
    (
        "asr-overquota",
        "no-pods",
        "`gpus` in namespace `speech` has 0 of 8 left",
    ),
    ("demo-api", "no-pods", "PriorityClass `high`"),
    ("bad-image", "stuck", "ImagePullBackOff"),
    ("missing-secret", "stuck", "FailedMount"),
    ("crashy", "stuck", "(CrashLoopBackOff), after 412 restarts"),
    ("nvidia-device-plugin-daemonset", "stuck", "h100-11"),
];

#[test]
fn each_workload_of_forty_gets_its_true_cause_and_keeps_it_in_a_snapshot() {
    let site = forty(|_| true);
    for site in [&site, &reopened(&site)] {
        let all = site.why(&WhyQuery::default()).workloads;
        assert_eq!(all.len(), TRUTH.len());
        for (name, state, words) in TRUTH {
            let found = says(site, name, state, words);
            assert!(all.contains(&found) && found.next_step.is_some() && !found.is_partial);
        }
        let stuck = all.iter().filter(|it| it.state == WorkloadState::Stuck);
        assert_eq!(stuck.map(|it| it.gpus).sum::<f64>(), 6.0);
        assert_eq!(one(site, "asr-overquota").gpus, 2.0);
        says(
            site,
            "big-finetune",
            "pending",
            "Node `h100-11` has 8 GPUs but offers none",
        );
        says(site, "pretrain-70b", "running", "4 pods on 4 nodes");
    }
    says(&site, "missing-secret", "stuck", "hf-token");
    let plugin = one(&site, "nvidia-device-plugin-daemonset");
    assert_eq!(plugin.next_step_by, Some(Actor::Admin));
}

#[test]
fn one_namespace_without_nodes_gives_the_same_states() {
    for (name, state, _) in TRUTH {
        let namespace = one(&forty(|it| it["kind"] != "Node"), name).namespace;
        let site = forty(|it| it["metadata"]["namespace"] == namespace.as_str());
        let words = match name {
            "demo-api" => "no PriorityClass with name high",
            "asr-overquota" => "has 0 of 8 left",
            _ if state == "pending" => "The scheduler says: \"0/40 nodes",
            _ => "is stuck",
        };
        let found = says(&site, name, state, words);
        assert_eq!(found.is_partial, state == "pending");
        assert_eq!(
            found.is_partial,
            found.next_step.unwrap().contains("--server")
        );
    }
}

#[test]
fn a_query_takes_kinds_and_selectors_as_kubectl_does() {
    let site = forty(|_| true);
    let names = |fields: Value| -> Vec<String> {
        let found = site.why(&query(fields)).workloads;
        found.into_iter().map(|it| it.name).collect()
    };
    for kind in ["Deployment", "deploy", "DEPLOYMENTS", "deployments.apps"] {
        assert_eq!(names(json!({"kind": kind})), ["crashy", "demo-api"]);
    }
    assert_eq!(
        names(json!({"kind": "po", "name": "bad-image-q4m4n"})),
        ["bad-image-q4m4n"]
    );
    assert_eq!(
        names(json!({"namespace": "serving", "all": true})),
        ["crashy", "chat-llm", "embed"]
    );
    assert_eq!(
        names(json!({"selector": "app in (crashy, embed),!absent"})),
        ["crashy"]
    );
    for invalid in [json!({"selector": "a in b"}), json!({"manager": "absent"})] {
        assert!(site.why(&query(invalid)).error.is_some());
    }
    let unknown = site.why(&query(json!({"namespace": "llm", "name": "bad-imag"})));
    let nearest = &unknown.nearest[0];
    assert_eq!(
        (&*nearest.namespace, &*nearest.name),
        ("vision", "bad-image")
    );
}

#[test]
fn jobs_end_wait_and_belong_to_their_top_owner() {
    let ended = |kind: &str, reason: &str| json!({"failed": 1, "conditions": [{"type": kind, "status": "True", "reason": reason}]});
    let killed = json!({"phase": "Failed", "containerStatuses": [
        {"name": "main", "state": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}]});
    let mut gated = pod("gated", "", json!({}));
    gated["spec"]["schedulingGates"] = json!([{"name": "example.com/wait"}]);
    let mut labelled = job("labelled", json!({"suspend": true}));
    labelled["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": "gpus"});
    let run = |name, status| {
        owned(
            with_status(job(name, json!({})), status),
            "CronJob",
            "nightly",
        )
    };
    let site = site(
        "",
        &[
            node("a", 8, json!({})),
            tainted(
                node("lost", 8, json!({})),
                "node.kubernetes.io/unreachable",
                "",
                "NoExecute",
            ),
            job("held", json!({"suspend": true, "parallelism": 3})),
            with_status(
                job("oom", json!({"backoffLimit": 0})),
                ended("Failed", "BackoffLimitExceeded"),
            ),
            owned(
                with_status(pod("oom-1", "a", json!({})), killed),
                "Job",
                "oom",
            ),
            run("nightly-1", ended("Failed", "BackoffLimitExceeded")),
            run("nightly-2", ended("Complete", "")),
            owned(job("set-workers", json!({})), "JobSet", "set"),
            owned(pod("set-workers-0", "a", json!({})), "Job", "set-workers"),
            owned(
                with_status(pod("odd-0", "a", json!({})), waiting("ErrImagePull", "")),
                "Oddity",
                "odd",
            ),
            owned(job("loop", json!({"suspend": true})), "Job", "loop"),
            pod("far", "lost", json!({})),
            gated,
            labelled,
        ],
    );
    for site in [&site, &reopened(&site)] {
        assert_eq!(says(site, "held", "queued", "suspended").gpus, 6.0);
        let oom = says(site, "oom", "failed", "`backoffLimit` is 0");
        assert!(
            oom.summary.contains("OOMKilled") && oom.next_step.unwrap().contains("memory limit")
        );
        says(
            site,
            "nightly",
            "finished",
            "CronJob `nightly` has finished",
        );
        says(site, "nightly-1", "failed", "BackoffLimitExceeded");
        says(
            site,
            "set",
            "running",
            "JobSet `set` is running 1 pod on node `a`",
        );
        says(site, "odd", "stuck", "Oddity `odd` is stuck");
        assert!(says(site, "labelled", "queued", "LocalQueue `gpus`").is_partial);
        says(site, "loop", "queued", "suspended");
        says(site, "gated", "queued", "schedulingGates");
        assert_eq!(
            says(site, "far", "stuck", "stopped reporting").next_step_by,
            Some(Actor::Admin)
        );
    }
}

#[test]
fn a_workload_in_kueue_gets_its_place_and_the_quota_in_its_way() {
    let kueue = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name, "namespace": "team"}, "spec": spec});
    let workload = |name: &str, priority: i64, queue: &str| {
        let template = job("", json!({}))["spec"]["template"].clone();
        let spec = json!({"queueName": queue, "priority": priority, "podSets": [{"name": "main", "count": 1, "template": template}]});
        owned(
            kueue("Workload", &format!("job-{name}"), spec),
            "PyTorchJob",
            name,
        )
    };
    let usage = json!({"name": "main", "count": 1, "flavors": {"nvidia.com/gpu": "any"}, "resourceUsage": {"nvidia.com/gpu": "2"}});
    let flavors =
        json!([{"name": "any", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": 2}]}]);
    let groups = json!([{"coveredResources": ["nvidia.com/gpu"], "flavors": flavors}]);
    let site = site(
        "",
        &[
            node("a", 8, json!({})),
            kueue("ResourceFlavor", "any", json!({})),
            kueue(
                "ClusterQueue",
                "shared",
                json!({"namespaceSelector": {}, "resourceGroups": groups}),
            ),
            kueue("LocalQueue", "gpus", json!({"clusterQueue": "shared"})),
            with_status(
                workload("holder", 0, "gpus"),
                json!({"admission": {"clusterQueue": "shared", "podSetAssignments": [usage]}}),
            ),
            owned(
                pod("holder-0", "a", json!({"nvidia.com/gpu": "2"})),
                "PyTorchJob",
                "holder",
            ),
            workload("first", 5, "gpus"),
            workload("second", 1, "gpus"),
            workload("lost", 1, "gpu"),
        ],
    );
    says(&site, "holder", "running", "1 pod");
    says(&site, "first", "queued", "No workload is ahead");
    let second = says(
        &site,
        "second",
        "queued",
        "held by PyTorchJob `team/holder`",
    );
    assert_eq!((second.queue.unwrap().ahead, second.gpus), (1, 2.0));
    assert_eq!(
        says(&site, "lost", "queued", "no LocalQueue `gpu`").verdict,
        Some(Verdict::Never)
    );
}

#[test]
fn a_snapshot_has_reason_codes_and_no_messages() {
    let event = |name: &str, kind: &str, reason: &str, time: &str| {
        json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": "team"}, "type": kind, "reason": reason,
               "involvedObject": {"kind": "Pod", "name": "p"}, "lastTimestamp": time, "message": "private https://a:hunter2@example.com"})
    };
    let refused = json!({"conditions": [{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "private"}]});
    let site = site(
        "",
        &[
            node("a", 8, json!({})),
            with_status(pod("p", "a", json!({})), waiting("ErrImagePull", "private")),
            with_status(pod("q", "a", json!({})), waiting("rpc error: private", "")),
            with_status(job("j", json!({})), refused),
            event("a", "Warning", "Earlier", "2026-01-01T00:00:00Z"),
            event("b", "Warning", "Latest", "2026-01-02T00:00:00Z"),
            event("c", "Normal", "Pulling", "2026-01-03T00:00:00Z"),
        ],
    );
    assert!(
        !says(&site, "p", "stuck", "Latest: \"private")
            .summary
            .contains("hunter2")
    );
    assert!(!site.snapshot("").collect::<String>().contains("private"));
    says(
        &reopened(&site),
        "p",
        "stuck",
        "(ErrImagePull). The latest warning is Latest.",
    );
    says(
        &reopened(&site),
        "j",
        "no-pods",
        "The latest warning is FailedCreate.",
    );
}

#[test]
fn a_stuck_pod_never_fits() {
    let mut with_events = forty(|_| true);
    let mut without_events = forty(|it| it["kind"] != "Event");
    let mount = without_events
        .explain_pod("llm", "missing-secret-bqcvt", None)
        .unwrap();
    assert_eq!(
        (mount.verdict, &*mount.headline()),
        (Verdict::Valid, "Not started")
    );
    let image = with_events
        .explain_pod("vision", "bad-image-q4m4n", None)
        .unwrap();
    assert_eq!(
        (image.verdict, &*image.headline()),
        (Verdict::Never, "Stuck")
    );
    let node = with_events
        .explain_node(&image.stored_pod.unwrap().node.unwrap(), None)
        .unwrap();
    let holder = node
        .pods
        .iter()
        .find(|it| it.pod == "bad-image-q4m4n")
        .unwrap();
    assert_eq!(holder.stuck.as_deref(), Some("ImagePullBackOff"));
}

#[test]
fn missing_gpus_are_traced_to_the_device_plugin() {
    let labels = |pool: &str| json!({"nvidia.com/gpu.present": "true", "pool": pool});
    let mut plugin = owned(
        pod("nvidia-device-plugin-x", "good", json!({})),
        "DaemonSet",
        "nvidia-device-plugin",
    );
    plugin["spec"]["tolerations"] = json!([{"key": "nvidia.com/gpu", "operator": "Exists"}]);
    let mut crashing = with_status(plugin.clone(), waiting("CrashLoopBackOff", ""));
    (crashing["metadata"]["name"], crashing["spec"]["nodeName"]) =
        (json!("nvidia-device-plugin-y"), json!("crash"));
    let site = site(
        "",
        &[
            node("good", 8, labels("good")),
            node("crash", 0, labels("crash")),
            node("absent", 0, labels("absent")),
            tainted(node("taint", 0, labels("taint")), "team", "a", "NoSchedule"),
            plugin,
            crashing,
        ],
    );
    for mut site in [reopened(&site), site] {
        for (pool, words) in [
            ("crash", "is in CrashLoopBackOff"),
            ("absent", "has no pod on this node"),
            (
                "taint",
                "does not tolerate the node's taint `team=a:NoSchedule`",
            ),
        ] {
            let container = json!({"name": "main", "image": "a", "resources": {"limits": {"nvidia.com/gpu": "1"}}});
            let spec = json!({"containers": [container], "nodeSelector": {"pool": pool}, "tolerations": [{"operator": "Exists"}]});
            let manifest = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "new"}, "spec": spec});
            let summary = check(&mut site, &manifest.to_string()).summary;
            assert!(summary.contains(words), "{summary}");
            let waste = site.waste();
            assert!(
                waste
                    .iter()
                    .any(|it| it.node == pool && it.detail.contains(words)),
                "{waste:#?}"
            );
        }
    }
}

#[test]
fn a_mistyped_namespace_is_an_error_and_an_empty_namespace_is_not() {
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "vision"}});
    let error = |site: &Site, name: &str| site.why(&query(json!({"namespace": name}))).error;
    let known = site("", &[node("a", 8, json!({})), namespace]);
    assert_eq!(
        error(&known, "visoin").unwrap(),
        "Namespace `visoin` does not exist. Did you mean `vision`?"
    );
    assert_eq!(error(&known, "vision"), None);
    assert_eq!(error(&site("", &[node("a", 8, json!({}))]), "visoin"), None);
}

#[test]
fn a_daemon_pod_on_an_unreachable_node_is_stuck_but_its_daemon_set_is_not_listed() {
    let daemon = |name, node| owned(pod(name, node, json!({})), "DaemonSet", "exporter");
    let lost = tainted(
        node("lost", 8, json!({})),
        "node.kubernetes.io/unreachable",
        "",
        "NoExecute",
    );
    let site = site(
        "",
        &[
            node("a", 8, json!({})),
            lost,
            daemon("near", "a"),
            daemon("far", "lost"),
        ],
    );
    let far = says(&site, "far", "stuck", "status is not current");
    assert_eq!(far.next_step_by, Some(Actor::Admin));
    says(&site, "exporter", "running", "1 other pod is not current");
    assert_eq!(site.why(&WhyQuery::default()).workloads, []);
}

#[test]
fn a_stateful_set_is_stuck_while_its_old_pod_terminates_on_an_unreachable_node() {
    let lost = tainted(
        node("lost", 8, json!({})),
        "node.kubernetes.io/unreachable",
        "",
        "NoExecute",
    );
    let mut old = owned(pod("db-0", "lost", json!({})), "StatefulSet", "db");
    old["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db", "namespace": "team"}, "spec": {"replicas": 1}});
    let db = says(
        &site("", &[lost, old, set]),
        "db",
        "stuck",
        "has stopped reporting",
    );
    assert_eq!(db.next_step_by, Some(Actor::Admin));
}

#[test]
fn only_a_similar_name_is_suggested() {
    let site = forty(|_| true);
    let suggested = |name: &str| {
        let query = WhyQuery {
            name: Some(name.to_owned()),
            ..WhyQuery::default()
        };
        Vec::from_iter(site.why(&query).nearest.into_iter().map(|it| it.name))
    };
    assert_eq!(suggested("70b"), ["pretrain-70b"]);
    assert_eq!(suggested("crahsy"), ["crashy"]);
    assert_eq!(suggested("zebra"), [] as [&str; 0]);
}

#[test]
fn advice_names_only_what_the_owner_should_use() {
    let site = forty(|_| true);
    let step = one(&site, "demo-api").next_step.unwrap();
    assert!(
        step.contains("`priorityClassName`") && !step.contains("system-"),
        "{step}"
    );
    says(&site, "typo-model", "pending", "The nodes have `NVIDIA-");
    for name in ["bad-image", "bad-imag"] {
        let answer = site.why(&query(json!({"namespace": "llm", "name": name})));
        let names: Vec<String> = answer.nearest.into_iter().map(|it| it.name).collect();
        assert_eq!(names, ["bad-image"]);
    }
}
