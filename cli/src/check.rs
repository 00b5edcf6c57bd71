//! `slotwise check`.

use crate::args::{Check, Inputs, Output};
use crate::files::File;
use crate::inputs::Loaded;
use crate::{Outcome, diagnostics, fix, print};
use anyhow::Result;
use serde::Serialize;
use slotwise_policy::repair::Allowed;
use slotwise_policy::{CheckOptions, FileKind, Report, Severity, Site, Verdict};
use std::collections::BTreeSet;

const BLOCKERS_SHOWN: usize = 12;

#[derive(Serialize)]
struct Named {
    file: String,
    #[serde(flatten)]
    report: Report,
}

pub async fn run(inputs: &Inputs, flags: &Check, output: Output) -> Outcome {
    let files = flags
        .files
        .iter()
        .map(|path| File::read(path))
        .collect::<Result<Vec<_>>>()?;
    let Loaded {
        site,
        config,
        mut diagnostics,
    } = inputs.load().await?;
    // A remark on a line of the config is for `slotwise check master.yaml` to make.
    diagnostics.retain(|found| found.severity == Severity::Error || found.line.is_none());
    diagnostics::warn(&diagnostics, &config);

    let options = CheckOptions {
        kind: flags.kind.as_deref().and_then(FileKind::named),
        manager: flags.manager.clone(),
    };
    let is_stdout_taken = flags.diff || (flags.fix && files.iter().any(File::is_stdin));
    let mut checker = Checker {
        site,
        config,
        options,
        flags,
        output,
        is_stdout_taken,
    };
    let reports = files
        .into_iter()
        .map(|file| checker.file(file))
        .collect::<Result<Vec<_>>>()?;

    match (output, reports.as_slice()) {
        (Output::Table, all) => checker.answer(&unchecked_lines(all))?,
        (Output::Json, [only]) => checker.answer(&print::json(&only.report)?)?,
        (Output::Json, several) => checker.answer(&print::json(&several)?)?,
    }
    let fails = |named: &Named| matches!(named.report.verdict, Verdict::Invalid | Verdict::Never);
    Ok(!reports.iter().any(fails))
}

struct Checker<'a> {
    site: Site,
    config: Vec<File>,
    options: CheckOptions,
    flags: &'a Check,
    output: Output,
    /// By a diff, or by a fixed text.
    is_stdout_taken: bool,
}

impl Checker<'_> {
    /// The report is on the file as this run leaves it.
    fn file(&mut self, mut file: File) -> Result<Named> {
        let allowed = if self.flags.unsafe_fixes {
            Allowed::Unsafe
        } else {
            Allowed::Safe
        };
        let mut fixes_applied = 0;
        let report = if self.flags.diff {
            let repaired = fix::plan(&mut self.site, &file, &self.options, allowed)?;
            print::out(&fix::diff(&file, &repaired.text))?;
            self.remark(&fix::list(&file, &repaired.applied, "would fix"))?;
            self.site.check(&file.text, &self.options)
        } else if self.flags.fix {
            let repaired = fix::plan(&mut self.site, &file, &self.options, allowed)?;
            fix::write(&mut file, repaired.text)?;
            self.remark(&fix::list(&file, &repaired.applied, "fixed"))?;
            fixes_applied = repaired.applied.len();
            repaired.report
        } else {
            self.site.check(&file.text, &self.options)
        };
        if self.output == Output::Table {
            let own = std::slice::from_ref(&file);
            let found = diagnostics::render(&report.diagnostics, own, &self.config);
            let verdict = verdict_line(&file, &report, fixes_applied);
            self.answer(&(found + &verdict + &condition_lines(&report)))?;
        }
        Ok(Named {
            file: file.name,
            report,
        })
    }

    fn answer(&self, text: &str) -> Result<()> {
        if self.is_stdout_taken {
            print::aside(text)
        } else {
            print::out(text)
        }
    }

    /// Text that goes with the answer, but must stay out of JSON.
    fn remark(&self, text: &str) -> Result<()> {
        match self.output {
            Output::Table => self.answer(text),
            Output::Json => print::aside(text),
        }
    }
}

fn verdict_line(file: &File, report: &Report, fixes_applied: usize) -> String {
    let headline = report.headline().to_lowercase();
    let stop = if headline.ends_with('…') { "" } else { "." };
    let mut line = format!("{}: {headline}{stop} {}", file.name, report.summary);
    if fixes_applied > 0 {
        line += &format!(" Fixes applied: {fixes_applied}.");
    }
    print::plain(&line) + "\n"
}

/// What the verdict takes on trust, and the pods that are in the way.
fn condition_lines(report: &Report) -> String {
    let mut lines = Vec::new();
    for assumption in &report.assumes {
        lines.push(format!("on trust: {}", assumption.message));
    }
    let heading = report.blockers_heading().to_lowercase();
    for blocker in report.blockers.iter().take(BLOCKERS_SHOWN) {
        lines.push(format!("{heading}: {blocker}"));
    }
    if let left_out @ 1.. = report.blockers.len().saturating_sub(BLOCKERS_SHOWN) {
        lines.push(format!(
            "{heading}: {left_out} more, which --output json lists"
        ));
    }
    let indented = |line: &String| format!("  {}\n", print::plain(line));
    lines.iter().map(indented).collect()
}

/// Each sentence once, however many files it holds for.
fn unchecked_lines(reports: &[Named]) -> String {
    let sentences: BTreeSet<&str> = reports
        .iter()
        .filter_map(|named| named.report.unchecked.as_deref())
        .collect();
    let line = |sentence| format!("note: {}\n", print::plain(sentence));
    sentences.into_iter().map(line).collect()
}
