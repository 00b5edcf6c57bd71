//! The names that only this site has: its pools, labels, taints and resources.

use super::{Cursor, Offer, sorted};
use foldhash::HashSet;
use slotwise_cluster::Resource;
use slotwise_decide::pools::{PoolSource, SiteSnapshot};

pub fn offer(site: SiteSnapshot<'_>, cursor: &Cursor<'_>) -> Option<Offer> {
    let nodes = || site.clusters().flat_map(|(_, cluster)| cluster.nodes());
    let label_keys = || sorted(nodes().flat_map(|node| node.labels.iter().map(|(key, _)| key)));
    let values_of = |key: &str| sorted(nodes().filter_map(|node| node.labels.value(key)));
    let taints = || nodes().flat_map(|node| node.taints.iter());
    let configured = || {
        site.pool_set
            .pools
            .iter()
            .filter(|pool| pool.source != PoolSource::NodeGroups)
    };
    let pools = || configured().map(|pool| &pool.definition);
    Some(match cursor.keys[..] {
        [
            ..,
            "resource_pool" | "default_aux_resource_pool" | "default_compute_resource_pool",
        ] => Offer::Values(sorted(pools().map(|pool| &*pool.name))),
        [.., "resources", "resource_manager"] => {
            Offer::Values(sorted(pools().map(|pool| &*pool.manager)))
        }
        [.., "nodeSelector" | "node_selector"] if !cursor.is_in_value => Offer::Keys(label_keys()),
        [.., "nodeSelector" | "node_selector", key] => Offer::Values(values_of(key)),
        [.., "matchExpressions", "key"] | [.., "topologyKey"] => Offer::Values(label_keys()),
        [.., "matchExpressions", "values"] => Offer::Values(values_of(cursor.item_key)),
        [.., "tolerations" | "node_tolerations", "key"] => {
            Offer::Values(sorted(taints().map(|taint| &*taint.key)))
        }
        [.., "tolerations" | "node_tolerations", "value"] => {
            let own = taints().filter(|taint| taint.key == cursor.item_key);
            Offer::Values(sorted(own.map(|taint| &*taint.value)))
        }
        [
            ..,
            "requests" | "limits" | "extra_resource_limits" | "extra_resource_guarantees",
        ] if !cursor.is_in_value => {
            let offered = nodes().flat_map(|node| node.allocatable.iter());
            let mut resources: HashSet<Resource> = offered.map(|(resource, _)| resource).collect();
            resources.extend([Resource::CPU, Resource::MEMORY]);
            resources.remove(&Resource::PODS);
            Offer::Keys(sorted(resources.iter().map(Resource::name)))
        }
        _ => return None,
    })
}
