//! A master's pools, each with its one-slot pod.

use super::Task;
use super::master::{Master, Pool};
use super::pod::Asked;
use super::stock_count::StockCount;
use crate::admission;
use crate::platforms::{
    AgentManager, FleetOf, Patch, Platform, PoolDefinition, TaskRunner, Uncountable,
};
use crate::submission::{PodSet, Submission, Template};
use slotwise_api::{CpuPreference, Settings};
use slotwise_cluster::replies::Database;
use slotwise_document::{Change, Code, Finding, Findings, Source, Span, YamlNode};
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
            let is_default =
                |with_slots| pool.manager.default_pool(with_slots).1 == Some(&pool.name);
            let own = pool.node.get("task_container_defaults");
            PoolDefinition {
                manager: pool.manager.name.clone(),
                name: pool.name.clone(),
                description: pool.node.get("description").text().to_owned(),
                span: pool.node.get("pool_name").span,
                pod: self.one_slot_pod(pool, settings),
                agents: self.agent_rules(pool),
                max_slots_per_pod: self.max_slots_per_pod(pool),
                auxiliary: !is_default(true)
                    && !pool.manager.has_cpu_slots()
                    && (is_default(false) || (own.has("cpu_pod_spec") && !own.has("gpu_pod_spec"))),
            }
        };
        self.pools.iter().map(define).collect()
    }

    fn pod(&self, pool: usize, slots: i64, settings: &Settings) -> Option<Template> {
        self.build(
            self.pools.get(pool)?,
            slots,
            Asked::NOTHING,
            settings.is_stock(),
        )
    }

    fn prefer_cpu(&self, preference: &CpuPreference, _: &Source, settings: &Settings) -> Patch {
        self.patch(preference, settings.is_stock())
    }

    fn shareable(&self) -> String {
        self.shared()
    }

    fn task_runner(&self) -> Option<&dyn TaskRunner> {
        Some(self)
    }

    fn own_count(&self, pool: usize) -> Option<StockCount> {
        self.stock_count(pool)
    }

    fn required_namespace(&self, manager: &str) -> Option<&YamlNode> {
        let name = self.default_namespace(manager);
        (!["", "default"].contains(&name.text())).then_some(name)
    }

    fn agent_managers(&self) -> Vec<AgentManager<'_>> {
        let others = self.managers.iter().filter(|each| !each.is_kubernetes());
        others.map(|manager| self.agent_manager(manager)).collect()
    }

    fn listed_pools(&self) -> Vec<&str> {
        self.configured_pools().map(|(_, pool)| pool).collect()
    }

    fn add_partitions(&mut self, fleet_of: FleetOf<'_, '_>) -> bool {
        self.adopt(fleet_of)
    }
}

impl TaskRunner for Master {
    fn submit(&self, task: &Task, database: &Database, findings: &mut Findings) -> Submission {
        task.submit(Some(self), database, findings)
    }

    fn pods_in(&self, task: &Task, pool: usize, database: &Database) -> Option<PodSet> {
        task.pods_in(self, pool, database)
    }

    fn reroute(&self, task: &Task, pool: usize) -> Vec<Change> {
        self.reroute(&task.config, pool)
    }

    fn checkpoint_gc(&self, task: &Task, pool: usize) -> Option<(usize, Template)> {
        task.checkpoint_gc(self, pool)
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
            .build(pool, 1, Asked::NOTHING, settings.is_stock())
            .unwrap_or_default();
        let mut findings = self.findings_in(self.spec(pool, 1, settings.is_stock()).1);
        if self.sound_under != Some(settings.rules) {
            admission::check(&template.pod, "Pod", &mut findings);
        }
        let spoils = |finding: &&Finding| finding.is_error() && finding.code != Code::DuplicateKey;
        match findings.iter().find(spoils) {
            Some(error) => Err(Uncountable::InvalidSpec(error.message.clone())),
            None => Ok((template, slot)),
        }
    }

    /// What reading the config found inside this spec.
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

/// The parts of a tree that an alias brought in from elsewhere.
fn add_aliased_spans(node: &YamlNode, spans: &mut Vec<Span>) {
    for child in node
        .entries()
        .iter()
        .map(|entry| &entry.value)
        .chain(node.items())
    {
        if !node.span.contains(child.span) {
            spans.push(child.span);
        }
        add_aliased_spans(child, spans);
    }
}
