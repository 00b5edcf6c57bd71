//! The pod fields that Determined does not know. Determined 0.38 reads pod specs with the Go types
//! of Kubernetes 1.28 (`k8s.io/api` in its `go.mod`).

use slotwise_document::{Code, Findings, YamlNode, words};

/// The paths of the newer fields, below a pod's `spec`. A path through a list applies to each item,
/// and `|` separates alternative keys.
const NEWER: [&str; 23] = [
    "resources|hostnameOverride|evictionResponders|schedulingGroup|workloadRef",
    "securityContext.appArmorProfile|supplementalGroupsPolicy|seLinuxChangePolicy",
    "affinity.podAffinity|podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.matchLabelKeys|mismatchLabelKeys",
    "affinity.podAffinity|podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm.matchLabelKeys|mismatchLabelKeys",
    "resourceClaims.resourceClaimName|resourceClaimTemplateName",
    "volumes.image",
    "volumes.projected.sources.clusterTrustBundle|podCertificate",
    "volumes.ephemeral.volumeClaimTemplate.spec.volumeAttributesClassName",
    "containers|initContainers.restartPolicyRules",
    "containers|initContainers.securityContext.appArmorProfile",
    "containers|initContainers.volumeMounts.recursiveReadOnly",
    "containers|initContainers.resources.claims.request",
    "containers|initContainers.lifecycle.stopSignal",
    "containers|initContainers.lifecycle.postStart|preStop.httpGet.protocol",
    "containers|initContainers.livenessProbe|readinessProbe|startupProbe.httpGet.protocol",
    "containers|initContainers.livenessProbe|readinessProbe|startupProbe.grpc.mode",
    "containers|initContainers.volumeMounts.bindMountOptions",
    "containers|initContainers.env.valueFrom.fileKeyRef",
    "volumes.emptyDir.mode",
    "volumes.configMap|secret|downwardAPI|projected.defaultUser",
    "volumes.configMap|secret|downwardAPI.items.user",
    "volumes.projected.sources.configMap|secret|downwardAPI.items.user",
    "volumes.projected.sources.serviceAccountToken.user",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decoding {
    /// An unknown field is dropped, as in experiments and master configs.
    Lenient,
    /// An unknown field is an error, as in notebooks, shells, commands and TensorBoards.
    Strict,
}

/// Removes and reports the newer fields. `path` leads from `holder` to the Pods, and has the syntax
/// of `NEWER`.
pub(super) fn drop_newer(
    config: &mut YamlNode,
    path: &str,
    decoding: Decoding,
    findings: &mut Findings,
) {
    for field in NEWER {
        let steps = path.split('.').chain(["spec"]).chain(field.split('.'));
        drop_at(config, &Vec::from_iter(steps), decoding, findings);
    }
}

fn drop_at(node: &mut YamlNode, steps: &[&str], decoding: Decoding, findings: &mut Findings) {
    if node.is_list() {
        return node.change_children(&mut |item| drop_at(item, steps, decoding, findings));
    }
    let Some((keys, rest)) = steps.split_first() else {
        return;
    };
    for key in keys.split('|') {
        if !node.has(key) {
            continue;
        }
        if !rest.is_empty() {
            node.change(&[key], &mut |child| {
                drop_at(child, rest, decoding, findings)
            });
            continue;
        }
        let (code, action) = match decoding {
            Decoding::Lenient => (Code::IgnoredKey, "ignores"),
            Decoding::Strict => (Code::UnknownField, "refuses"),
        };
        let message = format!(
            "Determined {action} {}, because it knows only the pod fields of Kubernetes 1.28.",
            words::key(key)
        );
        let help = match key {
            "resources" => "Set `resources` on the container named `determined-container`.",
            _ => "Remove the field.",
        };
        findings.add(code.at(node.key_span(key), message).help(help).removable());
        node.remove(key);
    }
}
