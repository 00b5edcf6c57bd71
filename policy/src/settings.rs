//! The choices that an admin makes once for a site.

use crate::admission::formats;
use crate::document::conform::{Reader, Unknown};
use crate::document::schema::Schema;
use crate::document::{Code, Findings, Node, Origin, Source};
use serde::Serialize;
use std::sync::LazyLock;

/// Whose way of building pods and finding pools to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub enum Rules {
    #[default]
    #[serde(rename = "consistent")]
    Consistent,
    #[serde(rename = "determined-0.38")]
    Determined038,
}

public_data! {
    /// The label that marks GPU nodes, for pods without GPUs to avoid.
    pub struct CpuPreference {
        pub key: String,
        /// The values that mark a GPU node. With none, any value does.
        #[optional] pub values: Option<Vec<String>>,
        /// From 1 to 100, and 100 if absent.
        #[optional] pub weight: Option<i64>,
    }
}

impl CpuPreference {
    pub(crate) fn new(key: &str, values: &[&str]) -> CpuPreference {
        let values =
            (!values.is_empty()).then(|| values.iter().map(|value| (*value).to_owned()).collect());
        CpuPreference {
            key: key.to_owned(),
            values,
            weight: None,
        }
    }
}

impl Default for CpuPreference {
    fn default() -> CpuPreference {
        CpuPreference::new("nvidia.com/gpu.present", &["true"])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settings {
    #[cfg_attr(feature = "typescript", ts(as = "Option<Rules>", optional))]
    pub rules: Rules,
    /// Whether the API server runs that admission plugin, as GKE's and EKS's do. On by default.
    #[cfg_attr(feature = "typescript", ts(as = "Option<bool>", optional))]
    pub extended_resource_toleration: bool,
    /// Gives pods without GPUs a soft affinity for nodes without GPUs. Off by default.
    #[cfg_attr(feature = "typescript", ts(type = "boolean | CpuPreference", optional))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefer_cpu_nodes: Option<CpuPreference>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            rules: Rules::Consistent,
            extended_resource_toleration: true,
            prefer_cpu_nodes: None,
        }
    }
}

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

impl Settings {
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

    /// The form that `Site::load_settings` reads.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub(crate) fn is_stock(&self) -> bool {
        self.rules == Rules::Determined038
    }
}
