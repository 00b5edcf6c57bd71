//! The volume plugins: where the claims of a pod let it run.

use super::{Candidate, Cause, View};
use crate::cluster::{Kind, Load, Machine};
use slotwise_api::WaitsFor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VolumeCause {}

impl VolumeCause {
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
pub struct VolumeFit {}

impl VolumeFit {
    pub fn new(_candidate: &Candidate, _view: &View<'_>) -> VolumeFit {
        VolumeFit {}
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(_candidate: &Candidate, _kind: Kind) -> bool {
        false
    }

    pub fn causes(&self, _machine: &Machine, _load: &Load, _out: &mut Vec<Cause<'_>>) {}

    /// How many copies a node that takes one has room for.
    pub fn room(&self, _machine: &Machine, _load: &Load) -> i64 {
        i64::MAX
    }

    /// What all copies of the pod share, that holds them to one node.
    pub fn tether(&self) -> Option<VolumeCause> {
        None
    }
}
