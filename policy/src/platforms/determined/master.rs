//! Finds the master config in a file, and reads its managers and pools.

use super::{helm, reader};
use crate::cluster::{Quantity, Resource};
use crate::document::conform::Unknown;
use crate::document::{Code, Findings, Node, Source, placeholders};
use crate::platforms::{DEFAULT_MANAGER, Launch, Patch, Platform, PoolPlan, Slot, shared};
use crate::settings::{CpuPreference, Rules, Settings};

const FILE: &str = "master.yaml";
const OWN_KEYS: [&str; 3] = [
    "resource_manager",
    "resource_pools",
    "task_container_defaults",
];
pub const MAX_POOLS: usize = 1000;

#[derive(Clone)]
pub struct Master {
    /// As written, with the keys of `master.yaml` or of the chart.
    pub(super) written: Node,
    pub(super) helm: bool,
    /// With the keys of `master.yaml`, and only those that Determined reads.
    pub(super) root: Node,
    pub(super) managers: Vec<Manager>,
    pub(super) pools: Vec<Pool>,
    /// What reading it found, for the tasks that inherit a faulty spec.
    pub(super) findings: Findings,
    /// The rules under which every pool's pod was found valid, so that none needs checking again.
    pub(super) sound_under: Option<Rules>,
}

#[derive(Clone)]
pub(super) struct Manager {
    pub name: String,
    pub node: Node,
}

#[derive(Clone)]
pub(super) struct Pool {
    pub manager: Manager,
    pub name: String,
    pub node: Node,
}

fn master_likeness(node: &Node) -> usize {
    OWN_KEYS
        .iter()
        .filter(|key| node.entry(key).is_some())
        .count()
}

/// The map that holds the config: the document, or a subchart's key in it.
fn body(document: &Node) -> Option<&Node> {
    let is_config = |node: &&Node| {
        helm::likeness(node) + master_likeness(node) > 0 || node.has("additional_resource_managers")
    };
    let bare_master =
        document.has("db") && (document.has("checkpoint_storage") || document.has("port"));
    let subcharts = || {
        document
            .entries()
            .iter()
            .map(|entry| &entry.value)
            .filter(|node| helm::likeness(node) > 0)
    };
    let deeper = || {
        document
            .entries()
            .iter()
            .map(|entry| entry.value.get("determined"))
            .find(is_config)
    };
    let own = Some(document).filter(|document| is_config(document) || bare_master);
    own.or_else(|| Some(document.get("determined")).filter(is_config))
        .or_else(|| subcharts().next())
        .or_else(deeper)
}

/// The string of a ConfigMap or Secret that holds the file, and whether it is base64.
fn holder(object: &Node) -> Option<(&Node, bool)> {
    let is_secret = object.get("kind").text() == "Secret";
    let places = [
        (object.get("stringData").get(FILE), false),
        (object.get("data").get(FILE), is_secret),
    ];
    places.into_iter().find(|(text, _)| text.str().is_some())
}

pub fn is_helm(document: &Node) -> bool {
    body(document).is_some_and(|body| helm::likeness(body) > master_likeness(body))
}

pub fn recognises(object: &Node) -> bool {
    holder(object).is_some()
        || (!object.has("apiVersion")
            && super::task_kind(object).is_none()
            && body(object).is_some())
        || helm::likeness(object) + master_likeness(object) > 0
}

