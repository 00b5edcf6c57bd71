//! What a pod's claims ask for, with their templates and classes looked up.

use super::{DeviceReason, DeviceRejection, selectors};
use slotwise_cluster::Pod;
use slotwise_cluster::constraints::NodeSelector;
use slotwise_cluster::device_claims::DeviceClaim;
use slotwise_cluster::inventory::{Answer, Device, Form, Inventory, Selection};
use slotwise_cluster::records::devices::{
    DeviceClass, MAX_PER_CLAIM, ResourceClaim, ResourceClaimTemplate, Wanted,
};
use slotwise_cluster::records::{Lister, Lookup, devices as written};
use std::sync::Arc;

/// The API's limit on the pods that use one claim.
pub const MAX_CONSUMERS: usize = 256;

/// The claims of one pod. Those of which something is not loaded are left out.
#[derive(Default)]
pub struct Demand {
    pub namespace: String,
    pub written: Vec<DeviceClaim>,
    /// The claims that have no devices yet.
    pub open: Vec<Claim>,
    /// By a claim's position in the pod: where the devices that it has can be reached.
    pub allocated: Vec<(usize, NodeSelector)>,
    /// What rules out every node.
    pub faults: Vec<DeviceRejection>,
}

pub struct Claim {
    /// Its position in the pod.
    pub position: usize,
    /// Its name, if all copies of the pod use the one claim.
    pub shared_as: Option<String>,
    /// For each request, the ways to meet it, the best first.
    pub requests: Vec<Vec<Choice>>,
}

pub struct Choice {
    pub class: String,
    /// The class's, and then its own.
    selections: Vec<Arc<Selection>>,
    /// How many of those are the class's.
    of_class: usize,
    /// `None` stands for all that match.
    pub count: Option<usize>,
    /// It may use devices that others hold.
    pub is_admin: bool,
    pub ties: Vec<Tie>,
}

/// An attribute on which devices must agree.
pub struct Tie {
    /// The constraint's position in its claim.
    pub constraint: usize,
    pub domain: String,
    pub name: String,
}

impl Choice {
    /// As in the scheduler, a selector is run only on what those before it have passed.
    pub fn answer(&self, device: &Device) -> Answer {
        let mut answers = self
            .selections
            .iter()
            .filter_map(|each| each.answers.get(device.shape));
        *answers
            .find(|answer| **answer != Answer::Yes)
            .unwrap_or(&Answer::Yes)
    }

    /// What the devices of its class are, by the first of them. Its own selectors may match none.
    pub fn form(&self, inventory: &Inventory) -> Form {
        let is_of_class = |device: &&Device| {
            let mut selections = self.selections.iter().take(self.of_class);
            selections.all(|each| each.answers.get(device.shape) == Some(&Answer::Yes))
        };
        let first = inventory.devices.iter().find(is_of_class);
        first.map_or(Form::Other, |device| device.form)
    }

    pub fn is_clear(&self) -> bool {
        self.selections.iter().all(|selection| selection.is_clear)
    }
}

/// A claim that a file applies again keeps the devices that it has.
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

/// What a claim of a pod asks for, by its name or through its template.
pub fn wanted<'a>(claim: &DeviceClaim, namespace: &str, lister: Lister<'a>) -> Lookup<'a, Wanted> {
    if claim.template.is_empty() {
        return within(named_claim(&claim.claim, namespace, lister), |found| {
            &found.spec.devices
        });
    }
    let template = lister.get::<ResourceClaimTemplate>(namespace, &claim.template);
    within(template, |found| &found.spec.spec.devices)
}

fn within<'a, T>(lookup: Lookup<'a, T>, part: fn(&T) -> &Wanted) -> Lookup<'a, Wanted> {
    match lookup {
        Lookup::Found(record) => Lookup::Found(part(record)),
        Lookup::Missing => Lookup::Missing,
        Lookup::Unknown => Lookup::Unknown,
    }
}

impl Demand {
    pub fn new(pod: &Pod, lister: Lister<'_>, inventory: &Inventory) -> Demand {
        let mut demand = Demand {
            namespace: pod.namespace.clone(),
            written: pod.device_claims.clone(),
            ..Demand::default()
        };
        for (position, claim) in pod.device_claims.iter().enumerate() {
            if let Err(fault) = demand.add(position, claim, pod, lister, inventory) {
                demand.faults.push(fault.of(position));
            }
        }
        demand
    }

    pub fn is_of(&self, pod: &Pod) -> bool {
        self.namespace == pod.namespace && self.written == pod.device_claims
    }

    /// The one request of a claim of the pod's own, with the claim's position, if there is no more to it than a count.
    pub fn only_choice(&self) -> Option<(usize, &Choice)> {
        let [claim] = self.open.as_slice() else {
            return None;
        };
        let [choices] = claim.requests.as_slice() else {
            return None;
        };
        let [choice] = choices.as_slice() else {
            return None;
        };
        let is_plain = choice.count.is_some() && choice.ties.is_empty() && !choice.is_admin;
        (is_plain && claim.shared_as.is_none()).then_some((claim.position, choice))
    }

    /// The fewest devices of one form that meet its open claims.
    pub fn fewest_of(&self, form: Form, inventory: &Inventory) -> i64 {
        let taken = |choice: &Choice| match !choice.is_admin && choice.form(inventory) == form {
            true => choice.count.unwrap_or(1).min(MAX_PER_CLAIM),
            false => 0,
        };
        let requests = self.open.iter().flat_map(|claim| &claim.requests);
        let least = requests.filter_map(|choices| choices.iter().map(taken).min());
        least.sum::<usize>() as i64
    }

    pub fn choices(&self) -> impl Iterator<Item = &Choice> {
        self.open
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
        let shared_as = claim.template.is_empty().then(|| claim.claim.clone());
        if let Some(name) = &shared_as {
            if self
                .open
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
                    self.allocated.extend(
                        allocation
                            .node_selector
                            .clone()
                            .map(|nodes| (position, nodes)),
                    );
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
            _ if !pod.node_name.is_empty() => return Err(DeviceReason::SkipsScheduler),
            Lookup::Unknown => return Ok(()),
            Lookup::Found(wanted) => wanted,
        };
        if let Some(requests) = requests(wanted, lister, inventory)? {
            self.open.push(Claim {
                position,
                shared_as,
                requests,
            });
        }
        Ok(())
    }
}

fn one_of(class: &str) -> Wanted {
    let choice = written::Choice {
        class: class.to_owned(),
        ..written::Choice::default()
    };
    let request = written::Request {
        exactly: Some(choice),
        ..written::Request::default()
    };
    Wanted {
        requests: vec![request],
        ..Wanted::default()
    }
}

/// The fewest devices that meet the claim.
pub fn fewest(wanted: &Wanted) -> usize {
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

/// `None` if a class is not loaded.
fn requests(
    wanted: &Wanted,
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
                ties: ties(wanted, &request.name, &choice.name),
            });
        }
        requests.push(choices);
    }
    Ok(Some(requests))
}

fn ties(wanted: &Wanted, request: &str, choice: &str) -> Vec<Tie> {
    let names_it =
        |name: &String| name == request || name.split_once('/') == Some((request, choice));
    let tie = |(constraint, written): (usize, &written::Constraint)| {
        let (domain, name) = written.matching.split_once('/')?;
        let applies = written.requests.is_empty() || written.requests.iter().any(names_it);
        applies.then(|| Tie {
            constraint,
            domain: domain.to_owned(),
            name: name.to_owned(),
        })
    };
    wanted
        .constraints
        .iter()
        .enumerate()
        .filter_map(tie)
        .collect()
}
