//! The ways in which a Determined task that does not start now would: another pool, or fewer slots.

use super::judge::Entry;
use crate::admission::gates::Admission;
use crate::advice;
use crate::document::{Code, Finding, Origin};
use crate::placement;
use crate::placement::quota::Ledger;
use crate::platforms::determined::{Master, Task};
use crate::pools::{Census, Counted, room};
use crate::scheduling::View;
use slotwise_api::Verdict;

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

pub fn add(census: Census<'_>, entry: &mut Entry) {
    let (Some(task), Some(master)) = (&entry.task, census.layout.config.get::<Master>()) else {
        return;
    };
    if !is_held_up_by_its_pool(entry) || task.is_above_max_slots() {
        return;
    }
    let search = Search {
        census,
        master,
        task,
    };
    let own = entry.submission.route.pool;
    let elsewhere = search.elsewhere(own);
    let in_own = own.and_then(|own| search.smaller_in(census.pool(own)?));
    let anywhere = || {
        let all = census.counted().filter_map(|pool| search.smaller_in(pool));
        all.min_by_key(|(_, slots)| std::cmp::Reverse(*slots))
    };
    let smaller = in_own.or_else(|| elsewhere.is_none().then(anywhere)?);
    let smaller = smaller.map(|(pool, slots)| {
        let mut changes = vec![task.resize(slots)];
        if Some(pool.index) != own {
            changes.extend(master.reroute(&task.config, pool.index));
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
    census: Census<'a>,
    master: &'a Master,
    task: &'a Task,
}

impl<'a> Search<'a> {
    fn elsewhere(&self, own: Option<usize>) -> Option<Finding> {
        let others = self.census.counted().filter(|pool| Some(pool.index) != own);
        let mut open = others.filter(|pool| self.starts_in(*pool, self.task) == Some(true));
        let config = &self.task.config;
        let way = |pool: Counted<'a>| (pool.label, self.master.reroute(config, pool.index));
        let offered: Vec<_> = open.by_ref().take(OFFERED).map(way).collect();
        let span = config
            .at("resources.resource_pool")
            .span
            .or(config.key_span("resources"));
        (!offered.is_empty())
            .then(|| advice::offers::elsewhere(span, offered, open.next().is_some()))
    }

    /// The most slots with which it starts there, of the sizes that the pool's counts suggest.
    fn smaller_in(&self, pool: Counted<'a>) -> Option<(Counted<'a>, i64)> {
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
    fn starts_in(&self, pool: Counted<'_>, task: &Task) -> Option<bool> {
        if !room::may_start(pool, task.slots) {
            return Some(false);
        }
        let mut set = task.pods_in(self.master, pool.index, self.census.database)?;
        let to = self.census.destination(&pool.definition.manager);
        let pod = Admission::new(to).admit(&mut set.template)?;
        let budgets = Ledger::new(pool.cluster, to.catalog).budgets(&pod);
        if budgets.iter().any(|budget| budget.copies_now() < set.count) {
            return Some(false);
        }
        let among: Vec<usize> = match task.slots {
            0 => pool.cluster.indexes().to_vec(),
            _ => pool.tally.indexes().collect(),
        };
        Some(placement::copies(&pod, &View::now(pool.cluster), among, set.count) >= set.count)
    }
}
