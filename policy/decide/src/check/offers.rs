//! For a Determined task that does not start now: the other pools, or the fewer slots, with which it would.

use super::entry::Entry;
use crate::note::WorkloadNote;
use crate::pools::{CountedPool, SiteSnapshot, room};
use slotwise_api::Verdict;
use slotwise_document::{Code, Origin};
use slotwise_engine::placement;
use slotwise_engine::placement::quota::QuotaUsage;
use slotwise_engine::scheduling::{ClusterView, Moment};
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::platforms::determined::Task;
use slotwise_frontends::platforms::{Platform, TaskRunner};

/// How many other pools are suggested.
const SUGGESTED_POOLS: usize = 5;

/// The errors that another pool or another size can avoid.
const AVOIDABLE_ERRORS: [Code; 8] = [
    Code::UnknownPool,
    Code::MissingDefaultPool,
    Code::PoolNotOpen,
    Code::SlotsPerPod,
    Code::LimitRange,
    Code::QuotaRequires,
    Code::PodSecurity,
    Code::UnknownClass,
];

pub fn add(site: SiteSnapshot<'_>, entry: &mut Entry) {
    let (Some(task), Some((_, runner))) =
        (&entry.task, site.pool_set.first_with(Platform::task_runner))
    else {
        return;
    };
    if !may_start_elsewhere(entry) || task.is_above_max_slots() {
        return;
    }
    let search = Search { site, runner, task };
    let own = entry.submission.route.pool;
    let elsewhere = search.elsewhere(own, Moment::Now);
    let mut smaller = own.and_then(|own| search.smaller_in(site.pool(own)?));
    if smaller.is_none() && elsewhere.is_none() {
        let in_any_pool = site.counted().filter_map(|pool| search.smaller_in(pool));
        smaller = in_any_pool.min_by_key(|(_, slots)| std::cmp::Reverse(*slots));
    }
    let mut verdicts = entry
        .pod_sets
        .iter()
        .map(|set| set.decision.if_assumptions_hold());
    if elsewhere.is_some() {
        entry.notes.extend(elsewhere);
    } else if !verdicts.any(|verdict| verdict == Verdict::Waits) {
        entry.notes.extend(search.elsewhere(own, Moment::Later));
    }
    if let Some((pool, slots)) = smaller {
        let mut changes = vec![task.resize(slots)];
        if Some(pool.index) != own {
            changes.extend(runner.reroute(task, pool.position));
        }
        entry.notes.push(WorkloadNote::FitsWithFewerSlots {
            pool: pool.label.to_owned(),
            slots,
            changes,
            span: task.asked().span,
        });
    }
}

fn may_start_elsewhere(entry: &Entry) -> bool {
    if entry.findings.has_errors() {
        let mut errors = entry.findings.iter().filter(|finding| finding.is_error());
        return errors
            .all(|it| AVOIDABLE_ERRORS.contains(&it.code) || it.span.origin == Origin::Config);
    }
    let mut verdicts = entry
        .pod_sets
        .iter()
        .map(|set| set.decision.if_assumptions_hold());
    verdicts.any(|verdict| matches!(verdict, Verdict::Waits | Verdict::Never))
}

struct Search<'a> {
    site: SiteSnapshot<'a>,
    runner: &'a dyn TaskRunner,
    task: &'a Task,
}

impl<'a> Search<'a> {
    fn elsewhere(&self, own: Option<usize>, moment: Moment) -> Option<WorkloadNote> {
        let others = self.site.counted().filter(|pool| Some(pool.index) != own);
        let mut open = others.filter(|pool| self.starts_in(*pool, self.task, moment) == Some(true));
        let config = &self.task.config;
        let with_edits = |pool: CountedPool<'a>| {
            (
                pool.label.to_owned(),
                self.runner.reroute(self.task, pool.position),
            )
        };
        let suggested: Vec<_> = open
            .by_ref()
            .take(SUGGESTED_POOLS)
            .map(with_edits)
            .collect();
        let span = config
            .at("resources.resource_pool")
            .span
            .or(config.key_span("resources"));
        if suggested.is_empty() {
            return None;
        }
        Some(WorkloadNote::FitsInOtherPools {
            must_wait: moment == Moment::Later,
            pools: suggested,
            has_more: open.next().is_some(),
            span,
        })
    }

    /// A smaller size with which the task starts in the pool. Tries the largest task of several whole
    /// pods first, then the largest single pod, and then keeps halving that pod.
    fn smaller_in(&self, pool: CountedPool<'a>) -> Option<(CountedPool<'a>, i64)> {
        let largest = room::largest(pool);
        let at_most = self.task.slots - 1;
        let per_pod = pool.definition.max_slots_per_pod.unwrap_or(1).max(1);
        let whole_pods = largest.in_several_pods.min(at_most) / per_pod;
        let mut sizes = Vec::new();
        if whole_pods > 1 {
            sizes.push(whole_pods * per_pod);
        }
        let mut in_one_pod = largest.in_one_pod.min(at_most);
        while in_one_pod > 0 {
            sizes.push(in_one_pod);
            in_one_pod /= 2;
        }
        let starts =
            |slots: &i64| self.starts_in(pool, &self.task.sized(*slots), Moment::Now) == Some(true);
        let slots = sizes.into_iter().find(starts)?;
        Some((pool, slots))
    }

    /// `None` if the pool would refuse the task.
    fn starts_in(&self, pool: CountedPool<'_>, task: &Task, moment: Moment) -> Option<bool> {
        let (platform, _) = self.site.pool_set.platform_of(pool.index)?;
        platform.task_runner()?;
        if moment == Moment::Now && !room::may_start(pool, task.slots) {
            return Some(false);
        }
        let mut set = self
            .runner
            .pods_in(task, pool.position, self.site.database)?;
        let destination = self.site.destination(&pool.definition.manager);
        let pod = Admission::new(destination).admit(&mut set.template)?;
        let quota_limits = QuotaUsage::new(pool.cluster, destination.lister).quota_limits(&pod);
        for quota_limit in &quota_limits {
            let copies = match moment {
                Moment::Now => quota_limit.copies_now(),
                Moment::Later => quota_limit.copies_at_best(),
            };
            if copies < set.count {
                return Some(false);
            }
        }
        let among: Vec<usize> = match task.slots {
            0 => pool.cluster.indexes().to_vec(),
            _ => pool.counts.indexes().collect(),
        };
        let view = match moment {
            Moment::Now => ClusterView::now(pool.cluster),
            Moment::Later => ClusterView::idle(pool.cluster),
        };
        Some(placement::copies(&pod, &view, among, set.count) >= set.count)
    }
}
