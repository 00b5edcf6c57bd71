//! Where jupyterhub-singleuser-profiles, as of 9fae848, raises an exception. Such a spawn never starts.

use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode};

/// The library adds or unpacks each of these, which fails for a key with nothing after it.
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
pub const SECTIONS: [&str; 4] = ["profiles", "sizes", "gpuTypes", "ui"];

pub fn raises(span: Span, on: &str) -> Finding {
    Code::HubRaises.at(span, format!("JupyterHub fails on {on}."))
}

pub fn is_blank(map: &YamlNode, key: &str) -> bool {
    map.entry(key).is_some_and(|entry| entry.value.is_null())
}

fn blank(map: &YamlNode, key: &str) -> Finding {
    let finding = raises(map.key_span(key), &format!("a blank `{key}`"));
    finding
        .help("Give it a value, or leave it out.")
        .removable()
        .safe()
}

/// Python's idea of a value that counts.
pub fn is_truthy(value: &YamlNode) -> bool {
    !(value.is_unset() || value.is_false() || value.number() == Some(0.0))
}

/// These fail as the ConfigMaps load, and so stop every spawn.
pub fn in_payload(payload: &YamlNode, findings: &mut Findings) {
    if !payload.is_map() && is_truthy(payload) {
        let finding = raises(payload.span, "a ConfigMap whose contents are not a map");
        findings.add(finding.help("Put the list under `profiles:`."));
    }
    for key in SECTIONS.into_iter().filter(|key| is_blank(payload, key)) {
        findings.add(blank(payload, key));
    }
    let profiles = payload.get("profiles");
    let strays = profiles.items().iter().filter(|item| !item.is_map());
    let whole = Some(profiles).filter(|list| !list.is_list() && is_truthy(list));
    for stray in strays.chain(whole) {
        let finding = raises(stray.span, "`profiles` that are not a list of maps");
        findings.add(finding.help("Start each profile with `- name:`."));
    }
}

/// These stop the spawns that get the profile or the size.
pub fn in_layer(layer: &YamlNode, findings: &mut Findings) {
    for key in MERGED.into_iter().filter(|key| is_blank(layer, key)) {
        findings.add(blank(layer, key));
    }
    for key in ["users", "images"] {
        let value = layer.get(key);
        if value.str().is_some() {
            let finding = raises(value.span, &format!("`{key}` that is not a list"));
            let list = Change::Replace(value.span, YamlNode::list(vec![value.text().into()]));
            findings.add(finding.help("Put it in `[ ]`.").fix("Make it a list", list));
        }
    }
    let name = layer.get("name");
    if name.str().is_none() && is_truthy(name) {
        let finding = raises(name.span, "a name that is not a string").help("Put it in quotes.");
        findings.add(finding.suggest(name.scalar().as_deref()));
    }
}

pub fn first_without_resources(profile: Option<&YamlNode>, is_for_everyone: bool) -> Finding {
    let on = match is_for_everyone {
        true => "a first profile without `resources`",
        false => "a first profile that is not for this user",
    };
    let span = profile.map_or(Span::NONE, |first| first.get("name").span.or(first.span));
    raises(span, on).help("Start with a profile for everyone that has requests and limits.")
}

/// It measures every size, whichever one is chosen.
pub fn in_size(size: &YamlNode, findings: &mut Findings) {
    let on =
        |span: Span, what: &str| raises(span.or(size.span), &format!("any size, because {what}"));
    let requests = size.at("resources.requests");
    if !size.has("name") {
        findings.add(on(size.span, "this one has no `name`").help("Name it."));
    }
    let lacking = ["cpu", "memory"].into_iter().find(|key| !requests.has(key));
    if let Some(key) = lacking {
        let finding = on(
            size.get("name").span,
            &format!("this one lacks `resources.requests.{key}`"),
        );
        return findings.add(finding.help("Each size must request `cpu` and `memory`."));
    }
    let memory = requests.get("memory");
    let text = memory.text();
    let number = ["Ki", "Mi", "Gi", "m"]
        .iter()
        .find_map(|unit| text.strip_suffix(unit));
    if number.unwrap_or(text).parse::<f64>().is_err() {
        let amount = quote(&memory.scalar().unwrap_or_default());
        let finding = on(
            memory.span,
            &format!("it cannot read the memory request {amount}"),
        );
        findings.add(finding.help("Write it in `Ki`, `Mi` or `Gi`."));
    }
}

/// `resources` is what the layers come to.
pub fn in_merged(resources: &YamlNode, gpus: &YamlNode, findings: &mut Findings) {
    let has_gpus = gpus.scalar().is_some_and(|count| count != "0");
    let sides = [("limits", true), ("requests", has_gpus)];
    for (side, _) in sides
        .into_iter()
        .filter(|(side, is_read)| *is_read && is_blank(resources, side))
    {
        let finding = raises(resources.get(side).span, &format!("a blank `{side}`"));
        findings.add(finding.help("Give it a value, or leave it out."));
    }
    let limit = resources.at("limits.memory");
    let number = ["Ki", "Mi", "Gi", "Ti"]
        .iter()
        .find_map(|unit| limit.text().strip_suffix(unit));
    if number.is_some_and(|number| number.parse::<u64>().is_err()) {
        let on = format!(
            "the memory limit {}, which is not a whole number",
            quote(limit.text())
        );
        let in_mebibytes = limit
            .text()
            .strip_suffix("Gi")
            .and_then(|it| it.parse::<f64>().ok());
        let in_mebibytes = in_mebibytes.map(|gibibytes| format!("{:.0}Mi", gibibytes * 1024.0));
        let finding = raises(limit.span, &on).help("Write it in a smaller unit.");
        findings.add(finding.suggest(in_mebibytes.as_deref()));
    }
    if gpus
        .scalar()
        .is_some_and(|count| count.trim().parse::<i64>().is_err())
    {
        findings.add(raises(gpus.span, "a `gpu` that is not a whole number").help("Give a count."));
    }
}
