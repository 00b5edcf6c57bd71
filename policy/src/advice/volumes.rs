//! What a pod's volumes hold against a node, in words.

use super::Subject;
use slotwise_cluster::Resource;
use slotwise_cluster::constraints::Requirement;
use slotwise_cluster::records::storage::{CSIStorageCapacity, PersistentVolumeClaim};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Span, words};
use slotwise_engine::placement::{Outcome, Placement};
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::volume_binding::area::{Area, Zones};
use slotwise_engine::scheduling::volume_binding::claims::{Access, Binding, Claim, Class};
use slotwise_engine::scheduling::volume_binding::{
    ClaimId, VolumeReason, VolumeRejection, claims, quota,
};
use slotwise_frontends::admission::plugins::volumes as gate;
use slotwise_frontends::assumption::{Assumption, Impact};

fn called(id: ClaimId, pod: &PodInfo) -> String {
    let mount = pod.pod.mounts.get(id.mount);
    mount
        .map(|mount| gate::called(&mount.claim_of(id.ordinal), &mount.name))
        .unwrap_or_default()
}

/// Words that fit after "3 nodes: ".
pub fn describe(cause: VolumeRejection, pod: &PodInfo) -> String {
    let claim = called(cause.claim, pod);
    match cause.fault {
        VolumeReason::Missing => format!("{claim} does not exist in {}", quote(&pod.pod.namespace)),
        VolumeReason::Terminating => format!("{claim} is being deleted"),
        VolumeReason::NotOwned => format!("{claim} exists already, and was not made for this pod"),
        VolumeReason::Lost => format!("the volume of {claim} does not exist"),
        VolumeReason::Unsuitable => format!("{claim} cannot have the volume that it names"),
        VolumeReason::Unprovided => {
            format!("no volume matches {claim}, and nothing would make one")
        }
        VolumeReason::NeedsScheduler => {
            format!("{claim} waits for the scheduler, which `nodeName` skips")
        }
        VolumeReason::OverQuota => format!(
            "a quota of {} has no room for {claim}",
            quote(&pod.pod.namespace)
        ),
        VolumeReason::Pending => format!("{claim} has no volume yet"),
        VolumeReason::Elsewhere => {
            format!("the volume of {claim} is in another zone or on another node")
        }
        VolumeReason::OtherNodeSelected => {
            format!("the volume of {claim} is being made for another node")
        }
        VolumeReason::NoFreeVolume => format!("no free volume there matches {claim}"),
        VolumeReason::MountedTwice => format!(
            "{claim} is unbound and named more than once, so the scheduler seeks a free volume for each"
        ),
        VolumeReason::OutsideLimits => {
            format!("{claim} cannot be bound, since a LimitRange does not allow its size")
        }
        VolumeReason::OutsideTopology => {
            format!("outside the zones where {claim} can get a volume")
        }
        VolumeReason::NoCapacity => format!("too little storage is left for {claim}"),
        VolumeReason::AttachLimit => format!("no room to attach the volume of {claim}"),
        VolumeReason::NoDriver => format!("the storage driver of {claim} is not installed"),
        VolumeReason::InUse => format!("{claim} is ReadWriteOncePod, and another pod uses it"),
        VolumeReason::AttachedElsewhere => {
            format!("{claim} is ReadWriteOnce, and in use on another node")
        }
        VolumeReason::OneNode => format!(
            "its pods share {claim}, which is ReadWriteOnce, and no one node holds them all"
        ),
        VolumeReason::OnePod => {
            format!("its pods share {claim}, which is ReadWriteOncePod, so only one can run")
        }
    }
}

pub fn span_of(cause: VolumeRejection, subject: Subject<'_>) -> Span {
    let mount = subject.pod.pod.mounts.get(cause.claim.mount);
    mount.map_or(Span::NONE, |mount| {
        gate::span_of(&subject.set.template, &mount.name)
    })
}

