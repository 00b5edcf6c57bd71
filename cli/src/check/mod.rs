//! `slotwise check`.

mod annotations;
mod exclude;
mod github;
mod junit;
mod overview;
mod owners;
mod paths;
mod render;
mod sarif;
pub mod text;

use crate::args::{Check, FailOn, Inputs, Output};
use crate::inputs::Loaded;
use crate::policy::Policy;
use crate::{Outcome, fix, print};
use anyhow::{Result, ensure};
use paths::{InputFile, Skip, Treatment};
use serde::Serialize;
use slotwise_policy::redact::Redactor;
use slotwise_policy::repair::Allowed;
use slotwise_policy::{
    CheckOptions, FileKind, NotChecked, Report, Severity, Skipped, Verdict, ask,
};
use std::path::Path;

/// A file, with any fixes of this run applied, and its report.
struct Checked {
    input: InputFile,
    report: Report,
}

impl Checked {
    fn is_skipped(&self) -> bool {
        matches!(self.input.treatment, Treatment::Skipped(_))
    }

    fn is_named_but_not_checked(&self) -> bool {
        self.input.is_named && self.report.not_checked.is_some()
    }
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
    let (files, unread) = paths::read(
        flags,
        inputs.namespace.as_deref().filter(|it| !it.is_empty()),
    )?;
    let mut loaded = inputs.load_for(Some(flags)).await?;
    loaded.warn_of_load_problems();
    let Loaded { site, config, .. } = loaded;

    let namespace = inputs.namespace_for(site.managers(), flags.manager.as_deref())?;
    let mut checker = Checker {
        config: Redactor::new(site.config()),
        site: Policy::of(site, inputs)?,
        options: CheckOptions {
            kind: flags.kind.as_deref().and_then(FileKind::named),
            manager: flags.manager.clone(),
            namespace,
            template: flags.template.clone(),
            workspace: flags.workspace.clone(),
            moves: flags.moves,
            fragment: false,
        },
        flags,
        output,
        is_stdout_taken: flags.diff
            || (flags.fix && files.iter().any(|input| input.file.is_stdin())),
    };
    let prepared = files.into_iter().map(|input| checker.prepare(input));
    let mut all = prepared.collect::<Result<Vec<_>>>()?;
    checker.check_all(&mut all)?;

    let annotations = || annotations::collect(&all, &config, flags.fail_on);
    let answer = match output {
        Output::Table | Output::Wide | Output::Markdown => {
            let mut notes = text::unchecked_notes(&all);
            if !notes.is_empty() && !print::is_verbose() && !lacks_objects(&mut checker.site)? {
                notes.clear();
            }
            print::sections(&[text::render(&all, &config, flags.fail_on), notes])
        }
        Output::Json | Output::Yaml => data(&all, flags, output)?,
        Output::Sarif => sarif::render(&annotations())?,
        Output::Github => github::render(&annotations()),
        Output::Junit => junit::render(&all, &config, flags.fail_on)?,
    };
    checker.print_answer(&answer)?;
    for checked in &all {
        if let Some(hint) = kustomize_hint(&checked.input) {
            print::message(&hint);
        }
    }
    let failed = if flags.render || !flags.kustomize.is_empty() {
        "read or rendered"
    } else {
        "read"
    };
    ensure!(
        unread == 0,
        "{} could not be {failed}",
        print::count(unread, "file")
    );
    let not_checked = all.iter().filter(|it| it.is_named_but_not_checked());
    let names: Vec<&String> = not_checked.map(|it| &it.input.file.name).collect();
    ensure!(
        names.is_empty(),
        "could not check {}",
        print::short_list(&names, 3)
    );
    Ok(!all
        .iter()
        .any(|checked| flags.fail_on.fails(&checked.report)))
}

/// A kustomization that is named as a file is read as a manifest, and says nothing about what is applied.
fn kustomize_hint(input: &InputFile) -> Option<String> {
    let path = Path::new(&input.file.name);
    if !input.is_named || input.treatment != Treatment::Whole || !owners::is_kustomization(path) {
        return None;
    }
    let directory = path.parent().filter(|it| !it.as_os_str().is_empty());
    Some(format!(
        "{} is a kustomization. Use `-k {}` to check what is applied.",
        path.display(),
        directory.unwrap_or(Path::new(".")).display()
    ))
}

