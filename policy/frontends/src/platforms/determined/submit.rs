//! From a task to its pool and its pods.

use super::master::{Master, Pool, spec_key};
use super::pod::Asked;
use super::task::Task;
use super::workspace::Home;
use super::{pod, pod_checks};
use crate::admission;
use crate::admission::merge;
use crate::platforms::Uncountable;
use crate::submission::{Places, PodSet, Submission, Template};
use slotwise_api::FileKind;
use slotwise_cluster::Resource;
use slotwise_cluster::replies::Database;
use slotwise_document::{Change, Code, Finding, Findings, Mistake, NULL, Span};
use slotwise_engine::counts::Slot;

impl Task {
    /// Finds the task's pool, and builds its pods there.
    /// Checks what can be checked of the task when no Determined config is loaded.
    pub fn submit_without_config(
        &self,
        database: &Database,
        findings: &mut Findings,
    ) -> Submission {
        self.submit(None, database, findings)
    }

    pub(super) fn submit(
        &self,
        master: Option<&Master>,
        database: &Database,
        findings: &mut Findings,
    ) -> Submission {
        let mut submission = Submission::default();
        submission
            .workload
            .assumptions
            .clone_from(&self.assumptions);
        let home = Home::new(&self.workspace, database);
        home.check(findings);
        match master
            .map(|master| master.route(&self.config, self.slots, &home, self.stock, findings))
        {
            Some(Ok((pool, why))) => {
                submission.route.pool = pool;
                submission.route.choices.push(why);
            }
            Some(Err(finding)) => findings.add(finding),
            None => findings.add(no_config()),
        }
        let pool = submission
            .route
            .pool
            .and_then(|index| master?.pools.get(index));
        let (Some(master), Some(pool)) = (master, pool) else {
            self.check_own_spec(findings);
            submission.unbuilt_pods = 1;
            return submission;
        };
        let named = self.config.at("resources.resource_pool");
        if let Some(finding) = home.refusal(pool, named) {
            findings.add(finding);
        }
        let assumptions = home.assumptions(pool, !named.is_unset());
        submission.workload.assumptions.extend(assumptions);
        match pool.manager.slot() {
            Ok(slot) => self.submit_to(master, (pool, &home), &slot, &mut submission, findings),
            // It has containers, and no pods.
            Err(Uncountable::NotKubernetes(_)) => {}
            Err(why) => {
                let span = pool.manager.node.get("slot_type").span;
                findings.add(
                    Code::InvalidValue.at(span, format!("The pool cannot start tasks. {why}")),
                );
                submission.unbuilt_pods = 1;
            }
        }
        submission
    }

    /// The pods that the task would be in another pool, if it is valid there.
    pub(super) fn pods_in(
        &self,
        master: &Master,
        pool: usize,
        database: &Database,
    ) -> Option<PodSet> {
        let (pool, home) = (
            master.pools.get(pool)?,
            Home::new(&self.workspace, database),
        );
        if home.refusal(pool, &NULL).is_some() {
            return None;
        }
        let per_pod = self.slots_per_pod(master, pool).ok()?;
        let mut findings = Findings::default();
        let pods = self.pod_set(master, (pool, &home), per_pod, &mut findings);
        if findings.has_errors() {
            None
        } else {
            Some(pods)
        }
    }

    /// Without a pool, which may supply what the spec refers to, such as a volume.
    fn check_own_spec(&self, findings: &mut Findings) {
        let slot = Slot {
            resource: Resource::NVIDIA,
            size: 1,
        };
        let image = pod::image(&[self.config.at("environment.image")], &slot, self.slots);
        let own = pod::assemble(&NULL, self.pod_spec(), image, None, false);
        let mut found = Findings::default();
        admission::check(&own, "Pod", &mut found);
        for finding in found {
            let finding = pod_checks::taken_for_the_task(&own, &finding).unwrap_or(finding);
            let may_inherit = matches!(
                finding.mistake,
                Some(Mistake::UnknownVolume | Mistake::Missing("image"))
            );
            findings.add(if may_inherit {
                finding.warning()
            } else {
                finding
            });
        }
    }

