//! Why a node refuses a pod.

use crate::cluster::constraints::Taint;

/// A number is a position in the candidate's own list of that thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause<'a> {
    Cordoned,
    Disabled,
    NodeName,
    Taint(&'a Taint),
    Selector(usize),
    /// The node lacks further entries of a long `nodeSelector`.
    MoreSelectors,
    NodeAffinity,
    HostPort(usize),
    Resource(usize),
    PodAffinity,
    PodAntiAffinity,
    /// A running pod's anti-affinity.
    Repelled,
    Spread(usize),
}

impl Cause<'_> {
    /// The node's state keeps the pod out.
    pub fn is_offline(&self) -> bool {
        match self {
            Cause::Cordoned | Cause::Disabled => true,
            Cause::Taint(taint) => taint.is_state(),
            _ => false,
        }
    }

    /// The pod asks for other nodes.
    pub fn is_unselected(&self) -> bool {
        matches!(
            self,
            Cause::NodeName | Cause::Selector(_) | Cause::MoreSelectors | Cause::NodeAffinity
        )
    }

    pub fn is_taint(&self) -> bool {
        matches!(self, Cause::Taint(_))
    }

    /// The node is not meant for the pod.
    pub fn is_mismatch(&self) -> bool {
        self.is_unselected() || (self.is_taint() && !self.is_offline())
    }
}
