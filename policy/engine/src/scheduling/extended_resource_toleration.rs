//! Whether the API server runs ExtendedResourceToleration, which lets a pod tolerate the taint of a resource that it asks for.

use crate::Destination;
use slotwise_cluster::Cluster;
use slotwise_cluster::records::rules::Namespace;

const OPENSHIFT_LABEL: &str = "node.openshift.io/os_id";

/// The node labels of GKE and EKS, which run the plugin.
const MANAGED_LABELS: [&str; 4] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "eks.amazonaws.com/compute-type",
    "alpha.eksctl.io/cluster-name",
];

pub fn is_on(destination: Destination<'_>) -> bool {
    let chosen = destination
        .settings
        .runs_toleration_plugin(destination.manager);
    chosen.unwrap_or_else(|| !destination.cluster.is_some_and(is_openshift))
}

/// The settings say so, or the cluster shows it. Otherwise it is an assumption.
pub fn is_known(destination: Destination<'_>) -> bool {
    let shows_it = |cluster: &Cluster| {
        is_openshift(cluster) || MANAGED_LABELS.iter().any(|key| has_label(cluster, key))
    };
    destination
        .settings
        .runs_toleration_plugin(destination.manager)
        .is_some()
        || destination.cluster.is_some_and(shows_it)
}

fn is_openshift(cluster: &Cluster) -> bool {
    // OpenShift marks every namespace, so one or two tell.
    let namespaces = cluster.records().table::<Namespace>();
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
