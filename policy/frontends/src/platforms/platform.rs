//! The traits that a platform implements, so that its pools can be counted and its tasks checked.

use super::determined::Task;
use super::determined::stock_count::StockCount;
use crate::submission::{PodSet, Submission, Template};
use slotwise_api::{CpuPreference, Settings, Spawn, SpawnChoices};
use slotwise_cluster::agents::Fleet;
use slotwise_cluster::replies::Database;
use slotwise_document::schema::Schema;
use slotwise_document::{Change, Code, Finding, Findings, Source, Span, YamlNode, words};
use slotwise_engine::agents::AgentRules;
use slotwise_engine::counts::Slot;
use std::fmt;

/// The name of a resource manager whose config gives it no name.
pub const DEFAULT_MANAGER: &str = "default";

/// Reads the objects of a file. Returns `None` if the objects cannot be read at all.
type Read = fn(&[&YamlNode], &mut Source, &Settings, &mut Findings) -> Option<Box<dyn Platform>>;

/// How to recognise and read one platform's config.
pub struct Format {
    pub(super) recognises: fn(&YamlNode) -> bool,
    pub(super) read: Read,
    /// Gives the field table for a document of this format, and the section to start at.
    pub table: fn(&YamlNode) -> (&'static Schema, &'static str),
}

/// One platform's loaded config. A `pool` argument is a position in the result of `pools`.
pub trait Platform: Send {
    /// The names of the resource managers that run on Kubernetes, in the order of the config.
    fn managers(&self) -> Vec<String>;
    fn pools(&self, settings: &Settings) -> Vec<PoolDefinition>;
    /// The pod of a task that asks a pool for this many slots, and for nothing else.
    fn pod(&self, pool: usize, slots: i64, settings: &Settings) -> Option<Template>;
    /// The config change that makes pods without GPUs prefer CPU nodes.
    fn prefer_cpu(&self, preference: &CpuPreference, source: &Source, settings: &Settings)
    -> Patch;
    /// The config with only what scheduling reads, as YAML.
    fn shareable(&self) -> String;

    fn notebooks(&self) -> Option<&dyn Notebooks> {
        None
    }

    fn spawner(&self) -> Option<&dyn Spawner> {
        None
    }

    /// The pods that a user can pick in this pool. The list is empty unless the platform has a
    /// fixed list of pods.
    fn offerings(&self, _pool: usize) -> &[Offering] {
        &[]
    }

    fn task_runner(&self) -> Option<&dyn TaskRunner> {
        None
    }

    /// How the platform itself counts a pool's slots. Its number may differ from the slots that
    /// tasks can use.
    fn stock_slot_count(&self, _pool: usize) -> Option<StockCount> {
        None
    }

    /// The name of a namespace without which the platform does not start on this manager's cluster.
    fn required_namespace(&self, _manager: &str) -> Option<&YamlNode> {
        None
    }

    /// The resource managers that do not run on Kubernetes, in the order of the config.
    fn agent_managers(&self) -> Vec<AgentManager<'_>> {
        Vec::new()
    }

    /// The names of the pools that the config itself lists.
    fn listed_pools(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Adds a pool for each Slurm or PBS partition that only the agents show. Returns whether the
    /// pools changed.
    fn add_partitions(&mut self, _fleet_of: FleetOf<'_, '_>) -> bool {
        false
    }
}

/// Given a manager's name, returns its agents, and whether other managers' agents may be among
/// them.
pub type FleetOf<'f, 'a> = &'f dyn Fn(&str) -> Option<(&'a Fleet, bool)>;

/// A manager that runs tasks on agents, Slurm or PBS.
pub struct AgentManager<'a> {
    pub name: &'a str,
    /// The pools that the config lists for this manager.
    pub pools: Vec<&'a str>,
    /// Whether the manager also makes a pool of each Slurm or PBS partition that it finds.
    pub finds_partitions: bool,
}

/// A platform that takes task configs. A `pool` is a position among the platform's own pools.
pub trait TaskRunner {
    /// Finds the task's pool, and builds the task's pods there.
    fn submit(&self, task: &Task, database: &Database, findings: &mut Findings) -> Submission;
    /// The pods that the task would have in this pool. Returns `None` if the pool would refuse the
    /// task.
    fn pods_in(&self, task: &Task, pool: usize, database: &Database) -> Option<PodSet>;
    /// The edits that send the task to this pool.
    fn reroute(&self, task: &Task, pool: usize) -> Vec<Change>;
    /// For an experiment in `pool`: the pool that runs its checkpoint garbage collection, and the
    /// pod that does the work.
    fn checkpoint_gc(&self, task: &Task, pool: usize) -> Option<(usize, Template)>;
}

