//! A pod as the scheduler gets it, after the API server's defaulting and admission.

use super::{node_affinity, taint_toleration};
use slotwise_cluster::constraints::{Constraints, LabelSelector, Requirement, Toleration};
use slotwise_cluster::{Key, Labels, Node, Pod, Resource, requests, wire};
use slotwise_document::YamlNode;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodInfo {
    pub pod: Pod,
    pub constraints: Constraints,
    /// The requests above zero, worked out once.
    pub needs: Vec<(Resource, i64)>,
    /// Of each extended resource, the most that one container asks for. Only for a pod that is submitted.
    pub widest: Vec<(Resource, i64)>,
    /// The operating system that it says it needs, if any.
    pub os: String,
    /// Whether it keeps off nodes that Determined has disabled.
    pub avoids_disabled: bool,
    /// It is a DaemonSet's.
    pub is_one_per_node: bool,
    /// A controller makes it again, however often it fails.
    pub is_recreated: bool,
    /// It exists already, so quotas have counted it.
    pub is_stored: bool,
    /// How many of the last tolerations come from ExtendedResourceToleration.
    granted: usize,
}

impl PodInfo {
    /// A pod that the API server has already admitted.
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
            granted: 0,
        }
    }

    /// A pod of the cluster, to which nothing more is added.
    pub fn stored(pod: Pod) -> PodInfo {
        let mut pod_info = PodInfo::admitted(pod);
        pod_info.constraints.extended.clear();
        pod_info.is_stored = true;
        pod_info
    }

    /// A pod just as it is written. `None` if a field that scheduling reads has the wrong type.
    pub fn written(pod: &YamlNode) -> Option<PodInfo> {
        let json = pod.to_json();
        let object: wire::Object<'_> = slotwise_json::read(json.as_bytes()).ok()?;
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

    /// The pod with what the API server adds to it.
    pub fn submitted(mut self, extended_resource_toleration: bool) -> PodInfo {
        let PodInfo {
            pod,
            constraints,
            granted,
            ..
        } = &mut self;
        for term in constraints
            .pod_affinity_terms
            .iter_mut()
            .chain(&mut pod.pod_anti_affinity)
        {
            pin(
                &mut term.label_selector,
                &term.match_label_keys,
                "In",
                &pod.labels,
            );
            pin(
                &mut term.label_selector,
                &term.mismatch_label_keys,
                "NotIn",
                &pod.labels,
            );
        }
        for constraint in &mut constraints.spread {
            pin(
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
            let covers = |t: &Toleration| {
                (t.key.is_empty() || &*t.key == key) && matches!(&*t.effect, "" | "NoExecute")
            };
            if !constraints.tolerations.iter().any(covers) {
                constraints.tolerations.push(exists(key, "NoExecute"));
            }
        }
        if !pod.node_name.is_empty() {
            // The kubelet checks none of these.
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
            *granted = constraints.extended.len();
        }
        self
    }

    /// Its selector or its required affinity names the label.
    pub fn selects_by(&self, key: &str) -> bool {
        let terms = node_affinity::required_terms(&self.constraints).iter();
        let mut requirements = terms.flat_map(|term| &term.match_expressions);
        self.constraints.node_selector.value(key).is_some()
            || requirements.any(|each| each.key.text == key)
    }

    /// It names its node, so only what the kubelet checks applies.
    pub fn skips_scheduler(&self) -> bool {
        !self.pod.node_name.is_empty()
    }

    /// The same pod, asking for more of one of its resources.
    pub fn with_more(&self, resource: &Resource, more: i64) -> PodInfo {
        let mut larger = self.clone();
        larger.pod.requests.add(resource, more);
        let amounts = larger.needs.iter_mut().chain(&mut larger.widest);
        for (_, amount) in amounts.filter(|(needed, _)| needed == resource) {
            *amount = amount.saturating_add(more);
        }
        larger
    }

    fn own_tolerations(&self) -> &[Toleration] {
        let all = &self.constraints.tolerations;
        all.get(..all.len() - self.granted).unwrap_or_default()
    }

    /// Whether it is what an API server with, or without, ExtendedResourceToleration makes of it.
    pub fn agrees_with_plugin(&self, is_on: bool) -> bool {
        self.constraints.extended.is_empty() || (self.granted > 0) == is_on
    }

    /// False if the pod itself tolerates all that ExtendedResourceToleration would grant.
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

    /// Whether ExtendedResourceToleration is all that decides if the node is meant for this pod.
    pub fn needs_plugin_on(&self, node: &Node) -> bool {
        let mut blocking = taint_toleration::blocking(self.own_tolerations(), node)
            .filter(|taint| !taint.is_state())
            .peekable();
        blocking.peek().is_some()
            && blocking.all(|taint| {
                taint.effect == "NoSchedule" && self.constraints.extended.contains(&taint.key)
            })
            && node_affinity::admits(&self.constraints, node)
    }

    /// Whether the node is meant for this pod, whatever its load and state.
    pub fn belongs_on(&self, node: &Node) -> bool {
        node_affinity::admits(&self.constraints, node)
            && (self.pod.node_name.is_empty() || self.pod.node_name == node.name)
            && taint_toleration::blocking(&self.constraints.tolerations, node)
                .all(|taint| taint.is_state())
    }
}

/// `matchLabelKeys` and `mismatchLabelKeys`: selects by the pod's own value of each key.
fn pin(selector: &mut Option<LabelSelector>, keys: &[Key], operator: &str, own: &Labels) {
    let Some(selector) = selector else { return };
    selector
        .match_expressions
        .extend(keys.iter().filter_map(|key| {
            Some(Requirement {
                key: key.clone(),
                operator: operator.into(),
                values: vec![own.get(key)?.into()],
            })
        }));
}
