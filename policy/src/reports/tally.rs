//! A pool's slots, node by node, from the same filters that judge a task.

use crate::cluster::{Cluster, Host, Machine, Touch};
use crate::platforms::{PoolPlan, Slot};
use crate::scheduling::{Candidate, Cause, Fit, Shortlist, World, resources};
use slotwise_api::*;

#[derive(Clone, Copy)]
pub struct Member {
    pub index: usize,
    pub slots: Slots,
    /// The most slots that one pod could take here now.
    pub largest: i64,
}

pub struct Tally {
    pub pod: Candidate,
    pub slot: Slot,
    pub slots: Slots,
    /// In the order of the nodes' indexes.
    pub members: Vec<Member>,
    /// `None` while the counts are out of date.
    fit: Option<Box<Fit>>,
}

impl Tally {
    pub fn new(plan: &PoolPlan, settings: &Settings) -> Option<Tally> {
        let (launch, slot) = plan.pod.as_ref().ok()?;
        Some(Tally {
            pod: launch.candidate(settings)?,
            slot: slot.clone(),
            slots: Slots::default(),
            members: Vec::new(),
            fit: None,
        })
    }

    pub fn is_outdated(&self) -> bool {
        self.fit.is_none()
    }

    pub fn member(&self, index: usize) -> Option<&Member> {
        self.members.get(
            self.members
                .binary_search_by_key(&index, |member| member.index)
                .ok()?,
        )
    }

    /// How many slots the node has, whether or not it is in the pool.
    pub fn slots_on(&self, machine: &Machine) -> i64 {
        (machine.allocatable.get(&self.slot.resource) / self.slot.size).min(i32::MAX.into())
    }

    fn count<'a>(
        &self,
        fit: &Fit,
        index: usize,
        (machine, host): (&'a Machine, &Host),
        causes: &mut Vec<Cause<'a>>,
    ) -> Option<Member> {
        let total = self.slots_on(machine);
        let room = if total > 0 {
            fit.judge(&self.pod, machine, host, causes)
        } else {
            return None;
        };
        if causes.iter().any(Cause::is_mismatch) {
            return None;
        }
        let available = resources::available(&self.slot.resource, machine, &host.requested);
        let idle = (available / self.slot.size).clamp(0, total);
        let free = room.min(idle);
        let offline = if causes.iter().any(Cause::is_offline) {
            idle
        } else {
            0
        };
        let largest = if free == 0 {
            0
        } else {
            (1 + (available - self.pod.pod.requests.get(&self.slot.resource)) / self.slot.size)
                .min(idle)
        };
        Some(Member {
            index,
            slots: Slots {
                total,
                used: total - idle,
                free,
                stranded: idle - free - offline,
                offline,
            },
            largest,
        })
    }

    pub fn recount(&mut self, cluster: &Cluster, shortlist: &mut Shortlist<'_>) {
        let (fit, mut causes) = (Fit::new(&self.pod, cluster, World::Now), Vec::new());
        let nodes = shortlist
            .nodes(&self.pod.placement)
            .into_iter()
            .filter_map(|index| Some((index, cluster.node(index)?)));
        self.members = nodes
            .filter_map(|(index, node)| self.count(&fit, index, node, &mut causes))
            .collect();
        if fit.copies_interact() {
            let placed = fit
                .capacity(
                    &self.pod,
                    cluster,
                    &mut self.members.iter().map(|member| member.index),
                    i64::MAX,
                )
                .placed;
            let mut placed = placed.into_iter().peekable();
            for Member { index, slots, .. } in &mut self.members {
                let free = placed
                    .next_if(|(at, _)| at == index)
                    .map_or(0, |(_, copies)| copies)
                    .min(slots.free + slots.stranded);
                (slots.free, slots.stranded) = (free, slots.free + slots.stranded - free);
            }
        }
        self.slots = Slots::default();
        self.members
            .iter()
            .for_each(|member| self.slots.add(member.slots, 1));
        self.fit = Some(Box::new(fit));
    }

    /// Counts the touched nodes again, or gives up if a change reaches further.
    pub fn follow(&mut self, cluster: &Cluster, touches: Option<&[Touch]>) {
        if touches.is_some_and(<[Touch]>::is_empty) {
            return;
        }
        let (Some(fit), Some(touches)) = (self.fit.take(), touches) else {
            return;
        };
        let mut causes = Vec::new();
        for touch in touches {
            if fit.is_outdated_by(&self.pod, touch, cluster) {
                return;
            }
            let place = self
                .members
                .binary_search_by_key(&touch.host, |member| member.index);
            if place.is_err() && touch.pod.is_some() {
                continue;
            }
            if fit.copies_interact() {
                return;
            }
            let new = cluster
                .node(touch.host)
                .and_then(|node| self.count(&fit, touch.host, node, &mut causes));
            let at = place.unwrap_or_else(|at| at);
            for old in self
                .members
                .splice(at..at + usize::from(place.is_ok()), new)
            {
                self.slots.add(old.slots, -1);
            }
            new.into_iter().for_each(|new| self.slots.add(new.slots, 1));
        }
        self.fit = Some(fit);
    }

    /// How many pods of this many slots would bind now.
    pub fn pods_of(&self, slots: i64, cluster: &Cluster) -> i64 {
        let Some(fit) = &self.fit else { return 0 };
        let mut pod = self.pod.clone();
        for (_, amount) in pod
            .needs
            .iter_mut()
            .filter(|(resource, _)| *resource == self.slot.resource)
        {
            *amount = amount.saturating_add(self.slot.size.saturating_mul(slots - 1));
        }
        if fit.copies_interact() {
            return fit
                .capacity(
                    &pod,
                    cluster,
                    &mut self.members.iter().map(|member| member.index),
                    i64::MAX,
                )
                .total();
        }
        // These have passed every filter already.
        let roomy = self
            .members
            .iter()
            .filter(|member| member.largest >= slots)
            .filter_map(|member| cluster.node(member.index));
        roomy
            .map(|(machine, host)| fit.room(&pod, machine, host))
            .sum()
    }

    /// The pool's free slots on a node, if it ran only these pods.
    pub fn free_beside(&self, machine: &Machine, host: &Host) -> i64 {
        let member = self
            .fit
            .as_ref()
            .and_then(|fit| self.count(fit, 0, (machine, host), &mut Vec::new()));
        member.map_or(0, |member| member.slots.free)
    }

    /// What keeps the pool's pods from the node's idle slots, once its free ones are taken.
    pub fn hindrances<'a>(
        &self,
        member: &Member,
        machine: &'a Machine,
        host: &Host,
    ) -> Vec<Cause<'a>> {
        let (mut causes, mut full) = (
            Vec::new(),
            Host {
                requested: host.requested.clone(),
                ports: host.ports.clone(),
                ..Host::default()
            },
        );
        self.pod.needs.iter().for_each(|(resource, amount)| {
            full.requested
                .add(resource, amount.saturating_mul(member.slots.free))
        });
        full.ports.extend(
            self.pod
                .pod
                .ports
                .iter()
                .filter(|_| member.slots.free > 0)
                .cloned(),
        );
        if let Some(fit) = &self.fit {
            fit.judge(&self.pod, machine, &full, &mut causes);
        }
        causes
    }
}
