//! The device claims of a pod.

use slotwise_json::{Error, Raw};

api_structs! {
    /// Written back as one item of the pod's `resourceClaims`.
    struct DeviceClaim {
        "name" name: String,
    }
}

/// `statuses` names the claims that were made from templates.
pub fn of_pod(claims: Raw<'_>, _statuses: Raw<'_>) -> Result<Vec<DeviceClaim>, Error> {
    claims.read()
}
