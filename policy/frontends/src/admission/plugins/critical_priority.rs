//! GKE admits a pod of a critical priority class only where a quota names that class.

use super::Admission;
use super::priority::CRITICAL_CLASSES;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::records::rules::ResourceQuota;
use slotwise_document::Code;
use slotwise_document::words::quote;
use slotwise_engine::scheduling::PodInfo;

const GKE_LABEL: &str = "cloud.google.com/gke-nodepool";

pub fn check(template: &Template, pod_info: &PodInfo, admission: &mut Admission<'_>) {
    let (pod, destination) = (&pod_info.pod, admission.destination);
    let is_critical = CRITICAL_CLASSES
        .iter()
        .any(|(class, _)| *class == pod.priority_class);
    // GKE gives `kube-system` such a quota.
    if !is_critical
        || pod.namespace == "kube-system"
        || destination
            .cluster
            .is_none_or(|cluster| cluster.domains(GKE_LABEL).is_empty())
    {
        return;
    }
    let names_the_class = |quota: &ResourceQuota| {
        let mut scopes = quota.spec.scope_selector.match_expressions.iter();
        quota.covers(pod) && scopes.any(|scope| scope.name == "PriorityClass")
    };
    if destination
        .lister
        .within(&pod.namespace)
        .any(names_the_class)
    {
        return;
    }
    let (class, namespace) = (quote(&pod.priority_class), quote(&pod.namespace));
    let message = format!(
        "GKE refuses a pod of the class {class} without a quota for that class, and none is loaded for {namespace}."
    );
    let finding = Code::QuotaRequires
        .at(template.spec().get("priorityClassName").span, message)
        .warning()
        .help("Use another class, or add a ResourceQuota whose `scopeSelector` names this one.");
    admission.findings.add(finding);
    let condition = format!("{namespace} gets the quota that GKE needs for a critical pod");
    admission.assume(
        Assumption::new("critical-quota", Impact::MayNotStart, condition).already_reported(),
    );
}
