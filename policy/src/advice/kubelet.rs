//! What a kubelet may hold against a pod that is bound to it, in words.

use super::Subject;
use crate::assumption::{Assumption, Bearing};
use crate::cluster::hardware::Sharing;
use crate::cluster::records::topology::NodeResourceTopology;
use crate::cluster::{Machine, Resource};
use crate::document::words::{self, quote};
use crate::document::{Code, Finding, Span};
use crate::placement::Placement;
use crate::scheduling::kubelet::{KubeletCause, OS_LABEL};
use crate::scheduling::{Candidate, Cause};

const ARCH_LABEL: &str = "kubernetes.io/arch";

/// Words that fit after "3 nodes: ".
pub fn describe(cause: KubeletCause, pod: &Candidate) -> String {
    match cause {
        KubeletCause::OtherSystem => format!("does not run {}", quote(&pod.os)),
        KubeletCause::SeveralShares => {
            "gives a container only one MPS share or time slice of a GPU".to_owned()
        }
        KubeletCause::SpansZones(index) => {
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

pub fn span_of(cause: KubeletCause, subject: Subject<'_>) -> Span {
    match cause {
        KubeletCause::OtherSystem => subject.spec().at("os.name").span,
        KubeletCause::SeveralShares => gpu_span(subject),
        KubeletCause::SpansZones(index) => subject.span_of(&Cause::Resource(index)),
    }
}

fn gpu_span(subject: Subject<'_>) -> Span {
    let index = subject
        .pod
        .needs
        .iter()
        .position(|(resource, _)| resource.is_gpu());
    index.map_or(subject.set.places.size, |index| {
        subject.span_of(&Cause::Resource(index))
    })
}

/// Why the pod set never runs. Its first sentence goes in the summary.
pub fn obstacle(cause: KubeletCause, subject: Subject<'_>) -> Finding {
    let help = match cause {
        KubeletCause::OtherSystem => "Ask an admin for nodes of that system.",
        KubeletCause::SeveralShares => "Ask for 1: more shares would not give more of the GPU.",
        KubeletCause::SpansZones(_) => {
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
        .refusing
        .iter()
        .filter(|group| placement.now.passed.is_empty() && group.is_meant_for_the_pod());
    let nodes = placement
        .now
        .passed
        .iter()
        .chain(meant.flat_map(|group| &group.nodes));
    let machines: Vec<&Machine> = nodes.filter_map(|index| cluster.machine(*index)).collect();
    let checks = [other_system, other_processor, several_slices, numa_policy];
    checks
        .iter()
        .filter_map(|check| check(subject, &machines))
        .collect()
}

/// How many of the machines have a label that not all of the cluster's nodes have.
fn unusual(subject: Subject<'_>, machines: &[&Machine], key: &str, value: &str) -> Option<String> {
    let in_cluster = subject.cluster.domains(key).nodes(value).len();
    if in_cluster == 0 || subject.pod.selects_by(key) {
        return None;
    }
    match machines
        .iter()
        .filter(|machine| machine.labels.value(key) == Some(value))
        .count()
    {
        0 => None,
        all if all == machines.len() => Some("every node that it can take".to_owned()),
        some => Some(format!("{} that it can take", words::count(some, "node"))),
    }
}

fn other_system(subject: Subject<'_>, machines: &[&Machine]) -> Option<Assumption> {
    if !subject.pod.os.is_empty() {
        return None;
    }
    let nodes = unusual(subject, machines, OS_LABEL, "windows")?;
    let condition = format!("its images run on Windows, the system of {nodes}");
    let assumption =
        Assumption::new("image-platform", Bearing::Stops, condition).at(subject.set.places.size);
    Some(
        assumption.help("The scheduler does not look at images. Select `kubernetes.io/os: linux`."),
    )
}

fn other_processor(subject: Subject<'_>, machines: &[&Machine]) -> Option<Assumption> {
    subject.cluster.domains(ARCH_LABEL).nodes("amd64").first()?;
    let nodes = unusual(subject, machines, ARCH_LABEL, "arm64")?;
    let condition = format!("its images run on arm64, the processor of {nodes}");
    let assumption =
        Assumption::new("image-platform", Bearing::Stops, condition).at(subject.set.places.size);
    Some(assumption.help("The scheduler does not look at images. Select `kubernetes.io/arch`."))
}

fn several_slices(subject: Subject<'_>, machines: &[&Machine]) -> Option<Assumption> {
    let is_sliced = |resource: &Resource, machine: &Machine| {
        matches!(
            machine.hardware.part_of_a_gpu(resource),
            Some(Sharing::TimeSlices { .. } | Sharing::Mps { .. })
        )
    };
    let mut several = subject
        .pod
        .widest
        .iter()
        .filter(|(resource, amount)| *amount > 1 && resource.is_gpu());
    several.find(|(resource, _)| machines.iter().any(|machine| is_sliced(resource, machine)))?;
    let condition = "the device plugin gives one container several time slices or MPS shares";
    let assumption = Assumption::new("node-setup", Bearing::Stops, condition).at(gpu_span(subject));
    Some(assumption.help(
        "It can be set to refuse that, and several are no more of a GPU than one. Ask for 1.",
    ))
}

/// Devices are aligned for any pod, and CPUs and memory for one whose requests are its limits.
fn numa_policy(subject: Subject<'_>, machines: &[&Machine]) -> Option<Assumption> {
    let (pod, catalog) = (&subject.pod.pod, subject.to.catalog);
    let is_fixed = |wanted| {
        pod.limits
            .iter()
            .any(|(resource, limit)| resource == wanted && pod.requests.get(&resource) == limit)
    };
    let is_aligned =
        !subject.pod.widest.is_empty() || (is_fixed(Resource::CPU) && is_fixed(Resource::MEMORY));
    if !is_aligned || !catalog.knows::<NodeResourceTopology>() {
        return None;
    }
    let topologies = machines.iter().filter_map(|machine| {
        catalog
            .get::<NodeResourceTopology>("", &machine.name)
            .found()
    });
    let strict = topologies
        .filter(|topology| topology.alignment().is_some())
        .count();
    let condition = format!(
        "its requests can be aligned under the NUMA policy of {}",
        words::count(strict, "node")
    );
    let assumption =
        Assumption::new("numa-policy", Bearing::Stops, condition).at(gpu_span(subject));
    (strict > 0).then(|| {
        assumption.help(
            "The scheduler does not check this, and the kubelet fails a pod that it cannot align.",
        )
    })
}
