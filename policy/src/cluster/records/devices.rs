//! The records of Dynamic Resource Allocation.

use super::{Checked, Name};

api_structs! {
    struct DeviceClass {
        "metadata" metadata: Name,
    }

    struct ResourceSlice {
        "metadata" metadata: Name,
    }

    struct ResourceClaim {
        "metadata" metadata: Name,
    }

    struct ResourceClaimTemplate {
        "metadata" metadata: Name,
    }
}

impl Checked for DeviceClass {}
impl Checked for ResourceSlice {}
impl Checked for ResourceClaim {}
impl Checked for ResourceClaimTemplate {}
