//! The result of a check. A workload gets the verdict of its worst pod set, and a file gets the
//! verdict of its worst workload.

use super::entry::Entry;
use super::reading::Reading;
use super::{NodeResults, SkipReason, Skipped};
use crate::Decision;
use crate::assumption::{Assumption, Condition};
use crate::cause::{Cause, Unknown};
use crate::kueue::QueueDecision;
use crate::moves::Moves;
use crate::note::{PodSetNote, WorkloadNote};
use crate::values::Kind;
use slotwise_api::{FileKind, PoolRef, Verdict};
use slotwise_document::{Findings, words};
use slotwise_frontends::admission::plugins::Mutation;
use slotwise_frontends::submission::Submission;
use slotwise_frontends::workloads::helm_hook::HelmHook;

pub struct FileDecision {
    pub decision: Decision,
    /// Objects of kinds that have no adapter come last, and only if something is wrong with them.
    pub workloads: Vec<WorkloadDecision>,
    /// The position of the workload whose causes the file's decision has.
    pub worst: usize,
    pub skipped: Vec<Skipped>,
    /// The findings about the file as a whole, and about its documents that are not workloads.
    pub findings: Findings,
}

pub struct WorkloadDecision {
    pub decision: Decision,
    pub kind: Option<FileKind>,
    pub submission: Submission,
    /// The workload's pool, with the pool's label.
    pub pool: Option<(PoolRef, String)>,
    /// Slotwise has no adapter for the object's kind.
    pub is_foreign: bool,
    pub hook: Option<HelmHook>,
    /// The workload is a pod that the cluster already has.
    pub is_stored: bool,
    /// What the adapter and admission found.
    pub findings: Findings,
    pub notes: Vec<WorkloadNote>,
    /// Empty if the workload was not tried on a cluster. A Determined task that runs on agents has no
    /// pods, but it still has one entry here.
    pub pod_sets: Vec<PodSetDecision>,
    /// The position of the pod set whose causes the workload's decision has.
    pub worst: usize,
    /// What the platform could not check, as a sentence.
    pub unchecked: Option<&'static str>,
    /// Set if Kueue manages the workload.
    pub queue: Option<QueueDecision>,
}

pub struct PodSetDecision {
    pub decision: Decision,
    pub notes: Vec<PodSetNote>,
    /// What admission added to the pod.
    pub mutations: Vec<Mutation>,
    pub nodes: NodeResults,
    /// How many nodes or agents take one of the pods now.
    pub open_nodes: usize,
    /// A task spans this many whole agents. 0 if it needs only one.
    pub whole_agents: usize,
    /// How many running pods the workload replaces.
    pub replaced_pods: usize,
    /// For a DaemonSet, the nodes that it selects and that have no room for its pod.
    pub nodes_without_room: Vec<String>,
    /// The kinds that could stop the pod and are not loaded. `None` if no pod was tried on Kubernetes.
    pub kinds_not_loaded: Option<Vec<Kind>>,
    pub moves: Option<Moves>,
}

impl PodSetDecision {
    pub(super) fn new(decision: Decision) -> PodSetDecision {
        PodSetDecision {
            decision,
            notes: Vec::new(),
            mutations: Vec::new(),
            nodes: NodeResults::default(),
            open_nodes: 0,
            whole_agents: 0,
            replaced_pods: 0,
            nodes_without_room: Vec::new(),
            kinds_not_loaded: None,
            moves: None,
        }
    }
}

impl WorkloadDecision {
    fn of(entry: Entry) -> WorkloadDecision {
        let parts: Vec<&Decision> = entry.pod_sets.iter().map(|set| &set.decision).collect();
        let worst = position_of_worst(parts.iter().map(|part| part.if_assumptions_hold()));
        let mut assumptions: Vec<Assumption> =
            entry.assumptions.into_iter().map(Into::into).collect();
        let is_refused = entry.findings.has_errors();
        let decision = match Decision::of_parts(&parts, worst) {
            _ if is_refused => Decision::new(vec![Cause::Refused], Vec::new(), assumptions),
            Some(of_pod_sets) => of_pod_sets.with(Vec::new(), assumptions),
            None => {
                // Without a cluster, no other assumption could change the answer.
                assumptions.retain(Assumption::leaves_outcome_unknown);
                Decision::new(
                    vec![Cause::Unknown(entry.unknown.unwrap_or(Unknown::NoCluster))],
                    Vec::new(),
                    assumptions,
                )
            }
        };
        WorkloadDecision {
            decision,
            kind: entry.kind,
            submission: entry.submission,
            pool: entry.pool,
            is_foreign: entry.is_foreign,
            hook: entry.hook,
            is_stored: entry.stored.is_some(),
            findings: entry.findings,
            notes: entry.notes,
            pod_sets: entry.pod_sets,
            worst,
            unchecked: entry.task.and_then(|task| task.unchecked),
            queue: if is_refused { None } else { entry.queue },
        }
    }

