//! Object names, and the controllers that stamp out pods.

use super::{Check, formats};
use slotwise_cluster::constraints::LabelSelector;
use slotwise_document::conform::{missing, one_of};
use slotwise_document::{Change, Code, Findings, YamlNode};
use slotwise_engine::scheduling::selectors::selects;

/// The name and namespace of a top-level object.
pub fn check_name(object: &YamlNode, findings: &mut Findings) {
    let metadata = object.get("metadata");
    let (name, prefix) = (metadata.get("name"), metadata.get("generateName"));
    // These names go into their pods' labels.
    let longest = match object.get("kind").text() {
        "CronJob" => 52,
        "Job" if !object.at("spec.manualSelector").is_true() => 63,
        "StatefulSet" => 63,
        _ => usize::MAX,
    };
    if name.text().len() > longest {
        let finding = Code::InvalidValue.at(
            name.span,
            format!("This name can have at most {longest} characters."),
        );
        findings.add(finding.help("Shorten it."));
    } else if !name.is_unset() {
        formats::check(
            name,
            if object.get("kind").text() == "StatefulSet" {
                "dns-label"
            } else {
                "subdomain"
            },
            findings,
        );
    } else if let Some(text) = prefix.non_empty() {
        formats::check(
            &YamlNode::from(&*format!("{text}x")).with_span(slotwise_document::Span {
                editable: false,
                ..prefix.span
            }),
            "subdomain",
            findings,
        );
    } else {
        findings.add(if metadata.is_map() {
            missing(metadata, "name")
        } else {
            missing(object, "metadata")
        });
    }
    if !metadata.get("namespace").is_unset() {
        formats::check(metadata.get("namespace"), "dns-label", findings);
    }
}

impl Check<'_> {
    pub(super) fn job(&mut self, spec: &YamlNode) {
        let pod = spec.at("template.spec");
        if pod.is_map() && pod.get("restartPolicy").is_unset() {
            let finding = Code::MissingField
                .at(pod.span, "A Job's pods need a `restartPolicy`.")
                .help("Use `Never` or `OnFailure`.");
            self.add(finding.fix(
                "Add `restartPolicy: Never`",
                Change::set(pod.span, &["restartPolicy"], "Never".into()),
            ));
        } else if pod.get("restartPolicy").text() == "Always" {
            let finding = Code::InvalidValue.at(
                pod.get("restartPolicy").span,
                "A Job's pods must be able to end.",
            );
            self.add(
                finding
                    .help("Use `Never` or `OnFailure`.")
                    .suggest(Some("Never")),
            );
        }
        if spec.get("completionMode").text() == "Indexed" && spec.has("parallelism") {
            self.require(spec, spec, "completions");
        }
    }

    pub(super) fn deployment(&mut self, spec: &YamlNode) {
        self.replicated(spec);
        let (ready, deadline) = (
            spec.get("minReadySeconds"),
            spec.get("progressDeadlineSeconds"),
        );
        if deadline.int().unwrap_or(600) <= ready.int().unwrap_or(0) {
            let message =
                "`progressDeadlineSeconds`, 600 by default, must be above `minReadySeconds`.";
            self.add(
                Code::InvalidValue
                    .at(deadline.span.or(ready.span), message)
                    .help("Raise the deadline."),
            );
        }
    }

    pub(super) fn replicated(&mut self, spec: &YamlNode) {
        let (selector, pod) = (spec.get("selector"), spec.at("template.spec"));
        if matches!(pod.get("restartPolicy").text(), "Never" | "OnFailure") {
            one_of(
                pod.get("restartPolicy"),
                &["Always"],
                "restartPolicy",
                self.findings,
            );
        }
        self.forbid(pod, "activeDeadlineSeconds", "for replicated pods");
        if spec.at("strategy.type").text() == "Recreate" {
            self.forbid(
                spec.get("strategy"),
                "rollingUpdate",
                "with `type: Recreate`",
            );
        }
        let parsed = slotwise_json::read::<LabelSelector>(selector.to_json().as_bytes());
        let labels = slotwise_json::read(spec.at("template.metadata.labels").to_json().as_bytes());
        let (Ok(parsed), Ok(labels)) = (parsed, labels) else {
            return;
        };
        if parsed == LabelSelector::default() || !selects(Some(&parsed), &labels) {
            let finding = Code::InvalidValue.at(
                selector.span,
                "The `selector` must select the template's own labels.",
            );
            self.add(finding.help(
                "Give `selector.matchLabels` and `template.metadata.labels` the same entries.",
            ));
        }
    }
}
