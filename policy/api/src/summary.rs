//! Physical GPUs: how many there are, what state they are in, and who holds them.

use serde::{Deserialize, Serialize};

/// The state of a physical GPU, or of a fraction of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum GpuState {
    Working,
    Stuck,
    Free,
    Stranded,
    Offline,
    Unhealthy,
}

impl GpuState {
    pub const ALL: [GpuState; 6] = [
        GpuState::Working,
        GpuState::Stuck,
        GpuState::Free,
        GpuState::Stranded,
        GpuState::Offline,
        GpuState::Unhealthy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            GpuState::Working => "working",
            GpuState::Stuck => "stuck",
            GpuState::Free => "free",
            GpuState::Stranded => "stranded",
            GpuState::Offline => "offline",
            GpuState::Unhealthy => "unhealthy",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            GpuState::Working => "held by a running pod, whether or not the pod uses them",
            GpuState::Stuck => "held by a pod that crashes or has not started",
            GpuState::Free => "a pod of the usual size can start on them now",
            GpuState::Stranded => "not held, but a pod of the usual size cannot start on them",
            GpuState::Offline => "on a node that is cordoned, not ready or unreachable",
            GpuState::Unhealthy => "installed, but not offered to pods",
        }
    }
}

public_data! {
    /// Physical devices. A MIG partition or a time slice counts as its fraction of a card. The parts add up to `total`.
    #[derive(Copy, Default)]
    pub struct Gpus {
        pub total: f64,
        /// Held by a running pod. Slotwise does not read utilisation.
        pub working: f64,
        /// Held by a pod that crashes or has not started.
        pub stuck: f64,
        /// Pods of the model's usual size can start on them now.
        pub free: f64,
        /// Not held, but a pod of the model's usual size cannot start on them.
        pub stranded: f64,
        /// On a node that takes no new pods. A running pod on a cordoned node still counts as `working`.
        pub offline: f64,
        /// Installed, but not offered by the device plugin or the DRA driver.
        pub unhealthy: f64,
    }

    #[derive(Default)]
    pub struct Summary {
        pub gpus: Gpus,
        /// The model with the most devices comes first. Other accelerators, such as TPUs, are models too.
        pub models: Vec<ModelGpus>,
        /// What each namespace holds of each model, working or stuck. The largest comes first.
        pub teams: Vec<TeamGpus>,
        /// False if a counted cluster has no pods loaded, so that its held GPUs look free.
        pub usage_known: bool,
        /// What the numbers leave out, or cannot tell.
        pub gaps: Vec<SummaryGap>,
    }

    pub struct TeamGpus {
        pub name: String,
        pub model: String,
        pub gpus: f64,
    }

    /// The median of the pods that hold whole cards of a model.
    #[derive(Default)]
    pub struct UsualPod {
        /// Whole devices. Shared cards are judged by one share.
        pub gpus: i64,
        /// In cores.
        pub cpu: f64,
        /// In bytes.
        pub memory: f64,
        /// Such as "8 GPUs, 96 CPUs and 900Gi of memory".
        pub description: String,
    }

    pub struct SummaryGap {
        /// `no-nodes`, `no-pods`, `no-claims`, `no-slices`, `unreadable` or `unknown-count`.
        pub code: String,
        pub manager: String,
        pub message: String,
    }

    /// The GPUs of one model and state that one workload holds, or that one node has.
    pub struct GpuDetail {
        pub manager: String,
        pub model: String,
        pub state: GpuState,
        pub gpus: f64,
        /// One node, unless `workload` is set.
        pub nodes: Vec<String>,
        /// Set if a pod or an agent's task holds the GPUs.
        #[optional] pub workload: Option<GpuWorkload>,
        /// Why the GPUs are in this state, in a few words. Empty if they are working or free.
        pub reason: String,
    }

    /// `why` accepts these names. An agent's task has the kind `Task` and no namespace.
    pub struct GpuWorkload {
        pub namespace: String,
        pub kind: String,
        pub name: String,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ModelGpus {
    pub model: String,
    #[serde(flatten)]
    pub gpus: Gpus,
    /// The pod that tells `free` from `stranded`.
    pub usual_pod: UsualPod,
}

/// Which GPUs to list. A field that is absent selects all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS, schemars::JsonSchema),
    ts(optional_fields)
)]
pub struct GpuQuery {
    pub state: Option<GpuState>,
    pub model: Option<String>,
    pub team: Option<String>,
}

impl Gpus {
    /// In the order of `GpuState::ALL`.
    pub fn parts(&self) -> [(GpuState, f64); 6] {
        [
            (GpuState::Working, self.working),
            (GpuState::Stuck, self.stuck),
            (GpuState::Free, self.free),
            (GpuState::Stranded, self.stranded),
            (GpuState::Offline, self.offline),
            (GpuState::Unhealthy, self.unhealthy),
        ]
    }

    /// `parts` are in the order of `GpuState::ALL`.
    pub fn from_parts(total: f64, parts: [f64; 6]) -> Gpus {
        let [working, stuck, free, stranded, offline, unhealthy] = parts;
        Gpus {
            total,
            working,
            stuck,
            free,
            stranded,
            offline,
            unhealthy,
        }
    }

    /// The numbers to show: each has at most two decimals, and the parts still add up to `total`.
    pub fn rounded(&self) -> Gpus {
        let exact = self.parts().map(|(_, gpus)| gpus * 100.0);
        let mut hundredths = exact.map(|part| (part + 1e-6).floor());
        let total = (self.total * 100.0).round();
        let missing = total - hundredths.iter().sum::<f64>();
        let mut by_remainder: Vec<(f64, &mut f64)> = exact
            .iter()
            .zip(&mut hundredths)
            .map(|(exact, floor)| (exact - *floor, floor))
            .collect();
        by_remainder.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, part) in by_remainder.into_iter().take(missing as usize) {
            *part += 1.0;
        }
        Gpus::from_parts(total / 100.0, hundredths.map(|part| part / 100.0))
    }
}
