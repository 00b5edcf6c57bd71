//! `slotwise check`.

mod annotations;
mod github;
mod junit;
mod paths;
mod sarif;
pub mod text;

use crate::args::{Check, FailOn, Inputs, Output};
use crate::files::File;
use crate::inputs::Loaded;
use crate::{Outcome, fix, print};
use anyhow::{Result, ensure};
use paths::InputFile;
use serde::Serialize;
use slotwise_policy::redact::Redactor;
use slotwise_policy::repair::Allowed;
use slotwise_policy::{CheckOptions, FileKind, Report, Severity, Site, Skipped, Verdict};

const SKIP_REASON: &str = "The file is not a task config, a manifest or a pool config.";

/// A file, with any fixes of this run applied, and its report.
struct Checked {
    file: File,
    report: Report,
    is_skipped: bool,
}

#[derive(Serialize)]
struct FileReport<'a> {
    file: &'a str,
    #[serde(flatten)]
    report: &'a Report,
}

impl FailOn {
    fn includes(self, verdict: Verdict) -> bool {
        let best_failing = match self {
            FailOn::Invalid => Verdict::Invalid,
            FailOn::Never => Verdict::Never,
            FailOn::Waits | FailOn::Warning => Verdict::Waits,
        };
        verdict >= best_failing
    }

    fn fails(self, report: &Report) -> bool {
        let has_warning = report
            .diagnostics
            .iter()
            .any(|found| found.severity == Severity::Warning);
        self.includes(report.verdict) || (matches!(self, FailOn::Warning) && has_warning)
    }
}

pub async fn run(inputs: &Inputs, flags: &Check, output: Output) -> Outcome {
    let (files, unread) = paths::read(flags)?;
    let mut loaded = inputs.load_for(Some(flags)).await?;
    loaded.warn_of_load_problems();
    let Loaded { site, config, .. } = loaded;

    let namespace = inputs.namespace_for(&site, flags.manager.as_deref())?;
    let mut checker = Checker {
        site,
        options: CheckOptions {
            kind: flags.kind.as_deref().and_then(FileKind::named),
            manager: flags.manager.clone(),
            namespace,
            template: flags.template.clone(),
            workspace: flags.workspace.clone(),
            moves: flags.moves,
        },
        flags,
        output,
        is_stdout_taken: flags.diff
            || (flags.fix && files.iter().any(|input| input.file.is_stdin())),
    };
    let prepared = files.into_iter().map(|input| checker.prepare(input));
    let mut all = prepared.collect::<Result<Vec<_>>>()?;
    checker.check_all(&mut all);

    let annotations = || annotations::collect(&all, &config, flags.fail_on);
    let answer = match output {
        Output::Table | Output::Wide => {
            let mut notes = text::unchecked_notes(&all);
            if !notes.is_empty() && !print::is_verbose() && !lacks_objects(&mut checker.site) {
                notes.clear();
            }
            print::sections(&[text::render(&all, &config), notes])
        }
        Output::Json | Output::Yaml => data(&all, flags, output)?,
        Output::Sarif => sarif::render(&annotations())?,
        Output::Github => github::render(&annotations()),
        Output::Junit => junit::render(&all, &config, flags.fail_on)?,
    };
    checker.print_answer(&answer)?;
    ensure!(
        unread == 0,
        "{} could not be read",
        print::count(unread, "file")
    );
    Ok(!all
        .iter()
        .any(|checked| flags.fail_on.fails(&checked.report)))
}

/// Whether a cluster lacks a kind of object, such as ResourceQuotas, that could change a verdict.
/// Only then can the reader act on the note about what was not checked.
fn lacks_objects(site: &mut Site) -> bool {
    let diagnostics = site.pools().diagnostics;
    diagnostics.iter().any(|found| found.code == "not-loaded")
}

/// Renders one report for a single file argument, and otherwise an array. A directory gives an array
/// even if it holds one file, so that a script always gets the same shape.
fn data(all: &[Checked], flags: &Check, output: Output) -> Result<String> {
    if let ([only], [path]) = (all, flags.paths.as_slice())
        && !path.is_dir()
    {
        return print::data(&only.report, output);
    }
    let named = all.iter().map(|checked| FileReport {
        file: &checked.file.name,
        report: &checked.report,
    });
    print::data(&named.collect::<Vec<_>>(), output)
}

struct Checker<'a> {
    site: Site,
    options: CheckOptions,
    flags: &'a Check,
    output: Output,
    /// True if standard output carries a diff or a fixed file, so the report goes to standard error.
    is_stdout_taken: bool,
}

impl Checker<'_> {
    /// Applies the file's fixes for `--fix`, or prints them for `--diff`.
    fn prepare(
        &mut self,
        InputFile {
            mut file,
            is_skipped,
        }: InputFile,
    ) -> Result<Checked> {
        let allowed = if self.flags.unsafe_fixes {
            Allowed::Unsafe
        } else {
            Allowed::Safe
        };
        if !is_skipped && (self.flags.diff || self.flags.fix) {
            let repaired = fix::compute(&mut self.site, &file, &self.options, allowed)?;
            if self.flags.diff {
                print::out(&fix::diff(&file, &repaired.text))?;
                self.print_fix_list(&fix::list(&file, &repaired.applied, "would fix"))?;
            } else {
                fix::write(&mut file, repaired.text)?;
                self.print_fix_list(&fix::list(&file, &repaired.applied, "fixed"))?;
            }
        }
        let report = if is_skipped {
            skipped_report(&file)
        } else {
            Report::default()
        };
        Ok(Checked {
            file,
            report,
            is_skipped,
        })
    }

    fn check_all(&mut self, all: &mut [Checked]) {
        let mut to_check: Vec<&mut Checked> = all
            .iter_mut()
            .filter(|checked| !checked.is_skipped)
            .collect();
        let config = Redactor::new(self.site.config());
        let group_size = if self.flags.together { usize::MAX } else { 1 };
        for group in to_check.chunks_mut(group_size) {
            let texts: Vec<&str> = group
                .iter()
                .map(|checked| checked.file.text.as_str())
                .collect();
            let reports = self.site.check_together(&texts, &self.options);
            for (checked, report) in group.iter_mut().zip(reports) {
                checked.report = report;
                checked.file.redactor.report(&mut checked.report, &config);
            }
        }
    }

    fn print_answer(&self, text: &str) -> Result<()> {
        if self.is_stdout_taken {
            print::err(text)
        } else {
            print::out(text)
        }
    }

    /// Prints the list with the answer, unless the answer is in a format that a program reads.
    fn print_fix_list(&self, text: &str) -> Result<()> {
        match self.output {
            Output::Table | Output::Wide => self.print_answer(text),
            _ => print::err(text),
        }
    }
}

fn skipped_report(file: &File) -> Report {
    Report {
        summary: SKIP_REASON.to_owned(),
        skipped: vec![Skipped {
            kind: "file".to_owned(),
            name: file.name.clone(),
            source_file: None,
            line: None,
            reason: SKIP_REASON.to_owned(),
        }],
        ..Report::default()
    }
}
