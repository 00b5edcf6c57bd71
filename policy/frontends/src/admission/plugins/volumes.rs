//! The PersistentVolumeClaims that a pod's volumes name or create.
//!
//! This step is Slotwise's own. It passes new claims to LimitRanger, and records assumptions about storage
//! objects that are not loaded. The engine's VolumeBinding filter binds the claims.

use super::{Admission, limit_ranger, load_or_correct};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Kind;
use slotwise_cluster::mounts::{ClaimCreator, StatefulSetClaims};
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::storage::{CSINode, PersistentVolume};
use slotwise_document::words::quote;
use slotwise_document::{Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::volume_binding::claims;
use slotwise_engine::scheduling::volume_binding::claims::{Binding, Claim};

pub fn validate(template: &Template, pod: &PodInfo, admission: &mut Admission<'_>) {
    if pod.pod.mounts.is_empty() {
        return;
    }
    let lister = admission.destination.lister;
    let groups = claims::groups(&pod.pod, lister);
    for claim in groups.iter().flat_map(|group| &group.claims) {
        let span = span_of(template, &claim.mount.name);
        if claim.is_new
            && let Some(record) = claim.record
        {
            let size =
                claim_template(template, &claim.mount.name).at("spec.resources.requests.storage");
            limit_ranger::validate_claim(
                claim,
                record.size(),
                template.namespace(),
                size.span.or(span),
                admission,
            );
        }
        if let Some(assumption) = not_loaded(claim, pod, lister) {
            admission.assume(assumption.at(span));
        }
    }
}

fn volume<'t>(template: &'t Template, name: &str) -> &'t YamlNode {
    let volumes = template.spec().get("volumes");
    let named = volumes
        .items()
        .iter()
        .find(|volume| volume.get("name").text() == name);
    named.unwrap_or(volumes)
}

/// Returns the template of a volume's claim, or null if the volume names an existing claim.
fn claim_template<'t>(template: &'t Template, name: &str) -> &'t YamlNode {
    let mut of_stateful_set = template.claim_templates.iter();
    let of_stateful_set = of_stateful_set.find(|claim| claim.at("metadata.name").text() == name);
    of_stateful_set.unwrap_or(volume(template, name).at("ephemeral.volumeClaimTemplate"))
}

/// Returns the place where the user named a volume's claim, or else the place of the volume.
pub fn span_of(template: &Template, name: &str) -> Span {
    let volume = volume(template, name);
    let claim = volume.at("persistentVolumeClaim.claimName");
    claim.span.or(volume.get("name").span).or(volume.span)
}

/// Names a claim in a message. A claim that has no name yet is described by its volume.
pub fn describe_claim(claim: &str, volume: &str) -> String {
    match claim {
        "" => format!("the PersistentVolumeClaim for volume {}", quote(volume)),
        _ => format!("PersistentVolumeClaim {}", quote(claim)),
    }
}

/// Returns an assumption if the claim's binding depends on a kind of object that is not loaded.
fn not_loaded(claim: &Claim<'_>, pod: &PodInfo, lister: Lister<'_>) -> Option<Assumption> {
    let subject = describe_claim(&claim.name, &claim.mount.name);
    let (kind, impact, condition) = match claim.binding {
        Binding::Unknown(kind) => {
            let condition = match kind {
                Kind::PersistentVolumeClaim if claim.is_shared() => {
                    format!(
                        "{subject} exists, and its volume is free and reachable from the pod's node"
                    )
                }
                Kind::PersistentVolumeClaim => {
                    format!(
                        "each pod's PersistentVolumeClaim for volume {} gets a volume that the pod's node can reach",
                        quote(&claim.mount.name)
                    )
                }
                Kind::StorageClass => {
                    format!(
                        "the StorageClass of {subject} provides a volume that the pod's node can reach"
                    )
                }
                _ => format!("{subject} has a volume that the pod's node can reach"),
            };
            (kind, Impact::MayNotStart, condition)
        }
        _ if claim.driver().is_some() && !lister.knows::<CSINode>() && !pod.skips_scheduler() => (
            Kind::CSINode,
            Impact::MayNotStart,
            "the pod's node can attach the pod's volumes".to_owned(),
        ),
        Binding::Unbound(class)
            if !lister.knows::<PersistentVolume>()
                && class
                    .record
                    .is_some_and(|class| !class.topologies.is_empty()) =>
        {
            (
                Kind::PersistentVolume,
                Impact::MayStartSooner,
                format!("no free PersistentVolume matches {subject}"),
            )
        }
        _ => return None,
    };
    Some(Assumption::new("not-loaded", impact, condition).help(load_or_correct(kind)))
}

/// Marks the pod's mounts whose claims the pod's controller creates.
pub fn add_claim_templates(template: &Template, pod: &mut PodInfo) {
    for mount in &mut pod.pod.mounts {
        let written = claim_template(template, &mount.name);
        match mount.maker {
            // A controller generates each pod's name, so the name of an ephemeral claim is unknown.
            ClaimCreator::Pod(_) if template.is_recreated => mount.claim.clear(),
            ClaimCreator::User if written.is_map() => {
                if let Some(series) = series(written) {
                    mount.maker = ClaimCreator::StatefulSet(Box::new(series));
                }
            }
            _ => {}
        }
    }
}

/// Reads the `series` entry, which the StatefulSet adapter adds to each claim template.
fn series(written: &YamlNode) -> Option<StatefulSetClaims> {
    let series = written.get("series");
    Some(StatefulSetClaims {
        template: slotwise_json::read(written.to_json().as_bytes()).ok()?,
        prefix: series.get("prefix").text().to_owned(),
        ordinals: series.get("start").int()?..series.get("end").int()?,
    })
}
