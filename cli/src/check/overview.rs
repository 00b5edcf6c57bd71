//! The lines that open the answer about several files, and the choice of the files to list below them.

use super::Checked;
use super::paths::{Skip, Treatment};
use crate::args::FailOn;
use crate::print::{self, count};
use crate::wrap::paragraph;
use slotwise_policy::{Severity, Verdict};

/// Files that pass are listed only while they are this few.
const PASSING_FILES_SHOWN: usize = 3;

pub struct Overview<'a> {
    pub text: String,
    pub listed: Vec<&'a Checked>,
}

/// How much a file's result matters to the reader.
#[derive(Clone, Copy, PartialEq)]
enum Interest {
    AlwaysListed,
    HasWarning,
    WasPlaced,
    OnlyCounted,
}

fn interest(checked: &Checked, fail_on: FailOn) -> Interest {
    let Checked { input, report } = checked;
    let mut diagnostics = report.diagnostics.iter();
    if print::is_verbose() {
        Interest::AlwaysListed
    } else if checked.is_skipped() {
        Interest::OnlyCounted
    } else if input.is_named
        || fail_on.fails(report)
        || report.verdict >= Verdict::Waits
        || report.not_checked.is_some()
    {
        Interest::AlwaysListed
    } else if diagnostics.any(|found| found.severity == Severity::Warning) {
        Interest::HasWarning
    } else if report.verdict == Verdict::Fits || !report.assumes.is_empty() {
        Interest::WasPlaced
    } else {
        Interest::OnlyCounted
    }
}

impl<'a> Overview<'a> {
    pub fn of(all: &'a [Checked], fail_on: FailOn) -> Overview<'a> {
        let interests: Vec<Interest> = all.iter().map(|it| interest(it, fail_on)).collect();
        let files_with = |wanted| interests.iter().filter(|it| **it == wanted).count();
        let (warned, passing) = (
            files_with(Interest::HasWarning),
            files_with(Interest::WasPlaced),
        );
        let (mut listed, mut with_warnings, mut with_assumptions) = (Vec::new(), 0, 0);
        for (checked, &interest) in all.iter().zip(&interests) {
            let is_listed = match interest {
                Interest::AlwaysListed => true,
                Interest::HasWarning => warned <= PASSING_FILES_SHOWN,
                Interest::WasPlaced => warned + passing <= PASSING_FILES_SHOWN,
                Interest::OnlyCounted => false,
            };
            if is_listed {
                listed.push(checked);
            } else {
                with_warnings += usize::from(interest == Interest::HasWarning);
                with_assumptions += usize::from(!checked.report.assumes.is_empty());
            }
        }

        let mut text = String::new();
        if all.len() > 1 || listed.is_empty() {
            text += &verdict_counts(all);
            text += &skipped(all);
            text += &unrendered(all);
        }
        let unlisted = counts(&[
            (with_warnings, "file", " with warnings"),
            (with_assumptions, "file", " with assumptions"),
        ]);
        if !unlisted.is_empty() {
            text += &paragraph(&format!("Use `--verbose` to see {unlisted}."));
        }
        Overview { text, listed }
    }
}

/// Counts the files by verdict, worst first, as in "Verdicts for 3 files: 1 never, 2 fits."
fn verdict_counts(all: &[Checked]) -> String {
    let label = |checked: &Checked| match checked.report.verdict {
        _ if checked.is_skipped() => "skipped",
        Verdict::Valid if checked.report.not_checked.is_some() => "not checked",
        verdict => verdict.name(),
    };
    let verdicts = [
        Verdict::Invalid,
        Verdict::Never,
        Verdict::Waits,
        Verdict::Valid,
        Verdict::Fits,
    ];
    let mut counts = Vec::new();
    for name in verdicts
        .map(Verdict::name)
        .into_iter()
        .chain(["not checked", "skipped"])
    {
        let files = all.iter().filter(|checked| label(checked) == name).count();
        if files > 0 {
            counts.push(format!("{files} {name}"));
        }
    }
    paragraph(&format!(
        "Verdicts for {}: {}.",
        count(all.len(), "file"),
        counts.join(", ")
    ))
}

fn files_treated_as(all: &[Checked], treatment: Treatment) -> usize {
    all.iter()
        .filter(|it| it.input.treatment == treatment)
        .count()
}

fn skipped(all: &[Checked]) -> String {
    let files = |why| files_treated_as(all, Treatment::Skipped(why));
    let kinds = counts(&[
        (files(Skip::KustomizePatch), "kustomize patch file", ""),
        (files(Skip::HelmTemplate), "Helm template", ""),
        (files(Skip::KustomizeSettings), "kustomize config", ""),
        (files(Skip::Unknown), "file", " of other tools"),
    ]);
    if kinds.is_empty() {
        return kinds;
    }
    paragraph(&format!("Skipped: {kinds}."))
}

fn unrendered(all: &[Checked]) -> String {
    let files = |treatment| files_treated_as(all, treatment);
    let is_rendered = |it: &Checked| matches!(it.input.treatment, Treatment::Rendered { .. });
    let has_rendered = all.iter().any(is_rendered);
    match files(Treatment::Fragment) {
        0 if has_rendered => String::new(),
        fragments if has_rendered => paragraph(&format!(
            "Checked only as fragments: {}, which no rendered kustomization uses.",
            count(fragments, "kustomize resource")
        )),
        0 if files(Treatment::Skipped(Skip::KustomizeSettings)) > 0 => {
            paragraph("Use `--render`, or `-k DIRECTORY`, to check what is applied.")
        }
        0 if files(Treatment::Skipped(Skip::HelmTemplate)) == 0 => String::new(),
        0 => paragraph("Use `--render` to check what the charts create."),
        fragments => paragraph(&format!(
            "Checked only as fragments: {}. Use `--render` to check what is applied.",
            count(fragments, "kustomize resource")
        )),
    }
}

/// Lists the counts that are not 0. Each has its noun, and the words after the noun.
fn counts(all: &[(usize, &str, &str)]) -> String {
    let present = all.iter().filter(|(number, ..)| *number > 0);
    let texts = present.map(|(number, noun, rest)| count(*number, noun) + rest);
    texts.collect::<Vec<_>>().join(", ")
}
