//! Names the cause of a parse failure in the writer's terms: a tab, a no-break space, a template, a placeholder.

use crate::edit::line_start;
use crate::{Change, Code, Finding, Origin, Span, placeholders};
use granit_parser::{ErrorKind, ScanError};

pub fn explain(text: &str, skipped: usize, origin: Origin, error: &ScanError) -> Finding {
    let at = (error.marker().byte_offset().unwrap_or(0) + skipped).min(text.trim_end().len());
    let span = |start, end| Span {
        origin,
        start,
        end,
        editable: true,
    };
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return Code::TooLarge.at(
            span(at, at),
            "This file is nested more than 100 levels deep, which is the limit.",
        );
    }
    if text.contains('\0') {
        return not_utf8();
    }
    let pasted = NoBreakSpaces::find(text, origin);
    if let Some(first) = pasted
        .0
        .first()
        .filter(|first| line_start(text, first.start) <= at)
    {
        return pasted.finding(text, *first);
    }
    let start = line_start(text, at);
    let line = text
        .get(start..)
        .and_then(|rest| rest.lines().next())
        .unwrap_or_default();
    let indents = || {
        lines(text).map(|(start, line)| (start, line.get(..line.len() - line.trim_start().len())))
    };
    let tabbed = || {
        indents().filter_map(|(start, indent)| Some((start, indent.filter(|i| i.contains('\t'))?)))
    };
    let cause = error.info();
    let tab =
        tabbed().find(|(tabbed, _)| *tabbed == start || (*tabbed > start && cause.contains("tab")));
    if let Some((start, indent)) = tab {
        let spaces = |(start, indent): (usize, &str)| {
            Change::Text(
                span(start, start + indent.len()),
                indent.replace('\t', "  "),
            )
        };
        return Code::TabIndent
            .at(
                span(start, start + indent.len()),
                "This line is indented with a tab, and YAML allows only spaces.",
            )
            .help("Use two spaces for each level.")
            .fix_all("Indent with spaces", tabbed().map(spaces).collect())
            .safe_if(!mixes_tabs_and_spaces(text));
    }
    // A template breaks the structure at or before the place where the parser gives up.
    if let Some(found) = lines(text)
        .skip_while(|(start, line)| start + line.len() < skipped)
        .take_while(|(start, _)| *start <= at)
        .find_map(|(start, line)| {
            let range = placeholders::find_template(line.split('#').next()?)?;
            let quotes = line.get(..range.start)?.matches(['"', '\'']).count();
            (quotes % 2 == 0).then(|| span(start + range.start, start + range.end))
        })
    {
        return placeholders::template(found);
    }
    if let Some(range) = placeholders::find_variable(line)
        .filter(|_| line.contains(['[', ',']) || line.matches('{').count() > 1)
    {
        let name = line.get(range.clone()).unwrap_or_default();
        return placeholders::variable(span(start + range.start, start + range.end), name).error();
    }
    let around = lines(text).take_while(|(own, _)| *own <= start);
    let around: Vec<_> = around
        .filter(|(_, line)| !line.trim_start().starts_with('#'))
        .collect();
    let mut nearest = around.iter().rev().take(2);
    if let Some(colon) = nearest.find_map(|(start, line)| Some(start + cramped_colon(line)?)) {
        return Code::Syntax
            .at(
                span(colon, colon + 1),
                "This colon has no space after it, so YAML does not see a key here.",
            )
            .help("Write `key: value`.")
            .fix(
                "Add the space",
                Change::Text(span(colon, colon + 1), ": ".to_owned()),
            );
    }
    let end = (start + line.trim_end().len()).max(at);
    let begin = if at == end {
        start + line.len() - line.trim_start().len()
    } else {
        at
    };
    let help = match error.kind() {
        _ if line.starts_with("```") => {
            "This line is a Markdown code fence. Remove it, and the one that closes it."
        }
        ErrorKind::MappingValueNotAllowed => {
            "Check this line's indentation, and quote any value that contains `: `."
        }
        ErrorKind::UnknownAnchor => {
            "A value that starts with `*` is an alias. Quote it, or define its `&anchor` first."
        }
        _ => "Check the indentation, quotes and brackets here and on the line above.",
    };
    Code::Syntax
        .at(
            span(begin.min(end), end),
            format!("This is not valid YAML or JSON: {cause}."),
        )
        .help(help)
}

/// The position of the colon in a line such as `key:value`.
fn cramped_colon(line: &str) -> Option<usize> {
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

/// Where both indent one section, its structure depends on how wide a tab was meant to be.
fn mixes_tabs_and_spaces(text: &str) -> bool {
    let mut in_section = None;
    for (_, line) in lines(text) {
        let mut indent = line
            .chars()
            .take_while(|c| matches!(c, ' ' | '\t'))
            .peekable();
        if indent.peek().is_none() && !line.starts_with('#') {
            in_section = None;
        }
        if indent.any(|blank| *in_section.get_or_insert(blank) != blank) {
            return true;
        }
    }
    false
}

fn has_block_scalar(text: &str) -> bool {
    let is_header = |word: &str| {
        matches!(
            word.trim_end_matches(|c: char| c.is_ascii_digit() || "+-".contains(c)),
            "|" | ">"
        )
    };
    text.split_whitespace().any(is_header)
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

    /// Refuses one in the first line of a plain scalar. Further in, or in a quoted or block string, they are meant.
    pub fn check_plain(&self, text: &str, scalar: Span) -> Result<(), Finding> {
        let next = self
            .0
            .get(self.0.partition_point(|space| space.start < scalar.start));
        let is_in_first_line = |space: &&Span| {
            space.start < scalar.end
                && text
                    .get(scalar.start..space.start)
                    .is_some_and(|before| !before.contains('\n'))
        };
        next.filter(is_in_first_line)
            .map_or(Ok(()), |space| Err(self.finding(text, *space)))
    }

    /// The fix is not safe beside a block scalar, whose no-break spaces may be meant.
    fn finding(&self, text: &str, culprit: Span) -> Finding {
        Code::Syntax
            .at(
                culprit,
                "This is a no-break space, which looks like a space but is a letter to YAML.",
            )
            .help("Text copied from a web page or a chat often has them.")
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

/// `{{ x }}` parses as a map whose key is a map.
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
