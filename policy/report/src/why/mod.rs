//! Why a workload is not running: the cause, the numbers, the next step, and who has to take it.

pub(crate) mod fault;
mod no_pods;
mod waiting;

use crate::subject::is_plain_kind;
use crate::units::{argument, count};
use slotwise_api::{
    Actor, Blocker, QueuePosition, Verdict, WhyAnswer, WorkloadName, WorkloadPod, WorkloadState,
    WorkloadStatus,
};
use slotwise_decide::why::{Answer, Explained, Fault, InvalidQuery, Situation};
use slotwise_document::diagnostic::Files;
use slotwise_document::words::{self, quote};
use slotwise_document::{Finding, Findings};

const NEEDS_MORE_RIGHTS: &str =
    "needs rights on the whole cluster, or `--server` with the address of `slotwise serve`";

pub struct Step {
    pub text: String,
    by: Actor,
}

impl Step {
    fn user(text: impl Into<String>) -> Step {
        Step {
            text: text.into(),
            by: Actor::User,
        }
    }

    fn admin(text: impl Into<String>) -> Step {
        Step {
            text: text.into(),
            by: Actor::Admin,
        }
    }
}

/// What is said of one situation.
#[derive(Default)]
struct Explanation {
    summary: String,
    step: Option<Step>,
    verdict: Option<Verdict>,
    queue: Option<QueuePosition>,
    is_partial: bool,
    blockers: Vec<Blocker>,
    findings: Vec<Finding>,
}

impl Explanation {
    fn new(summary: String) -> Explanation {
        Explanation {
            summary,
            ..Explanation::default()
        }
    }

    fn then(mut self, step: Step) -> Explanation {
        self.step = Some(step);
        self
    }

    fn partial(mut self) -> Explanation {
        self.is_partial = true;
        self
    }
}

pub fn answer(answer: Result<Answer, InvalidQuery>) -> WhyAnswer {
    let error = match answer {
        Ok(answer) => {
            return WhyAnswer {
                workloads: answer.workloads.into_iter().map(status).collect(),
                nearest: answer.nearest,
                unread: answer.unread,
                error: None,
            };
        }
        Err(InvalidQuery::Selector(part)) => format!(
            "The label selector has an invalid part, {}. Write `key=value`, `key!=value`, `key in (a,b)`, `key` or `!key`.",
            quote(&part)
        ),
        Err(InvalidQuery::Namespace { name, nearest }) => {
            let advice = match nearest {
                Some(nearest) => format!("Did you mean {}?", quote(&nearest)),
                None => "List the namespaces with `kubectl get namespaces`.".to_owned(),
            };
            format!("Namespace {} does not exist. {advice}", quote(&name))
        }
        Err(InvalidQuery::Manager(name)) => {
            format!("No cluster is loaded for manager {}.", quote(&name))
        }
    };
    WhyAnswer {
        workloads: Vec::new(),
        nearest: Vec::new(),
        unread: Vec::new(),
        error: Some(error),
    }
}

fn status(workload: Explained) -> WorkloadStatus {
    let said = explain(&workload);
    let mut findings = Findings::default();
    for finding in said.findings {
        findings.add(finding);
    }
    WorkloadStatus {
        manager: workload.id.manager,
        namespace: workload.id.namespace,
        kind: workload.id.kind,
        name: workload.id.name,
        gpus: workload.gpus as f64,
        state: workload.situation.state(),
        summary: said.summary,
        next_step_by: said.step.as_ref().map(|step| step.by),
        next_step: said.step.map(|step| step.text),
        verdict: said.verdict,
        queue: said.queue,
        is_partial: said.is_partial,
        blockers: said.blockers,
        diagnostics: Files::NONE.resolve(findings),
        pods: workload.pods,
    }
}

/// "Job `train`". An owner's kind is the user's own text, so it is quoted unless it is a plain word.
fn title(id: &WorkloadName) -> String {
    if is_plain_kind(&id.kind) {
        return format!("{} {}", id.kind, quote(&id.name));
    }
    format!("{} {}", quote(&id.kind), quote(&id.name))
}

