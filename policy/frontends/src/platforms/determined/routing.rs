//! Which pool a task goes to.

use super::master::{Manager, Master, Pool};
use super::stock;
use super::workspace::Home;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode, words};

/// How many pools a task that names none is offered as fixes. The editor completes them all.
const OFFERED_POOLS: usize = 5;

/// The pool's position, if the config lists it, and a sentence on how it was chosen.
type Choice = (Option<usize>, String);

impl Master {
    /// `task` is the whole config of a task that asks for this many slots.
    pub(super) fn route(
        &self,
        task: &YamlNode,
        slots: i64,
        home: &Home<'_>,
        stock: bool,
        findings: &mut Findings,
    ) -> Result<Choice, Finding> {
        let resources = task.get("resources");
        let (wanted, named) = (
            resources.get("resource_pool"),
            resources.get("resource_manager"),
        );
        let mut manager = None;
        if let Some(name) = named.non_empty() {
            let finding = stock::refuses(
                resources.key_span("resource_manager"),
                "`resources.resource_manager`",
                stock,
            );
            let mut holders = self.pools.iter().filter(|pool| pool.name == wanted.text());
            let is_needless = holders.next().is_some_and(|pool| pool.manager.name == name)
                && holders.next().is_none();
            let finding = finding.help(
                "It finds the manager by the pool's name alone, so pool names must be unique.",
            );
            findings.add(if is_needless {
                finding.removable()
            } else {
                finding
            });
            let named = self.manager_named(name, named.span)?;
            if !stock {
                manager = Some(named);
            }
        }
        let of_workspace = home.default_pool(slots);
        let why = match of_workspace.filter(|_| wanted.non_empty().is_none()) {
            Some((workspace, _)) => format!(
                "The task names no pool, and this is the default of the workspace {}.",
                words::quote(workspace)
            ),
            None => "The task names this pool.".to_owned(),
        };
        let Some(name) = wanted.non_empty().or(of_workspace.map(|(_, pool)| pool)) else {
            return manager
                .or(self.managers.first())
                .map_or(Ok((None, String::new())), |manager| {
                    self.default_route(manager, task, slots)
                });
        };
        let in_scope =
            |pool: &Pool| manager.is_none_or(|manager| manager.name == pool.manager.name);
        let found: Vec<(usize, &Pool)> = self
            .pools
            .iter()
            .enumerate()
            .filter(|(_, pool)| in_scope(pool) && pool.name == name)
            .collect();
        // Until its replies are loaded, any name may be one of its partitions.
        let partitions = self.managers.iter().find(|each| {
            each.is_hpc()
                && each.partitions.is_none()
                && manager.is_none_or(|named| named.name == each.name)
        });
        match (found.as_slice(), partitions) {
            ([(index, _)], _) => Ok((Some(*index), why)),
            ([], Some(manager)) => Ok((None, finds_its_own(manager))),
            ([], None) => {
                let names = words::sorted(
                    self.pools
                        .iter()
                        .filter(|pool| in_scope(pool))
                        .map(|pool| pool.name.as_str()),
                );
                let nearest = words::candidates(name, &names);
                let owner = manager
                    .map(|manager| format!(" in {}", words::quote(&manager.name)))
                    .unwrap_or_default();
                let message = format!(
                    "There is no pool named {}{owner}. The nearest: {}.",
                    words::quote(name),
                    words::list(&nearest, "and")
                );
                let finding = Code::UnknownPool
                    .at(wanted.span, message)
                    .help(format!("The pools are {}.", words::list(&names, "and")));
                Err(nearest
                    .into_iter()
                    .fold(finding, |finding, name| finding.suggest(Some(name))))
            }
            (several, _) => {
                let owners: Vec<&str> = several
                    .iter()
                    .map(|(_, pool)| pool.manager.name.as_str())
                    .collect();
                let message = format!(
                    "{} is a pool of both {}.",
                    words::quote(name),
                    words::list(&owners, "and")
                );
                let finding = Code::AmbiguousPool
                    .at(wanted.span, message)
                    .help("Add `resource_manager` beside it.");
                let pick = |finding: Finding, owner: &&str| {
                    finding.fix(
                        format!("Use {}", words::quote(owner)),
                        Change::set(resources.span, &["resource_manager"], (*owner).into()),
                    )
                };
                Err(if stock {
                    finding
                } else {
                    owners.iter().fold(finding, pick)
                })
            }
        }
    }

