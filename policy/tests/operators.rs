//! The kinds that operators add, Kueue, and files of many documents.

mod recorded;

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Verdict, is_to_be_checked};

fn template(container: &str, gpus: i64) -> Value {
    json!({"spec": {"containers": [{"name": container, "image": "x", "resources": {"limits": {"nvidia.com/gpu": gpus}}}]}})
}

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", "namespace": "team"}, "spec": spec})
}

/// Nodes of 8 GPUs, in the racks that are given.
fn racks(names: &[&str]) -> Vec<Value> {
    let nodes = names
        .iter()
        .enumerate()
        .map(|(at, rack)| node(&format!("n{at}"), 8, json!({"rack": rack})));
    nodes.chain([pod("idle", "n0", json!({}))]).collect()
}

fn judged(items: &[Value], documents: &[Value]) -> Report {
    let texts: Vec<String> = documents.iter().map(Value::to_string).collect();
    check(&mut site("", items), &texts.join("\n---\n"))
}

fn alone(document: &Value) -> Report {
    judged(
        &racks(&["a", "a", "b", "b"]),
        std::slice::from_ref(document),
    )
}

fn sets(report: &Report) -> Vec<(&str, i64)> {
    let sets = report.workloads[0].pod_sets.iter();
    sets.map(|set| (set.name.as_str(), set.pods)).collect()
}

fn pod_spec(report: &Report, set: usize) -> &Value {
    &report.workloads[0].pod_sets[set].pod.as_ref().unwrap()["spec"]
}

fn pytorch(workers: i64) -> Value {
    let role = |replicas: i64| json!({"replicas": replicas, "template": template("pytorch", 8)});
    object(
        "kubeflow.org/v1",
        "PyTorchJob",
        json!({"pytorchReplicaSpecs": {"Master": role(1), "Worker": role(workers)}}),
    )
}

fn ray(group: Value) -> Value {
    let mut workers = json!({"groupName": "gpu", "template": template("ray", 8)});
    workers
        .as_object_mut()
        .unwrap()
        .extend(group.as_object().unwrap().clone());
    json!({"headGroupSpec": {"template": template("ray", 0)}, "workerGroupSpecs": [workers]})
}

fn job_set(replicas: i64, pods: i64) -> Value {
    let job =
        json!({"spec": {"parallelism": pods, "completions": pods, "template": template("c", 8)}});
    object(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        json!({"replicatedJobs": [{"name": "w", "replicas": replicas, "template": job}]}),
    )
}

fn leader_worker_set(replicas: i64, size: i64) -> Value {
    let spec = json!({"replicas": replicas, "leaderWorkerTemplate": {"size": size, "workerTemplate": template("c", 8)}});
    object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", spec)
}

