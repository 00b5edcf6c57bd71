//! Kubeflow Trainer's TrainJob.

use super::*;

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
        (Verdict::Fits, vec![("node", 2)], 1)
    );
    assert!(report.assumes[0].message.contains("Trainer 2.1"));
    assert_eq!(report.nodes, ["n1", "n2"]);
}

fn train_job(mut spec: Value) -> Value {
    spec["runtimeRef"] = json!({"name": "a", "kind": "TrainingRuntime"});
    object("trainer.kubeflow.org/v1alpha1", "TrainJob", spec)
}

/// A runtime of two pods, with 8 GPUs each.
fn runtime() -> Value {
    let step = json!({"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}});
    let jobs = json!([{"name": "node", "template": {"metadata": step, "spec": {"template": template("node", 8)}}}]);
    let spec = json!({"mlPolicy": {"numNodes": 2}, "template": {"spec": {"replicatedJobs": jobs}}});
    object("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", spec)
}

#[test]
fn a_runtime_in_another_namespace_is_not_the_jobs_runtime() {
    let verdicts = ["team", "other"].map(|namespace| {
        let mut runtime = runtime();
        runtime["metadata"]["namespace"] = namespace.into();
        judged(&racks(&["a", "b"]), &[train_job(json!({})), runtime]).verdict
    });
    assert_eq!(verdicts, [Verdict::Fits, Verdict::Valid]);
}

#[test]
fn the_job_set_has_the_annotations_of_the_runtime_and_not_of_the_job() {
    let exclusive = json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"});
    let (mut annotated_job, mut annotated_runtime) = (train_job(json!({})), runtime());
    annotated_job["metadata"]["annotations"] = exclusive.clone();
    annotated_runtime["spec"]["template"]["metadata"] = json!({"annotations": exclusive});
    let files = [
        [annotated_job, runtime()],
        [train_job(json!({})), annotated_runtime],
    ];
    let verdicts = files.map(|file| judged(&racks(&["a", "b"]), &file).verdict);
    assert_eq!(verdicts, [Verdict::Fits, Verdict::Never]);
}

#[test]
fn a_job_for_an_older_trainer_replaces_the_resources_of_its_runtime() {
    let limits = [json!(1), json!("auto")].map(|processes| {
        let trainer =
            json!({"numProcPerNode": processes, "resourcesPerNode": {"limits": {"cpu": "1"}}});
        let report = judged(
            &racks(&["a", "b"]),
            &[train_job(json!({"trainer": trainer})), runtime()],
        );
        pod_spec(&report, 0)["containers"][0]["resources"]["limits"].clone()
    });
    assert_eq!(
        limits,
        [
            json!({"cpu": "1", "nvidia.com/gpu": 8}),
            json!({"cpu": "1"})
        ]
    );
}

#[test]
fn a_patch_may_mount_a_volume_of_a_runtime_that_is_not_in_the_file() {
    let pod = json!({"containers": [{"name": "node", "volumeMounts": [{"name": "cache", "mountPath": "/c"}]}]});
    let jobs = json!([{"name": "node", "template": {"spec": {"template": {"spec": pod}}}}]);
    let patch = json!({"manager": "example.com/me", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}});
    let job = train_job(json!({"runtimePatches": [patch]}));
    assert_eq!(alone(&job).verdict, Verdict::Valid);
    assert_eq!(
        judged(&racks(&["a", "b"]), &[job, runtime()]).verdict,
        Verdict::Invalid
    );
}

#[test]
fn a_misspelt_runtime_is_told_of_the_runtime_beside_it() {
    let suggests = |name: &str| {
        let (mut job, mut runtime) = (train_job(json!({})), runtime());
        job["spec"]["runtimeRef"]["name"] = json!(name);
        runtime["metadata"]["name"] = json!("torch");
        let report = judged(&racks(&["a", "a"]), &[job, runtime]);
        value(&report.diagnostics)
            .to_string()
            .contains("Did you mean `torch`")
    };
    assert_eq!(
        ["torhc", "deepspeed", "torch"].map(suggests),
        [true, false, false]
    );
}
