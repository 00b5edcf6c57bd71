//! From the config of an experiment, notebook, shell, command or TensorBoard to its pods.

use super::master::{Master, Pool};
use super::pod::spec_key;
use super::{SCHEMA, experiment, pod, reader};
use crate::admission;
use crate::cluster::Resource;
use crate::document::conform::Unknown;
use crate::document::{Change, Code, Finding, Findings, NULL, Node, placeholders, words};
use crate::platforms::{Launch, Plan, Slot};
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    Experiment,
    /// A notebook, a shell or a command: their configs have the same keys.
    Command,
    TensorBoard,
}

impl TaskKind {
    pub fn section(self) -> &'static str {
        if self == TaskKind::Experiment {
            "Experiment"
        } else {
            "Command"
        }
    }

    pub fn slots_key(self) -> &'static str {
        if self == TaskKind::Experiment {
            "slots_per_trial"
        } else {
            "slots"
        }
    }
}

/// Tells the kind from the keys that only one kind has.
pub fn task_kind(task: &Node) -> Option<TaskKind> {
    let (experiment, command) = (SCHEMA.section("Experiment")?, SCHEMA.section("Command")?);
    let votes = |section: &crate::document::schema::Section| {
        task.entries()
            .iter()
            .filter(|entry| section.field(&entry.key).is_some())
            .count()
    };
    let resources = task.get("resources");
    let for_experiment = votes(experiment)
        + usize::from(resources.has("slots_per_trial"))
        + usize::from(task.get("entrypoint").str().is_some());
    let for_command = votes(command) + usize::from(resources.has("slots"));
    let misspelt = || {
        task.entries()
            .iter()
            .take(20)
            .any(|entry| words::nearest(&entry.key, &experiment.names()).is_some())
    };
    // Charts and master configs share a few keys with tasks, but mostly have others.
    if (for_experiment.max(for_command) * 3 < task.entries().len()
        || for_experiment + for_command == 0)
        && !(task.entries().len() < 4 && misspelt())
        && !task.has("searcher")
    {
        return None;
    }
    Some(match task.entry("tensorboard_args") {
        _ if for_experiment >= for_command || task.has("searcher") => TaskKind::Experiment,
        Some(_) => TaskKind::TensorBoard,
        None => TaskKind::Command,
    })
}

/// Also returns the task as Determined reads it.
pub fn plan(
    written: &Node,
    kind: TaskKind,
    master: Option<&Master>,
    settings: &Settings,
    findings: &mut Findings,
) -> (Plan, Node) {
    let stock = settings.is_stock();
    let task = read(written, kind, stock, findings);
    let (resources, environment) = (task.get("resources"), task.get("environment"));
    let asked = resources.get(kind.slots_key());
    let slots = if kind == TaskKind::TensorBoard {
        0
    } else {
        asked.int().unwrap_or(1).clamp(0, 1_000_000)
    };
    if kind == TaskKind::TensorBoard && asked.int().is_some_and(|asked| asked > 0) {
        findings.add(
            Code::Overridden
                .at(asked.span, "A TensorBoard always has 0 slots.")
                .help("Leave `slots` out.")
                .removable(),
        );
    }
    let span = asked.span.or(task.key_span("resources"));
    let mut plan = Plan {
        slots: Some(slots),
        pods: 1,
        span,
        count: asked.span,
        spec: (task.span, vec!["environment", "pod_spec", "spec"]),
        ..Plan::default()
    };

    let route = master.map(|master| master.route(&task, slots, stock, findings));
    match route {
        Some(Ok((pool, why))) => (plan.pool, plan.choices) = (pool, vec![why]),
        Some(Err(finding)) => findings.add(finding),
        None => findings.add(
            Code::NoConfig
                .anywhere(
                    "No Determined config is loaded, so the pool and its defaults are unknown.",
                )
                .help("Load `master.yaml` or the Helm values."),
        ),
    }
    match master
        .zip(plan.pool)
        .and_then(|(master, pool)| Some((master, master.pools.get(pool)?)))
    {
        Some((master, pool)) => master.fill(&mut plan, pool, &task, kind, stock, findings),
        None => {
            // The pool may supply what the task's own spec refers to, such as a volume.
            let slot = Slot {
                resource: Resource::NVIDIA,
                size: 1,
            };
            let own = pod::assemble(
                &NULL,
                environment.get("pod_spec"),
                pod::image(&[environment.get("image")], &slot, slots),
                None,
                false,
            );
            let mut found = Findings::default();
            admission::check(&own, "Pod", &mut found);
            for finding in found {
                let may_inherit = finding.message.starts_with("No volume")
                    || finding.message.starts_with("`image`");
                findings.add(if may_inherit {
                    finding.warning()
                } else {
                    finding
                });
            }
        }
    }
    (plan, task)
}

