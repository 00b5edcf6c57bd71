//! The formats that Kubernetes requires of names, labels and paths. `values.table` refers to them by name.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apimachinery/pkg/util/validation/validation.go` and
//! `pkg/apis/core/validation/validation.go`.

use slotwise_document::{Code, Entry, Finding, Findings, Span, YamlNode, words};

/// Whether the text starts and ends with a letter or digit, and has only letters, digits and the
/// characters of `inner` in between.
fn is_word(text: &str, inner: &str, allows_uppercase: bool) -> bool {
    let is_alphanumeric = |c: char| {
        c.is_ascii_lowercase() || c.is_ascii_digit() || (allows_uppercase && c.is_ascii_uppercase())
    };
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text
            .chars()
            .all(|c| is_alphanumeric(c) || inner.contains(c))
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

/// Returns whether the text has the format, a noun for such a text, and the format's rule in words.
/// Returns `None` if no format has this name.
pub(super) fn match_format(text: &str, format: &str) -> Option<(bool, &'static str, &'static str)> {
    let has_parent_segment = text.split('/').any(|part| part == "..");
    let made_of = |punctuation: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    };
    Some(match format {
        "any" | "annotation" => (true, "", ""),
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
        "int-or-percent" => (
            text.strip_suffix('%')
                .is_some_and(|percent| percent.parse::<u32>().is_ok()),
            "amount",
            "a whole number, or a percentage such as `25%`",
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
            "up to 15 lowercase letters, digits and single `-`, with at least one letter. Write a port number without quotes",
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
        "path" => (!has_parent_segment, "path", "a path without `..`"),
        "absolute" => (text.starts_with('/'), "path", "a path that starts with `/`"),
        "relative" => (
            !has_parent_segment && !text.starts_with('/'),
            "path",
            "a relative path without `..`",
        ),
        "file" => (
            !has_parent_segment && !text.starts_with('/') && !text.starts_with(".."),
            "path",
            "a relative path without `..`",
        ),
        _ => return None,
    })
}

/// If the text breaks the format, returns a finding, and a corrected text if a simple one exists.
fn violation(text: &str, span: Span, format: &str) -> Option<(Finding, Option<String>)> {
    let outcome = match_format(text, format);
    debug_assert!(outcome.is_some(), "no format is named `{format}`");
    let (false, name, rule) = outcome? else {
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
    let corrected = match format {
        "dns-label" | "subdomain" | "port-name" => {
            text.trim().to_ascii_lowercase().replace(['_', ' '], "-")
        }
        "label" | "qualified" => text.trim().replace(' ', "-"),
        "relative" | "file" => text.trim_start_matches('/').to_owned(),
        "absolute" => format!("/{text}"),
        _ => String::new(),
    };
    let is_usable =
        !corrected.is_empty() && matches!(match_format(&corrected, format), Some((true, ..)));
    Some((finding, is_usable.then_some(corrected)))
}

/// Checks a string against a format. Null counts as "", as in Go. The field table reports other types.
pub fn check(node: &YamlNode, format: &str, findings: &mut Findings) {
    let text = node.str().or(node.is_null().then_some(""));
    if let Some((finding, corrected)) = text.and_then(|text| violation(text, node.span, format)) {
        findings.add(finding.suggest(corrected.as_deref()));
    }
}

/// Checks the key of one label or annotation, and checks its value against `format`.
pub fn entry(entry: &Entry, format: &str, findings: &mut Findings) {
    let key = if format == "annotation" {
        entry.key.to_ascii_lowercase()
    } else {
        entry.key.clone()
    };
    // A mistyped `password:secret` is parsed as one key, so the message stops at the colon.
    let shown = key
        .split_once([':', '='])
        .map_or(key.clone(), |(name, _)| format!("{name}:…"));
    match violation(&shown, entry.key_span, "qualified") {
        Some((finding, Some(corrected))) => findings.add(finding.rename(&corrected)),
        Some((finding, None)) => findings.add(finding),
        None => {}
    }
    check(&entry.value, format, findings);
}
