//! Every pod that has no node.

use slotwise_api::{Unscheduled, Verdict};
use slotwise_decide::pending;
use slotwise_decide::pools::SiteSnapshot;
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_report as report;
use std::cmp::Reverse;

/// The pods that never start come first. Among pods with one cause, the oldest comes first.
pub fn pending(site: SiteSnapshot<'_>) -> Vec<Unscheduled> {
    let mut rows = Vec::new();
    for (manager, cluster) in site.clusters() {
        for found in pending::of_cluster(site, manager, cluster, None) {
            let (pod, decision) = (found.pod, &found.decision);
            let info = pod.pending_info.as_deref().cloned().unwrap_or_default();
            let pools = found
                .pools
                .iter()
                .filter_map(|index| site.pool_set.pools.get(*index));
            rows.push(Unscheduled {
                manager: manager.to_owned(),
                namespace: pod.namespace.clone(),
                name: pod.name.clone(),
                verdict: decision.verdict(),
                summary: report::pending::summary(found.check.as_deref(), decision),
                waits_for: decision.waits_for().to_vec(),
                blockers: decision.blockers().to_vec(),
                pools: pools.map(|pool| pool.definition.name.clone()).collect(),
                since: Some(info.created_at).filter(|it| !it.is_empty()),
                gpus: PodGpus::of(pod, cluster).total(),
                scheduler_message: Some(info.message).filter(|it| !it.is_empty()),
            });
        }
    }
    rows.sort_by(|a, b| rank(a).cmp(&rank(b)));
    rows
}

fn rank(row: &Unscheduled) -> impl Ord {
    let verdict = row.verdict;
    let urgency = (
        verdict < Verdict::Never,
        verdict != Verdict::Valid,
        Reverse(verdict),
    );
    (urgency, &row.summary, &row.since, &row.namespace, &row.name)
}