#[test]
fn each_kind_fits_with_four_whole_nodes_and_never_with_five() {
    let kinds: [fn(i64) -> Value; 11] = [
        |pods| pytorch(pods - 1),
        |pods| {
            object(
                "kubeflow.org/v1",
                "TFJob",
                json!({"tfReplicaSpecs": {"Chief": {"template": template("tensorflow", 8)}, "Worker": {"replicas": pods - 1, "template": template("tensorflow", 8)}}}),
            )
        },
        |pods| {
            object(
                "kubeflow.org/v2beta1",
                "MPIJob",
                json!({"mpiReplicaSpecs": {"Launcher": {"template": template("c", 0)}, "Worker": {"replicas": pods, "template": template("c", 8)}}}),
            )
        },
        |pods| {
            object(
                "trainer.kubeflow.org/v1alpha1",
                "TrainJob",
                json!({"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": pods, "resourcesPerNode": {"limits": {"nvidia.com/gpu": 8}}}}),
            )
        },
        |pods| job_set(1, pods),
        |pods| leader_worker_set(1, pods),
        |pods| {
            object(
                "batch.volcano.sh/v1alpha1",
                "Job",
                json!({"tasks": [{"replicas": pods, "template": template("c", 8)}]}),
            )
        },
        |pods| {
            object(
                "ray.io/v1",
                "RayCluster",
                ray(json!({"replicas": 1, "numOfHosts": pods})),
            )
        },
        |pods| {
            object(
                "ray.io/v1",
                "RayJob",
                json!({"rayClusterSpec": ray(json!({"minReplicas": pods}))}),
            )
        },
        |pods| {
            object(
                "ray.io/v1",
                "RayService",
                json!({"rayClusterConfig": ray(json!({"replicas": 99, "maxReplicas": pods}))}),
            )
        },
        |pods| {
            object(
                "serving.kserve.io/v1beta1",
                "InferenceService",
                json!({"predictor": {"minReplicas": pods, "model": {"modelFormat": {"name": "x"}, "resources": {"limits": {"nvidia.com/gpu": 8}}}}}),
            )
        },
    ];
    for make in kinds {
        for (pods, verdict) in [
            (4, Verdict::Fits),
            (5, Verdict::Never),
            (100_000, Verdict::Never),
        ] {
            let report = alone(&make(pods));
            assert_eq!(report.verdict, verdict, "{} {}", make(pods), report.summary);
        }
    }
}

#[test]
fn an_operators_own_rules_come_first() {
    let mut renamed = pytorch(1);
    renamed["spec"]["pytorchReplicaSpecs"]["Worker"]["template"] = template("main", 1);
    let mut two_masters = pytorch(1);
    two_masters["spec"]["pytorchReplicaSpecs"]["Master"]["replicas"] = 2.into();
    let mut long = object(
        "ray.io/v1",
        "RayJob",
        json!({"rayClusterSpec": ray(json!({}))}),
    );
    long["metadata"]["name"] = "a".repeat(48).into();
    let misspelt = object("ray.io/v1", "RayCluster", ray(json!({"replica": 1})));
    for (document, says) in [
        (renamed, "`pytorch`"),
        (two_masters, "exactly 1"),
        (long, "47"),
        (misspelt, "`replica`"),
    ] {
        let report = alone(&document);
        assert!(
            report.verdict == Verdict::Invalid && report.summary.contains(says),
            "{}",
            report.summary
        );
    }
    let newer = alone(&object(
        "ray.io/v1",
        "RayCluster",
        ray(json!({"warmPool": 1})),
    ));
    assert_eq!(
        (
            newer.verdict,
            newer.assumes.len(),
            codes(&newer.diagnostics)
        ),
        (Verdict::Fits, 1, vec!["unknown-field"])
    );
}

