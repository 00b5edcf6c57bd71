//! Compares the features that a pod uses with those of the cluster's Kubernetes version.
//!
//! This step is Slotwise's own. It stands for the API server's decoding and its feature gates.

use super::Admission;
use crate::admission::features::{self, FeatureUse};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_api::Severity;
use slotwise_cluster::Cluster;
use slotwise_cluster::version::{Feature, FeatureState, Version};
use slotwise_document::{Code, Findings, Mistake};
use slotwise_engine::scheduling::PodInfo;

pub fn validate(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let Some(cluster) = admission.destination.cluster else {
        return;
    };
    let of_pod = features::of_pod_spec(template.spec());
    let mut assumed_gates = Vec::new();
    for used in of_pod.iter().chain(&template.owner.uses) {
        let state = cluster.feature(used.feature);
        if let (FeatureState::Absent, Some(version)) = (state, cluster.version()) {
            report_absent(used, version, template, admission);
            continue;
        }
        // A cluster of unknown version is given what the newest version has by default.
        let newest = used.feature.by_default_in(Some(Version::NEWEST_KNOWN));
        let may_be_off = state == FeatureState::OffByDefault
            || (state == FeatureState::Unknown && newest != FeatureState::On);
        if may_be_off && !assumed_gates.contains(&used.feature.gate()) {
            assumed_gates.push(used.feature.gate());
            admission.assumptions.extend(assume_gate_is_on(used));
        }
        if used.feature == Feature::WorkloadWithJob {
            let condition = "the Job's `scheduling` policy does not hold its pods back";
            let assumption = Assumption::new("scheduler", Impact::MayNotStart, condition);
            admission.assume(
                assumption.at(used.span).help(
                    "Slotwise places a Job's pods one by one, without gang or topology rules.",
                ),
            );
        }
    }
}

fn assume_gate_is_on(used: &FeatureUse) -> Option<Assumption> {
    let impact = match used.feature {
        // With the gate off, the pod is scheduled alone. `unmodelled_fields` has the assumption about its group.
        Feature::SchedulingGroup | Feature::WorkloadRef => return None,
        // With the gate off, these fields are dropped, and the pod needs less.
        Feature::DynamicResourceAllocation
        | Feature::MatchLabelKeysInPodAffinity
        | Feature::PodLevelResources => Impact::MayChangeEitherWay,
        _ => Impact::MayNotStart,
    };
    let condition = format!(
        "the feature gate {} is on, which {} needs",
        used.feature.gate(),
        used.subject
    );
    let help = "The gate is off by default, and no loaded pod shows that it is on. Ask an admin.";
    let assumption = Assumption::new("feature-gate", impact, condition);
    Some(assumption.at(used.span).help(help))
}

fn report_absent(
    used: &FeatureUse,
    version: Version,
    template: &Template,
    admission: &mut Admission<'_>,
) {
    let FeatureUse { subject, span, .. } = used;
    let is_too_new = version < used.feature.added_in();
    let history = match used.feature.removed_in() {
        Some(removed) if !is_too_new => format!("was removed in {removed}"),
        _ => format!("was added in {}", used.feature.added_in()),
    };
    let message = format!("The cluster runs Kubernetes {version}, and {subject} {history}.");
    let help = match used.feature {
        Feature::ResourceClaimSource => "Move the field inside `source` up one level.",
        Feature::WorkloadRef if !is_too_new => "Use `schedulingGroup`.",
        Feature::SchedulingGroup if version == Feature::WorkloadRef.added_in() => {
            "Use `workloadRef`."
        }
        _ if used.is_field => "Remove the field, or use a newer cluster.",
        _ => "Change the value, or use a newer cluster.",
    };
    // Without these fields a claim names nothing, so dropping them does not make the pod valid.
    let names_a_claim = matches!(
        used.feature,
        Feature::ResourceClaimSource | Feature::DynamicResourceAllocation
    );
    if used.is_field && !names_a_claim && !template.owner.refuses_unknown_fields {
        let message = format!("{message} The API server drops the field.");
        let finding = Code::IgnoredKey.at(*span, message).help(help);
        admission.findings.add(finding.warning());
        let condition = format!("dropping {subject} does not change where the pod can run");
        let assumption = Assumption::new("version", Impact::MayChangeEitherWay, condition);
        admission.assume(assumption.already_reported());
        return;
    }
    let code = if used.is_field {
        Code::UnknownField
    } else {
        Code::InvalidValue
    };
    admission.findings.add(code.at(*span, message).help(help));
    let cluster = admission.destination.cluster;
    if is_too_new && cluster.is_some_and(|cluster| cluster.server_version().is_none()) {
        let condition =
            format!("the API server runs Kubernetes {version}, as its newest node does");
        let assumption = Assumption::new("version", Impact::MayBeAdmitted, condition);
        admission.assume(assumption.help(
            "During an upgrade the API server is newer than the nodes. Check with `kubectl version`.",
        ));
    }
}

/// On a cluster that is newer than Slotwise, turns each error about an unknown field into an
/// assumption, unless the field is a typo or is in the wrong place.
pub fn allow_newer_fields(findings: &mut Findings, cluster: &Cluster) -> Option<Assumption> {
    let version = cluster.version()?;
    if version <= Version::NEWEST_KNOWN || !findings.has(Mistake::UnknownKey) {
        return None;
    }
    for finding in findings.iter_mut() {
        if finding.mistake == Some(Mistake::UnknownKey) {
            finding.severity = Severity::Warning;
            finding.message += &format!(
                " Slotwise knows Kubernetes up to {}, and the cluster runs {version}, which may have the field.",
                Version::NEWEST_KNOWN
            );
        }
    }
    let condition = format!(
        "Kubernetes {version} has the fields that Slotwise does not know, and these fields do not change where a pod can run"
    );
    Some(Assumption::new("version", Impact::MayChangeEitherWay, condition).already_reported())
}
