//! Why a pod would not run even on idle nodes, on the line that causes it.

use super::{Subject, Written, causes, devices, gpu_forms, kubelet, mismatch, volumes};
use slotwise_cluster::Resource;
use slotwise_cluster::constraints::Taint;
use slotwise_document::{Change, Code, Finding, Origin, Span, YamlNode, words};
use slotwise_engine::placement::Unschedulable;
use slotwise_engine::scheduling::Rejection;
use slotwise_engine::scheduling::taint_toleration::toleration_for;
use slotwise_frontends::admission::quantities;

const ASK_FOR_LESS: &str = "Ask for less, or use other nodes.";

pub fn explain(subject: Subject<'_>, obstacle: &Unschedulable<'_>) -> Finding {
    match obstacle {
        Unschedulable::TooFewNodes { at_best } => too_few_nodes(subject, *at_best),
        Unschedulable::Crowded { at_best } => crowded(subject, *at_best),
        Unschedulable::Unmatched(part) => {
            mismatch::explain(*part, subject.spec(), subject.pod, subject.cluster)
        }
        Unschedulable::Untolerated { taints, nodes } => untolerated(subject, taints, *nodes),
        Unschedulable::TooLarge {
            resource,
            asked,
            most,
            permanent,
            jointly,
        } => {
            let mut message = too_large_message(resource, *asked, *most, *permanent, *jointly);
            let notes = [
                gpu_forms::unit_of,
                gpu_forms::offered_instead,
                devices::offered_by_claims,
            ];
            for note in notes.iter().filter_map(|note| note(subject, resource)) {
                message = format!("{message} {note}");
            }
            too_large(subject, resource, asked - most, message)
        }
        Unschedulable::Conflict(Rejection::Volume(cause)) => volumes::obstacle(*cause, subject),
        Unschedulable::Conflict(Rejection::Device(cause)) => devices::obstacle(*cause, subject),
        Unschedulable::Conflict(Rejection::Kubelet(cause)) => kubelet::obstacle(*cause, subject),
        Unschedulable::Conflict(cause) => conflict(subject, cause),
        Unschedulable::Rejected(rejections) => {
            let why = causes::commonest(rejections, subject.pod);
            let message =
                format!("The node that it names fails it, and does not let it wait: {why}.");
            let help = "Select the node with `nodeSelector` instead, so that the pod waits for it.";
            Code::NodeRejects
                .at(subject.spec().get("nodeName").span, message)
                .help(help)
        }
    }
}

fn conflict(subject: Subject<'_>, cause: &Rejection<'_>) -> Finding {
    let why = causes::describe(cause, subject.pod);
    let (whose, help) = match cause {
        Rejection::PodAffinity | Rejection::Spread(_) => (
            "",
            "Check that the nodes have the `topologyKey` label, \
             and that the pods that it needs are running.",
        ),
        _ => (
            " by a pod that does not end, such as a DaemonSet's",
            "Change the pod, or ask an admin to change the other.",
        ),
    };
    let message = format!("Every node that it may use is ruled out{whose}: {why}.");
    Code::PodConflict
        .at(subject.span_of(cause), message)
        .help(help)
}

fn crowded(subject: Subject<'_>, at_best: i64) -> Finding {
    let needed = words::count(
        subject.set.least.unwrap_or(subject.set.count) as usize,
        "pod",
    );
    let message = format!(
        "It needs {needed}, and beside the other pods that are applied with it, even idle nodes hold {at_best}."
    );
    Code::NotEnoughNodes
        .at(subject.set.places.size, message)
        .help(ASK_FOR_LESS)
}

