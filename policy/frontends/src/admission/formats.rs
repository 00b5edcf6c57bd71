//! The spellings that Kubernetes allows for names, labels and paths.

use slotwise_document::{Code, Entry, Finding, Findings, Span, YamlNode, words};

/// Starts and ends with a letter or digit, with those and `inner` between.
fn is_word(text: &str, inner: &str, capitals: bool) -> bool {
    let edge = |c: char| {
        c.is_ascii_lowercase() || c.is_ascii_digit() || (capitals && c.is_ascii_uppercase())
    };
    text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || inner.contains(c))
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_word(part, "-", false))
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, "-_.", true))
}

pub fn is_qualified(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
    is_subdomain(prefix) && !name.is_empty() && is_label_value(name)
}

fn is_resource_field(text: &str) -> bool {
    let name = text
        .strip_prefix("limits.")
        .or(text.strip_prefix("requests."))
        .unwrap_or_default();
    matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-")
}

/// Whether the text has the format, what the format is called, and its rule.
fn judge(text: &str, format: &str) -> (bool, &'static str, &'static str) {
    let climbs = text.split('/').any(|part| part == "..");
    let made_of = |marks: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    match format {
        "dns-label" => (
            text.len() <= 63 && is_word(text, "-", false),
            "name",
            "up to 63 lowercase letters, digits and `-`, with no `-` at either end",
        ),
        "subdomain" => (
            is_subdomain(text),
            "name",
            "up to 253 lowercase letters, digits, `-` and `.`, with a letter or digit at each end",
        ),
        "label" => (
            is_label_value(text),
            "label value",
            "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
        ),
        "qualified" => (
            is_qualified(text),
            "key",
            "an optional lowercase domain and `/`, then up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
        ),
        "finalizer" => (
            is_qualified(text)
                && (text.contains('/')
                    || matches!(text, "kubernetes" | "orphan" | "foregroundDeletion")),
            "finalizer",
            "a lowercase domain, `/` and a name",
        ),
        "search" => (
            text == "." || is_subdomain(&text.strip_suffix('.').unwrap_or(text).replace('_', "a")),
            "search domain",
            "up to 253 lowercase letters, digits, `-`, `_` and `.`",
        ),
        "driver" => (
            text.len() <= 63 && is_subdomain(&text.to_ascii_lowercase()),
            "driver name",
            "up to 63 letters, digits, `-` and `.`",
        ),
        "share" => (
            text.strip_suffix('%')
                .is_some_and(|share| share.parse::<u32>().is_ok()),
            "amount",
            "a number, or a percentage",
        ),
        "schedule" => (
            text.starts_with('@') || text.split_whitespace().count() == 5,
            "schedule",
            "five cron fields, or a name such as `@daily`",
        ),
        "port" | "port-name" => (
            text.len() <= 15
                && is_word(text, "-", false)
                && !text.contains("--")
                && text.contains(|c: char| c.is_ascii_lowercase()),
            "port name",
            "up to 15 lowercase letters, digits and single `-`, with at least one letter. A port number takes no quotes",
        ),
        "variable" => (
            !text.is_empty() && text.bytes().all(|b| (32..127).contains(&b) && b != b'='),
            "variable name",
            "printable ASCII without `=`",
        ),
        "data-key" => (
            text.len() <= 253 && made_of("-_.") && text != "." && !text.starts_with(".."),
            "key",
            "letters, digits, `-`, `_` and `.`",
        ),
        "header" => (made_of("-"), "header name", "letters, digits and `-`"),
        "sysctl" => (
            text.split(['.', '/'])
                .all(|part| is_word(part, "-_", false)),
            "sysctl",
            "lowercase words joined by `.`",
        ),
        "ip" => (
            text.parse::<std::net::IpAddr>().is_ok(),
            "IP address",
            "an IPv4 or IPv6 address",
        ),
        "resource-field" => (
            is_resource_field(text),
            "resource",
            "`limits.` or `requests.`, then `cpu`, `memory`, `ephemeral-storage` or a huge page size",
        ),
        "path" => (!climbs, "path", "a path without `..`"),
        "absolute" => (text.starts_with('/'), "path", "a path that starts with `/`"),
        "relative" => (
            !climbs && !text.starts_with('/'),
            "path",
            "a relative path without `..`",
        ),
        "file" => (
            !climbs && !text.starts_with('/') && !text.starts_with(".."),
            "path",
            "a relative path without `..`",
        ),
        _ => (true, "", ""),
    }
}

fn fault(text: &str, span: Span, format: &str) -> Option<(Finding, Option<String>)> {
    let (false, name, rule) = judge(text, format) else {
        return None;
    };
    let shown = if format == "variable" {
        words::key(text)
    } else {
        words::quote(text)
    };
    let finding = Code::InvalidValue
        .at(span, format!("{shown} is not a valid {name}."))
        .help(format!("Use {rule}."));
    let tidied = match format {
        "dns-label" | "subdomain" | "port-name" => {
            text.trim().to_ascii_lowercase().replace(['_', ' '], "-")
        }
        "label" | "qualified" => text.trim().replace(' ', "-"),
        "relative" | "file" => text.trim_start_matches('/').to_owned(),
        "absolute" => format!("/{text}"),
        _ => String::new(),
    };
    Some((
        finding,
        Some(tidied).filter(|tidied| !tidied.is_empty() && judge(tidied, format).0),
    ))
}

/// Other types than strings are the field table's business. Null is "", as in Go.
pub fn check(node: &YamlNode, format: &str, findings: &mut Findings) {
    let text = node.str().or(node.is_null().then_some(""));
    if let Some((finding, tidied)) = text.and_then(|text| fault(text, node.span, format)) {
        findings.add(finding.suggest(tidied.as_deref()));
    }
}

/// One label or annotation.
pub fn entry(entry: &Entry, format: &str, findings: &mut Findings) {
    let key = if format == "annotation" {
        entry.key.to_ascii_lowercase()
    } else {
        entry.key.clone()
    };
    let shown = key
        .split_once([':', '='])
        .map_or(key.clone(), |(name, _)| format!("{name}:…"));
    match fault(&shown, entry.key_span, "qualified") {
        Some((finding, Some(tidied))) => findings.add(finding.rename(&tidied)),
        Some((finding, None)) => findings.add(finding),
        None => {}
    }
    check(&entry.value, format, findings);
}
