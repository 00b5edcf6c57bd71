//! What a pod needs beyond its requests: to be placed again once it is evicted, or to say why it waits.

use crate::constraints::{Affinity, Constraints};
use crate::objects::constraints;
use crate::{Pod, wire};
use slotwise_json::{Raw, targets};
use std::sync::Arc;

/// A scheduler's message lists causes, and never needs more.
const MAX_MESSAGE_CHARS: usize = 2000;
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";

targets! {
    struct Condition {
        "type" kind: String,
        "status" status: String,
        "reason" reason: String,
        "message" message: String,
    }

    struct EvictionAnnotations {
        "karpenter.sh/do-not-disrupt" do_not_disrupt: String,
        "cluster-autoscaler.kubernetes.io/safe-to-evict" safe_to_evict: String,
    }
}

/// Of a pod that has no node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PendingInfo {
    /// Empty if the object does not say.
    pub created_at: String,
    /// Why the scheduler has not bound it. Empty until it has tried.
    pub message: String,
}

impl PendingInfo {
    pub fn of(created_at: &str, status: &wire::Status<'_>) -> PendingInfo {
        let conditions: Vec<Condition> = status.conditions.read().unwrap_or_default();
        let is_refusal = |each: &&Condition| each.kind == "PodScheduled" && each.status == "False";
        let said = conditions.iter().find(is_refusal).map_or("", |refusal| {
            let texts = [&refusal.message, &refusal.reason];
            let first = texts.into_iter().find(|text| !text.is_empty());
            first.map_or("Unschedulable", String::as_str)
        });
        let mut message: String = said.chars().take(MAX_MESSAGE_CHARS).collect();
        if message.len() < said.len() {
            message.push('…');
        }
        PendingInfo {
            created_at: created_at.to_owned(),
            message,
        }
    }
}

/// The fields of a running pod that say where it may run, as JSON. Few are ever read, and the pods
/// of one controller share one copy.
pub fn rules_of(spec: &wire::Spec<'_>) -> Arc<str> {
    let written = [
        (r#","nodeSelector":"#, spec.node_selector),
        (r#","tolerations":"#, spec.tolerations),
        (r#","affinity":"#, spec.affinity),
        (
            r#","topologySpreadConstraints":"#,
            spec.topology_spread_constraints,
        ),
    ];
    let mut json = String::with_capacity(written.iter().map(|(_, raw)| raw.0.len() + 32).sum());
    json += r#"{"schedulerName":"#;
    json += &serde_json::to_string(&*spec.scheduler_name).unwrap_or_default();
    for (key, Raw(value)) in written.into_iter().filter(|(_, raw)| raw.is_set()) {
        json += key;
        json += value;
    }
    json += "}";
    json.into()
}

/// Whether its annotations tell autoscalers to leave it where it is.
pub fn refuses_eviction(annotations: Raw<'_>) -> bool {
    if !annotations.0.contains("do-not-disrupt") && !annotations.0.contains("safe-to-evict") {
        return false;
    }
    let wishes: EvictionAnnotations = annotations.read().unwrap_or_default();
    wishes.do_not_disrupt == "true" || wishes.safe_to_evict == "false"
}

impl Pod {
    /// Where a running pod may run. `None` if that was not kept, or cannot be read.
    pub fn placement_rules(&self) -> Option<Constraints> {
        let spec: wire::Spec<'_> = slotwise_json::read(self.rules.as_ref()?.as_bytes()).ok()?;
        let affinity: Affinity = spec.affinity.read().ok()?;
        constraints(&spec, &wire::Status::default(), affinity).ok()
    }

    /// The pod that a controller makes in place of this running one. `None` if we cannot tell what it asks for.
    pub fn successor(&self) -> Option<Pod> {
        // A claim does not say which template it was made from.
        if !self.device_claims.is_empty() {
            return None;
        }
        let mut next = Pod {
            node_name: String::new(),
            constraints: Some(Box::new(self.placement_rules()?)),
            ..self.clone()
        };
        for mount in next.mounts.iter_mut().filter(|it| it.template().is_some()) {
            mount.claim.clear();
        }
        Some(next)
    }
}
