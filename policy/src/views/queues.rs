//! Kueue's ClusterQueues: their quotas, what is in use, and what would start now.

use foldhash::HashMap;
use slotwise_api::{Queue, QueueCohort};
use slotwise_cluster::queue_index::FlavorResource;
use slotwise_cluster::stores::queues::{ClusterQueue, Cohort, LocalQueue, ResourceGroup};
use slotwise_cluster::{Cluster, Kind, Resource, Resources};
use slotwise_decide::kueue::Blocked;
use slotwise_decide::pools::SiteSnapshot;
use slotwise_engine::Destination;
use slotwise_engine::kueue::{NodeId, Snapshot, flavor_nodes};
use slotwise_engine::scheduling::ClusterView;
use slotwise_report::site::queues as sentences;
use std::collections::BTreeMap;

pub fn queues(site: SiteSnapshot<'_>) -> Vec<Queue> {
    let mut rows = Vec::new();
    for (manager, cluster) in site.clusters() {
        if cluster.stores().has_any(Kind::ClusterQueue) {
            rows.extend(ClusterQueues::new(cluster).rows(site.destination(manager)));
        }
    }
    rows
}

/// The sums over a cohort and everything below it, whether lent or not.
#[derive(Clone, Copy, Default)]
struct Totals {
    nominal: i64,
    used: i64,
}

struct ClusterQueues<'a> {
    snapshot: Snapshot<'a>,
    /// By the name of the ClusterQueue, in order of namespace.
    local_queues: BTreeMap<&'a str, Vec<&'a LocalQueue>>,
    /// By the root of each tree.
    knows_workloads: HashMap<NodeId, bool>,
    cohorts: HashMap<(NodeId, FlavorResource), Totals>,
    total_nominal: HashMap<FlavorResource, i64>,
    /// What the nodes of each flavor have, with the nodes that are offline.
    allocatable: BTreeMap<&'a str, Resources>,
}

/// Each flavor and resource that has a quota, with the accelerators first.
fn quota_keys(groups: &[ResourceGroup]) -> Vec<FlavorResource> {
    let mut keys = Vec::new();
    for flavor in groups.iter().flat_map(|group| &group.flavors) {
        keys.extend(flavor.resources.iter().map(|quota| FlavorResource {
            flavor: flavor.name.as_str().into(),
            resource: Resource::new(&quota.name),
        }));
    }
    keys.sort_by_key(|key| (!key.resource.is_gpu(), !key.resource.is_extended()));
    keys
}

