//! Where a pool's namespace, and not its nodes, decides how many slots can be taken.

use super::CountedPool;
use crate::cause::QuotaShortage;
use crate::evidence::quota;
use slotwise_cluster::quota::Measure;
use slotwise_cluster::stores::Lister;
use slotwise_engine::placement::quota::{QuotaLimit, QuotaUsage};
use slotwise_engine::scheduling::PodInfo;

pub struct Limit {
    /// How many of the free slots can be taken now.
    pub slots: i64,
    pub cause: LimitCause,
}

pub enum LimitCause {
    /// The message with which admission refuses the pool's pod.
    Refused(String),
    Quota(Box<QuotaShortage>),
}

pub fn of(pool: CountedPool<'_>) -> Option<Limit> {
    if let Some(refusal) = pool.refusal {
        return Some(Limit {
            slots: 0,
            cause: LimitCause::Refused(refusal.to_owned()),
        });
    }
    let tightest = quota_limits(pool, &pool.counts.pod)
        .into_iter()
        .min_by_key(QuotaLimit::copies_now)?;
    let slots = tightest
        .copies_now()
        .saturating_mul(pool.counts.slots_per_pod());
    (slots < pool.counts.slots.free).then(|| Limit {
        slots,
        cause: LimitCause::Quota(Box::new(quota::shortage(
            &tightest,
            &pool.counts.pod.pod.namespace,
        ))),
    })
}

/// How many pods of this many slots the namespace lets in now.
pub fn pods_of(pool: CountedPool<'_>, slots: i64) -> i64 {
    if pool.refusal.is_some() {
        return 0;
    }
    let quota_limits = quota_limits(pool, &pool.counts.pod_of(slots));
    quota_limits
        .iter()
        .map(QuotaLimit::copies_now)
        .min()
        .unwrap_or(i64::MAX)
}

/// The most slots of one pod that the namespace lets in now.
pub fn widest_pod(pool: CountedPool<'_>) -> i64 {
    if pool.refusal.is_some() {
        return 0;
    }
    let slot = &pool.counts.slot;
    let slots = |quota_limit: &QuotaLimit<'_>| match &quota_limit.measure {
        _ if quota_limit.copies_now() == 0 => 0,
        Measure::Requests(resource) | Measure::Limits(resource) if *resource == slot.resource => {
            pool.counts.slots_per_pod() + (quota_limit.left() - quota_limit.per_pod) / slot.size
        }
        _ => i64::MAX,
    };
    quota_limits(pool, &pool.counts.pod)
        .iter()
        .map(slots)
        .min()
        .unwrap_or(i64::MAX)
}

fn quota_limits<'a>(pool: CountedPool<'a>, pod: &PodInfo) -> Vec<QuotaLimit<'a>> {
    QuotaUsage::new(pool.cluster, Lister::of(Some(pool.cluster.stores()))).quota_limits(pod)
}
