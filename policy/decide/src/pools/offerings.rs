//! The whole pods that a hub's users pick from, on a pool's cluster.

use super::{CountedPool, SiteSnapshot};
use slotwise_api::OfferingCount;
use slotwise_engine::placement::quota::{QuotaLimit, QuotaUsage};
use slotwise_engine::scheduling::{ClusterView, PodInfo, shortlist};
use slotwise_engine::{Destination, placement};
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::platforms::Offering;

fn of<'a>(site: SiteSnapshot<'a>, pool: CountedPool<'_>) -> &'a [Offering] {
    let platform = site.pool_set.platform_of(pool.index);
    platform.map_or(&[], |(platform, position)| platform.offerings(position))
}

/// `None` if admission refuses the pod.
fn admitted(site: SiteSnapshot<'_>, pool: CountedPool<'_>, offering: &Offering) -> Option<PodInfo> {
    let destination = site.destination(&pool.definition.manager);
    if offering.error.is_some() {
        return None;
    }
    Admission::new(destination).admit(&mut offering.template.clone())
}

fn quota_limits<'a>(
    site: SiteSnapshot<'a>,
    pool: CountedPool<'a>,
    pod: &PodInfo,
) -> Vec<QuotaLimit<'a>> {
    let destination = site.destination(&pool.definition.manager);
    QuotaUsage::new(pool.cluster, destination.lister).quota_limits(pod)
}

/// How many copies of an admitted pod the nodes and the quotas allow now.
pub fn starting_now(pod: &PodInfo, destination: Destination<'_>) -> i64 {
    let Some(cluster) = destination.cluster else {
        return 0;
    };
    let among = shortlist(&pod.constraints, cluster);
    let on_nodes = placement::copies(pod, &ClusterView::now(cluster), among, i64::MAX);
    let limits = QuotaUsage::new(cluster, destination.lister).quota_limits(pod);
    limits
        .iter()
        .map(QuotaLimit::copies_now)
        .fold(on_nodes, i64::min)
}

/// `None` on another platform.
pub fn counts(site: SiteSnapshot<'_>, pool: CountedPool<'_>) -> Option<Vec<OfferingCount>> {
    let starting = |pod: PodInfo| starting_now(&pod, site.destination(&pool.definition.manager));
    let count = |offering: &Offering| OfferingCount {
        name: offering.name.clone(),
        notebooks: admitted(site, pool, offering).map_or(0, starting),
    };
    let all = of(site, pool);
    (!all.is_empty()).then(|| all.iter().map(count).collect())
}

/// The well-formed offerings that admission, a quota or the idle nodes keep out. An autoscaler may still take them.
pub fn without_a_node(site: SiteSnapshot<'_>) -> Vec<&Offering> {
    let mut found = Vec::new();
    for pool in site
        .clusters()
        .flat_map(|(manager, _)| site.counted_in(manager))
    {
        let all = of(site, pool);
        if all.is_empty() {
            continue;
        }
        let idle = ClusterView::idle(pool.cluster);
        let has_room = |pod: PodInfo| {
            let among = shortlist(&pod.constraints, pool.cluster);
            quota_limits(site, pool, &pod)
                .iter()
                .all(|quota_limit| quota_limit.copies_at_best() > 0)
                && placement::copies(&pod, &idle, among, 1) > 0
        };
        let well_formed = all.iter().filter(|offering| offering.error.is_none());
        found.extend(
            well_formed.filter(|offering| !admitted(site, pool, offering).is_some_and(has_room)),
        );
    }
    found
}
