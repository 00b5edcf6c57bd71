//! What a kubelet refuses after the scheduler has bound the pod.

use super::{ClusterView, PodInfo, Rejection};
use foldhash::HashMap;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::records::topology::{Alignment, NodeResourceTopology};
use slotwise_cluster::{Kind, Node, Resource};
use std::sync::Arc;

pub const OS_LABEL: &str = "kubernetes.io/os";
const GKE_SHARING_LABEL: &str = "cloud.google.com/gke-gpu-sharing-strategy";

/// A number is a position in the candidate's `needs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KubeletRejection {
    OtherSystem,
    /// The device plugin gives a container only one share of a GPU.
    SeveralShares,
    /// The node must find the devices in one NUMA zone, and none has so many.
    SpansZones(usize),
}

#[derive(Clone, Default)]
pub struct KubeletFilter {
    /// By name, the nodes that must find a pod's devices in one NUMA zone.
    zoned: Arc<HashMap<String, Zoned>>,
}

struct Zoned {
    aligns_whole_pods: bool,
    /// For each of the candidate's `needs`, the most devices in a zone.
    most: Vec<Option<i64>>,
}

impl KubeletFilter {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> KubeletFilter {
        if pod_info.widest.is_empty() {
            return KubeletFilter::default();
        }
        let zoned = |topology: &NodeResourceTopology| {
            let most = |(resource, _): &(Resource, i64)| {
                topology
                    .most_in_a_zone(resource)
                    .filter(|_| resource.is_extended())
            };
            let zoned = Zoned {
                aligns_whole_pods: topology.aligns_whole_pods(),
                most: pod_info.needs.iter().map(most).collect(),
            };
            (topology.metadata.name.clone(), zoned)
        };
        let topologies = view.lister().all::<NodeResourceTopology>();
        let strict =
            topologies.filter(|topology| topology.alignment() == Some(Alignment::SingleZone));
        KubeletFilter {
            zoned: Arc::new(strict.map(zoned).collect()),
        }
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(pod_info: &PodInfo, kind: Kind) -> bool {
        kind == Kind::NodeResourceTopology && !pod_info.widest.is_empty()
    }

    /// The most of one of the candidate's resources that the node gives one container.
    pub fn most_at_once(&self, pod_info: &PodInfo, resource: &Resource, node: &Node) -> i64 {
        if node.hardware.sharing.is_some() && gives_only_one(node, resource) {
            return 1;
        }
        let in_a_zone = self.zoned_on(node).and_then(|zoned| {
            let position = pod_info
                .needs
                .iter()
                .position(|(needed, _)| needed == resource)?;
            *zoned.most.get(position)?
        });
        in_a_zone.unwrap_or(i64::MAX)
    }

    fn zoned_on(&self, node: &Node) -> Option<&Zoned> {
        if self.zoned.is_empty() {
            return None;
        }
        self.zoned.get(&node.name)
    }

    pub fn causes(&self, pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
        if !pod_info.os.is_empty()
            && node
                .labels
                .value(OS_LABEL)
                .is_some_and(|os| os != pod_info.os)
        {
            out.push(Rejection::Kubelet(KubeletRejection::OtherSystem));
        }
        if node.hardware.sharing.is_some() {
            let is_refused = |(resource, amount): &(Resource, i64)| {
                *amount > 1 && gives_only_one(node, resource)
            };
            if pod_info.widest.iter().any(is_refused) {
                out.push(Rejection::Kubelet(KubeletRejection::SeveralShares));
            }
        }
        if let Some(position) = self
            .zoned_on(node)
            .and_then(|zoned| zoned.first_excess(pod_info))
        {
            out.push(Rejection::Kubelet(KubeletRejection::SpansZones(position)));
        }
    }
}

impl Zoned {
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

/// NVIDIA's plugin gives one MPS share, and GKE's one time slice. For the others it is a setting that no object shows.
fn gives_only_one(node: &Node, resource: &Resource) -> bool {
    let is_on_gke = || node.labels.value(GKE_SHARING_LABEL).is_some();
    match node.hardware.part_of_a_gpu(resource) {
        Some(Sharing::Mps { .. }) => !is_on_gke(),
        Some(Sharing::TimeSlices { .. }) => is_on_gke(),
        Some(Sharing::Mig { .. }) | None => false,
    }
}
