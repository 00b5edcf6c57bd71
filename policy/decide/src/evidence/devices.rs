//! The claims, classes and slices behind a pod set's device conflicts and assumptions.

use super::Placed;
use crate::assumption::{Assumption, Condition, DeviceCondition};
use crate::cause::{DeviceConflict, DeviceRequest};
use crate::node_reason::DeviceClaimName;
use slotwise_cluster::stores::admission::ResourceQuota;
use slotwise_cluster::stores::devices::{DeviceClass, ResourceClaim, ResourceSlice};
use slotwise_cluster::stores::{Lookup, scaling};
use slotwise_cluster::{Kind, Resource};
use slotwise_document::Span;
use slotwise_engine::placement::Outcome;
use slotwise_engine::scheduling::dynamic_resources::demand::MAX_CONSUMERS;
use slotwise_engine::scheduling::dynamic_resources::{
    DeviceReason, DeviceRejection, DeviceUncertainty, demand, extended_resources, quota,
};
use slotwise_engine::scheduling::{ClusterView, Filters};
use slotwise_frontends::admission::plugins;

/// `position` is among the pod's `resourceClaims`.
pub fn span_of(position: usize, placed: Placed<'_>) -> Span {
    let claim = placed.pod.pod.device_claims.get(position);
    let span = claim.map_or(Span::NONE, |claim| {
        plugins::devices::span_of(claim, placed.spec())
    });
    span.or(placed.set.places.size)
}

pub fn conflict(rejection: DeviceRejection, placed: Placed<'_>) -> DeviceConflict {
    let (pod, lister) = (&placed.pod.pod, placed.destination.lister);
    let mut conflict = DeviceConflict {
        claim: DeviceClaimName::of(rejection.claim, placed.pod),
        reason: rejection.reason,
        span: span_of(rejection.claim, placed),
        requests: Vec::new(),
        matched_attributes: Vec::new(),
        missing_classes: Vec::new(),
        taints: untolerated_taints(rejection, placed),
    };
    let claim = pod.device_claims.get(rejection.claim);
    if let Some(claim) = claim
        && claim.is_implied()
    {
        let amount = pod.requests.get(&Resource::new(&claim.extended_resource));
        conflict.requests.push(vec![DeviceRequest {
            class: claim.class.clone(),
            count: Some(usize::try_from(amount).unwrap_or(usize::MAX)),
            has_selectors: false,
        }]);
        return conflict;
    }
    let Some(wanted) = claim.and_then(|it| demand::wanted(it, &pod.namespace, lister).found())
    else {
        return conflict;
    };
    for request in &wanted.requests {
        let mut alternatives = Vec::new();
        for choice in request.choices() {
            if matches!(
                lister.get::<DeviceClass>("", &choice.class),
                Lookup::Missing
            ) {
                conflict.missing_classes.push(choice.class.clone());
            }
            alternatives.push(DeviceRequest {
                class: choice.class.clone(),
                count: choice.count(),
                has_selectors: !choice.selectors.is_empty(),
            });
        }
        conflict.requests.push(alternatives);
    }
    for constraint in wanted
        .constraints
        .iter()
        .filter(|it| !it.matching.is_empty())
    {
        conflict
            .matched_attributes
            .push(constraint.matching.clone());
    }
    conflict
}

fn untolerated_taints(rejection: DeviceRejection, placed: Placed<'_>) -> Vec<String> {
    if rejection.reason != DeviceReason::Tainted {
        return Vec::new();
    }
    let view = ClusterView::idle(placed.cluster).with(placed.destination.lister);
    let devices = Filters::new(placed.pod, &view).devices;
    let taints = devices.untolerated_taints(rejection.claim, placed.pod, &view);
    taints.iter().map(ToString::to_string).collect()
}

pub fn add_assumptions(placed: Placed<'_>, found: &mut Vec<Assumption>) {
    let mut assume = |condition, span| found.push(Condition::Device(condition).at(span));
    if let Some(condition) = class_for_extended_resource(placed) {
        assume(condition, placed.set.places.size);
    }
    if may_get_claimed_gpu(placed) {
        assume(DeviceCondition::NotTakenTwice, placed.set.places.size);
    }
    if placed.pod.pod.device_claims.is_empty() {
        return;
    }
    if placed.never_fits() {
        for condition in uncounted_devices(placed) {
            assume(condition, span_of(0, placed));
        }
    }
    let name = |position| DeviceClaimName::of(position, placed.pod);
    if !placed.never_fits() {
        if let Some(at) = claim_behind_unproven_gate(placed) {
            assume(
                DeviceCondition::SchedulerServes(name(at)),
                span_of(at, placed),
            );
        }
        if let Some(key) = quota_key_of_other_form(placed) {
            assume(DeviceCondition::QuotaIgnores(key), span_of(0, placed));
        }
    }
    for uncertainty in uncertainties(placed) {
        let (condition, position) = match uncertainty {
            DeviceUncertainty::UnknownSelector(at) => {
                (DeviceCondition::SelectorsMatch(name(at)), at)
            }
            DeviceUncertainty::TooManyTries(at) => (DeviceCondition::SomeChoiceFits(name(at)), at),
            DeviceUncertainty::Feature(feature) => (DeviceCondition::Feature(feature), 0),
            DeviceUncertainty::AllAsFallback => (DeviceCondition::AllAsFallback, 0),
            DeviceUncertainty::Networked => (DeviceCondition::SharedDevicesSuffice, 0),
            DeviceUncertainty::TakenAsResource => (DeviceCondition::NotTakenTwice, 0),
        };
        assume(condition, span_of(position, placed));
    }
    let is_nearly_full = |claim: &ResourceClaim| {
        let left = MAX_CONSUMERS.saturating_sub(claim.status.reserved_for.len());
        (1..placed.set.count).contains(&(left as i64))
    };
    if let Some(at) = position_of_claim(placed, is_nearly_full) {
        assume(
            DeviceCondition::TooManyConsumers(name(at)),
            span_of(at, placed),
        );
    }
    // A claim loses its devices once no pod uses it, and may then get others on another node.
    let is_allocated = |claim: &ResourceClaim| {
        claim.status.allocation.is_some() && claim.metadata.deleted_at.is_empty()
    };
    if placed.never_fits()
        && let Some(at) = position_of_claim(placed, is_allocated)
    {
        assume(
            DeviceCondition::StaysAllocated(name(at)),
            span_of(at, placed),
        );
    }
}

