//! Reads what `kubectl get -o json|yaml` prints, in pieces, into a cluster of its own. Nothing
//! that is already loaded changes until the whole dump has been read.

mod contents;
mod json_stream;
mod whole_files;

use crate::head::HeadMetadata;
use crate::{Cluster, replies};
use slotwise_document::diagnostic::Positions;
use slotwise_document::{Code, Finding, Findings, Origin, Span, read, syntax, words};

pub use contents::{Dump, SnapshotMeta};
use json_stream::{Fault, JsonStream, Sink};
pub use whole_files::WholeFiles;

/// YAML is parsed only once all of it has arrived.
const MAX_YAML_BYTES: usize = 128 << 20;
/// After this much of a dump, as much memory is set aside again.
const ROOM_BYTES: usize = 12 << 20;
/// How far to look for the marks that tell JSON from YAML.
const OPENING_BYTES: usize = 4096;

fn how() -> String {
    format!("Make one with `{}`.", slotwise_api::dump_command())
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
    /// The bytes that were read since room was last made.
    since_room: usize,
    /// Nothing has come since the end of a file.
    has_ended: bool,
}

impl Default for DumpReader {
    fn default() -> DumpReader {
        DumpReader {
            format: Format::Unknown(Vec::new()),
            dump: Dump::default(),
            since_room: 0,
            has_ended: false,
        }
    }
}

impl Format {
    /// `None` if it takes more bytes to tell.
    fn of(start: &[u8]) -> Option<Format> {
        let body = without_byte_order_mark(start);
        let mut marks = body.iter().filter(|byte| !byte.is_ascii_whitespace());
        match marks.next().zip(marks.next()) {
            // These might be part of a byte order mark.
            _ if start.len() <= 4 => None,
            None if start.len() < OPENING_BYTES => None,
            // JSON opens with a quoted key or an object. `{kind: Node}` is YAML.
            Some((b'{', b'"' | b'}') | (b'[', b'{' | b']')) => {
                Some(Format::Json(JsonStream::default()))
            }
            _ => Some(Format::Yaml(Vec::new())),
        }
    }
}

/// Removes the lines that kubectl prints above its output. Returns false if one may be under way.
fn skip_warnings(start: &mut Vec<u8>) -> bool {
    loop {
        let text = without_byte_order_mark(start);
        let line_end = text.iter().position(|byte| *byte == b'\n');
        match (line_end, text) {
            (Some(end), _) if is_warning(text) => *start = text.split_at(end + 1).1.to_vec(),
            (None, [b'W' | b'E' | b'I', ..]) => return start.len() > OPENING_BYTES,
            _ => return true,
        }
    }
}

/// `Warning: …`, or a line of its log, as in `E0102 15:04:05…`.
fn is_warning(line: &[u8]) -> bool {
    match line {
        [b'W' | b'E' | b'I', a, b, c, d, b' ', ..] => {
            [a, b, c, d].into_iter().all(u8::is_ascii_digit)
        }
        _ => line.starts_with(b"Warning: ") || line.starts_with(b"WARNING: "),
    }
}

/// Whether it is what `kubectl describe` prints.
pub fn is_description(text: &str) -> bool {
    text.trim_start().starts_with("Name:  ") && text.contains("\nLabels:  ")
}

/// WebAssembly memory grows far faster in one step than in many. It stays with the allocator, for the objects to come.
fn make_room(bytes: usize) {
    if cfg!(target_family = "wasm") {
        std::hint::black_box(Vec::<u8>::with_capacity(bytes));
    }
}

fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

impl DumpReader {
    /// For a dump of about this size.
    pub fn expecting(bytes: u64) -> DumpReader {
        make_room((bytes / 8).min(64 << 20) as usize);
        DumpReader::default()
    }

    /// Returns false once the dump is known to be unreadable.
    pub fn push(&mut self, chunk: &[u8]) -> bool {
        self.has_ended = false;
        self.since_room += chunk.len();
        if self.since_room >= ROOM_BYTES {
            self.since_room = 0;
            make_room(ROOM_BYTES);
        }
        if self.dump.refusal.is_none()
            && let Err(refusal) = self.read(chunk)
        {
            self.dump.refusal = Some(refusal);
        }
        self.dump.refusal.is_none()
    }

