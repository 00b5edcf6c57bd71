//! What a dump holds: its objects, sorted into clusters, and what stands beside them.

use super::WholeFiles;
use super::json_stream::Sink;
use crate::head::{Head, HeadMetadata};
use crate::replies::{FLEET_KIND, Replies};
use crate::slim::{CLUSTER_MARKER, Marker, SNAPSHOT_KIND, SNAPSHOT_VERSION, WITH_POD_RULES};
use crate::{Cluster, Kind, Object, wire};
use slotwise_document::{Code, Finding, Findings, words};
use slotwise_json::{Error, read as read_json, targets};

targets! {
    /// What stands beside the head of a snapshot, or of an API server's error.
    struct Extras {
        "message" message: String,
        "snapshot" snapshot: Option<SnapshotMeta>,
    }

    struct SnapshotMeta {
        "version" version: i64,
        "savedAt" saved_at: String,
        "config" config: String,
        "settings" settings: String,
    }
}

#[derive(Default)]
pub struct Dump {
    /// A snapshot names the manager of each cluster. Anything else is one cluster without a name.
    pub clusters: Vec<(Option<String>, Cluster)>,
    pub snapshot: Option<SnapshotMeta>,
    pub replies: Replies,
    pub findings: Findings,
    pub page: HeadMetadata,
    list_kind: Option<Kind>,
    items: usize,
    items_before_list: usize,
    whole_files: WholeFiles,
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

    fn put(&mut self, object: Object) {
        if let Some(cluster) = self.cluster() {
            cluster.put(object);
        }
    }

    fn skip(&mut self, kind: Option<Kind>, head: &Head, cause: Error) {
        let HeadMetadata {
            namespace, name, ..
        } = &head.metadata;
        let named = match name.as_str() {
            "" => format!("number {}", self.items),
            name => words::quote(name),
        };
        let message = format!(
            "{} {named} is left out: {cause}.",
            kind.map_or("Item", Kind::name)
        );
        self.findings.add(Code::BadObject.anywhere(message));
        if let Some(kind) = kind.filter(|kind| ![Kind::Node, Kind::Pod].contains(kind))
            && let Some(cluster) = self.cluster()
        {
            cluster.put_unreadable(kind, namespace, name);
        }
    }

    pub(super) fn object(&mut self, json: &str) {
        match read_json(json.as_bytes()) {
            Ok(object) => self.item(object, json.as_bytes()),
            Err(error) => self.other_item(json, error),
        }
    }

    /// Returns whether a Determined master's reply has taken the text, or has been refused for it.
    fn as_reply(&mut self, read: impl FnOnce(&mut Replies) -> Result<bool, Finding>) -> bool {
        read(&mut self.replies).unwrap_or_else(|refusal| {
            self.refusal.get_or_insert(refusal);
            true
        })
    }

    pub(super) fn end_file(&mut self) {
        if let [(None, cluster)] = self.clusters.as_slice()
            && let Some(warning) = self.whole_files.end_file(cluster)
        {
            self.findings.add(warning);
        }
    }

    fn end_snapshot(&mut self, snapshot: Option<SnapshotMeta>) {
        let is_known = |snapshot: &SnapshotMeta| (1..=SNAPSHOT_VERSION).contains(&snapshot.version);
        if !snapshot.as_ref().is_some_and(is_known) {
            let message = "This snapshot has a format version that this release does not know.";
            let refusal = Code::WrongKind.anywhere(message);
            self.refusal = Some(refusal.help("Open it with a newer Slotwise."));
        }
        if snapshot
            .as_ref()
            .is_some_and(|it| it.version < WITH_POD_RULES)
        {
            for (_, cluster) in &mut self.clusters {
                cluster.lacks_pod_rules = true;
            }
        }
        self.snapshot = snapshot;
    }

    fn end_list(&mut self, head: Head) {
        // kubectl prints a plain, empty `List` for a namespace or cluster without pods.
        let no_pods = self.items == self.items_before_list && head.kind == "List";
        if let Some(kind) = head.listed_kind().or(no_pods.then_some(Kind::Pod))
            && let Some(cluster) = self.cluster()
        {
            cluster.mark_listed(kind);
        }
        (self.page, self.items_before_list) = (head.metadata, self.items);
    }
}

impl Sink for Dump {
    fn item(&mut self, object: wire::Object<'_>, json: &[u8]) {
        self.items += 1;
        if object.kind == CLUSTER_MARKER {
            let marker: Marker = read_json(json).unwrap_or_default();
            return self
                .clusters
                .push((Some(marker.metadata.name.clone()), marker.cluster()));
        }
        let Some(kind) = object.kind(self.list_kind) else {
            match &*object.kind {
                FLEET_KIND => self.as_reply(|replies| replies.saved_fleet(json).map(|()| true)),
                "" => self.as_reply(|replies| replies.item(json)),
                _ => false,
            };
            self.other_kind = object.kind.into_owned();
            return;
        };
        match object.reduce(kind, json) {
            Ok(object) => self.put(object),
            Err(cause) => self.skip(Some(kind), &read_json(json).unwrap_or_default(), cause),
        }
    }

    fn other_item(&mut self, json: &str, cause: Error) {
        self.items += 1;
        let head = Head::of(json);
        match head.kind(self.list_kind) {
            None if !head.kind.is_empty() => self.other_kind = head.kind,
            None => self.skip(None, &head, cause),
            Some(kind) => match Object::read(kind, json.as_bytes()) {
                Ok(object) => self.put(object),
                Err(cause) => self.skip(Some(kind), &head, cause),
            },
        }
    }

    fn begin_items(&mut self, json: &str) {
        self.list_kind = Head::of(json).listed_kind();
    }

    fn end_object(&mut self, json: &str, has_items: bool) {
        let head = Head::of(json);
        let extras = || read_json::<Extras>(json.as_bytes()).unwrap_or_default();
        self.list_kind = None;
        if head.kind == SNAPSHOT_KIND {
            self.end_snapshot(extras().snapshot);
        } else if head.kind == "Status" {
            let message = format!(
                "This is an API server's error, not a list: {}",
                words::quote(&extras().message)
            );
            self.refusal = Some(Code::WrongKind.anywhere(message));
        } else if has_items || head.kind.ends_with("List") {
            self.end_list(head);
        } else if !head.kind.is_empty() || !self.as_reply(|replies| replies.object(json)) {
            self.object(json);
        }
    }
}
