//! A DaemonSet.
//!
//! Follows Kubernetes 1.34, `pkg/controller/daemon/util/daemonset_util.go`.

use super::common::template::{NEW_REVISION, int_or_percent, pod_set_under, pods_matching};
use super::{AdaptContext, Adapter, BUILT_IN};
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::{Change, NULL, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::Surge;

pub const ADAPTER: Adapter = Adapter {
    kind: "DaemonSet",
    api_versions: &["apps/v1"],
    section: "DaemonSet",
    fields: BUILT_IN,
    workload,
};

/// The tolerations that the controller adds to every pod. Each key starts with `node.kubernetes.io/`.
const DEFAULT_TOLERATIONS: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

fn workload(daemon_set: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let spec = daemon_set.get("spec");
    let mut pods = pod_set_under(daemon_set, spec, "template", &NULL);
    pods.template.labels = vec![("controller-revision-hash", NEW_REVISION.to_owned())];
    let for_host_network = spec
        .at("template.spec.hostNetwork")
        .is_true()
        .then_some(("network-unavailable", "NoSchedule"));
    for (state, effect) in DEFAULT_TOLERATIONS.into_iter().chain(for_host_network) {
        let key = format!("node.kubernetes.io/{state}");
        let toleration = YamlNode::map([
            ("key", key.as_str().into()),
            ("operator", "Exists".into()),
            ("effect", effect.into()),
        ]);
        pods.template
            .pod
            .push_at(&["spec", "tolerations"], toleration);
    }
    let update = Update {
        old: pods_matching(daemon_set, spec.get("selector")),
        strategy: strategy(spec.get("updateStrategy")),
    };
    Workload {
        lifetime: Lifetime::OnEveryNode,
        update: Some(update),
        ..pods.into()
    }
}

fn strategy(written: &YamlNode) -> Strategy {
    let (kind, rolling) = (written.get("type"), written.get("rollingUpdate"));
    if kind.text() == "OnDelete" {
        return Strategy::OnDelete(kind.span);
    }
    if int_or_percent(rolling.get("maxSurge"), 100).unwrap_or(0) == 0 {
        return Strategy::DeletesOldPodFirst;
    }
    let changes = [("maxSurge", 0), ("maxUnavailable", 1)]
        .map(|(key, value)| Change::set(rolling.span, &[key], value.into()));
    Strategy::Surges {
        span: rolling.get("maxSurge").span,
        by: Surge::AllPods,
        fix: Some(SuggestedFix {
            title: "Set `maxSurge` to 0 and `maxUnavailable` to 1".to_owned(),
            changes: changes.into(),
            safe: false,
        }),
    }
}
