//! What a kubelet refuses after the scheduler has bound the pod.

use super::{Candidate, Cause, View};
use crate::cluster::hardware::Sharing;
use crate::cluster::records::topology::{Alignment, NodeResourceTopology};
use crate::cluster::{Kind, Machine, Resource};
use foldhash::HashMap;
use std::sync::Arc;

pub const OS_LABEL: &str = "kubernetes.io/os";
const GKE_SHARING_LABEL: &str = "cloud.google.com/gke-gpu-sharing-strategy";

/// A number is a position in the candidate's `needs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KubeletCause {
    OtherSystem,
    /// The device plugin gives a container only one share of a GPU.
    SeveralShares,
    /// The node must find the devices in one NUMA zone, and none has so many.
    SpansZones(usize),
}

#[derive(Clone, Default)]
pub struct KubeletFit {
    /// By name, the nodes that must find a pod's devices in one NUMA zone.
    zoned: Arc<HashMap<String, Zoned>>,
}

struct Zoned {
    aligns_whole_pods: bool,
    /// For each of the candidate's `needs`, the most devices in a zone.
    most: Vec<Option<i64>>,
}

impl KubeletFit {
    pub fn new(candidate: &Candidate, view: &View<'_>) -> KubeletFit {
        if candidate.widest.is_empty() {
            return KubeletFit::default();
        }
        let zoned = |topology: &NodeResourceTopology| {
            let most = |(resource, _): &(Resource, i64)| {
                topology
                    .most_in_a_zone(resource)
                    .filter(|_| resource.is_extended())
            };
            let zoned = Zoned {
                aligns_whole_pods: topology.aligns_whole_pods(),
                most: candidate.needs.iter().map(most).collect(),
            };
            (topology.metadata.name.clone(), zoned)
        };
        let topologies = view.catalog().all::<NodeResourceTopology>();
        let strict =
            topologies.filter(|topology| topology.alignment() == Some(Alignment::SingleZone));
        KubeletFit {
            zoned: Arc::new(strict.map(zoned).collect()),
        }
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(candidate: &Candidate, kind: Kind) -> bool {
        kind == Kind::NodeResourceTopology && !candidate.widest.is_empty()
    }

    /// The most of one of the candidate's resources that the node gives one container.
    pub fn most_at_once(
        &self,
        candidate: &Candidate,
        resource: &Resource,
        machine: &Machine,
    ) -> i64 {
        if machine.hardware.sharing.is_some() && gives_only_one(machine, resource) {
            return 1;
        }
        let in_a_zone = self.zoned_on(machine).and_then(|zoned| {
            let position = candidate
                .needs
                .iter()
                .position(|(needed, _)| needed == resource)?;
            *zoned.most.get(position)?
        });
        in_a_zone.unwrap_or(i64::MAX)
    }

    fn zoned_on(&self, machine: &Machine) -> Option<&Zoned> {
        if self.zoned.is_empty() {
            return None;
        }
        self.zoned.get(&machine.name)
    }

    pub fn causes(&self, candidate: &Candidate, machine: &Machine, out: &mut Vec<Cause<'_>>) {
        if !candidate.os.is_empty()
            && machine
                .labels
                .value(OS_LABEL)
                .is_some_and(|os| os != candidate.os)
        {
            out.push(Cause::Kubelet(KubeletCause::OtherSystem));
        }
        if machine.hardware.sharing.is_some() {
            let is_refused = |(resource, amount): &(Resource, i64)| {
                *amount > 1 && gives_only_one(machine, resource)
            };
            if candidate.widest.iter().any(is_refused) {
                out.push(Cause::Kubelet(KubeletCause::SeveralShares));
            }
        }
        if let Some(position) = self
            .zoned_on(machine)
            .and_then(|zoned| zoned.first_excess(candidate))
        {
            out.push(Cause::Kubelet(KubeletCause::SpansZones(position)));
        }
    }
}

impl Zoned {
    fn first_excess(&self, candidate: &Candidate) -> Option<usize> {
        let aligned = if self.aligns_whole_pods {
            &candidate.needs
        } else {
            &candidate.widest
        };
        candidate
            .needs
            .iter()
            .zip(&self.most)
            .position(|((resource, _), most)| {
                most.is_some_and(|most| {
                    aligned
                        .iter()
                        .any(|(asked, amount)| asked == resource && *amount > most)
                })
            })
    }
}

/// NVIDIA's plugin gives one MPS share, and GKE's one time slice. For the others it is a setting that no object shows.
fn gives_only_one(machine: &Machine, resource: &Resource) -> bool {
    let is_on_gke = || machine.labels.value(GKE_SHARING_LABEL).is_some();
    match machine.hardware.part_of_a_gpu(resource) {
        Some(Sharing::Mps { .. }) => !is_on_gke(),
        Some(Sharing::TimeSlices { .. }) => is_on_gke(),
        Some(Sharing::Mig { .. }) | None => false,
    }
}
