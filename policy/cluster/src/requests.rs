//! A pod's effective requests and limits, as the scheduler counts them.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/component-helpers/resource/helpers.go`.

use crate::api_json::{
    Container, MAX_RESOURCES, Requirements, ResourceList, Spec, Status, TOO_MANY_RESOURCES,
};
use crate::{Quantity, Resource, Resources};
use foldhash::HashSet;
use slotwise_json::Error;

impl ResourceList {
    fn combine(&mut self, other: &ResourceList, pick: fn(Quantity, Quantity) -> Quantity) {
        for (resource, quantity) in &other.0 {
            match self.0.iter_mut().find(|(known, _)| known == resource) {
                Some((_, held)) => *held = pick(*held, *quantity),
                None => self.0.push((resource.clone(), *quantity)),
            }
        }
    }

    fn only(&self, keep: impl Fn(&Resource) -> bool) -> ResourceList {
        ResourceList(
            self.0
                .iter()
                .filter(|(resource, _)| keep(resource))
                .cloned()
                .collect(),
        )
    }

    pub fn rounded(&self) -> Resources {
        let mut resources = Resources::default();
        for (resource, quantity) in &self.0 {
            resources.add(resource, resource.amount(*quantity));
        }
        resources
    }
}

impl Container<'_> {
    pub fn is_sidecar(&self) -> bool {
        &*self.restart_policy == "Always"
    }

    /// The container's requests, which default to its limits. During a resize, the larger size counts.
    pub fn requests(&self, statuses: &[Container<'_>], resize_refused: bool) -> ResourceList {
        let mut requests = ResourceList::default();
        let status = statuses
            .iter()
            .find(|status| *status.name == *self.name && status.resources.is_some());
        let spec_counts = status.is_none() || !resize_refused;
        if spec_counts && let Some(own) = &self.resources {
            requests = own.requests.clone();
            requests.combine(&own.limits, |request, _| request);
        }
        if let Some(Container {
            resources: Some(actual),
            allocated_resources,
            ..
        }) = status
        {
            requests.combine(&actual.requests, Quantity::max);
            requests.combine(allocated_resources, Quantity::max);
        }
        requests
    }
}

/// Checks `MAX_RESOURCES` across all resource lists of a pod. Each single list is checked while it is read.
pub fn check_limit(spec: &Spec<'_>, status: &Status<'_>) -> Result<(), Error> {
    let containers = [
        &spec.containers,
        &spec.init_containers,
        &status.container_statuses,
        &status.init_container_statuses,
    ];
    let containers = || containers.into_iter().flatten();
    let named = || {
        let requirements = containers().flat_map(|container| &container.resources);
        requirements
            .chain(&spec.resources)
            .flat_map(|own| [&own.requests, &own.limits])
            .chain(containers().map(|container| &container.allocated_resources))
            .chain([&spec.overhead])
            .flat_map(|amounts| &amounts.0)
            .map(|(resource, _)| resource)
    };
    // Counting first means that very few pods need a set to be built.
    if named().count() > MAX_RESOURCES && named().collect::<HashSet<_>>().len() > MAX_RESOURCES {
        return Err(TOO_MANY_RESOURCES);
    }
    Ok(())
}

