//! Who holds the GPUs, who waits for them, and how many each may have.

use slotwise_api::Team;
use slotwise_cluster::hardware::accelerators;
use slotwise_cluster::quota::Measure;
use slotwise_cluster::stores::admission::{Namespace, ResourceQuota};
use slotwise_cluster::stores::queues::LocalQueue;
use slotwise_cluster::{Cluster, Kind, Pod, Resource};
use slotwise_decide::pending;
use slotwise_decide::pools::SiteSnapshot;
use slotwise_engine::counts::gpus::PodGpus;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The team of pods without the label. No real label can have this value.
const UNLABELLED: &str = "(none)";
/// Quotas are capped at this number, so that their sums cannot overflow.
const MAX_QUOTA: i64 = i32::MAX as i64;

/// The teams that hold GPUs, wait for them, or have a quota or a queue, the largest first.
pub fn teams(site: SiteSnapshot<'_>, manager: Option<&str>, group_by: Option<&str>) -> Vec<Team> {
    let group_by = group_by.map(str::trim).filter(|key| !key.is_empty());
    let mut all: BTreeMap<&str, Team> = BTreeMap::new();
    for (owner, cluster) in site.clusters() {
        if !cluster.knows_pods || manager.is_some_and(|manager| manager != owner) {
            continue;
        }
        for (name, team) in (Grouping { cluster, group_by }).teams() {
            let sum = match all.remove(name) {
                Some(known) => sum_of(known, team),
                None => team,
            };
            all.insert(name, sum);
        }
    }
    let named = |(name, team): (&str, Team)| Team {
        name: name.to_owned(),
        ..team
    };
    let mut teams: Vec<Team> = all.into_iter().map(named).collect();
    teams.sort_by_key(|team| Reverse((team.gpus, team.other_devices, team.pending)));
    teams
}

fn sum_of(a: Team, b: Team) -> Team {
    Team {
        name: a.name,
        gpus: a.gpus + b.gpus,
        gpu_parts: a.gpu_parts + b.gpu_parts,
        other_devices: a.other_devices + b.other_devices,
        pending: a.pending + b.pending,
        pending_pods: a.pending_pods + b.pending_pods,
        quota: a.quota.zip(b.quota).map(|(a, b)| a + b),
        quota_known: a.quota_known && b.quota_known,
        queues: BTreeSet::from_iter(a.queues.into_iter().chain(b.queues))
            .into_iter()
            .collect(),
    }
}

/// One cluster's pods, by team.
#[derive(Clone, Copy)]
struct Grouping<'a, 'k> {
    cluster: &'a Cluster,
    group_by: Option<&'k str>,
}

impl<'a> Grouping<'a, '_> {
    fn teams(self) -> BTreeMap<&'a str, Team> {
        let cluster = self.cluster;
        let mut teams: BTreeMap<&str, Team> = BTreeMap::new();
        // By namespace: the teams that use its quota.
        let mut users: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        let all = cluster.pods().map(|pod| &**pod);
        let bound = all.filter(|pod| !pod.ended && !pod.node_name.is_empty());
        for pod in bound.chain(pending::pods(cluster)) {
            let gpus = PodGpus::of(pod, cluster);
            if !pod.requests.has_gpu() && gpus.total() == 0 {
                continue;
            }
            let own = self.group_by.and_then(|key| pod.labels.value(key));
            let name = own.unwrap_or_else(|| self.team_of(&pod.namespace));
            users.entry(&pod.namespace).or_default().insert(name);
            self.count(pod, gpus, teams.entry(name).or_default());
        }
        // A quota that no pod uses belongs to the team of its namespace.
        for quota in cluster.stores().table::<ResourceQuota>().iter() {
            let namespace = quota.metadata.namespace.as_str();
            if !users.contains_key(namespace) && self.quota_of(namespace).is_some() {
                users
                    .entry(namespace)
                    .or_default()
                    .insert(self.team_of(namespace));
            }
        }

        // A namespace that has only a LocalQueue does not count against its team's quota below.
        for local in cluster.stores().table::<LocalQueue>().iter() {
            let namespace = local.metadata.namespace.as_str();
            let own_team = BTreeSet::from([self.team_of(namespace)]);
            for name in users.get(namespace).unwrap_or(&own_team) {
                let team = teams.entry(name).or_default();
                team.quota_known = cluster.stores().knows(Kind::ResourceQuota);
                if let Err(position) = team.queues.binary_search(&local.spec.cluster_queue) {
                    team.queues
                        .insert(position, local.spec.cluster_queue.clone());
                }
            }
        }

        // A team has a quota only if each of its namespaces has a quota that no other team uses.
        let mut allowed: BTreeMap<&str, Option<i64>> = BTreeMap::new();
        for (namespace, names) in users {
            let own_quota = if names.len() == 1 {
                self.quota_of(namespace)
            } else {
                None
            };
            for name in names {
                let sum = allowed.entry(name).or_insert(Some(0));
                *sum = sum.zip(own_quota).map(|(a, b)| a + b);
            }
        }
        for (name, quota) in allowed {
            let team = teams.entry(name).or_default();
            team.quota = quota;
            team.quota_known = cluster.stores().knows(Kind::ResourceQuota);
        }
        teams
    }

    fn count(self, pod: &Pod, gpus: PodGpus, team: &mut Team) {
        if pod.node_name.is_empty() {
            team.pending += gpus.total();
            team.pending_pods += 1;
            return;
        }
        let node = self.cluster.index_of(&pod.node_name);
        let node = node.and_then(|index| self.cluster.node(index));
        if node.is_some_and(|node| node.hardware.divides_gpus()) {
            team.gpu_parts += gpus.whole;
        }
        team.gpus += gpus.whole;
        team.other_devices += gpus.parts;
    }

    fn team_of(self, namespace: &'a str) -> &'a str {
        let Some(key) = self.group_by else {
            return namespace;
        };
        let record = self
            .cluster
            .stores()
            .table::<Namespace>()
            .get("", namespace);
        record
            .and_then(|it| it.metadata.labels.value(key))
            .unwrap_or(UNLABELLED)
    }

    /// The sum, over GPU vendors, of the tightest ResourceQuota that covers all pods. `None` if there is none.
    fn quota_of(self, namespace: &str) -> Option<i64> {
        let tightest = |gpu: Resource| {
            let quotas = self
                .cluster
                .stores()
                .table::<ResourceQuota>()
                .within(namespace);
            let limits = quotas
                .filter(|it| !it.has_scopes())
                .flat_map(|it| &it.spec.hard.0);
            let of_gpus =
                limits.filter(|(key, _)| Measure::of(key.name()) == Measure::Requests(gpu.clone()));
            of_gpus.map(|(_, hard)| hard.units().min(MAX_QUOTA)).min()
        };
        let limits = accelerators::whole_gpus().filter_map(tightest);
        limits.reduce(|a, b| a + b)
    }
}
