//! Renders diagnostics as a compiler does, each with the source line that it is about.

use crate::files::File;
use crate::print::plain;
use crate::verbosity;
use crate::wrap::{self, WIDTH};
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use slotwise_policy::redact::Redactor;
use slotwise_policy::{Diagnostic, Fix, Severity};

/// For a source line of this many bytes or more, only its position is printed.
const MAX_LINE_BYTES: usize = 2000;

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics
        .iter()
        .any(|diagnostic| diagnostic.severity == Severity::Error)
}

/// Renders diagnostics with a blank line between them. `checked` are the files that were joined
/// into the checked text. `config` is used for a diagnostic that points into the pool config.
pub fn render(diagnostics: &[&Diagnostic], checked: &[File], config: &[File]) -> String {
    let (checked, config) = (joined_lines(checked), joined_lines(config));
    let mut rendered = Vec::new();
    for diagnostic in diagnostics {
        let lines = if diagnostic.file.is_some() {
            &config
        } else {
            &checked
        };
        let line = diagnostic.line.and_then(|line| lines.get(line - 1));
        rendered.push(render_one(diagnostic, line));
    }
    rendered.join("\n")
}

/// Renders the diagnostics of the pools or their config, without those that need `--verbose`.
pub fn render_for_site(diagnostics: &[Diagnostic], config: &[File]) -> String {
    render(&verbosity::shown_for_site(diagnostics), config, &[])
}

/// Prints a site's diagnostics to standard error, before the command's answer.
pub fn warn(diagnostics: &[Diagnostic], config: &[File]) {
    let text = render_for_site(diagnostics, config);
    if !text.is_empty() {
        anstream::eprintln!("{text}");
    }
}

/// Prints a site's diagnostics to standard error, after the command's answer.
pub fn warn_after_answer(diagnostics: &[Diagnostic], config: &[File]) {
    let text = render_for_site(diagnostics, config);
    if !text.is_empty() {
        anstream::eprint!("\n{text}");
    }
}

/// Joins a diagnostic's message and its help, for places that have room for only one text.
pub fn message_with_help(diagnostic: &Diagnostic) -> String {
    let help = diagnostic.help.as_deref().unwrap_or_default();
    let text = format!("{} {help}", diagnostic.message);
    text.trim_end().to_owned()
}

pub fn fix_title(fix: &Fix) -> String {
    let caution = if fix.safe { "" } else { " (review first)" };
    format!("{}{caution}", fix.title)
}

/// Turns a line number of the joined files into a file's name and a line number in that file.
pub fn locate(line: usize, files: &[File]) -> Option<(&str, usize)> {
    let found = *joined_lines(files).get(line.checked_sub(1)?)?;
    Some((found.file, found.number))
}

#[derive(Clone, Copy)]
struct Line<'a> {
    file: &'a str,
    number: usize,
    bytes: usize,
    /// The line's text comes only from here, so that no private value is printed.
    redactor: &'a Redactor,
}

/// Lists the lines of the files as they were joined, with a `---` line between files.
fn joined_lines(files: &[File]) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    for file in files {
        let texts = file.text.trim_start_matches('\u{feff}').split('\n');
        for (text, number) in texts.zip(1..) {
            let line = Line {
                file: &file.name,
                number,
                bytes: text.len(),
                redactor: &file.redactor,
            };
            if number == 1 && !lines.is_empty() {
                // The `---` counts as the first line of the file that follows it.
                lines.push(line);
            }
            lines.push(line);
        }
    }
    lines
}

fn render_one(diagnostic: &Diagnostic, line: Option<&Line<'_>>) -> String {
    let (level, level_name) = match diagnostic.severity {
        Severity::Error => (Level::ERROR, "error"),
        Severity::Warning => (Level::WARNING, "warning"),
        Severity::Info => (Level::INFO, "info"),
    };
    // The renderer indents later lines to the end of these labels, but does not wrap text itself.
    let title_label = format!("{level_name}[{}]: ", diagnostic.code);
    let help_label = format!("{} = help: ", line.map_or(0, |line| line.number));
    let wrapped = |text: &str, label: &str| {
        wrap::lines_with_whole_commands(&plain(text), WIDTH - label.len()).join("\n")
    };

    let title = level
        .primary_title(wrapped(&diagnostic.message, &title_label))
        .id(diagnostic.code.as_str());
    let mut group = Group::with_title(title);
    if let Some(line) = line {
        group = group.element(source_excerpt(diagnostic, line));
    }
    if let Some(document) = &diagnostic.document {
        let name = wrapped(&document.to_string(), &help_label);
        group = group.element(Level::NOTE.with_name("from").message(name));
    }
    if let Some(help) = &diagnostic.help {
        group = group.element(Level::HELP.message(wrapped(help, &help_label)));
    }
    for fix in diagnostic.fixes.iter().flatten() {
        let title = wrapped(&fix_title(fix), &help_label);
        group = group.element(Level::HELP.with_name("fix").message(title));
    }
    Renderer::styled().term_width(WIDTH).render(&[group]) + "\n"
}

fn source_excerpt(diagnostic: &Diagnostic, line: &Line<'_>) -> Element<'static> {
    let (file, column) = (plain(line.file), diagnostic.column.unwrap_or(1));
    if line.bytes >= MAX_LINE_BYTES {
        return Origin::path(file)
            .line(line.number)
            .char_column(column)
            .into();
    }
    let text = line.redactor.line(line.number).to_owned();
    let end = match diagnostic.end_column {
        Some(end) if diagnostic.end_line == diagnostic.line => byte_offset(&text, end),
        _ => text.len(),
    };
    let underline = AnnotationKind::Primary.span(byte_offset(&text, column).min(end)..end);
    Snippet::source(text)
        .line_start(line.number)
        .path(file)
        .annotation(underline)
        .into()
}

/// Turns a column, which counts UTF-16 units from 1, into a byte offset.
fn byte_offset(line: &str, column: usize) -> usize {
    let mut next_column = 1;
    for (byte, c) in line.char_indices() {
        if next_column >= column {
            return byte;
        }
        next_column += c.len_utf16();
    }
    line.len()
}
