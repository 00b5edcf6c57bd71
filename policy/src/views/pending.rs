//! Every pod that has no node.

use foldhash::HashMap;
use slotwise_api::{Unscheduled, Verdict, WaitsFor};
use slotwise_decide::pending;
use slotwise_decide::pools::SiteSnapshot;
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_report as report;
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

/// The pods that never start come first, and then the group with the oldest pod. Within a group,
/// the oldest pod comes first.
pub fn pending(site: SiteSnapshot<'_>) -> Vec<Unscheduled> {
    let mut rows = Vec::new();
    let mut names_by_pools: HashMap<Rc<[usize]>, Arc<Vec<String>>> = HashMap::default();
    for (manager, cluster) in site.clusters() {
        for found in pending::of_cluster(site, manager, cluster, None) {
            let (pod, decision) = (found.pod, &found.decision);
            let message = pod.pending_info.as_ref().map(|info| info.message.clone());
            let pools = names_by_pools
                .entry(found.pools.clone())
                .or_insert_with(|| {
                    let pools = found
                        .pools
                        .iter()
                        .filter_map(|index| site.pool_set.pools.get(*index));
                    Arc::new(pools.map(|pool| pool.definition.name.clone()).collect())
                });
            rows.push(Unscheduled {
                manager: manager.to_owned(),
                namespace: pod.namespace.clone(),
                name: pod.name.clone(),
                verdict: decision.verdict(),
                group: 0,
                summary: report::pending::summary(found.check.as_deref(), decision),
                waits_for: decision.waits_for().to_vec(),
                blockers: decision.blockers().to_vec(),
                pools: pools.clone(),
                since: found.since().map(str::to_owned),
                gpus: PodGpus::of(pod, cluster).total(),
                scheduler_message: message.filter(|it| !it.is_empty()),
            });
        }
    }
    rows.sort_by(|a, b| rank(a).cmp(&rank(b)));
    let groups = group_numbers(&rows);
    for (row, group) in rows.iter_mut().zip(groups) {
        row.group = group;
    }
    rows.sort_by_key(|row| row.group);
    rows
}

fn rank(row: &Unscheduled) -> impl Ord {
    let verdict = row.verdict;
    let urgency = (
        verdict < Verdict::Never,
        verdict != Verdict::Valid,
        Reverse(verdict),
    );
    (urgency, &row.since, &row.namespace, &row.name)
}

/// Everything that a view says once for a whole group, and that therefore must be true of each pod in it.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    manager: &'a str,
    verdict: Verdict,
    waits_for: &'a [WaitsFor],
    /// Each blocker's namespace and name.
    blockers: Vec<(&'a str, &'a str)>,
    /// The summary never joins pods. It only parts pods whose causes differ in a name or a number.
    summary: &'a str,
}

/// Each row's group. Groups are numbered in the order of their first rows.
fn group_numbers(rows: &[Unscheduled]) -> Vec<usize> {
    let mut known: HashMap<GroupKey<'_>, usize> = HashMap::default();
    let mut numbers = Vec::new();
    for row in rows {
        let blockers = row.blockers.iter();
        let key = GroupKey {
            manager: &row.manager,
            verdict: row.verdict,
            waits_for: &row.waits_for,
            blockers: blockers.map(|pod| (&*pod.namespace, &*pod.name)).collect(),
            summary: &row.summary,
        };
        let next = known.len();
        numbers.push(*known.entry(key).or_insert(next));
    }
    numbers
}
