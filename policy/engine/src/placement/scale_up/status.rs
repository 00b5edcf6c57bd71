//! Makes node groups from cluster-autoscaler's status ConfigMap. The status gives each group's
//! size, and the group's existing nodes show what a new node is like.
//!
//! Follows kubernetes/autoscaler, `cluster-autoscaler/clusterstate/api/types.go`.

use super::group::{Group, Limit, Source};
use super::new_node::{NewNode, ScaleUpUncertainty};
use super::{ScaleUpRequest, new_node};
use slotwise_cluster::Cluster;
use slotwise_cluster::conventions::NODE_GROUP_LABELS;
use slotwise_cluster::stores::autoscaler_status::NodeGroup;
use slotwise_cluster::stores::scaling::ConfigMap;

/// Returns the groups in the status, except for the groups that are already `described`.
pub fn groups(request: &ScaleUpRequest<'_>, described: &[Group]) -> Vec<Group> {
    let maps = request.destination.lister.all::<ConfigMap>();
    let listed = maps.flat_map(|map| &map.data.status.0.groups);
    let is_described = |group: &Group| {
        described.iter().any(|other| {
            other.name.name == group.name.name
                || group
                    .members
                    .first()
                    .is_some_and(|each| other.members.contains(each))
        })
    };
    listed
        .map(|listed| group(listed, request.cluster))
        .filter(|group| !is_described(group))
        .collect()
}

fn group(listed: &NodeGroup, cluster: &Cluster) -> Group {
    // On Google Cloud the name is a URL. With Cluster API it starts with a kind and a namespace.
    let name = listed.name.rsplit('/').next().unwrap_or_default();
    let members = members(name, cluster);
    let mut new_nodes = one_for_each_zone(&members, cluster);
    if listed.is_failing() {
        for new_node in &mut new_nodes {
            new_node.uncertainties.push(ScaleUpUncertainty::Failing);
        }
    }
    Group {
        name: Source::Status.named(name),
        limits: vec![Limit::of_nodes(listed.health.max_size, listed.health.size)],
        members,
        new_nodes,
    }
}

pub fn one_for_each_zone(members: &[usize], cluster: &Cluster) -> Vec<NewNode> {
    let zone = |index: &usize| cluster.node(*index)?.labels.value(new_node::ZONE);
    let mut sorted = members.to_vec();
    sorted.sort_by_cached_key(zone);
    sorted
        .chunk_by(|one, other| zone(one) == zone(other))
        .filter_map(|nodes| NewNode::like(new_node::typical(nodes, cluster)?, cluster))
        .collect()
}

fn members(name: &str, cluster: &Cluster) -> Vec<usize> {
    let prefix = match name.strip_suffix("-grp") {
        Some(stem) => format!("{stem}-"),
        None if name.ends_with("-vmss") => name.to_owned(),
        None => format!("{name}-"),
    };
    let named = new_node::named_after(&prefix, cluster);
    if !named.is_empty() {
        return named;
    }
    let by_label = |key: &&str| {
        let domains = cluster.domains(key);
        let fitting = domains.values().filter(|value| stands_for(name, value));
        Some(
            domains
                .nodes(fitting.max_by_key(|value| value.len())?)
                .to_vec(),
        )
    };
    NODE_GROUP_LABELS
        .iter()
        .find_map(by_label)
        .unwrap_or_default()
}

/// Whether `name` is the autoscaler's name for the group whose nodes have this label value.
fn stands_for(name: &str, label: &str) -> bool {
    // EKS adds a UUID, whose first part has eight digits.
    let is_id = |rest: &str| {
        rest.split('-').next().is_some_and(|first| first.len() == 8)
            && rest.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
    };
    name == label
        || name
            .strip_prefix(&format!("eks-{label}-"))
            .is_some_and(is_id)
        || name.contains(&format!("-nodegroup-{label}-NodeGroup-"))
}
