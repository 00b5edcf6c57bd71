//! The soft affinity that keeps pods without GPUs off GPU nodes.

use crate::cluster::placement::NodeTerm;
use crate::document::{Code, Findings, Node, Origin, Span};
use crate::scheduling::Candidate;
use crate::settings::{CpuPreference, Settings};

pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const PATH: [&str; 4] = ["spec", "affinity", "nodeAffinity", PREFERRED];

fn points(preference: &CpuPreference) -> i64 {
    preference.weight.unwrap_or(100)
}

/// One item of the list of preferred terms.
pub fn term(preference: &CpuPreference) -> Node {
    let values: Vec<Node> = preference
        .values
        .iter()
        .flatten()
        .map(|value| value.as_str().into())
        .collect();
    let operator = if values.is_empty() {
        "DoesNotExist"
    } else {
        "NotIn"
    };
    let mut requirement = Node::map([
        ("key", preference.key.as_str().into()),
        ("operator", operator.into()),
    ]);
    if !values.is_empty() {
        requirement.set("values", Node::list(values));
    }
    let wanted = Node::map([("matchExpressions", Node::list(vec![requirement]))]);
    let mut term = Node::map([
        ("weight", points(preference).into()),
        ("preference", wanted),
    ]);
    term.respan(&|_| Span {
        origin: Origin::Preference,
        ..Span::NONE
    });
    term
}

pub fn node_term(preference: &CpuPreference) -> NodeTerm {
    slotwise_json::read(term(preference).get("preference").to_json().as_bytes()).unwrap_or_default()
}

pub fn is_among(preference: &CpuPreference, terms: &Node) -> bool {
    let own = term(preference);
    terms
        .items()
        .iter()
        .any(|term| term.get("preference") == own.get("preference"))
}

pub fn add_to(preference: &CpuPreference, pod: &mut Node) {
    if !is_among(preference, pod.at(&PATH.join("."))) {
        pod.push_at(&PATH, term(preference));
    }
}

/// Adds the term if the setting is on and the pod asks for no GPU. Returns whether both hold.
pub fn apply(pod: &mut Node, settings: &Settings, findings: &mut Findings) -> bool {
    let Some(preference) = &settings.prefer_cpu_nodes else {
        return false;
    };
    if Candidate::written(pod).is_none_or(|candidate| candidate.pod.requests.has_gpu()) {
        return false;
    }
    add_to(preference, pod);
    let wanted = term(preference);
    let terms = pod.at(&PATH.join(".")).items().iter();
    let (ours, others): (Vec<&Node>, Vec<&Node>) =
        terms.partition(|term| term.get("preference") == wanted.get("preference"));
    let weigh = |terms: &[&Node]| {
        terms
            .iter()
            .map(|term| term.get("weight").int().unwrap_or(0).clamp(0, 100))
            .sum::<i64>()
    };
    let (own, rest) = (weigh(&ours), weigh(&others));
    if let Some(rival) = others.first().filter(|_| rest >= own) {
        let message = format!(
            "The pod's other preferences weigh {rest}, and the one for CPU nodes {own}, so a GPU node can still win."
        );
        let help = format!(
            "Keep the other weights below {own} in total, or raise the weight of `preferCpuNodes`."
        );
        findings.add(
            Code::CpuPreferenceOutweighed
                .at(rival.get("weight").span, message)
                .help(help),
        );
    }
    true
}
