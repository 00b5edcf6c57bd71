//! The settings that stop the master from starting, or Helm from rendering the chart, and that a
//! field table cannot express.
//!
//! Follows `master/internal/config/config.go`, `resource_config.go` and `scheduler_config.go`, and
//! `helm/charts/determined/templates/master-config.yaml`.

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
        if self.is_helm {
            check_chart(&self.written, findings);
        }
    }

    fn check_old_layout(&self, findings: &mut Findings) {
        let root = &self.root;
        let has_new_layout = root.has("resource_manager") || root.has("resource_pools");
        let moves = [
            ("scheduler", "Move `scheduler` under `resource_manager`."),
            (
                "provisioner",
                "Move the contents of `provisioner` to a pool's `provider`.",
            ),
        ];
        for (key, help) in moves {
            if !has_new_layout || !root.has(key) {
                continue;
            }
            let message = format!(
                "The master does not start when the old `{key}` is used together with \
                     `resource_manager` or `resource_pools`."
            );
            let finding = Code::Deprecated.at(root.key_span(key), message);
            findings.add(finding.error().help(help));
        }
    }

    fn check_slots_per_pod(&self, manager: &Manager, is_first: bool, findings: &mut Findings) {
        let key = self.key_of(manager, "resource_manager.max_slots_per_pod");
        let own = manager.node.get("max_slots_per_pod");
        let defaults = self.root.at("task_container_defaults.kubernetes");
        let is_only_kubernetes_manager = self
            .managers
            .iter()
            .filter(|other| other.is_kubernetes())
            .count()
            == 1;
        let top_level = defaults.get("max_slots_per_pod");
        if own.is_null() && (top_level.is_null() || !is_only_kubernetes_manager) {
            let fails = if self.is_helm && is_first {
                "The Helm chart does not render"
            } else {
                "The master does not start"
            };
            let finding =
                Code::MissingField.at(manager.node.span, format!("{fails} without `{key}`."));
            let mut finding =
                finding.help(format!("Set `{key}` to the number of slots on one node."));
            if !top_level.is_null() {
                let copy = Change::set(manager.node.span, &[key], top_level.clone());
                finding = finding.fix(format!("Copy `{key}` to the resource manager"), copy);
            }
            findings.add(finding);
        } else if own.str().is_some() && self.is_helm && is_first {
            let finding = Code::WrongType.at(own.span, format!("`{key}` must be a whole number."));
            findings.add(finding.help("Give the number of slots on one node."));
        } else if is_only_kubernetes_manager
            && own.int().zip(top_level.int()).is_some_and(|(a, b)| a != b)
        {
            // Equal values are accepted here, because `det master config` prints both fields.
            let message = "The master does not start when both `task_container_defaults` and the \
                 resource manager set `max_slots_per_pod`.";
            let finding = Code::DuplicateValue.at(defaults.key_span("max_slots_per_pod"), message);
            findings.add(finding.help("Keep only one of the two fields.").removable());
        }
    }

    fn check_connection(&self, manager: &Manager, is_first: bool, findings: &mut Findings) {
        let node = &manager.node;
        if !is_first && node.has("determined_master_ip") {
            let message = "The master does not start with `determined_master_ip` on an additional \
                 resource manager.";
            let finding = Code::UnknownField.at(node.key_span("determined_master_ip"), message);
            findings.add(
                finding
                    .help("Use `determined_master_host`.")
                    .rename("determined_master_host"),
            );
        }
        for key in SECRET_KEYS {
            if !self.is_helm && node.has(key) {
                let message = format!(
                    "The master does not start with `{key}`, which is valid only in the \
                         Helm values."
                );
                let finding = Code::UnknownField.at(node.key_span(key), message);
                findings.add(finding.help("Set `kubeconfig_path` instead.").removable());
            } else if self.is_helm && !is_first && node.get(key).is_unset() {
                let finding = does_not_render(
                    node,
                    &format!("`{key}` on each additional resource manager"),
                );
                findings.add(finding.help(
                    "Set `kubeconfig_secret_name` to the Secret that holds the cluster's \
                         kubeconfig, and `kubeconfig_secret_value` to the key in the Secret.",
                ));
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
        findings.add(
            finding
                .help("Remove the field. An agent manager must have default pools.")
                .removable(),
        );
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

fn does_not_render(at: &YamlNode, missing: &str) -> Finding {
    Code::MissingField.at(
        at.span,
        format!("The Helm chart does not render without {missing}."),
    )
}

fn check_chart(values: &YamlNode, findings: &mut Findings) {
    let kind = values.get("slotType");
    // `check_cpu_slots` reports the same problem for CPU slots.
    if !["", "gpu", "cpu"].contains(&kind.text()) && !values.get("slotResourceRequests").is_map() {
        let finding = does_not_render(kind, "`slotResourceRequests`, unless `slotType` is `gpu`");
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
        findings.add(finding.help("Set `bucket` to the name of the bucket for checkpoints."));
    }
    check_password(values, findings);
}

/// The password is not an error, because only a first install needs it, and it is often passed with
/// `--set`.
fn check_password(values: &YamlNode, findings: &mut Findings) {
    let help = "The password needs at least 8 characters, with an uppercase letter, a \
         lowercase letter and a digit.";
    let given = ["initialUserPassword", "defaultPassword"].map(|key| values.get(key));
    let Some(password) = given.into_iter().find(|password| !password.is_unset()) else {
        let message =
            "A first install needs `initialUserPassword`, in these values or from `--set`.";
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
        let message = "On a first install, the Helm chart does not render, because this \
             password is too weak.";
        findings.add(
            Code::InvalidValue
                .at(password.span, message)
                .warning()
                .help(help),
        );
    }
}
