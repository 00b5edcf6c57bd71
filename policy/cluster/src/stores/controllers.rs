//! Jobs, Deployments, ReplicaSets and StatefulSets, which say what pods should exist. Of a pod template, only what
//! admission reads is kept.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/api/batch/v1/types.go` and `apps/v1/types.go`.

use super::{ObjectStores, Validate};
use crate::api_json::ResourceList;
use crate::constraints::{Affinity, Toleration};
use crate::pod_fault::{PrivateMessage, ReasonCode};
use crate::{Kind, Labels};
use slotwise_json::{Error, FromJson, Reader};

api_structs! {
    /// The fields of all four kinds.
    struct Controller {
        "metadata" metadata: ControllerMetadata,
        "spec" spec: ControllerSpec,
        "status" status: ControllerStatus,
    }

    struct ControllerMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "labels" labels: Labels,
        "creationTimestamp" created_at: String,
        "ownerReferences" owners: Vec<ControllerOwner>,
    }

    struct ControllerOwner {
        "kind" kind: String,
        "name" name: String,
        "controller" is_controller: bool,
    }

    struct ControllerSpec {
        "replicas" replicas: Option<i64>,
        "paused" is_paused: bool,
        "parallelism" parallelism: Option<i64>,
        "completions" completions: Option<i64>,
        "backoffLimit" backoff_limit: Option<i64>,
        "backoffLimitPerIndex" backoff_limit_per_index: Option<i64>,
        "maxFailedIndexes" max_failed_indexes: Option<i64>,
        "podFailurePolicy" pod_failure_policy: PodFailurePolicy,
        "podManagementPolicy" pod_management_policy: String,
        "suspend" is_suspended: bool,
        "managedBy" managed_by: String,
        "template" template: Template,
    }

    struct PodFailurePolicy {
        "rules" rules: Vec<PodFailureRule>,
    }

    struct PodFailureRule {
        "action" action: String,
        "onExitCodes" on_exit_codes: Option<OnExitCodes>,
        "onPodConditions" on_pod_conditions: Vec<ControllerCondition>,
    }

    struct OnExitCodes {
        "operator" operator: String,
        "values" values: Vec<i64>,
    }

    struct Template {
        "spec" spec: PodSpec,
    }

    struct PodSpec {
        "containers" containers: Vec<Container>,
        "initContainers" init_containers: Vec<Container>,
        "resources" resources: Requirements,
        "priorityClassName" priority_class: String,
        "runtimeClassName" runtime_class: String,
        "serviceAccountName" service_account: String,
        "activeDeadlineSeconds" deadline: Option<i64>,
        "nodeName" node_name: String,
        "nodeSelector" node_selector: Labels,
        "tolerations" tolerations: Vec<Toleration>,
        "affinity" affinity: Affinity,
    }

    struct Container {
        "name" name: String,
        "restartPolicy" restart_policy: String,
        "resources" resources: Requirements,
    }

    struct Requirements {
        "requests" requests: ResourceList,
        "limits" limits: ResourceList,
    }

    struct ControllerStatus {
        "replicas" replicas: i64,
        "active" active: i64,
        "succeeded" succeeded: i64,
        "failed" failed: i64,
        /// A list such as `0,2-4`.
        "failedIndexes" failed_indexes: String,
        /// The revision of a StatefulSet's current template.
        "updateRevision" update_revision: String,
        "conditions" conditions: Vec<ControllerCondition>,
    }

    struct ControllerCondition {
        "type" kind: ReasonCode,
        "status" status: ReasonCode,
        "reason" reason: ReasonCode,
        #[serde(skip)]
        "message" message: PrivateMessage,
    }
}

macro_rules! controller_kinds {
    ($($kind:ident),*) => {
        $(
            #[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
            pub struct $kind(Controller);

            impl std::ops::Deref for $kind {
                type Target = Controller;

                fn deref(&self) -> &Controller {
                    &self.0
                }
            }

            impl<'a> FromJson<'a> for $kind {
                fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
                    self.0.fill(reader)?;
                    self.0.drop_unused_template();
                    Ok(())
                }
            }

            impl Validate for $kind {}
        )*

        impl ObjectStores {
            /// The controllers of one namespace, or of all.
            pub fn controllers(&self, namespace: Option<&str>) -> Vec<(Kind, &Controller)> {
                let mut all = Vec::new();
                $(match namespace {
                    Some(namespace) => all.extend(self.table::<$kind>().within(namespace).map(|it| (Kind::$kind, &it.0))),
                    None => all.extend(self.table::<$kind>().iter().map(|it| (Kind::$kind, &it.0))),
                })*
                all
            }

            pub fn controller(&self, kind: &str, namespace: &str, name: &str) -> Option<&Controller> {
                match kind {
                    $(stringify!($kind) => Some(&self.table::<$kind>().get(namespace, name)?.0),)*
                    _ => None,
                }
            }
        }
    };
}

controller_kinds!(Job, Deployment, ReplicaSet, StatefulSet);

impl Controller {
    /// Most controllers of a cluster are old ReplicaSets and finished Jobs, which create no more pods.
    fn drop_unused_template(&mut self) {
        if self.spec.replicas == Some(0) || self.has_completed() || self.failure().is_some() {
            self.spec.template = Template::default();
        }
    }

    /// The condition of this type, if it is true.
    pub fn condition(&self, kind: &str) -> Option<&ControllerCondition> {
        let mut conditions = self.status.conditions.iter();
        conditions.find(|it| it.kind.as_str() == kind && it.status.as_str() == "True")
    }

    /// A Job has `SuccessCriteriaMet` while its last pods terminate.
    pub fn has_completed(&self) -> bool {
        self.condition("Complete").is_some() || self.condition("SuccessCriteriaMet").is_some()
    }

    /// A Job has `FailureTarget` while its last pods terminate.
    pub fn failure(&self) -> Option<&ControllerCondition> {
        self.condition("Failed").or(self.condition("FailureTarget"))
    }

    /// The JSON of a pod from the template, or `None` if the template is not kept.
    pub fn template_as_pod(&self, namespace: &str) -> Option<String> {
        let spec = &self.spec.template.spec;
        let metadata = serde_json::json!({"name": self.metadata.name, "namespace": namespace});
        let pod = serde_json::json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        (!spec.containers.is_empty()).then(|| pod.to_string())
    }

    pub fn owner(&self) -> Option<&ControllerOwner> {
        self.metadata.owners.iter().find(|it| it.is_controller)
    }

    /// How many pods a Job runs at once, after `succeeded` pods have succeeded. Follows `manageJob` in
    /// `pkg/controller/job/job_controller.go`.
    pub fn wanted_by_job(&self, succeeded: i64) -> i64 {
        let parallelism = self.spec.parallelism.unwrap_or(1);
        match self.spec.completions {
            _ if self.has_completed() || self.failure().is_some() => 0,
            Some(completions) => parallelism
                .min(completions.saturating_sub(succeeded))
                .max(0),
            None if succeeded > 0 => 0,
            None => parallelism.max(0),
        }
    }
}
