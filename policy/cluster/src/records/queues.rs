//! Kueue's queues, and the flavors of node that they hand out.

use super::{Checked, Name};
use crate::constraints::{LabelSelector, Taint, Toleration};
use crate::{Labels, Quantity};

api_structs! {
    struct LocalQueue {
        "metadata" metadata: Name,
        "spec" spec: LocalQueueSpec,
    }

    struct LocalQueueSpec {
        "clusterQueue" cluster_queue: String,
        "stopPolicy" stop_policy: String,
    }

    struct ClusterQueue {
        "metadata" metadata: Name,
        "spec" spec: ClusterQueueSpec,
    }

    struct ClusterQueueSpec {
        "cohort" cohort: String,
        /// The cohort's key since `v1beta2`.
        "cohortName" cohort_name: String,
        /// Without one, it admits from no namespace.
        "namespaceSelector" namespaces: Option<LabelSelector>,
        "resourceGroups" groups: Vec<ResourceGroup>,
        "stopPolicy" stop_policy: String,
    }

    /// Resources that a pod set gets from one and the same flavor.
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
        "metadata" metadata: Name,
        "spec" spec: FlavorSpec,
    }

    struct FlavorSpec {
        "nodeLabels" labels: Labels,
        "nodeTaints" taints: Vec<Taint>,
        "tolerations" tolerations: Vec<Toleration>,
    }
}

impl Checked for LocalQueue {}
impl Checked for ClusterQueue {}
impl Checked for ResourceFlavor {}
