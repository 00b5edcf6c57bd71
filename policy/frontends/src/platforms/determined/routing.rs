//! Chooses the pool that a task goes to.
//!
//! Follows `ResolveResources` in `master/internal/spec_util.go`, and `ResolveResourcePool` in
//! `master/internal/rm/multirm/multirm.go`.

use super::master::{Manager, Master, Pool};
use super::stock;
use super::workspace::TaskWorkspace;
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode, words};

/// The most pools that are offered as fixes to a task that names no pool.
const OFFERED_POOLS: usize = 5;

/// The pool that a task goes to.
#[derive(Default)]
pub(super) struct ChosenPool {
    /// The pool's position. It is `None` for a Slurm or PBS partition that is not loaded.
    pub position: Option<usize>,
    /// A sentence that says how the pool was chosen.
    pub reason: String,
}

impl Master {
    /// `task` is the whole config of a task that asks for this many slots.
    pub(super) fn route(
        &self,
        task: &YamlNode,
        slots: i64,
        workspace: &TaskWorkspace<'_>,
        stock: bool,
        findings: &mut Findings,
    ) -> Result<ChosenPool, Finding> {
        let resources = task.get("resources");
        let manager = self.requested_manager(resources, stock, findings)?;
        let (name, reason) = if let Some(name) = resources.get("resource_pool").non_empty() {
            (
                name,
                "The task names this pool in `resources.resource_pool`.".to_owned(),
            )
        } else if let Some((workspace, name)) = workspace.default_pool(slots) {
            let reason = format!(
                "The task names no pool, so it gets the default pool of the workspace {}.",
                quote(workspace)
            );
            (name, reason)
        } else if let Some(manager) = manager.or(self.managers.first()) {
            return self.default_route(manager, task, slots);
        } else {
            return Ok(ChosenPool::default());
        };

        let is_in_scope = |owner: &Manager| manager.is_none_or(|named| named.name == owner.name);
        let pools = self
            .pools
            .iter()
            .enumerate()
            .filter(|(_, pool)| is_in_scope(&pool.manager));
        let named: Vec<(usize, &Pool)> = pools
            .clone()
            .filter(|(_, pool)| pool.name == name)
            .collect();
        match named.as_slice() {
            [(position, _)] => Ok(ChosenPool {
                position: Some(*position),
                reason,
            }),
            [] => {
                // Until the agents of a Slurm or PBS manager are loaded, any name may be a partition.
                for owner in &self.managers {
                    if owner.is_hpc() && owner.partitions.is_none() && is_in_scope(owner) {
                        return Ok(unloaded_partition(owner));
                    }
                }
                let known = words::sorted(pools.map(|(_, pool)| pool.name.as_str()));
                Err(unknown_pool(name, &known, manager, resources))
            }
            several => {
                let owners: Vec<&str> = several
                    .iter()
                    .map(|(_, pool)| pool.manager.name.as_str())
                    .collect();
                Err(ambiguous_pool(name, &owners, resources, stock))
            }
        }
    }

    /// The manager that `resources.resource_manager` names. Stock Determined refuses that field, so
    /// under the stock rules the field chooses no manager.
    fn requested_manager(
        &self,
        resources: &YamlNode,
        stock: bool,
        findings: &mut Findings,
    ) -> Result<Option<&Manager>, Finding> {
        let field = resources.get("resource_manager");
        let Some(name) = field.non_empty() else {
            return Ok(None);
        };
        let span = resources.key_span("resource_manager");
        let mut finding = stock::refuses(span, "`resources.resource_manager`", stock).help(
            "Determined finds the resource manager from the pool's name, so give \
                 each pool a different name.",
        );
        let pool_name = resources.get("resource_pool").text();
        let mut pools = self.pools.iter().filter(|pool| pool.name == pool_name);
        if let (Some(only), None) = (pools.next(), pools.next())
            && only.manager.name == name
        {
            finding = finding.removable();
        }
        findings.add(finding);
        let manager = self.manager_named(name, field.span)?;
        Ok(if stock { None } else { Some(manager) })
    }

