//! The report of a check: whether a task starts, and why.

use crate::{Diagnostic, DocumentName, Origin, PoolRef, Rearrangement, SourceState};
use serde::{Deserialize, Serialize};

/// Whether a task starts. The variants are ordered from best to worst.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// All of the task's pods start now, without evicting other pods.
    Fits,
    /// No mistake was found, but whether the task starts is unknown. The summary says why.
    #[default]
    Valid,
    /// The task starts later, without any edit. `waitsFor` says what it waits for.
    Waits,
    /// Someone has to change the file or the cluster.
    Never,
    /// The platform or the API server would refuse the task.
    Invalid,
}

/// Why Slotwise did not check a file that a cluster might accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum NotChecked {
    /// The file is not a manifest, a task config or a pool config.
    UnknownFile,
    /// The file passes one of Slotwise's own limits.
    TooLarge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Experiment,
    Notebook,
    Shell,
    Command,
    TensorBoard,
    Manifest,
    Config,
}

impl FileKind {
    pub const NAMES: [(&str, FileKind); 7] = [
        ("experiment", FileKind::Experiment),
        ("notebook", FileKind::Notebook),
        ("shell", FileKind::Shell),
        ("command", FileKind::Command),
        ("tensorboard", FileKind::TensorBoard),
        ("manifest", FileKind::Manifest),
        ("config", FileKind::Config),
    ];

    pub fn name(self) -> &'static str {
        let found = FileKind::NAMES.iter().find(|(_, kind)| *kind == self);
        found.map_or("", |(name, _)| name)
    }

    pub fn named(name: &str) -> Option<FileKind> {
        FileKind::NAMES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, kind)| *kind)
    }
}

/// What has to happen before a task starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum WaitsFor {
    /// Running pods end.
    Capacity,
    /// The scheduler evicts pods of lower priority.
    Preemption,
    /// Other pods in the namespace release some of its quota.
    Quota,
    /// An autoscaler adds nodes.
    ScaleUp,
    /// A controller, such as Kueue, admits the task.
    Queue,
    /// A volume is provisioned or released.
    Volume,
    /// A node becomes ready, or comes back.
    Node,
}

/// Which of a pool's two default pod specs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Cpu,
    Gpu,
}

