//! A pod's ResourceClaims, for Dynamic Resource Allocation.
//!
//! Follows Kubernetes 1.34, `pkg/controller/resourceclaim/controller.go`.

use slotwise_json::{Error, Raw};

api_structs! {
    /// One item of a pod's `spec.resourceClaims`.
    struct DeviceClaim {
        "name" name: String,
        "resourceClaimName" claim: String,
        /// This is empty once the pod's ResourceClaim has been created from the template.
        "resourceClaimTemplateName" template: String,
        /// The pod that stands for an inferred pool has no template. It takes one device of this DeviceClass.
        "slotwise/class" class: String,
    }
}

/// Reads a pod's `spec.resourceClaims`. `statuses` names the ResourceClaims that were created from templates.
pub fn of_pod(claims: Raw<'_>, statuses: Raw<'_>) -> Result<Vec<DeviceClaim>, Error> {
    let mut claims: Vec<DeviceClaim> = claims.read()?;
    for made in statuses.read::<Vec<DeviceClaim>>()? {
        if let Some(claim) = claims.iter_mut().find(|claim| claim.name == made.name) {
            *claim = made;
        }
    }
    // A status without a claim name means that the pod needs no ResourceClaim.
    claims.retain(|each| !(each.claim.is_empty() && each.template.is_empty()));
    Ok(claims)
}
