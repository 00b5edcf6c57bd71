//! The kubelet's own checks, which fail a pod after the scheduler has bound it: the pod's `os`, the
//! device plugin's limit on shared GPUs, and the Topology Manager's `single-numa-node` policy.
//!
//! Follows Kubernetes 1.34, `pkg/kubelet/lifecycle/predicate.go` and
//! `pkg/kubelet/cm/topologymanager/policy_single_numa_node.go`.

use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection};
use foldhash::HashMap;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::stores::topology::{Alignment, NodeResourceTopology};
use slotwise_cluster::{Kind, Node, NodeUsage, Resource};
use std::sync::Arc;

pub const OS_LABEL: &str = "kubernetes.io/os";
const GKE_SHARING_LABEL: &str = "cloud.google.com/gke-gpu-sharing-strategy";

/// Why the kubelet fails a pod that is bound to its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KubeletRejection {
    /// The pod's `os.name` is not the node's operating system.
    OtherSystem,
    /// The device plugin gives a container only one share of a GPU.
    SeveralShares,
    /// No single NUMA zone has enough of the resource at this position in the pod's `needs`.
    SpansZones(usize),
}

#[derive(Clone, Default)]
pub struct KubeletFilter {
    /// The nodes with the `single-numa-node` policy, by name.
    numa_limits: Arc<HashMap<String, NumaLimits>>,
}

struct NumaLimits {
    /// The policy applies to the whole pod, and not to each container.
    aligns_whole_pods: bool,
    /// For each of the pod's `needs`, the most devices in one zone. Only extended resources have a
    /// number.
    most: Vec<Option<i64>>,
}

impl KubeletFilter {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> KubeletFilter {
        if pod_info.widest.is_empty() {
            return KubeletFilter::default();
        }
        let numa_limits = |topology: &NodeResourceTopology| {
            let most = |(resource, _): &(Resource, i64)| {
                if resource.is_extended() {
                    topology.most_in_a_zone(resource)
                } else {
                    None
                }
            };
            let numa_limits = NumaLimits {
                aligns_whole_pods: topology.aligns_whole_pods(),
                most: pod_info.needs.iter().map(most).collect(),
            };
            (topology.metadata.name.clone(), numa_limits)
        };
        let topologies = view.lister().all::<NodeResourceTopology>();
        let strict =
            topologies.filter(|topology| topology.alignment() == Some(Alignment::SingleZone));
        KubeletFilter {
            numa_limits: Arc::new(strict.map(numa_limits).collect()),
        }
    }

    /// Whether a change to an object of this kind can change the result for the pod.
    pub fn reads(pod_info: &PodInfo, kind: Kind) -> bool {
        kind == Kind::NodeResourceTopology && !pod_info.widest.is_empty()
    }

    /// Returns the largest amount of one of the pod's resources that the node gives to one
    /// container.
    pub fn most_at_once(&self, pod_info: &PodInfo, resource: &Resource, node: &Node) -> i64 {
        if node.hardware.sharing.is_some() && gives_only_one(node, resource) {
            return 1;
        }
        let in_a_zone = self.numa_limits_of(node).and_then(|numa_limits| {
            let position = pod_info
                .needs
                .iter()
                .position(|(needed, _)| needed == resource)?;
            *numa_limits.most.get(position)?
        });
        in_a_zone.unwrap_or(i64::MAX)
    }

    fn numa_limits_of(&self, node: &Node) -> Option<&NumaLimits> {
        if self.numa_limits.is_empty() {
            return None;
        }
        self.numa_limits.get(&node.name)
    }
}

pub fn filter(
    filters: &Filters,
    pod_info: &PodInfo,
    node: &Node,
    _usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    if !pod_info.os.is_empty()
        && node
            .labels
            .value(OS_LABEL)
            .is_some_and(|os| os != pod_info.os)
    {
        out.push(Rejection::Kubelet(KubeletRejection::OtherSystem));
    }
    if node.hardware.sharing.is_some() {
        let is_refused =
            |(resource, amount): &(Resource, i64)| *amount > 1 && gives_only_one(node, resource);
        if pod_info.widest.iter().any(is_refused) {
            out.push(Rejection::Kubelet(KubeletRejection::SeveralShares));
        }
    }
    if let Some(position) = filters
        .kubelet
        .numa_limits_of(node)
        .and_then(|numa_limits| numa_limits.first_excess(pod_info))
    {
        out.push(Rejection::Kubelet(KubeletRejection::SpansZones(position)));
    }
}