/// Why the pod set never runs. Its first sentence goes in the summary.
pub fn obstacle(cause: VolumeRejection, subject: Subject<'_>) -> Finding {
    let claim = Claim::of(&subject.pod.pod, cause.claim, subject.destination.lister);
    let detailed = claim.and_then(|claim| in_detail(cause.fault, &claim, subject));
    let clause = detailed.unwrap_or_else(|| describe(cause, subject.pod));
    let mut letters = clause.chars();
    let first = letters.next().unwrap_or_default().to_ascii_uppercase();
    let span = span_of(cause, subject).or(subject.set.places.size);
    Code::VolumeConflict
        .at(span, format!("{first}{}.", letters.as_str()))
        .help(help(cause, subject))
}

/// The cause with the names of the volume, class and zone behind it.
fn in_detail(fault: VolumeReason, claim: &Claim<'_>, subject: Subject<'_>) -> Option<String> {
    let (called, record) = (called(claim.id, subject.pod), claim.record?);
    let class = || Class::of(record, subject.destination.lister);
    let size = Resource::STORAGE.quantity(record.size().units());
    let named = Some(&record.spec.volume_name).filter(|name| !name.is_empty());
    Some(match fault {
        VolumeReason::Lost => format!(
            "{called} names the volume {}, which is gone or was never made",
            quote(named?)
        ),
        VolumeReason::Unsuitable => format!(
            "{called} names the volume {}, which is another claim's, or differs in size, class or modes",
            quote(named?)
        ),
        VolumeReason::Unprovided => format!(
            "no free volume matches {called} ({size}), and {}",
            why_none_is_made(class()?)
        ),
        VolumeReason::NoFreeVolume => format!(
            "no node that could run the pod has a free volume for {called} ({size}), and {}",
            why_none_is_made(class()?)
        ),
        VolumeReason::Elsewhere => {
            let volume = claim.volume()?;
            let mut area = Area::of_volume(volume);
            let zones = Zones::of(volume);
            area.terms
                .iter_mut()
                .for_each(|term| term.extend(zones.requirements().cloned()));
            format!(
                "the volume {} of {called} is only {}, and no node there can run the pod",
                quote(&volume.metadata.name),
                place(&area)
            )
        }
        VolumeReason::OutsideTopology => format!(
            "the class {} makes the volume of {called} only {}, and no node there can run the pod",
            quote(class()?.name),
            place(&Area::of_class(class()?.record?))
        ),
        VolumeReason::OtherNodeSelected => format!(
            "the volume of {called} is being made for the node {}, which cannot run the pod",
            quote(&record.metadata.annotations.selected_node)
        ),
        VolumeReason::NoCapacity => format!(
            "the class {} cannot make {size} for {called} on any node that could run the pod",
            quote(class()?.name)
        ),
        VolumeReason::AttachLimit => format!(
            "no node that could run the pod can attach enough volumes of {} for {called}",
            quote(claim.driver()?)
        ),
        VolumeReason::NoDriver => format!(
            "no node that could run the pod has {}, the driver of {called}",
            quote(claim.driver()?)
        ),
        VolumeReason::OverQuota => over_quota(subject)?,
        _ => return None,
    })
}

fn over_quota(subject: Subject<'_>) -> Option<String> {
    let (pod, lister) = (&subject.pod.pod, subject.destination.lister);
    let excess = quota::excess(&claims::groups(pod, lister), &pod.namespace, lister)?;
    let amount = |units: i64| {
        if excess.key.ends_with("requests.storage") {
            Resource::STORAGE.quantity(units)
        } else {
            units.to_string()
        }
    };
    Some(format!(
        "its new claims need {} {}, and the quota {} of {} allows {}, of which {} is used",
        amount(excess.needed),
        quote(excess.key),
        quote(&excess.quota.metadata.name),
        quote(&pod.namespace),
        amount(excess.hard),
        amount(excess.used),
    ))
}

