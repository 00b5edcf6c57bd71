//! A node name, selector or affinity that no node matches, and what the nodes have instead.

use crate::units::label;
use slotwise_decide::cause::{NearestLabels, Unmatched};
use slotwise_decide::values::TERMS;
use slotwise_document::words::{self, quote};
use slotwise_document::{Change, Code, Finding, NULL, Origin, Span, YamlNode};

/// `spec` is the pod's spec, as it was written.
pub fn finding(unmatched: &Unmatched, spec: &YamlNode) -> Finding {
    let terms = spec.at(&TERMS.join("."));
    match unmatched {
        Unmatched::NoNodes => Code::NoMatchingNode.anywhere("The cluster has no nodes.").help("Add nodes, or load them."),
        Unmatched::NodeName { known } => {
            let name = spec.get("nodeName");
            let known: Vec<&str> = known.iter().map(String::as_str).collect();
            Code::NoMatchingNode
                .at(name.span, format!("No node is named {}.", quote(name.text())))
                .help(format!("The nodes are {}.", words::list(&known, "and")))
                .suggest(words::nearest(name.text(), &known))
        }
        Unmatched::Selector { key, value, nearest } => {
            let selector = spec.get("nodeSelector");
            let key_span = selector.key_span(key);
            let says = format!("No node has the label {}.", label(key, value));
            let rename = |meant: &str| Change::Rename(key_span, meant.to_owned());
            let finding = with_nearest(says, selector.get(key).span, nearest, &rename);
            if finding.fixes.is_empty() && finding.span.origin == Origin::Task {
                return finding.fix("Remove the selector", Change::Remove(key_span));
            }
            finding
        }
        Unmatched::Requirement { term, expression, requirement, nearest } => {
            let term = terms.items().get(*term).unwrap_or(&NULL);
            let written = term.get("matchExpressions").items().get(*expression).unwrap_or(&NULL);
            let key = written.get("key");
            let value = written.get("values").items().first().unwrap_or(key);
            let says = format!("No node meets {}.", quote(&requirement.to_string()));
            let rename = |meant: &str| Change::Replace(key.span, meant.into());
            let mut finding = with_nearest(says, value.span, nearest, &rename);
            if written.get("operator").text() != "In" {
                finding.fixes.clear();
            }
            finding
        }
        Unmatched::Terms => Code::NoMatchingNode
            .at(terms.span, "No node meets all the requirements of any one term of the node affinity.")
            .help("A node must meet every requirement of one term. An empty term matches no node."),
        Unmatched::Together => Code::NoMatchingNode
            .at(first_constraint(spec, terms), "No node matches all of the pod's selectors and node affinity together.")
            .help("Each selector alone matches some node. Loosen one selector, or choose another pool."),
        Unmatched::More => Code::NoMatchingNode
            .anywhere("More selectors and requirements match no node than are listed.")
            .help("Fix the listed selectors, and check again."),
    }
}

/// The first that the user wrote in the checked file, or else the first from the config.
fn first_constraint(spec: &YamlNode, terms: &YamlNode) -> Span {
    let selectors = spec.get("nodeSelector").entries().iter();
    let mut spans: Vec<Span> = selectors.map(|entry| entry.value.span).collect();
    spans.extend([terms.span, spec.get("nodeName").span]);
    spans.retain(|span| span.is_written());
    let own = spans.iter().find(|span| span.origin == Origin::Task);
    own.or(spans.first()).copied().unwrap_or(Span::NONE)
}

/// Offers the values that nodes have for the key, or the key that was likely meant.
fn with_nearest(
    says: String,
    span: Span,
    nearest: &NearestLabels,
    rename: &dyn Fn(&str) -> Change,
) -> Finding {
    let no_such_key =
        || Code::NoMatchingNode.at(span, format!("{says} No node has that label key."));
    match nearest {
        NearestLabels::Values { all, suggested } => {
            let message = format!("{says} The nodes have {}.", words::list_of(all, "and"));
            let mut finding = Code::NoMatchingNode
                .at(span, message)
                .help("Use a value that the nodes have, or label a node.");
            for value in suggested {
                finding = finding.suggest(Some(value));
            }
            finding
        }
        NearestLabels::ValueUnder(key) => no_such_key()
            .help(format!(
                "Nodes have that value under the key {}.",
                quote(key)
            ))
            .fix(format!("Use {}", quote(key)), rename(key)),
        NearestLabels::Keys(keys) => no_such_key().help(format!(
            "The most similar keys are {}.",
            words::list_of(keys, "and")
        )),
    }
}
