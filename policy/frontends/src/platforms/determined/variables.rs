//! Environment variables that are written as a map of names, as other tools have them.

use super::SCHEMA;
use slotwise_document::{Change, Code, Entry, Findings, YamlNode, words};

const PATH: [&str; 2] = ["environment", "environment_variables"];

/// Reports such a map, and puts the list that was meant in its place.
pub fn repair_map(task: &mut YamlNode, findings: &mut Findings) {
    let map = task.get(PATH[0]).get(PATH[1]);
    let devices = SCHEMA
        .section("Variables")
        .map(|it| it.names())
        .unwrap_or_default();
    let as_item = |Entry { key, value, .. }: &Entry| {
        let is_variable =
            !value.is_list() && !value.is_map() && words::nearest(key, &devices).is_none();
        let text = value.scalar().unwrap_or_else(|| value.to_json());
        let text = if value.is_null() { "" } else { &text };
        (is_variable && !devices.contains(&key.as_str()))
            .then(|| YamlNode::from(&*format!("{key}={text}")))
    };
    let items: Option<Vec<YamlNode>> = map.entries().iter().map(as_item).collect();
    let Some(list) = items.filter(|items| !items.is_empty()).map(YamlNode::list) else {
        return;
    };
    let message = "`environment_variables` needs a list of `NAME=value` here, not a map of names.";
    let finding = Code::WrongType.at(task.get(PATH[0]).key_span(PATH[1]), message);
    let finding = finding.help("Write each as `- NAME=value`.");
    findings.add(finding.fix("Make it a list", Change::Replace(map.span, list.clone())));
    task.set_at(&PATH, list);
}
