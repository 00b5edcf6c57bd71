//! How many copies of a pod its namespace's quotas let in, now and at best.

use super::Copies;
use crate::admission::gates::{devices, volumes};
use crate::cluster::quota::Measure;
use crate::cluster::records::Catalog;
use crate::cluster::records::rules::ResourceQuota;
use crate::cluster::{Cluster, Pod, Quantity, Resource};
use crate::scheduling::Candidate;
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::sync::Arc;

/// One key of one quota that the pod draws on. Amounts are in the units of `unit`.
#[derive(Clone, Debug)]
pub struct Budget<'a> {
    pub quota: &'a ResourceQuota,
    pub key: &'a str,
    pub measure: Measure,
    pub unit: Resource,
    pub hard: i64,
    /// By the cluster's pods, Pending ones too, and by earlier pod sets.
    pub used: i64,
    /// The part of `used` that is never given back. It is only worked out where the budget is short.
    pub lasting: i64,
    pub per_pod: i64,
}

impl Budget<'_> {
    pub fn left(&self) -> i64 {
        (self.hard - self.used).max(0)
    }

    pub fn copies_now(&self) -> i64 {
        self.left() / self.per_pod
    }

    pub fn copies_at_best(&self) -> i64 {
        (self.hard - self.lasting).max(0) / self.per_pod
    }
}

#[derive(Debug, Default)]
pub struct Allowance<'a> {
    /// The most copies that are let in now. `None` without a quota.
    pub copies: Option<i64>,
    /// The budgets that do not let the whole set in now, the tightest first.
    pub short: Vec<Budget<'a>>,
    /// The pods that must end to give back enough, beside those that must go from nodes.
    pub blockers: Vec<Arc<Pod>>,
}

/// Charges pod sets to quotas, one after another.
pub struct Ledger<'a> {
    cluster: &'a Cluster,
    catalog: Catalog<'a>,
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
    lasting: i64,
    /// What the present unit must hold at once.
    concurrent: i64,
}

