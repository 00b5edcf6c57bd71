//! Plans and moves, in words.

use slotwise_api::{Fate, NodeChanges, Plan, PodMove, Rearrangement};
use slotwise_cluster::{Cluster, Kind, Node, Pod};
use slotwise_document::diagnostic::Files;
use slotwise_document::words::{count, quote};
use slotwise_document::{Code, Finding, Findings, words};
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_engine::placement::moves::{Failure, MAX_FROM_A_NODE, Move};
use slotwise_frontends::assumption::Assumption;

/// Why an evicted pod is given no node.
#[derive(Clone)]
pub enum Reason {
    NoOwner,
    OldSnapshot,
    DeviceClaims,
    Unreadable,
    /// With the summary of its successor's verdict.
    Judged(Fate, String),
    /// This many other shapes came first.
    NotExplained(usize),
}

const OLD_SNAPSHOT: &str = "This snapshot does not say where running pods may run. Take a new one.";

pub fn moved(manager: &str, cluster: &Cluster, pod: &Pod, to: String) -> PodMove {
    PodMove {
        manager: manager.to_owned(),
        namespace: pod.namespace.clone(),
        name: pod.name.clone(),
        gpus: PodGpus::of(pod, cluster).total(),
        from: pod.node_name.clone(),
        to: Some(to),
        fate: Fate::Moves,
        reason: String::new(),
    }
}

pub fn unplaced(manager: &str, cluster: &Cluster, pod: &Pod, why: Reason) -> PodMove {
    let (fate, reason) = match why {
        Reason::NoOwner => (
            Fate::Lost,
            "No controller makes it again, so `kubectl drain` needs `--force`.".to_owned(),
        ),
        Reason::OldSnapshot => (Fate::Unknown, OLD_SNAPSHOT.to_owned()),
        Reason::DeviceClaims => (
            Fate::Unknown,
            "Slotwise does not follow device claims to another node.".to_owned(),
        ),
        Reason::Unreadable => (
            Fate::Unknown,
            "Its selector, affinity or tolerations cannot be read.".to_owned(),
        ),
        Reason::Judged(fate, summary) => (fate, summary),
        Reason::NotExplained(limit) => (
            Fate::Pending,
            format!("No node takes it at once. Only {limit} different pods are explained."),
        ),
    };
    PodMove {
        to: None,
        fate,
        reason,
        ..moved(manager, cluster, pod, String::new())
    }
}

fn assume(code: &str, condition: &str) -> slotwise_api::Assumption {
    slotwise_api::Assumption {
        code: code.to_owned(),
        message: format!("It assumes that {condition}."),
    }
}

/// Each once, in a fixed order.
pub fn trusted<'a>(all: impl Iterator<Item = &'a Assumption>) -> Vec<slotwise_api::Assumption> {
    let mut assumes: Vec<_> = all.map(|each| assume(each.code, &each.condition)).collect();
    assumes.sort_by(|a, b| a.message.cmp(&b.message));
    assumes.dedup();
    assumes
}

