//! What a pod's PersistentVolumeClaims have against a node, in words.

use super::quota;
use crate::assumptions::{Stated, assume};
use crate::subject::sentence;
use slotwise_decide::assumption::VolumeCondition;
use slotwise_decide::cause::{ClassState, VolumeConflict, VolumeDetail};
use slotwise_decide::node_reason::VolumeClaimName;
use slotwise_decide::values::{Requirement, Resource, VolumeReason};
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding};

fn title(name: &VolumeClaimName) -> String {
    if name.claim.is_empty() {
        return format!(
            "the PersistentVolumeClaim of volume {}",
            quote(&name.volume)
        );
    }
    format!("PersistentVolumeClaim {}", quote(&name.claim))
}

/// A clause about one node, or about every node.
pub fn describe(name: &VolumeClaimName, reason: VolumeReason) -> String {
    let (claim, namespace) = (title(name), quote(&name.namespace));
    match reason {
        VolumeReason::Missing => format!("{claim} does not exist in namespace {namespace}"),
        VolumeReason::Terminating => format!("{claim} is being deleted"),
        VolumeReason::NotOwned => {
            format!("{claim} already exists, and was not created for this pod")
        }
        VolumeReason::Lost => format!("the PersistentVolume of {claim} does not exist"),
        VolumeReason::Unsuitable => {
            format!("{claim} cannot bind to the PersistentVolume that it names")
        }
        VolumeReason::Unprovided => {
            format!("no PersistentVolume matches {claim}, and nothing would create one")
        }
        VolumeReason::NeedsScheduler => {
            format!("{claim} waits for the scheduler, which `nodeName` skips")
        }
        VolumeReason::OverQuota => {
            format!("a ResourceQuota in namespace {namespace} has no room for {claim}")
        }
        VolumeReason::Pending => format!("{claim} has no volume yet"),
        VolumeReason::Elsewhere => {
            format!("the volume of {claim} is in another zone or on another node")
        }
        VolumeReason::OtherNodeSelected => {
            format!("the scheduler has already selected another node for the volume of {claim}")
        }
        VolumeReason::NoFreeVolume => format!("no free PersistentVolume matches {claim}"),
        VolumeReason::MountedTwice => format!(
            "{claim} is unbound and several volumes name it, so the scheduler looks for a free PersistentVolume for each"
        ),
        VolumeReason::OutsideLimits => {
            format!("{claim} cannot be bound, because a LimitRange does not allow its size")
        }
        VolumeReason::OutsideTopology => format!("{claim} can get a volume only in other zones"),
        VolumeReason::NoCapacity => format!("too little storage is left for {claim}"),
        VolumeReason::AttachLimit => {
            format!("the limit of attached volumes leaves no room for {claim}")
        }
        VolumeReason::NoDriver => format!("the CSI driver of {claim} is not installed"),
        VolumeReason::InUse => format!("{claim} is ReadWriteOncePod, and another pod uses it"),
        VolumeReason::AttachedElsewhere => {
            format!("{claim} is ReadWriteOnce, and in use on another node")
        }
        VolumeReason::OneNode => format!(
            "the pods share {claim}, which is ReadWriteOnce, and no single node holds them all"
        ),
        VolumeReason::OnePod => {
            format!("the pods share {claim}, which is ReadWriteOncePod, so only one pod can run")
        }
    }
}

pub fn conflict(conflict: &VolumeConflict) -> Finding {
    let detailed = conflict
        .detail
        .as_ref()
        .and_then(|detail| in_detail(detail, conflict));
    let clause = detailed.unwrap_or_else(|| describe(&conflict.claim, conflict.reason));
    let help = match &conflict.detail {
        Some(VolumeDetail::SimilarClaim(name)) => format!(
            "Did you mean {}? If not, create the claim, in this file or before you apply it.",
            quote(name)
        ),
        _ => help(conflict.reason).to_owned(),
    };
    Code::VolumeConflict
        .at(conflict.span, sentence(&clause))
        .help(help)
}

