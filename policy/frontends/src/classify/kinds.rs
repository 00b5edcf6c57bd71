//! Classifies a Kubernetes kind that has no adapter, with `kinds.table`.

use super::Class;
use crate::workloads;
use crate::workloads::custom_group;
use slotwise_document::words;

const TABLE: &str = include_str!("kinds.table");

pub fn class_of(api_version: &str, kind: &str) -> Class {
    let group = custom_group(api_version);
    let listed: Vec<&'static str> = listed_in(group, api_version.is_empty()).collect();
    if listed.iter().any(|name| *name == kind || *name == "*") {
        return Class::CreatesNoPods;
    }
    let adapters = workloads::ADAPTERS.iter();
    let adapted = adapters
        .filter(|each| each.group() == group)
        .map(|each| each.kind);
    let others = listed.iter().map(|name| name.trim_end_matches('?'));
    let known: Vec<&'static str> = adapted.chain(others).collect();
    match words::nearest(kind, &known) {
        Some(meant) if !known.contains(&kind) => Class::Misspelt(meant),
        _ => Class::UnknownKind,
    }
}

/// Returns the table's kinds for an API group. With `in_any_group`, which is for an object without an
/// `apiVersion`, the result also has the named kinds of every other group.
fn listed_in(group: &str, in_any_group: bool) -> impl Iterator<Item = &'static str> {
    let group = if group.is_empty() { "core" } else { group };
    let rows = TABLE.lines().filter(|line| !line.starts_with('#'));
    let rows = rows.filter_map(|line| line.split_once(' '));
    rows.filter(move |(row_group, kinds)| *row_group == group || (in_any_group && *kinds != "*"))
        .flat_map(|(_, kinds)| kinds.split(' '))
}

#[cfg(test)]
mod tests {
    use super::*;
    use slotwise_api::Kind;

    fn is_group(name: &str) -> bool {
        let is_label = |label: &str| {
            !label.is_empty()
                && label
                    .chars()
                    .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
        };
        name == "core" || (name.contains('.') && name.split('.').all(is_label))
    }

    fn is_kind(name: &str) -> bool {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric())
    }

    /// Returns the lines of the table that are malformed, or that repeat a kind.
    fn bad_lines(table: &str) -> Vec<&str> {
        let mut seen = foldhash::HashSet::default();
        let mut bad = Vec::new();
        for line in table.lines() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (group, kinds) = line.split_once(' ').unwrap_or((line, ""));
            let mut is_good = is_group(group);
            for kind in kinds.split(' ') {
                let name = kind.strip_suffix('?').unwrap_or(kind);
                is_good &= (kinds == "*" || is_kind(name)) && seen.insert((group, name));
            }
            if !is_good {
                bad.push(line);
            }
        }
        bad
    }

    /// A test in `tools/src/field_table.rs` checks the spelling of Kubernetes' own groups and kinds.
    #[test]
    fn every_line_is_a_group_and_its_kinds() {
        assert_eq!(bad_lines(TABLE), Vec::<&str>::new());
    }

    #[test]
    fn each_kind_of_typo_is_found() {
        for typo in [
            "cor Service",
            "ray.io",
            "ray..io *",
            "Ray.io *",
            " ray.io *",
            "core service",
            "core Service,Node",
            "core Service  Node",
            "core Service *",
            "core ?Service",
            "core Secret",
        ] {
            assert_eq!(bad_lines(&format!("core Secret\n{typo}")), [typo]);
        }
    }

    #[test]
    fn no_kind_that_slotwise_reads_from_a_cluster_is_reported_as_a_typo() {
        for kind in Kind::ALL {
            let class = class_of(&format!("{}/v1", kind.group()), kind.name());
            assert!(!matches!(class, Class::Misspelt(_)), "{}", kind.name());
        }
    }
}
