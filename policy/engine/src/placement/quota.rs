//! How many copies of a pod its namespace's quotas let in, now and at best.

use super::Replicas;
use crate::scheduling::{PodInfo, dynamic_resources, volume_binding};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::quota::Measure;
use slotwise_cluster::records::Lister;
use slotwise_cluster::records::rules::ResourceQuota;
use slotwise_cluster::{Cluster, Pod, Quantity, Resource};
use std::cmp::Reverse;
use std::sync::Arc;

/// One key of one quota that the pod draws on. Amounts are in the units of `unit`.
#[derive(Clone, Debug)]
pub struct QuotaLimit<'a> {
    pub quota: &'a ResourceQuota,
    pub key: &'a str,
    pub measure: Measure,
    pub unit: Resource,
    pub hard: i64,
    /// By the cluster's pods, Pending ones too, and by earlier pod sets.
    pub used: i64,
    /// The part of `used` that is never given back. It is only worked out where the budget is short.
    pub permanent: i64,
    pub per_pod: i64,
}

impl QuotaLimit<'_> {
    pub fn left(&self) -> i64 {
        (self.hard - self.used).max(0)
    }

    pub fn copies_now(&self) -> i64 {
        self.left() / self.per_pod
    }

    pub fn copies_at_best(&self) -> i64 {
        (self.hard - self.permanent).max(0) / self.per_pod
    }
}

#[derive(Debug, Default)]
pub struct QuotaCheck<'a> {
    /// The most copies that are let in now. `None` without a quota.
    pub copies: Option<i64>,
    /// The budgets that do not let the whole set in now, the tightest first.
    pub short: Vec<QuotaLimit<'a>>,
    /// The pods that must end to give back enough, beside those that must go from nodes.
    pub blockers: Vec<Arc<Pod>>,
}

/// Charges pod sets to quotas, one after another.
pub struct QuotaUsage<'a> {
    cluster: &'a Cluster,
    lister: Lister<'a>,
    /// By namespace, quota and key.
    spent: HashMap<(String, &'a str, &'a str), Spent>,
    /// Running pods that give their share back to the file's own.
    leaving: HashSet<*const Pod>,
    /// Running pods that never give it back, beside those that belong to their node.
    staying: HashSet<*const Pod>,
}

/// What earlier sets have taken.
#[derive(Default)]
struct Spent {
    all: i64,
    /// By units that never end.
    permanent: i64,
    /// What the present unit must hold at once.
    concurrent: i64,
}

