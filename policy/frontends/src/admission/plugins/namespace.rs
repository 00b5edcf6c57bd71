//! Whether the pod's namespace is there, and is known.

use super::{Admission, pod_security};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::records::rules::{LimitRange, Namespace, ResourceQuota};
use slotwise_cluster::records::{Lister, Lookup};
use slotwise_document::words::quote;
use slotwise_document::{Code, words};
use slotwise_engine::scheduling::PodInfo;

pub fn check(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, span) = (admission.destination.lister, template.namespace_span());
    let name = template.namespace();
    if template.namespace.is_empty() {
        if admission.destination.cluster.is_some() && has_rules(lister) {
            let assumption = Assumption::new(
                "namespace",
                Impact::MayNotStart,
                "it runs in the namespace `default`",
            );
            let help = "Name its namespace: those of this cluster have rules of their own.";
            admission.assume(assumption.at(span).help(help));
        }
        return;
    }
    match lister.get::<Namespace>("", name) {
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
            let names: Vec<&str> = lister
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
            admission.assume(
                Assumption::new("namespace", Impact::MayNotStart, condition).already_reported(),
            );
        }
        _ => {}
    }
}

/// Some namespace other than `default` could refuse a pod that `default` takes.
fn has_rules(lister: Lister<'_>) -> bool {
    let is_for_users = |name: &str| !["", "default"].contains(&name) && !name.starts_with("kube-");
    let is_ruled = |namespace: &Namespace| {
        let defaults = &namespace.metadata.annotations;
        pod_security::is_enforced(namespace)
            || !defaults.project_selector.is_empty()
            || !defaults.selector.is_empty()
    };
    lister
        .all::<ResourceQuota>()
        .any(|quota| is_for_users(&quota.metadata.namespace))
        || lister
            .all::<LimitRange>()
            .any(|range| is_for_users(&range.metadata.namespace))
        || lister
            .all::<Namespace>()
            .any(|each| is_for_users(&each.metadata.name) && is_ruled(each))
}