/// The conflict with the names of the volume, class and zone behind it.
fn in_detail(detail: &VolumeDetail, conflict: &VolumeConflict) -> Option<String> {
    let claim = title(&conflict.claim);
    let bytes = |size: &i64| Resource::STORAGE.quantity(*size);
    Some(match detail {
        VolumeDetail::SimilarClaim(_) => return None,
        VolumeDetail::LostVolume(volume) => format!(
            "{claim} names PersistentVolume {}, which does not exist",
            quote(volume)
        ),
        VolumeDetail::UnsuitableVolume(volume) => format!(
            "{claim} names PersistentVolume {}, which belongs to another claim, or differs in size, class or modes",
            quote(volume)
        ),
        VolumeDetail::NoVolume { size, class } => {
            let place = if conflict.reason == VolumeReason::NoFreeVolume {
                " on a node that could run the pod"
            } else {
                ""
            };
            format!(
                "no free PersistentVolume{place} matches {claim} ({}), and {}",
                bytes(size),
                why_none_is_created(class)
            )
        }
        VolumeDetail::VolumeOnlyOn { volume, terms } => format!(
            "{claim} is bound to PersistentVolume {}, which is only {}, and no node there can run the pod",
            quote(volume),
            place(terms)
        ),
        VolumeDetail::ClassOnlyOn { class, terms } => format!(
            "StorageClass {} creates the volume of {claim} only {}, and no node there can run the pod",
            quote(class),
            place(terms)
        ),
        VolumeDetail::SelectedNode(node) => format!(
            "the scheduler has already selected node {} for the volume of {claim}, and that node cannot run the pod",
            quote(node)
        ),
        VolumeDetail::NoCapacity { class, size } => format!(
            "StorageClass {} cannot provide {} for {claim} on any node that could run the pod",
            quote(class),
            bytes(size)
        ),
        VolumeDetail::AttachLimit { driver } => format!(
            "no node that could run the pod can attach enough volumes of {} for {claim}",
            quote(driver)
        ),
        VolumeDetail::NoDriver { driver } => format!(
            "no node that could run the pod has {}, the CSI driver of {claim}",
            quote(driver)
        ),
        VolumeDetail::Quota {
            name,
            key,
            needed,
            hard,
            used,
        } => {
            let show = |units: &i64| {
                if key.ends_with("requests.storage") {
                    bytes(units)
                } else {
                    units.to_string()
                }
            };
            format!(
                "the new PersistentVolumeClaims need {} of {}, but {} allows {}, of which {} is used",
                show(needed),
                quote(key),
                quota::title(name, &conflict.claim.namespace),
                show(hard),
                show(used),
            )
        }
    })
}

fn why_none_is_created(class: &ClassState) -> String {
    match class {
        ClassState::Unset => "the claim has no StorageClass to create one".to_owned(),
        ClassState::Missing(name) => format!("its StorageClass {} does not exist", quote(name)),
        ClassState::NoProvisioner(name) => {
            format!("its StorageClass {} does not create volumes", quote(name))
        }
    }
}

/// "in zone `a` or `b`", "on node `gpu-1`".
fn place(terms: &[Vec<Requirement>]) -> String {
    let mut places = Vec::new();
    for term in terms {
        let mut parts: Vec<String> = term.iter().map(place_of_requirement).collect();
        parts.dedup();
        places.push(parts.join(" and "));
    }
    if places.is_empty() {
        return "on the nodes that an empty selector matches".to_owned();
    }
    places.join(", or ")
}

fn place_of_requirement(requirement: &Requirement) -> String {
    let values = words::list_of(&requirement.values, "or");
    match (
        requirement.operator.as_str(),
        requirement.key.text.rsplit('/').next(),
    ) {
        ("In", Some(unit @ ("zone" | "region"))) => format!("in {unit} {values}"),
        ("In", Some("hostname")) => format!("on node {values}"),
        _ => format!("on nodes with {}", quote(&requirement.to_string())),
    }
}