impl Master {
    pub fn read(
        objects: &[&Node],
        source: &mut Source,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Option<Master> {
        let mut found = objects.iter().filter(|object| recognises(object));
        let object = found.next()?;
        if let Some(second) = found.next() {
            let finding = Code::IgnoredKey.at(
                second.span,
                "This is a second Determined config, and only the first is read.",
            );
            findings.add(finding.help("Merge the two into one document."));
        }
        let document = match holder(object) {
            Some((text, is_base64)) => source.embed(text, is_base64, findings)?,
            None => (*object).clone(),
        };
        let Some(written) = body(&document).cloned() else {
            findings.add(Code::WrongKind.at(
                document.span.or(object.span),
                "This `master.yaml` has no resource manager and no pools.",
            ));
            return None;
        };
        let helm = is_helm(&document);
        let section = if helm { "Values" } else { "Master" };
        let relevant = |key: &str| {
            super::SCHEMA
                .section(section)
                .is_some_and(|section| section.field(key).is_some())
        };
        placeholders::scan_where(&written, &relevant, findings);
        let read = reader(Unknown::Refused).conform(&written, section, findings);
        let root = if helm { helm::to_master(&read) } else { read };
        let mut master = Master {
            written,
            helm,
            root,
            managers: Vec::new(),
            pools: Vec::new(),
            findings: Findings::default(),
            sound_under: None,
        };
        let root = master.root.clone();
        for group in std::iter::once(&root).chain(root.get("additional_resource_managers").items())
        {
            master.add_manager(group, findings)?;
        }
        master.findings = findings.clone();
        master.check(settings, findings);
        master.sound_under = (!findings.has_errors()).then_some(settings.rules);
        Some(master)
    }

    fn add_manager(&mut self, group: &Node, findings: &mut Findings) -> Option<()> {
        let node = group.get("resource_manager").clone();
        let name = node
            .get("cluster_name")
            .non_empty()
            .or(node.get("name").non_empty())
            .unwrap_or(DEFAULT_MANAGER)
            .to_owned();
        let manager = Manager { name, node };
        let listed = group.get("resource_pools");
        if self.pools.len() + listed.items().len() > MAX_POOLS || self.managers.len() >= 100 {
            findings.add(Code::TooLarge.at(
                group.span,
                "This config has more than 1,000 pools or 100 managers, which is the limit.",
            ));
            return None;
        }
        if self.managers.iter().any(|other| other.name == manager.name) {
            findings.add(super::master_checks::repeated_manager(&manager, group));
            return Some(());
        }
        let implied = [Node::map([("pool_name", "default".into())])];
        let is_implied = listed.is_null() && self.managers.is_empty() && !manager.is_hpc();
        for node in if is_implied { &implied } else { listed.items() } {
            let Some(name) = node
                .get("pool_name")
                .scalar()
                .filter(|name| !name.is_empty())
            else {
                if node.is_null() || node.get("pool_name").str().is_some() {
                    findings.add(crate::document::conform::missing(node, "pool_name"));
                }
                continue;
            };
            if self
                .pools
                .iter()
                .any(|pool| pool.manager.name == manager.name && pool.name == name)
            {
                findings.add(super::master_checks::repeated_pool(node));
            } else {
                self.pools.push(Pool {
                    manager: manager.clone(),
                    name,
                    node: node.clone(),
                });
            }
        }
        self.managers.push(manager);
        Some(())
    }

    /// A task default: the pool's own, or else the top-level one.
    pub(super) fn default_of<'a>(&'a self, pool: &'a Pool, path: &str) -> &'a Node {
        let own = pool.node.get("task_container_defaults").at(path);
        if own.is_unset() {
            self.root.get("task_container_defaults").at(path)
        } else {
            own
        }
    }

    pub(super) fn max_slots_per_pod(&self, pool: &Pool) -> Option<i64> {
        let path = "task_container_defaults.kubernetes.max_slots_per_pod";
        let limit = pool
            .node
            .at(path)
            .int()
            .or(pool.manager.node.get("max_slots_per_pod").int())
            .or(self.root.at(path).int());
        limit.map(|limit| limit.clamp(0, 1_000_000))
    }

    pub fn pool_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pools
            .iter()
            .map(|pool| (pool.manager.name.as_str(), pool.name.as_str()))
    }
}

impl Manager {
    pub fn kind(&self) -> &str {
        self.node.get("type").non_empty().unwrap_or("agent")
    }

