//! Reduces a config to the fields that `SHARED_CONFIG_FIELDS` allows, so that every user may see the
//! result.

use crate::admission;
use crate::admission::{FIELDS, WITHHELD_ERROR, plugins};
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::schema::Schema;
use slotwise_document::{Finding, Findings, NULL, Origin, Source, Span, Value, YamlNode, emit};
use slotwise_privacy::{SHARED_CONFIG_FIELDS, WITHHELD, private_from};
use std::sync::LazyLock;

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::new(&[FIELDS, SHARED_CONFIG_FIELDS]));

const CONTAINER_LISTS: [&str; 4] = [
    "containers",
    "initContainers",
    "extra_containers",
    "init_containers",
];

/// A copy of `config` with only the fields that this section of `SHARED_CONFIG_FIELDS` allows.
pub(super) fn reduce(config: &YamlNode, section: &'static str) -> YamlNode {
    let reader = Reader {
        schema: &SCHEMA,
        name: "",
        unknown: Unknown::Dropped,
        folds_case: false,
    };
    let mut kept = reader.conform(config, section, &mut Findings::default());
    drop_unread_annotations(&mut kept);
    kept
}

const HEADER: &str =
    "# Only the fields that scheduling reads. Do not use this in place of the real config.\n";

/// The reduced config as YAML, under a one-line comment.
pub(super) fn yaml(config: &YamlNode, section: &'static str) -> String {
    format!("{HEADER}{}", emit::yaml(&reduce(config, section)))
}

/// Whether the text is a reduced config, as a server or a snapshot has it.
pub fn is_reduced(text: &str) -> bool {
    text.starts_with(HEADER)
}

/// The spans of the pod's errors that disappear when the pod is reduced.
pub(super) fn private_errors(pod: &YamlNode) -> Vec<Span> {
    let errors = |pod: &YamlNode| {
        let mut findings = Findings::default();
        admission::check(pod, "Pod", &mut findings);
        let errors = findings.into_iter().filter(Finding::is_error);
        errors
            .map(|error| (error.span, error.code))
            .collect::<Vec<_>>()
    };
    let kept = errors(&reduce(pod, "SharedPod"));
    let lost = errors(pod)
        .into_iter()
        .filter(|error| !kept.contains(error));
    lost.map(|(span, _)| span).collect()
}

/// Marks the container that holds a private error with an invalid `restartPolicy`, so that the
/// reduced container is still invalid. Returns false if no container holds the error.
pub(super) fn mark_container(config: &mut YamlNode, error: Span) -> bool {
    let mut is_marked = false;
    if let Value::Map(entries) = &mut config.value {
        for list in entries {
            if !CONTAINER_LISTS.contains(&list.key.as_str()) {
                continue;
            }
            list.value.change_children(&mut |container| {
                if error.is_written() && container.is_map() && container.span.contains(error) {
                    container.set("restartPolicy", WITHHELD_ERROR.into());
                    is_marked = true;
                }
            });
        }
    }
    config.change_children(&mut |child| is_marked |= mark_container(child, error));
    is_marked
}

fn drop_unread_annotations(node: &mut YamlNode) {
    let Value::Map(entries) = &mut node.value else {
        return node.change_children(&mut drop_unread_annotations);
    };
    for entry in entries {
        match (entry.key.as_str(), &mut entry.value.value) {
            ("annotations" | "extra_annotations", Value::Map(annotations)) => {
                annotations.retain(|annotation| plugins::reads_annotation(&annotation.key))
            }
            _ => drop_unread_annotations(&mut entry.value),
        }
    }
}

/// Masks each private value that the checked file gives to a pod.
pub fn mask_task_values(pod: &mut YamlNode) {
    mask_below(pod, &mut Vec::new());
}

fn mask_below<'a>(node: &'a mut YamlNode, path: &mut Vec<&'a str>) {
    if node.span.origin == Origin::Task
        && node
            .scalar()
            .is_some_and(|value| private_from(path, &value).is_some())
    {
        node.value = Value::Str(WITHHELD.to_owned());
    }
    match &mut node.value {
        Value::Map(entries) => {
            for entry in entries {
                path.push(&entry.key);
                mask_below(&mut entry.value, path);
                path.pop();
            }
        }
        Value::List(items) => {
            for item in items {
                mask_below(item, path);
            }
        }
        _ => {}
    }
}

/// Masks each value of a merged pod that comes from the config and that the reduced config leaves
/// out.
pub fn mask_config_values(pod: &mut YamlNode) {
    let (allowed, mut private) = (reduce(pod, "SharedPod"), Vec::new());
    let mut hide = |node: &mut YamlNode, allowed: &YamlNode| {
        if node.span.origin == Origin::Config && node != allowed {
            private.push(std::mem::replace(
                &mut node.value,
                Value::Str(WITHHELD.to_owned()),
            ));
        }
    };
    change_values(pod, &allowed, &mut hide);
    // The platform copies some private values, such as the image, to other fields of the pod.
    change_values(pod, &allowed, &mut |node, allowed| {
        if node.span.origin != Origin::Task && node != allowed && private.contains(&node.value) {
            node.value = Value::Str(WITHHELD.to_owned());
        }
    });
}

/// Withholds each quotation of a message that is a value of the config, unless the reduced config has the value too.
pub(super) fn without_private_quotations(message: &str, config: &Source, reduced: &str) -> String {
    let mut pieces: Vec<&str> = message.split('`').collect();
    for quotation in pieces.iter_mut().skip(1).step_by(2) {
        let mut documents = config.documents.iter().chain(&config.embedded);
        if !reduced.contains(quotation.trim_end_matches('…'))
            && documents.any(|document| has_value(document, quotation))
        {
            *quotation = WITHHELD;
        }
    }
    pieces.join("`")
}

/// A long quotation ends in `…`, and is only the start of its value.
fn has_value(node: &YamlNode, quotation: &str) -> bool {
    let is_quoted = |text: &str| match quotation.strip_suffix('…') {
        Some(start) => text.starts_with(start),
        None => text == quotation,
    };
    let entries = node.entries().iter().map(|entry| &entry.value);
    node.str().is_some_and(is_quoted)
        || node
            .items()
            .iter()
            .chain(entries)
            .any(|child| has_value(child, quotation))
}

/// Masks each string and number of `node` that appears nowhere in `public`.
pub fn mask_all_but(node: &mut YamlNode, mut public: YamlNode) {
    let mut allowed = Vec::new();
    change_values(&mut public, &NULL, &mut |leaf, _| {
        allowed.push(leaf.value.clone())
    });
    change_values(node, &NULL, &mut |leaf, _| {
        if !allowed.contains(&leaf.value) {
            leaf.value = Value::Str(WITHHELD.to_owned());
        }
    });
}

/// Calls `change` on each string and number of `node`, with the value at the same path in `other`.
fn change_values(
    node: &mut YamlNode,
    other: &YamlNode,
    change: &mut dyn FnMut(&mut YamlNode, &YamlNode),
) {
    match &mut node.value {
        Value::Map(entries) => {
            for entry in entries {
                change_values(&mut entry.value, other.get(&entry.key), change);
            }
        }
        Value::List(items) => {
            let others = other.items().iter().chain(std::iter::repeat(&NULL));
            for (item, other) in items.iter_mut().zip(others) {
                change_values(item, other, change);
            }
        }
        Value::Null | Value::Bool(_) => {}
        _ => change(node, other),
    }
}
