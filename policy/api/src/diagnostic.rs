//! Problems and remarks, with lines, columns and edits in the UTF-16 units of JavaScript.

use serde::{Deserialize, Serialize};

/// Who wrote a value. It survives merging, so a merged pod can say where each line came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

public_data! {
    /// One problem or remark. Lines and columns start at 1, and the end column is exclusive.
    pub struct Diagnostic {
        /// Stable across releases.
        pub code: String,
        pub severity: Severity,
        pub message: String,
        #[optional] pub help: Option<String>,
        /// `"config"` when the place is in the loaded config, not in the text that was passed.
        #[optional] pub file: Option<Origin>,
        #[optional] pub path: Option<String>,
        #[optional] pub line: Option<usize>,
        #[optional] pub column: Option<usize>,
        #[optional] pub end_line: Option<usize>,
        #[optional] pub end_column: Option<usize>,
        /// Alternatives: apply one.
        #[optional] pub fixes: Option<Vec<Fix>>,
    }

    pub struct Fix {
        pub title: String,
        /// It writes what the author evidently meant, and changes nothing else.
        pub safe: bool,
        /// In order, without overlaps, all against the unchanged text.
        pub edits: Vec<Edit>,
    }

    /// Replaces a range of UTF-16 offsets.
    pub struct Edit {
        pub start: usize,
        pub end: usize,
        pub text: String,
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
