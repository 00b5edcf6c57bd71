//! What an autoscaler could add, or why it could not, in words.

use super::{Subject, causes};
use crate::pools::{CountedPool, SiteSnapshot, faults};
use slotwise_cluster::records::scaling::NodePool;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, words};
use slotwise_engine::placement::scale_up::{
    Addition, GroupName, Growth, Limit, MAX_CHOICES, Source, Uncertainty, Unknown,
};
use slotwise_engine::placement::{Outcome, Placement};
use slotwise_frontends::assumption::{Assumption, Impact};

/// How many groups that refuse a pod each get a finding.
const EXPLAINED_GROUPS: usize = 3;

const DESCRIBE_IT: &str = "Describe its nodes in the `nodeTemplates` setting.";

fn title(group: &GroupName) -> String {
    let kind = match group.source {
        Source::NodePool => "NodePool",
        Source::MachineSet => "MachineSet",
        Source::MachineDeployment => "MachineDeployment",
        Source::Status | Source::Template | Source::Label => "node group",
    };
    format!("{kind} {}", quote(&group.name))
}

/// Words that fit after "It waits: ".
pub fn clause(growth: &Growth) -> String {
    let adds = |addition: &Addition| {
        let nodes = match addition.nodes {
            Some(count) => words::count(count as usize, "node"),
            None => "nodes".to_owned(),
        };
        let when = match addition.doubts.contains(&Uncertainty::Removal) {
            true => ", once its limits leave room",
            false => "",
        };
        format!(
            "the {} can scale up by adding {nodes}{when}",
            title(&addition.group)
        )
    };
    let clauses: Vec<String> = growth.additions().iter().map(adds).collect();
    clauses.join(", and ")
}

/// The limits that keep a pod set from getting new nodes.
pub fn limits(subject: Subject<'_>, growth: &Growth) -> Vec<Finding> {
    let finding = |(group, limit): &(GroupName, Limit)| {
        let standing = match &limit.resource {
            None => format!(
                "{}, and it has {}",
                words::count(limit.most as usize, "node"),
                limit.used
            ),
            Some(resource) => format!(
                "{} of {}, and it has {}",
                resource.quantity(limit.most),
                quote(resource.name()),
                resource.rounded(limit.used)
            ),
        };
        let message = format!(
            "The {} cannot add enough nodes for it: its limit is {standing}.",
            title(group)
        );
        let help = match group.source {
            Source::NodePool => "A cluster admin can raise its `spec.limits`.",
            Source::MachineSet => {
                "A cluster admin can raise `maxReplicas` in its MachineAutoscaler."
            }
            Source::MachineDeployment => "A cluster admin can raise its max-size annotation.",
            Source::Status | Source::Label => {
                "An admin of the cloud account can raise the group's maximum size."
            }
            Source::Template => {
                "An admin can raise the group's maximum size, and then `maxNodes` in `nodeTemplates`."
            }
        };
        Code::CannotScale
            .at(subject.set.places.size, message)
            .help(help)
    };
    growth.reached().iter().map(finding).collect()
}

/// For a pod set that never runs: why no new node would help.
pub fn refusals(subject: Subject<'_>, growth: &Growth) -> Vec<Finding> {
    let refusals = growth.refusals(subject.pod);
    let mut found = Vec::new();
    for (group, causes) in refusals.iter().take(EXPLAINED_GROUPS) {
        let reasons: Vec<String> = causes
            .iter()
            .map(|cause| causes::describe(cause, subject.pod))
            .collect();
        let message = format!(
            "A new node of the {} would not take it: {}.",
            title(group),
            reasons.join("; ")
        );
        let span = causes.first().map(|cause| subject.span_of(cause));
        let size = subject.set.places.size;
        found.push(
            Code::CannotScale
                .at(span.map_or(size, |span| span.or(size)), message)
                .help("An autoscaler goes by the labels, taints and resources that the group declares. A cluster admin can change those."),
        );
    }
    if refusals.len() > EXPLAINED_GROUPS {
        let others = refusals.iter().skip(EXPLAINED_GROUPS);
        let names = words::list_of(others.map(|(group, _)| &group.name), "or");
        let message = format!("Nor would a new node of {names} take it.");
        let finding = Code::CannotScale.at(subject.set.places.size, message);
        found.push(finding.help("The groups above come closest."));
    }
    found
}

