//! Who holds the quota that a queued workload waits for.

use super::{QuotaInUse, WorkloadName};
use slotwise_cluster::queue_index::{AdmittedWorkload, FlavorResource};
use slotwise_cluster::stores::queued_workloads::Workload;
use slotwise_cluster::{Cluster, Pod, Resource};
use slotwise_engine::kueue::{FlavorRejection, NodeId, RejectedFlavor, Snapshot};
use std::sync::Arc;

const NAMED_HOLDERS: usize = 3;

impl WorkloadName {
    pub fn of(workload: &Workload) -> WorkloadName {
        let metadata = &workload.metadata;
        let (kind, name) = match metadata.owners.as_slice() {
            [owner] => (owner.kind.clone(), owner.name.clone()),
            _ => ("Workload".to_owned(), metadata.name.clone()),
        };
        WorkloadName {
            kind,
            namespace: metadata.namespace.clone(),
            name,
        }
    }
}

/// The pods that have not ended, in order of namespace and name.
pub fn pods_of(workloads: &[Arc<AdmittedWorkload>], cluster: &Cluster) -> Vec<Arc<Pod>> {
    let mut pods: Vec<Arc<Pod>> = Vec::new();
    for AdmittedWorkload { workload, .. } in workloads.iter().map(Arc::as_ref) {
        let in_namespace = cluster.pods_in(&workload.metadata.namespace);
        pods.extend(
            in_namespace
                .filter(|pod| !pod.ended && workload.has_pod(pod))
                .cloned(),
        );
    }
    pods.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    pods
}

/// Names the holders of the scarcest resource. A device counts as scarcer than CPU or memory.
pub fn quota_in_use(
    snapshot: &Snapshot<'_>,
    queue: NodeId,
    rejections: Vec<RejectedFlavor>,
) -> QuotaInUse {
    let mut lacking: Vec<FlavorResource> = Vec::new();
    for rejected in &rejections {
        if let FlavorRejection::InUse { resource, .. } = &rejected.why {
            let (flavor, resource) = (rejected.flavor.as_str().into(), resource.clone());
            lacking.push(FlavorResource { flavor, resource });
        }
    }
    let resources = lacking.iter().map(|key| &key.resource);
    let resource: Option<Resource> = resources.min_by_key(|it| !it.is_extended()).cloned();
    lacking.retain(|key| Some(&key.resource) == resource.as_ref());

    let tree = &snapshot.tree;
    let mut holders: Vec<(&Workload, i64)> = Vec::new();
    for (id, _) in tree.queues() {
        // Another queue is in the way only while it borrows.
        if id != queue
            && (tree.root(id) != tree.root(queue) || tree.is_within_nominal(id, &lacking))
        {
            continue;
        }
        for admitted in snapshot.admitted(id) {
            let held = lacking
                .iter()
                .filter_map(|key| admitted.usage.quota_of(key));
            if let held @ 1.. = held.fold(0, i64::saturating_add) {
                holders.push((&admitted.workload, held));
            }
        }
    }
    holders.sort_by_key(|(_, held)| std::cmp::Reverse(*held));
    let named = holders.iter().take(NAMED_HOLDERS);
    QuotaInUse {
        rejections,
        resource,
        holders: named
            .map(|(workload, held)| (WorkloadName::of(workload), *held))
            .collect(),
        other_holders: holders.len().saturating_sub(NAMED_HOLDERS),
        ahead: 0,
        admitted_pods: 0,
    }
}
