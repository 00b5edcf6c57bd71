//! Resolves a pod's ResourceClaims, with their templates and DeviceClasses, to the devices that
//! they request.

use super::{DeviceReason, DeviceRejection, selectors};
use crate::scheduling::taint_toleration;
use slotwise_cluster::constraints::{NodeSelector, Toleration};
use slotwise_cluster::device_claims::DeviceClaim;
use slotwise_cluster::inventory::{Answer, Device, DeviceKind, Inventory, Selection};
use slotwise_cluster::stores::devices::{
    DeviceClass, DeviceRequests, DeviceTaint, MAX_PER_CLAIM, ResourceClaim, ResourceClaimTemplate,
};
use slotwise_cluster::stores::{Lister, Lookup, devices as written};
use slotwise_cluster::{Node, Pod, Resource};
use std::sync::Arc;

/// The API allows at most this many pods to use one ResourceClaim.
pub const MAX_CONSUMERS: usize = 256;

/// The ResourceClaims of one pod. A claim is left out if an object that it depends on is not
/// loaded.
#[derive(Default)]
pub struct DeviceDemand {
    pub namespace: String,
    /// The pod's `resourceClaims`.
    pub written: Vec<DeviceClaim>,
    /// The claims that have no devices allocated yet.
    pub unallocated: Vec<Claim>,
    /// The claims that are already allocated: each claim's position in the pod, and the nodes that
    /// can reach its devices.
    pub allocated: Vec<(usize, NodeSelector)>,
    /// The rejections that apply to every node.
    pub faults: Vec<DeviceRejection>,
}

/// A ResourceClaim that still needs devices.
pub struct Claim {
    /// The claim's position in the pod's `resourceClaims`.
    pub position: usize,
    /// The claim's name, if all copies of the pod share the claim. A claim from a template has no
    /// name here.
    pub shared_as: Option<String>,
    /// For each request, the ways to satisfy it, in order of preference.
    pub requests: Vec<Vec<Choice>>,
    /// The extended resource that the claim stands for, with the pod's request.
    pub extended_resource: Option<(Resource, i64)>,
}

impl Claim {
    /// A node whose device plugin offers the extended resource needs no claim for the resource.
    pub fn is_needed_on(&self, node: &Node) -> bool {
        let resource = self.extended_resource.as_ref();
        resource.is_none_or(|(resource, _)| node.allocatable.get(resource) == 0)
    }
}

/// One way to satisfy a request: its `exactly`, or one entry of its `firstAvailable`.
pub struct Choice {
    pub class: String,
    /// The results of the DeviceClass's selectors, followed by the results of the request's own
    /// selectors.
    selections: Vec<Arc<Selection>>,
    /// How many of `selections` come from the DeviceClass.
    of_class: usize,
    /// The number of devices. `None` stands for `allocationMode: All`.
    pub count: Option<usize>,
    /// The request has `adminAccess`, so it may use devices that other claims hold.
    pub is_admin: bool,
    pub match_attributes: Vec<MatchAttribute>,
    tolerations: Vec<Toleration>,
}

/// A `matchAttribute` constraint: the devices must all have the same value for this attribute.
pub struct MatchAttribute {
    /// The constraint's position in its claim.
    pub constraint: usize,
    pub domain: String,
    pub name: String,
}

impl Choice {
    /// Builds a request for any `count` devices of the class.
    pub fn of_class(class: &DeviceClass, count: usize, inventory: &Inventory) -> Choice {
        let own = class.spec.selectors.iter();
        Choice {
            class: class.metadata.name.clone(),
            selections: own
                .map(|each| selectors::select(&each.cel.expression, inventory))
                .collect(),
            of_class: class.spec.selectors.len(),
            count: Some(count),
            is_admin: false,
            match_attributes: Vec::new(),
            tolerations: Vec::new(),
        }
    }

    pub fn tolerates(&self, taints: &[DeviceTaint]) -> bool {
        taints.iter().all(|DeviceTaint { key, value, effect }| {
            let mut tolerations = self.tolerations.iter();
            tolerations.any(|it| taint_toleration::tolerates(it, key, value, effect))
        })
    }

    /// Returns whether the selectors match the device. As in the scheduler, the first selector that
    /// does not match or that fails decides.
    pub fn answer(&self, device: &Device) -> Answer {
        let mut answers = self
            .selections
            .iter()
            .filter_map(|each| each.answers.get(device.shape));
        *answers
            .find(|answer| **answer != Answer::Yes)
            .unwrap_or(&Answer::Yes)
    }

    /// Returns what kind of device the DeviceClass has, judged by its first device. The request's
    /// own selectors are ignored, because they may match no device.
    pub fn form(&self, inventory: &Inventory) -> DeviceKind {
        let is_of_class = |device: &&Device| {
            let mut selections = self.selections.iter().take(self.of_class);
            selections.all(|each| each.answers.get(device.shape) == Some(&Answer::Yes))
        };
        let first = inventory.devices.iter().find(is_of_class);
        first.map_or(DeviceKind::Other, |device| device.form)
    }

