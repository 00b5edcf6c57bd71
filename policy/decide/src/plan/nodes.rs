//! Finds the nodes that a plan names, and copies nodes.

use super::PlanError;
use crate::pools::SiteSnapshot;
use crate::selector::Selector;
use slotwise_api::{NewNodes, NodeChanges};
use slotwise_cluster::conventions::HOSTNAME_LABEL;
use slotwise_cluster::{Cluster, Labels, Node, Pod};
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
        .chain(&changes.uncordon)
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
    let mut having = asked;
    having.retain(|(_, it)| names.iter().all(|name| it.has_node(name)));
    let first = *having.first().ok_or(PlanError::NodesInDifferentClusters)?;
    if names.is_empty() {
        having.retain(|(_, it)| to_drain(changes, it).is_ok_and(|nodes| !nodes.is_empty()));
    }
    match having.as_slice() {
        [] => Ok(first),
        [only] => Ok(*only),
        _ => Err(PlanError::NodesInSeveralClusters),
    }
}

/// The nodes to drain or remove, in order of name.
pub fn to_drain(changes: &NodeChanges, cluster: &Cluster) -> Result<Vec<String>, PlanError> {
    if changes.rolling && !(changes.add.is_empty() && changes.remove.is_empty()) {
        return Err(PlanError::RollingWithAddOrRemove);
    }
    let mut names = [changes.drain.as_slice(), &changes.remove].concat();
    let named = names.len();
    if let Some(text) = &changes.selector {
        let selector = Selector::parse(text).map_err(PlanError::InvalidSelector)?;
        let selected = cluster
            .nodes()
            .filter(|node| selector.matches(&node.labels));
        names.extend(selected.map(|node| node.name.clone()));
        if selector.is_empty() || names.len() == named {
            return Err(PlanError::NothingSelected(text.clone()));
        }
    } else if changes.rolling && named == 0 {
        let inventory = cluster.inventory();
        let with_gpus = cluster
            .nodes()
            .filter(|node| node.is_gpu_node() || inventory.has_gpu_on(&node.name));
        names.extend(with_gpus.map(|node| node.name.clone()));
        if names.is_empty() {
            return Err(PlanError::NoGpuNodes);
        }
    }
    names.sort();
    names.dedup();
    match changes
        .uncordon
        .iter()
        .find(|name| names.binary_search(name).is_ok())
    {
        Some(name) if !changes.rolling => Err(PlanError::DrainedAndUncordoned(name.clone())),
        _ => Ok(names),
    }
}

pub fn pods_on<'a>(
    nodes: &'a [String],
    cluster: &'a Cluster,
) -> impl Iterator<Item = &'a Arc<Pod>> {
    let usages = nodes
        .iter()
        .filter_map(|name| cluster.node_with_usage(cluster.index_of(name)?));
    usages.flat_map(|(_, usage)| &usage.pods)
}

/// A new node, with the pods that run on it from the start.
type NodeWithDaemons = (Node, Vec<Arc<Pod>>);

pub fn copies(all: &[NewNodes], cluster: &Cluster) -> Result<Vec<NodeWithDaemons>, PlanError> {
    if all.iter().map(|new| new.count).sum::<i64>() > MAX_ADDED {
        return Err(PlanError::TooManyNewNodes { limit: MAX_ADDED });
    }
    let mut added = Vec::new();
    for NewNodes { count, like } in all {
        if let Some(node_info) = cluster
            .index_of(like)
            .and_then(|index| cluster.node_infos().get(index))
            && let Some(model) = node_info.node_in_service()
        {
            for _ in 0..*count {
                // No real node's name has a space.
                let name = format!("copy {} of {like}", added.len() + 1);
                added.push((copy_of(model, &name), node_info.permanent.pods.clone()));
            }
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
