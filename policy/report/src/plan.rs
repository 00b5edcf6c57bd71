//! A plan, in words.

use crate::assumptions::assume;
use crate::{commands, fates, rolling, site};
use slotwise_api::{Assumption, Fate, Plan, PlanOutcome};
use slotwise_decide::plan::{Effects, Missing, PlanCondition, PlanDecision, PlanError};
use slotwise_document::diagnostic::Files;
use slotwise_document::words::{count, quote};
use slotwise_document::{Code, Finding, Findings};

pub fn of(decided: Result<PlanDecision, PlanError>) -> Plan {
    let decided = match decided {
        Ok(decided) => decided,
        Err(error) => return refused(findings_of(error)),
    };
    let mut plan = Plan {
        outcome: decided.outcome(),
        harm: fates::harm(&decided.effects),
        not_loaded: decided
            .not_loaded
            .iter()
            .map(|it| not_loaded(*it))
            .collect(),
        assumes: assumptions(&decided),
        commands: Vec::from_iter(commands::kubectl("uncordon", &decided.uncordon)),
        ..Plan::default()
    };
    let mut sentences = plan.not_loaded.clone();
    if let Some(found) = &decided.rolling {
        sentences.push(rolling::summary(&decided, found));
        for wave in &found.waves {
            plan.waves.push(wave.drain.nodes.clone());
            plan.wave_commands.push(rolling::wave_commands(wave));
        }
        for (node, effects) in &found.undrainable {
            plan.undrainable.push(rolling::undrainable(node, effects));
        }
    } else {
        if !decided.drain.nodes.is_empty() {
            sentences.push(headline(plan.outcome).to_owned());
        }
        sentences.push(fate_counts(&decided.effects));
        if decided
            .conditions
            .iter()
            .any(|it| matches!(it, PlanCondition::NewNodesServeNoClaims))
        {
            sentences.push("Pending pods that need DRA devices or local volumes may also start, because the plan gives the new nodes neither.".to_owned());
        }
        sentences.extend(decided.effects.risk.as_ref().map(fates::risk));
        plan.commands.extend(commands::drain(&decided.drain));
        plan.commands
            .extend(commands::kubectl("delete node", &decided.remove));
    }
    plan.summary = sentences.join(" ");
    for (mut pod, cause) in decided.effects.displaced {
        pod.reason = fates::reason(&pod, cause.as_ref());
        plan.displaced.push(pod);
    }
    plan.drained = decided.drain.nodes;
    plan.pools = decided.pools;
    plan.unblocked = decided.effects.unblocked;
    plan
}

pub fn refused(findings: Findings) -> Plan {
    let diagnostics = Files::NONE.resolve(findings);
    let first = diagnostics.first().map(|it| it.message.clone());
    Plan {
        summary: first.unwrap_or_default(),
        diagnostics,
        ..Plan::default()
    }
}

pub(crate) fn not_loaded(missing: Missing) -> String {
    match missing {
        Missing::Budgets => "PodDisruptionBudgets are not loaded, so an eviction may be blocked.",
        Missing::Jobs => "Jobs are not loaded, so an eviction may fail a Job.",
        Missing::Details => {
            "The snapshot is too old to have `emptyDir` volumes, so an eviction may lose data."
        }
    }
    .to_owned()
}

fn headline(outcome: PlanOutcome) -> &'static str {
    match outcome {
        PlanOutcome::Harmless => "The drain does no harm.",
        PlanOutcome::Harmful => "The drain does harm.",
        PlanOutcome::Unknown => "The drain may do harm.",
    }
}

fn fate_counts(effects: &Effects) -> String {
    let pods = || effects.displaced.iter().map(|(pod, _)| pod);
    let failing = pods().filter(|pod| pod.fate == Fate::Fails);
    let mut failing: Vec<(&str, &str)> = failing
        .flat_map(|pod| {
            pod.ends_with
                .iter()
                .chain([&pod.name])
                .map(|name| (pod.namespace.as_str(), name.as_str()))
        })
        .collect();
    failing.sort_unstable();
    failing.dedup();
    let groups = [
        (failing.len(), "pod", "would fail"),
        (
            effects.count(Fate::Blocked),
            "pod",
            "would be blocked by a PodDisruptionBudget",
        ),
        (
            effects.count(Fate::Lost),
            "pod",
            "would be deleted and not recreated",
        ),
        (effects.count(Fate::Pending), "pod", "would find no node"),
        (
            pods().filter(|pod| !pod.lost_data.is_empty()).count(),
            "pod",
            "would lose `emptyDir` data",
        ),
        (effects.count(Fate::Preempts), "pod", "would preempt others"),
        (effects.count(Fate::ScaleUp), "pod", "would need a new node"),
        (
            effects.count(Fate::Unknown),
            "pod",
            "may or may not run again",
        ),
        (effects.count(Fate::Moves), "pod", "would move"),
        (effects.unblocked.len(), "Pending pod", "would start"),
    ];
    let mut clauses = Vec::new();
    for (pods, noun, fate) in groups {
        if pods > 0 {
            clauses.push(format!("{} {fate}", count(pods, noun)));
        }
    }
    if clauses.is_empty() {
        return "No pod would move, and no Pending pod would start.".to_owned();
    }
    format!("{}.", clauses.join("; "))
}

