//! A pod's ResourceClaims, for Dynamic Resource Allocation.
//!
//! Follows Kubernetes 1.34, `pkg/controller/resourceclaim/controller.go`.

use crate::api_json::{Spec, Status};
use crate::{Node, Pod, Resource, Resources};
use slotwise_json::Error;

api_structs! {
    /// One item of a pod's `spec.resourceClaims`, or the claim that the scheduler makes for an extended resource.
    struct DeviceClaim {
        "name" name: String,
        "resourceClaimName" claim: String,
        /// This is empty once the pod's ResourceClaim has been created from the template.
        "resourceClaimTemplateName" template: String,
        /// The template that the pod's ResourceClaim has been created from.
        "slotwise/createdFrom" created_from: String,
        /// The DeviceClass, if no object names it: for an extended resource, and for an inferred pool's pod.
        "slotwise/class" class: String,
        /// The extended resource that the claim's devices stand for.
        "slotwise/extendedResource" extended_resource: String,
    }

    struct ExtendedClaimStatus {
        "resourceClaimName" claim: String,
        "requestMappings" mappings: Vec<RequestMapping>,
    }

    struct RequestMapping {
        "resourceName" resource: String,
    }
}

impl DeviceClaim {
    /// Whether the scheduler has yet to create this claim for an extended resource.
    pub fn is_implied(&self) -> bool {
        !self.extended_resource.is_empty() && self.claim.is_empty()
    }

    /// The item as the pod's spec has it, before a ResourceClaim is created from its template.
    fn as_written(&self) -> DeviceClaim {
        if self.created_from.is_empty() {
            return self.clone();
        }
        DeviceClaim {
            name: self.name.clone(),
            template: self.created_from.clone(),
            ..DeviceClaim::default()
        }
    }

    /// Whether this is the claim of an inferred pool's pod. No template fixes its size, so it stands for a request for
    /// any number of devices of its class.
    pub fn is_of_inferred_pool(&self) -> bool {
        !self.class.is_empty() && self.extended_resource.is_empty()
    }
}

impl Pod {
    /// The claims of a new pod with the same spec. The scheduler adds those for extended resources later.
    pub(crate) fn claims_as_written(&self) -> Vec<DeviceClaim> {
        let written = self
            .device_claims
            .iter()
            .filter(|claim| claim.extended_resource.is_empty());
        written.map(DeviceClaim::as_written).collect()
    }

    /// Whether the pod would get this resource from a DeviceClass on some nodes.
    pub fn has_class_for(&self, resource: &Resource) -> bool {
        let mut claims = self.device_claims.iter();
        claims.any(|claim| claim.extended_resource == resource.name())
    }

    /// Whether the pod would get this resource from a DeviceClass on this node. A device plugin comes first.
    pub fn gets_from_class(&self, resource: &Resource, node: &Node) -> bool {
        self.has_class_for(resource) && node.allocatable.get(resource) == 0
    }

    /// The part of the pod's requests that a ResourceClaim holds, so that it must not be counted a second time.
    pub fn requests_held_by_claims(&self) -> Resources {
        let mut held = Resources::default();
        for claim in &self.device_claims {
            if !claim.extended_resource.is_empty() && !claim.is_implied() {
                let resource = Resource::new(&claim.extended_resource);
                held.add(&resource, self.requests.get(&resource));
            }
        }
        held
    }

    /// The whole GPUs that the pod requests as a resource, without those that a ResourceClaim holds.
    pub fn unclaimed_gpus(&self) -> i64 {
        self.requests.gpus() - self.requests_held_by_claims().gpus()
    }
}

/// Reads a pod's `spec.resourceClaims`. The status names the ResourceClaims that were created from templates, and the
/// ResourceClaim that the scheduler created for extended resources.
pub fn of_pod(spec: &Spec<'_>, status: &Status<'_>) -> Result<Vec<DeviceClaim>, Error> {
    let mut claims: Vec<DeviceClaim> = spec.resource_claims.read()?;
    for made in status.claim_statuses.read::<Vec<DeviceClaim>>()? {
        if let Some(claim) = claims.iter_mut().find(|claim| claim.name == made.name) {
            *claim = DeviceClaim {
                created_from: std::mem::take(&mut claim.template),
                ..made
            };
        }
    }
    // The scheduler deletes the claim of a pod that it failed to bind, and starts again.
    if !spec.node_name.is_empty() {
        let extended: ExtendedClaimStatus = status.extended_claim_status.read()?;
        for mapping in extended.mappings {
            let claim = DeviceClaim {
                claim: extended.claim.clone(),
                extended_resource: mapping.resource,
                ..DeviceClaim::default()
            };
            if !claims.contains(&claim) {
                claims.push(claim);
            }
        }
    }
    // A status without a claim name means that the pod needs no ResourceClaim.
    claims.retain(|each| !(each.claim.is_empty() && each.template.is_empty()));
    Ok(claims)
}