fn why_none_is_made(class: Class<'_>) -> String {
    match (class.name, class.record) {
        ("", _) => "it has no storage class to make one".to_owned(),
        (name, None) => format!("its storage class {} does not exist", quote(name)),
        (name, Some(_)) => format!("its storage class {} makes none", quote(name)),
    }
}

/// "in the zone `a` or `b`", "on the node `gpu-1`".
fn place(area: &Area) -> String {
    let requirement = |wanted: &Requirement| {
        let values = words::list_of(&wanted.values, "or");
        match (wanted.operator.as_str(), wanted.key.text.rsplit('/').next()) {
            ("In", Some(unit @ ("zone" | "region"))) => format!("in the {unit} {values}"),
            ("In", Some("hostname")) => format!("on the node {values}"),
            _ => format!("on nodes with {}", quote(&wanted.to_string())),
        }
    };
    let term = |term: &Vec<Requirement>| {
        let mut parts: Vec<String> = term.iter().map(requirement).collect();
        parts.dedup();
        parts.join(" and ")
    };
    match area.terms.as_slice() {
        [] => "where an empty selector says".to_owned(),
        terms => terms.iter().map(term).collect::<Vec<_>>().join(", or "),
    }
}

fn help(cause: VolumeRejection, subject: Subject<'_>) -> String {
    let help = match cause.fault {
        VolumeReason::Missing => return help_for_missing(cause, subject),
        VolumeReason::Terminating => "Make the claim again once it is gone, or name another.",
        VolumeReason::NotOwned => "Rename the pod or the volume, or delete the claim.",
        VolumeReason::Lost => "Ask an admin to make or restore the volume, or use a new claim.",
        VolumeReason::Unsuitable => {
            "Make the claim ask for what the volume has, or ask an admin to free the volume."
        }
        VolumeReason::Unprovided | VolumeReason::NoFreeVolume | VolumeReason::Pending => {
            "Give the claim a class that makes volumes, or ask an admin to add a volume that matches it."
        }
        VolumeReason::MountedTwice => {
            "Name the claim in one volume, and mount that as often as you need."
        }
        VolumeReason::OutsideLimits => {
            "Make the claim again with another size, or ask an admin to change the LimitRange."
        }
        VolumeReason::NeedsScheduler => {
            "Select the node with `nodeSelector` in place of `nodeName`."
        }
        VolumeReason::OverQuota => "Ask for less storage, or ask an admin to raise the quota.",
        VolumeReason::Elsewhere | VolumeReason::OtherNodeSelected => {
            "A volume does not move. Fit the pod to the nodes there, copy the data to a new claim, or ask an admin for a node there."
        }
        VolumeReason::OutsideTopology => {
            "Use another storage class, or ask an admin to widen its `allowedTopologies`."
        }
        VolumeReason::NoCapacity => {
            "Ask for less storage, use another class, or ask an admin to add storage."
        }
        VolumeReason::AttachLimit => "Mount fewer volumes, or use nodes that can attach more.",
        VolumeReason::NoDriver => "Use other nodes, or ask an admin to run the driver on these.",
        VolumeReason::InUse | VolumeReason::AttachedElsewhere => {
            "The pod that has it does not end. Stop that pod, or use another claim."
        }
        VolumeReason::OneNode | VolumeReason::OnePod => {
            "Use a ReadWriteMany claim, or give each pod a claim of its own with a StatefulSet or an ephemeral volume."
        }
    };
    help.to_owned()
}

fn help_for_missing(cause: VolumeRejection, subject: Subject<'_>) -> String {
    let pod = &subject.pod.pod;
    let claims = subject
        .destination
        .lister
        .within::<PersistentVolumeClaim>(&pod.namespace);
    let known: Vec<&str> = claims.map(|claim| claim.metadata.name.as_str()).collect();
    let typed = pod
        .mounts
        .get(cause.claim.mount)
        .map_or("", |mount| &mount.claim);
    match words::nearest(typed, &known) {
        Some(near) => format!(
            "Did you mean {}? If not, make the claim, in this file or before it.",
            quote(near)
        ),
        None => "Make the claim in the pod's namespace, in this file or before it.".to_owned(),
    }
}

