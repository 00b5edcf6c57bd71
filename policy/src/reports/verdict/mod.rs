//! Whether a task starts now, waits or never runs.

mod assumptions;
mod judge;
mod never;
mod task;
pub mod unmatched;

use super::site::Site;
use crate::document::diagnostic::Files;
use crate::document::{Code, Findings, Node, Source, words};
use crate::platforms::determined::{self, TaskKind};
use crate::platforms::{self, Config, manifest};
use crate::settings;
use slotwise_api::*;

pub(super) fn kind_of(document: &Node) -> Option<FileKind> {
    if Config::recognises(document) {
        return Some(FileKind::Config);
    }
    if (document.has("kind") && !document.has("searcher"))
        || document.has("apiVersion")
        || manifest::kind_of(document).is_some()
    {
        return Some(FileKind::Manifest);
    }
    Some(match determined::task_kind(document)? {
        TaskKind::Experiment => FileKind::Experiment,
        TaskKind::TensorBoard => FileKind::TensorBoard,
        TaskKind::Command if document.has("idle_timeout") || document.has("notebook_idle_type") => {
            FileKind::Notebook
        }
        TaskKind::Command => FileKind::Command,
    })
}

pub(super) fn task_of(kind: FileKind) -> Option<TaskKind> {
    match kind {
        FileKind::Experiment => Some(TaskKind::Experiment),
        FileKind::TensorBoard => Some(TaskKind::TensorBoard),
        FileKind::Manifest | FileKind::Config => None,
        _ => Some(TaskKind::Command),
    }
}

fn finish(mut report: Report, diagnostics: Vec<Diagnostic>) -> Report {
    let errors = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.severity == Severity::Error)
        .count();
    if let Some(first) = diagnostics.first().filter(|_| errors > 0) {
        let others = if errors > 1 {
            format!(" (and {})", words::count(errors - 1, "other error"))
        } else {
            String::new()
        };
        report.summary = format!(
            "It would be refused: {}{others}.",
            words::clause(&first.message)
        );
        (report.verdict, report.capacity) = (Verdict::Invalid, None);
        (report.nodes, report.preferred_nodes, report.refusals) =
            (Vec::new(), Vec::new(), Vec::new());
    } else if report.summary.is_empty() {
        report.summary = "It is valid, and there is no cluster to try it on.".to_owned();
    }
    Report {
        diagnostics,
        ..report
    }
}

fn refusing(findings: Findings) -> Box<Report> {
    Box::new(finish(Report::default(), Files::NONE.resolve(findings)))
}

/// The error is the report to give instead.
pub fn read_options(json: &str) -> Result<CheckOptions, Box<Report>> {
    let mut findings = Findings::default();
    let node = settings::argument(json, "CheckOptions", &mut findings)
        .ok_or_else(|| refusing(findings))?;
    Ok(CheckOptions {
        kind: FileKind::named(node.get("kind").text()),
        manager: node.get("manager").non_empty().map(str::to_owned),
    })
}

/// The error is the report to give instead.
pub fn read_spawn(json: &str) -> Result<Spawn, Box<Report>> {
    let mut findings = Findings::default();
    let node =
        settings::argument(json, "Spawn", &mut findings).ok_or_else(|| refusing(findings))?;
    let [user, image, size] =
        ["user", "image", "size"].map(|key| node.get(key).non_empty().map(str::to_owned));
    Ok(Spawn {
        user,
        image,
        size,
        gpus: node.get("gpus").int().unwrap_or(0),
    })
}

const MAX_WORKLOADS: usize = 200;

impl Site {
    /// Checks a Determined task config, Kubernetes manifests or a pool config. Of several
    /// documents, each is judged alone, and the report is that of the worst.
    pub fn check(&mut self, text: &str, options: &CheckOptions) -> Report {
        self.refresh();
        let mut findings = self.settings_findings.clone();
        let source = Source::read(text, Origin::Task, &mut findings);
        let objects: Vec<&Node> = platforms::objects(&source.documents).collect();
        let kinds: Vec<Option<FileKind>> = objects
            .iter()
            .map(|object| options.kind.or_else(|| kind_of(object)))
            .collect();
        if options.kind == Some(FileKind::Config) || kinds.contains(&Some(FileKind::Config)) {
            return self.check_config(text);
        }
        let mut worst: Option<Report> = None;
        let is_workload = |object: &Node, kind: Option<FileKind>| {
            kind != Some(FileKind::Manifest) || manifest::kind_of(object).is_some()
        };
        for (number, (object, kind)) in objects
            .iter()
            .zip(kinds)
            .filter(|(object, kind)| is_workload(object, *kind))
            .enumerate()
        {
            let mut own = Findings::default();
            let report = match kind.filter(|_| object.is_map()) {
                _ if number == MAX_WORKLOADS => {
                    findings.add(Code::TooLarge.at(
                        object.span,
                        "This file has more than 200 workloads, which is the limit.",
                    ));
                    break;
                }
                Some(kind) => Report {
                    kind: Some(kind),
                    ..self.check_one(object, kind, options, &mut own)
                },
                None => {
                    let help = "Give a Determined experiment or task config, a Kubernetes manifest, or a pool config.";
                    own.add(
                        Code::WrongKind
                            .at(
                                object.span,
                                "This is no kind of config that Slotwise knows.",
                            )
                            .help(help),
                    );
                    Report {
                        verdict: Verdict::Invalid,
                        ..Report::default()
                    }
                }
            };
            findings.extend(own);
            if worst
                .as_ref()
                .is_none_or(|worst| report.verdict > worst.verdict)
            {
                worst = Some(report);
            }
        }
        if let Some(first) = objects
            .first()
            .copied()
            .or(source.documents.first())
            .filter(|_| worst.is_none())
        {
            let kinds = manifest::KINDS.map(|(kind, ..)| kind);
            let kind = first.get("kind");
            let finding = Code::WrongKind.at(
                kind.span.or(first.span),
                "Nothing here makes pods that Slotwise can check.",
            );
            findings.add(
                finding
                    .help(format!("It checks {}.", words::list(&kinds, "and")))
                    .suggest(words::nearest(kind.text(), &kinds)),
            );
        }
        finish(
            worst.unwrap_or_default(),
            Files {
                subject: Origin::Task,
                task: Some(&source),
                config: Some(&self.layout.config.source),
            }
            .resolve(findings),
        )
    }

    fn check_config(&mut self, text: &str) -> Report {
        let summary = "The config is valid.".to_owned();
        finish(
            Report {
                kind: Some(FileKind::Config),
                summary,
                ..Report::default()
            },
            self.diff(text).diagnostics,
        )
    }

    /// Checks a JupyterHub notebook.
    pub fn check_spawn(&mut self, spawn: &Spawn) -> Report {
        self.refresh();
        let mut findings = self.settings_findings.clone();
        let report = match self.layout.config.hub() {
            Some(hub) => self.judge(hub.plan(spawn, &mut findings), None, &mut findings),
            None => {
                findings.add(
                    Code::NoConfig
                        .anywhere("No JupyterHub profiles are loaded.")
                        .error()
                        .help("Load their ConfigMaps first."),
                );
                Report::default()
            }
        };
        finish(
            report,
            Files {
                subject: Origin::Task,
                task: None,
                config: Some(&self.layout.config.source),
            }
            .resolve(findings),
        )
    }
}
