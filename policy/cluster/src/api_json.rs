//! Nodes and pods in the API server's JSON, borrowed from the input. One struct serves both kinds, because a list may
//! name its kind after its items.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/api/core/v1/types.go`.

use crate::constraints::Taint;
use crate::{Labels, Quantity, Resource};
use serde::{Serialize, Serializer};
use slotwise_json::{Error, FromJson, Raw, Reader, json_structs};
use std::borrow::Cow;

pub type Text<'a> = Cow<'a, str>;

json_structs! {
    struct Object<'a> {
        "apiVersion" api_version: Text<'a>,
        "kind" kind: Text<'a>,
        "metadata" metadata: Metadata<'a>,
        "spec" spec: Spec<'a>,
        "status" status: Status<'a>,
        "slotwise/unreadable" is_unreadable: bool,
    }

    struct Metadata<'a> {
        "name" name: Text<'a>,
        "namespace" namespace: Text<'a>,
        "resourceVersion" resource_version: Text<'a>,
        "labels" labels: Labels,
        "annotations" annotations: Raw<'a>,
        "creationTimestamp" created_at: Text<'a>,
        "deletionTimestamp" deletion_timestamp: Raw<'a>,
        "finalizers" finalizers: Raw<'a>,
        "ownerReferences" owner_references: Vec<Owner<'a>>,
    }

    struct Owner<'a> {
        "kind" kind: Text<'a>,
        "name" name: Text<'a>,
        "controller" is_controller: bool,
    }

    struct Spec<'a> {
        "taints" taints: Vec<Taint>,
        "unschedulable" unschedulable: bool,
        "finalizers" finalizers: Raw<'a>,
        "nodeName" node_name: Text<'a>,
        "containers" containers: Vec<Container<'a>>,
        "initContainers" init_containers: Vec<Container<'a>>,
        "overhead" overhead: ResourceList,
        "resources" resources: Option<Requirements>,
        "hostNetwork" host_network: bool,
        "schedulerName" scheduler_name: Text<'a>,
        "schedulingGates" scheduling_gates: Vec<Owner<'a>>,

        "priority" priority: i64,
        "priorityClassName" priority_class: Text<'a>,
        "preemptionPolicy" preemption_policy: Text<'a>,
        "activeDeadlineSeconds" deadline: Raw<'a>,
        "volumes" volumes: Raw<'a>,
        "resourceClaims" resource_claims: Raw<'a>,
        // These fields stay unparsed for bound pods, which are most pods.
        "affinity" affinity: Raw<'a>,
        "nodeSelector" node_selector: Raw<'a>,
        "tolerations" tolerations: Raw<'a>,
        "topologySpreadConstraints" topology_spread_constraints: Raw<'a>,
        // These fields are read only as evidence that a feature gate is on.
        "evictionResponders" eviction_responders: Raw<'a>,
        "hostnameOverride" hostname_override: Raw<'a>,
        "schedulingGroup" scheduling_group: Raw<'a>,
        "workloadRef" workload_ref: Raw<'a>,
    }

    struct Container<'a> {
        "name" name: Text<'a>,
        "resources" resources: Option<Requirements>,
        "restartPolicy" restart_policy: Text<'a>,
        "restartPolicyRules" restart_rules: Raw<'a>,
        "lifecycle" lifecycle: Raw<'a>,
        "ports" ports: Vec<Port<'a>>,
        // Only a container's status has the remaining fields.
        "state" state: Raw<'a>,
        "lastState" last_state: Raw<'a>,
        "restartCount" restarts: i64,
        "allocatedResources" allocated_resources: ResourceList,
    }

    struct Requirements {
        "requests" requests: ResourceList,
        "limits" limits: ResourceList,
    }

    struct Port<'a> {
        "containerPort" container_port: i64,
        "hostPort" host_port: i64,
        "hostIP" host_ip: Text<'a>,
        "protocol" protocol: Text<'a>,
    }

    struct NodeSystemInfo<'a> {
        "kubeletVersion" kubelet_version: Text<'a>,
    }

    struct Status<'a> {
        "phase" phase: Text<'a>,
        "reason" reason: Text<'a>,
        "message" message: Raw<'a>,
        /// A reduced pod has this in place of its containers' states.
        "slotwise/fault" fault: Raw<'a>,
        "qosClass" qos_class: Text<'a>,
        "nominatedNodeName" nominated_node: Text<'a>,
        "resourceClaimStatuses" claim_statuses: Raw<'a>,
        "extendedResourceClaimStatus" extended_claim_status: Raw<'a>,
        "allocatable" allocatable: Option<ResourceList>,
        "capacity" capacity: Option<ResourceList>,
        "nodeInfo" node_info: NodeSystemInfo<'a>,
        "conditions" conditions: Raw<'a>,
        "containerStatuses" container_statuses: Vec<Container<'a>>,
        "initContainerStatuses" init_container_statuses: Vec<Container<'a>>,
        /// A reduced pod has this in place of the fields that showed the gates to be on.
        "slotwise/featureGates" feature_gates: Vec<String>,
    }
}

/// Exact quantities by resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceList(pub Vec<(Resource, Quantity)>);

impl ResourceList {
    pub fn get(&self, resource: &Resource) -> Option<Quantity> {
        let found = self.0.iter().find(|(known, _)| known == resource);
        found.map(|(_, quantity)| *quantity)
    }
}

impl Serialize for ResourceList {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(
            self.0
                .iter()
                .map(|(resource, quantity)| (resource.name(), quantity)),
        )
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

/// The limit on the resources of one object. Lookups among them are linear, and no real object comes close.
pub const MAX_RESOURCES: usize = 256;
pub const TOO_MANY_RESOURCES: Error =
    Error::Refused("the object names more than 256 resources, which is the limit");

impl<'a> FromJson<'a> for ResourceList {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        reader.entries(|reader, name| {
            if self.0.len() == MAX_RESOURCES {
                return Err(TOO_MANY_RESOURCES);
            }
            self.0.push((Resource::new(name), reader.read()?));
            Ok(())
        })
    }
}

impl<'a> FromJson<'a> for Quantity {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        let text = match reader.peek()? {
            b'"' => reader.text()?,
            _ => reader.number()?.to_string().into(),
        };
        *self = Quantity::parse(&text)
            .ok_or(Error::Refused("a resource amount is not a valid quantity"))?
            .as_stored();
        Ok(())
    }
}