impl<'a> ClusterQueues<'a> {
    fn new(cluster: &'a Cluster) -> ClusterQueues<'a> {
        let mut all = ClusterQueues {
            snapshot: Snapshot::new(ClusterView::now(cluster)),
            local_queues: BTreeMap::new(),
            knows_workloads: HashMap::default(),
            cohorts: HashMap::default(),
            total_nominal: HashMap::default(),
            allocatable: BTreeMap::new(),
        };
        for local in cluster.stores().table::<LocalQueue>().iter() {
            all.local_queues
                .entry(&local.spec.cluster_queue)
                .or_default()
                .push(local);
        }
        for (id, queue) in Vec::from_iter(all.snapshot.tree.queues()) {
            let root = all.snapshot.tree.root(id);
            let is_known = all.knows_workloads.entry(root);
            if !*is_known.or_insert_with(|| all.snapshot.knows_usage(id)) {
                all.take_usage_from_status(id, queue);
            }
            all.add_to_totals(id, &queue.spec.groups);
            for flavor in queue.spec.flavors() {
                all.measure_nodes(flavor);
            }
        }
        for cohort in cluster.stores().table::<Cohort>().iter() {
            if let Some(id) = all.snapshot.tree.find_cohort(&cohort.metadata.name) {
                all.add_to_totals(id, &cohort.spec.groups);
            }
        }
        all
    }

    fn take_usage_from_status(&mut self, id: NodeId, queue: &ClusterQueue) {
        let tree = &mut self.snapshot.tree;
        for flavor in &queue.status.reservation {
            for reserved in &flavor.resources {
                let key = FlavorResource {
                    flavor: flavor.name.as_str().into(),
                    resource: Resource::new(&reserved.name),
                };
                let total = key.resource.amount(reserved.total);
                let missing = total.saturating_sub(tree.account(id, &key).usage);
                tree.add_usage(id, &key, missing.max(0));
            }
        }
    }

    fn add_to_totals(&mut self, id: NodeId, groups: &[ResourceGroup]) {
        let tree = &self.snapshot.tree;
        let is_queue = tree.queue_of(id).is_some();
        for key in quota_keys(groups) {
            let account = tree.account(id, &key);
            for cohort in tree.path_to_root(id).skip(usize::from(is_queue)) {
                let totals = self.cohorts.entry((cohort, key.clone())).or_default();
                totals.nominal = totals.nominal.saturating_add(account.nominal);
                if is_queue {
                    totals.used = totals.used.saturating_add(account.usage);
                }
            }
            let total = self.total_nominal.entry(key).or_default();
            *total = total.saturating_add(account.nominal);
        }
    }

    fn measure_nodes(&mut self, name: &'a str) {
        if !self.allocatable.contains_key(name)
            && let Some(flavor) = self.snapshot.flavor(name)
        {
            let cluster = self.snapshot.view().cluster();
            let mut total = Resources::default();
            for (_, node, _) in ClusterView::idle(cluster).among(flavor_nodes(cluster, flavor)) {
                total.add_all(&node.allocatable);
            }
            self.allocatable.insert(name, total);
        }
    }

    /// `None` if the flavor is missing, or if the resource may stand for devices that DRA allocates.
    fn on_nodes(&self, key: &FlavorResource) -> Option<i64> {
        let total = self.allocatable.get(&*key.flavor)?.get(&key.resource);
        let stores = self.snapshot.view().cluster().stores();
        let may_be_dra =
            total == 0 && key.resource.is_extended() && stores.has_any(Kind::ResourceSlice);
        (!may_be_dra).then_some(total)
    }

    fn knows_workloads(&self, id: NodeId) -> bool {
        self.knows_workloads.get(&self.snapshot.tree.root(id)) == Some(&true)
    }

    fn rows(mut self, destination: Destination<'a>) -> Vec<Queue> {
        let tree = &self.snapshot.tree;
        let mut queues = Vec::from_iter(tree.queues());
        queues.sort_by_cached_key(|(id, _)| {
            let mut cohorts =
                Vec::from_iter(tree.path_to_root(*id).skip(1).map(|id| tree.name(id)));
            cohorts.reverse();
            (cohorts, tree.name(*id))
        });
        let (mut rows, mut open, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        for (id, queue) in queues {
            for key in quota_keys(&queue.spec.groups) {
                let row = self.row(destination.manager, id, queue, &key);
                if row.blocked.is_none() && self.knows_workloads(id) {
                    positions.push(rows.len());
                    open.push((id, key));
                }
                rows.push(row);
            }
        }
        let counts = self.snapshot.starts_now(&open, destination);
        for (position, count) in positions.into_iter().zip(counts) {
            if let Some(row) = rows.get_mut(position) {
                row.starts_now = count;
            }
        }
        rows
    }

    fn row(&self, manager: &str, id: NodeId, queue: &ClusterQueue, key: &FlavorResource) -> Queue {
        let (tree, name) = (&self.snapshot.tree, queue.metadata.name.as_str());
        let account = tree.account(id, key);
        let number = |amount| key.resource.number(amount);
        let local_queues = self.local_queues.get(name).map_or(&[][..], Vec::as_slice);
        let mut namespaces =
            Vec::from_iter(local_queues.iter().map(|it| it.metadata.namespace.clone()));
        namespaces.dedup();

        let knows_workloads = self.knows_workloads(id);
        let mut pending = self.snapshot.contents(id).map_or(0, |it| it.pending.len());
        if !knows_workloads {
            pending = pending.max(usize::try_from(queue.status.pending).unwrap_or(0));
        }
        let total_nominal = self.total_nominal.get(key).copied().unwrap_or(0);
        let on_nodes = self.on_nodes(key);
        let quota_warning = on_nodes.and_then(|on_nodes| {
            let (queue, quota) = if account.nominal > on_nodes {
                (Some(name), account.nominal)
            } else {
                (None, total_nominal)
            };
            (quota > on_nodes).then(|| {
                sentences::quota_above_nodes(queue, &key.flavor, &key.resource, quota, on_nodes)
            })
        });
        let blocked = Blocked::of(&self.snapshot, id, &key.flavor, local_queues);
        Queue {
            manager: manager.to_owned(),
            name: name.to_owned(),
            cohort: tree.parent(id).map(|id| tree.name(id).to_owned()),
            flavor: key.flavor.to_string(),
            resource: key.resource.name().to_owned(),
            nominal: number(account.nominal),
            used: number(account.usage),
            borrowed: number(account.usage.saturating_sub(account.nominal).max(0)),
            pending,
            starts_now: 0,
            is_accelerator: key.resource.is_gpu() || key.resource.is_extended(),
            cohorts: tree
                .path_to_root(id)
                .skip(1)
                .map(|id| self.cohort(id, key))
                .collect(),
            lending_limit: account.lending_limit.map(number),
            borrowing_limit: account.borrowing_limit.map(number),
            available: number(tree.available(id, key)),
            on_nodes: on_nodes.map(number),
            total_nominal: number(total_nominal),
            quota_warning,
            blocked: blocked.map(|why| sentences::blocked(name, &key.flavor, &why)),
            usage_known: knows_workloads && self.snapshot.view().cluster().knows_pods,
            reservations_known: knows_workloads || !queue.status.reservation.is_empty(),
            namespaces,
        }
    }

    fn cohort(&self, id: NodeId, key: &FlavorResource) -> QueueCohort {
        let tree = &self.snapshot.tree;
        let totals = self
            .cohorts
            .get(&(id, key.clone()))
            .copied()
            .unwrap_or_default();
        QueueCohort {
            name: tree.name(id).to_owned(),
            nominal: key.resource.number(tree.account(id, key).nominal),
            total_nominal: key.resource.number(totals.nominal),
            used: key.resource.number(totals.used),
        }
    }
}
