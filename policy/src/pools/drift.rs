//! Pods without GPUs on GPU nodes, and what `preferCpuNodes` would do about them.

use super::Census;
use crate::admission::gates::{self, cpu_preference};
use crate::cluster::Tenure;
use crate::cluster::{Load, Machine, Pod};
use crate::placement::Trial;
use crate::scheduling::{Candidate, Fit, View, node_affinity};
use slotwise_api::{CpuPlacement, CpuPreference};

/// Of a pod on a GPU node.
pub fn has_drifted(pod: &Pod) -> bool {
    pod.tenure == Tenure::Passing && !pod.requests.has_gpu()
}

/// The GPUs of a node that would be free if its pods without GPUs were elsewhere.
pub fn stranded_on(
    census: Census<'_>,
    manager: &str,
    index: usize,
    machine: &Machine,
    load: &Load,
) -> i64 {
    let has_idle_gpus = load.requested.gpus() < machine.allocatable.gpus();
    if !has_idle_gpus || !load.pods.iter().any(|pod| has_drifted(pod)) {
        return 0;
    }
    let without = load.with_only(|pod| !has_drifted(pod));
    let mut most = 0;
    for tally in census
        .pools_of(manager)
        .filter_map(|pool| pool.tally.as_ref())
    {
        let has_stranded = tally
            .member(index)
            .is_some_and(|member| member.slots.stranded > 0);
        if has_stranded && tally.slot.resource.is_gpu() {
            let gain =
                tally.free_under(index, machine, &without) - tally.free_under(index, machine, load);
            most = most.max(gain);
        }
    }
    most
}

/// Where a task without GPUs goes in a pool, without the preference and with it.
pub fn cpu_placement(
    census: Census<'_>,
    index: usize,
    preference: &CpuPreference,
) -> Option<CpuPlacement> {
    let pool = census.layout.pools.get(index)?;
    let view = View::now(census.cluster_of(&pool.definition.manager)?);
    let mut template = census
        .layout
        .config
        .platform()?
        .pod(index, 0, census.settings)?;
    let to = census.destination(&pool.definition.manager);
    let before = gates::candidate(template.clone(), to)?;
    cpu_preference::add_to(preference, &mut template.pod);
    let after = gates::candidate(template, to)?;

    let everywhere = view.cluster().indexes().iter().copied();
    let open = Trial::new(&before, &Fit::new(&before, &view), &view, everywhere).passed;
    let gpu_nodes = |pod: &Candidate| {
        let machines = view
            .among(open.iter().copied())
            .map(|(_, machine, _)| machine);
        let best = node_affinity::best(&pod.constraints, machines);
        best.iter()
            .filter(|machine| machine.allocatable.has_gpu())
            .count()
    };
    Some(CpuPlacement {
        label: pool.label.clone(),
        nodes: open.len(),
        gpu_nodes_before: gpu_nodes(&before),
        gpu_nodes_after: gpu_nodes(&after),
    })
}
