//! What a pod's device claims hold against a node, in words.

use super::Subject;
use slotwise_cluster::inventory::Feature;
use slotwise_cluster::records::devices::{
    DeviceClass, MAX_PER_CLAIM, Request, ResourceSlice, Wanted,
};
use slotwise_cluster::records::{Lookup, scaling};
use slotwise_cluster::{Kind, Resource};
use slotwise_document::{Code, Finding, Span, words};
use slotwise_engine::placement::{Outcome, Placement};
use slotwise_engine::scheduling::dynamic_resources::demand::MAX_CONSUMERS;
use slotwise_engine::scheduling::dynamic_resources::{
    DeviceReason, DeviceRejection, MAX_TRIES, Uncertainty, demand,
};
use slotwise_engine::scheduling::{ClusterView, Filters, PodInfo};
use slotwise_frontends::admission::plugins::devices as gate;
use slotwise_frontends::admission::plugins::devices::title;
use slotwise_frontends::assumption::{Assumption, Impact};

fn title_at(position: usize, pod: &PodInfo) -> String {
    pod.pod
        .device_claims
        .get(position)
        .map(title)
        .unwrap_or_default()
}

fn span_at(position: usize, subject: Subject<'_>) -> Span {
    let claim = subject.pod.pod.device_claims.get(position);
    claim
        .map_or(Span::NONE, |claim| gate::span_of(claim, subject.spec()))
        .or(subject.set.places.size)
}

/// Words that fit after "3 nodes: ".
pub fn describe(cause: DeviceRejection, pod: &PodInfo) -> String {
    let claim = title_at(cause.claim, pod);
    match cause.fault {
        DeviceReason::Unmet => format!("not enough free devices for {claim}"),
        DeviceReason::Elsewhere => format!("{claim} has its devices on another node"),
        DeviceReason::Shared => format!("all its pods share {claim}, and so one node"),
        DeviceReason::Missing => format!(
            "{claim} does not exist in {}",
            words::quote(&pod.pod.namespace)
        ),
        DeviceReason::MissingClass => format!("{claim} names a device class that does not exist"),
        DeviceReason::Deleted => format!("{claim} is being deleted"),
        DeviceReason::FullyReserved => {
            format!("{MAX_CONSUMERS} pods use {claim}, which is the limit")
        }
        DeviceReason::TooMany => {
            format!("{claim} asks for more than {MAX_PER_CLAIM} devices, which is the limit")
        }
        DeviceReason::SkipsScheduler => {
            format!("`nodeName` skips the scheduler, so {claim} gets no devices")
        }
        DeviceReason::SelectorFails => {
            format!("a selector of {claim} or of its class fails on a device")
        }
        DeviceReason::IncompletePool => {
            format!("{claim} asks for all devices, and a driver is still publishing them")
        }
        DeviceReason::InvalidPool => format!("{claim} meets a pool that lists one device twice"),
        DeviceReason::AllDisagree => {
            format!("{claim} asks for all devices, and they differ in its `matchAttribute`")
        }
    }
}

pub fn span_of(cause: DeviceRejection, subject: Subject<'_>) -> Span {
    span_at(cause.claim, subject)
}

