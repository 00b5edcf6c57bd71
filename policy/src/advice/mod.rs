//! Typed causes to sentences and fixes. Nothing here decides anything.

pub mod agents;
pub mod attention;
pub mod causes;
pub mod clean_up;
pub mod devices;
pub mod doubts;
pub mod gpu_forms;
pub mod gpu_nodes;
pub mod kubelet;
mod mismatch;
pub mod notes;
mod obstacle;
pub mod offers;
pub mod pending;
pub mod plan;
pub mod pool_faults;
pub mod queue;
pub mod quota;
mod rollout;
pub mod scale_up;
pub mod verdict;
pub mod volumes;
mod waiting;
pub mod waste;

use crate::admission::gates::{Destination, Imposed};
use crate::admission::quantities;
use crate::cluster::{Cluster, Resource};
use crate::document::{Node, Span};
use crate::placement::Copies;
use crate::placement::rollout::Stall;
use crate::platforms::Slot;
use crate::scheduling::{Candidate, Cause};
use crate::submission::{PodSet, Workload};

/// A pod set that advice is about: as it was written, and as the scheduler reads it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub workload: &'a Workload,
    pub set: &'a PodSet,
    /// All the sets that run at the same time, with this one.
    pub unit: &'a [Copies<'a>],
    pub pod: &'a Candidate,
    /// Set where the platform, and not the spec, asks for this resource.
    pub slot: Option<&'a Slot>,
    pub cluster: &'a Cluster,
    pub to: Destination<'a>,
    pub imposed: &'a [Imposed],
    /// How many running pods its workload replaces.
    pub replaced: usize,
    pub stall: Option<Stall>,
}

/// A container's amount of one resource, as someone wrote it.
struct Written<'a> {
    amount: &'a Node,
    /// The limit beside it, or null.
    limit: &'a Node,
}

impl<'a> Subject<'a> {
    fn spec(self) -> &'a Node {
        self.set.template.spec()
    }

    /// The line behind a cause, if there is one.
    fn span_of(self, cause: &Cause<'_>) -> Span {
        let required = |path| {
            self.spec()
                .at(path)
                .get("requiredDuringSchedulingIgnoredDuringExecution")
                .span
        };
        match cause {
            Cause::Resource(index) => {
                let written = self
                    .pod
                    .needs
                    .get(*index)
                    .and_then(|(resource, _)| self.request(resource));
                written.map_or(self.set.places.size, |written| written.amount.span)
            }
            Cause::PodAffinity => required("affinity.podAffinity"),
            Cause::PodAntiAffinity => required("affinity.podAntiAffinity"),
            Cause::Spread(_) => self.spec().get("topologySpreadConstraints").span,
            Cause::Volume(cause) => volumes::span_of(*cause, self),
            Cause::Device(cause) => devices::span_of(*cause, self),
            Cause::Kubelet(cause) => kubelet::span_of(*cause, self),
            _ => Span::NONE,
        }
    }

    /// The largest amount of the resource in the pod, if someone wrote it.
    fn request(self, resource: &Resource) -> Option<Written<'a>> {
        let spec = self.spec();
        let containers = spec
            .get("initContainers")
            .items()
            .iter()
            .chain(spec.get("containers").items());
        let written = containers.chain([spec]).map(|holder| {
            let request = holder.at("resources.requests").get(resource.name());
            let limit = holder.at("resources.limits").get(resource.name());
            Written {
                amount: if request.is_null() { limit } else { request },
                limit,
            }
        });
        written
            .filter(|written| !written.amount.is_null())
            .max_by_key(|written| quantities::of(written.amount))
            .filter(|written| written.amount.span.is_written())
    }
}
