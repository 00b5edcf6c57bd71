//! Plain Pods that Kueue admits together.
//!
//! Follows Kueue 0.19.2, `pkg/controller/jobs/pod/pod_controller.go`.

use crate::neighbours::Neighbours;
use slotwise_document::YamlNode;

pub const GROUP_NAME: &str = "kueue.x-k8s.io/pod-group-name";
pub const GROUP_TOTAL: &str = "kueue.x-k8s.io/pod-group-total-count";

#[derive(Clone, Debug)]
pub struct PodGroup {
    pub name: String,
    /// One pod of each distinct spec, with the number of such pods.
    pub roles: Vec<(YamlNode, i64)>,
    /// The position of the checked pod's role.
    pub own_role: usize,
    /// How many of the group's pods are not in the checked files. They are counted in the first role.
    pub missing: i64,
}

/// The annotation or the label that names the pod's group.
pub fn group_name(pod: &YamlNode) -> &YamlNode {
    let annotation = pod.at("metadata.annotations").get(GROUP_NAME);
    if annotation.is_unset() {
        pod.at("metadata.labels").get(GROUP_NAME)
    } else {
        annotation
    }
}

impl PodGroup {
    pub fn of(pod: &YamlNode, neighbours: &Neighbours<'_>) -> Option<PodGroup> {
        let name = group_name(pod).non_empty()?;
        let total = pod.at("metadata.annotations").get(GROUP_TOTAL);
        let total: i64 = total.text().parse().ok()?;
        let namespace = pod.at("metadata.namespace").text();
        let mut roles: Vec<(YamlNode, i64)> = Vec::new();
        let mut shapes = Vec::new();
        for &other in neighbours.of_kind("Pod") {
            if other.at("metadata.namespace").text() != namespace
                || group_name(other).text() != name
            {
                continue;
            }
            let shape = shape(other);
            let position = shapes.iter().position(|known| *known == shape);
            match position.and_then(|position| roles.get_mut(position)) {
                Some((_, count)) => *count += 1,
                None => {
                    shapes.push(shape);
                    roles.push((other.clone(), 1));
                }
            }
        }
        let own_shape = shape(pod);
        let own_role = shapes.iter().position(|known| *known == own_shape)?;
        let present: i64 = roles.iter().map(|(_, count)| count).sum();
        let missing = total.saturating_sub(present).max(0);
        roles.first_mut()?.1 += missing;
        Some(PodGroup {
            name: name.to_owned(),
            roles,
            own_role,
            missing,
        })
    }
}

/// The fields that make two pods the same role. Follows `SpecShape` in `pkg/util/pod/pod.go`.
fn shape(pod: &YamlNode) -> Vec<String> {
    let spec = pod.get("spec");
    let keys = [
        "nodeSelector",
        "affinity",
        "tolerations",
        "runtimeClassName",
        "priorityClassName",
        "resourceClaims",
    ];
    let mut shape = Vec::from(keys.map(|key| spec.get(key).to_json()));
    for list in ["initContainers", "containers"] {
        let containers = spec.get(list).items().iter();
        shape.extend(containers.map(|container| container.get("resources").to_json()));
    }
    shape
}
