//! The state in which Kueue schedules: what is in use, and who waits. A simulation changes only its own snapshot.
//!
//! Follows Kueue 0.19.2, `pkg/cache/scheduler/snapshot.go`.

use super::queue_state::why_inactive;
use super::topology::FlavorTopology;
use super::{InactiveQueue, NodeId, QueuedWorkload, QuotaTree};
use crate::scheduling::{ClusterView, Moment};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::Resources;
use slotwise_cluster::queue_index::{AdmittedWorkload, QueueContents, QueueIndex, Usage};
use slotwise_cluster::stores::queued_workloads::Workload;
use slotwise_cluster::stores::queues::ResourceFlavor;
use std::rc::Rc;
use std::sync::Arc;

pub struct Snapshot<'a> {
    pub(super) view: ClusterView<'a>,
    pub tree: QuotaTree<'a>,
    pub(super) index: Arc<QueueIndex>,
    /// The Workloads that the simulation has evicted or replaced, by their addresses.
    removed: HashSet<usize>,
    /// The usage of each topology domain that the simulation has changed. It overrides the index.
    changed_domains: HashMap<String, Resources>,
    /// The priorities of the workloads that the simulation has left in a queue.
    enqueued: Vec<(NodeId, i64)>,
    topologies: HashMap<&'a str, Rc<FlavorTopology<'a>>>,
}

impl<'a> Snapshot<'a> {
    /// In the view of an idle cluster, no Workload exists.
    pub fn new(view: ClusterView<'a>) -> Snapshot<'a> {
        let mut index = view.cluster().queue_index();
        if view.moment() == Moment::Later {
            let uncharged = index.uncharged.clone();
            index = Arc::new(QueueIndex::without_workloads(uncharged));
        }
        let mut tree = QuotaTree::new(view.lister());
        for (name, contents) in &index.queues {
            let Some(id) = tree.find_queue(name) else {
                continue;
            };
            for (key, amount) in &contents.usage {
                tree.add_usage(id, key, *amount);
            }
        }
        Snapshot {
            view,
            tree,
            index,
            removed: HashSet::default(),
            changed_domains: HashMap::default(),
            enqueued: Vec::new(),
            topologies: HashMap::default(),
        }
    }

    pub fn view(&self) -> &ClusterView<'a> {
        &self.view
    }

    pub fn why_inactive(&self, queue: NodeId) -> Option<InactiveQueue> {
        why_inactive(self.view.lister(), &self.tree, queue)
    }

    /// Whether the loaded objects show all that is in use in the queue's cohort.
    ///
    /// A dump cannot show that a cluster has no Workloads, so the statuses of the ClusterQueues must show that.
    pub fn knows_usage(&self, queue: NodeId) -> bool {
        let workloads = self.view.cluster().stores().table::<Workload>();
        let root = self.tree.root(queue);
        let queues = self.tree.queues();
        let mut in_cohort = queues.filter(|(id, _)| self.tree.root(*id) == root);
        if workloads.is_known() {
            // A dump of one namespace lacks the other namespaces' Workloads.
            return !self.index.has_unreadable
                && in_cohort
                    .all(|(id, queue)| queue.status.reserving == 0 || self.has_admitted(id));
        }
        in_cohort.all(|(_, queue)| {
            let status = &queue.status;
            !status.conditions.is_empty() && status.reserving == 0 && status.pending == 0
        })
    }

    fn has_admitted(&self, queue: NodeId) -> bool {
        self.contents(queue)
            .is_some_and(|it| !it.admitted.is_empty())
    }

    pub fn contents(&self, queue: NodeId) -> Option<&QueueContents> {
        self.index.queues.get(self.tree.name(queue))
    }

    /// The Workloads that hold quota of a ClusterQueue.
    pub fn admitted(&self, queue: NodeId) -> impl Iterator<Item = &Arc<AdmittedWorkload>> {
        let all = self.contents(queue).into_iter().flat_map(|it| &it.admitted);
        all.filter(|admitted| !self.removed.contains(&Arc::as_ptr(admitted).addr()))
    }

    /// The pending Workloads that come before this workload, in the queue's order.
    pub fn ahead_of(&self, queue: NodeId, workload: &QueuedWorkload) -> &[Arc<Workload>] {
        let pending = self.contents(queue).map_or(&[][..], |it| &it.pending);
        let ahead = pending.partition_point(|other| workload.is_behind(other));
        pending.get(..ahead).unwrap_or_default()
    }

    /// Like `ahead_of`, with the workloads that the simulation has left in the queue.
    pub fn count_ahead(&self, queue: NodeId, workload: &QueuedWorkload) -> usize {
        let own = self.enqueued.iter();
        let own = own.filter(|(id, priority)| *id == queue && *priority >= workload.priority);
        self.ahead_of(queue, workload).len() + own.count()
    }

    pub fn enqueue(&mut self, queue: NodeId, workload: &QueuedWorkload) {
        self.enqueued.push((queue, workload.priority));
    }

    pub fn add_usage(&mut self, queue: NodeId, usage: &Usage) {
        self.change_usage(queue, usage, 1);
    }

    pub fn remove_usage(&mut self, queue: NodeId, usage: &Usage) {
        self.change_usage(queue, usage, -1);
    }

    fn change_usage(&mut self, queue: NodeId, usage: &Usage, sign: i64) {
        for (key, amount) in &usage.quota {
            self.tree.add_usage(queue, key, amount * sign);
        }
        for held in &usage.domains {
            let before = || {
                self.index
                    .domains
                    .get(&held.domain)
                    .cloned()
                    .unwrap_or_default()
            };
            let total = self
                .changed_domains
                .entry(held.domain.clone())
                .or_insert_with(before);
            total.add_copies(&held.requests_per_pod, held.pods * sign);
        }
    }

    pub fn remove_workload(&mut self, queue: NodeId, admitted: &Arc<AdmittedWorkload>) {
        if self.removed.insert(Arc::as_ptr(admitted).addr()) {
            self.remove_usage(queue, &admitted.usage);
        }
    }

    pub(super) fn restore_workload(&mut self, queue: NodeId, admitted: &Arc<AdmittedWorkload>) {
        if self.removed.remove(&Arc::as_ptr(admitted).addr()) {
            self.add_usage(queue, &admitted.usage);
        }
    }

    /// What Workloads hold in a topology domain.
    pub(super) fn domain_usage(&self, domain: &str) -> Option<&Resources> {
        self.changed_domains
            .get(domain)
            .or_else(|| self.index.domains.get(domain))
    }

    pub fn flavor(&self, name: &str) -> Option<&'a ResourceFlavor> {
        self.view.lister().get("", name).found()
    }

    /// `None` for a flavor without a topology.
    pub(super) fn topology(
        &mut self,
        flavor: &'a ResourceFlavor,
    ) -> Option<Rc<FlavorTopology<'a>>> {
        let name = flavor.metadata.name.as_str();
        if !self.topologies.contains_key(name) {
            let topology = FlavorTopology::new(flavor, &self.view, &self.index)?;
            self.topologies.insert(name, Rc::new(topology));
        }
        self.topologies.get(name).cloned()
    }
}