/// The peak of the containers' amounts: init containers run one at a time, beside the sidecars started before them.
fn peak_of(
    spec: &Spec<'_>,
    amounts: impl Fn(&Container<'_>, Stage) -> ResourceList,
) -> ResourceList {
    let (mut running, mut peak) = (ResourceList::default(), ResourceList::default());
    for container in spec.init_containers.iter() {
        if container.is_sidecar() {
            running.combine(&amounts(container, Stage::Sidecar), Quantity::plus);
        } else {
            let mut during = amounts(container, Stage::Init);
            during.combine(&running, Quantity::plus);
            peak.combine(&during, Quantity::max);
        }
    }
    for container in spec.containers.iter() {
        running.combine(&amounts(container, Stage::Main), Quantity::plus);
    }
    running.combine(&peak, Quantity::max);
    running
}

enum Stage {
    Init,
    Sidecar,
    Main,
}

pub fn of_containers(spec: &Spec<'_>, status: &Status<'_>) -> ResourceList {
    let refused = status
        .container_statuses
        .iter()
        .any(|each| each.resources.is_some())
        && status.conditions.mentions("\"Infeasible\"");
    peak_of(spec, |container, stage| match stage {
        Stage::Init => container.requests(&[], false),
        Stage::Sidecar => container.requests(&status.init_container_statuses, refused),
        Stage::Main => container.requests(&status.container_statuses, refused),
    })
}

/// For each resource, the largest request of any one container.
pub fn widest(spec: &Spec<'_>) -> ResourceList {
    let mut widest = ResourceList::default();
    for container in spec.init_containers.iter().chain(&spec.containers) {
        widest.combine(&container.requests(&[], false), Quantity::max);
    }
    widest
}

/// The pod's limits, without its overhead.
pub fn limits(spec: &Spec<'_>) -> ResourceList {
    let mut total = peak_of(spec, |container, _| {
        let own = container.resources.as_ref();
        own.map(|own| own.limits.clone()).unwrap_or_default()
    });
    if let Some(own) = &spec.resources {
        total.combine(&own.limits, |_, limit| limit);
    }
    total
}

/// The pod's limits that a ResourceQuota can count. Overhead is added to each limit that is set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits([i64; 3]);

impl Limits {
    pub const RESOURCES: [Resource; 3] = [Resource::CPU, Resource::MEMORY, Resource::STORAGE];

    pub fn of_pod(spec: &Spec<'_>) -> Limits {
        let total = limits(spec);
        Limits(Limits::RESOURCES.map(|resource| {
            let overhead = spec.overhead.get(&resource).unwrap_or_default();
            match total.get(&resource) {
                Some(limit) if limit != Quantity::default() => {
                    resource.amount(limit.plus(overhead))
                }
                _ => 0,
            }
        }))
    }

    /// The limits that are set.
    pub fn iter(self) -> impl Iterator<Item = (Resource, i64)> {
        let all = Limits::RESOURCES.into_iter().zip(self.0);
        all.filter(|(_, amount)| *amount > 0)
    }
}

/// Whether neither the pod nor any container sets a request or a limit for CPU or memory.
pub fn is_best_effort(spec: &Spec<'_>) -> bool {
    let containers = spec.containers.iter().chain(&spec.init_containers);
    let requirements = containers
        .flat_map(|container| &container.resources)
        .chain(&spec.resources);
    let mut amounts = requirements.flat_map(|own| own.requests.0.iter().chain(&own.limits.0));
    !amounts.any(|(resource, quantity)| {
        [Resource::CPU, Resource::MEMORY].contains(resource) && *quantity > Quantity::default()
    })
}

/// The pod's requests, without its overhead.
pub fn requests(spec: &Spec<'_>, status: &Status<'_>) -> ResourceList {
    let mut total = of_containers(spec, status);
    if let Some(Requirements { requests, limits }) = &spec.resources {
        // A pod-level limit serves as the request if no container requests the resource. For huge pages, it always
        // does.
        total.combine(
            &limits.only(|resource| *resource == Resource::CPU || *resource == Resource::MEMORY),
            |containers, _| containers,
        );
        total.combine(&limits.only(Resource::is_huge_pages), |_, limit| limit);
        let supported = |resource: &Resource| {
            *resource == Resource::CPU || *resource == Resource::MEMORY || resource.is_huge_pages()
        };
        total.combine(&requests.only(supported), |_, request| request);
    }
    total
}

pub fn with_overhead(spec: &Spec<'_>, status: &Status<'_>) -> ResourceList {
    let mut total = requests(spec, status);
    total.combine(&spec.overhead, Quantity::plus);
    total.0.retain(|(resource, _)| *resource != Resource::PODS);
    total
}

pub fn of_pod(spec: &Spec<'_>, status: &Status<'_>) -> Resources {
    let mut resources = with_overhead(spec, status).rounded();
    resources.add(&Resource::PODS, 1);
    resources
}
