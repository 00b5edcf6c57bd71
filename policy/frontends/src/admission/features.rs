//! Finds the fields and values of an object that only some Kubernetes versions have.
//! `slotwise_cluster::version` says which versions those are.
//!
//! Follows Kubernetes 1.37, `pkg/api/pod/util.go`, and the `+featureGate` tags of `k8s.io/api`.

use slotwise_cluster::version::Feature;
use slotwise_document::schema::Schema;
use slotwise_document::{Span, YamlNode};

/// A section of `fields.table`, one of its fields, and the feature that adds the field.
#[rustfmt::skip]
const FIELDS: &[(&str, &str, Feature)] = &[
    ("ClusterTrustBundleProjection", "user", Feature::AtomicWriteVolumeUserFields),
    ("ConfigMapVolumeSource", "defaultUser", Feature::AtomicWriteVolumeUserFields),
    ("Container", "restartPolicyRules", Feature::ContainerRestartRules),
    ("DownwardAPIVolumeFile", "user", Feature::AtomicWriteVolumeUserFields),
    ("DownwardAPIVolumeSource", "defaultUser", Feature::AtomicWriteVolumeUserFields),
    ("EmptyDirVolumeSource", "mode", Feature::EmptyDirVolumeMode),
    ("EnvVarSource", "fileKeyRef", Feature::EnvFiles),
    ("GRPCAction", "mode", Feature::GrpcContainerProbeTls),
    ("HTTPGetAction", "protocol", Feature::H2cContainerProbe),
    ("JobSpec", "managedBy", Feature::JobManagedBy),
    ("JobSpec", "scheduling", Feature::WorkloadWithJob),
    ("JobSpec", "successPolicy", Feature::JobSuccessPolicy),
    ("KeyToPath", "user", Feature::AtomicWriteVolumeUserFields),
    ("Lifecycle", "stopSignal", Feature::ContainerStopSignals),
    ("PodAffinityTerm", "matchLabelKeys", Feature::MatchLabelKeysInPodAffinity),
    ("PodAffinityTerm", "mismatchLabelKeys", Feature::MatchLabelKeysInPodAffinity),
    ("PodCertificateProjection", "user", Feature::AtomicWriteVolumeUserFields),
    ("PodCertificateProjection", "userAnnotations", Feature::PodCertificateAnnotations),
    ("PodResourceClaim", "resourceClaimName", Feature::DynamicResourceAllocation),
    ("PodResourceClaim", "resourceClaimTemplateName", Feature::DynamicResourceAllocation),
    ("PodResourceClaim", "source", Feature::ResourceClaimSource),
    ("PodSecurityContext", "seLinuxChangePolicy", Feature::SeLinuxChangePolicy),
    ("PodSecurityContext", "supplementalGroupsPolicy", Feature::SupplementalGroupsPolicy),
    ("PodSpec", "evictionResponders", Feature::EvictionRequestApi),
    ("PodSpec", "hostnameOverride", Feature::HostnameOverride),
    ("PodSpec", "resources", Feature::PodLevelResources),
    ("PodSpec", "schedulingGroup", Feature::SchedulingGroup),
    ("PodSpec", "workloadRef", Feature::WorkloadRef),
    ("ProjectedVolumeSource", "defaultUser", Feature::AtomicWriteVolumeUserFields),
    ("SecretVolumeSource", "defaultUser", Feature::AtomicWriteVolumeUserFields),
    ("ServiceAccountTokenProjection", "user", Feature::AtomicWriteVolumeUserFields),
    ("Volume", "image", Feature::ImageVolume),
    ("VolumeMount", "bindMountOptions", Feature::VolumeBindMountOptions),
    ("VolumeMount", "recursiveReadOnly", Feature::RecursiveReadOnlyMounts),
    ("VolumeProjection", "clusterTrustBundle", Feature::ClusterTrustBundleProjection),
    ("VolumeProjection", "podCertificate", Feature::PodCertificateRequest),
];

/// A section, one of its fields, a value of the field, and the feature that allows the value.
#[rustfmt::skip]
const VALUES: &[(&str, &str, &str, Feature)] = &[
    ("ContainerRestartRule", "action", "RestartAllContainers", Feature::RestartAllContainers),
    ("PodSecurityContext", "seLinuxChangePolicy", "MountOption", Feature::SeLinuxMount),
    ("StatefulSetUpdateStrategy", "type", "Recreate", Feature::StatefulSetRecreateStrategy),
    ("Toleration", "operator", "Gt", Feature::TolerationComparisons),
    ("Toleration", "operator", "Lt", Feature::TolerationComparisons),
];

