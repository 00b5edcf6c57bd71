//! The topology annotations that Kueue's webhooks refuse.
//!
//! Follows Kueue 0.19.2, `pkg/controller/jobframework/tas_validation.go`.

use super::pod_set::parse_bool;
use super::roles::Role;
use super::webhook::{positive, refusal};
use crate::admission::formats;
use crate::submission::Template;
use slotwise_cluster::stores::queued_workloads::SliceLayer;
use slotwise_document::words::quote;
use slotwise_document::{Findings, YamlNode};

const REQUIRED: &str = "kueue.x-k8s.io/podset-required-topology";
const PREFERRED: &str = "kueue.x-k8s.io/podset-preferred-topology";
const UNCONSTRAINED: &str = "kueue.x-k8s.io/podset-unconstrained-topology";
const GROUP: &str = "kueue.x-k8s.io/podset-group-name";
const SLICE_LEVEL: &str = "kueue.x-k8s.io/podset-slice-required-topology";
const SLICE_SIZE: &str = "kueue.x-k8s.io/podset-slice-size";
const SLICE_LAYERS: &str = "kueue.x-k8s.io/podset-slice-required-topology-constraints";

const CONFLICTS: [(&str, &str); 8] = [
    (REQUIRED, PREFERRED),
    (REQUIRED, UNCONSTRAINED),
    (PREFERRED, UNCONSTRAINED),
    (SLICE_LEVEL, GROUP),
    (SLICE_SIZE, GROUP),
    (SLICE_LAYERS, GROUP),
    (SLICE_LAYERS, SLICE_LEVEL),
    (SLICE_LAYERS, SLICE_SIZE),
];

fn annotation<'t>(template: &'t Template, key: &str) -> &'t YamlNode {
    template.pod.at("metadata.annotations").get(key)
}

/// `count` is the size of the pod set, if the webhook compares a slice with that size.
pub fn check_template(template: &Template, count: Option<i64>, findings: &mut Findings) {
    let get = |key| annotation(template, key);
    let has = |key| !get(key).is_null();
    for key in [REQUIRED, PREFERRED, SLICE_LEVEL] {
        if has(key) {
            formats::check(get(key), "qualified", findings);
        }
    }
    for (first, second) in CONFLICTS {
        if has(first) && has(second) {
            let message = format!("Kueue does not allow `{second}` together with `{first}`.");
            findings.add(
                refusal(
                    get(second).span,
                    message,
                    "Remove one of the two annotations.",
                )
                .removable(),
            );
        }
    }
    for (present, needed) in [(SLICE_LEVEL, SLICE_SIZE), (SLICE_SIZE, SLICE_LEVEL)] {
        if has(present) && !has(needed) {
            let message = format!("Kueue requires `{needed}` together with `{present}`.");
            findings.add(refusal(
                get(present).span,
                message,
                "Set both annotations, or remove both.",
            ));
        }
    }
    let mut require = |key: &'static str, holds: bool, rule: &str| {
        if has(key) && !holds {
            let message = format!("Kueue requires `{key}` to {rule}.");
            findings.add(refusal(
                get(key).span,
                message,
                "Correct the annotation, or remove it.",
            ));
        }
    };
    require(
        UNCONSTRAINED,
        parse_bool(get(UNCONSTRAINED).text()).is_some(),
        "be \"true\" or \"false\"",
    );
    require(
        GROUP,
        get(GROUP).text().parse::<u64>().is_err(),
        "be a name, and not a number",
    );
    require(
        GROUP,
        has(REQUIRED) || has(PREFERRED),
        "come with a required or a preferred topology",
    );
    let size = positive(get(SLICE_SIZE));
    require(SLICE_SIZE, size.is_some(), "be a whole number above 0");
    let layers: Vec<SliceLayer> =
        slotwise_json::read(get(SLICE_LAYERS).text().as_bytes()).unwrap_or_default();
    require(
        SLICE_LAYERS,
        are_nested(&layers),
        "be a JSON list of 1 to 3 layers, each with its own `topology`, and with a `size` that divides the size before it",
    );
    if let Some(count) = count {
        let rule = format!("ask for slices that are no larger than the pod set ({count})");
        require(SLICE_SIZE, size.is_none_or(|size| size <= count), &rule);
        require(
            SLICE_LAYERS,
            layers.first().is_none_or(|it| it.size <= count),
            &rule,
        );
    }
}

fn are_nested(layers: &[SliceLayer]) -> bool {
    let is_valid = |(position, layer): (usize, &SliceLayer)| {
        let mut outer = layers.iter().take(position);
        layer.size > 0
            && formats::is_qualified(&layer.level)
            && outer.all(|it| it.level != layer.level && it.size % layer.size == 0)
    };
    (1..=3).contains(&layers.len()) && layers.iter().enumerate().all(is_valid)
}

/// For an elastic Job.
pub fn forbid_levels(template: &Template, findings: &mut Findings) {
    for key in [REQUIRED, PREFERRED] {
        let level = annotation(template, key);
        if !level.is_null() {
            let message = format!("Kueue does not allow `{key}` on an elastic job.");
            findings.add(refusal(level.span, message, "Remove the annotation.").removable());
        }
    }
}

/// Follows `ValidatePodSetGroupingTopology`.
pub fn check_groups(roles: &[Role], findings: &mut Findings) {
    for role in roles {
        let name = annotation(&role.template, GROUP);
        if name.is_unset() {
            continue;
        }
        let is_member = |other: &&Role| annotation(&other.template, GROUP).text() == name.text();
        let members: Vec<&Role> = roles.iter().filter(is_member).collect();
        let levels = |role: &Role| {
            [REQUIRED, PREFERRED].map(|key| annotation(&role.template, key).text().to_owned())
        };
        let rule = match members.as_slice() {
            [first, second] if first.count != 1 && second.count != 1 => {
                "have a pod set with exactly 1 pod".to_owned()
            }
            [first, second] if levels(first) != levels(second) => {
                "ask for the same topology in both pod sets".to_owned()
            }
            [_, _] => continue,
            _ => format!("have exactly 2 pod sets, but it has {}", members.len()),
        };
        let message = format!(
            "Kueue requires the pod set group {} to {rule}.",
            quote(name.text())
        );
        findings.add(refusal(
            name.span,
            message,
            "A group is one leader and its workers, with the same topology annotation.",
        ));
    }
}
