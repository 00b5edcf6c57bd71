//! What controllers that stamp out a pod template have in common.

use crate::submission::{Places, PodSet, Strategy, Template, Update, empty_pod};
use slotwise_document::{Span, YamlNode};
use slotwise_engine::placement::rollout::OldPods;

/// Stands for a hash or a UID that a controller puts in a label. No running pod has it.
pub const NEW_REVISION: &str = "new-revision";

/// The pods of a `spec` that holds a `template`, and their number under `count_key`.
pub fn pod_set(object: &YamlNode, spec: &YamlNode, count_key: &str) -> PodSet {
    pod_set_under(object, spec, "template", spec.get(count_key))
}

/// The same for a template under any key of `holder`. Without a count, there is one pod.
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
        places: Places {
            size: count.span.or(holder.key_span(key)).or(object.span),
            count: count.span,
            root: holder.span,
            spec_path: vec![key, "spec"],
        },
        ..PodSet::default()
    }
}

/// The running pods that a label selector picks, of those that are named after the object.
pub fn old_pods(object: &YamlNode, selector: &YamlNode) -> OldPods {
    OldPods::Selected {
        selector: slotwise_json::read(selector.to_json().as_bytes()).unwrap_or_default(),
        prefix: format!("{}-", object.at("metadata.name").text()),
    }
}

pub fn labelled(label: &'static str, value: &str) -> OldPods {
    OldPods::Labelled {
        label,
        value: value.to_owned(),
    }
}

/// A job's pods, which have its name under `label`, are not replaced when it is applied again.
pub fn runs_once(job: &YamlNode, label: &'static str) -> Update {
    Update {
        old: labelled(label, job.at("metadata.name").text()),
        strategy: Strategy::OnDelete(job.at("metadata.name").span),
    }
}

/// Where a flag such as `suspend` is set.
pub fn if_true(flag: &YamlNode) -> Option<Span> {
    flag.is_true().then_some(flag.span)
}

/// A number, or a percentage of `whole` that is rounded down. `None` if it is not written.
pub fn share(value: &YamlNode, whole: i64) -> Option<i64> {
    let percent = || value.text().strip_suffix('%')?.parse::<i64>().ok();
    value
        .int()
        .or_else(|| Some(whole.saturating_mul(percent()?) / 100))
}
