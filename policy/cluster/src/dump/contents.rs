//! The contents of a dump: Kubernetes objects by cluster, snapshot metadata, and Determined's replies.

use super::MergedDumpDetector;
use super::json_stream::ItemSink;
use super::kubectl_output::KubectlOutput;
use crate::export::{
    CLUSTER_MARKER, ClusterMarker, FIRST_VERSION_WITH_POD_CONSTRAINTS, SNAPSHOT_KIND,
    SNAPSHOT_VERSION,
};
use crate::object_header::{HeaderMetadata, ObjectHeader};
use crate::replies::{FLEET_KIND, Replies};
use crate::{Cluster, Kind, Object, api_json, unreadable};
use slotwise_document::{Code, Finding, Findings, words};
use slotwise_json::{Error, json_structs, read as read_json};

json_structs! {
    /// The other top-level fields of a snapshot, or of an API server's error.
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

/// Every cluster has `default`, `kube-system`, `kube-public` and `kube-node-lease`.
const BUILT_IN_NAMESPACES: usize = 4;

#[derive(Default)]
pub struct Dump {
    /// A snapshot names the manager of each cluster. Anything else is one cluster without a name.
    pub clusters: Vec<(Option<String>, Cluster)>,
    pub snapshot: Option<SnapshotMeta>,
    pub replies: Replies,
    pub findings: Findings,
    pub page: HeaderMetadata,
    list_kind: Option<Kind>,
    /// The current list is of a kind that is not read, such as an `EventList`.
    is_in_foreign_list: bool,
    /// The current file has a `List` without items.
    has_empty_list: bool,
    /// `kubectl cluster-info dump` writes one `ReplicationControllerList` for each namespace.
    dumped_namespaces: usize,
    /// What kubectl wrote around the objects of the current file.
    pub(super) kubectl_output: KubectlOutput,
    items: usize,
    items_before_list: usize,
    merged_dumps: MergedDumpDetector,
    pub(super) other_kind: String,
    pub(super) fatal_error: Option<Finding>,
}

impl Dump {
    /// The cluster to which the next object belongs.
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

    fn skip(&mut self, kind: Option<Kind>, json: &[u8], cause: Error) {
        let header: ObjectHeader = read_json(json).unwrap_or_default();
        let HeaderMetadata {
            namespace, name, ..
        } = &header.metadata;
        let mut named = match name.as_str() {
            "" => format!("number {}", self.items),
            name => words::quote(name),
        };
        if !namespace.is_empty() {
            named += &format!(" in namespace {}", words::quote(namespace));
        }
        let message = format!(
            "{} {named} is left out: {cause}.",
            kind.map_or("Item", Kind::name)
        );
        self.findings.add(Code::BadObject.anywhere(message));
        if let Some(kind) = kind
            && let Some(cluster) = self.cluster()
        {
            cluster.put_unreadable(
                kind,
                namespace,
                name,
                &unreadable::occupied_node(kind, json),
            );
        }
    }

    pub(super) fn object(&mut self, json: &str) {
        match read_json(json.as_bytes()) {
            Ok(object) => self.item(object, json.as_bytes()),
            Err(error) => self.other_item(json, error),
        }
    }

    /// Runs `read` on the replies. Returns whether the text was a Determined master's reply, valid or not.
    fn read_as_reply(&mut self, read: impl FnOnce(&mut Replies) -> Result<bool, Finding>) -> bool {
        read(&mut self.replies).unwrap_or_else(|fatal_error| {
            self.fatal_error.get_or_insert(fatal_error);
            true
        })
    }

    /// Ends the text of a file, or of one page of a list.
    pub(super) fn end_text(&mut self) {
        let output = std::mem::take(&mut self.kubectl_output);
        // kubectl prints a plain, empty `List` for a namespace or cluster without pods, but also after an error.
        if std::mem::take(&mut self.has_empty_list)
            && !output.has_error()
            && let Some(cluster) = self.cluster()
        {
            cluster.mark_listed(Kind::Pod);
        }
        for finding in output.into_findings() {
            self.findings.add(finding);
        }
    }

    /// Without `--all-namespaces`, `kubectl cluster-info dump` has every node, but the pods of only two namespaces.
    pub(super) fn warn_of_missing_namespaces(&mut self) {
        let has_nodes = self.clusters.iter().any(|(_, cluster)| cluster.knows_nodes);
        if has_nodes && (1..BUILT_IN_NAMESPACES).contains(&self.dumped_namespaces) {
            let message = format!(
                "This output of `kubectl cluster-info dump` has the pods of only {}, so slots that are in use may count as free.",
                words::count(self.dumped_namespaces, "namespace")
            );
            let finding = Code::Truncated.anywhere(message).warning();
            self.findings
                .add(finding.help("Create the dump again with `--all-namespaces`."));
        }
    }

    pub(super) fn end_file(&mut self) {
        if let [(None, cluster)] = self.clusters.as_slice()
            && let Some(warning) = self.merged_dumps.end_file(cluster)
        {
            self.findings.add(warning);
        }
    }

    fn end_snapshot(&mut self, snapshot: Option<SnapshotMeta>) {
        let version = snapshot.as_ref().map_or(0, |snapshot| snapshot.version);
        if !(1..=SNAPSHOT_VERSION).contains(&version) {
            let message = format!(
                "This snapshot has an unknown format version. This release of Slotwise reads versions 1 to {SNAPSHOT_VERSION}."
            );
            let fatal_error = Code::WrongKind.anywhere(message);
            self.fatal_error =
                Some(fatal_error.help("Open the snapshot with a newer release of Slotwise."));
        }
        if version < FIRST_VERSION_WITH_POD_CONSTRAINTS {
            for (_, cluster) in &mut self.clusters {
                cluster.lacks_running_pod_constraints = true;
            }
        }
        self.snapshot = snapshot;
    }

    fn end_list(&mut self, header: ObjectHeader) {
        self.has_empty_list |= self.items == self.items_before_list && header.kind == "List";
        self.dumped_namespaces += usize::from(header.kind == "ReplicationControllerList");
        if let Some(kind) = header.listed_kind()
            && let Some(cluster) = self.cluster()
        {
            cluster.mark_listed(kind);
        }
        (self.page, self.items_before_list) = (header.metadata, self.items);
    }
}

impl ItemSink for Dump {
    fn item(&mut self, object: api_json::Object<'_>, json: &[u8]) {
        self.items += 1;
        if object.kind == CLUSTER_MARKER {
            let marker: ClusterMarker = read_json(json).unwrap_or_default();
            return self
                .clusters
                .push((Some(marker.metadata.name.clone()), marker.empty_cluster()));
        }
        let Some(kind) = object.kind(self.list_kind) else {
            match &*object.kind {
                FLEET_KIND => {
                    self.read_as_reply(|replies| replies.saved_fleet(json).map(|()| true))
                }
                "" if !self.is_in_foreign_list => self.read_as_reply(|replies| replies.item(json)),
                _ => false,
            };
            self.other_kind = object.kind.into_owned();
            return;
        };
        match object.reduce(kind, json) {
            Ok(object) => self.put(object),
            Err(cause) => self.skip(Some(kind), json, cause),
        }
    }

    fn other_item(&mut self, json: &str, cause: Error) {
        self.items += 1;
        let header = ObjectHeader::of(json);
        match header.kind(self.list_kind) {
            None if !header.kind.is_empty() => self.other_kind = header.kind,
            None if self.is_in_foreign_list => {}
            None => self.skip(None, json.as_bytes(), cause),
            Some(kind) => match Object::read(kind, json.as_bytes()) {
                Ok(object) => self.put(object),
                Err(cause) => self.skip(Some(kind), json.as_bytes(), cause),
            },
        }
    }

    fn begin_items(&mut self, json: &str) {
        let header = ObjectHeader::of(json);
        self.list_kind = header.listed_kind();
        let item_kind = header.kind.strip_suffix("List").unwrap_or_default();
        self.is_in_foreign_list = self.list_kind.is_none() && !item_kind.is_empty();
    }

    fn kubectl_output(&mut self) -> &mut KubectlOutput {
        &mut self.kubectl_output
    }

    fn end_object(&mut self, json: &str, has_items: bool) {
        let header = ObjectHeader::of(json);
        let extras = || read_json::<Extras>(json.as_bytes()).unwrap_or_default();
        (self.list_kind, self.is_in_foreign_list) = (None, false);
        if header.kind == SNAPSHOT_KIND {
            self.end_snapshot(extras().snapshot);
        } else if header.kind == "Status" {
            let message = format!(
                "The API server returned an error instead of a list of objects: {}",
                words::quote(&extras().message)
            );
            self.fatal_error = Some(Code::WrongKind.anywhere(message));
        } else if has_items || header.kind.ends_with("List") {
            self.end_list(header);
        } else if !header.kind.is_empty() || !self.read_as_reply(|replies| replies.object(json)) {
            self.object(json);
        }
    }
}
