//! Small problems from public bug reports. Each folder's `want.json` has the one verdict that the report must give,
//! and what else the report must say. The inputs and answers are model-written.

use crate::common::*;
use regex::Regex;
use serde_json::Value;
use slotwise_policy::{Report, Severity, Site};
use std::path::Path;

fn report(folder: &Path, through_a_snapshot: bool) -> Report {
    let read = |name| std::fs::read_to_string(folder.join(name)).ok();
    let mut site = Site::default();
    if let Some(config) = read("config.yaml") {
        site.load_config(&config);
    }
    site.load_cluster(read("cluster.json").unwrap().as_bytes(), None);
    if through_a_snapshot {
        site = reopened(&site);
    }
    check(&mut site, &read("in.yaml").unwrap())
}

/// Returns the keys of `want` that the report does not meet.
fn unmet<'a>(report: &Report, want: &'a Value) -> Vec<&'a str> {
    let json = value(report);
    let has = |list: &Value, item: &Value| list.as_array().unwrap().contains(item);
    let is_in = |pattern: &Value, text: &str| {
        Regex::new(pattern.as_str().unwrap())
            .unwrap()
            .is_match(text)
    };
    let mut said = vec![report.summary.as_str()];
    said.extend(report.assumes.iter().map(|each| each.message.as_str()));
    said.extend(report.diagnostics.iter().map(|each| each.message.as_str()));
    let mut fixes = report.diagnostics.iter().flat_map(|each| &each.fixes);
    let mut meets = |key: &str, wanted: &Value| match key {
        "verdict" => *wanted == json["verdict"],
        "waitsFor" => has(&json["waitsFor"], wanted),
        "blockers" => {
            *wanted == Value::from_iter(report.blockers.iter().map(|pod| pod.name.as_str()))
        }
        "says" => said.iter().any(|text| is_in(wanted, text)),
        "assumes" => *wanted == !report.assumes.is_empty(),
        "warns" => {
            *wanted
                == report
                    .diagnostics
                    .iter()
                    .any(|each| each.severity != Severity::Info)
        }
        "noFix" => !fixes.any(|fix| is_in(wanted, &value(fix).to_string())),
        "workloads" => *wanted == report.workloads.len(),
        "topic" | "why" => true,
        _ => false,
    };
    let entries = want.as_object().unwrap().iter();
    entries
        .filter(|(key, wanted)| !meets(key, wanted))
        .map(|(key, _)| key.as_str())
        .collect()
}

#[test]
fn each_case_gets_its_answer_and_keeps_it_in_a_snapshot() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/cases");
    let folders: Vec<_> = root
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(folders.len() > 20);
    let mut failures = Vec::new();
    for folder in folders {
        let want: Value =
            serde_json::from_slice(&std::fs::read(folder.join("want.json")).unwrap()).unwrap();
        assert!(
            want["verdict"].is_string(),
            "{folder:?} must name exactly one verdict"
        );
        for through_a_snapshot in [false, true] {
            let report = report(&folder, through_a_snapshot);
            let unmet = unmet(&report, &want);
            if !unmet.is_empty() {
                failures.push(format!(
                    "{:?} {unmet:?}: {}",
                    folder.file_name().unwrap(),
                    report.summary
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
