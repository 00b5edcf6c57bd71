//! Where every slot of one pool went.

use super::pools::{Roster, model_of, ranked};
use super::reasons::{Trial, describe};
use super::site::Site;
use super::tally::{Member, Tally};
use crate::cluster::{Cluster, Host, Machine, Pod, conventions};
use crate::document::words;
use crate::platforms::PoolPlan;
use crate::scheduling::{Candidate, Cause, Fit, World};
use foldhash::HashMap;
use slotwise_api::*;

/// Each Pending pod with a spec of its own costs a pass over the pool's nodes.
const MAX_PENDING_SPECS: usize = 25;

impl Tally {
    fn slots_of(&self, pod: &Pod) -> f64 {
        pod.requests.get(&self.slot.resource) as f64 / self.slot.size as f64
    }

    fn cause(&self, member: &Member, machine: &Machine, host: &Host) -> Option<String> {
        if member.slots.stranded + member.slots.offline == 0 {
            return None;
        }
        let causes = self.hindrances(member, machine, host);
        let relevant = causes
            .iter()
            .filter(|cause| cause.is_offline() == (member.slots.offline > 0));
        let words: Vec<String> = relevant.map(|cause| describe(cause, &self.pod).1).collect();
        Some(if words.is_empty() {
            "its own pods must keep apart or spread".to_owned()
        } else {
            words.join(", ")
        })
    }
}

pub(super) fn holder(pod: &Pod, slots: f64) -> Holder {
    Holder {
        namespace: pod.namespace.clone(),
        pod: pod.name.clone(),
        user: pod.user().map(str::to_owned),
        node: pod.node_name.clone(),
        slots,
    }
}

impl Site {
    /// `manager` is needed only if two pools have the name.
    pub fn explain_pool(
        &mut self,
        name: &str,
        manager: Option<&str>,
        group_by: Option<&str>,
    ) -> Option<PoolDetail> {
        self.refresh();
        let is_it = |plan: &PoolPlan| {
            plan.name == name && manager.is_none_or(|manager| manager == plan.manager)
        };
        let mut found = self
            .layout
            .pools
            .iter()
            .enumerate()
            .filter(|(_, pool)| is_it(&pool.plan));
        let (index, state) = found.next().filter(|_| found.next().is_none())?;
        let cluster = self.cluster_of(&state.plan.manager);
        let mut detail = PoolDetail {
            pool: self.layout.pool(
                index,
                state,
                cluster.map(Roster::new).as_ref(),
                &self.settings,
            ),
            ..PoolDetail::default()
        };
        let (Some(tally), Some(cluster)) = (&state.tally, cluster) else {
            return Some(detail);
        };

        let mut keys: HashMap<&str, usize> = HashMap::default();
        for (member, machine, host) in cluster
            .nodes()
            .filter_map(|(index, machine, host)| Some((tally.member(index)?, machine, host)))
        {
            machine
                .labels
                .iter()
                .for_each(|(key, _)| _ = keys.insert(key, 0));
            detail.nodes.push(NodeSlots {
                name: machine.name.clone(),
                model: model_of(machine, &tally.slot.resource),
                slots: member.slots,
                cause: tally.cause(member, machine, host),
                group: group_by
                    .and_then(|key| machine.labels.value(key))
                    .map(str::to_owned),
            });
            detail.holders.extend(
                host.pods
                    .iter()
                    .filter(|pod| tally.slots_of(pod) > 0.0)
                    .map(|pod| holder(pod, tally.slots_of(pod))),
            );
        }
        detail.label_keys = words::sorted(keys.into_keys())
            .into_iter()
            .map(str::to_owned)
            .collect();
        detail.groups = if group_by.is_some() {
            groups(&detail.nodes)
        } else {
            Vec::new()
        };
        detail.by_namespace = ranked(
            &mut detail
                .holders
                .iter()
                .map(|each| (each.namespace.as_str(), each.slots)),
        );
        detail.by_user = ranked(
            &mut detail
                .holders
                .iter()
                .filter_map(|each| Some((each.user.as_deref()?, each.slots))),
        );
        let stranding = detail.nodes.iter().filter(|node| node.slots.stranded > 0);
        detail.stranded = ranked(
            &mut stranding
                .filter_map(|node| Some((node.cause.as_deref()?, node.slots.stranded as f64))),
        );
        detail.startable = startable(&state.plan, tally, cluster);
        detail.pending = pending(&state.plan, tally, cluster);
        detail.overlap = self.overlaps(&|plan| std::ptr::eq(plan, &state.plan)).pop();
        Some(detail)
    }
}

