//! What a spawn page may show to anyone. No type here has the name of a pod, a node or a namespace.

use crate::{Slots, SourceState, Verdict, WaitsFor};

public_data! {
    #[derive(Default)]
    pub struct Availability {
        /// The profiles of Zero to JupyterHub. Empty for any other config.
        pub profiles: Vec<ProfileAvailability>,
        pub pools: Vec<PoolAvailability>,
        /// Unless the state is `live` or `file`, both lists are empty.
        pub source: SourceState,
    }

    /// A profile with the default choice of each option.
    pub struct ProfileAvailability {
        pub slug: String,
        pub name: String,
        /// How many more notebooks start now. 0 unless the verdict is `fits`.
        pub starts_now: i64,
        pub verdict: Verdict,
        pub waits_for: Vec<WaitsFor>,
        pub choices: Vec<ChoiceAvailability>,
    }

    /// One choice, with the default choice of each other option.
    pub struct ChoiceAvailability {
        /// The key of the option.
        pub option: String,
        pub key: String,
        pub name: String,
        pub starts_now: i64,
        pub verdict: Verdict,
        pub waits_for: Vec<WaitsFor>,
        /// False if the scheduler sees the same pod as with the default choice, as for a choice of image.
        pub changes_pod: bool,
    }

    pub struct PoolAvailability {
        pub manager: String,
        pub name: String,
        /// Null if the pool cannot be counted, or if no pods are loaded.
        pub slots: Option<Slots>,
    }
}
