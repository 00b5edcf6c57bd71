//! Which ConfigMaps JupyterHub loads, and in what order. A payload is the YAML inside such a
//! ConfigMap.
//!
//! Follows `load_profiles` in `jupyterhub_singleuser_profiles/profiles.py`.

use foldhash::HashSet;
use slotwise_document::{Change, Code, Findings, Source, YamlNode, words};

/// The key of `data` that holds the payload.
pub(super) const KEY: &str = "jupyterhub-singleuser-profiles.yaml";
/// The name of the ConfigMap that loads first.
pub(super) const FIRST: &str = "jupyter-singleuser-profiles";
/// The label of the other ConfigMaps that load.
pub(super) const LABEL: (&str, &str) = ("jupyterhub", "singleuser-profiles");

/// Whether the object is a payload without a ConfigMap around it.
pub(super) fn is_payload(object: &YamlNode) -> bool {
    !object.has("kind")
        && ["profiles", "sizes", "gpuTypes"]
            .iter()
            .any(|key| object.entry(key).is_some())
}

fn name(map: &YamlNode) -> &str {
    map.at("metadata.name").text()
}

pub(super) fn is_first(map: &YamlNode) -> bool {
    name(map) == FIRST
}

fn is_labelled(map: &YamlNode) -> bool {
    map.at("metadata.labels").get(LABEL.0).text() == LABEL.1
}

/// Whether JupyterHub reads this ConfigMap.
fn is_selected(map: &YamlNode) -> bool {
    is_first(map) || is_labelled(map)
}

/// The key of `data` that holds the payload, or that the author probably meant for it.
fn data_key(map: &YamlNode) -> Option<&str> {
    let data = map.get("data");
    if data.entry(KEY).is_some() {
        return Some(KEY);
    }
    let has_one_candidate = is_selected(map) && data.entries().len() == 1;
    let mut keys = data.entries().iter().map(|entry| entry.key.as_str());
    keys.find(|key| has_one_candidate || words::nearest(key, &[KEY]).is_some())
}

pub(super) fn recognises(object: &YamlNode) -> bool {
    is_payload(object)
        || (object.get("kind").text() == "ConfigMap"
            && (is_selected(object) || data_key(object).is_some()))
}

/// Bare payloads come first, then the ConfigMap named `FIRST`, then the other ConfigMaps by name.
/// If `FIRST` also has the label, it loads a second time among the others.
fn in_loading_order<'a>(objects: &[&'a YamlNode]) -> Vec<&'a YamlNode> {
    // When several ConfigMaps have the same name, the last replaces the others.
    let mut seen = HashSet::default();
    let mut ordered: Vec<&YamlNode> = Vec::new();
    for &map in objects.iter().rev() {
        if recognises(map) && (is_payload(map) || name(map).is_empty() || seen.insert(name(map))) {
            ordered.push(map);
        }
    }
    ordered.reverse();
    ordered.sort_by_key(|map| (!is_payload(map), name(map) != FIRST, name(map)));
    if let Some(&first) = ordered.iter().find(|map| is_first(map) && is_labelled(map)) {
        let position = ordered.partition_point(|map| is_payload(map) || name(map) <= FIRST);
        ordered.insert(position, first);
    }
    ordered
}

/// Each payload in loading order, with whether JupyterHub loads it. Returns `None` if no payload
/// can be read. The errors that stop every spawn are added to `fatal`.
pub(super) fn payloads(
    objects: &[&YamlNode],
    source: &mut Source,
    fatal: &mut Findings,
    findings: &mut Findings,
) -> Option<Vec<(YamlNode, bool)>> {
    let mut has_unreadable = false;
    let mut payloads = Vec::new();
    for object in in_loading_order(objects) {
        if is_payload(object) {
            payloads.push((object.clone(), true));
            continue;
        }
        let (data, key) = (object.get("data"), data_key(object));
        if key != Some(KEY) {
            let span = key.map_or(object.key_span("data"), |key| data.key_span(key));
            let finding = Code::ConfigMapNotLoaded.at(
                span,
                format!(
                    "This ConfigMap has no key `{KEY}`, which is the only key that \
                     JupyterHub reads."
                ),
            );
            let mut finding = finding.help("Move the profiles to this key of `data`.");
            if key.is_some() {
                finding = finding.rename(KEY);
            }
            if is_selected(object) {
                fatal.add(finding.error());
            } else {
                findings.add(finding);
            }
        }
        if !is_selected(object) {
            let label = format!("`{}: {}`", LABEL.0, LABEL.1);
            let message = format!(
                "JupyterHub does not load ConfigMap {}, because the label {label} is missing.",
                words::quote(name(object))
            );
            let add = Change::set(
                object.span,
                &["metadata", "labels", LABEL.0],
                LABEL.1.into(),
            );
            let finding = Code::ConfigMapNotLoaded
                .at(object.at("metadata.name").span.or(object.span), message);
            findings.add(
                finding
                    .help(format!("Add the label, or name the ConfigMap `{FIRST}`."))
                    .fix(format!("Add the label {label}"), add),
            );
        }
        let text = data.get(key.unwrap_or(KEY));
        if text.is_map() || text.is_list() {
            let finding = Code::WrongType.at(
                text.span,
                "Each value in a ConfigMap's `data` must be a string.",
            );
            findings.add(finding.help("Put `|` after the key's colon."));
        }
        let mut parse_findings = Findings::default();
        let payload = source.embed(text, false, &mut parse_findings);
        for finding in parse_findings {
            match finding.code {
                // Python's YAML parser accepts a repeated key, and keeps the last value.
                Code::DuplicateKey => findings.add(finding.warning()),
                _ if payload.is_none() && is_selected(object) => fatal.add(finding),
                _ => findings.add(finding),
            }
        }
        match payload {
            Some(payload) => payloads.push((payload, is_selected(object) && key == Some(KEY))),
            None => has_unreadable = true,
        }
    }
    (!has_unreadable || !payloads.is_empty()).then_some(payloads)
}