fn groups(nodes: &[NodeSlots]) -> Vec<Group> {
    let (mut groups, mut places): (Vec<Group>, HashMap<&str, usize>) = Default::default();
    for node in nodes {
        let at = *places
            .entry(node.group.as_deref().unwrap_or("\n"))
            .or_insert(groups.len());
        if at == groups.len() {
            groups.push(Group {
                value: node.group.clone(),
                nodes: 0,
                slots: Slots::default(),
            });
        }
        if let Some(group) = groups.get_mut(at) {
            group.nodes += 1;
            group.slots.add(node.slots, 1);
        }
    }
    groups
}

/// Powers of two up to one full pod, and then doublings of that.
fn startable(plan: &PoolPlan, tally: &Tally, cluster: &Cluster) -> Vec<Startable> {
    let widest = tally
        .members
        .iter()
        .map(|member| member.slots.total)
        .max()
        .unwrap_or(1);
    let most = plan.max_slots_per_pod.unwrap_or(widest).max(1);
    let doublings = |from: i64| std::iter::successors(Some(from), |slots| slots.checked_mul(2));
    let mut ladder: Vec<Startable> = doublings(1)
        .take_while(|slots| *slots < most)
        .map(|slots| Startable {
            slots,
            tasks: tally.pods_of(slots, cluster),
        })
        .collect();
    let (full, limit) = (
        tally.pods_of(most, cluster),
        if plan.max_slots_per_pod > Some(0) {
            tally.slots.total.max(most)
        } else {
            most
        },
    );
    ladder.extend(
        doublings(most)
            .take_while(|slots| *slots <= limit)
            .take(8)
            .map(|slots| Startable {
                slots,
                tasks: full / (slots / most),
            }),
    );
    ladder
}

/// The pods that name the pool, or that name none and ask for slots on its nodes.
fn pending(plan: &PoolPlan, tally: &Tally, cluster: &Cluster) -> Vec<PendingPod> {
    let named = |pod: &Pod| {
        pod.labels
            .value(conventions::POOL_LABEL)
            .map(|name| name == plan.name)
    };
    let mut waiting: Vec<&Pod> = cluster
        .pending()
        .filter(|pod| named(pod).unwrap_or(tally.slots_of(pod) > 0.0))
        .collect();
    waiting.sort_by(|a, b| a.namespace.cmp(&b.namespace).then(a.name.cmp(&b.name)));
    let mut known: Vec<(&Pod, Option<String>)> = Vec::new();
    let row = |pod: &Pod, reason| PendingPod {
        namespace: pod.namespace.clone(),
        name: pod.name.clone(),
        slots: tally.slots_of(pod),
        reason,
    };
    let explain = |pod| {
        let is_twin = |other: &Pod, pod: &Pod| {
            (
                &other.placement,
                &other.requests,
                &other.ports,
                &other.repels,
                named(other),
            ) == (
                &pod.placement,
                &pod.requests,
                &pod.ports,
                &pod.repels,
                named(pod),
            )
        };
        let reason = match known.iter().find(|(other, _)| is_twin(other, pod)) {
            Some((_, reason)) => reason.clone(),
            None if known.len() == MAX_PENDING_SPECS => {
                named(pod).map(|_| "Not tried: too many different pods are Pending.".to_owned())
            }
            None => {
                known.push((pod, why_pending(pod, named(pod).is_some(), tally, cluster)));
                known.last()?.1.clone()
            }
        };
        Some(row(pod, reason?))
    };
    waiting.into_iter().filter_map(explain).collect()
}

/// `None` if the pod is not meant for the pool's nodes.
fn why_pending(pod: &Pod, names_pool: bool, tally: &Tally, cluster: &Cluster) -> Option<String> {
    let pod = Candidate::admitted(pod.clone());
    let anywhere = tally.members.is_empty() || tally.slots_of(&pod.pod) == 0.0;
    let mut among = (0..cluster.index_bound())
        .filter(|index| (names_pool && anywhere) || tally.member(*index).is_some());
    let trial = Trial::new(
        &pod,
        &Fit::new(&pod, cluster, World::Now),
        cluster,
        &mut among,
    );
    let mut meant: Vec<usize> = trial
        .groups
        .iter()
        .filter(|(causes, _)| !causes.iter().any(Cause::is_mismatch))
        .flat_map(|(_, nodes)| nodes.iter().copied())
        .collect();
    meant.sort_unstable();
    Some(match trial.passed.len() {
        0 if meant.is_empty() && !names_pool => return None,
        _ if pod.placement.gated => "It has scheduling gates.".to_owned(),
        0 => format!(
            "No node takes it: {}.",
            trial
                .commonest(&pod, &|index| meant.is_empty()
                    || meant.binary_search(&index).is_ok())
                .0
        ),
        nodes => format!(
            "It fits on {} now, so it is new, or waits for a volume or another scheduler.",
            words::count(nodes, "node")
        ),
    })
}
