//! The claims that a pod's volumes name or make.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::mounts::{Maker, Series};
use slotwise_cluster::records::Lister;
use slotwise_cluster::records::rules::LimitRange;
use slotwise_cluster::records::storage::{CSINode, PersistentVolume, PersistentVolumeClaim};
use slotwise_cluster::{Kind, Quantity, Resource};
use slotwise_document::words::quote;
use slotwise_document::{Code, Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::volume_binding::claims;
use slotwise_engine::scheduling::volume_binding::claims::{Binding, Claim};

pub fn check(template: &Template, pod: &PodInfo, admission: &mut Admission<'_>) {
    if pod.pod.mounts.is_empty() {
        return;
    }
    let lister = admission.destination.lister;
    let groups = claims::groups(&pod.pod, lister);
    for claim in groups.iter().flat_map(|group| &group.claims) {
        let span = span_of(template, &claim.mount.name);
        if let Some(record) = claim.record.filter(|_| claim.is_new) {
            let size =
                claim_template(template, &claim.mount.name).at("spec.resources.requests.storage");
            limit_ranges(
                claim,
                record,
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

/// Null for a volume that names its claim.
fn claim_template<'t>(template: &'t Template, name: &str) -> &'t YamlNode {
    let mut of_set = template.claim_templates.iter();
    let of_set = of_set.find(|claim| claim.at("metadata.name").text() == name);
    of_set.unwrap_or(volume(template, name).at("ephemeral.volumeClaimTemplate"))
}

/// Where the user named the claim of one of the pod's volumes, or else the volume.
pub fn span_of(template: &Template, name: &str) -> Span {
    let volume = volume(template, name);
    let claim = volume.at("persistentVolumeClaim.claimName");
    claim.span.or(volume.get("name").span).or(volume.span)
}

/// "the claim `home`", or "the claim of `scratch`" if it has no name yet.
pub fn called(claim: &str, volume: &str) -> String {
    match claim {
        "" => format!("the claim of {}", quote(volume)),
        _ => format!("the claim {}", quote(claim)),
    }
}

fn limit_ranges(
    claim: &Claim<'_>,
    record: &PersistentVolumeClaim,
    namespace: &str,
    span: Span,
    admission: &mut Admission<'_>,
) {
    let size = |quantity: Quantity| Resource::STORAGE.quantity(quantity.units());
    for range in admission.destination.lister.within::<LimitRange>(namespace) {
        for allowed in range.broken_by_claim(record.size()) {
            let bound = if record.size() < allowed {
                "at least"
            } else {
                "at most"
            };
            let message = format!(
                "The LimitRange {} of {} allows a claim {bound} {}, and {} asks for {}.",
                quote(&range.metadata.name),
                quote(namespace),
                size(allowed),
                called(&claim.name, &claim.mount.name),
                size(record.size()),
            );
            let finding = Code::LimitRange.at(span, message);
            admission.findings.add(
                finding.help("Change the claim's size, or ask an admin to change the LimitRange."),
            );
        }
    }
}

fn not_loaded(claim: &Claim<'_>, pod: &PodInfo, lister: Lister<'_>) -> Option<Assumption> {
    let called = called(&claim.name, &claim.mount.name);
    let (kind, impact, condition) = match claim.binding {
        Binding::Unknown(kind) => {
            let condition = match kind {
                Kind::PersistentVolumeClaim if claim.is_shared() => {
                    format!("{called} exists, and its volume is free and where the pod runs")
                }
                Kind::PersistentVolumeClaim => {
                    format!(
                        "each pod's claim for {} gets a volume where the pod runs",
                        quote(&claim.mount.name)
                    )
                }
                Kind::StorageClass => {
                    format!("the storage class of {called} gives it a volume where the pod runs")
                }
                _ => format!("{called} has a volume where the pod runs"),
            };
            (kind, Impact::MayNotStart, condition)
        }
        _ if claim.driver().is_some() && !lister.knows::<CSINode>() && !pod.skips_scheduler() => (
            Kind::CSINode,
            Impact::MayNotStart,
            "its node can attach its volumes".to_owned(),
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
                format!("no free volume matches {called}"),
            )
        }
        _ => return None,
    };
    let help = format!(
        "Load the cluster's {}, or mend the one that cannot be read.",
        quote(&kind.resource())
    );
    Some(Assumption::new("not-loaded", impact, condition).help(help))
}

/// Tells the pod's mounts which claims its controller makes.
pub fn add_claim_templates(template: &Template, pod: &mut PodInfo) {
    for mount in &mut pod.pod.mounts {
        let written = claim_template(template, &mount.name);
        match mount.maker {
            // A controller names its pods, whatever the template says.
            Maker::Pod(_) if template.is_recreated => mount.claim.clear(),
            Maker::User if written.is_map() => {
                if let Some(series) = series(written) {
                    mount.maker = Maker::StatefulSet(Box::new(series));
                }
            }
            _ => {}
        }
    }
}

/// The StatefulSet's adapter has added `series` to the claim template.
fn series(written: &YamlNode) -> Option<Series> {
    let series = written.get("series");
    Some(Series {
        template: slotwise_json::read(written.to_json().as_bytes()).ok()?,
        prefix: series.get("prefix").text().to_owned(),
        ordinals: series.get("start").int()?..series.get("end").int()?,
    })
}
