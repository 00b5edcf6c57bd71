//! Helpers for controllers that create pods from a pod template.

use crate::submission::{PodSet, PodSetSpans, Strategy, Template, Update, empty_pod};
use crate::workloads::SCHEMA;
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::{Findings, Span, YamlNode};
use slotwise_engine::placement::rollout::OldPods;

/// A placeholder for a hash or UID that a controller puts in a label. No running pod has this value.
pub const NEW_REVISION: &str = "new-revision";

/// Builds the pod set of a `spec` that has a `template`, and a number of replicas under `count_key`.
pub fn pod_set(object: &YamlNode, spec: &YamlNode, count_key: &str) -> PodSet {
    pod_set_under(object, spec, "template", spec.get(count_key))
}

/// Builds a pod set from the template under `key` in `holder`. If `count` is null, the set has one pod.
pub fn pod_set_under(
    object: &YamlNode,
    holder: &YamlNode,
    key: &'static str,
    count: &YamlNode,
) -> PodSet {
    let mut pod = empty_pod();
    for entry in holder.get(key).entries() {
        if entry.value.is_map() {
            pod.set(&entry.key, entry.value.clone());
        }
    }
    PodSet {
        template: Template {
            pod,
            namespace: object.at("metadata.namespace").text().to_owned(),
            namespace_span: object.at("metadata.namespace").span,
            is_recreated: true,
            ..Template::default()
        },
        count: count.int().unwrap_or(1).max(0),
        places: PodSetSpans {
            size: count.span.or(holder.key_span(key)).or(object.span),
            count: count.span,
            root: holder.span,
            spec_path: vec![key, "spec"],
        },
        ..PodSet::default()
    }
}

/// Describes the running pods that match a label selector, and whose names start with the object's name.
pub fn pods_matching(object: &YamlNode, selector: &YamlNode) -> OldPods {
    OldPods::Selected {
        selector: slotwise_json::read(selector.to_json().as_bytes()).unwrap_or_default(),
        prefix: format!("{}-", object.at("metadata.name").text()),
    }
}

pub fn pods_with_label(label: &'static str, value: &str) -> OldPods {
    OldPods::Labelled {
        label,
        value: value.to_owned(),
    }
}

/// Applying a job again does not replace its pods. The pods have the job's name in `label`.
pub fn update_without_replacement(job: &YamlNode, label: &'static str) -> Update {
    Update {
        old: pods_with_label(label, job.at("metadata.name").text()),
        strategy: Strategy::OnDelete(job.at("metadata.name").span),
    }
}

/// Returns the place of a flag such as `suspend`, if the flag is true.
pub fn span_if_true(flag: &YamlNode) -> Option<Span> {
    flag.is_true().then_some(flag.span)
}

/// Reads a number, or a percentage of `whole` that is rounded down. Returns `None` if the value is absent.
pub fn int_or_percent(value: &YamlNode, whole: i64) -> Option<i64> {
    let percent = || value.text().strip_suffix('%')?.parse::<i64>().ok();
    value
        .int()
        .or_else(|| Some(whole.saturating_mul(percent()?) / 100))
}

/// Checks a value as the type `kind`, for an operator that ignores the keys that it does not know.
pub fn conform_leniently(
    value: &YamlNode,
    kind: &'static str,
    findings: &mut Findings,
) -> YamlNode {
    let reader = Reader {
        schema: &SCHEMA,
        name: "Kubernetes",
        unknown: Unknown::Ignored,
        folds_case: false,
    };
    reader.conform(value, kind, findings)
}
