//! The NamespaceLifecycle admission plugin: the pod's namespace must exist, and must not be terminating.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle/admission.go`.
//! A missing namespace is only a warning here, because the namespace is often created just before the pod.

use super::{Admission, pod_security};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::stores::admission::{LimitRange, Namespace, ResourceQuota};
use slotwise_cluster::stores::{Lister, Lookup};
use slotwise_document::words::quote;
use slotwise_document::{Code, words};
use slotwise_engine::scheduling::PodInfo;

pub fn validate(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, span) = (admission.destination.lister, template.namespace_span());
    let name = template.namespace();
    if template.namespace.is_empty() {
        if admission.destination.cluster.is_some() && any_namespace_has_rules(lister) {
            let assumption = Assumption::new(
                "namespace",
                Impact::MayNotStart,
                "the pod runs in namespace `default`",
            );
            let help = "Set the namespace. Other namespaces in this cluster have their own quotas or rules.";
            admission.assume(assumption.at(span).help(help));
        }
        return;
    }
    match lister.get::<Namespace>("", name) {
        Lookup::Found(found) if !found.metadata.deleted_at.is_empty() => {
            let message = format!(
                "Namespace {} is being deleted, and accepts no new pods.",
                quote(name)
            );
            let finding = Code::UnknownNamespace.at(span, message).error();
            admission
                .findings
                .add(finding.help("Use another namespace."));
        }
        // Every cluster has the namespace `default`, even if a dump omits it.
        Lookup::Missing if name != "default" => {
            let names: Vec<&str> = lister
                .all::<Namespace>()
                .map(|each| each.metadata.name.as_str())
                .collect();
            let mut finding = Code::UnknownNamespace
                .at(
                    span,
                    format!("Namespace {} does not exist in the cluster.", quote(name)),
                )
                .help("Create the namespace first, unless Helm or the same commit creates it.");
            if template.namespace_span.is_written() {
                finding = finding.suggest(words::nearest(name, &names));
            }
            admission.findings.add(finding);
            let condition = format!("namespace {} is created first", quote(name));
            admission.assume(
                Assumption::new("namespace", Impact::MayNotStart, condition).already_reported(),
            );
        }
        _ => {}
    }
}

/// Whether any user namespace has a rule that could refuse a pod that `default` accepts.
fn any_namespace_has_rules(lister: Lister<'_>) -> bool {
    let is_for_users = |name: &str| !["", "default"].contains(&name) && !name.starts_with("kube-");
    let restricts_pods = |namespace: &Namespace| {
        let annotations = &namespace.metadata.annotations;
        pod_security::is_enforced(namespace)
            || !annotations.project_selector.is_empty()
            || !annotations.selector.is_empty()
    };
    lister
        .all::<ResourceQuota>()
        .any(|quota| is_for_users(&quota.metadata.namespace))
        || lister
            .all::<LimitRange>()
            .any(|range| is_for_users(&range.metadata.namespace))
        || lister
            .all::<Namespace>()
            .any(|each| is_for_users(&each.metadata.name) && restricts_pods(each))
}
