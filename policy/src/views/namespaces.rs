//! The namespaces that a user can pick from.

use slotwise_cluster::Kind;
use slotwise_cluster::stores::admission::{Namespace, ResourceQuota};
use slotwise_decide::pools::SiteSnapshot;
use std::collections::BTreeSet;

/// The names, in order. If a cluster's Namespaces are not loaded, its pods and quotas give the names.
pub fn namespaces(site: SiteSnapshot<'_>, manager: Option<&str>) -> Vec<String> {
    let mut names: BTreeSet<&str> = BTreeSet::new();
    for (owner, cluster) in site.clusters() {
        if manager.is_some_and(|manager| manager != owner) {
            continue;
        }
        let stores = cluster.stores();
        for namespace in stores.table::<Namespace>().iter() {
            names.insert(&namespace.metadata.name);
        }
        if stores.knows(Kind::Namespace) {
            continue;
        }
        for quota in stores.table::<ResourceQuota>().iter() {
            names.insert(&quota.metadata.namespace);
        }
        for pod in cluster.pods() {
            names.insert(&pod.namespace);
        }
    }
    names.remove("");
    names.into_iter().map(str::to_owned).collect()
}
