//! Every request that the policy answers. To add one, list it here and give it an arm in
//! `Site::answer`.

use crate::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A request, and the type of its answer.
pub trait Ask: Into<Request> {
    type Answer: DeserializeOwned;
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* } -> $answer:ty;)*) => {
        /// In JSON, `{ "explainNode": { "name": "a-1" } }`. Bytes travel beside it.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
        pub enum Request {
            $($(#[$doc])* $name { $($field: $kind),* },)*
        }

        /// In JSON, the bare answer.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        #[allow(clippy::large_enum_variant, reason = "only one exists at a time")]
        pub enum Response {
            $($name($answer),)*
        }

        /// Each request as a type of its own, for callers that want a typed answer.
        pub mod ask {
            use crate::{DumpId, Kind, Loading, Settings};
            $(
                $(#[$doc])*
                #[derive(Clone, Debug, PartialEq)]
                pub struct $name { $(pub $field: $kind),* }
            )*
        }

        $(
            impl Ask for ask::$name {
                type Answer = $answer;
            }

            impl From<ask::$name> for Request {
                fn from(ask::$name { $($field),* }: ask::$name) -> Request {
                    Request::$name { $($field),* }
                }
            }
        )*
    };
}

requests! {
    /// Wrong settings change nothing.
    LoadSettings { json: String } -> Vec<Diagnostic>;
    /// Answers with the config's findings under these settings.
    SetSettings { settings: Settings } -> Vec<Diagnostic>;
    /// With `afresh`, a config that loads takes the place of the whole site but its settings.
    LoadConfig { text: String, afresh: bool } -> Loaded;
    RemoveConfig {} -> ();
    RemoveCluster { manager: Option<String> } -> ();
    /// Forgets the config, the clusters and the settings.
    Reset {} -> ();

    /// Starts to read a dump of about `size` bytes, or 0 if that is not known.
    OpenDump { dump: DumpId, size: u64 } -> ();
    /// Reads the bytes as its next piece. Answers false once it is known to be unreadable.
    ReadDump { dump: DumpId } -> bool;
    /// Ends one page of a list from the API. Answers null if the page is not whole.
    EndPage { dump: DumpId } -> Option<PageEnd>;
    /// Ends one file of it, after which another may follow. Answers false if it is unreadable.
    EndFile { dump: DumpId } -> bool;
    /// Ends it and loads it. `afresh` is as for a config.
    LoadDump { dump: DumpId, manager: Option<String>, loading: Loading, afresh: bool } -> Loaded;
    /// Ends it, and swaps its pages in as the complete list of one kind.
    ReplaceList { dump: DumpId, kind: Kind, manager: Option<String> } -> ();
    /// Abandons it, if it has not ended.
    CloseDump { dump: DumpId } -> ();

    /// Applies the bytes as one watch event.
    ApplyEvent { manager: Option<String> } -> Vec<Diagnostic>;
    ApplyEvents { events: Vec<String>, manager: Option<String> } -> Vec<Diagnostic>;
    /// Applies the bytes as whole lines of a watch, up to the first that fails.
    ApplyWatch { manager: Option<String> } -> Vec<Watched>;
    /// Does a short share of the work that changes have left. Answers whether more is left.
    CatchUp {} -> bool;

    Overview {} -> Overview;
    Pools {} -> Pools;
    /// `options` is the JSON of `CheckOptions`. The report says what is wrong with it.
    Check { text: String, options: String } -> Report;
    /// `spawn` is the JSON of a `Spawn`. The report says what is wrong with it.
    CheckSpawn { spawn: String } -> Report;
    /// `offset` is in UTF-16 units.
    Complete { text: String, offset: usize } -> Completions;
    ExplainPool { name: String, manager: Option<String>, group_by: Option<String> }
        -> Option<PoolDetail>;
    ExplainNode { name: String, manager: Option<String> } -> Option<NodeDetail>;
    Pending {} -> Vec<Unscheduled>;
    ExplainPod { namespace: String, name: String, manager: Option<String> } -> Option<Report>;
    Teams { manager: Option<String>, group_by: Option<String> } -> Vec<Team>;
    /// `changes` is the JSON of `NodeChanges`. The plan says what is wrong with it.
    Plan { changes: String } -> Plan;
    Attention {} -> Vec<Concern>;
    Overlap {} -> Vec<Overlap>;
    Waste {} -> Vec<Waste>;
    Drift {} -> Drift;
    /// Without `base`, it compares with the loaded config.
    Diff { config: String, base: Option<String> } -> Diff;
    RoleOf { text: String } -> Role;
    /// The start of the text is enough.
    SortOf { text: String } -> DumpSort;
    /// Answers with the text of the file.
    Snapshot { saved_at: String } -> String;
}
