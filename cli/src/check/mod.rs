//! `slotwise check`.

mod github;
mod junit;
mod notes;
mod paths;
mod sarif;
pub mod text;

use crate::args::{Check, FailOn, Inputs, Output};
use crate::files::File;
use crate::inputs::Loaded;
use crate::{Outcome, fix, print};
use anyhow::{Result, ensure};
use paths::Found;
use serde::Serialize;
use slotwise_policy::repair::Allowed;
use slotwise_policy::{CheckOptions, FileKind, Report, Severity, Site, Skipped, Verdict};

const NOT_OURS: &str = "It is no task, manifest or pool config.";

/// A file as this run leaves it, and its report.
struct Checked {
    file: File,
    report: Report,
    fixes_applied: usize,
    is_skipped: bool,
}

#[derive(Serialize)]
struct Named<'a> {
    file: &'a str,
    #[serde(flatten)]
    report: &'a Report,
}

impl FailOn {
    fn includes(self, verdict: Verdict) -> bool {
        verdict
            >= match self {
                FailOn::Invalid => Verdict::Invalid,
                FailOn::Never => Verdict::Never,
                FailOn::Waits | FailOn::Warning => Verdict::Waits,
            }
    }

    fn fails(self, report: &Report) -> bool {
        let warns = report
            .diagnostics
            .iter()
            .any(|found| found.severity == Severity::Warning);
        self.includes(report.verdict) || (matches!(self, FailOn::Warning) && warns)
    }
}

pub async fn run(inputs: &Inputs, flags: &Check, output: Output) -> Outcome {
    let (found, unread) = paths::read(flags)?;
    let mut loaded = inputs.load_for(Some(flags)).await?;
    loaded.warn_of_faults();
    let Loaded { site, config, .. } = loaded;

    let mut checker = Checker {
        site,
        options: CheckOptions {
            kind: flags.kind.as_deref().and_then(FileKind::named),
            manager: flags.manager.clone(),
            template: flags.template.clone(),
            workspace: flags.workspace.clone(),
            moves: flags.moves,
        },
        flags,
        output,
        is_stdout_taken: flags.diff || (flags.fix && found.iter().any(|each| each.file.is_stdin())),
    };
    let prepared = found.into_iter().map(|each| checker.prepare(each));
    let mut all = prepared.collect::<Result<Vec<_>>>()?;
    checker.judge(&mut all);

    let notes = || notes::of(&all, &config, flags.fail_on);
    checker.answer(&match output {
        Output::Table => text::render(&all, &config),
        Output::Json => json(&all, flags)?,
        Output::Sarif => sarif::render(&notes())?,
        Output::Github => github::render(&notes()),
        Output::Junit => junit::render(&all, &config, flags.fail_on)?,
    })?;
    ensure!(unread == 0, "{unread} of the files could not be read");
    Ok(!all.iter().any(|each| flags.fail_on.fails(&each.report)))
}

/// The shape goes by the arguments, and not by what a directory holds.
fn json(all: &[Checked], flags: &Check) -> Result<String> {
    if let ([only], [path]) = (all, flags.paths.as_slice())
        && !path.is_dir()
    {
        return print::json(&only.report);
    }
    let named = all.iter().map(|each| Named {
        file: &each.file.name,
        report: &each.report,
    });
    print::json(&named.collect::<Vec<_>>())
}

struct Checker<'a> {
    site: Site,
    options: CheckOptions,
    flags: &'a Check,
    output: Output,
    /// By a diff, or by a fixed text.
    is_stdout_taken: bool,
}

impl Checker<'_> {
    /// Applies its fixes, or prints them, as the flags say.
    fn prepare(
        &mut self,
        Found {
            mut file,
            is_skipped,
        }: Found,
    ) -> Result<Checked> {
        let allowed = if self.flags.unsafe_fixes {
            Allowed::Unsafe
        } else {
            Allowed::Safe
        };
        let mut fixes_applied = 0;
        if !is_skipped && (self.flags.diff || self.flags.fix) {
            let repaired = fix::plan(&mut self.site, &file, &self.options, allowed)?;
            if self.flags.diff {
                print::out(&fix::diff(&file, &repaired.text))?;
                self.remark(&fix::list(&file, &repaired.applied, "would fix"))?;
            } else {
                fix::write(&mut file, repaired.text)?;
                self.remark(&fix::list(&file, &repaired.applied, "fixed"))?;
                fixes_applied = repaired.applied.len();
            }
        }
        let report = if is_skipped {
            skipped(&file)
        } else {
            Report::default()
        };
        Ok(Checked {
            file,
            report,
            fixes_applied,
            is_skipped,
        })
    }

    fn judge(&mut self, all: &mut [Checked]) {
        let mut judged: Vec<&mut Checked> =
            all.iter_mut().filter(|each| !each.is_skipped).collect();
        let at_once = if self.flags.together { usize::MAX } else { 1 };
        for group in judged.chunks_mut(at_once) {
            let texts: Vec<&str> = group.iter().map(|each| each.file.text.as_str()).collect();
            let reports = self.site.check_together(&texts, &self.options);
            for (each, report) in group.iter_mut().zip(reports) {
                each.report = report;
            }
        }
    }

    fn answer(&self, text: &str) -> Result<()> {
        if self.is_stdout_taken {
            print::aside(text)
        } else {
            print::out(text)
        }
    }

    /// Text that goes with the answer, but must stay out of what a program reads.
    fn remark(&self, text: &str) -> Result<()> {
        match self.output {
            Output::Table => self.answer(text),
            _ => print::aside(text),
        }
    }
}

fn skipped(file: &File) -> Report {
    Report {
        summary: NOT_OURS.to_owned(),
        skipped: vec![Skipped {
            kind: "file".to_owned(),
            name: file.name.clone(),
            line: None,
            reason: NOT_OURS.to_owned(),
        }],
        ..Report::default()
    }
}
