//! Finds the chart's values in a file, and checks the values that are not part of a pod.
//!
//! Follows the chart's `jupyterhub/values.schema.yaml`, and its templates in
//! `jupyterhub/templates/scheduling/user-placeholder`.

use super::{SCHEMA, traits};
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::{Change, Code, Findings, Span, YamlNode, placeholders};

/// How deep the values may be nested, as in `values.basehub.jupyterhub`.
const MAX_NESTING: usize = 3;

/// Returns the keys that lead to the chart's values in this document, and the values.
pub(super) fn find(document: &YamlNode) -> Option<(Vec<String>, &YamlNode)> {
    let is_manifest = document.has("apiVersion") && document.has("kind");
    if is_manifest {
        return None;
    }
    find_below(document, MAX_NESTING)
}

fn find_below(node: &YamlNode, depth: usize) -> Option<(Vec<String>, &YamlNode)> {
    let hub = node.get("hub");
    let has_hub = hub.has("extraConfig")
        || hub.at("config.KubeSpawner").is_map()
        || hub.at("config.JupyterHub").is_map();
    let schedules_users = [
        "userPods",
        "userScheduler",
        "userPlaceholder",
        "podPriority",
    ]
    .iter()
    .any(|key| node.get("scheduling").has(key));
    if node.entry("singleuser").is_some() || has_hub || schedules_users {
        return Some((Vec::new(), node));
    }
    let depth = depth.checked_sub(1)?;
    for entry in node.entries() {
        if let Some((mut path, values)) = find_below(&entry.value, depth) {
            path.insert(0, entry.key.clone());
            return Some((path, values));
        }
    }
    None
}

/// Several documents are merged in order, as Helm merges several files.
pub(super) fn read(
    objects: &[&YamlNode],
    findings: &mut Findings,
) -> Option<(Vec<String>, YamlNode)> {
    let mut found = objects.iter().filter_map(|object| find(object));
    let (path, first) = found.next()?;
    let mut merged = first.clone();
    for (_, later) in found {
        merge(&mut merged, later);
    }
    let reader = Reader {
        schema: &SCHEMA,
        name: "KubeSpawner",
        unknown: Unknown::Refused,
        folds_case: false,
    };
    traits::rename_deprecated(&mut merged);
    // The conformed copy is not used: it has no unknown keys, and some of those make a spawn fail.
    reader.conform(&merged, "HubValues", findings);
    let affects_scheduling =
        |key: &str| matches!(key, "nodeSelector" | "extraResource" | "cpu" | "memory");
    placeholders::scan_where(merged.get("singleuser"), &affects_scheduling, findings);
    Some((path, merged))
}

fn merge(base: &mut YamlNode, later: &YamlNode) {
    for entry in later.entries() {
        base.change(&[&entry.key], &mut |own| {
            if own.is_map() && entry.value.is_map() {
                merge(own, &entry.value);
            } else {
                *own = entry.value.clone();
            }
        });
    }
}

/// The span of the custom Python that the hub runs, in `extraConfig` or in an extra config file.
pub(super) fn python(values: &YamlNode) -> Option<Span> {
    let hub = values.get("hub");
    let extra = hub.get("extraConfig");
    let has_snippet = extra.entries().iter().any(|entry| !entry.value.is_unset());
    if extra.non_empty().is_some() || has_snippet {
        return Some(hub.key_span("extraConfig"));
    }
    for file in hub.get("extraFiles").entries() {
        if file
            .value
            .get("mountPath")
            .text()
            .contains("jupyterhub_config.d")
        {
            return Some(file.key_span);
        }
    }
    None
}

pub(super) fn check(values: &YamlNode, python: Option<Span>, findings: &mut Findings) {
    if let Some(span) = python {
        let message = "The hub runs custom Python, which may change pods or add profiles.";
        let finding = Code::NotModelled.at(span, message);
        findings.add(finding.help(
            "Slotwise does not run Python. Every count and verdict assumes that the \
             code changes no pod and adds no profile.",
        ));
    }
    let scheduling = values.get("scheduling");
    let (placeholder, priority) = (
        scheduling.get("userPlaceholder"),
        scheduling.get("podPriority"),
    );
    let replicas = placeholder.get("replicas");
    if replicas.int() <= Some(0) || placeholder.get("enabled").is_false() {
        return;
    }
    let priority_of = |key, default| priority.get(key).int().unwrap_or(default);
    let message = "A user's pod cannot preempt these placeholder pods, because they do \
         not have a lower priority.";
    let finding = Code::PlaceholdersStay.at(replicas.span, message);
    if !priority.get("enabled").is_true() {
        let change = Change::set(scheduling.span, &["podPriority", "enabled"], true.into());
        let finding = finding.help(
            "Placeholder pods get a lower priority only when \
             `scheduling.podPriority.enabled` is true.",
        );
        findings.add(finding.fix("Set `podPriority.enabled` to true", change));
    } else if priority_of("userPlaceholderPriority", -10) >= priority_of("defaultPriority", 0) {
        findings.add(finding.help("Set `userPlaceholderPriority` below `defaultPriority`."));
    }
}
