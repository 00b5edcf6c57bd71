//! Gives a workload's pod sets the flavors and the counts with which Kueue admits them.

use slotwise_document::Span;
use slotwise_engine::kueue::{AssignedDomain, Assignment};
use slotwise_frontends::kueue::Unit;
use slotwise_frontends::submission::Workload;

/// Pods of one pod set that get the same flavors.
#[derive(Clone, Debug)]
pub struct Share {
    pub position: usize,
    pub flavors: Vec<String>,
    pub count: i64,
    pub domains: Vec<AssignedDomain>,
}

/// Adds one admitted copy of a unit.
pub fn add_copy(shares: &mut Vec<Share>, unit: &Unit, assignment: &Assignment<'_>) {
    for (&position, assigned) in unit.positions.iter().zip(&assignment.pod_sets) {
        let flavors = assigned.distinct_flavors().into_iter();
        let flavors: Vec<String> = flavors.map(|it| it.metadata.name.clone()).collect();
        let (count, domains) = (assigned.count, assigned.domains.clone());
        match shares
            .iter_mut()
            .find(|it| it.position == position && it.flavors == flavors)
        {
            Some(share) => {
                share.count += count;
                share.domains.extend(domains);
            }
            None => shares.push(Share {
                position,
                flavors,
                count,
                domains,
            }),
        }
    }
}

/// A pod set whose pods get different flavors becomes several pod sets. Returns the domains of each pod set.
pub fn apply(
    shares: Vec<Share>,
    queue_span: Span,
    workload: &mut Workload,
) -> Vec<Vec<AssignedDomain>> {
    let mut domains = Vec::new();
    for (position, set) in std::mem::take(&mut workload.pod_sets)
        .into_iter()
        .enumerate()
    {
        let own: Vec<&Share> = shares.iter().filter(|it| it.position == position).collect();
        let mut least = set.least;
        for share in &own {
            let mut part = set.clone();
            (part.count, part.least) = (share.count, least.map(|it| it.min(share.count)));
            (part.template.flavors, part.template.queue_span) = (share.flavors.clone(), queue_span);
            least = least.map(|it| (it - share.count).max(0));
            workload.pod_sets.push(part);
            domains.push(share.domains.clone());
        }
        if own.is_empty() {
            workload.pod_sets.push(set);
            domains.push(Vec::new());
        }
    }
    domains
}