/// The command that shows the workload's conditions and Events.
fn describe_command(id: &WorkloadName) -> String {
    format!(
        "`kubectl describe {} {} -n {}`",
        argument(&id.kind.to_ascii_lowercase()),
        argument(&id.name),
        argument(&id.namespace)
    )
}

fn pods_in(workload: &Explained, state: WorkloadState) -> Vec<&WorkloadPod> {
    workload
        .pods
        .iter()
        .filter(|it| it.state == state)
        .collect()
}

/// "Job `train` has 2 pods without a node", and how many other pods run.
fn has_pods(workload: &Explained, state: WorkloadState, what: &str) -> String {
    let name = title(&workload.id);
    let pods = words::count(pods_in(workload, state).len(), "pod");
    match pods_in(workload, WorkloadState::Running).len() {
        0 => format!("{name} has {pods} {what}."),
        running => format!("{name} has {pods} {what}, and {running} running."),
    }
}

fn explain(workload: &Explained) -> Explanation {
    let (name, describe) = (title(&workload.id), describe_command(&workload.id));
    let says = |predicate: &str| Explanation::new(format!("{name} {predicate}."));
    match &workload.situation {
        Situation::Running { missing } => Explanation::new(running(workload, *missing)),
        Situation::Completed => says("has finished"),
        Situation::ScaledToZero => says("is scaled to zero, so it has no pods"),
        Situation::BeingDeleted => says("is ending, and its last pods are being deleted"),
        Situation::ManagedElsewhere(manager) => says(&format!("has no pods in this cluster, because {} manages it", quote(manager)))
            .then(Step::user("Ask about the workload in the cluster that runs it."))
            .partial(),
        Situation::JobFailed { job, reason, failed_pods, backoff_limit, fault } => {
            let mut text = format!("{name} has failed");
            if *job != workload.id.name {
                text += &format!(" in Job {}", quote(job));
            }
            if !reason.is_empty() {
                text += &format!(" ({reason})");
            }
            if *failed_pods > 0 {
                text += &format!(": {} failed", count(*failed_pods, "pod"));
                if let (Some(limit), "BackoffLimitExceeded") = (backoff_limit, reason.as_str()) {
                    text += &format!(", and its `backoffLimit` is {limit}");
                }
            }
            text.push('.');
            match fault {
                _ if reason == "DeadlineExceeded" => Explanation::new(text).then(Step::user("Raise `activeDeadlineSeconds`, and create the Job again.")),
                Some(fault) => failed_pod(&text, fault),
                None => Explanation::new(text).then(Step::user(format!("No failed pod is left. Read the Events with {describe}, and create the Job again."))),
            }
        }
        Situation::PodFailed(fault) => failed_pod(&format!("{name} has failed."), fault),
        Situation::FailedInKueue => says("has failed, and has no pods left").then(Step::user(format!("Read its conditions: {describe}."))),
        Situation::Suspended => says("is suspended").then(Step::user("Set `spec.suspend` to false. If an operator or a queue created the Job, that controller does so.")),
        Situation::SuspendedInQueue(queue) => says(&format!("is suspended until Kueue admits it from LocalQueue {}. Its Kueue Workload is not loaded, or does not exist", quote(queue)))
            .then(Step::user(format!("Read the Job's Events: {describe}. Finding its place in the queue {NEEDS_MORE_RIGHTS}.")))
            .partial(),
        Situation::Paused => says("is paused").then(Step::user("Resume it with `kubectl rollout resume`.")),
        Situation::Deactivated => says("is out of its queue, because its Kueue Workload is deactivated").then(Step::user("Set `spec.active` of the Workload to true.")),
        Situation::AdmissionGated => says("is not in its queue yet, because it has the annotation `kueue.x-k8s.io/admission-gated-by`")
            .then(Step::admin("The controller that the annotation names removes it. If this lasts, ask an admin to check that controller.")),
        Situation::AwaitsAdmissionChecks(queue) => says(&format!("has quota in ClusterQueue {}, and waits for an AdmissionCheck", quote(queue)))
            .then(Step::user("Wait. An AdmissionCheck may wait for new nodes, or send the workload to another cluster.")),
        Situation::InQueue(decision) => waiting::in_queue(&name, decision),
        Situation::Gated => Explanation::new(has_pods(workload, WorkloadState::Queued, "with `schedulingGates`"))
            .then(Step::user("Wait for the controller that owns the scheduling gate, such as Kueue, to remove it.")),
        Situation::NoPods { missing, refusal, failed_create, failed_pods } => {
            no_pods::explain(workload, *missing, refusal.as_ref(), failed_create.as_ref(), *failed_pods)
        }
        Situation::PodsNotLoaded(pods) => says(&format!("has {}, but no pods are loaded, so Slotwise cannot tell whether they run", count(*pods, "pod")))
            .then(Step::user("Load the namespace's pods too."))
            .partial(),
        Situation::Pending { check, decision } => waiting::pending(&no_node(workload), check, decision),
        Situation::Unchecked { scheduler_message, lacks_nodes } => waiting::unchecked(&no_node(workload), scheduler_message, *lacks_nodes),
        Situation::Stuck(fault) => stuck(workload, fault),
    }
}

