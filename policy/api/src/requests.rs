//! Every request that the policy answers. To add one, list it here and give it an arm in
//! `Site::answer`.

use crate::*;
use serde::{Deserialize, Serialize};

/// A request, and the type of its answer.
pub trait Ask: Into<Request> {
    type Answer;

    /// `None` for the response to another request.
    fn answer_in(response: Response) -> Option<Self::Answer>;
}

/// The text of a JSON file that is saved without being parsed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "object"))]
pub struct JsonFile(pub String);

impl Response {
    pub fn into_json(self) -> serde_json::Result<String> {
        match self {
            // The file is JSON already, so it is not quoted as a string.
            Response::Snapshot(JsonFile(text)) | Response::SaveDump(JsonFile(text)) => Ok(text),
            answer => serde_json::to_string(&answer),
        }
    }
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* } -> $answer:ty;)*) => {
        /// A request to the policy, such as `{ "explainNode": { "name": "a-1" } }`. Dumps and
        /// events are passed beside the request, as bytes.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
        pub enum Request {
            $($(#[$doc])* $name { $($field: $kind),* },)*
        }

        /// The type of the answer to each request.
        #[cfg(feature = "typescript")]
        #[derive(ts_rs::TS)]
        #[ts(rename_all = "camelCase")]
        #[allow(non_snake_case, reason = "the fields are named after the requests")]
        pub struct Answers {
            $(pub $name: $answer,)*
        }

        /// The answer to a request. Its JSON does not repeat the request's name.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        #[allow(clippy::large_enum_variant, reason = "only one exists at a time")]
        pub enum Response {
            $($name($answer),)*
        }

        /// Each request as a type of its own, for callers that want a typed answer.
        pub mod ask {
            use crate::{CheckOptions, DumpId, GpuQuery, Kind, Loading, NodeChanges, ServerVersion, Settings, Spawn, Unchecked, WhyQuery};
            $(
                $(#[$doc])*
                #[derive(Clone, Debug, PartialEq)]
                pub struct $name { $(pub $field: $kind),* }
            )*
        }

        $(
            impl Ask for ask::$name {
                type Answer = $answer;

                fn answer_in(response: Response) -> Option<$answer> {
                    match response {
                        Response::$name(answer) => Some(answer),
                        _ => None,
                    }
                }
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
    /// Replaces the settings. Invalid settings change nothing.
    LoadSettings { settings: Unchecked<Settings> } -> Vec<Diagnostic>;
    /// Replaces the settings, and answers with the config's diagnostics under the new settings.
    SetSettings { settings: Settings } -> Vec<Diagnostic>;
    LoadConfig { text: String } -> Loaded;
    /// Reads a config and settings without loading them. An empty text means no config.
    InspectConfig { text: String, settings: Unchecked<Settings> } -> ConfigSummary;
    RemoveConfig {} -> ();
    RemoveCluster { manager: Option<String> } -> ();
    /// Forgets the config, the clusters and the settings.
    Reset {} -> ();

    /// Starts to read a dump of about `size` bytes. `size` is 0 if it is unknown.
    OpenDump { dump: DumpId, size: u64 } -> ();
    /// Reads the bytes as the dump's next chunk. Answers false once the dump is unreadable.
    ReadDump { dump: DumpId } -> bool;
    /// Ends one page of a list from the API. Answers null if the page is incomplete.
    EndPage { dump: DumpId } -> Option<PageEnd>;
    /// Ends one file of the dump, and another may follow. Answers false if the file is unreadable.
    EndFile { dump: DumpId } -> bool;
    /// Ends the dump and loads it, or loads a staged dump.
    LoadDump { dump: DumpId, manager: Option<String>, loading: Loading } -> Loaded;
    /// Ends the dump, and stages it: the dump is kept aside, and the site does not change.
    StageDump { dump: DumpId } -> StagedDump;
    /// Moves one piece of a staged dump to a staged dump of its own. Answers null if none is left.
    SplitDump { dump: DumpId, into: DumpId } -> Option<DumpPiece>;
    /// Answers with a file that holds a staged piece, with only the fields that a snapshot holds.
    SaveDump { dump: DumpId } -> JsonFile;
    /// Moves a loaded cluster out of the site, to a staged dump.
    StageCluster { manager: Option<String>, into: DumpId } -> ();
    /// Ends the dump, and uses its pages as the complete list of one kind.
    ReplaceList { dump: DumpId, kind: Kind, manager: Option<String> } -> ();
    /// Records what a cluster's API server says of its version, or that the server did not say.
    SetServerVersion { version: Option<ServerVersion>, manager: Option<String> } -> ();
    /// Discards the dump, unless it has been loaded.
    CloseDump { dump: DumpId } -> ();

    /// Applies the bytes as one watch event.
    ApplyEvent { manager: Option<String> } -> Vec<Diagnostic>;
    /// Applies the bytes as consecutive watch events. `lengths` has the size of each, in bytes.
    ApplyEvents { lengths: Vec<usize>, manager: Option<String> } -> Vec<Diagnostic>;
    /// Applies the bytes as whole lines of a watch, and stops at the first line that fails.
    ApplyWatch { manager: Option<String> } -> Vec<EventOutcome>;
    /// Does a small part of the counting and freeing that is due. Answers whether more is left.
    CatchUp {} -> bool;

    Overview {} -> Overview;
    Summary {} -> Summary;
    /// The workloads and nodes behind the numbers of the summary, the most GPUs first.
    ExplainGpus { query: GpuQuery } -> Vec<GpuDetail>;
    Pools {} -> Pools;
    Availability {} -> Availability;
    Queues {} -> Vec<Queue>;
    Check { text: String, options: Unchecked<CheckOptions> } -> Report;
    /// Checks files that are applied together. The pods in the reports have no private values.
    CheckFiles { texts: Vec<String>, options: CheckOptions } -> Vec<Report>;
    CheckSpawn { spawn: Unchecked<Spawn> } -> Report;
    /// `offset` is in UTF-16 units. Without a `kind`, the kind is detected from the text's keys.
    Complete { text: String, offset: usize, kind: Option<crate::FileKind> } -> Completions;
    ExplainPool { name: String, manager: Option<String>, group_by: Option<String> }
        -> Option<PoolDetail>;
    ExplainNode { name: String, manager: Option<String> } -> Option<NodeDetail>;
    Pending {} -> Vec<Unscheduled>;
    ExplainPod { namespace: String, name: String, manager: Option<String> } -> Option<Report>;
    Why { query: WhyQuery } -> WhyAnswer;
    /// The names of the namespaces of one cluster, or of all clusters.
    Namespaces { manager: Option<String> } -> Vec<String>;
    Teams { manager: Option<String>, group_by: Option<String> } -> Vec<Team>;
    Plan { changes: Unchecked<NodeChanges> } -> Plan;
    Attention {} -> Vec<Concern>;
    Overlap {} -> Vec<Overlap>;
    Waste {} -> Vec<Waste>;
    Drift {} -> Drift;
    /// Compares `config` with `base`, or with the loaded config if `base` is absent.
    Diff { config: String, base: Option<String> } -> Diff;
    RoleOf { text: String } -> Role;
    /// Answers with the snapshot file itself.
    Snapshot { saved_at: String } -> JsonFile;
}
