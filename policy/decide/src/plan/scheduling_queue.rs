//! Binds replacements and Pending pods one by one, in the order of kube-scheduler's PrioritySort plugin. A replacement
//! that finds no room preempts, or gets a node from an autoscaler.

use super::effects::FateCause;
use super::simulation::Simulation;
use foldhash::{HashMap, HashSet};
use slotwise_api::PodRef;
use slotwise_cluster::constraints::PodAffinityTerm;
use slotwise_cluster::conventions::HOSTNAME_LABEL;
use slotwise_cluster::equivalence::EquivalenceKeys;
use slotwise_cluster::{Cluster, Pod};
use slotwise_engine::disruption::Doubt;
use slotwise_engine::placement::{self, scale_up};
use slotwise_engine::scheduling::scoring::{self, Ranking};
use slotwise_engine::scheduling::volume_binding::VolumeFilter;
use slotwise_engine::scheduling::{ClusterView, PodInfo, shortlist};
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::rc::Rc;

pub enum Origin {
    /// The pod is Pending already. The cell, which like pods share, says whether it had room before the plan.
    Pending(Rc<OnceCell<bool>>),
    /// With the reason why the controller may not create this pod.
    Replacement(Option<Doubt>),
}

pub struct QueuedPod {
    pub pod: Pod,
    /// Equal for pods that the scheduler treats alike.
    pub key: Rc<str>,
    /// Also equal for pods whose claims differ only in name.
    group: Rc<str>,
    origin: Origin,
}

impl QueuedPod {
    pub fn new(pod: Pod, origin: Origin, keys: &EquivalenceKeys<'_>) -> QueuedPod {
        let key: Rc<str> = keys.key_of(&pod).into();
        QueuedPod {
            group: if pod.has_claims() {
                keys.group_of(&pod).into()
            } else {
                key.clone()
            },
            key,
            pod,
            origin,
        }
    }

    pub fn is_replacement(&self) -> bool {
        matches!(self.origin, Origin::Replacement(_))
    }

    /// Whether the scheduler has said that it has no node for the pod.
    fn was_refused(&self) -> bool {
        self.pod
            .pending_info
            .as_ref()
            .is_some_and(|info| !info.message.is_empty())
    }

    /// By priority, and then by age. Replacements are the youngest, and the largest of them come first.
    fn rank(&self) -> impl Ord {
        let pod = &self.pod;
        let created_at = pod.pending_info.as_ref().map(|info| &info.created_at);
        let group = self
            .is_replacement()
            .then(|| (Reverse(pod.requests.gpus()), &self.key));
        (
            Reverse(pod.priority),
            group,
            created_at,
            &pod.namespace,
            &pod.name,
        )
    }

    /// Whether a pod that gets a node can open nodes to this pod.
    fn follows_other_pods(&self) -> bool {
        let constraints = self.pod.constraints.as_ref();
        constraints.is_some_and(|it| !it.spread.is_empty() || !it.pod_affinity_terms.is_empty())
    }

    /// Whether pods that leave one node can open another node to this pod.
    fn depends_on_other_nodes(&self) -> bool {
        self.follows_other_pods() || reaches_other_nodes(&self.pod)
    }
}

fn reaches_other_nodes(pod: &Pod) -> bool {
    let is_wide = |term: &PodAffinityTerm| term.topology_key.text != HOSTNAME_LABEL;
    pod.has_claims() || pod.pod_anti_affinity.iter().any(is_wide)
}

#[derive(Clone, Default)]
pub struct SchedulingQueue {
    /// The pods that have found no node so far.
    tried: Rc<Vec<Rc<QueuedPod>>>,
    untried: Vec<Rc<QueuedPod>>,
    /// The indexes of the nodes that have gained room since the last pass.
    with_more_room: Vec<usize>,
    /// Since the last pass, a pod has left its node.
    has_lost_a_pod: bool,
    /// Since the last pass, a pod has got a node.
    has_bound_a_pod: bool,
    /// One of the pods that left kept others from more than its own node.
    has_opened_a_domain: bool,
}

impl SchedulingQueue {
    pub fn of(cluster: &Cluster, keys: &EquivalenceKeys<'_>) -> SchedulingQueue {
        let mut had_room: HashMap<Rc<str>, Rc<OnceCell<bool>>> = HashMap::default();
        let (mut tried, mut untried) = (Vec::new(), Vec::new());
        for pod in cluster.pending().filter(|pod| pod.is_in_scheduling_queue()) {
            let mut queued = QueuedPod::new(pod.clone(), Origin::Pending(Rc::default()), keys);
            queued.origin =
                Origin::Pending(had_room.entry(queued.group.clone()).or_default().clone());
            let queued = Rc::new(queued);
            if queued.was_refused() {
                tried.push(queued);
            } else {
                untried.push(queued);
            }
        }
        SchedulingQueue {
            tried: Rc::new(tried),
            untried,
            ..SchedulingQueue::default()
        }
    }

