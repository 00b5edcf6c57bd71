//! The objects that admission plugins read when they change or refuse a pod.
//!
//! The check of a ResourceQuota follows Kubernetes 1.34, `pkg/apis/core/validation/validation.go`.

use super::{NameAndNamespace, Validate};
use crate::api_json::ResourceList;
use crate::constraints::Toleration;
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
        /// OpenShift sets this on every namespace.
        "openshift.io/sa.scc.uid-range" uid_range: String,
        "scheduler.alpha.kubernetes.io/node-selector" selector: String,
        /// The value is a JSON list of tolerations.
        "scheduler.alpha.kubernetes.io/defaultTolerations" tolerations: String,
        /// The value is a JSON list of tolerations.
        "scheduler.alpha.kubernetes.io/tolerationsWhitelist" allowed_tolerations: String,
    }

    struct ServiceAccount {
        "metadata" metadata: NameAndNamespace,
    }

    struct PriorityClass {
        "metadata" metadata: NameAndNamespace,
        "value" value: i64,
        "globalDefault" is_default: bool,
        "preemptionPolicy" preemption_policy: String,
    }

    struct RuntimeClass {
        "metadata" metadata: NameAndNamespace,
        "overhead" overhead: Overhead,
        "scheduling" scheduling: RuntimeScheduling,
    }

    struct Overhead {
        "podFixed" fixed: ResourceList,
    }

    struct RuntimeScheduling {
        "nodeSelector" node_selector: Labels,
        "tolerations" tolerations: Vec<Toleration>,
    }

    struct LimitRange {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: LimitRangeSpec,
    }

    struct LimitRangeSpec {
        "limits" limits: Vec<Limit>,
    }

    struct Limit {
        /// `Container`, `Pod` or `PersistentVolumeClaim`.
        "type" applies_to: String,
        "min" min: ResourceList,
        "max" max: ResourceList,
        "default" default_limit: ResourceList,
        "defaultRequest" default_request: ResourceList,
        "maxLimitRequestRatio" max_ratio: ResourceList,
    }

    struct ResourceQuota {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: QuotaSpec,
        "status" status: QuotaStatus,
    }

    struct QuotaSpec {
        "hard" hard: ResourceList,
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
        "used" used: ResourceList,
    }
}

impl Validate for Namespace {}
impl Validate for ServiceAccount {}
impl Validate for PriorityClass {}
impl Validate for RuntimeClass {}
impl Validate for LimitRange {}

impl Validate for ResourceQuota {
    fn validate(&self) -> Result<(), Error> {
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
            return Err(Error::Refused("a scope name is unknown"));
        }
        let is_operator =
            |scope: &Scope| matches!(&*scope.operator, "In" | "NotIn" | "Exists" | "DoesNotExist");
        if !selected.iter().all(is_operator) {
            return Err(Error::Refused(
                "`spec.scopeSelector` has an unknown operator",
            ));
        }
        if self.spec.hard.0.iter().any(|(_, most)| most.is_negative()) {
            return Err(Error::Refused("a quantity in `spec.hard` is negative"));
        }
        Ok(())
    }
}

impl LimitRange {
    /// The `min` and `max` storage bounds that a PersistentVolumeClaim of this size breaks.
    pub fn bounds_broken_by_claim(&self, size: Quantity) -> impl Iterator<Item = Quantity> {
        let limits = self.spec.limits.iter();
        let for_claims = limits.filter(|limit| limit.applies_to == "PersistentVolumeClaim");
        for_claims.filter_map(move |limit| {
            let storage = Resource::new("storage");
            let least = limit.min.get(&storage).filter(|least| size < *least);
            least.or(limit.max.get(&storage).filter(|most| size > *most))
        })
    }
}