    fn submit_to(
        &self,
        master: &Master,
        (pool, home): (&Pool, &Home<'_>),
        slot: &Slot,
        submission: &mut Submission,
        findings: &mut Findings,
    ) {
        let (slots, stock) = (self.slots, self.stock);
        let per_pod = self.slots_per_pod(master, pool).unwrap_or_else(|finding| {
            findings.add(finding);
            slots
        });
        let (device, default) = master.spec(pool, slots, stock);
        findings.extend(master.findings_in(default));
        pod_checks::check_overridden(self.pod_spec(), slot, findings);
        if let Some(finding) = master.other_spec(pool, slots, stock) {
            findings.add(finding);
        }
        master.check_stock_merge(pool, slots, self.pod_spec(), stock, findings);
        let scheduler = pool.manager.node.get("default_scheduler");
        if scheduler.text() == "coscheduler" {
            let message =
                "The manager uses the coscheduler, whose gangs and queue are not modelled.";
            let finding = Code::NotModelled.at(scheduler.span, message);
            findings.add(finding.help("The default scheduler's filters are applied."));
        }

        let pods = self.pod_set(master, (pool, home), per_pod, findings);
        let route = &mut submission.route;
        route.device = device;
        route.choices.push(master.explain_spec(pool, slots, stock));
        if pods.count > 1 {
            let count = pods.count;
            route.choices.push(format!(
                "`max_slots_per_pod` is {per_pod}, so {slots} slots make {count} pods."
            ));
        }
        submission.workload.pod_sets = vec![pods];
        submission.never = self.is_above_max_slots().then(|| self.never_admitted());
    }

    fn pod_set(
        &self,
        master: &Master,
        (pool, home): (&Pool, &Home<'_>),
        per_pod: i64,
        findings: &mut Findings,
    ) -> PodSet {
        let asked = Asked {
            config: &self.config,
            is_trial: self.kind == FileKind::Experiment,
        };
        let mut template = master
            .build(pool, per_pod, asked, self.stock)
            .unwrap_or_default();
        if let Some(namespace) = home.namespace(pool) {
            namespace.clone_into(&mut template.namespace);
            template.namespace_span = Span {
                editable: false,
                ..self.workspace.span
            };
        }
        pod_checks::check_built(&template.pod, findings);
        PodSet {
            name: String::new(),
            least: None,
            stage: 0,
            template,
            count: self.slots.checked_div(per_pod).unwrap_or(1),
            slots: Some(per_pod),
            places: Places {
                size: self.asked().span.or(self.config.key_span("resources")),
                count: self.asked().span,
                root: self.config.span,
                spec_path: vec!["environment", "pod_spec", "spec"],
            },
        }
    }

    fn slots_per_pod(&self, master: &Master, pool: &Pool) -> Result<i64, Finding> {
        let slots = self.slots;
        let is_experiment = self.kind == FileKind::Experiment;
        let most = master.max_slots_per_pod(pool).unwrap_or(slots);
        if slots <= most || (is_experiment && slots == 1) {
            return Ok(slots);
        }
        if !self.may_span() || most == 0 {
            let message =
                format!("This task must fit in one pod, and `max_slots_per_pod` is {most}.");
            return Err(self
                .unsplittable(message, &[most])
                .help(format!("Ask for at most {most}.")));
        }
        if slots % most == 0 {
            return Ok(most);
        }
        let message =
            format!("{slots} slots is not a multiple of `max_slots_per_pod`, which is {most}.");
        let below = slots - slots % most;
        let help = format!("Ask for up to {most}, or for a multiple of {most}.");
        Err(self
            .unsplittable(message, &[below, below + most])
            .help(help))
    }

    fn never_admitted(&self) -> Finding {
        let (most, slots) = (self.config.at("resources.max_slots"), self.slots);
        let message = format!(
            "One trial needs {slots} slots, and `max_slots` allows the whole experiment {}.",
            most.to_json()
        );
        let finding = Code::AboveMaxSlots.at(most.span, message);
        let finding = finding.help("The master accepts it, and never admits a trial.");
        finding.fix(
            format!("Allow {slots}"),
            Change::Replace(most.span, slots.into()),
        )
    }

    fn unsplittable(&self, message: String, options: &[i64]) -> Finding {
        let mut finding = Code::SlotsPerPod.at(self.asked().span.or(self.config.span), message);
        for &slots in options {
            finding = finding.fix(format!("Ask for {slots}"), self.resize(slots));
        }
        finding
    }

    /// The position of the pool that cleans up after an experiment, and the pod that does so.
    pub(super) fn checkpoint_gc(&self, master: &Master, pool: usize) -> Option<(usize, Template)> {
        if self.kind != FileKind::Experiment {
            return None;
        }
        let (_, default) = master.spec(master.pools.get(pool)?, self.slots, self.stock);
        master.checkpoint_gc(&merge::pods(default, self.pod_spec()))
    }
}

fn no_config() -> Finding {
    Code::NoConfig
        .anywhere("No Determined config is loaded, so the pool and its defaults are unknown.")
        .help("Load `master.yaml` or the Helm values.")
}

impl Master {
    fn explain_spec(&self, pool: &Pool, slots: i64, stock: bool) -> String {
        let wanted = pool.device(slots, stock);
        let because = match slots {
            0 => "It asks for no slots",
            _ if pool.manager.has_cpu_slots() => "The manager's slots are CPUs",
            _ => "It asks for GPU slots",
        };
        let Some(device) = self.spec(pool, slots, stock).0 else {
            return format!("{because}, and there is no default pod spec for it.");
        };
        let whose = if pool.owns(device) {
            "the pool's"
        } else {
            "the top-level"
        };
        let lacking = if device == wanted {
            String::new()
        } else {
            format!(" and there is no `{}`", spec_key(wanted))
        };
        format!(
            "{because}{lacking}, so it gets {whose} `{}`.",
            spec_key(device)
        )
    }
}