impl<'a> QuotaUsage<'a> {
    pub fn new(cluster: &'a Cluster, lister: Lister<'a>) -> QuotaUsage<'a> {
        QuotaUsage {
            cluster,
            lister,
            spent: HashMap::default(),
            leaving: HashSet::default(),
            staying: HashSet::default(),
        }
    }

    pub fn without(self, leaving: &[Arc<Pod>]) -> QuotaUsage<'a> {
        QuotaUsage {
            leaving: leaving.iter().map(Arc::as_ptr).collect(),
            ..self
        }
    }

    pub fn keeping(self, staying: &[Arc<Pod>]) -> QuotaUsage<'a> {
        QuotaUsage {
            staying: staying.iter().map(Arc::as_ptr).collect(),
            ..self
        }
    }

    /// The sets that were charged since the last call run at once. With `stays`, they never end.
    pub fn end_unit(&mut self, stays: bool) {
        for spent in self.spent.values_mut() {
            let concurrent = std::mem::take(&mut spent.concurrent);
            if stays {
                spent.permanent = spent.permanent.saturating_add(concurrent);
            }
        }
    }

    fn stays(&self, pod: &Arc<Pod>) -> bool {
        pod.is_permanent() || self.staying.contains(&Arc::as_ptr(pod))
    }

    /// `going` are pods that end before the set starts in any case.
    pub fn charge(&mut self, set: Replicas<'_>, going: &[Arc<Pod>]) -> QuotaCheck<'a> {
        let namespace = &set.pod.pod.namespace;
        let mut quota_check = QuotaCheck::default();
        for mut quota_limit in self.quota_limits(set.pod) {
            let key = (
                namespace.clone(),
                quota_limit.quota.metadata.name.as_str(),
                quota_limit.key,
            );
            let spent = self.spent.entry(key).or_default();
            quota_limit.used = quota_limit.used.saturating_add(spent.all);
            quota_limit.permanent = spent.permanent.saturating_add(spent.concurrent);
            spent.all = spent
                .all
                .saturating_add(quota_limit.per_pod.saturating_mul(set.count));
            spent.concurrent = spent
                .concurrent
                .saturating_add(quota_limit.per_pod.saturating_mul(set.least));

            quota_check.copies = Some(
                quota_limit
                    .copies_now()
                    .min(quota_check.copies.unwrap_or(i64::MAX)),
            );
            if quota_limit.copies_now() < set.count {
                let permanent = self
                    .holders(namespace, quota_limit.quota)
                    .filter(|pod| self.stays(pod));
                quota_limit.permanent = quota_limit
                    .permanent
                    .saturating_add(sum(&quota_limit.measure, permanent));
                quota_check.short.push(quota_limit);
            }
        }
        quota_check.short.sort_by_key(|quota_limit| {
            (
                quota_limit.copies_at_best() >= set.least,
                quota_limit.copies_now(),
            )
        });
        quota_check.blockers = self
            .blockers(set, &quota_check.short, going)
            .unwrap_or_default();
        quota_check
    }

    /// Every key of every quota that covers the pod, and of which it takes some.
    pub fn quota_limits(&self, pod: &PodInfo) -> Vec<QuotaLimit<'a>> {
        let namespace = &pod.pod.namespace;
        let quotas = self.lister.within::<ResourceQuota>(namespace);
        let covering = quotas.filter(|quota| !pod.is_stored && quota.covers(&pod.pod));
        let keys =
            covering.flat_map(|quota| quota.spec.hard.0.iter().map(move |entry| (quota, entry)));
        keys.filter_map(|(quota, (key, hard))| self.quota_limit(pod, quota, key, *hard))
            .collect()
    }

    fn quota_limit(
        &self,
        pod: &PodInfo,
        quota: &'a ResourceQuota,
        key: &'a Resource,
        hard: Quantity,
    ) -> Option<QuotaLimit<'a>> {
        let (namespace, name) = (&pod.pod.namespace, key.name());
        let measure = Measure::of(name);
        let unit = if name.ends_with("requests.storage") {
            Resource::STORAGE
        } else {
            measure.unit()
        };
        let per_pod = match measure {
            Measure::Other if quota.has_scopes() => 0,
            Measure::Other => self.claimed_by(pod, name).units(),
            _ => measure.of_pod(&pod.pod),
        };
        if per_pod == 0 {
            return None;
        }
        // A quota that is yet to be applied has no status.
        let used = match quota.status.used.get(key) {
            Some(used) => (unit.amount(used) - self.given_back(namespace, quota, &measure)).max(0),
            None if measure == Measure::Other => self.claimed_in(namespace, name).units(),
            None => sum(&measure, self.holders(namespace, quota)),
        };
        Some(QuotaLimit {
            quota,
            key: name,
            hard: unit.amount(hard),
            used,
            permanent: 0,
            per_pod,
            measure,
            unit,
        })
    }

    fn claimed_by(&self, pod: &PodInfo, key: &str) -> Quantity {
        let charges = volume_binding::quota::charges(pod, self.lister)
            .into_iter()
            .chain(dynamic_resources::quota::charges(pod, self.lister));
        let own = charges.filter(|(charged, _)| charged == key);
        own.fold(Quantity::default(), |sum, (_, amount)| sum.plus(amount))
    }

    fn claimed_in(&self, namespace: &str, key: &str) -> Quantity {
        volume_binding::quota::charged(key, namespace, self.lister).plus(
            dynamic_resources::quota::charged(key, namespace, self.lister),
        )
    }

    /// The pods that the quota counts.
    fn holders(
        &self,
        namespace: &str,
        quota: &'a ResourceQuota,
    ) -> impl Iterator<Item = &'a Arc<Pod>> {
        let pods = self.cluster.pods_in(namespace);
        pods.filter(|pod| {
            !pod.ended && quota.covers(pod) && !self.leaving.contains(&Arc::as_ptr(pod))
        })
    }

    fn given_back(&self, namespace: &str, quota: &ResourceQuota, measure: &Measure) -> i64 {
        if self.leaving.is_empty() {
            return 0;
        }
        let leaving = self
            .cluster
            .pods_in(namespace)
            .filter(|pod| self.leaving.contains(&Arc::as_ptr(pod)));
        sum(measure, leaving.filter(|pod| quota.covers(pod)))
    }

    /// For each budget the largest holders, less any that the others make up for. `None` if no pods' end is enough.
    fn blockers(
        &self,
        set: Replicas<'_>,
        short: &[QuotaLimit<'a>],
        going: &[Arc<Pod>],
    ) -> Option<Vec<Arc<Pod>>> {
        let namespace = &set.pod.pod.namespace;
        let share = |quota_limit: &QuotaLimit<'_>, pod: &Pod| {
            let is_counted = pod.namespace == *namespace && quota_limit.quota.covers(pod);
            if is_counted {
                quota_limit.measure.of_pod(pod)
            } else {
                0
            }
        };
        let excess = |quota_limit: &QuotaLimit<'_>| {
            quota_limit
                .per_pod
                .saturating_mul(set.count)
                .saturating_add(quota_limit.used)
                - quota_limit.hard
        };
        // For each budget, what is still to be given back.
        let mut owed: Vec<i64> = short.iter().map(excess).collect();
        let settle = |owed: &mut [i64], pod: &Pod, sign: i64| {
            for (owed, quota_limit) in owed.iter_mut().zip(short) {
                *owed = owed.saturating_sub(sign * share(quota_limit, pod));
            }
        };
        going.iter().for_each(|pod| settle(&mut owed, pod, 1));

        let mut chosen: Vec<&Arc<Pod>> = Vec::new();
        for (place, quota_limit) in short.iter().enumerate() {
            let is_gone = |pod: &Arc<Pod>| {
                going
                    .iter()
                    .chain(chosen.iter().copied())
                    .any(|other| Arc::ptr_eq(other, pod))
            };
            let holders = self.holders(namespace, quota_limit.quota);
            let mut holders: Vec<&Arc<Pod>> = holders
                .filter(|pod| !self.stays(pod) && !is_gone(pod))
                .collect();
            holders.sort_by_key(|pod| (share(quota_limit, pod), Reverse(&pod.name)));
            while *owed.get(place)? > 0 {
                let largest = holders.pop()?;
                settle(&mut owed, largest, 1);
                chosen.push(largest);
            }
        }
        chosen.retain(|pod| {
            let is_needed = owed
                .iter()
                .zip(short)
                .any(|(owed, quota_limit)| owed.saturating_add(share(quota_limit, pod)) > 0);
            if !is_needed {
                settle(&mut owed, pod, -1);
            }
            is_needed
        });
        Some(chosen.into_iter().cloned().collect())
    }
}

fn sum<'p>(measure: &Measure, pods: impl Iterator<Item = &'p Arc<Pod>>) -> i64 {
    pods.fold(0, |sum, pod| sum.saturating_add(measure.of_pod(pod)))
}
