//! `slotwise check`.

use crate::args::{Check, Inputs, Output};
use crate::inputs::{File, Loaded, is_stdin};
use crate::{Outcome, print};
use anyhow::Context;
use serde::Serialize;
use slotwise_policy::{CheckOptions, Diagnostic, FileKind, Report, Severity, Site, Verdict};
use std::io::Write;

/// These fixes change what the task asks for, which is its owner's decision.
const DECISIONS: [&str; 6] = [
    "request-too-large",
    "not-enough-nodes",
    "slots-per-pod",
    "untolerated-taint",
    "no-matching-node",
    "missing-default-pool",
];

#[derive(Serialize)]
struct Named {
    file: String,
    #[serde(flatten)]
    report: Report,
}

/// Applies evident fixes one at a time, since each can move or remove the others.
fn repair(site: &mut Site, text: &mut String, options: &CheckOptions) -> usize {
    let evident = |found: &Diagnostic| {
        found.severity != Severity::Info
            && !DECISIONS.contains(&found.code.as_str())
            && found.fixes.as_ref().is_some_and(|fixes| fixes.len() == 1)
    };
    let mut seen = vec![text.clone()];
    while seen.len() <= 200 {
        let report = site.check(text, options);
        let mut results = report
            .diagnostics
            .iter()
            .filter(|found| evident(found))
            .flat_map(|found| found.fixes.iter().flatten())
            .map(|fix| fix.apply(text));
        let Some(next) = results.find(|next| !seen.contains(next)) else {
            break;
        };
        seen.push(next.clone());
        *text = next;
    }
    seen.len() - 1
}

pub async fn run(inputs: &Inputs, check: &Check, output: Output) -> Outcome {
    let files = check
        .files
        .iter()
        .map(|path| File::read(path))
        .collect::<anyhow::Result<Vec<_>>>()?;
    let Loaded {
        mut site,
        config,
        mut diagnostics,
    } = inputs.load().await?;
    diagnostics.retain(|found| found.severity == Severity::Error || found.line.is_none());
    anstream::eprint!("{}", print::diagnostics(&diagnostics, &config, &[]));
    let mut options = CheckOptions::default();
    (options.kind, options.manager) = (
        check.kind.as_deref().and_then(FileKind::named),
        check.manager.clone(),
    );

    let (mut reports, mut text) = (Vec::new(), String::new());
    for (path, mut file) in check.files.iter().zip(files) {
        let fixed = if check.fix {
            repair(&mut site, &mut file.text, &options)
        } else {
            0
        };
        if check.fix && is_stdin(path) {
            std::io::stdout().write_all(file.text.as_bytes())?;
        } else if fixed > 0 {
            std::fs::write(path, &file.text)
                .with_context(|| format!("cannot write {}", file.name))?;
        }
        let report = site.check(&file.text, &options);
        text += &print::diagnostics(&report.diagnostics, std::slice::from_ref(&file), &config);
        let applied = if fixed > 0 {
            format!(" Fixes applied: {fixed}.")
        } else {
            String::new()
        };
        let verdict = format!("{:?}", report.verdict).to_lowercase();
        text += &(print::plain(&format!(
            "{}: {verdict}. {}{applied}",
            file.name, report.summary
        )) + "\n");
        reports.push(Named {
            file: file.name,
            report,
        });
    }
    let text = match (output, reports.as_slice()) {
        (Output::Table, _) => text,
        (Output::Json, [only]) => print::json(&only.report)?,
        (Output::Json, several) => print::json(&several)?,
    };
    if check.fix && check.files.iter().any(|path| is_stdin(path)) {
        anstream::eprint!("{text}");
    } else {
        print::out(&text)?;
    }
    Ok(reports
        .iter()
        .all(|named| !matches!(named.report.verdict, Verdict::Invalid | Verdict::Never)))
}
