//! Pods without GPUs on GPU nodes, and what `preferCpuNodes` would do about them.

use super::SiteSnapshot;
use slotwise_api::{CpuPlacement, CpuPreference, Rules};
use slotwise_cluster::{Node, NodeUsage, Pod, PodLifetime};
use slotwise_engine::placement::Diagnosis;
use slotwise_engine::scheduling::{ClusterView, Filters, PodInfo, node_affinity};
use slotwise_frontends::admission::plugins;
use slotwise_frontends::admission::plugins::cpu_preference;

/// Whether a pod on a GPU node needs no GPU, and could run elsewhere.
pub fn has_drifted(pod: &Pod) -> bool {
    pod.lifetime == PodLifetime::Temporary && !pod.requests.has_gpu()
}

/// The GPUs of a node that would be free if its pods without GPUs were elsewhere.
pub fn stranded_on(
    site: SiteSnapshot<'_>,
    manager: &str,
    index: usize,
    node: &Node,
    usage: &NodeUsage,
) -> i64 {
    let has_idle_gpus = usage.requested.gpus() < node.allocatable.gpus();
    if !has_idle_gpus || !usage.pods.iter().any(|pod| has_drifted(pod)) {
        return 0;
    }
    let without = usage.with_only(|pod| !has_drifted(pod));
    let mut most = 0;
    for counts in site
        .pools_of(manager)
        .filter_map(|pool| pool.counts.as_ref())
    {
        let has_stranded = counts
            .member(index)
            .is_some_and(|member| member.slots.stranded > 0);
        if has_stranded && counts.slot.resource.is_gpu() {
            let gain =
                counts.free_under(index, node, &without) - counts.free_under(index, node, usage);
            most = most.max(gain);
        }
    }
    most
}

/// Where a task without GPUs goes in a pool, without the preference and with it.
pub fn cpu_placement(
    site: SiteSnapshot<'_>,
    index: usize,
    preference: &CpuPreference,
) -> Option<CpuPlacement> {
    let pool = site.pool_set.pools.get(index)?;
    let view = ClusterView::now(site.cluster_of(&pool.definition.manager)?);
    let (platform, position) = site.pool_set.platform_of(index)?;
    let destination = site.destination(&pool.definition.manager);
    let before = plugins::pod_info(platform.pod(position, 0, site.settings)?, destination)?;
    // Where slots are GPUs, the YAML to paste starts from what stock Determined gives such a task.
    let mut as_pasted = site.settings.clone();
    if pool
        .counts
        .as_ref()
        .is_some_and(|it| it.slot.resource.is_gpu())
    {
        as_pasted.rules = Rules::Determined038;
    }
    let mut template = platform.pod(position, 0, &as_pasted)?;
    cpu_preference::add_to(preference, &mut template.pod);
    let after = plugins::pod_info(template, destination)?;

    // The nodes that take the pod, and how many of the preferred ones have GPUs.
    let choices = |pod: &PodInfo| {
        let everywhere = view.cluster().indexes().iter().copied();
        let open = Diagnosis::new(pod, &Filters::new(pod, &view), &view, everywhere).passed;
        let best = node_affinity::best(&pod.constraints, &open, view.cluster());
        let with_gpus = view
            .among(best)
            .filter(|(_, node, _)| node.allocatable.has_gpu());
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
