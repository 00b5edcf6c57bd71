//! Handles `environment_variables` that are written as a map of names, as in other tools.
//! Determined takes a list, or a map from device types to lists.
//!
//! Follows `schemas/expconf/v0/environment-variables.json`.

use super::SCHEMA;
use slotwise_document::{Change, Code, Entry, Findings, YamlNode, words};

const PATH: [&str; 2] = ["environment", "environment_variables"];

/// Reports a map of names, and replaces it with the list that the author meant. The master
/// refuses such a map in an experiment, and ignores it in any other task.
pub(super) fn repair_map(task: &mut YamlNode, is_experiment: bool, findings: &mut Findings) {
    let map = task.get(PATH[0]).get(PATH[1]);
    if map.entries().is_empty() {
        return;
    }
    let devices = SCHEMA
        .section("Variables")
        .map(|section| section.names())
        .unwrap_or_default();
    let mut items = Vec::new();
    for Entry { key, value, .. } in map.entries() {
        let is_device = devices.contains(&key.as_str()) || words::nearest(key, &devices).is_some();
        if is_device || value.is_list() || value.is_map() {
            return;
        }
        let text = if value.is_null() {
            String::new()
        } else {
            value.scalar().unwrap_or_else(|| value.to_json())
        };
        items.push(YamlNode::from(format!("{key}={text}").as_str()));
    }
    let list = YamlNode::list(items);
    let message = if is_experiment {
        "`environment_variables` must be a list of `NAME=value`, not a map of names."
    } else {
        "The task starts without these variables, because `environment_variables` must be a list \
         of `NAME=value`, not a map of names."
    };
    let finding = Code::WrongType
        .at(task.get(PATH[0]).key_span(PATH[1]), message)
        .help("Write each variable as `- NAME=value`.")
        .fix(
            "Make `environment_variables` a list",
            Change::Replace(map.span, list.clone()),
        );
    findings.add(if is_experiment {
        finding
    } else {
        finding.warning()
    });
    task.set_at(&PATH, list);
}
