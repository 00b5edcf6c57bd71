//! Tolerations, affinities and topology spread.

use super::{Check, formats, repeated};
use foldhash::{HashMap, HashSet};
use slotwise_document::conform::one_of;
use slotwise_document::{Change, Code, YamlNode, words};

fn keys(map: &YamlNode) -> impl Iterator<Item = &str> {
    map.entries().iter().map(|entry| entry.key.as_str())
}

/// How often each name comes.
fn counts<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::default();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

impl Check<'_> {
    pub(super) fn toleration(&mut self, node: &YamlNode) {
        let operator = node.get("operator");
        let exists = operator.text() == "Exists";
        if node.get("key").is_unset() && !exists {
            let message = "A toleration without a `key` must have `operator: Exists`.";
            let finding = Code::InvalidValue.at(operator.span.or(node.span), message);
            self.add(finding.help(
                "Name the taint's `key`. With `Exists` and no key, it tolerates every taint.",
            ));
        }
        if exists {
            self.forbid(node, "value", "with `operator: Exists`");
        } else {
            formats::check(node.get("value"), "label", self.findings);
        }
        if node.has("tolerationSeconds") && node.get("effect").text() != "NoExecute" {
            let finding = Code::InvalidValue.at(
                node.get("effect").span.or(node.span),
                "`tolerationSeconds` needs `effect: NoExecute`.",
            );
            let remove = Change::Remove(node.key_span("tolerationSeconds"));
            self.add(
                finding
                    .help("Only `NoExecute` evicts a pod.")
                    .fix("Remove `tolerationSeconds`", remove),
            );
        }
    }

    pub(super) fn requirement(&mut self, node: &YamlNode) {
        let (operator, values) = (node.get("operator").text(), node.get("values"));
        match operator {
            "In" | "NotIn" => self.require(node, node, "values"),
            "Exists" | "DoesNotExist" => {
                self.forbid(node, "values", &format!("with `operator: {operator}`"))
            }
            "Gt" | "Lt" => self.one_value(node, &format!("`{operator}`")),
            _ => {}
        }
        let not_numbers = values
            .items()
            .iter()
            .filter(|value| value.str().is_some_and(|text| text.parse::<i64>().is_err()));
        for value in not_numbers.filter(|_| matches!(operator, "Gt" | "Lt")) {
            let message = format!(
                "`{operator}` compares whole numbers, so {} matches no node.",
                words::quote(value.text())
            );
            self.add(
                Code::InvalidValue
                    .at(value.span, message)
                    .warning()
                    .help("Use a whole number in quotes."),
            );
        }
    }

    fn one_value(&mut self, requirement: &YamlNode, who: &str) {
        let values = requirement.get("values");
        if values.items().len() != 1 && (values.is_list() || values.is_null()) {
            let finding = Code::InvalidValue.at(
                values.span.or(requirement.span),
                format!("{who} takes exactly one value."),
            );
            self.add(finding.help("Give `values` a list of one."));
        }
    }

    /// Only required terms are held to the spelling of label values.
    pub(super) fn required_terms(&mut self, selector: &YamlNode) {
        let terms = selector.get("nodeSelectorTerms").items().iter();
        let requirements = terms.flat_map(|term| term.get("matchExpressions").items());
        requirements
            .flat_map(|each| each.get("values").items())
            .for_each(|value| formats::check(value, "label", self.findings));
    }

    pub(super) fn match_fields(&mut self, term: &YamlNode) {
        for field in term.get("matchFields").items() {
            one_of(field.get("key"), &["metadata.name"], "key", self.findings);
            one_of(
                field.get("operator"),
                &["In", "NotIn"],
                "operator",
                self.findings,
            );
            self.one_value(field, "`matchFields`");
            field
                .get("values")
                .items()
                .iter()
                .for_each(|name| formats::check(name, "subdomain", self.findings));
        }
    }

    pub(super) fn label_keys(&mut self, term: &YamlNode) {
        let selector = term.get("labelSelector");
        if selector.is_null() {
            self.forbid(term, "matchLabelKeys", "without a `labelSelector`");
            self.forbid(term, "mismatchLabelKeys", "without a `labelSelector`");
        }
        let listed = term.get("matchLabelKeys").items();
        if listed.is_empty() {
            return;
        }
        let expressions = selector.get("matchExpressions").items().iter();
        let selected = counts(
            expressions
                .map(|each| each.get("key").text())
                .chain(keys(selector.get("matchLabels"))),
        );
        let labels: HashSet<&str> = keys(self.pod.at("metadata.labels")).collect();
        let matched = counts(listed.iter().map(YamlNode::text));
        let mismatched = counts(
            term.get("mismatchLabelKeys")
                .items()
                .iter()
                .map(YamlNode::text),
        );
        for key in listed {
            let name = key.text();
            let times = |counts: &HashMap<&str, usize>| counts.get(name).copied().unwrap_or(0);
            let is_label = labels.contains(name);
            let place = if is_label && times(&matched) > 1 {
                "`matchLabelKeys` twice"
            } else if times(&selected) + usize::from(is_label) > 1 {
                "both `matchLabelKeys` and `labelSelector`"
            } else if times(&mismatched) > 0 {
                "both `matchLabelKeys` and `mismatchLabelKeys`"
            } else {
                continue;
            };
            self.add(repeated(
                key,
                &format!("{} is in {place}.", words::quote(name)),
            ));
        }
    }

    pub(super) fn spread(&mut self, constraint: &YamlNode) {
        self.label_keys(constraint);
        if constraint.get("whenUnsatisfiable").text() != "DoNotSchedule" {
            self.forbid(
                constraint,
                "minDomains",
                "unless `whenUnsatisfiable` is `DoNotSchedule`",
            );
        }
    }
}
