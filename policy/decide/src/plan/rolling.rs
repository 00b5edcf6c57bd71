//! Finds waves of nodes that can be drained and brought back without harm.
//!
//! Every wave is carried out on one copy of the cluster, so a later wave meets the pods, the Job
//! retries and the free room that the earlier waves left. The search is greedy: another order may
//! drain a node that this one cannot.

use super::commands::DrainCommand;
use super::effects::Effects;
use super::nodes::pods_on;
use super::simulation::Simulation;
use foldhash::HashSet;
use slotwise_api::{Fate, PlanOutcome, PodMove};
use slotwise_cluster::{Cluster, Pod, PodLifetime};
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_engine::disruption::{Eviction, Ledger};

/// Saying why a pod finds no node costs a check, so only this many nodes get that detail.
const MAX_EXPLAINED: usize = 20;

#[derive(Default)]
pub struct Rolling {
    pub waves: Vec<Wave>,
    /// Each node that is in no wave, with what its drain would do after the last wave.
    pub undrainable: Vec<(String, Effects)>,
}

pub struct Wave {
    pub drain: DrainCommand,
    /// Leaves out the nodes that were cordoned before the plan.
    pub uncordon: Vec<String>,
}

struct WaveSearch<'s, 'a> {
    simulation: &'s mut Simulation<'a>,
    /// The nodes that are still to be tried, in the order in which to try them.
    queue: Vec<String>,
    /// The nodes whose drain did harm even when they were drained alone.
    set_aside: Vec<(String, Effects)>,
    /// The nodes that have been drained alone since the queue was filled.
    tried_alone: HashSet<String>,
    /// The most nodes to try in the next wave. It follows the room that the cluster has shown.
    limit: usize,
    waves: Vec<Wave>,
    effects: Effects,
}

/// Returns the waves, and what they do together. The simulation is left after the last wave.
pub(super) fn of(simulation: &mut Simulation<'_>, nodes: &[String]) -> (Rolling, Effects) {
    let mut search = WaveSearch {
        simulation,
        queue: nodes.to_vec(),
        set_aside: Vec::new(),
        tried_alone: HashSet::default(),
        limit: nodes.len(),
        waves: Vec::new(),
        effects: Effects::default(),
    };
    // A node that was set aside may work after other waves have moved pods.
    loop {
        let waves_before = search.waves.len();
        while !search.queue.is_empty() {
            search.add_wave();
        }
        if search.waves.len() == waves_before {
            break;
        }
        search.tried_alone.clear();
        search.queue = search.set_aside.drain(..).map(|(node, _)| node).collect();
    }
    search.finish()
}

impl WaveSearch<'_, '_> {
    /// Takes at least one node off the queue, into a wave or to set it aside.
    fn add_wave(&mut self) {
        // The emptiest nodes go first. Evicted pods then tend to land on nodes that are done.
        let cluster = self.simulation.cluster();
        self.queue
            .sort_by_cached_key(|node| (load_of(node, cluster), node.clone()));
        let mut wave = self.candidates();
        let mut has_shrunk = false;
        while !wave.is_empty() {
            let drain = DrainCommand::of(&wave, self.simulation.cluster());
            let uncordon = schedulable(&wave, self.simulation.cluster());
            let effects = self.simulation.drain(&wave);
            if effects.outcome() == PlanOutcome::Harmless {
                self.limit = if has_shrunk {
                    wave.len() + wave.len() / 4 + 1
                } else {
                    self.limit.max(2 * wave.len())
                };
                return self.keep(Wave { drain, uncordon }, effects);
            }
            self.simulation.rollback();
            if let [node] = wave.as_slice() {
                return self.put_aside(node, effects);
            }
            let (size, troubled) = (wave.len(), nodes_in_trouble(&effects));
            wave.retain(|node| !troubled.contains(node.as_str()) || self.may_work_alone(node));
            if wave.len() == size {
                wave = shrunk(wave, &troubled);
                has_shrunk = true;
            }
        }
    }

    /// The next nodes whose evictions the budgets and Jobs allow all at once.
    fn candidates(&mut self) -> Vec<String> {
        let mut ledger = self.simulation.ledger().clone();
        let mut wave = Vec::new();
        for node in self.queue.clone() {
            if wave.len() >= self.limit {
                break;
            }
            let cluster = self.simulation.cluster();
            if let Some(after) = with_evictions(&ledger, &node, cluster) {
                ledger = after;
                wave.push(node);
            } else if self.may_work_alone(&node) && wave.is_empty() {
                // `kubectl drain` tries again until a budget allows each of the node's pods in turn.
                // No other node of the wave then gets a share of that budget.
                let cluster = self.simulation.cluster();
                for pod in evicted_from(&node, cluster) {
                    ledger.record(cluster, pod);
                }
                wave.push(node);
            }
        }
        wave
    }

