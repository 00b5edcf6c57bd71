//! The questions of every week: what is Pending, who holds the GPUs, and what a drain would do.

use crate::{Assumption, Blocker, PoolChange, Verdict, WaitsFor};
use serde::{Deserialize, Serialize};

public_data! {
    /// A pod that has no node.
    pub struct Unscheduled {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        /// `valid` also where there is room, and the scheduler has said that there is none.
        pub verdict: Verdict,
        /// Pods of one cause have the same summary, and come together.
        pub summary: String,
        pub waits_for: Vec<WaitsFor>,
        pub blockers: Vec<Blocker>,
        /// The pools whose slots it asks for.
        pub pools: Vec<String>,
        /// When it was created.
        #[optional] pub since: Option<String>,
        /// The GPUs, or parts of GPUs, that it asks for.
        pub gpus: i64,
        #[optional] pub scheduler_message: Option<String>,
    }

    #[derive(Default)]
    pub struct Team {
        /// A namespace, or a label's value. Pods without the label are under `(none)`.
        pub name: String,
        /// Held by its pods, counted as a quota counts them.
        pub gpus: i64,
        /// How many of `gpus` are time slices, MPS shares or MIG partitions.
        pub gpu_parts: i64,
        /// Parts of GPUs that it holds under other names, such as `nvidia.com/mig-1g.10gb`.
        pub other_devices: i64,
        /// The GPUs that its Pending pods ask for.
        pub pending: i64,
        pub pending_pods: usize,
        /// The GPUs that its quotas allow. Null if they do not limit all of its pods, or are not loaded.
        pub quota: Option<i64>,
        /// False if no quotas are loaded.
        pub quota_known: bool,
    }
}

impl Unscheduled {
    /// One of a few words, for counting by: `never`, a `WaitsFor`, `new` or `unknown`.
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
    /// Cordon these, and evict their pods.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub drain: Vec<String>,
    /// Drain these, and delete them.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub remove: Vec<String>,
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<NewNodes>>", optional))]
    pub add: Vec<NewNodes>,
}

/// What becomes of a pod that must leave its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// Its controller makes it again, and no node takes it at once.
    Pending,
    /// Nothing makes it again.
    Lost,
    /// No node has room, and the scheduler could evict pods of lower priority for it.
    Preempts,
    /// No node has room, and an autoscaler could add one.
    ScaleUp,
    /// Where it may run is not loaded, or is beyond Slotwise.
    Unknown,
    Moves,
}

impl Fate {
    pub fn words(self) -> &'static str {
        match self {
            Fate::Pending => "Nowhere to go",
            Fate::Lost => "Lost",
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
        /// The node whose labels, taints, size and DaemonSet pods they have.
        pub like: String,
    }

    #[derive(Default)]
    pub struct Plan {
        /// The outcome in a sentence, or why there is none.
        pub summary: String,
        /// The pools of the cluster, once the pods below have their nodes.
        pub pools: Vec<PoolChange>,
        /// The pods that must leave their nodes, those with nowhere to go first.
        pub displaced: Vec<PodMove>,
        /// The Pending pods that would start.
        pub unblocked: Vec<PodRef>,
        pub assumes: Vec<Assumption>,
        /// With an error among them, the lists are empty.
        pub diagnostics: Vec<crate::Diagnostic>,
    }

    pub struct PodMove {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        pub gpus: i64,
        pub from: String,
        /// A node that takes it. The scheduler may pick another.
        pub to: Option<String>,
        pub fate: Fate,
        /// Why it has no node. Empty if it has one.
        pub reason: String,
    }

    pub struct PodRef {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        /// A node that takes it.
        pub node: String,
    }

    /// The running pods to move, for a task that waits on scattered room.
    pub struct Rearrangement {
        pub summary: String,
        /// Empty if no way was found.
        pub moves: Vec<PodMove>,
    }

    /// Something that an admin should look at now.
    pub struct Concern {
        /// A code of `Waste`, `empty-pool`, `pending-never` or `pending-unexplained`.
        pub code: String,
        pub manager: String,
        /// The GPUs that are lost to it, or that its pods ask for.
        pub gpus: i64,
        pub message: String,
        /// Set where it is about one node.
        #[optional] pub node: Option<String>,
        #[optional] pub pool: Option<String>,
    }
}