impl<'a> Ledger<'a> {
    pub fn new(cluster: &'a Cluster, catalog: Catalog<'a>) -> Ledger<'a> {
        Ledger {
            cluster,
            catalog,
            spent: HashMap::default(),
            leaving: HashSet::default(),
            staying: HashSet::default(),
        }
    }

    pub fn without(self, leaving: &[Arc<Pod>]) -> Ledger<'a> {
        Ledger {
            leaving: leaving.iter().map(Arc::as_ptr).collect(),
            ..self
        }
    }

    pub fn keeping(self, staying: &[Arc<Pod>]) -> Ledger<'a> {
        Ledger {
            staying: staying.iter().map(Arc::as_ptr).collect(),
            ..self
        }
    }

    /// The sets that were charged since the last call run at once. With `stays`, they never end.
    pub fn end_unit(&mut self, stays: bool) {
        for spent in self.spent.values_mut() {
            let concurrent = std::mem::take(&mut spent.concurrent);
            if stays {
                spent.lasting = spent.lasting.saturating_add(concurrent);
            }
        }
    }

    fn stays(&self, pod: &Arc<Pod>) -> bool {
        pod.is_lasting() || self.staying.contains(&Arc::as_ptr(pod))
    }

    /// `going` are pods that end before the set starts in any case.
    pub fn charge(&mut self, set: Copies<'_>, going: &[Arc<Pod>]) -> Allowance<'a> {
        let namespace = &set.pod.pod.namespace;
        let mut allowance = Allowance::default();
        for mut budget in self.budgets(set.pod) {
            let key = (
                namespace.clone(),
                budget.quota.metadata.name.as_str(),
                budget.key,
            );
            let spent = self.spent.entry(key).or_default();
            budget.used = budget.used.saturating_add(spent.all);
            budget.lasting = spent.lasting.saturating_add(spent.concurrent);
            spent.all = spent
                .all
                .saturating_add(budget.per_pod.saturating_mul(set.count));
            spent.concurrent = spent
                .concurrent
                .saturating_add(budget.per_pod.saturating_mul(set.least));

            allowance.copies = Some(
                budget
                    .copies_now()
                    .min(allowance.copies.unwrap_or(i64::MAX)),
            );
            if budget.copies_now() < set.count {
                let lasting = self
                    .holders(namespace, budget.quota)
                    .filter(|pod| self.stays(pod));
                budget.lasting = budget.lasting.saturating_add(sum(&budget.measure, lasting));
                allowance.short.push(budget);
            }
        }
        allowance
            .short
            .sort_by_key(|budget| (budget.copies_at_best() >= set.least, budget.copies_now()));
        allowance.blockers = self
            .blockers(set, &allowance.short, going)
            .unwrap_or_default();
        allowance
    }

    /// Every key of every quota that covers the pod, and of which it takes some.
    pub fn budgets(&self, pod: &Candidate) -> Vec<Budget<'a>> {
        let namespace = &pod.pod.namespace;
        let quotas = self.catalog.within::<ResourceQuota>(namespace);
        let covering = quotas.filter(|quota| !pod.is_stored && quota.covers(&pod.pod));
        let keys =
            covering.flat_map(|quota| quota.spec.hard.0.iter().map(move |entry| (quota, entry)));
        keys.filter_map(|(quota, (key, hard))| self.budget(pod, quota, key, *hard))
            .collect()
    }

    fn budget(
        &self,
        pod: &Candidate,
        quota: &'a ResourceQuota,
        key: &'a Resource,
        hard: Quantity,
    ) -> Option<Budget<'a>> {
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
        Some(Budget {
            quota,
            key: name,
            hard: unit.amount(hard),
            used,
            lasting: 0,
            per_pod,
            measure,
            unit,
        })
    }

    fn claimed_by(&self, pod: &Candidate, key: &str) -> Quantity {
        let charges = volumes::charges(pod, self.catalog)
            .into_iter()
            .chain(devices::charges(pod, self.catalog));
        let own = charges.filter(|(charged, _)| charged == key);
        own.fold(Quantity::default(), |sum, (_, amount)| sum.plus(amount))
    }

    fn claimed_in(&self, namespace: &str, key: &str) -> Quantity {
        volumes::charged(key, namespace, self.catalog).plus(devices::charged(
            key,
            namespace,
            self.catalog,
        ))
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
        set: Copies<'_>,
        short: &[Budget<'a>],
        going: &[Arc<Pod>],
    ) -> Option<Vec<Arc<Pod>>> {
        let namespace = &set.pod.pod.namespace;
        let share = |budget: &Budget<'_>, pod: &Pod| {
            let is_counted = pod.namespace == *namespace && budget.quota.covers(pod);
            if is_counted {
                budget.measure.of_pod(pod)
            } else {
                0
            }
        };
        let excess = |budget: &Budget<'_>| {
            budget
                .per_pod
                .saturating_mul(set.count)
                .saturating_add(budget.used)
                - budget.hard
        };
        // For each budget, what is still to be given back.
        let mut owed: Vec<i64> = short.iter().map(excess).collect();
        let settle = |owed: &mut [i64], pod: &Pod, sign: i64| {
            for (owed, budget) in owed.iter_mut().zip(short) {
                *owed = owed.saturating_sub(sign * share(budget, pod));
            }
        };
        going.iter().for_each(|pod| settle(&mut owed, pod, 1));

        let mut chosen: Vec<&Arc<Pod>> = Vec::new();
        for (place, budget) in short.iter().enumerate() {
            let is_gone = |pod: &Arc<Pod>| {
                going
                    .iter()
                    .chain(chosen.iter().copied())
                    .any(|other| Arc::ptr_eq(other, pod))
            };
            let holders = self.holders(namespace, budget.quota);
            let mut holders: Vec<&Arc<Pod>> = holders
                .filter(|pod| !self.stays(pod) && !is_gone(pod))
                .collect();
            holders.sort_by_key(|pod| (share(budget, pod), Reverse(&pod.name)));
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
                .any(|(owed, budget)| owed.saturating_add(share(budget, pod)) > 0);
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
