//! What is known of a Kubernetes kind that has no adapter.

use super::Class;
use crate::workloads;
use crate::workloads::custom_group;
use slotwise_document::words;

const TABLE: &str = include_str!("kinds.table");

pub fn class_of(api_version: &str, kind: &str) -> Class {
    let group = custom_group(api_version);
    let listed: Vec<&'static str> = listed_in(group, api_version.is_empty()).collect();
    if listed.iter().any(|name| *name == kind || *name == "*") {
        return Class::Podless;
    }
    let adapters = workloads::ADAPTERS.iter();
    let adapted = adapters
        .filter(|each| each.group() == group)
        .map(|each| each.kind);
    let others = listed.iter().map(|name| name.trim_end_matches('?'));
    let known: Vec<&'static str> = adapted.chain(others).collect();
    match words::nearest(kind, &known) {
        Some(meant) if !known.contains(&kind) => Class::Misspelt(meant),
        _ => Class::Foreign,
    }
}

/// An object without a version may be of any group that names its kinds.
fn listed_in(group: &str, is_any: bool) -> impl Iterator<Item = &'static str> {
    let group = if group.is_empty() { "core" } else { group };
    let rows = TABLE.lines().filter(|line| !line.starts_with('#'));
    let rows = rows.filter_map(|line| line.split_once(' '));
    rows.filter(move |(own, kinds)| *own == group || (is_any && *kinds != "*"))
        .flat_map(|(_, kinds)| kinds.split(' '))
}
