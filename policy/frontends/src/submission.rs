//! What every adapter makes of a document. The steps after it know no platform and no kind.

use crate::assumption::Assumption;
use slotwise_api::Device;
use slotwise_document::{Finding, Span, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::{OldPods, Surge};

/// One task or manifest, as its platform or controller would hand it to Kubernetes.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub route: Route,
    pub workload: Workload,
    /// Pods that it needs, and that cannot be built for want of a pool.
    pub unbuilt_pods: i64,
    /// Why its platform accepts it, and never starts it.
    pub never: Option<Finding>,
}

/// Where a platform sends a task, and why.
#[derive(Clone, Debug, Default)]
pub struct Route {
    /// A position in the config's pools.
    pub pool: Option<usize>,
    /// Which of the pool's default pod specs it gets.
    pub device: Option<Device>,
    /// How the pool and the spec were chosen, in sentences.
    pub choices: Vec<String>,
    pub profiles: Vec<String>,
}

/// The pods that one object or task makes.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub kind: String,
    pub name: String,
    pub span: Span,
    pub pod_sets: Vec<PodSet>,
    pub lifetime: Lifetime,
    /// Where it is told not to start yet.
    pub suspended: Option<Span>,
    /// The fewest pods with which Kueue may admit it, if that is not all.
    pub least_admitted: Option<i64>,
    /// What becomes of its pods, if it is running already.
    pub update: Option<Update>,
    /// What its operator makes beside the pods, such as a service account or a claim.
    pub objects: Vec<YamlNode>,
    /// What its adapter takes on trust, such as a default that a site can change.
    pub assumptions: Vec<Assumption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lifetime {
    /// Its pods end by themselves, and so make room.
    #[default]
    Ends,
    Stays,
    /// It has one pod on every node that is meant for it, whatever its set's `count`.
    OnEveryNode,
}

/// How a workload's running pods are told, and how they give way to its new ones.
#[derive(Clone, Debug)]
pub struct Update {
    pub old: OldPods,
    pub strategy: Strategy,
}

#[derive(Clone, Debug)]
pub enum Strategy {
    /// An old pod goes before a new one comes.
    MakesRoom,
    /// New pods must start before any old one goes. The fix changes that.
    Surges {
        span: Span,
        by: Surge,
        fix: Option<SuggestedFix>,
    },
    /// The old pods stay until someone deletes them.
    OnDelete(Span),
}

/// Some copies of one pod.
#[derive(Clone, Debug, Default)]
pub struct PodSet {
    /// Its role, where a workload has several.
    pub name: String,
    pub template: Template,
    pub count: i64,
    /// The fewest that must run at once, where the others can follow as these end.
    pub least: Option<i64>,
    /// Sets of a later stage start only once those of the earlier ones have ended.
    pub stage: usize,
    /// Each pod's slots, where the task asks in slots and not in replicas.
    pub slots: Option<i64>,
    pub places: Places,
}

/// Where the user wrote a pod set, for advice to point at and to edit.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// Where it says how much it wants.
    pub size: Span,
    /// The number of slots or of replicas, if one is written.
    pub count: Span,
    /// A map that is written, and the keys from there to the user's own pod spec.
    pub root: Span,
    pub spec_path: Vec<&'static str>,
}

/// A pod, and what its platform adds that a reader of the pod need not see.
#[derive(Clone, Debug, Default)]
pub struct Template {
    pub pod: YamlNode,
    /// Empty where none is written.
    pub namespace: String,
    pub namespace_span: Span,
    pub labels: Vec<(&'static str, String)>,
    /// It keeps off nodes that Determined has disabled.
    pub avoids_disabled: bool,
    /// The key under which a quota counts the object that makes the pod, such as `count/jobs.batch`.
    pub counted_as: Option<&'static str>,
    /// The value of the label that names its Kueue queue, or null.
    pub queue: YamlNode,
    /// Set where its priority class is its platform's own.
    pub own_priority: Option<OwnPriority>,
    /// The scheduler that it names is kube-scheduler, with the default filters.
    pub scheduler_is_stock: bool,
    /// It runs in the namespace of the pods that have this label.
    pub runs_beside: Option<(&'static str, &'static str)>,
    /// It stands for any pod of any namespace, so no gate changes or refuses it.
    pub skips_admission: bool,
    /// A controller makes it again, however often it fails.
    pub is_recreated: bool,
    /// A StatefulSet's `volumeClaimTemplates`, of which each copy gets claims of its own.
    pub claim_templates: Vec<YamlNode>,
}

#[derive(Clone, Copy, Debug)]
pub enum OwnPriority {
    /// The platform makes the class, under a name that we cannot know.
    Made { value: i64, preempts: bool },
    /// The platform's chart installs the class, which never preempts. The cluster's own copy wins.
    Installed { value: i64 },
}

impl Template {
    pub fn namespace(&self) -> &str {
        let own = self.pod.at("metadata.namespace").non_empty();
        Some(self.namespace.as_str())
            .filter(|name| !name.is_empty())
            .or(own)
            .unwrap_or("default")
    }

    /// Where to point at when its namespace is the cause.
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

/// A Pod with nothing in it yet.
pub fn empty_pod() -> YamlNode {
    YamlNode::map([
        ("apiVersion", "v1".into()),
        ("kind", "Pod".into()),
        ("metadata", YamlNode::map([])),
        ("spec", YamlNode::map([])),
    ])
}
