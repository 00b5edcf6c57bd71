//! Finds the master config in a file, and reads its managers and pools.

use super::master::{Manager, Master, Pool};
use super::old_types::Decoding;
use super::task_kind::task_kind;
use super::{SCHEMA, helm, old_types, reader, sharing};
use crate::platforms::DEFAULT_MANAGER;
use slotwise_api::Settings;
use slotwise_document::conform::missing;
use slotwise_document::{Code, Finding, Findings, Source, YamlNode, placeholders, words};

const FILE: &str = "master.yaml";
const OWN_KEYS: [&str; 3] = [
    "resource_manager",
    "resource_pools",
    "task_container_defaults",
];
const MAX_POOLS: usize = 1000;
const MAX_MANAGERS: usize = 100;

fn master_likeness(node: &YamlNode) -> usize {
    OWN_KEYS
        .iter()
        .filter(|key| node.entry(key).is_some())
        .count()
}

/// The map that holds the config: the document, or a subchart's key in it.
fn body(document: &YamlNode) -> Option<&YamlNode> {
    let is_config = |node: &&YamlNode| {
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
fn holder(object: &YamlNode) -> Option<(&YamlNode, bool)> {
    let is_secret = object.get("kind").text() == "Secret";
    let places = [
        (object.get("stringData").get(FILE), false),
        (object.get("data").get(FILE), is_secret),
    ];
    places.into_iter().find(|(text, _)| text.str().is_some())
}

/// The section of the field table that a document starts at.
pub fn section_of(document: &YamlNode) -> &'static str {
    if body(document).is_some_and(is_helm) {
        "Values"
    } else {
        "Master"
    }
}

fn is_helm(body: &YamlNode) -> bool {
    helm::likeness(body) > master_likeness(body)
}

pub fn recognises(object: &YamlNode) -> bool {
    holder(object).is_some()
        || (!object.has("apiVersion")
            && (object.has("db") || task_kind(object).is_none())
            && body(object).is_some())
        || helm::likeness(object) + master_likeness(object) > 0
}

pub fn read(
    objects: &[&YamlNode],
    source: &mut Source,
    settings: &Settings,
    findings: &mut Findings,
) -> Option<Master> {
    let mut found = objects.iter().copied().filter(|object| recognises(object));
    let object = found.next()?;
    if let Some(second) = found.next() {
        let message = "This is a second Determined config, and only the first is read.";
        findings.add(
            Code::IgnoredKey
                .at(second.span, message)
                .help("Merge the two into one document."),
        );
    }
    let embedded = match holder(object) {
        Some((text, is_base64)) => Some(source.embed(text, is_base64, findings)?),
        None => None,
    };
    let document = embedded.as_ref().unwrap_or(object);
    let Some(written) = body(document) else {
        let message = "This `master.yaml` has no resource manager and no pools.";
        findings.add(Code::WrongKind.at(document.span.or(object.span), message));
        return None;
    };
    let section = section_of(document);
    let is_read = |key: &str| {
        SCHEMA
            .section(section)
            .and_then(|section| section.field(key))
            .is_some_and(|field| field.kind != "any")
    };
    placeholders::scan_where(written, &is_read, findings);
    let mut root = reader().conform(written, section, findings);
    if is_helm(written) {
        root = helm::to_master(&root);
    }
    for holder in [
        "",
        "resource_pools.",
        "additional_resource_managers.resource_pools.",
    ] {
        let path = format!(
            "{holder}task_container_defaults.cpu_pod_spec|gpu_pod_spec|checkpoint_gc_pod_spec"
        );
        old_types::drop_newer(&mut root, &path, Decoding::Lenient, findings);
    }
    sharing::find_marks(&mut root, findings);
    let mut listing = Listing::default();
    for group in std::iter::once(&root).chain(root.get("additional_resource_managers").items()) {
        listing.add_manager(group, findings)?;
    }
    let mut master = Master {
        written: written.clone(),
        helm: is_helm(written),
        root,
        managers: listing.managers,
        pools: listing.pools,
        findings: findings.clone(),
        sound_under: None,
    };
    master.check(settings, findings);
    if !findings.has_errors() {
        master.sound_under = Some(settings.rules);
    }
    Some(master)
}

#[derive(Default)]
struct Listing {
    managers: Vec<Manager>,
    pools: Vec<Pool>,
}

impl Listing {
    /// `group` holds a manager and its pools. `None` past a limit.
    fn add_manager(&mut self, group: &YamlNode, findings: &mut Findings) -> Option<()> {
        let node = group.get("resource_manager");
        let name = node
            .get("cluster_name")
            .non_empty()
            .or(node.get("name").non_empty());
        let manager = Manager {
            name: name.unwrap_or(DEFAULT_MANAGER).to_owned(),
            node: node.clone(),
            partitions: None,
        };
        let listed = group.get("resource_pools");
        if self.pools.len() + listed.items().len() > MAX_POOLS
            || self.managers.len() == MAX_MANAGERS
        {
            let message =
                "This config has more than 1,000 pools or 100 managers, which is the limit.";
            findings.add(Code::TooLarge.at(group.span, message));
            return None;
        }
        if self.managers.iter().any(|other| other.name == manager.name) {
            findings.add(repeated_manager(&manager, group));
            return Some(());
        }
        if listed.is_null() && self.managers.is_empty() && !manager.is_hpc() {
            self.add_pool(
                &manager,
                &YamlNode::map([("pool_name", "default".into())]),
                findings,
            );
        }
        for pool in listed.items() {
            self.add_pool(&manager, pool, findings);
        }
        self.managers.push(manager);
        Some(())
    }

    fn add_pool(&mut self, manager: &Manager, node: &YamlNode, findings: &mut Findings) {
        let name = node.get("pool_name").scalar().unwrap_or_default();
        if name.is_empty() {
            // The field table reports a name that is absent, or of another type.
            if node.is_null() || node.get("pool_name").str().is_some() {
                findings.add(missing(node, "pool_name"));
            }
        } else if self
            .pools
            .iter()
            .any(|pool| pool.name == name && pool.manager.name == manager.name)
        {
            findings.add(repeated_pool(node));
        } else {
            self.pools.push(Pool {
                manager: manager.clone(),
                name,
                node: node.clone(),
                is_partition: false,
            });
        }
    }
}

fn repeated_manager(manager: &Manager, group: &YamlNode) -> Finding {
    let span = manager
        .node
        .get("cluster_name")
        .span
        .or(manager.node.get("name").span)
        .or(group.span);
    let message = format!(
        "Another resource manager is already named {}, so this one is left out.",
        words::quote(&manager.name)
    );
    Code::DuplicateValue
        .at(span, message)
        .help("Give each a `cluster_name` of its own.")
}

fn repeated_pool(pool: &YamlNode) -> Finding {
    let name = pool.get("pool_name");
    let message = format!(
        "This manager already has a pool named {}, so this one is left out.",
        words::quote(name.text())
    );
    Code::DuplicateValue
        .at(name.span, message)
        .help("Rename or remove one of the two.")
}