    /// Sets the node aside if even its own drain does harm. A node is tried only once in each round.
    fn may_work_alone(&mut self, node: &String) -> bool {
        if !self.tried_alone.insert(node.clone()) {
            return true;
        }
        let effects = self.simulation.drain(std::slice::from_ref(node));
        self.simulation.rollback();
        let is_harmless = effects.outcome() == PlanOutcome::Harmless;
        if !is_harmless {
            self.put_aside(node, effects);
        }
        is_harmless
    }

    fn put_aside(&mut self, node: &str, effects: Effects) {
        self.queue.retain(|other| other != node);
        self.set_aside.push((node.to_owned(), effects));
    }

    fn keep(&mut self, mut wave: Wave, effects: Effects) {
        self.effects.append(effects);
        self.effects
            .append(self.simulation.uncordon(&wave.uncordon));
        self.simulation.commit();
        wave.drain.nodes.sort();
        wave.uncordon.sort();
        self.queue
            .retain(|node| wave.drain.nodes.binary_search(node).is_err());
        self.waves.push(wave);
    }

    fn finish(mut self) -> (Rolling, Effects) {
        self.set_aside.sort_by(|(a, _), (b, _)| a.cmp(b));
        let lacks_a_node = |effects: &Effects| {
            let mut pods = effects.displaced.iter();
            pods.any(|(pod, _)| pod.fate == Fate::Pending)
        };
        let unexplained = self.set_aside.iter_mut().filter(|(_, it)| lacks_a_node(it));
        for (node, effects) in unexplained.take(MAX_EXPLAINED) {
            *effects = self.simulation.drain(std::slice::from_ref(node));
            self.simulation.explain(effects);
            self.simulation.rollback();
        }
        let rolling = Rolling {
            waves: self.waves,
            undrainable: self.set_aside,
        };
        (rolling, self.effects)
    }
}

fn evicted_from<'c>(node: &'c String, cluster: &'c Cluster) -> impl Iterator<Item = &'c Pod> {
    let pods = pods_on(std::slice::from_ref(node), cluster);
    pods.map(|pod| &**pod)
        .filter(|pod| pod.lifetime == PodLifetime::Temporary && !pod.terminating)
}

/// The GPUs and the number of the pods that a drain evicts.
fn load_of(node: &String, cluster: &Cluster) -> (i64, usize) {
    let (mut gpus, mut pods) = (0_i64, 0);
    for pod in evicted_from(node, cluster) {
        gpus = gpus.saturating_add(PodGpus::of(pod, cluster).total());
        pods += 1;
    }
    (gpus, pods)
}

/// The ledger after all of the node's pods are evicted, or `None` if some eviction is not allowed at once.
fn with_evictions(ledger: &Ledger, node: &String, cluster: &Cluster) -> Option<Ledger> {
    let allows =
        |ledger: &Ledger, pod| matches!(ledger.eviction_of(cluster, pod), Eviction::Allowed(_));
    // Most refusals show without the cost of a copy.
    if !evicted_from(node, cluster).all(|pod| pod.empty_dirs.is_empty() && allows(ledger, pod)) {
        return None;
    }
    let mut after = ledger.clone();
    for pod in evicted_from(node, cluster) {
        if !allows(&after, pod) {
            return None;
        }
        after.record(cluster, pod);
    }
    Some(after)
}

fn schedulable(nodes: &[String], cluster: &Cluster) -> Vec<String> {
    let is_schedulable = |name: &&String| {
        let node = cluster.index_of(name).and_then(|index| cluster.node(index));
        node.is_some_and(|node| !node.cordoned)
    };
    nodes.iter().filter(is_schedulable).cloned().collect()
}

/// Whether the pod does anything but move with all of its data.
pub fn is_in_trouble(pod: &PodMove) -> bool {
    pod.fate != Fate::Moves || !pod.lost_data.is_empty()
}

fn nodes_in_trouble(effects: &Effects) -> HashSet<&str> {
    let pods = effects.displaced.iter().map(|(pod, _)| pod);
    pods.filter(|pod| is_in_trouble(pod))
        .map(|pod| pod.from.as_str())
        .collect()
}

/// Leaves out half of the troubled nodes, whose room the other half can then use. Without such
/// nodes, leaves out half of the wave.
fn shrunk(wave: Vec<String>, troubled: &HashSet<&str>) -> Vec<String> {
    let (mut left_out, mut kept): (Vec<String>, Vec<String>) = wave
        .into_iter()
        .partition(|node| troubled.contains(node.as_str()));
    if left_out.is_empty() {
        kept.truncate(kept.len() / 2);
    }
    left_out.truncate(left_out.len() / 2);
    kept.extend(left_out);
    kept
}
