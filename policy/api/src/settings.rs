//! The choices that an admin makes once for a site.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The rules for building pods and finding pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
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
        /// The values that mark a GPU node. If absent, any value marks a GPU node.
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

public_data! {
    /// The nodes that an autoscaler can add to one group.
    pub struct NodeTemplate {
        pub name: String,
        /// The manager whose cluster has this node group. If absent, every cluster has it.
        #[optional] pub manager: Option<String>,
        #[optional] pub labels: Option<BTreeMap<String, String>>,
        #[optional] pub taints: Option<Vec<NodeTaint>>,
        /// Quantities by resource, as in a node's status.
        #[json = "Record<string, string | number>"] pub allocatable: BTreeMap<String, String>,
        /// The group's maximum size. Nodes that have all of `labels` count towards it.
        #[optional] pub max_nodes: Option<i64>,
    }

    pub struct NodeTaint {
        pub key: String,
        #[optional] pub value: Option<String>,
        pub effect: String,
    }
}

/// Which API servers run an admission plugin, according to the settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum PluginChoice {
    Everywhere(bool),
    /// For a manager that is not in the map, the setting is unset.
    ByManager(BTreeMap<String, bool>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", ts(rename_all = "camelCase"))]
#[serde(from = "Stored", into = "Stored")]
pub struct Settings {
    #[cfg_attr(feature = "typescript", ts(as = "Option<Rules>", optional))]
    pub rules: Rules,
    /// Whether the API server runs the ExtendedResourceToleration admission plugin, as on GKE and
    /// EKS. If unset, Slotwise infers the answer from the cluster, or else assumes that the plugin
    /// runs.
    #[cfg_attr(
        feature = "typescript",
        ts(type = "boolean | Record<string, boolean>", optional)
    )]
    pub extended_resource_toleration: bool,
    /// Applies only while `extended_resource_toleration` is true. In JSON, the two are one field.
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub toleration_choice: Option<PluginChoice>,
    /// Gives pods without GPUs a soft affinity for nodes without GPUs. Off by default.
    #[cfg_attr(feature = "typescript", ts(type = "boolean | CpuPreference", optional))]
    pub prefer_cpu_nodes: Option<CpuPreference>,
    /// Node groups that can grow, and that the clusters' own objects do not describe.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<NodeTemplate>>", optional))]
    pub node_templates: Vec<NodeTemplate>,
}

/// The JSON form of the settings.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
struct Stored {
    rules: Rules,
    #[serde(skip_serializing_if = "Option::is_none")]
    extended_resource_toleration: Option<PluginChoice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prefer_cpu_nodes: Option<CpuPreference>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    node_templates: Vec<NodeTemplate>,
}

impl From<Settings> for Stored {
    fn from(settings: Settings) -> Stored {
        Stored {
            rules: settings.rules,
            extended_resource_toleration: settings.toleration().cloned(),
            prefer_cpu_nodes: settings.prefer_cpu_nodes,
            node_templates: settings.node_templates,
        }
    }
}

impl From<Stored> for Settings {
    fn from(stored: Stored) -> Settings {
        let mut settings = Settings {
            rules: stored.rules,
            prefer_cpu_nodes: stored.prefer_cpu_nodes,
            node_templates: stored.node_templates,
            ..Settings::default()
        };
        settings.set_toleration(stored.extended_resource_toleration);
        settings
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            rules: Rules::Consistent,
            extended_resource_toleration: true,
            toleration_choice: None,
            prefer_cpu_nodes: None,
            node_templates: Vec::new(),
        }
    }
}

impl Settings {
    /// The form in which settings are loaded and stored.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// `extendedResourceToleration`, or `None` if it is unset.
    pub fn toleration(&self) -> Option<&PluginChoice> {
        if self.extended_resource_toleration {
            self.toleration_choice.as_ref()
        } else {
            Some(&PluginChoice::Everywhere(false))
        }
    }

    pub fn set_toleration(&mut self, choice: Option<PluginChoice>) {
        self.extended_resource_toleration = choice != Some(PluginChoice::Everywhere(false));
        self.toleration_choice = if self.extended_resource_toleration {
            choice
        } else {
            None
        };
    }

    /// Whether a manager's API server runs ExtendedResourceToleration, if the settings say.
    pub fn runs_toleration_plugin(&self, manager: &str) -> Option<bool> {
        match self.toleration()? {
            PluginChoice::Everywhere(is_on) => Some(*is_on),
            PluginChoice::ByManager(managers) => managers.get(manager).copied(),
        }
    }

    /// The managers that any setting mentions by name.
    pub fn named_managers(&self) -> BTreeSet<&str> {
        let templates = self.node_templates.iter();
        let mut names: BTreeSet<&str> = templates.filter_map(|it| it.manager.as_deref()).collect();
        if let Some(PluginChoice::ByManager(managers)) = self.toleration() {
            names.extend(managers.keys().map(String::as_str));
        }
        names
    }

    pub fn follows_stock_determined(&self) -> bool {
        self.rules == Rules::Determined038
    }
}