    pub fn add(&mut self, pods: Vec<Rc<QueuedPod>>) {
        self.untried.extend(pods);
    }

    pub fn retain(&mut self, keep: impl Fn(&QueuedPod) -> bool) {
        Rc::make_mut(&mut self.tried).retain(|it| keep(it));
        self.untried.retain(|it| keep(it));
    }

    pub fn note_room_on(&mut self, node: &str, cluster: &Cluster) {
        let index = cluster.index_of(node);
        if index
            .and_then(|index| cluster.node(index))
            .is_some_and(|node| !node.cordoned)
        {
            self.with_more_room.extend(index);
        }
    }

    pub fn note_pod_gone(&mut self, pod: &Pod, cluster: &Cluster) {
        self.note_room_on(&pod.node_name, cluster);
        self.has_lost_a_pod = true;
        self.has_opened_a_domain |= !pod.pod_anti_affinity.is_empty() && reaches_other_nodes(pod);
    }

    /// Takes out the pods that are worth trying, in order. Each comes with whether any node may take it, and not only
    /// the returned nodes.
    fn take_pass(&mut self) -> (Vec<(Rc<QueuedPod>, bool)>, Vec<usize>) {
        let mut nodes = std::mem::take(&mut self.with_more_room);
        nodes.sort_unstable();
        nodes.dedup();
        let has_lost_a_pod = std::mem::take(&mut self.has_lost_a_pod);
        let has_opened_a_domain = std::mem::take(&mut self.has_opened_a_domain);
        let has_bound_a_pod = std::mem::take(&mut self.has_bound_a_pod);
        let may_go_anywhere = |it: &QueuedPod| {
            has_opened_a_domain
                || (has_lost_a_pod && it.depends_on_other_nodes())
                || (has_bound_a_pod && it.follows_other_pods())
        };
        let is_worth_trying = |it: &QueuedPod| !nodes.is_empty() || may_go_anywhere(it);
        let mut pass: Vec<(Rc<QueuedPod>, bool)> =
            self.untried.drain(..).map(|it| (it, true)).collect();
        if self.tried.iter().any(|it| is_worth_trying(it)) {
            for queued in Rc::make_mut(&mut self.tried).extract_if(.., |it| is_worth_trying(it)) {
                let is_anywhere = may_go_anywhere(&queued);
                pass.push((queued, is_anywhere));
            }
        }
        pass.sort_by(|(a, _), (b, _)| a.rank().cmp(&b.rank()));
        (pass, nodes)
    }

    fn has_changed(&self) -> bool {
        self.has_lost_a_pod
            || self.has_bound_a_pod
            || !self.with_more_room.is_empty()
            || !self.untried.is_empty()
    }
}

