//! Whether a task starts, and how that came about.

use crate::{Diagnostic, Origin, PoolRef, Rearrangement, SourceState};
use serde::{Deserialize, Serialize};

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// All of its pods start now, without evicting any.
    Fits,
    /// No mistake was found, and whether it starts is not known. The summary says why.
    #[default]
    Valid,
    /// It starts without anyone editing anything. `waitsFor` says on what it waits.
    Waits,
    /// Someone has to change the file or the cluster.
    Never,
    /// The platform or the API server would refuse it.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum WaitsFor {
    /// Running pods end.
    Capacity,
    /// The scheduler evicts pods of lower priority.
    Preemption,
    /// Other pods of the namespace give back some of its quota.
    Quota,
    /// An autoscaler adds nodes.
    ScaleUp,
    /// A controller lets it through.
    Queue,
    /// A volume is made, or set free.
    Volume,
    /// A node becomes ready, or comes back.
    Node,
}

/// Which of a pool's two default pod specs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
        /// Empty unless it waits.
        pub waits_for: Vec<WaitsFor>,
        /// Pods that must end, or be evicted, for it to start. None of them can be left out.
        pub blockers: Vec<Blocker>,
        /// With the option `moves`, for one set of pods that waits only for room.
        #[optional] pub rearrangement: Option<Rearrangement>,
        /// What this verdict takes on trust.
        pub assumes: Vec<Assumption>,
        /// What no loaded object shows, in one sentence. Only for a task that starts, now or later.
        #[optional] pub unchecked: Option<String>,
        pub diagnostics: Vec<Diagnostic>,
        /// How current its cluster is. Only from an element, and only if it has a cluster or is given one.
        #[optional] pub source: Option<SourceState>,
        /// What the file was taken to be.
        pub kind: Option<FileKind>,
        pub pool: Option<PoolRef>,
        /// Which default was chosen.
        pub pod_spec: Option<Device>,
        /// How the pool and the spec were chosen, in sentences.
        pub choices: Vec<String>,
        /// The JupyterHub profiles that made the pod, in order.
        pub profiles: Vec<String>,
        /// The merged Pod, wherever it can be built, even if it is invalid.
        #[json = "Record<string, unknown> | null"] pub pod: Option<serde_json::Value>,
        /// The same pod as YAML.
        pub pod_lines: Vec<PodLine>,
        /// How many of it the task needs.
        pub pods: i64,
        /// Where one such pod passes every filter now.
        pub nodes: Vec<String>,
        /// Those of `nodes` with the highest preferred-affinity score. The scheduler has other scores too.
        pub preferred_nodes: Vec<String>,
        /// The copies that would bind now. Null without a cluster, or where their order matters.
        pub capacity: Option<i64>,
        /// Every other node, with all of its reasons. The nearest miss comes first.
        pub refusals: Vec<Refusal>,
        /// Everything in the file that makes pods. With several, the fields above describe the worst.
        pub workloads: Vec<WorkloadReport>,
        /// The documents that were not judged.
        pub skipped: Vec<Skipped>,
    }

    pub struct WorkloadReport {
        pub kind: String,
        pub name: String,
        #[optional] pub line: Option<usize>,
        pub verdict: Verdict,
        pub summary: String,
        pub pod_sets: Vec<PodSetReport>,
    }

    /// Some copies of one pod.
    pub struct PodSetReport {
        pub name: String,
        #[optional] pub line: Option<usize>,
        pub pods: i64,
        #[json = "Record<string, unknown> | null"] pub pod: Option<serde_json::Value>,
        /// Where one of them passes every filter now, beside the file's pods before it.
        pub nodes: Vec<String>,
    }

    pub struct Skipped {
        pub kind: String,
        pub name: String,
        #[optional] pub line: Option<usize>,
        pub reason: String,
    }

    pub struct Blocker {
        pub namespace: String,
        pub name: String,
        /// Absent for a pod that has no node yet.
        #[optional] pub node: Option<String>,
    }

    pub struct Assumption {
        pub code: String,
        pub message: String,
    }

    pub struct PodLine {
        pub text: String,
        /// Who wrote the line.
        pub layer: Origin,
    }
}

public_data! {
    /// The nodes that refuse a pod for the very same reasons.
    pub struct Refusal {
        pub reasons: Vec<Reason>,
        pub nodes: Vec<String>,
    }

    pub struct Reason {
        /// One of `cordoned`, `disabled`, `node-name`, `taint`, `selector`, `node-affinity`, `host-port`,
        /// `resource`, `pod-affinity`, `pod-anti-affinity`, `repelled`, `spread`, `nominated`,
        /// `volume`, `device` and `kubelet`.
        pub code: String,
        pub message: String,
        #[optional] pub resource: Option<String>,
        /// In cores, bytes or devices.
        #[optional] pub requested: Option<f64>,
        /// How much each of the refusal's nodes lacks, in the order of `nodes`.
        #[optional] pub shortfalls: Option<Vec<f64>>,
    }
}