/// Orders the pods, and adds the summary and what the whole plan takes on trust.
pub fn conclude(plan: &mut Plan, changes: &NodeChanges, cluster: &Cluster) {
    plan.displaced
        .sort_by(|a, b| (a.fate, &a.namespace, &a.name).cmp(&(b.fate, &b.namespace, &b.name)));
    let with = |fate: Fate| plan.displaced.iter().filter(|pod| pod.fate == fate).count();
    let clauses = [
        (with(Fate::Pending), "pod", "would have nowhere to go"),
        (with(Fate::Lost), "pod", "would be lost for good"),
        (
            with(Fate::Preempts),
            "pod",
            "would find no room, and may evict others",
        ),
        (
            with(Fate::ScaleUp),
            "pod",
            "would find no room, and may get a new node",
        ),
        (with(Fate::Unknown), "pod", "may or may not find a node"),
        (with(Fate::Moves), "pod", "would move"),
        (plan.unblocked.len(), "Pending pod", "would start"),
    ];
    let said = clauses.iter().filter(|(pods, ..)| *pods > 0);
    let said: Vec<String> = said
        .map(|(pods, noun, what)| format!("{} {what}", count(*pods, noun)))
        .collect();
    let making_room = with(Fate::Preempts) + with(Fate::ScaleUp);
    let seeking = with(Fate::Moves) + with(Fate::Pending) + making_room + plan.unblocked.len();
    let is_placed = with(Fate::Moves) + plan.unblocked.len() > 0;
    plan.summary = match said.is_empty() {
        true => "No pod would move, and no Pending pod would start.".to_owned(),
        false => format!("{}.", said.join("; ")),
    };
    if !plan.displaced.is_empty() {
        plan.assumes.push(assume("disruption", "no disruption budget holds an eviction back, and that controllers make the same pods again"));
    }
    if seeking > 1 && is_placed {
        plan.assumes.push(assume("order", "the scheduler takes the pods in this order and picks these nodes; where room is tight, other pods may be left over"));
    }
    if making_room > 0 {
        plan.assumes.push(assume("new-room", "no other pod competes for the room that an eviction or a new node makes; the pools are counted before either"));
    }
    let has_own_objects = [Kind::ResourceSlice, Kind::CSINode]
        .iter()
        .any(|kind| cluster.records().has_any(*kind));
    if !changes.add.is_empty() && has_own_objects {
        plan.assumes.push(assume(
            "node-setup",
            "no pod needs the new nodes' device slices or volume drivers, which are not copied",
        ));
    }
}

pub fn refused(findings: Findings) -> Plan {
    let diagnostics = Files::NONE.resolve(findings);
    Plan {
        summary: diagnostics
            .first()
            .map(|it| it.message.clone())
            .unwrap_or_default(),
        diagnostics,
        ..Plan::default()
    }
}

pub fn unknown_node<'a>(name: &str, known: impl Iterator<Item = &'a Node>) -> Finding {
    let known: Vec<&str> = known.map(|node| node.name.as_str()).collect();
    let finding = Code::UnknownNode.anywhere(format!("No node is named {}.", quote(name)));
    match words::nearest(name, &known) {
        Some(near) => finding.help(format!("Did you mean {}?", quote(near))),
        None => finding.help("Use a name that `kubectl get nodes` prints."),
    }
}

pub fn in_several_clusters() -> Finding {
    Code::UnknownNode
        .anywhere("Several clusters have nodes of these names.")
        .help("Name the manager.")
}

pub fn in_different_clusters() -> Finding {
    Code::UnknownNode
        .anywhere("These nodes are in different clusters.")
        .help("Make a plan for each.")
}

pub fn no_cluster(manager: Option<&str>) -> Finding {
    super::notes::no_nodes(manager).error()
}

pub fn needs_pods() -> Finding {
    let finding = Code::UsageUnknown
        .anywhere("No pods are loaded, so what a plan would do to them is unknown.");
    finding.error().help("Load the cluster's pods too.")
}

pub fn too_many_nodes(limit: i64) -> Finding {
    Code::TooLarge.anywhere(format!(
        "A plan adds at most {limit} nodes, which is the limit."
    ))
}

pub fn rearrangement(
    found: Result<Vec<Move>, Failure>,
    manager: &str,
    cluster: &Cluster,
) -> Rearrangement {
    let summary = match &found {
        Ok(moves) => {
            let nodes = words::sorted(moves.iter().map(|each| each.pod.node_name.as_str()));
            format!(
                "It starts if you move {}: cordon {}, evict what is listed, and uncordon once that runs elsewhere. An evicted pod starts again from its last checkpoint.",
                count(moves.len(), "running pod"),
                words::list(&nodes, "and")
            )
        }
        Err(Failure::NoWay) => format!(
            "No way was found to make room by moving running pods, at up to {MAX_FROM_A_NODE} from a node."
        ),
        Err(Failure::CutShort) => {
            "The search for running pods to move was cut short at its limit.".to_owned()
        }
        Err(Failure::RulesUnknown) => OLD_SNAPSHOT.to_owned(),
    };
    let listed = |Move { pod, to }: &Move| {
        Some(moved(
            manager,
            cluster,
            pod,
            cluster.node(*to)?.name.clone(),
        ))
    };
    Rearrangement {
        summary,
        moves: found.iter().flatten().filter_map(listed).collect(),
    }
}
