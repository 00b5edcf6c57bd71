//! The choices that an admin makes once for a site.

use crate::admission::formats;
use crate::document::conform::{Reader, Unknown};
use crate::document::schema::Schema;
use crate::document::{Code, Findings, Node, Origin, Source};
pub use slotwise_api::{CpuPreference, Rules, Settings};
use std::sync::LazyLock;

static ARGUMENTS: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[include_str!("arguments.table")]));

/// Reads an argument of a call from JSON. `None` if it is wrong, with the reasons.
pub(crate) fn argument(json: &str, kind: &'static str, findings: &mut Findings) -> Option<Node> {
    let mut found = Findings::default();
    let source = Source::read(json, Origin::Platform, &mut found);
    if matches!(json.trim(), "" | "null") {
        return Some(Node::default());
    }
    let reader = Reader {
        schema: &ARGUMENTS,
        name: "Slotwise",
        unknown: Unknown::Refused,
        folds_case: false,
    };
    let node = reader.conform(
        source.documents.first().unwrap_or(&crate::document::NULL),
        kind,
        &mut found,
    );
    if let Some(label) = node
        .entry("preferCpuNodes")
        .map(|entry| &entry.value)
        .filter(|label| label.has("key"))
    {
        formats::check(label.get("key"), "qualified", &mut found);
        label
            .get("values")
            .items()
            .iter()
            .for_each(|value| formats::check(value, "label", &mut found));
    }
    let usable = !found.has_errors();
    for finding in found {
        findings.add(
            Code::InvalidArgument
                .anywhere(format!("{kind}: {}", finding.message))
                .help(finding.0.help),
        );
    }
    usable.then_some(node)
}

pub(crate) fn read(json: &str, findings: &mut Findings) -> Option<Settings> {
    let node = argument(json, "Settings", findings)?;
    let label = node.get("preferCpuNodes");
    let values: Vec<&str> = label.get("values").items().iter().map(Node::text).collect();
    let own = CpuPreference {
        weight: label.get("weight").int(),
        ..CpuPreference::new(label.get("key").text(), &values)
    };
    Some(Settings {
        rules: if node.get("rules").text() == "determined-0.38" {
            Rules::Determined038
        } else {
            Rules::Consistent
        },
        extended_resource_toleration: !node.get("extendedResourceToleration").is_false(),
        prefer_cpu_nodes: if label.is_map() {
            Some(own)
        } else {
            label.is_true().then(CpuPreference::default)
        },
    })
}
