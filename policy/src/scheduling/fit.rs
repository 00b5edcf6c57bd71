//! Runs every filter for one pod against one node. Verdicts and slot counts both come from here.

use super::devices::DeviceFit;
use super::kubelet::KubeletFit;
use super::nominees::Reserved;
use super::pod_affinity::{self, PodAffinity};
use super::spread::{self, Skew};
use super::volumes::VolumeFit;
use super::{Candidate, Cause, View, host_ports, node_affinity, resources, taints};
use crate::cluster::{Cluster, HostChange, Key, Kind, Load, Machine, Pod, Touch};

/// How many of the `nodeSelector` entries that a node lacks are each a cause of their own.
const LISTED_SELECTORS: usize = 20;

/// What the filters work out once per pod, before they look at any node.
#[derive(Clone)]
pub struct Fit {
    pub(super) affinity: PodAffinity,
    pub(super) skews: Vec<Skew>,
    reserved: Reserved,
    pub volumes: VolumeFit,
    pub devices: DeviceFit,
    pub kubelet: KubeletFit,
}

/// The nodes on which a change to one host can alter the filters' result.
pub enum Reach {
    /// The host, and those that share its value of any of these labels.
    Domains(Vec<Key>),
    /// Any node. The fit must be made again.
    Everywhere,
}

/// The filters that read only the node, and not its pods.
pub fn node_causes<'a>(candidate: &Candidate, machine: &'a Machine, out: &mut Vec<Cause<'a>>) {
    let (pod, constraints) = (&candidate.pod, &candidate.constraints);
    let is_cordoned = taints::is_cordoned_off(&constraints.tolerations, machine);
    if is_cordoned {
        out.push(Cause::Cordoned);
    }
    if machine.disabled && candidate.avoids_disabled {
        out.push(Cause::Disabled);
    }
    if !pod.node_name.is_empty() && pod.node_name != machine.name {
        out.push(Cause::NodeName);
    }
    for taint in taints::blocking(&constraints.tolerations, machine) {
        if !(is_cordoned && taint.key == taints::CORDON_TAINT) {
            out.push(Cause::Taint(taint));
        }
    }
    let mut unmatched = node_affinity::unmatched_selectors(constraints, machine);
    out.extend(
        unmatched
            .by_ref()
            .take(LISTED_SELECTORS)
            .map(Cause::Selector),
    );
    if unmatched.next().is_some() {
        out.push(Cause::MoreSelectors);
    }
    if !node_affinity::required(constraints, machine) {
        out.push(Cause::NodeAffinity);
    }
}

impl Fit {
    pub fn new(candidate: &Candidate, view: &View<'_>) -> Fit {
        let spread = candidate.constraints.spread.iter();
        let mut fit = Fit {
            affinity: PodAffinity::default(),
            skews: spread
                .map(|each| Skew::new(each, candidate, view))
                .collect(),
            reserved: Reserved::default(),
            volumes: VolumeFit::new(candidate, view),
            devices: DeviceFit::default(),
            kubelet: KubeletFit::new(candidate, view),
        };
        if !candidate.skips_scheduler() {
            fit.affinity = PodAffinity::new(candidate, view);
            fit.reserve(candidate, view);
        }
        fit.devices = DeviceFit::new(candidate, view, &fit);
        fit
    }

    fn reserve(&mut self, candidate: &Candidate, view: &View<'_>) {
        let (reserved, cluster) = (Reserved::new(candidate, view), view.cluster());
        for (name, load) in reserved.loads() {
            let machine = cluster
                .index_of(name)
                .and_then(|index| cluster.machine(index));
            for nominee in &load.pods {
                self.affinity.shift(candidate, nominee, machine, 1, cluster);
            }
        }
        self.reserved = reserved;
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(candidate: &Candidate, kind: Kind) -> bool {
        kind == Kind::Namespace
            || VolumeFit::reads(candidate, kind)
            || DeviceFit::reads(candidate, kind)
            || KubeletFit::reads(candidate, kind)
    }

    /// What all copies of the pod share, that holds them to one node.
    pub fn tether(&self) -> Option<Cause<'static>> {
        let volume = self.volumes.tether().map(Cause::Volume);
        volume.or(self.devices.tether().map(Cause::Device))
    }

