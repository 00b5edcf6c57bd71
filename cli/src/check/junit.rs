//! Renders reports as JUnit XML, with a test case for each file.

use super::{Checked, annotations};
use crate::args::FailOn;
use crate::files::File;
use crate::print::plain;
use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use slotwise_policy::Report;

pub fn render(all: &[Checked], config: &[File], fail_on: FailOn) -> Result<String> {
    let mut suite = TestSuite::new("slotwise check");
    suite.add_test_cases(all.iter().map(|file| test_case(file, config, fail_on)));
    let mut report = quick_junit::Report::new("slotwise");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}

fn test_case(checked: &Checked, config: &[File], fail_on: FailOn) -> TestCase {
    let report = &checked.report;
    let summary = plain(&report.summary);
    let mut status = if fail_on.fails(report) {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else if checked.is_named_but_not_checked() {
        TestCaseStatus::non_success(NonSuccessKind::Error)
    } else if checked.is_skipped() || report.not_checked.is_some() {
        TestCaseStatus::skipped()
    } else {
        TestCaseStatus::success()
    };
    let mut description = String::new();
    for annotation in annotations::collect(std::slice::from_ref(checked), config, fail_on) {
        description += &plain(annotation.file);
        if let Some(line) = annotation.line {
            description += &format!(":{line}");
        }
        description += &format!(": {}: {}\n", annotation.code, annotation.message);
    }
    status
        .set_message(summary.as_str())
        .set_type(report.verdict.name())
        .set_description(description);
    let mut case = TestCase::new(plain(&checked.input.file.name), status);
    case.set_classname("slotwise")
        .set_system_out(format!("{summary}\n{}", document_lines(report)));
    case
}

/// For a file with several documents, renders one unwrapped line for each document.
fn document_lines(report: &Report) -> String {
    let mut documents = Vec::new();
    for workload in &report.workloads {
        let result = format!("{}. {}", workload.verdict.name(), workload.summary);
        documents.push((workload.line, &workload.kind, &workload.name, result));
    }
    for skipped in &report.skipped {
        let result = format!("skipped. {}", skipped.reason);
        documents.push((skipped.line, &skipped.kind, &skipped.name, result));
    }
    if documents.len() < 2 {
        return String::new();
    }
    documents.sort_by_key(|(line, ..)| *line);
    let mut text = String::new();
    for (line, kind, name, result) in documents {
        text += &plain(&format!(
            "  line {}, {kind} {name}: {result}",
            line.unwrap_or(1)
        ));
        text.push('\n');
    }
    text
}
