//! Whether a running pod may be evicted, and what its replacement needs in order to be scheduled.

use crate::constraints::{Affinity, Constraints};
use crate::objects::constraints;
use crate::pending_info::Condition;
use crate::{Pod, api_json};
use slotwise_json::{Error, Raw, json_structs};
use std::sync::Arc;

pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
pub const INDEX_FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
/// Separates the parts of `Pod::unparsed_constraints`. Valid JSON never contains this character unescaped.
const SEPARATOR: &str = "\0";

json_structs! {
    struct EvictionAnnotations {
        "karpenter.sh/do-not-disrupt" do_not_disrupt: String,
        "cluster-autoscaler.kubernetes.io/safe-to-evict" safe_to_evict: String,
        "batch.kubernetes.io/job-index-failure-count" index_failures: String,
    }
}

/// What a PodDisruptionBudget makes of a pod that has a node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Readiness {
    /// A pod without a `Ready` condition counts as ready too, so that a budget protects it.
    #[default]
    Ready,
    NotReady,
    /// The pod's phase is still Pending.
    NotStarted,
}

impl Readiness {
    pub(crate) fn of(status: &api_json::Status<'_>) -> Readiness {
        if status.phase == "Pending" {
            return Readiness::NotStarted;
        }
        // All conditions of nearly every pod are true, which spares it the parsing.
        let text = status.conditions;
        if !text.mentions("\"False") && !text.mentions("\"Unknown") {
            return Readiness::Ready;
        }
        let conditions: Vec<Condition> = status.conditions.read().unwrap_or_default();
        if conditions
            .iter()
            .any(|it| it.kind == "Ready" && it.status != "True")
        {
            Readiness::NotReady
        } else {
            Readiness::Ready
        }
    }
}

pub fn index_failures(annotations: Raw<'_>) -> u32 {
    if !annotations.mentions(INDEX_FAILURES) {
        return 0;
    }
    let annotations: EvictionAnnotations = annotations.read().unwrap_or_default();
    annotations.index_failures.parse().unwrap_or(0)
}

pub(crate) fn foreign_finalizer(
    metadata: &api_json::Metadata<'_>,
) -> Result<Option<Box<str>>, Error> {
    const REMOVED_AT_ONCE: [&str; 4] = [
        "batch.kubernetes.io/job-tracking",
        "kueue.x-k8s.io/managed",
        "foregroundDeletion",
        "orphan",
    ];
    if !metadata.deletion_timestamp.is_set() {
        return Ok(None);
    }
    let mut all = metadata.finalizers.read::<Vec<String>>()?.into_iter();
    Ok(all
        .find(|it| !REMOVED_AT_ONCE.contains(&it.as_str()))
        .map(Box::from))
}

/// Copies the fields that say where a running pod may run into one string, without parsing them.
///
/// This runs for nearly every pod of a dump, and few of the results are ever read. The pods of one controller give
/// equal strings, so the cluster keeps one copy for them all.
pub fn unparsed_constraints(spec: &api_json::Spec<'_>) -> Arc<str> {
    let parts = [
        spec.node_selector.0,
        spec.tolerations.0,
        spec.affinity.0,
        spec.topology_spread_constraints.0,
        // The name is not JSON and may contain the separator, so it must be last.
        &spec.scheduler_name,
    ];
    parts.join(SEPARATOR).into()
}

/// Whether a pod's annotations tell autoscalers not to evict the pod.
pub fn refuses_eviction(annotations: Raw<'_>) -> bool {
    if !annotations.mentions("do-not-disrupt") && !annotations.mentions("safe-to-evict") {
        return false;
    }
    let annotations: EvictionAnnotations = annotations.read().unwrap_or_default();
    annotations.do_not_disrupt == "true" || annotations.safe_to_evict == "false"
}

impl Pod {
    /// Where a running pod's replacement may run. `None` if the constraints were not kept, or cannot be read.
    pub fn constraints_after_eviction(&self) -> Option<Constraints> {
        let mut parts = self.unparsed_constraints.as_ref()?.splitn(5, SEPARATOR);
        let spec = api_json::Spec {
            node_selector: Raw(parts.next()?),
            tolerations: Raw(parts.next()?),
            affinity: Raw(parts.next()?),
            topology_spread_constraints: Raw(parts.next()?),
            scheduler_name: parts.next()?.into(),
            ..api_json::Spec::default()
        };
        let affinity: Affinity = spec.affinity.read().ok()?;
        constraints(&spec, &api_json::Status::default(), affinity).ok()
    }

    /// This Pending pod once it runs on a node. It keeps its constraints for a later eviction.
    pub fn bound_to(&self, node: &str) -> Pod {
        let mut bound = Pod {
            node_name: node.to_owned(),
            nominated_node: String::new(),
            pending_info: None,
            is_planned: true,
            ..self.clone()
        };
        if bound.unparsed_constraints.is_none() {
            let written = crate::export::pod(&bound, "");
            let read = slotwise_json::read::<api_json::Object<'_>>(written.as_bytes());
            bound.unparsed_constraints = read.ok().map(|object| unparsed_constraints(&object.spec));
        }
        bound.constraints = None;
        bound
    }

    /// The pod that a controller creates in place of this running pod. `None` if its needs cannot be known.
    pub fn replacement(&self) -> Option<Pod> {
        let mut new_pod = Pod {
            node_name: String::new(),
            fault: None,
            device_claims: self.claims_as_written(),
            constraints: Some(Box::new(self.constraints_after_eviction()?)),
            ..self.clone()
        };
        for mount in &mut new_pod.mounts {
            if mount.template().is_some() {
                mount.claim.clear();
            }
        }
        Some(new_pod)
    }
}
