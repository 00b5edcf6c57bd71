//! One named part of a site. A kept site stores these types, so their JSON is a stored format.

use crate::store::LoadedFile;
use serde::{Deserialize, Serialize};
use slotwise_api::{Diagnostic, DumpContents, ObjectCounts};

/// Chosen at random, so that two tabs do not give the same number to different parts.
pub type PartId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    File,
    Snapshot,
    Pasted,
    Url,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Contents {
    /// The text of a config, as the user gave it.
    Config(String),
    /// The config that came in a snapshot, and the snapshot's settings as JSON.
    SnapshotConfig { text: String, settings: String },
    /// A description of a dump. Its objects are in a file, which is kept beside the part.
    Dump(DumpContents),
    /// The URL of a Kubernetes API to follow.
    Api(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub id: PartId,
    /// Parts that were dropped together share this number, and a later drop has a higher number.
    pub drop: u32,
    pub name: String,
    pub origin: Origin,
    /// In milliseconds since 1970, like `loaded_at`.
    pub saved_at: Option<f64>,
    pub loaded_at: f64,
    pub contents: Contents,
    /// The manager that the part is known to belong to. The config may have no such manager.
    pub manager: Option<String>,
    /// The user has declined to pick a manager, and is not asked again.
    pub is_skipped: bool,
    /// The warnings from reading the part, until the user dismisses them.
    pub remarks: Vec<Diagnostic>,
}

impl Part {
    pub fn new(id: PartId, name: &str, origin: Origin, contents: Contents) -> Part {
        Part {
            id,
            drop: 0,
            name: name.to_owned(),
            origin,
            saved_at: None,
            loaded_at: 0.0,
            contents,
            manager: None,
            is_skipped: false,
            remarks: Vec::new(),
        }
    }

    /// The name, with what tells the part from the other parts of its snapshot.
    pub fn label(&self) -> String {
        let manager = self.manager.as_deref().filter(|name| *name != "default");
        let detail = match &self.contents {
            _ if self.origin != Origin::Snapshot => return self.name.clone(),
            Contents::SnapshotConfig { .. } => "config",
            Contents::Dump(DumpContents::Agents) => manager.unwrap_or("agents"),
            _ => manager.unwrap_or("cluster"),
        };
        format!("{} ({detail})", self.name)
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> &str {
        let split = self.name.rsplit_once('.');
        split.map_or(&self.name, |(stem, _)| stem)
    }

    pub fn is_own_config(&self) -> bool {
        matches!(self.contents, Contents::Config(_))
    }

    pub fn is_snapshot_config(&self) -> bool {
        matches!(self.contents, Contents::SnapshotConfig { .. })
    }

    pub fn config(&self) -> Option<&str> {
        match &self.contents {
            Contents::Config(text) | Contents::SnapshotConfig { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn objects(&self) -> Option<&ObjectCounts> {
        match &self.contents {
            Contents::Dump(DumpContents::Objects(objects)) => Some(objects),
            _ => None,
        }
    }

    pub fn api(&self) -> Option<&str> {
        match &self.contents {
            Contents::Api(url) => Some(url),
            _ => None,
        }
    }

    /// Whether the part gives objects to a Kubernetes cluster.
    pub fn is_of_cluster(&self) -> bool {
        self.objects().is_some() || self.api().is_some()
    }

    pub fn has_nodes(&self) -> bool {
        self.api().is_some() || self.objects().is_some_and(|it| it.nodes.is_some())
    }

    pub fn has_pods(&self) -> bool {
        self.api().is_some() || self.objects().is_some_and(|it| it.pods.is_some())
    }

    /// The part as its cluster's status line shows it.
    pub fn as_file(&self) -> LoadedFile {
        LoadedFile {
            name: self.name.clone(),
            is_snapshot: self.origin == Origin::Snapshot,
            saved_at: self.saved_at,
            loaded_at: self.loaded_at,
        }
    }
}

/// Whether the parts together are a whole cluster: nodes with their pods, or a snapshot's cluster.
pub fn are_whole(parts: &[&Part]) -> bool {
    let has_pods = |part: &&Part| part.has_pods() || part.origin == Origin::Snapshot;
    parts.iter().any(|part| part.has_nodes()) && parts.iter().any(has_pods)
}
