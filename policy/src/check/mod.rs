//! The one path from a file to its verdict: classify, adapt, admit, place, and put it in words.

mod judge;
mod own_objects;
mod task;

use crate::advice::notes;
use crate::advice::verdict::conclude;
use crate::classify::{Class, classify};
use crate::cluster::records::Records;
use crate::document::diagnostic::Files;
use crate::document::{Code, Finding, Findings, Node, Origin, Source, objects, words};
use crate::platforms::jupyterhub::Hub;
use crate::pools::Census;
use crate::{explain, workloads};
use judge::{Context, judge};
use slotwise_api::{CheckOptions, FileKind, Report, Spawn, Verdict};

const MAX_WORKLOADS: usize = 200;

/// Of several documents, each is judged alone, and the report is that of the worst.
pub fn file(census: Census<'_>, text: &str, options: &CheckOptions) -> Report {
    let mut findings = census.settings_findings.clone();
    let source = Source::read(text, Origin::Task, &mut findings);
    let classified =
        objects(&source.documents).map(|object| (object, classify(object, options.kind)));
    let documents: Vec<(&Node, Class)> = classified.collect();
    let is_config = |(_, class): &(&Node, Class)| matches!(class, Class::PoolConfig);
    if options.kind == Some(FileKind::Config) || documents.iter().any(is_config) {
        return pool_config(census, text);
    }

    let others = documents
        .iter()
        .filter(|(_, class)| matches!(class, Class::Object));
    let context = Context {
        census,
        manager: options.manager.as_deref(),
        own: &own_objects::read(others.map(|(object, _)| *object), &mut findings),
    };
    let mut reports: Vec<Report> = Vec::new();
    for &(object, class) in &documents {
        let mut own = Findings::default();
        let Some(report) = document(context, object, class, &mut own) else {
            continue;
        };
        if reports.len() == MAX_WORKLOADS {
            let message = "This file has more than 200 workloads, which is the limit.";
            findings.add(Code::TooLarge.at(object.span, message));
            break;
        }
        findings.extend(own);
        reports.push(report);
    }
    if reports.is_empty()
        && let Some(first) = objects(&source.documents).chain(&source.documents).next()
    {
        findings.add(nothing_to_check(first));
    }
    // Of equals, the first.
    let worst = reports
        .into_iter()
        .rev()
        .max_by_key(|report| report.verdict);
    conclude(
        worst.unwrap_or_default(),
        files(census, Some(&source)).resolve(findings),
    )
}

/// A JupyterHub notebook.
pub fn spawn(census: Census<'_>, spawn: &Spawn) -> Report {
    let mut findings = census.settings_findings.clone();
    let report = match census.layout.config.get::<Hub>() {
        Some(hub) => {
            let context = Context {
                census,
                manager: None,
                own: &Records::new(),
            };
            judge(context, hub.submit(spawn, &mut findings), &mut findings)
        }
        None => {
            findings.add(notes::no_profiles());
            Report::default()
        }
    };
    conclude(report, files(census, None).resolve(findings))
}

/// `None` for a document that makes no pods.
fn document(
    context: Context<'_>,
    object: &Node,
    class: Class,
    findings: &mut Findings,
) -> Option<Report> {
    match class {
        Class::Task(kind) => Some(Report {
            kind: Some(kind),
            ..task::check(context, object, kind, findings)
        }),
        Class::Workload(adapter) => {
            let Context {
                census, manager, ..
            } = context;
            if let Some(name) = manager
                && census.cluster_of(name).is_none()
                && census.layout.lacks_manager(name)
            {
                findings.add(notes::unknown_manager(name, &census.layout.managers));
            }
            let submission = adapter.adapt(object, findings).into();
            Some(Report {
                kind: Some(FileKind::Manifest),
                ..judge(context, submission, findings)
            })
        }
        Class::Unknown => {
            findings.add(unknown_kind(object));
            Some(Report {
                verdict: Verdict::Invalid,
                ..Report::default()
            })
        }
        Class::Object | Class::PoolConfig => None,
    }
}

fn pool_config(census: Census<'_>, text: &str) -> Report {
    let report = Report {
        kind: Some(FileKind::Config),
        summary: "The config is valid.".to_owned(),
        ..Report::default()
    };
    conclude(report, explain::diff(census, text).diagnostics)
}

fn files<'a>(census: Census<'a>, task: Option<&'a Source>) -> Files<'a> {
    Files {
        subject: Origin::Task,
        task,
        config: Some(&census.layout.config.source),
    }
}

fn unknown_kind(document: &Node) -> Finding {
    Code::WrongKind
        .at(
            document.span,
            "This is no kind of config that Slotwise knows.",
        )
        .help(
            "Give a Determined experiment or task config, a Kubernetes manifest, or a pool config.",
        )
}

fn nothing_to_check(first: &Node) -> Finding {
    let kinds: Vec<&str> = workloads::ADAPTERS
        .iter()
        .map(|adapter| adapter.kind)
        .collect();
    let kind = first.get("kind");
    Code::WrongKind
        .at(
            kind.span.or(first.span),
            "Nothing here makes pods that Slotwise can check.",
        )
        .help(format!("It checks {}.", words::list(&kinds, "and")))
        .suggest(words::nearest(kind.text(), &kinds))
}
