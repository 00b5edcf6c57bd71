//! Counts how many copies of a pod its namespace's ResourceQuotas allow, now and after other pods
//! end.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota`.

use super::Replicas;
use crate::scheduling::{PodInfo, dynamic_resources, volume_binding};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::quota::Measure;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::admission::ResourceQuota;
use slotwise_cluster::{Cluster, Pod, Quantity, Resource};
use std::cmp::Reverse;
use std::sync::Arc;

/// One key of one ResourceQuota that the pod counts against. All amounts are in the units of
/// `unit`.
#[derive(Clone, Debug)]
pub struct QuotaLimit<'a> {
    pub quota: &'a ResourceQuota,
    pub key: &'a str,
    pub measure: Measure,
    pub unit: Resource,
    pub hard: i64,
    /// What the cluster's pods use, including Pending pods, plus what the file's earlier pod sets
    /// use.
    pub used: i64,
    /// The part of `used` that is never given back. It is complete only for a limit that does not
    /// allow the whole set now.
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

/// What the namespace's ResourceQuotas mean for one pod set.
#[derive(Debug, Default)]
pub struct QuotaCheck<'a> {
    /// The most copies that the quotas allow now. `None` means that no quota applies.
    pub copies: Option<i64>,
    /// The limits that do not allow the whole set now, the tightest first.
    pub short: Vec<QuotaLimit<'a>>,
    /// The pods that must end to free enough quota, in addition to the pods that must leave nodes.
    pub blockers: Vec<Arc<Pod>>,
}

/// Charges pod sets to quotas, one after another.
#[derive(Clone)]
pub struct QuotaUsage<'a> {
    cluster: &'a Cluster,
    lister: Lister<'a>,
    /// What the file's earlier sets have taken, by namespace, quota name and key.
    spent: HashMap<(String, &'a str, &'a str), Spent>,
    /// The running pods that the file's pods replace. Their share is given back.
    leaving: HashSet<*const Pod>,
    /// The running pods that are treated as if they never end, like DaemonSet pods and static pods.
    staying: HashSet<*const Pod>,
}

/// What the file's earlier sets have taken under one key of one quota.
#[derive(Clone, Default)]
struct Spent {
    all: i64,
    /// The part that belongs to pod groups that never end.
    permanent: i64,
    /// The part that the current pod group must hold at the same time.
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

    /// Ends a pod group: the sets that were charged since the last call run at the same time. If
    /// `stays` is set, they never end.
    pub fn end_group(&mut self, stays: bool) {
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

    /// Charges a set to its quotas. `going` holds the pods that end before the set starts in any
    /// case.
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

    /// Returns every key that the pod counts against, in every quota that covers the pod.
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
        // A quota that is not applied yet has no `status`, so its usage is added up here.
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

    /// Returns the pods that the quota counts.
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

    /// Picks the pods that must end: the largest users of each short limit, without any pod that
    /// the other picks make unnecessary. Returns `None` if ending pods cannot free enough.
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
        // This holds the amount that must still be freed under each limit.
        let mut owed: Vec<i64> = short.iter().map(excess).collect();
        let settle = |owed: &mut [i64], pod: &Pod, sign: i64| {
            for (owed, quota_limit) in owed.iter_mut().zip(short) {
                *owed = owed.saturating_sub(sign * share(quota_limit, pod));
            }
        };
        for pod in going {
            settle(&mut owed, pod, 1);
        }

        let mut chosen: Vec<&Arc<Pod>> = Vec::new();
        for (position, quota_limit) in short.iter().enumerate() {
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
            while *owed.get(position)? > 0 {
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
