//! The selector and the tolerations that a namespace's annotations give its pods.

use super::additions::Source;
use super::{Admission, additions};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::constraints::Toleration;
use slotwise_cluster::records::rules::Namespace;
use slotwise_document::words::quote;

pub fn apply(template: &mut Template, admission: &mut Admission<'_>) {
    let Some(namespace) = admission
        .destination
        .lister
        .get::<Namespace>("", template.namespace())
        .found()
    else {
        return;
    };
    let (name, defaults) = (
        quote(&namespace.metadata.name),
        &namespace.metadata.annotations,
    );
    let source = Source {
        name: format!("The namespace {name}"),
        span: template.namespace_span(),
        help: "An admin can change the namespace's annotation.",
    };
    let assumption = |impact, condition: String| {
        Assumption::new("admission-plugin", impact, condition)
            .at(source.span)
            .help("No object shows which admission plugins run. Ask an admin.")
    };
    select(&defaults.project_selector, &source, template, admission);

    if !defaults.selector.is_empty() {
        let was_refused = admission.findings.has_errors();
        select(&defaults.selector, &source, template, admission);
        let refuses = admission.findings.has_errors() && !was_refused;
        let condition =
            format!("the API server runs PodNodeSelector, which applies the selector of {name}");
        admission.assume(assumption(
            if refuses {
                Impact::MayBeAdmitted
            } else {
                Impact::MayStartSooner
            },
            condition,
        ));
    }
    if !defaults.tolerations.is_empty() {
        let read = slotwise_json::read::<Vec<Toleration>>(defaults.tolerations.as_bytes());
        let condition = match &read {
            Ok(_) => format!(
                "the API server runs PodTolerationRestriction, which adds the tolerations of {name}"
            ),
            Err(_) => format!(
                "the API server ignores the tolerations of {name}, which are not valid JSON"
            ),
        };
        for toleration in read.iter().flatten() {
            additions::tolerate(toleration, template);
        }
        admission.assume(assumption(Impact::MayNotStart, condition));
    }
    if !defaults.allowed_tolerations.is_empty() {
        let condition = format!(
            "the list of tolerations that {name} allows has all of the pod's, or is not enforced"
        );
        admission.assume(assumption(Impact::MayNotStart, condition));
    }
}

/// `selector` is like `tier=shared,zone=a`.
fn select(selector: &str, source: &Source, template: &mut Template, admission: &mut Admission<'_>) {
    for entry in selector.split(',').filter(|entry| !entry.trim().is_empty()) {
        match entry.split_once('=').filter(|(key, _)| !key.ends_with('!')) {
            Some((key, value)) => source.select(key.trim(), value.trim(), template, admission),
            None => {
                let condition = format!(
                    "its namespace's selector {}, which is not `key=value`, has no effect",
                    quote(entry)
                );
                let assumption = Assumption::new("unreadable", Impact::MayNotStart, condition);
                admission.assume(assumption.at(source.span).help(source.help));
            }
        }
    }
}
