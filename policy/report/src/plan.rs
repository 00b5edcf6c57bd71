//! Plans and moves, in words.

use crate::assumptions::assume;
use crate::{file, site};
use slotwise_api::{Assumption, Fate, Plan, Rearrangement};
use slotwise_decide::check::Moves;
use slotwise_decide::plan::{PlanCondition, PlanDecision, PlanError, Unplaced};
use slotwise_decide::values::{MAX_FROM_A_NODE, NoMoves};
use slotwise_document::diagnostic::Files;
use slotwise_document::words::{self, count, quote};
use slotwise_document::{Code, Finding, Findings};

const OLD_SNAPSHOT: &str =
    "This snapshot does not say where running pods may run. Take a new snapshot.";

pub fn of(decided: Result<PlanDecision, PlanError>) -> Plan {
    let decided = match decided {
        Ok(decided) => decided,
        Err(error) => return refused(findings_of(error)),
    };
    let mut plan = Plan {
        summary: summary(&decided),
        assumes: assumptions(&decided),
        ..Plan::default()
    };
    for (mut pod, why) in decided.displaced {
        pod.reason = why.map(reason).unwrap_or_default();
        plan.displaced.push(pod);
    }
    plan.pools = decided.pools;
    plan.unblocked = decided.unblocked;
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

fn summary(plan: &PlanDecision) -> String {
    let groups = [
        (plan.count(Fate::Pending), "pod", "would find no node"),
        (
            plan.count(Fate::Lost),
            "pod",
            "would be deleted and not recreated",
        ),
        (
            plan.count(Fate::Preempts),
            "pod",
            "would find no room, and may evict others",
        ),
        (
            plan.count(Fate::ScaleUp),
            "pod",
            "would find no room, and may get a new node",
        ),
        (
            plan.count(Fate::Unknown),
            "pod",
            "may or may not find a node",
        ),
        (plan.count(Fate::Moves), "pod", "would move"),
        (plan.unblocked.len(), "Pending pod", "would start"),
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

fn reason(why: Unplaced) -> String {
    let reason = match why {
        Unplaced::Checked(check) => return file::summary_of(&check, &check.decision),
        Unplaced::NotExplained(limit) => {
            return format!(
                "No node has room for the pod. A plan explains only {limit} different pods."
            );
        }
        Unplaced::NoController => {
            "No controller recreates the pod, so `kubectl drain` needs `--force`."
        }
        Unplaced::OldSnapshot => OLD_SNAPSHOT,
        Unplaced::HasDeviceClaims => {
            "The pod has ResourceClaims, and Slotwise cannot tell where they would get new devices."
        }
        Unplaced::UnreadableConstraints => {
            "The pod's selector, affinity or tolerations cannot be read."
        }
    };
    reason.to_owned()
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
            PlanCondition::NoDisruptionBudget => (
                "disruption",
                "no PodDisruptionBudget blocks an eviction, and controllers recreate the same pods",
            ),
            PlanCondition::SchedulingOrder => (
                "order",
                "the scheduler takes the pods in this order and picks these nodes. Where room is tight, other pods may be left without a node",
            ),
            PlanCondition::NoRivalForNewRoom => (
                "new-room",
                "no other pod takes the room that an eviction or a new node makes. The pools are counted before either happens",
            ),
            PlanCondition::NoNeedForNodeObjects => (
                "node-setup",
                "no pod needs a ResourceSlice or a CSINode on the new nodes. The plan does not copy those objects",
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
            .anywhere("Several clusters have nodes with these names.")
            .help("Name the manager."),
        PlanError::NodesInDifferentClusters => Code::UnknownNode
            .anywhere("These nodes are in different clusters.")
            .help("Make one plan for each cluster."),
        PlanError::PodsNotLoaded => Code::UsageUnknown
            .anywhere("No pods are loaded, so Slotwise cannot tell what the plan would do to them.")
            .error()
            .help("Also load the cluster's pods."),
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

pub(crate) fn rearrangement(moves: Moves) -> Rearrangement {
    let summary = match &moves {
        Ok(moves) => {
            let nodes = words::sorted(moves.iter().map(|pod| pod.from.as_str()));
            format!(
                "There is room if you move {}. Cordon {}, evict what is listed, and uncordon once that runs on other nodes. \
                 An evicted pod starts again from its last checkpoint.",
                count(moves.len(), "running pod"),
                words::list(&nodes, "and")
            )
        }
        Err(NoMoves::NoWay) => format!(
            "Slotwise found no way to make room by moving running pods. The search tries up to {MAX_FROM_A_NODE} pods from one node."
        ),
        Err(NoMoves::CutShort) => {
            "There are too many ways to move running pods, so Slotwise did not try them all."
                .to_owned()
        }
        Err(NoMoves::RulesUnknown) => OLD_SNAPSHOT.to_owned(),
    };
    Rearrangement {
        summary,
        moves: moves.unwrap_or_default(),
    }
}