#[test]
fn what_an_operator_adds_meets_the_gates() {
    let range = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "least", "namespace": "team"},
                       "spec": {"limits": [{"type": "Container", "min": {"memory": "64Mi"}, "default": {"memory": "1Gi"}}]}});
    let report = judged(&racks(&["a", "a"]), &[range, pytorch(1)]);
    assert!(
        report.verdict == Verdict::Invalid && report.summary.contains("init-pytorch"),
        "{}",
        report.summary
    );
    assert_eq!(find(&report.diagnostics, "limit-range").line, Some(3));

    let mut scaling = ray(json!({}));
    scaling["enableInTreeAutoscaling"] = true.into();
    let account =
        json!({"kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "team"}});
    let report = judged(
        &[racks(&["a"]), vec![account]].concat(),
        &[object("ray.io/v1", "RayCluster", scaling)],
    );
    assert_eq!(
        (
            report.verdict,
            &pod_spec(&report, 0)["containers"][1]["name"]
        ),
        (Verdict::Fits, &json!("autoscaler"))
    );

    let mut notebook = object(
        "kubeflow.org/v1",
        "Notebook",
        json!({"template": template("a", 1)}),
    );
    notebook["metadata"]["annotations"] = json!({"notebooks.opendatahub.io/inject-auth": "true"});
    assert_eq!(
        pod_spec(&alone(&notebook), 0)["containers"][1]["resources"]["requests"]["memory"],
        "64Mi"
    );
    notebook["metadata"]["annotations"] =
        json!({"kubeflow-resource-stopped": "2026-01-01T00:00:00Z"});
    assert!(alone(&notebook).summary.contains("stopped"));
}

#[test]
fn an_exclusive_group_needs_a_domain_to_itself() {
    let exclusive = |mut document: Value, key: &str| {
        document["metadata"]["annotations"] = json!({key: "rack"});
        alone(&document).verdict
    };
    for (groups, pods, verdict) in [
        (2, 2, Verdict::Fits),
        (1, 3, Verdict::Never),
        (3, 1, Verdict::Never),
    ] {
        let of_jobs = exclusive(
            job_set(groups, pods),
            "alpha.jobset.sigs.k8s.io/exclusive-topology",
        );
        let of_leaders = exclusive(
            leader_worker_set(groups, pods),
            "leaderworkerset.sigs.k8s.io/exclusive-topology",
        );
        assert_eq!([of_jobs, of_leaders], [verdict; 2], "{groups} of {pods}");
    }
}

#[test]
fn a_job_that_waits_for_another_to_complete_takes_its_nodes() {
    let mut staged = job_set(1, 4);
    let mut second = staged["spec"]["replicatedJobs"][0].clone();
    second["name"] = "next".into();
    for (status, verdict) in [("Complete", Verdict::Fits), ("Ready", Verdict::Never)] {
        second["dependsOn"] = json!([{"name": "w", "status": status}]);
        staged["spec"]["replicatedJobs"] = json!([staged["spec"]["replicatedJobs"][0], second]);
        assert_eq!(alone(&staged).verdict, verdict);
    }
}

#[test]
fn a_runtime_in_the_file_is_read_and_any_other_is_assumed() {
    let selector =
        json!({"targetJobs": [{"name": "node"}], "spec": {"nodeSelector": {"rack": "b"}}});
    let job = object(
        "trainer.kubeflow.org/v1alpha1",
        "TrainJob",
        json!({"runtimeRef": {"name": "a"}, "podTemplateOverrides": [selector]}),
    );
    assert_eq!(alone(&job).verdict, Verdict::Valid);
    let step = json!({"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}});
    let jobs = json!([{"name": "node", "template": {"metadata": step, "spec": {"template": template("node", 8)}}}]);
    let runtime = object(
        "trainer.kubeflow.org/v1alpha1",
        "ClusterTrainingRuntime",
        json!({"mlPolicy": {"numNodes": 2}, "template": {"spec": {"replicatedJobs": jobs}}}),
    );
    let report = judged(&racks(&["a", "b", "b"]), &[job, runtime]);
    assert_eq!(
        (report.verdict, sets(&report), report.assumes.len()),
        (Verdict::Fits, vec![("node", 2)], 0)
    );
    assert_eq!(report.nodes, ["n1", "n2"]);
}

#[test]
fn a_ray_service_needs_room_for_a_second_cluster() {
    let service = object(
        "ray.io/v1",
        "RayService",
        json!({"rayClusterConfig": ray(json!({"replicas": 1}))}),
    );
    let verdict = |cluster: &str| {
        let mut old = pod("old", "n0", json!({"nvidia.com/gpu": 8}));
        old["metadata"]["labels"] = json!({"ray.io/cluster": cluster});
        judged(
            &[racks(&["a"]), vec![old]].concat(),
            std::slice::from_ref(&service),
        )
        .verdict
    };
    assert_eq!(
        [verdict("a-x7k2p"), verdict("a-b-x7k2p")],
        [Verdict::Never, Verdict::Waits]
    );
}

#[test]
fn a_queue_gives_its_flavor_and_refuses_what_it_can_never_admit() {
    let kueue = |kind: &str, spec| object("kueue.x-k8s.io/v1beta1", kind, spec);
    let quota = json!([{"coveredResources": ["nvidia.com/gpu"], "flavors": [{"name": "a", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": 4}]}]}]);
    let cluster = |shared: Value| {
        let flavor = json!({"nodeLabels": {"rack": "b"}, "tolerations": [{"key": "queued", "operator": "Exists"}]});
        let reserved = tainted(
            node("reserved", 8, json!({"rack": "b"})),
            "queued",
            "yes",
            "NoSchedule",
        );
        let queues = vec![
            reserved,
            kueue("LocalQueue", json!({"clusterQueue": "a"})),
            kueue("ClusterQueue", shared),
            kueue("ResourceFlavor", flavor),
        ];
        [racks(&["a"]), queues].concat()
    };
    let report = |shared: Value, queue: &str, pods: i64| {
        let mut job = object(
            "batch/v1",
            "Job",
            json!({"parallelism": pods, "template": template("c", 1)}),
        );
        job["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
        job["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": queue});
        judged(&cluster(shared), &[job])
    };
    let open = json!({"namespaceSelector": {}, "resourceGroups": quota});
    let admitted = report(open.clone(), "a", 4);
    assert_eq!(
        (admitted.verdict, admitted.nodes),
        (Verdict::Waits, vec!["reserved".to_owned()])
    );
    let mut partial = object(
        "batch/v1",
        "Job",
        json!({"parallelism": 5, "template": template("c", 1)}),
    );
    partial["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
    partial["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": "a"});
    partial["metadata"]["annotations"] = json!({"kueue.x-k8s.io/job-min-parallelism": "4"});
    assert_eq!(
        judged(&cluster(open.clone()), &[partial]).verdict,
        Verdict::Waits
    );
    let borrowing = json!({"cohort": "all", "namespaceSelector": {}, "resourceGroups": quota});
    assert_eq!(report(borrowing, "a", 5).verdict, Verdict::Waits);
    for refused in [
        report(open.clone(), "a", 5),
        report(open, "b", 1),
        report(json!({"resourceGroups": quota}), "a", 1),
    ] {
        assert_eq!(
            (refused.verdict, codes(&refused.diagnostics)),
            (Verdict::Never, vec!["queue-refuses"])
        );
    }
}

#[test]
fn other_documents_are_skipped_and_only_unknown_ones_hold_the_file_back() {
    let beside = |other: Value| judged(&racks(&["a", "a"]), &[pytorch(1), other]);
    let foreign = |pod: Value| {
        object(
            "serving.knative.dev/v1",
            "Service",
            json!({"template": pod}),
        )
    };
    let mut nameless = template("", 1);
    nameless["spec"]["timeoutSeconds"] = 30.into();
    let mut mistaken = template("c", 1);
    mistaken["spec"]["containers"][0]["resources"]["limits"]["memory"] = "4GB".into();
    for (other, verdict) in [
        (object("v1", "Service", json!({})), Verdict::Fits),
        (
            object("monitoring.coreos.com/v1", "ServiceMonitor", json!({})),
            Verdict::Fits,
        ),
        (
            object("kubeflow.org/v1", "MXJob", json!({})),
            Verdict::Valid,
        ),
        (foreign(nameless), Verdict::Valid),
        (foreign(template("c", 9)), Verdict::Never),
        (foreign(mistaken), Verdict::Invalid),
    ] {
        let report = beside(other);
        assert_eq!(
            (
                report.verdict,
                report.workloads.len(),
                report.skipped[0].line
            ),
            (verdict, 1, Some(3)),
            "{}",
            report.summary
        );
    }
    for (version, kind) in [("v1", "Servce"), ("kubeflow.org/v1", "PyTorhcJob")] {
        assert_eq!(
            beside(object(version, kind, json!({}))).verdict,
            Verdict::Invalid
        );
    }
}

#[test]
fn a_broken_document_leaves_the_others_judged() {
    let good = pytorch(1).to_string();
    for broken in ["a: [1", "a: \"b", "a: 1\n  b: 2", "\ta: *b"] {
        for text in [
            format!("{broken}\n---\n{good}"),
            format!("{good}\n---\n{broken}\n---\n"),
        ] {
            let report = check(&mut site("", &racks(&["a", "a"])), &text);
            assert_eq!(
                (report.verdict, errors(&report.diagnostics).len()),
                (Verdict::Invalid, 1),
                "{text}"
            );
            assert_eq!(report.workloads[0].verdict, Verdict::Fits, "{text}");
        }
    }
}

#[test]
fn an_unrendered_chart_gets_one_message() {
    let quoted = "apiVersion: v1\nkind: Pod\nmetadata: {name: '{{ .Release.Name }}'}\nspec:\n  priority: '{{ .Values.a }}'\n  containers: '{{ .Values.b }}'\n";
    let bare = "{{- if .Values.on }}\napiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n{{- end }}\n";
    for one in [quoted, bare] {
        let report = check(&mut site("", &[]), &[one; 3].join("---\n"));
        assert_eq!(
            (report.verdict, codes(&report.diagnostics)),
            (Verdict::Invalid, vec!["template"])
        );
    }
}

#[test]
fn one_stray_key_changes_no_files_kind() {
    let task = "name: a\nentrypoint: x\nsearcher: {name: single, metric: loss}\n";
    for key in [
        "kind",
        "apiVersion",
        "spec",
        "resource_pools",
        "singleuser",
        "profiles",
        "maxSlotsPerPod",
    ] {
        let report = check(&mut site("", &[]), &format!("{task}{key}: []\n"));
        assert_eq!(report.kind.unwrap().name(), "experiment", "{key}");
        let mut manifest = pytorch(1);
        manifest[key] = manifest.get(key).cloned().unwrap_or(json!([]));
        assert_eq!(alone(&manifest).kind.unwrap().name(), "manifest", "{key}");
    }
}

#[test]
fn a_directory_is_searched_only_for_our_files() {
    let dump = String::from_utf8(list(&racks(&["a"]))).unwrap();
    for other in [
        "name: ci\non: push\njobs: {}",
        "apiVersion: v2\nname: chart\ndescription: x",
        "{\"name\": \"x\"}",
        "{ // no\n",
        "",
        &dump,
    ] {
        assert!(!is_to_be_checked(other), "{other}");
    }
    for ours in [
        "resources: {slots: 1}",
        "searcher: {name: [",
        "apiVersion: v1\nkind: Service",
        CONFIG,
    ] {
        assert!(is_to_be_checked(ours), "{ours}");
    }
}

#[test]
fn completion_reaches_into_an_operators_pod_template() {
    let text = "apiVersion: kubeflow.org/v1\nkind: PyTorchJob\nspec:\n  pytorchReplicaSpecs:\n    Worker:\n      template:\n        spec:\n          ";
    let site = site("", &racks(&["a"]));
    let labels = |text: &str| {
        Vec::from_iter(
            site.complete(text, text.len(), None)
                .options
                .into_iter()
                .map(|each| each.label),
        )
    };
    assert!(labels(text).contains(&"tolerations".to_owned()));
    assert_eq!(
        labels(&format!("{text}nodeSelector:\n            ")),
        ["rack"]
    );
}

#[test]
fn an_inference_service_may_leave_to_kserve_what_a_pod_may_not() {
    let service = |spec| {
        alone(&object(
            "serving.kserve.io/v1beta1",
            "InferenceService",
            spec,
        ))
        .verdict
    };
    let probed = json!({"sklearn": {"readinessProbe": {"httpGet": {"path": "/"}}}});
    assert_eq!(service(json!({"predictor": probed})), Verdict::Fits);
    assert_eq!(
        service(json!({"predictor": probed, "explainer": {"alibi": {}}})),
        Verdict::Valid
    );
    assert_eq!(
        service(json!({"predictor": {"minReplicas": 1}})),
        Verdict::Invalid
    );
}

#[test]
fn more_exclusive_groups_than_domains_is_never_however_many_nodes_there_are() {
    let mut document = job_set(4, 2);
    document["metadata"]["annotations"] =
        json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"});
    let report = judged(&racks(&["a", "b", "c"].repeat(100)), &[document]);
    assert_eq!(report.verdict, Verdict::Never, "{}", report.summary);
}

fn named(mut document: Value, length: usize) -> Value {
    document["metadata"]["name"] = "a".repeat(length).into();
    document
}

fn notebook() -> Value {
    object(
        "kubeflow.org/v1",
        "Notebook",
        json!({"template": template("a", 1)}),
    )
}

fn inference_service(spec: Value) -> Value {
    let mut service = object("serving.kserve.io/v1beta1", "InferenceService", spec);
    service["metadata"]["annotations"] = json!({"serving.kserve.io/deploymentMode": "Standard"});
    service
}

fn predictor(replicas: i64) -> Value {
    json!({"minReplicas": replicas, "model": {"modelFormat": {"name": "x"}, "resources": {"limits": {"nvidia.com/gpu": 8}}}})
}

fn mpi_job(launcher: Value) -> Value {
    object(
        "kubeflow.org/v2beta1",
        "MPIJob",
        json!({"mpiReplicaSpecs": {"Launcher": launcher}}),
    )
}

#[test]
fn a_name_leaves_room_for_what_its_controller_adds() {
    let mut indexed =
        json!({"completionMode": "Indexed", "completions": 11, "template": template("c", 1)});
    indexed["template"]["spec"]["restartPolicy"] = "Never".into();
    let cron = json!({"schedule": "@daily", "jobTemplate": {"spec": indexed}});
    let train = json!({"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": 2}});
    let tasks = json!({"tasks": [{"name": "w", "replicas": 1, "template": template("c", 1)}]});
    let chief = json!({"tfReplicaSpecs": {"Chief": {"template": template("tensorflow", 1)}}});
    for (document, longest) in [
        (pytorch(1), 54),
        (object("kubeflow.org/v1", "TFJob", chief), 55),
        (mpi_job(json!({"template": template("c", 0)})), 54),
        (object("batch/v1", "CronJob", cron), 51),
        (
            object("trainer.kubeflow.org/v1alpha1", "TrainJob", train),
            48,
        ),
        (object("batch.volcano.sh/v1alpha1", "Job", tasks), 59),
        (inference_service(json!({"predictor": predictor(1)})), 53),
        (notebook(), 63),
    ] {
        let [fitting, long] =
            [longest, longest + 1].map(|length| alone(&named(document.clone(), length)));
        assert_ne!(fitting.verdict, Verdict::Invalid, "{}", fitting.summary);
        assert_eq!(long.verdict, Verdict::Invalid, "{document}");
        assert!(
            long.summary.contains(&format!("at most {longest}")),
            "{}",
            long.summary
        );
    }
}

#[test]
fn a_generated_name_counts_with_its_random_part() {
    let verdicts = [46, 47].map(|length| {
        let mut document = job_set(1, 2);
        document["metadata"] = json!({"generateName": "a".repeat(length)});
        alone(&document).verdict
    });
    assert_eq!(verdicts, [Verdict::Fits, Verdict::Invalid]);
}

#[test]
fn a_name_that_fits_only_with_a_short_revision_hash_has_no_certain_verdict() {
    let verdicts =
        [50, 51, 52].map(|length| alone(&named(leader_worker_set(1, 2), length)).verdict);
    assert_eq!(verdicts, [Verdict::Fits, Verdict::Valid, Verdict::Invalid]);
    let verdicts = [52, 53].map(|length| alone(&named(notebook(), length)).verdict);
    assert_eq!(verdicts, [Verdict::Fits, Verdict::Valid]);
}

#[test]
fn a_pod_must_suit_the_controller_that_its_operator_uses() {
    let mut ends = notebook();
    ends["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
    let mut served = inference_service(json!({"predictor": predictor(1)}));
    served["spec"]["predictor"]["restartPolicy"] = "OnFailure".into();
    let launcher = mpi_job(json!({"restartPolicy": "Always", "template": template("c", 0)}));
    for document in [ends, served, launcher] {
        let report = alone(&document);
        assert_eq!(report.verdict, Verdict::Invalid, "{document}");
        assert!(
            report.summary.contains("restartPolicy"),
            "{}",
            report.summary
        );
    }
}

#[test]
fn a_canary_inherits_from_the_stable_predictor_and_takes_its_replicas() {
    let with_canary = |replicas: i64, canary: Value| {
        let canaries = json!([{"trafficPercent": 30, "predictor": canary}]);
        inference_service(json!({"predictor": predictor(replicas), "canary": canaries}))
    };
    let next = json!({"name": "next", "model": {"storageUri": "s3://b/next"}});
    for (replicas, stable, canary) in [(1, 1, 1), (4, 2, 2)] {
        let report = alone(&with_canary(replicas, next.clone()));
        assert_eq!(report.verdict, Verdict::Fits, "{}", report.summary);
        assert_eq!(
            sets(&report),
            [("predictor", stable), ("canary next", canary)]
        );
        let limits = &pod_spec(&report, 1)["containers"][0]["resources"]["limits"];
        assert_eq!(limits["nvidia.com/gpu"], 8);
    }
    let mut on_knative = with_canary(1, next.clone());
    on_knative["metadata"]["annotations"]["serving.kserve.io/deploymentMode"] = "Knative".into();
    let mut without_model = with_canary(1, next);
    without_model["spec"]["predictor"] = template("kserve-container", 1)["spec"].clone();
    for (document, says) in [
        (on_knative, "`Standard`"),
        (without_model, "has a model"),
        (with_canary(1, json!({"model": {}})), "`name`"),
        (
            with_canary(1, json!({"name": "b", "model": {}, "minReplicas": 2})),
            "`minReplicas`",
        ),
        (
            with_canary(1, json!({"name": "b", "model": {}, "maxReplicas": 2})),
            "`maxReplicas`",
        ),
    ] {
        let report = alone(&document);
        assert_eq!(report.verdict, Verdict::Invalid, "{document}");
        assert!(report.summary.contains(says), "{}", report.summary);
    }
}

#[test]
fn a_logger_and_further_models_add_their_containers() {
    let mut spec = json!({"predictor": predictor(1)});
    spec["predictor"]["logger"] = json!({"mode": "all"});
    spec["predictor"]["storageUris"] =
        json!([{"uri": "s3://a"}, {"uri": "s3://b"}, {"uri": "pvc://models/c"}]);
    let report = alone(&inference_service(spec));
    let pod = pod_spec(&report, 0);
    assert_eq!(pod["containers"][1]["name"], "agent");
    assert_eq!(pod["initContainers"].as_array().unwrap().len(), 1);
    assert_eq!(
        pod["volumes"][0]["persistentVolumeClaim"]["claimName"],
        "models"
    );
}

#[test]
fn a_field_behind_a_feature_gate_is_an_assumption() {
    let mut restarting = job_set(1, 1);
    restarting["spec"]["failurePolicy"] = json!({"rules": [{"action": "RestartJob"}]});
    let mut encrypted = object("ray.io/v1", "RayCluster", ray(json!({})));
    encrypted["spec"]["tlsOptions"] = json!({"enabled": true});
    for (document, gate) in [
        (restarting, "`RestartJob`"),
        (encrypted, "`RayClusterMTLS`"),
    ] {
        let report = alone(&document);
        assert_eq!(report.verdict, Verdict::Fits, "{}", report.summary);
        assert!(
            report
                .assumes
                .iter()
                .any(|each| each.message.contains(gate))
        );
    }
}