/// Why the pod set never runs. Its first sentence goes in the summary.
pub fn obstacle(cause: DeviceRejection, subject: Subject<'_>) -> Finding {
    let claim = subject.pod.pod.device_claims.get(cause.claim);
    let wanted = claim.and_then(|claim| {
        demand::wanted(
            claim,
            &subject.pod.pod.namespace,
            subject.destination.lister,
        )
        .found()
    });
    let title = title_at(cause.claim, subject.pod);
    let message = match (cause.fault, wanted) {
        (DeviceReason::Unmet, Some(wanted)) => format!(
            "No node that it may use can meet {title}, which asks for {}.",
            asking(wanted)
        ),
        (DeviceReason::MissingClass, Some(wanted)) => {
            let classes = wanted
                .requests
                .iter()
                .flat_map(Request::choices)
                .map(|choice| choice.class.as_str());
            let is_missing = |class: &&str| {
                matches!(
                    subject.destination.lister.get::<DeviceClass>("", class),
                    Lookup::Missing
                )
            };
            let missing = words::sorted(classes.filter(is_missing));
            format!(
                "The cluster has no device class {}, which {title} names.",
                words::list(&missing, "or")
            )
        }
        (DeviceReason::Shared, _) => {
            format!("Its pods share {title}, and no one node holds them all.")
        }
        _ => format!(
            "It cannot get its devices: {}.",
            describe(cause, subject.pod)
        ),
    };
    Code::DeviceConflict
        .at(span_of(cause, subject), message)
        .help(help(cause.fault))
}

/// As in "2 devices of the class `gpu.nvidia.com`".
fn asking(wanted: &Wanted) -> String {
    let request = |request: &Request| {
        let choices = request.choices().map(|choice| {
            let how_many = choice.count().map_or("all devices".to_owned(), |count| {
                words::count(count, "device")
            });
            let selected = if choice.selectors.is_empty() {
                ""
            } else {
                " (with selectors)"
            };
            format!(
                "{how_many} of the class {}{selected}",
                words::quote(&choice.class)
            )
        });
        choices.collect::<Vec<_>>().join(" or ")
    };
    let requests = wanted
        .requests
        .iter()
        .map(request)
        .collect::<Vec<_>>()
        .join(", and ");
    let tied = words::sorted(
        wanted
            .constraints
            .iter()
            .map(|each| each.matching.as_str())
            .filter(|name| !name.is_empty()),
    );
    match tied.as_slice() {
        [] => requests,
        names => format!("{requests}, alike in {}", words::list(names, "and")),
    }
}

fn help(fault: DeviceReason) -> &'static str {
    match fault {
        DeviceReason::Unmet | DeviceReason::TooMany | DeviceReason::AllDisagree => {
            "Ask for fewer or other devices. `kubectl get resourceslices` lists what each node has."
        }
        DeviceReason::Elsewhere | DeviceReason::Shared | DeviceReason::FullyReserved => {
            "Use `resourceClaimTemplateName`, so that each pod gets a claim of its own."
        }
        DeviceReason::Missing | DeviceReason::Deleted => {
            "Correct the name, or create it in the pod's namespace."
        }
        DeviceReason::MissingClass => {
            "Correct the name, or ask an admin to install the driver with its classes."
        }
        DeviceReason::SkipsScheduler => "Select the node with `nodeSelector` instead.",
        DeviceReason::SelectorFails => {
            "One such device makes the scheduler give up on the pod. Guard an attribute that some devices lack with `has()`."
        }
        DeviceReason::IncompletePool | DeviceReason::InvalidPool => {
            "Ask an admin to check the driver's ResourceSlices."
        }
    }
}

/// A sentence for a pod that asks for GPUs as a resource, where its nodes offer them only to claims.
pub fn offered_by_claims(subject: Subject<'_>, resource: &Resource) -> Option<String> {
    if !resource.is_gpu() {
        return None;
    }
    let inventory = subject.cluster.inventory();
    let nodes = subject.cluster.nodes().filter(|node| {
        !node.allocatable.has_gpu()
            && inventory.has_gpu_on(&node.name)
            && subject.pod.belongs_on(node)
    });
    let count = nodes.count();
    (count > 0).then(|| {
        format!(
            "GPUs are offered only through device claims on {}: ask for them under `resourceClaims`.",
            words::count(count, "node")
        )
    })
}

