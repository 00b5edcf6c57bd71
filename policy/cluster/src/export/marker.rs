//! The item of a snapshot that starts a cluster, and says which kinds of object were loaded.

use super::CLUSTER_MARKER;
use crate::stores::NameAndNamespace;
use crate::version::Version;
use crate::{Cluster, Kind};

api_structs! {
    /// In a snapshot's `items`, this names the manager of the objects that follow.
    struct ClusterMarker {
        "kind" kind: String,
        "metadata" metadata: NameAndNamespace,
        "status" status: MarkerStatus,
    }

    struct MarkerStatus {
        /// This is `WithPods` or `WithoutPods`.
        "phase" phase: String,
        /// Only a part of a kept site can be without nodes. A snapshot leaves such a cluster out.
        "withoutNodes" lacks_nodes: bool,
        /// The kinds other than Node and Pod that were loaded, even if their list was empty.
        "listed" listed: Vec<String>,
        "unreadable" unreadable: Vec<UnreadableObject>,
        "lacksPodRules" lacks_running_pod_constraints: bool,
        /// Snapshots of earlier releases have no `emptyDir` volumes, readiness or Jobs' failure policies.
        "hasDrainDetails" has_drain_details: bool,
        /// Such as `1.34`. Only a cluster that was read live has this.
        "serverVersion" server_version: String,
    }

    struct UnreadableObject {
        "kind" kind: String,
        "namespace" namespace: String,
        "name" name: String,
        /// The node that an unreadable pod occupies.
        "nodeName" node_name: String,
    }
}

impl ClusterMarker {
    pub(super) fn of(cluster: &Cluster, manager: &str) -> ClusterMarker {
        let phase = if cluster.knows_pods {
            "WithPods"
        } else {
            "WithoutPods"
        };
        let mut status = MarkerStatus {
            phase: phase.to_owned(),
            lacks_nodes: !cluster.knows_nodes,
            lacks_running_pod_constraints: cluster.lacks_running_pod_constraints,
            has_drain_details: !cluster.lacks_drain_details,
            ..MarkerStatus::default()
        };
        if let Some(version) = cluster.server_version() {
            status.server_version = version.to_string();
        }
        for kind in Kind::ALL {
            if let Some(store) = cluster.stores().of_kind(kind)
                && store.is_known()
            {
                status.listed.push(kind.name().to_owned());
                for (namespace, name) in store.unreadable() {
                    status.unreadable.push(UnreadableObject {
                        kind: kind.name().to_owned(),
                        namespace: namespace.to_owned(),
                        name: name.to_owned(),
                        ..UnreadableObject::default()
                    });
                }
            }
        }
        for name in &cluster.unreadable().nodes {
            status.unreadable.push(UnreadableObject {
                kind: Kind::Node.name().to_owned(),
                name: name.clone(),
                ..UnreadableObject::default()
            });
        }
        for ((namespace, name), node_name) in &cluster.unreadable().pods {
            status.unreadable.push(UnreadableObject {
                kind: Kind::Pod.name().to_owned(),
                namespace: namespace.clone(),
                name: name.clone(),
                node_name: node_name.clone(),
            });
        }
        ClusterMarker {
            kind: CLUSTER_MARKER.to_owned(),
            metadata: NameAndNamespace {
                name: manager.to_owned(),
                ..NameAndNamespace::default()
            },
            status,
        }
    }

    /// The cluster to which the objects after this marker are added.
    pub(crate) fn empty_cluster(&self) -> Cluster {
        let mut cluster = Cluster::default();
        cluster.knows_nodes = !self.status.lacks_nodes;
        cluster.knows_pods = self.status.phase == "WithPods";
        cluster.lacks_running_pod_constraints = self.status.lacks_running_pod_constraints;
        cluster.lacks_drain_details = !self.status.has_drain_details;
        cluster.set_server_version(Version::parse(&self.status.server_version));
        for name in &self.status.listed {
            if let Some(kind) = Kind::named(name) {
                cluster.mark_listed(kind);
            }
        }
        for object in &self.status.unreadable {
            if let Some(kind) = Kind::named(&object.kind) {
                cluster.put_unreadable(kind, &object.namespace, &object.name, &object.node_name);
            }
        }
        cluster
    }
}
