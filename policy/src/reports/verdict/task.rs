//! One document's way through its platform, and what only a Determined task is told.

use crate::document::{Code, Findings, Node, words};
use crate::platforms::determined::{self, Master, TaskKind};
use crate::platforms::{Plan, Platform, manifest};
use crate::reports::site::Site;
use crate::scheduling::{Candidate, Fit, World};
use slotwise_api::*;

/// How many other pools are tried, and how many are offered.
const ELSEWHERE: (usize, usize) = (12, 5);

impl Site {
    pub(super) fn check_one(
        &self,
        object: &Node,
        kind: FileKind,
        options: &CheckOptions,
        findings: &mut Findings,
    ) -> Report {
        let Some(kind) = super::task_of(kind) else {
            let manager = options.manager.as_deref();
            if manager.is_some_and(|name| self.cluster_of(name).is_none()) {
                self.unknown_manager(manager)
                    .into_iter()
                    .for_each(|finding| findings.add(finding));
            }
            let plan = manifest::plan(object, manifest::kind_of(object).unwrap_or("Pod"), findings);
            return self.judge(plan, manager, findings);
        };
        let master = self.layout.config.master();
        let (plan, task) = determined::plan(object, kind, master, &self.settings, findings);
        self.departures(&plan, findings);
        let (pool, slots) = (plan.pool, plan.slots.unwrap_or(0));
        let report = self.judge(plan, None, findings);
        if let Some(master) =
            master.filter(|_| matches!(report.verdict, Verdict::Waits | Verdict::Never))
        {
            self.elsewhere(master, pool, (&task, kind, slots), findings);
        }
        report
    }

    fn departures(&self, plan: &Plan, findings: &mut Findings) -> Option<()> {
        let (index, own) = (plan.pool?, plan.launch.as_ref()?);
        let plain = self.layout.config.master()?.pod(
            index,
            plan.slots?.checked_div(plan.pods)?,
            &self.settings,
        )?;
        let found = determined::departures(&plain.pod, &own.pod);
        let cluster = self
            .cluster_of(&self.layout.pools.get(index)?.plan.manager)
            .filter(|_| !found.is_empty());
        let (Some(cluster), Some(plain), Some(own)) = (
            cluster,
            plain.candidate(&self.settings),
            own.candidate(&self.settings),
        ) else {
            found
                .into_iter()
                .filter(|(_, always)| *always)
                .for_each(|(finding, _)| findings.add(finding));
            return None;
        };
        let tally = self
            .layout
            .pools
            .get(index)?
            .tally
            .as_ref()
            .filter(|_| plan.slots > Some(0));
        let only = |inside: &Candidate, outside: &Candidate| -> Vec<&str> {
            let usable = cluster
                .nodes()
                .map(|(_, machine, _)| machine)
                .filter(|machine| tally.is_none_or(|tally| tally.slots_on(machine) > 0));
            usable
                .filter(|machine| inside.belongs_on(machine) && !outside.belongs_on(machine))
                .map(|machine| machine.name.as_str())
                .collect()
        };
        let (gained, lost) = (only(&own, &plain), only(&plain, &own));
        let part = |verb: &str, nodes: &[&str]| {
            (!nodes.is_empty()).then(|| {
                format!(
                    "{verb} {} ({})",
                    words::count(nodes.len(), "node"),
                    words::list(nodes, "and")
                )
            })
        };
        let effect: Vec<String> = [part("gains", &gained), part("loses", &lost)]
            .into_iter()
            .flatten()
            .collect();
        for (mut finding, _) in found
            .into_iter()
            .filter(|(_, always)| !gained.is_empty() || (*always && !lost.is_empty()))
        {
            finding.message += &format!(" The task {}.", effect.join(" and "));
            findings.add(finding);
        }
        None
    }

    fn elsewhere(
        &self,
        master: &Master,
        own: Option<usize>,
        (task, kind, slots): (&Node, TaskKind, i64),
        findings: &mut Findings,
    ) {
        let others = self
            .layout
            .pools
            .iter()
            .enumerate()
            .filter(|(index, _)| Some(*index) != own);
        let likely = others.filter_map(|(index, pool)| {
            let (tally, cluster) = (pool.tally.as_ref()?, self.cluster_of(&pool.plan.manager)?);
            let per_pod = slots.min(pool.plan.max_slots_per_pod.unwrap_or(slots));
            let has_room = tally
                .members
                .iter()
                .map(|member| member.largest)
                .filter(|largest| *largest >= per_pod)
                .sum::<i64>()
                >= slots;
            has_room.then_some((index, &pool.plan, tally, cluster))
        });
        let open = likely
            .take(ELSEWHERE.0)
            .filter(|(index, _, tally, cluster)| {
                let Some((launch, pods)) =
                    master.elsewhere(*index, task, kind, slots, self.settings.is_stock())
                else {
                    return false;
                };
                let Some(pod) = launch.candidate(&self.settings) else {
                    return false;
                };
                let mut among = (0..cluster.index_bound())
                    .filter(|node| slots == 0 || tally.member(*node).is_some());
                Fit::new(&pod, cluster, World::Now)
                    .capacity(&pod, cluster, &mut among, pods)
                    .total()
                    >= pods
            });
        let open: Vec<(usize, String)> = open
            .take(ELSEWHERE.1)
            .map(|(index, plan, ..)| (index, self.layout.label(plan)))
            .collect();
        if open.is_empty() {
            return;
        }
        let names = words::list(
            &open
                .iter()
                .map(|(_, label)| label.as_str())
                .collect::<Vec<_>>(),
            "or",
        );
        let span = task
            .at("resources.resource_pool")
            .span
            .or(task.key_span("resources"));
        let finding = Code::FitsElsewhere
            .at(span, format!("It would start now in {names}."))
            .help("Their hardware may differ.");
        findings.add(open.iter().fold(finding, |finding, (index, label)| {
            finding.fix_all(
                format!("Use {}", words::quote(label)),
                master.reroute(task, *index),
            )
        }));
    }
}
