//! What happens when a running pod is evicted: whether a PodDisruptionBudget allows it, and what the pod's owner does next.

mod budgets;
mod claims;
mod jobs;
mod quotas;

pub use budgets::Refusal;
pub use claims::ClaimDoubt;
pub use quotas::{QuotaLedger, QuotaRefusal};

use budgets::Budgets;
use jobs::Jobs;
use slotwise_api::JobRetry;
use slotwise_cluster::stores::disruption::PodDisruptionBudget;
use slotwise_cluster::{Cluster, Kind, Pod};

/// Determined ends these tasks when their pod goes. It restarts only trials.
const DETERMINED_TASKS: [(&str, &str); 4] = [
    ("NOTEBOOK", "notebook"),
    ("SHELL", "shell"),
    ("COMMAND", "command"),
    ("TENSORBOARD", "TensorBoard"),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Eviction {
    /// The pod's controller creates a replacement.
    Allowed(Option<JobRetry>),
    Blocked(Refusal),
    Fails(Failure),
    Lost(Loss),
    Unknown(Doubt),
}

/// Why nothing creates a new pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    NoController,
    /// This Job has no `completions`, and one of its pods has succeeded.
    WorkQueueDone(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    BackoffLimit {
        limit: i64,
        failed: i64,
    },
    /// A rule of the Job's `podFailurePolicy` says `FailJob`.
    FailurePolicy,
    /// The pod's index is not tried again. The Job's other pods go on.
    Index,
    MaxFailedIndexes(i64),
    /// With the kind of task, such as "notebook".
    DeterminedTask(&'static str),
}

impl Failure {
    pub fn ends_other_pods(&self) -> bool {
        *self != Failure::Index
    }
}

/// Why it is not known what an eviction does.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    JobNotLoaded(String),
    /// The `podFailurePolicy` of this Job fails it for some exit codes.
    ExitCode(String),
    /// The pod belongs to an operator, which may restart or fail the whole gang.
    Operator {
        kind: String,
        name: String,
    },
    UnreadableBudget(String),
    /// The kubelet of this node does not confirm that the pod has ended.
    Unreachable(String),
    /// The pod is being deleted already, and this finalizer keeps it.
    Finalizer(String),
    /// Kueue queues each of the controller's pods as a Workload of its own.
    Kueue,
    /// The new pod is bound to this node, although the node is drained.
    Returns(String),
    /// The template of the pod's controller has changed since the pod was created.
    NewTemplate {
        kind: String,
        name: String,
    },
}

/// A kind of fact that evictions depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    Budgets,
    Jobs,
    /// The `emptyDir` volumes, the readiness and the failure policies, which an old snapshot lacks.
    Details,
}

pub fn not_loaded(cluster: &Cluster) -> Vec<Missing> {
    let mut missing = Vec::new();
    if !cluster.stores().knows(Kind::PodDisruptionBudget) {
        missing.push(Missing::Budgets);
    }
    if !cluster.stores().knows(Kind::Job) {
        missing.push(Missing::Jobs);
    }
    if cluster.lacks_drain_details {
        missing.push(Missing::Details);
    }
    missing
}

/// A deleted pod stays Terminating until its finalizers are gone and its kubelet confirms the end, and `kubectl drain`
/// waits for that.
///
/// Follows `gcTerminating` in Kubernetes 1.34, `pkg/controller/podgc/gc_controller.go`, which removes such pods only from a node that
/// is marked as out of service.
pub fn unconfirmed_end(cluster: &Cluster, pod: &Pod) -> Option<Doubt> {
    if let Some(finalizer) = &pod.finalizer {
        return Some(Doubt::Finalizer(finalizer.to_string()));
    }
    let node = cluster.node(cluster.index_of(&pod.node_name)?)?;
    let stays = node.is_unreachable() && !node.has_taint("node.kubernetes.io/out-of-service");
    stays.then(|| Doubt::Unreachable(node.name.clone()))
}

/// What earlier evictions have used of the cluster's budgets and retries.
///
/// Call each method before the cluster itself is changed.
#[derive(Clone, Default)]
pub struct Ledger {
    budgets: Budgets,
    jobs: Jobs,
}

impl Ledger {
    /// What the Eviction API does to the pod.
    pub fn eviction_of(&self, cluster: &Cluster, pod: &Pod) -> Eviction {
        if let Some(refusal) = self.budgets.refusal_of(cluster, pod) {
            return Eviction::Blocked(refusal);
        }
        let deletion = self.deletion_of(cluster, pod);
        if !matches!(deletion, Eviction::Allowed(_)) {
            return deletion;
        }
        let budgets = cluster.stores().table::<PodDisruptionBudget>();
        if let Some(name) = budgets.unreadable_in(&pod.namespace).next() {
            return Eviction::Unknown(Doubt::UnreadableBudget(name.to_owned()));
        }
        unconfirmed_end(cluster, pod).map_or(deletion, Eviction::Unknown)
    }

    /// What follows if the pod is removed whatever its budget says, as in preemption.
    pub fn deletion_of(&self, cluster: &Cluster, pod: &Pod) -> Eviction {
        let task = pod.labels.value("determined.ai/task_type");
        if let Some((_, noun)) = DETERMINED_TASKS.iter().find(|(name, _)| task == Some(name)) {
            return Eviction::Fails(Failure::DeterminedTask(noun));
        }
        if cluster.lacks_running_pod_constraints {
            // Such a snapshot has no owners, and no replacement can be made from it.
            return Eviction::Allowed(None);
        }
        // An old snapshot does not say whether an owner is a controller.
        let may_be_controlled = pod.has_controller || cluster.lacks_drain_details;
        let (Some(owner), true) = (&pod.owner, may_be_controlled) else {
            return Eviction::Lost(Loss::NoController);
        };
        let operator = |kind: &str, name: &str| {
            Eviction::Unknown(Doubt::Operator {
                kind: kind.to_owned(),
                name: name.to_owned(),
            })
        };
        if let Some(name) = pod.labels.value("leaderworkerset.sigs.k8s.io/name") {
            return operator("LeaderWorkerSet", name);
        }
        if pod.labels.value("kueue.x-k8s.io/managed") == Some("true")
            && matches!(owner.kind(), "ReplicaSet" | "StatefulSet")
        {
            return Eviction::Unknown(Doubt::Kueue);
        }
        match owner.kind() {
            "Job" => self.jobs.deletion_of(cluster, pod, owner.name()),
            "ReplicaSet" | "StatefulSet" | "ReplicationController" | "Controller" => {
                Eviction::Allowed(None)
            }
            kind => operator(kind, owner.name()),
        }
    }

    /// Notes that the pod is evicted or preempted.
    pub fn record(&mut self, cluster: &Cluster, pod: &Pod) {
        self.jobs.record(cluster, pod);
        self.record_end(cluster, pod);
    }

    /// Notes that the pod stops running.
    pub fn record_end(&mut self, cluster: &Cluster, pod: &Pod) {
        self.budgets.add_healthy(cluster, pod, -1);
    }

    /// Notes that the pod gets a node.
    pub fn record_start(&mut self, cluster: &Cluster, pod: &Pod) {
        self.budgets.add_healthy(cluster, pod, 1);
    }
}
