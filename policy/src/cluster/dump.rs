//! Reads what `kubectl get -o json|yaml` prints, in pieces, into a cluster of its own. Nothing
//! that is already loaded changes until the whole dump has been read.

use super::json_stream::{Fault, JsonStream, Sink};
use super::slim::{CLUSTER_MARKER, SNAPSHOT_KIND, SNAPSHOT_VERSION};
use super::wire;
use super::{Cluster, Kind};
use crate::document::{
    Code, Finding, Findings, Origin, Span, diagnostic::Positions, read, syntax, words,
};
use slotwise_json::{read as read_json, targets};

/// YAML is parsed only once all of it has arrived.
const MAX_YAML_BYTES: usize = 128 << 20;
const HOW: &str = "Make one with `kubectl get nodes,pods,namespaces -A -o json`.";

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

#[derive(Default)]
pub struct Dump {
    /// A snapshot names the manager of each cluster. Anything else is one cluster without a name.
    pub clusters: Vec<(Option<String>, Cluster)>,
    pub snapshot: Option<SnapshotMeta>,
    pub findings: Findings,
    pub page: ListMeta,
    list_kind: Option<Kind>,
    items: usize,
    other_kind: String,
    refusal: Option<Finding>,
}

impl Dump {
    fn cluster(&mut self) -> Option<&mut Cluster> {
        if self.clusters.is_empty() {
            self.clusters.push((None, Cluster::default()));
        }
        self.clusters.last_mut().map(|(_, cluster)| cluster)
    }

    fn skip(&mut self, kind: &str, name: &str, cause: &str) {
        let name = if name.is_empty() {
            format!("number {}", self.items)
        } else {
            words::quote(name)
        };
        self.findings
            .add(Code::BadObject.anywhere(format!("{kind} {name} is left out: {cause}.")));
    }

    fn object(&mut self, json: &str) {
        match read_json(json.as_bytes()) {
            Ok(object) => self.item(object),
            Err(error) => self.bad_item(json, &error),
        }
    }
}

impl Sink for Dump {
    fn item(&mut self, object: wire::Object<'_>) {
        self.items += 1;
        let name = object.metadata.name.clone();
        if &*object.kind == CLUSTER_MARKER {
            let mut cluster = Cluster::default();
            cluster.knows_nodes = true;
            cluster.knows_pods = object.status.phase == "WithPods";
            return self.clusters.push((Some(name.into_owned()), cluster));
        }
        let Some(kind) = object.kind(self.list_kind) else {
            return self.other_kind.replace_range(.., &object.kind);
        };
        match object.reduce(kind) {
            Ok(object) => {
                if let Some(cluster) = self.cluster() {
                    cluster.put(object);
                }
            }
            Err(cause) => self.skip(kind.name(), &name, &cause),
        }
    }

    fn bad_item(&mut self, json: &str, cause: &str) {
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

    fn head(&mut self, json: &str, has_items: bool, complete: bool) {
        let head: Head = read_json(json.as_bytes()).unwrap_or_default();
        let listed = head.kind.strip_suffix("List").and_then(Kind::named);
        self.list_kind = listed.filter(|_| !complete);
        if !complete {
            return;
        }
        if &*head.kind == SNAPSHOT_KIND {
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
        } else if &*head.kind == "Status" {
            let message = format!(
                "This is an API server's error, not a list: {}",
                words::quote(&head.message)
            );
            self.refusal = Some(Code::WrongKind.anywhere(message));
        } else if has_items || head.kind.ends_with("List") {
            self.page = head.metadata;
            // kubectl prints a plain, empty `List` for a namespace or cluster without pods.
            let no_pods = self.items == 0 && &*head.kind == "List";
            if let Some(cluster) = (listed.is_some() || no_pods)
                .then(|| self.cluster())
                .flatten()
            {
                cluster.knows_nodes |= listed == Some(Kind::Node);
                cluster.knows_pods |= listed == Some(Kind::Pod) || no_pods;
            }
        } else {
            self.object(json);
        }
    }
}

enum Format {
    /// Too few bytes to tell.
    Unknown(Vec<u8>),
    Json(JsonStream),
    Yaml(Vec<u8>),
}

pub struct DumpReader {
    format: Format,
    dump: Dump,
}

impl Default for DumpReader {
    fn default() -> DumpReader {
        DumpReader {
            format: Format::Unknown(Vec::new()),
            dump: Dump::default(),
        }
    }
}

/// JSON opens with a quoted key or an object. `{kind: Node}` is YAML.
fn is_json(start: &[u8]) -> Option<bool> {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    Some(matches!(
        (marks.next()?, marks.next()?),
        (b'{', b'"' | b'}') | (b'[', b'{' | b']')
    ))
}

impl DumpReader {
    /// For a dump of about this size. WebAssembly memory grows far faster in one step than in many.
    pub fn expecting(bytes: u64) -> DumpReader {
        if cfg!(target_family = "wasm") {
            let mut room: Vec<u8> = Vec::new();
            drop(std::hint::black_box((
                room.try_reserve_exact((bytes / 8).min(64 << 20) as usize),
                room,
            )));
        }
        DumpReader::default()
    }

