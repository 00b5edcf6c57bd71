//! Volumes, their claims and classes, and what each node can attach.

use super::{Checked, Name};

api_structs! {
    struct PersistentVolumeClaim {
        "metadata" metadata: Name,
    }

    struct PersistentVolume {
        "metadata" metadata: Name,
    }

    struct StorageClass {
        "metadata" metadata: Name,
    }

    struct CSINode {
        "metadata" metadata: Name,
    }

    struct CSIStorageCapacity {
        "metadata" metadata: Name,
    }
}

impl Checked for PersistentVolumeClaim {}
impl Checked for PersistentVolume {}
impl Checked for StorageClass {}
impl Checked for CSINode {}
impl Checked for CSIStorageCapacity {}
