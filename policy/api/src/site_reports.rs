//! Reports on a whole site: overlap, waste, CPU work on GPU nodes, and the effect of another
//! config.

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
        /// `gpus-stranded`, `gpus-offline`, or the code of the diagnostic that summarises such
        /// findings.
        pub code: String,
        pub manager: String,
        pub node: String,
        /// How many devices the finding is about. 0 if the number is unknown.
        pub devices: i64,
        /// How many of the devices are idle, but not free in any pool. No device is counted twice.
        /// A task of several slots may still get stranded GPUs, and `detail` then says so.
        pub idle: i64,
        pub detail: String,
    }
}

public_data! {
    #[derive(Default)]
    pub struct Drift {
        /// The pods without GPUs that run on GPU nodes now, except DaemonSet pods.
        pub pods: Vec<Drifter>,
        /// The GPUs that would be free if those pods were elsewhere.
        pub stranded: i64,
        /// The preference that the other fields describe: the site's setting, or else the default.
        pub preference: CpuPreference,
        /// A label that identifies the GPU nodes, if the label in `preference` does not.
        pub suggestion: Option<CpuPreference>,
        pub diagnostics: Vec<Diagnostic>,
        /// Where a task without GPUs would go in each pool.
        pub pools: Vec<CpuPlacement>,
        pub patch: PreferencePatch,
    }

    /// A pod without GPUs that runs on a GPU node.
    pub struct Drifter {
        pub manager: String,
        pub namespace: String,
        pub name: String,
        pub node: String,
        /// In cores.
        pub cpu: f64,
        /// In bytes.
        pub memory: f64,
        /// The GPUs that all such pods on this node strand together.
        pub stranded_on_node: i64,
    }

    pub struct CpuPlacement {
        pub label: String,
        /// How many nodes have room for a task without GPUs now.
        pub nodes: usize,
        /// How many of the best-scoring nodes are GPU nodes, without the preference and with it.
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
        /// The whole config with the change applied. Null if the change is inside a quoted string
        /// or base64, and always null on the command line.
        pub config: Option<String>,
    }
}

public_data! {
    #[derive(Default)]
    pub struct Diff {
        /// Every pool of either config. Empty if the new config cannot be read.
        pub pools: Vec<PoolChange>,
        /// The diagnostics of the new config.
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
