//! What an autoscaler could add, or why it could not, in words.

use crate::assumptions::{Stated, assume};
use crate::node_reasons::describe_all;
use crate::subject::{Subject, sentence};
use crate::units::{count, label};
use slotwise_decide::node_reason::NodeReason;
use slotwise_decide::values::{
    AddedNodes, EXPENDABLE_CUTOFF, GroupLimit, GroupName, GroupSource, MAX_CHOICES,
    ScaleUpUncertainty, UnknownGroup, Unlikely,
};
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding, Span};

pub fn title(group: &GroupName) -> String {
    let kind = match group.source {
        GroupSource::NodePool => "NodePool",
        GroupSource::MachineSet => "MachineSet",
        GroupSource::MachineDeployment => "MachineDeployment",
        GroupSource::Status | GroupSource::Template | GroupSource::Label => "node group",
    };
    format!("{kind} {}", quote(&group.name))
}

/// "NodePool `gpu` can scale up by adding 2 nodes".
pub fn additions(all: &[AddedNodes]) -> String {
    let mut clauses = Vec::new();
    for addition in all {
        let nodes = addition
            .nodes
            .map_or("nodes".to_owned(), |it| count(it, "node"));
        let mut clause = format!("{} can scale up by adding {nodes}", title(&addition.group));
        if addition
            .uncertainties
            .contains(&ScaleUpUncertainty::Removal)
        {
            clause += ", once its limits leave room";
        }
        clauses.push(clause);
    }
    clauses.join(", and ")
}

pub fn at_limit(group: &GroupName, limit: &GroupLimit, subject: Subject<'_>) -> Finding {
    let (most, used) = match &limit.resource {
        None => (count(limit.most, "node"), limit.used.to_string()),
        Some(resource) => (
            format!(
                "{} of {}",
                resource.quantity(limit.most),
                quote(resource.name())
            ),
            resource.rounded(limit.used),
        ),
    };
    let message = sentence(&format!(
        "{} cannot add enough nodes: its limit is {most}, and it has {used}",
        title(group)
    ));
    let help = match group.source {
        GroupSource::NodePool => "Ask a cluster admin to raise the NodePool's `spec.limits`.",
        GroupSource::MachineSet => {
            "Ask a cluster admin to raise `maxReplicas` in the MachineAutoscaler."
        }
        GroupSource::MachineDeployment => {
            "Ask a cluster admin to raise the MachineDeployment's max-size annotation."
        }
        GroupSource::Status | GroupSource::Label => {
            "Ask an admin of the cloud account to raise the group's maximum size."
        }
        GroupSource::Template => {
            "Ask an admin to raise the group's maximum size, and then `maxNodes` in `nodeTemplates`."
        }
    };
    Code::CannotScale
        .at(subject.set.places.size, message)
        .help(help)
}

pub fn new_node_rejects(group: &GroupName, reasons: &[NodeReason], span: Span) -> Finding {
    let message = format!(
        "A new node of {} would not take the pod: {}.",
        title(group),
        describe_all(reasons, "; ")
    );
    Code::CannotScale.at(span, message).help(
        "An autoscaler uses the labels, taints and resources that the group declares. A cluster admin can change them.",
    )
}

pub fn other_groups_reject(names: &[String], span: Span) -> Finding {
    let message = format!(
        "A new node of {} would not take the pod either.",
        words::list_of(names, "or")
    );
    Code::CannotScale
        .at(span, message)
        .help("The node groups above come closest.")
}

pub fn assumes_new_node(group: &GroupName, uncertainty: &ScaleUpUncertainty) -> Stated {
    let group = title(group);
    match uncertainty {
        ScaleUpUncertainty::Size(resources) => assume(
            "new-node",
            format!(
                "a new node of {group} has enough {}",
                words::list_of(resources.iter().map(|it| it.name()), "and")
            ),
            "No loaded node has this instance type, and Slotwise has no list of instance types. Describe the type in the `nodeTemplates` setting.",
        ),
        ScaleUpUncertainty::Label(key, value) => assume(
            "new-node",
            format!("{group} can get a node with {}", label(key, value)),
            "No node has that label, and the group does not list it. Check the spelling.",
        ),
        ScaleUpUncertainty::Variety(key, least) => assume(
            "new-node",
            format!(
                "{group} has {least} values of {} that suit the pod",
                quote(key)
            ),
            "The NodePool's `minValues` requires that many, and Slotwise has no list of instance types.",
        ),
        ScaleUpUncertainty::Failing => assume(
            "autoscaler",
            format!("{group} recovers from the failure that its autoscaler reports"),
            "The autoscaler adds no node until then. Its status says what failed, in this group or in the whole cluster.",
        ),
        ScaleUpUncertainty::Plugin => assume(
            "extended-resource-toleration",
            "the API server runs ExtendedResourceToleration",
            "Tolerate the new node's taint in the pod spec, or set `extendedResourceToleration`.",
        ),
        ScaleUpUncertainty::Order => assume(
            "order",
            "the pods' topology spread and affinity let them use the new nodes",
            "Slotwise did not place the pods on the new nodes one by one.",
        ),
        ScaleUpUncertainty::Shared => assume(
            "autoscaler",
            format!("the limits of {group} leave room for all the workload's pods together"),
            "Slotwise compared each set of pods with the limits separately.",
        ),
        ScaleUpUncertainty::Daemons => assume(
            "new-node",
            format!("a new node of {group} runs only the DaemonSets that every node runs"),
            "The cluster's other DaemonSets would leave too little room. Request a little less, to be safe.",
        ),
        ScaleUpUncertainty::WithinLimits => assume(
            "new-node",
            format!(
                "a new node of {group} is small enough for the NodePool's CPU and memory limits"
            ),
            "No loaded node has this instance type, and Slotwise has no list of instance types. Compare the type with `spec.limits`.",
        ),
        ScaleUpUncertainty::Removal => assume(
            "autoscaler",
            format!("Karpenter removes the other nodes of {group} once they are empty"),
            "The other nodes use up the NodePool's limits. A cluster admin can raise its `spec.limits`.",
        ),
    }
}

