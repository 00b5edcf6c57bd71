//! Whether the pod's namespace is there, and is known.

use super::{Admission, pod_security};
use crate::assumption::{Assumption, Bearing};
use crate::cluster::records::rules::{LimitRange, Namespace, ResourceQuota};
use crate::cluster::records::{Catalog, Lookup};
use crate::document::Code;
use crate::document::words::{self, quote};
use crate::scheduling::Candidate;
use crate::submission::Template;

pub fn check(template: &Template, _: &Candidate, admission: &mut Admission<'_>) {
    let (catalog, span) = (admission.to.catalog, template.namespace_span());
    let name = template.namespace();
    if template.namespace.is_empty() {
        if admission.to.cluster.is_some() && has_rules(catalog) {
            let assumption = Assumption::new(
                "namespace",
                Bearing::Stops,
                "it runs in the namespace `default`",
            );
            let help = "Name its namespace: those of this cluster have rules of their own.";
            admission.assume(assumption.at(span).help(help));
        }
        return;
    }
    match catalog.get::<Namespace>("", name) {
        Lookup::Found(found) if !found.metadata.deleted_at.is_empty() => {
            let message = format!(
                "The namespace {} is being deleted, and takes no new pods.",
                quote(name)
            );
            let finding = Code::UnknownNamespace.at(span, message).error();
            admission
                .findings
                .add(finding.help("Use another namespace."));
        }
        // Every cluster has `default`, whatever a dump leaves out.
        Lookup::Missing if name != "default" => {
            let names: Vec<&str> = catalog
                .all::<Namespace>()
                .map(|each| each.metadata.name.as_str())
                .collect();
            let finding = Code::UnknownNamespace
                .at(
                    span,
                    format!("The cluster has no namespace {}.", quote(name)),
                )
                .help("Create it first, unless Helm or the same commit does.")
                .suggest(
                    words::nearest(name, &names).filter(|_| template.namespace_span.is_written()),
                );
            admission.findings.add(finding);
            let condition = format!("the namespace {} is created first", quote(name));
            admission
                .assume(Assumption::new("namespace", Bearing::Stops, condition).already_reported());
        }
        _ => {}
    }
}

/// Some namespace other than `default` could refuse a pod that `default` takes.
fn has_rules(catalog: Catalog<'_>) -> bool {
    let is_for_users = |name: &str| !["", "default"].contains(&name) && !name.starts_with("kube-");
    let is_ruled = |namespace: &Namespace| {
        let defaults = &namespace.metadata.annotations;
        pod_security::is_enforced(namespace)
            || !defaults.project_selector.is_empty()
            || !defaults.selector.is_empty()
    };
    catalog
        .all::<ResourceQuota>()
        .any(|quota| is_for_users(&quota.metadata.namespace))
        || catalog
            .all::<LimitRange>()
            .any(|range| is_for_users(&range.metadata.namespace))
        || catalog
            .all::<Namespace>()
            .any(|each| is_for_users(&each.metadata.name) && is_ruled(each))
}
