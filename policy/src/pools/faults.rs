//! What its cluster shows to be wrong with a pool.

use super::{Census, Counted};
use crate::cluster::Machine;
use crate::cluster::constraints::Taint;
use crate::placement::scale_up::{self, Addition};
use crate::placement::{Mismatch, mismatches};
use crate::platforms::determined::stock_count::StockCount;
use crate::scheduling::{node_affinity, shortlist, taints};

/// Why a pool has no slots.
pub enum Emptiness<'a> {
    Unmatched(Mismatch),
    /// The nodes that it selects and that have slots keep its pods off.
    Untolerated(&'a Taint),
    NoWholeSlot,
}

pub fn emptiness(pool: Counted<'_>) -> Option<Emptiness<'_>> {
    let Counted { tally, cluster, .. } = pool;
    if !tally.members.is_empty() {
        return None;
    }
    if let Some(mismatch) = mismatches(&tally.pod, cluster).first() {
        return Some(Emptiness::Unmatched(*mismatch));
    }
    let constraints = &tally.pod.constraints;
    let taint = cluster
        .machines()
        .filter(|machine| {
            tally.slots_on(machine) > 0 && node_affinity::admits(constraints, machine)
        })
        .flat_map(|machine| taints::blocking(&constraints.tolerations, machine))
        .find(|taint| !taint.is_state());
    Some(taint.map_or(Emptiness::NoWholeSlot, Emptiness::Untolerated))
}

/// What an autoscaler would add to a pool that has no nodes, for a task of one slot.
pub fn growth(census: Census<'_>, pool: Counted<'_>) -> Option<Addition> {
    if !pool.tally.members.is_empty() {
        return None;
    }
    let to = census.destination(&pool.definition.manager);
    scale_up::for_one(&pool.tally.pod, pool.cluster, to)
}

/// It is meant for tasks without slots, and has nodes for them.
pub fn serves_without_slots(pool: Counted<'_>) -> bool {
    pool.definition.auxiliary
        && pool
            .cluster
            .machines()
            .any(|machine| pool.tally.pod.belongs_on(machine))
}

/// Whether ExtendedResourceToleration decides if some node is in the pool.
pub fn depends_on_plugin(Counted { tally, cluster, .. }: Counted<'_>) -> bool {
    if !tally.pod.may_need_plugin() {
        return false;
    }
    let nodes = shortlist(&tally.pod.constraints, cluster);
    let mut machines = nodes.into_iter().filter_map(|index| cluster.machine(index));
    machines.any(|machine| tally.slots_on(machine) > 0 && tally.pod.needs_plugin_on(machine))
}

/// What stock Determined shows for a pool, where that is not what its tasks can use.
pub struct Miscount<'a> {
    pub slots: i64,
    pub nodes: usize,
    pub cause: MiscountCause<'a>,
}

pub enum MiscountCause<'a> {
    /// It leaves out nodes with this taint.
    Taint(&'a Taint),
    /// It ignores the selectors of an inherited spec.
    InheritedSelector,
    /// It mixes the pool's spec with the top-level one.
    MixedSpecs,
}

pub fn miscount<'a>(pool: Counted<'a>, stock: &StockCount) -> Option<Miscount<'a>> {
    let Counted { tally, cluster, .. } = pool;
    let counted = counted_by_stock(pool, stock);
    // Both are in order, so the lesser of the first two that differ is in only one of them.
    let alike = counted
        .iter()
        .zip(tally.indexes())
        .take_while(|((theirs, _), ours)| theirs == ours)
        .count();
    let theirs = counted.get(alike).map(|(index, _)| *index);
    let example = cluster.machine(theirs.into_iter().chain(tally.indexes().nth(alike)).min()?)?;
    let cause = match stock.untolerated(example) {
        Some(taint) => MiscountCause::Taint(taint),
        None if node_affinity::admits(&tally.pod.constraints, example) => MiscountCause::MixedSpecs,
        None => MiscountCause::InheritedSelector,
    };
    let slots = counted
        .iter()
        .map(|(_, machine)| tally.slots_on(machine))
        .sum();
    Some(Miscount {
        slots,
        nodes: counted.len(),
        cause,
    })
}

/// In the order of their indexes.
fn counted_by_stock<'a>(pool: Counted<'a>, stock: &StockCount) -> Vec<(usize, &'a Machine)> {
    let selects_alike = stock.selects_like(&pool.tally.pod.constraints);
    let mut members = pool.tally.indexes().peekable();
    let mut counted = Vec::new();
    for index in shortlist(&stock.constraints, pool.cluster) {
        let Some(machine) = pool.cluster.machine(index) else {
            continue;
        };
        let is_known = selects_alike && members.next_if_eq(&index).is_some();
        let is_selected = is_known || (pool.tally.slots_on(machine) > 0 && stock.selects(machine));
        if is_selected && stock.untolerated(machine).is_none() {
            counted.push((index, machine));
        }
    }
    counted
}
