//! Why Kueue never admits a workload.

use super::{cluster_queue, flavors};
use crate::causes::no_node::add_tolerations;
use crate::subject::Subject;
use crate::units::count;
use slotwise_decide::kueue::{KueueRefusal, QueueName};
use slotwise_decide::values::{FlavorRejection, InactiveQueue, RejectedFlavor, Unassignable};
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding, Span};

const USE_ANOTHER_QUEUE: &str =
    "Use another queue, request less, or ask an admin to change the queue.";
const ASK_AN_ADMIN: &str = "Ask an admin to correct the queue, or use another queue.";

pub fn finding(queue: &QueueName, refusal: &KueueRefusal, subject: Subject<'_>) -> Finding {
    let (title, namespace) = (cluster_queue(queue), quote(&queue.namespace));
    let at_queue = |message: String| Code::QueueRefuses.at(queue.span, message);
    match refusal {
        KueueRefusal::NoLocalQueue(others) => {
            let finding = at_queue(format!("Kueue has no LocalQueue {} in namespace {namespace}.", quote(&queue.local)));
            with_known_names(finding, &queue.local, others, "The namespace has", "Ask an admin to create the LocalQueue.")
        }
        KueueRefusal::NoClusterQueue => {
            at_queue(format!("LocalQueue {} points to {title}, which does not exist.", quote(&queue.local))).help(ASK_AN_ADMIN)
        }
        KueueRefusal::NamespaceNotSelected => {
            at_queue(format!("Kueue's {title} admits nothing from namespace {namespace}, because of its `namespaceSelector`.")).help(ASK_AN_ADMIN)
        }
        KueueRefusal::Inactive(why) => {
            at_queue(format!("Kueue's {title} admits nothing, because {}.", inactive(why))).help(ASK_AN_ADMIN)
        }
        KueueRefusal::NoPriorityClass(label, classes) => {
            let message = format!("Kueue has no WorkloadPriorityClass {}.", quote(label.text()));
            let finding = Code::QueueRefuses.at(label.span.or(queue.span), message);
            with_known_names(finding, label.text(), classes, "The cluster has", "Remove the label.")
        }
        KueueRefusal::Unassignable(position, Unassignable::Uncovered(resource)) => {
            let set = subject.workload.pod_sets.get(*position);
            let written = set.and_then(|set| set.largest_request(resource));
            let span = written.map_or(Span::NONE, |it| it.amount.span).or(queue.span);
            let message = format!("Kueue's {title} does not cover {}.", quote(resource.name()));
            Code::QueueRefuses.at(span, message).help("Remove the request, or ask an admin to add the resource to the queue.")
        }
        KueueRefusal::Unassignable(_, Unassignable::TopologyFlavors(flavors)) => at_queue(format!(
            "Topology-aware scheduling needs exactly one flavor with a topology, but the pod's requests get {flavors} in {title}."
        ))
        .help(ASK_AN_ADMIN),
        KueueRefusal::NoFlavor(rejections) => no_flavor(queue, rejections, subject),
        KueueRefusal::TooFewPods { admitted, needed, .. } => at_queue(format!(
            "Kueue's {title} has quota for only {admitted} of the {} that must run at once.",
            count(*needed, "pod")
        ))
        .help(USE_ANOTHER_QUEUE),
    }
}

/// A clause that follows "because".
pub fn inactive(why: &InactiveQueue) -> String {
    match why {
        InactiveQueue::Terminating => "the queue is being deleted".to_owned(),
        InactiveQueue::MissingFlavor(flavor) => {
            format!("its ResourceFlavor {} does not exist", quote(flavor))
        }
        InactiveQueue::MissingTopology { flavor, topology } => {
            format!(
                "Topology {} of its ResourceFlavor {} does not exist",
                quote(topology),
                quote(flavor)
            )
        }
        InactiveQueue::CohortCycle(cohort) => format!(
            "the `parentName` of Cohort {} makes a cycle of cohorts",
            quote(cohort)
        ),
        InactiveQueue::AdmissionCheck(reason) => format!("of its AdmissionChecks ({reason})"),
        InactiveQueue::NotLoaded(kind) => {
            format!("the cluster's `{}` are not loaded", kind.plural())
        }
        InactiveQueue::Stopped => "its `stopPolicy` holds the queue".to_owned(),
    }
}

fn with_known_names(
    finding: Finding,
    typed: &str,
    known: &[String],
    lead: &str,
    otherwise: &str,
) -> Finding {
    if known.is_empty() {
        return finding.help(otherwise);
    }
    let names: Vec<&str> = known.iter().map(String::as_str).collect();
    let finding = finding.help(format!("{lead} {}.", words::list(&names, "and")));
    finding.suggest(words::nearest(typed, &names))
}

fn no_flavor(queue: &QueueName, rejections: &[RejectedFlavor], subject: Subject<'_>) -> Finding {
    // Earlier pod sets may have passed over a flavor and then found another.
    let last_set = rejections.iter().map(|it| it.pod_set).max().unwrap_or(0);
    let reasons = flavors::main_reasons(rejections.iter().filter(|it| it.pod_set == last_set));
    let message = format!(
        "No flavor of Kueue's {} can admit the pods: {}.",
        cluster_queue(queue),
        flavors::describe(&reasons)
    );
    let mut finding = Code::QueueRefuses.at(queue.span, message);
    for rejected in &reasons {
        match (
            &rejected.why,
            subject.workload.pod_sets.get(rejected.pod_set),
        ) {
            (FlavorRejection::Taint(taint), Some(set)) => {
                let help = "Write the toleration in the pod template. Kueue decides before the API server adds any.";
                return finding.help(help).fix(
                    "Add the toleration",
                    add_tolerations(std::slice::from_ref(taint), set),
                );
            }
            (FlavorRejection::NeedsTopology, _) => {
                return finding.help(r#"Add the annotation `kueue.x-k8s.io/podset-unconstrained-topology: "true"` to the pod template, or use another queue."#);
            }
            (FlavorRejection::LacksLevel { level, levels }, Some(set)) => {
                let annotations = set.template.pod.at("metadata.annotations").entries();
                let written = annotations.iter().find(|it| it.value.text() == level);
                finding.span = written
                    .map_or(Span::NONE, |it| it.value.span)
                    .or(queue.span);
                let names: Vec<&str> = levels.iter().map(String::as_str).collect();
                let finding = finding.help("Name one of the Topology's levels.");
                return finding.suggest(written.and(words::nearest(level, &names)));
            }
            _ => {}
        }
    }
    let has = |wanted: fn(&FlavorRejection) -> bool| reasons.iter().any(|it| wanted(&it.why));
    finding.help(
        if has(|why| {
            matches!(
                why,
                FlavorRejection::AboveMaximum { .. } | FlavorRejection::Topology(_)
            )
        }) {
            USE_ANOTHER_QUEUE
        } else if has(|why| *why == FlavorRejection::HasNoTopology) {
            "Remove the topology annotation from the pod template, or use another queue."
        } else {
            "Change the pod's `nodeSelector` or node affinity, or use another queue."
        },
    )
}
