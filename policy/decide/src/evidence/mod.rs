//! From the engine's placement of one pod set to the causes, assumptions and notes of its decision.

mod assumptions;
mod devices;
mod gpus;
mod kubelet;
mod kueue;
mod missing_devices;
mod never;
pub mod nodes;
mod notes;
pub mod quota;
mod scale_up;
pub mod unmatched;
mod volumes;
mod waits;

use crate::Decision;
use crate::assumption::Assumption;
use crate::cause::{Cause, Unknown};
use crate::kueue::QueueDecision;
use crate::node_reason::NodeReason;
use crate::note::PodSetNote;
use slotwise_api::Blocker;
use slotwise_cluster::{Cluster, Node, Pod};
use slotwise_document::{Span, YamlNode};
use slotwise_engine::Destination;
use slotwise_engine::counts::Slot;
use slotwise_engine::kueue::AssignedDomain;
use slotwise_engine::placement::rollout::RolloutStall;
use slotwise_engine::placement::{Outcome, Placement};
use slotwise_engine::scheduling::kubelet::KubeletRejection;
use slotwise_engine::scheduling::{Capacity, PodInfo, Rejection};
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::submission::{PodSet, Workload};
use std::sync::Arc;

/// One pod set after placement: as the user wrote it, as the scheduler reads it, and what the engine found.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub workload: &'a Workload,
    pub set: &'a PodSet,
    pub pod: &'a PodInfo,
    pub admission: &'a Admission<'a>,
    /// The resource that a platform requests for each slot, as Determined does. `None` for a manifest.
    pub slot: Option<&'a Slot>,
    pub cluster: &'a Cluster,
    pub destination: Destination<'a>,
    /// How many running pods the workload replaces.
    pub replaced_pods: usize,
    /// The running pods that end before these pods start.
    pub leaving: &'a [Arc<Pod>],
    pub queue: Option<&'a QueueDecision>,
    /// Where Kueue's topology-aware scheduling puts the pods.
    pub domains: &'a [AssignedDomain],
    pub stall: Option<RolloutStall>,
    pub placement: &'a Placement<'a>,
}

impl<'a> Placed<'a> {
    pub fn decide(self) -> (Decision, Vec<PodSetNote>) {
        let causes = self.causes();
        let mut notes = Vec::new();
        let missing = missing_devices::find(self, causes.first());
        notes.extend(missing.into_iter().map(PodSetNote::MissingDevices));
        let mut blockers = Vec::new();
        if matches!(causes.first(), Some(Cause::Waits(_))) {
            notes::add_for_waiting(self, &mut notes);
            blockers = self.blockers();
        }
        let mut assumptions = Vec::new();
        if self.has_pods() {
            let stated = self.admission.assumptions.iter().cloned();
            assumptions.extend(stated.map(Assumption::from));
            // True if the pod can use some node only while ExtendedResourceToleration is turned on.
            let depends_on_plugin = self.pod.may_need_plugin()
                && self
                    .cluster
                    .nodes()
                    .any(|node| self.pod.needs_plugin_on(node));
            assumptions::add(self, depends_on_plugin, &mut assumptions);
            notes::add(self, depends_on_plugin, &mut notes);
        }
        (Decision::new(causes, blockers, assumptions), notes)
    }

    /// A DaemonSet that selects no node still counts, so that the user is told why.
    pub fn has_pods(self) -> bool {
        self.set.count > 0 || self.pod.is_one_per_node
    }

    /// Only the causes of the worst kind, the main one first. Empty if the pods start now.
    fn causes(self) -> Vec<Cause> {
        let never = never::causes(self);
        if !never.is_empty() {
            return never.into_iter().map(Cause::Never).collect();
        }
        match self.placement.outcome {
            _ if !self.has_pods_now() => {
                waits::causes(self).into_iter().map(Cause::Waits).collect()
            }
            Outcome::TooManyToTry => vec![Cause::Unknown(Unknown::TooManyPods(
                Capacity::MAX_SIMULATED,
            ))],
            Outcome::SearchCutShort => vec![Cause::Unknown(Unknown::SearchCutShort)],
            _ => waits::causes(self).into_iter().map(Cause::Waits).collect(),
        }
    }

    fn blockers(self) -> Vec<Blocker> {
        let on_nodes = match self.queue {
            Some(queue) if !queue.victim_pods.is_empty() => &queue.victim_pods,
            _ if self.has_pods_now() => self.placement.outcome.blockers(),
            _ => &[],
        };
        let pods = on_nodes.iter().chain(&self.placement.quota_check.blockers);
        let blockers = pods.map(|pod| Blocker {
            namespace: pod.namespace.clone(),
            name: pod.name.clone(),
            node: (!pod.node_name.is_empty()).then(|| pod.node_name.clone()),
        });
        blockers.collect()
    }

    /// False while Kueue keeps the workload in its queue.
    fn has_pods_now(self) -> bool {
        self.queue.is_none_or(QueueDecision::may_create_pods_now)
    }

    fn spec(self) -> &'a YamlNode {
        self.set.template.spec()
    }

    /// The nodes that take one of the pods now.
    fn open_nodes(self) -> impl Iterator<Item = &'a Node> {
        let passed = self.placement.now.passed.iter();
        passed.filter_map(move |index| self.cluster.node(*index))
    }

    fn conflict(self) -> Option<NodeReason> {
        let rejection = self.placement.conflict.as_ref()?;
        Some(NodeReason::of(rejection, self.pod))
    }

    fn never_fits(self) -> bool {
        matches!(self.placement.outcome, Outcome::Never(_))
    }

    /// The field that causes a rejection, if the user wrote one.
    fn span_of(self, rejection: &Rejection<'_>) -> Span {
        let required = |path| {
            let affinity = self.spec().at(path);
            affinity
                .get("requiredDuringSchedulingIgnoredDuringExecution")
                .span
        };
        match *rejection {
            Rejection::Resource(index)
            | Rejection::Kubelet(KubeletRejection::SpansZones(index)) => self.request_span(index),
            Rejection::PodAffinity => required("affinity.podAffinity"),
            Rejection::PodAntiAffinity => required("affinity.podAntiAffinity"),
            Rejection::Spread(_) => self.spec().get("topologySpreadConstraints").span,
            Rejection::Volume(rejection) => volumes::span_of(rejection.claim, self),
            Rejection::Device(rejection) => devices::span_of(rejection.claim, self),
            Rejection::Kubelet(KubeletRejection::OtherSystem) => self.spec().at("os.name").span,
            Rejection::Kubelet(KubeletRejection::SeveralShares) => self.gpu_request_span(),
            _ => Span::NONE,
        }
    }

    /// `index` is a position in the pod's `needs`.
    fn request_span(self, index: usize) -> Span {
        let need = self.pod.needs.get(index);
        let written = need.and_then(|(resource, _)| self.set.largest_request(resource));
        written.map_or(self.set.places.size, |written| written.amount.span)
    }

    fn gpu_request_span(self) -> Span {
        let mut needs = self.pod.needs.iter();
        match needs.position(|(resource, _)| resource.is_gpu()) {
            Some(index) => self.request_span(index),
            None => self.set.places.size,
        }
    }
}
