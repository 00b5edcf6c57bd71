//! Finds the master config in a file, and reads its resource managers and pools.
//!
//! Follows `ResolveResource` and `Validate` in `master/internal/config/resource_config.go`.

use super::master::{Manager, Master, Pool};
use super::newer_pod_fields::Decoding;
use super::task_kind::task_kind;
use super::{SCHEMA, helm, newer_pod_fields, reader, sharing};
use crate::platforms::DEFAULT_MANAGER;
use slotwise_api::Settings;
use slotwise_document::conform::missing;
use slotwise_document::{Code, Finding, Findings, Source, Style, YamlNode, placeholders, words};

const FILE: &str = "master.yaml";
const MASTER_KEYS: [&str; 3] = [
    "resource_manager",
    "resource_pools",
    "task_container_defaults",
];
const MAX_POOLS: usize = 1000;
const MAX_MANAGERS: usize = 100;

/// Counts the keys of `node` that only `master.yaml` has.
fn count_master_keys(node: &YamlNode) -> usize {
    MASTER_KEYS
        .iter()
        .filter(|key| node.entry(key).is_some())
        .count()
}

/// The map that holds the config: the document itself, or the values of a subchart in it.
fn body(document: &YamlNode) -> Option<&YamlNode> {
    let is_config = |node: &YamlNode| {
        helm::count_chart_keys(node) + count_master_keys(node) > 0
            || node.has("additional_resource_managers")
    };
    let is_master_without_pools =
        document.has("db") && (document.has("checkpoint_storage") || document.has("port"));
    if is_config(document) || is_master_without_pools {
        return Some(document);
    }
    if is_config(document.get("determined")) {
        return Some(document.get("determined"));
    }
    let children = || document.entries().iter().map(|entry| &entry.value);
    if let Some(subchart) = children().find(|child| helm::count_chart_keys(child) > 0) {
        return Some(subchart);
    }
    children()
        .map(|child| child.get("determined"))
        .find(|node| is_config(node))
}

/// The text of `master.yaml` inside a ConfigMap or a Secret, and whether the text is base64.
fn embedded_file(object: &YamlNode) -> Option<(&YamlNode, bool)> {
    let is_secret = object.get("kind").text() == "Secret";
    let places = [
        (object.get("stringData").get(FILE), false),
        (object.get("data").get(FILE), is_secret),
    ];
    places.into_iter().find(|(text, _)| text.str().is_some())
}

/// The text of a `master.yaml` that cannot be edited where it is: base64, or a quoted string.
pub(crate) fn decoded_file(object: &YamlNode) -> Option<String> {
    match embedded_file(object)? {
        (text, true) => text.decode_base64(),
        (text, false) if text.style != Style::Block => Some(text.text().to_owned()),
        _ => None,
    }
}

/// The section of the field table that a document starts at.
pub(super) fn section_of(document: &YamlNode) -> &'static str {
    if body(document).is_some_and(is_helm) {
        "Values"
    } else {
        "Master"
    }
}

fn is_helm(body: &YamlNode) -> bool {
    helm::count_chart_keys(body) > count_master_keys(body)
}

pub(super) fn recognises(object: &YamlNode) -> bool {
    embedded_file(object).is_some()
        || (!object.has("apiVersion")
            && (object.has("db") || task_kind(object).is_none())
            && body(object).is_some())
        || helm::count_chart_keys(object) + count_master_keys(object) > 0
}

pub(super) fn read(
    objects: &[&YamlNode],
    source: &mut Source,
    settings: &Settings,
    findings: &mut Findings,
) -> Option<Master> {
    let mut found = objects.iter().copied().filter(|object| recognises(object));
    let object = found.next()?;
    if let Some(second) = found.next() {
        let message = "This document is a second Determined config. Slotwise reads only the first.";
        findings.add(
            Code::IgnoredKey
                .at(second.span, message)
                .help("Merge the two configs into one document."),
        );
    }
    let embedded = match embedded_file(object) {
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
    for prefix in [
        "",
        "resource_pools.",
        "additional_resource_managers.resource_pools.",
    ] {
        let path = format!(
            "{prefix}task_container_defaults.cpu_pod_spec|gpu_pod_spec|checkpoint_gc_pod_spec"
        );
        newer_pod_fields::drop_newer(&mut root, &path, Decoding::Lenient, findings);
    }
    sharing::report_marks(&mut root, findings);
    let mut listed = ManagersAndPools::default();
    for group in std::iter::once(&root).chain(root.get("additional_resource_managers").items()) {
        listed.add_manager(group, findings)?;
    }
    let mut master = Master {
        written: written.clone(),
        is_helm: is_helm(written),
        root,
        managers: listed.managers,
        pools: listed.pools,
        findings: findings.clone(),
        validated_under: None,
    };
    master.check(settings, findings);
    if !findings.has_errors() {
        master.validated_under = Some(settings.rules);
    }
    Some(master)
}

#[derive(Default)]
struct ManagersAndPools {
    managers: Vec<Manager>,
    pools: Vec<Pool>,
}

impl ManagersAndPools {
    /// Adds the manager and the pools in `group`. Returns `None` if there are too many managers or
    /// pools.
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
            let message = "The config has more than 1,000 pools or 100 resource managers, which \
                 is the most that Slotwise reads.";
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
        "Another resource manager is already named {}, so Slotwise ignores this manager.",
        words::quote(&manager.name)
    );
    Code::DuplicateValue
        .at(span, message)
        .help("Give each resource manager a different `cluster_name`.")
}

fn repeated_pool(pool: &YamlNode) -> Finding {
    let name = pool.get("pool_name");
    let message = format!(
        "The resource manager already has a pool named {}, so Slotwise ignores this pool.",
        words::quote(name.text())
    );
    Code::DuplicateValue
        .at(name.span, message)
        .help("Rename or remove one of the two pools.")
}
