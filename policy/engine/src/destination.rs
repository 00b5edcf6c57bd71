//! The cluster that a pod is sent to, with the settings that apply there.

use crate::scheduling::dynamic_resources::extended_resources;
use crate::scheduling::{PodInfo, extenders};
use slotwise_api::Settings;
use slotwise_cluster::stores::{Lister, ObjectStores};
use slotwise_cluster::{Cluster, Pod};

/// The cluster that a pod is sent to, and everything else that the rules may look up.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub settings: &'a Settings,
    /// The name of the resource manager that runs pods on this cluster.
    pub manager: &'a str,
    /// The cluster is `None` until its nodes are loaded.
    pub cluster: Option<&'a Cluster>,
    pub lister: Lister<'a>,
}

impl<'a> Destination<'a> {
    pub fn new(
        settings: &'a Settings,
        manager: &'a str,
        cluster: Option<&'a Cluster>,
    ) -> Destination<'a> {
        Destination {
            settings,
            manager,
            cluster,
            lister: Lister::of(cluster.map(Cluster::stores)),
        }
    }

    /// Adds the objects that are applied together with the pod.
    pub fn with(mut self, own: &'a ObjectStores) -> Destination<'a> {
        self.lister.own = own;
        self
    }

    /// Converts a pod that already exists in the cluster to the form that the filters read.
    pub fn stored_pod(self, pod: Pod) -> PodInfo {
        let mut pod_info = PodInfo::stored(pod);
        extenders::leave_out(&mut pod_info, self);
        extended_resources::add_claims(&mut pod_info, self);
        pod_info
    }
}
