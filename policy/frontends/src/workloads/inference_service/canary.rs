//! The canaries of an InferenceService. Each is a Deployment beside the stable predictor's.
//!
//! Follows KServe 0.20.0, `pkg/controller/v1beta1/inferenceservice/components/predictor.go` and
//! `pkg/apis/serving/v1beta1/inference_service_validation.go`.

use super::server::{self, MAIN_CONTAINER};
use crate::workloads::common::operator::{check_unique, forbid_field, invalid_value};
use slotwise_document::conform::missing;
use slotwise_document::{Findings, YamlNode};

fn stable_replicas(stable: &YamlNode) -> i64 {
    stable.get("minReplicas").int().unwrap_or(1)
}

/// A canary without `minReplicas` gets its share of the stable predictor's replicas, rounded up.
pub fn replicas(stable: &YamlNode, canary: &YamlNode) -> i64 {
    let percent = canary.get("trafficPercent").int().unwrap_or(0);
    let hundredths = stable_replicas(stable).saturating_mul(percent);
    let share = hundredths.saturating_add(99) / 100;
    canary.at("predictor.minReplicas").int().unwrap_or(share)
}

/// Returns the stable predictor with the canary's fields over it.
pub fn predictor(stable: &YamlNode, canary: &YamlNode) -> YamlNode {
    let own = canary.get("predictor");
    let mut merged = overlay(&server::with_model(stable), &server::with_model(own));
    merged.remove("maxReplicas");
    let count = YamlNode::from(replicas(stable, canary)).with_span(own.get("minReplicas").span);
    merged.remove("minReplicas");
    merged.set("minReplicas", count);
    merged
}

/// Merges maps key by key. Any other value of `over`, also a list, replaces the value of `base`.
fn overlay(base: &YamlNode, over: &YamlNode) -> YamlNode {
    if over.is_unset() {
        return base.clone();
    }
    let mut merged = over.clone();
    if over.is_map() {
        for entry in base.entries() {
            merged.set(&entry.key, overlay(&entry.value, over.get(&entry.key)));
        }
    }
    merged
}

pub fn check(spec: &YamlNode, mode: &YamlNode, findings: &mut Findings) {
    let (stable, canaries) = (spec.get("predictor"), spec.get("canary").items());
    let place = spec.key_span("canary");
    if !matches!(mode.text(), "" | "Standard" | "RawDeployment") {
        let message = "KServe allows `canary` only in the deployment mode `Standard`.";
        let help = "Use `Standard`, or use `canaryTrafficPercent` instead of `canary`.";
        findings.add(invalid_value(mode.span, message, help));
    }
    if !has_model(stable) {
        findings.add(invalid_value(
            place,
            "KServe allows `canary` only if the stable predictor has a model.",
            "Give the predictor a `model`, or set the variable `STORAGE_URI` in its container `kserve-container`.",
        ));
    }
    let predictors = canaries.iter().map(|canary| canary.get("predictor"));
    let all = [stable].into_iter().chain(predictors.clone());
    check_unique(all.map(|each| each.get("name")), "predictor", findings);
    for predictor in predictors.filter(|predictor| predictor.is_map()) {
        if predictor.get("name").is_unset() {
            findings.add(missing(predictor, "name"));
        }
        for key in ["autoScaling", "scaleMetric", "scaleTarget", "workerSpec"] {
            forbid_field(predictor, key, "in a canary", findings);
        }
        if predictor.get("maxReplicas").int() > Some(0) {
            forbid_field(predictor, "maxReplicas", "in a canary", findings);
        }
        let (count, most) = (predictor.get("minReplicas"), stable_replicas(stable));
        if count.int() > Some(most) {
            findings.add(invalid_value(
                count.span,
                format!("A canary's `minReplicas` must not be greater than the stable predictor's ({most})."),
                "Lower it, or raise the stable predictor's `minReplicas`.",
            ));
        }
    }
    let percents = canaries.iter().map(|canary| canary.get("trafficPercent"));
    let total = percents
        .filter_map(YamlNode::int)
        .fold(0, i64::saturating_add);
    if total > 100 {
        let message =
            format!("The canaries get {total}% of the traffic, but at most 100% is allowed.");
        findings.add(invalid_value(place, message, "Lower `trafficPercent`."));
    }
}

fn has_model(predictor: &YamlNode) -> bool {
    // KServe renames a container that is alone or has no name: `Default` in `predictor_custom.go`.
    let containers = predictor.get("containers").items();
    let main = containers.iter().filter(|each| {
        containers.len() == 1 || matches!(each.get("name").text(), "" | MAIN_CONTAINER)
    });
    let mut variables = main.flat_map(|container| container.get("env").items());
    server::with_model(predictor).has("model")
        || variables.any(|variable| variable.get("name").text() == "STORAGE_URI")
}
