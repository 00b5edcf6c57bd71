//! What an admin should look at now.

use crate::advice::{attention as wording, waste as waste_wording};
use crate::pools::waste::{How, Wasted};
use crate::pools::{SiteSnapshot, faults, waste};
use slotwise_api::{Concern, Unscheduled, Verdict};
use slotwise_cluster::Cluster;
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub fn attention(site: SiteSnapshot<'_>, pending: &[Unscheduled]) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for (manager, cluster) in site.clusters() {
        concerns.extend(of_nodes(site, manager, cluster));
        for verdict in [Verdict::Never, Verdict::Valid] {
            let is_own = |pod: &&Unscheduled| pod.manager == manager && pod.verdict == verdict;
            let pods: Vec<&Unscheduled> = pending.iter().filter(is_own).collect();
            concerns.extend(wording::stuck(&pods));
        }
    }
    for pool in site.counted().filter(|pool| pool.counts.members.is_empty()) {
        if !faults::serves_without_slots(pool) && faults::growth(site, pool).is_none() {
            concerns.push(wording::empty_pool(pool));
        }
    }
    concerns.sort_by_key(|concern| Reverse(concern.gpus));
    concerns
}

/// One for each way in which GPUs are lost.
fn of_nodes(site: SiteSnapshot<'_>, manager: &str, cluster: &Cluster) -> Vec<Concern> {
    let found = waste::find(site, manager, cluster);
    let is_a_loss = |each: &&Wasted<'_>| each.idle > 0 || matches!(each.how, How::NotAdvertised(_));
    let mut by_code: BTreeMap<&str, Vec<&Wasted<'_>>> = BTreeMap::new();
    for each in found.iter().filter(is_a_loss) {
        by_code
            .entry(waste_wording::code(&each.how))
            .or_default()
            .push(each);
    }
    by_code
        .iter()
        .map(|(code, all)| wording::lost(manager, code, all))
        .collect()
}
