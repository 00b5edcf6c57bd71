//! Flattens reports into annotations on lines of files, which is what CI systems show.

use super::Checked;
use super::paths::Treatment;
use crate::args::FailOn;
use crate::diagnostics;
use crate::files::File;
use crate::print::plain;
use slotwise_policy::{Diagnostic, Severity, Verdict};

pub struct Annotation<'a> {
    pub file: &'a str,
    pub line: Option<usize>,
    pub extent: Option<Extent>,
    pub severity: Severity,
    /// A diagnostic's code, or `verdict-` followed by a verdict.
    pub code: String,
    /// The message, which has no line ends.
    pub message: String,
}

/// The text that an annotation covers, starting on the annotation's line.
#[derive(Clone, Copy)]
pub struct Extent {
    pub start_column: usize,
    pub end_line: usize,
    /// The column after the last character.
    pub end_column: usize,
}

/// Annotates each error, each warning, and each verdict except a `fits` without assumptions.
/// A file that was found in a directory also gets no annotation for a `valid` without assumptions.
/// Anything that fails the run has the severity of an error.
pub fn collect<'a>(all: &'a [Checked], config: &'a [File], fail_on: FailOn) -> Vec<Annotation<'a>> {
    let mut annotations = Vec::new();
    for checked in all.iter().filter(|checked| !checked.is_skipped()) {
        let first = annotations.len();
        for diagnostic in &checked.report.diagnostics {
            if diagnostic.severity != Severity::Info {
                annotations.push(for_diagnostic(
                    diagnostic,
                    &checked.input.file,
                    config,
                    fail_on,
                ));
            }
        }
        annotations.extend(for_verdicts(checked, fail_on));
        if let Treatment::Rendered { definition } = &checked.input.treatment {
            // The rendered text is in no file, so its lines would point nowhere.
            for annotation in annotations.iter_mut().skip(first) {
                if annotation.file == checked.input.file.name {
                    (annotation.file, annotation.line, annotation.extent) =
                        (definition.as_str(), None, None);
                }
            }
        }
    }
    annotations
}

fn for_diagnostic<'a>(
    diagnostic: &Diagnostic,
    checked: &'a File,
    config: &'a [File],
    fail_on: FailOn,
) -> Annotation<'a> {
    let position = match diagnostic.line {
        Some(line) if diagnostic.file.is_some() => diagnostics::locate(line, config),
        Some(line) => Some((checked.name.as_str(), line)),
        None => None,
    };
    let line = position.map(|(_, line)| line);
    Annotation {
        file: position.map_or(&checked.name, |(file, _)| file),
        line,
        extent: line.and_then(|line| extent(diagnostic, line)),
        severity: match fail_on {
            FailOn::Warning => Severity::Error,
            _ => diagnostic.severity,
        },
        code: diagnostic.code.clone(),
        message: plain(&diagnostics::message_with_help(diagnostic)),
    }
}

/// `start_line` counts in the diagnostic's own file, while the diagnostic counts in the joined files.
fn extent(diagnostic: &Diagnostic, start_line: usize) -> Option<Extent> {
    Some(Extent {
        start_column: diagnostic.column?,
        end_line: start_line + diagnostic.end_line?.checked_sub(diagnostic.line?)?,
        end_column: diagnostic.end_column?,
    })
}

fn for_verdicts(Checked { input, report }: &Checked, fail_on: FailOn) -> Vec<Annotation<'_>> {
    let annotate = |verdict: Verdict, line, message: &str| Annotation {
        file: &input.file.name,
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
    let mut annotations = Vec::new();
    // An `invalid` verdict needs no annotation, because its errors are annotated.
    let mut is_verdict_annotated = report.verdict == Verdict::Invalid;
    for workload in &report.workloads {
        if matches!(workload.verdict, Verdict::Waits | Verdict::Never) {
            annotations.push(annotate(workload.verdict, workload.line, &workload.summary));
            is_verdict_annotated |= workload.verdict == report.verdict;
        }
    }
    let is_good = match report.verdict {
        Verdict::Fits => true,
        Verdict::Valid => !input.is_named,
        _ => false,
    };
    let needs_no_notice = is_good && report.assumes.is_empty();
    if !needs_no_notice && !is_verdict_annotated {
        annotations.push(annotate(report.verdict, None, &report.summary));
    }
    annotations
}
