//! Whether a task starts now, waits or never runs.

mod assumptions;
mod judge;
mod never;
mod task;
pub mod unmatched;

use super::pools::PoolRef;
use super::reasons::Refusal;
use super::site::Site;
use crate::document::diagnostic::{Diagnostic, Files, Severity};
use crate::document::{Code, Findings, Node, Origin, Source, words};
use crate::platforms::determined::{self, TaskKind};
use crate::platforms::{self, Config, Device, manifest};
use crate::{Spawn, settings};
use serde::Serialize;

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// All of its pods start now.
    Fits,
    /// Nothing is wrong, and there is no cluster to try it on.
    #[default]
    Valid,
    /// Its pods would start if running pods ended and offline nodes came back.
    Waits,
    /// Not on these nodes.
    Never,
    /// The platform or the API server would refuse it.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FileKind {
    Experiment,
    Notebook,
    Shell,
    Command,
    TensorBoard,
    Manifest,
    Config,
}

impl FileKind {
    pub const NAMES: [(&str, FileKind); 7] = [
        ("experiment", FileKind::Experiment),
        ("notebook", FileKind::Notebook),
        ("shell", FileKind::Shell),
        ("command", FileKind::Command),
        ("tensorboard", FileKind::TensorBoard),
        ("manifest", FileKind::Manifest),
        ("config", FileKind::Config),
    ];

    pub fn named(name: &str) -> Option<FileKind> {
        FileKind::NAMES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, kind)| *kind)
    }

    pub(super) fn of(document: &Node) -> Option<FileKind> {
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
            TaskKind::Command
                if document.has("idle_timeout") || document.has("notebook_idle_type") =>
            {
                FileKind::Notebook
            }
            TaskKind::Command => FileKind::Command,
        })
    }

    pub(super) fn task(self) -> Option<TaskKind> {
        match self {
            FileKind::Experiment => Some(TaskKind::Experiment),
            FileKind::TensorBoard => Some(TaskKind::TensorBoard),
            FileKind::Manifest | FileKind::Config => None,
            _ => Some(TaskKind::Command),
        }
    }
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[non_exhaustive]
pub struct CheckOptions {
    /// Told from the file's keys if absent.
    pub kind: Option<FileKind>,
    /// Whose cluster to try a manifest on. The first manager's if absent.
    pub manager: Option<String>,
}

public_data! {
    #[derive(Default)]
    pub struct Report {
        pub verdict: Verdict,
        /// The verdict in one sentence.
        pub summary: String,
        pub diagnostics: Vec<Diagnostic>,
        /// What the file was taken to be.
        pub kind: Option<FileKind>,
        pub pool: Option<PoolRef>,
        /// Which default was chosen.
        pub pod_spec: Option<Device>,
        /// How the pool and the spec were chosen, in sentences.
        pub choices: Vec<String>,
        /// The JupyterHub profiles that made the pod, in order.
        pub profiles: Vec<String>,
        /// The merged Pod, wherever it can be built, even if it is invalid.
        #[json = "Record<string, unknown> | null"] pub pod: Option<Node>,
        /// The same pod as YAML.
        pub pod_lines: Vec<PodLine>,
        /// How many of it the task needs.
        pub pods: i64,
        /// Where one such pod passes every filter now.
        pub nodes: Vec<String>,
        /// Those of `nodes` with the highest preferred-affinity score. The scheduler has other scores too.
        pub preferred_nodes: Vec<String>,
        /// The copies that would bind now. Null without a cluster, or where their order matters.
        pub capacity: Option<i64>,
        /// Every other node, with all of its reasons.
        pub refusals: Vec<Refusal>,
    }

    pub struct PodLine {
        pub text: String,
        /// Who wrote the line.
        pub layer: Origin,
    }
}

impl Report {
    fn finish(mut self, diagnostics: Vec<Diagnostic>) -> Report {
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
            self.summary = format!(
                "It would be refused: {}{others}.",
                words::clause(&first.message)
            );
            (self.verdict, self.capacity) = (Verdict::Invalid, None);
            (self.nodes, self.preferred_nodes, self.refusals) =
                (Vec::new(), Vec::new(), Vec::new());
        } else if self.summary.is_empty() {
            self.summary = "It is valid, and there is no cluster to try it on.".to_owned();
        }
        Report {
            diagnostics,
            ..self
        }
    }

    fn refusing(findings: Findings) -> Box<Report> {
        Box::new(Report::default().finish(Files::NONE.resolve(findings)))
    }
}

impl CheckOptions {
    /// The error is the report to give instead.
    pub fn from_json(json: &str) -> Result<CheckOptions, Box<Report>> {
        let mut findings = Findings::default();
        let node = settings::argument(json, "CheckOptions", &mut findings)
            .ok_or_else(|| Report::refusing(findings))?;
        Ok(CheckOptions {
            kind: FileKind::named(node.get("kind").text()),
            manager: node.get("manager").non_empty().map(str::to_owned),
        })
    }
}

impl Spawn {
    /// The error is the report to give instead.
    pub fn from_json(json: &str) -> Result<Spawn, Box<Report>> {
        let mut findings = Findings::default();
        let node = settings::argument(json, "Spawn", &mut findings)
            .ok_or_else(|| Report::refusing(findings))?;
        let [user, image, size] =
            ["user", "image", "size"].map(|key| node.get(key).non_empty().map(str::to_owned));
        Ok(Spawn {
            user,
            image,
            size,
            gpus: node.get("gpus").int().unwrap_or(0),
        })
    }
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
            .map(|object| options.kind.or_else(|| FileKind::of(object)))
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
        worst.unwrap_or_default().finish(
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
        Report {
            kind: Some(FileKind::Config),
            summary,
            ..Report::default()
        }
        .finish(self.diff(text).diagnostics)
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
        report.finish(
            Files {
                subject: Origin::Task,
                task: None,
                config: Some(&self.layout.config.source),
            }
            .resolve(findings),
        )
    }
}
