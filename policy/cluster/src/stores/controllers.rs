//! The controllers of pods.

use super::{NameAndNamespace, Validate};

api_structs! {
    struct Job {
        "metadata" metadata: NameAndNamespace,
    }

    struct Deployment {
        "metadata" metadata: NameAndNamespace,
    }

    struct ReplicaSet {
        "metadata" metadata: NameAndNamespace,
    }

    struct StatefulSet {
        "metadata" metadata: NameAndNamespace,
    }
}

impl Validate for Job {}
impl Validate for Deployment {}
impl Validate for ReplicaSet {}
impl Validate for StatefulSet {}
