//! Why no node would take a pod, even if all other pods ended.

use super::{devices, suggest_count, unmatched, volumes};
use crate::node_reasons::{describe, most_common, since_conflict};
use crate::subject::Subject;
use crate::units::{HAS, amount, count, count_with_verb, share, shares};
use slotwise_decide::cause::{NoNode, TooLarge};
use slotwise_decide::node_reason::NodeReason;
use slotwise_decide::values::{Resource, Sharing, Taint, toleration_for};
use slotwise_document::words::{self, quote};
use slotwise_document::{Change, Code, Finding, Origin, Span, YamlNode};
use slotwise_frontends::admission::quantities;
use slotwise_frontends::submission::PodSet;
use slotwise_frontends::written_request::WrittenRequest;

const FEWER_PODS: &str = "Run fewer or smaller pods, or select other nodes.";

pub fn finding(why: &NoNode, subject: Subject<'_>) -> Finding {
    let (set, spec) = (subject.set, subject.set.template.spec());
    let needs = format!("The workload needs {}", count(subject.needed_pods(), "pod"));
    match why {
        NoNode::TooFewNodes { at_best, conflict } => {
            let since = since_conflict(conflict.as_ref());
            let message =
                format!("{needs} at once, but even idle nodes hold only {at_best}{since}.");
            let finding = Code::NotEnoughNodes
                .at(set.places.size, message)
                .help(FEWER_PODS);
            suggest_count(
                finding,
                set.slots.unwrap_or(1).saturating_mul(*at_best),
                subject,
            )
        }
        NoNode::Crowded { at_best, conflict } => {
            let since = since_conflict(conflict.as_ref());
            let message = format!(
                "{needs}, but beside the other pods that are applied with it, even idle nodes hold {at_best}{since}."
            );
            Code::NotEnoughNodes
                .at(set.places.size, message)
                .help(FEWER_PODS)
        }
        NoNode::Unmatched(part) => unmatched::finding(part, spec),
        NoNode::Untolerated { taints, nodes } => untolerated(taints, *nodes, subject),
        NoNode::TooLarge(request) => too_large(request, subject),
        NoNode::Volume(conflict) => volumes::conflict(conflict),
        NoNode::Device(conflict) => devices::conflict(conflict),
        NoNode::Conflict { reason, span } => conflict(reason, *span),
        NoNode::NamedNodeRejects(reasons) => {
            let message = format!(
                "The pod sets `nodeName`, so the kubelet fails it and does not let it wait: {}.",
                most_common(reasons)
            );
            Code::NodeRejects
                .at(spec.get("nodeName").span, message)
                .help(
                    "Select the node with `nodeSelector` instead, so that the pod waits for room.",
                )
        }
    }
}

fn conflict(reason: &NodeReason, span: Span) -> Finding {
    let why = describe(reason);
    let by_kubelet = |help| {
        let message =
            format!("The kubelet would reject the pod on every node that the pod can use: {why}.");
        Code::NodeRejects.at(span, message).help(help)
    };
    let (by_whom, help) = match reason {
        NodeReason::OperatingSystem(_) => {
            return by_kubelet("Ask an admin for nodes with that operating system.");
        }
        NodeReason::SeveralGpuShares => {
            return by_kubelet(
                "Request 1. A pod that requests several shares of a GPU does not get more of the GPU.",
            );
        }
        NodeReason::SpansNumaZones(_) => {
            return by_kubelet(
                "Request fewer, or ask an admin to change the kubelet's topology policy.",
            );
        }
        NodeReason::PodAffinity | NodeReason::TopologySpread(_) => (
            "",
            "Check that the nodes have the `topologyKey` label, and that the pods that the affinity needs are running.",
        ),
        NodeReason::HostPort(_)
        | NodeReason::PodAntiAffinity
        | NodeReason::ExistingPodAntiAffinity => (
            " by a pod that does not end, such as a DaemonSet's",
            "Change your pod, or ask an admin to change the other pod.",
        ),
        _ => ("", "Change the pod, or select other nodes."),
    };
    let message = format!("Every node that the pod can use is ruled out{by_whom}: {why}.");
    Code::PodConflict.at(span, message).help(help)
}

