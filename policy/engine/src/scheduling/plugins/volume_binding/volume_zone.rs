//! The VolumeZone filter rejects a node outside the zones and regions that a PersistentVolume's
//! labels name.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/volumezone`.

use super::area::one_of;
use crate::scheduling::selectors::meets;
use slotwise_cluster::constraints::Requirement;
use slotwise_cluster::stores::storage::PersistentVolume;
use slotwise_cluster::{Key, Labels};

const ZONE: &str = "topology.kubernetes.io/zone";
const REGION: &str = "topology.kubernetes.io/region";

/// Each pair is a volume's label, and the label that a node may have instead.
const ZONE_LABELS: [(&str, &str); 4] = [
    (ZONE, ZONE),
    (REGION, REGION),
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
];

/// A volume's zone and region labels as requirements, each with the label that a node may have instead.
#[derive(Default)]
pub struct ZoneLabels(Vec<(Requirement, &'static str)>);

impl ZoneLabels {
    pub fn of(volume: &PersistentVolume) -> ZoneLabels {
        let mut requirements = Vec::new();
        for (key, instead) in ZONE_LABELS {
            let Some(listed) = volume.metadata.labels.value(key) else {
                continue;
            };
            let values: Vec<String> = listed
                .split("__")
                .map(|zone| zone.trim().to_owned())
                .collect();
            if !values.iter().any(String::is_empty) {
                requirements.push((one_of(Key::new(key), values), instead));
            }
        }
        ZoneLabels(requirements)
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter().map(|(wanted, _)| wanted)
    }

    /// A node with no zone or region label counts as being in every zone.
    pub fn contains(&self, node: &Labels) -> bool {
        let is_met = |(wanted, instead): &(Requirement, &str)| {
            meets(
                wanted,
                node.get(&wanted.key).or_else(|| node.value(instead)),
            )
        };
        self.0.iter().all(is_met) || ZONE_LABELS.iter().all(|(key, _)| node.value(key).is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scheduling::volume_binding::VolumeReason::Elsewhere;
    use crate::testing::*;

    #[test]
    fn rejects_a_node_in_another_zone() {
        let cases = [
            (ZONE, "x", [None, Some(Elsewhere), None]),
            (ZONE, "x__y", [None, None, None]),
            (
                "failure-domain.beta.kubernetes.io/zone",
                "y",
                [Some(Elsewhere), None, None],
            ),
            (REGION, "west", [Some(Elsewhere), Some(Elsewhere), None]),
        ];
        for (key, value, expected) in cases {
            let (volume, claim) = bound_volume("data", "ReadWriteOnce");
            let objects = [
                node("a").label(ZONE, "x"),
                node("b").label(ZONE, "y"),
                node("c"),
                volume.label(key, value),
                claim,
            ];
            assert_volume_reasons(&format!("{key}={value}"), &objects, &expected);
        }
    }
}
