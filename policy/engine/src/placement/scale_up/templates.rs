//! The node templates in the settings.

use super::group::{Group, Limit, Source};
use super::shape::Shape;
use super::{Demand, shape};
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

pub fn groups(demand: &Demand<'_>) -> Vec<Group> {
    of_manager(demand.destination)
        .map(|template| group(template, demand))
        .collect()
}

fn group(template: &NodeTemplate, demand: &Demand<'_>) -> Group {
    let labels = template.labels.clone().unwrap_or_default();
    let members = shape::labelled(&labels, demand.cluster);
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
    let usage = demand.daemons_like(shape::typical(&members, demand.cluster));
    let mut shape = Shape::new(labels, taints.collect(), size, usage);
    shape.assume_size(demand, shape::is_basic);
    let limit = |most| Limit::of_nodes(most, members.len() as i64);
    Group {
        name: Source::Template.named(&template.name),
        limits: template.max_nodes.map(limit).into_iter().collect(),
        members,
        shapes: vec![shape],
    }
}
