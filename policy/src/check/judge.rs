//! Workloads through the gates and onto their clusters, where they compete for the same nodes.

use super::{agents, task};
use crate::advice;
use crate::advice::{Subject, doubts, gpu_forms, gpu_nodes, notes};
use crate::pools::{SiteSnapshot, gpu_label};
use slotwise_api::{FileKind, PoolRef, Report, Verdict, WaitsFor};
use slotwise_cluster::records::Records;
use slotwise_cluster::{Cluster, Pod};
use slotwise_document::{Code, Findings};
use slotwise_engine::Destination;
use slotwise_engine::placement::{Placement, Placer, PodGroup, Replicas, moves, rollout};
use slotwise_engine::scheduling::PodInfo;
use slotwise_frontends::admission::plugins::{Admission, cpu_preference};
use slotwise_frontends::assumption::Assumption;
use slotwise_frontends::platforms::DEFAULT_MANAGER;
use slotwise_frontends::platforms::determined::Task;
use slotwise_frontends::submission::{Lifetime, PodSet, Strategy, Submission, Workload};
use std::sync::Arc;

/// One workload of a file, and what is found out about it.
#[derive(Default)]
pub struct Entry {
    pub kind: Option<FileKind>,
    pub submission: Submission,
    /// Where it runs, if it has no pool.
    pub manager: Option<String>,
    pub task: Option<Task>,
    /// Set for a pod of the cluster, which has passed the gates already.
    pub stored: Option<Pod>,
    /// If it waits for room, running pods to move are looked for.
    pub wants_moves: bool,
    /// Its kind has no adapter, so only what is wrong with it counts.
    pub is_foreign: bool,
    pub findings: Findings,
    pub pool: Option<PoolRef>,
    /// One for each pod set. Empty until it is tried on a cluster.
    pub rulings: Vec<Ruling>,
    /// Those that hold for all of its sets.
    pub assumptions: Vec<Assumption>,
}

/// What a cluster makes of one pod set.
#[derive(Default)]
pub struct Ruling {
    /// Only the fields that the cluster decides.
    pub report: Report,
    pub assumptions: Vec<Assumption>,
}

/// A workload whose pods have passed the gates.
struct Admitted<'a> {
    /// For each pod set.
    pods: Vec<(PodInfo, Admission<'a>)>,
    /// The running pods that it replaces.
    old: Vec<Arc<Pod>>,
}

impl Entry {
    pub fn new(kind: Option<FileKind>, mut submission: Submission, findings: Findings) -> Entry {
        let assumptions = std::mem::take(&mut submission.workload.assumptions);
        Entry {
            kind,
            submission,
            findings,
            assumptions,
            ..Entry::default()
        }
    }

    /// The pool's manager, the one that was asked for, or else the first.
    fn manager_in(&self, site: SiteSnapshot<'_>) -> String {
        let pool = self.pool.as_ref().map(|pool| pool.manager.as_str());
        pool.or(self.manager.as_deref())
            .or(site.pool_set.managers.first().map(String::as_str))
            .or(site.clusters().next().map(|(manager, _)| manager))
            .unwrap_or(DEFAULT_MANAGER)
            .to_owned()
    }

    /// `None` if it is refused, or there is nothing to try or to try it on.
    fn admit<'a>(&mut self, destination: Destination<'a>) -> Option<Admitted<'a>> {
        let workload = &mut self.submission.workload;
        if let Some(stored) = self.stored.take() {
            let (pod, mut admission) =
                (destination.stored_pod(stored), Admission::new(destination));
            admission.readmit(&workload.pod_sets.first()?.template, &pod);
            return Some(Admitted {
                pods: vec![(pod, admission)],
                old: Vec::new(),
            });
        }
        for set in &mut workload.pod_sets {
            cpu_preference::apply(&mut set.template, destination.settings, &mut self.findings);
        }
        if self.findings.has_errors() {
            return None;
        }
        let mut pods = Vec::new();
        for set in &mut workload.pod_sets {
            let mut admission = Admission::new(destination);
            let pod = admission.admit(&mut set.template);
            for mut finding in std::mem::take(&mut admission.findings) {
                // What an operator adds has no line of its own.
                if self.kind == Some(FileKind::Manifest) {
                    finding.span = finding.span.or(set.places.size);
                }
                self.findings.add(finding);
            }
            match pod {
                Some(pod) => pods.push((pod, admission)),
                None => self.assumptions.extend(admission.assumptions),
            }
        }
        if pods.is_empty() || pods.len() < workload.pod_sets.len() {
            return None;
        }
        let Some(cluster) = destination.cluster else {
            self.findings.add(notes::nothing_to_try_on());
            return None;
        };
        if workload.lifetime == Lifetime::OnEveryNode {
            for (set, (pod, _)) in workload.pod_sets.iter_mut().zip(&mut pods) {
                pod.is_one_per_node = true;
                set.count = cluster.nodes().filter(|node| pod.belongs_on(node)).count() as i64;
            }
        }
        let namespace = workload.pod_sets.first()?.template.namespace();
        let old = workload
            .update
            .as_ref()
            .map(|update| rollout::old_pods(&update.old, namespace, cluster));
        Some(Admitted {
            pods,
            old: old.unwrap_or_default(),
        })
    }
}

