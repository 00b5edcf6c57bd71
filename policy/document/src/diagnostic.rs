//! Findings as callers see them: with lines, columns and edits in JavaScript's UTF-16 units.

use crate::edit::{TextEdit, line_end};
use crate::finding::SuggestedFix;
use crate::{Change, Finding, Findings, Origin, Source, Span, Style, emit};
pub use slotwise_api::{Diagnostic, Edit, Fix, Severity};

/// Converts byte offsets to lines and UTF-16 units. It keeps checkpoints, so that one long line stays cheap.
pub struct Positions<'a> {
    text: &'a str,
    checkpoints: Vec<Position>,
}

#[derive(Clone, Copy)]
pub struct Position {
    pub offset: usize,
    pub line: usize,
    pub column: usize,
}

const STRIDE: usize = 256;

impl<'a> Positions<'a> {
    pub fn new(text: &'a str) -> Positions<'a> {
        // A byte order mark takes an offset but no column.
        let start = Position {
            offset: 0,
            line: 1,
            column: usize::from(!text.starts_with('\u{feff}')),
        };
        let mut positions = Positions {
            text,
            checkpoints: vec![start],
        };
        for end in (STRIDE..=text.len()).step_by(STRIDE) {
            positions
                .checkpoints
                .push(positions.advance(end / STRIDE - 1, end));
        }
        positions
    }

    pub fn of(&self, byte: usize) -> Position {
        let byte = byte.min(self.text.len());
        let position = self.advance(byte / STRIDE, byte);
        Position {
            column: position.column.max(1),
            ..position
        }
    }

    fn advance(&self, checkpoint: usize, to: usize) -> Position {
        let mut at = self
            .checkpoints
            .get(checkpoint)
            .copied()
            .unwrap_or(Position {
                offset: 0,
                line: 1,
                column: 1,
            });
        let bytes = self.text.as_bytes();
        for (index, byte) in bytes.iter().enumerate().take(to).skip(checkpoint * STRIDE) {
            let units = usize::from(byte & 0xC0 != 0x80) + usize::from(*byte >= 0xF0);
            at.offset += units;
            at.column += units;
            if *byte == b'\n' || (*byte == b'\r' && bytes.get(index + 1) != Some(&b'\n')) {
                (at.line, at.column) = (at.line + 1, 1);
            }
        }
        at
    }
}

/// Sorts errors first. Diagnostics of one severity stay in the order in which they were found.
pub fn by_severity(diagnostics: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut sorted: Vec<Diagnostic> = diagnostics.collect();
    sorted.sort_by_key(|diagnostic| diagnostic.severity);
    sorted
}

/// The texts that spans point into. `subject` says which text the fixes apply to.
pub struct Files<'a> {
    pub subject: Origin,
    pub task: Option<&'a Source>,
    pub config: Option<&'a Source>,
}

impl Files<'_> {
    pub const NONE: Files<'static> = Files {
        subject: Origin::Task,
        task: None,
        config: None,
    };

    pub fn resolve(&self, findings: Findings) -> Vec<Diagnostic> {
        let indexed = [self.task, self.config]
            .map(|source| source.map(|source| (source, std::cell::OnceCell::new())));
        let [task, config] = &indexed;
        by_severity(findings.into_iter().map(|finding| {
            let file = match finding.span.origin {
                Origin::Task => task.as_ref(),
                Origin::Config => config.as_ref(),
                _ => None,
            };
            let file = file.map(|(source, positions)| {
                (
                    *source,
                    positions.get_or_init(|| Positions::new(&source.text)),
                )
            });
            self.resolve_one(finding, file)
        }))
    }

    fn resolve_one(&self, finding: Finding, file: Option<(&Source, &Positions<'_>)>) -> Diagnostic {
        let finding = *finding.0;
        let mut diagnostic = Diagnostic {
            code: finding.code.name().to_owned(),
            severity: finding.severity,
            message: finding.message,
            help: Some(finding.help).filter(|help| !help.is_empty()),
            file: None,
            document: finding.document,
            path: None,
            line: None,
            column: None,
            end_line: None,
            end_column: None,
            fixes: None,
        };
        let Some((source, positions)) = file else {
            return diagnostic;
        };
        let mut span = finding.span;
        if let Some(place) = source.locate(span) {
            // Underlining a whole section helps nobody, so the span shrinks to the section's key or first line.
            let written = source.text.get(span.range()).unwrap_or_default();
            let first_line = Span {
                end: span.start + line_end(written, 0),
                ..span
            };
            if span == place.node.span
                && (first_line != span || place.node.style == Style::Block)
                && !emit::is_inline(place.node)
            {
                span = place.entry.map_or(first_line, |entry| entry.key_span);
            }
            diagnostic.path = Some(place.path).filter(|path| !path.is_empty());
        }
        let (start, end) = (positions.of(span.start), positions.of(span.end));
        (diagnostic.line, diagnostic.column) = (Some(start.line), Some(start.column));
        (diagnostic.end_line, diagnostic.end_column) = (Some(end.line), Some(end.column));
        if span.origin != self.subject {
            diagnostic.file = Some(span.origin);
            diagnostic.message += &format!(
                " The value comes from the pool's defaults, on line {} of the config.",
                start.line
            );
        }
        let fixes = finding.fixes.into_iter().filter_map(|suggested| {
            // The finding may be in the config while its fix is in the task.
            if span.origin == self.subject {
                self.resolve_fix(suggested, positions)
            } else {
                self.resolve_fix(suggested, &Positions::new(&self.subject()?.text))
            }
        });
        let fixes: Vec<Fix> = fixes.collect();
        diagnostic.fixes = Some(fixes).filter(|fixes| !fixes.is_empty());
        diagnostic
    }

    fn subject(&self) -> Option<&Source> {
        if self.subject == Origin::Config {
            self.config
        } else {
            self.task
        }
    }

    /// `None` if a change is outside the subject, or cannot be made as a text edit.
    pub fn fix(&self, title: String, changes: &[Change]) -> Option<Fix> {
        let suggested = SuggestedFix {
            title,
            changes: changes.to_vec(),
            safe: false,
        };
        self.resolve_fix(suggested, &Positions::new(&self.subject()?.text))
    }

    fn resolve_fix(&self, suggested: SuggestedFix, positions: &Positions<'_>) -> Option<Fix> {
        let source = self.subject()?;
        let mut edits: Vec<TextEdit> = Vec::new();
        for change in &suggested.changes {
            if change.span().origin != self.subject {
                return None;
            }
            edits.extend(change.to_edits(source)?);
        }
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let are_apart = edits.is_sorted_by(|(earlier, _), (later, _)| earlier.end <= later.start);
        if !are_apart
            || source
                .comments_and_aliases
                .orphans_an_alias(&source.text, &edits)
        {
            return None;
        }
        let in_units = |(range, text): TextEdit| Edit {
            start: positions.of(range.start).offset,
            end: positions.of(range.end).offset,
            text,
        };
        let reaches_an_alias = |change: &Change| change.reaches_an_alias(source);
        Some(Fix {
            title: suggested.title,
            safe: suggested.safe && !suggested.changes.iter().any(reaches_an_alias),
            edits: edits.into_iter().map(in_units).collect(),
        })
    }
}
