//! Makes node groups from the node templates in the settings.

use super::group::{Group, Limit, Source};
use super::new_node::NewNode;
use super::{ScaleUpRequest, daemons, new_node};
use crate::Destination;
use slotwise_api::NodeTemplate;
use slotwise_cluster::constraints::Taint;
use slotwise_cluster::{Quantity, Resource, Resources};

pub fn of_manager(destination: Destination<'_>) -> impl Iterator<Item = &NodeTemplate> {
    let templates = destination.settings.node_templates.iter();
    templates.filter(move |each| {
        each.manager
            .as_ref()
            .is_none_or(|name| name == destination.manager)
    })
}

pub fn groups(request: &ScaleUpRequest<'_>) -> Vec<Group> {
    of_manager(request.destination)
        .map(|template| group(template, request))
        .collect()
}

fn group(template: &NodeTemplate, request: &ScaleUpRequest<'_>) -> Group {
    let labels = template.labels.clone().unwrap_or_default();
    let members = new_node::labelled(&labels, request.cluster);
    let taints = template.taints.iter().flatten().map(|taint| Taint {
        is_startup: false,
        key: taint.key.clone(),
        value: taint.value.clone().unwrap_or_default(),
        effect: taint.effect.clone(),
    });
    let mut size = Resources::default();
    for (name, text) in &template.allocatable {
        let resource = Resource::new(name);
        let amount = Quantity::parse(text).map_or(0, |quantity| resource.amount(quantity));
        size.add(&resource, amount.max(0));
    }
    // cluster-autoscaler ignores the taints that a node has only while it starts.
    let taints = taints.filter(|taint| !taint.is_temporary()).collect();
    let sibling = new_node::typical(&members, request.cluster);
    let mut new_node = NewNode::new(labels, taints, size, request.daemons_like(sibling));
    new_node.assume_size(request, new_node::is_basic);
    let limit = template
        .max_nodes
        .map(|most| Limit::of_nodes(most, members.len() as i64));
    let new_nodes = match sibling {
        Some(_) => vec![new_node],
        None => daemons::allow_for_others(new_node, limit.as_ref(), request),
    };
    Group {
        name: Source::Template.named(&template.name),
        limits: limit.into_iter().collect(),
        members,
        new_nodes,
    }
}
