//! Kueue's LocalQueues, ClusterQueues and ResourceFlavors.
//!
//! Follows kubernetes-sigs/kueue, `apis/kueue/v1beta1`.

use super::{NameAndNamespace, Validate};
use crate::constraints::{LabelSelector, Taint, Toleration};
use crate::{Labels, Quantity};

api_structs! {
    struct LocalQueue {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: LocalQueueSpec,
    }

    struct LocalQueueSpec {
        "clusterQueue" cluster_queue: String,
        "stopPolicy" stop_policy: String,
    }

    struct ClusterQueue {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: ClusterQueueSpec,
    }

    struct ClusterQueueSpec {
        "cohort" cohort: String,
        /// `v1beta2` renamed `cohort` to this.
        "cohortName" cohort_name: String,
        /// A ClusterQueue without a selector admits workloads from no namespace.
        "namespaceSelector" namespaces: Option<LabelSelector>,
        "resourceGroups" groups: Vec<ResourceGroup>,
        "stopPolicy" stop_policy: String,
    }

    /// Resources that a pod set must take from a single flavor.
    struct ResourceGroup {
        "coveredResources" covered: Vec<String>,
        "flavors" flavors: Vec<FlavorQuotas>,
    }

    struct FlavorQuotas {
        "name" name: String,
        "resources" resources: Vec<FlavorQuota>,
    }

    struct FlavorQuota {
        "name" name: String,
        "nominalQuota" nominal: Quantity,
        "borrowingLimit" borrowing_limit: Option<Quantity>,
    }

    struct ResourceFlavor {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: FlavorSpec,
    }

    struct FlavorSpec {
        "nodeLabels" labels: Labels,
        "nodeTaints" taints: Vec<Taint>,
        "tolerations" tolerations: Vec<Toleration>,
    }
}

impl Validate for LocalQueue {}
impl Validate for ClusterQueue {}
impl Validate for ResourceFlavor {}
