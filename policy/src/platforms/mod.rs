//! Each platform turns its config into pools, and a task into pods. None knows of another.

pub mod determined;
pub mod jupyterhub;
pub mod manifest;
pub mod prefer_cpu;
mod shared;

use crate::cluster::Resource;
use crate::document::{Code, Findings, Node, Origin, Source, Span};
use crate::scheduling::Candidate;
use crate::settings::{CpuPreference, Settings};
use determined::Master;
use jupyterhub::Hub;
pub use slotwise_api::Device;

pub const DEFAULT_MANAGER: &str = "default";

/// A pod, and what its platform adds that a reader of the pod need not see.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub pod: Node,
    pub namespace: String,
    pub labels: Vec<(&'static str, String)>,
    pub avoids_disabled: bool,
}

impl Launch {
    pub fn candidate(&self, settings: &Settings) -> Option<Candidate> {
        let mut pod = self.pod.clone();
        if !self.namespace.is_empty() {
            pod.set_at(&["metadata", "namespace"], self.namespace.as_str().into());
        }
        for (key, value) in self
            .labels
            .iter()
            .filter(|(key, _)| !self.pod.at("metadata.labels").has(key))
        {
            pod.set_at(&["metadata", "labels", key], value.as_str().into());
        }
        let mut candidate = Candidate::submitted(&pod, settings.extended_resource_toleration)?;
        candidate.avoids_disabled = self.avoids_disabled;
        Some(candidate)
    }
}

/// What one slot is made of.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub resource: Resource,
    pub size: i64,
}

/// A pool as its config describes it.
#[derive(Clone, Debug)]
pub struct PoolPlan {
    pub manager: String,
    pub name: String,
    pub description: String,
    pub span: Span,
    /// Its one-slot pod, or why it has none.
    pub pod: Result<(Launch, Slot), String>,
    pub max_slots_per_pod: Option<i64>,
    /// Meant for tasks without slots, so having none is no fault.
    pub auxiliary: bool,
}

/// What a platform makes of one task.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// A position in the config's pools.
    pub pool: Option<usize>,
    pub device: Option<Device>,
    pub launch: Option<Launch>,
    pub pods: i64,
    pub slots: Option<i64>,
    /// Where the task says how much it wants.
    pub span: Span,
    /// The number of slots or of replicas, if one is written.
    pub count: Span,
    /// The task's document, and the keys from there to its own pod spec.
    pub spec: (Span, Vec<&'static str>),
    /// How the pool and the spec were chosen, in sentences.
    pub choices: Vec<String>,
    pub profiles: Vec<String>,
}

/// Config text that makes a platform itself add the CPU preference.
pub struct Patch {
    pub place: String,
    pub yaml: String,
    pub change: Vec<crate::document::Change>,
}

/// The seam between the reports and a platform's config.
pub trait Platform {
    /// The managers that run on Kubernetes, in order.
    fn managers(&self) -> Vec<String>;
    fn pools(&self, settings: &Settings) -> Vec<PoolPlan>;
    /// The pod of a task that asks a pool for this many slots, and for nothing else.
    fn pod(&self, pool: usize, slots: i64, settings: &Settings) -> Option<Launch>;
    fn prefer_cpu(&self, preference: &CpuPreference, source: &Source, settings: &Settings)
    -> Patch;
    /// The config with only what scheduling reads, as YAML.
    fn shareable(&self) -> String;
}

#[derive(Clone, Default)]
enum Loaded {
    #[default]
    Nothing,
    Determined(Master),
    JupyterHub(Hub),
}

#[derive(Clone, Default)]
pub struct Config {
    pub source: Source,
    loaded: Loaded,
}

impl Config {
    pub fn recognises(document: &Node) -> bool {
        objects(std::slice::from_ref(document))
            .any(|object| determined::recognises(object) || jupyterhub::recognises(object))
    }

    /// The error is a text that cannot be read as a config at all.
    pub fn read(
        text: &str,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Result<Config, Source> {
        let mut source = Source::read(text, Origin::Config, findings);
        match Config::load(&mut source, settings, findings) {
            Some(loaded) => Ok(Config { source, loaded }),
            None => Err(source),
        }
    }

    fn load(source: &mut Source, settings: &Settings, findings: &mut Findings) -> Option<Loaded> {
        let documents = source.documents.clone();
        let objects: Vec<&Node> = objects(&documents).collect();
        let loaded = if objects.iter().any(|object| determined::recognises(object)) {
            Loaded::Determined(Master::read(&objects, source, settings, findings)?)
        } else if objects.iter().any(|object| jupyterhub::recognises(object)) {
            Loaded::JupyterHub(Hub::read(&objects, source, findings)?)
        } else {
            let first = objects.first().copied().or(documents.first())?;
            let is = match first.get("kind").text() {
                "Node" | "Pod" | "Namespace" => {
                    "This is a cluster dump or a manifest, not a pool config."
                }
                _ if determined::task_kind(first).is_some() => {
                    "This is a task's config, not a pool config."
                }
                _ => "This is not a pool config.",
            };
            let help = "Load Determined's `master.yaml` or Helm values, or JupyterHub's profile ConfigMaps.";
            findings.add(Code::WrongKind.at(first.span, is).help(help));
            return None;
        };
        Some(loaded)
    }

    pub fn platform(&self) -> Option<&dyn Platform> {
        match &self.loaded {
            Loaded::Nothing => None,
            Loaded::Determined(master) => Some(master),
            Loaded::JupyterHub(hub) => Some(hub),
        }
    }

    pub fn master(&self) -> Option<&Master> {
        if let Loaded::Determined(master) = &self.loaded {
            Some(master)
        } else {
            None
        }
    }

    pub fn hub(&self) -> Option<&Hub> {
        if let Loaded::JupyterHub(hub) = &self.loaded {
            Some(hub)
        } else {
            None
        }
    }
}

/// Documents, with each List replaced by its items.
pub fn objects(documents: &[Node]) -> impl Iterator<Item = &Node> {
    documents
        .iter()
        .flat_map(|document| match document.get("items") {
            items if items.is_list() && document.get("kind").text().ends_with("List") => {
                items.items()
            }
            _ => std::slice::from_ref(document),
        })
}

/// A Pod with nothing in it yet.
fn empty_pod() -> Node {
    Node::map([
        ("apiVersion", "v1".into()),
        ("kind", "Pod".into()),
        ("metadata", Node::map([])),
        ("spec", Node::map([])),
    ])
}

/// The toleration for exactly this taint.
pub fn toleration(taint: &crate::cluster::placement::Taint) -> Node {
    let mut toleration = Node::map([("key", taint.key.as_str().into())]);
    if taint.value.is_empty() {
        toleration.set("operator", "Exists".into());
    } else {
        toleration.set("value", taint.value.as_str().into());
    }
    toleration.set("effect", taint.effect.as_str().into());
    toleration
}
