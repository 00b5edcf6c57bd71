//! Where the filter has let a node pass, or refused it, without knowing.

use super::allocation::Failure;
use super::demand::Choice;
use super::{DeviceFilter, Plan};
use crate::scheduling::{ClusterView, PodInfo};
use slotwise_cluster::inventory::{Answer, Device, Feature, Form};
use slotwise_cluster::{Node, NodeUsage};

/// A number is a claim's position in the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Uncertainty {
    UnknownSelector(usize),
    TooManyTries(usize),
    /// A request falls back on all devices of a class, which the 1.34.3 scheduler can refuse though they are free.
    AllAsFallback,
    /// A device that it may get uses this.
    Feature(Feature),
    /// Its copies count the same devices on each node that reaches them.
    Networked,
    /// A node that it may use also hands its GPUs out as a resource, and some are taken that way.
    TakenAsResource,
}

impl DeviceFilter {
    /// Those on the nodes that are meant for a pod of this many copies.
    pub fn doubts(
        &self,
        pod_info: &PodInfo,
        copies: i64,
        view: &ClusterView<'_>,
    ) -> Vec<Uncertainty> {
        let Some(plan) = self
            .0
            .as_deref()
            .filter(|plan| !plan.demand.open.is_empty())
        else {
            return Vec::new();
        };
        let mut found = Vec::new();
        let mut own = plan
            .demand
            .open
            .iter()
            .filter(|claim| claim.shared_as.is_none());
        if copies > 1
            && own.any(|claim| {
                claim
                    .requests
                    .iter()
                    .flatten()
                    .any(|choice| plan.matches_networked(choice))
            })
        {
            found.push(Uncertainty::Networked);
        }
        let mut fallbacks = plan
            .demand
            .open
            .iter()
            .flat_map(|claim| &claim.requests)
            .flat_map(|choices| choices.iter().skip(1));
        if fallbacks.any(|choice| choice.count.is_none()) {
            found.push(Uncertainty::AllAsFallback);
        }
        let needs_search = plan.needs_search();
        let has_features = plan.inventory.has_features;
        for (_, node, usage) in view.nodes_with_usage() {
            let may_have_any = needs_search || has_features || usage.requested.gpus() > 0;
            if !may_have_any || !pod_info.belongs_on(node) {
                continue;
            }
            let undecided = needs_search
                .then(|| plan.undecided(node, usage, copies))
                .flatten();
            for doubt in undecided
                .into_iter()
                .chain(plan.shown_by_devices(node, usage))
            {
                if !found.contains(&doubt) {
                    found.push(doubt);
                }
            }
        }
        found
    }

    /// Whether every selector of the pod has an answer for each device that it meets.
    pub fn is_decided(&self) -> bool {
        self.0.as_ref().is_none_or(|plan| {
            let is_unknown = |choice: &Choice| {
                plan.inventory
                    .devices
                    .iter()
                    .any(|device| choice.answer(device) == Answer::Unknown)
            };
            !plan
                .demand
                .choices()
                .any(|choice| !choice.is_clear() && is_unknown(choice))
        })
    }
}

impl Plan {
    /// One request with clear selectors is met at the first try, or not at all.
    fn needs_search(&self) -> bool {
        self.demand.choices().count() > 1 || self.demand.choices().any(|choice| !choice.is_clear())
    }

    fn undecided(&self, node: &Node, usage: &NodeUsage, copies: i64) -> Option<Uncertainty> {
        let failure = match copies {
            ..=1 => self.try_one(node, usage).err(),
            _ => self.fill(node, usage).1,
        };
        match failure? {
            Failure::UnknownSelector(claim) => Some(Uncertainty::UnknownSelector(claim)),
            Failure::TooManyTries(claim) => Some(Uncertainty::TooManyTries(claim)),
            Failure::Unmet(_) | Failure::Aborted(..) => None,
        }
    }

    fn shown_by_devices(&self, node: &Node, usage: &NodeUsage) -> Vec<Uncertainty> {
        let is_wanted = |device: &&Device| {
            self.demand
                .choices()
                .any(|choice| choice.answer(device) == Answer::Yes)
        };
        let doubt = |device: &Device| {
            let is_contested = device.form == Form::Gpu && usage.requested.gpus() > 0;
            device
                .feature
                .map(Uncertainty::Feature)
                .or(is_contested.then_some(Uncertainty::TakenAsResource))
        };
        let offers = self.stock(node, usage).offers;
        offers
            .iter()
            .map(|offer| offer.device)
            .filter(is_wanted)
            .filter_map(doubt)
            .collect()
    }
}
