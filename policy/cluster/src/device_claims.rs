//! The device claims of a pod.

use slotwise_json::{Error, Raw};

api_structs! {
    /// Written back as one item of the pod's `resourceClaims`.
    struct DeviceClaim {
        "name" name: String,
        "resourceClaimName" claim: String,
        /// Empty once the pod's claim has been made from it.
        "resourceClaimTemplateName" template: String,
        /// Set for the pod of an inferred pool, which has no template: it takes one device of this class.
        "slotwise/class" class: String,
    }
}

/// `statuses` names the claims that were made from templates.
pub fn of_pod(claims: Raw<'_>, statuses: Raw<'_>) -> Result<Vec<DeviceClaim>, Error> {
    let mut claims: Vec<DeviceClaim> = claims.read()?;
    for made in statuses.read::<Vec<DeviceClaim>>()? {
        if let Some(claim) = claims.iter_mut().find(|claim| claim.name == made.name) {
            *claim = made;
        }
    }
    // A status without a claim says that none is needed.
    claims.retain(|each| !(each.claim.is_empty() && each.template.is_empty()));
    Ok(claims)
}
