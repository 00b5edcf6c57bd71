//! The objects with which an admin sets Kueue up, in `v1beta1` and `v1beta2`.
//!
//! Follows Kueue 0.19.2, `apis/kueue`.

use super::devices::Present;
use super::queued_workloads::Condition;
use super::{NameAndNamespace, Validate};
use crate::constraints::{LabelSelector, Taint, Toleration};
use crate::{Key, Labels, Quantity};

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
        "metadata" metadata: QueueMetadata,
        "spec" spec: ClusterQueueSpec,
        "status" status: ClusterQueueStatus,
    }

    struct QueueMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "deletionTimestamp" deleted_at: String,
    }

    struct ClusterQueueSpec {
        "cohort" cohort: String,
        /// `v1beta2` renamed `cohort` to this.
        "cohortName" cohort_name: String,
        /// A ClusterQueue without a selector admits workloads from no namespace.
        "namespaceSelector" namespaces: Option<LabelSelector>,
        "resourceGroups" groups: Vec<ResourceGroup>,
        "stopPolicy" stop_policy: String,
        "queueingStrategy" strategy: String,
        "flavorFungibility" fungibility: FlavorFungibility,
        "preemption" preemption: Preemption,
        /// Only `v1beta1` has this field.
        "admissionChecks" admission_checks: Vec<String>,
        "admissionChecksStrategy" admission_checks_strategy: AdmissionChecksStrategy,
        "fairSharing" fair_sharing: Option<Present>,
        "admissionScope" admission_scope: AdmissionScope,
    }

    struct FlavorFungibility {
        "whenCanBorrow" when_can_borrow: String,
        "whenCanPreempt" when_can_preempt: String,
        "preference" preference: String,
    }

    struct Preemption {
        "reclaimWithinCohort" reclaim_within_cohort: String,
        "borrowWithinCohort" borrow_within_cohort: BorrowWithinCohort,
        "withinClusterQueue" within_cluster_queue: String,
    }

    struct BorrowWithinCohort {
        "policy" policy: String,
        "maxPriorityThreshold" max_priority: Option<i64>,
    }

    struct AdmissionChecksStrategy {
        "admissionChecks" rules: Vec<AdmissionCheckRule>,
    }

    struct AdmissionCheckRule {
        "name" name: String,
        /// An empty list stands for every flavor.
        "onFlavors" flavors: Vec<String>,
    }

    struct AdmissionScope {
        "admissionMode" mode: String,
    }

    struct ClusterQueueStatus {
        "conditions" conditions: Vec<Condition>,
        "flavorsReservation" reservation: Vec<FlavorUsage>,
        "pendingWorkloads" pending: i64,
        "reservingWorkloads" reserving: i64,
        /// Kueue writes this field only while fair sharing is on.
        "fairSharing" fair_sharing: Option<Present>,
    }

    struct FlavorUsage {
        "name" name: String,
        "resources" resources: Vec<ResourceUsage>,
    }

    struct ResourceUsage {
        "name" name: String,
        "total" total: Quantity,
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
        "lendingLimit" lending_limit: Option<Quantity>,
    }

    struct Cohort {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: CohortSpec,
    }

    struct CohortSpec {
        "parentName" parent: String,
        "resourceGroups" groups: Vec<ResourceGroup>,
    }

    struct ResourceFlavor {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: FlavorSpec,
    }

    struct FlavorSpec {
        "nodeLabels" labels: Labels,
        "nodeTaints" taints: Vec<Taint>,
        "tolerations" tolerations: Vec<Toleration>,
        "topologyName" topology: String,
    }

    struct Topology {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: TopologySpec,
    }

    struct TopologySpec {
        /// From the widest level to the narrowest.
        "levels" levels: Vec<TopologyLevel>,
    }

    struct TopologyLevel {
        "nodeLabel" label: Key,
    }

    struct WorkloadPriorityClass {
        "metadata" metadata: NameAndNamespace,
        "value" value: i64,
    }
}

impl LocalQueueSpec {
    pub fn is_stopped(&self) -> bool {
        self.stop_policy.starts_with("Hold")
    }
}

impl ClusterQueueSpec {
    /// The name of the cohort, which is empty if the ClusterQueue is in no cohort.
    pub fn cohort(&self) -> &str {
        if self.cohort_name.is_empty() {
            &self.cohort
        } else {
            &self.cohort_name
        }
    }

    pub fn is_strict_fifo(&self) -> bool {
        self.strategy == "StrictFIFO"
    }

    /// The name of each flavor, in the order in which Kueue tries the flavors.
    pub fn flavors(&self) -> impl Iterator<Item = &str> {
        let all = self.groups.iter().flat_map(|group| &group.flavors);
        all.map(|flavor| flavor.name.as_str())
    }

    /// The AdmissionChecks that a workload must pass if it gets this flavor.
    pub fn admission_checks_for(&self, flavor: &str) -> impl Iterator<Item = &String> {
        let rules = self.admission_checks_strategy.rules.iter();
        let applying = rules.filter(move |rule| {
            rule.flavors.is_empty() || rule.flavors.iter().any(|name| name == flavor)
        });
        self.admission_checks
            .iter()
            .chain(applying.map(|rule| &rule.name))
    }
}

impl Validate for LocalQueue {}
impl Validate for ClusterQueue {}
impl Validate for Cohort {}
impl Validate for ResourceFlavor {}
impl Validate for Topology {}
impl Validate for WorkloadPriorityClass {}
