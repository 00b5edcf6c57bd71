//! What an admin should look at now.

use crate::advice::{attention as wording, waste as waste_wording};
use crate::cluster::Cluster;
use crate::pools::waste::{self, How, Wasted};
use crate::pools::{Census, faults};
use slotwise_api::{Concern, Unscheduled, Verdict};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub fn attention(census: Census<'_>, pending: &[Unscheduled]) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for (manager, cluster) in census.clusters() {
        concerns.extend(of_nodes(census, manager, cluster));
        for verdict in [Verdict::Never, Verdict::Valid] {
            let is_own = |pod: &&Unscheduled| pod.manager == manager && pod.verdict == verdict;
            let pods: Vec<&Unscheduled> = pending.iter().filter(is_own).collect();
            concerns.extend(wording::stuck(&pods));
        }
    }
    for pool in census
        .counted()
        .filter(|pool| pool.tally.members.is_empty())
    {
        if !faults::serves_without_slots(pool) && faults::growth(census, pool).is_none() {
            concerns.push(wording::empty_pool(pool));
        }
    }
    concerns.sort_by_key(|concern| Reverse(concern.gpus));
    concerns
}

/// One for each way in which GPUs are lost.
fn of_nodes(census: Census<'_>, manager: &str, cluster: &Cluster) -> Vec<Concern> {
    let found = waste::find(census, manager, cluster);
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
