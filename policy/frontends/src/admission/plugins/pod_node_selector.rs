//! The PodNodeSelector admission plugin, which adds the node selector in a namespace's annotation to
//! its pods. OpenShift's project node selector is applied in the same way.
//!
//! Follows Kubernetes 1.34, `plugin/pkg/admission/podnodeselector/admission.go`.

use super::Admission;
use super::additions::{AddedBy, optional_plugin_assumption};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_document::words::quote;

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let Some(namespace) = admission
        .destination
        .lister
        .get::<Namespace>("", template.namespace())
        .found()
    else {
        return;
    };
    let (name, annotations) = (
        quote(&namespace.metadata.name),
        &namespace.metadata.annotations,
    );
    let source = AddedBy {
        name: format!("Namespace {name}"),
        span: template.namespace_span(),
        help: "An admin can change the namespace's annotation.",
    };
    add_selector(&annotations.project_selector, &source, template, admission);

    if !annotations.selector.is_empty() {
        let was_refused = admission.findings.has_errors();
        add_selector(&annotations.selector, &source, template, admission);
        let impact = if admission.findings.has_errors() && !was_refused {
            Impact::MayBeAdmitted
        } else {
            Impact::MayStartSooner
        };
        let condition = format!(
            "the API server runs the PodNodeSelector plugin, which adds the node selector of namespace {name}"
        );
        admission.assume(optional_plugin_assumption(impact, condition, source.span));
    }
}

/// Adds each entry of a selector such as `tier=shared,zone=a` to the pod.
fn add_selector(
    selector: &str,
    source: &AddedBy,
    template: &mut Template,
    admission: &mut Admission<'_>,
) {
    for entry in selector.split(',').filter(|entry| !entry.trim().is_empty()) {
        match entry.split_once('=').filter(|(key, _)| !key.ends_with('!')) {
            Some((key, value)) => {
                source.add_node_selector(key.trim(), value.trim(), template, admission)
            }
            None => {
                let condition = format!(
                    "the namespace's node selector {}, which is not in the form `key=value`, has no effect",
                    quote(entry)
                );
                let assumption = Assumption::new("unreadable", Impact::MayNotStart, condition);
                admission.assume(assumption.at(source.span).help(source.help));
            }
        }
    }
}