/// The first of the pod's claims that names an existing ResourceClaim which passes the test.
fn position_of_claim(placed: Placed<'_>, test: impl Fn(&ResourceClaim) -> bool) -> Option<usize> {
    let pod = &placed.pod.pod;
    pod.device_claims.iter().position(|claim| {
        let named = demand::named_claim(&claim.claim, &pod.namespace, placed.destination.lister);
        named.found().is_some_and(&test)
    })
}

fn uncertainties(placed: Placed<'_>) -> Vec<DeviceUncertainty> {
    let mut views = vec![ClusterView::now(placed.cluster)];
    if !matches!(placed.placement.outcome, Outcome::Starts) {
        views.push(ClusterView::idle(placed.cluster));
    }
    let mut found = Vec::new();
    for view in views {
        let view = view.with(placed.destination.lister);
        let devices = Filters::new(placed.pod, &view).devices;
        found.extend(devices.uncertainties(placed.pod, placed.set.count, &view));
    }
    found
}

/// The pod requests GPUs as a resource, on a node where a ResourceClaim holds some of the same GPUs.
fn may_get_claimed_gpu(placed: Placed<'_>) -> bool {
    if placed.pod.pod.requests.gpus() == 0 || placed.cluster.inventory().devices.is_empty() {
        return false;
    }
    let allocations = placed.cluster.allocations();
    placed
        .open_nodes()
        .any(|node| node.allocatable.gpus() > 0 && allocations.gpus_on(&node.name) > 0)
}

/// A DeviceClass names one of the pod's resources, but its devices or its feature gate are not known.
fn class_for_extended_resource(placed: Placed<'_>) -> Option<DeviceCondition> {
    let lister = placed.destination.lister;
    placed.pod.needs.iter().find_map(|(resource, _)| {
        let class = extended_resources::class_for(resource, lister)?;
        let knows_devices =
            lister.knows::<ResourceSlice>() && lister.unreadable_in::<ResourceSlice>("").is_empty();
        let is_settled = placed.pod.skips_scheduler()
            || placed.pod.pod.has_class_for(resource)
            || (knows_devices && extended_resources::is_enabled(placed.cluster));
        (!is_settled).then(|| DeviceCondition::ClassDoesNotSupply {
            class: class.metadata.name.clone(),
            resource: resource.name().to_owned(),
        })
    })
}

/// The position of a claim for an extended resource, if only the API server is known to have the feature gate on.
fn claim_behind_unproven_gate(placed: Placed<'_>) -> Option<usize> {
    let inventory = placed.cluster.inventory();
    let position = placed.pod.pod.device_claims.iter().position(|claim| {
        let resource = Resource::new(&claim.extended_resource);
        claim.is_implied()
            && placed.open_nodes().any(|node| {
                node.allocatable.get(&resource) == 0 && !inventory.slices_on(&node.name).is_empty()
            })
    })?;
    (!extended_resources::is_proven(placed.cluster)).then_some(position)
}

/// A key of the namespace's quotas that counts the pod's devices under the name that the pod does not use.
fn quota_key_of_other_form(placed: Placed<'_>) -> Option<String> {
    let (pod, lister) = (&placed.pod.pod, placed.destination.lister);
    let is_limited = |key: &String| {
        let mut quotas = lister.within::<ResourceQuota>(&pod.namespace);
        quotas.any(|quota| quota.spec.hard.get(&Resource::new(key)).is_some())
    };
    quota::keys_of_other_form(placed.pod, lister)
        .into_iter()
        .find(is_limited)
}

/// Devices that may exist or may come, and that the engine does not count.
fn uncounted_devices(placed: Placed<'_>) -> Vec<DeviceCondition> {
    let lister = placed.destination.lister;
    let mut conditions = Vec::new();
    if !lister.unreadable_in::<ResourceSlice>("").is_empty() {
        conditions.push(DeviceCondition::NoneInUnreadableSlices);
    }
    if lister.own.knows(Kind::ResourceSlice) {
        conditions.push(DeviceCondition::NoneInOwnSlices);
    }
    if placed.cluster.inventory().has_unplaced {
        conditions.push(DeviceCondition::NoneInPerDeviceSlices);
    }
    let has_autoscaler = placed.cluster.has_node_groups()
        || lister.all::<scaling::NodePool>().next().is_some()
        || lister.all::<scaling::MachineSet>().next().is_some()
        || lister.all::<scaling::MachineDeployment>().next().is_some()
        || lister.all::<scaling::ConfigMap>().next().is_some();
    if has_autoscaler {
        conditions.push(DeviceCondition::NoneOnNewNodes);
    }
    conditions
}