    /// Returns false once the dump is known to be unreadable.
    pub fn push(&mut self, chunk: &[u8]) -> bool {
        match &mut self.format {
            _ if self.dump.refusal.is_some() => {}
            Format::Json(stream) => {
                if let Err(fault) = stream.push(chunk, &mut self.dump) {
                    self.dump.refusal = Some(explain(fault));
                }
            }
            Format::Yaml(text) if text.len() + chunk.len() > MAX_YAML_BYTES => {
                self.dump.refusal = Some(yaml_too_large());
            }
            Format::Yaml(text) => text.extend_from_slice(chunk),
            Format::Unknown(start) => {
                let (first, rest) = chunk.split_at(chunk.len().min(4096));
                start.extend_from_slice(first);
                let start = std::mem::take(start);
                let body = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
                self.format = match is_json(body).filter(|_| start.len() > 4) {
                    _ if first.contains(&0) => {
                        self.dump.refusal = Some(syntax::not_utf8());
                        return false;
                    }
                    Some(true) => Format::Json(JsonStream::default()),
                    None if start.len() < 4096 => {
                        self.format = Format::Unknown(start);
                        return true;
                    }
                    _ => Format::Yaml(Vec::new()),
                };
                return self.push(body) && self.push(rest);
            }
        }
        self.dump.refusal.is_none()
    }

    /// Ends one page of a list from the API, and returns its version and the token for the next.
    pub fn end_page(&mut self) -> Result<(String, String), String> {
        self.end()
            .map(|page| (page.resource_version, page.next))
            .map_err(|finding| finding.0.message)
    }

    /// When the snapshot that this has read was saved.
    pub fn saved_at(&self) -> Option<&str> {
        self.dump
            .snapshot
            .as_ref()
            .map(|snapshot| &*snapshot.saved_at)
    }

    /// What the pages held.
    pub(crate) fn into_list(mut self) -> Cluster {
        self.dump.clusters.pop().unwrap_or_default().1
    }

    fn end(&mut self) -> Result<ListMeta, Finding> {
        match &mut self.format {
            _ if self.dump.refusal.is_some() => {}
            Format::Json(stream) => {
                if let Err(fault) = stream.finish(&mut self.dump) {
                    self.dump.refusal = Some(explain(fault));
                }
            }
            Format::Yaml(text) | Format::Unknown(text) => {
                if let Err(finding) = read_yaml(&std::mem::take(text), &mut self.dump) {
                    self.dump.refusal = Some(finding);
                }
            }
        }
        self.dump
            .refusal
            .clone()
            .map_or_else(|| Ok(std::mem::take(&mut self.dump.page)), Err)
    }

    pub(crate) fn finish(mut self) -> Result<Dump, Findings> {
        let page = self.end()?;
        let mut dump = self.dump;
        if dump.clusters.is_empty() && dump.snapshot.is_none() {
            let holds = if dump.other_kind.is_empty() {
                String::new()
            } else {
                format!(", only {}", words::quote(&dump.other_kind))
            };
            let message = format!(
                "This is not a cluster dump: it has no readable nodes, pods or namespaces{holds}."
            );
            dump.findings
                .add(Code::WrongKind.anywhere(message).help(HOW));
            return Err(dump.findings);
        }
        if !page.next.is_empty() {
            let message = "This is one page of a longer list, so some objects are missing.";
            dump.findings
                .add(Code::Truncated.anywhere(message).warning().help(HOW));
        }
        Ok(dump)
    }
}

fn yaml_too_large() -> Finding {
    Code::TooLarge
        .anywhere("This YAML dump is larger than 128 MiB, which is the limit.")
        .help("A JSON dump has no such limit.")
}

fn explain(fault: Fault) -> Finding {
    match fault {
        Fault::Truncated => cut_off(),
        Fault::TooLarge => Code::TooLarge
            .anywhere("One object in this dump is larger than 16 MiB, which is the limit."),
        Fault::Syntax { byte, cause } => Code::Syntax
            .anywhere(format!(
                "This dump is not valid JSON, in the value at byte {byte}: {cause}."
            ))
            .help(HOW),
    }
}

fn cut_off() -> Finding {
    Code::Truncated
        .anywhere("This dump is cut off: it ends in the middle of the list.")
        .help(format!("Nothing was loaded. {HOW}"))
}

fn read_yaml(bytes: &[u8], dump: &mut Dump) -> Result<(), Finding> {
    let text = std::str::from_utf8(bytes).map_err(|_| syntax::not_utf8())?;
    if text.trim().is_empty() {
        return Err(Code::EmptyDocument
            .anywhere("This dump is empty.")
            .help(HOW));
    }
    if text.trim_start().starts_with("NAME") {
        return Err(Code::WrongKind
            .anywhere("This is kubectl's table, which lacks the details.")
            .help(HOW));
    }
    let mut cut = false;
    let mut each = |node: crate::document::Node| {
        // kubectl prints `kind: List` last, and YAML that stops early is still YAML.
        let is_list = node.entry("items").is_some();
        cut |= is_list && node.has("apiVersion") && !node.get("kind").text().ends_with("List");
        match node.items() {
            [] => dump.head(&node.to_json(), is_list, true),
            items => items.iter().for_each(|item| dump.object(&item.to_json())),
        }
    };
    read::parse(
        text,
        Origin::Task,
        &mut Findings::default(),
        Some(&mut each),
    )
    .map_err(|mut finding| {
        let line = Positions::new(text).of(finding.span.start).line;
        (finding.span, finding.message) = (
            Span::NONE,
            format!("Line {line} of the dump: {}", finding.message),
        );
        finding
    })?;
    if cut { Err(cut_off()) } else { Ok(()) }
}
