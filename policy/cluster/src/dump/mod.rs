//! Reads the output of `kubectl get -o json|yaml`, in chunks, into a new cluster. The loaded clusters do not change
//! until the whole dump has been read.

mod contents;
mod json_stream;
mod kubectl_output;
mod merged_dumps;

use crate::object_header::HeaderMetadata;
use crate::{Cluster, replies};
use slotwise_document::diagnostic::Positions;
use slotwise_document::{Code, Finding, Findings, Origin, Span, read, syntax, words};

pub use contents::{Dump, SnapshotMeta};
use json_stream::{ItemSink, JsonStream, MAX_OBJECT_BYTES, StreamError};
pub use kubectl_output::starts_with_kubectl_output;
use kubectl_output::{KubectlOutput, Skipped};
pub use merged_dumps::MergedDumpDetector;

/// YAML is parsed only once all of it has arrived.
const MAX_YAML_BYTES: usize = 128 << 20;
/// Each time that this many bytes have been read, the same amount of memory is reserved.
const RESERVE_BYTES: usize = 12 << 20;
/// How far to look for the characters that tell JSON from YAML.
const OPENING_BYTES: usize = 4096;

fn how_to_make_a_dump() -> String {
    format!("Create a dump with `{}`.", slotwise_api::dump_command())
}

enum Format {
    /// Too few bytes have arrived to tell the format.
    Unknown(Vec<u8>),
    Json(JsonStream),
    Yaml(Vec<u8>),
}

pub struct DumpReader {
    format: Format,
    dump: Dump,
    /// The bytes that were read since memory was last reserved.
    bytes_since_reserve: usize,
    /// No bytes have arrived since the end of the last file.
    has_ended: bool,
}

impl Default for DumpReader {
    fn default() -> DumpReader {
        DumpReader {
            format: Format::Unknown(Vec::new()),
            dump: Dump::default(),
            bytes_since_reserve: 0,
            has_ended: false,
        }
    }
}

impl Format {
    /// Returns `None` if more bytes are needed to tell the format.
    fn of(start: &[u8]) -> Option<Format> {
        let body = without_byte_order_mark(start);
        let mut significant = body.iter().filter(|byte| !byte.is_ascii_whitespace());
        // So few bytes might be part of a byte order mark.
        if start.len() <= 4 {
            return None;
        }
        match significant.next().zip(significant.next()) {
            None if start.len() < OPENING_BYTES => None,
            // JSON opens with a quoted key or an object. `{kind: Node}` is YAML.
            Some((b'{', b'"' | b'}') | (b'[', b'{' | b']')) => {
                Some(Format::Json(JsonStream::default()))
            }
            _ => Some(Format::Yaml(Vec::new())),
        }
    }
}

/// Removes the lines that kubectl printed above its output. Returns false if more bytes are needed to tell.
fn skip_kubectl_output(start: &mut Vec<u8>, output: &mut KubectlOutput) -> bool {
    let mut rest = without_byte_order_mark(start);
    let is_done = loop {
        let line = if output.has_lines {
            rest.trim_ascii_start()
        } else {
            rest
        };
        match output.skip(line) {
            Skipped::Until(after) => rest = after,
            Skipped::NeedsMoreBytes => break false,
            Skipped::Nothing => break true,
        }
    };
    *start = rest.to_vec();
    is_done
}

/// Whether the text is the output of `kubectl describe`.
pub fn is_description(text: &str) -> bool {
    text.trim_start().starts_with("Name:  ") && text.contains("\nLabels:  ")
}

/// Grows WebAssembly memory in one step, which is far faster than many small steps. The allocator keeps the memory.
fn reserve_memory(bytes: usize) {
    if cfg!(target_family = "wasm") {
        std::hint::black_box(Vec::<u8>::with_capacity(bytes));
    }
}

fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

impl DumpReader {
    /// A reader for a dump of about this size.
    pub fn expecting(bytes: u64) -> DumpReader {
        reserve_memory((bytes / 8).min(64 << 20) as usize);
        DumpReader::default()
    }

