//! The records that say which nodes an autoscaler could add.

use super::{Checked, Name};

api_structs! {
    struct NodePool {
        "metadata" metadata: Name,
    }

    struct MachineSet {
        "metadata" metadata: Name,
    }

    struct MachineDeployment {
        "metadata" metadata: Name,
    }

    struct ConfigMap {
        "metadata" metadata: Name,
    }
}

impl Checked for NodePool {}
impl Checked for MachineSet {}
impl Checked for MachineDeployment {}
impl Checked for ConfigMap {}
