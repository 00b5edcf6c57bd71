//! The devices that are a pool's slots, where its one-slot pod asks for them through a claim template.

use super::demand::Choice;
use super::{DeviceFilter, Plan};
use slotwise_cluster::inventory::{Answer, Device, Form};
use slotwise_cluster::{Node, NodeUsage, Pod};
use std::sync::Arc;

/// One request of the pod. A slot is the devices that it takes.
#[derive(Clone)]
pub struct DeviceSlot {
    plan: Arc<Plan>,
    claim: usize,
    request: usize,
    pub are_gpus: bool,
}

impl DeviceFilter {
    /// The first request for GPUs. Unless `only_gpus`, the first for anything else will do.
    pub fn slot(&self, only_gpus: bool) -> Option<DeviceSlot> {
        let plan = self.0.as_ref()?;
        let own = plan
            .demand
            .open
            .iter()
            .enumerate()
            .filter(|(_, claim)| claim.shared_as.is_none());
        let all = own.flat_map(|(claim, own)| {
            (0..own.requests.len()).map(move |request| DeviceSlot {
                plan: plan.clone(),
                claim,
                request,
                are_gpus: false,
            })
        });
        let slots: Vec<DeviceSlot> = all
            .filter(|slot| {
                slot.choices()
                    .iter()
                    .all(|choice| !choice.is_admin && !plan.matches_networked(choice))
            })
            .collect();
        let is_gpu = |slot: &&DeviceSlot| {
            let mut gpus = plan
                .inventory
                .devices
                .iter()
                .filter(|device| device.form != Form::Other);
            gpus.any(|device| slot.choice_for(device).is_some())
        };
        match slots.iter().find(is_gpu) {
            Some(slot) => Some(DeviceSlot {
                are_gpus: true,
                ..slot.clone()
            }),
            None => slots.into_iter().next().filter(|_| !only_gpus),
        }
    }
}

impl DeviceSlot {
    fn choices(&self) -> &[Choice] {
        let claim = self.plan.demand.open.get(self.claim);
        claim
            .and_then(|claim| claim.requests.get(self.request))
            .map_or(&[], Vec::as_slice)
    }

    fn choice_for(&self, device: &Device) -> Option<&Choice> {
        self.choices()
            .iter()
            .find(|choice| choice.answer(device) == Answer::Yes)
    }

    /// The node's devices that fall to a choice, with their numbers.
    fn devices_of(&self, choice: &Choice, node: &str) -> impl Iterator<Item = (usize, &Device)> {
        let own = self.plan.inventory.on(node);
        own.filter(move |(_, device)| {
            self.choice_for(device)
                .is_some_and(|first| std::ptr::eq(first, choice))
        })
    }

    fn size(&self, choice: &Choice, node: &str) -> usize {
        choice
            .count
            .unwrap_or_else(|| self.devices_of(choice, node).count().max(1))
    }

    pub fn class(&self) -> &str {
        self.choices().first().map_or("", |choice| &choice.class)
    }

    pub fn total(&self, node: &Node) -> i64 {
        let slots =
            |choice| self.devices_of(choice, &node.name).count() / self.size(choice, &node.name);
        self.choices().iter().map(slots).sum::<usize>() as i64
    }

    /// GPUs that pods hold as a resource are not idle either.
    pub fn idle(&self, node: &Node, usage: &NodeUsage) -> i64 {
        let mut as_resource = usage.requested.gpus();
        let mut idle = 0;
        for choice in self.choices() {
            let mut free = 0;
            for (number, device) in self.devices_of(choice, &node.name) {
                if self.plan.is_taken(number, node, usage) {
                    continue;
                }
                if device.form == Form::Gpu && as_resource > 0 {
                    as_resource -= 1;
                } else {
                    free += 1;
                }
            }
            idle += free / self.size(choice, &node.name);
        }
        idle as i64
    }

    /// What a pod of the cluster holds. A device that several pods use is split between them.
    pub fn held_by(&self, pod: &Pod) -> f64 {
        let share = |number: &usize| {
            let choice = self.choice_for(self.plan.inventory.devices.get(*number)?)?;
            let users = self.plan.holdings.of_device(*number)?.users.len();
            Some(1.0 / (users * self.size(choice, &pod.node_name)) as f64)
        };
        self.plan
            .holdings
            .of_pod(pod)
            .iter()
            .filter_map(share)
            .fold(0.0, |sum, share| sum + share)
    }

    /// What a slot is on the node.
    pub fn model(&self, node: &Node) -> Option<&str> {
        let mut own = self.plan.inventory.on(&node.name);
        let (_, device) = own.find(|(_, device)| self.choice_for(device).is_some())?;
        Some(self.plan.inventory.model(device))
    }
}
