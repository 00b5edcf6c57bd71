//! Resources that no node lists, and that a GPU-sharing extender of the scheduler hands out.

use super::{Admission, Destination};
use crate::assumption::{Assumption, Bearing};
use crate::cluster::{Cluster, Resource};
use crate::document::words;
use crate::scheduling::Candidate;
use crate::submission::Template;

/// Such as `nvidia.com/gpumem`, `nvidia.com/gpucores` and `volcano.sh/vgpu-memory`.
fn is_part_of_a_device(resource: &Resource) -> bool {
    let name = resource.name().rsplit('/').next().unwrap_or_default();
    resource.is_extended()
        && ["mem", "core", "priority"]
            .iter()
            .any(|part| name.contains(part))
}

fn is_handed_out(resource: &Resource, cluster: &Cluster) -> bool {
    is_part_of_a_device(resource)
        && cluster
            .machines()
            .any(|machine| machine.hardware.has_extender)
        && cluster
            .machines()
            .all(|machine| machine.allocatable.get(resource) == 0)
}

/// The scheduler is set up to ignore them.
pub fn leave_out(pod: &mut Candidate, to: Destination<'_>) {
    if let Some(cluster) = to.cluster {
        pod.needs
            .retain(|(resource, _)| !is_handed_out(resource, cluster));
    }
}

pub fn check(template: &Template, pod: &Candidate, admission: &mut Admission<'_>) {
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
    let span = amounts.fold(crate::document::Span::NONE, |span, amount| {
        span.or(amount.span)
    });
    let condition = format!("the cluster's GPU-sharing extender finds room for its {names}");
    let assumption = Assumption::new("scheduler", Bearing::Stops, condition).at(span);
    admission.assume(
        assumption
            .help("No node lists that resource, so only the extender knows how much is left."),
    );
}
