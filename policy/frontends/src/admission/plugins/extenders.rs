//! Resources that no node lists, and that a GPU-sharing extender of the scheduler hands out.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Resource;
use slotwise_document::words;
use slotwise_engine::scheduling::PodInfo;

pub fn check(template: &Template, pod: &PodInfo, admission: &mut Admission<'_>) {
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
    let condition = format!("the cluster's GPU-sharing extender finds room for its {names}");
    let assumption = Assumption::new("scheduler", Impact::MayNotStart, condition).at(span);
    admission.assume(
        assumption
            .help("No node lists that resource, so only the extender knows how much is left."),
    );
}
