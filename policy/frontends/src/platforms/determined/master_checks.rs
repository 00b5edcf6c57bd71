//! The checks of managers and pools that a field table cannot express.
//!
//! Follows `master/internal/config/resource_manager_config.go`, and `Validate` in
//! `master/pkg/model/task_container_defaults.go`.

use super::master::{Manager, Master, Pool};
use super::pod::TaskOverrides;
use super::{pod, pod_checks};
use crate::admission;
use slotwise_api::Settings;
use slotwise_document::{Change, Code, Findings, NULL, words};

impl Master {
    pub(super) fn check(&self, settings: &Settings, findings: &mut Findings) {
        self.check_startup(findings);
        for manager in &self.managers {
            self.check_default_pools(manager, findings);
            if manager.is_kubernetes() {
                self.check_cpu_slots(manager, findings);
            }
        }
        let levels = self.pools.iter().map(|pool| &pool.node).chain([&self.root]);
        for defaults in levels.map(|level| level.get("task_container_defaults")) {
            for key in ["cpu_pod_spec", "gpu_pod_spec", "checkpoint_gc_pod_spec"] {
                pod_checks::check_forbidden(defaults.get(key), false, findings);
            }
            if defaults.has("checkpoint_gc_pod_spec") {
                let spec = defaults.get("checkpoint_gc_pod_spec");
                let gc_pod = pod::assemble(spec, &NULL, "image".into(), None, false);
                admission::check(&gc_pod, "Pod", findings);
            }
        }
        for pool in &self.pools {
            self.check_network(pool, findings);
            // The master starts, and refuses only the pool's tasks.
            if let Some(finding) = self.unmergeable_image(pool, false) {
                findings.add(finding);
            }
            let Ok(slot) = pool.manager.slot() else {
                continue;
            };
            let default = |slots| {
                self.default_spec(pool, slots, settings.follows_stock_determined())
                    .1
            };
            let has_one_spec = std::ptr::eq(default(1), default(0));
            let sizes: &[i64] = if has_one_spec { &[1] } else { &[1, 0] };
            for &slots in sizes {
                pod_checks::check_overridden(default(slots), &slot, findings);
                if let Some(template) = self.build(
                    pool,
                    slots,
                    TaskOverrides::NONE,
                    settings.follows_stock_determined(),
                ) {
                    pod_checks::check_built(&template.pod, findings);
                }
            }
        }
        self.check_stock(settings.follows_stock_determined(), findings);
    }

    fn check_default_pools(&self, manager: &Manager, findings: &mut Findings) {
        let names = self.pool_names(manager);
        if manager.is_hpc() {
            return;
        }
        if names.is_empty() {
            let message = format!(
                "The resource manager {} has no pool.",
                words::quote(&manager.name)
            );
            return findings.add(
                Code::MissingField
                    .at(manager.node.span, message)
                    .help("List at least one pool under `resource_pools`."),
            );
        }
        for (with_slots, kind, tasks) in [(true, "compute", "with"), (false, "aux", "without")] {
            let Some(name) = manager.default_pool(with_slots) else {
                continue;
            };
            let setting = manager.default_pool_field(with_slots);
            if names.contains(&name) {
                continue;
            }
            let message = format!(
                "The default pool for tasks {tasks} slots is {}, but the resource \
                     manager has no such pool.",
                words::quote(name)
            );
            let mut finding =
                Code::MissingDefaultPool.at(setting.span.or(manager.node.span), message);
            let path = format!("resource_manager.default_{kind}_resource_pool");
            let key = self.key_of(manager, &path);
            for pool in words::candidates(name, &names) {
                finding = finding.fix(
                    format!("Set `{key}` to {}", words::quote(pool)),
                    Change::set(manager.node.span, &[key], pool.into()),
                );
            }
            findings.add(finding.help(format!("Set `{key}` to {}.", words::list(&names, "or"))));
        }
    }

    /// The key under which a manager's setting is written. In Helm values, the first manager's
    /// settings are at the top level and have the chart's names.
    pub(super) fn key_of<'a>(&self, manager: &Manager, path: &'a str) -> &'a str {
        let path = if manager.node.span == self.written.span {
            self.written_path(path)
        } else {
            path
        };
        path.strip_prefix("resource_manager.").unwrap_or(path)
    }

    fn check_cpu_slots(&self, manager: &Manager, findings: &mut Findings) {
        if manager.has_cpu_slots() && manager.slot().is_err() {
            let key = self.key_of(manager, "resource_manager.slot_resource_requests.cpu");
            let span = manager
                .node
                .at("slot_resource_requests.cpu")
                .span
                .or(manager.node.get("slot_type").span);
            let finding = Code::MissingField.at(
                span,
                format!("`{key}` must be a number above 0 when the slots are CPUs."),
            );
            findings.add(finding.help("Give the number of cores in one slot, such as 4 or 0.5."));
        }
    }

    fn check_network(&self, pool: &Pool, findings: &mut Findings) {
        let own = pool.node.get("task_container_defaults");
        let inherited = self.root.at("task_container_defaults.network_mode");
        if inherited.text() != "host" || !self.network_mode(pool).is_null() {
            return;
        }
        let message = "This pool has its own `task_container_defaults`, so it uses \
             `network_mode: bridge` and not the top-level `host`.";
        let finding = Code::Overridden.at(pool.node.key_span("task_container_defaults"), message);
        let repeat = Change::set(own.span, &["network_mode"], "host".into());
        findings.add(
            finding
                .help("Set `network_mode` in the pool too.")
                .fix("Set `network_mode` to `host`", repeat),
        );
    }
}