pub fn assumptions(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Assumption> {
    let pod = &subject.pod.pod;
    if pod.mounts.is_empty() || matches!(placement.outcome, Outcome::Never(_)) {
        return Vec::new();
    }
    let groups = claims::groups(pod, subject.destination.lister);
    let mut found = Vec::new();
    for claim in groups.iter().flat_map(|group| &group.claims) {
        let span = gate::span_of(&subject.set.template, &claim.mount.name);
        let of_claim = together(claim, subject, placement)
            .into_iter()
            .chain(provisioned(claim, subject));
        found.extend(of_claim.map(|assumption| assumption.at(span)));
    }
    found
}

/// Copies that share a volume start only near it, which the scheduler does not see to.
fn together(
    claim: &Claim<'_>,
    subject: Subject<'_>,
    placement: &Placement<'_>,
) -> Option<Assumption> {
    let has_one_choice =
        matches!(placement.outcome, Outcome::Starts) && placement.now.passed.len() == 1;
    let mut attractions = subject.pod.constraints.pod_affinity_terms.iter();
    let is_held = has_one_choice
        || subject.pod.skips_scheduler()
        || attractions.any(|term| term.topology_key.text == "kubernetes.io/hostname");
    if subject.set.count < 2 || !claim.is_shared() || is_held {
        return None;
    }
    let called = called(claim.id, subject.pod);
    let is_local = |class: Class<'_>| {
        class.driver().is_none()
            || class
                .record
                .is_some_and(|class| !class.topologies.is_empty())
    };
    let condition = match claim.binding {
        _ if claim.access() == Access::OneNode => {
            format!("the scheduler puts all its pods on one node, since {called} is ReadWriteOnce")
        }
        Binding::Unbound(class) if is_local(class) => {
            format!("the one volume that {called} gets can be reached by all its pods")
        }
        _ => return None,
    };
    let help = "Keep the pods together with a pod affinity, or give each pod a claim of its own.";
    Some(Assumption::new("shared-volume", Impact::MayNotStart, condition).help(help))
}

/// What no object shows of a volume that is yet to be found or made.
fn provisioned(claim: &Claim<'_>, subject: Subject<'_>) -> Option<Assumption> {
    let called = called(claim.id, subject.pod);
    let assume = |condition: String, help: &str| {
        Some(Assumption::new("new-volume", Impact::MayNotStart, condition).help(help))
    };
    let events = "The claim's events say how it goes.";
    let (class, spec) = match (claim.binding, claim.record) {
        (Binding::Unbound(class), Some(record)) => (class, &record.spec),
        (Binding::Broken(VolumeReason::Terminating), _) => {
            return assume(
                format!("{called} is made again, and gets a volume where the pod runs"),
                events,
            );
        }
        _ => return None,
    };
    let is_measured = || {
        subject
            .destination
            .lister
            .all::<CSIStorageCapacity>()
            .any(|each| each.class == class.name)
    };
    if !class.waits_for_a_pod() {
        let help = "Its class binds without regard to the pod. One with `WaitForFirstConsumer` follows the pod.";
        assume(
            format!("{called} gets its volume, in a zone where the pod can run"),
            help,
        )
    } else if class.driver().is_none() {
        None
    } else if let Some(source) = spec.source_ref.as_ref().or(spec.source.as_ref()) {
        assume(
            format!("{called} can be filled from {}", quote(&source.name)),
            events,
        )
    } else if spec.selector.is_some() {
        assume(
            format!("a free volume matches the selector of {called}, or its provisioner takes one"),
            events,
        )
    } else if subject.set.count > 1 && !claim.is_shared() && is_measured() {
        assume(
            format!(
                "the class {} has room for the volumes of all its pods",
                quote(class.name)
            ),
            events,
        )
    } else {
        None
    }
}
