//! The `TaskRunner` trait for a Determined master: from a task to its pool and its pods.
//!
//! Follows `ValidateResources` and `assignResources` in
//! `master/internal/rm/kubernetesrm/resource_pool.go`.

use super::master::{Master, Pool, spec_key};
use super::pod::TaskOverrides;
use super::task::Task;
use super::workspace::TaskWorkspace;
use super::{image, pod, pod_additions, pod_checks};
use crate::admission;
use crate::admission::merge;
use crate::platforms::{TaskRunner, Uncountable};
use crate::submission::{PodSet, PodSetSpans, Submission, Template};
use slotwise_api::FileKind;
use slotwise_cluster::replies::Database;
use slotwise_document::{Change, Code, Finding, Findings, Mistake, NULL, Span, YamlNode, words};
use slotwise_engine::counts::Slot;

impl TaskRunner for Master {
    fn submit(&self, task: &Task, database: &Database, findings: &mut Findings) -> Submission {
        let mut submission = task.empty_submission();
        let workspace = TaskWorkspace::new(&task.workspace, database);
        workspace.check(findings);
        match self.route(&task.config, task.slots, &workspace, task.stock, findings) {
            Ok(chosen) => {
                submission.route.pool = chosen.position;
                submission.route.choices.push(chosen.reason);
            }
            Err(finding) => findings.add(finding),
        }
        let Some(pool) = submission
            .route
            .pool
            .and_then(|index| self.pools.get(index))
        else {
            task.check_own_spec(findings);
            submission.unbuilt_pods = 1;
            return submission;
        };
        let named = task.config.at("resources.resource_pool");
        if let Some(finding) = workspace.refusal(pool, named) {
            findings.add(finding);
        }
        let assumptions = workspace.assumptions(pool, !named.is_unset());
        submission.workload.assumptions.extend(assumptions);
        match pool.manager.slot() {
            Ok(slot) => task.submit_to(self, pool, &workspace, &slot, &mut submission, findings),
            // On agents, Slurm or PBS, the task runs in containers and has no pods.
            Err(Uncountable::NotKubernetes(_)) => {}
            Err(why) => {
                let span = pool.manager.node.get("slot_type").span;
                findings.add(Code::InvalidValue.at(span, why.to_string()));
                submission.unbuilt_pods = 1;
            }
        }
        submission
    }

    fn pods_in(&self, task: &Task, pool: usize, database: &Database) -> Option<PodSet> {
        let pool = self.pools.get(pool)?;
        let workspace = TaskWorkspace::new(&task.workspace, database);
        if workspace.refusal(pool, &NULL).is_some() {
            return None;
        }
        let per_pod = task.slots_per_pod(self, pool).ok()?;
        let mut findings = Findings::default();
        let pods = task.pod_set(self, pool, &workspace, per_pod, &mut findings);
        (!findings.has_errors()).then_some(pods)
    }

    fn reroute(&self, task: &Task, pool: usize) -> Vec<Change> {
        let Some(pool) = self.pools.get(pool) else {
            return Vec::new();
        };
        let resources = task.config.get("resources");
        let same_name = self.pools.iter().filter(|other| other.name == pool.name);
        let mut fields = vec![("resource_pool", pool.name.as_str())];
        if same_name.count() > 1 || resources.has("resource_manager") {
            fields.push(("resource_manager", &pool.manager.name));
        }
        if resources.entries().is_empty() {
            let mut section = YamlNode::map([]);
            for (key, name) in fields {
                section.set(key, name.into());
            }
            return vec![Change::set(task.config.span, &["resources"], section)];
        }
        fields
            .into_iter()
            .map(|(key, name)| Change::set(resources.span, &[key], name.into()))
            .collect()
    }

    fn checkpoint_gc(&self, task: &Task, pool: usize) -> Option<(usize, Template)> {
        if task.kind != FileKind::Experiment {
            return None;
        }
        let (_, default) = self.default_spec(self.pools.get(pool)?, task.slots, task.stock);
        self.checkpoint_gc_pod(&merge::pods(default, task.pod_spec()))
    }
}