pub fn assumptions(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Assumption> {
    let mut found = Vec::from_iter(extended_resource(subject));
    found.extend(taken_by_claims(subject, placement));
    if subject.pod.pod.device_claims.is_empty() {
        return found;
    }
    let mut views = vec![ClusterView::now(subject.cluster)];
    if !matches!(placement.outcome, Outcome::Starts) {
        views.push(ClusterView::idle(subject.cluster));
    }
    if matches!(placement.outcome, Outcome::Never(_)) {
        found.extend(unseen_devices(subject));
    }
    for view in views {
        let view = view.with(subject.destination.lister);
        let devices = Filters::new(subject.pod, &view).devices;
        let doubts = devices.doubts(subject.pod, subject.set.count, &view);
        found.extend(doubts.into_iter().map(|doubt| assumption(doubt, subject)));
    }
    found.extend(too_many_consumers(subject));
    found.extend(stays_allocated(subject, placement));
    found
}

fn assumption(doubt: Uncertainty, subject: Subject<'_>) -> Assumption {
    let title = |claim| title_at(claim, subject.pod);
    let first = span_at(0, subject);
    match doubt {
        Uncertainty::UnknownSelector(claim) => {
            let condition = format!(
                "the selectors of {} and of its class match free devices",
                title(claim)
            );
            Assumption::new("device-selector", Impact::OutcomeUnknown, condition).at(span_at(claim, subject)).help(
                "A selector does not parse, is too costly, or uses a part of CEL that Slotwise lacks. \
                 `kubectl apply --dry-run=server` tells whether it compiles.",
            )
        }
        Uncertainty::TooManyTries(claim) => {
            let condition = format!("some choice of devices meets {}", title(claim));
            Assumption::new("device-search", Impact::OutcomeUnknown, condition)
                .at(span_at(claim, subject))
                .help(format!(
                    "The search stops after {MAX_TRIES} tries on a node, which is the limit."
                ))
        }
        Uncertainty::Feature(feature) => {
            let condition = match feature {
                Feature::Partitions => {
                    "the partitions that it asks for overlap none that is in use"
                }
                Feature::Taints => "the taints on its devices do not keep it off them",
                Feature::BindingConditions => "the binding conditions of its devices are met",
                Feature::ConsumableCapacity => "each device that can be shared goes to one claim",
            };
            Assumption::new("device-feature", Impact::MayChangeEitherWay, condition)
                .at(first)
                .help("This feature is off by default in Kubernetes 1.34, and is not modelled.")
        }
        Uncertainty::AllAsFallback => Assumption::new(
            "device-feature",
            Impact::OutcomeUnknown,
            "the scheduler honours `allocationMode: All` in a later `firstAvailable` choice",
        )
        .at(first)
        .help("Kubernetes 1.34.3 can refuse that although the devices are free. Give a count."),
        Uncertainty::Networked => Assumption::new(
            "device-count",
            Impact::MayNotStart,
            "the devices that several nodes share are enough for all its pods",
        )
        .at(first)
        .help("They are counted on each node that reaches them."),
        Uncertainty::TakenAsResource => both_ways().at(first),
    }
}

fn both_ways() -> Assumption {
    let condition = "it gets no GPU that its node has already handed out the other way, as a resource or to a claim";
    Assumption::new("gpus-offered-twice", Impact::MayNotStart, condition).help(
        "A device plugin and a DRA driver offer the same GPUs, and the scheduler counts them apart. An admin can turn one off.",
    )
}

fn taken_by_claims(subject: Subject<'_>, placement: &Placement<'_>) -> Option<Assumption> {
    if subject.pod.pod.requests.gpus() == 0 {
        return None;
    }
    let inventory = subject.cluster.inventory();
    if inventory.devices.is_empty() {
        return None;
    }
    let holdings = subject.cluster.holdings();
    let mut open = placement
        .now
        .passed
        .iter()
        .filter_map(|index| subject.cluster.node(*index));
    open.any(|node| holdings.gpus_on(&node.name) > 0)
        .then(|| both_ways().at(subject.set.places.size))
}

/// A class can stand in for a resource that nodes do not advertise.
fn extended_resource(subject: Subject<'_>) -> Option<Assumption> {
    let is_asked = |class: &&DeviceClass| {
        subject
            .pod
            .constraints
            .extended
            .contains(&class.spec.extended_resource)
    };
    let class = subject
        .destination
        .lister
        .all::<DeviceClass>()
        .find(is_asked)?;
    let condition = format!(
        "the device class {} does not supply its {}",
        words::quote(&class.metadata.name),
        words::quote(&class.spec.extended_resource)
    );
    let help = "`extendedResourceName` is off by default in Kubernetes 1.34, and is not modelled.";
    Some(
        Assumption::new("device-feature", Impact::MayStartSooner, condition)
            .at(subject.set.places.size)
            .help(help),
    )
}

/// Devices that may be there, or may come, and that are not counted.
fn unseen_devices(subject: Subject<'_>) -> Vec<Assumption> {
    let lister = subject.destination.lister;
    let has_autoscaler = subject.cluster.has_node_groups()
        || lister.all::<scaling::NodePool>().next().is_some()
        || lister.all::<scaling::MachineSet>().next().is_some()
        || lister.all::<scaling::MachineDeployment>().next().is_some()
        || lister.all::<scaling::ConfigMap>().next().is_some();
    let unseen = [
        (
            !lister.unreadable_in::<ResourceSlice>("").is_empty(),
            "the slices that cannot be read have no device for it",
        ),
        (
            lister.own.knows(Kind::ResourceSlice),
            "the file's own slices have no device for it",
        ),
        (
            subject.cluster.inventory().has_unplaced,
            "the slices with `perDeviceNodeSelection` have no device for it",
        ),
        (has_autoscaler, "no autoscaler adds a node with its devices"),
    ];
    let assumption = |(_, condition)| {
        Assumption::new("device-supply", Impact::MayStartSooner, condition)
            .at(span_at(0, subject))
            .help(
                "Only the devices that the cluster's slices give to its present nodes are counted.",
            )
    };
    unseen
        .into_iter()
        .filter(|(is_shown, _)| *is_shown)
        .map(assumption)
        .collect()
}

/// A claim loses its devices once no pod uses it, and may then get others on another node.
fn stays_allocated(subject: Subject<'_>, placement: &Placement<'_>) -> Option<Assumption> {
    let pod = &subject.pod.pod;
    let position = pod.device_claims.iter().position(|claim| {
        let named =
            demand::named_claim(&claim.claim, &pod.namespace, subject.destination.lister).found();
        named.is_some_and(|named| {
            named.status.allocation.is_some() && named.metadata.deleted_at.is_empty()
        })
    })?;
    matches!(placement.outcome, Outcome::Never(_)).then(|| {
        let condition = format!(
            "{} keeps the devices that it has",
            title_at(position, subject.pod)
        );
        Assumption::new("device-supply", Impact::MayStartSooner, condition)
            .at(span_at(position, subject))
            .help("Once no pod uses it, the scheduler can give it devices on another node.")
    })
}

fn too_many_consumers(subject: Subject<'_>) -> Option<Assumption> {
    let pod = &subject.pod.pod;
    let position = pod.device_claims.iter().position(|claim| {
        let named =
            demand::named_claim(&claim.claim, &pod.namespace, subject.destination.lister).found();
        let left = named.map(|named| MAX_CONSUMERS.saturating_sub(named.status.reserved_for.len()));
        left.is_some_and(|left| (1..subject.set.count).contains(&(left as i64)))
    })?;
    let condition = format!(
        "more than {MAX_CONSUMERS} pods could use {}",
        title_at(position, subject.pod)
    );
    let assumption = Assumption::new("device-count", Impact::OutcomeUnknown, condition);
    Some(
        assumption
            .at(span_at(position, subject))
            .help("The API allows no more, so the others wait until some end."),
    )
}