/// A platform that has a spawn page.
pub trait Spawner {
    fn choices(&self) -> SpawnChoices;
    fn submit(&self, spawn: &Spawn, findings: &mut Findings) -> Submission;
}

/// One pod that a hub's user can pick: a profile, with one choice for each of its options.
pub struct Offering {
    pub name: String,
    pub span: Span,
    pub spawn: Spawn,
    pub template: Template,
    /// The message of the first error in the pod.
    pub error: Option<String>,
}

/// A platform whose users pick a notebook size.
pub trait Notebooks {
    fn sizes(&self) -> &[Size];
    /// The pod of a notebook in this pool. Returns `None` if the hub fails to build the pod.
    fn notebook(&self, pool: usize, size: Option<&str>, gpus: i64) -> Option<Template>;
    /// The number of GPUs that a notebook in this pool gets when its user asks for `asked` GPUs.
    fn gpus(&self, pool: usize, asked: i64) -> i64;
}

#[derive(Clone, Debug)]
pub struct Size {
    pub name: String,
    pub span: Span,
    /// Whether the size sets only the notebook's requests: no GPUs, volumes, tolerations or
    /// affinity.
    pub sets_only_requests: bool,
}

/// A pool as its config describes it.
#[derive(Clone, Debug)]
pub struct PoolDefinition {
    pub manager: String,
    pub name: String,
    pub description: String,
    pub span: Span,
    /// The pod of a task that asks for one slot, and what one slot is.
    pub pod: Result<(Template, Slot), Uncountable>,
    /// The rules for fitting tasks to agents, if the pool's manager is not Kubernetes.
    pub agents: Option<AgentRules>,
    pub max_slots_per_pod: Option<i64>,
    /// Whether the pool is meant for tasks without slots. Such a pool may have no slots.
    pub auxiliary: bool,
}

/// Why a pool has no pod for one slot, so that its slots cannot be counted.
#[derive(Clone, Debug)]
pub enum Uncountable {
    /// The pool's resource manager has this type.
    NotKubernetes(String),
    /// The slots are CPUs, and the config does not say how many cores a slot has.
    NoSlotSize,
    /// The pool's notebooks request no GPU, memory or CPU.
    NoRequests,
    InvalidSlotType,
    /// Pods claim the pool's GPUs from this DRA driver, whose DeviceClass is not loaded.
    NoDeviceClass(String),
    /// The message of the first error in the pool's default pod spec.
    InvalidSpec(String),
    /// The message of the first error in the pod that a hub's profiles make.
    InvalidPod(String),
}

impl fmt::Display for Uncountable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Uncountable::NotKubernetes(kind) => write!(
                out,
                "The pool's resource manager has the type {}, so the pool has no Kubernetes nodes.",
                words::quote(kind)
            ),
            Uncountable::NoSlotSize => {
                write!(
                    out,
                    "The pool's resource manager has CPU slots, but no slot size. Set \
                         `slot_resource_requests.cpu`."
                )
            }
            Uncountable::NoRequests => write!(
                out,
                "The pool's notebooks request no GPU, memory or CPU, so the pool has no \
                     slots to count."
            ),
            Uncountable::InvalidSlotType => write!(
                out,
                "The `slot_type` of the pool's resource manager is not valid. Use \
                     `gpu`, `cuda`, `rocm` or `cpu`."
            ),
            Uncountable::NoDeviceClass(driver) => write!(
                out,
                "Pods get this pool's GPUs through ResourceClaims, but DeviceClass {} \
                     is not loaded. Load the cluster's DeviceClasses.",
                words::quote(driver)
            ),
            Uncountable::InvalidSpec(error) => {
                write!(out, "The pool's default pod spec is invalid. {error}")
            }
            Uncountable::InvalidPod(error) => {
                write!(out, "The pool's notebook pod is invalid. {error}")
            }
        }
    }
}

/// A config change that makes a platform add the preference for CPU nodes to its pods.
#[derive(Default)]
pub struct Patch {
    /// A sentence that tells the user where to put `yaml`.
    pub place: String,
    /// The text to paste. It is empty if the config already has the preference.
    pub yaml: String,
    /// The same change, as edits of the config.
    pub change: Vec<Change>,
    /// Whether `yaml` replaces whole sections of the file, and so must keep their anchors and comments.
    pub replaces_sections: bool,
}

/// Whether a finding in a pool's pod means that the pool cannot be counted. A repeated key is an
/// error too, but the pod that it makes is still valid.
pub(super) fn invalidates_pod(finding: &Finding) -> bool {
    finding.is_error() && finding.code != Code::DuplicateKey
}