    /// Accounts for a pod that leaves its node (-1) or comes back (1), in the filters that read pods elsewhere.
    pub fn shift(
        &mut self,
        candidate: &Candidate,
        other: &Pod,
        machine: &Machine,
        by: isize,
        cluster: &Cluster,
    ) {
        if !candidate.skips_scheduler() {
            self.affinity
                .shift(candidate, other, Some(machine), by, cluster);
        }
        for (skew, constraint) in self.skews.iter_mut().zip(&candidate.constraints.spread) {
            skew.shift(constraint, candidate, other, machine, by);
        }
    }

    /// Fills `out` with every reason to refuse. Returns whether there is none.
    pub fn judge<'a>(
        &self,
        candidate: &Candidate,
        machine: &'a Machine,
        load: &Load,
        out: &mut Vec<Cause<'a>>,
    ) -> bool {
        out.clear();
        node_causes(candidate, machine, out);
        for (index, port) in candidate.pod.ports.iter().enumerate() {
            if host_ports::is_taken(port, &load.ports) {
                out.push(Cause::HostPort(index));
            }
        }
        for (index, (resource, amount)) in candidate.needs.iter().enumerate() {
            if *amount > resources::available(resource, machine, &load.requested) {
                out.push(Cause::Resource(index));
            }
        }
        if out.is_empty() && self.reserved.room(candidate, machine, load) == Some(0) {
            out.push(Cause::Nominated);
        }
        self.topology(candidate, machine, out);
        self.volumes.causes(machine, load, out);
        self.devices.causes(machine, load, out);
        self.kubelet.causes(candidate, machine, out);
        out.is_empty()
    }

    /// How many copies a node that takes one has room for, whatever they do to each other elsewhere.
    pub fn room(&self, candidate: &Candidate, machine: &Machine, load: &Load) -> i64 {
        let beside_nominees = self.reserved.room(candidate, machine, load);
        let copies = beside_nominees
            .unwrap_or_else(|| resources::copies(&candidate.needs, machine, &load.requested))
            .min(self.volumes.room(machine, load))
            .min(self.devices.room(machine, load));
        if candidate.pod.ports.is_empty() && !candidate.is_one_per_node {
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
        let constraints = self.skews.iter().zip(&candidate.constraints.spread);
        for (index, (skew, constraint)) in constraints.enumerate() {
            if !skew.admits(constraint, machine) {
                out.push(Cause::Spread(index));
            }
        }
    }

    /// Takes in a change that the cluster has had already.
    pub fn follow(&mut self, candidate: &Candidate, touch: &Touch, cluster: &Cluster) -> Reach {
        let (other, by) = match &touch.change {
            HostChange::Bound(pod) => (pod, 1),
            HostChange::Unbound(pod) => (pod, -1),
            HostChange::Node
                if self.reads_pods(candidate)
                    || candidate.pod.has_claims()
                    || self.affinity.is_repelled =>
            {
                return Reach::Everywhere;
            }
            HostChange::Node => return Reach::Domains(Vec::new()),
        };
        if candidate.pod.has_claims() && other.has_claims() {
            return Reach::Everywhere;
        }
        if candidate.skips_scheduler() || (other.repels.is_empty() && !self.reads_pods(candidate)) {
            return Reach::Domains(Vec::new());
        }
        let mut spread = candidate.constraints.spread.iter();
        if pod_affinity::attracts(candidate, other, cluster)
            || spread.any(|constraint| spread::counts(constraint, candidate, other))
        {
            return Reach::Everywhere;
        }
        let machine = cluster.machine(touch.host);
        Reach::Domains(self.affinity.shift(candidate, other, machine, by, cluster))
    }

    /// Whether the candidate has constraints of its own on pods elsewhere.
    fn reads_pods(&self, candidate: &Candidate) -> bool {
        !candidate.constraints.attracted_to.is_empty()
            || !candidate.pod.repels.is_empty()
            || !self.skews.is_empty()
    }
}
