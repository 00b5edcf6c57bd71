//! From the config of an experiment, notebook, shell, command or TensorBoard to its pods.

use super::master::{Master, Pool, spec_key};
use super::task_kind::section_of;
use super::{experiment, pod, pod_checks, reader};
use crate::admission;
use crate::cluster::Resource;
use crate::document::{Change, Code, Finding, Findings, Mistake, NULL, Node, placeholders};
use crate::platforms::{Slot, Uncountable};
use crate::submission::{Places, PodSet, Submission};
use slotwise_api::FileKind;

/// A task's config, as Determined reads it.
pub struct Task {
    pub config: Node,
    pub slots: i64,
    kind: FileKind,
    /// The stock rules apply.
    stock: bool,
}

impl Task {
    pub fn read(written: &Node, kind: FileKind, stock: bool, findings: &mut Findings) -> Task {
        placeholders::scan(written, findings);
        let spec = written.at("environment.pod_spec");
        let is_experiment = kind == FileKind::Experiment;
        pod_checks::check_forbidden(spec, is_experiment, findings);
        if stock && !is_experiment {
            // Stock decodes a command strictly, down into its pod spec.
            reader().conform(spec, "Pod", findings);
        }
        let config = reader().conform(written, section_of(kind), findings);
        experiment::check(&config, is_experiment, findings);

        let mut task = Task {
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

    fn slots_key(&self) -> &'static str {
        if self.kind == FileKind::Experiment {
            "slots_per_trial"
        } else {
            "slots"
        }
    }

    fn asked(&self) -> &Node {
        self.config.get("resources").get(self.slots_key())
    }

    fn pod_spec(&self) -> &Node {
        self.config.at("environment.pod_spec")
    }

    /// Finds the task's pool, and builds its pods there.
    pub fn submit(&self, master: Option<&Master>, findings: &mut Findings) -> Submission {
        let mut submission = Submission::default();
        match master.map(|master| master.route(&self.config, self.slots, self.stock, findings)) {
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
        match pool.manager.slot() {
            Ok(slot) => self.submit_to(master, pool, &slot, &mut submission, findings),
            Err(why @ Uncountable::NotKubernetes(_)) => {
                let span = self.config.at("resources.resource_pool").span;
                findings.add(Code::NoCluster.at(span, format!("The pool cannot be tried. {why}")));
            }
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
    pub fn pods_in(&self, master: &Master, pool: usize) -> Option<PodSet> {
        let pool = master.pools.get(pool)?;
        let per_pod = self.slots_per_pod(master, pool).ok()?;
        let mut findings = Findings::default();
        let pods = self.pod_set(master, pool, per_pod, &mut findings);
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

        let pods = self.pod_set(master, pool, per_pod, findings);
        let route = &mut submission.route;
        route.device = device;
        route.choices.push(master.explain_spec(pool, slots, stock));
        if pods.count > 1 {
            let count = pods.count;
            route.choices.push(format!(
                "`max_slots_per_pod` is {per_pod}, so {slots} slots make {count} pods."
            ));
        }
        submission.workload = pods.into();
    }

    fn pod_set(
        &self,
        master: &Master,
        pool: &Pool,
        per_pod: i64,
        findings: &mut Findings,
    ) -> PodSet {
        let environment = self.config.get("environment");
        let template = master
            .build(pool, per_pod, environment, self.stock)
            .unwrap_or_default();
        admission::check(&template.pod, "Pod", findings);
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
        if !is_experiment || self.config.at("resources.is_single_node").is_true() || most == 0 {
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

    fn unsplittable(&self, message: String, options: &[i64]) -> Finding {
        let mut finding = Code::SlotsPerPod.at(self.asked().span.or(self.config.span), message);
        for &slots in options {
            let change = Change::set(
                self.config.span,
                &["resources", self.slots_key()],
                slots.into(),
            );
            finding = finding.fix(format!("Ask for {slots}"), change);
        }
        finding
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