fn read(written: &Node, kind: TaskKind, stock: bool, findings: &mut Findings) -> Node {
    placeholders::scan(written, findings);
    let (spec, is_experiment) = (
        written.at("environment.pod_spec"),
        kind == TaskKind::Experiment,
    );
    pod::check_forbidden(spec, is_experiment, findings);
    if stock && !is_experiment {
        // Stock decodes a command strictly, down into its pod spec.
        reader(Unknown::Refused).conform(spec, "Pod", findings);
    }
    let task = reader(Unknown::Refused).conform(written, kind.section(), findings);
    experiment::check(&task, is_experiment, findings);
    task
}

impl Master {
    fn fill(
        &self,
        plan: &mut Plan,
        pool: &Pool,
        task: &Node,
        kind: TaskKind,
        stock: bool,
        findings: &mut Findings,
    ) {
        let (slots, own) = (plan.slots.unwrap_or(0), task.at("environment.pod_spec"));
        let slot = match pool.manager.slot() {
            Ok(slot) => slot,
            Err(why) if pool.manager.is_kubernetes() => {
                return findings.add(Code::InvalidValue.at(
                    pool.manager.node.get("slot_type").span,
                    format!("The pool cannot start tasks. {why}"),
                ));
            }
            Err(why) => {
                plan.pods = 0;
                return findings.add(Code::NoCluster.at(
                    task.at("resources.resource_pool").span,
                    format!("The pool cannot be tried. {why}"),
                ));
            }
        };
        let per_pod = self
            .split(pool, task, kind, slots)
            .unwrap_or_else(|finding| {
                findings.add(finding);
                slots
            });
        plan.pods = slots.checked_div(per_pod).unwrap_or(1);
        let (device, spec) = self.spec(pool, slots, stock);
        plan.device = device;
        plan.choices.push(self.explain_spec(pool, slots, stock));
        if plan.pods > 1 {
            plan.choices.push(format!(
                "`max_slots_per_pod` is {per_pod}, so {slots} slots make {} pods.",
                plan.pods
            ));
        }
        findings.extend(self.inherited_findings(spec));
        pod::check_overridden(own, &slot, findings);
        self.other_spec(pool, slots, stock)
            .into_iter()
            .for_each(|finding| findings.add(finding));
        self.check_stock_merge(pool, slots, own, stock, findings);
        let scheduler = pool.manager.node.get("default_scheduler");
        if scheduler.text() == "coscheduler" {
            let finding = Code::NotModelled.at(
                scheduler.span,
                "The manager uses the coscheduler, whose gangs and queue are not modelled.",
            );
            findings.add(finding.help("The default scheduler's filters are applied."));
        }
        plan.launch = self.build(pool, per_pod, task.get("environment"), stock);
        plan.launch
            .iter()
            .for_each(|launch| admission::check(&launch.pod, "Pod", findings));
    }

    /// The slots in each pod.
    fn split(&self, pool: &Pool, task: &Node, kind: TaskKind, slots: i64) -> Result<i64, Finding> {
        let is_experiment = kind == TaskKind::Experiment;
        let Some(most) = self
            .max_slots_per_pod(pool)
            .filter(|most| slots > *most && (slots > 1 || !is_experiment))
        else {
            return Ok(slots);
        };
        let one_pod = !is_experiment || task.at("resources.is_single_node").is_true();
        if !one_pod && slots.checked_rem(most) == Some(0) {
            return Ok(most);
        }
        let span = task
            .get("resources")
            .get(kind.slots_key())
            .span
            .or(task.span);
        let (message, options) = if one_pod || most == 0 {
            (
                format!("This task must fit in one pod, and `max_slots_per_pod` is {most}."),
                vec![most],
            )
        } else {
            (
                format!("{slots} slots is not a multiple of `max_slots_per_pod`, which is {most}."),
                vec![slots / most * most, (slots / most + 1) * most],
            )
        };
        let help = if options.len() == 1 {
            format!("Ask for at most {most}.")
        } else {
            format!("Ask for up to {most}, or for a multiple of {most}.")
        };
        Err(options.into_iter().fold(
            Code::SlotsPerPod.at(span, message).help(help),
            |finding, slots| {
                finding.fix(
                    format!("Ask for {slots}"),
                    Change::set(task.span, &["resources", kind.slots_key()], slots.into()),
                )
            },
        ))
    }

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

    /// The pods that the same task would be in another pool, if it is valid there.
    pub fn elsewhere(
        &self,
        pool: usize,
        task: &Node,
        kind: TaskKind,
        slots: i64,
        stock: bool,
    ) -> Option<(Launch, i64)> {
        let pool = self.pools.get(pool)?;
        let per_pod = self.split(pool, task, kind, slots).ok()?;
        let launch = self.build(pool, per_pod, task.get("environment"), stock)?;
        let mut findings = Findings::default();
        admission::check(&launch.pod, "Pod", &mut findings);
        (!findings.has_errors()).then_some((launch, slots.checked_div(per_pod).unwrap_or(1)))
    }
}