/// Fills in each entry's rulings. `own` are the objects that are applied along with them.
pub fn all(site: SiteSnapshot<'_>, own: &Records, entries: Vec<&mut Entry>) {
    let mut by_manager: Vec<(String, Vec<&mut Entry>)> = Vec::new();
    let mut on_agents = agents::Bench::new(site);
    for entry in entries {
        let pool = entry
            .submission
            .route
            .pool
            .and_then(|index| site.pool_set.pools.get(index));
        entry.pool = pool.map(|pool| PoolRef {
            manager: pool.definition.manager.clone(),
            name: pool.definition.name.clone(),
        });
        if let Some(index) = entry.submission.route.pool
            && pool.is_some_and(|pool| pool.definition.agents.is_some())
        {
            on_agents.judge(entry, index);
            continue;
        }
        if let Some(why) = entry.submission.never.take() {
            entry.rulings.push(Ruling {
                report: advice::verdict::never(pool.map(|pool| pool.label.as_str()), &why),
                assumptions: Vec::new(),
            });
            entry.findings.add(why);
            continue;
        }
        let manager = entry.manager_in(site);
        match by_manager.iter_mut().find(|(known, _)| *known == manager) {
            Some((_, entries)) => entries.push(entry),
            None => by_manager.push((manager, vec![entry])),
        }
    }
    for (manager, entries) in &mut by_manager {
        on_one_cluster(site, site.destination(manager).with(own), entries);
    }
}

pub fn on_one_cluster(
    site: SiteSnapshot<'_>,
    destination: Destination<'_>,
    entries: &mut [&mut Entry],
) {
    let admitted: Vec<Option<Admitted<'_>>> = entries
        .iter_mut()
        .map(|entry| entry.admit(destination))
        .collect();
    let Some(cluster) = destination.cluster else {
        return;
    };
    let leaving: Vec<Arc<Pod>> = admitted
        .iter()
        .flatten()
        .flat_map(|each| each.old.iter().cloned())
        .collect();
    let mut bench = Bench {
        site,
        cluster,
        destination,
        placer: Placer::new(cluster, destination, &leaving),
        leaving: &leaving,
    };
    let is_alone = entries.len() == 1;
    for (entry, admitted) in entries.iter_mut().zip(&admitted) {
        let Some(admitted) = admitted else { continue };
        bench.judge(entry, admitted);
        if entry.wants_moves && is_alone {
            bench.offer_moves(entry, admitted);
        }
        if entry
            .rulings
            .iter()
            .all(|ruling| ruling.report.verdict != Verdict::Never)
        {
            task::check_clean_up(site, entry);
        }
    }
}

/// One cluster, with the workloads that it has been given so far.
struct Bench<'s, 'a> {
    site: SiteSnapshot<'a>,
    cluster: &'a Cluster,
    destination: Destination<'a>,
    placer: Placer<'s, 'a>,
    leaving: &'s [Arc<Pod>],
}

impl<'s, 'a> Bench<'s, 'a> {
    fn judge(&mut self, entry: &mut Entry, admitted: &'s Admitted<'_>) {
        let Submission {
            workload, route, ..
        } = &entry.submission;
        let pool = route
            .pool
            .and_then(|index| self.site.pool_set.pools.get(index));
        let members: Vec<(&PodSet, &'s (PodInfo, Admission<'_>))> =
            workload.pod_sets.iter().zip(&admitted.pods).collect();
        entry.rulings.resize_with(members.len(), Ruling::default);