public_data! {
    #[derive(Default)]
    pub struct Report {
        pub verdict: Verdict,
        /// The verdict in one sentence.
        pub summary: String,
        /// The document that `summary`, `waitsFor` and `blockers` are about. Absent if they are
        /// about the whole text.
        #[optional] pub document: Option<DocumentName>,
        /// Empty unless the verdict is `waits`.
        pub waits_for: Vec<WaitsFor>,
        /// The pods that must end, or be evicted, before the task starts. Every listed pod is
        /// needed.
        pub blockers: Vec<Blocker>,
        /// Where Kueue queues the workload that `summary` names. Null unless that queue is loaded.
        pub queue: Option<QueuePosition>,
        /// Set with the option `moves`, if a single pod set waits only for capacity.
        #[optional] pub rearrangement: Option<Rearrangement>,
        /// The assumptions that the verdict depends on.
        pub assumes: Vec<Assumption>,
        /// What Slotwise cannot check from any loaded object. Set only for a task that starts, now
        /// or later.
        #[optional] pub unchecked: Option<String>,
        /// Set if the file, or a workload in it, was not checked. The verdict says nothing about that part.
        #[optional] pub not_checked: Option<NotChecked>,
        pub diagnostics: Vec<Diagnostic>,
        /// How current the cluster is. Set only by a custom element that has or expects a cluster.
        #[optional] pub source: Option<SourceState>,
        /// Set if the report is about a pod that a cluster already has.
        #[optional] pub stored_pod: Option<crate::StoredPod>,
        /// The kind of file that was detected or given.
        pub kind: Option<FileKind>,
        pub pool: Option<PoolRef>,
        /// Which of the pool's default pod specs was chosen.
        pub pod_spec: Option<Device>,
        /// How the pool and the spec were chosen, in sentences.
        pub choices: Vec<String>,
        /// The JupyterHub profiles that made the pod, in order.
        pub profiles: Vec<String>,
        /// The merged Pod. It is set whenever it can be built, even if it is invalid.
        #[json = "Record<string, unknown> | null"] pub pod: Option<serde_json::Value>,
        /// The same pod as YAML.
        pub pod_lines: Vec<PodLine>,
        /// How many copies of the pod the task needs.
        pub pods: i64,
        /// The nodes on which one copy of the pod passes every filter now.
        pub nodes: NodeNames,
        /// The `nodes` with the highest preferred-affinity score. The scheduler has other scores
        /// too.
        pub preferred_nodes: NodeNames,
        /// How many copies would bind now. Null without a cluster, or if the order of binding
        /// matters.
        pub capacity: Option<i64>,
        /// Every other node, with all of its reasons. The nodes closest to fitting come first.
        pub refusals: Vec<Refusal>,
        /// Everything in the file that creates pods. The fields above describe the worst workload.
        pub workloads: Vec<WorkloadReport>,
        /// The documents that were not checked.
        pub skipped: Vec<Skipped>,
    }

    pub struct WorkloadReport {
        pub kind: String,
        pub name: String,
        /// The file that the last `# Source:` comment before the workload names.
        #[optional] pub source_file: Option<String>,
        #[optional] pub line: Option<usize>,
        pub verdict: Verdict,
        pub summary: String,
        pub assumes: Vec<Assumption>,
        pub waits_for: Vec<WaitsFor>,
        pub blockers: Vec<Blocker>,
        /// Set if the workload's Kueue queue is loaded.
        #[optional] pub queue: Option<QueuePosition>,
        pub pod_sets: Vec<PodSetReport>,
    }

    pub struct QueuePosition {
        pub local_queue: String,
        pub cluster_queue: String,
        /// The ResourceFlavor of the workload's accelerators, or else of its CPUs. Null unless Kueue
        /// admits the workload now, or evicts other workloads for it.
        pub flavor: Option<String>,
        /// Whether the ClusterQueue then uses more than its nominal quota.
        pub borrows: bool,
        /// How many pending Workloads Kueue considers first. This is 0 if `flavor` is set.
        pub ahead: usize,
    }

    /// Some copies of one pod.
    pub struct PodSetReport {
        pub name: String,
        #[optional] pub line: Option<usize>,
        pub pods: i64,
        #[json = "Record<string, unknown> | null"] pub pod: Option<serde_json::Value>,
        /// The nodes on which one copy passes every filter now, after the file's earlier pods are
        /// placed.
        pub nodes: NodeNames,
    }

    pub struct Skipped {
        pub kind: String,
        pub name: String,
        #[optional] pub source_file: Option<String>,
        #[optional] pub line: Option<usize>,
        pub reason: String,
    }

    #[derive(Eq, Hash)]
    pub struct Blocker {
        pub namespace: String,
        pub name: String,
        /// Absent for a pod that has no node yet.
        #[optional] pub node: Option<String>,
    }

    pub struct Assumption {
        pub code: String,
        pub message: String,
        /// Absent if the assumption is about several documents.
        #[optional] pub document: Option<DocumentName>,
    }

    pub struct PodLine {
        pub text: String,
        /// Who wrote the line.
        pub layer: Origin,
    }
}

public_data! {
    /// The nodes that reject a pod for exactly the same reasons.
    pub struct Refusal {
        pub reasons: Vec<Reason>,
        pub nodes: NodeNames,
    }

    pub struct Reason {
        /// One of `cordoned`, `disabled`, `node-name`, `taint`, `selector`, `node-affinity`, `host-port`,
        /// `resource`, `pod-affinity`, `pod-anti-affinity`, `repelled`, `spread`, `nominated`,
        /// `volume`, `device`, `kubelet` and `arrangement`.
        pub code: String,
        pub message: String,
        #[optional] pub resource: Option<String>,
        /// In cores, bytes or devices.
        #[optional] pub requested: Option<f64>,
        /// How much each of the refusal's nodes lacks, in the order of `nodes`.
        #[optional] pub shortfalls: Option<Vec<f64>>,
    }
}