impl Simulation<'_> {
    /// Runs the controllers and the scheduler until neither can do more.
    pub(super) fn schedule(&mut self) {
        while self.create_replacements() || self.state.queue.has_changed() {
            self.run_pass();
        }
    }

    fn run_pass(&mut self) {
        let (pass, with_more_room) = self.state.queue.take_pass();
        // Binding more pods makes no room, so one refusal serves all like pods until the next pass.
        let mut refused: HashSet<(Rc<str>, bool, bool)> = HashSet::default();
        let mut last_ranking = None;
        for (queued, is_anywhere) in pass {
            // The pod's Job may have failed during this pass.
            if self
                .cluster
                .pod(&queued.pod.namespace, &queued.pod.name)
                .is_none()
            {
                continue;
            }
            let class = (queued.group.clone(), is_anywhere, queued.is_replacement());
            if refused.contains(&class) {
                Rc::make_mut(&mut self.state.queue.tried).push(queued);
                continue;
            }
            let mut ranking = match last_ranking.take() {
                Some((last, ranking)) if last == class && !queued.pod.has_claims() => ranking,
                _ => self.rank_nodes(&queued.pod, (!is_anywhere).then_some(&with_more_room)),
            };
            match ranking.pick(&ClusterView::now(&self.cluster)) {
                // Something else holds such a pod back, which the plan does not change.
                Some(_) if queued.was_refused() && self.had_room(&queued) => {}
                Some(index) => {
                    self.bind(queued, index, None);
                    last_ranking = Some((class, ranking));
                }
                None if queued.is_replacement()
                    && (self.preempt_for(&queued) || self.add_node_for(&queued)) => {}
                None => {
                    refused.insert(class);
                    Rc::make_mut(&mut self.state.queue.tried).push(queued);
                }
            }
        }
    }

    fn rank_nodes(&self, pod: &Pod, among: Option<&Vec<usize>>) -> Ranking {
        let pod = self.destination().stored_pod(pod.clone());
        let mut nodes = match among {
            Some(nodes) => nodes.clone(),
            None => shortlist(&pod.constraints, &self.cluster),
        };
        // These nodes have gained room during the pass.
        nodes.extend(among.map_or(&[][..], |_| &self.state.queue.with_more_room));
        Ranking::new(pod, &ClusterView::now(&self.cluster), nodes)
    }

    fn had_room(&self, queued: &QueuedPod) -> bool {
        let Origin::Pending(had_room) = &queued.origin else {
            return false;
        };
        *had_room.get_or_init(|| {
            let pod = self.original_destination().stored_pod(queued.pod.clone());
            let nodes = shortlist(&pod.constraints, self.original);
            scoring::highest_scoring(&pod, &ClusterView::now(self.original), nodes).is_some()
        })
    }

    fn bind(&mut self, queued: Rc<QueuedPod>, index: usize, mut cause: Option<FateCause>) {
        let node = self
            .cluster
            .node(index)
            .map(|node| node.name.clone())
            .unwrap_or_default();
        let pod_info = self.destination().stored_pod(queued.pod.clone());
        self.reserve_volumes(&pod_info, index);
        let mut bound = queued.pod.bound_to(&node);
        bound.device_claims = pod_info.pod.device_claims;
        self.state.ledger.record_start(&self.cluster, &bound);
        self.cluster.put_pod(bound);
        self.state.queue.has_bound_a_pod = true;
        match &queued.origin {
            Origin::Replacement(doubt) => {
                cause = cause.or_else(|| {
                    self.state
                        .new_nodes
                        .get(&node)
                        .cloned()
                        .map(FateCause::NewNode)
                });
                // Only a pod that tolerates the cordon gets such a node.
                let returns = self
                    .step
                    .drained
                    .contains(&node)
                    .then(|| Doubt::Returns(node.clone()));
                let doubt = doubt.clone().or(returns);
                self.set_fate(
                    &queued.pod,
                    Some(node),
                    doubt.map(FateCause::Doubt).or(cause),
                );
            }
            Origin::Pending(_) if self.had_room(&queued) => {}
            Origin::Pending(_) => self.step.unblocked.push(PodRef {
                manager: self.manager.to_owned(),
                namespace: queued.pod.namespace.clone(),
                name: queued.pod.name.clone(),
                node,
            }),
        }
        self.state
            .examples
            .entry(queued.key.clone())
            .or_insert_with(|| queued.clone());
        self.step.bound.push(queued);
    }

    fn reserve_volumes(&mut self, pod_info: &PodInfo, index: usize) {
        let (pod, volumes) = (
            &pod_info.pod,
            VolumeFilter::new(pod_info, &ClusterView::now(&self.cluster)),
        );
        let taken = self
            .cluster
            .node(index)
            .map(|node| volumes.free_volumes_taken(node));
        for (claim, volume) in taken.unwrap_or_default() {
            if let Some(mount) = pod.mounts.get(claim.mount) {
                self.cluster
                    .reserve_volume(volume, &pod.namespace, &mount.claim);
            }
        }
    }

    /// Returns whether the pod got a node.
    fn preempt_for(&mut self, queued: &Rc<QueuedPod>) -> bool {
        let pod = self.destination().stored_pod(queued.pod.clone());
        let victims = placement::preemption_victims(&pod, &ClusterView::now(&self.cluster))
            .unwrap_or_default();
        let Some(index) = victims
            .first()
            .and_then(|victim| self.cluster.index_of(&victim.node_name))
        else {
            return false;
        };
        let name_of = |pod: &Pod| format!("{}/{}", pod.namespace, pod.name);
        for victim in &victims {
            if !victim.terminating {
                self.entry(victim).0.preempted_by = Some(name_of(&queued.pod));
            }
        }
        for victim in &victims {
            // A victim is gone already if an earlier victim has failed their Job.
            if self.cluster.pod(&victim.namespace, &victim.name).is_some() {
                let deletion = self.state.ledger.deletion_of(&self.cluster, victim);
                self.carry_out(victim, deletion);
            }
        }
        let names = victims.iter().map(|victim| name_of(victim)).collect();
        self.bind(queued.clone(), index, Some(FateCause::Preempts(names)));
        true
    }

    /// Returns whether the pod got a node.
    fn add_node_for(&mut self, queued: &Rc<QueuedPod>) -> bool {
        let pod = self.destination().stored_pod(queued.pod.clone());
        let Some(added) = scale_up::for_one(&pod, &self.cluster, self.destination()) else {
            return false;
        };
        // A group's own status does not show the nodes that the plan has added.
        let left = self
            .state
            .nodes_left
            .entry(added.group.name.clone())
            .or_insert(added.most_nodes);
        if *left == 0 {
            return false;
        }
        *left -= 1;
        let node = scale_up::renamed(&added.example.node, self.state.new_nodes.len() + 1);
        let name = node.name.clone();
        self.add_node(node, &added.example.usage.pods);
        self.state.new_nodes.insert(name.clone(), added.group.name);
        let index = self.cluster.index_of(&name);
        index
            .map(|index| self.bind(queued.clone(), index, None))
            .is_some()
    }
}