pub fn assumes_no_new_node(unknown: &UnknownGroup) -> Stated {
    match unknown {
        UnknownGroup::Undescribed(group) => assume(
            "autoscaler",
            format!("no autoscaler adds nodes to {}", title(group)),
            "More nodes of this group would make room. Load the NodePools or cluster-autoscaler's status, \
             or describe the group in the `nodeTemplates` setting.",
        ),
        UnknownGroup::NoNodeDescription(group) => assume(
            "autoscaler",
            format!(
                "no autoscaler adds a suitable node to {}, which has no working node to copy",
                title(group)
            ),
            "Describe the group's nodes in the `nodeTemplates` setting.",
        ),
        UnknownGroup::Unlikely(group, Unlikely::NoGpuType) => assume(
            "new-node",
            format!(
                "cluster-autoscaler does not know that the nodes of {} have GPUs",
                title(group)
            ),
            "The annotation `gpu-count` is ignored without `capacity.cluster-autoscaler.kubernetes.io/gpu-type`, unless the \
             infrastructure template reports GPUs itself. Ask a cluster admin to add that annotation.",
        ),
        UnknownGroup::Unlikely(group, Unlikely::GpuShares) => assume(
            "new-node",
            format!(
                "no NodeOverlay tells Karpenter that the nodes of {} share their GPUs",
                title(group)
            ),
            "Karpenter sizes a new node by its instance type's GPUs, and not by the shares that a running node offers.",
        ),
        UnknownGroup::Unlikely(group, Unlikely::Expendable) => assume(
            "autoscaler",
            format!(
                "cluster-autoscaler adds no node to {} for a pod whose priority is below {EXPENDABLE_CUTOFF}",
                title(group)
            ),
            "That is the default of `--expendable-pods-priority-cutoff`. Use a PriorityClass with a higher value.",
        ),
        UnknownGroup::Unlikely(group, Unlikely::Devices) => assume(
            "new-node",
            format!(
                "{} adds no nodes with the GPUs or other devices that the pod requests",
                title(group)
            ),
            "The group does not mention such devices, but Slotwise has no list of instance types. Describe its nodes in the `nodeTemplates` setting.",
        ),
        UnknownGroup::Unlikely(group, Unlikely::NoDaemons) => assume(
            "new-node",
            format!(
                "the DaemonSets that every node runs also tolerate the taints of {}",
                title(group)
            ),
            "The pod fits on a new node only without those DaemonSets' pods. Check their tolerations.",
        ),
        UnknownGroup::Unlikely(group, Unlikely::SmallType) => assume(
            "new-node",
            format!(
                "a new node of {} has at least 4 CPUs and 7Gi for each accelerator",
                title(group)
            ),
            "AWS has no smaller instance type, but another provider may. Ask a cluster admin to raise the NodePool's `spec.limits`.",
        ),
        UnknownGroup::Claims => assume(
            "new-node",
            "no autoscaler adds a node that can satisfy the pod's claims",
            "A node's devices and zone are known only once the node exists.",
        ),
        UnknownGroup::TooManyChoices => assume(
            "autoscaler",
            format!(
                "no NodePool adds a node for the pod, whose selectors allow more than the limit of {MAX_CHOICES} choices"
            ),
            "Shorten the pod's node affinity.",
        ),
        UnknownGroup::Unreadable(kind, name) => assume(
            "autoscaler",
            format!(
                "{} {}, which cannot be read, adds no node for the pod",
                kind.name(),
                quote(name)
            ),
            "Correct that object, and load it again.",
        ),
    }
}
