//! A Determined task, and what only such a task is told: that it leaves its pool, or could never
//! clean up.

use super::judge::Entry;
use crate::advice::clean_up;
use crate::pools::{CountedPool, SiteSnapshot};
use slotwise_api::{CheckOptions, FileKind};
use slotwise_cluster::Cluster;
use slotwise_document::{Finding, Findings, YamlNode, words};
use slotwise_engine::placement;
use slotwise_engine::scheduling::{ClusterView, PodInfo};
use slotwise_frontends::admission::plugins;
use slotwise_frontends::platforms::determined::{Departure, Submitted, Task};
use slotwise_frontends::platforms::{Platform, determined};
use slotwise_frontends::submission::PodSet;

/// `text` is that of the file that it is written in.
pub fn read(
    site: SiteSnapshot<'_>,
    written: &YamlNode,
    text: &str,
    kind: FileKind,
    options: &CheckOptions,
) -> Entry {
    let mut findings = Findings::default();
    let submitted = Submitted {
        kind,
        options,
        database: site.database,
        stock: site.settings.is_stock(),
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
    if let Some(pool) = submission.route.pool {
        let found = workload
            .pod_sets
            .iter()
            .flat_map(|set| departures(site, pool, set));
        found.for_each(|finding| findings.add(finding));
    }
    Entry {
        task: Some(task),
        ..Entry::new(Some(kind), submission, findings)
    }
}

/// For an experiment that starts, now or later.
pub fn check_clean_up(site: SiteSnapshot<'_>, entry: &mut Entry) {
    if let Some(task) = &entry.task
        && let Some((source, runner)) = site.pool_set.first_with(Platform::task_runner)
        && let Some(own) = entry
            .submission
            .route
            .pool
            .and_then(|it| site.pool_set.pools.get(it))
        && let Some((aux, template)) = runner.checkpoint_gc(task, own.position)
        && let Some(aux) = site.pool_set.index_of(source, aux)
        && let Some(pool) = site.pool_set.pools.get(aux)
        && let destination = site.destination(&pool.definition.manager)
        && let Some(cluster) = destination.cluster
        && let Some(pod) = plugins::pod_info(template, destination)
        && !has_a_node(&pod, cluster)
    {
        let selects_a_node = cluster.nodes().any(|node| pod.belongs_on(node));
        let finding = clean_up::stuck(&task.config, &pool.label, selects_a_node);
        entry.findings.add(finding);
    }
}

/// Now, or once the cluster is idle.
fn has_a_node(pod: &PodInfo, cluster: &Cluster) -> bool {
    let idle = ClusterView::idle(cluster);
    let suited = cluster
        .nodes_with_usage()
        .filter(|(_, node, _)| pod.belongs_on(node));
    placement::copies(pod, &idle, suited.map(|(index, ..)| index), 1) > 0
}

/// With a cluster, only those that change the task's nodes.
fn departures(site: SiteSnapshot<'_>, pool: usize, set: &PodSet) -> Vec<Finding> {
    let Some((platform, position)) = site.pool_set.platform_of(pool) else {
        return Vec::new();
    };
    let Some(plain) = platform.pod(position, set.slots.unwrap_or(0), site.settings) else {
        return Vec::new();
    };
    let mut found = determined::departures(plain.spec(), set.template.spec());
    if found.is_empty() {
        return Vec::new();
    }
    let pods = site.pool(pool).and_then(|pool| {
        let destination = site.destination(&pool.definition.manager);
        plugins::pod_info(plain, destination)
            .zip(plugins::pod_info(set.template.clone(), destination))
    });
    let (Some(pool), Some((plain, own))) = (site.pool(pool), pods) else {
        found.retain(|departure| departure.replaces);
        return found
            .into_iter()
            .map(|departure| departure.finding)
            .collect();
    };

    let has_slots = set.slots > Some(0);
    let gained = nodes_only_for(&own, &plain, pool, has_slots);
    let lost = nodes_only_for(&plain, &own, pool, has_slots);
    found.retain(|departure| !gained.is_empty() || (departure.replaces && !lost.is_empty()));
    let mut effects = Vec::new();
    for (verb, nodes) in [("gains", &gained), ("loses", &lost)] {
        if !nodes.is_empty() {
            let count = words::count(nodes.len(), "node");
            effects.push(format!("{verb} {count} ({})", words::list(nodes, "and")));
        }
    }
    let with_effect = |Departure { mut finding, .. }| {
        finding.message += &format!(" The task {}.", effects.join(" and "));
        finding
    };
    found.into_iter().map(with_effect).collect()
}

fn nodes_only_for<'a>(
    pod: &PodInfo,
    other: &PodInfo,
    pool: CountedPool<'a>,
    needs_slots: bool,
) -> Vec<&'a str> {
    pool.cluster
        .nodes()
        .filter(|node| !needs_slots || pool.counts.slots_on(node) > 0)
        .filter(|node| pod.belongs_on(node) && !other.belongs_on(node))
        .map(|node| node.name.as_str())
        .collect()
}
