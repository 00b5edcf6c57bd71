//! Nodes, pods and namespaces as the API writes them. One shape serves all three, because a list
//! may name its kind after its items.

use super::placement::Taint;
use super::{Labels, Quantity, Resource};
use slotwise_json::{Filled, Raw, Target, Token, WRONG_TYPE, targets};
use std::borrow::Cow;

pub type Text<'a> = Cow<'a, str>;

targets! {
    struct Object<'a> {
        "kind" kind: Text<'a>,
        "metadata" metadata: Metadata<'a>,
        "spec" spec: Spec<'a>,
        "status" status: Status<'a>,
    }

    struct Metadata<'a> {
        "name" name: Text<'a>,
        "namespace" namespace: Text<'a>,
        "resourceVersion" resource_version: Text<'a>,
        "labels" labels: Labels,
        "deletionTimestamp" deletion_timestamp: Raw<'a>,
        "ownerReferences" owner_references: Vec<Owner<'a>>,
    }

    struct Owner<'a> {
        "kind" kind: Text<'a>,
    }

    struct Spec<'a> {
        "taints" taints: Vec<Taint>,
        "unschedulable" unschedulable: bool,
        "finalizers" finalizers: Raw<'a>,
        "nodeName" node_name: Text<'a>,
        "containers" containers: Vec<Container<'a>>,
        "initContainers" init_containers: Vec<Container<'a>>,
        "overhead" overhead: Amounts,
        "resources" resources: Option<Requirements>,
        "hostNetwork" host_network: bool,
        "schedulerName" scheduler_name: Text<'a>,
        "schedulingGates" scheduling_gates: Vec<Owner<'a>>,
        // Most pods are bound already, and these are then never parsed.
        "affinity" affinity: Raw<'a>,
        "nodeSelector" node_selector: Raw<'a>,
        "tolerations" tolerations: Raw<'a>,
        "topologySpreadConstraints" topology_spread_constraints: Raw<'a>,
    }

    struct Container<'a> {
        "name" name: Text<'a>,
        "resources" resources: Option<Requirements>,
        "restartPolicy" restart_policy: Text<'a>,
        "ports" ports: Vec<Port<'a>>,
        /// Only in a container's status.
        "allocatedResources" allocated_resources: Amounts,
    }

    struct Requirements {
        "requests" requests: Amounts,
        "limits" limits: Amounts,
    }

    struct Port<'a> {
        "containerPort" container_port: i64,
        "hostPort" host_port: i64,
        "hostIP" host_ip: Text<'a>,
        "protocol" protocol: Text<'a>,
    }

    struct Status<'a> {
        "phase" phase: Text<'a>,
        "allocatable" allocatable: Option<Amounts>,
        "capacity" capacity: Option<Amounts>,
        "conditions" conditions: Raw<'a>,
        "containerStatuses" container_statuses: Vec<Container<'a>>,
        "initContainerStatuses" init_container_statuses: Vec<Container<'a>>,
    }
}

/// Exact quantities by resource.
#[derive(Clone, Default)]
pub struct Amounts(pub Vec<(Resource, Quantity)>);

/// No real node or container names this many resources, and lookups here are linear.
const MAX_RESOURCES: usize = 256;

impl<'a> Target<'a> for Amounts {
    fn start(&mut self, token: Token<'a>) -> Filled {
        slotwise_json::expect_map(token)
    }

    fn next(&mut self, name: Option<&[u8]>) -> Option<&mut dyn Target<'a>> {
        if self.0.len() == MAX_RESOURCES {
            return None;
        }
        self.0.push((
            Resource::new(std::str::from_utf8(name?).ok()?),
            Quantity::default(),
        ));
        Some(&mut self.0.last_mut()?.1)
    }
}

impl<'a> Target<'a> for Quantity {
    fn start(&mut self, token: Token<'a>) -> Filled {
        let text = match token {
            Token::Text(text) => text,
            Token::Int(number) => number.to_string().into(),
            Token::Float(number) => serde_json::to_string(&number).unwrap_or_default().into(),
            _ => return Err(WRONG_TYPE),
        };
        *self = Quantity::parse(&text)
            .ok_or("one of its amounts is not a quantity")?
            .as_stored();
        Ok(())
    }
}
