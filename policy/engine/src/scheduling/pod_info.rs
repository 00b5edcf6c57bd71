//! A pod as the scheduler receives it, after the API server's defaulting and admission.
//!
//! Follows Kubernetes 1.34, `pkg/registry/core/pod/strategy.go` for `matchLabelKeys`, and
//! `plugin/pkg/admission/defaulttolerationseconds` for the default tolerations.

use super::{node_affinity, taint_toleration};
use slotwise_cluster::constraints::{Constraints, LabelSelector, Requirement, Toleration};
use slotwise_cluster::{Key, Labels, Node, Pod, Resource, api_json, requests};
use slotwise_document::YamlNode;
use std::borrow::Cow;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodInfo {
    pub pod: Pod,
    pub constraints: Constraints,
    /// The pod's requests that are above zero.
    pub needs: Vec<(Resource, i64)>,
    /// For each extended resource, the largest request of any one container. The list is empty for
    /// a pod that comes from the cluster.
    pub widest: Vec<(Resource, i64)>,
    /// The pod's `os.name`, which may be empty.
    pub os: String,
    /// The pod stays off the nodes that are disabled in Determined.
    pub avoids_disabled: bool,
    /// The pod belongs to a DaemonSet.
    pub is_one_per_node: bool,
    /// A controller creates the pod again each time it fails.
    pub is_recreated: bool,
    /// The pod already exists in the cluster, so ResourceQuotas have counted it.
    pub is_stored: bool,
    /// How many tolerations at the end of the list were added by ExtendedResourceToleration.
    tolerations_from_plugin: usize,
}

impl PodInfo {
    /// Wraps a pod that the API server has already admitted.
    pub fn admitted(mut pod: Pod) -> PodInfo {
        let constraints = pod
            .constraints
            .take()
            .map(|constraints| *constraints)
            .unwrap_or_default();
        PodInfo {
            needs: pod.requests.iter().collect(),
            pod,
            constraints,
            widest: Vec::new(),
            os: String::new(),
            avoids_disabled: false,
            is_one_per_node: false,
            is_recreated: false,
            is_stored: false,
            tolerations_from_plugin: 0,
        }
    }

    /// Wraps a pod that exists in the cluster. No admission plugin changes such a pod again.
    pub fn stored(pod: Pod) -> PodInfo {
        let mut pod_info = PodInfo::admitted(pod);
        pod_info.constraints.extended.clear();
        pod_info.is_stored = true;
        pod_info
    }

    /// Reads a pod exactly as it is written. Returns `None` if a field that scheduling reads has
    /// the wrong type.
    pub fn written(pod: &YamlNode) -> Option<PodInfo> {
        let json = pod.to_json();
        let object: api_json::Object<'_> = slotwise_json::read(json.as_bytes()).ok()?;
        Some(PodInfo {
            widest: requests::widest(&object.spec)
                .rounded()
                .iter()
                .filter(|(resource, _)| resource.is_extended())
                .collect(),
            os: pod.at("spec.os.name").text().to_owned(),
            ..PodInfo::admitted(object.into_pod(true).ok()?)
        })
    }

    /// Applies the changes that the API server makes to a new pod.
    pub fn submitted(mut self, extended_resource_toleration: bool) -> PodInfo {
        let PodInfo {
            pod,
            constraints,
            tolerations_from_plugin,
            ..
        } = &mut self;
        for term in constraints
            .pod_affinity_terms
            .iter_mut()
            .chain(&mut pod.pod_anti_affinity)
        {
            add_label_key_requirements(
                &mut term.label_selector,
                &term.match_label_keys,
                "In",
                &pod.labels,
            );
            add_label_key_requirements(
                &mut term.label_selector,
                &term.mismatch_label_keys,
                "NotIn",
                &pod.labels,
            );
        }
        for constraint in &mut constraints.spread {
            add_label_key_requirements(
                &mut constraint.label_selector,
                &constraint.match_label_keys,
                "In",
                &pod.labels,
            );
        }
        let exists = |key: &str, effect: &str| Toleration {
            key: key.into(),
            operator: "Exists".into(),
            effect: effect.into(),
            ..Toleration::default()
        };
        for key in [
            "node.kubernetes.io/not-ready",
            "node.kubernetes.io/unreachable",
        ] {
            let covers = |toleration: &Toleration| {
                (toleration.key.is_empty() || &*toleration.key == key)
                    && matches!(&*toleration.effect, "" | "NoExecute")
            };
            if !constraints.tolerations.iter().any(covers) {
                constraints.tolerations.push(exists(key, "NoExecute"));
            }
        }
        if !pod.node_name.is_empty() {
            // A pod with a `nodeName` skips the scheduler, and the kubelet does not check pod
            // affinity, topology spread or `NoSchedule` taints.
            constraints.pod_affinity_terms.clear();
            constraints.spread.clear();
            constraints.tolerations.push(exists("", "NoSchedule"));
        }
        if extended_resource_toleration {
            constraints.tolerations.extend(
                constraints
                    .extended
                    .iter()
                    .map(|name| exists(name, "NoSchedule")),
            );
            *tolerations_from_plugin = constraints.extended.len();
        }
        self
    }

