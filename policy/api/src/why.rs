//! Why a workload that a cluster already has is not running.

use crate::{Blocker, Diagnostic, Kind, QueuePosition, Verdict};
use serde::{Deserialize, Serialize};

/// The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum WorkloadState {
    Running,
    /// The workload has completed, or is scaled to zero.
    Finished,
    /// The workload is suspended, gated, or held by Kueue.
    Queued,
    /// A pod has no node.
    Pending,
    /// The controller cannot create pods.
    NoPods,
    /// A pod has a node and does not run.
    Stuck,
    Failed,
}

impl WorkloadState {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            WorkloadState::Running => "running",
            WorkloadState::Finished => "finished",
            WorkloadState::Queued => "queued",
            WorkloadState::Pending => "pending",
            WorkloadState::NoPods => "no-pods",
            WorkloadState::Stuck => "stuck",
            WorkloadState::Failed => "failed",
        }
    }

    /// Whether the workload is running or finished.
    pub fn is_healthy(self) -> bool {
        self <= WorkloadState::Finished
    }
}

/// Who has to take a next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    User,
    Admin,
}

/// Which workloads to explain. Without a `name` or `all`, running and finished workloads are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS, schemars::JsonSchema),
    ts(optional_fields)
)]
#[serde(default, deny_unknown_fields)]
pub struct WhyQuery {
    /// Every namespace, if absent.
    pub namespace: Option<String>,
    /// In any case: singular, plural or short, with or without the API group.
    pub kind: Option<String>,
    /// The name of a workload, or of a pod or a controller that a workload owns.
    pub name: Option<String>,
    pub manager: Option<String>,
    /// A label selector as `kubectl -l` takes it. A workload matches by its own labels or by a pod's.
    pub selector: Option<String>,
    /// Also lists the workloads that are running or finished.
    pub all: Option<bool>,
}

public_data! {
    /// One workload, which is the top owner of its pods.
    pub struct WorkloadStatus {
        pub manager: String,
        pub namespace: String,
        pub kind: String,
        pub name: String,
        /// The GPUs that the workload's pods hold or request, with the pods that are not created yet.
        pub gpus: f64,
        pub state: WorkloadState,
        /// The cause, with its numbers.
        pub summary: String,
        /// Null if nobody has to do anything.
        pub next_step: Option<String>,
        /// Who has to take `nextStep`.
        pub next_step_by: Option<Actor>,
        /// What `check` says of the pod that has no node, or that is not created.
        #[optional] pub verdict: Option<Verdict>,
        /// Set if the workload waits in a Kueue queue that is loaded.
        #[optional] pub queue: Option<QueuePosition>,
        /// Whether a full answer needs objects that are not loaded, such as the nodes.
        pub is_partial: bool,
        pub blockers: Vec<Blocker>,
        pub diagnostics: Vec<Diagnostic>,
        /// The pods in the worst state come first.
        pub pods: Vec<WorkloadPod>,
    }

    pub struct WorkloadPod {
        pub name: String,
        /// Null for a pod that has no node.
        pub node: Option<String>,
        pub state: WorkloadState,
        /// Kubernetes' reason code, such as `ImagePullBackOff`.
        pub reason: Option<String>,
        pub gpus: f64,
    }

    pub struct WorkloadName {
        pub manager: String,
        pub namespace: String,
        pub kind: String,
        pub name: String,
    }

    pub struct WhyAnswer {
        /// The workloads in the worst state come first.
        pub workloads: Vec<WorkloadStatus>,
        /// If no workload has the query's `name`: the nearest names, in any namespace and of any kind.
        pub nearest: Vec<WorkloadName>,
        /// The kinds of controller that are not loaded. Their workloads are missed unless they have pods.
        pub unread: Vec<Kind>,
        /// Set if the query is invalid.
        pub error: Option<String>,
    }
}
