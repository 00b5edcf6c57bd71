//! The Priority admission plugin, which sets a pod's priority and preemption policy from its
//! PriorityClass, or from the cluster's default class.
//!
//! Follows Kubernetes 1.34, `plugin/pkg/admission/priority/admission.go`.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::{PlatformPriorityClass, Template};
use slotwise_cluster::Kind;
use slotwise_cluster::stores::Lookup;
use slotwise_cluster::stores::admission::PriorityClass;
use slotwise_document::words::quote;
use slotwise_document::{Code, YamlNode, words};

/// The PriorityClasses that the API server creates itself, with their values.
pub const CRITICAL_CLASSES: [(&str, i64); 2] = [
    ("system-node-critical", 2_000_001_000),
    ("system-cluster-critical", 2_000_000_000),
];

struct ResolvedPriority {
    class: String,
    value: i64,
    never_preempts: bool,
}

impl ResolvedPriority {
    fn of(class: &PriorityClass) -> ResolvedPriority {
        ResolvedPriority {
            class: class.metadata.name.clone(),
            value: class.value,
            never_preempts: class.preemption_policy == "Never",
        }
    }
}

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let class_name = template.spec().get("priorityClassName");
    let resolved = if class_name.is_unset() {
        let defaults = admission
            .destination
            .lister
            .all::<PriorityClass>()
            .filter(|class| class.is_default);
        defaults
            .min_by_key(|class| class.value)
            .map(ResolvedPriority::of)
    } else if let Some(platform_priority) = template.platform_priority_class {
        Some(platform_class(
            class_name.text(),
            platform_priority,
            admission,
        ))
    } else {
        look_up_class(class_name, admission)
    };
    let Some(resolved) = resolved else {
        if class_name.is_unset() {
            check_without_class(template.spec(), admission);
        }
        return;
    };

    let policy = if resolved.never_preempts {
        "Never"
    } else {
        "PreemptLowerPriority"
    };
    let from_class: [(&str, YamlNode); 3] = [
        ("priorityClassName", resolved.class.as_str().into()),
        ("priority", resolved.value.into()),
        ("preemptionPolicy", policy.into()),
    ];
    for (key, value) in from_class {
        let written = template.spec().get(key);
        if written.is_null() || written.str() == Some("") {
            template.pod.set_at(&["spec", key], value);
        } else if written.scalar() != value.scalar() {
            let class_value = quote(&value.scalar().unwrap_or_default());
            let message = format!(
                "PriorityClass {} sets `{key}` to {class_value}, but the pod sets a different value.",
                quote(&resolved.class)
            );
            let finding = Code::ClusterConflict.at(written.span, message);
            admission
                .findings
                .add(finding.help(format!("Remove `{key}`.")).removable());
        }
    }
}

fn platform_class(
    class: &str,
    platform_priority: PlatformPriorityClass,
    admission: &mut Admission<'_>,
) -> ResolvedPriority {
    let resolved = |value, never_preempts| ResolvedPriority {
        class: class.to_owned(),
        value,
        never_preempts,
    };
    let value = match platform_priority {
        PlatformPriorityClass::Made { value, preempts } => return resolved(value, !preempts),
        PlatformPriorityClass::Installed { value } => value,
    };
    match admission.destination.lister.get::<PriorityClass>("", class) {
        Lookup::Found(found) => return ResolvedPriority::of(found),
        Lookup::Unknown => {}
        Lookup::Missing => {
            let condition = format!("PriorityClass {} is created first", quote(class));
            let assumption = Assumption::new("not-loaded", Impact::MayNotStart, condition);
            let help = "The cluster does not have this PriorityClass. The platform's Helm chart installs it.";
            admission.assume(assumption.help(help));
        }
    }
    resolved(value, true)
}

/// Checks a pod that names no PriorityClass, in a cluster with no known default class.
fn check_without_class(spec: &YamlNode, admission: &mut Admission<'_>) {
    let fields = [
        ("priority", spec.get("priority").int().unwrap_or(0) != 0),
        (
            "preemptionPolicy",
            spec.get("preemptionPolicy").text() == "Never",
        ),
    ];
    for (key, differs_from_default) in fields {
        if !differs_from_default {
            continue;
        }
        let span = spec.key_span(key);
        let message =
            format!("`{key}` is not allowed without the `priorityClassName` that sets it.");
        let finding = Code::InvalidValue.at(span, message);
        admission
            .findings
            .add(finding.help(format!("Remove `{key}`.")).removable());
        if admission.destination.cluster.is_some()
            && !admission.destination.lister.knows::<PriorityClass>()
        {
            let condition = format!("no default PriorityClass sets the same `{key}` as the pod");
            admission.assume_unloaded(Kind::PriorityClass, &condition, Impact::MayBeAdmitted, span);
        }
    }
}

fn look_up_class(class_name: &YamlNode, admission: &mut Admission<'_>) -> Option<ResolvedPriority> {
    let (lister, name) = (admission.destination.lister, class_name.text());
    let resolved = |value, never_preempts| ResolvedPriority {
        class: name.to_owned(),
        value,
        never_preempts,
    };
    if let Some((_, value)) = CRITICAL_CLASSES.iter().find(|(class, _)| *class == name) {
        return Some(resolved(*value, false));
    }
    match lister.get::<PriorityClass>("", name) {
        Lookup::Found(class) => Some(ResolvedPriority::of(class)),
        Lookup::Missing => {
            // The system classes outrank every workload, and are meant for the cluster's own pods.
            let names: Vec<&str> = lister
                .all::<PriorityClass>()
                .map(|each| each.metadata.name.as_str())
                .filter(|name| !CRITICAL_CLASSES.iter().any(|(class, _)| class == name))
                .collect();
            let help = if names.is_empty() {
                "Remove `priorityClassName`, or ask an admin to create this class.".to_owned()
            } else {
                format!(
                    "Use an existing class, remove `priorityClassName`, or ask an admin to create this class. The cluster's PriorityClasses: {}.",
                    words::list(&names, "and")
                )
            };
            let finding = Code::UnknownClass
                .at(
                    class_name.span,
                    format!(
                        "PriorityClass {} does not exist in the cluster.",
                        quote(name)
                    ),
                )
                .help(help);
            admission
                .findings
                .add(finding.suggest(words::nearest(name, &names)));
            None
        }
        Lookup::Unknown => {
            let cluster = admission.destination.cluster?;
            let condition = format!("PriorityClass {} exists", quote(name));
            admission.assume_unloaded(
                Kind::PriorityClass,
                &condition,
                Impact::MayNotStart,
                class_name.span,
            );
            // An existing pod with the same class shows the class's value.
            let peer = cluster.pods().find(|pod| pod.priority_class == name);
            if peer.is_none() {
                let condition = format!("PriorityClass {} has the value 0", quote(name));
                admission.assume_unloaded(
                    Kind::PriorityClass,
                    &condition,
                    Impact::MayChangeWait,
                    class_name.span,
                );
            }
            peer.map(|peer| resolved(peer.priority, peer.never_preempts))
        }
    }
}
