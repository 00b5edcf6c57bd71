//! The path from a file to its decision: classify, adapt, admit, place, decide.

mod agents;
mod entry;
mod namespace;
mod offers;
mod outcome;
mod own_objects;
mod place;
mod queue;
mod queue_offers;
mod reading;
mod task;

pub use crate::evidence::nodes::{Lacking, NodeResults, RejectedGroup};
pub use outcome::{FileDecision, PodSetDecision, WorkloadDecision};
pub use reading::{SkipReason, Skipped};

use crate::pools::SiteSnapshot;
use entry::Entry;
use reading::Reading;
use slotwise_api::{CheckOptions, FileKind, Spawn};
use slotwise_cluster::Pod;
use slotwise_document::{Findings, Origin, Source, objects};
use slotwise_engine::Destination;
use slotwise_frontends::neighbours::Neighbours;
use slotwise_frontends::platforms::Platform;
use slotwise_frontends::{input_errors, workloads};

/// How much a caller wants to know beyond the decision. Each step costs more on a large cluster.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Detail {
    DecisionOnly,
    /// Also every node's answer.
    #[default]
    Nodes,
    /// Also the running pods that could be moved to make room.
    NodesAndMoves,
}

/// Each file with its decision, or with `None` if it is only a pool config. The files are applied together, in this order.
pub fn files(
    site: SiteSnapshot<'_>,
    texts: &[&str],
    options: &CheckOptions,
) -> Vec<(Source, Option<FileDecision>)> {
    let mut sources = Vec::new();
    let mut syntax_findings = Vec::new();
    for text in texts {
        let mut findings = site.settings_findings.clone();
        sources.push(Source::read(text, Origin::Task, &mut findings));
        syntax_findings.push(findings);
    }
    let applied: Vec<_> = sources
        .iter()
        .map(|source| namespace::apply(source, options))
        .collect();
    let neighbours: Neighbours<'_> = applied
        .iter()
        .flat_map(|source| objects(&source.documents))
        .collect();
    let mut readings = Vec::new();
    for (source, findings) in applied.iter().zip(syntax_findings) {
        let is_checked = !reading::is_only_a_config(source, options);
        readings
            .push(is_checked.then(|| Reading::new(site, source, &neighbours, options, findings)));
    }

    let own = own_objects::gather(readings.iter_mut().flatten());
    let mut entries: Vec<&mut Entry> = readings
        .iter_mut()
        .flatten()
        .flat_map(|it| &mut it.entries)
        .collect();
    let detail = if options.moves {
        Detail::NodesAndMoves
    } else {
        Detail::Nodes
    };
    place::all(site, &own, &mut entries, detail);
    if let [only] = entries.as_mut_slice() {
        queue_offers::add(site, &own, &neighbours, only);
    }
    for entry in entries {
        offers::add(site, entry);
        if site.withholds_config {
            entry.mask_private_values();
        }
    }
    let decisions = readings
        .into_iter()
        .map(|reading| reading.map(FileDecision::of));
    sources.into_iter().zip(decisions).collect()
}

/// The notebook that a JupyterHub would spawn.
pub fn spawn(site: SiteSnapshot<'_>, spawn: &Spawn, detail: Detail) -> FileDecision {
    let mut reading = Reading::empty(site);
    match site.pool_set.first_with(Platform::spawner) {
        Some((source, hub)) => {
            let mut findings = Findings::default();
            let mut submission = hub.submit(spawn, &mut findings);
            let position = submission.route.pool;
            submission.route.pool = position.and_then(|it| site.pool_set.index_of(source, it));
            submission.workload.kind = "notebook".to_owned();
            reading.entries.push(Entry::new(None, submission, findings));
        }
        None => reading.findings.add(input_errors::no_hub()),
    }
    let own = own_objects::gather([&mut reading].into_iter());
    place::all(
        site,
        &own,
        &mut Vec::from_iter(&mut reading.entries),
        detail,
    );
    FileDecision::of(reading)
}

/// A pod that the API server has already admitted. `destination` may be a cluster that is only planned.
pub(crate) fn stored_pod(
    site: SiteSnapshot<'_>,
    destination: Destination<'_>,
    pod: &Pod,
    detail: Detail,
) -> FileDecision {
    let submission = workloads::stored::workload(pod).into();
    let mut entry = Entry::new(Some(FileKind::Manifest), submission, Findings::default());
    entry.stored = Some(pod.clone());
    place::on_one_cluster(site, destination, &mut [&mut entry], detail);
    let mut reading = Reading::empty(site);
    reading.entries.push(entry);
    FileDecision::of(reading)
}
