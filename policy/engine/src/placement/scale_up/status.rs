//! Makes node groups from cluster-autoscaler's status ConfigMap. The status gives each group's
//! size. A working node of the group shows what a new node is like, or else a template does.
//!
//! Follows kubernetes/autoscaler, `cluster-autoscaler/clusterstate/api/types.go` and
//! `processors/nodeinfosprovider/mixed_nodeinfos_processor.go`.

use super::group::{Group, Limit, Source};
use super::new_node::{NewNode, ScaleUpUncertainty};
use super::{ScaleUpRequest, new_node, templates};
use slotwise_cluster::Cluster;
use slotwise_cluster::conventions::NODE_GROUP_LABELS;
use slotwise_cluster::stores::autoscaler_status::NodeGroup;
use slotwise_cluster::stores::scaling::ConfigMap;

/// Returns the groups in the status, except for the groups that are already `described`, and the
/// templates that describe none of the status's groups.
pub fn with_templates(request: &ScaleUpRequest<'_>, described: &[Group]) -> Vec<Group> {
    let cluster = request.cluster;
    let mut templates = templates::groups(request);
    let (mut groups, mut used_templates) = (Vec::new(), Vec::new());
    for map in request.destination.lister.all::<ConfigMap>() {
        let status = &map.data.status.0;
        for listed in &status.groups {
            // On Google Cloud the name is a URL. With Cluster API it starts with a kind and a namespace.
            let name = listed.name.rsplit('/').next().unwrap_or_default();
            let members = members(name, cluster);
            if find_same(name, &members, described).is_some() {
                continue;
            }
            let template = find_same(name, &members, &templates);
            used_templates.extend(template.map(|template| template.name.clone()));
            let mut group = group(name, listed, members, template, cluster);
            if listed.is_failing() || status.is_cluster_unhealthy() {
                for new_node in &mut group.new_nodes {
                    new_node.uncertainties.push(ScaleUpUncertainty::Failing);
                }
            }
            groups.push(group);
        }
    }
    templates.retain(|template| !used_templates.contains(&template.name));
    templates.extend(groups);
    templates
}

/// Finds another description of the group that has this name and these nodes.
fn find_same<'g>(name: &str, members: &[usize], others: &'g [Group]) -> Option<&'g Group> {
    let has_its_name = |other: &&Group| stands_for(name, &other.name.name);
    let has_its_nodes = |other: &&Group| {
        let first = members.first();
        first.is_some_and(|index| other.members.contains(index))
    };
    let by_name = others.iter().find(has_its_name);
    by_name.or_else(|| others.iter().find(has_its_nodes))
}

fn group(
    name: &str,
    listed: &NodeGroup,
    mut members: Vec<usize>,
    template: Option<&Group>,
    cluster: &Cluster,
) -> Group {
    if let Some(template) = template
        && members.is_empty()
        && listed.health.size > 0
    {
        members.clone_from(&template.members);
    }
    let is_working = |index: &usize| new_node::is_working(*index, cluster);
    let new_nodes = match template {
        Some(template) if !members.iter().any(is_working) => template.new_nodes.clone(),
        _ => one_for_each_zone(&members, cluster),
    };
    // The nodes that are on their way count in the group's size, but still have room for pods.
    let size = if listed.is_growing() {
        listed.health.size.min(members.len() as i64)
    } else {
        listed.health.size
    };
    Group {
        name: Source::Status.named(name),
        limits: vec![Limit::of_nodes(listed.health.max_size, size)],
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
