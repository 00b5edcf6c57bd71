//! Names the cause of a parse failure in the writer's terms: a tab, a no-break space, a template, a placeholder.

use crate::edit::line_start;
use crate::indentation::{Indent, indents, is_block_header, with_spaces};
use crate::{Change, Code, Finding, Origin, Span, placeholders};
use granit_parser::{ErrorKind, ScanError};

pub fn explain(text: &str, skipped: usize, origin: Origin, error: &ScanError) -> Finding {
    let at = (error.marker().byte_offset().unwrap_or(0) + skipped).min(text.trim_end().len());
    let start = line_start(text, at);
    let line = text
        .get(start..)
        .and_then(|rest| rest.lines().next())
        .unwrap_or_default();
    let failure = ParseFailure {
        text,
        origin,
        error,
        skipped,
        at,
        line_start: start,
        line,
    };
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return Code::TooLarge.at(
            failure.span(at, at),
            "This file is nested more than 100 levels deep, which is the limit.",
        );
    }
    if text.contains('\0') {
        return not_utf8();
    }
    failure
        .no_break_space()
        .or_else(|| failure.tab_indent())
        .or_else(|| failure.unrendered_template())
        .or_else(|| failure.unfilled_variable())
        .or_else(|| failure.missing_space())
        .unwrap_or_else(|| failure.other_syntax_error())
}

/// The place where the parser gave up. Each method looks for one cause, and returns its finding.
struct ParseFailure<'a> {
    text: &'a str,
    origin: Origin,
    error: &'a ScanError,
    /// The offset at which the parser started.
    skipped: usize,
    /// The offset at which the parser gave up.
    at: usize,
    line_start: usize,
    line: &'a str,
}

impl ParseFailure<'_> {
    fn span(&self, start: usize, end: usize) -> Span {
        Span {
            origin: self.origin,
            start,
            end,
            editable: true,
        }
    }

    fn no_break_space(&self) -> Option<Finding> {
        let spaces = NoBreakSpaces::find(self.text, self.origin);
        let first = *spaces.0.first()?;
        if line_start(self.text, first.start) > self.at {
            return None;
        }
        Some(spaces.finding(self.text, first))
    }

    fn tab_indent(&self) -> Option<Finding> {
        let parser_blames_a_tab = self.error.info().contains("tab");
        let mut culprit = None;
        let mut changes = Vec::new();
        let indents = indents(self.text);
        let mut is_safe = !mixes_tabs_and_spaces(self.text, &indents);
        for indent in indents.iter().filter(|it| it.blanks.contains('\t')) {
            let start = indent.line_start;
            let span = self.span(start, start + indent.blanks.len());
            is_safe &= !indent.is_counted;
            if start == self.line_start || (start > self.line_start && parser_blames_a_tab) {
                culprit.get_or_insert(span);
            }
            changes.push(Change::Text(span, with_spaces(indent.blanks)));
        }
        let finding = Code::TabIndent
            .at(
                culprit?,
                "This line is indented with a tab, and YAML allows only spaces.",
            )
            .help("Use two spaces for each level.")
            .fix_all("Indent with spaces", changes);
        Some(finding.safe_if(is_safe))
    }

    /// A template breaks the structure at or before the place where the parser gives up.
    fn unrendered_template(&self) -> Option<Finding> {
        for (start, line) in lines(self.text) {
            if start + line.len() < self.skipped {
                continue;
            }
            if start > self.at {
                break;
            }
            let before_comment = line.split('#').next().unwrap_or_default();
            let Some(range) = placeholders::find_template(before_comment) else {
                continue;
            };
            let before = line.get(..range.start).unwrap_or_default();
            let is_quoted = before.matches(['"', '\'']).count() % 2 == 1;
            if !is_quoted {
                return Some(placeholders::template(
                    self.span(start + range.start, start + range.end),
                ));
            }
        }
        None
    }

    /// A `${VAR}` breaks the syntax only inside brackets or braces.
    fn unfilled_variable(&self) -> Option<Finding> {
        let is_in_flow = self.line.contains(['[', ',']) || self.line.matches('{').count() > 1;
        if !is_in_flow {
            return None;
        }
        let range = placeholders::find_variable(self.line)?;
        let span = self.span(self.line_start + range.start, self.line_start + range.end);
        let written = self.line.get(range).unwrap_or_default();
        Some(placeholders::variable(span, written).error())
    }

    /// Looks for `key:value` on the failing line and on the line before it.
    fn missing_space(&self) -> Option<Finding> {
        let lines_so_far: Vec<(usize, &str)> = lines(self.text)
            .take_while(|(start, _)| *start <= self.line_start)
            .filter(|(_, line)| !line.trim_start().starts_with('#'))
            .collect();
        let mut last_two = lines_so_far.iter().rev().take(2);
        let colon = last_two.find_map(|(start, line)| Some(start + colon_without_space(line)?))?;
        let span = self.span(colon, colon + 1);
        let finding = Code::Syntax
            .at(
                span,
                "This colon has no space after it, so YAML does not see a key here.",
            )
            .help("Write `key: value`.");
        Some(finding.fix("Add the space", Change::Text(span, ": ".to_owned())))
    }

    fn other_syntax_error(&self) -> Finding {
        let line = self.line;
        let end = (self.line_start + line.trim_end().len()).max(self.at);
        let begin = if self.at == end {
            self.line_start + line.len() - line.trim_start().len()
        } else {
            self.at
        };
        let help = if line.starts_with("```") {
            "This line is a Markdown code fence. Remove the opening and the closing fence."
        } else {
            match self.error.kind() {
                ErrorKind::MappingValueNotAllowed => {
                    "Check this line's indentation, and quote any value that contains `: `."
                }
                ErrorKind::UnknownAnchor => {
                    "A value that starts with `*` is an alias. Quote it, or define its `&anchor` first."
                }
                _ => "Check the indentation, quotes and brackets here and on the line above.",
            }
        };
        let message = format!(
            "This file is not valid YAML or JSON: {}.",
            self.error.info()
        );
        Code::Syntax
            .at(self.span(begin.min(end), end), message)
            .help(help)
    }
}

