//! Hands a file's workloads to Kueue, and gives their pods the flavors that Kueue assigns.

use super::PodSetDecision;
use super::entry::Entry;
use crate::Decision;
use crate::cause::{Cause, Never};
use crate::kueue::{self, QueueDecision, QueueName, Share, Simulation};
use slotwise_engine::Destination;
use slotwise_engine::kueue::AssignedDomain;
use slotwise_frontends::kueue::{Queueing, queueing, validate};
use slotwise_frontends::submission::Workload;

pub struct Kueue<'a> {
    destination: Destination<'a>,
    simulation: Simulation<'a>,
    /// The first pod of a pod group submits the whole group. The other pods get the same decision.
    pod_groups: Vec<(String, QueueDecision, Vec<Share>)>,
}

impl<'a> Kueue<'a> {
    pub fn new(destination: Destination<'a>) -> Kueue<'a> {
        Kueue {
            destination,
            simulation: Simulation::new(destination),
            pod_groups: Vec::new(),
        }
    }

    /// Kueue decides before any pod exists. Returns `None` if that settles the entry's verdict.
    pub fn submit(&mut self, entry: &mut Entry) -> Option<()> {
        let workload = &entry.submission.workload;
        if entry.stored.is_none() && !entry.findings.has_errors() {
            validate(workload, self.destination, &mut entry.findings);
        }
        let (Some(cluster), false) = (self.destination.cluster, entry.findings.has_errors()) else {
            return Some(());
        };
        let Some(mut queueing) = queueing(workload, self.destination) else {
            return Some(());
        };
        if let Some(why) = queueing.inadmissible.take() {
            let decision = Decision::because(Cause::Never(Never::NotScheduled(why)));
            entry.pod_sets.push(PodSetDecision::new(decision));
            return None;
        }
        let size = workload
            .pod_sets
            .first()
            .map_or(workload.span, |set| set.places.size);
        let span = queueing.span.or(size);
        let group = workload.kueue.pod_group.as_ref();
        let mut earlier = self.pod_groups.iter();
        let earlier = earlier.find(|(name, decision, _)| {
            group.is_some_and(|it| it.name == *name)
                && decision.queue.namespace == queueing.namespace
        });
        let (mut decision, shares) = match earlier {
            Some((_, decision, shares)) => (decision.clone(), shares.clone()),
            None => {
                let name = QueueName {
                    namespace: queueing.namespace.clone(),
                    local: queueing.local_queue.clone(),
                    cluster: String::new(),
                    span,
                };
                let (decision, shares) =
                    self.simulation
                        .submit(cluster, &queueing, name, &entry.old_pods(cluster));
                if let Some(group) = group {
                    self.pod_groups
                        .push((group.name.clone(), decision.clone(), shares.clone()));
                }
                (decision, shares)
            }
        };
        let shares = match group {
            Some(group) => {
                let own = shares
                    .into_iter()
                    .filter(|it| it.position == group.own_role);
                own.take(1)
                    .map(|it| Share {
                        position: 0,
                        count: 1,
                        domains: Vec::new(),
                        ..it
                    })
                    .collect()
            }
            None => hand_out(shares, &queueing, workload),
        };
        decision.queue.span = span;
        entry.submission.workload.suspended = queueing.suspended;
        decision.domains = kueue::apply(shares, span, &mut entry.submission.workload);
        entry.queue = Some(decision);
        Some(())
    }
}

/// Divides the shares of each of Kueue's pod sets among the workload's pod sets that it stands for.
fn hand_out(shares: Vec<Share>, queueing: &Queueing, workload: &Workload) -> Vec<Share> {
    let mut handed_out = Vec::new();
    for unit in &queueing.units {
        for (members, queued) in unit.members.iter().zip(&unit.workload.pod_sets) {
            let own = shares
                .iter()
                .filter(|it| Some(&it.position) == members.first());
            let mut left: Vec<Share> = own.cloned().collect();
            let last = left.len().saturating_sub(1);
            for &position in members {
                let mut needed = workload.pod_sets.get(position).map_or(0, |set| set.count);
                for (index, share) in left.iter_mut().enumerate() {
                    // An operator may create more pods than Kueue counts. They get the same flavors.
                    let takes_rest = index == last && queued.min_count.is_none();
                    let count = if takes_rest {
                        needed
                    } else {
                        needed.min(share.count)
                    };
                    if count > 0 {
                        let domains = take_domains(&mut share.domains, count);
                        handed_out.push(Share {
                            position,
                            count,
                            domains,
                            flavors: share.flavors.clone(),
                        });
                        (needed, share.count) = (needed - count, share.count - count);
                    }
                }
            }
        }
    }
    handed_out
}

fn take_domains(domains: &mut [AssignedDomain], mut pods: i64) -> Vec<AssignedDomain> {
    let mut taken = Vec::new();
    for domain in domains {
        let count = domain.usage.pods.min(pods);
        if count > 0 {
            let mut part = domain.clone();
            part.usage.pods = count;
            taken.push(part);
            (pods, domain.usage.pods) = (pods - count, domain.usage.pods - count);
        }
    }
    taken
}