    /// Whether the pod's `nodeSelector` or required node affinity names this label.
    pub fn selects_by(&self, key: &str) -> bool {
        let terms = node_affinity::required_terms(&self.constraints).iter();
        let mut requirements = terms.flat_map(|term| &term.match_expressions);
        self.constraints.node_selector.value(key).is_some()
            || requirements.any(|each| each.key.text == key)
    }

    /// Whether the pod has a `nodeName`, so that only the kubelet's checks apply.
    pub fn skips_scheduler(&self) -> bool {
        !self.pod.node_name.is_empty()
    }

    /// Returns the needs that the node's `allocatable` must cover. A DeviceClass serves the others.
    pub fn needs_on(&self, node: &Node) -> Cow<'_, [(Resource, i64)]> {
        if self.pod.device_claims.is_empty() {
            return Cow::Borrowed(&self.needs);
        }
        let mut needs = self.needs.clone();
        needs.retain(|(resource, _)| !self.pod.gets_from_class(resource, node));
        Cow::Owned(needs)
    }

    /// Returns a copy of the pod that requests `more` of one of its resources.
    pub fn with_more(&self, resource: &Resource, more: i64) -> PodInfo {
        let mut larger = self.clone();
        larger.pod.requests.add(resource, more);
        let amounts = larger.needs.iter_mut().chain(&mut larger.widest);
        for (_, amount) in amounts.filter(|(needed, _)| needed == resource) {
            *amount = amount.saturating_add(more);
        }
        larger
    }

    /// Returns the tolerations that do not come from ExtendedResourceToleration.
    fn own_tolerations(&self) -> &[Toleration] {
        let all = &self.constraints.tolerations;
        all.get(..all.len() - self.tolerations_from_plugin)
            .unwrap_or_default()
    }

    /// Whether the pod's tolerations are what they would be with ExtendedResourceToleration on or
    /// off, as `is_on` says.
    pub fn agrees_with_plugin(&self, is_on: bool) -> bool {
        self.constraints.extended.is_empty() || (self.tolerations_from_plugin > 0) == is_on
    }

    /// Whether ExtendedResourceToleration would add a toleration that the pod does not already
    /// have.
    pub fn may_need_plugin(&self) -> bool {
        let covers = |own: &Toleration, name: &str| {
            own.operator == "Exists"
                && (own.key.is_empty() || own.key == name)
                && matches!(&*own.effect, "" | "NoSchedule")
        };
        self.constraints
            .extended
            .iter()
            .any(|name| !self.own_tolerations().iter().any(|own| covers(own, name)))
    }

    /// Whether the pod may use the node only if ExtendedResourceToleration is on.
    pub fn needs_plugin_on(&self, node: &Node) -> bool {
        let mut blocking = taint_toleration::blocking(self.own_tolerations(), node)
            .filter(|taint| !taint.is_temporary())
            .peekable();
        blocking.peek().is_some()
            && blocking.all(|taint| {
                taint.effect == "NoSchedule" && self.constraints.extended.contains(&taint.key)
            })
            && node_affinity::admits(&self.constraints, node)
    }

    /// Whether the node is meant for this pod, regardless of the node's pods and condition.
    pub fn belongs_on(&self, node: &Node) -> bool {
        node_affinity::admits(&self.constraints, node)
            && (self.pod.node_name.is_empty() || self.pod.node_name == node.name)
            && taint_toleration::blocking(&self.constraints.tolerations, node)
                .all(|taint| taint.is_temporary())
    }
}

/// Applies `matchLabelKeys` or `mismatchLabelKeys`: adds a requirement for the pod's own value of
/// each key.
fn add_label_key_requirements(
    selector: &mut Option<LabelSelector>,
    keys: &[Key],
    operator: &str,
    own: &Labels,
) {
    let Some(selector) = selector else { return };
    for key in keys {
        if let Some(value) = own.get(key) {
            selector.match_expressions.push(Requirement {
                key: key.clone(),
                operator: operator.into(),
                values: vec![value.into()],
            });
        }
    }
}
