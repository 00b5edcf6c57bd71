//! The `Platform` trait for a Determined master: its pools, each with the pod for one slot.

use super::master::{Master, Pool};
use super::pod::TaskOverrides;
use super::stock_count::StockCount;
use crate::admission;
use crate::platforms::{
    AgentManager, FleetOf, Patch, Platform, PoolDefinition, TaskRunner, Uncountable,
    invalidates_pod,
};
use crate::submission::Template;
use slotwise_api::{CpuPreference, Settings};

use slotwise_document::{Findings, Source, Span, YamlNode};
use slotwise_engine::counts::Slot;

impl Platform for Master {
    fn managers(&self) -> Vec<String> {
        self.managers
            .iter()
            .filter(|manager| manager.is_kubernetes())
            .map(|manager| manager.name.clone())
            .collect()
    }

    fn pools(&self, settings: &Settings) -> Vec<PoolDefinition> {
        let define = |pool: &Pool| {
            let own = pool.node.get("task_container_defaults");
            PoolDefinition {
                manager: pool.manager.name.clone(),
                name: pool.name.clone(),
                description: pool.node.get("description").text().to_owned(),
                span: pool.node.get("pool_name").span,
                pod: self.one_slot_pod(pool, settings),
                agents: self.agent_rules(pool),
                max_slots_per_pod: self.max_slots_per_pod(pool),
                auxiliary: !pool.is_default(true)
                    && !pool.manager.has_cpu_slots()
                    && (pool.is_default(false)
                        || (own.has("cpu_pod_spec") && !own.has("gpu_pod_spec"))),
            }
        };
        self.pools.iter().map(define).collect()
    }

    fn pod(&self, pool: usize, slots: i64, settings: &Settings) -> Option<Template> {
        self.build(
            self.pools.get(pool)?,
            slots,
            TaskOverrides::NONE,
            settings.follows_stock_determined(),
        )
    }

    fn prefer_cpu(&self, preference: &CpuPreference, _: &Source, settings: &Settings) -> Patch {
        self.cpu_preference_patch(preference, settings.follows_stock_determined())
    }

    fn shareable(&self) -> String {
        self.shareable_config()
    }

    fn task_runner(&self) -> Option<&dyn TaskRunner> {
        Some(self)
    }

    fn stock_slot_count(&self, pool: usize) -> Option<StockCount> {
        StockCount::new(self, self.pools.get(pool)?)
    }

    fn required_namespace(&self, manager: &str) -> Option<&YamlNode> {
        let manager = self.managers.iter().find(|known| known.name == manager)?;
        let namespace = manager.node.get("default_namespace");
        (!["", "default"].contains(&namespace.text())).then_some(namespace)
    }

    fn agent_managers(&self) -> Vec<AgentManager<'_>> {
        let mut found = Vec::new();
        for manager in &self.managers {
            if manager.is_kubernetes() {
                continue;
            }
            let pools = self
                .configured_pools()
                .filter(|pool| pool.manager.name == manager.name);
            found.push(AgentManager {
                name: &manager.name,
                pools: pools.map(|pool| pool.name.as_str()).collect(),
                finds_partitions: manager.is_hpc(),
            });
        }
        found
    }

    fn listed_pools(&self) -> Vec<&str> {
        self.configured_pools()
            .map(|pool| pool.name.as_str())
            .collect()
    }

    fn add_partitions(&mut self, fleet_of: FleetOf<'_, '_>) -> bool {
        let found = self.find_partitions(fleet_of);
        let known = self.managers.iter().map(|manager| &manager.partitions);
        if known.eq(&found) {
            return false;
        }
        self.set_partitions(found);
        true
    }
}

impl Master {
    fn one_slot_pod(
        &self,
        pool: &Pool,
        settings: &Settings,
    ) -> Result<(Template, Slot), Uncountable> {
        let slot = pool.manager.slot()?;
        let template = self
            .build(
                pool,
                1,
                TaskOverrides::NONE,
                settings.follows_stock_determined(),
            )
            .unwrap_or_default();
        let mut findings = self.findings_in(
            self.default_spec(pool, 1, settings.follows_stock_determined())
                .1,
        );
        if self.validated_under != Some(settings.rules) {
            admission::check(&template.pod, "Pod", &mut findings);
        }

        match findings.iter().find(|finding| invalidates_pod(finding)) {
            Some(error) => Err(Uncountable::InvalidSpec(error.message.clone())),
            None => Ok((template, slot)),
        }
    }

    /// The findings from reading the config that lie inside this pod spec.
    pub(super) fn findings_in(&self, spec: &YamlNode) -> Findings {
        let mut spans = vec![spec.span];
        add_aliased_spans(spec, &mut spans);
        spans.retain(|span| span.is_written());
        let mut inside = Findings::default();
        for finding in self.findings.iter() {
            if spans.iter().any(|span| span.contains(finding.span)) {
                inside.add(finding.clone());
            }
        }
        inside
    }
}

/// Adds the spans of the values below `node` that a YAML alias brought in from elsewhere.
fn add_aliased_spans(node: &YamlNode, spans: &mut Vec<Span>) {
    let values = node.entries().iter().map(|entry| &entry.value);
    for child in values.chain(node.items()) {
        if !node.span.contains(child.span) {
            spans.push(child.span);
        }
        add_aliased_spans(child, spans);
    }
}
