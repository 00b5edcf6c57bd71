//! Whether the API server runs ExtendedResourceToleration, which lets a pod tolerate the taint of a resource that it asks for.

use super::Destination;
use crate::cluster::Cluster;
use crate::cluster::records::rules::Namespace;

/// Node labels that show whose API server it is, and whether that one runs the plugin.
const DISTRIBUTIONS: [(&str, bool); 5] = [
    ("node.openshift.io/os_id", false),
    ("cloud.google.com/gke-nodepool", true),
    ("eks.amazonaws.com/nodegroup", true),
    ("eks.amazonaws.com/compute-type", true),
    ("alpha.eksctl.io/cluster-name", true),
];

pub fn is_on(to: Destination<'_>) -> bool {
    known(to).unwrap_or(true)
}

/// The settings say so, or the cluster shows it. Otherwise it is an assumption.
pub fn is_known(to: Destination<'_>) -> bool {
    known(to).is_some()
}

fn known(to: Destination<'_>) -> Option<bool> {
    let chosen = to.settings.runs_toleration_plugin(to.manager);
    chosen.or_else(|| shown_by(to.cluster?))
}

fn shown_by(cluster: &Cluster) -> Option<bool> {
    // OpenShift marks every namespace, so one or two tell.
    let namespaces = cluster.records().table::<Namespace>();
    let mut sample = namespaces
        .iter()
        .take(1)
        .chain(namespaces.get("", "default"));
    if sample.any(|namespace| !namespace.metadata.annotations.uid_range.is_empty()) {
        return Some(false);
    }
    let mut distributions = DISTRIBUTIONS.iter();
    let found = distributions.find(|(label, _)| !cluster.domains(label).is_empty());
    found.map(|(_, runs_it)| *runs_it)
}
