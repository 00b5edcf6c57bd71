//! The claims, volumes and classes behind a pod set's volume conflicts and assumptions.

use super::Placed;
use crate::assumption::{Assumption, Condition, VolumeCondition};
use crate::cause::{ClassState, VolumeConflict, VolumeDetail};
use crate::node_reason::VolumeClaimName;
use slotwise_cluster::conventions::HOSTNAME_LABEL;
use slotwise_cluster::stores::storage::{CSIStorageCapacity, PersistentVolumeClaim};
use slotwise_document::{Span, words};
use slotwise_engine::placement::Outcome;
use slotwise_engine::scheduling::volume_binding::area::{Area, ZoneLabels};
use slotwise_engine::scheduling::volume_binding::claims::{Access, Binding, Claim, Class};
use slotwise_engine::scheduling::volume_binding::{
    ClaimId, VolumeReason, VolumeRejection, claims, quota,
};
use slotwise_frontends::admission::plugins;

pub fn span_of(claim: ClaimId, placed: Placed<'_>) -> Span {
    match placed.pod.pod.mounts.get(claim.mount) {
        Some(mount) => plugins::volumes::span_of(&placed.set.template, &mount.name),
        None => Span::NONE,
    }
}

pub fn conflict(rejection: VolumeRejection, placed: Placed<'_>) -> VolumeConflict {
    VolumeConflict {
        claim: VolumeClaimName::of(rejection.claim, placed.pod),
        reason: rejection.reason,
        span: span_of(rejection.claim, placed).or(placed.set.places.size),
        detail: detail(rejection, placed),
    }
}

fn detail(rejection: VolumeRejection, placed: Placed<'_>) -> Option<VolumeDetail> {
    let (pod, lister) = (&placed.pod.pod, placed.destination.lister);
    if rejection.reason == VolumeReason::Missing {
        let claims = lister.within::<PersistentVolumeClaim>(&pod.namespace);
        let known: Vec<&str> = claims.map(|claim| claim.metadata.name.as_str()).collect();
        let similar = words::nearest(&pod.mounts.get(rejection.claim.mount)?.claim, &known)?;
        return Some(VolumeDetail::SimilarClaim(similar.to_owned()));
    }
    let claim = Claim::of(pod, rejection.claim, lister)?;
    let object = claim.record?;
    let class = Class::of(object, lister);
    let size = object.size().units();
    let named_volume = Some(object.spec.volume_name.clone()).filter(|name| !name.is_empty());
    Some(match rejection.reason {
        VolumeReason::Lost => VolumeDetail::LostVolume(named_volume?),
        VolumeReason::Unsuitable => VolumeDetail::UnsuitableVolume(named_volume?),
        VolumeReason::Unprovided | VolumeReason::NoFreeVolume => VolumeDetail::NoVolume {
            size,
            class: class_state(class?),
        },
        VolumeReason::Elsewhere => {
            let volume = claim.volume()?;
            let zones = ZoneLabels::of(volume);
            let mut terms = Area::of_volume(volume).terms;
            for term in &mut terms {
                term.extend(zones.requirements().cloned());
            }
            VolumeDetail::VolumeOnlyOn {
                volume: volume.metadata.name.clone(),
                terms,
            }
        }
        VolumeReason::OutsideTopology => VolumeDetail::ClassOnlyOn {
            class: class?.name.to_owned(),
            terms: Area::of_class(class?.record?).terms,
        },
        VolumeReason::OtherNodeSelected => {
            VolumeDetail::SelectedNode(object.metadata.annotations.selected_node.clone())
        }
        VolumeReason::NoCapacity => VolumeDetail::NoCapacity {
            class: class?.name.to_owned(),
            size,
        },
        VolumeReason::AttachLimit => VolumeDetail::AttachLimit {
            driver: claim.driver()?.to_owned(),
        },
        VolumeReason::NoDriver => VolumeDetail::NoDriver {
            driver: claim.driver()?.to_owned(),
        },
        VolumeReason::OverQuota => {
            let excess = quota::excess(&claims::groups(pod, lister), &pod.namespace, lister)?;
            VolumeDetail::Quota {
                name: excess.quota.metadata.name.clone(),
                key: excess.key.to_owned(),
                needed: excess.needed,
                hard: excess.hard,
                used: excess.used,
            }
        }
        _ => return None,
    })
}

fn class_state(class: Class<'_>) -> ClassState {
    match (class.name, class.record) {
        ("", _) => ClassState::Unset,
        (name, None) => ClassState::Missing(name.to_owned()),
        (name, Some(_)) => ClassState::NoProvisioner(name.to_owned()),
    }
}

pub fn add_assumptions(placed: Placed<'_>, found: &mut Vec<Assumption>) {
    let pod = &placed.pod.pod;
    if pod.mounts.is_empty() || placed.never_fits() {
        return;
    }
    let groups = claims::groups(pod, placed.destination.lister);
    for claim in groups.iter().flat_map(|group| &group.claims) {
        let conditions = [
            about_sharing(claim, placed),
            about_provisioning(claim, placed),
        ];
        for condition in conditions.into_iter().flatten() {
            let name = VolumeClaimName::of(claim.id, placed.pod);
            found.push(Condition::Volume(name, condition).at(span_of(claim.id, placed)));
        }
    }
}

/// Pods that share a volume start only where they can reach it, and the scheduler does not ensure that.
fn about_sharing(claim: &Claim<'_>, placed: Placed<'_>) -> Option<VolumeCondition> {
    let Placed { pod, placement, .. } = placed;
    let has_one_choice =
        matches!(placement.outcome, Outcome::Starts) && placement.now.passed.len() == 1;
    let mut affinity = pod.constraints.pod_affinity_terms.iter();
    let stay_together = has_one_choice
        || pod.skips_scheduler()
        || affinity.any(|term| term.topology_key.text == HOSTNAME_LABEL);
    if placed.set.count < 2 || !claim.is_shared() || stay_together {
        return None;
    }
    if claim.access() == Access::OneNode {
        return Some(VolumeCondition::AllOnOneNode);
    }
    let Binding::Unbound(class) = claim.binding else {
        return None;
    };
    let has_topologies = class.record.is_some_and(|it| !it.topologies.is_empty());
    (class.driver().is_none() || has_topologies).then_some(VolumeCondition::ReachedByAllPods)
}

/// What no object shows about a volume that has yet to be found or created.
fn about_provisioning(claim: &Claim<'_>, placed: Placed<'_>) -> Option<VolumeCondition> {
    let (class, spec) = match (claim.binding, claim.record) {
        (Binding::Unbound(class), Some(object)) => (class, &object.spec),
        (Binding::Broken(VolumeReason::Terminating), _) => return Some(VolumeCondition::Recreated),
        _ => return None,
    };
    if !class.waits_for_first_consumer() {
        return Some(VolumeCondition::BoundInUsableZone);
    }
    class.driver()?;
    if let Some(source) = spec.source_ref.as_ref().or(spec.source.as_ref()) {
        return Some(VolumeCondition::FilledFrom(source.name.clone()));
    }
    if spec.selector.is_some() {
        return Some(VolumeCondition::SelectorMatches);
    }
    let mut capacities = placed.destination.lister.all::<CSIStorageCapacity>();
    if placed.set.count > 1 && !claim.is_shared() && capacities.any(|it| it.class == class.name) {
        return Some(VolumeCondition::ClassHasCapacity(class.name.to_owned()));
    }
    None
}
