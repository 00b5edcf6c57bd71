//! Reports as JUnit XML, with a test case for each file.

use super::{Checked, notes, text};
use crate::args::FailOn;
use crate::files::File;
use crate::print;
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

pub fn render(all: &[Checked], config: &[File], fail_on: FailOn) -> Result<String> {
    let mut suite = TestSuite::new("slotwise check");
    suite.add_test_cases(all.iter().map(|each| case(each, config, fail_on)));
    let mut report = Report::new("slotwise");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}

fn case(checked: &Checked, config: &[File], fail_on: FailOn) -> TestCase {
    let report = &checked.report;
    let summary = print::plain(&report.summary);
    let mut status = match (checked.is_skipped, fail_on.fails(report)) {
        (true, _) => TestCaseStatus::skipped(),
        (_, true) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::success(),
    };
    let line = |note: notes::Note<'_>| {
        let line = note.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!(
            "{}{line}: {}: {}\n",
            print::plain(note.file),
            note.code,
            note.message
        )
    };
    let notes = notes::of(std::slice::from_ref(checked), config, fail_on);
    status
        .set_message(summary.as_str())
        .set_type(report.verdict.name())
        .set_description(notes.into_iter().map(line).collect::<String>());
    let mut case = TestCase::new(print::plain(&checked.file.name), status);
    case.set_classname("slotwise")
        .set_system_out(format!("{summary}\n{}", text::document_lines(report)));
    case
}
