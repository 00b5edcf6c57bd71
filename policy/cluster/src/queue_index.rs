//! Kueue's Workloads by ClusterQueue, with the quota and the topology domains that they hold.
//!
//! Follows `totalRequestsFromAdmission` in Kueue 0.19.2, `pkg/workload/workload.go`.

use crate::conventions::HOSTNAME_LABEL;
use crate::stores::ObjectStores;
use crate::stores::queued_workloads::{Admission, PodSet, PodSetAssignment, Workload};
use crate::stores::queues::LocalQueue;
use crate::{Kind, Resource, Resources};
use foldhash::{HashMap, HashSet};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FlavorResource {
    pub flavor: Arc<str>,
    pub resource: Resource,
}

/// The quota and the room on nodes that Kueue reserves for one Workload.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub quota: Vec<(FlavorResource, i64)>,
    pub domains: Vec<DomainUsage>,
}

/// Pods that topology-aware scheduling has assigned to one domain of the lowest level.
#[derive(Clone, Debug)]
pub struct DomainUsage {
    /// From [`domain_id`].
    pub domain: String,
    pub requests_per_pod: Resources,
    pub pods: i64,
}

/// A Workload that has reserved quota.
#[derive(Debug)]
pub struct AdmittedWorkload {
    pub workload: Arc<Workload>,
    pub usage: Usage,
}

#[derive(Debug, Default)]
pub struct QueueContents {
    pub admitted: Vec<Arc<AdmittedWorkload>>,
    /// In the queue's order.
    pub pending: Vec<Arc<Workload>>,
    /// The sum over `admitted`.
    pub usage: HashMap<FlavorResource, i64>,
}

#[derive(Debug, Default)]
pub struct QueueIndex {
    /// By the name of the ClusterQueue.
    pub queues: HashMap<String, QueueContents>,
    /// What all admitted Workloads hold in each topology domain.
    pub domains: HashMap<String, Resources>,
    /// The names of the Workloads that hold topology domains, by namespace.
    topology_aware: HashMap<String, HashSet<String>>,
    /// Resources that an admitted Workload requests and is not charged for, so Kueue's configuration excludes them.
    pub uncharged: Vec<Resource>,
    /// Some Workload could not be read, so more may be in use.
    pub has_unreadable: bool,
}

/// Names a domain of a topology's lowest level. All flavors share the room of a single node.
pub fn domain_id(flavor: &str, lowest_level: &str, values: &[impl AsRef<str>]) -> String {
    let mut values: Vec<&str> = values.iter().map(AsRef::as_ref).collect();
    if lowest_level == HOSTNAME_LABEL {
        return values.pop().unwrap_or_default().to_owned();
    }
    format!("{flavor}/{}", values.join(","))
}

impl Usage {
    pub fn add_quota(&mut self, key: FlavorResource, amount: i64) {
        match self.quota.iter_mut().find(|(known, _)| *known == key) {
            Some((_, held)) => *held = held.saturating_add(amount),
            None => self.quota.push((key, amount)),
        }
    }

    pub fn quota_of(&self, key: &FlavorResource) -> Option<i64> {
        let found = self.quota.iter().find(|(known, _)| known == key);
        found.map(|(_, amount)| *amount)
    }
}

impl QueueIndex {
    pub fn without_workloads(uncharged: Vec<Resource>) -> QueueIndex {
        QueueIndex {
            uncharged,
            ..QueueIndex::default()
        }
    }

    fn new(stores: &ObjectStores) -> QueueIndex {
        let store = stores.of_kind(Kind::Workload);
        let mut index = QueueIndex {
            has_unreadable: store.is_some_and(|store| !store.unreadable().is_empty()),
            ..QueueIndex::default()
        };
        let local_queues = stores.table::<LocalQueue>();
        for workload in stores.table::<Workload>().shared() {
            let namespace = &workload.metadata.namespace;
            if let Some(admission) = &workload.status.admission {
                if !workload.is_finished() {
                    index.add_admitted(&workload, admission);
                }
            } else if workload.is_pending()
                && let Some(local) = local_queues.get(namespace, &workload.spec.queue)
                && !local.spec.is_stopped()
            {
                let queue = index.queues.entry(local.spec.cluster_queue.clone());
                queue.or_default().pending.push(workload);
            }
        }
        for queue in index.queues.values_mut() {
            queue
                .pending
                .sort_by(|a, b| queue_order(a).cmp(&queue_order(b)));
        }
        index
    }

