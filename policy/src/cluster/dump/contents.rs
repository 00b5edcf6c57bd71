//! What a dump holds: its objects, sorted into clusters, and what stands beside them.

use super::json_stream::Sink;
use crate::cluster::slim::{CLUSTER_MARKER, SNAPSHOT_KIND, SNAPSHOT_VERSION};
use crate::cluster::{Cluster, Kind, wire};
use crate::document::{Code, Finding, Findings, words};
use slotwise_json::{Error, read as read_json, targets};

targets! {
    /// What stands beside `items`, or all that matters of an object that could not be read.
    struct Head {
        "kind" kind: String,
        "metadata" metadata: ListMeta,
        "message" message: String,
        "snapshot" snapshot: Option<SnapshotMeta>,
    }

    struct ListMeta {
        "name" name: String,
        "resourceVersion" resource_version: String,
        "continue" next: String,
    }

    struct SnapshotMeta {
        "version" version: i64,
        "savedAt" saved_at: String,
        "config" config: String,
        "settings" settings: String,
    }
}

impl Head {
    fn listed_kind(&self) -> Option<Kind> {
        self.kind.strip_suffix("List").and_then(Kind::named)
    }
}

#[derive(Default)]
pub struct Dump {
    /// A snapshot names the manager of each cluster. Anything else is one cluster without a name.
    pub clusters: Vec<(Option<String>, Cluster)>,
    pub snapshot: Option<SnapshotMeta>,
    pub findings: Findings,
    pub page: ListMeta,
    list_kind: Option<Kind>,
    items: usize,
    pub(super) other_kind: String,
    pub(super) refusal: Option<Finding>,
}

impl Dump {
    /// The cluster that objects now go to.
    fn cluster(&mut self) -> Option<&mut Cluster> {
        if self.clusters.is_empty() {
            self.clusters.push((None, Cluster::default()));
        }
        self.clusters.last_mut().map(|(_, cluster)| cluster)
    }

    fn skip(&mut self, kind: &str, name: &str, cause: Error) {
        let name = if name.is_empty() {
            format!("number {}", self.items)
        } else {
            words::quote(name)
        };
        self.findings
            .add(Code::BadObject.anywhere(format!("{kind} {name} is left out: {cause}.")));
    }

    pub(super) fn object(&mut self, json: &str) {
        match read_json(json.as_bytes()) {
            Ok(object) => self.item(object),
            Err(error) => self.bad_item(json, error),
        }
    }
}

impl Sink for Dump {
    fn item(&mut self, object: wire::Object<'_>) {
        self.items += 1;
        let name = object.metadata.name.clone();
        if object.kind == CLUSTER_MARKER {
            let mut cluster = Cluster::default();
            cluster.knows_nodes = true;
            cluster.knows_pods = object.status.phase == "WithPods";
            return self.clusters.push((Some(name.into_owned()), cluster));
        }
        let Some(kind) = object.kind(self.list_kind) else {
            self.other_kind = object.kind.into_owned();
            return;
        };
        match object.reduce(kind) {
            Ok(object) => {
                if let Some(cluster) = self.cluster() {
                    cluster.put(object);
                }
            }
            Err(cause) => self.skip(kind.name(), &name, cause),
        }
    }

    fn bad_item(&mut self, json: &str, cause: Error) {
        self.items += 1;
        let head: Head = read_json(json.as_bytes()).unwrap_or_default();
        match Kind::named(&head.kind) {
            None if !head.kind.is_empty() => self.other_kind = head.kind,
            kind => {
                let kind = kind.or(self.list_kind).map_or("Item", Kind::name);
                self.skip(kind, &head.metadata.name, cause);
            }
        }
    }

    fn begin_items(&mut self, json: &str) {
        let head: Head = read_json(json.as_bytes()).unwrap_or_default();
        self.list_kind = head.listed_kind();
    }

    fn end_object(&mut self, json: &str, has_items: bool) {
        let head: Head = read_json(json.as_bytes()).unwrap_or_default();
        let listed = head.listed_kind();
        self.list_kind = None;
        if head.kind == SNAPSHOT_KIND {
            self.snapshot = head.snapshot;
            if self
                .snapshot
                .as_ref()
                .is_none_or(|snapshot| snapshot.version != SNAPSHOT_VERSION)
            {
                let message = "This snapshot has a format version that this release does not know.";
                self.refusal = Some(
                    Code::WrongKind
                        .anywhere(message)
                        .help("Open it with a newer Slotwise."),
                );
            }
        } else if head.kind == "Status" {
            let message = format!(
                "This is an API server's error, not a list: {}",
                words::quote(&head.message)
            );
            self.refusal = Some(Code::WrongKind.anywhere(message));
        } else if has_items || head.kind.ends_with("List") {
            self.page = head.metadata;
            // kubectl prints a plain, empty `List` for a namespace or cluster without pods.
            let no_pods = self.items == 0 && head.kind == "List";
            if (listed.is_some() || no_pods)
                && let Some(cluster) = self.cluster()
            {
                cluster.knows_nodes |= listed == Some(Kind::Node);
                cluster.knows_pods |= listed == Some(Kind::Pod) || no_pods;
            }
        } else {
            self.object(json);
        }
    }
}