fn help(reason: VolumeReason) -> &'static str {
    match reason {
        VolumeReason::Missing => {
            "Create the claim in the pod's namespace, in this file or before you apply it."
        }
        VolumeReason::Terminating => {
            "Create the claim again once it is deleted, or use another claim."
        }
        VolumeReason::NotOwned => "Rename the pod or the volume, or delete the claim.",
        VolumeReason::Lost => "Ask an admin to create or restore the volume, or use a new claim.",
        VolumeReason::Unsuitable => {
            "Change the claim to match the volume, or ask an admin to release the volume."
        }
        VolumeReason::Unprovided | VolumeReason::NoFreeVolume | VolumeReason::Pending => {
            "Give the claim a StorageClass that creates volumes, or ask an admin to add a matching volume."
        }
        VolumeReason::MountedTwice => {
            "Name the claim in only one volume, and mount that volume as often as you need."
        }
        VolumeReason::OutsideLimits => {
            "Create the claim again with another size, or ask an admin to change the LimitRange."
        }
        VolumeReason::NeedsScheduler => {
            "Select the node with `nodeSelector` instead of `nodeName`."
        }
        VolumeReason::OverQuota => "Request less storage, or ask an admin to raise the quota.",
        VolumeReason::Elsewhere | VolumeReason::OtherNodeSelected => {
            "A volume cannot move. Change the pod to fit the nodes there, copy the data to a new claim, or ask an admin for a node there."
        }
        VolumeReason::OutsideTopology => {
            "Use another StorageClass, or ask an admin to widen its `allowedTopologies`."
        }
        VolumeReason::NoCapacity => {
            "Request less storage, use another StorageClass, or ask an admin to add storage."
        }
        VolumeReason::AttachLimit => "Mount fewer volumes, or select nodes that can attach more.",
        VolumeReason::NoDriver => {
            "Select other nodes, or ask an admin to run the driver on these nodes."
        }
        VolumeReason::InUse | VolumeReason::AttachedElsewhere => {
            "The pod that uses the claim does not end by itself. Stop that pod, or use another claim."
        }
        VolumeReason::OneNode | VolumeReason::OnePod => {
            "Use a ReadWriteMany claim, or give each pod its own claim with a StatefulSet or an ephemeral volume."
        }
    }
}

pub fn assumption(name: &VolumeClaimName, condition: &VolumeCondition) -> Stated {
    let claim = title(name);
    let shared = |condition| {
        assume(
            "shared-volume",
            condition,
            "Keep the pods together with a `podAffinity`, or give each pod its own claim.",
        )
    };
    let new = |condition| {
        assume(
            "new-volume",
            condition,
            "`kubectl describe pvc` shows whether the claim gets its volume.",
        )
    };
    match condition {
        VolumeCondition::AllOnOneNode => shared(format!(
            "the scheduler puts all the pods on one node, since {claim} is ReadWriteOnce"
        )),
        VolumeCondition::ReachedByAllPods => shared(format!(
            "all the pods can reach the one volume that {claim} gets"
        )),
        VolumeCondition::Recreated => new(format!(
            "{claim} is created again, and gets a volume where the pod runs"
        )),
        VolumeCondition::BoundInUsableZone => assume(
            "new-volume",
            format!("{claim} gets its volume in a zone where the pod can run"),
            "The StorageClass binds at once, without looking at the pod. Use a class with `WaitForFirstConsumer`.",
        ),
        VolumeCondition::FilledFrom(source) => {
            new(format!("{claim} can be filled from {}", quote(source)))
        }
        VolumeCondition::SelectorMatches => new(format!(
            "a free volume matches the selector of {claim}, or its provisioner accepts a selector"
        )),
        VolumeCondition::ClassHasCapacity(class) => new(format!(
            "StorageClass {} has room for the volumes of all the pods",
            quote(class)
        )),
    }
}
