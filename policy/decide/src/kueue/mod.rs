//! What Kueue does with a workload, with the names and numbers that explain it.

mod assumptions;
mod blocked;
mod holders;
mod pod_sets;
mod simulation;

pub use blocked::Blocked;
pub(crate) use pod_sets::{Share, apply};
pub(crate) use simulation::Simulation;

use crate::assumption::Assumption;
use crate::values::{InactiveQueue, RejectedFlavor, Resource, Unassignable};
use slotwise_api::{QueuePosition, WaitsFor};
use slotwise_cluster::Pod;
use slotwise_document::{Span, YamlNode};
use slotwise_engine::kueue::AssignedDomain;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct QueueName {
    pub namespace: String,
    pub local: String,
    /// This is empty if the LocalQueue is not known.
    pub cluster: String,
    /// The label that names the queue, or else the workload.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct QueueDecision {
    pub queue: QueueName,
    pub outcome: QueueOutcome,
    /// Set if Kueue reserves quota now, or evicts other Workloads to do so.
    pub reservation: Option<Reservation>,
    pub ahead: usize,
    pub(crate) assumptions: Vec<Assumption>,
    /// The pods of the Workloads that Kueue evicts.
    pub(crate) victim_pods: Vec<Arc<Pod>>,
    /// For each pod set, where topology-aware scheduling puts its pods now.
    pub(crate) domains: Vec<Vec<AssignedDomain>>,
}

#[derive(Clone, Debug)]
pub enum QueueOutcome {
    Admitted,
    Waits(KueueWait),
    Never(KueueRefusal),
}

#[derive(Clone, Debug)]
pub struct Reservation {
    /// The flavor of the accelerators. Pods that Kueue admits one by one may get several.
    pub flavors: Vec<String>,
    pub borrows: bool,
    /// With partial admission, how many pods are admitted, and how many were asked for.
    pub partial: Option<(i64, i64)>,
}

/// Why Kueue would not admit a workload even if nothing else ran.
#[derive(Clone, Debug)]
pub enum KueueRefusal {
    /// The names of the namespace's other LocalQueues.
    NoLocalQueue(Vec<String>),
    NoClusterQueue,
    NamespaceNotSelected,
    Inactive(InactiveQueue),
    /// The label that names a WorkloadPriorityClass that does not exist, and the classes that exist.
    NoPriorityClass(YamlNode, Vec<String>),
    /// With the position of the pod set.
    Unassignable(usize, Unassignable),
    NoFlavor(Vec<RejectedFlavor>),
    /// Kueue admits the pods one by one, and all must run at once.
    TooFewPods {
        admitted: i64,
        needed: i64,
        rejections: Vec<RejectedFlavor>,
    },
}

#[derive(Clone, Debug)]
pub enum KueueWait {
    /// The queue, or what it has in use, is not loaded.
    NotKnown,
    Stopped {
        is_local_queue: bool,
    },
    /// The queue is StrictFIFO. `head` is the first Workload, unless that is in the checked file.
    BehindHead {
        ahead: usize,
        head: Option<WorkloadName>,
    },
    /// The head of another StrictFIFO queue keeps the free quota for itself.
    ReservedFor(WorkloadName),
    NoQuota(QuotaInUse),
    Evicts(Vec<WorkloadName>),
    AdmissionChecks(Vec<String>),
    /// Kueue admits the workload now to a flavor whose nodes can never run it. In an empty queue it gets this flavor.
    WrongFlavor {
        better: String,
        /// The Workloads that Kueue evicts first, to no purpose.
        victims: Vec<WorkloadName>,
    },
    /// Kueue assigns domains only to whole slices. The pods that are left over keep their scheduling gate.
    IncompleteSlice {
        pods: i64,
        slice_size: i64,
    },
    /// Kueue assigns pods to a topology domain in which the scheduler finds no node for them.
    DomainFull {
        assigned: i64,
        fitting: i64,
        first_node: String,
    },
}

#[derive(Clone, Debug)]
pub struct QuotaInUse {
    pub rejections: Vec<RejectedFlavor>,
    /// The resource that `holders` hold.
    pub resource: Option<Resource>,
    /// The Workloads that hold the most, the largest first.
    pub holders: Vec<(WorkloadName, i64)>,
    pub other_holders: usize,
    pub ahead: usize,
    /// Of pods that Kueue admits one by one, how many it admits now.
    pub admitted_pods: i64,
}

/// A Workload, under the kind and the name of the object that it stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadName {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl KueueWait {
    pub fn waits_for(&self) -> WaitsFor {
        match self {
            KueueWait::Evicts(_) => WaitsFor::Preemption,
            KueueWait::WrongFlavor { victims, .. } if !victims.is_empty() => WaitsFor::Preemption,
            KueueWait::WrongFlavor { .. }
            | KueueWait::IncompleteSlice { .. }
            | KueueWait::DomainFull { .. } => WaitsFor::Capacity,
            _ => WaitsFor::Queue,
        }
    }
}

impl QueueDecision {
    /// `None` if the ClusterQueue is not known.
    pub fn position(&self) -> Option<QueuePosition> {
        let reservation = self.reservation.as_ref();
        (!self.queue.cluster.is_empty()).then(|| QueuePosition {
            local_queue: self.queue.local.clone(),
            cluster_queue: self.queue.cluster.clone(),
            flavor: reservation.and_then(|it| it.flavors.first().cloned()),
            borrows: reservation.is_some_and(|it| it.borrows),
            ahead: self.ahead,
        })
    }

    /// Whether Kueue reserves the quota only after it has evicted other Workloads.
    pub fn evicts(&self) -> bool {
        matches!(&self.outcome, QueueOutcome::Waits(wait) if wait.waits_for() == WaitsFor::Preemption)
    }

    /// Whether nodes that could never run the pods make the verdict `never`.
    pub(crate) fn leaves_never_to_nodes(&self) -> bool {
        !matches!(
            self.outcome,
            QueueOutcome::Never(_)
                | QueueOutcome::Waits(
                    KueueWait::AdmissionChecks(_) | KueueWait::WrongFlavor { .. }
                )
        )
    }

    /// Whether the room that nodes have now matters. It does not while the workload is known to stay in the queue.
    pub(crate) fn may_create_pods_now(&self) -> bool {
        matches!(
            self.outcome,
            QueueOutcome::Admitted
                | QueueOutcome::Waits(
                    KueueWait::NotKnown | KueueWait::Evicts(_) | KueueWait::IncompleteSlice { .. }
                )
        )
    }
}
