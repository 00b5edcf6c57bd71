//! Reports as a flat list of remarks on lines, which is what CI systems show.

use super::Checked;
use crate::args::FailOn;
use crate::diagnostics;
use crate::files::File;
use crate::print::plain;
use slotwise_policy::{Diagnostic, Severity, Verdict};

pub struct Note<'a> {
    pub file: &'a str,
    pub line: Option<usize>,
    /// Its first column, its last line, and the column after its end.
    pub extent: Option<(usize, usize, usize)>,
    pub severity: Severity,
    /// A diagnostic's, or `verdict-` and a verdict.
    pub code: String,
    /// On one line.
    pub message: String,
}

/// Each error and warning, and each verdict that is not a plain `fits`. Whatever fails the run is an error.
pub fn of<'a>(all: &'a [Checked], config: &'a [File], fail_on: FailOn) -> Vec<Note<'a>> {
    let mut notes = Vec::new();
    for checked in all.iter().filter(|each| !each.is_skipped) {
        let found = checked.report.diagnostics.iter();
        let problems = found.filter(|found| found.severity != Severity::Info);
        notes.extend(problems.map(|found| of_diagnostic(found, &checked.file, config, fail_on)));
        notes.extend(of_verdicts(checked, fail_on));
    }
    notes
}

fn of_diagnostic<'a>(
    found: &Diagnostic,
    own: &'a File,
    config: &'a [File],
    fail_on: FailOn,
) -> Note<'a> {
    let place = match found.file {
        Some(_) => found
            .line
            .and_then(|line| diagnostics::locate(line, config)),
        None => found.line.map(|line| (own.name.as_str(), line)),
    };
    let extent = || {
        let lines = found.end_line?.checked_sub(found.line?)?;
        Some((found.column?, place?.1 + lines, found.end_column?))
    };
    let help = found.help.as_deref().unwrap_or_default();
    Note {
        file: place.map_or(&own.name, |(file, _)| file),
        line: place.map(|(_, line)| line),
        extent: extent(),
        severity: match fail_on {
            FailOn::Warning => Severity::Error,
            _ => found.severity,
        },
        code: found.code.clone(),
        message: plain(format!("{} {help}", found.message).trim_end()),
    }
}

fn of_verdicts(Checked { file, report, .. }: &Checked, fail_on: FailOn) -> Vec<Note<'_>> {
    let note = |verdict: Verdict, line, message: &str| Note {
        file: &file.name,
        line,
        extent: None,
        severity: match verdict {
            _ if fail_on.includes(verdict) => Severity::Error,
            Verdict::Waits | Verdict::Never => Severity::Warning,
            _ => Severity::Info,
        },
        code: format!("verdict-{}", verdict.name()),
        message: plain(message),
    };
    // An invalid one has its errors.
    let rows = report
        .workloads
        .iter()
        .filter(|row| matches!(row.verdict, Verdict::Waits | Verdict::Never));
    let of_rows = rows.clone().map(|row| {
        note(
            row.verdict,
            row.line,
            &format!("{} {}: {}", row.kind, row.name, row.summary),
        )
    });
    let mut notes: Vec<Note<'_>> = of_rows.collect();
    let is_plain = report.verdict == Verdict::Fits && report.assumes.is_empty();
    let is_told =
        report.verdict == Verdict::Invalid || rows.clone().any(|row| row.verdict == report.verdict);
    if !is_plain && !is_told {
        notes.push(note(report.verdict, None, &report.summary));
    }
    notes
}