/// The position of a colon that lacks its space, in a line such as `key:value`.
fn colon_without_space(line: &str) -> Option<usize> {
    let (key, value) = line.split_once(':')?;
    let is_word = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
    };
    let is_key = !key.trim().is_empty() && is_word(key.trim_start());
    let is_value =
        !value.is_empty() && !value.starts_with(char::is_whitespace) && !value.starts_with("//");
    (is_key && is_value && !value.contains(": ") && !value.trim_end().ends_with(':'))
        .then_some(key.len())
}

/// Whether tabs and spaces both indent one section. The structure then depends on how wide a tab was meant to be.
fn mixes_tabs_and_spaces(text: &str, indents: &[Indent<'_>]) -> bool {
    let mut in_section = None;
    for indent in indents {
        let line = text.get(indent.line_start..).unwrap_or_default();
        if !line.starts_with([' ', '\t', '#', '\r', '\n']) {
            in_section = None;
        }
        if indent
            .blanks
            .chars()
            .any(|blank| *in_section.get_or_insert(blank) != blank)
        {
            return true;
        }
    }
    false
}

fn has_block_scalar(text: &str) -> bool {
    text.split_whitespace().any(is_block_header)
}

const NO_BREAK_SPACE: char = '\u{a0}';

/// The no-break spaces that stand where a line's indentation, or the space after its key, would.
#[derive(Default)]
pub struct NoBreakSpaces(Vec<Span>);

#[derive(Clone, Copy)]
enum LinePart {
    Indent,
    Key,
    AfterColon,
}

impl NoBreakSpaces {
    pub fn find(text: &str, origin: Origin) -> NoBreakSpaces {
        let mut found = Vec::new();
        if !text.contains(NO_BREAK_SPACE) {
            return NoBreakSpaces(found);
        }
        for (line_start, line) in lines(text) {
            let mut part = LinePart::Indent;
            for (at, char) in line.char_indices() {
                match (char, part) {
                    (NO_BREAK_SPACE, LinePart::Indent | LinePart::AfterColon) => {
                        let start = line_start + at;
                        found.push(Span {
                            origin,
                            start,
                            end: start + char.len_utf8(),
                            editable: true,
                        });
                    }
                    (' ' | '-', LinePart::Indent) => {}
                    ('#' | '"' | '\'', _) | (_, LinePart::AfterColon) => break,
                    (':', _) => part = LinePart::AfterColon,
                    _ => part = LinePart::Key,
                }
            }
        }
        NoBreakSpaces(found)
    }

    /// Refuses a no-break space in the first line of a plain scalar. On later lines, and in quoted or block strings,
    /// no-break spaces are taken to be intended.
    pub fn check_plain(&self, text: &str, scalar: Span) -> Result<(), Finding> {
        let next = self
            .0
            .get(self.0.partition_point(|space| space.start < scalar.start));
        let is_in_first_line = |space: &Span| {
            space.start < scalar.end
                && text
                    .get(scalar.start..space.start)
                    .is_some_and(|before| !before.contains('\n'))
        };
        match next {
            Some(space) if is_in_first_line(space) => Err(self.finding(text, *space)),
            _ => Ok(()),
        }
    }

    /// The fix is not safe in a file with a block scalar, whose no-break spaces may be intended.
    fn finding(&self, text: &str, culprit: Span) -> Finding {
        Code::Syntax
            .at(
                culprit,
                "This is a no-break space, which looks like a space, but YAML reads it as text.",
            )
            .help("Replace it with a plain space. Text copied from a web page or a chat often has no-break spaces.")
            .fix_all(
                "Use plain spaces",
                self.0
                    .iter()
                    .map(|span| Change::Text(*span, " ".to_owned()))
                    .collect(),
            )
            .safe_if(!has_block_scalar(text))
    }
}

pub fn not_utf8() -> Finding {
    Code::Encoding
        .anywhere("This file is not UTF-8 text.")
        .help("Unpack it if it is compressed. Windows PowerShell's `>` writes UTF-16: use `| Out-File -Encoding utf8`.")
}

/// The finding for a key that is a map or a list. An unrendered `{{ x }}` parses as such a key.
pub fn complex_key(text: &str, key: Span) -> Finding {
    let start = key.start.saturating_sub(1);
    let at = |start: usize| {
        Some((
            start,
            placeholders::find_template(text.get(start..)?).filter(|r| r.start == 0)?,
        ))
    };
    match at(start).or_else(|| at(key.start)) {
        Some((start, range)) => placeholders::template(Span {
            start,
            end: start + range.end,
            ..key
        }),
        None => Code::Syntax.at(key, "A key must be a plain value, not a map or a list."),
    }
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let offsets = text.split_inclusive('\n').scan(0, |next, line| {
        Some((std::mem::replace(next, *next + line.len()), line))
    });
    offsets.filter(|(_, line)| !line.trim().is_empty())
}
