//! What Knative does to the pod of a revision.
//!
//! Follows Knative Serving 1.23, `pkg/apis/serving/fieldmask.go` and `pkg/reconciler/revision/resources/queue.go`.

use super::operator::{add_container, operator_assumption};
use crate::assumption::{Assumption, Impact};
use crate::submission::PodSet;
use slotwise_document::YamlNode;
use slotwise_document::words::list;

/// Knative refuses a pod with one of these fields, unless a feature flag allows the field.
const FEATURE_FIELDS: [&str; 15] = [
    "affinity",
    "dnsConfig",
    "dnsPolicy",
    "hostAliases",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "initContainers",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "securityContext",
    "tolerations",
    "topologySpreadConstraints",
];
const FEATURE_VOLUMES: [&str; 5] = [
    "csi",
    "ephemeral",
    "hostPath",
    "image",
    "persistentVolumeClaim",
];

/// `spec` has the pod's fields as the user wrote them. `subject` names Knative in the condition.
pub fn assume_feature_flags(subject: &str, spec: &YamlNode) -> Option<Assumption> {
    let fields = FEATURE_FIELDS.map(|key| (key, spec.get(key)));
    let volumes = FEATURE_VOLUMES.into_iter().filter_map(|key| {
        let volume = spec.get("volumes").items().iter().find(|it| it.has(key))?;
        Some((key, volume.get(key)))
    });
    let used = fields.into_iter().chain(volumes);
    let (keys, values): (Vec<&str>, Vec<&YamlNode>) =
        used.filter(|(_, value)| !value.is_unset()).unzip();
    let span = values.first()?.span;
    let condition = format!("{subject} allows {}", list(&keys, "and"));
    let help = "Ask an admin whether Knative's ConfigMap `config-features` enables these fields.";
    Some(operator_assumption(Impact::MayNotStart, span, condition).help(help))
}

pub fn add_queue_proxy(set: &mut PodSet) {
    let mut proxy = YamlNode::map([
        ("name", "queue-proxy".into()),
        ("image", "queue-proxy".into()),
    ]);
    proxy.set_at(&["resources", "requests", "cpu"], "25m".into());
    let annotations = set.template.pod.at("metadata.annotations");
    for resource in ["cpu", "memory", "ephemeral-storage"] {
        for (word, side) in [("request", "requests"), ("limit", "limits")] {
            let amount = annotations.get(&format!(
                "queue.sidecar.serving.knative.dev/{resource}-resource-{word}"
            ));
            if !amount.is_unset() {
                proxy.set_at(&["resources", side, resource], amount.clone());
            }
        }
    }
    add_container(set, proxy);
}

/// A probe without a port uses the port on which the container serves.
pub fn add_probe_ports(container: &mut YamlNode) {
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        for kind in ["httpGet", "tcpSocket", "grpc"] {
            let action = container.get(probe).get(kind);
            if action.is_map() && (!action.has("port") || action.get("port").int() == Some(0)) {
                container.set_at(&[probe, kind, "port"], 8080.into());
            }
        }
    }
}
