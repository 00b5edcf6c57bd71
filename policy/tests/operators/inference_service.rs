//! KServe's InferenceService.

use super::*;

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
fn the_only_container_of_a_predictor_gives_a_canary_its_model_under_any_name() {
    let mut stable = template("server", 1)["spec"].clone();
    stable["containers"][0]["env"] = json!([{"name": "STORAGE_URI", "value": "s3://b/m"}]);
    let mut next = stable.clone();
    next["name"] = "next".into();
    let canaries = json!([{"trafficPercent": 10, "predictor": next}]);
    let report = alone(&inference_service(
        json!({"predictor": stable, "canary": canaries}),
    ));
    assert_eq!(report.verdict, Verdict::Fits, "{}", report.summary);
}
