//! Notes as SARIF 2.1.0.

use super::notes::Note;
use crate::print;
use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_sarif::sarif::{
    self, ArtifactLocation, Location, Message, MultiformatMessageString, PhysicalLocation, Region,
    ReportingDescriptor, ResultLevel, Run, Sarif, Tool, ToolComponent,
};
use slotwise_policy::{CODES, Severity};
use std::collections::BTreeSet;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn render(notes: &[Note<'_>]) -> Result<String> {
    let codes: BTreeSet<&str> = notes.iter().map(|note| note.code.as_str()).collect();
    let driver = ToolComponent::builder()
        .name("slotwise")
        .version(env!("CARGO_PKG_VERSION"))
        .rules(codes.into_iter().map(rule).collect::<Vec<_>>())
        .build();
    let run = Run::builder()
        .tool(Tool::builder().driver(driver).build())
        .results(notes.iter().map(result).collect::<Vec<_>>())
        .build();
    let log = Sarif::builder()
        .version("2.1.0")
        .schema(sarif::SCHEMA_URL)
        .runs(vec![run]);
    print::json(&log.build())
}

fn rule(code: &str) -> ReportingDescriptor {
    let known = CODES.iter().find(|(name, ..)| *name == code);
    let meaning = known.map_or("Whether a workload starts.", |(.., meaning)| meaning);
    ReportingDescriptor::builder()
        .id(code)
        .short_description(MultiformatMessageString::builder().text(meaning).build())
        .build()
}

fn result(note: &Note<'_>) -> sarif::Result {
    let level = match note.severity {
        Severity::Error => ResultLevel::Error,
        Severity::Warning => ResultLevel::Warning,
        Severity::Info => ResultLevel::Note,
    };
    let mut region = Region::builder()
        .start_line(note.line.unwrap_or(1) as i64)
        .build();
    if let Some((start, last, end)) = note.extent {
        region.start_column = Some(start as i64);
        region.end_line = Some(last as i64);
        region.end_column = Some(end as i64);
    }
    let place = PhysicalLocation::builder()
        .artifact_location(ArtifactLocation::builder().uri(uri(note.file)).build())
        .region(region)
        .build();
    // Even plain text can hold a link here.
    let text = note.message.replace("](", "] (");
    sarif::Result::builder()
        .rule_id(&note.code)
        .level(level)
        .message(Message::builder().text(text).build())
        .locations(vec![Location::builder().physical_location(place).build()])
        .build()
}

fn uri(file: &str) -> String {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(path.strip_prefix("./").unwrap_or(&path), IN_A_PATH);
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{encoded}")
}
