//! The GPUs of Determined's agents. An agent has nothing but slots, so none of its GPUs is stranded.

use super::{Gap, GpuStates, Portion, StateCause};
use crate::pools::SiteSnapshot;
use slotwise_frontends::platforms::DEFAULT_MANAGER;

pub fn add<'a>(site: SiteSnapshot<'a>, states: &mut GpuStates<'a>) {
    for (position, loaded_as, fleet) in site.fleets.iter() {
        let owner = site
            .pool_set
            .fleets
            .iter()
            .find(|(_, own)| *own == position);
        let manager = owner
            .map(|(name, _)| name.as_str())
            .or(loaded_as)
            .unwrap_or(DEFAULT_MANAGER);
        let mut is_usage_known = true;
        for agent in fleet.agents() {
            // The master also lists the nodes of a Kubernetes pool as agents.
            let is_node = site
                .clusters()
                .any(|(_, cluster)| cluster.has_node(&agent.name));
            if agent.device == "cpu" || agent.total == 0 || is_node {
                continue;
            }
            is_usage_known &= agent.usage_known;
            let model = if agent.model.is_empty() {
                "unlabelled"
            } else {
                &agent.model
            };
            *states.installed.entry((manager, model)).or_default() += agent.total as f64;
            let slots = agent.slots();
            let mut parts = vec![
                (slots.free, StateCause::Free),
                (slots.offline, StateCause::AgentDisabled),
            ];
            let mut unnamed = slots.used;
            for allocation in &agent.allocations {
                parts.push((
                    allocation.slots.min(unnamed),
                    StateCause::Task(&allocation.task),
                ));
                unnamed -= allocation.slots.min(unnamed);
            }
            parts.push((unnamed, StateCause::Task("")));
            for (gpus, cause) in parts.into_iter().filter(|(gpus, _)| *gpus > 0) {
                states.portions.push(Portion {
                    manager,
                    node: &agent.name,
                    model,
                    gpus: gpus as f64,
                    cause,
                });
            }
        }
        if !is_usage_known {
            states.gaps.push((manager, Gap::NoPods));
        }
    }
}