    /// Returns false once the dump is known to be unreadable.
    pub fn push(&mut self, chunk: &[u8]) -> bool {
        self.has_ended = false;
        self.bytes_since_reserve += chunk.len();
        if self.bytes_since_reserve >= RESERVE_BYTES {
            self.bytes_since_reserve = 0;
            reserve_memory(RESERVE_BYTES);
        }
        if self.dump.fatal_error.is_none()
            && let Err(fatal_error) = self.read(chunk)
        {
            self.dump.fatal_error = Some(fatal_error);
        }
        self.dump.fatal_error.is_none()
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
                let (mut rest, mut format) = (chunk, None);
                while format.is_none() && !rest.is_empty() {
                    let first;
                    (first, rest) = rest.split_at(rest.len().min(OPENING_BYTES));
                    start.extend_from_slice(first);
                    if start.len() > MAX_OBJECT_BYTES {
                        return Err(explain(StreamError::TooLarge));
                    }
                    if skip_kubectl_output(start, &mut self.dump.kubectl_output) {
                        format = Format::of(start);
                    }
                    if !self.dump.kubectl_output.has_lines && first.contains(&0) {
                        return Err(syntax::not_utf8());
                    }
                }
                let Some(format) = format else { return Ok(()) };
                let start = std::mem::take(start);
                self.format = format;
                self.read(without_byte_order_mark(&start))?;
                self.read(rest)
            }
        }
    }

    /// Ends one page of a list from the API. Returns its `resourceVersion` and its `continue` token.
    pub fn end_page(&mut self) -> Result<(String, String), String> {
        self.end()
            .map(|page| (page.resource_version, page.continue_token))
            .map_err(|finding| finding.0.message)
    }

    /// Ends one file. Another file, in any format, may follow. Returns false if the file is unreadable.
    pub fn end_file(&mut self) -> bool {
        let Ok(page) = self.end() else { return false };
        if !page.continue_token.is_empty() {
            let message =
                "This dump is only one page of a longer list, so some objects are missing.";
            let finding = Code::Truncated.anywhere(message).warning();
            self.dump.findings.add(finding.help(how_to_make_a_dump()));
        }
        self.dump.end_file();
        (self.format, self.has_ended) = (Format::Unknown(Vec::new()), true);
        true
    }

    /// Why the dump is unreadable, if it is.
    pub fn error(&self) -> Option<&str> {
        Some(&self.dump.fatal_error.as_ref()?.message)
    }

    /// When the dump was saved, if the dump is a snapshot.
    pub fn saved_at(&self) -> Option<&str> {
        self.dump
            .snapshot
            .as_ref()
            .map(|snapshot| &*snapshot.saved_at)
    }

    /// The objects of all the pages that were read.
    pub fn into_list(mut self) -> Cluster {
        self.dump.clusters.pop().unwrap_or_default().1
    }

    fn end(&mut self) -> Result<HeaderMetadata, Finding> {
        if self.dump.fatal_error.is_none() {
            let ended = match &mut self.format {
                Format::Json(stream) => match stream.finish(&mut self.dump) {
                    Err(StreamError::Truncated) if self.dump.replies.has_begun => {
                        Err(replies::cut_off())
                    }
                    ended => ended.map_err(explain),
                },
                Format::Yaml(text) | Format::Unknown(text) => {
                    read_yaml(&std::mem::take(text), &mut self.dump)
                }
            };
            if let Err(fatal_error) = ended {
                self.dump.fatal_error = Some(fatal_error);
            }
            self.dump.end_text();
        }
        match &self.dump.fatal_error {
            Some(fatal_error) => Err(fatal_error.clone()),
            None => Ok(std::mem::take(&mut self.dump.page)),
        }
    }

    pub fn finish(mut self) -> Result<Dump, Findings> {
        if !self.has_ended {
            self.end_file();
        }
        let mut dump = self.dump;
        if let Some(fatal_error) = dump.fatal_error {
            return Err(fatal_error.into());
        }
        dump.warn_of_missing_namespaces();
        if dump.clusters.is_empty() && dump.snapshot.is_none() && dump.replies.is_empty() {
            let other_kind = if dump.other_kind.is_empty() {
                String::new()
            } else {
                format!(" The file has the kind {}.", words::quote(&dump.other_kind))
            };
            let message = format!(
                "This file is not a cluster dump: it has no readable nodes, pods or other objects that scheduling uses.{other_kind}"
            );
            dump.findings
                .add(Code::WrongKind.anywhere(message).help(how_to_make_a_dump()));
            return Err(dump.findings);
        }
        Ok(dump)
    }
}

