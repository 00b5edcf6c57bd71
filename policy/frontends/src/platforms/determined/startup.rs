//! What keeps a master from starting, or its chart from rendering, beyond the field table.

use super::master::{Manager, Master};
use slotwise_document::conform::one_of;
use slotwise_document::{Change, Code, Finding, Findings, YamlNode};

const SECRET_KEYS: [&str; 2] = ["kubeconfig_secret_name", "kubeconfig_secret_value"];

impl Master {
    pub(super) fn check_startup(&self, findings: &mut Findings) {
        self.check_old_layout(findings);
        for (index, manager) in self.managers.iter().enumerate() {
            if manager.is_kubernetes() {
                self.check_slots_per_pod(manager, index == 0, findings);
                self.check_connection(manager, index == 0, findings);
            } else if !manager.is_hpc() {
                check_agent_manager(manager, findings);
            }
        }
        for pool in &self.pools {
            if pool.manager.kind() == "agent" {
                check_scheduler(pool.node.get("scheduler"), findings);
            }
        }
        if self.helm {
            check_chart(&self.written, findings);
        }
    }

    fn check_old_layout(&self, findings: &mut Findings) {
        let root = &self.root;
        let has_new = root.has("resource_manager") || root.has("resource_pools");
        let moves = [
            ("scheduler", "Move it under `resource_manager`."),
            ("provisioner", "Make it a pool's `provider`."),
        ];
        for (key, help) in moves
            .into_iter()
            .filter(|(key, _)| has_new && root.has(key))
        {
            let message = format!(
                "The master does not start with the old `{key}` beside `resource_manager` or `resource_pools`."
            );
            let finding = Code::Deprecated.at(root.key_span(key), message);
            findings.add(finding.error().help(help));
        }
    }

    fn check_slots_per_pod(&self, manager: &Manager, is_first: bool, findings: &mut Findings) {
        let key = self.key_of(manager, "resource_manager.max_slots_per_pod");
        let own = manager.node.get("max_slots_per_pod");
        let defaults = self.root.at("task_container_defaults.kubernetes");
        let is_alone = self
            .managers
            .iter()
            .filter(|each| each.is_kubernetes())
            .count()
            == 1;
        let shared = defaults.get("max_slots_per_pod");
        if own.is_null() && (shared.is_null() || !is_alone) {
            let fails = match self.helm && is_first {
                true => "The chart does not render",
                false => "The master does not start",
            };
            let finding =
                Code::MissingField.at(manager.node.span, format!("{fails} without `{key}`."));
            let mut finding = finding.help("Set it to the number of slots on one node.");
            if !shared.is_null() {
                let copy = Change::set(manager.node.span, &[key], shared.clone());
                finding = finding.fix("Give the manager its own", copy);
            }
            findings.add(finding);
        } else if own.str().is_some() && self.helm && is_first {
            let finding = Code::WrongType.at(own.span, format!("`{key}` needs a whole number."));
            findings.add(finding.help("Give the slots on one node."));
        } else if is_alone && own.int().zip(shared.int()).is_some_and(|(a, b)| a != b) {
            // `det master config` prints both, with one value.
            let message =
                "The master does not start with `max_slots_per_pod` both here and on its manager.";
            let finding = Code::DuplicateValue.at(defaults.key_span("max_slots_per_pod"), message);
            findings.add(finding.help("Keep one of the two.").removable());
        }
    }

