//! A node's NUMA zones, and the Topology Manager policy of its kubelet.
//!
//! Follows k8stopologyawareschedwg/noderesourcetopology-api, `pkg/apis/topology/v1alpha2/types.go`.

use super::{NameAndNamespace, Validate};
use crate::{Quantity, Resource};

api_structs! {
    /// A NodeResourceTopology has the same name as its node.
    struct NodeResourceTopology {
        "metadata" metadata: NameAndNamespace,
        "attributes" attributes: Vec<Attribute>,
        /// The older form of the policy, such as `SingleNUMANodePodLevel`.
        "topologyPolicies" policies: Vec<String>,
        "zones" zones: Vec<Zone>,
    }

    struct Attribute {
        "name" name: String,
        "value" value: String,
    }

    struct Zone {
        "resources" resources: Vec<ZoneResource>,
    }

    struct ZoneResource {
        "name" name: String,
        "allocatable" allocatable: Quantity,
    }
}

impl Validate for NodeResourceTopology {}

/// The policies under which a kubelet refuses a pod that it cannot align.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alignment {
    SingleZone,
    FewestZones,
}

impl NodeResourceTopology {
    pub fn alignment(&self) -> Option<Alignment> {
        let policy = self
            .attribute("topologyManagerPolicy")
            .or(self.policies.first().map(String::as_str))?;
        if policy == "single-numa-node" || policy.starts_with("SingleNUMANode") {
            Some(Alignment::SingleZone)
        } else if policy == "restricted" || policy.starts_with("Restricted") {
            Some(Alignment::FewestZones)
        } else {
            None
        }
    }

    /// Whether the kubelet aligns all of a pod's containers together, and not each container separately.
    pub fn aligns_whole_pods(&self) -> bool {
        self.attribute("topologyManagerScope") == Some("pod")
            || self
                .policies
                .iter()
                .any(|policy| policy.ends_with("PodLevel"))
    }

    /// The largest allocatable amount in any one NUMA zone. `None` if no zone lists the resource.
    pub fn most_in_a_zone(&self, resource: &Resource) -> Option<i64> {
        let listed = self.zones.iter().flat_map(|zone| &zone.resources);
        let own = listed.filter(|each| each.name == resource.name());
        own.map(|each| resource.amount(each.allocatable)).max()
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        let found = self
            .attributes
            .iter()
            .find(|attribute| attribute.name == name);
        found.map(|attribute| attribute.value.as_str())
    }
}