impl NumaLimits {
    /// Returns the position in the pod's `needs` of the first resource that no zone has enough of.
    fn first_excess(&self, pod_info: &PodInfo) -> Option<usize> {
        let aligned = if self.aligns_whole_pods {
            &pod_info.needs
        } else {
            &pod_info.widest
        };
        pod_info
            .needs
            .iter()
            .zip(&self.most)
            .position(|((resource, _), most)| {
                most.is_some_and(|most| {
                    aligned
                        .iter()
                        .any(|(asked, amount)| asked == resource && *amount > most)
                })
            })
    }
}

/// Whether the device plugin refuses to give a container several shares of a GPU. NVIDIA's plugin
/// refuses for MPS. GKE's plugin refuses for time slices, and for MPS on a node with several GPUs
/// (`ValidateRequest` in container-engine-accelerators, `pkg/gpu/nvidia/gpusharing`). In other
/// cases the answer depends on a setting that no object shows.
fn gives_only_one(node: &Node, resource: &Resource) -> bool {
    let is_on_gke = || node.labels.value(GKE_SHARING_LABEL).is_some();
    match node.hardware.part_of_a_gpu(resource) {
        Some(Sharing::Mps { per_gpu }) => {
            let shares = node
                .capacity
                .get(resource)
                .max(node.allocatable.get(resource));
            !is_on_gke() || shares > per_gpu
        }
        Some(Sharing::TimeSlices { .. }) => is_on_gke(),
        Some(Sharing::Mig { .. } | Sharing::AmdPartition { .. }) | None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use KubeletRejection::{OtherSystem, SeveralShares, SpansZones};

    #[test]
    fn rejects_another_operating_system() {
        let nodes = [node("a").label(OS_LABEL, "linux"), node("b")];
        let cases = [
            ("", vec![]),
            ("linux", vec![]),
            ("windows", vec![Rejection::Kubelet(OtherSystem)]),
        ];
        for (os, on_a) in cases {
            assert_rejections(
                os,
                &nodes,
                &pod("new").with("spec.os.name", os),
                &[on_a, vec![]],
            );
        }
    }

    #[test]
    fn rejects_several_shares_where_the_device_plugin_does() {
        let nvidia = "nvidia.com/gpu.sharing-strategy";
        let cases = [
            (nvidia, "mps", 1, vec![]),
            (nvidia, "mps", 2, vec![Rejection::Kubelet(SeveralShares)]),
            (nvidia, "time-slicing", 2, vec![]),
            (
                GKE_SHARING_LABEL,
                "mps",
                2,
                vec![Rejection::Kubelet(SeveralShares)],
            ),
            (
                GKE_SHARING_LABEL,
                "time-sharing",
                2,
                vec![Rejection::Kubelet(SeveralShares)],
            ),
        ];
        for (key, strategy, gpus, expected) in cases {
            let nodes = [node("a")
                .label("nvidia.com/gpu.replicas", "4")
                .label(key, strategy)];
            let case = format!("{key}={strategy}, {gpus} GPUs");
            assert_rejections(&case, &nodes, &pod("new").gpus(gpus), &[expected]);
        }
    }

    #[test]
    fn rejects_more_gpus_than_one_numa_zone_has() {
        let cases = [
            ("single-numa-node", 4, vec![]),
            (
                "single-numa-node",
                5,
                vec![Rejection::Kubelet(SpansZones(1))],
            ),
            ("best-effort", 5, vec![]),
        ];
        for (policy, gpus, expected) in cases {
            let zone = json!({"resources": [{"name": GPU, "allocatable": "4"}]});
            let topology = object("topology.node.k8s.io/v1alpha2", "NodeResourceTopology", "a")
                .with(
                    "attributes",
                    json!([{"name": "topologyManagerPolicy", "value": policy}]),
                )
                .with("zones", json!([zone, zone]));
            let case = format!("{policy}, {gpus} GPUs");
            assert_rejections(
                &case,
                &[node("a"), topology],
                &pod("new").gpus(gpus),
                &[expected],
            );
        }
    }
}
