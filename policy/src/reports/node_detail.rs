//! One node: what it has, who holds it, and why it is in or out of each pool.

use super::pool_detail::holder;
use super::pools::model_of;
use super::reasons::describe_on;
use super::site::{PoolState, Site};
use crate::cluster::{Cluster, Machine, Resource};
use crate::document::words;
use crate::scheduling::{Candidate, Fit, World, node_affinity};
use slotwise_api::*;

impl Site {
    /// Without `manager`, the first cluster that has the node.
    pub fn explain_node(&mut self, name: &str, manager: Option<&str>) -> Option<NodeDetail> {
        self.refresh();
        let mut clusters = self
            .clusters
            .known()
            .filter(|held| manager.is_none_or(|manager| manager == held.manager));
        let (held, index, (machine, host)) = clusters.find_map(|held| {
            let index = held.cluster.index_of(name)?;
            Some((held, index, held.cluster.node(index)?))
        })?;
        let mut known = machine.allocatable.clone();
        known.add_all(&machine.capacity);
        known.add_all(&host.requested);
        let resource = |(resource, _): (Resource, i64)| {
            let [capacity, allocatable, requested] =
                [&machine.capacity, &machine.allocatable, &host.requested]
                    .map(|all| resource.number(all.get(&resource)));
            NodeResource {
                name: resource.name().to_owned(),
                capacity,
                allocatable,
                requested,
            }
        };
        let pools = self
            .layout
            .pools
            .iter()
            .filter(|pool| pool.plan.manager == held.manager);
        Some(NodeDetail {
            manager: held.manager.clone(),
            name: name.to_owned(),
            model: model_of(machine, &Resource::NVIDIA),
            cordoned: machine.cordoned,
            labels: machine
                .labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect(),
            taints: machine.taints.iter().map(ToString::to_string).collect(),
            resources: known.iter().map(resource).collect(),
            pools: pools
                .filter_map(|pool| membership(pool, index, &held.cluster))
                .collect(),
            pods: host
                .pods
                .iter()
                .map(|pod| holder(pod, pod.requests.gpus() as f64))
                .collect(),
        })
    }
}

fn membership(
    PoolState { plan, tally }: &PoolState,
    index: usize,
    cluster: &Cluster,
) -> Option<Membership> {
    let (machine, host) = cluster.node(index)?;
    let Some(tally) = tally else {
        return Some(Membership {
            pool: plan.name.clone(),
            slots: None,
            reasons: plan.pod.clone().err().into_iter().collect(),
        });
    };
    let slots = tally.member(index).map(|member| member.slots);
    let mut causes = Vec::new();
    Fit::alone(World::Drained).judge(&tally.pod, machine, host, &mut causes);
    let mut reasons: Vec<String> = causes
        .iter()
        .filter(|cause| cause.is_mismatch())
        .map(|cause| describe_on(cause, &tally.pod, machine))
        .collect();
    if tally.slots_on(machine) == 0 {
        reasons.push(format!(
            "it has no whole slot of `{}`",
            tally.slot.resource.name()
        ));
    }
    Some(Membership {
        pool: plan.name.clone(),
        slots,
        reasons: if slots.is_some() {
            why_in(&tally.pod, machine)
        } else {
            reasons
        },
    })
}

fn why_in(pod: &Candidate, machine: &Machine) -> Vec<String> {
    let selectors = pod
        .placement
        .node_selector
        .iter()
        .map(|(key, value)| format!("it has {}", words::quote(&format!("{key}={value}"))));
    let mut terms = pod
        .placement
        .node_affinity
        .required
        .iter()
        .flat_map(|selector| selector.node_selector_terms.iter());
    let term = terms.find(|term| node_affinity::matches(term, machine));
    let requirements = term.into_iter().flat_map(|term| {
        term.match_expressions
            .iter()
            .chain(term.match_fields.iter())
    });
    let taints =
        crate::scheduling::taints::blocking(&[], machine).filter(|taint| !taint.is_state());
    let mut reasons: Vec<String> = selectors
        .chain(requirements.map(|each| format!("it meets {}", words::quote(&each.to_string()))))
        .collect();
    if reasons.is_empty() {
        reasons.push("the pool has no selector".to_owned());
    }
    reasons.extend(
        taints.map(|taint| format!("the pool tolerates {}", words::quote(&taint.to_string()))),
    );
    reasons
}
