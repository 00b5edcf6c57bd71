//! The names that controllers make from an object's name.

use super::*;

fn named(mut document: Value, length: usize) -> Value {
    document["metadata"]["name"] = "a".repeat(length).into();
    document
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
fn a_volcano_job_with_a_service_needs_a_name_that_suits_hostnames() {
    let is_invalid = |name: &str, plugins: Value| {
        let tasks = json!([{"name": "w", "replicas": 11, "template": template("c", 1)}]);
        let spec = json!({"tasks": tasks, "plugins": plugins});
        let mut job = object("batch.volcano.sh/v1alpha1", "Job", spec);
        job["metadata"]["name"] = name.into();
        alone(&job).verdict == Verdict::Invalid
    };
    for name in ["llama3.1", &"a".repeat(59)] {
        assert!(!is_invalid(name, json!({"env": []})), "{name}");
        assert!(is_invalid(name, json!({"svc": []})), "{name}");
        assert!(is_invalid(name, json!({"pytorch": []})), "{name}");
    }
    for name in ["7b", &"a".repeat(58)] {
        assert!(!is_invalid(name, json!({"svc": []})), "{name}");
    }
}

#[test]
fn a_dot_stops_a_notebook_only_if_its_stateful_set_gets_the_name() {
    let verdicts = [50, 51].map(|length| {
        let mut document = notebook();
        document["metadata"]["name"] = format!("a.{}", "a".repeat(length)).into();
        alone(&document).verdict
    });
    assert_eq!(verdicts, [Verdict::Invalid, Verdict::Valid]);
}
