//! Finds the selector or affinity that no node matches, and says what the nodes do have.

use crate::cluster::placement::Requirement;
use crate::cluster::{Cluster, Machine};
use crate::document::{Change, Code, Finding, Node, Span, words};
use crate::platforms::determined::TERMS;
use crate::scheduling::{Candidate, node_affinity, selectors};
use slotwise_api::*;

/// Empty if some node passes the pod's node name, selector and required affinity together.
pub fn explain(spec: &Node, pod: &Candidate, cluster: &Cluster) -> Vec<Finding> {
    let machines: Vec<&Machine> = cluster.nodes().map(|(_, machine, _)| machine).collect();
    let named =
        |machine: &Machine| pod.pod.node_name.is_empty() || pod.pod.node_name == machine.name;
    if machines
        .iter()
        .any(|machine| named(machine) && node_affinity::admits(&pod.placement, machine))
    {
        return Vec::new();
    }
    if machines.is_empty() {
        return vec![
            Code::NoMatchingNode
                .anywhere("The cluster has no nodes.")
                .help("Add nodes, or load them."),
        ];
    }
    let mut found = Vec::new();
    if !machines.iter().any(|machine| named(machine)) {
        let names: Vec<&str> = machines
            .iter()
            .map(|machine| machine.name.as_str())
            .collect();
        let finding = Code::NoMatchingNode.at(
            spec.get("nodeName").span,
            format!("No node is named {}.", words::quote(&pod.pod.node_name)),
        );
        found.push(
            finding
                .help(format!("The nodes are {}.", words::list(&names, "and")))
                .suggest(words::nearest(&pod.pod.node_name, &names)),
        );
    }
    for entry in spec.get("nodeSelector").entries().iter().take(20) {
        if !machines
            .iter()
            .any(|machine| machine.labels.value(&entry.key) == Some(entry.value.text()))
        {
            let says = format!(
                "No node has the label {}.",
                words::quote(&format!("{}={}", entry.key, entry.value.text()))
            );
            found.push(label(&machines, &entry.key, &entry.value, says, &|key| {
                Change::Rename(entry.key_span, key.to_owned())
            }));
        }
    }
    if !machines
        .iter()
        .any(|machine| node_affinity::required(&pod.placement, machine))
    {
        let written = spec.at(&TERMS.join("."));
        let terms = pod
            .placement
            .node_affinity
            .required
            .iter()
            .flat_map(|selector| selector.node_selector_terms.iter());
        let before = found.len();
        for (term, written) in terms.zip(written.items()).take(10) {
            let requirements = term
                .match_expressions
                .iter()
                .zip(written.get("matchExpressions").items())
                .take(10);
            found.extend(
                requirements
                    .filter_map(|(requirement, written)| unmet(&machines, requirement, written)),
            );
        }
        if found.len() == before {
            let finding = Code::NoMatchingNode.at(
                written.span,
                "No node meets all the requirements of any one affinity term.",
            );
            found.push(
                finding.help(
                    "The requirements in a term must all hold. An empty term matches nothing.",
                ),
            );
        }
    }
    if found.is_empty() {
        let parts = spec
            .get("nodeSelector")
            .entries()
            .iter()
            .map(|entry| &entry.value)
            .chain([spec.at(&TERMS.join(".")), spec.get("nodeName")]);
        let spans: Vec<Span> = parts
            .map(|part| part.span)
            .filter(|span| span.is_written())
            .collect();
        let span = spans
            .iter()
            .find(|span| span.origin == Origin::Task)
            .or(spans.first())
            .copied()
            .unwrap_or(Span::NONE);
        let finding = Code::NoMatchingNode.at(
            span,
            "No node matches this together with the pod's other selectors and affinity.",
        );
        found.push(
            finding
                .help("Each of them alone matches some node. Loosen one, or choose another pool."),
        );
    }
    found
}

fn unmet(machines: &[&Machine], requirement: &Requirement, written: &Node) -> Option<Finding> {
    if machines
        .iter()
        .any(|machine| selectors::meets(requirement, machine.labels.get(&requirement.key)))
    {
        return None;
    }
    let says = format!("No node meets {}.", words::quote(&requirement.to_string()));
    let key = written.get("key");
    let value = written.get("values").items().first().unwrap_or(key);
    let mut finding = label(machines, key.text(), value, says, &|meant| {
        Change::Replace(key.span, meant.into())
    });
    finding.fixes.retain(|_| &*requirement.operator == "In");
    Some(finding)
}

/// Offers the values that nodes have for the key, or the key that was likely meant.
fn label(
    machines: &[&Machine],
    key: &str,
    value: &Node,
    says: String,
    rename: &dyn Fn(&str) -> Change,
) -> Finding {
    let values = words::sorted(
        machines
            .iter()
            .filter_map(|machine| machine.labels.value(key)),
    );
    if !values.is_empty() {
        let nearest = words::closest(value.text(), &values, 8);
        let shown: Vec<&str> = nearest
            .iter()
            .copied()
            .chain(
                values
                    .iter()
                    .copied()
                    .filter(|value| !nearest.contains(value)),
            )
            .collect();
        let finding = Code::NoMatchingNode.at(
            value.span,
            format!("{says} Nodes have {}.", words::list(&shown, "and")),
        );
        return words::candidates(value.text(), &values).into_iter().fold(
            finding.help("Use one of those values, or label a node."),
            |finding, value| finding.suggest(Some(value)),
        );
    }
    let labels = || {
        machines
            .iter()
            .step_by(machines.len() / 500 + 1)
            .flat_map(|machine| machine.labels.iter())
    };
    let with_value = words::sorted(
        labels()
            .filter(|(_, own)| *own == value.text())
            .map(|(key, _)| key),
    );
    let finding = Code::NoMatchingNode.at(value.span, format!("{says} None has that key at all."));
    match words::nearest(key, &with_value).or(with_value
        .first()
        .copied()
        .filter(|_| with_value.len() == 1 && value.text() != "true"))
    {
        Some(meant) => finding
            .help(format!(
                "Nodes have that value under {}.",
                words::quote(meant)
            ))
            .fix(format!("Use {}", words::quote(meant)), rename(meant)),
        None => finding.help(format!(
            "The nearest keys are {}.",
            words::list(
                &words::closest(key, &words::sorted(labels().map(|(key, _)| key)), 3),
                "and"
            )
        )),
    }
}