        for (order, stage) in stages(workload).into_iter().enumerate() {
            let staged = members.iter().filter(|(set, _)| set.stage == stage);
            let unit: Vec<Replicas<'s>> = staged
                .clone()
                .map(|(set, (pod, _))| copies(set, pod))
                .collect();
            let placements = self.place(
                PodGroup {
                    sets: &unit,
                    ends: workload.lifetime == Lifetime::Ends,
                },
                order == 0,
            );
            let stall = match workload.update.as_ref().map(|update| &update.strategy) {
                Some(Strategy::Surges { by, .. }) => {
                    rollout::stall(&unit, *by, &admitted.old, self.cluster, self.destination)
                }
                _ => None,
            };

            let rulings = entry
                .rulings
                .iter_mut()
                .zip(&members)
                .filter(|(_, (set, _))| set.stage == stage);
            for ((ruling, (set, (pod, admission))), placement) in rulings.zip(&placements) {
                let subject = Subject {
                    workload,
                    set,
                    unit: &unit,
                    pod,
                    slot: pool
                        .and_then(|pool| pool.counts.as_ref())
                        .map(|counts| &counts.slot),
                    cluster: self.cluster,
                    destination: self.destination,
                    mutations: &admission.mutations,
                    replaced: admitted.old.len(),
                    stall,
                };
                let label = pool.map(|pool| pool.label.as_str());
                advice::verdict::placed(
                    subject,
                    placement,
                    label,
                    &mut ruling.report,
                    &mut entry.findings,
                );
                if copies(set, pod).count > 0 {
                    ruling.assumptions.clone_from(&admission.assumptions);
                    qualify(subject, placement, ruling, &mut entry.findings);
                }
            }
        }
    }

    /// For one set of pods that nothing but running pods holds up.
    fn offer_moves(&self, entry: &mut Entry, admitted: &Admitted<'_>) {
        let is_of_nodes = |cause: &WaitsFor| {
            matches!(
                cause,
                WaitsFor::Capacity | WaitsFor::Node | WaitsFor::ScaleUp
            )
        };
        if let ([set], [(pod, _)], [Ruling { report, .. }]) = (
            entry.submission.workload.pod_sets.as_slice(),
            admitted.pods.as_slice(),
            entry.rulings.as_mut_slice(),
        ) && report.waits_for.contains(&WaitsFor::Capacity)
            && report.waits_for.iter().all(is_of_nodes)
        {
            let view = self.placer.view_without_the_file();
            let found = moves::find(copies(set, pod), view, self.destination);
            report.rearrangement = Some(advice::plan::rearrangement(
                found,
                self.destination.manager,
                self.cluster,
            ));
        }
    }

    /// A later stage does not run yet, so it takes no room from other workloads.
    fn place(&mut self, unit: PodGroup<'_, 's>, is_first_stage: bool) -> Vec<Placement<'a>> {
        if is_first_stage {
            return self.placer.place(unit);
        }
        Placer::new(self.cluster, self.destination, self.leaving).place(unit)
    }
}

fn stages(workload: &Workload) -> Vec<usize> {
    let mut stages: Vec<usize> = workload.pod_sets.iter().map(|set| set.stage).collect();
    stages.sort_unstable();
    stages.dedup();
    stages
}

fn copies<'s>(set: &PodSet, pod: &'s PodInfo) -> Replicas<'s> {
    // A DaemonSet that selects no node is told why.
    let count = if pod.is_one_per_node {
        set.count.max(1)
    } else {
        set.count
    };
    Replicas {
        pod,
        count,
        least: set.least.unwrap_or(count).min(count),
    }
}

/// Adds what the verdict rests on.
fn qualify(
    subject: Subject<'_>,
    placement: &Placement<'_>,
    ruling: &mut Ruling,
    findings: &mut Findings,
) {
    ruling
        .assumptions
        .extend(doubts::find(subject, placement, findings));
    ruling.report.unchecked = Some(notes::unchecked(subject.cluster));
    if let Some(finding) = gpu_nodes::may_take_one(subject, placement) {
        findings.add(finding);
    }
    for mutations in subject.mutations {
        findings.add(
            Code::AddedByCluster
                .at(mutations.span, &mutations.message)
                .help(&mutations.help),
        );
    }
    if let Some(finding) = gpu_forms::only_a_part(subject, &placement.now.passed) {
        findings.add(finding);
    }
    if let Some(preference) = &subject.destination.settings.prefer_cpu_nodes
        && !subject.pod.pod.requests.has_gpu()
        && let Some(fault) = gpu_label::fault(preference, [subject.cluster])
    {
        findings.add(notes::gpu_label(preference, &fault));
    }
}