fn assumptions(plan: &PlanDecision) -> Vec<Assumption> {
    let of_pods = plan.pod_assumptions.iter();
    let mut all: Vec<_> = of_pods
        .map(|it| assume(it.code, &it.condition, "").public())
        .collect();
    all.sort_by(|a, b| a.message.cmp(&b.message));
    all.dedup();
    for condition in &plan.conditions {
        let (code, condition) = match condition {
            PlanCondition::SamePods => (
                "disruption",
                "controllers recreate the same pods, and a new pod becomes Ready if the old pod was",
            ),
            PlanCondition::JobPodsAreIndependent => (
                "job-peers",
                "a Job's other pods keep running while an evicted pod starts again",
            ),
            PlanCondition::SchedulingOrder => (
                "order",
                "no other pod is created during the plan. The scheduler may pick other nodes than these",
            ),
            PlanCondition::NoNeedForNodeObjects => (
                "node-setup",
                "no pod needs a ResourceSlice or a CSINode on the new nodes. The plan does not copy those objects",
            ),
            PlanCondition::NewNodesServeNoClaims => (
                "node-setup",
                "the new nodes have no local volumes and no DRA devices",
            ),
        };
        all.push(assume(code, condition, "").public());
    }
    all
}

fn findings_of(error: PlanError) -> Findings {
    let finding = match error {
        PlanError::UnknownNodes(names) => {
            let mut findings = Findings::default();
            for (name, similar) in names {
                findings.add(unknown_node(&name, similar));
            }
            return findings;
        }
        PlanError::NoCluster { manager } => site::notes::no_nodes(manager.as_deref()).error(),
        PlanError::NodesInSeveralClusters => Code::UnknownNode
            .anywhere("Several clusters have such nodes.")
            .help("Name the manager."),
        PlanError::NodesInDifferentClusters => Code::UnknownNode
            .anywhere("These nodes are in different clusters.")
            .help("Make one plan for each cluster."),
        PlanError::PodsNotLoaded => Code::UsageUnknown
            .anywhere("No pods are loaded, so Slotwise cannot tell what the plan would do to them.")
            .error()
            .help("Also load the cluster's pods."),
        PlanError::InvalidSelector(part) => Code::UnknownNode
            .anywhere(format!("{} is not part of a label selector.", quote(&part)))
            .help("Write the selector as for `kubectl drain -l`, such as `pool=train,zone!=a`."),
        PlanError::NothingSelected(selector) => Code::UnknownNode
            .anywhere(format!(
                "No node matches the selector {}.",
                quote(&selector)
            ))
            .help("`kubectl get nodes --show-labels` lists the labels."),
        PlanError::NoGpuNodes => Code::UnknownNode
            .anywhere("The cluster has no GPU nodes.")
            .help("Name the nodes to drain, or give a selector."),
        PlanError::RollingWithAddOrRemove => Code::UnknownNode
            .anywhere("A rolling plan cannot add or remove nodes.")
            .help("Make a separate plan for those nodes."),
        PlanError::DrainedAndUncordoned(name) => Code::UnknownNode
            .anywhere(format!(
                "The plan both drains and uncordons {}.",
                quote(&name)
            ))
            .help("To drain a node and then bring it back, make a rolling plan."),
        PlanError::TooManyNewNodes { limit } => Code::TooLarge.anywhere(format!(
            "A plan can add at most {limit} nodes, which is the limit."
        )),
    };
    finding.into()
}

fn unknown_node(name: &str, similar: Option<String>) -> Finding {
    let finding = Code::UnknownNode.anywhere(format!("No node is named {}.", quote(name)));
    match similar {
        Some(similar) => finding.help(format!("Did you mean {}?", quote(&similar))),
        None => finding.help("Use a name that `kubectl get nodes` prints."),
    }
}