pub fn assumptions(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Assumption> {
    let growth = &placement.growth;
    let counts_on_growth = match placement.outcome {
        Outcome::NeedsNewNodes => true,
        Outcome::Waits { .. } => {
            placement.capacity.total().saturating_add(growth.pods()) >= subject.set.count
        }
        Outcome::Never(_) => false,
        _ => return Vec::new(),
    };
    let found: Vec<Assumption> = if counts_on_growth {
        let additions = growth.additions().iter();
        additions
            .flat_map(|it| it.doubts.iter().map(|doubt| doubted(&it.group, doubt)))
            .collect()
    } else {
        growth.unknowns.iter().map(discounted).collect()
    };
    let located = |assumption: Assumption| assumption.at(subject.set.places.size);
    found.into_iter().map(located).collect()
}

fn doubted(group: &GroupName, doubt: &Uncertainty) -> Assumption {
    let group = title(group);
    let (code, condition, help) = match doubt {
        Uncertainty::Size(resources) => (
            "new-node",
            format!(
                "a new node of the {group} has enough {}",
                words::list_of(resources.iter().map(|it| it.name()), "and")
            ),
            "Slotwise has no catalogue of instance types, and no node shows this one. The `nodeTemplates` setting can describe it.",
        ),
        Uncertainty::Label(key, value) => (
            "new-node",
            format!(
                "the {group} can get a node with {}",
                causes::label(key, value)
            ),
            "No node has that label, and the group does not list it. Check its spelling.",
        ),
        Uncertainty::Variety(key, least) => (
            "new-node",
            format!(
                "the {group} has {least} values of {} that suit it",
                words::quote(key)
            ),
            "Its `minValues` asks for that, and Slotwise has no catalogue of instance types.",
        ),
        Uncertainty::Failing => (
            "autoscaler",
            format!("the {group} recovers from the failure that it reports"),
            "Its autoscaler adds no node until then. Its status says what failed.",
        ),
        Uncertainty::Plugin => (
            "extended-resource-toleration",
            "the API server runs ExtendedResourceToleration".to_owned(),
            "Tolerate the new node's taint in the pod spec, or set `extendedResourceToleration`.",
        ),
        Uncertainty::Order => (
            "order",
            "its pods' spread and affinity let them use the new nodes".to_owned(),
            "They were not tried on those nodes one by one.",
        ),
        Uncertainty::Shared => (
            "autoscaler",
            format!("the limits of the {group} leave room for all of its pods together"),
            "Each set of pods was held to those limits on its own.",
        ),
        Uncertainty::Removal => (
            "autoscaler",
            format!("Karpenter removes the other nodes of the {group} once they are empty"),
            "They use up its limits. A cluster admin can raise its `spec.limits`.",
        ),
    };
    Assumption::new(code, Impact::MayNotStart, condition).help(help)
}

fn discounted(unknown: &Unknown) -> Assumption {
    let (code, condition, help) = match unknown {
        Unknown::Undescribed(group) => (
            "autoscaler",
            format!("no autoscaler adds nodes to the {}", title(group)),
            "More such nodes would make room. Load the NodePools or cluster-autoscaler's status, \
             or describe the group in the `nodeTemplates` setting.",
        ),
        Unknown::Shapeless(group) => (
            "autoscaler",
            format!(
                "no autoscaler adds a node that takes it to the {}, of which no node is loaded",
                title(group)
            ),
            DESCRIBE_IT,
        ),
        Unknown::Devices(group) => (
            "new-node",
            format!(
                "the {} adds no nodes with the GPUs or other devices that it asks for",
                title(group)
            ),
            "The group shows no sign of them, but Slotwise has no catalogue of instance types. The `nodeTemplates` setting can describe its nodes.",
        ),
        Unknown::Claims(group) => (
            "new-node",
            format!("no new node of the {} can meet its claims", title(group)),
            "A node's devices and zone are known only once it is there.",
        ),
        Unknown::TooManyChoices => (
            "autoscaler",
            format!(
                "no NodePool adds a node for it, since its selectors are past the limit of {MAX_CHOICES} choices"
            ),
            "Shorten its node affinity.",
        ),
        Unknown::Unreadable(kind, name) => (
            "autoscaler",
            format!(
                "the {} {}, which cannot be read, adds no node for it",
                kind.name(),
                quote(name)
            ),
            "Correct that object, and load it again.",
        ),
    };
    let impact = match unknown {
        Unknown::TooManyChoices => Impact::OutcomeUnknown,
        _ => Impact::MayStartSooner,
    };
    Assumption::new(code, impact, condition).help(help)
}

/// What could be added to a pool that has no nodes, in a sentence.
pub fn of_pool(site: SiteSnapshot<'_>, pool: CountedPool<'_>) -> Option<String> {
    let Addition { group, doubts, .. } = faults::growth(site, pool)?;
    let conditions = doubts.iter().map(|doubt| doubted(&group, doubt).condition);
    let proviso = match Vec::from_iter(conditions).join(", and ") {
        none if none.is_empty() => none,
        some => format!(", if {some}"),
    };
    Some(format!(
        "It has no nodes now. The {} can scale up and add some{proviso}.",
        title(&group)
    ))
}

/// The GPU Operator sets this label on a running node, and only some versions of Karpenter foresee that.
pub fn foresees_gpu_label(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Assumption> {
    const LABEL: &str = "nvidia.com/gpu.present";
    let has_node_pools = subject
        .destination
        .lister
        .all::<NodePool>()
        .next()
        .is_some();
    if !has_node_pools || placement.growth.pods() > 0 || !subject.pod.selects_by(LABEL) {
        return Vec::new();
    }
    let condition = format!("Karpenter does not know which new nodes get the label `{LABEL}`");
    let assumption = Assumption::new("autoscaler", Impact::MayStartSooner, condition);
    vec![
        assumption
            .at(subject.set.places.size)
            .help("Put the label in the NodePool's template."),
    ]
}
