//! A task's workspace: its default pools, the pools that it may use, and its namespace.
//!
//! Follows `ReadRPsAvailableToWorkspace` in `master/internal/db/postgres_rp_workspace_bindings.go`,
//! and `GetNamespaceFromWorkspace` in `master/internal/workspace/postgres_workspace.go`.

use super::master::Pool;
use crate::assumption::{Assumption, Impact};
use slotwise_cluster::replies::{Database, Workspace};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Findings, YamlNode, words};

/// The ID of the workspace for tasks that name no workspace.
const UNCATEGORIZED: i64 = 1;
const LOAD_WORKSPACES: &str = "Load the output of `det dev curl /api/v1/workspaces`.";

/// What is known of the workspace that a task runs in.
pub(super) struct TaskWorkspace<'a> {
    database: &'a Database,
    /// The name that the task or the options give. It is null if neither names a workspace.
    name: &'a YamlNode,
    found: Option<&'a Workspace>,
}

impl<'a> TaskWorkspace<'a> {
    pub(super) fn new(name: &'a YamlNode, database: &'a Database) -> TaskWorkspace<'a> {
        let mut all = database.workspaces.iter().flatten();
        TaskWorkspace {
            database,
            name,
            found: all.find(|workspace| match name.non_empty() {
                Some(name) => workspace.name == name,
                None => workspace.id == UNCATEGORIZED,
            }),
        }
    }

    /// Reports a workspace that is not in the loaded list. This is only a warning, because the list
    /// holds only the workspaces that its user may see.
    pub(super) fn check(&self, findings: &mut Findings) {
        let (Some(name), Some(all), None) =
            (self.name.non_empty(), &self.database.workspaces, self.found)
        else {
            return;
        };
        let names: Vec<&str> = all
            .iter()
            .map(|workspace| workspace.name.as_str())
            .collect();
        let message = format!("No loaded workspace is named {}.", quote(name));
        let finding = Code::UnknownWorkspace.at(self.name.span, message);
        let finding = finding.help("The master refuses a task whose workspace does not exist.");
        findings.add(finding.suggest(words::nearest(name, &names)));
    }

    /// The workspace's name, and the name of its default pool for a task with this many slots.
    pub(super) fn default_pool(&self, slots: i64) -> Option<(&'a str, &'a str)> {
        let workspace = self.found?;
        let pool = match slots {
            0 => &workspace.aux_pool,
            _ => &workspace.compute_pool,
        };
        (!pool.is_empty()).then_some((&workspace.name, pool))
    }

    pub(super) fn namespace(&self, pool: &Pool) -> Option<&'a str> {
        self.database.namespace(self.found?, &pool.manager.name)
    }

    /// Whether the workspace may use the pool. Returns `None` if the pool's bindings or the
    /// workspace are not loaded.
    fn may_use(&self, pool: &Pool) -> Option<bool> {
        let bound = self.database.bindings.get(&pool.name)?;
        if bound.is_empty() {
            return Some(true);
        }
        let id = match self.name.non_empty() {
            Some(_) => self.found?.id,
            None => UNCATEGORIZED,
        };
        Some(bound.contains(&id))
    }

    /// The error for a pool that the workspace may not use. `named` is the task's `resource_pool`.
    pub(super) fn refusal(&self, pool: &Pool, named: &YamlNode) -> Option<Finding> {
        if self.may_use(pool)? {
            return None;
        }
        let message = format!(
            "The pool {} is bound to other workspaces, so the workspace {} cannot use it.",
            quote(&pool.name),
            quote(self.name.non_empty().unwrap_or("Uncategorized"))
        );
        let finding = Code::PoolNotOpen.at(named.span.or(self.name.span), message);
        Some(finding.help(
            "Choose another pool or workspace, or ask an administrator to run `det \
                     rp bindings add`.",
        ))
    }

    /// A task that names no workspace gets no assumptions. `Task::unchecked` has a note for that
    /// case.
    pub(super) fn assumptions(&self, pool: &Pool, names_its_pool: bool) -> Vec<Assumption> {
        let Some(name) = self.name.non_empty().map(quote) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        let mut assume = |impact, condition: String, help: &str| {
            let assumption = Assumption::new("workspace", impact, condition);
            found.push(assumption.at(self.name.span).help(help));
        };
        if self.found.is_none() {
            let unknown_settings = match (names_its_pool, pool.manager.is_kubernetes()) {
                (true, false) => None,
                (true, true) => Some("namespace"),
                (false, false) => Some("default pool"),
                (false, true) => Some("default pool or namespace"),
            };
            if let Some(unknown_settings) = unknown_settings {
                let condition =
                    format!("the workspace {name} has no {unknown_settings} of its own");
                assume(Impact::MayChangeEitherWay, condition, LOAD_WORKSPACES);
            }
        } else if pool.manager.is_kubernetes() && !self.knows_namespace() {
            let condition = format!("the workspace {name} has no namespace of its own");
            let help = "Load the output of `det dev curl \
                 /api/v1/workspaces/ID/list-namespace-bindings`, or pass `--master`.";
            assume(Impact::MayChangeEitherWay, condition, help);
        }
        if self.may_use(pool).is_none() {
            let condition = format!(
                "the workspace {name} may use the pool {}",
                quote(&pool.name)
            );
            let help = "Load the workspaces and the pool's bindings, or pass `--master`.";
            assume(Impact::MayNotStart, condition, help);
        }
        found
    }

    fn knows_namespace(&self) -> bool {
        self.found
            .is_some_and(|workspace| self.database.knows_namespaces(workspace))
    }
}
