//! The choices that an admin makes once for a site.

use serde::{Deserialize, Serialize};

/// Whose way of building pods and finding pools to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
    pub fn new(key: &str, values: &[&str]) -> CpuPreference {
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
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

impl Settings {
    /// The form in which settings are loaded and stored.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn is_stock(&self) -> bool {
        self.rules == Rules::Determined038
    }
}
