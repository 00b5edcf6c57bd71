//! The room that the scheduler keeps on a node for a Pending pod that has preempted others there.

use super::{Candidate, View, host_ports, resources};
use crate::cluster::{Load, Machine, Resources};
use foldhash::HashMap;

/// By a node's name: the nominated pods that do not give way to the candidate.
#[derive(Clone, Default)]
pub struct Reserved(HashMap<String, Load>);

impl Reserved {
    pub fn new(candidate: &Candidate, view: &View<'_>) -> Reserved {
        let own = &candidate.pod;
        let mut reserved = Reserved::default();
        for nominee in view.nominees() {
            let is_itself = nominee.name == own.name && nominee.namespace == own.namespace;
            if nominee.priority >= own.priority && !is_itself {
                let load = reserved
                    .0
                    .entry(nominee.nominated_node.clone())
                    .or_default();
                load.bind(nominee.clone());
            }
        }
        reserved
    }

    pub fn loads(&self) -> impl Iterator<Item = (&str, &Load)> {
        self.0.iter().map(|(node, load)| (node.as_str(), load))
    }

    /// How many copies fit beside the nominees. `None` where there are none.
    pub fn room(&self, candidate: &Candidate, machine: &Machine, load: &Load) -> Option<i64> {
        if self.0.is_empty() {
            return None;
        }
        let reserved = self.0.get(&machine.name)?;
        let mut ports = candidate.pod.ports.iter();
        if ports.any(|port| host_ports::is_taken(port, &reserved.ports)) {
            return Some(0);
        }
        let mut requested = Resources::clone(&load.requested);
        requested.add_all(&reserved.requested);
        Some(resources::copies(&candidate.needs, machine, &requested))
    }
}