fn too_few_nodes(subject: Subject<'_>, at_best: i64) -> Finding {
    let set = subject.set;
    let ports = match subject.pod.pod.ports.is_empty() {
        true => "",
        false => ", since no two on a node can have the same host port",
    };
    let message = format!(
        "It needs {} pods, and even idle nodes hold only {at_best}{ports}.",
        set.least.unwrap_or(set.count)
    );
    let finding = Code::NotEnoughNodes
        .at(set.places.size, message)
        .help(ASK_FOR_LESS);
    offer_count(
        subject,
        finding,
        set.slots.unwrap_or(1).saturating_mul(at_best),
    )
}

/// Offers another number of slots or replicas.
pub(super) fn offer_count(subject: Subject<'_>, finding: Finding, count: i64) -> Finding {
    if count <= 0 {
        return finding;
    }
    let change = Change::Replace(subject.set.places.count, count.into());
    finding.fix(format!("Ask for {count}"), change)
}

fn too_large_message(
    resource: &Resource,
    asked: i64,
    most: i64,
    permanent: i64,
    jointly: bool,
) -> String {
    let which = if jointly {
        "with room for its other requests"
    } else {
        "that it may use"
    };
    let name = words::quote(resource.name());
    if most == 0 && permanent == 0 {
        return format!("No node {which} has any {name}.");
    }
    let (asked, most) = (resource.quantity(asked), resource.rounded(most));
    let beside = if permanent > 0 {
        " beside its DaemonSet and static pods"
    } else {
        ""
    };
    format!("One pod asks for {asked} {name}, and the largest node {which} has {most}{beside}.")
}

fn too_large(subject: Subject<'_>, resource: &Resource, excess: i64, message: String) -> Finding {
    let at = |span: Span| Code::RequestTooLarge.at(span, message).help(ASK_FOR_LESS);
    if let Some(written) = subject.request(resource) {
        return offer_amount(at(written.amount.span), &written, resource, excess);
    }
    let finding = at(subject.set.places.size);
    match (subject.slot, subject.set.slots) {
        (Some(slot), Some(slots)) if slot.resource == *resource => {
            let fitting = slots.saturating_mul(slot.size).saturating_sub(excess) / slot.size;
            offer_count(subject, finding, fitting)
        }
        _ => finding,
    }
}

fn offer_amount(
    finding: Finding,
    Written { amount, limit }: &Written<'_>,
    resource: &Resource,
    excess: i64,
) -> Finding {
    let fitting = quantities::of(amount).map_or(0, |quantity| resource.amount(quantity)) - excess;
    if fitting <= 0 {
        return finding;
    }
    let value = YamlNode::from(resource.rounded(fitting).as_str());
    let mut changes = vec![Change::Replace(amount.span, value.clone())];
    if limit.span != amount.span && limit == amount {
        changes.push(Change::Replace(limit.span, value.clone()));
    }
    finding.fix_all(format!("Ask for {}", value.text()), changes)
}

fn untolerated(subject: Subject<'_>, taints: &[&Taint], nodes: usize) -> Finding {
    let message = format!(
        "It does not tolerate the taint {}, on {} that would suit it.",
        words::list_of(taints, "and"),
        words::count(nodes, "node")
    );
    let (spec, places) = (subject.spec(), &subject.set.places);
    let own = spec.get("tolerations");
    let selectors = spec
        .get("nodeSelector")
        .entries()
        .iter()
        .map(|entry| entry.value.span);
    let span = std::iter::once(own.span)
        .chain(selectors)
        .find(|span| span.origin == Origin::Task);

    let added = taints.iter().copied().map(toleration_for);
    let change = if own.span.origin == Origin::Task {
        Change::append(own.span, &[], added.collect())
    } else {
        // A list of the task's own replaces the inherited one.
        let all = YamlNode::list(own.items().iter().cloned().chain(added).collect());
        Change::set(
            places.root,
            &[places.spec_path.as_slice(), &["tolerations"]].concat(),
            all,
        )
    };
    Code::UntoleratedTaint
        .at(span.unwrap_or(places.size), message)
        .help("Tolerate it, if those nodes are meant for this work.")
        .fix("Tolerate it", change)
}
