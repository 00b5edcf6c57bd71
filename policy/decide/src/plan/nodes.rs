//! Adds, cordons and deletes the nodes of a plan.

use super::PlanError;
use crate::pools::SiteSnapshot;
use slotwise_api::{NewNodes, NodeChanges};
use slotwise_cluster::conventions::HOSTNAME_LABEL;
use slotwise_cluster::{Cluster, Kind, Labels, Node, Object, Pod, PodLifetime};
use slotwise_document::words;
use std::sync::Arc;

/// As many as Kubernetes supports in one cluster.
const MAX_ADDED: i64 = 5000;
/// The most unknown names that are reported. Each costs a pass over all nodes.
const MAX_UNKNOWN: usize = 500;

/// The one cluster that has all the nodes that are named.
pub fn cluster_for<'a>(
    site: SiteSnapshot<'a>,
    changes: &NodeChanges,
) -> Result<(&'a str, &'a Cluster), PlanError> {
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
        return Err(PlanError::NoCluster {
            manager: changes.manager.clone(),
        });
    }
    let mut unknown: Vec<(String, Option<String>)> = Vec::new();
    for name in &names {
        let is_known = asked.iter().any(|(_, cluster)| cluster.has_node(name));
        if !is_known && unknown.len() < MAX_UNKNOWN {
            let nodes = asked.iter().flat_map(|(_, cluster)| cluster.nodes());
            let known: Vec<&str> = nodes.map(|node| node.name.as_str()).collect();
            unknown.push((
                (*name).to_owned(),
                words::nearest(name, &known).map(str::to_owned),
            ));
        }
    }
    if !unknown.is_empty() {
        return Err(PlanError::UnknownNodes(unknown));
    }
    let mut having = asked
        .iter()
        .filter(|(_, it)| names.iter().all(|name| it.has_node(name)));
    match (having.next(), having.next()) {
        (Some(only), None) => Ok(*only),
        (Some(first), Some(_)) if names.is_empty() => Ok(*first),
        (Some(_), Some(_)) => Err(PlanError::NodesInSeveralClusters),
        (None, _) => Err(PlanError::NodesInDifferentClusters),
    }
}

/// Returns the new nodes' indexes.
pub fn add(all: &[NewNodes], cluster: &mut Cluster) -> Result<Vec<usize>, PlanError> {
    if all.iter().map(|new| new.count).sum::<i64>() > MAX_ADDED {
        return Err(PlanError::TooManyNewNodes { limit: MAX_ADDED });
    }
    let mut added = Vec::new();
    for NewNodes { count, like } in all {
        let node_info = cluster
            .index_of(like)
            .and_then(|index| cluster.node_infos().get(index));
        let Some((model, node_info)) =
            node_info.and_then(|node_info| Some((node_info.node_in_service()?, node_info)))
        else {
            continue;
        };
        let (model, daemons) = (model.clone(), node_info.permanent.pods.clone());
        for _ in 0..*count {
            // No real node's name has a space.
            let name = format!("copy {} of {like}", added.len() + 1);
            cluster.put(Object::Node(copy_of(&model, &name)));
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

fn copy_of(model: &Node, name: &str) -> Node {
    let mut labels = Labels::default();
    for (key, value) in model.labels.iter() {
        // Drivers also label a node with its own name.
        let is_its_name = key == HOSTNAME_LABEL || (key.contains('/') && value == model.name);
        labels.push(key, if is_its_name { name } else { value });
    }
    Node {
        name: name.to_owned(),
        labels,
        ..model.clone()
    }
}

/// Cordons or deletes the nodes, and returns the pods that must find another node.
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
