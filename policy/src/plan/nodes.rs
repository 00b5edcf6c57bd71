//! The changes to the nodes themselves.

use crate::advice::plan as wording;
use crate::pools::SiteSnapshot;
use slotwise_api::{NewNodes, NodeChanges};
use slotwise_cluster::conventions::HOSTNAME_LABEL;
use slotwise_cluster::{Cluster, Kind, Labels, Node, Object, Pod, PodLifetime};
use slotwise_document::Findings;
use std::sync::Arc;

/// As many as Kubernetes supports in one cluster.
pub const MAX_ADDED: i64 = 5000;

/// The one cluster that has all the nodes that are named.
pub fn cluster_for<'a>(
    site: SiteSnapshot<'a>,
    changes: &NodeChanges,
) -> Result<(&'a str, &'a Cluster), Findings> {
    let models = changes.add.iter().map(|new| &new.like);
    let names: Vec<&str> = changes
        .drain
        .iter()
        .chain(&changes.remove)
        .chain(models)
        .map(String::as_str)
        .collect();
    let is_asked = |manager: &str| changes.manager.as_ref().is_none_or(|it| it == manager);
    let asked: Vec<(&str, &Cluster)> = site
        .clusters()
        .filter(|(manager, _)| is_asked(manager))
        .collect();
    if asked.is_empty() {
        return Err(wording::no_cluster(changes.manager.as_deref()).into());
    }
    let mut findings = Findings::default();
    for name in names
        .iter()
        .filter(|name| !asked.iter().any(|(_, it)| it.has_node(name)))
    {
        let known = asked.iter().flat_map(|(_, cluster)| cluster.nodes());
        findings.add(wording::unknown_node(name, known));
    }
    if findings.has_errors() {
        return Err(findings);
    }
    let mut having = asked
        .iter()
        .filter(|(_, it)| names.iter().all(|name| it.has_node(name)));
    match (having.next(), having.next()) {
        (Some(only), None) => Ok(*only),
        (Some(first), Some(_)) if names.is_empty() => Ok(*first),
        (Some(_), Some(_)) => Err(wording::in_several_clusters().into()),
        (None, _) => Err(wording::in_different_clusters().into()),
    }
}

/// Returns the new nodes' indexes.
pub fn add(all: &[NewNodes], cluster: &mut Cluster) -> Result<Vec<usize>, Findings> {
    if all.iter().map(|new| new.count).sum::<i64>() > MAX_ADDED {
        return Err(wording::too_many_nodes(MAX_ADDED).into());
    }
    let mut added = Vec::new();
    for NewNodes { count, like } in all {
        let host = cluster
            .index_of(like)
            .and_then(|index| cluster.node_infos().get(index));
        let Some((model, host)) = host.and_then(|host| Some((host.node_in_service()?, host)))
        else {
            continue;
        };
        let (model, daemons) = (model.clone(), host.permanent.pods.clone());
        for _ in 0..*count {
            // No real node's name has a space.
            let name = format!("new {} like {like}", added.len() + 1);
            cluster.put(Object::Node(twin_of(&model, &name)));
            for daemon in &daemons {
                cluster.put(Object::Pod(Pod {
                    name: format!("{} on {name}", daemon.name),
                    node_name: name.clone(),
                    ..Pod::clone(daemon)
                }));
            }
            added.extend(cluster.index_of(&name));
        }
    }
    Ok(added)
}

fn twin_of(model: &Node, name: &str) -> Node {
    let mut labels = Labels::default();
    for (key, value) in model.labels.iter() {
        // Drivers too label a node with its own name.
        let is_its_name = key == HOSTNAME_LABEL || (key.contains('/') && value == model.name);
        labels.push(key, if is_its_name { name } else { value });
    }
    Node {
        name: name.to_owned(),
        labels,
        ..model.clone()
    }
}

/// Cordons or deletes the nodes, and returns the pods that must find another.
pub fn take_out(changes: &NodeChanges, cluster: &mut Cluster) -> Vec<Arc<Pod>> {
    let mut evicted = Vec::new();
    let drained = changes.drain.iter().map(|name| (name, false));
    for (name, is_removed) in drained.chain(changes.remove.iter().map(|name| (name, true))) {
        let Some((node, usage)) = cluster
            .index_of(name)
            .and_then(|index| cluster.node_with_usage(index))
        else {
            continue;
        };
        let (mut node, pods) = (node.clone(), usage.pods.clone());
        for pod in pods
            .into_iter()
            .filter(|pod| is_removed || pod.lifetime == PodLifetime::Temporary)
        {
            cluster.delete(Kind::Pod, &pod.namespace, &pod.name);
            if pod.lifetime == PodLifetime::Temporary && !pod.terminating {
                evicted.push(pod);
            }
        }
        if is_removed {
            cluster.delete(Kind::Node, "", name);
        } else {
            node.cordoned = true;
            cluster.put(Object::Node(node));
        }
    }
    evicted
}
