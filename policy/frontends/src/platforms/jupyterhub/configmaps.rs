//! Which ConfigMaps JupyterHub loads, and in what order.

use foldhash::HashSet;
use slotwise_document::{Change, Code, Findings, Source, YamlNode, words};

pub const KEY: &str = "jupyterhub-singleuser-profiles.yaml";
pub const FIRST: &str = "jupyter-singleuser-profiles";
pub const LABEL: (&str, &str) = ("jupyterhub", "singleuser-profiles");

pub fn is_payload(object: &YamlNode) -> bool {
    !object.has("kind")
        && ["profiles", "sizes", "gpuTypes"]
            .iter()
            .any(|key| object.entry(key).is_some())
}

fn name(map: &YamlNode) -> &str {
    map.at("metadata.name").text()
}

pub fn is_first(map: &YamlNode) -> bool {
    name(map) == FIRST
}

fn is_labelled(map: &YamlNode) -> bool {
    map.at("metadata.labels").get(LABEL.0).text() == LABEL.1
}

fn is_selected(map: &YamlNode) -> bool {
    is_first(map) || is_labelled(map)
}

/// The entry that holds the payload, or that was meant to.
fn data_key(map: &YamlNode) -> Option<&str> {
    let mut keys = map
        .get("data")
        .entries()
        .iter()
        .map(|entry| entry.key.as_str());
    let meant = |key: &&str| {
        words::nearest(key, &[KEY]).is_some()
            || (is_selected(map) && map.get("data").entries().len() == 1)
    };
    map.get("data")
        .entry(KEY)
        .map(|_| KEY)
        .or_else(|| keys.find(meant))
}

pub fn recognises(object: &YamlNode) -> bool {
    is_payload(object)
        || (object.get("kind").text() == "ConfigMap"
            && (is_selected(object) || data_key(object).is_some()))
}

/// Bare payloads, the ConfigMap of the well-known name, and then the rest by name. The well-known one
/// is among those a second time if it has the label.
fn in_loading_order<'a>(objects: &[&'a YamlNode]) -> Vec<&'a YamlNode> {
    // Of ConfigMaps with one name, the last has replaced the others.
    let mut seen = HashSet::default();
    let is_current = |map: &&YamlNode| {
        is_payload(map) || name(map).is_empty() || seen.insert(name(map).to_owned())
    };
    let recognised = objects.iter().copied().filter(|object| recognises(object));
    let mut ordered: Vec<&YamlNode> = recognised.rev().filter(is_current).collect();
    ordered.reverse();
    ordered.sort_by_key(|map| (!is_payload(map), name(map) != FIRST, name(map)));
    if let Some(again) = ordered
        .iter()
        .copied()
        .find(|map| is_first(map) && is_labelled(map))
    {
        let place = ordered.partition_point(|map| is_payload(map) || name(map) <= FIRST);
        ordered.insert(place, again);
    }
    ordered
}

/// Each payload in loading order, and whether it is loaded. `None` if none can be read.
/// What stops every spawn goes to `fatal`.
pub fn payloads(
    objects: &[&YamlNode],
    source: &mut Source,
    fatal: &mut Findings,
    findings: &mut Findings,
) -> Option<Vec<(YamlNode, bool)>> {
    let mut unreadable = false;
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
                format!("JupyterHub reads only the key `{KEY}`, and this ConfigMap lacks it."),
            );
            let mut finding = finding.help("Put the profiles under that key.");
            if key.is_some() {
                finding = finding.rename(KEY);
            }
            match is_selected(object) {
                true => fatal.add(finding.error()),
                false => findings.add(finding),
            }
        }
        if !is_selected(object) {
            let label = format!("`{}: {}`", LABEL.0, LABEL.1);
            let message = format!(
                "JupyterHub would not load the ConfigMap {}: it lacks the label {label}.",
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
                    .help(format!("Add the label, or name it `{FIRST}`."))
                    .fix("Add the label", add),
            );
        }
        let text = data.get(key.unwrap_or(KEY));
        if text.is_map() || text.is_list() {
            let finding = Code::WrongType.at(text.span, "A ConfigMap's data must be a string.");
            findings.add(finding.help("Put `|` after the key's colon."));
        }
        let mut found = Findings::default();
        let payload = source.embed(text, false, &mut found);
        for finding in found {
            match finding.code {
                // Python's YAML keeps the last.
                Code::DuplicateKey => findings.add(finding.warning()),
                _ if payload.is_none() && is_selected(object) => fatal.add(finding),
                _ => findings.add(finding),
            }
        }
        match payload {
            Some(payload) => payloads.push((payload, is_selected(object) && key == Some(KEY))),
            None => unreadable = true,
        }
    }
    (!unreadable || !payloads.is_empty()).then_some(payloads)
}
