//! What a user picks or types, and what a form or an editor can offer.

use crate::FileKind;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS, schemars::JsonSchema),
    ts(optional_fields)
)]
#[serde(default, deny_unknown_fields)]
pub struct CheckOptions {
    /// The kind of file. If absent, the kind is detected from the file's keys.
    pub kind: Option<FileKind>,
    /// The manager whose cluster a manifest is checked against. The default is the first manager.
    pub manager: Option<String>,
    /// The namespace of every Kubernetes object that names none, like kubectl's `-n`. The default is `default`.
    pub namespace: Option<String>,
    /// The Determined template that a task is submitted with.
    pub template: Option<String>,
    /// The Determined workspace of a task whose config names none.
    pub workspace: Option<String>,
    /// If the task waits for capacity, look for running pods that could move to make room.
    #[cfg_attr(feature = "typescript", ts(as = "Option<bool>", optional))]
    pub moves: bool,
    /// The manifests will be patched before they are applied, as a kustomization's resources are. What is
    /// missing is then no error, and the pods are not placed.
    #[cfg_attr(feature = "typescript", ts(as = "Option<bool>", optional))]
    pub fragment: bool,
}

/// What a user picks on JupyterHub's spawn page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS, schemars::JsonSchema),
    ts(optional_fields)
)]
pub struct Spawn {
    pub user: Option<String>,
    pub image: Option<String>,
    pub size: Option<String>,
    #[cfg_attr(feature = "typescript", ts(as = "Option<i64>", optional))]
    pub gpus: i64,
    /// Zero to JupyterHub only: a profile's slug. If absent, the default profile is used.
    pub profile: Option<String>,
    /// The key of a choice for each of the profile's options. An omitted option gets its default.
    /// A value that the user typed goes under `KEY--unlisted-choice`, as in KubeSpawner.
    #[serde(default)]
    #[cfg_attr(
        feature = "typescript",
        ts(as = "Option<BTreeMap<String, String>>", optional)
    )]
    pub options: BTreeMap<String, String>,
}

/// What a spawn form can offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct SpawnChoices {
    pub users: Vec<String>,
    pub images: Vec<String>,
    pub sizes: Vec<String>,
    /// Set only for Zero to JupyterHub, which has no users, images or sizes.
    pub profiles: Option<Vec<ProfileChoices>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct ProfileChoices {
    pub profile: SpawnOption,
    pub options: Vec<ProfileOption>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct ProfileOption {
    pub key: String,
    pub name: String,
    pub choices: Vec<SpawnOption>,
    /// Set if a user may type a value that is not among the choices.
    pub unlisted_choice: Option<UnlistedChoice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct UnlistedChoice {
    /// The key of the typed value in a spawn's `options`.
    pub key: String,
    /// The label of the text field.
    pub name: String,
    /// The entry, after the option's choices, that shows the text field.
    pub name_in_choices: String,
}

/// A profile, or a choice of one of its options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct SpawnOption {
    pub key: String,
    pub name: String,
    pub is_default: bool,
}

public_data! {
    #[derive(Default)]
    pub struct Completions {
        /// The UTF-16 offset where the word at the cursor starts.
        pub from: usize,
        /// The UTF-16 offset where that word ends.
        pub to: usize,
        pub options: Vec<Completion>,
    }

    pub struct Completion {
        pub label: String,
        /// The text to put in place of the word.
        pub insert: String,
    }
}
