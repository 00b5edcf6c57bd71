//! Finds the chart's values in a file, and checks those that are no part of a pod.

use super::{SCHEMA, traits};
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::{Change, Code, Entry, Findings, Span, YamlNode, placeholders};

/// As in `basehub.jupyterhub`, under a tool's `values`.
const MAX_NESTING: usize = 3;

/// The keys that lead to the values, and the values.
pub fn find(document: &YamlNode) -> Option<(Vec<String>, &YamlNode)> {
    let is_manifest = document.has("apiVersion") && document.has("kind");
    (!is_manifest).then(|| below(document, MAX_NESTING))?
}

fn below(node: &YamlNode, depth: usize) -> Option<(Vec<String>, &YamlNode)> {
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
    node.entries().iter().find_map(|entry| {
        let (mut path, values) = below(&entry.value, depth)?;
        path.insert(0, entry.key.clone());
        Some((path, values))
    })
}

/// Several documents are merged in order, as Helm merges several files.
pub fn read(objects: &[&YamlNode], findings: &mut Findings) -> Option<(Vec<String>, YamlNode)> {
    let mut found = objects.iter().filter_map(|object| find(object));
    let (path, first) = found.next()?;
    let mut merged = first.clone();
    found.for_each(|(_, later)| merge(&mut merged, later));
    let reader = Reader {
        schema: &SCHEMA,
        name: "KubeSpawner",
        unknown: Unknown::Refused,
        folds_case: false,
    };
    // Only for its findings. An unknown key stays, since KubeSpawner fails on some.
    traits::respell(&mut merged);
    reader.conform(&merged, "HubValues", findings);
    let places = |key: &str| matches!(key, "nodeSelector" | "extraResource" | "cpu" | "memory");
    placeholders::scan_where(merged.get("singleuser"), &places, findings);
    Some((path, merged))
}

fn merge(base: &mut YamlNode, later: &YamlNode) {
    for entry in later.entries() {
        base.change(
            &[&entry.key],
            &mut |own| match own.is_map() && entry.value.is_map() {
                true => merge(own, &entry.value),
                false => *own = entry.value.clone(),
            },
        );
    }
}

pub fn python(values: &YamlNode) -> Option<Span> {
    let hub = values.get("hub");
    let extra = hub.get("extraConfig");
    let is_config = |file: &&Entry| {
        file.value
            .get("mountPath")
            .text()
            .contains("jupyterhub_config.d")
    };
    let file = hub.get("extraFiles").entries().iter().find(is_config);
    let has_code =
        extra.non_empty().is_some() || extra.entries().iter().any(|each| !each.value.is_unset());
    has_code
        .then(|| hub.key_span("extraConfig"))
        .or(file.map(|file| file.key_span))
}

pub fn check(values: &YamlNode, python: Option<Span>, findings: &mut Findings) {
    if let Some(span) = python {
        let message =
            "The hub runs Python that Slotwise does not, and it may change pods or add profiles.";
        let finding = Code::NotModelled.at(span, message);
        findings.add(finding.help("Each count and verdict assumes that it does neither."));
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
    let rank = |key, default| priority.get(key).int().unwrap_or(default);
    let message = "These placeholders never give way to a user, since their priority is no lower.";
    let finding = Code::PlaceholdersStay.at(replicas.span, message);
    if !priority.get("enabled").is_true() {
        let change = Change::set(scheduling.span, &["podPriority", "enabled"], true.into());
        let finding = finding.help("They get a lower one only with `podPriority`.");
        findings.add(finding.fix("Enable `podPriority`", change));
    } else if rank("userPlaceholderPriority", -10) >= rank("defaultPriority", 0) {
        findings.add(finding.help("Set `userPlaceholderPriority` below `defaultPriority`."));
    }
}
