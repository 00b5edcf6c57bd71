//! The cluster's own pods that have no node, each judged as itself.

use super::judge::Entry;
use super::reading::Reading;
use super::{judge, summary};
use crate::advice::pending as wording;
use crate::pools::{CountedPool, SiteSnapshot};
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use slotwise_api::{FileKind, Report, Unscheduled, Verdict};
use slotwise_cluster::conventions::POOL_LABEL;
use slotwise_cluster::likeness::EquivalenceKeys;
use slotwise_cluster::{Cluster, Pod};
use slotwise_document::Findings;
use slotwise_document::diagnostic::Files;
use slotwise_engine::Destination;
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_frontends::workloads;
use std::cmp::Reverse;

/// Each shape costs as much as one check.
pub const MAX_SHAPES: usize = 1000;

/// Those that never start first, and within one cause the oldest.
pub fn all(site: SiteSnapshot<'_>) -> Vec<Unscheduled> {
    let mut rows = Vec::new();
    for (manager, cluster) in site.clusters() {
        of_cluster(site, manager, cluster, &mut rows);
    }
    let rank = |verdict: Verdict| {
        (
            verdict < Verdict::Never,
            verdict != Verdict::Valid,
            Reverse(verdict),
        )
    };
    rows.sort_by(|a, b| {
        let by_cause = (rank(a.verdict), &a.summary).cmp(&(rank(b.verdict), &b.summary));
        by_cause
            .then_with(|| (&a.since, &a.namespace, &a.name).cmp(&(&b.since, &b.namespace, &b.name)))
    });
    rows
}

fn of_cluster(
    site: SiteSnapshot<'_>,
    manager: &str,
    cluster: &Cluster,
    rows: &mut Vec<Unscheduled>,
) {
    let mut pods: Vec<&Pod> = cluster.pending().filter(|pod| !pod.terminating).collect();
    if pods.is_empty() {
        return;
    }
    pods.sort_by_key(|pod| (!pod.requests.has_gpu(), &pod.namespace, &pod.name));
    let destination = Destination::new(site.settings, manager, Some(cluster));
    let likeness = EquivalenceKeys::new(cluster);
    let mut judged: HashMap<String, (Report, Vec<String>)> = HashMap::default();
    let not_tried = (wording::not_tried(MAX_SHAPES), Vec::new());
    for pod in pods {
        let shape = likeness.key_of(pod);
        if judged.len() < MAX_SHAPES && !judged.contains_key(&shape) {
            let report = headline(judge(site, destination, pod, false));
            judged.insert(shape.clone(), (report, pools_of(site, destination, pod)));
        }
        let (report, pools) = judged.get(&shape).unwrap_or(&not_tried);
        let mut report = report.clone();
        wording::heed_scheduler(pod, &mut report);
        let wait = pod.pending_info.as_deref().cloned().unwrap_or_default();
        rows.push(Unscheduled {
            manager: manager.to_owned(),
            namespace: pod.namespace.clone(),
            name: pod.name.clone(),
            verdict: report.verdict,
            summary: report.summary,
            waits_for: report.waits_for,
            blockers: report.blockers,
            pools: pools.clone(),
            since: Some(wait.created_at).filter(|it| !it.is_empty()),
            gpus: PodGpus::of(pod, cluster).total(),
            scheduler_message: Some(wait.message).filter(|it| !it.is_empty()),
        });
    }
}

/// Without the lists of nodes, which would be kept for every shape.
fn headline(report: Report) -> Report {
    Report {
        verdict: report.verdict,
        summary: report.summary,
        waits_for: report.waits_for,
        blockers: report.blockers,
        ..Report::default()
    }
}

/// The pool that it names, or else those that have its kind of slot on a node that is meant for it.
fn pools_of(site: SiteSnapshot<'_>, destination: Destination<'_>, pod: &Pod) -> Vec<String> {
    let candidate = destination.stored_pod(pod.clone());
    let nodes = destination
        .cluster
        .into_iter()
        .flat_map(Cluster::nodes_with_usage);
    let meant: FixedBitSet = nodes
        .filter(|(_, node, _)| candidate.belongs_on(node))
        .map(|(index, ..)| index)
        .collect();
    let is_asked = |pool: &CountedPool<'_>| match pod
        .labels
        .value(POOL_LABEL)
        .filter(|_| site.pool_set.config.is_loaded())
    {
        Some(name) => name == pool.definition.name,
        None => {
            pool.counts.slots_of(pod) > 0.0
                && pool.counts.indexes().any(|index| meant.contains(index))
        }
    };
    let asked = site.counted_in(destination.manager).filter(is_asked);
    asked.map(|pool| pool.definition.name.clone()).collect()
}

/// Without `manager`, of the first cluster that has the pod.
pub fn one(
    site: SiteSnapshot<'_>,
    namespace: &str,
    name: &str,
    manager: Option<&str>,
) -> Option<Report> {
    let mut clusters = site
        .clusters()
        .filter(|(owner, _)| manager.is_none_or(|it| it == *owner));
    let (owner, pod) =
        clusters.find_map(|(owner, cluster)| Some((owner, cluster.pod(namespace, name)?)))?;
    if pod.constraints.is_none() || pod.terminating {
        return Some(wording::not_pending(pod));
    }
    let mut report = judge(site, site.destination(owner), pod, true);
    wording::heed_scheduler(pod, &mut report);
    Some(report)
}

/// `to` may be a cluster that is only planned.
pub fn judge(
    site: SiteSnapshot<'_>,
    destination: Destination<'_>,
    pod: &Pod,
    with_moves: bool,
) -> Report {
    let submission = workloads::stored::workload(pod).into();
    let mut entry = Entry {
        stored: Some(pod.clone()),
        wants_moves: with_moves,
        ..Entry::new(Some(FileKind::Manifest), submission, Findings::default())
    };
    judge::on_one_cluster(site, destination, &mut [&mut entry]);
    let reading = Reading {
        entries: vec![entry],
        findings: site.settings_findings.clone(),
        ..Reading::default()
    };
    summary::of_file(reading, Files::NONE)
}
