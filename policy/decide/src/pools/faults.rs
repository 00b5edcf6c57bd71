//! What is wrong with a pool, as its cluster shows it.

use super::{CountedPool, SiteSnapshot};
use slotwise_cluster::Node;
use slotwise_cluster::constraints::Taint;
use slotwise_document::Span;
use slotwise_engine::placement::scale_up::AddedNodes;
use slotwise_engine::placement::{Mismatch, mismatches, scale_up};
use slotwise_engine::scheduling::{node_affinity, shortlist, taint_toleration};
use slotwise_frontends::platforms::determined::stock_count::StockCount;

/// Why a pool has no slots.
pub enum Emptiness<'a> {
    Unmatched(Mismatch),
    /// The nodes that it selects and that have slots keep its pods off.
    Untolerated(&'a Taint),
    NoWholeSlot,
}

pub fn emptiness(pool: CountedPool<'_>) -> Option<Emptiness<'_>> {
    let CountedPool {
        counts, cluster, ..
    } = pool;
    if !counts.members.is_empty() {
        return None;
    }
    if let Some(mismatch) = mismatches(&counts.pod, cluster).first() {
        return Some(Emptiness::Unmatched(*mismatch));
    }
    let constraints = &counts.pod.constraints;
    let taint = cluster
        .nodes()
        .filter(|node| counts.slots_on(node) > 0 && node_affinity::admits(constraints, node))
        .flat_map(|node| taint_toleration::blocking(&constraints.tolerations, node))
        .find(|taint| !taint.is_temporary());
    Some(taint.map_or(Emptiness::NoWholeSlot, Emptiness::Untolerated))
}

/// What an autoscaler would add to a pool that has no nodes, for a task of one slot.
pub fn growth(site: SiteSnapshot<'_>, pool: CountedPool<'_>) -> Option<AddedNodes> {
    if !pool.counts.members.is_empty() {
        return None;
    }
    let destination = site.destination(&pool.definition.manager);
    scale_up::for_one(&pool.counts.pod, pool.cluster, destination)
}

/// Whether the pool is meant for tasks without slots, and has nodes for them.
pub fn serves_without_slots(pool: CountedPool<'_>) -> bool {
    pool.definition.auxiliary
        && pool
            .cluster
            .nodes()
            .any(|node| pool.counts.pod.belongs_on(node))
}

/// Whether ExtendedResourceToleration decides if some node is in the pool.
pub fn depends_on_plugin(
    CountedPool {
        counts, cluster, ..
    }: CountedPool<'_>,
) -> bool {
    if !counts.pod.may_need_plugin() {
        return false;
    }
    let nodes = shortlist(&counts.pod.constraints, cluster);
    let mut nodes = nodes.into_iter().filter_map(|index| cluster.node(index));
    nodes.any(|node| counts.slots_on(node) > 0 && counts.pod.needs_plugin_on(node))
}

/// What stock Determined shows for a pool, where that is not what its tasks can use.
pub struct Miscount {
    pub pool: String,
    pub span: Span,
    /// The slots and nodes that stock Determined shows.
    pub shown: (i64, usize),
    /// The slots and nodes that tasks can use.
    pub usable: (i64, usize),
    pub cause: MiscountCause,
}

pub enum MiscountCause {
    /// Determined leaves out nodes with this taint.
    Taint {
        taint: Taint,
        /// Where the pool's own pod spec is written.
        own_spec: Option<Span>,
    },
    /// Determined leaves out a node for as long as it has this taint, such as a cordon's.
    TemporaryTaint(Taint),
    /// Determined ignores the selectors of an inherited spec.
    InheritedSelector,
    /// Determined mixes the pool's spec with the top-level one.
    MixedSpecs,
}

/// A difference that lasts only while a node is cordoned or not ready is reported only if
/// `with_temporary` is set.
pub fn miscount(
    pool: CountedPool<'_>,
    stock: &StockCount,
    with_temporary: bool,
) -> Option<Miscount> {
    let CountedPool {
        counts, cluster, ..
    } = pool;
    let lasting = counted_by_stock(pool, stock);
    let mut shown = lasting.clone();
    shown.retain(|(_, node)| stock.untolerated(node).next().is_none());
    let counted = if with_temporary { &shown } else { &lasting };
    // Both are in order, so the lesser of the first two that differ is in only one of them.
    let alike = counted
        .iter()
        .zip(counts.indexes())
        .take_while(|((theirs, _), ours)| theirs == ours)
        .count();
    let theirs = counted.get(alike).map(|(index, _)| *index);
    let example = cluster.node(
        theirs
            .into_iter()
            .chain(counts.indexes().nth(alike))
            .min()?,
    )?;
    let taints = stock.untolerated(example);
    let taint = taints.min_by_key(|taint| taint.is_temporary());
    let cause = match taint.filter(|taint| with_temporary || !taint.is_temporary()) {
        Some(taint) if taint.is_temporary() => MiscountCause::TemporaryTaint(taint.clone()),
        Some(taint) => MiscountCause::Taint {
            taint: taint.clone(),
            own_spec: stock.own_spec,
        },
        None if node_affinity::admits(&counts.pod.constraints, example) => {
            MiscountCause::MixedSpecs
        }
        None => MiscountCause::InheritedSelector,
    };
    let slots = shown.iter().map(|(_, node)| counts.slots_on(node)).sum();
    Some(Miscount {
        pool: pool.definition.name.clone(),
        span: pool.definition.span,
        shown: (slots, shown.len()),
        usable: (counts.slots.total, counts.members.len()),
        cause,
    })
}

/// The nodes that stock Determined counts once their temporary taints are gone, in the order of
/// their indexes.
fn counted_by_stock<'a>(pool: CountedPool<'a>, stock: &StockCount) -> Vec<(usize, &'a Node)> {
    let selects_alike = stock.selects_like(&pool.counts.pod.constraints);
    let mut members = pool.counts.indexes().peekable();
    let mut counted = Vec::new();
    for index in shortlist(&stock.constraints, pool.cluster) {
        let Some(node) = pool.cluster.node(index) else {
            continue;
        };
        let is_known = selects_alike && members.next_if_eq(&index).is_some();
        let is_selected = is_known || (pool.counts.slots_on(node) > 0 && stock.selects(node));
        if is_selected && stock.untolerated(node).all(Taint::is_temporary) {
            counted.push((index, node));
        }
    }
    counted
}
