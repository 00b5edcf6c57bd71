//! Knative's Service and NVIDIA's NIMService.

use super::*;

fn knative(annotations: Value) -> Value {
    let mut revision = template("", 8);
    revision["metadata"] = json!({"annotations": annotations});
    revision["spec"]["timeoutSeconds"] = 30.into();
    object(
        "serving.knative.dev/v1",
        "Service",
        json!({"template": revision}),
    )
}

fn nim(mut spec: Value, gpus: i64) -> Value {
    spec["image"] = json!({"repository": "x", "tag": "1"});
    if gpus > 0 {
        spec["resources"] = json!({"limits": {"nvidia.com/gpu": gpus}});
    }
    object("apps.nvidia.com/v1alpha1", "NIMService", spec)
}

#[test]
fn a_revision_starts_with_its_least_or_its_initial_scale() {
    for (key, value, pods, verdict) in [
        ("min-scale", "0", 1, Verdict::Fits),
        ("minScale", "4", 4, Verdict::Fits),
        ("initial-scale", "5", 5, Verdict::Never),
    ] {
        let report = alone(&knative(
            json!({format!("autoscaling.knative.dev/{key}"): value}),
        ));
        assert_eq!(
            (sets(&report)[0].1, report.verdict),
            (pods, verdict),
            "{}",
            report.summary
        );
    }
}

#[test]
fn a_revision_has_a_proxy_and_assumes_its_feature_flags() {
    let mut service =
        knative(json!({"queue.sidecar.serving.knative.dev/memory-resource-request": "1Gi"}));
    service["spec"]["template"]["spec"]["nodeSelector"] = json!({"rack": "a"});
    let report = alone(&service);
    let proxy = &pod_spec(&report, 0)["containers"][1];
    assert_eq!(
        proxy["resources"]["requests"],
        json!({"cpu": "25m", "memory": "1Gi"})
    );
    assert!(
        report.summary.contains("Knative allows `nodeSelector`"),
        "{}",
        report.summary
    );
}

#[test]
fn a_service_without_knatives_group_creates_no_pods() {
    let bare = json!({"kind": "Service", "metadata": {"name": "a"}, "spec": {"ports": []}});
    for service in [object("v1", "Service", json!({})), bare] {
        let report = alone(&service);
        assert_eq!((report.workloads.len(), report.skipped.len()), (0, 1));
    }
}

#[test]
fn a_nim_service_counts_its_replicas_and_their_nodes() {
    for (spec, gpus, pods, verdict) in [
        (json!({"replicas": 4, "newField": 1}), 8, 4, Verdict::Fits),
        (
            json!({"scale": {"enabled": true, "hpa": {"minReplicas": 5}}}),
            8,
            5,
            Verdict::Never,
        ),
        (
            json!({"replicas": 2, "multiNode": {"parallelism": {"pipeline": 3, "tensor": 8}}}),
            0,
            6,
            Verdict::Never,
        ),
        (json!({"nodeSelector": {"rack": "z"}}), 1, 1, Verdict::Never),
        (
            json!({"storage": {"nimCache": {"name": "model"}}}),
            0,
            1,
            Verdict::Valid,
        ),
    ] {
        let report = alone(&nim(spec, gpus));
        assert_eq!(
            (sets(&report)[0].1, report.verdict),
            (pods, verdict),
            "{}",
            report.summary
        );
    }
}
