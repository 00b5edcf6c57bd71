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
    /// By a node's name.
    unaligned: Arc<HashMap<String, KubeletCause>>,
}

impl KubeletFit {
    pub fn new(candidate: &Candidate, view: &View<'_>) -> KubeletFit {
        if candidate.pod.requests.gpus() < 2
            && candidate.widest.iter().all(|(_, amount)| *amount < 2)
        {
            return KubeletFit::default();
        }
        let unaligned = view
            .catalog()
            .all::<NodeResourceTopology>()
            .filter_map(|topology| {
                Some((
                    topology.metadata.name.clone(),
                    spans_zones(candidate, topology)?,
                ))
            });
        KubeletFit {
            unaligned: Arc::new(unaligned.collect()),
        }
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(candidate: &Candidate, kind: Kind) -> bool {
        kind == Kind::NodeResourceTopology && candidate.widest.iter().any(|(_, amount)| *amount > 1)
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
        if !self.unaligned.is_empty() {
            out.extend(
                self.unaligned
                    .get(&machine.name)
                    .copied()
                    .map(Cause::Kubelet),
            );
        }
    }
}

/// NVIDIA's plugin gives one MPS share, and GKE's one time slice. For the others it is a setting that no object shows.
pub fn gives_only_one(machine: &Machine, resource: &Resource) -> bool {
    let is_on_gke = || machine.labels.value(GKE_SHARING_LABEL).is_some();
    match machine.hardware.part_of_a_gpu(resource) {
        Some(Sharing::Mps { .. }) => !is_on_gke(),
        Some(Sharing::TimeSlices { .. }) => is_on_gke(),
        Some(Sharing::Mig { .. }) | None => false,
    }
}

fn spans_zones(candidate: &Candidate, topology: &NodeResourceTopology) -> Option<KubeletCause> {
    if topology.alignment() != Some(Alignment::SingleZone) {
        return None;
    }
    let aligned = if topology.aligns_whole_pods() {
        &candidate.needs
    } else {
        &candidate.widest
    };
    let is_too_many = |(resource, amount): &&(Resource, i64)| {
        resource.is_extended()
            && topology
                .most_in_a_zone(resource)
                .is_some_and(|most| most < *amount)
    };
    let (resource, _) = aligned.iter().find(is_too_many)?;
    let position = candidate
        .needs
        .iter()
        .position(|(needed, _)| needed == resource);
    position.map(KubeletCause::SpansZones)
}