    fn add_admitted(&mut self, workload: &Arc<Workload>, admission: &Admission) {
        let mut usage = Usage::default();
        for assignment in &admission.pod_sets {
            let mut sets = workload.spec.pod_sets.iter();
            let set = sets.find(|set| set.name == assignment.name);
            add_quota(workload, set, assignment, &mut usage);
            if let Some(set) = set {
                add_domains(set, assignment, &mut usage);
                self.note_uncharged(set, assignment);
            }
        }
        for held in &usage.domains {
            let total = self.domains.entry(held.domain.clone()).or_default();
            total.add_copies(&held.requests_per_pod, held.pods);
        }
        if !usage.domains.is_empty() {
            let names = self
                .topology_aware
                .entry(workload.metadata.namespace.clone());
            names.or_default().insert(workload.metadata.name.clone());
        }
        let queue = self
            .queues
            .entry(admission.cluster_queue.clone())
            .or_default();
        for (key, amount) in &usage.quota {
            let total = queue.usage.entry(key.clone()).or_default();
            *total = total.saturating_add(*amount);
        }
        let workload = workload.clone();
        queue
            .admitted
            .push(Arc::new(AdmittedWorkload { workload, usage }));
    }

    fn note_uncharged(&mut self, set: &PodSet, assignment: &PodSetAssignment) {
        for (resource, amount) in &set.template.spec.requests.0 {
            let mut charged = assignment.flavors.0.iter();
            if resource.amount(*amount) > 0
                && !assignment.flavors.0.is_empty()
                && !charged.any(|(name, _)| name == resource.name())
                && !self.uncharged.contains(resource)
            {
                self.uncharged.push(resource.clone());
            }
        }
    }

    /// Whether `domains` has the pods of this Workload.
    pub fn is_topology_aware(&self, namespace: &str, workload: &str) -> bool {
        let names = self.topology_aware.get(namespace);
        names.is_some_and(|names| names.contains(workload))
    }
}

fn queue_order(workload: &Workload) -> impl Ord {
    let priority = Reverse(workload.spec.priority);
    (priority, workload.queued_at(), &workload.metadata.uid)
}

/// Pods that have finished give their share of the quota back.
fn add_quota(
    workload: &Workload,
    set: Option<&PodSet>,
    assignment: &PodSetAssignment,
    usage: &mut Usage,
) {
    let admitted = assignment
        .count
        .or(set.and_then(|set| set.count))
        .unwrap_or(1);
    let unfinished = set.map_or(admitted, |set| workload.unfinished_pods(set));
    for (name, flavor) in &assignment.flavors.0 {
        let resource = Resource::new(name);
        let mut amount = resource.amount(assignment.usage.get(&resource).unwrap_or_default());
        if unfinished < admitted {
            amount = amount / admitted * unfinished;
        }
        let flavor = flavor.as_str().into();
        usage.add_quota(FlavorResource { flavor, resource }, amount);
    }
}

fn add_domains(set: &PodSet, assignment: &PodSetAssignment, usage: &mut Usage) {
    let Some(lowest_level) = assignment.topology.levels.last() else {
        return;
    };
    let mut requests_per_pod = set.template.spec.requests.rounded();
    // The template lacks what a LimitRange or a RuntimeClass adds.
    let pods = assignment.count.or(set.count).unwrap_or(1).max(1);
    for (resource, total) in assignment.usage.rounded().iter() {
        let added = total / pods - requests_per_pod.get(&resource);
        requests_per_pod.add(&resource, added.max(0));
    }
    requests_per_pod.add(&Resource::PODS, 1 - requests_per_pod.get(&Resource::PODS));
    for assigned in assignment.topology.assigned_domains() {
        // The Workload does not say which of its flavors has the topology.
        let mut domains: Vec<String> = Vec::new();
        for (_, flavor) in &assignment.flavors.0 {
            let domain = domain_id(flavor, lowest_level, &assigned.values);
            if !domains.contains(&domain) {
                domains.push(domain);
            }
        }
        usage
            .domains
            .extend(domains.into_iter().map(|domain| DomainUsage {
                domain,
                requests_per_pod: requests_per_pod.clone(),
                pods: assigned.count.max(0),
            }));
    }
}

/// Keeps the index until a Workload or a LocalQueue changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct QueueIndexCache(RefCell<Option<([u64; 2], Arc<QueueIndex>)>>);

impl QueueIndexCache {
    pub fn get(&self, stores: &ObjectStores) -> Arc<QueueIndex> {
        let revisions = [
            stores.table::<Workload>().revision(),
            stores.table::<LocalQueue>().revision(),
        ];
        crate::allocations::cached_or_build(&self.0, revisions, || QueueIndex::new(stores))
    }
}
