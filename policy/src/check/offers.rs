//! The ways in which a Determined task that does not start now would: another pool, or fewer slots.

use super::judge::Entry;
use crate::advice;
use crate::pools::{CountedPool, SiteSnapshot, room};
use slotwise_api::Verdict;
use slotwise_document::{Code, Finding, Origin};
use slotwise_engine::placement;
use slotwise_engine::placement::quota::QuotaUsage;
use slotwise_engine::scheduling::ClusterView;
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::platforms::determined::Task;
use slotwise_frontends::platforms::{Platform, TaskRunner};

/// How many other pools are offered.
const OFFERED: usize = 5;

/// The errors that another pool or size can be rid of.
const OF_THE_POOL: [Code; 8] = [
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
    if !is_held_up_by_its_pool(entry) || task.is_above_max_slots() {
        return;
    }
    let search = Search { site, runner, task };
    let own = entry.submission.route.pool;
    let elsewhere = search.elsewhere(own);
    let in_own = own.and_then(|own| search.smaller_in(site.pool(own)?));
    let anywhere = || {
        let all = site.counted().filter_map(|pool| search.smaller_in(pool));
        all.min_by_key(|(_, slots)| std::cmp::Reverse(*slots))
    };
    let smaller = in_own.or_else(|| elsewhere.is_none().then(anywhere)?);
    let smaller = smaller.map(|(pool, slots)| {
        let mut changes = vec![task.resize(slots)];
        if Some(pool.index) != own {
            changes.extend(runner.reroute(task, pool.position));
        }
        advice::offers::smaller(task.asked().span, pool.label, slots, changes)
    });
    for finding in elsewhere.into_iter().chain(smaller) {
        entry.findings.add(finding);
    }
}

fn is_held_up_by_its_pool(entry: &Entry) -> bool {
    let mut errors = entry.findings.iter().filter(|it| it.is_error()).peekable();
    let mut verdicts = entry.rulings.iter().map(|ruling| ruling.report.verdict);
    match errors.peek() {
        Some(_) => {
            errors.all(|it| OF_THE_POOL.contains(&it.code) || it.span.origin == Origin::Config)
        }
        None => verdicts.any(|verdict| matches!(verdict, Verdict::Waits | Verdict::Never)),
    }
}

struct Search<'a> {
    site: SiteSnapshot<'a>,
    runner: &'a dyn TaskRunner,
    task: &'a Task,
}

impl<'a> Search<'a> {
    fn elsewhere(&self, own: Option<usize>) -> Option<Finding> {
        let others = self.site.counted().filter(|pool| Some(pool.index) != own);
        let mut open = others.filter(|pool| self.starts_in(*pool, self.task) == Some(true));
        let config = &self.task.config;
        let way =
            |pool: CountedPool<'a>| (pool.label, self.runner.reroute(self.task, pool.position));
        let offered: Vec<_> = open.by_ref().take(OFFERED).map(way).collect();
        let span = config
            .at("resources.resource_pool")
            .span
            .or(config.key_span("resources"));
        (!offered.is_empty())
            .then(|| advice::offers::elsewhere(span, offered, open.next().is_some()))
    }

    /// The most slots with which it starts there, of the sizes that the pool's counts suggest.
    fn smaller_in(&self, pool: CountedPool<'a>) -> Option<(CountedPool<'a>, i64)> {
        let (largest, fewer) = (room::largest(pool), self.task.slots - 1);
        let per_pod = pool.definition.max_slots_per_pod.unwrap_or(1).max(1);
        let several = largest.in_several_pods.min(fewer) / per_pod * per_pod;
        let halves = std::iter::successors(Some(largest.in_one_pod.min(fewer)), |it| Some(it / 2));
        let sizes = (several > per_pod).then_some(several).into_iter();
        let mut sizes = sizes.chain(halves.take_while(|slots| *slots > 0));
        let slots =
            sizes.find(|slots| self.starts_in(pool, &self.task.sized(*slots)) == Some(true))?;
        Some((pool, slots))
    }

    /// `None` if the pool would refuse the task.
    fn starts_in(&self, pool: CountedPool<'_>, task: &Task) -> Option<bool> {
        let (platform, _) = self.site.pool_set.platform_of(pool.index)?;
        platform.task_runner()?;
        if !room::may_start(pool, task.slots) {
            return Some(false);
        }
        let mut set = self
            .runner
            .pods_in(task, pool.position, self.site.database)?;
        let destination = self.site.destination(&pool.definition.manager);
        let pod = Admission::new(destination).admit(&mut set.template)?;
        let quota_limits = QuotaUsage::new(pool.cluster, destination.lister).quota_limits(&pod);
        if quota_limits
            .iter()
            .any(|quota_limit| quota_limit.copies_now() < set.count)
        {
            return Some(false);
        }
        let among: Vec<usize> = match task.slots {
            0 => pool.cluster.indexes().to_vec(),
            _ => pool.counts.indexes().collect(),
        };
        Some(
            placement::copies(&pod, &ClusterView::now(pool.cluster), among, set.count) >= set.count,
        )
    }
}
