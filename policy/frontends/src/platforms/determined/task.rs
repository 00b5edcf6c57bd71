//! The config of an experiment, notebook, shell, command or TensorBoard, as the master reads it.
//!
//! Follows `parseCreateExperiment` in `master/internal/core_experiment.go`, and
//! `getCommandLaunchParams` in `master/internal/api_command.go`.

use super::newer_pod_fields::Decoding;
use super::task_kind::section_of;
use super::{environment_variables, newer_pod_fields, pod_checks, reader, task_checks, template};
use crate::assumption::Assumption;
use slotwise_api::{CheckOptions, FileKind};
use slotwise_cluster::replies::Database;
use slotwise_document::{Change, Code, Findings, YamlNode, placeholders, scalar};

/// A task's config, as Determined reads it.
#[derive(Clone)]
pub struct Task {
    pub config: YamlNode,
    pub slots: i64,
    /// A sentence about what was not checked, to show with a verdict that says that the task
    /// starts.
    pub unchecked: Option<&'static str>,
    /// The name of the task's workspace. It is null if neither the config nor the options name a
    /// workspace.
    pub(super) workspace: YamlNode,
    pub(super) assumptions: Vec<Assumption>,
    pub(super) kind: FileKind,
    /// Whether the stock rules apply.
    pub(super) stock: bool,
}

/// How a config reaches the master.
#[derive(Clone, Copy)]
pub struct TaskContext<'a> {
    pub kind: FileKind,
    pub options: &'a CheckOptions,
    pub database: &'a Database,
    pub stock: bool,
}

impl Task {
    /// `text` is the text of the file that holds `written`.
    pub fn read(
        written: &YamlNode,
        text: &str,
        submitted: TaskContext<'_>,
        findings: &mut Findings,
    ) -> Task {
        let TaskContext {
            kind,
            options,
            stock,
            ..
        } = submitted;
        let is_experiment = kind == FileKind::Experiment;
        placeholders::scan(written, findings);
        let mut sent = as_received(written, text, submitted, findings);
        environment_variables::repair_map(&mut sent, is_experiment, findings);
        let spec = sent.at("environment.pod_spec");
        pod_checks::check_forbidden(spec, is_experiment, findings);
        if stock && !is_experiment {
            // Stock Determined refuses unknown fields in any task but an experiment, even inside
            // the pod spec.
            reader().conform(spec, "Pod", findings);
        }
        let mut config = reader().conform(&sent, section_of(kind), findings);
        let decoding = if is_experiment {
            Decoding::Lenient
        } else {
            Decoding::Strict
        };
        newer_pod_fields::drop_newer(&mut config, "environment.pod_spec", decoding, findings);
        task_checks::check(&config, is_experiment, stock, findings);

        let workspace = match (config.get("workspace"), &options.workspace) {
            (own, Some(given)) if own.is_unset() => given.as_str().into(),
            (own, _) => own.clone(),
        };
        let is_unchecked = workspace.is_unset() && submitted.database.bindings.is_empty();
        let mut task = Task {
            assumptions: if is_experiment {
                template::missing_field_assumptions(&config, options.template.is_some(), findings)
            } else {
                Vec::new()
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
            // The field table reports a number outside this range.
            task.slots = asked.int().unwrap_or(1).clamp(0, 1_000_000);
        } else if asked.int().is_some_and(|slots| slots > 0) {
            let finding = Code::Overridden.at(asked.span, "A TensorBoard always has 0 slots.");
            findings.add(finding.help("Remove `slots`.").removable());
        }
        task
    }

    /// Whether the task may be split over several nodes.
    pub fn may_span(&self) -> bool {
        self.kind == FileKind::Experiment && !self.config.at("resources.is_single_node").is_true()
    }

    /// Whether one trial needs more slots than `max_slots` allows the whole experiment.
    pub fn is_above_max_slots(&self) -> bool {
        let limit = self.config.at("resources.max_slots").int();
        self.kind == FileKind::Experiment && limit.is_some_and(|limit| limit < self.slots)
    }

    pub(super) fn slots_key(&self) -> &'static str {
        if self.kind == FileKind::Experiment {
            "slots_per_trial"
        } else {
            "slots"
        }
    }

    /// A copy of the task that requests this many slots.
    pub fn sized(&self, slots: i64) -> Task {
        Task {
            slots,
            ..self.clone()
        }
    }

    /// The edit that makes the task request this many slots.
    pub fn resize(&self, slots: i64) -> Change {
        Change::set(
            self.config.span,
            &["resources", self.slots_key()],
            slots.into(),
        )
    }

    /// The field in which the task requests its slots. It may be null.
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
    submitted: TaskContext<'_>,
    findings: &mut Findings,
) -> YamlNode {
    let is_experiment = submitted.kind == FileKind::Experiment;
    let mut sent = written.clone();
    if !is_experiment {
        // The `det` command parses these configs itself, as YAML 1.2, and sends them as JSON.
        scalar::reread_as_1_2(&mut sent, text);
    }
    if let Some(name) = &submitted.options.template {
        match template::find(name, submitted.database) {
            Ok(found) => sent = template::apply(&sent, found, submitted, findings),
            Err(finding) => findings.add(finding),
        }
    }
    sent
}