    /// Whether every selector gives a plain yes or no for every device.
    pub fn is_clear(&self) -> bool {
        self.selections.iter().all(|selection| selection.is_clear)
    }
}

/// Looks up a ResourceClaim by name. An allocated claim keeps its devices even if the file applies
/// the claim again.
pub fn named_claim<'a>(
    name: &str,
    namespace: &str,
    lister: Lister<'a>,
) -> Lookup<'a, ResourceClaim> {
    match lister.loaded.table::<ResourceClaim>().get(namespace, name) {
        Some(claim) if claim.status.allocation.is_some() => Lookup::Found(claim),
        _ => lister.get(namespace, name),
    }
}

/// Looks up the device requests of one of a pod's claims, in its ResourceClaim or its
/// ResourceClaimTemplate.
pub fn wanted<'a>(
    claim: &DeviceClaim,
    namespace: &str,
    lister: Lister<'a>,
) -> Lookup<'a, DeviceRequests> {
    if claim.template.is_empty() {
        return within(named_claim(&claim.claim, namespace, lister), |found| {
            &found.spec.devices
        });
    }
    let template = lister.get::<ResourceClaimTemplate>(namespace, &claim.template);
    within(template, |found| &found.spec.spec.devices)
}

fn within<'a, T>(
    lookup: Lookup<'a, T>,
    part: fn(&T) -> &DeviceRequests,
) -> Lookup<'a, DeviceRequests> {
    match lookup {
        Lookup::Found(record) => Lookup::Found(part(record)),
        Lookup::Missing => Lookup::Missing,
        Lookup::Unknown => Lookup::Unknown,
    }
}

impl DeviceDemand {
    pub fn new(pod: &Pod, lister: Lister<'_>, inventory: &Inventory) -> DeviceDemand {
        let mut demand = DeviceDemand {
            namespace: pod.namespace.clone(),
            written: pod.device_claims.clone(),
            ..DeviceDemand::default()
        };
        for (position, claim) in pod.device_claims.iter().enumerate() {
            if let Err(reason) = demand.add(position, claim, pod, lister, inventory) {
                demand.faults.push(reason.of(position));
            }
        }
        demand
    }

    /// Whether the pod has exactly the claims that this value was built from.
    pub fn is_of(&self, pod: &Pod) -> bool {
        let mut extended = self.unallocated.iter().flat_map(|it| &it.extended_resource);
        self.namespace == pod.namespace
            && self.written == pod.device_claims
            && extended.all(|(resource, amount)| pod.requests.get(resource) == *amount)
    }

    /// Handles the common case of one unshared claim with one request for a number of devices.
    /// Returns the claim's position and the request.
    pub fn single_simple_request(&self, node: &Node) -> Option<(usize, &Choice)> {
        let (claim, choice) = self.only_choice()?;
        claim.is_needed_on(node).then_some((claim.position, choice))
    }

    /// Returns how many devices the pod takes, if any of the devices that it selects will do, and
    /// taking a device leaves all others usable.
    pub fn plain_count(&self, inventory: &Inventory) -> Option<i64> {
        let count = self.only_choice()?.1.count?;
        inventory.counters.is_empty().then_some(count.max(1) as i64)
    }

    fn only_choice(&self) -> Option<(&Claim, &Choice)> {
        let [claim] = self.unallocated.as_slice() else {
            return None;
        };
        let [choices] = claim.requests.as_slice() else {
            return None;
        };
        let [choice] = choices.as_slice() else {
            return None;
        };
        let is_plain = choice.count.is_some_and(|count| count <= MAX_PER_CLAIM)
            && choice.match_attributes.is_empty()
            && !choice.is_admin;
        (is_plain && claim.shared_as.is_none()).then_some((claim, choice))
    }

    /// Returns the fewest devices of one form that satisfy the unallocated claims.
    pub fn fewest_of(&self, form: DeviceKind, inventory: &Inventory) -> i64 {
        let taken = |choice: &Choice| {
            if !choice.is_admin && choice.form(inventory) == form {
                choice.count.unwrap_or(1).min(MAX_PER_CLAIM)
            } else {
                0
            }
        };
        // The pod's requests already count an extended resource.
        let written = self
            .unallocated
            .iter()
            .filter(|it| it.extended_resource.is_none());
        let requests = written.flat_map(|claim| &claim.requests);
        let least = requests.filter_map(|choices| choices.iter().map(taken).min());
        least.sum::<usize>() as i64
    }

    pub fn choices(&self) -> impl Iterator<Item = &Choice> {
        self.unallocated
            .iter()
            .flat_map(|claim| claim.requests.iter().flatten())
    }

