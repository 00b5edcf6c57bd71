//! The node groups in cluster-autoscaler's status ConfigMap, which holds YAML or an older text format.
//!
//! Follows kubernetes/autoscaler, `cluster-autoscaler/clusterstate/api/types.go`.

use serde::{Serialize, Serializer};
use slotwise_document::{Findings, Origin, Source};
use slotwise_json::{Error, FromJson, Reader};

const UNREADABLE: Error =
    Error::Refused("`data.status` is not in a format that cluster-autoscaler writes");

api_structs! {
    struct Groups {
        "clusterWide" cluster: ClusterWide,
        "nodeGroups" groups: Vec<NodeGroup>,
    }

    struct ClusterWide {
        "health" health: Activity,
    }

    struct NodeGroup {
        "name" name: String,
        "health" health: Health,
        "scaleUp" scale_up: Activity,
    }

    struct Health {
        "status" status: String,
        "cloudProviderTarget" size: i64,
        "maxSize" max_size: i64,
    }

    struct Activity {
        "status" status: String,
    }
}

impl Groups {
    /// Whether so many nodes are not ready that the autoscaler has stopped growing every group.
    pub fn is_cluster_unhealthy(&self) -> bool {
        self.cluster.health.status == "Unhealthy"
    }
}

impl NodeGroup {
    /// Whether the autoscaler has asked for nodes that have not started yet.
    pub fn is_growing(&self) -> bool {
        self.scale_up.status == "InProgress"
    }

    /// Whether the autoscaler has stopped growing this group for now.
    pub fn is_failing(&self) -> bool {
        self.health.status == "Unhealthy" || self.scale_up.status == "Backoff"
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status(pub Groups);

/// The status is written as a string of JSON, which is also valid in the YAML format.
impl Serialize for Status {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&serde_json::to_string(&self.0).unwrap_or_default())
    }
}

impl<'a> FromJson<'a> for Status {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        let text = reader.text()?;
        let is_heading = |line: &str| {
            line.starts_with("Cluster-autoscaler status at")
                || matches!(line.trim(), "Cluster-wide:" | "NodeGroups:")
        };
        let groups = if text.lines().any(is_heading) {
            from_text(&text)
        } else {
            from_yaml(&text)
        };
        self.0 = groups.ok_or(UNREADABLE)?;
        Ok(())
    }
}

fn from_yaml(text: &str) -> Option<Groups> {
    let source = Source::read(text, Origin::Platform, &mut Findings::default());
    slotwise_json::read(source.documents.first()?.to_json().as_bytes()).ok()
}

fn from_text(text: &str) -> Option<Groups> {
    let mut cluster = ClusterWide::default();
    let mut groups: Vec<NodeGroup> = Vec::new();
    for (key, rest) in text.lines().filter_map(|line| line.trim().split_once(':')) {
        let word = rest
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .to_owned();
        match (key, groups.last_mut()) {
            ("Name", _) => groups.push(NodeGroup {
                name: word,
                ..NodeGroup::default()
            }),
            ("Health", None) => cluster.health.status = word,
            ("Health", Some(group)) => {
                group.health = Health {
                    status: word,
                    size: number_after("cloudProviderTarget=", rest)?,
                    max_size: number_after("maxSize=", rest)?,
                }
            }
            ("ScaleUp", Some(group)) => group.scale_up.status = word,
            _ => {}
        }
    }
    Some(Groups { cluster, groups })
}

fn number_after(name: &str, line: &str) -> Option<i64> {
    let (_, rest) = line.split_once(name)?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
