//! The lines that kubectl prints around its JSON or YAML: errors, warnings, and the logs of `cluster-info dump`.
//!
//! Follows kubernetes/kubectl, `pkg/cmd/clusterinfo/clusterinfo_dump.go` and `pkg/cmd/util/helpers.go`.

use slotwise_document::{Code, Finding};

const ERRORS: [&str; 5] = [
    "Error from server",
    "error: ",
    "Error: ",
    "Unable to connect to the server",
    "The connection to the server",
];
/// These lines do not mean that any object is missing.
const NOTICES: [&str; 5] = [
    "Warning: ",
    "WARNING: ",
    "Flag --",
    "No resources found",
    "Cluster info dumped to",
];
const LOG_START: &str = "==== START logs for ";
const LOG_END: &str = "==== END logs for ";

/// Enough bytes of a line to tell whether kubectl wrote it.
const TELLING_BYTES: usize = 40;
/// Longer than any line that ends a log. Only this much is kept of a log's unfinished line.
const LOG_END_BYTES: usize = 1024;
const MAX_ERRORS: usize = 30;
const MAX_ERROR_CHARS: usize = 400;

#[derive(Clone, Copy, PartialEq)]
enum LineKind {
    Error,
    Notice,
    LogStart,
}

fn kind_of(line: &[u8]) -> Option<LineKind> {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|it| line.starts_with(it.as_bytes()));
    match line {
        // A line of kubectl's own log, such as `E0102 15:04:05…`.
        [b'E' | b'W' | b'I', a, b, c, d, b' ', ..]
            if [a, b, c, d].into_iter().all(u8::is_ascii_digit) =>
        {
            Some(LineKind::Notice)
        }
        _ if starts_with_any(&ERRORS) => Some(LineKind::Error),
        _ if starts_with_any(&NOTICES) => Some(LineKind::Notice),
        _ if starts_with_any(&[LOG_START]) => Some(LineKind::LogStart),
        _ => None,
    }
}

/// Whether the text starts with an error, a warning or a log that kubectl printed.
pub fn starts_with_kubectl_output(text: &str) -> bool {
    kind_of(text.trim_start_matches('\u{feff}').as_bytes()).is_some()
}

pub enum Skipped<'a> {
    /// kubectl wrote the bytes before these.
    Until(&'a [u8]),
    NeedsMoreBytes,
    /// The bytes start with the dump itself, or with text of unknown origin.
    Nothing,
}

#[derive(Default)]
pub struct KubectlOutput {
    /// The line that ends the log that is being skipped.
    log_end: Option<String>,
    errors: Vec<String>,
    pub has_lines: bool,
}

impl KubectlOutput {
    pub fn is_in_log(&self) -> bool {
        self.log_end.is_some()
    }

    /// Skips one line, if kubectl wrote it. `bytes` starts outside any JSON value.
    pub fn skip<'a>(&mut self, bytes: &'a [u8]) -> Skipped<'a> {
        if !self.is_in_log() && matches!(bytes.first(), Some(b'{' | b'[')) {
            return Skipped::Nothing;
        }
        let Some(end) = bytes.iter().position(|byte| *byte == b'\n') else {
            if self.is_in_log() && bytes.len() > LOG_END_BYTES {
                return Skipped::Until(bytes.split_at(bytes.len() - LOG_END_BYTES).1);
            }
            if self.is_in_log() || bytes.len() < TELLING_BYTES || kind_of(bytes).is_some() {
                return Skipped::NeedsMoreBytes;
            }
            return Skipped::Nothing;
        };
        let (line, rest) = bytes.split_at(end + 1);
        if self.take_line(line) {
            Skipped::Until(rest)
        } else {
            Skipped::Nothing
        }
    }

    /// Returns whether kubectl wrote the line, and notes what it says.
    pub fn take_line(&mut self, line: &[u8]) -> bool {
        let line = line.trim_ascii_end();
        if let Some(log_end) = &self.log_end {
            // A log need not end with a line break.
            if line.ends_with(log_end.as_bytes()) {
                self.log_end = None;
            }
            return true;
        }
        let Some(kind) = kind_of(line) else {
            return false;
        };
        let text = String::from_utf8_lossy(line);
        self.has_lines = true;
        match kind {
            LineKind::LogStart => self.log_end = Some(text.replacen(LOG_START, LOG_END, 1)),
            LineKind::Error if self.errors.len() < MAX_ERRORS => {
                let text = slotwise_privacy::without_credentials(&text);
                let printable = text.chars().filter(|c| !c.is_control());
                self.errors.push(printable.take(MAX_ERROR_CHARS).collect());
            }
            LineKind::Error | LineKind::Notice => {}
        }
        true
    }

    pub fn has_error(&self) -> bool {
        !self.errors.is_empty()
    }

    /// A warning for each of kubectl's errors.
    pub fn into_findings(self) -> impl Iterator<Item = Finding> {
        self.errors.into_iter().map(|text| {
            Code::KubectlError.anywhere(format!("kubectl wrote an error into this dump: {text}"))
                .help("The objects that kubectl could not list are missing. Correct the error, and create the dump again.")
        })
    }
}
