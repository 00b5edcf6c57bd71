//! What can be wrong with managers and pools, beyond the field table.

use super::master::{Manager, Master};
use super::{pod, pod_checks};
use crate::admission;
use crate::document::{Change, Code, Findings, NULL, words};
use slotwise_api::Settings;

impl Master {
    pub(super) fn check(&self, settings: &Settings, findings: &mut Findings) {
        for (index, manager) in self.managers.iter().enumerate() {
            self.check_default_pools(manager, findings);
            if manager.is_kubernetes() {
                self.check_slots(manager, index == 0, findings);
            }
        }
        let levels = self.pools.iter().map(|pool| &pool.node).chain([&self.root]);
        for defaults in levels.map(|level| level.get("task_container_defaults")) {
            for spec in ["cpu_pod_spec", "gpu_pod_spec", "checkpoint_gc_pod_spec"]
                .map(|key| defaults.get(key))
            {
                pod_checks::check_forbidden(spec, false, findings);
            }
            if defaults.has("checkpoint_gc_pod_spec") {
                admission::check(
                    &pod::assemble(
                        defaults.get("checkpoint_gc_pod_spec"),
                        &NULL,
                        "image".into(),
                        None,
                        false,
                    ),
                    "Pod",
                    findings,
                );
            }
        }
        for pool in &self.pools {
            let Ok(slot) = pool.manager.slot() else {
                continue;
            };
            let default = |slots| self.spec(pool, slots, settings.is_stock()).1;
            let has_one_spec = std::ptr::eq(default(1), default(0));
            let sizes: &[i64] = if has_one_spec { &[1] } else { &[1, 0] };
            for &slots in sizes {
                pod_checks::check_overridden(default(slots), &slot, findings);
                if let Some(template) = self.build(pool, slots, &NULL, settings.is_stock()) {
                    admission::check(&template.pod, "Pod", findings);
                }
            }
        }
        self.check_stock(settings.is_stock(), findings);
    }

    fn check_default_pools(&self, manager: &Manager, findings: &mut Findings) {
        let names: Vec<&str> = self
            .pool_names()
            .filter(|(owner, _)| *owner == manager.name)
            .map(|(_, name)| name)
            .collect();
        if manager.is_hpc() {
            return;
        }
        if names.is_empty() {
            let message = format!("The manager {} has no pool.", words::quote(&manager.name));
            return findings.add(
                Code::MissingField
                    .at(manager.node.span, message)
                    .help("List at least one under `resource_pools`."),
            );
        }
        for (with_slots, kind, tasks) in [(true, "compute", "with"), (false, "aux", "without")] {
            let (setting, Some(name)) = manager.default_pool(with_slots) else {
                continue;
            };
            if names.contains(&name) {
                continue;
            }
            let message = format!(
                "The default pool for tasks {tasks} slots, {}, does not exist.",
                words::quote(name)
            );
            let mut finding =
                Code::MissingDefaultPool.at(setting.span.or(manager.node.span), message);
            let path = format!("resource_manager.default_{kind}_resource_pool");
            let key = self.key_of(manager, &path);
            for pool in words::candidates(name, &names) {
                finding = finding.fix(
                    format!("Use {}", words::quote(pool)),
                    Change::set(manager.node.span, &[key], pool.into()),
                );
            }
            findings.add(finding.help(format!(
                "Set `{key}` to one of {}.",
                words::list(&names, "or")
            )));
        }
    }

    /// The key of a manager's setting, in the map that the manager's span names.
    fn key_of<'a>(&self, manager: &Manager, path: &'a str) -> &'a str {
        let path = if manager.node.span == self.written.span {
            self.spelled(path)
        } else {
            path
        };
        path.strip_prefix("resource_manager.").unwrap_or(path)
    }

    fn check_slots(&self, manager: &Manager, is_first: bool, findings: &mut Findings) {
        if manager.has_cpu_slots() && manager.slot().is_err() {
            let key = self.key_of(manager, "resource_manager.slot_resource_requests.cpu");
            let span = manager
                .node
                .at("slot_resource_requests.cpu")
                .span
                .or(manager.node.get("slot_type").span);
            let finding = Code::MissingField.at(
                span,
                format!("CPU slots need `{key}`, as a number above 0."),
            );
            findings.add(finding.help("It is the number of cores in one slot, such as 4 or 0.5."));
        }
        let shared = is_first
            && self
                .root
                .at("task_container_defaults.kubernetes")
                .has("max_slots_per_pod");
        let (limit, key) = (
            manager.node.get("max_slots_per_pod"),
            self.key_of(manager, "resource_manager.max_slots_per_pod"),
        );
        if limit.is_null() && !shared {
            let message = format!("`{key}` is not set, so each task is taken to be one pod.");
            let help = "Determined needs it to start. Set it to the number of slots on one node.";
            findings.add(
                Code::MissingField
                    .at(manager.node.span, message)
                    .warning()
                    .help(help),
            );
        } else if limit.str().is_some() && self.helm && is_first {
            findings.add(
                Code::WrongType
                    .at(limit.span, format!("`{key}` needs a whole number."))
                    .help("Give the slots on one node."),
            );
        }
    }
}
