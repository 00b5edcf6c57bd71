//! Where every slot of one pool went.

use super::pools::{Summaries, ranked};
use foldhash::{HashMap, HashSet};
use slotwise_api::{Group, Holder, NodeSlots, PendingPod, PoolDetail, Slots};
use slotwise_cluster::{Cluster, Node, NodeUsage, Pod, Resource};
use slotwise_decide::pending;
use slotwise_decide::pools::overlap::Sharing;
use slotwise_decide::pools::{CountedPool, PoolState, SiteSnapshot, room, unusable};
use slotwise_document::words;
use slotwise_engine::counts::{Member, PoolCounts};
use slotwise_report as report;

/// `manager` is needed only if two pools have the name.
pub fn pool(
    site: SiteSnapshot<'_>,
    name: &str,
    manager: Option<&str>,
    group_by: Option<&str>,
) -> Option<PoolDetail> {
    let is_it = |(_, PoolState { definition, .. }): &(usize, &PoolState)| {
        definition.name == name && manager.is_none_or(|manager| manager == definition.manager)
    };
    let found: Vec<_> = site
        .pool_set
        .pools
        .iter()
        .enumerate()
        .filter(is_it)
        .collect();
    let [(index, state)] = found[..] else {
        return None;
    };
    let mut detail = PoolDetail {
        pool: Summaries::new(site).of(index, state),
        ..PoolDetail::default()
    };
    if let Some(pool) = site.agent_pool(state) {
        super::agents::add_detail(pool, &mut detail);
    }
    let Some(pool) = site.pool(index).filter(|pool| pool.counts.is_decided()) else {
        return Some(detail);
    };

    list_nodes(pool, group_by, &mut detail);
    if group_by.is_some() {
        detail.groups = groups(&detail.nodes);
    }
    let holders = || detail.holders.iter();
    detail.by_namespace = ranked(holders().map(|each| (each.namespace.as_str(), each.slots)));
    detail.by_user = ranked(holders().filter_map(|each| Some((each.user.as_deref()?, each.slots))));
    let stranding = detail.nodes.iter().filter(|node| node.slots.stranded > 0);
    detail.stranded = ranked(
        stranding.filter_map(|node| Some((node.cause.as_deref()?, node.slots.stranded as f64))),
    );
    detail.startable = room::startable(pool);
    detail.pending = pending_pods(site, pool);
    detail.overlap = Some(Sharing::new(site, &pool.definition.manager).of(pool));
    Some(detail)
}

fn list_nodes(
    CountedPool {
        counts, cluster, ..
    }: CountedPool<'_>,
    group_by: Option<&str>,
    detail: &mut PoolDetail,
) {
    let mut keys: HashSet<&str> = HashSet::default();
    for (index, node, usage) in cluster.nodes_with_usage() {
        let Some(member) = counts.member(index) else {
            continue;
        };
        keys.extend(node.labels.iter().map(|(key, _)| key));
        detail.nodes.push(NodeSlots {
            name: node.name.clone(),
            model: counts.device_model(node).map_or_else(
                || node.hardware.slot_name(&counts.slot.resource),
                str::to_owned,
            ),
            slots: member.slots,
            cause: unusable::of(counts, member, node, usage)
                .map(|it| report::site::waste::why_unusable(&it)),
            stranded_by: stranded_by(counts, member, node, usage, cluster),
            group: group_by
                .and_then(|key| node.labels.value(key))
                .map(str::to_owned),
        });
        let holding = usage
            .pods
            .iter()
            .filter(|pod| counts.slots_held_by(pod) > 0.0);
        detail
            .holders
            .extend(holding.map(|pod| holder(pod, counts.slots_held_by(pod), cluster)));
    }
    detail.label_keys = words::sorted(keys.into_iter())
        .into_iter()
        .map(str::to_owned)
        .collect();
}

fn stranded_by(
    counts: &PoolCounts,
    member: &Member,
    node: &Node,
    usage: &NodeUsage,
    cluster: &Cluster,
) -> Option<Vec<Holder>> {
    let culprits = unusable::culprits(counts, member, node, usage);
    let holders = culprits
        .iter()
        .map(|pod| holder(pod, counts.slots_held_by(pod), cluster));
    (!culprits.is_empty()).then(|| holders.collect())
}

pub fn holder(pod: &Pod, slots: f64, cluster: &Cluster) -> Holder {
    Holder {
        namespace: pod.namespace.clone(),
        pod: pod.name.clone(),
        user: pod.user().map(str::to_owned),
        node: pod.node_name.clone(),
        slots,
        other_devices: None,
        stuck: slotwise_decide::why::stuck_reason(pod, cluster),
        cpu: Some(Resource::CPU.number(pod.requests.get(&Resource::CPU))),
        memory: Some(Resource::MEMORY.number(pod.requests.get(&Resource::MEMORY))),
    }
}

/// In the order of their first nodes.
fn groups(nodes: &[NodeSlots]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut places: HashMap<Option<&str>, usize> = HashMap::default();
    for node in nodes {
        let place = *places.entry(node.group.as_deref()).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group {
                value: node.group.clone(),
                nodes: 0,
                slots: Slots::default(),
            });
        }
        if let Some(group) = groups.get_mut(place) {
            group.nodes += 1;
            group.slots.add(node.slots, 1);
        }
    }
    groups
}

/// By namespace and name.
fn pending_pods(site: SiteSnapshot<'_>, pool: CountedPool<'_>) -> Vec<PendingPod> {
    let mut pods = pending::of_cluster(
        site,
        &pool.definition.manager,
        pool.cluster,
        Some(pool.index),
    );
    pods.sort_by_key(|found| (&found.pod.namespace, &found.pod.name));
    let rows = pods.iter().map(|found| PendingPod {
        namespace: found.pod.namespace.clone(),
        name: found.pod.name.clone(),
        slots: pool.counts.slots_of(found.pod),
        reason: report::pending::summary(found.check.as_deref(), &found.decision),
    });
    rows.collect()
}