fn no_node(workload: &Explained) -> String {
    if workload.id.kind == "Pod" {
        return format!("{} has no node.", title(&workload.id));
    }
    has_pods(workload, WorkloadState::Pending, "without a node")
}

fn running(workload: &Explained, missing: i64) -> String {
    let pods = pods_in(workload, WorkloadState::Running);
    let mut nodes: Vec<&str> = pods.iter().filter_map(|it| it.node.as_deref()).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let place = match nodes.as_slice() {
        [only] => format!("node {}", quote(only)),
        several => words::count(several.len(), "node"),
    };
    let name = title(&workload.id);
    let mut text = match workload.id.kind.as_str() {
        "Pod" => format!("{name} is running on {place}."),
        _ => format!(
            "{name} is running {} on {place}.",
            words::count(pods.len(), "pod")
        ),
    };
    if missing > 0 {
        text += &format!(" It has yet to create {}.", count(missing, "more pod"));
    }
    // The only stuck pods of a running workload are a DaemonSet's pods on unreachable nodes.
    let lost = pods_in(workload, WorkloadState::Stuck).len();
    if lost > 0 {
        text += &format!(
            " The status of {} is not current, because of an unreachable node.",
            words::count(lost, "other pod")
        );
    }
    let failed = pods_in(workload, WorkloadState::Failed).len();
    if failed > 0 {
        text += &format!(" {} failed.", words::count(failed, "other pod"));
    }
    text
}

fn failed_pod(lead: &str, fault: &Fault) -> Explanation {
    let place = match fault.node.as_str() {
        "" => String::new(),
        node => format!(" on node {}", quote(node)),
    };
    let summary = format!(
        "{lead} Pod {} ended{place}. {}",
        quote(&fault.pod),
        fault::describe(fault)
    );
    Explanation::new(summary).then(fault::next_step(fault))
}

fn stuck(workload: &Explained, fault: &Fault) -> Explanation {
    let mut summary = format!(
        "{} {}. {}",
        title(&workload.id),
        fault::predicate(fault),
        fault::describe(fault)
    );
    let pods = pods_in(workload, WorkloadState::Stuck);
    let others =
        [WorkloadState::Running, WorkloadState::Pending].map(|it| pods_in(workload, it).len());
    let live = pods.len() + others.iter().sum::<usize>();
    if live > 1 {
        let verb = if pods.len() == 1 {
            "has a node and does"
        } else {
            "have a node and do"
        };
        summary += &format!(" Of its {live} pods, {} {verb} not run.", pods.len());
    }
    let held = pods.iter().map(|pod| pod.gpus).sum::<f64>() as i64;
    if held > 0 {
        let verb = if held == 1 { "is" } else { "are" };
        summary += &format!(" {} {verb} held but not working.", count(held, "GPU"));
    }
    Explanation {
        findings: vec![fault::finding(fault)],
        ..Explanation::new(summary).then(fault::next_step(fault))
    }
}
