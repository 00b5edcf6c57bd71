//! The claims, classes and slices behind a pod set's device conflicts and assumptions.

use super::Placed;
use crate::assumption::{Assumption, Condition, DeviceCondition};
use crate::cause::{DeviceConflict, DeviceRequest};
use crate::node_reason::DeviceClaimName;
use slotwise_cluster::Kind;
use slotwise_cluster::stores::devices::{DeviceClass, ResourceClaim, ResourceSlice};
use slotwise_cluster::stores::{Lookup, scaling};
use slotwise_document::Span;
use slotwise_engine::placement::Outcome;
use slotwise_engine::scheduling::dynamic_resources::demand::MAX_CONSUMERS;
use slotwise_engine::scheduling::dynamic_resources::{DeviceRejection, DeviceUncertainty, demand};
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
    };
    let claim = pod.device_claims.get(rejection.claim);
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
        .any(|node| allocations.gpus_on(&node.name) > 0)
}

/// A DeviceClass can supply an extended resource that nodes do not advertise.
fn class_for_extended_resource(placed: Placed<'_>) -> Option<DeviceCondition> {
    let requested = &placed.pod.constraints.extended;
    let mut classes = placed.destination.lister.all::<DeviceClass>();
    let class = classes.find(|class| requested.contains(&class.spec.extended_resource))?;
    Some(DeviceCondition::ClassDoesNotSupply {
        class: class.metadata.name.clone(),
        resource: class.spec.extended_resource.clone(),
    })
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
