//! Which pods a ResourceQuota covers, and how much each pod uses of the quota.
//!
//! Follows Kubernetes 1.34, `pkg/quota/v1/evaluator/core/pods.go`.

use crate::stores::admission::ResourceQuota;
use crate::{Pod, Resource};

/// What one key of a ResourceQuota's `spec.hard` counts.
#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    Pods,
    Requests(Resource),
    Limits(Resource),
    /// The key counts something other than pods, such as PersistentVolumeClaims.
    Other,
}

impl Measure {
    pub fn of(key: &str) -> Measure {
        let is_standard = |name: &str| ["cpu", "memory", "ephemeral-storage"].contains(&name);
        if key == "pods" || key == "count/pods" {
            return Measure::Pods;
        }
        if let Some(name) = key.strip_prefix("limits.")
            && is_standard(name)
        {
            return Measure::Limits(Resource::new(name));
        }
        let requested = key.strip_prefix("requests.");
        let name = requested.unwrap_or(key);
        let resource = Resource::new(name);
        if is_standard(name)
            || resource.is_huge_pages()
            || (requested.is_some() && resource.is_extended())
        {
            Measure::Requests(resource)
        } else {
            Measure::Other
        }
    }

    /// The resource whose units this key uses.
    pub fn unit(&self) -> Resource {
        match self {
            Measure::Requests(resource) | Measure::Limits(resource) => resource.clone(),
            Measure::Pods | Measure::Other => Resource::PODS,
        }
    }

    pub fn of_pod(&self, pod: &Pod) -> i64 {
        match self {
            Measure::Pods => 1,
            Measure::Requests(resource) => pod.requests.get(resource),
            Measure::Limits(resource) => {
                let found = pod.limits.iter().find(|(limited, _)| limited == resource);
                found.map_or(0, |(_, amount)| amount)
            }
            Measure::Other => 0,
        }
    }
}

impl ResourceQuota {
    pub fn has_scopes(&self) -> bool {
        !self.spec.scopes.is_empty() || !self.spec.scope_selector.match_expressions.is_empty()
    }

    /// Whether a pod of the quota's namespace matches all of the quota's scopes.
    pub fn covers(&self, pod: &Pod) -> bool {
        let mut named = self.spec.scopes.iter();
        let mut selected = self.spec.scope_selector.match_expressions.iter();
        named.all(|name| is_in_scope(pod, name, "Exists", &[]))
            && selected.all(|scope| is_in_scope(pod, &scope.name, &scope.operator, &scope.values))
    }
}

fn is_in_scope(pod: &Pod, scope: &str, operator: &str, values: &[String]) -> bool {
    let class = &pod.priority_class;
    match (scope, operator) {
        ("Terminating", _) => pod.scopes.has_deadline,
        ("NotTerminating", _) => !pod.scopes.has_deadline,
        ("BestEffort", _) => pod.scopes.is_best_effort,
        ("NotBestEffort", _) => !pod.scopes.is_best_effort,
        ("CrossNamespacePodAffinity", _) => pod.scopes.crosses_namespaces,
        ("PriorityClass", "In") => !class.is_empty() && values.contains(class),
        ("PriorityClass", "NotIn") => class.is_empty() || !values.contains(class),
        ("PriorityClass", "Exists") => !class.is_empty(),
        ("PriorityClass", _) => class.is_empty(),
        _ => false,
    }
}
