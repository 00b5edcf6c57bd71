//! The volumes of a pod that are backed by a claim.

use slotwise_json::{Error, Raw};

api_structs! {
    /// Written back as one item of the pod's `volumes`.
    struct Mount {
        "name" name: String,
    }
}

/// `volumes` is the pod's whole list.
pub fn of_pod(_pod_name: &str, _volumes: Raw<'_>) -> Result<Vec<Mount>, Error> {
    Ok(Vec::new())
}
