//! A Deployment.
//!
//! Follows Kubernetes 1.34, `pkg/controller/deployment/rolling.go`.

use super::common::template::{NEW_REVISION, int_or_percent, pod_set, pods_matching, span_if_true};
use super::{AdaptContext, Adapter, BUILT_IN};
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::{Change, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::Surge;

pub const ADAPTER: Adapter = Adapter {
    kind: "Deployment",
    api_versions: &["apps/v1"],
    section: "Deployment",
    fields: BUILT_IN,
    workload,
};

fn workload(deployment: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let mut pods = pod_set(deployment, deployment.get("spec"), "replicas");
    pods.template.labels = vec![("pod-template-hash", NEW_REVISION.to_owned())];
    let update = Update {
        old: pods_matching(deployment, deployment.at("spec.selector")),
        strategy: strategy(deployment.get("spec"), "strategy", pods.count),
    };
    Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        suspended: span_if_true(deployment.at("spec.paused")),
        update: Some(update),
        ..pods.into()
    }
}

/// Reads the update strategy under `key`. `maxUnavailable` defaults to 25%, rounded down, so by
/// default a Deployment with up to 3 replicas must start a new pod before it deletes an old pod.
pub fn strategy(spec: &YamlNode, key: &'static str, replicas: i64) -> Strategy {
    let (written, rolling) = (spec.get(key), spec.get(key).get("rollingUpdate"));
    let unavailable =
        int_or_percent(rolling.get("maxUnavailable"), replicas).unwrap_or(replicas / 4);
    let may_surge = int_or_percent(rolling.get("maxSurge"), 100) != Some(0);
    if written.get("type").text() == "Recreate" || unavailable > 0 || !may_surge {
        return Strategy::DeletesOldPodFirst;
    }
    let change = Change::set(
        spec.span,
        &[key, "rollingUpdate", "maxUnavailable"],
        1.into(),
    );
    Strategy::Surges {
        span: rolling.get("maxUnavailable").span.or(spec.key_span(key)),
        by: Surge::OnePod,
        fix: Some(SuggestedFix {
            title: "Set `maxUnavailable` to 1".to_owned(),
            changes: vec![change],
            safe: false,
        }),
    }
}
