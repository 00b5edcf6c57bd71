//! Results for daily operations: Pending pods, GPUs by team, and the effect of a drain.

use crate::{Assumption, Blocker, PoolChange, Verdict, WaitsFor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum PodState {
    /// The pod has no node.
    Pending,
    Bound,
    Terminating,
    Ended,
    /// Only a page has this state. `explainPod` answers null instead.
    NotFound,
}

public_data! {
    /// Where a pod that was asked for by name is.
    pub struct StoredPod {
        pub manager: String,
        pub state: PodState,
        #[optional] pub node: Option<String>,
    }

    /// A pod that has no node.
    pub struct Unscheduled {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        /// Also `valid` if Slotwise finds room for the pod, but the scheduler reported none.
        pub verdict: Verdict,
        /// Pods of one cluster with the same cause and the same blockers have the same number, and
        /// are next to each other in the list.
        pub group: usize,
        pub summary: String,
        pub waits_for: Vec<WaitsFor>,
        pub blockers: Vec<Blocker>,
        /// The pools whose slots the pod requests.
        pub pools: std::sync::Arc<Vec<String>>,
        /// When the pod was created.
        #[optional] pub since: Option<String>,
        /// The GPUs, or parts of GPUs, that the pod requests.
        pub gpus: i64,
        #[optional] pub scheduler_message: Option<String>,
    }

    #[derive(Default)]
    pub struct Team {
        /// A namespace, or a label's value. Pods without the label are under `(none)`.
        pub name: String,
        /// The GPUs that the team's pods hold, counted as a ResourceQuota counts them.
        pub gpus: i64,
        /// How many of `gpus` are time slices, MPS shares or MIG partitions.
        pub gpu_parts: i64,
        /// Parts of GPUs that the team holds under other names, such as `nvidia.com/mig-1g.10gb`.
        pub other_devices: i64,
        /// The GPUs, or parts of GPUs, that the team's Pending pods request.
        pub pending: i64,
        pub pending_pods: usize,
        /// The GPUs that the team's quotas allow. Null if no quotas are loaded, or if they do not
        /// cover all of its pods.
        pub quota: Option<i64>,
        /// False if no quotas are loaded.
        pub quota_known: bool,
        /// The ClusterQueues to which the team's namespaces have a LocalQueue, in order of name.
        pub queues: Vec<String>,
    }
}

impl Unscheduled {
    /// The `cause` label in metrics: `never`, the name of a `WaitsFor`, `new` or `unknown`.
    pub fn cause(&self) -> &'static str {
        match self.verdict {
            Verdict::Never | Verdict::Invalid => "never",
            Verdict::Fits => "new",
            Verdict::Valid => "unknown",
            Verdict::Waits if self.waits_for.contains(&WaitsFor::Queue) => WaitsFor::Queue.name(),
            Verdict::Waits => self.waits_for.first().map_or("unknown", |it| it.name()),
        }
    }
}

/// What to do to the nodes of one cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS, schemars::JsonSchema),
    ts(optional_fields)
)]
pub struct NodeChanges {
    /// Needed only if two clusters have nodes of these names.
    pub manager: Option<String>,
    /// The nodes to cordon and evict pods from.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub drain: Vec<String>,
    /// Also drains the nodes that match this label selector, as `kubectl drain -l` does.
    pub selector: Option<String>,
    /// The nodes to make schedulable again.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub uncordon: Vec<String>,
    /// Drains the nodes in waves, and brings each wave back before the next.
    #[cfg_attr(feature = "typescript", ts(as = "Option<bool>", optional))]
    pub rolling: bool,
    /// The nodes to drain and delete.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub remove: Vec<String>,
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<NewNodes>>", optional))]
    pub add: Vec<NewNodes>,
}

/// What happens to a pod that must leave its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// The eviction fails the pod's Job, or ends a Determined notebook, shell or command.
    Fails,
    /// A PodDisruptionBudget refuses the eviction, so the pod stays and the drain does not finish.
    Blocked,
    /// The pod's controller recreates it, but no node accepts it now.
    Pending,
    /// No controller recreates the pod.
    Lost,
    /// No node has room, but the scheduler could preempt pods of lower priority.
    Preempts,
    /// No node has room, but an autoscaler could add a node.
    ScaleUp,
    /// Slotwise cannot tell where the pod may run, or what its owner does after an eviction.
    Unknown,
    Moves,
}

impl Fate {
    pub fn words(self) -> &'static str {
        match self {
            Fate::Fails => "Fails",
            Fate::Blocked => "Blocked",
            Fate::Pending => "Becomes Pending",
            Fate::Lost => "Not recreated",
            Fate::Preempts => "May evict others",
            Fate::ScaleUp => "May get a new node",
            Fate::Unknown => "Unknown",
            Fate::Moves => "Moves",
        }
    }
}

/// Whether a plan is safe to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum PlanOutcome {
    Harmless,
    Harmful,
    /// No harm was found, but PodDisruptionBudgets or Jobs are not loaded, or a pod's fate is unknown.
    #[default]
    Unknown,
}

/// The kinds of harm, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum HarmKind {
    Fails,
    Blocked,
    Lost,
    /// The pod's replacement finds no node, or is not created.
    Pending,
    /// The pod's `emptyDir` volumes are deleted.
    DataLost,
}

