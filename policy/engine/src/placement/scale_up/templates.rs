//! Makes node groups from the node templates in the settings.

use super::group::{Group, Limit, Source};
use super::new_node::NewNode;
use super::{ScaleUpRequest, new_node};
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
    let usage = request.daemons_like(new_node::typical(&members, request.cluster));
    let mut new_node = NewNode::new(labels, taints.collect(), size, usage);
    new_node.assume_size(request, new_node::is_basic);
    let limit = |most| Limit::of_nodes(most, members.len() as i64);
    Group {
        name: Source::Template.named(&template.name),
        limits: template.max_nodes.map(limit).into_iter().collect(),
        members,
        new_nodes: vec![new_node],
    }
}
