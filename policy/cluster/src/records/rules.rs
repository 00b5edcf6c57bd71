//! The records by which the API server changes or refuses a pod.

use super::{Checked, Name};
use crate::constraints::Toleration;
use crate::wire::Amounts;
use crate::{Labels, Quantity, Resource};
use slotwise_json::Error;

api_structs! {
    struct Namespace {
        "metadata" metadata: NamespaceMetadata,
    }

    struct NamespaceMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "labels" labels: Labels,
        "annotations" annotations: NamespaceDefaults,
        "deletionTimestamp" deleted_at: String,
    }

    struct NamespaceDefaults {
        "openshift.io/node-selector" project_selector: String,
        /// OpenShift gives every namespace one.
        "openshift.io/sa.scc.uid-range" uid_range: String,
        "scheduler.alpha.kubernetes.io/node-selector" selector: String,
        /// A list, as JSON.
        "scheduler.alpha.kubernetes.io/defaultTolerations" tolerations: String,
        /// A list, as JSON.
        "scheduler.alpha.kubernetes.io/tolerationsWhitelist" allowed_tolerations: String,
    }

    struct ServiceAccount {
        "metadata" metadata: Name,
    }

    struct PriorityClass {
        "metadata" metadata: Name,
        "value" value: i64,
        "globalDefault" is_default: bool,
        "preemptionPolicy" preemption_policy: String,
    }

    struct RuntimeClass {
        "metadata" metadata: Name,
        "overhead" overhead: Overhead,
        "scheduling" scheduling: RuntimeScheduling,
    }

    struct Overhead {
        "podFixed" fixed: Amounts,
    }

    struct RuntimeScheduling {
        "nodeSelector" node_selector: Labels,
        "tolerations" tolerations: Vec<Toleration>,
    }

    struct LimitRange {
        "metadata" metadata: Name,
        "spec" spec: LimitRangeSpec,
    }

    struct LimitRangeSpec {
        "limits" limits: Vec<Limit>,
    }

    struct Limit {
        /// `Container`, `Pod` or `PersistentVolumeClaim`.
        "type" applies_to: String,
        "min" min: Amounts,
        "max" max: Amounts,
        "default" default_limit: Amounts,
        "defaultRequest" default_request: Amounts,
        "maxLimitRequestRatio" max_ratio: Amounts,
    }

    struct ResourceQuota {
        "metadata" metadata: Name,
        "spec" spec: QuotaSpec,
        "status" status: QuotaStatus,
    }

    struct QuotaSpec {
        "hard" hard: Amounts,
        "scopes" scopes: Vec<String>,
        "scopeSelector" scope_selector: ScopeSelector,
    }

    struct ScopeSelector {
        "matchExpressions" match_expressions: Vec<Scope>,
    }

    struct Scope {
        "scopeName" name: String,
        "operator" operator: String,
        "values" values: Vec<String>,
    }

    struct QuotaStatus {
        "used" used: Amounts,
    }
}

impl Checked for Namespace {}
impl Checked for ServiceAccount {}
impl Checked for PriorityClass {}
impl Checked for RuntimeClass {}
impl Checked for LimitRange {}

impl Checked for ResourceQuota {
    fn check(&self) -> Result<(), Error> {
        const SCOPES: [&str; 7] = [
            "Terminating",
            "NotTerminating",
            "BestEffort",
            "NotBestEffort",
            "PriorityClass",
            "CrossNamespacePodAffinity",
            "VolumeAttributesClass",
        ];
        let selected = &self.spec.scope_selector.match_expressions;
        let mut names = selected
            .iter()
            .map(|scope| &scope.name)
            .chain(&self.spec.scopes);
        if names.any(|name| !SCOPES.contains(&name.as_str())) {
            return Err(Error::Refused("one of its scopes is unknown"));
        }
        let is_operator =
            |scope: &Scope| matches!(&*scope.operator, "In" | "NotIn" | "Exists" | "DoesNotExist");
        if !selected.iter().all(is_operator) {
            return Err(Error::Refused(
                "its `scopeSelector` has an unknown operator",
            ));
        }
        if self.spec.hard.0.iter().any(|(_, most)| most.is_negative()) {
            return Err(Error::Refused("one of its limits is negative"));
        }
        Ok(())
    }
}

impl LimitRange {
    /// Each least or most size that a volume claim of this size is outside of.
    pub fn broken_by_claim(&self, size: Quantity) -> impl Iterator<Item = Quantity> {
        let limits = self.spec.limits.iter();
        let for_claims = limits.filter(|limit| limit.applies_to == "PersistentVolumeClaim");
        for_claims.filter_map(move |limit| {
            let storage = Resource::new("storage");
            let least = limit.min.get(&storage).filter(|least| size < *least);
            least.or(limit.max.get(&storage).filter(|most| size > *most))
        })
    }
}
