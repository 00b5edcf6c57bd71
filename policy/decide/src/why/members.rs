//! Groups pods, controllers and Kueue's Workloads under their top owners.

use super::query::Query;
use slotwise_api::WorkloadName;
use slotwise_cluster::stores::controllers::Controller;
use slotwise_cluster::stores::queued_workloads::Workload;
use slotwise_cluster::{Cluster, Kind, Pod};
use std::collections::BTreeMap;

/// Owners may form a loop, so a chain of them is cut at this length.
const MAX_OWNERS: usize = 8;

/// A kind and a name.
type Link<'a> = (&'a str, &'a str);

/// The objects that make up one workload.
#[derive(Default)]
pub struct Members<'a> {
    pub namespace: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    /// In order of name.
    pub pods: Vec<&'a Pod>,
    pub controllers: Vec<(Kind, &'a Controller)>,
    pub queued: Vec<&'a Workload>,
}

impl Members<'_> {
    pub fn id(&self, manager: &str) -> WorkloadName {
        WorkloadName {
            manager: manager.to_owned(),
            namespace: self.namespace.to_owned(),
            kind: self.kind.to_owned(),
            name: self.name.to_owned(),
        }
    }

    /// The runs of a CronJob that have ended say nothing about it, once it has a newer run.
    fn drop_earlier_runs(&mut self) {
        let jobs = self.controllers.iter().map(|(_, job)| *job);
        let newest = jobs.max_by_key(|&job| (&job.metadata.created_at, &job.metadata.name));
        let mut earlier: Vec<&str> = Vec::new();
        self.controllers.retain(|&(_, job)| {
            let has_ended = job.has_completed() || job.failure().is_some();
            let is_earlier = has_ended && newest.is_some_and(|it| !std::ptr::eq(it, job));
            if is_earlier {
                earlier.push(&job.metadata.name);
            }
            !is_earlier
        });
        self.pods.retain(|pod| {
            let owner = pod.owner.as_ref();
            owner.is_none_or(|it| !earlier.contains(&it.name()))
        });
    }
}

struct Groups<'a, 'q> {
    cluster: &'a Cluster,
    query: &'q Query<'q>,
    by_name: BTreeMap<(&'a str, &'a str, &'a str), Members<'a>>,
}

impl<'a> Groups<'a, '_> {
    /// The group of the object's highest owner that the query names, which may be the object itself.
    fn of(&mut self, namespace: &'a str, object: Link<'a>) -> Option<&mut Members<'a>> {
        let cluster = self.cluster;
        let namespace = if namespace.is_empty() {
            "default"
        } else {
            namespace
        };
        let chain = std::iter::successors(Some(object), |link| owner_of(cluster, namespace, *link));
        let named = chain
            .take(MAX_OWNERS)
            .filter(|(kind, name)| self.query.names(kind, name));
        let (kind, name) = named.last()?;
        let group = self.by_name.entry((namespace, name, kind));
        Some(group.or_insert_with(|| Members {
            namespace,
            kind,
            name,
            ..Members::default()
        }))
    }
}

fn owner_of<'a>(cluster: &'a Cluster, namespace: &str, (kind, name): Link<'a>) -> Option<Link<'a>> {
    if kind == "Pod" {
        let owner = cluster.pod(namespace, name)?.owner.as_ref()?;
        // A static pod is owned by its node, and an older snapshot has no names of owners.
        let is_workload = owner.kind() != "Node" && !owner.name().is_empty();
        return is_workload.then(|| (owner.kind(), owner.name()));
    }
    let owner = cluster
        .stores()
        .controller(kind, namespace, name)?
        .owner()?;
    Some((&owner.kind, &owner.name))
}

/// The kind and the name of the pod's top owner, which may be the pod itself.
pub fn workload_of<'a>(cluster: &'a Cluster, pod: &'a Pod) -> Link<'a> {
    let own = ("Pod", pod.name.as_str());
    let chain = std::iter::successors(Some(own), |link| owner_of(cluster, &pod.namespace, *link));
    unseen_deployment(cluster, pod)
        .or(chain.take(MAX_OWNERS).last())
        .unwrap_or(own)
}

/// The Deployment of a pod whose ReplicaSet is not loaded. A Deployment names a ReplicaSet after itself and a hash.
fn unseen_deployment<'a>(cluster: &Cluster, pod: &'a Pod) -> Option<Link<'a>> {
    let owner = pod.owner.as_ref().filter(|it| it.kind() == "ReplicaSet")?;
    let stores = cluster.stores();
    let replica_set = stores.controller(owner.kind(), &pod.namespace, owner.name());
    if replica_set.is_some() {
        return None;
    }
    let hash = pod.labels.value("pod-template-hash")?;
    let name = owner.name().strip_suffix(hash)?.strip_suffix('-')?;
    Some(("Deployment", name))
}

/// In order of namespace and name.
pub fn find<'a>(cluster: &'a Cluster, query: &Query<'_>) -> Vec<Members<'a>> {
    let mut groups = Groups {
        cluster,
        query,
        by_name: BTreeMap::new(),
    };
    let table = cluster.stores().table::<Workload>();
    let (pods, queued): (Vec<&Pod>, Vec<&Workload>) = match query.namespace {
        Some(namespace) => (
            cluster.pods_in(namespace).map(|pod| &**pod).collect(),
            table.within(namespace).collect(),
        ),
        None => (
            cluster.pods().map(|pod| &**pod).collect(),
            table.iter().collect(),
        ),
    };
    for pod in pods {
        if let Some(deployment) = unseen_deployment(cluster, pod)
            && let Some(group) = groups.of(&pod.namespace, deployment)
        {
            group.pods.push(pod);
        } else if let Some(group) = groups.of(&pod.namespace, ("Pod", &pod.name)) {
            group.pods.push(pod);
        }
    }
    for (kind, controller) in cluster.stores().controllers(query.namespace) {
        let metadata = &controller.metadata;
        if let Some(group) = groups.of(&metadata.namespace, (kind.name(), &metadata.name)) {
            group.controllers.push((kind, controller));
        }
    }
    for workload in queued {
        let metadata = &workload.metadata;
        let mut owners: Vec<Link<'_>> = Vec::new();
        for owner in &metadata.owners {
            owners.push((&owner.kind, &owner.name));
        }
        if owners.is_empty() {
            owners.push(("Workload", &metadata.name));
        }
        for owner in owners {
            // Each pod of a pod group owns the same Workload.
            if let Some(group) = groups.of(&metadata.namespace, owner)
                && group
                    .queued
                    .last()
                    .is_none_or(|it| !std::ptr::eq(*it, workload))
            {
                group.queued.push(workload);
            }
        }
    }
    let mut all: Vec<Members<'a>> = groups.by_name.into_values().collect();
    all.retain(|members| {
        let of_pods = members.pods.iter().map(|pod| &pod.labels);
        let of_controllers = members
            .controllers
            .iter()
            .map(|(_, it)| &it.metadata.labels);
        let mut labels = of_pods.chain(of_controllers);
        query.selector.is_empty() || labels.any(|it| query.selector.matches(it))
    });
    for members in &mut all {
        members.pods.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        if members.kind == "CronJob" {
            members.drop_earlier_runs();
        }
    }
    all
}