    fn manager_named(&self, name: &str, span: Span) -> Result<&Manager, Finding> {
        self.managers
            .iter()
            .find(|manager| manager.name == name)
            .ok_or_else(|| {
                let names: Vec<&str> = self
                    .managers
                    .iter()
                    .map(|manager| manager.name.as_str())
                    .collect();
                let finding = Code::UnknownManager.at(
                    span,
                    format!("There is no resource manager named {}.", words::quote(name)),
                );
                let finding =
                    finding.help(format!("The managers are {}.", words::list(&names, "and")));
                words::candidates(name, &names)
                    .into_iter()
                    .fold(finding, |finding, name| finding.suggest(Some(name)))
            })
    }

    fn default_route(
        &self,
        manager: &Manager,
        task: &YamlNode,
        slots: i64,
    ) -> Result<Choice, Finding> {
        let (name, tasks) = (
            manager.default_pool(slots > 0).1,
            if slots > 0 { "with" } else { "without" },
        );
        if let Some(index) = self
            .pools
            .iter()
            .position(|pool| pool.manager.name == manager.name && Some(&*pool.name) == name)
        {
            return Ok((
                Some(index),
                format!("The task names no pool, and this is the default for tasks {tasks} slots."),
            ));
        }
        if manager.is_hpc() && (manager.partitions.is_none() || name.is_none()) {
            return Ok((None, finds_its_own(manager)));
        }
        let lacking = name.map_or("there is no default".to_owned(), |name| {
            format!("the default, {}, does not exist", words::quote(name))
        });
        let finding = Code::MissingDefaultPool
            .at(
                task.key_span("resources"),
                format!("The task names no pool, and {lacking}."),
            )
            .error();
        let own = self
            .pools
            .iter()
            .filter(|pool| pool.manager.name == manager.name);
        let names: Vec<&str> = own.map(|pool| pool.name.as_str()).collect();
        let mut finding = finding.help("Set `resources.resource_pool`.");
        if names.len() > OFFERED_POOLS {
            finding.help += &format!(
                " The first {OFFERED_POOLS} of {} pools are offered.",
                names.len()
            );
        }
        for name in names.into_iter().take(OFFERED_POOLS) {
            let change = Change::set(task.span, &["resources", "resource_pool"], name.into());
            finding = finding.fix(format!("Use {}", words::quote(name)), change);
        }
        Err(finding)
    }

    /// The edits that send a task to another pool.
    pub fn reroute(&self, task: &YamlNode, pool: usize) -> Vec<Change> {
        let Some(pool) = self.pools.get(pool) else {
            return Vec::new();
        };
        let resources = task.get("resources");
        let shared = self
            .pools
            .iter()
            .filter(|other| other.name == pool.name)
            .count()
            > 1;
        let mut keys = vec![("resource_pool", &pool.name)];
        keys.extend(
            (shared || resources.has("resource_manager"))
                .then_some(("resource_manager", &pool.manager.name)),
        );
        if resources.entries().is_empty() {
            let mut section = YamlNode::map([]);
            keys.iter()
                .for_each(|(key, name)| section.set(key, name.as_str().into()));
            return vec![Change::set(task.span, &["resources"], section)];
        }
        keys.into_iter()
            .map(|(key, name)| Change::set(resources.span, &[key], name.as_str().into()))
            .collect()
    }
}

fn finds_its_own(manager: &Manager) -> String {
    format!(
        "The manager is of type {}, and its pools are the cluster's partitions.",
        words::quote(manager.kind())
    )
}