#[derive(Clone, Debug)]
pub struct FeatureUse {
    pub feature: Feature,
    /// The field or the value, as a message names it.
    pub subject: String,
    pub span: Span,
    /// The feature adds a whole field, and not only a value for a field that every version has.
    pub is_field: bool,
}

/// What the version check needs to know about the object that holds a pod template.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    /// The features that the object uses outside its pod specs.
    pub uses: Vec<FeatureUse>,
    /// kubectl refuses an unknown field of a built-in kind. In a pod that another program creates, the
    /// API server drops the field.
    pub refuses_unknown_fields: bool,
}

impl Owner {
    pub fn of(object: &YamlNode, kind: &'static str, schema: &Schema, is_built_in: bool) -> Owner {
        let mut uses = Vec::new();
        visit(object, kind, schema, &mut uses);
        Owner {
            uses,
            refuses_unknown_fields: is_built_in,
        }
    }
}

pub fn of_pod_spec(spec: &YamlNode) -> Vec<FeatureUse> {
    let mut uses = Vec::new();
    visit(spec, "PodSpec", &super::SCHEMA, &mut uses);
    let mut add = |feature, subject: &str, span| {
        uses.push(FeatureUse {
            feature,
            subject: subject.to_owned(),
            span,
            is_field: false,
        });
    };
    for container in spec.get("containers").items() {
        if container.has("restartPolicy") {
            let subject = "`restartPolicy` outside `initContainers`";
            let span = container.key_span("restartPolicy");
            add(Feature::ContainerRestartRules, subject, span);
        }
    }
    for container in spec.get("initContainers").items() {
        let policy = container.get("restartPolicy");
        if matches!(policy.text(), "Never" | "OnFailure") {
            let subject = format!("`restartPolicy: {}` in an init container", policy.text());
            add(Feature::ContainerRestartRules, &subject, policy.span);
        }
    }
    if spec.get("hostNetwork").is_true() && spec.get("hostUsers").is_false() {
        let subject = "`hostNetwork` with `hostUsers: false`";
        let span = spec.key_span("hostNetwork");
        add(Feature::UserNamespacesHostNetwork, subject, span);
    }
    uses
}

/// Visits everything below `node` except pod specs, which `of_pod_spec` reads after admission has changed them.
fn visit(node: &YamlNode, kind: &'static str, schema: &Schema, uses: &mut Vec<FeatureUse>) {
    for item in node.items() {
        visit(item, kind, schema, uses);
    }
    let Some(section) = schema.section_of(kind) else {
        return;
    };
    for entry in node.entries() {
        let Some(field) = section.field(&entry.key) else {
            continue;
        };
        if entry.value.is_null() || field.kind == "PodSpec" {
            continue;
        }
        let place = (section.header.name, field.name);
        // Many tools write `resources: {}`, which asks for nothing.
        let is_empty =
            entry.value.is_unset() || (entry.value.is_map() && entry.value.entries().is_empty());
        for &(in_section, name, feature) in FIELDS {
            if (in_section, name) == place && !is_empty {
                uses.push(FeatureUse {
                    feature,
                    subject: format!("`{name}` in a {in_section}"),
                    span: entry.key_span,
                    is_field: true,
                });
            }
        }
        for &(in_section, name, value, feature) in VALUES {
            if (in_section, name) == place && entry.value.text() == value {
                uses.push(FeatureUse {
                    feature,
                    subject: format!("`{name}: {value}` in a {in_section}"),
                    span: entry.value.span,
                    is_field: false,
                });
            }
        }
        if entry.value.is_map() || entry.value.is_list() {
            visit(&entry.value, field.kind, schema, uses);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_names_a_field_of_the_field_table() {
        let fields = FIELDS.iter().map(|row| (row.0, row.1));
        for (section, field) in fields.chain(VALUES.iter().map(|row| (row.0, row.1))) {
            let found = crate::admission::SCHEMA.section(section);
            assert!(
                found.is_some_and(|it| it.field(field).is_some()),
                "{section}.{field}"
            );
        }
    }
}
