//! Node groups that only a cloud's labels show. An autoscaler may or may not grow them.

use super::group::{Group, Source};
use super::karpenter::POOL_LABEL;
use super::{Demand, status};
use crate::scheduling::node_affinity;
use foldhash::HashSet;
use slotwise_cluster::conventions::NODE_GROUP_LABELS;
use slotwise_cluster::records::scaling::{ConfigMap, NodePool};

pub fn groups(demand: &Demand<'_>, described: &[Group]) -> Vec<Group> {
    let cluster = demand.cluster;
    let mut seen: HashSet<usize> = described
        .iter()
        .flat_map(|group| group.members.iter().copied())
        .collect();
    let mut groups = Vec::new();
    for key in NODE_GROUP_LABELS {
        let domains = cluster.domains(key);
        if domains.is_empty() || is_accounted_for(key, demand, described) {
            continue;
        }
        let mut names: Vec<&str> = domains.values().chain(selected(key, demand)).collect();
        names.sort_unstable();
        names.dedup();
        for name in names {
            let members = domains.nodes(name);
            let is_described = described.iter().any(|group| {
                let mut shapes = group.shapes.iter();
                shapes.any(|shape| shape.node.labels.value(key) == Some(name))
            });
            if is_described || members.iter().any(|index| seen.contains(index)) {
                continue;
            }
            seen.extend(members);
            groups.push(Group {
                name: Source::Label.named(name),
                limits: Vec::new(),
                members: members.to_vec(),
                shapes: status::one_for_each_zone(members, cluster),
            });
        }
    }
    groups
}

/// Whether the autoscaler behind this label has listed its groups, so that no other grows.
fn is_accounted_for(key: &str, demand: &Demand<'_>, described: &[Group]) -> bool {
    let lister = demand.destination.lister;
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

/// The groups that the pod asks for by name, which may have no nodes just now.
fn selected<'a>(key: &'a str, demand: &Demand<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let constraints = &demand.pod.constraints;
    let terms = node_affinity::required_terms(constraints).iter();
    let listed = terms
        .flat_map(|term| &term.match_expressions)
        .filter(move |each| each.key.text == key && each.operator == "In")
        .flat_map(|each| each.values.iter().map(String::as_str));
    listed.chain(constraints.node_selector.value(key))
}
