//! The names and label values that controllers make from an object's name. The API server accepts an
//! object whose name is too long for them, and then refuses what the controller creates.

use super::operator::invalid_value;
use crate::admission::{formats, name_too_long};
use crate::assumption::{Assumption, Impact};
use slotwise_document::words::quote;
use slotwise_document::{Findings, Span, YamlNode};

/// The most characters in a label value, a hostname or the name of a Service.
pub const MAX_LABEL: usize = 63;
/// What the API server adds to a `generateName`.
pub const RANDOM_SUFFIX: &str = "xxxxx";

/// Returns `metadata.name`, or a name like the one that the API server makes from `generateName`.
pub fn stored_name(object: &YamlNode) -> YamlNode {
    let (name, prefix) = (
        object.at("metadata.name"),
        object.at("metadata.generateName"),
    );
    if !name.is_unset() || prefix.is_unset() {
        return name.clone();
    }
    let kept = MAX_LABEL - RANDOM_SUFFIX.len();
    let mut text: String = prefix.text().chars().take(kept).collect();
    text.push_str(RANDOM_SUFFIX);
    YamlNode::from(text.as_str()).with_span(Span {
        editable: false,
        ..prefix.span
    })
}

/// Checks that the object's name and `suffix` fit in 63 characters. `made` says what gets the longer
/// name, such as "a Service". Returns whether they fit.
pub fn check_length(object: &YamlNode, suffix: &str, made: &str, findings: &mut Findings) -> bool {
    let (name, longest) = (stored_name(object), MAX_LABEL.saturating_sub(suffix.len()));
    if name.text().len() <= longest {
        return true;
    }
    let added = match suffix {
        "" => String::new(),
        _ => format!(" and {}", quote(suffix)),
    };
    findings.add(name_too_long(&name, longest).help(format!(
        "Shorten the name. The controller makes {made} from the name{added}, with at most {MAX_LABEL} characters."
    )));
    false
}

/// Checks a name from which a controller makes a DNS label, such as a hostname.
pub fn check_dns_label(object: &YamlNode, suffix: &str, made: &str, findings: &mut Findings) {
    let name = stored_name(object);
    if check_length(object, suffix, made, findings) && !name.is_unset() {
        formats::check(&name, "dns-label", findings);
    }
}

/// Checks a name that must be an RFC 1035 label: a DNS label that starts with a letter.
pub fn check_rfc_1035(name: &YamlNode, findings: &mut Findings) {
    if name.text().starts_with(|c: char| c.is_ascii_digit()) {
        let message = format!("The name {} must start with a letter.", quote(name.text()));
        let help =
            "Change the name. The operator has the same rule for it as for a Service's name.";
        findings.add(invalid_value(name.span, message, help));
    } else if !name.is_unset() {
        formats::check(name, "dns-label", findings);
    }
}

/// Checks a name that must be an RFC 1035 label, also with `suffix` at its end.
pub fn check_service_name(object: &YamlNode, suffix: &str, made: &str, findings: &mut Findings) {
    if check_length(object, suffix, made, findings) {
        check_rfc_1035(&stored_name(object), findings);
    }
}

/// Checks a name for which the operator has its own limit.
pub fn check_limited_name(object: &YamlNode, longest: usize, findings: &mut Findings) {
    let name = stored_name(object);
    if name.text().len() > longest {
        findings.add(name_too_long(&name, longest));
    } else {
        check_rfc_1035(&name, findings);
    }
}

/// A revision's hash encodes a 32-bit number. About 77% of them have ten characters, and 21% have nine.
const REVISION_SUFFIX: &str = "-xxxxxxxxxx";
/// The longest name of a StatefulSet whose pods are accepted with any revision hash.
pub const MAX_STATEFUL_SET_NAME: usize = MAX_LABEL - REVISION_SUFFIX.len();

/// Checks the name of a StatefulSet, which is the object's name and `suffix`. Each pod gets that name
/// and a hash as its label `controller-revision-hash`. With one character too many, the hash decides.
///
/// Follows Kubernetes 1.34, `pkg/controller/history/controller_history.go`.
pub fn check_revision_label(
    object: &YamlNode,
    suffix: &str,
    findings: &mut Findings,
) -> Option<Assumption> {
    let name = stored_name(object);
    let longest = MAX_STATEFUL_SET_NAME.saturating_sub(suffix.len());
    if name.text().len() == longest + 1 {
        let condition = format!(
            "the pods' label `controller-revision-hash` fits in {MAX_LABEL} characters, which happens for about 1 pod template in 4 with a name of this length"
        );
        let assumption = Assumption::new("operator", Impact::OutcomeUnknown, condition);
        let help = format!("Shorten the name to {longest} characters.");
        return Some(assumption.at(name.span).help(help));
    }
    // A name that is too long by itself has been reported.
    if name.text().len() <= MAX_LABEL {
        let suffix = format!("{suffix}{REVISION_SUFFIX}");
        let made = "the pod label `controller-revision-hash`";
        check_length(object, &suffix, made, findings);
    }
    None
}
