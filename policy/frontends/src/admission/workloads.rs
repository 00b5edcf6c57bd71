//! Validation of object names, and of the built-in controllers' specs.
//!
//! Follows Kubernetes 1.34, `pkg/apis/apps/validation/validation.go` and
//! `pkg/apis/batch/validation/validation.go`.

use super::{Validator, formats};
use slotwise_cluster::constraints::LabelSelector;
use slotwise_document::conform::{missing, one_of};
use slotwise_document::{Change, Code, Entry, Finding, Findings, Mistake, YamlNode};
use slotwise_engine::scheduling::selectors::selects;

const MAX_INDEXED_PARALLELISM: i64 = 100_000;

/// Reports a `metadata.name` that is longer than `longest`.
pub fn name_too_long(name: &YamlNode, longest: usize) -> Finding {
    let message = format!(
        "`metadata.name` has {} characters, but at most {longest} are allowed.",
        name.text().len()
    );
    Code::InvalidValue
        .at(name.span, message)
        .help("Shorten the name.")
}

/// Checks the name and namespace of a top-level object.
pub fn check_name(object: &YamlNode, findings: &mut Findings) {
    let metadata = object.get("metadata");
    let (name, prefix) = (metadata.get("name"), metadata.get("generateName"));
    // The names of these kinds become label values on their pods.
    let longest = match object.get("kind").text() {
        "CronJob" => 52,
        "Job" if !object.at("spec.manualSelector").is_true() => 63,
        "StatefulSet" => 63,
        _ => usize::MAX,
    };
    if name.text().len() > longest {
        findings.add(name_too_long(name, longest));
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

impl Validator<'_> {
    pub(super) fn check_job(&mut self, spec: &YamlNode) {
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
                "A Job's pods cannot have `restartPolicy: Always`.",
            );
            self.add(
                finding
                    .help("Use `Never` or `OnFailure`.")
                    .suggest(Some("Never")),
            );
        }
        self.check_indexes(spec);
        if spec.has("podFailurePolicy") {
            for (value, key, needed) in [
                (pod.get("restartPolicy"), "restartPolicy", "Never"),
                (
                    spec.get("podReplacementPolicy"),
                    "podReplacementPolicy",
                    "Failed",
                ),
            ] {
                if !value.is_unset() && value.text() != needed {
                    let message =
                        format!("A Job with a `podFailurePolicy` needs `{key}: {needed}`.");
                    let finding = Code::InvalidValue.at(spec.key_span("podFailurePolicy"), message);
                    self.add(finding.help(format!("Set `{key}` to `{needed}`.")));
                }
            }
        }
    }

    fn check_indexes(&mut self, spec: &YamlNode) {
        if spec.get("completionMode").text() != "Indexed" {
            for key in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
                self.forbid(spec, key, "unless `completionMode` is `Indexed`");
            }
            return;
        }
        let (parallelism, completions) = (spec.get("parallelism"), spec.get("completions"));
        if let (Some(pods), true) = (parallelism.int(), completions.is_null()) {
            let add = Change::set(spec.span, &["completions"], pods.into());
            let finding = missing(spec, "completions").help(
                "An `Indexed` Job with `parallelism` needs `completions`. A JobSet's Jobs are `Indexed` by default.",
            );
            self.add(finding.fix(format!("Add `completions: {pods}`"), add));
        }
        if parallelism.int() > Some(MAX_INDEXED_PARALLELISM) {
            let message = format!(
                "The `parallelism` of an `Indexed` Job must be at most {MAX_INDEXED_PARALLELISM}."
            );
            let finding = Code::InvalidValue.at(parallelism.span, message);
            self.add(finding.help("Lower the number of pods."));
        }
        let (failed, total) = (spec.get("maxFailedIndexes"), completions.int().unwrap_or(1));
        if !spec.has("backoffLimitPerIndex") {
            self.forbid(spec, "maxFailedIndexes", "without `backoffLimitPerIndex`");
        } else if failed.int() > Some(total) {
            let message =
                format!("`maxFailedIndexes` must not be greater than `completions` ({total}).");
            let finding = Code::InvalidValue.at(failed.span, message);
            self.add(finding.help("Lower `maxFailedIndexes`."));
        }
    }

    pub(super) fn check_deployment(&mut self, spec: &YamlNode) {
        self.check_replicated_pods(spec);
        let (ready, deadline) = (
            spec.get("minReadySeconds"),
            spec.get("progressDeadlineSeconds"),
        );
        let deadline_seconds = deadline.int().unwrap_or(600);
        let ready_seconds = ready.int().unwrap_or(0);
        if deadline_seconds <= ready_seconds {
            let message = format!(
                "`progressDeadlineSeconds` ({deadline_seconds}) must be greater than `minReadySeconds` ({ready_seconds})."
            );
            self.add(
                Code::InvalidValue
                    .at(deadline.span.or(ready.span), message)
                    .help("Raise `progressDeadlineSeconds`. The default is 600."),
            );
        }
    }

    pub(super) fn check_replicated_pods(&mut self, spec: &YamlNode) {
        let (selector, pod) = (spec.get("selector"), spec.at("template.spec"));
        if matches!(pod.get("restartPolicy").text(), "Never" | "OnFailure") {
            one_of(
                pod.get("restartPolicy"),
                &["Always"],
                "restartPolicy",
                self.findings,
            );
        }
        self.forbid(
            pod,
            "activeDeadlineSeconds",
            "in the pods of a Deployment, ReplicaSet, StatefulSet or DaemonSet",
        );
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
            let mut finding = Code::InvalidValue.at(
                selector.span,
                "The `selector` must match the labels of the pod template.",
            );
            let written = spec.at("template.metadata.labels");
            let contradicts = |wanted: &Entry| {
                written.has(&wanted.key) && *written.get(&wanted.key) != wanted.value
            };
            if !selector
                .get("matchLabels")
                .entries()
                .iter()
                .any(contradicts)
            {
                finding = finding.because(Mistake::MissingLabels);
            }
            self.add(finding.help(
                "Give `selector.matchLabels` and `template.metadata.labels` the same entries.",
            ));
        }
    }
}
