//! Determined 0.38 reads pod specs with the types of Kubernetes 1.28, which lack these fields.

use slotwise_document::{Code, Findings, YamlNode, words};

/// Below a pod's `spec`. A list stands for each of its items, and `|` joins keys.
const NEWER: [&str; 13] = [
    "resources|hostnameOverride",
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
];

#[derive(Clone, Copy, PartialEq)]
pub enum Decoding {
    /// Of experiments and master configs.
    Lenient,
    /// Of notebooks, shells, commands and TensorBoards.
    Strict,
}

/// `path` leads from `holder` to Pods, and is spelt as those above.
pub fn drop_newer(holder: &mut YamlNode, path: &str, decoding: Decoding, findings: &mut Findings) {
    for field in NEWER {
        let steps = path.split('.').chain(["spec"]).chain(field.split('.'));
        drop_at(holder, &Vec::from_iter(steps), decoding, findings);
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
        let (code, fate) = match decoding {
            Decoding::Lenient => (Code::IgnoredKey, "drops"),
            Decoding::Strict => (Code::UnknownField, "refuses"),
        };
        let message = format!(
            "Determined {fate} {}: it knows the pod fields of Kubernetes 1.28.",
            words::key(key)
        );
        let help = match key {
            "resources" => "Put them on `determined-container`.",
            _ => "Do without it.",
        };
        findings.add(code.at(node.key_span(key), message).help(help).removable());
        node.remove(key);
    }
}