impl Task {
    /// Checks as much of the task as is possible when no Determined config is loaded.
    pub fn submit_without_config(
        &self,
        database: &Database,
        findings: &mut Findings,
    ) -> Submission {
        TaskWorkspace::new(&self.workspace, database).check(findings);
        findings.add(no_config());
        self.check_own_spec(findings);
        Submission {
            unbuilt_pods: 1,
            ..self.empty_submission()
        }
    }

    /// A submission with the task's assumptions, and with no pool or pods yet.
    fn empty_submission(&self) -> Submission {
        let mut submission = Submission::default();
        submission.workload.assumptions = self.assumptions.clone();
        submission
    }

    /// Checks the task's `pod_spec` when the pool is unknown. A missing volume or image is only a
    /// warning, because the pool's default spec may supply it.
    fn check_own_spec(&self, findings: &mut Findings) {
        let key = if self.slots == 0 { "cpu" } else { "cuda" };
        let named = image::named_in(self.config.at("environment.image"), key);
        let image = named.cloned().unwrap_or_else(|| image::built_in(key));
        let own = pod::assemble(&NULL, self.pod_spec(), image, None, false);
        let mut found = Findings::default();
        admission::check(&own, "Pod", &mut found);
        for finding in found {
            let finding = pod_checks::misnamed_task_container(&own, &finding).unwrap_or(finding);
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
        pool: &Pool,
        workspace: &TaskWorkspace<'_>,
        slot: &Slot,
        submission: &mut Submission,
        findings: &mut Findings,
    ) {
        let (slots, stock) = (self.slots, self.stock);
        let per_pod = self.slots_per_pod(master, pool).unwrap_or_else(|finding| {
            findings.add(finding);
            slots
        });
        let (device, default) = master.default_spec(pool, slots, stock);
        findings.extend(master.findings_in(default));
        pod_checks::check_overridden(self.pod_spec(), slot, findings);
        if let Some(finding) = master.stock_spec_difference(pool, slots, stock) {
            findings.add(finding);
        }
        master.check_stock_merge(pool, slots, self.pod_spec(), stock, findings);
        let scheduler = pool.manager.node.get("default_scheduler");
        if scheduler.text() == pod_additions::COSCHEDULER {
            let message = "The resource manager uses the coscheduler, and Slotwise does not \
                 simulate its gang scheduling or its queue.";
            let finding = Code::NotModelled.at(scheduler.span, message);
            findings.add(finding.help(
                "The verdict uses the default scheduler's filters, so the task may wait \
                 longer than predicted.",
            ));
        }

        let pods = self.pod_set(master, pool, workspace, per_pod, findings);
        let route = &mut submission.route;
        route.device = device;
        route.choices.push(master.explain_spec(pool, slots, stock));
        if pods.count > 1 {
            let count = pods.count;
            route.choices.push(format!(
                "`max_slots_per_pod` is {per_pod}, so the task's {slots} slots are \
                     split into {count} pods."
            ));
        }
        submission.workload.pod_sets = vec![pods];
        submission.never = if self.is_above_max_slots() {
            Some(self.above_max_slots())
        } else {
            self.ports_outside_experiment()
        };
    }

    fn pod_set(
        &self,
        master: &Master,
        pool: &Pool,
        workspace: &TaskWorkspace<'_>,
        per_pod: i64,
        findings: &mut Findings,
    ) -> PodSet {
        let asked = TaskOverrides {
            config: &self.config,
            is_trial: self.kind == FileKind::Experiment,
        };
        if let Some(finding) = master.unmergeable_image(pool, self.stock) {
            findings.add(finding);
        } else if let Ok(slot) = pool.manager.slot() {
            let key = image::key_for(&slot, per_pod);
            master.check_image(pool, asked, key, self.stock, findings);
        }
        let mut template = master
            .build(pool, per_pod, asked, self.stock)
            .unwrap_or_default();
        if let Some(namespace) = workspace.namespace(pool) {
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
            places: PodSetSpans {
                size: self.asked().span.or(self.config.key_span("resources")),
                count: self.asked().span,
                root: self.config.span,
                spec_path: vec!["environment", "pod_spec", "spec"],
            },
        }
    }

    fn slots_per_pod(&self, master: &Master, pool: &Pool) -> Result<i64, Finding> {
        let slots = self.slots;
        let limit = master.max_slots_per_pod(pool).unwrap_or(slots);
        if slots <= limit {
            return Ok(slots);
        }
        if !self.may_span() || limit == 0 {
            let message = format!(
                "The task must fit in one pod, but it requests {} and \
                     `max_slots_per_pod` is {limit}.",
                words::count(slots as usize, "slot")
            );
            return Err(self
                .unsplittable(message, &[limit])
                .help(format!("Set `{}` to at most {limit}.", self.slots_key())));
        }
        if slots % limit == 0 {
            return Ok(limit);
        }
        let message = format!(
            "The experiment requests {slots} slots, which is not a multiple of \
                 `max_slots_per_pod` ({limit})."
        );
        let below = slots - slots % limit;
        let help =
            format!("Set `slots_per_trial` to at most {limit}, or to a multiple of {limit}.");
        Err(self
            .unsplittable(message, &[below, below + limit])
            .help(help))
    }

    fn above_max_slots(&self) -> Finding {
        let (limit, slots) = (self.config.at("resources.max_slots"), self.slots);
        let message = format!(
            "One trial needs {slots} slots, but `max_slots` limits the whole experiment to {}.",
            limit.to_json()
        );
        let finding = Code::AboveMaxSlots.at(limit.span, message);
        let finding = finding.help(
            "The master accepts the experiment, but never starts a trial. Raise \
             `max_slots`, or lower `slots_per_trial`.",
        );
        finding.fix(
            format!("Set `max_slots` to {slots}"),
            Change::Replace(limit.span, slots.into()),
        )
    }

    /// Follows `MakeEnvPorts` in `master/pkg/tasks/task_command.go`, which panics on this field.
    fn ports_outside_experiment(&self) -> Option<Finding> {
        let environment = self.config.get("environment");
        if self.kind == FileKind::Experiment || !environment.get("ports").is_map() {
            return None;
        }
        let message = "Only an experiment can set `environment.ports`.";
        let finding = Code::InvalidValue.at(environment.key_span("ports"), message);
        let help = "The master accepts the task, and then ends it before it has a pod. Use \
             `environment.proxy_ports` instead.";
        Some(finding.warning().help(help).removable())
    }

    /// The error for slots that cannot be split into pods, with a fix for each number in `options`.
    fn unsplittable(&self, message: String, options: &[i64]) -> Finding {
        let mut finding = Code::SlotsPerPod.at(self.asked().span.or(self.config.span), message);
        for &slots in options {
            finding = finding.fix(
                format!("Set `{}` to {slots}", self.slots_key()),
                self.resize(slots),
            );
        }
        finding
    }
}

fn no_config() -> Finding {
    Code::NoConfig
        .anywhere(
            "No Determined config is loaded, so the task's pool and the pool's \
             defaults are unknown.",
        )
        .help("Load `master.yaml` or the Helm values.")
}

impl Master {
    /// A sentence that says which default pod spec the task gets, and why.
    fn explain_spec(&self, pool: &Pool, slots: i64, stock: bool) -> String {
        let wanted = pool.device(slots, stock);
        let because = match slots {
            0 => "The task requests no slots",
            _ if pool.manager.has_cpu_slots() => "The task's slots are CPUs",
            _ => "The task requests GPU slots",
        };
        let Some(device) = self.default_spec(pool, slots, stock).0 else {
            return format!("{because}, and the config has no default pod spec for such tasks.");
        };
        let whose = if pool.has_own_spec(device) {
            "the pool's"
        } else {
            "the top-level"
        };
        let missing_spec = if device == wanted {
            String::new()
        } else {
            format!(" and there is no `{}`", spec_key(wanted))
        };
        format!(
            "{because}{missing_spec}, so the task gets {whose} `{}`.",
            spec_key(device)
        )
    }
}
