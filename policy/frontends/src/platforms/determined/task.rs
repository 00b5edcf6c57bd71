//! The config of an experiment, notebook, shell, command or TensorBoard, as the master reads it.

use super::old_types::Decoding;
use super::task_kind::section_of;
use super::{experiment, old_types, pod_checks, reader, template, variables};
use crate::assumption::Assumption;
use slotwise_api::{CheckOptions, FileKind};
use slotwise_cluster::replies::Database;
use slotwise_document::{Change, Code, Findings, YamlNode, placeholders, scalar};

/// A task's config, as Determined reads it.
#[derive(Clone)]
pub struct Task {
    pub config: YamlNode,
    pub slots: i64,
    /// What stands beside a verdict by which it starts.
    pub unchecked: Option<&'static str>,
    /// Null if neither the config nor its submitter names one.
    pub(super) workspace: YamlNode,
    pub(super) assumptions: Vec<Assumption>,
    pub(super) kind: FileKind,
    /// The stock rules apply.
    pub(super) stock: bool,
}

/// How a config reaches the master.
#[derive(Clone, Copy)]
pub struct Submitted<'a> {
    pub kind: FileKind,
    pub options: &'a CheckOptions,
    pub database: &'a Database,
    pub stock: bool,
}

impl Task {
    /// `text` is that of the file that it is written in.
    pub fn read(
        written: &YamlNode,
        text: &str,
        how: Submitted<'_>,
        findings: &mut Findings,
    ) -> Task {
        let Submitted {
            kind,
            options,
            stock,
            ..
        } = how;
        let is_experiment = kind == FileKind::Experiment;
        placeholders::scan(written, findings);
        let mut sent = as_received(written, text, how, findings);
        variables::repair_map(&mut sent, findings);
        let spec = sent.at("environment.pod_spec");
        pod_checks::check_forbidden(spec, is_experiment, findings);
        if stock && !is_experiment {
            // Stock decodes a command strictly, down into its pod spec.
            reader().conform(spec, "Pod", findings);
        }
        let mut config = reader().conform(&sent, section_of(kind), findings);
        let decoding = if is_experiment {
            Decoding::Lenient
        } else {
            Decoding::Strict
        };
        old_types::drop_newer(&mut config, "environment.pod_spec", decoding, findings);
        experiment::check(&config, is_experiment, findings);

        let workspace = match (config.get("workspace"), &options.workspace) {
            (own, Some(given)) if own.is_unset() => given.as_str().into(),
            (own, _) => own.clone(),
        };
        let is_unchecked = workspace.is_unset() && how.database.bindings.is_empty();
        let mut task = Task {
            assumptions: match is_experiment {
                true => template::gaps(&config, options.template.is_some(), findings),
                false => Vec::new(),
            },
            unchecked: is_unchecked.then_some("Determined's workspace bindings are not loaded."),
            workspace,
            config,
            slots: 0,
            kind,
            stock,
        };
        let asked = task.asked();
        if kind != FileKind::TensorBoard {
            // The field table refuses what is outside this range.
            task.slots = asked.int().unwrap_or(1).clamp(0, 1_000_000);
        } else if asked.int().is_some_and(|slots| slots > 0) {
            let finding = Code::Overridden.at(asked.span, "A TensorBoard always has 0 slots.");
            findings.add(finding.help("Leave `slots` out.").removable());
        }
        task
    }

    pub fn may_span(&self) -> bool {
        self.kind == FileKind::Experiment && !self.config.at("resources.is_single_node").is_true()
    }

    pub fn is_above_max_slots(&self) -> bool {
        let most = self.config.at("resources.max_slots").int();
        self.kind == FileKind::Experiment && most.is_some_and(|most| most < self.slots)
    }

    pub(super) fn slots_key(&self) -> &'static str {
        if self.kind == FileKind::Experiment {
            "slots_per_trial"
        } else {
            "slots"
        }
    }

    /// The same task, were it to ask for this many slots.
    pub fn sized(&self, slots: i64) -> Task {
        Task {
            slots,
            ..self.clone()
        }
    }

    /// The edit that makes it so.
    pub fn resize(&self, slots: i64) -> Change {
        Change::set(
            self.config.span,
            &["resources", self.slots_key()],
            slots.into(),
        )
    }

    pub fn asked(&self) -> &YamlNode {
        self.config.get("resources").get(self.slots_key())
    }

    pub(super) fn pod_spec(&self) -> &YamlNode {
        self.config.at("environment.pod_spec")
    }
}

/// The config as the master gets it, with its template applied.
fn as_received(
    written: &YamlNode,
    text: &str,
    how: Submitted<'_>,
    findings: &mut Findings,
) -> YamlNode {
    let is_experiment = how.kind == FileKind::Experiment;
    let mut sent = written.clone();
    if !is_experiment {
        // `det` reads these itself, and sends JSON.
        scalar::reread_as_1_2(&mut sent, text);
    }
    let name = how.options.template.as_deref();
    match name.map(|name| template::find(name, how.database)) {
        Some(Ok(found)) => sent = template::apply(&sent, found, is_experiment),
        Some(Err(finding)) => findings.add(finding),
        None => {}
    }
    sent
}