impl HarmKind {
    pub fn words(self) -> &'static str {
        match self {
            HarmKind::Fails => "Fails",
            HarmKind::Blocked => "Blocked",
            HarmKind::Lost => "Not recreated",
            HarmKind::Pending => "No node",
            HarmKind::DataLost => "Data lost",
        }
    }
}

public_data! {
    /// One harm to one pod. A Job that fails is listed once.
    pub struct Harm {
        pub kind: HarmKind,
        pub namespace: String,
        pub name: String,
        pub node: String,
        /// Full sentences that name their subject.
        pub message: String,
    }

    /// What an eviction costs a Job that goes on.
    pub struct JobRetry {
        pub job: String,
        /// False if the Job's `podFailurePolicy` ignores the eviction.
        pub counted: bool,
        /// The retries that the Job, or the pod's index, has left afterwards.
        pub left: i64,
    }

    pub struct Undrainable {
        pub node: String,
        pub reason: String,
    }

    /// The shell commands for one wave.
    pub struct WaveCommands {
        pub drain: String,
        pub uncordon: String,
    }

    pub struct NewNodes {
        pub count: i64,
        /// The node to copy labels, taints, resources and DaemonSet pods from.
        pub like: String,
    }

    #[derive(Default)]
    pub struct Plan {
        /// What is not loaded, then the harm, then the rest. Or why the plan could not be made.
        pub summary: String,
        pub outcome: PlanOutcome,
        /// The worst comes first.
        pub harm: Vec<Harm>,
        /// A sentence for each kind of fact that a drain depends on and that is not loaded.
        pub not_loaded: Vec<String>,
        /// The nodes that are drained or removed, including those that `selector` matches, in order of name.
        pub drained: Vec<String>,
        /// With `rolling`, an order in which nodes can be drained and brought back without harm.
        pub waves: Vec<Vec<String>>,
        /// With `rolling`, the nodes that are in no wave.
        pub undrainable: Vec<Undrainable>,
        /// The shell commands that carry out a plan without waves. Slotwise never runs them.
        pub commands: Vec<String>,
        /// One entry for each wave.
        pub wave_commands: Vec<WaveCommands>,
        /// The pools of the cluster, after the displaced and unblocked pods have been placed.
        pub pools: Vec<PoolChange>,
        /// The pods that must leave their nodes, including victims of preemption. The worst fate comes first.
        pub displaced: Vec<PodMove>,
        /// The Pending pods that would start.
        pub unblocked: Vec<PodRef>,
        pub assumes: Vec<Assumption>,
        /// If a diagnostic is an error, the other lists are empty.
        pub diagnostics: Vec<crate::Diagnostic>,
    }

    pub struct PodMove {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        /// All of the pod's accelerators, including `otherDevices`.
        pub gpus: i64,
        /// The devices that are not whole GPUs, such as MIG partitions and TPUs, if there are any.
        #[optional] pub other_devices: Option<i64>,
        pub from: String,
        /// A node that has room for the pod. The scheduler may pick another node.
        pub to: Option<String>,
        pub fate: Fate,
        /// Why the pod has this fate. Empty for a pod that only moves.
        pub reason: String,
        /// The PodDisruptionBudget that refuses the eviction. Several are separated by commas.
        #[optional] pub budget: Option<String>,
        /// The other pods of the namespace that end because this pod fails.
        pub ends_with: Vec<String>,
        /// The names of the `emptyDir` volumes that are deleted with the pod.
        pub lost_data: Vec<String>,
        /// Set for a pod that its Job starts again.
        #[optional] pub retry: Option<JobRetry>,
        /// The `namespace/name` of the evicted or Pending pod that takes this pod's room.
        #[optional] pub preempted_by: Option<String>,
    }

    pub struct PodRef {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        /// A node that has room for the pod.
        pub node: String,
    }

    /// The running pods to move, for a task that waits because free capacity is spread over nodes.
    pub struct Rearrangement {
        pub summary: String,
        /// Empty if no moves were found that make room.
        pub moves: Vec<PodMove>,
        /// The Pending pods that are ahead in the scheduler's queue, and would take the room first.
        pub rivals: Vec<WaitingPod>,
    }

    /// Something that an admin should look at now.
    pub struct Concern {
        /// A code of `Waste`, `empty-pool`, `queue-blocked`, `pending-never`, `pending-unexplained` or
        /// `pending-scattered`.
        pub code: String,
        pub manager: String,
        /// The GPUs that the problem makes unusable, or that the affected pods request.
        pub gpus: i64,
        pub message: String,
        /// Set if the problem is on a single node.
        #[optional] pub node: Option<String>,
        #[optional] pub pool: Option<String>,
        /// Set if the message names a Pending pod.
        #[optional] pub pod: Option<WaitingPod>,
    }

    pub struct WaitingPod {
        pub namespace: String,
        pub name: String,
        /// When the pod was created.
        #[optional] pub since: Option<String>,
    }
}

/// Which teams to list.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TeamsQuery {
    /// Counts only the cluster of this manager.
    pub manager: Option<String>,
    /// The label of pods or namespaces that names the team. Without it, each namespace is a team.
    pub group_by: Option<String>,
}
