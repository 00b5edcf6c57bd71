//! What one or more steps of a plan do to pods.

use super::scheduling_queue::QueuedPod;
use super::{ClaimDoubt, Doubt, Failure, Loss, QuotaRefusal, Refusal};
use crate::check::FileDecision;
use slotwise_api::{Fate, PlanOutcome, PodMove, PodRef};
use std::rc::Rc;

#[derive(Default)]
pub struct Effects {
    /// The pods that leave their nodes, or are kept from leaving. A pod that only moves has no cause.
    pub displaced: Vec<(PodMove, Option<FateCause>)>,
    /// The Pending pods that start.
    pub unblocked: Vec<PodRef>,
    pub risk: Option<Risk>,
}

/// Why a drain may do harm although no pod's fate is harmful. A pod is given as `namespace/name`.
pub enum Risk {
    /// Other pods may take the room of this pod.
    Crowded(String),
    /// The required pod affinity of this pod selects another pod that gets a new node.
    Affinity(String),
    /// Only nodes that are removed can reach this bound PersistentVolume.
    VolumeLeftBehind(String),
    /// A controller that lacks pods may take the quota that this pod frees.
    QuotaRival {
        pod: String,
        kind: &'static str,
        name: String,
    },
}

#[derive(Clone)]
pub enum FateCause {
    Blocked(Refusal),
    /// `owner` is the name of the pod's Job, if it has one.
    Fails {
        failure: Failure,
        owner: String,
    },
    /// The eviction of this other pod ends the pod.
    EndsWith(String),
    Lost(Loss),
    Doubt(Doubt),
    /// The snapshot is of a version that does not say where running pods may run.
    OldSnapshot,
    DeviceClaims(ClaimDoubt),
    UnreadableConstraints,
    Quota(QuotaRefusal),
    /// An admission plugin refuses the replacement, with the message of its finding.
    Refused(String),
    /// The StatefulSet creates no replacement until this pod is Ready.
    WaitsForPod(String),
    /// The replacement finds no node, and has not been explained.
    NoNode(Rc<QueuedPod>),
    /// The check of a replacement that finds no node.
    Checked(Rc<FileDecision>),
    /// The replacement would find a node if it did not need this PersistentVolumeClaim.
    Volume(String),
    /// With the victims, as `namespace/name`.
    Preempts(Vec<String>),
    /// An autoscaler adds a node to this group.
    NewNode(String),
}

impl FateCause {
    pub fn fate(&self) -> Fate {
        match self {
            FateCause::Blocked(_) => Fate::Blocked,
            FateCause::Fails { .. } | FateCause::EndsWith(_) => Fate::Fails,
            FateCause::Lost(_) => Fate::Lost,
            FateCause::Doubt(_)
            | FateCause::OldSnapshot
            | FateCause::DeviceClaims(_)
            | FateCause::UnreadableConstraints => Fate::Unknown,
            FateCause::Quota(_)
            | FateCause::Refused(_)
            | FateCause::WaitsForPod(_)
            | FateCause::NoNode(_)
            | FateCause::Checked(_)
            | FateCause::Volume(_) => Fate::Pending,
            FateCause::Preempts(_) => Fate::Preempts,
            FateCause::NewNode(_) => Fate::ScaleUp,
        }
    }
}

impl Effects {
    pub fn count(&self, fate: Fate) -> usize {
        self.displaced
            .iter()
            .filter(|(pod, _)| pod.fate == fate)
            .count()
    }

    /// The scheduler may pick other victims, and a cloud may have no node to give. So a plan that needs either is
    /// never known to be harmless.
    pub fn outcome(&self) -> PlanOutcome {
        let mut outcome = match self.risk {
            Some(_) => PlanOutcome::Unknown,
            None => PlanOutcome::Harmless,
        };
        for (pod, _) in &self.displaced {
            match pod.fate {
                _ if !pod.lost_data.is_empty() => return PlanOutcome::Harmful,
                Fate::Fails | Fate::Blocked | Fate::Pending | Fate::Lost => {
                    return PlanOutcome::Harmful;
                }
                Fate::Preempts | Fate::ScaleUp | Fate::Unknown => outcome = PlanOutcome::Unknown,
                Fate::Moves => {}
            }
        }
        outcome
    }

    pub fn append(&mut self, mut later: Effects) {
        self.displaced.append(&mut later.displaced);
        self.unblocked.append(&mut later.unblocked);
        self.risk = self.risk.take().or(later.risk);
    }
}
