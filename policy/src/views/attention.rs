//! What an admin should look at now.

use slotwise_api::{Concern, Verdict};
use slotwise_cluster::Cluster;
use slotwise_decide::pools::waste::{self, WasteKind};
use slotwise_decide::pools::{SiteSnapshot, faults};
use slotwise_decide::{pending, scattered};
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_report::site::attention as report;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// The kinds of waste by which GPUs are lost, in the order of their codes.
const LOSSES: [WasteKind; 5] = [
    WasteKind::NotAllocatable,
    WasteKind::InNoPool,
    WasteKind::NotAdvertised,
    WasteKind::Offline,
    WasteKind::Stranded,
];

/// The concern with the most GPUs comes first.
pub fn attention(site: SiteSnapshot<'_>) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for (manager, cluster) in site.clusters() {
        let mut wasted = waste::find(site, manager, cluster);
        wasted.retain(|each| each.idle > 0 || each.kind() == WasteKind::NotAdvertised);
        for total in waste::totals(&wasted, &LOSSES) {
            concerns.push(report::lost_gpus(manager, &total));
        }
        add_stuck_pods(site, manager, cluster, &mut concerns);
    }
    for pool in site.counted().filter(|it| it.counts.members.is_empty()) {
        if !faults::serves_without_slots(pool) && faults::growth(site, pool).is_none() {
            concerns.push(report::empty_pool(
                &pool.definition.manager,
                &pool.definition.name,
                pool.label,
            ));
        }
    }
    let mut queues = super::queues(site);
    queues.retain(|queue| queue.pending > 0 || !queue.namespaces.is_empty());
    let mut seen = BTreeSet::new();
    for queue in &queues {
        if seen.insert((&queue.manager, &queue.name)) {
            concerns.extend(report::blocked_queue(queue));
        }
    }
    concerns.sort_by_key(|concern| Reverse(concern.gpus));
    concerns
}

fn add_stuck_pods(
    site: SiteSnapshot<'_>,
    manager: &str,
    cluster: &Cluster,
    concerns: &mut Vec<Concern>,
) {
    let pending = pending::of_cluster(site, manager, cluster, None);
    for verdict in [Verdict::Never, Verdict::Valid] {
        let (mut pods, mut gpus) = (0, 0);
        for found in pending
            .iter()
            .filter(|it| it.decision.verdict().min(Verdict::Never) == verdict)
        {
            pods += 1;
            gpus += PodGpus::of(found.pod, cluster).total();
        }
        if pods > 0 {
            concerns.push(report::stuck_pods(manager, verdict, pods, gpus));
        }
    }
    for found in scattered::find(site, manager, cluster, &pending) {
        concerns.push(report::scattered_gpus(manager, &found));
    }
}