fn yaml_too_large() -> Finding {
    Code::TooLarge
        .anywhere("This YAML dump is larger than 128 MiB, which is the limit.")
        .help("Use `kubectl get -o json` instead. A JSON dump has no size limit.")
}

fn explain(stream_error: StreamError) -> Finding {
    match stream_error {
        StreamError::Truncated => cut_off(),
        StreamError::TooLarge => Code::TooLarge
            .anywhere("One object in this dump is larger than 16 MiB, which is the limit."),
        StreamError::Syntax { byte, cause } => Code::Syntax
            .anywhere(format!(
                "This dump is not valid JSON, in the value at byte {byte}: {cause}."
            ))
            .help(how_to_make_a_dump()),
    }
}

fn cut_off() -> Finding {
    Code::Truncated
        .anywhere("This dump is cut off: it ends in the middle of the list.")
        .help(format!("Nothing was loaded. {}", how_to_make_a_dump()))
}

fn read_yaml(bytes: &[u8], dump: &mut Dump) -> Result<(), Finding> {
    // kubectl's own lines become empty lines, which keeps the line numbers.
    let mut yaml = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        let is_kubectls = dump.kubectl_output.take_line(line);
        yaml.extend_from_slice(if is_kubectls { b"\n" } else { line });
    }
    let text = std::str::from_utf8(&yaml).map_err(|_| syntax::not_utf8())?;
    if text.trim().is_empty() {
        if dump.kubectl_output.has_lines {
            return Ok(());
        }
        return Err(Code::EmptyDocument
            .anywhere("This dump is empty.")
            .help(how_to_make_a_dump()));
    }
    if text.trim_start().starts_with("NAME") {
        return Err(Code::WrongKind
            .anywhere("This is kubectl's table output, which does not have the fields that Slotwise needs.")
            .help(how_to_make_a_dump()));
    }
    if is_description(text) {
        return Err(Code::WrongKind
            .anywhere("This is the output of `kubectl describe`, which Slotwise cannot read.")
            .help(how_to_make_a_dump()));
    }
    if text.trim_start().starts_with('<') {
        return Err(replies::web_page());
    }
    let mut is_cut_off = dump.kubectl_output.is_in_log();
    // The items of a `PodList` have no kind, and YAML has the list's kind after them.
    let mut without_kind: Vec<String> = Vec::new();
    let mut each = |node: slotwise_document::YamlNode| {
        // kubectl prints `kind: List` last, and YAML that stops early is still YAML.
        let is_list = node.entry("items").is_some();
        is_cut_off |=
            is_list && node.has("apiVersion") && !node.get("kind").text().ends_with("List");
        if is_list {
            dump.begin_items(&node.to_json());
            for item in without_kind.drain(..) {
                dump.object(&item);
            }
        }
        match node.items() {
            [] if !is_list && !node.has("kind") && node.has("metadata") => {
                without_kind.push(node.to_json());
            }
            [] => dump.end_object(&node.to_json(), is_list),
            items => {
                for item in items {
                    dump.object(&item.to_json());
                }
            }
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
    if is_cut_off { Err(cut_off()) } else { Ok(()) }
}
