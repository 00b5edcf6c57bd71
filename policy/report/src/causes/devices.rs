//! What a pod's ResourceClaims have against a node, in words.

use crate::assumptions::{Stated, assume};
use crate::subject::sentence;
use slotwise_decide::assumption::DeviceCondition;
use slotwise_decide::cause::{DeviceConflict, DeviceRequest};
use slotwise_decide::node_reason::DeviceClaimName;
use slotwise_decide::values::{DeviceReason, Feature, MAX_CONSUMERS, MAX_PER_CLAIM, MAX_TRIES};
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding};

fn title(claim: &DeviceClaimName) -> String {
    if let Some(resource) = &claim.extended_resource {
        return format!("the pod's {}", quote(resource));
    }
    let kind = if claim.is_template {
        "ResourceClaimTemplate"
    } else if claim.is_class {
        "DeviceClass"
    } else if claim.is_alias {
        "the pod's claim"
    } else {
        "ResourceClaim"
    };
    format!("{kind} {}", quote(&claim.name))
}

/// A clause about one node, or about every node.
pub fn describe(name: &DeviceClaimName, reason: DeviceReason) -> String {
    let claim = title(name);
    match reason {
        DeviceReason::Unmet => format!("too few devices are free for {claim}"),
        DeviceReason::Tainted => format!("the free devices for {claim} have a device taint"),
        DeviceReason::Elsewhere => format!("{claim} has its devices on another node"),
        DeviceReason::Shared => {
            format!("the pods share {claim}, and no single node holds them all")
        }
        DeviceReason::Missing => format!(
            "{claim} does not exist in namespace {}",
            quote(&name.namespace)
        ),
        DeviceReason::MissingClass => format!("{claim} names a DeviceClass that does not exist"),
        DeviceReason::Deleted => format!("{claim} is being deleted"),
        DeviceReason::FullyReserved => {
            format!("{MAX_CONSUMERS} pods use {claim}, which is the limit")
        }
        DeviceReason::TooMany => {
            format!("{claim} requests more than {MAX_PER_CLAIM} devices, which is the limit")
        }
        DeviceReason::SkipsScheduler => {
            format!("`nodeName` skips the scheduler, so {claim} gets no devices")
        }
        DeviceReason::SelectorFails => {
            format!("a selector of {claim} or of its DeviceClass fails on a device")
        }
        DeviceReason::IncompletePool => {
            format!("{claim} requests all devices, and a driver is still publishing them")
        }
        DeviceReason::InvalidPool => {
            format!("a driver lists one device twice, so {claim} gets no devices")
        }
        DeviceReason::AllDisagree => {
            format!("{claim} requests all devices, and they differ in its `matchAttribute`")
        }
    }
}

pub fn conflict(conflict: &DeviceConflict) -> Finding {
    let claim = title(&conflict.claim);
    let missing = words::sorted(conflict.missing_classes.iter().map(String::as_str));
    let clause = match conflict.reason {
        DeviceReason::Unmet if conflict.claim.extended_resource.is_some() => {
            format!(
                "no node that the pod can use has {}, which {claim} needs",
                requests(conflict)
            )
        }
        DeviceReason::Tainted if !conflict.taints.is_empty() => {
            let taints = words::sorted(conflict.taints.iter().map(String::as_str));
            format!(
                "the devices for {claim} have the device taint {}",
                words::list(&taints, "or")
            )
        }
        DeviceReason::Unmet if !conflict.requests.is_empty() => {
            format!(
                "no node that the pod can use can satisfy its device claim: {claim} requests {}",
                requests(conflict)
            )
        }
        DeviceReason::MissingClass if !missing.is_empty() => {
            format!(
                "the cluster has no DeviceClass {}, which {claim} names",
                words::list(&missing, "or")
            )
        }
        reason => describe(&conflict.claim, reason),
    };
    Code::DeviceConflict
        .at(conflict.span, sentence(&clause))
        .help(help(conflict.reason))
}

fn requests(conflict: &DeviceConflict) -> String {
    let mut all = Vec::new();
    for alternatives in &conflict.requests {
        all.push(Vec::from_iter(alternatives.iter().map(request)).join(" or "));
    }
    let mut text = all.join(", and ");
    let attributes = words::sorted(conflict.matched_attributes.iter().map(String::as_str));
    if !attributes.is_empty() {
        text += &format!(", all with the same {}", words::list(&attributes, "and"));
    }
    text
}

/// "2 devices of DeviceClass `gpu.nvidia.com`".
fn request(request: &DeviceRequest) -> String {
    let devices = match request.count {
        Some(count) => words::count(count, "device"),
        None => "all devices".to_owned(),
    };
    let selectors = if request.has_selectors {
        " (with selectors)"
    } else {
        ""
    };
    format!(
        "{devices} of DeviceClass {}{selectors}",
        quote(&request.class)
    )
}

fn help(reason: DeviceReason) -> &'static str {
    match reason {
        DeviceReason::Unmet | DeviceReason::TooMany | DeviceReason::AllDisagree => {
            "Request fewer or other devices. `kubectl get resourceslices` lists what each node has."
        }
        DeviceReason::Tainted => {
            "Ask an admin why the devices are tainted. To use them anyway, request them through a ResourceClaimTemplate with `tolerations`."
        }
        DeviceReason::Elsewhere | DeviceReason::Shared | DeviceReason::FullyReserved => {
            "Use `resourceClaimTemplateName`, so that each pod gets its own claim."
        }
        DeviceReason::Missing | DeviceReason::Deleted => {
            "Correct the name, or create the object in the pod's namespace."
        }
        DeviceReason::MissingClass => {
            "Correct the name, or ask an admin to install the driver and its DeviceClasses."
        }
        DeviceReason::SkipsScheduler => {
            "Select the node with `nodeSelector` instead of `nodeName`."
        }
        DeviceReason::SelectorFails => {
            "An error on one device stops the scheduler from placing the pod. Use `has()` before an attribute that some devices lack."
        }
        DeviceReason::IncompletePool | DeviceReason::InvalidPool => {
            "Ask an admin to check the driver's ResourceSlices."
        }
    }
}

