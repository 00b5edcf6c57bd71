//! What holds across a whole site: overlap, waste, drift, and the effect of another config.

use crate::{CpuPreference, Diagnostic, Slots};

public_data! {
    pub struct Overlap {
        pub manager: String,
        pub name: String,
        pub label: String,
        /// Slots that no other pool has.
        pub own: i64,
        pub shared: i64,
        pub with: Vec<Share>,
    }

    /// The slots in common with another pool of the same manager.
    pub struct Share {
        pub name: String,
        pub slots: i64,
    }
}

public_data! {
    /// One finding about one node.
    pub struct Waste {
        /// `gpus-stranded`, `gpus-offline`, or the code of the diagnostic that sums these up.
        pub code: String,
        pub manager: String,
        pub node: String,
        /// How many devices it concerns. 0 if that is not known.
        pub devices: i64,
        /// How many of them are idle, and can be had by no task. Each is in one finding only.
        pub idle: i64,
        pub detail: String,
    }
}

public_data! {
    #[derive(Default)]
    pub struct Drift {
        /// Pods without GPUs on GPU nodes now, DaemonSets aside.
        pub pods: Vec<Drifter>,
        /// The GPUs that would be free if those pods were elsewhere.
        pub stranded: i64,
        /// The preference that the rest is about: the site's, or else the default.
        pub preference: CpuPreference,
        /// A label that tells the GPU nodes apart, if that one does not.
        pub suggestion: Option<CpuPreference>,
        pub diagnostics: Vec<Diagnostic>,
        /// Where a task without GPUs would go in each pool.
        pub pools: Vec<CpuPlacement>,
        pub patch: PreferencePatch,
    }

    pub struct Drifter {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        pub node: String,
        /// In cores.
        pub cpu: f64,
        /// In bytes.
        pub memory: f64,
        /// What all such pods on its node strand together.
        pub stranded_on_node: i64,
    }

    pub struct CpuPlacement {
        pub label: String,
        /// The nodes that take such a task now.
        pub nodes: usize,
        /// The GPU nodes among its best-scoring ones, without the preference and with it.
        pub gpu_nodes_before: usize,
        pub gpu_nodes_after: usize,
    }

    /// The config under which the platform itself adds the preference.
    #[derive(Default)]
    pub struct PreferencePatch {
        /// Where the YAML goes.
        pub place: String,
        /// Empty if the config has the preference already.
        pub yaml: String,
        /// The whole config with the change made. Null if it is inside a quoted string or base64, and in the output of the command line.
        pub config: Option<String>,
    }
}

public_data! {
    #[derive(Default)]
    pub struct Diff {
        /// Every pool of either config. Empty if the new one cannot be read.
        pub pools: Vec<PoolChange>,
        /// About the new config.
        pub diagnostics: Vec<Diagnostic>,
    }

    pub struct PoolChange {
        pub manager: String,
        pub name: String,
        pub label: String,
        pub changed: bool,
        /// Null where that config has no such pool.
        pub before: Option<PoolSize>,
        pub after: Option<PoolSize>,
        pub gained: Vec<String>,
        pub lost: Vec<String>,
    }

    #[derive(Copy)]
    pub struct PoolSize {
        pub nodes: usize,
        pub slots: Option<Slots>,
    }
}
