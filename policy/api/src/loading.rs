//! How configs, dumps and events get into a site, and what it then holds.

use crate::{Diagnostic, Settings, SpawnChoices};
use serde::{Deserialize, Serialize};

/// Names a dump while it is read in pieces. The caller picks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DumpId(pub u32);

/// What a dump does to the cluster that is loaded already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Loading {
    /// Adds or replaces objects by name.
    Add,
    Replace,
    /// Replaces if it has both nodes and pods, and adds otherwise.
    ReplaceIfComplete,
}

/// What a file that someone drops on the page is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Config,
    Cluster,
    /// Something to check.
    Task,
}

/// What a file whose role is `Cluster` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DumpSort {
    /// Of one Kubernetes cluster, which it does not name.
    Objects,
    Snapshot,
    /// Of a Determined master.
    Reply,
}

/// A cluster that a dump has gone into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filled {
    /// `None` is the first one.
    pub manager: Option<String>,
    /// Nothing that it had before is left.
    pub is_whole: bool,
}

/// What a watcher needs to know of an event that it has passed on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Watched {
    /// A change or a bookmark. Resume from this version.
    Version(String),
    /// The server ended the watch with this status. 410 calls for a new list.
    Failed { code: u16, message: String },
    /// The event or its object cannot be read.
    Unreadable(String),
}

/// The outcome of loading a config or a dump.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loaded {
    /// If not, nothing has changed.
    pub accepted: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// When it was saved, if it is a snapshot.
    pub saved_at: Option<String>,
    pub filled: Vec<Filled>,
}

/// The end of one page of a list from the API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageEnd {
    pub version: String,
    /// The token for the next page. Empty on the last.
    pub next: String,
}

/// What a site holds beside its clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub settings: Settings,
    pub config: String,
    /// The config is one that Slotwise cut down to its scheduling fields.
    pub config_is_reduced: bool,
    /// The managers that run on Kubernetes, in the config's order.
    pub managers: Vec<String>,
    /// `None` unless JupyterHub profiles are loaded.
    pub spawn_choices: Option<SpawnChoices>,
}
