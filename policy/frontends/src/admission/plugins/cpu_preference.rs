//! The preferred node affinity that keeps pods without GPUs off GPU nodes.
//!
//! This step is Slotwise's own, and runs only with the setting `preferCpuNodes`.

use crate::submission::Template;
use slotwise_api::{CpuPreference, Settings};
use slotwise_cluster::constraints::NodeSelectorTerm;
use slotwise_document::{Code, Finding, Findings, Origin, Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;

pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const PATH: [&str; 4] = ["spec", "affinity", "nodeAffinity", PREFERRED];

/// Adds the preferred term if the setting is on and the pod requests no GPU.
pub fn apply(template: &mut Template, settings: &Settings, findings: &mut Findings) {
    let Some(preference) = &settings.prefer_cpu_nodes else {
        return;
    };
    let pod = &mut template.pod;
    if PodInfo::written(pod).is_none_or(|pod_info| pod_info.pod.requests.has_gpu()) {
        return;
    }
    add_to(preference, pod);
    if let Some(finding) = warn_if_outweighed(preference, pod.at(&PATH.join("."))) {
        findings.add(finding);
    }
}

/// Builds the `PreferredSchedulingTerm` that expresses the preference.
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

/// Returns the node selector term that a node without GPUs should match.
pub fn node_term(preference: &CpuPreference) -> NodeSelectorTerm {
    let json = term(preference).get("preference").to_json();
    slotwise_json::read(json.as_bytes()).unwrap_or_default()
}

/// Whether a list of preferred terms already holds the preference, with any weight.
pub fn is_in_terms(preference: &CpuPreference, terms: &YamlNode) -> bool {
    let wanted = term(preference);
    terms
        .items()
        .iter()
        .any(|term| has_same_preference(term, &wanted))
}

pub fn add_to(preference: &CpuPreference, pod: &mut YamlNode) {
    if !is_in_terms(preference, pod.at(&PATH.join("."))) {
        pod.push_at(&PATH, term(preference));
    }
}

fn has_same_preference(term: &YamlNode, other: &YamlNode) -> bool {
    term.get("preference") == other.get("preference")
}

/// Warns if the pod's other preferred terms weigh at least as much as the preference for CPU nodes.
fn warn_if_outweighed(preference: &CpuPreference, terms: &YamlNode) -> Option<Finding> {
    let wanted = term(preference);
    let (cpu_terms, others): (Vec<&YamlNode>, Vec<&YamlNode>) = terms
        .items()
        .iter()
        .partition(|term| has_same_preference(term, &wanted));
    let weight = |term: &&YamlNode| term.get("weight").int().unwrap_or(0).clamp(0, 100);
    let cpu_weight: i64 = cpu_terms.iter().map(weight).sum();
    let other_weight: i64 = others.iter().map(weight).sum();
    let first_other = others.first()?;
    if other_weight < cpu_weight {
        return None;
    }
    let message = format!(
        "The pod may still go to a GPU node, because its other node preferences have a total \
         weight of {other_weight} and its preference for CPU nodes has a weight of {cpu_weight}."
    );
    let help = format!(
        "Keep the other weights below {cpu_weight} in total, or raise the weight of `preferCpuNodes`."
    );
    Some(
        Code::CpuPreferenceOutweighed
            .at(first_other.get("weight").span, message)
            .help(help),
    )
}
