//! Diagnostics as a compiler shows them, under the line that they are about.

use crate::files::File;
use crate::print::plain;
use crate::secrets;
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use slotwise_policy::{Diagnostic, Severity};

/// A longer line is named, and not shown.
const LONGEST_SHOWN: usize = 2000;

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics
        .iter()
        .any(|found| found.severity == Severity::Error)
}

/// `own` were joined into the text that was checked. `config` is for what says that it is there.
pub fn render(all: &[Diagnostic], own: &[File], config: &[File]) -> String {
    let (own, config) = (lines(own), lines(config));
    let render = |found: &Diagnostic| {
        let lines = if found.file.is_some() { &config } else { &own };
        one(found, found.line.and_then(|line| lines.get(line - 1)))
    };
    all.iter().map(render).collect()
}

/// For the findings of a pool config, which are not the command's answer.
pub fn warn(all: &[Diagnostic], config: &[File]) {
    anstream::eprint!("{}", render(all, config, &[]));
}

/// The file, and the line in it, of a line of the files as they were joined.
pub fn locate(line: usize, files: &[File]) -> Option<(&str, usize)> {
    let found = *lines(files).get(line.checked_sub(1)?)?;
    Some((found.file, found.number))
}

#[derive(Clone, Copy)]
struct Line<'a> {
    file: &'a str,
    number: usize,
    text: &'a str,
}

/// The lines of the files as they were joined, with a `---` between each two.
fn lines(files: &[File]) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    for file in files {
        let texts = file.text.trim_start_matches('\u{feff}').split('\n');
        let mut own = texts
            .zip(1..)
            .map(|(text, number)| Line {
                file: &file.name,
                number,
                text: text.trim_end_matches('\r'),
            })
            .peekable();
        if !lines.is_empty() {
            // The `---` counts as the first line of the file that it opens.
            lines.extend(own.peek().copied());
        }
        lines.extend(own);
    }
    lines
}

fn one(found: &Diagnostic, line: Option<&Line<'_>>) -> String {
    let level = match found.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level
        .primary_title(plain(&found.message))
        .id(found.code.as_str());
    let help = found
        .help
        .iter()
        .map(|help| Level::HELP.message(plain(help)));
    let fixes = found.fixes.iter().flatten().map(|fix| {
        let remark = if fix.safe { "" } else { " (unsafe)" };
        Level::HELP
            .with_name("fix")
            .message(plain(&fix.title) + remark)
    });
    let group = Group::with_title(title).elements(line.map(|line| place(found, line)));
    Renderer::styled().render(&[group.elements(help).elements(fixes)]) + "\n\n"
}

fn place(found: &Diagnostic, line: &Line<'_>) -> Element<'static> {
    let (file, column) = (plain(line.file), found.column.unwrap_or(1));
    if line.text.len() >= LONGEST_SHOWN {
        return Origin::path(file)
            .line(line.number)
            .char_column(column)
            .into();
    }
    let text = secrets::masked(line.text, found.path.as_deref().unwrap_or_default());
    let end = match found.end_column {
        Some(end) if found.end_line == found.line => byte_at(&text, end),
        _ => text.len(),
    };
    let marked = AnnotationKind::Primary.span(byte_at(&text, column).min(end)..end);
    Snippet::source(text)
        .line_start(line.number)
        .path(file)
        .annotation(marked)
        .into()
}

/// Columns count UTF-16 units, from 1.
fn byte_at(line: &str, column: usize) -> usize {
    let mut next_column = 1;
    for (byte, c) in line.char_indices() {
        if next_column >= column {
            return byte;
        }
        next_column += c.len_utf16();
    }
    line.len()
}
