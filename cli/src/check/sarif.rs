//! Renders annotations as SARIF 2.1.0.

use super::annotations::Annotation;
use crate::print;
use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_sarif::sarif::{
    self, ArtifactLocation, Location, Message, MultiformatMessageString, PhysicalLocation, Region,
    ReportingDescriptor, ResultLevel, Run, Sarif, Tool, ToolComponent,
};
use slotwise_policy::{CODES, Severity};
use std::collections::BTreeSet;

/// The characters that are percent-encoded in a file's URI.
const ENCODED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn render(annotations: &[Annotation<'_>]) -> Result<String> {
    let codes: BTreeSet<&str> = annotations
        .iter()
        .map(|annotation| annotation.code.as_str())
        .collect();
    let driver = ToolComponent::builder()
        .name("slotwise")
        .version(env!("CARGO_PKG_VERSION"))
        .rules(codes.into_iter().map(rule).collect::<Vec<_>>())
        .build();
    let run = Run::builder()
        .tool(Tool::builder().driver(driver).build())
        .column_kind("utf16CodeUnits")
        .results(annotations.iter().map(result).collect::<Vec<_>>())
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
        .short_description(
            MultiformatMessageString::builder()
                .text(message_string(meaning))
                .build(),
        )
        .build()
}

fn result(annotation: &Annotation<'_>) -> sarif::Result {
    let level = match annotation.severity {
        Severity::Error => ResultLevel::Error,
        Severity::Warning => ResultLevel::Warning,
        Severity::Info => ResultLevel::Note,
    };
    let mut region = Region::builder()
        .start_line(annotation.line.unwrap_or(1) as i64)
        .build();
    if let Some(extent) = annotation.extent {
        region.start_column = Some(extent.start_column as i64);
        region.end_line = Some(extent.end_line as i64);
        region.end_column = Some(extent.end_column as i64);
    }
    let location = PhysicalLocation::builder()
        .artifact_location(
            ArtifactLocation::builder()
                .uri(uri(annotation.file))
                .build(),
        )
        .region(region)
        .build();
    let text = message_string(&annotation.message);
    sarif::Result::builder()
        .rule_id(&annotation.code)
        .level(level)
        .message(Message::builder().text(text).build())
        .locations(vec![
            Location::builder().physical_location(location).build(),
        ])
        .build()
}

/// SARIF reads `{0}` as a placeholder, so braces are doubled. It reads `[text](target)` as a link even in plain text, so
/// a space breaks that pattern.
fn message_string(text: &str) -> String {
    text.replace('{', "{{")
        .replace('}', "}}")
        .replace("](", "] (")
}

fn uri(file: &str) -> String {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(path.strip_prefix("./").unwrap_or(&path), ENCODED_IN_PATH);
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{encoded}")
}
