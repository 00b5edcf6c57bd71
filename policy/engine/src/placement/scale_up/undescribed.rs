//! Makes node groups from a cloud provider's node labels alone. It is not known whether an
//! autoscaler grows these groups.

use super::group::{Group, Source};
use super::karpenter::POOL_LABEL;
use super::{ScaleUpRequest, status};
use crate::scheduling::node_affinity;
use foldhash::HashSet;
use slotwise_cluster::conventions::NODE_GROUP_LABELS;
use slotwise_cluster::stores::scaling::{ConfigMap, NodePool};

pub fn groups(request: &ScaleUpRequest<'_>, described: &[Group]) -> Vec<Group> {
    let cluster = request.cluster;
    let mut seen: HashSet<usize> = described
        .iter()
        .flat_map(|group| group.members.iter().copied())
        .collect();
    let mut groups = Vec::new();
    for key in NODE_GROUP_LABELS {
        let domains = cluster.domains(key);
        if domains.is_empty() || is_accounted_for(key, request, described) {
            continue;
        }
        let mut names: Vec<&str> = domains.values().chain(selected(key, request)).collect();
        names.sort_unstable();
        names.dedup();
        for name in names {
            let members = domains.nodes(name);
            let is_described = described.iter().any(|group| {
                let mut new_nodes = group.new_nodes.iter();
                new_nodes.any(|new_node| new_node.node.labels.value(key) == Some(name))
            });
            if is_described || members.iter().any(|index| seen.contains(index)) {
                continue;
            }
            seen.extend(members);
            groups.push(Group {
                name: Source::Label.named(name),
                limits: Vec::new(),
                members: members.to_vec(),
                new_nodes: status::one_for_each_zone(members, cluster),
            });
        }
    }
    groups
}

/// Whether the autoscaler that uses this label has listed all of its groups, so that no other group
/// can grow.
fn is_accounted_for(key: &str, request: &ScaleUpRequest<'_>, described: &[Group]) -> bool {
    let lister = request.destination.lister;
    if key == POOL_LABEL {
        return lister.knows::<NodePool>();
    }
    let is_unmatched = |group: &Group| {
        group.name.source == Source::Status
            && group.members.is_empty()
            && group.limits.iter().any(|limit| limit.used > 0)
    };
    lister.all::<ConfigMap>().next().is_some() && !described.iter().any(is_unmatched)
}

/// Returns the names of the groups that the pod selects. Such a group may have no nodes at the
/// moment.
fn selected<'a>(
    key: &'a str,
    request: &ScaleUpRequest<'a>,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let constraints = &request.pod.constraints;
    let terms = node_affinity::required_terms(constraints).iter();
    let listed = terms
        .flat_map(|term| &term.match_expressions)
        .filter(move |each| each.key.text == key && each.operator == "In")
        .flat_map(|each| each.values.iter().map(String::as_str));
    listed.chain(constraints.node_selector.value(key))
}
