//! A node's reasons to refuse a pod, or to be in a pool, in words.

use super::{devices, kubelet, volumes};
use crate::cluster::constraints::Requirement;
use crate::cluster::{Cluster, Load, Machine};
use crate::document::words::{self, quote};
use crate::placement::{Hindrance, Refusing};
use crate::scheduling::{Candidate, Cause, node_affinity, resources, taints};
use slotwise_api::{Reason, Refusal};

/// How many causes a sentence names. A report's `refusals` has them all.
const IN_A_SENTENCE: usize = 3;

fn code(cause: &Cause<'_>) -> &'static str {
    match cause {
        Cause::Cordoned => "cordoned",
        Cause::Disabled => "disabled",
        Cause::NodeName => "node-name",
        Cause::Taint(_) => "taint",
        Cause::Selector(_) | Cause::MoreSelectors => "selector",
        Cause::NodeAffinity => "node-affinity",
        Cause::HostPort(_) => "host-port",
        Cause::Resource(_) => "resource",
        Cause::PodAffinity => "pod-affinity",
        Cause::PodAntiAffinity => "pod-anti-affinity",
        Cause::Repelled => "repelled",
        Cause::Spread(_) => "spread",
        Cause::Nominated => "nominated",
        Cause::Volume(_) => "volume",
        Cause::Device(_) => "device",
        Cause::Kubelet(_) => "kubelet",
    }
}

pub fn label(key: &str, value: &str) -> String {
    quote(&format!("{key}={value}"))
}

fn selector_entry(pod: &Candidate, index: usize) -> (&str, &str) {
    pod.constraints
        .node_selector
        .iter()
        .nth(index)
        .unwrap_or_default()
}

/// Words that fit after "3 nodes: ".
pub fn describe(cause: &Cause<'_>, pod: &Candidate) -> String {
    match *cause {
        Cause::Cordoned => "cordoned".to_owned(),
        Cause::Disabled => "disabled in Determined".to_owned(),
        Cause::NodeName => format!("not named {}", quote(&pod.pod.node_name)),
        Cause::Taint(taint) if taint.is_state() => format!(
            "out of service, with the taint {}",
            quote(&taint.to_string())
        ),
        Cause::Taint(taint) => format!("untolerated taint {}", quote(&taint.to_string())),
        Cause::Selector(index) => {
            let (key, value) = selector_entry(pod, index);
            format!("no label {}", label(key, value))
        }
        Cause::MoreSelectors => {
            "more of the selector's labels are missing than are listed".to_owned()
        }
        Cause::NodeAffinity => "outside the required node affinity".to_owned(),
        Cause::HostPort(index) => {
            let port = pod.pod.ports.get(index).map_or(0, |port| port.port);
            format!("host port {port} is taken")
        }
        Cause::Resource(index) => match pod
            .needs
            .get(index)
            .map_or("", |(resource, _)| resource.name())
        {
            "pods" => "no room for another pod".to_owned(),
            name => format!("not enough {}", quote(name)),
        },
        Cause::PodAffinity => "not near the pods that it must be near".to_owned(),
        Cause::PodAntiAffinity => "near a pod that it must avoid".to_owned(),
        Cause::Repelled => "a running pod's anti-affinity keeps it away".to_owned(),
        Cause::Nominated => "kept for a Pending pod that has preempted others".to_owned(),
        Cause::Volume(cause) => volumes::describe(cause, pod),
        Cause::Device(cause) => devices::describe(cause, pod),
        Cause::Kubelet(cause) => kubelet::describe(cause, pod),
        Cause::Spread(index) => {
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
pub fn describe_on(cause: &Cause<'_>, pod: &Candidate, machine: &Machine) -> String {
    let has = |key: &str| match machine.labels.value(key) {
        Some(value) => format!("it has {}", quote(value)),
        None => "it has no such label".to_owned(),
    };
    if let Cause::Selector(index) = *cause {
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
        .filter_map(|term| node_affinity::unmet(term, machine))
        .map(wants)
        .collect();
    if *cause == Cause::NodeAffinity && !unmet.is_empty() {
        return format!("the affinity wants {}", unmet.join("; or "));
    }
    describe(cause, pod)
}

/// The selectors, affinity terms and tolerations that put a node in a pool.
pub fn why_in(pod: &Candidate, machine: &Machine) -> Vec<String> {
    let mut reasons = Vec::new();
    for (key, value) in pod.constraints.node_selector.iter() {
        reasons.push(format!("it has {}", label(key, value)));
    }
    let mut terms = node_affinity::required_terms(&pod.constraints).iter();
    if let Some(term) = terms.find(|term| node_affinity::matches(term, machine)) {
        for requirement in term.match_expressions.iter().chain(&term.match_fields) {
            reasons.push(format!("it meets {}", quote(&requirement.to_string())));
        }
    }
    if reasons.is_empty() {
        reasons.push("the pool has no selector".to_owned());
    }
    for taint in taints::blocking(&[], machine).filter(|taint| !taint.is_state()) {
        reasons.push(format!("the pool tolerates {}", quote(&taint.to_string())));
    }
    reasons
}

/// "not enough `cpu` (3 nodes), cordoned (1 node)".
pub fn commonest(hindrances: &[Hindrance<'_>], pod: &Candidate) -> String {
    let part = |each: &Hindrance<'_>| {
        format!(
            "{} ({})",
            describe(&each.cause, pod),
            words::count(each.nodes, "node")
        )
    };
    let parts: Vec<String> = hindrances.iter().take(IN_A_SENTENCE).map(part).collect();
    parts.join(", ")
}

pub fn refusal(group: &Refusing<'_>, pod: &Candidate, cluster: &Cluster) -> Refusal {
    let nodes: Vec<(&Machine, &Load)> = group
        .nodes
        .iter()
        .filter_map(|index| cluster.node(*index))
        .collect();
    Refusal {
        reasons: group
            .causes
            .iter()
            .map(|cause| reason(cause, pod, &nodes))
            .collect(),
        nodes: nodes
            .iter()
            .map(|(machine, _)| machine.name.clone())
            .collect(),
    }
}

fn reason(cause: &Cause<'_>, pod: &Candidate, nodes: &[(&Machine, &Load)]) -> Reason {
    let mut reason = Reason {
        code: code(cause).to_owned(),
        message: describe(cause, pod),
        resource: None,
        requested: None,
        shortfalls: None,
    };
    if let Cause::Resource(index) = cause
        && let Some((resource, amount)) = pod.needs.get(*index)
    {
        let shortfall = |(machine, load): &(&Machine, &Load)| {
            let available = resources::available(resource, machine, &load.requested);
            resource.number(amount.saturating_sub(available))
        };
        reason.resource = Some(resource.name().to_owned());
        reason.requested = Some(resource.number(*amount));
        reason.shortfalls = Some(nodes.iter().map(shortfall).collect());
    }
    reason
}
