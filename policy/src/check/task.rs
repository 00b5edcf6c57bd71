//! A Determined task, and what only such a task is told: that it leaves its pool, or could never
//! clean up.

use super::judge::Entry;
use crate::admission::gates;
use crate::advice::clean_up;
use crate::cluster::Cluster;
use crate::document::{Finding, Findings, Node, words};
use crate::placement;
use crate::platforms::Platform;
use crate::platforms::determined::{self, Departure, Master, Submitted, Task};
use crate::pools::{Census, Counted};
use crate::scheduling::{Candidate, View};
use crate::submission::PodSet;
use slotwise_api::{CheckOptions, FileKind};

/// `text` is that of the file that it is written in.
pub fn read(
    census: Census<'_>,
    written: &Node,
    text: &str,
    kind: FileKind,
    options: &CheckOptions,
) -> Entry {
    let mut findings = Findings::default();
    let master = census.layout.config.get::<Master>();
    let submitted = Submitted {
        kind,
        options,
        database: census.database,
        stock: census.settings.is_stock(),
    };
    let task = Task::read(written, text, submitted, &mut findings);
    let mut submission = task.submit(master, census.database, &mut findings);
    let workload = &mut submission.workload;
    workload.kind = kind.name().to_owned();
    workload.name = written
        .get("name")
        .non_empty()
        .unwrap_or(written.get("description").text())
        .to_owned();
    workload.span = written.span;
    if let Some((master, pool)) = master.zip(submission.route.pool) {
        let found = workload
            .pod_sets
            .iter()
            .flat_map(|set| departures(census, master, pool, set));
        found.for_each(|finding| findings.add(finding));
    }
    Entry {
        task: Some(task),
        ..Entry::new(Some(kind), submission, findings)
    }
}

/// For an experiment that starts, now or later.
pub fn check_clean_up(census: Census<'_>, entry: &mut Entry) {
    let master = census.layout.config.get::<Master>();
    if let Some((task, master)) = entry.task.as_ref().zip(master)
        && let Some(own) = entry.submission.route.pool
        && let Some((aux, template)) = task.checkpoint_gc(master, own)
        && let Some(pool) = census.layout.pools.get(aux)
        && let to = census.destination(&pool.definition.manager)
        && let Some(cluster) = to.cluster
        && let Some(pod) = gates::candidate(template, to)
        && !has_a_node(&pod, cluster)
    {
        let selects_a_node = cluster.machines().any(|machine| pod.belongs_on(machine));
        let finding = clean_up::stuck(&task.config, &pool.label, selects_a_node);
        entry.findings.add(finding);
    }
}

/// Now, or once the cluster is idle.
fn has_a_node(pod: &Candidate, cluster: &Cluster) -> bool {
    let idle = View::idle(cluster);
    let suited = cluster
        .nodes()
        .filter(|(_, machine, _)| pod.belongs_on(machine));
    placement::copies(pod, &idle, suited.map(|(index, ..)| index), 1) > 0
}

/// With a cluster, only those that change the task's nodes.
fn departures(census: Census<'_>, master: &Master, pool: usize, set: &PodSet) -> Vec<Finding> {
    let Some(plain) = master.pod(pool, set.slots.unwrap_or(0), census.settings) else {
        return Vec::new();
    };
    let mut found = determined::departures(plain.spec(), set.template.spec());
    if found.is_empty() {
        return Vec::new();
    }
    let pods = census.pool(pool).and_then(|pool| {
        let to = census.destination(&pool.definition.manager);
        gates::candidate(plain, to).zip(gates::candidate(set.template.clone(), to))
    });
    let (Some(pool), Some((plain, own))) = (census.pool(pool), pods) else {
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
    pod: &Candidate,
    other: &Candidate,
    pool: Counted<'a>,
    needs_slots: bool,
) -> Vec<&'a str> {
    pool.cluster
        .machines()
        .filter(|machine| !needs_slots || pool.tally.slots_on(machine) > 0)
        .filter(|machine| pod.belongs_on(machine) && !other.belongs_on(machine))
        .map(|machine| machine.name.as_str())
        .collect()
}
