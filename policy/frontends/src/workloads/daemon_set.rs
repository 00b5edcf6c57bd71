//! A DaemonSet.

use super::template::{NEW_REVISION, old_pods, pod_set_under, share};
use super::{AdaptContext, Adapter};
use crate::submission::{Lifetime, Strategy, Update, Workload};
use slotwise_document::{Change, NULL, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::Surge;

pub const ADAPTER: Adapter = Adapter {
    kind: "DaemonSet",
    api_versions: &["apps/v1"],
    section: "DaemonSet",
    workload,
};

/// What its controller lets every pod tolerate, after `node.kubernetes.io/`.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

fn workload(set: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let spec = set.get("spec");
    let mut pods = pod_set_under(set, spec, "template", &NULL);
    pods.template.labels = vec![("controller-revision-hash", NEW_REVISION.to_owned())];
    let on_host = spec
        .at("template.spec.hostNetwork")
        .is_true()
        .then_some(("network-unavailable", "NoSchedule"));
    for (state, effect) in TOLERATED.into_iter().chain(on_host) {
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
        old: old_pods(set, spec.get("selector")),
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
    if share(rolling.get("maxSurge"), 100).unwrap_or(0) == 0 {
        return Strategy::MakesRoom;
    }
    let changes = [("maxSurge", 0), ("maxUnavailable", 1)]
        .map(|(key, value)| Change::set(rolling.span, &[key], value.into()));
    Strategy::Surges {
        span: rolling.get("maxSurge").span,
        by: Surge::AllPods,
        fix: Some(SuggestedFix {
            title: "Set `maxUnavailable: 1`".to_owned(),
            changes: changes.into(),
            safe: false,
        }),
    }
}