fn too_large_message(request: &TooLarge) -> String {
    let resource = &request.resource;
    let which = if request.is_with_other_requests {
        "with room for the pod's other requests"
    } else {
        "that the pod can use"
    };
    let mut message = if request.most == 0 && request.held_by_daemons == 0 {
        format!("No node {which} has any {}.", quote(resource.name()))
    } else {
        let beside = if request.held_by_daemons > 0 {
            " after its DaemonSet and static pods"
        } else {
            ""
        };
        format!(
            "The pod requests {}, but the largest node {which} has {}{beside}.",
            amount(
                resource,
                &resource.quantity(request.requested),
                request.shares.is_some()
            ),
            resource.rounded(request.most)
        )
    };
    if let Some(found) = &request.shares {
        message += &format!(
            " On {}, one unit of this resource is {}.",
            words::count(found.nodes, "node"),
            shares(&found.kinds)
        );
    }
    let mut names = Vec::new();
    for (other, sharing) in &request.offered_as {
        names.push(match sharing {
            // The name of a MIG resource already says what it is.
            Some(Sharing::Mig { .. }) if *other != Resource::NVIDIA => quote(other.name()),
            None => quote(other.name()),
            Some(sharing) => format!("{}, which is {}", quote(other.name()), share(sharing)),
        });
    }
    names.sort_unstable();
    let has_clauses = request
        .offered_as
        .iter()
        .any(|(_, sharing)| sharing.is_some());
    if let Some((last, rest)) = names.split_last() {
        let names = match rest {
            [] => last.clone(),
            _ if has_clauses => names.join(", and as "),
            _ => format!("{} and {last}", rest.join(", ")),
        };
        let are_gpus = request
            .offered_as
            .iter()
            .all(|(other, _)| !other.is_other_accelerator());
        let devices = if are_gpus { "GPUs" } else { "accelerators" };
        let offer = if request.most > 0 {
            "also offer"
        } else {
            "offer their"
        };
        message += &format!(" Matching nodes {offer} {devices} as {names}.");
    }
    if request.nodes_with_claimed_gpus > 0 {
        let nodes = count_with_verb(request.nodes_with_claimed_gpus, "node", ["offers", "offer"]);
        message += &format!(" {nodes} GPUs only to a ResourceClaim.");
    }
    message
}

fn too_large_help(request: &TooLarge) -> &'static str {
    match (request.most, request.nodes_with_claimed_gpus) {
        (0, 1..) => "Request the GPUs through a ResourceClaimTemplate, under `resourceClaims`.",
        (_, 1..) => {
            "Request less, or request the GPUs through a ResourceClaimTemplate, under `resourceClaims`."
        }
        (0, _) if !request.offered_as.is_empty() => {
            "Request a resource that the nodes offer, or select other nodes."
        }
        _ => "Request less, or select other nodes.",
    }
}

fn too_large(request: &TooLarge, subject: Subject<'_>) -> Finding {
    let excess = request.requested - request.most;
    let at = |span| {
        Code::RequestTooLarge
            .at(span, too_large_message(request))
            .help(too_large_help(request))
    };
    if let Some(written) = subject.set.largest_request(&request.resource) {
        return suggest_amount(at(written.amount.span), &written, request, excess);
    }
    let finding = at(subject.set.places.size);
    let (Some(size), Some(slots)) = (request.slot_size, subject.set.slots) else {
        return finding;
    };
    suggest_count(
        finding,
        slots.saturating_mul(size).saturating_sub(excess) / size,
        subject,
    )
}

fn suggest_amount(
    finding: Finding,
    WrittenRequest { amount, limit }: &WrittenRequest<'_>,
    TooLarge { resource, .. }: &TooLarge,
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
    finding.fix_all(
        format!("Set {} to {}", quote(resource.name()), value.text()),
        changes,
    )
}

fn untolerated(taints: &[Taint], nodes: usize, subject: Subject<'_>) -> Finding {
    let message = format!(
        "The pod does not tolerate the taint {}, which {}.",
        words::list_of(taints, "and"),
        count_with_verb(nodes, "matching node", HAS)
    );
    let (spec, places) = (subject.set.template.spec(), &subject.set.places);
    let own = spec.get("tolerations");
    let selectors = spec
        .get("nodeSelector")
        .entries()
        .iter()
        .map(|entry| entry.value.span);
    let span = std::iter::once(own.span)
        .chain(selectors)
        .find(|span| span.origin == Origin::Task);

    Code::UntoleratedTaint
        .at(span.unwrap_or(places.size), message)
        .help("If those nodes are meant for this work, add a toleration.")
        .fix("Add the toleration", add_tolerations(taints, subject.set))
}

pub fn add_tolerations(taints: &[Taint], set: &PodSet) -> Change {
    let (own, places) = (set.template.spec().get("tolerations"), &set.places);
    let added = taints.iter().map(toleration_for);
    if own.span.origin == Origin::Task {
        Change::append(own.span, &[], added.collect())
    } else {
        // The task's own list replaces the inherited list, so the fix repeats what is inherited.
        let all = YamlNode::list(own.items().iter().cloned().chain(added).collect());
        let path = [places.spec_path.as_slice(), &["tolerations"]].concat();
        Change::set(places.root, &path, all)
    }
}
