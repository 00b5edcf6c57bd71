//! Errors, warnings and notes. Columns and edits count UTF-16 units, as JavaScript does.

use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// Who wrote a value. Merging keeps the origin, so each line of a merged pod can show its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The text being checked.
    Task,
    /// The loaded platform config.
    Config,
    /// Determined or JupyterHub, while building the pod.
    #[default]
    Platform,
    /// The `preferCpuNodes` setting.
    Preference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

public_data! {
    /// An error, warning or note. Lines and columns start at 1, and the end column is exclusive.
    pub struct Diagnostic {
        /// Stable across releases.
        pub code: String,
        pub severity: Severity,
        pub message: String,
        #[optional] pub help: Option<String>,
        /// `"config"` when the position is in the loaded config, not in the text that was checked.
        #[optional] pub file: Option<Origin>,
        /// Absent if the diagnostic is about the whole text, or about several of its documents.
        #[optional] pub document: Option<DocumentName>,
        #[optional] pub path: Option<String>,
        #[optional] pub line: Option<usize>,
        #[optional] pub column: Option<usize>,
        #[optional] pub end_line: Option<usize>,
        #[optional] pub end_column: Option<usize>,
        /// The fixes are alternatives, so apply at most one.
        #[optional] pub fixes: Option<Vec<Fix>>,
    }

    /// One document of a checked text. Given only if the text has several, or names a source file.
    pub struct DocumentName {
        /// Empty for a document that cannot be read.
        pub kind: String,
        pub name: String,
        /// The file that the last `# Source:` comment before the document names.
        #[optional] pub source_file: Option<String>,
    }

    pub struct Fix {
        pub title: String,
        /// True if the fix writes what the author clearly meant, and changes nothing else.
        pub safe: bool,
        /// The edits are in order and do not overlap. All offsets refer to the unchanged text.
        pub edits: Vec<Edit>,
    }

    /// Replaces a range of UTF-16 offsets.
    pub struct Edit {
        pub start: usize,
        pub end: usize,
        pub text: String,
    }
}

/// "Job `train` in `train.yaml`", without the parts that are not known.
impl Display for DocumentName {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut words = Vec::new();
        if !self.kind.is_empty() {
            words.push(self.kind.clone());
        }
        if !self.name.is_empty() {
            words.push(format!("`{}`", self.name));
        }
        match &self.source_file {
            Some(file) if words.is_empty() => words.push(format!("`{file}`")),
            Some(file) => words.push(format!("in `{file}`")),
            None => {}
        }
        out.write_str(&words.join(" "))
    }
}

impl Fix {
    pub fn apply(&self, text: &str) -> String {
        let mut units: Vec<u16> = text.encode_utf16().collect();
        for edit in self.edits.iter().rev() {
            let end = edit.end.min(units.len());
            units.splice(edit.start.min(end)..end, edit.text.encode_utf16());
        }
        String::from_utf16_lossy(&units)
    }
}
