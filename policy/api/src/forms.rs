//! What a user picks or types, and what a form or an editor can offer.

use crate::FileKind;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct CheckOptions {
    /// Told from the file's keys if absent.
    pub kind: Option<FileKind>,
    /// Whose cluster to try a manifest on. The first manager's if absent.
    pub manager: Option<String>,
    /// The Determined template that a task is submitted with.
    pub template: Option<String>,
    /// The Determined workspace of a task whose config names none.
    pub workspace: Option<String>,
    /// For a task that waits for room, look for running pods to move.
    #[cfg_attr(feature = "typescript", ts(as = "Option<bool>", optional))]
    pub moves: bool,
}

/// What a user picks on JupyterHub's spawn page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct Spawn {
    pub user: Option<String>,
    pub image: Option<String>,
    pub size: Option<String>,
    #[cfg_attr(feature = "typescript", ts(as = "Option<i64>", optional))]
    pub gpus: i64,
    /// Zero to JupyterHub only: a profile's slug. The default one if absent.
    pub profile: Option<String>,
    /// A choice's key for each of the profile's options. The default choice for any that is left out.
    #[serde(default)]
    #[cfg_attr(
        feature = "typescript",
        ts(as = "Option<BTreeMap<String, String>>", optional)
    )]
    pub options: BTreeMap<String, String>,
}

/// What a spawn form can offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SpawnChoices {
    pub users: Vec<String>,
    pub images: Vec<String>,
    pub sizes: Vec<String>,
    /// Set for Zero to JupyterHub, which has none of the above.
    pub profiles: Option<Vec<ProfileChoices>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileChoices {
    pub profile: Pick,
    pub options: Vec<ProfileOption>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileOption {
    pub key: String,
    pub name: String,
    pub choices: Vec<Pick>,
}

/// A profile, or a choice of one of its options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub key: String,
    pub name: String,
    pub is_default: bool,
}

public_data! {
    #[derive(Default)]
    pub struct Completions {
        /// The UTF-16 offset where the word at the cursor starts.
        pub from: usize,
        /// Where it ends.
        pub to: usize,
        pub options: Vec<Completion>,
    }

    pub struct Completion {
        pub label: String,
        /// The text to put in place of the word.
        pub insert: String,
    }
}
