//! The common form of every task and manifest. Later steps read only these types, so they do not
//! depend on a platform or a kind.

use crate::admission::features::Owner;
use crate::assumption::Assumption;
use crate::kueue::KueueSettings;
use slotwise_api::Device;
use slotwise_document::{Finding, Span, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::{OldPods, Surge};

/// One task or manifest, as its platform or controller would hand it to Kubernetes.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub route: Route,
    pub workload: Workload,
    /// How many of the task's pods cannot be built, because no pool is known for them.
    pub unbuilt_pods: i64,
    /// Set if the platform accepts the task but never starts it. The finding says why.
    pub never: Option<Finding>,
}

/// Where a platform sends a task, and why.
#[derive(Clone, Debug, Default)]
pub struct Route {
    /// An index into the config's pools.
    pub pool: Option<usize>,
    /// Slotwise made the pool by grouping a hub's profiles, so its name means nothing to the user.
    pub is_pool_derived: bool,
    /// Which of the pool's default pod specs the task gets.
    pub device: Option<Device>,
    /// Sentences that say how the pool and the pod spec were chosen.
    pub choices: Vec<String>,
    pub profiles: Vec<String>,
}

/// The pods that one object or task creates.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub kind: String,
    pub name: String,
    pub span: Span,
    pub pod_sets: Vec<PodSet>,
    pub lifetime: Lifetime,
    /// The field that suspends, pauses or stops the workload, if one is set.
    pub suspended: Option<Span>,
    pub kueue: KueueSettings,
    /// What happens to the existing pods if the workload is already running.
    pub update: Option<Update>,
    /// Other objects that the operator creates, such as a ServiceAccount or a PersistentVolumeClaim.
    pub objects: Vec<YamlNode>,
    /// What the adapter had to assume, such as an operator's default that a site can change.
    pub assumptions: Vec<Assumption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lifetime {
    /// The pods run to completion, and then free their resources.
    #[default]
    Ends,
    /// The pods run until someone deletes them.
    RunsUntilDeleted,
    /// One pod runs on every matching node. The pod set's `count` is ignored.
    OnEveryNode,
}

/// How to recognise a workload's running pods, and how new pods replace them.
#[derive(Clone, Debug)]
pub struct Update {
    pub old: OldPods,
    pub strategy: Strategy,
}

#[derive(Clone, Debug)]
pub enum Strategy {
    /// An old pod is deleted before its replacement is created.
    DeletesOldPodFirst,
    /// New pods must start before any old pod is deleted. `fix` selects a strategy without a surge.
    Surges {
        span: Span,
        by: Surge,
        fix: Option<SuggestedFix>,
    },
    /// The old pods stay until someone deletes them.
    OnDelete(Span),
}

/// A pod template and a number of replicas, like Kueue's `PodSet`.
#[derive(Clone, Debug, Default)]
pub struct PodSet {
    /// The role of these pods, such as `Worker`, if the workload has several pod sets.
    pub name: String,
    pub template: Template,
    pub count: i64,
    /// The smallest number of pods that must run at once, if the other pods can start later.
    pub least: Option<i64>,
    /// Pod sets of a later stage start only after all pods of the earlier stages have finished.
    pub stage: usize,
    /// The number of slots in each pod, if the task requests slots instead of replicas.
    pub slots: Option<i64>,
    pub places: PodSetSpans,
}

/// Where the user wrote a pod set, so that diagnostics can point at it and fixes can edit it.
#[derive(Clone, Debug, Default)]
pub struct PodSetSpans {
    /// The field to point at when the pod set is too large.
    pub size: Span,
    /// The number of slots or of replicas, if one is written.
    pub count: Span,
    /// A map in the user's file that holds the pod spec, or could hold it.
    pub root: Span,
    /// The keys that lead from `root` to the pod spec.
    pub spec_path: Vec<&'static str>,
}

/// A pod, with the facts that its platform or controller adds outside the pod's YAML.
#[derive(Clone, Debug, Default)]
pub struct Template {
    pub pod: YamlNode,
    /// The namespace is empty if the user wrote none.
    pub namespace: String,
    pub namespace_span: Span,
    /// Labels that the platform or controller adds to the pod.
    pub labels: Vec<(&'static str, String)>,
    /// Whether the pod avoids the nodes that Determined has disabled.
    pub avoids_disabled: bool,
    /// The ResourceQuota key that counts the pod's owner, such as `count/jobs.batch`.
    pub object_count_quota_key: Option<&'static str>,
    /// The ResourceFlavors that Kueue assigns to the pod.
    pub flavors: Vec<String>,
    /// The field that sends the pod to Kueue.
    pub queue_span: Span,
    /// Set if the pod's PriorityClass comes from its platform.
    pub platform_priority_class: Option<PlatformPriorityClass>,
    /// Whether the pod's `schedulerName` is known to be kube-scheduler with the default filters.
    pub uses_default_filters: bool,
    /// A label key and value. The pod runs in the same namespace as the pods with this label.
    pub namespace_from_pod_label: Option<(&'static str, &'static str)>,
    /// The hub creates a namespace for each user.
    pub has_user_namespace: bool,
    /// Whether the template represents any pod of any namespace, so that no admission plugin applies.
    pub skips_admission: bool,
    /// Whether a controller recreates the pod, however often the pod fails.
    pub is_recreated: bool,
    /// A StatefulSet's `volumeClaimTemplates`. Each replica gets its own claims from them.
    pub claim_templates: Vec<YamlNode>,
    pub owner: Owner,
}

#[derive(Clone, Copy, Debug)]
pub enum PlatformPriorityClass {
    /// The platform creates the PriorityClass, with a name that Slotwise cannot know.
    Made { value: i64, preempts: bool },
    /// The platform's Helm chart installs the PriorityClass, which never preempts. If the cluster's
    /// copy of the class is loaded, that copy is used instead.
    Installed { value: i64 },
}

impl Template {
    pub fn namespace(&self) -> &str {
        if !self.namespace.is_empty() {
            return &self.namespace;
        }
        self.pod
            .at("metadata.namespace")
            .non_empty()
            .unwrap_or("default")
    }

    /// The place to point at when the namespace causes a problem.
    pub fn namespace_span(&self) -> Span {
        self.namespace_span.or(self.pod.key_span("spec"))
    }

    pub fn spec(&self) -> &YamlNode {
        self.pod.get("spec")
    }
}

impl From<Workload> for Submission {
    fn from(workload: Workload) -> Submission {
        Submission {
            workload,
            ..Submission::default()
        }
    }
}

impl From<PodSet> for Workload {
    fn from(pod_set: PodSet) -> Workload {
        Workload {
            pod_sets: vec![pod_set],
            ..Workload::default()
        }
    }
}

/// Returns a Pod with empty `metadata` and `spec`.
pub fn empty_pod() -> YamlNode {
    YamlNode::map([
        ("apiVersion", "v1".into()),
        ("kind", "Pod".into()),
        ("metadata", YamlNode::map([])),
        ("spec", YamlNode::map([])),
    ])
}
