//! The soft affinity that keeps pods without GPUs off GPU nodes.

use crate::submission::Template;
use slotwise_api::{CpuPreference, Settings};
use slotwise_cluster::constraints::NodeTerm;
use slotwise_document::{Code, Finding, Findings, Origin, Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;

pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const PATH: [&str; 4] = ["spec", "affinity", "nodeAffinity", PREFERRED];

/// Adds the term if the setting is on and the pod asks for no GPU.
pub fn apply(template: &mut Template, settings: &Settings, findings: &mut Findings) {
    let Some(preference) = &settings.prefer_cpu_nodes else {
        return;
    };
    let pod = &mut template.pod;
    if PodInfo::written(pod).is_none_or(|pod_info| pod_info.pod.requests.has_gpu()) {
        return;
    }
    add_to(preference, pod);
    if let Some(finding) = outweighed(preference, pod.at(&PATH.join("."))) {
        findings.add(finding);
    }
}

/// One item of the list of preferred terms.
pub fn term(preference: &CpuPreference) -> YamlNode {
    let mut requirement = YamlNode::map([("key", preference.key.as_str().into())]);
    match preference.values.as_deref() {
        None | Some([]) => requirement.set("operator", "DoesNotExist".into()),
        Some(values) => {
            let values = values.iter().map(|value| value.as_str().into());
            requirement.set("operator", "NotIn".into());
            requirement.set("values", YamlNode::list(values.collect()));
        }
    }
    let mut term = YamlNode::map([
        ("weight", preference.weight.unwrap_or(100).into()),
        (
            "preference",
            YamlNode::map([("matchExpressions", YamlNode::list(vec![requirement]))]),
        ),
    ]);
    term.respan(&|_| Span {
        origin: Origin::Preference,
        ..Span::NONE
    });
    term
}

/// What a node without GPUs should match.
pub fn node_term(preference: &CpuPreference) -> NodeTerm {
    let json = term(preference).get("preference").to_json();
    slotwise_json::read(json.as_bytes()).unwrap_or_default()
}

pub fn is_among(preference: &CpuPreference, terms: &YamlNode) -> bool {
    let own = term(preference);
    terms.items().iter().any(|term| is_alike(term, &own))
}

pub fn add_to(preference: &CpuPreference, pod: &mut YamlNode) {
    if !is_among(preference, pod.at(&PATH.join("."))) {
        pod.push_at(&PATH, term(preference));
    }
}

fn is_alike(term: &YamlNode, other: &YamlNode) -> bool {
    term.get("preference") == other.get("preference")
}

fn outweighed(preference: &CpuPreference, terms: &YamlNode) -> Option<Finding> {
    let wanted = term(preference);
    let (ours, others): (Vec<&YamlNode>, Vec<&YamlNode>) = terms
        .items()
        .iter()
        .partition(|term| is_alike(term, &wanted));
    let weight = |term: &&YamlNode| term.get("weight").int().unwrap_or(0).clamp(0, 100);
    let own: i64 = ours.iter().map(weight).sum();
    let rest: i64 = others.iter().map(weight).sum();
    let rival = others.first()?;
    if rest < own {
        return None;
    }
    let message = format!(
        "The pod's other preferences weigh {rest}, and the one for CPU nodes {own}, \
         so a GPU node can still win."
    );
    let help = format!(
        "Keep the other weights below {own} in total, or raise the weight of `preferCpuNodes`."
    );
    Some(
        Code::CpuPreferenceOutweighed
            .at(rival.get("weight").span, message)
            .help(help),
    )
}
