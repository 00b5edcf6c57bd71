//! The objects that JavaScript callers pass, as JSON. A field table checks them like any other file.

use crate::admission::formats;
use crate::advice::verdict::conclude;
use crate::document::conform::{Reader, Unknown};
use crate::document::diagnostic::Files;
use crate::document::schema::Schema;
use crate::document::{Code, Findings, NULL, Node, Origin, Source};
use slotwise_api::{CheckOptions, CpuPreference, FileKind, Report, Rules, Settings, Spawn};
use std::sync::LazyLock;

static ARGUMENTS: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[include_str!("arguments.table")]));

pub fn read_settings(json: &str) -> Result<Settings, Findings> {
    let node = read(json, "Settings")?;
    Ok(Settings {
        rules: match node.get("rules").text() {
            "determined-0.38" => Rules::Determined038,
            _ => Rules::Consistent,
        },
        extended_resource_toleration: !node.get("extendedResourceToleration").is_false(),
        prefer_cpu_nodes: preference(node.get("preferCpuNodes")),
    })
}

fn preference(label: &Node) -> Option<CpuPreference> {
    if !label.is_map() {
        return label.is_true().then(CpuPreference::default);
    }
    let values: Vec<&str> = label.get("values").items().iter().map(Node::text).collect();
    Some(CpuPreference {
        weight: label.get("weight").int(),
        ..CpuPreference::new(label.get("key").text(), &values)
    })
}

/// The error is the report to give instead.
pub fn read_options(json: &str) -> Result<CheckOptions, Box<Report>> {
    let node = read(json, "CheckOptions").map_err(refusal)?;
    Ok(CheckOptions {
        kind: FileKind::named(node.get("kind").text()),
        manager: given(&node, "manager"),
    })
}

/// The error is the report to give instead.
pub fn read_spawn(json: &str) -> Result<Spawn, Box<Report>> {
    let node = read(json, "Spawn").map_err(refusal)?;
    Ok(Spawn {
        user: given(&node, "user"),
        image: given(&node, "image"),
        size: given(&node, "size"),
        gpus: node.get("gpus").int().unwrap_or(0),
    })
}

fn given(node: &Node, key: &str) -> Option<String> {
    node.get(key).non_empty().map(str::to_owned)
}

fn refusal(findings: Findings) -> Box<Report> {
    Box::new(conclude(Report::default(), Files::NONE.resolve(findings)))
}

fn read(json: &str, section: &'static str) -> Result<Node, Findings> {
    if matches!(json.trim(), "" | "null") {
        return Ok(Node::default());
    }
    let mut found = Findings::default();
    let source = Source::read(json, Origin::Platform, &mut found);
    let reader = Reader {
        schema: &ARGUMENTS,
        name: "Slotwise",
        unknown: Unknown::Refused,
        folds_case: false,
    };
    let node = reader.conform(
        source.documents.first().unwrap_or(&NULL),
        section,
        &mut found,
    );
    let label = node.get("preferCpuNodes");
    if label.has("key") {
        formats::check(label.get("key"), "qualified", &mut found);
        for value in label.get("values").items() {
            formats::check(value, "label", &mut found);
        }
    }
    if !found.has_errors() {
        return Ok(node);
    }
    let mut refusals = Findings::default();
    for finding in found {
        let message = format!("{section}: {}", finding.message);
        refusals.add(Code::InvalidArgument.anywhere(message).help(&finding.help));
    }
    Err(refusals)
}
