//! Results for daily operations: Pending pods, GPUs by team, and the effect of a drain.

use crate::{Assumption, Blocker, PoolChange, Verdict, WaitsFor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
        pub pools: Vec<String>,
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
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct NodeChanges {
    /// Needed only if two clusters have nodes of these names.
    pub manager: Option<String>,
    /// The nodes to cordon and evict pods from.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub drain: Vec<String>,
    /// The nodes to drain and delete.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub remove: Vec<String>,
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<NewNodes>>", optional))]
    pub add: Vec<NewNodes>,
}

/// What happens to a pod that must leave its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// The pod's controller recreates it, but no node accepts it now.
    Pending,
    /// No controller recreates the pod.
    Lost,
    /// No node has room, but the scheduler could preempt pods of lower priority.
    Preempts,
    /// No node has room, but an autoscaler could add a node.
    ScaleUp,
    /// The pod's placement rules are not loaded, or Slotwise cannot evaluate them.
    Unknown,
    Moves,
}

impl Fate {
    pub fn words(self) -> &'static str {
        match self {
            Fate::Pending => "Becomes Pending",
            Fate::Lost => "Not recreated",
            Fate::Preempts => "May evict others",
            Fate::ScaleUp => "May get a new node",
            Fate::Unknown => "Unknown",
            Fate::Moves => "Moves",
        }
    }
}

public_data! {
    pub struct NewNodes {
        pub count: i64,
        /// The node to copy labels, taints, resources and DaemonSet pods from.
        pub like: String,
    }

    #[derive(Default)]
    pub struct Plan {
        /// The outcome in one sentence, or why the plan could not be made.
        pub summary: String,
        /// The pools of the cluster, after the displaced and unblocked pods have been placed.
        pub pools: Vec<PoolChange>,
        /// The pods that must leave their nodes. Pods that would be Pending come first.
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
        /// Why the pod gets no node. Empty if `to` is set.
        pub reason: String,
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
