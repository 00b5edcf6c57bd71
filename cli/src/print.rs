//! Text for a terminal. Whatever came from a user's file stays text.

use crate::inputs::File;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;
use slotwise_policy::{Diagnostic, Severity, Slots};
use std::io::{ErrorKind, Write};

/// Without control characters, and without those that reorder text.
pub fn plain(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'),
        "\u{fffd}",
    )
}

/// A reader that stops early, such as `head`, is no error.
pub fn out(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    // JSON escapes only the first 32 control characters, and terminals act on more.
    let escape = |c: char| {
        if c.is_control() && c != '\n' {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    let text = serde_json::to_string_pretty(value)? + "\n";
    Ok(if text.contains(|c: char| c.is_control() && c != '\n') {
        text.chars().map(escape).collect()
    } else {
        text
    })
}

/// `columns` are separated by commas.
pub fn table(columns: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(columns.split(','));
    table.add_rows(rows.map(|row| row.iter().map(|cell| plain(cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 3));
    });
    table.trim_fmt() + "\n"
}

pub const SLOT_COLUMNS: &str = "TOTAL,USED,FREE,STRANDED,OFFLINE";

pub fn slot_cells(slots: Option<Slots>) -> Vec<String> {
    let counts = slots.map(|slots| {
        [
            slots.total,
            slots.used,
            slots.free,
            slots.stranded,
            slots.offline,
        ]
    });
    counts.map_or(vec!["-".to_owned(); 5], |counts| {
        counts.map(|count| count.to_string()).into()
    })
}

/// A CI log is no place for a line that may hold a secret: its values become stars.
fn masked(line: &str, path: &str) -> String {
    const HINTS: [&str; 10] = [
        "passw",
        "secret",
        "token",
        "credential",
        "_key",
        "auth",
        "connection_string",
        "master.yaml",
        "env:",
        "\"env",
    ];
    let (lowered, own) = (
        line.to_lowercase(),
        path.strip_prefix("environment").unwrap_or(path),
    );
    let is_sensitive = HINTS.iter().any(|hint| lowered.contains(hint))
        || own.contains("env")
        || line.contains('=');
    let keep = line
        .find([':', '='])
        .filter(|_| is_sensitive)
        .map_or(line.len(), |at| at + 1);
    line.char_indices()
        .map(|(at, c)| {
            if at < keep || c == ' ' {
                c.to_string()
            } else {
                "*".repeat(c.len_utf16())
            }
        })
        .collect()
}

/// The file that a line of several joined files is in, and its number there.
fn locate(files: &[File], mut line: usize) -> Option<(&File, usize)> {
    for file in files {
        let lines = file.text.split('\n').count();
        if line <= lines {
            return Some((file, line));
        }
        line = line.saturating_sub(lines + 1).max(1);
    }
    None
}

fn diagnostic(found: &Diagnostic, files: &[File]) -> String {
    let level = match found.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let mut group = Group::with_title(
        level
            .primary_title(plain(&found.message))
            .id(found.code.as_str()),
    );
    if let Some((file, number)) = found.line.and_then(|line| locate(files, line)) {
        let written = file
            .text
            .trim_start_matches('\u{feff}')
            .lines()
            .nth(number - 1)
            .unwrap_or_default();
        let line = masked(written, found.path.as_deref().unwrap_or_default());
        let units: Vec<u16> = line.encode_utf16().collect();
        let byte =
            |column: usize| String::from_utf16_lossy(&units[..(column - 1).min(units.len())]).len();
        let end = found
            .end_column
            .filter(|_| found.end_line == found.line)
            .map_or(line.len(), byte);
        let marked = AnnotationKind::Primary.span(byte(found.column.unwrap_or(1)).min(end)..end);
        group = match line.len() {
            0..2000 => group.element(
                Snippet::source(line)
                    .line_start(number)
                    .path(plain(&file.name))
                    .annotation(marked),
            ),
            _ => group.element(
                Origin::path(plain(&file.name))
                    .line(number)
                    .char_column(found.column.unwrap_or(1)),
            ),
        };
    }
    group = group.elements(
        found
            .help
            .iter()
            .map(|help| Level::HELP.message(plain(help))),
    );
    let fixes = found
        .fixes
        .iter()
        .flatten()
        .map(|fix| Level::HELP.with_name("fix").message(plain(&fix.title)));
    Renderer::styled().render(&[group.elements(fixes)]) + "\n\n"
}

/// `config` is for the diagnostics that say that they are in it.
pub fn diagnostics(all: &[Diagnostic], own: &[File], config: &[File]) -> String {
    all.iter()
        .map(|found| diagnostic(found, if found.file.is_some() { config } else { own }))
        .collect()
}