    pub fn is_kubernetes(&self) -> bool {
        self.kind() == "kubernetes"
    }

    /// Finds its pools, the cluster's partitions, by itself.
    pub fn is_hpc(&self) -> bool {
        matches!(self.kind(), "slurm" | "pbs")
    }

    pub fn has_cpu_slots(&self) -> bool {
        self.node.get("slot_type").text() == "cpu"
    }

    pub fn slot(&self) -> Result<Slot, String> {
        let cores = self.node.at("slot_resource_requests.cpu");
        let millis = cores
            .number()
            .and_then(|_| Quantity::parse(&cores.scalar()?))
            .map(Quantity::millis);
        let slot_type = self.node.get("slot_type");
        match slot_type.text() {
            _ if !self.is_kubernetes() => Err(format!(
                "Its manager is of type {}, so its slots are not Kubernetes nodes.",
                crate::document::words::quote(self.kind())
            )),
            "cpu" => match millis.filter(|millis| *millis > 0) {
                Some(size) => Ok(Slot {
                    resource: Resource::CPU,
                    size,
                }),
                None => Err(
                    "Its manager has CPU slots, but does not say how large they are.".to_owned(),
                ),
            },
            "rocm" => Ok(Slot {
                resource: Resource::AMD,
                size: 1,
            }),
            text if slot_type.is_unset() || matches!(text, "gpu" | "cuda") => Ok(Slot {
                resource: Resource::NVIDIA,
                size: 1,
            }),
            _ => Err("Its manager's slot type is not valid.".to_owned()),
        }
    }

    /// The setting that names the default pool for tasks with or without slots, and the name.
    pub fn default_pool(&self, with_slots: bool) -> (&Node, Option<&str>) {
        let keys = if with_slots {
            ["compute", "gpu"]
        } else {
            ["aux", "cpu"]
        };
        let mut settings = keys
            .iter()
            .map(|key| self.node.get(&format!("default_{key}_resource_pool")));
        let setting = settings
            .find(|setting| !setting.is_unset())
            .unwrap_or(&crate::document::NULL);
        (
            setting,
            (!self.node.get("no_default_resource_pools").is_true())
                .then(|| setting.non_empty().unwrap_or("default")),
        )
    }
}

impl Platform for Master {
    fn managers(&self) -> Vec<String> {
        self.managers
            .iter()
            .filter(|manager| manager.is_kubernetes())
            .map(|manager| manager.name.clone())
            .collect()
    }

    fn pools(&self, settings: &Settings) -> Vec<PoolPlan> {
        let plan = |pool: &Pool| {
            let is_default =
                |with_slots| pool.manager.default_pool(with_slots).1 == Some(&pool.name);
            let own = pool.node.get("task_container_defaults");
            PoolPlan {
                manager: pool.manager.name.clone(),
                name: pool.name.clone(),
                description: pool.node.get("description").text().to_owned(),
                span: pool.node.get("pool_name").span,
                pod: self.one_slot_pod(pool, settings),
                max_slots_per_pod: self.max_slots_per_pod(pool),
                auxiliary: !is_default(true)
                    && !pool.manager.has_cpu_slots()
                    && (is_default(false) || (own.has("cpu_pod_spec") && !own.has("gpu_pod_spec"))),
            }
        };
        self.pools.iter().map(plan).collect()
    }

    fn pod(&self, pool: usize, slots: i64, settings: &Settings) -> Option<Launch> {
        self.build(
            self.pools.get(pool)?,
            slots,
            &crate::document::NULL,
            settings.is_stock(),
        )
    }

    fn prefer_cpu(&self, preference: &CpuPreference, _: &Source, settings: &Settings) -> Patch {
        self.patch(preference, settings.is_stock())
    }

    fn shareable(&self) -> String {
        shared::yaml(&self.root, "SharedMaster")
    }
}