    fn add(
        &mut self,
        position: usize,
        claim: &DeviceClaim,
        pod: &Pod,
        lister: Lister<'_>,
        inventory: &Inventory,
    ) -> Result<(), DeviceReason> {
        if claim.is_implied() {
            if let Some(class) = lister.get::<DeviceClass>("", &claim.class).found() {
                let resource = Resource::new(&claim.extended_resource);
                let amount = pod.requests.get(&resource);
                let count = amount.clamp(1, i32::MAX.into()) as usize;
                self.unallocated.push(Claim {
                    position,
                    shared_as: None,
                    requests: vec![vec![Choice::of_class(class, count, inventory)]],
                    extended_resource: Some((resource, amount)),
                });
            }
            return Ok(());
        }
        let shared_as = claim.template.is_empty().then(|| claim.claim.clone());
        if let Some(name) = &shared_as {
            if self
                .unallocated
                .iter()
                .any(|earlier| earlier.shared_as == shared_as)
            {
                return Ok(());
            }
            if let Some(named) = named_claim(name, &pod.namespace, lister).found() {
                if !named.metadata.deleted_at.is_empty() {
                    return Err(DeviceReason::Deleted);
                }
                if let Some(allocation) = &named.status.allocation {
                    if let Some(nodes) = &allocation.node_selector {
                        self.allocated.push((position, nodes.clone()));
                    }
                    let is_full = named.status.reserved_for.len() >= MAX_CONSUMERS;
                    return if is_full {
                        Err(DeviceReason::FullyReserved)
                    } else {
                        Ok(())
                    };
                }
            }
        }
        let one_device = (!claim.class.is_empty()).then(|| one_of(&claim.class));
        let found = match &one_device {
            Some(wanted) => Lookup::Found(wanted),
            None => wanted(claim, &pod.namespace, lister),
        };
        let wanted = match found {
            Lookup::Missing => return Err(DeviceReason::Missing),
            Lookup::Unknown if shared_as.is_some() => return Ok(()),
            _ if !pod.node_name.is_empty() && !pod.is_planned => {
                return Err(DeviceReason::SkipsScheduler);
            }
            Lookup::Unknown => return Ok(()),
            Lookup::Found(wanted) => wanted,
        };
        if let Some(requests) = requests(wanted, lister, inventory)? {
            self.unallocated.push(Claim {
                position,
                shared_as,
                requests,
                extended_resource: None,
            });
        }
        Ok(())
    }
}

/// Builds a request for one device of a DeviceClass.
pub fn one_of(class: &str) -> DeviceRequests {
    let choice = written::Choice {
        class: class.to_owned(),
        ..written::Choice::default()
    };
    let request = written::Request {
        exactly: Some(choice),
        ..written::Request::default()
    };
    DeviceRequests {
        requests: vec![request],
        ..DeviceRequests::default()
    }
}

/// Returns the fewest devices that satisfy the claim.
pub fn fewest(wanted: &DeviceRequests) -> usize {
    let least = |request: &written::Request| {
        request
            .choices()
            .map(|choice| choice.count().unwrap_or(1))
            .min()
    };
    wanted
        .requests
        .iter()
        .filter_map(least)
        .fold(0, usize::saturating_add)
}

/// Resolves each request of a claim. Returns `Ok(None)` if a DeviceClass is not loaded.
fn requests(
    wanted: &DeviceRequests,
    lister: Lister<'_>,
    inventory: &Inventory,
) -> Result<Option<Vec<Vec<Choice>>>, DeviceReason> {
    if fewest(wanted) > MAX_PER_CLAIM {
        return Err(DeviceReason::TooMany);
    }
    let mut requests = Vec::new();
    for request in &wanted.requests {
        let mut choices = Vec::new();
        for choice in request.choices() {
            let class = match lister.get::<DeviceClass>("", &choice.class) {
                Lookup::Found(class) => class,
                Lookup::Missing => return Err(DeviceReason::MissingClass),
                Lookup::Unknown => return Ok(None),
            };
            let all = class.spec.selectors.iter().chain(&choice.selectors);
            choices.push(Choice {
                class: choice.class.clone(),
                selections: all
                    .map(|each| selectors::select(&each.cel.expression, inventory))
                    .collect(),
                of_class: class.spec.selectors.len(),
                count: choice.count(),
                is_admin: choice.is_admin,
                match_attributes: match_attributes(wanted, &request.name, &choice.name),
                tolerations: choice.tolerations.clone(),
            });
        }
        requests.push(choices);
    }
    Ok(Some(requests))
}

/// Returns the `matchAttribute` constraints that apply to one choice of a request.
fn match_attributes(wanted: &DeviceRequests, request: &str, choice: &str) -> Vec<MatchAttribute> {
    let names_choice =
        |name: &String| name == request || name.split_once('/') == Some((request, choice));
    let mut found = Vec::new();
    for (position, constraint) in wanted.constraints.iter().enumerate() {
        let applies =
            constraint.requests.is_empty() || constraint.requests.iter().any(names_choice);
        if applies && let Some((domain, name)) = constraint.matching.split_once('/') {
            found.push(MatchAttribute {
                constraint: position,
                domain: domain.to_owned(),
                name: name.to_owned(),
            });
        }
    }
    found
}