pub fn assumption(condition: &DeviceCondition) -> Stated {
    let uncounted = |condition: &str| {
        let help = "Slotwise counts only the devices that the cluster's ResourceSlices give to its current nodes.";
        assume("device-supply", condition, help)
    };
    match condition {
        DeviceCondition::SelectorsMatch(claim) => assume(
            "device-selector",
            format!(
                "the selectors of {} and of its DeviceClass match free devices",
                title(claim)
            ),
            "A selector does not parse, is too costly, or uses a part of CEL that Slotwise lacks. \
             `kubectl apply --dry-run=server` shows whether the selector compiles.",
        ),
        DeviceCondition::SomeChoiceFits(claim) => assume(
            "device-search",
            format!("some choice of devices satisfies {}", title(claim)),
            format!("The search stops after {MAX_TRIES} tries on a node, which is the limit."),
        ),
        DeviceCondition::Feature(feature) => assume(
            "device-feature",
            match feature {
                Feature::Partitions => {
                    "the requested partitions overlap no partition that is in use"
                }
                Feature::Taints | Feature::TaintRule => {
                    "no device taint keeps the pod from its devices"
                }
                Feature::NewerAttribute => {
                    "the devices agree in the list that `matchAttribute` names"
                }
                Feature::SkippedPartition => {
                    "the scheduler tries the partitions in the same order as Slotwise"
                }
                Feature::BindingConditions => "the binding conditions of the pod's devices are met",
                Feature::ConsumableCapacity => {
                    "each device that can be shared goes to only one claim"
                }
            },
            match feature {
                Feature::Partitions | Feature::Taints => {
                    "An older Slotwise saved this snapshot without the details. Take a new snapshot."
                }
                Feature::TaintRule => {
                    "A DeviceTaintRule has a selector that Slotwise cannot evaluate, or names a DeviceClass that cannot be read. `kubectl get devicetaintrules -o yaml` shows the rules."
                }
                Feature::SkippedPartition => {
                    "A partition that is ruled out by a taint or by `matchAttribute` can keep the scheduler from using other partitions of the same device."
                }
                _ => "Slotwise does not model this feature of devices.",
            },
        ),
        DeviceCondition::AllAsFallback => assume(
            "device-feature",
            "the scheduler accepts `allocationMode: All` in a later `firstAvailable` choice",
            "Kubernetes 1.34.3 can refuse such a choice although the devices are free. Set a `count` instead.",
        ),
        DeviceCondition::SharedDevicesSuffice => assume(
            "device-count",
            "the devices that several nodes share are enough for all the pods",
            "Slotwise counts such a device once on each node that can reach it.",
        ),
        DeviceCondition::NotTakenTwice => assume(
            "gpus-offered-twice",
            "the pod gets no GPU that another pod already holds",
            "A device plugin and a DRA driver offer the same GPUs, and the scheduler counts the two separately. Ask an admin to turn one off.",
        ),
        DeviceCondition::SchedulerServes(claim) => assume(
            "device-feature",
            format!(
                "the scheduler serves {} from DeviceClass {}",
                title(claim),
                quote(&claim.name)
            ),
            "This needs the feature gate `DRAExtendedResource`, which is on by default from Kubernetes 1.36. The API server has the gate on. Ask an admin whether the scheduler and the kubelets do too.",
        ),
        DeviceCondition::QuotaIgnores(key) => assume(
            "device-feature",
            format!(
                "the quota for {} has room for the pod's devices",
                quote(key)
            ),
            "Kubernetes can charge a device both to its DeviceClass and to its extended resource. Slotwise checks only the name that the pod uses. `kubectl describe quota` shows both.",
        ),
        DeviceCondition::ClassDoesNotSupply { class, resource } => assume(
            "device-feature",
            format!(
                "DeviceClass {} does not supply the pod's {}",
                quote(class),
                quote(resource)
            ),
            "The class can supply the resource if the feature gate `DRAExtendedResource` is on, as it is by default from Kubernetes 1.36. Slotwise also needs the cluster's ResourceSlices.",
        ),
        DeviceCondition::NoneInUnreadableSlices => {
            uncounted("the ResourceSlices that cannot be read have no device for the pod")
        }
        DeviceCondition::NoneInOwnSlices => {
            uncounted("the file's own ResourceSlices have no device for the pod")
        }
        DeviceCondition::NoneInPerDeviceSlices => {
            uncounted("the ResourceSlices with `perDeviceNodeSelection` have no device for the pod")
        }
        DeviceCondition::NoneOnNewNodes => {
            uncounted("no autoscaler adds a node with the requested devices")
        }
        DeviceCondition::StaysAllocated(claim) => assume(
            "device-supply",
            format!("{} keeps the devices that it has", title(claim)),
            "Once no pod uses the claim, the scheduler can give it devices on another node.",
        ),
        DeviceCondition::TooManyConsumers(claim) => assume(
            "device-count",
            format!("more than {MAX_CONSUMERS} pods could use {}", title(claim)),
            "The API allows no more, so the other pods wait until some pods end.",
        ),
    }
}
