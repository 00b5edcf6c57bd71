//! Findings, which are problems at spans. `diagnostic.rs` turns them into lines, columns and text edits.

use crate::diagnostic::Severity;
use crate::{Change, Code, Span, words};
use slotwise_api::DocumentName;

/// Past this many findings, a `too-many-findings` note stands for the rest.
pub const MAX_FINDINGS: usize = 500;

/// One problem. The data is boxed, so that a `Result` that may hold a finding stays small.
#[derive(Clone, Debug)]
pub struct Finding(pub Box<FindingData>);

impl std::ops::Deref for Finding {
    type Target = FindingData;

    fn deref(&self) -> &FindingData {
        &self.0
    }
}

impl std::ops::DerefMut for Finding {
    fn deref_mut(&mut self) -> &mut FindingData {
        &mut self.0
    }
}

#[derive(Clone, Debug)]
pub struct FindingData {
    pub code: Code,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    pub help: String,
    pub fixes: Vec<SuggestedFix>,
    pub mistake: Option<Mistake>,
    pub document: Option<DocumentName>,
}

/// What is wrong, for the checks that act on another check's finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// A mount or a device names a volume that the pod does not have.
    UnknownVolume,
    /// A selector requires labels that the pod template does not set at all.
    MissingLabels,
    /// This required key is absent.
    Missing(&'static str),
    /// An unknown key is a typo for this key.
    Misspelt(&'static str),
    /// An unknown key may exist in another version of the operator.
    KeyOfOtherVersion,
    /// A refused key is not a typo, and belongs nowhere near its place.
    UnknownKey,
}

#[derive(Clone, Debug)]
pub struct SuggestedFix {
    pub title: String,
    pub changes: Vec<Change>,
    pub safe: bool,
}

impl Finding {
    pub fn help(mut self, help: impl Into<String>) -> Finding {
        self.help = help.into();
        self
    }

    pub fn fix(self, title: impl Into<String>, change: Change) -> Finding {
        self.fix_all(title, vec![change])
    }

    pub fn fix_all(mut self, title: impl Into<String>, changes: Vec<Change>) -> Finding {
        self.fixes.push(SuggestedFix {
            title: title.into(),
            changes,
            safe: false,
        });
        self
    }

    /// Marks the last fix as safe: the fix writes what the author obviously meant, and changes nothing else. The fix
    /// still counts as unsafe if it turns out to touch a value that an alias uses.
    pub fn safe(self) -> Finding {
        self.safe_if(true)
    }

    pub fn safe_if(mut self, is_safe: bool) -> Finding {
        if let Some(suggested) = self.fixes.last_mut() {
            suggested.safe = is_safe;
        }
        self
    }

    pub fn because(mut self, mistake: Mistake) -> Finding {
        self.mistake = Some(mistake);
        self
    }

    /// Offers `text` in place of the value that the finding points at.
    pub fn suggest(self, text: Option<&str>) -> Finding {
        let Some(text) = text else { return self };
        let change = Change::Replace(self.span, text.into());
        self.fix(
            format!("Change the value to {}", words::quote(text)),
            change,
        )
    }

    /// If `typed`, the value that the finding points at, is a typo for one of the choices, offers that choice.
    pub fn correct(self, typed: &str, choices: &[&str]) -> Finding {
        let Some(meant) = words::nearest(typed, choices) else {
            return self;
        };
        // In a short word, one letter more or less makes another word: `Gte` is not a typo for `Gt`.
        let is_safe = words::is_obvious_typo(typed, choices)
            && (typed.len() > 4 || typed.eq_ignore_ascii_case(meant));
        self.suggest(Some(meant)).safe_if(is_safe)
    }

    /// Offers `key` in place of the key that the finding points at.
    pub fn rename(self, key: &str) -> Finding {
        let change = Change::Rename(self.span, key.to_owned());
        self.fix(format!("Rename the key to {}", words::quote(key)), change)
    }

    /// Offers to delete the entry that the finding points at.
    pub fn removable(self) -> Finding {
        let change = Change::Remove(self.span);
        self.fix("Remove this field", change)
    }

    /// Whether the finding is about something that is not written, which a patch could add.
    pub fn is_about_an_omission(&self) -> bool {
        self.code == Code::MissingField
            || matches!(
                self.mistake,
                Some(Mistake::UnknownVolume | Mistake::MissingLabels)
            )
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn with_severity(mut self, severity: Severity) -> Finding {
        self.severity = severity;
        self
    }

    pub fn error(self) -> Finding {
        self.with_severity(Severity::Error)
    }

    pub fn warning(self) -> Finding {
        self.with_severity(Severity::Warning)
    }

    pub fn info(self) -> Finding {
        self.with_severity(Severity::Info)
    }
}

/// Findings without repeats, up to a limit.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    list: Vec<Finding>,
    overflowed: bool,
    /// Whether a placeholder that breaks a rule is an error. The API server takes placeholders literally.
    pub literal_placeholders: bool,
}

impl Findings {
    pub fn add(&mut self, finding: Finding) {
        if self.overflowed && (!finding.is_error() || self.has_errors()) {
            return;
        }
        for known in self
            .list
            .iter_mut()
            .filter(|known| known.span == finding.span)
        {
            // Any other finding at a placeholder is only a consequence of the placeholder.
            if matches!(known.code, Code::Placeholder | Code::Template) && known.span.is_written() {
                if self.literal_placeholders && finding.severity == Severity::Error {
                    known.severity = Severity::Error;
                }
                return;
            }
            // A key that is refused is not also ignored.
            let is_refused = matches!(known.code, Code::UnknownField | Code::ForbiddenField)
                && finding.code == Code::IgnoredKey;
            if is_refused || (known.code == finding.code && known.message == finding.message) {
                // A finding that several documents have belongs to no single document.
                if known.document != finding.document {
                    known.document = None;
                }
                return;
            }
        }
        if self.list.len() < MAX_FINDINGS
            || (finding.severity == Severity::Error && !self.has_errors())
        {
            self.list.push(finding);
        } else {
            self.overflowed = true;
        }
    }

    pub fn extend(&mut self, other: Findings) {
        for finding in other {
            self.add(finding);
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&Finding) -> bool) {
        self.list.retain(keep);
    }

    /// Says which document each finding belongs to.
    pub fn name_documents(&mut self, name_at: impl Fn(Span) -> Option<DocumentName>) {
        for finding in &mut self.list {
            finding.document = name_at(finding.span);
        }
    }

    /// Whether no further finding can change the outcome, so that a check may stop.
    pub fn is_full(&self) -> bool {
        self.overflowed && self.has_errors()
    }

    pub fn is_overflowing(&self) -> bool {
        self.overflowed
    }

    pub fn has_errors(&self) -> bool {
        // After an overflow, the only error may be the last finding.
        self.list.last().is_some_and(Finding::is_error) || self.iter().any(Finding::is_error)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.list.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.list.iter_mut()
    }

    pub fn has(&self, mistake: Mistake) -> bool {
        self.iter().any(|finding| finding.mistake == Some(mistake))
    }
}

impl From<Finding> for Findings {
    fn from(finding: Finding) -> Findings {
        Findings {
            list: vec![finding],
            ..Findings::default()
        }
    }
}

impl IntoIterator for Findings {
    type Item = Finding;
    type IntoIter = std::vec::IntoIter<Finding>;

    fn into_iter(mut self) -> Self::IntoIter {
        if self.overflowed {
            self.list.push(Code::TooManyFindings.anywhere(format!(
                "Only the first {MAX_FINDINGS} problems are listed. Fix them, then check again."
            )));
        }
        self.list.into_iter()
    }
}
