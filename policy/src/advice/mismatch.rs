//! A selector or an affinity that no node matches, and what the nodes do have.

use super::causes;
use foldhash::HashSet;
use slotwise_cluster::{Cluster, Node};
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, NULL, Origin, Span, YamlNode, words};
use slotwise_engine::placement::Mismatch;
use slotwise_engine::scheduling::node_affinity::TERMS;
use slotwise_engine::scheduling::{PodInfo, node_affinity};

/// `spec` is the pod's, as it was written.
pub fn explain(mismatch: Mismatch, spec: &YamlNode, pod: &PodInfo, cluster: &Cluster) -> Finding {
    let terms = spec.at(&TERMS.join("."));
    match mismatch {
        Mismatch::NoNodes => Code::NoMatchingNode
            .anywhere("The cluster has no nodes.")
            .help("Add nodes, or load them."),
        Mismatch::NodeName => node_name(spec.get("nodeName"), cluster),
        Mismatch::Selector(index) => {
            let (key, value) = pod
                .constraints
                .node_selector
                .iter()
                .nth(index)
                .unwrap_or_default();
            let selector = spec.get("nodeSelector");
            let says = format!("No node has the label {}.", causes::label(key, value));
            let rename = |meant: &str| Change::Rename(selector.key_span(key), meant.to_owned());
            let suited = suited_but_for(key, pod, cluster);
            let finding = label(&suited, cluster, key, selector.get(key), &says, rename);
            if finding.fixes.is_empty() && finding.span.origin == Origin::Task {
                return finding.fix("Remove it", Change::Remove(selector.key_span(key)));
            }
            finding
        }
        Mismatch::Requirement { term, expression } => {
            let written = terms
                .items()
                .get(term)
                .map_or(&NULL, |term| term.get("matchExpressions"));
            let written = written.items().get(expression).unwrap_or(&NULL);
            let term = node_affinity::required_terms(&pod.constraints).get(term);
            let wanted = term.and_then(|term| term.match_expressions.get(expression));
            requirement(
                &suited_but_for(written.get("key").text(), pod, cluster),
                cluster,
                written,
                &wanted.map(ToString::to_string).unwrap_or_default(),
            )
        }
        Mismatch::Terms => Code::NoMatchingNode
            .at(
                terms.span,
                "No node meets all the requirements of any one affinity term.",
            )
            .help("The requirements in a term must all hold. An empty term matches nothing."),
        Mismatch::Together => together(spec, terms),
        Mismatch::More => Code::NoMatchingNode
            .anywhere("More selectors and requirements match no node than are listed.")
            .help("Mend these, and check again."),
    }
}

/// The nodes that the rest of the pod's selector picks, so that a fix leads to one of them.
fn suited_but_for<'a>(key: &str, pod: &PodInfo, cluster: &'a Cluster) -> Vec<&'a Node> {
    let is_suited = |node: &&Node| {
        let mut others = pod
            .constraints
            .node_selector
            .iter()
            .filter(|(own, _)| *own != key);
        others.all(|(key, value)| node.labels.value(key) == Some(value))
    };
    let mut suited: Vec<&Node> = cluster.nodes().filter(is_suited).collect();
    if suited.is_empty() {
        suited.extend(cluster.nodes());
    }
    let has_affinity = |node: &&Node| node_affinity::required(&pod.constraints, node);
    if suited.iter().any(has_affinity) {
        suited.retain(has_affinity);
    }
    suited
}

fn node_name(name: &YamlNode, cluster: &Cluster) -> Finding {
    let names: Vec<&str> = cluster.nodes().map(|node| node.name.as_str()).collect();
    Code::NoMatchingNode
        .at(
            name.span,
            format!("No node is named {}.", quote(name.text())),
        )
        .help(format!("The nodes are {}.", words::list(&names, "and")))
        .suggest(words::nearest(name.text(), &names))
}

fn together(spec: &YamlNode, terms: &YamlNode) -> Finding {
    let selectors = spec
        .get("nodeSelector")
        .entries()
        .iter()
        .map(|entry| entry.value.span);
    let parts = selectors.chain([terms.span, spec.get("nodeName").span]);
    let written: Vec<Span> = parts.filter(|span| span.is_written()).collect();
    let span = written
        .iter()
        .find(|span| span.origin == Origin::Task)
        .or(written.first());
    let message = "No node matches this together with the pod's other selectors and affinity.";
    Code::NoMatchingNode
        .at(span.copied().unwrap_or(Span::NONE), message)
        .help("Each of them alone matches some node. Loosen one, or choose another pool.")
}

fn requirement(suited: &[&Node], cluster: &Cluster, written: &YamlNode, wanted: &str) -> Finding {
    let key = written.get("key");
    let value = written.get("values").items().first().unwrap_or(key);
    let says = format!("No node meets {}.", quote(wanted));
    let rename = |meant: &str| Change::Replace(key.span, meant.into());
    let mut finding = label(suited, cluster, key.text(), value, &says, rename);
    if written.get("operator").text() != "In" {
        finding.fixes.clear();
    }
    finding
}

/// Offers the values that nodes have for the key, or the key that was likely meant.
fn label(
    suited: &[&Node],
    cluster: &Cluster,
    key: &str,
    value: &YamlNode,
    says: &str,
    rename: impl Fn(&str) -> Change,
) -> Finding {
    let domains = cluster.domains(key);
    if domains.is_empty() {
        let finding =
            Code::NoMatchingNode.at(value.span, format!("{says} None has that key at all."));
        return offer_key(finding, suited, key, value.text(), rename);
    }
    let values = words::sorted(domains.values());
    let nearest_first = words::closest(value.text(), &values, values.len());
    let mut finding = Code::NoMatchingNode
        .at(
            value.span,
            format!("{says} Nodes have {}.", words::list(&nearest_first, "and")),
        )
        .help("Use one of those values, or label a node.");
    let mut open = words::sorted(suited.iter().filter_map(|it| it.labels.value(key)));
    // `A100` is short for `NVIDIA-A100-SXM4-80GB`.
    let typed = value.text().to_lowercase();
    let has_it = |each: &&str| each.to_lowercase().contains(&typed);
    if open.iter().any(has_it) {
        open.retain(has_it);
    }
    for candidate in words::candidates(value.text(), &open) {
        finding = finding.suggest(Some(candidate));
    }
    finding
}

fn offer_key(
    finding: Finding,
    suited: &[&Node],
    key: &str,
    value: &str,
    rename: impl Fn(&str) -> Change,
) -> Finding {
    let keys = |wanted: &dyn Fn(&str) -> bool| {
        let labels = suited.iter().flat_map(|node| node.labels.iter());
        let keys: HashSet<&str> = labels
            .filter(|(_, own)| wanted(own))
            .map(|(key, _)| key)
            .collect();
        words::sorted(keys.into_iter())
    };
    let with_value = keys(&|own| own == value);
    let only = match with_value.as_slice() {
        [only] if value != "true" => Some(*only),
        _ => None,
    };
    let Some(meant) = words::nearest(key, &with_value).or(only) else {
        let nearest = words::closest(key, &keys(&|_| true), 3);
        return finding.help(format!(
            "The nearest keys are {}.",
            words::list(&nearest, "and")
        ));
    };
    finding
        .help(format!("Nodes have that value under {}.", quote(meant)))
        .fix(format!("Use {}", quote(meant)), rename(meant))
}
