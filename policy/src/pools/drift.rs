//! Pods without GPUs on GPU nodes, and what `preferCpuNodes` would do about them.

use super::Census;
use crate::admission::gates::{self, cpu_preference};
use crate::cluster::Tenure;
use crate::cluster::{Load, Machine, Pod};
use crate::placement::Trial;
use crate::scheduling::{Candidate, Fit, View, node_affinity};
use slotwise_api::{CpuPlacement, CpuPreference, Rules};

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
    let platform = census.layout.config.platform()?;
    let to = census.destination(&pool.definition.manager);
    let before = gates::candidate(platform.pod(index, 0, census.settings)?, to)?;
    // Where slots are GPUs, the YAML to paste starts from what stock Determined gives such a task.
    let mut as_pasted = census.settings.clone();
    if pool
        .tally
        .as_ref()
        .is_some_and(|it| it.slot.resource.is_gpu())
    {
        as_pasted.rules = Rules::Determined038;
    }
    let mut template = platform.pod(index, 0, &as_pasted)?;
    cpu_preference::add_to(preference, &mut template.pod);
    let after = gates::candidate(template, to)?;

    // The nodes that are open to it, and how many of the preferred ones have GPUs.
    let choices = |pod: &Candidate| {
        let everywhere = view.cluster().indexes().iter().copied();
        let open = Trial::new(pod, &Fit::new(pod, &view), &view, everywhere).passed;
        let machines = view
            .among(open.iter().copied())
            .map(|(_, machine, _)| machine);
        let best = node_affinity::best(&pod.constraints, machines);
        let with_gpus = best.iter().filter(|machine| machine.allocatable.has_gpu());
        (open.len(), with_gpus.count())
    };
    let (nodes, gpu_nodes_before) = choices(&before);
    Some(CpuPlacement {
        label: pool.label.clone(),
        nodes,
        gpu_nodes_before,
        gpu_nodes_after: choices(&after).1,
    })
}
