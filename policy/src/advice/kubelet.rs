//! What a kubelet may hold against a pod that is bound to it, in words.

use super::Subject;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::records::topology::NodeResourceTopology;
use slotwise_cluster::{Node, Resource};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Span, words};
use slotwise_engine::placement::Placement;
use slotwise_engine::scheduling::kubelet::{KubeletRejection, OS_LABEL};
use slotwise_engine::scheduling::{PodInfo, Rejection};
use slotwise_frontends::assumption::{Assumption, Impact};

const ARCH_LABEL: &str = "kubernetes.io/arch";

/// Words that fit after "3 nodes: ".
pub fn describe(cause: KubeletRejection, pod: &PodInfo) -> String {
    match cause {
        KubeletRejection::OtherSystem => format!("does not run {}", quote(&pod.os)),
        KubeletRejection::SeveralShares => {
            "gives a container only one MPS share or time slice of a GPU".to_owned()
        }
        KubeletRejection::SpansZones(index) => {
            let name = pod
                .needs
                .get(index)
                .map_or("", |(resource, _)| resource.name());
            format!(
                "must find its {} in one NUMA zone, and none has so many",
                quote(name)
            )
        }
    }
}

pub fn span_of(cause: KubeletRejection, subject: Subject<'_>) -> Span {
    match cause {
        KubeletRejection::OtherSystem => subject.spec().at("os.name").span,
        KubeletRejection::SeveralShares => gpu_span(subject),
        KubeletRejection::SpansZones(index) => subject.span_of(&Rejection::Resource(index)),
    }
}

fn gpu_span(subject: Subject<'_>) -> Span {
    let index = subject
        .pod
        .needs
        .iter()
        .position(|(resource, _)| resource.is_gpu());
    index.map_or(subject.set.places.size, |index| {
        subject.span_of(&Rejection::Resource(index))
    })
}

/// Why the pod set never runs. Its first sentence goes in the summary.
pub fn obstacle(cause: KubeletRejection, subject: Subject<'_>) -> Finding {
    let help = match cause {
        KubeletRejection::OtherSystem => "Ask an admin for nodes of that system.",
        KubeletRejection::SeveralShares => "Ask for 1: more shares would not give more of the GPU.",
        KubeletRejection::SpansZones(_) => {
            "Ask for fewer, or ask an admin to change the kubelet's topology policy."
        }
    };
    let message = format!(
        "Each node that it may use would fail it, since the node {}.",
        describe(cause, subject.pod)
    );
    Code::NodeRejects
        .at(span_of(cause, subject), message)
        .help(help)
}

pub fn assumptions(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Assumption> {
    let cluster = subject.cluster;
    // A pod that waits may end up on any node that is meant for it.
    let meant = placement
        .now
        .rejected
        .iter()
        .filter(|group| placement.now.passed.is_empty() && group.matches_the_pod());
    let nodes = placement
        .now
        .passed
        .iter()
        .chain(meant.flat_map(|group| &group.nodes));
    let nodes: Vec<&Node> = nodes.filter_map(|index| cluster.node(*index)).collect();
    let checks = [other_system, other_processor, several_slices, numa_policy];
    checks
        .iter()
        .filter_map(|check| check(subject, &nodes))
        .collect()
}

/// How many of the machines have a label that not all of the cluster's nodes have.
fn unusual(subject: Subject<'_>, nodes: &[&Node], key: &str, value: &str) -> Option<String> {
    let in_cluster = subject.cluster.domains(key).nodes(value).len();
    if in_cluster == 0 || subject.pod.selects_by(key) {
        return None;
    }
    match nodes
        .iter()
        .filter(|node| node.labels.value(key) == Some(value))
        .count()
    {
        0 => None,
        all if all == nodes.len() => Some("every node that it can take".to_owned()),
        some => Some(format!("{} that it can take", words::count(some, "node"))),
    }
}

fn other_system(subject: Subject<'_>, nodes: &[&Node]) -> Option<Assumption> {
    if !subject.pod.os.is_empty() {
        return None;
    }
    let nodes = unusual(subject, nodes, OS_LABEL, "windows")?;
    let condition = format!("its images run on Windows, the system of {nodes}");
    let assumption = Assumption::new("image-platform", Impact::MayNotStart, condition)
        .at(subject.set.places.size);
    Some(
        assumption.help("The scheduler does not look at images. Select `kubernetes.io/os: linux`."),
    )
}

fn other_processor(subject: Subject<'_>, nodes: &[&Node]) -> Option<Assumption> {
    subject.cluster.domains(ARCH_LABEL).nodes("amd64").first()?;
    let nodes = unusual(subject, nodes, ARCH_LABEL, "arm64")?;
    let condition = format!("its images run on arm64, the processor of {nodes}");
    let assumption = Assumption::new("image-platform", Impact::MayNotStart, condition)
        .at(subject.set.places.size);
    Some(assumption.help("The scheduler does not look at images. Select `kubernetes.io/arch`."))
}

fn several_slices(subject: Subject<'_>, nodes: &[&Node]) -> Option<Assumption> {
    let is_sliced = |resource: &Resource, node: &Node| {
        matches!(
            node.hardware.part_of_a_gpu(resource),
            Some(Sharing::TimeSlices { .. } | Sharing::Mps { .. })
        )
    };
    let mut several = subject
        .pod
        .widest
        .iter()
        .filter(|(resource, amount)| *amount > 1 && resource.is_gpu());
    several.find(|(resource, _)| nodes.iter().any(|node| is_sliced(resource, node)))?;
    let condition = "the device plugin gives one container several time slices or MPS shares";
    let assumption =
        Assumption::new("node-setup", Impact::MayNotStart, condition).at(gpu_span(subject));
    Some(assumption.help(
        "It can be set to refuse that, and several are no more of a GPU than one. Ask for 1.",
    ))
}

/// Devices are aligned for any pod, and CPUs and memory for one whose requests are its limits.
fn numa_policy(subject: Subject<'_>, nodes: &[&Node]) -> Option<Assumption> {
    let (pod, lister) = (&subject.pod.pod, subject.destination.lister);
    let is_fixed = |wanted| {
        pod.limits
            .iter()
            .any(|(resource, limit)| resource == wanted && pod.requests.get(&resource) == limit)
    };
    let is_aligned =
        !subject.pod.widest.is_empty() || (is_fixed(Resource::CPU) && is_fixed(Resource::MEMORY));
    if !is_aligned || !lister.knows::<NodeResourceTopology>() {
        return None;
    }
    let topologies = nodes
        .iter()
        .filter_map(|node| lister.get::<NodeResourceTopology>("", &node.name).found());
    let strict = topologies
        .filter(|topology| topology.alignment().is_some())
        .count();
    let condition = format!(
        "its requests can be aligned under the NUMA policy of {}",
        words::count(strict, "node")
    );
    let assumption =
        Assumption::new("numa-policy", Impact::MayNotStart, condition).at(gpu_span(subject));
    (strict > 0).then(|| {
        assumption.help(
            "The scheduler does not check this, and the kubelet fails a pod that it cannot align.",
        )
    })
}
