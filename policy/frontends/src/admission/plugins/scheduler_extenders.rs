//! An assumption about resources that no node lists, and that a GPU-sharing scheduler extender assigns.
//!
//! This step is Slotwise's own.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Resource;
use slotwise_document::words;
use slotwise_engine::scheduling::PodInfo;

pub fn validate(template: &Template, pod: &PodInfo, admission: &mut Admission<'_>) {
    let requested = pod.pod.requests.iter().map(|(resource, _)| resource);
    let left_out: Vec<Resource> = requested
        .filter(|resource| pod.needs.iter().all(|(needed, _)| needed != resource))
        .collect();
    let Some(first) = left_out.first() else {
        return;
    };
    let names = words::list_of(left_out.iter().map(Resource::name), "and");
    let amounts = super::containers(template.spec())
        .map(|container| container.at("resources.limits").get(first.name()));
    let span = amounts.fold(slotwise_document::Span::NONE, |span, amount| {
        span.or(amount.span)
    });
    let condition = format!("the cluster's GPU-sharing extender finds room for the pod's {names}");
    let assumption = Assumption::new("scheduler", Impact::MayNotStart, condition).at(span);
    admission.assume(assumption.help(
        "No node lists this resource, so only the scheduler extender knows how much is free.",
    ));
}
