//! Fails on a typo in `values.table`. Without these tests, a misspelt rule would check nothing.

use super::{SCHEMA, VALUES_TABLE, formats};

fn inside(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

fn is_format(name: &str) -> bool {
    formats::match_format("", name).is_some()
}

fn is_range(range: &str) -> bool {
    let Some((low, high)) = range.split_once("..") else {
        return false;
    };
    match (low.parse::<i64>(), high.parse::<i64>()) {
        (Ok(low), Ok(high)) => low <= high,
        (Ok(_), Err(_)) => high.is_empty(),
        (Err(_), _) => false,
    }
}

/// Whether the rule is well formed, and can apply to a field of this type in `fields.table`.
fn is_rule_for(rule: &str, field_type: &str) -> bool {
    if let Some(item_rule) = inside(rule, '[', ']') {
        return inside(field_type, '[', ']').is_some_and(|item| is_rule_for(item_rule, item));
    }
    if let Some(format) = inside(rule, '{', '}') {
        return field_type == "{string}" && is_format(format);
    }
    if let Some(choices) = inside(rule, '(', ')') {
        let is_word =
            |choice: &str| !choice.is_empty() && choice.chars().all(char::is_alphanumeric);
        return field_type == "string" && choices.split(',').all(is_word);
    }
    if let Some(range) = rule.strip_prefix("int:") {
        return matches!(field_type, "int" | "int32") && is_range(range);
    }
    match rule {
        "any" => true,
        "port" | "int-or-percent" => field_type == "intstr",
        format => field_type == "string" && is_format(format),
    }
}

/// Returns the lines of the table that have a mistake.
fn bad_lines(table: &str) -> Vec<&str> {
    let mut bad = Vec::new();
    let mut sections = Vec::new();
    let mut fields = Vec::new();
    for line in table.lines() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let Some(indented) = line.strip_prefix("  ") else {
            if SCHEMA.section(line).is_none() || sections.contains(&line) {
                bad.push(line);
            }
            sections.push(line);
            fields.clear();
            continue;
        };
        let words: Vec<&str> = indented.split(' ').collect();
        let is_good = match words.as_slice() {
            [include] => include
                .strip_prefix('+')
                .is_some_and(|name| sections.contains(&name)),
            [name, rule, flags @ ..] => {
                let is_new = !fields.contains(name);
                fields.push(*name);
                let field = sections
                    .last()
                    .and_then(|section| SCHEMA.section(section)?.field(name));
                is_new
                    && field.is_some_and(|field| is_rule_for(rule, field.kind))
                    && flags
                        .iter()
                        .all(|flag| matches!(*flag, "required" | "pointer"))
            }
            [] => false,
        };
        if !is_good {
            bad.push(line);
        }
    }
    bad
}

#[test]
fn every_line_names_a_known_field_rule_and_flag() {
    assert_eq!(bad_lines(VALUES_TABLE), Vec::<&str>::new());
}

#[test]
fn each_kind_of_typo_is_found() {
    for typo in [
        "PodSpek",
        "PodSpec",
        "  hostnam dns-label",
        "  hostname",
        "  hostname dns-lable",
        "  hostname dns-label requird",
        "  hostname [dns-label]",
        "  hostname int:0..",
        "  nodeName subdomain",
        "  nodeSelector {lable}",
        "  nodeSelector {label",
        "  dnsPolicy (Default,,None)",
        "  dnsPolicy (Default, None)",
        "  priority int:1.9",
        "  priority int:9..1",
        "  +PodSpek",
    ] {
        let table = format!("PodSpec\n  nodeName subdomain\n{typo}");
        assert_eq!(bad_lines(&table), [typo]);
    }
}
