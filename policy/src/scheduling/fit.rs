//! Runs every filter for one pod against one node. Verdicts and slot counts both come from here.

use super::pod_affinity::{self, PodAffinity};
use super::spread::{self, Skew};
use super::{Candidate, host_ports, node_affinity, resources, taints};
use crate::cluster::placement::Taint;
use crate::cluster::{Cluster, Host, Machine, Resources, Touch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum World {
    Now,
    /// Running pods have ended, and offline nodes are back.
    Drained,
}

/// Why a node refuses a pod. A number is a position in the candidate's own list of that thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause<'a> {
    Cordoned,
    Disabled,
    NodeName,
    Taint(&'a Taint),
    Selector(usize),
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
        matches!(self, Cause::Cordoned | Cause::Disabled)
            || matches!(self, Cause::Taint(taint) if taint.is_state())
    }

    /// The node is not meant for the pod.
    pub fn is_mismatch(&self) -> bool {
        !self.is_offline()
            && matches!(
                self,
                Cause::NodeName | Cause::Taint(_) | Cause::Selector(_) | Cause::NodeAffinity
            )
    }
}

/// What the filters work out once per pod, before they look at any node.
#[derive(Clone)]
pub struct Fit {
    world: World,
    pub(super) affinity: PodAffinity,
    pub(super) skews: Vec<Skew>,
    nothing: Resources,
}

impl Fit {
    pub fn new(candidate: &Candidate, cluster: &Cluster, world: World) -> Fit {
        let skews = candidate
            .placement
            .spread
            .iter()
            .map(|each| Skew::new(each, candidate, cluster, world))
            .collect();
        Fit {
            world,
            affinity: PodAffinity::new(candidate, cluster, world),
            skews,
            nothing: Resources::default(),
        }
    }

    /// Only the filters that look at one node alone.
    pub fn alone(world: World) -> Fit {
        Fit {
            world,
            affinity: PodAffinity::default(),
            skews: Vec::new(),
            nothing: Resources::default(),
        }
    }

    fn requested<'a>(&'a self, host: &'a Host) -> &'a Resources {
        if self.world == World::Now {
            &host.requested
        } else {
            &self.nothing
        }
    }

    /// Fills `out` with every reason to refuse, and returns how many copies the node alone has room for.
    pub fn judge<'a>(
        &self,
        candidate: &Candidate,
        machine: &'a Machine,
        host: &Host,
        out: &mut Vec<Cause<'a>>,
    ) -> i64 {
        let (pod, placement, now) = (
            &candidate.pod,
            &candidate.placement,
            self.world == World::Now,
        );
        out.clear();
        let cordoned = now && taints::is_cordoned_off(&placement.tolerations, machine);
        if cordoned {
            out.push(Cause::Cordoned);
        }
        if now && machine.disabled && candidate.avoids_disabled {
            out.push(Cause::Disabled);
        }
        if !pod.node_name.is_empty() && pod.node_name != machine.name {
            out.push(Cause::NodeName);
        }
        for taint in taints::blocking(&placement.tolerations, machine) {
            if (now || !taint.is_state()) && !(cordoned && &*taint.key == taints::CORDON_TAINT) {
                out.push(Cause::Taint(taint));
            }
        }
        for index in node_affinity::unmatched_selectors(placement, machine) {
            out.push(Cause::Selector(index));
        }
        if !node_affinity::required(placement, machine) {
            out.push(Cause::NodeAffinity);
        }
        for (index, port) in pod.ports.iter().enumerate() {
            if now && host_ports::is_taken(port, &host.ports) {
                out.push(Cause::HostPort(index));
            }
        }
        let requested = self.requested(host);
        for (index, (resource, amount)) in candidate.needs.iter().enumerate() {
            if *amount > resources::available(resource, machine, requested) {
                out.push(Cause::Resource(index));
            }
        }
        self.topology(candidate, machine, out);
        if out.is_empty() {
            self.room(candidate, machine, host)
        } else {
            0
        }
    }

    /// How many copies fit on a node that takes one.
    pub fn room(&self, candidate: &Candidate, machine: &Machine, host: &Host) -> i64 {
        let copies = resources::copies(&candidate.needs, machine, self.requested(host));
        if candidate.pod.ports.is_empty() {
            copies
        } else {
            copies.min(1)
        }
    }

    /// The filters that depend on pods elsewhere.
    pub(super) fn topology(
        &self,
        candidate: &Candidate,
        machine: &Machine,
        out: &mut Vec<Cause<'_>>,
    ) {
        self.affinity.causes(candidate, machine, out);
        for (index, (skew, constraint)) in self
            .skews
            .iter()
            .zip(&candidate.placement.spread)
            .enumerate()
        {
            if !skew.admits(constraint, machine) {
                out.push(Cause::Spread(index));
            }
        }
    }

    /// Whether a change can matter to nodes other than the one that it touched.
    pub fn is_outdated_by(&self, candidate: &Candidate, touch: &Touch, cluster: &Cluster) -> bool {
        let placement = &candidate.placement;
        let Some(other) = &touch.pod else {
            let has_terms = !placement.attracted_to.is_empty() || !candidate.pod.repels.is_empty();
            return has_terms || !placement.spread.is_empty() || self.affinity.is_repelled;
        };
        pod_affinity::concerns(candidate, other, cluster)
            || placement
                .spread
                .iter()
                .any(|constraint| spread::counts(constraint, candidate, other))
    }
}
