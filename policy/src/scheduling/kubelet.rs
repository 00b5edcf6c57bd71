//! What a kubelet refuses after the scheduler has bound the pod.

use super::{Candidate, Cause, View};
use crate::cluster::{Kind, Load, Machine};
use slotwise_api::WaitsFor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KubeletCause {}

impl KubeletCause {
    /// What must happen for it to pass.
    pub fn waits_for(self) -> WaitsFor {
        match self {}
    }

    /// The scheduler would evict pods of lower priority to be rid of it.
    pub fn yields_to_preemption(self) -> bool {
        match self {}
    }

    /// The scheduler does not check it: it binds the pod, which then does not start.
    pub fn is_after_binding(self) -> bool {
        match self {}
    }
}

#[derive(Clone, Default)]
pub struct KubeletFit {}

impl KubeletFit {
    pub fn new(_candidate: &Candidate, _view: &View<'_>) -> KubeletFit {
        KubeletFit {}
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(_candidate: &Candidate, _kind: Kind) -> bool {
        false
    }

    pub fn causes(&self, _machine: &Machine, _load: &Load, _out: &mut Vec<Cause<'_>>) {}
}