/// Whether a cluster lacks a kind of object, such as ResourceQuotas, that could change a verdict.
/// Only then can the reader act on the note about what was not checked.
fn lacks_objects(site: &mut Policy) -> Result<bool> {
    let diagnostics = site.pools()?.diagnostics;
    Ok(diagnostics.iter().any(|found| found.code == "not-loaded"))
}

/// Renders one report for a single file argument, and otherwise an array. A directory gives an array
/// even if it holds one file, so that a script always gets the same shape.
fn data(all: &[Checked], flags: &Check, output: Output) -> Result<String> {
    let paths = || flags.paths.iter().chain(&flags.filename);
    if let [only] = all
        && paths().count() + flags.kustomize.len() == 1
        && !paths().any(|path| path.is_dir())
    {
        return print::data(&only.report, output);
    }
    let named = all.iter().map(|checked| FileReport {
        file: &checked.input.file.name,
        report: &checked.report,
    });
    print::data(&named.collect::<Vec<_>>(), output)
}

struct Checker<'a> {
    site: Policy,
    config: Redactor,
    options: CheckOptions,
    flags: &'a Check,
    output: Output,
    /// True if standard output carries a diff or a fixed file, so the report goes to standard error.
    is_stdout_taken: bool,
}

impl Checker<'_> {
    fn options_for(&self, treatment: &Treatment) -> CheckOptions {
        CheckOptions {
            fragment: *treatment == Treatment::Fragment,
            ..self.options.clone()
        }
    }

    /// Applies the file's fixes for `--fix`, or prints them for `--diff`.
    fn prepare(&mut self, mut input: InputFile) -> Result<Checked> {
        if let Treatment::Skipped(why) = input.treatment {
            let report = skipped_report(&input.file.name, why);
            return Ok(Checked { input, report });
        }
        let allowed = if self.flags.unsafe_fixes {
            Allowed::Unsafe
        } else {
            Allowed::Safe
        };
        if self.flags.diff || self.flags.fix {
            let (options, file) = (self.options_for(&input.treatment), &mut input.file);
            let repaired = fix::compute(&mut self.site, file, &options, allowed)?;
            if self.flags.diff {
                print::out(&fix::diff(file, &repaired.text))?;
                self.print_fix_list(&fix::list(file, &repaired.applied, "would fix"))?;
            } else {
                fix::write(file, repaired.text)?;
                self.print_fix_list(&fix::list(file, &repaired.applied, "fixed"))?;
            }
        }
        let report = Report::default();
        Ok(Checked { input, report })
    }

    fn check_all(&mut self, all: &mut [Checked]) -> Result<()> {
        let (mut fragments, mut whole): (Vec<_>, Vec<_>) = all
            .iter_mut()
            .filter(|checked| !checked.is_skipped())
            .partition(|checked| checked.input.treatment == Treatment::Fragment);
        let group_size = if self.flags.together { usize::MAX } else { 1 };
        // A fragment is not applied as it is written, so it shares nothing with other files.
        for group in whole.chunks_mut(group_size).chain(fragments.chunks_mut(1)) {
            let Some(first) = group.first() else { continue };
            let options = self.options_for(&first.input.treatment);
            let texts = group
                .iter()
                .map(|checked| checked.input.file.text.clone())
                .collect();
            let reports = self.site.ask(ask::CheckFiles { texts, options })?;
            for (checked, report) in group.iter_mut().zip(reports) {
                checked.report = report;
                let redactor = &checked.input.file.redactor;
                redactor.report(&mut checked.report, &self.config);
            }
        }
        Ok(())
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

fn skipped_report(name: &str, why: Skip) -> Report {
    Report {
        summary: why.reason().to_owned(),
        not_checked: (why == Skip::Unknown).then_some(NotChecked::UnknownFile),
        skipped: vec![Skipped {
            kind: "file".to_owned(),
            name: name.to_owned(),
            source_file: None,
            line: None,
            reason: why.reason().to_owned(),
        }],
        ..Report::default()
    }
}
