//! A Determined task, and the two notes that only such a task gets: that its pod spec takes it out
//! of its pool, and that its old checkpoints would not be deleted.

use super::entry::Entry;
use crate::note::WorkloadNote;
use crate::pools::{CountedPool, SiteSnapshot};
use slotwise_api::{CheckOptions, FileKind};
use slotwise_document::{Findings, YamlNode};
use slotwise_engine::scheduling::{ClusterView, Filters, PodInfo};
use slotwise_frontends::admission::plugins;
use slotwise_frontends::platforms::determined::{Task, TaskContext};
use slotwise_frontends::platforms::{Platform, determined};
use slotwise_frontends::submission::PodSet;

/// `text` is the whole file that the task is written in.
pub fn read(
    site: SiteSnapshot<'_>,
    written: &YamlNode,
    text: &str,
    kind: FileKind,
    options: &CheckOptions,
) -> Entry {
    let mut findings = Findings::default();
    let submitted = TaskContext {
        kind,
        options,
        database: site.database,
        stock: site.settings.follows_stock_determined(),
    };
    let task = Task::read(written, text, submitted, &mut findings);
    let mut submission = match site.pool_set.first_with(Platform::task_runner) {
        Some((source, runner)) => {
            let mut submission = runner.submit(&task, site.database, &mut findings);
            let position = submission.route.pool;
            submission.route.pool = position.and_then(|it| site.pool_set.index_of(source, it));
            submission
        }
        None => task.submit_without_config(site.database, &mut findings),
    };
    let workload = &mut submission.workload;
    workload.kind = kind.name().to_owned();
    workload.name = written
        .get("name")
        .non_empty()
        .unwrap_or(written.get("description").text())
        .to_owned();
    workload.span = written.span;
    let mut notes = Vec::new();
    if let Some(pool) = submission.route.pool {
        for set in &workload.pod_sets {
            notes.extend(ways_out_of_pool(site, pool, set));
        }
    }
    Entry {
        task: Some(task),
        notes,
        ..Entry::new(Some(kind), submission, findings)
    }
}

/// For an experiment that starts, now or later. `None` if the pod that deletes its checkpoints would find a node.
pub fn stuck_checkpoint_gc(site: SiteSnapshot<'_>, entry: &Entry) -> Option<WorkloadNote> {
    let task = entry.task.as_ref()?;
    let (source, runner) = site.pool_set.first_with(Platform::task_runner)?;
    let own_pool = site.pool_set.pools.get(entry.submission.route.pool?)?;
    let (position, template) = runner.checkpoint_gc(task, own_pool.position)?;
    let pool = site
        .pool_set
        .pools
        .get(site.pool_set.index_of(source, position)?)?;
    let destination = site.destination(&pool.definition.manager);
    let cluster = destination.cluster?;
    let pod = plugins::pod_info(template, destination)?;
    let idle = ClusterView::idle(cluster);
    let filters = Filters::new(&pod, &idle);
    let mut nodes = idle.nodes_with_usage();
    if nodes.any(|(_, node, usage)| filters.run(&pod, node, usage, &mut Vec::new())) {
        return None;
    }
    let selects_a_node = cluster.nodes().any(|node| pod.belongs_on(node));
    let span = task.config.get("environment").key_span("pod_spec");
    Some(WorkloadNote::CheckpointGcStuck {
        pool: pool.label.clone(),
        selects_a_node,
        span: span.or(task.config.key_span("resources")),
    })
}

/// The fields by which the task's pod spec departs from its pool's. With a cluster, only those that change its nodes.
fn ways_out_of_pool(site: SiteSnapshot<'_>, index: usize, set: &PodSet) -> Vec<WorkloadNote> {
    let slots = set.slots.unwrap_or(0);
    let platform = site.pool_set.platform_of(index);
    let Some(default) = platform.and_then(|(it, position)| it.pod(position, slots, site.settings))
    else {
        return Vec::new();
    };
    let mut departures = determined::departures(default.spec(), set.template.spec());
    if departures.is_empty() {
        return Vec::new();
    }
    let (mut gained, mut lost) = (Vec::new(), Vec::new());
    if let Some(pool) = site.pool(index)
        && let destination = site.destination(&pool.definition.manager)
        && let Some(default) = plugins::pod_info(default, destination)
        && let Some(own) = plugins::pod_info(set.template.clone(), destination)
    {
        gained = nodes_only_for(&own, &default, pool, slots > 0);
        lost = nodes_only_for(&default, &own, pool, slots > 0);
        departures.retain(|it| !gained.is_empty() || (it.replaces && !lost.is_empty()));
    } else {
        departures.retain(|it| it.replaces);
    }
    let notes = departures
        .into_iter()
        .map(|departure| WorkloadNote::LeavesPool {
            finding: departure.finding,
            gained: gained.clone(),
            lost: lost.clone(),
        });
    notes.collect()
}

fn nodes_only_for(
    pod: &PodInfo,
    other: &PodInfo,
    pool: CountedPool<'_>,
    needs_slots: bool,
) -> Vec<String> {
    pool.cluster
        .nodes()
        .filter(|node| !needs_slots || pool.counts.slots_on(node) > 0)
        .filter(|node| pod.belongs_on(node) && !other.belongs_on(node))
        .map(|node| node.name.clone())
        .collect()
}
