//! Finds `${VAR}` and `{{ }}` placeholders that some other tool was meant to fill in.

use crate::diagnostic::Severity;
use crate::{Code, Entry, Finding, Findings, Span, Value, YamlNode};
use std::ops::Range;

/// Under these keys a shell or a program expands the text at run time.
const EXPANDED_LATER: &[&str] = &[
    "entrypoint",
    "command",
    "args",
    "startup_hook",
    "startupHook",
    "annotations",
    "environment_variables",
    "env",
    "pattern",
    "services",
    "sbatch_args",
    "pbsbatch_args",
    "managedFields",
];
/// Under these keys the value decides where a pod runs, so there is no answer without it.
const DECIDES_PLACEMENT: &[&str] = &[
    "resources",
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "node_affinity",
    "node_tolerations",
    "max_slots_per_pod",
    "maxSlotsPerPod",
    "slot_type",
    "slotType",
    "slot_resource_requests",
    "slotResourceRequests",
    "replicas",
    "parallelism",
];

pub fn find_variable(text: &str) -> Option<Range<usize>> {
    let start = text.find("${")?;
    let rest = text.get(start + 2..)?;
    let named = rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if !named {
        return None;
    }
    Some(start..start + 3 + rest.find('}')?)
}

pub fn find_template(text: &str) -> Option<Range<usize>> {
    let start = text.find("{{")?;
    Some(start..start + 2 + text.get(start..)?.find("}}")?)
}

/// Whether a text has a template that only Helm would fill in.
pub fn is_helm(text: &str) -> bool {
    let helm_words = [".Values", ".Release", ".Chart", "include \"", "template \""];
    let inside = find_template(text).and_then(|found| text.get(found.start..));
    inside.is_some_and(|inside| helm_words.iter().any(|mark| inside.contains(mark)))
}

/// The finding for a `${VAR}`. It shows only a conventional variable name, because other text may be a secret.
pub fn variable(span: Span, written: &str) -> Finding {
    let name = written
        .trim_start_matches("${")
        .split([':', '-', '}'])
        .next()
        .unwrap_or_default();
    let conventional = name
        .bytes()
        .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let name = if conventional && name.len() < 64 {
        name
    } else {
        "…"
    };
    Code::Placeholder
        .at(
            span,
            format!("`${{{name}}}` is a placeholder that has not been filled in."),
        )
        .help("Fill in the variable, for example with `envsubst`, then check the result.")
}

pub fn template(span: Span) -> Finding {
    Code::Template
        .at(span, "This `{{ }}` template has not been rendered.")
        .help("Render the file, for example with `helm template`, then check the result.")
}

pub fn scan(node: &YamlNode, findings: &mut Findings) {
    walk(node, Severity::Warning, findings);
}

/// Scans the top-level entries that `relevant` picks.
pub fn scan_where(node: &YamlNode, relevant: &dyn Fn(&str) -> bool, findings: &mut Findings) {
    for entry in node.entries().iter().filter(|entry| relevant(&entry.key)) {
        walk_entry(entry, Severity::Warning, findings);
    }
}

fn walk(node: &YamlNode, severity: Severity, findings: &mut Findings) {
    match &node.value {
        Value::Str(text) if text.contains('{') => {
            if let Some(written) = find_variable(text).and_then(|range| text.get(range)) {
                findings.add(variable(node.span, written).with_severity(severity));
            } else if find_template(text).is_some() {
                findings.add(template(node.span).with_severity(severity));
            }
        }
        Value::List(items) => {
            for item in items {
                walk(item, severity, findings);
            }
        }
        Value::Map(entries) => {
            for entry in entries {
                walk_entry(entry, severity, findings);
            }
        }
        _ => {}
    }
}

fn walk_entry(entry: &Entry, severity: Severity, findings: &mut Findings) {
    let severity = match entry.key.as_str() {
        key if EXPANDED_LATER.contains(&key) => return,
        // These keys are free-form, and the user's own code may fill in their placeholders.
        "hyperparameters" | "data" => Severity::Info,
        key if severity != Severity::Info && DECIDES_PLACEMENT.contains(&key) => Severity::Error,
        _ => severity,
    };
    walk(&entry.value, severity, findings);
}
