//! Why a pool's Pending pods have no node.

use super::CountedPool;
use slotwise_cluster::{Pod, conventions};
use slotwise_engine::placement::{Diagnosis, RejectionCount};
use slotwise_engine::scheduling::{ClusterView, Filters, PodInfo};

/// Each Pending pod that is unlike those before it costs a pass over the pool's nodes.
pub const MAX_TRIED: usize = 200;

#[derive(Clone)]
pub enum Holdup<'a> {
    Gated,
    Refused(Vec<RejectionCount<'a>>),
    /// This many nodes would take it.
    HasRoom(usize),
    /// `MAX_TRIED` others came first.
    NotTried,
}

/// The pods that name the pool, or that name none and ask for slots on its nodes, by namespace and name.
pub fn find(pool: CountedPool<'_>) -> Vec<(&Pod, Holdup<'_>)> {
    let is_asking = |pod: &&Pod| match named_pool(pod) {
        Some(name) => name == pool.definition.name,
        None => pool.counts.slots_of(pod) > 0.0,
    };
    let mut waiting: Vec<&Pod> = pool.cluster.pending().filter(is_asking).collect();
    waiting.sort_by_key(|pod| (&pod.namespace, &pod.name));

    let mut tried: Vec<(&Pod, Option<Holdup<'_>>)> = Vec::new();
    let mut found = Vec::new();
    for pod in waiting {
        let holdup = match tried.iter().find(|(other, _)| are_alike(other, pod)) {
            Some((_, holdup)) => holdup.clone(),
            None if tried.len() == MAX_TRIED => Some(Holdup::NotTried),
            None => {
                let holdup = holdup_of(pod, pool);
                tried.push((pod, holdup.clone()));
                holdup
            }
        };
        found.extend(holdup.map(|holdup| (pod, holdup)));
    }
    found
}

fn named_pool(pod: &Pod) -> Option<&str> {
    pod.labels.value(conventions::POOL_LABEL)
}

fn are_alike(a: &Pod, b: &Pod) -> bool {
    a.requests == b.requests
        && a.constraints == b.constraints
        && (&a.namespace, a.priority, &a.nominated_node)
            == (&b.namespace, b.priority, &b.nominated_node)
        && (&a.mounts, &a.device_claims) == (&b.mounts, &b.device_claims)
        && a.ports == b.ports
        && a.pod_anti_affinity == b.pod_anti_affinity
        && a.device_claims == b.device_claims
        && named_pool(a) == named_pool(b)
}

/// `None` if the pod is not meant for the pool's nodes.
fn holdup_of<'a>(pod: &Pod, pool: CountedPool<'a>) -> Option<Holdup<'a>> {
    let names_the_pool = named_pool(pod).is_some();
    let needs_no_member = pool.counts.members.is_empty() || pool.counts.slots_of(pod) == 0.0;
    let among: Vec<usize> = if names_the_pool && needs_no_member {
        pool.cluster.indexes().to_vec()
    } else {
        pool.counts.indexes().collect()
    };
    let (pod, view) = (
        PodInfo::admitted(pod.clone()),
        ClusterView::now(pool.cluster),
    );
    let diagnosis = Diagnosis::new(
        &pod,
        &Filters::new(&pod, &view),
        &view,
        among.iter().copied(),
    );
    let meant = diagnosis
        .rejected
        .iter()
        .filter(|group| group.matches_the_pod());
    let meant: Vec<usize> = meant
        .flat_map(|group| group.nodes.iter().copied())
        .collect();
    if diagnosis.passed.is_empty() && meant.is_empty() && !names_the_pool {
        return None;
    }
    Some(match diagnosis.passed.len() {
        _ if pod.constraints.gated => Holdup::Gated,
        0 if meant.is_empty() => Holdup::Refused(diagnosis.rejections_on(&among)),
        0 => Holdup::Refused(diagnosis.rejections_on(&meant)),
        nodes => Holdup::HasRoom(nodes),
    })
}
