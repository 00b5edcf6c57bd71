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

use slotwise_cluster::{Cluster, Resource};
use slotwise_document::{Span, YamlNode};
use slotwise_engine::Destination;
use slotwise_engine::counts::Slot;
use slotwise_engine::placement::Replicas;
use slotwise_engine::placement::rollout::Stall;
use slotwise_engine::scheduling::{PodInfo, Rejection};
use slotwise_frontends::admission::plugins::Mutation;
use slotwise_frontends::admission::quantities;
use slotwise_frontends::submission::{PodSet, Workload};

/// A pod set that advice is about: as it was written, and as the scheduler reads it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub workload: &'a Workload,
    pub set: &'a PodSet,
    /// All the sets that run at the same time, with this one.
    pub unit: &'a [Replicas<'a>],
    pub pod: &'a PodInfo,
    /// Set where the platform, and not the spec, asks for this resource.
    pub slot: Option<&'a Slot>,
    pub cluster: &'a Cluster,
    pub destination: Destination<'a>,
    pub mutations: &'a [Mutation],
    /// How many running pods its workload replaces.
    pub replaced: usize,
    pub stall: Option<Stall>,
}

/// A container's amount of one resource, as someone wrote it.
struct Written<'a> {
    amount: &'a YamlNode,
    /// The limit beside it, or null.
    limit: &'a YamlNode,
}

impl<'a> Subject<'a> {
    fn spec(self) -> &'a YamlNode {
        self.set.template.spec()
    }

    /// The line behind a cause, if there is one.
    fn span_of(self, cause: &Rejection<'_>) -> Span {
        let required = |path| {
            self.spec()
                .at(path)
                .get("requiredDuringSchedulingIgnoredDuringExecution")
                .span
        };
        match cause {
            Rejection::Resource(index) => {
                let written = self
                    .pod
                    .needs
                    .get(*index)
                    .and_then(|(resource, _)| self.request(resource));
                written.map_or(self.set.places.size, |written| written.amount.span)
            }
            Rejection::PodAffinity => required("affinity.podAffinity"),
            Rejection::PodAntiAffinity => required("affinity.podAntiAffinity"),
            Rejection::Spread(_) => self.spec().get("topologySpreadConstraints").span,
            Rejection::Volume(cause) => volumes::span_of(*cause, self),
            Rejection::Device(cause) => devices::span_of(*cause, self),
            Rejection::Kubelet(cause) => kubelet::span_of(*cause, self),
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
