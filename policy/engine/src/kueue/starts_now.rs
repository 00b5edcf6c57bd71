//! Counts the smallest Jobs that Kueue would admit on a flavor, and that would then be bound, without eviction.
//!
//! The count is what repeating [`Snapshot::submit`] would give. All queues share the work on a flavor's nodes.

use super::topology_assignment::Occupancy;
use super::{NodeId, QueuedPodSet, QueuedWorkload, Snapshot, add_flavor, flavor_match};
use crate::scheduling::dynamic_resources::extended_resources;
use crate::scheduling::{Filters, PodInfo, extended_resource_toleration, extenders};
use crate::{Destination, placement};
use foldhash::HashMap;
use slotwise_cluster::constraints::{Constraints, Toleration};
use slotwise_cluster::queue_index::FlavorResource;
use slotwise_cluster::stores::queues::{ResourceFlavor, ResourceGroup};
use slotwise_cluster::{Cluster, Pod, Resource, Resources};

/// Kubernetes supports no more pods than this in a cluster.
const MAX_JOBS: i64 = 150_000;

/// The indexes of the nodes that have a flavor's labels.
pub fn flavor_nodes(cluster: &Cluster, flavor: &ResourceFlavor) -> Vec<usize> {
    let labels = &flavor.spec.labels;
    let Some((key, value)) = labels.iter().next() else {
        return cluster.indexes().to_vec();
    };
    let mut nodes = cluster.domains(key).nodes(value).to_vec();
    if labels.iter().count() > 1 {
        nodes.retain(|index| {
            cluster
                .node(*index)
                .is_some_and(|node| node.labels.includes(labels))
        });
    }
    nodes
}

/// What one Job requests: one core, 1 GiB or one device.
fn unit_of(resource: &Resource) -> i64 {
    if *resource == Resource::CPU {
        1000
    } else if resource.is_bytes() {
        1 << 30
    } else {
        1
    }
}

/// A pod that selects the flavor's nodes, tolerates the flavor's taints, and requests one unit of the resource.
fn smallest_pod_set(flavor: &ResourceFlavor, resource: &Resource) -> QueuedPodSet {
    let mut requests = Resources::default();
    requests.add(resource, unit_of(resource));
    requests.add(&Resource::PODS, 1 - requests.get(&Resource::PODS));
    let mut constraints = Constraints::default();
    add_flavor(&mut constraints, flavor);
    for taint in &flavor.spec.taints {
        constraints.tolerations.push(Toleration {
            key: taint.key.clone(),
            operator: "Equal".into(),
            value: taint.value.clone(),
            effect: taint.effect.clone(),
        });
    }
    let mut set = QueuedPodSet {
        count: 1,
        requests,
        constraints,
        ..QueuedPodSet::default()
    };
    if !flavor.spec.topology.is_empty() {
        set.topology.unconstrained = Some(true);
    }
    set
}

/// The room on a flavor's nodes, as runs of Jobs in the order in which Kueue assigns the Jobs.
#[derive(Default)]
struct Room {
    runs: Vec<Run>,
}

/// Of the next `admitted` Jobs, the first `bound` get a node. The rest hold quota and stay Pending.
struct Run {
    admitted: i64,
    bound: i64,
}

impl Room {
    fn push(&mut self, admitted: i64, bound: i64) {
        match self.runs.last_mut() {
            Some(last) if last.admitted == last.bound => {
                last.admitted += admitted;
                last.bound += bound;
            }
            _ => self.runs.push(Run { admitted, bound }),
        }
    }

    fn bound_of(&self, mut jobs: i64) -> i64 {
        let mut bound = 0;
        for run in &self.runs {
            bound += run.bound.min(jobs);
            jobs -= run.admitted;
            if jobs <= 0 {
                break;
            }
        }
        bound
    }
}

impl<'a> Snapshot<'a> {
    /// One count for each row. Each row's queue must be active, and must admit a new workload without an
    /// AdmissionCheck and without waiting for its head. The snapshot stays as it is.
    pub fn starts_now(
        &mut self,
        rows: &[(NodeId, FlavorResource)],
        destination: Destination<'a>,
    ) -> Vec<i64> {
        let reservations = self.reservations_of_heads(|_, _| true);
        if reservations.is_empty() {
            return self.count_jobs(rows, &vec![MAX_JOBS; rows.len()], destination);
        }
        // The more a Job borrows, the more heads of StrictFIFO queues come before it. So each level of borrowing
        // is counted apart.
        let job = QueuedWorkload::default();
        let mut levels: Vec<usize> = Vec::new();
        for (queue, _) in rows {
            levels.extend(
                self.tree
                    .path_to_root(*queue)
                    .map(|id| self.tree.height(id)),
            );
        }
        levels.sort_unstable();
        levels.dedup();
        let mut best = vec![0; rows.len()];
        for level in levels {
            let limits: Vec<i64> = rows
                .iter()
                .map(|(queue, key)| self.jobs_within(level, *queue, key))
                .collect();
            let outranking = || reservations.iter().filter(|it| it.outranks(&job, level));
            for reservation in outranking() {
                self.add_usage(reservation.queue, &reservation.usage);
            }
            for (best, count) in best
                .iter_mut()
                .zip(self.count_jobs(rows, &limits, destination))
            {
                *best = count.max(*best);
            }
            for reservation in outranking() {
                self.remove_usage(reservation.queue, &reservation.usage);
            }
        }
        best
    }

