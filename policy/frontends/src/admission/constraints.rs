//! Validation of tolerations, affinities and topology spread constraints.
//!
//! Follows Kubernetes 1.34, `pkg/apis/core/validation/validation.go`.

use super::{Validator, formats, repeated};
use foldhash::{HashMap, HashSet};
use slotwise_document::conform::one_of;
use slotwise_document::{Change, Code, YamlNode, words};
use slotwise_engine::scheduling::taint_toleration::decimal_integer;

fn keys(map: &YamlNode) -> impl Iterator<Item = &str> {
    map.entries().iter().map(|entry| entry.key.as_str())
}

/// Counts how often each name occurs.
fn count_names<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::default();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

impl Validator<'_> {
    pub(super) fn check_toleration(&mut self, node: &YamlNode) {
        let operator = node.get("operator");
        let exists = operator.text() == "Exists";
        if node.get("key").is_unset() && !exists {
            let message = "A toleration without a `key` must have `operator: Exists`.";
            let finding = Code::InvalidValue.at(operator.span.or(node.span), message);
            self.add(finding.help(
                "Set `key` to the taint's key, or set `operator: Exists` to tolerate every taint.",
            ));
        }
        if exists {
            self.forbid(node, "value", "with `operator: Exists`");
        } else if matches!(operator.text(), "Gt" | "Lt") {
            self.check_toleration_bound(node);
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
                    .help("Only a `NoExecute` taint evicts a pod. Set that effect, or remove `tolerationSeconds`.")
                    .fix("Remove `tolerationSeconds`", remove),
            );
        }
    }

    fn check_toleration_bound(&mut self, toleration: &YamlNode) {
        self.require(toleration, toleration, "value");
        let value = toleration.get("value");
        if let Some(text) = value.non_empty()
            && decimal_integer(text).is_none()
        {
            let message = format!(
                "`{}` compares whole numbers, and {} is not one.",
                toleration.get("operator").text(),
                words::quote(text)
            );
            let finding = Code::InvalidValue.at(value.span, message);
            self.add(
                finding.help("Use a whole number in quotes, without a plus sign or leading zeros."),
            );
        }
    }

    pub(super) fn check_selector_requirement(&mut self, node: &YamlNode) {
        let (operator, values) = (node.get("operator").text(), node.get("values"));
        match operator {
            "In" | "NotIn" => self.require(node, node, "values"),
            "Exists" | "DoesNotExist" => {
                self.forbid(node, "values", &format!("with `operator: {operator}`"))
            }
            "Gt" | "Lt" => {
                self.require_one_value(node, &format!("`{operator}`"));
                self.check_integers(operator, values);
            }
            _ => {}
        }
    }

    fn check_integers(&mut self, operator: &str, values: &YamlNode) {
        for value in values.items() {
            if value.str().is_none_or(|text| text.parse::<i64>().is_ok()) {
                continue;
            }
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

    fn require_one_value(&mut self, requirement: &YamlNode, subject: &str) {
        let values = requirement.get("values");
        if values.items().len() != 1 && (values.is_list() || values.is_null()) {
            let finding = Code::InvalidValue.at(
                values.span.or(requirement.span),
                format!("{subject} takes exactly one value."),
            );
            self.add(finding.help("Put exactly one item in `values`."));
        }
    }

    /// The API server checks the format of label values in required terms, but not in preferred terms.
    pub(super) fn check_required_terms(&mut self, selector: &YamlNode) {
        for term in selector.get("nodeSelectorTerms").items() {
            for requirement in term.get("matchExpressions").items() {
                for value in requirement.get("values").items() {
                    formats::check(value, "label", self.findings);
                }
            }
        }
    }

    pub(super) fn check_match_fields(&mut self, term: &YamlNode) {
        for field in term.get("matchFields").items() {
            one_of(field.get("key"), &["metadata.name"], "key", self.findings);
            one_of(
                field.get("operator"),
                &["In", "NotIn"],
                "operator",
                self.findings,
            );
            self.require_one_value(field, "`matchFields`");
            for name in field.get("values").items() {
                formats::check(name, "subdomain", self.findings);
            }
        }
    }

    pub(super) fn check_match_label_keys(&mut self, term: &YamlNode) {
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
        let selected = count_names(
            expressions
                .map(|each| each.get("key").text())
                .chain(keys(selector.get("matchLabels"))),
        );
        let labels: HashSet<&str> = keys(self.pod.at("metadata.labels")).collect();
        let matched = count_names(listed.iter().map(YamlNode::text));
        let mismatched = count_names(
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
                &format!("The label key {} is in {place}.", words::quote(name)),
            ));
        }
    }

    pub(super) fn check_topology_spread(&mut self, constraint: &YamlNode) {
        self.check_match_label_keys(constraint);
        if constraint.get("whenUnsatisfiable").text() != "DoNotSchedule" {
            self.forbid(
                constraint,
                "minDomains",
                "unless `whenUnsatisfiable` is `DoNotSchedule`",
            );
        }
    }
}
