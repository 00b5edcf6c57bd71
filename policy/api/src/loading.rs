//! The types for loading configs, dumps and events into a site.

use crate::{Diagnostic, Settings, SpawnChoices};
use serde::{Deserialize, Serialize};

/// Identifies a dump while it is read in chunks. The caller chooses the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct DumpId(pub u32);

/// What a dump does to the cluster that is loaded already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Loading {
    /// Adds or replaces objects by name.
    Add,
    Replace,
}

/// What a file that someone drops on the page is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub enum Role {
    Config,
    Cluster,
    /// A task config or a manifest to check.
    Task,
}

/// A dump that has been read to its end, and that waits to be split or loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct StagedDump {
    /// If false, the dump has been discarded.
    pub accepted: bool,
    pub diagnostics: Vec<Diagnostic>,
    pub snapshot: Option<SnapshotHeader>,
}

/// What a snapshot holds besides its clusters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct SnapshotHeader {
    pub saved_at: String,
    pub config: String,
    /// The settings, as JSON.
    pub settings: String,
}

/// One cluster or one master's replies, split off a dump.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct DumpPiece {
    /// The manager that a snapshot has saved the piece under.
    pub manager: Option<String>,
    pub contents: DumpContents,
}

/// A kept site stores this type, so its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum DumpContents {
    Objects(ObjectCounts),
    /// A Determined master's agents or resource pools.
    Agents,
    /// A Determined master's workspaces, templates or bindings.
    Database,
}

/// The Kubernetes objects of one cluster in a dump.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ObjectCounts {
    /// `None` if the dump does not list nodes.
    pub nodes: Option<usize>,
    pub pods: Option<usize>,
    /// The other kinds that the dump lists.
    pub other_kinds: Vec<String>,
    /// How many namespaces have pods.
    pub pod_namespaces: usize,
    /// A hash of the nodes' names, labels and GPUs.
    pub node_hash: u32,
}

/// What a config would give, if it were loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct ConfigSummary {
    /// If false, the config or the settings cannot be loaded.
    pub accepted: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// The managers that run on Kubernetes, in the config's order.
    pub managers: Vec<String>,
    pub agent_managers: Vec<String>,
    /// The config as a snapshot would hold it.
    pub shareable: String,
}

/// A cluster that a dump was loaded into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct FilledCluster {
    /// `None` means the first manager.
    pub manager: Option<String>,
    /// The dump replaced everything that the cluster had before.
    pub is_whole: bool,
}

/// The outcome of applying one watch event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub enum EventOutcome {
    /// The event was a change or a bookmark. The watch can resume from this `resourceVersion`.
    Version(String),
    /// The server ended the watch with this status. After a 410, a new list is needed.
    Failed { code: u16, message: String },
    /// The event or its object cannot be read.
    Unreadable(String),
}

/// The outcome of loading a config or a dump.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct Loaded {
    /// If false, the site has not changed.
    pub accepted: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// When the dump was saved, if it is a snapshot.
    pub saved_at: Option<String>,
    pub filled: Vec<FilledCluster>,
}

/// The end of one page of a list from the API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct PageEnd {
    pub version: String,
    /// The `continue` token for the next page. Empty on the last page.
    pub next: String,
}

/// What a site holds besides its clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
pub struct Overview {
    pub settings: Settings,
    pub config: String,
    /// The config as plain YAML, if `config` holds it encoded, as a Secret does.
    pub decoded_config: Option<String>,
    /// Slotwise has removed everything from the config but its scheduling fields.
    pub config_is_reduced: bool,
    /// The managers that run on Kubernetes, in the config's order.
    pub managers: Vec<String>,
    /// `None` unless JupyterHub profiles are loaded.
    pub spawn_choices: Option<SpawnChoices>,
}
