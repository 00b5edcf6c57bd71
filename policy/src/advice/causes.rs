//! A node's reasons to refuse a pod, or to be in a pool, in words.

use super::{devices, kubelet, volumes};
use slotwise_api::{Reason, Refusal};
use slotwise_cluster::constraints::Requirement;
use slotwise_cluster::{Cluster, Node, NodeUsage};
use slotwise_document::words;
use slotwise_document::words::quote;
use slotwise_engine::placement::{RejectedNodes, RejectionCount};
use slotwise_engine::scheduling::{
    PodInfo, Rejection, node_affinity, node_resources, taint_toleration,
};

/// How many causes a sentence names. A report's `refusals` has them all.
const IN_A_SENTENCE: usize = 3;

fn code(cause: &Rejection<'_>) -> &'static str {
    match cause {
        Rejection::Cordoned => "cordoned",
        Rejection::Disabled => "disabled",
        Rejection::NodeName => "node-name",
        Rejection::Taint(_) => "taint",
        Rejection::Selector(_) | Rejection::MoreSelectors => "selector",
        Rejection::NodeAffinity => "node-affinity",
        Rejection::HostPort(_) => "host-port",
        Rejection::Resource(_) => "resource",
        Rejection::PodAffinity => "pod-affinity",
        Rejection::PodAntiAffinity => "pod-anti-affinity",
        Rejection::ExistingPodAntiAffinity => "repelled",
        Rejection::Spread(_) => "spread",
        Rejection::Nominated => "nominated",
        Rejection::Volume(_) => "volume",
        Rejection::Device(_) => "device",
        Rejection::Kubelet(_) => "kubelet",
    }
}

pub fn label(key: &str, value: &str) -> String {
    quote(&format!("{key}={value}"))
}

fn selector_entry(pod: &PodInfo, index: usize) -> (&str, &str) {
    pod.constraints
        .node_selector
        .iter()
        .nth(index)
        .unwrap_or_default()
}

/// Words that fit after "3 nodes: ".
pub fn describe(cause: &Rejection<'_>, pod: &PodInfo) -> String {
    match *cause {
        Rejection::Cordoned => "cordoned".to_owned(),
        Rejection::Disabled => "disabled in Determined".to_owned(),
        Rejection::NodeName => format!("not named {}", quote(&pod.pod.node_name)),
        Rejection::Taint(taint) if taint.is_state() => format!(
            "out of service, with the taint {}",
            quote(&taint.to_string())
        ),
        Rejection::Taint(taint) => format!("untolerated taint {}", quote(&taint.to_string())),
        Rejection::Selector(index) => {
            let (key, value) = selector_entry(pod, index);
            format!("no label {}", label(key, value))
        }
        Rejection::MoreSelectors => {
            "more of the selector's labels are missing than are listed".to_owned()
        }
        Rejection::NodeAffinity => "outside the required node affinity".to_owned(),
        Rejection::HostPort(index) => {
            let port = pod.pod.ports.get(index).map_or(0, |port| port.port);
            format!("host port {port} is taken")
        }
        Rejection::Resource(index) => match pod
            .needs
            .get(index)
            .map_or("", |(resource, _)| resource.name())
        {
            "pods" => "no room for another pod".to_owned(),
            name => format!("not enough {}", quote(name)),
        },
        Rejection::PodAffinity => "not near the pods that it must be near".to_owned(),
        Rejection::PodAntiAffinity => "near a pod that it must avoid".to_owned(),
        Rejection::ExistingPodAntiAffinity => {
            "a running pod's anti-affinity keeps it away".to_owned()
        }
        Rejection::Nominated => "kept for a Pending pod that has preempted others".to_owned(),
        Rejection::Volume(cause) => volumes::describe(cause, pod),
        Rejection::Device(cause) => devices::describe(cause, pod),
        Rejection::Kubelet(cause) => kubelet::describe(cause, pod),
        Rejection::Spread(index) => {
            let key = pod
                .constraints
                .spread
                .get(index)
                .map_or("", |each| &each.topology_key.text);
            format!("would break the spread over {}", quote(key))
        }
    }
}

/// Names the very requirement that one node fails, and the value that it has instead.
pub fn describe_on(cause: &Rejection<'_>, pod: &PodInfo, node: &Node) -> String {
    let has = |key: &str| match node.labels.value(key) {
        Some(value) => format!("it has {}", quote(value)),
        None => "it has no such label".to_owned(),
    };
    if let Rejection::Selector(index) = *cause {
        let (key, value) = selector_entry(pod, index);
        return format!("the selector wants {}, and {}", label(key, value), has(key));
    }
    let wants = |wanted: &Requirement| {
        format!(
            "{}, and {}",
            quote(&wanted.to_string()),
            has(&wanted.key.text)
        )
    };
    let terms = node_affinity::required_terms(&pod.constraints).iter();
    let unmet: Vec<String> = terms
        .filter_map(|term| node_affinity::unmet(term, node))
        .map(wants)
        .collect();
    if *cause == Rejection::NodeAffinity && !unmet.is_empty() {
        return format!("the affinity wants {}", unmet.join("; or "));
    }
    describe(cause, pod)
}

/// The selectors, affinity terms and tolerations that put a node in a pool.
pub fn why_in(pod: &PodInfo, node: &Node) -> Vec<String> {
    let mut reasons = Vec::new();
    for (key, value) in pod.constraints.node_selector.iter() {
        reasons.push(format!("it has {}", label(key, value)));
    }
    let mut terms = node_affinity::required_terms(&pod.constraints).iter();
    if let Some(term) = terms.find(|term| node_affinity::matches(term, node)) {
        for requirement in term.match_expressions.iter().chain(&term.match_fields) {
            reasons.push(format!("it meets {}", quote(&requirement.to_string())));
        }
    }
    if reasons.is_empty() {
        reasons.push("the pool has no selector".to_owned());
    }
    for taint in taint_toleration::blocking(&[], node).filter(|taint| !taint.is_state()) {
        reasons.push(format!("the pool tolerates {}", quote(&taint.to_string())));
    }
    reasons
}

/// "not enough `cpu` (3 nodes), cordoned (1 node)".
pub fn commonest(rejections: &[RejectionCount<'_>], pod: &PodInfo) -> String {
    let part = |each: &RejectionCount<'_>| {
        format!(
            "{} ({})",
            describe(&each.cause, pod),
            words::count(each.nodes, "node")
        )
    };
    let parts: Vec<String> = rejections.iter().take(IN_A_SENTENCE).map(part).collect();
    parts.join(", ")
}

pub fn refusal(group: &RejectedNodes<'_>, pod: &PodInfo, cluster: &Cluster) -> Refusal {
    let nodes: Vec<(&Node, &NodeUsage)> = group
        .nodes
        .iter()
        .filter_map(|index| cluster.node_with_usage(*index))
        .collect();
    Refusal {
        reasons: group
            .causes
            .iter()
            .map(|cause| reason(cause, pod, &nodes))
            .collect(),
        nodes: nodes.iter().map(|(node, _)| node.name.clone()).collect(),
    }
}

fn reason(cause: &Rejection<'_>, pod: &PodInfo, nodes: &[(&Node, &NodeUsage)]) -> Reason {
    let mut reason = Reason {
        code: code(cause).to_owned(),
        message: describe(cause, pod),
        resource: None,
        requested: None,
        shortfalls: None,
    };
    if let Rejection::Resource(index) = cause
        && let Some((resource, amount)) = pod.needs.get(*index)
    {
        let shortfall = |(node, usage): &(&Node, &NodeUsage)| {
            let available = node_resources::available(resource, node, &usage.requested);
            resource.number(amount.saturating_sub(available))
        };
        reason.resource = Some(resource.name().to_owned());
        reason.requested = Some(resource.number(*amount));
        reason.shortfalls = Some(nodes.iter().map(shortfall).collect());
    }
    reason
}