    fn read(&mut self, chunk: &[u8]) -> Result<(), Finding> {
        match &mut self.format {
            Format::Json(stream) => stream.push(chunk, &mut self.dump).map_err(explain),
            Format::Yaml(text) => {
                if text.len() + chunk.len() > MAX_YAML_BYTES {
                    return Err(yaml_too_large());
                }
                text.extend_from_slice(chunk);
                Ok(())
            }
            Format::Unknown(start) => {
                let (first, rest) = chunk.split_at(chunk.len().min(OPENING_BYTES));
                if first.contains(&0) {
                    return Err(syntax::not_utf8());
                }
                start.extend_from_slice(first);
                let Some(format) = skip_warnings(start).then(|| Format::of(start)).flatten() else {
                    return if rest.is_empty() {
                        Ok(())
                    } else {
                        self.read(rest)
                    };
                };
                let start = std::mem::take(start);
                self.format = format;
                self.read(without_byte_order_mark(&start))?;
                self.read(rest)
            }
        }
    }

    /// Ends one page of a list from the API, and returns its version and the token for the next.
    pub fn end_page(&mut self) -> Result<(String, String), String> {
        self.end()
            .map(|page| (page.resource_version, page.next))
            .map_err(|finding| finding.0.message)
    }

    /// Ends one file, after which another of any format may follow. Returns false if it is unreadable.
    pub fn end_file(&mut self) -> bool {
        let Ok(page) = self.end() else { return false };
        if !page.next.is_empty() {
            let message = "This is one page of a longer list, so some objects are missing.";
            let finding = Code::Truncated.anywhere(message).warning();
            self.dump.findings.add(finding.help(how()));
        }
        self.dump.end_file();
        (self.format, self.has_ended) = (Format::Unknown(Vec::new()), true);
        true
    }

    /// When the snapshot that this has read was saved.
    pub fn saved_at(&self) -> Option<&str> {
        self.dump
            .snapshot
            .as_ref()
            .map(|snapshot| &*snapshot.saved_at)
    }

    /// What the pages held.
    pub fn into_list(mut self) -> Cluster {
        self.dump.clusters.pop().unwrap_or_default().1
    }

    fn end(&mut self) -> Result<HeadMetadata, Finding> {
        if self.dump.refusal.is_none() {
            let ended = match &mut self.format {
                Format::Json(stream) => match stream.finish(&mut self.dump) {
                    Err(Fault::Truncated) if self.dump.replies.has_begun => Err(replies::cut_off()),
                    ended => ended.map_err(explain),
                },
                Format::Yaml(text) | Format::Unknown(text) => {
                    read_yaml(&std::mem::take(text), &mut self.dump)
                }
            };
            if let Err(refusal) = ended {
                self.dump.refusal = Some(refusal);
            }
        }
        match &self.dump.refusal {
            Some(refusal) => Err(refusal.clone()),
            None => Ok(std::mem::take(&mut self.dump.page)),
        }
    }

    pub fn finish(mut self) -> Result<Dump, Findings> {
        if !self.has_ended {
            self.end_file();
        }
        let mut dump = self.dump;
        if let Some(refusal) = dump.refusal {
            return Err(refusal.into());
        }
        if dump.clusters.is_empty() && dump.snapshot.is_none() && dump.replies.is_empty() {
            let holds = if dump.other_kind.is_empty() {
                String::new()
            } else {
                format!(", only {}", words::quote(&dump.other_kind))
            };
            let message = format!(
                "This is not a cluster dump: it has no readable nodes, pods or other objects that scheduling reads{holds}."
            );
            dump.findings
                .add(Code::WrongKind.anywhere(message).help(how()));
            return Err(dump.findings);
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
            .help(how()),
    }
}

fn cut_off() -> Finding {
    Code::Truncated
        .anywhere("This dump is cut off: it ends in the middle of the list.")
        .help(format!("Nothing was loaded. {}", how()))
}

fn read_yaml(bytes: &[u8], dump: &mut Dump) -> Result<(), Finding> {
    let text = std::str::from_utf8(bytes).map_err(|_| syntax::not_utf8())?;
    if text.trim().is_empty() {
        return Err(Code::EmptyDocument
            .anywhere("This dump is empty.")
            .help(how()));
    }
    if text.trim_start().starts_with("NAME") {
        return Err(Code::WrongKind
            .anywhere("This is kubectl's table, which lacks the details.")
            .help(how()));
    }
    if is_description(text) {
        return Err(Code::WrongKind
            .anywhere("This is the output of `kubectl describe`, which is for people to read.")
            .help(how()));
    }
    if text.trim_start().starts_with('<') {
        return Err(replies::web_page());
    }
    let mut cut = false;
    let mut each = |node: slotwise_document::YamlNode| {
        // kubectl prints `kind: List` last, and YAML that stops early is still YAML.
        let is_list = node.entry("items").is_some();
        cut |= is_list && node.has("apiVersion") && !node.get("kind").text().ends_with("List");
        match node.items() {
            [] => dump.end_object(&node.to_json(), is_list),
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
        finding.span = Span::NONE;
        finding.message = format!("Line {line} of the dump: {}", finding.message);
        finding
    })?;
    if cut { Err(cut_off()) } else { Ok(()) }
}
