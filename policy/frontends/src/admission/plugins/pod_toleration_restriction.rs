//! The PodTolerationRestriction admission plugin, which adds the default tolerations in a namespace's
//! annotation to its pods. The namespace's list of allowed tolerations only gives an assumption.
//!
//! Follows Kubernetes 1.34, `plugin/pkg/admission/podtolerationrestriction/admission.go`.

use super::Admission;
use super::additions::{add_toleration, optional_plugin_assumption};
use crate::assumption::Impact;
use crate::submission::Template;
use slotwise_cluster::constraints::Toleration;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_document::words::quote;

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let lister = admission.destination.lister;
    let Some(namespace) = lister.get::<Namespace>("", template.namespace()).found() else {
        return;
    };
    let annotations = &namespace.metadata.annotations;
    if annotations.tolerations.is_empty() && annotations.allowed_tolerations.is_empty() {
        return;
    }
    let name = quote(&namespace.metadata.name);
    let span = template.namespace_span();

    if !annotations.tolerations.is_empty() {
        let condition = match slotwise_json::read::<Vec<Toleration>>(
            annotations.tolerations.as_bytes(),
        ) {
            Ok(tolerations) => {
                for toleration in &tolerations {
                    add_toleration(toleration, template);
                }
                format!(
                    "the API server runs the PodTolerationRestriction plugin, which adds the default tolerations of namespace {name}"
                )
            }
            Err(_) => format!(
                "the API server ignores the default tolerations of namespace {name}, which are not valid JSON"
            ),
        };
        admission.assume(optional_plugin_assumption(
            Impact::MayNotStart,
            condition,
            span,
        ));
    }
    if !annotations.allowed_tolerations.is_empty() {
        let condition = format!(
            "namespace {name} allows all of the pod's tolerations, or its list of allowed tolerations is not enforced"
        );
        admission.assume(optional_plugin_assumption(
            Impact::MayNotStart,
            condition,
            span,
        ));
    }
}
