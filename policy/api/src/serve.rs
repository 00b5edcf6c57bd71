//! What `slotwise serve` tells the page, beyond the Kubernetes API.

use crate::{Settings, SourceState};
use serde::{Deserialize, Serialize};

public_data! {
    /// The body of `/site.json`.
    pub struct ServedSite {
        /// The scheduling fields of the config, as YAML.
        pub config: Option<String>,
        /// Why the latest edit of the config is not in use, as a clause.
        pub config_error: Option<String>,
        pub settings: Settings,
        /// The managers whose clusters can be watched under `/clusters/`.
        pub clusters: Vec<String>,
        /// The manager whose agents are at `/agents.json`.
        pub agents: Option<String>,
        /// Whether `/files.json` holds clusters that were read from files.
        pub snapshot: bool,
        /// When the oldest of those files was written.
        pub saved_at: Option<String>,
        /// The server is for a team, so the page asks it for answers and downloads no cluster.
        pub is_for_a_team: bool,
    }

    /// The body of `/api/v1/status`.
    pub struct ServerStatus {
        /// Changes whenever an answer may have changed.
        pub revision: String,
        pub clusters: Vec<ServedCluster>,
    }

    pub struct ServedCluster {
        pub manager: String,
        pub source: SourceState,
    }
}

/// The `reason` of a Kubernetes `Status` from `slotwise serve`. The page acts on the reason, and
/// only shows the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ServeReason {
    /// The first list of the kind has not finished.
    #[serde(rename = "SlotwiseStillListing")]
    StillListing,
    /// `slotwise serve` has lost the API server, or has never reached it.
    #[serde(rename = "SlotwiseClusterUnreachable")]
    ClusterUnreachable,
    /// The API server does not let `slotwise serve` list the kind.
    #[serde(rename = "SlotwiseListForbidden")]
    ListForbidden,
    /// The API server does not let `slotwise serve` watch the kind.
    #[serde(rename = "SlotwiseWatchForbidden")]
    WatchForbidden,
    /// The request's Host needs `--allow-host`.
    #[serde(rename = "SlotwiseHostNotAllowed")]
    HostNotAllowed,
    /// The request's Origin needs `--allow-origin`.
    #[serde(rename = "SlotwiseOriginNotAllowed")]
    OriginNotAllowed,
    /// The answer took longer than the server allows, so asking again does not help.
    #[serde(rename = "SlotwiseTookTooLong")]
    TookTooLong,
    /// One of Kubernetes' own reasons, or a reason from a newer Slotwise.
    #[serde(other)]
    Other,
}
