//! The configs on which jupyterhub-singleuser-profiles raises a Python exception, so that the spawn
//! never starts.
//!
//! Follows `load_profiles`, `merge_profiles` and `get_mem_limit` in
//! `jupyterhub_singleuser_profiles/profiles.py`, and `calc_memory` in `openshift.py`.

use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode};

/// The library concatenates or unpacks the value of each of these keys, which fails for a null.
const MERGED: [&str; 8] = [
    "images",
    "users",
    "env",
    "volumes",
    "resources",
    "services",
    "node_tolerations",
    "node_affinity",
];
const SECTIONS: [&str; 4] = ["profiles", "sizes", "gpuTypes", "ui"];

/// `cause` is a clause that reads well after "because".
fn exception(span: Span, cause: &str) -> Finding {
    Code::HubRaises.at(span, format!("JupyterHub fails because {cause}."))
}

/// Whether the key is written with no value after it.
pub(super) fn is_blank(map: &YamlNode, key: &str) -> bool {
    map.entry(key).is_some_and(|entry| entry.value.is_null())
}

fn blank_value(span: Span, key: &str) -> Finding {
    exception(span, &format!("`{key}` is blank"))
        .help(format!("Give `{key}` a value, or remove the key."))
}

fn check_blank_keys(map: &YamlNode, keys: &[&str], findings: &mut Findings) {
    for key in keys {
        if is_blank(map, key) {
            findings.add(blank_value(map.key_span(key), key).removable().safe());
        }
    }
}

/// Whether Python treats the value as true.
pub(super) fn is_truthy(value: &YamlNode) -> bool {
    !(value.is_unset() || value.is_false() || value.number() == Some(0.0))
}

/// Finds the exceptions that happen while the ConfigMaps load. They stop every spawn.
pub(super) fn in_payload(payload: &YamlNode, findings: &mut Findings) {
    if !payload.is_map() && is_truthy(payload) {
        let finding = exception(payload.span, "the YAML in this ConfigMap is not a map");
        findings.add(finding.help("Put the list under `profiles:`."));
    }
    check_blank_keys(payload, &SECTIONS, findings);
    let wrong_shape = |node: &YamlNode| {
        exception(node.span, "`profiles` is not a list of maps")
            .help("Start each profile with `- name:`.")
    };
    let profiles = payload.get("profiles");
    for profile in profiles.items() {
        if !profile.is_map() {
            findings.add(wrong_shape(profile));
        }
    }
    if !profiles.is_list() && is_truthy(profiles) {
        findings.add(wrong_shape(profiles));
    }
}

/// Finds the exceptions that stop the spawns that use this profile or size.
pub(super) fn in_layer(layer: &YamlNode, findings: &mut Findings) {
    check_blank_keys(layer, &MERGED, findings);
    for key in ["users", "images"] {
        let value = layer.get(key);
        if value.str().is_some() {
            let finding = exception(value.span, &format!("`{key}` is not a list"));
            let list = Change::Replace(value.span, YamlNode::list(vec![value.text().into()]));
            findings.add(
                finding
                    .help("Put the value in `[ ]`.")
                    .fix(format!("Make `{key}` a list"), list),
            );
        }
    }
    let name = layer.get("name");
    if name.str().is_none() && is_truthy(name) {
        let finding =
            exception(name.span, "`name` is not a string").help("Put the name in quotes.");
        findings.add(finding.suggest(name.scalar().as_deref()));
    }
}

pub(super) fn first_without_resources(
    profile: Option<&YamlNode>,
    applies_to_user: bool,
) -> Finding {
    let cause = if applies_to_user {
        "the first profile has no `resources`"
    } else {
        "the first profile is not for this user"
    };
    let span = profile.map_or(Span::NONE, |first| first.get("name").span.or(first.span));
    exception(span, cause)
        .help("Start with a profile that applies to every user and has requests and limits.")
}

/// Finds the exceptions that stop every spawn with a size. The library reads all sizes, whichever
/// size the user picks.
pub(super) fn in_size(size: &YamlNode, findings: &mut Findings) {
    let breaks_all_sizes = |span: Span, cause: &str| {
        let message = format!("JupyterHub fails whichever size a user picks, because {cause}.");
        Code::HubRaises.at(span.or(size.span), message)
    };
    let requests = size.at("resources.requests");
    if !size.has("name") {
        let finding = breaks_all_sizes(size.span, "this size has no `name`");
        findings.add(finding.help("Add a `name`."));
    }
    if let Some(key) = ["cpu", "memory"].into_iter().find(|key| !requests.has(key)) {
        let cause = format!("this size has no `resources.requests.{key}`");
        let finding = breaks_all_sizes(size.get("name").span, &cause);
        return findings.add(finding.help("Each size must request `cpu` and `memory`."));
    }
    let memory = requests.get("memory");
    let text = memory.text();
    let number = ["Ki", "Mi", "Gi", "m"]
        .iter()
        .find_map(|unit| text.strip_suffix(unit));
    if number.unwrap_or(text).parse::<f64>().is_err() {
        let amount = quote(&memory.scalar().unwrap_or_default());
        let cause = format!("it cannot read the memory request {amount}");
        let finding = breaks_all_sizes(memory.span, &cause);
        findings.add(finding.help("Write the request in `Ki`, `Mi` or `Gi`."));
    }
}

/// Finds the exceptions that happen once all layers are merged into `resources` and `gpus`.
pub(super) fn in_merged(resources: &YamlNode, gpus: &YamlNode, findings: &mut Findings) {
    let has_gpus = gpus.scalar().is_some_and(|count| count != "0");
    for (key, is_read) in [("limits", true), ("requests", has_gpus)] {
        if is_read && is_blank(resources, key) {
            findings.add(blank_value(resources.get(key).span, key));
        }
    }
    let limit = resources.at("limits.memory");
    let text = limit.text();
    let number = ["Ki", "Mi", "Gi", "Ti"]
        .iter()
        .find_map(|unit| text.strip_suffix(unit));
    if number.is_some_and(|number| number.parse::<u64>().is_err()) {
        let cause = format!("the memory limit {} is not a whole number", quote(text));
        let mut finding = exception(limit.span, &cause).help("Write the limit in a smaller unit.");
        if let Some(Ok(gibibytes)) = text.strip_suffix("Gi").map(str::parse::<f64>) {
            finding = finding.suggest(Some(&format!("{:.0}Mi", gibibytes * 1024.0)));
        }
        findings.add(finding);
    }
    if gpus
        .scalar()
        .is_some_and(|count| count.trim().parse::<i64>().is_err())
    {
        let finding = exception(gpus.span, "`gpu` is not a whole number");
        findings.add(finding.help("Set `gpu` to a number of GPUs, such as 1."));
    }
}
