//! A Deployment.

use super::template::{NEW_REVISION, if_true, old_pods, pod_set, share};
use super::{AdaptContext, Adapter};
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::{Change, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::Surge;

pub const ADAPTER: Adapter = Adapter {
    kind: "Deployment",
    api_versions: &["apps/v1"],
    section: "Deployment",
    workload,
};

fn workload(deployment: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let mut pods = pod_set(deployment, deployment.get("spec"), "replicas");
    pods.template.labels = vec![("pod-template-hash", NEW_REVISION.to_owned())];
    let update = Update {
        old: old_pods(deployment, deployment.at("spec.selector")),
        strategy: strategy(deployment.get("spec"), "strategy", pods.count),
    };
    Workload {
        lifetime: Lifetime::Stays,
        suspended: if_true(deployment.at("spec.paused")),
        update: Some(update),
        ..pods.into()
    }
}

/// By default a quarter of the pods may be away, which for up to three is none.
pub fn strategy(spec: &YamlNode, key: &'static str, replicas: i64) -> Strategy {
    let (written, rolling) = (spec.get(key), spec.get(key).get("rollingUpdate"));
    let unavailable = share(rolling.get("maxUnavailable"), replicas).unwrap_or(replicas / 4);
    let may_surge = share(rolling.get("maxSurge"), 100) != Some(0);
    if written.get("type").text() == "Recreate" || unavailable > 0 || !may_surge {
        return Strategy::MakesRoom;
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
            title: "Set `maxUnavailable: 1`".to_owned(),
            changes: vec![change],
            safe: false,
        }),
    }
}
