//! The kinds that operators add. This file has the shared helpers, and the tests that cover several kinds.

mod argo;
mod files;
mod foreign;
mod inference_service;
mod job_set;
mod kueue;
mod names;
mod ray;
mod recorded;
mod serving;
mod spark;
mod train_job;

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Verdict};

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
