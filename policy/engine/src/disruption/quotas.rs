//! Follows the use of ResourceQuotas while pods are deleted and their replacements are created.

use crate::placement::quota::{QuotaLimit, QuotaUsage};
use crate::scheduling::PodInfo;
use foldhash::HashMap;
use slotwise_cluster::quota::Measure;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::admission::ResourceQuota;
use slotwise_cluster::{Cluster, Pod};

/// The key of a ResourceQuota that has no room for a pod. The amounts are quantities.
#[derive(Clone, Debug, PartialEq)]
pub struct QuotaRefusal {
    pub quota: String,
    pub key: String,
    pub hard: String,
    pub used: String,
    pub requested: String,
}

/// How the use has changed, by namespace, quota name and key. Every method takes the cluster as it was at first.
#[derive(Clone, Default)]
pub struct QuotaLedger(HashMap<[String; 3], i64>);

impl QuotaLedger {
    /// Returns whether some quota counted the pod.
    pub fn release(&mut self, original: &Cluster, pod: &Pod) -> bool {
        let limits = limits_of(original, pod);
        for limit in &limits {
            self.add(pod, limit, -limit.per_pod);
        }
        !limits.is_empty()
    }

    /// Charges a new pod, unless a quota refuses it.
    pub fn admit(&mut self, original: &Cluster, pod: &Pod) -> Result<(), QuotaRefusal> {
        if let Some(refusal) = self.refusal_of(original, pod) {
            return Err(refusal);
        }
        for limit in limits_of(original, pod) {
            self.add(pod, &limit, limit.per_pod);
        }
        Ok(())
    }

    pub fn refusal_of(&self, original: &Cluster, pod: &Pod) -> Option<QuotaRefusal> {
        for limit in &limits_of(original, pod) {
            let change = self.0.get(&key_of(pod, limit)).copied().unwrap_or(0);
            let used = limit.used.saturating_add(change).max(0);
            if used.saturating_add(limit.per_pod) > limit.hard {
                return Some(QuotaRefusal {
                    quota: limit.quota.metadata.name.clone(),
                    key: limit.key.to_owned(),
                    hard: limit.unit.quantity(limit.hard),
                    used: limit.unit.quantity(used),
                    requested: limit.unit.quantity(limit.per_pod),
                });
            }
        }
        None
    }

    fn add(&mut self, pod: &Pod, limit: &QuotaLimit<'_>, amount: i64) {
        let change = self.0.entry(key_of(pod, limit)).or_default();
        *change = change.saturating_add(amount);
    }
}

fn key_of(pod: &Pod, limit: &QuotaLimit<'_>) -> [String; 3] {
    [
        pod.namespace.clone(),
        limit.quota.metadata.name.clone(),
        limit.key.to_owned(),
    ]
}

/// A replacement uses the same PersistentVolumeClaims, so only the keys that count pods matter.
fn limits_of<'a>(cluster: &'a Cluster, pod: &Pod) -> Vec<QuotaLimit<'a>> {
    let lister = Lister::of(Some(cluster.stores()));
    if lister
        .within::<ResourceQuota>(&pod.namespace)
        .next()
        .is_none()
    {
        return Vec::new();
    }
    let mut limits = QuotaUsage::new(cluster, lister).quota_limits(&PodInfo::admitted(pod.clone()));
    limits.retain(|limit| limit.measure != Measure::Other);
    limits
}
