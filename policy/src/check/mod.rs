//! The one path from a file to its verdict: classify, adapt, admit, place, and put it in words.

mod agents;
mod judge;
mod offers;
mod own_objects;
pub mod pending;
mod reading;
mod summary;
mod task;

use crate::advice::verdict::conclude;
use crate::advice::{notes, pool_faults};
use crate::explain;
use crate::pools::{SiteSnapshot, offerings};
use judge::Entry;
use reading::Reading;
use slotwise_api::{CheckOptions, FileKind, Report, Spawn, Verdict};
use slotwise_document::diagnostic::Files;
use slotwise_document::{Findings, Origin, Source, YamlNode, objects};
use slotwise_frontends::classify::{Class, classify};
use slotwise_frontends::platforms::{Platform, shared};

/// One report for each file. The files are applied as a whole, in this order.
pub fn files(site: SiteSnapshot<'_>, texts: &[&str], options: &CheckOptions) -> Vec<Report> {
    let read = |text: &&str| {
        let mut findings = site.settings_findings.clone();
        (Source::read(text, Origin::Task, &mut findings), findings)
    };
    let (sources, findings): (Vec<Source>, Vec<Findings>) = texts.iter().map(read).unzip();
    let neighbours: Vec<&YamlNode> = sources
        .iter()
        .flat_map(|source| objects(&source.documents))
        .collect();
    let read = |(source, findings): (&Source, Findings)| {
        (!is_config(source, options))
            .then(|| Reading::new(site, source, &neighbours, options, findings))
    };
    let mut readings: Vec<Option<Reading>> = sources.iter().zip(findings).map(read).collect();

    let own = own_objects::gather(readings.iter_mut().flatten());
    let entries = readings
        .iter_mut()
        .flatten()
        .flat_map(|reading| &mut reading.entries);
    let mut entries: Vec<&mut Entry> = entries.collect();
    for entry in &mut entries {
        entry.wants_moves = options.moves;
    }
    judge::all(site, &own, entries);
    for entry in readings.iter_mut().flatten().flat_map(|it| &mut it.entries) {
        offers::add(site, entry);
        if site.withholds_config && entry.submission.route.pool.is_some() {
            let sets = entry.submission.workload.pod_sets.iter_mut();
            sets.for_each(|set| shared::mask(&mut set.template.pod));
        }
    }

    let report = |((reading, source), text): ((Option<Reading>, &Source), &&str)| match reading {
        Some(reading) => summary::of_file(reading, resolver(site, Some(source))),
        None => pool_config(site, text),
    };
    readings
        .into_iter()
        .zip(&sources)
        .zip(texts)
        .map(report)
        .collect()
}

/// A JupyterHub notebook.
pub fn spawn(site: SiteSnapshot<'_>, spawn: &Spawn) -> Report {
    let mut reading = Reading {
        findings: site.settings_findings.clone(),
        ..Reading::default()
    };
    let mut findings = Findings::default();
    match site.pool_set.first_with(Platform::spawner) {
        Some((source, hub)) => {
            let mut submission = hub.submit(spawn, &mut findings);
            submission.route.pool = submission
                .route
                .pool
                .and_then(|position| site.pool_set.index_of(source, position));
            submission.workload.kind = "notebook".to_owned();
            reading.entries.push(Entry::new(None, submission, findings));
        }
        None => reading.findings.add(notes::no_profiles()),
    }
    let own = own_objects::gather([&mut reading].into_iter());
    judge::all(site, &own, reading.entries.iter_mut().collect());
    summary::of_file(reading, resolver(site, None))
}

/// A finding for each pod that a user can pick and that never starts.
pub fn offerings(site: SiteSnapshot<'_>) -> Findings {
    let mut findings = Findings::default();
    for offering in offerings::doubtful(site) {
        let report = spawn(site, &offering.spawn);
        if report.verdict >= Verdict::Never {
            findings.add(pool_faults::never_starts(offering, &report.summary));
        }
    }
    findings
}

fn is_config(source: &Source, options: &CheckOptions) -> bool {
    let is_config = |object| matches!(classify(object, options.kind), Class::PoolConfig);
    options.kind == Some(FileKind::Config) || objects(&source.documents).any(is_config)
}

fn pool_config(site: SiteSnapshot<'_>, text: &str) -> Report {
    let report = Report {
        kind: Some(FileKind::Config),
        summary: "The config is valid.".to_owned(),
        ..Report::default()
    };
    conclude(report, explain::diff(site, text, offerings).diagnostics)
}

fn resolver<'a>(site: SiteSnapshot<'a>, task: Option<&'a Source>) -> Files<'a> {
    Files {
        subject: Origin::Task,
        task,
        config: Some(&site.pool_set.config.source),
    }
}