    /// The most Jobs that the queue can take without borrowing above this level.
    fn jobs_within(&self, level: usize, queue: NodeId, key: &FlavorResource) -> i64 {
        let unit = unit_of(&key.resource);
        let (mut low, mut high) = (0, (self.tree.available(queue, key) / unit).min(MAX_JOBS));
        while low < high {
            let jobs = (low + high + 1) / 2;
            if self.tree.borrowing_level(queue, key, jobs * unit).0 <= level {
                low = jobs;
            } else {
                high = jobs - 1;
            }
        }
        low
    }

    fn count_jobs(
        &mut self,
        rows: &[(NodeId, FlavorResource)],
        limits: &[i64],
        destination: Destination<'a>,
    ) -> Vec<i64> {
        let mut admitted = Vec::new();
        let mut most: HashMap<&FlavorResource, i64> = HashMap::default();
        for ((queue, key), limit) in rows.iter().zip(limits) {
            let jobs = self.jobs_in_quota(*queue, key).min(*limit);
            admitted.push(jobs);
            let most = most.entry(key).or_default();
            *most = jobs.max(*most);
        }
        let mut rooms: HashMap<&FlavorResource, Room> = HashMap::default();
        for (key, enough) in most {
            if enough > 0
                && let Some(flavor) = self.flavor(&key.flavor)
            {
                rooms.insert(key, self.room(flavor, &key.resource, enough, destination));
            }
        }
        let rows = rows.iter().zip(admitted);
        rows.map(|((_, key), jobs)| rooms.get(key).map_or(0, |room| room.bound_of(jobs)))
            .collect()
    }

    /// Each Job also takes 1 of the quota of `pods`, if the queue has that quota.
    fn jobs_in_quota(&self, queue: NodeId, key: &FlavorResource) -> i64 {
        let jobs = self.tree.available(queue, key) / unit_of(&key.resource);
        let covers = |group: &ResourceGroup, resource: &Resource| {
            group.covered.iter().any(|name| name == resource.name())
        };
        let mut groups = self
            .tree
            .queue_of(queue)
            .into_iter()
            .flat_map(|it| &it.spec.groups);
        let Some(group) = groups.find(|group| covers(group, &Resource::PODS)) else {
            return jobs;
        };
        let pods_of = |flavor: &str| {
            let (flavor, resource) = (flavor.into(), Resource::PODS);
            self.tree
                .available(queue, &FlavorResource { flavor, resource })
        };
        if covers(group, &key.resource) {
            return jobs.min(pods_of(&key.flavor));
        }
        let Some(own) = self.flavor(&key.flavor) else {
            return 0;
        };
        let set = smallest_pod_set(own, &key.resource);
        let mut pods: i64 = 0;
        for flavor in group.flavors.iter().filter_map(|it| self.flavor(&it.name)) {
            if flavor_match::rejection(&set, flavor, false, self.view.lister()).is_none() {
                pods = pods.saturating_add(pods_of(&flavor.metadata.name));
            }
        }
        jobs.min(pods)
    }

    /// The count may stop once it reaches `enough` Jobs.
    fn room(
        &mut self,
        flavor: &'a ResourceFlavor,
        resource: &Resource,
        enough: i64,
        destination: Destination<'a>,
    ) -> Room {
        let set = smallest_pod_set(flavor, resource);
        let mut pod = PodInfo::admitted(Pod {
            requests: set.requests.clone(),
            constraints: Some(Box::new(set.constraints.clone())),
            ..Pod::default()
        })
        .submitted(extended_resource_toleration::is_on(destination));
        extenders::leave_out(&mut pod, destination);
        extended_resources::add_claims(&mut pod, destination);

        let mut room = Room::default();
        let Some(topology) = self.topology(flavor) else {
            let nodes = flavor_nodes(self.view.cluster(), flavor);
            let bound = placement::copies(&pod, &self.view, nodes, enough).min(enough);
            room.push(bound, bound);
            return room;
        };
        let in_leaves = self.room_in_leaves(&topology, &set, Occupancy::AsNow, &HashMap::default());
        let mut leaves: Vec<_> = in_leaves.into_iter().zip(&topology.leaves).collect();
        leaves.retain(|(admitted, _)| *admitted > 0);
        // Kueue fills the fullest domain first, even if the scheduler will find no node there.
        leaves.sort_by_key(|(admitted, _)| *admitted);
        let filters = Filters::new(&pod, &self.view);
        let mut total = 0;
        for (admitted, leaf) in leaves {
            let capacity = filters.capacity(&pod, &self.view, leaf.nodes.iter().copied(), admitted);
            room.push(admitted, capacity.total().min(admitted));
            total += admitted;
            if total >= enough {
                break;
            }
        }
        room
    }
}