    fn check_connection(&self, manager: &Manager, is_first: bool, findings: &mut Findings) {
        let node = &manager.node;
        if !is_first && node.has("determined_master_ip") {
            let message =
                "The master does not start with `determined_master_ip` on an additional manager.";
            let finding = Code::UnknownField.at(node.key_span("determined_master_ip"), message);
            findings.add(
                finding
                    .help("Use `determined_master_host`.")
                    .rename("determined_master_host"),
            );
        }
        for key in SECRET_KEYS {
            if !self.helm && node.has(key) {
                let message =
                    format!("`{key}` is the chart's, and the master does not start with it.");
                let finding = Code::UnknownField.at(node.key_span(key), message);
                findings.add(finding.help("Set `kubeconfig_path`.").removable());
            } else if self.helm && !is_first && node.get(key).is_unset() {
                let finding = does_not_render(node, &format!("an additional manager's `{key}`"));
                findings.add(
                    finding.help("Name the Secret that holds its kubeconfig, and the key in it."),
                );
            }
        }
    }
}

fn check_agent_manager(manager: &Manager, findings: &mut Findings) {
    let (node, key) = (&manager.node, "no_default_resource_pools");
    check_scheduler(node.get("scheduler"), findings);
    if node.get(key).is_true() {
        let message = format!("The master does not start with `{key}` on an agent manager.");
        let finding = Code::InvalidValue.at(node.key_span(key), message);
        findings.add(finding.help("It needs default pools.").removable());
    }
}

fn check_scheduler(scheduler: &YamlNode, findings: &mut Findings) {
    let kind = scheduler.get("type");
    if kind.text() == "round_robin" {
        let message =
            "Determined 0.38 has removed the `round_robin` scheduler, and does not start with it.";
        let finding = Code::Deprecated.at(kind.span, message).error();
        findings.add(finding.help("Use `priority`.").suggest(Some("priority")));
    } else {
        one_of(kind, &["priority", "fair_share"], "type", findings);
    }
    let policy = scheduler.get("fitting_policy");
    one_of(policy, &["", "best", "worst"], "fitting_policy", findings);
}

fn does_not_render(at: &YamlNode, lacking: &str) -> Finding {
    Code::MissingField.at(
        at.span,
        format!("The chart does not render without {lacking}."),
    )
}

fn check_chart(values: &YamlNode, findings: &mut Findings) {
    let kind = values.get("slotType");
    // CPU slots have a finding of their own.
    if !["", "gpu", "cpu"].contains(&kind.text()) && !values.get("slotResourceRequests").is_map() {
        let finding = does_not_render(kind, "`slotResourceRequests`, for any `slotType` but `gpu`");
        let mut finding =
            finding.help("Add `slotResourceRequests: {cpu: 0}`. Only CPU slots use the number.");
        if kind.text() == "cuda" {
            finding = finding.suggest(Some("gpu"));
        }
        let add = Change::set(values.span, &["slotResourceRequests", "cpu"], 0.into());
        findings.add(finding.fix("Add `slotResourceRequests`", add));
    }
    let storage = values.get("checkpointStorage");
    if matches!(storage.get("type").text(), "s3" | "gcs") && storage.get("bucket").is_unset() {
        let finding = does_not_render(storage.get("type"), "`checkpointStorage.bucket`");
        findings.add(finding.help("Name the bucket."));
    }
    check_password(values, findings);
}

/// Only a first install needs it, and it is often passed with `--set`.
fn check_password(values: &YamlNode, findings: &mut Findings) {
    let help = "It needs 8 characters, with a capital, a small letter and a digit.";
    let given = ["initialUserPassword", "defaultPassword"].map(|key| values.get(key));
    let Some(password) = given.into_iter().find(|password| !password.is_unset()) else {
        let message = "A first install needs `initialUserPassword`, here or by `--set`.";
        return findings.add(Code::MissingField.anywhere(message).info().help(help));
    };
    let text = password.text();
    let kinds = [
        u8::is_ascii_uppercase,
        u8::is_ascii_lowercase,
        u8::is_ascii_digit,
    ];
    let is_strong = text.len() >= 8 && kinds.iter().all(|is| text.as_bytes().iter().any(is));
    if !is_strong && !text.contains('$') {
        let message = "On a first install, the chart does not render with this weak password.";
        findings.add(
            Code::InvalidValue
                .at(password.span, message)
                .warning()
                .help(help),
        );
    }
}
