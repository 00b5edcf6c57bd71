//! Finds out whether the API server runs the ExtendedResourceToleration admission plugin. The
//! plugin makes a pod tolerate the taint that is named after an extended resource which the pod
//! requests.
//!
//! Follows Kubernetes 1.34, `plugin/pkg/admission/extendedresourcetoleration`.

use crate::Destination;
use slotwise_cluster::Cluster;
use slotwise_cluster::stores::admission::Namespace;

const OPENSHIFT_LABEL: &str = "node.openshift.io/os_id";

/// These node labels identify GKE and EKS, which both run the plugin.
const MANAGED_LABELS: [&str; 4] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "eks.amazonaws.com/compute-type",
    "alpha.eksctl.io/cluster-name",
];

/// Whether the plugin runs. Unless the settings say otherwise, it is taken to run wherever the
/// cluster does not show that it is off.
pub fn is_on(destination: Destination<'_>) -> bool {
    known_state(destination).unwrap_or(true)
}

/// Whether the settings or the cluster show the answer of `is_on`. If they do not, the answer is an
/// assumption.
pub fn is_known(destination: Destination<'_>) -> bool {
    known_state(destination).is_some()
}

fn known_state(destination: Destination<'_>) -> Option<bool> {
    let chosen = destination
        .settings
        .runs_toleration_plugin(destination.manager);
    chosen.or_else(|| shown_by(destination.cluster?))
}

/// A pod that has the toleration shows nothing, because its author may have written the toleration.
fn shown_by(cluster: &Cluster) -> Option<bool> {
    if is_openshift(cluster) {
        Some(false)
    } else if MANAGED_LABELS.iter().any(|key| has_label(cluster, key)) {
        Some(true)
    } else if cluster.has_pod_without_resource_toleration() {
        Some(false)
    } else {
        None
    }
}

fn is_openshift(cluster: &Cluster) -> bool {
    // OpenShift annotates every namespace, so a sample of two is enough.
    let namespaces = cluster.stores().table::<Namespace>();
    let mut sample = namespaces
        .iter()
        .take(1)
        .chain(namespaces.get("", "default"));
    sample.any(|namespace| !namespace.metadata.annotations.uid_range.is_empty())
        || has_label(cluster, OPENSHIFT_LABEL)
}

fn has_label(cluster: &Cluster, key: &str) -> bool {
    !cluster.domains(key).is_empty()
}