    /// For a hook that does not start now, and that an install does not create: the assumption under
    /// which the rest of the chart is judged without it. A mistake in such a hook still counts.
    fn assumed_not_installed(&self) -> Option<Assumption> {
        let (hook, workload) = (self.hook?, &self.submission.workload);
        if !matches!(self.decision.verdict(), Verdict::Waits | Verdict::Never) {
            return None;
        }
        let condition = Condition::HookNotInstalled {
            kind: workload.kind.clone(),
            name: workload.name.clone(),
            command: hook.only_by?,
        };
        Some(condition.at(hook.span))
    }
}

impl FileDecision {
    pub(super) fn of(reading: Reading) -> FileDecision {
        let workloads: Vec<_> = reading
            .entries
            .into_iter()
            .map(WorkloadDecision::of)
            .collect();
        let (worst, of_workloads) = decide_together(&workloads);

        let mut causes = Vec::new();
        let skipped = |reason| reading.skipped.iter().filter(move |it| it.reason == reason);
        if skipped(SkipReason::PoolConfig).next().is_some() {
            causes.push(Cause::Unknown(Unknown::HasConfig));
        }
        let kinds = words::sorted(skipped(SkipReason::UnknownKind).map(|it| it.kind.as_str()));
        if !kinds.is_empty() {
            let kinds = kinds.into_iter().map(str::to_owned).collect();
            causes.push(Cause::Unknown(Unknown::Kinds(kinds)));
        }
        if let Some(why) = reading.not_checked {
            causes.push(Cause::Unknown(Unknown::NotChecked(why)));
        }
        if reading.findings.has_errors() {
            causes.push(Cause::Refused);
        }
        FileDecision {
            decision: of_workloads.with(causes, Vec::new()),
            workloads,
            worst,
            skipped: reading.skipped,
            findings: reading.findings,
        }
    }

    pub fn has_pool_config(&self) -> bool {
        self.skipped
            .iter()
            .any(|it| it.reason == SkipReason::PoolConfig)
    }
}

/// The position of the worst workload, and the decision on all. That is the worst workload's own, so
/// that its causes and its blockers belong together. Only `fits` rests on every workload's assumptions.
fn decide_together(workloads: &[WorkloadDecision]) -> (usize, Decision) {
    let has_chart = workloads
        .iter()
        .any(|it| it.assumed_not_installed().is_none());
    let mut counted = Vec::new();
    let mut about_hooks = Vec::new();
    for (position, workload) in workloads.iter().enumerate() {
        match workload.assumed_not_installed() {
            Some(assumption) if has_chart => about_hooks.push(assumption),
            _ => counted.push((position, &workload.decision)),
        }
    }
    let worst = position_of_worst(counted.iter().map(|(_, decision)| decision.verdict()));
    let Some(&(worst, decision)) = counted.get(worst) else {
        return (0, Decision::because(Cause::Unknown(Unknown::NoWorkloads)));
    };
    let mut assumptions = Vec::new();
    for (position, other) in counted {
        if position != worst && decision.verdict() == Verdict::Fits {
            assumptions.extend_from_slice(other.assumptions());
        }
    }
    assumptions.extend(about_hooks);
    (worst, decision.with(Vec::new(), assumptions))
}

/// Of equal verdicts, the first.
fn position_of_worst(verdicts: impl Iterator<Item = Verdict>) -> usize {
    let worst = verdicts
        .enumerate()
        .min_by_key(|(_, verdict)| std::cmp::Reverse(*verdict));
    worst.map_or(0, |(position, _)| position)
}
