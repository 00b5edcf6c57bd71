//! GKE admits a pod with a critical PriorityClass only if a ResourceQuota in its namespace names that class.
//!
//! The mechanism is the `limitedResources` setting of the ResourceQuota admission plugin, in Kubernetes
//! 1.34, `staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go`. No object shows
//! that setting, so this step is Slotwise's own: it recognises GKE by a node label, and only warns.

use super::Admission;
use super::priority::CRITICAL_CLASSES;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::stores::admission::ResourceQuota;
use slotwise_document::Code;
use slotwise_document::words::quote;
use slotwise_engine::scheduling::PodInfo;

const GKE_LABEL: &str = "cloud.google.com/gke-nodepool";

pub fn validate(template: &Template, pod_info: &PodInfo, admission: &mut Admission<'_>) {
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
        "GKE refuses a pod with PriorityClass {class} unless a ResourceQuota names that class, and no such ResourceQuota is loaded for namespace {namespace}."
    );
    let finding = Code::QuotaRequires
        .at(template.spec().get("priorityClassName").span, message)
        .warning()
        .help("Use another PriorityClass, or add a ResourceQuota whose `scopeSelector` names the class.");
    admission.findings.add(finding);
    let condition = format!(
        "namespace {namespace} gets the ResourceQuota that GKE requires for a critical pod"
    );
    admission.assume(
        Assumption::new("critical-quota", Impact::MayNotStart, condition).already_reported(),
    );
}
