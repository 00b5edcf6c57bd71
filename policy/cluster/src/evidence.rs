//! What the pods that an API server has admitted show about that server's feature gates and admission plugins.

use crate::constraints::Toleration;
use crate::version::Feature;
use crate::{Pod, PodLifetime, api_json};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodEvidence {
    /// The feature gates without which the API server would have refused the pod, or dropped one of its fields.
    pub gates: Vec<&'static str>,
    /// The pod requests an extended resource, and lacks the toleration that ExtendedResourceToleration adds.
    pub lacks_resource_toleration: bool,
}

impl PodEvidence {
    pub(crate) fn of(
        pod: &Pod,
        spec: &api_json::Spec<'_>,
        status: &api_json::Status<'_>,
    ) -> PodEvidence {
        if pod.ended {
            return PodEvidence::default();
        }
        PodEvidence {
            gates: gates(spec, status),
            lacks_resource_toleration: lacks_resource_toleration(pod, spec),
        }
    }
}

fn gates(spec: &api_json::Spec<'_>, status: &api_json::Status<'_>) -> Vec<&'static str> {
    let containers = || spec.containers.iter().chain(&spec.init_containers);
    let has_own_policy = |container: &api_json::Container<'_>| !container.restart_policy.is_empty();
    let uses = [
        (
            Feature::ContainerRestartRules,
            spec.containers.iter().any(has_own_policy)
                || containers().any(|each| has_own_policy(each) && !each.is_sidecar()),
        ),
        (
            Feature::RestartAllContainers,
            containers().any(|each| each.restart_rules.mentions("RestartAllContainers")),
        ),
        (
            Feature::ContainerStopSignals,
            containers().any(|each| each.lifecycle.mentions(r#""stopSignal""#)),
        ),
        (
            Feature::EvictionRequestApi,
            spec.eviction_responders.is_set(),
        ),
        (Feature::HostnameOverride, spec.hostname_override.is_set()),
        (Feature::PodLevelResources, spec.resources.is_some()),
        (Feature::SchedulingGroup, spec.scheduling_group.is_set()),
        (Feature::WorkloadRef, spec.workload_ref.is_set()),
        (Feature::TolerationComparisons, compares_taints(spec)),
    ];
    let mut gates = Vec::new();
    for (feature, is_used) in uses {
        if is_used {
            gates.push(feature.gate());
        }
    }
    for saved in &status.feature_gates {
        let mut known = Feature::ALL.iter().map(|feature| feature.gate());
        gates.extend(known.find(|gate| *gate == saved.as_str()));
    }
    gates.sort_unstable();
    gates.dedup();
    gates
}

fn compares_taints(spec: &api_json::Spec<'_>) -> bool {
    // Searching the text first spares nearly every pod the parsing.
    let text = spec.tolerations;
    if !text.mentions(r#""Gt""#) && !text.mentions(r#""Lt""#) {
        return false;
    }
    let tolerations: Vec<Toleration> = spec.tolerations.read().unwrap_or_default();
    let mut operators = tolerations.iter().map(|each| each.operator.as_str());
    operators.any(|operator| matches!(operator, "Gt" | "Lt"))
}

fn lacks_resource_toleration(pod: &Pod, spec: &api_json::Spec<'_>) -> bool {
    let resources = pod.requests.iter().map(|(resource, _)| resource);
    let mut extended = resources.filter(|it| it.is_extended()).peekable();
    // A snapshot does not have the tolerations of DaemonSet pods and static pods.
    if pod.lifetime != PodLifetime::Temporary || extended.peek().is_none() {
        return false;
    }
    let Ok(tolerations) = spec.tolerations.read::<Vec<Toleration>>() else {
        return false;
    };
    // The API server gives every pod two tolerations. A bound pod without any comes from an old snapshot or a trimmed
    // dump, and shows nothing.
    if tolerations.is_empty() && !pod.node_name.is_empty() {
        return false;
    }
    extended.any(|resource| {
        let mut tolerations = tolerations.iter();
        !tolerations.any(|each| each.covers_resource(resource.name()))
    })
}

impl Toleration {
    /// Whether this tolerates all that ExtendedResourceToleration's toleration for the resource does.
    pub fn covers_resource(&self, resource: &str) -> bool {
        self.operator == "Exists"
            && (self.key.is_empty() || self.key == resource)
            && matches!(self.effect.as_str(), "" | "NoSchedule")
    }
}

/// How many of a cluster's pods show each fact.
#[derive(Clone, Debug, Default)]
pub(crate) struct EvidenceCounts {
    gates: BTreeMap<&'static str, isize>,
    without_resource_toleration: isize,
}

impl EvidenceCounts {
    /// `change` is 1 for a pod that is added, and -1 for a pod that is removed.
    pub fn count(&mut self, evidence: &PodEvidence, change: isize) {
        for gate in &evidence.gates {
            *self.gates.entry(*gate).or_default() += change;
        }
        if evidence.lacks_resource_toleration {
            self.without_resource_toleration += change;
        }
    }

    pub fn gates(&self) -> impl Iterator<Item = &'static str> {
        let shown = self.gates.iter().filter(|(_, pods)| **pods > 0);
        shown.map(|(gate, _)| *gate)
    }

    pub fn has_pod_without_resource_toleration(&self) -> bool {
        self.without_resource_toleration > 0
    }
}
