//! What a platform must give, for its pools to be counted and explained.

use super::determined::Task;
use super::determined::stock_count::StockCount;
use crate::submission::{PodSet, Submission, Template};
use slotwise_api::{CpuPreference, Settings, Spawn, SpawnChoices};
use slotwise_cluster::agents::Fleet;
use slotwise_cluster::replies::Database;
use slotwise_document::schema::Schema;
use slotwise_document::{Change, Findings, Source, Span, YamlNode, words};
use slotwise_engine::agents::AgentRules;
use slotwise_engine::counts::Slot;
use std::fmt;

pub const DEFAULT_MANAGER: &str = "default";

/// Reads the objects of a file. `None` if they cannot be read at all.
type Read = fn(&[&YamlNode], &mut Source, &Settings, &mut Findings) -> Option<Box<dyn Platform>>;

/// How one platform's config is told, and read.
pub struct Format {
    pub recognises: fn(&YamlNode) -> bool,
    pub read: Read,
    /// The field table of a document that it recognises, and the section to start at.
    pub table: fn(&YamlNode) -> (&'static Schema, &'static str),
}

/// A loaded config.
pub trait Platform: Send {
    /// The managers that run on Kubernetes, in order.
    fn managers(&self) -> Vec<String>;
    fn pools(&self, settings: &Settings) -> Vec<PoolDefinition>;
    /// The pod of a task that asks a pool for this many slots, and for nothing else.
    fn pod(&self, pool: usize, slots: i64, settings: &Settings) -> Option<Template>;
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

    /// For a platform whose users pick from a list of whole pods.
    fn offerings(&self, _pool: usize) -> &[Offering] {
        &[]
    }

    fn task_runner(&self) -> Option<&dyn TaskRunner> {
        None
    }

    /// The platform's own way to count a pool's slots, which may give another number than ours.
    fn own_count(&self, _pool: usize) -> Option<StockCount> {
        None
    }

    /// The name of a namespace without which the platform does not start on this manager's cluster.
    fn required_namespace(&self, _manager: &str) -> Option<&YamlNode> {
        None
    }

    /// The managers that are not Kubernetes, in order.
    fn agent_managers(&self) -> Vec<AgentManager<'_>> {
        Vec::new()
    }

    /// The names of the pools that the config itself lists.
    fn listed_pools(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Adds a pool for each Slurm or PBS partition that only the agents show. Returns whether the pools changed.
    fn add_partitions(&mut self, _fleet_of: FleetOf<'_, '_>) -> bool {
        false
    }
}

/// Gives a manager's agents, and whether other managers' agents may be among them.
pub type FleetOf<'f, 'a> = &'f dyn Fn(&str) -> Option<(&'a Fleet, bool)>;

/// A manager that runs tasks on agents, Slurm or PBS.
pub struct AgentManager<'a> {
    pub name: &'a str,
    /// The pools that the config lists for it.
    pub pools: Vec<&'a str>,
    /// It also makes a pool of each partition that it finds.
    pub finds_partitions: bool,
}

/// A platform that takes task configs. A `pool` is a position among the platform's own pools.
pub trait TaskRunner {
    fn submit(&self, task: &Task, database: &Database, findings: &mut Findings) -> Submission;
    /// The task's pods if it were sent to this pool. `None` if the pool would refuse it.
    fn pods_in(&self, task: &Task, pool: usize, database: &Database) -> Option<PodSet>;
    /// The edits that send the task to this pool.
    fn reroute(&self, task: &Task, pool: usize) -> Vec<Change>;
    /// The pod that deletes an experiment's old checkpoints, and the pool that it runs in.
    fn checkpoint_gc(&self, task: &Task, pool: usize) -> Option<(usize, Template)>;
}

/// A platform that has a spawn page.
pub trait Spawner {
    fn choices(&self) -> SpawnChoices;
    fn submit(&self, spawn: &Spawn, findings: &mut Findings) -> Submission;
}

/// One pod that a user can pick.
pub struct Offering {
    pub name: String,
    pub span: Span,
    pub spawn: Spawn,
    pub template: Template,
    /// The first error in its pod.
    pub error: Option<String>,
}

/// A platform whose users pick a size.
pub trait Notebooks {
    fn sizes(&self) -> &[Size];
    fn notebook(&self, pool: usize, size: Option<&str>, gpus: i64) -> Option<Template>;
    /// The GPUs of a notebook in the pool whose user asks for this many.
    fn gpus(&self, pool: usize, asked: i64) -> i64;
}

#[derive(Clone, Debug)]
pub struct Size {
    pub name: String,
    pub span: Span,
    /// It decides all of a notebook's requests but its GPUs, and nothing else.
    pub is_only_requests: bool,
}

/// A pool as its config describes it.
#[derive(Clone, Debug)]
pub struct PoolDefinition {
    pub manager: String,
    pub name: String,
    pub description: String,
    pub span: Span,
    /// Its one-slot pod.
    pub pod: Result<(Template, Slot), Uncountable>,
    /// Set if its manager is not Kubernetes.
    pub agents: Option<AgentRules>,
    pub max_slots_per_pod: Option<i64>,
    /// Meant for tasks without slots, so having none is no fault.
    pub auxiliary: bool,
}

/// Why a pool has no one-slot pod.
#[derive(Clone, Debug)]
pub enum Uncountable {
    /// Its manager is of this other type.
    NotKubernetes(String),
    NoSlotSize,
    NoRequests,
    InvalidSlotType,
    /// Its GPUs are claimed from this driver.
    NoDeviceClass(String),
    /// The first error in the default pod spec.
    InvalidSpec(String),
    /// The first error in the pod that several profiles make.
    InvalidPod(String),
}

impl fmt::Display for Uncountable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Uncountable::NotKubernetes(kind) => write!(
                out,
                "Its manager is of type {}, so its slots are not Kubernetes nodes.",
                words::quote(kind)
            ),
            Uncountable::NoSlotSize => {
                write!(
                    out,
                    "Its manager has CPU slots, but does not say how large they are."
                )
            }
            Uncountable::NoRequests => write!(
                out,
                "Its notebooks request nothing, so there is nothing to count."
            ),
            Uncountable::InvalidSlotType => write!(out, "Its manager's slot type is not valid."),
            Uncountable::NoDeviceClass(driver) => write!(
                out,
                "Its GPUs are taken by claims, and no device class named {} is loaded.",
                words::quote(driver)
            ),
            Uncountable::InvalidSpec(error) => write!(out, "Its pod spec is invalid. {error}"),
            Uncountable::InvalidPod(error) => write!(out, "Its pod is invalid. {error}"),
        }
    }
}

/// Config text that makes a platform itself add the CPU preference.
pub struct Patch {
    pub place: String,
    pub yaml: String,
    pub change: Vec<Change>,
    /// `yaml` takes the place of sections of the file, so it must have their anchors and comments.
    pub replaces_sections: bool,
}