    fn manager_named(&self, name: &str, span: Span) -> Result<&Manager, Finding> {
        if let Some(manager) = self.managers.iter().find(|manager| manager.name == name) {
            return Ok(manager);
        }
        let known: Vec<&str> = self
            .managers
            .iter()
            .map(|manager| manager.name.as_str())
            .collect();
        let message = format!("There is no resource manager named {}.", quote(name));
        let help = format!("The resource managers are {}.", words::list(&known, "and"));
        let mut finding = Code::UnknownManager.at(span, message).help(help);
        for candidate in words::candidates(name, &known) {
            finding = finding.suggest(Some(candidate));
        }
        Err(finding)
    }

    /// Chooses the manager's default pool, for a task that names no pool.
    fn default_route(
        &self,
        manager: &Manager,
        task: &YamlNode,
        slots: i64,
    ) -> Result<ChosenPool, Finding> {
        let with_slots = slots > 0;
        let is_default =
            |pool: &Pool| pool.manager.name == manager.name && pool.is_default(with_slots);
        if let Some(position) = self.pools.iter().position(is_default) {
            let tasks = if with_slots { "with" } else { "without" };
            return Ok(ChosenPool {
                position: Some(position),
                reason: format!(
                    "The task names no pool, so it gets the default pool for tasks {tasks} slots."
                ),
            });
        }
        let default = manager.default_pool(with_slots);
        if manager.is_hpc() && (manager.partitions.is_none() || default.is_none()) {
            return Ok(unloaded_partition(manager));
        }
        let message = match default {
            Some(name) => format!(
                "The task names no pool, and the default pool {} does not exist.",
                quote(name)
            ),
            None => "The task names no pool, and there is no default pool.".to_owned(),
        };
        let mut finding = Code::MissingDefaultPool
            .at(task.key_span("resources"), message)
            .error()
            .help("Set `resources.resource_pool`.");
        let names = self.pool_names(manager);
        if names.len() > OFFERED_POOLS {
            finding.help += &format!(
                " The fixes show the first {OFFERED_POOLS} of {} pools.",
                names.len()
            );
        }
        for name in names.into_iter().take(OFFERED_POOLS) {
            let change = Change::set(task.span, &["resources", "resource_pool"], name.into());
            finding = finding.fix(format!("Set `resource_pool` to {}", quote(name)), change);
        }
        Err(finding)
    }
}

fn unknown_pool(
    name: &str,
    known: &[&str],
    manager: Option<&Manager>,
    resources: &YamlNode,
) -> Finding {
    let nearest = words::candidates(name, known);
    let mut message = match manager {
        Some(manager) => format!(
            "The resource manager {} has no pool named {}.",
            quote(&manager.name),
            quote(name)
        ),
        None => format!("There is no pool named {}.", quote(name)),
    };
    if !nearest.is_empty() {
        message += &format!(" Did you mean {}?", words::list(&nearest, "or"));
    }
    let mut finding = Code::UnknownPool
        .at(resources.get("resource_pool").span, message)
        .help(format!("The pools are {}.", words::list(known, "and")));
    for candidate in nearest {
        finding = finding.suggest(Some(candidate));
    }
    finding
}

/// `owners` are the managers that have a pool with this name.
fn ambiguous_pool(name: &str, owners: &[&str], resources: &YamlNode, stock: bool) -> Finding {
    let message = format!(
        "The resource managers {} each have a pool named {}.",
        words::list(owners, "and"),
        quote(name)
    );
    let mut finding = Code::AmbiguousPool.at(resources.get("resource_pool").span, message);
    if stock {
        return finding.help("Ask an administrator to give each pool a different name.");
    }
    for &owner in owners {
        let change = Change::set(resources.span, &["resource_manager"], owner.into());
        finding = finding.fix(
            format!("Set `resource_manager` to {}", quote(owner)),
            change,
        );
    }
    finding.help("Set `resources.resource_manager` to choose between the pools.")
}

fn unloaded_partition(manager: &Manager) -> ChosenPool {
    ChosenPool {
        position: None,
        reason: format!(
            "The resource manager has the type {}, so its pools are the cluster's partitions.",
            quote(manager.kind())
        ),
    }
}
