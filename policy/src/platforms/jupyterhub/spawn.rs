//! Merges the profiles that apply to a user and an image into a notebook's pod.

use super::{Hub, name_of};
use crate::admission;
use crate::document::{Code, Findings, Node, Span, words};
use crate::platforms::{Launch, Plan, empty_pod};
pub use slotwise_api::Spawn;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const HOME: &str = "/opt/app-root/src";

pub fn names(list: &Node) -> Vec<String> {
    list.items()
        .iter()
        .chain([list])
        .filter_map(Node::scalar)
        .filter(|name| !name.is_empty())
        .collect()
}

pub fn matches(profile: &Node, key: &str, chosen: Option<&str>) -> bool {
    let list = profile.get(key);
    let is = |item: &Node| {
        item.str()
            .is_some_and(|name| Some(name) == chosen || (key == "users" && name == "*"))
    };
    list.is_unset() || list.items().iter().chain([list]).any(is)
}

/// Whether the profile changes which nodes a notebook may use.
pub fn places(profile: &Node) -> bool {
    !profile.get("node_tolerations").is_unset()
        || profile.get("node_affinity").entry(REQUIRED).is_some()
}

pub(super) fn matching(profile: &Node) -> Spawn {
    let first = |key| names(profile.get(key)).into_iter().next();
    Spawn {
        user: first("users"),
        image: first("images"),
        ..Spawn::default()
    }
}

pub(super) fn gets(spawn: &Spawn, profile: &Node) -> bool {
    matches(profile, "users", spawn.user.as_deref())
        && matches(profile, "images", spawn.image.as_deref())
}

/// Resources with both requests and limits, or null if they have neither.
pub fn complete(resources: &Node) -> Node {
    let mut legacy = Node::map([]);
    for (old, new) in [("mem_limit", "memory"), ("cpu_limit", "cpu")]
        .into_iter()
        .filter(|(old, _)| !resources.get(old).is_unset())
    {
        legacy.set(new, resources.get(old).clone());
    }
    let side = |own: &str, other: &str| match resources.entry(own) {
        _ if !legacy.entries().is_empty() => legacy.clone(),
        Some(entry) => entry.value.clone(),
        None => resources.get(other).clone(),
    };
    let (requests, limits) = (side("requests", "limits"), side("limits", "requests"));
    if requests.entries().is_empty() && limits.entries().is_empty() {
        return Node::default();
    }
    Node::map([("requests", requests), ("limits", limits)]).with_span(resources.span)
}

fn overlay(base: &mut Node, layer: &Node) {
    layer
        .entries()
        .iter()
        .for_each(|entry| base.set(&entry.key, entry.value.clone()));
    base.span = layer.span.or(base.span);
}

fn variables(env: &Node) -> Vec<Node> {
    let named = env.entries().iter().map(|e| {
        Node::map([
            ("name", Node::from(e.key.as_str()).with_span(e.key_span)),
            ("value", e.value.clone()),
        ])
    });
    let mut all: Vec<Node> = env.items().iter().cloned().chain(named).collect();
    for variable in all
        .iter_mut()
        .filter(|variable| variable.has("value") && variable.get("value").str().is_none())
    {
        let value = variable.get("value");
        variable.set(
            "value",
            Node::from(value.to_json().as_str()).with_span(value.span),
        );
    }
    all
}

fn add_volume(volume: &Node, pod: &mut Node, container: &mut Node) {
    let safe = |c: char| {
        if c.is_ascii_alphanumeric() || c == '.' {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let text: String = volume.get("name").text().chars().map(safe).collect();
    let name = Node::from(text.as_str()).with_span(volume.get("name").span);
    let given = volume.get("mountPath").non_empty().unwrap_or(&text);
    let path = if given.starts_with('/') {
        given.to_owned()
    } else {
        format!("{HOME}/{given}")
    };
    let path = Node::from(path.as_str()).with_span(volume.get("mountPath").span.or(name.span));
    container.push_at(
        &["volumeMounts"],
        Node::map([("name", name.clone()), ("mountPath", path)]),
    );
    pod.push_at(
        &["spec", "volumes"],
        Node::map([
            ("name", name),
            (
                "persistentVolumeClaim",
                volume.get("persistentVolumeClaim").clone(),
            ),
        ]),
    );
}

impl Hub {
    /// The pod, and the profiles and size that made it.
    pub(super) fn build(&self, spawn: &Spawn) -> (Launch, Vec<&Node>) {
        let size = spawn.size.as_deref().and_then(|name| self.size(name));
        let layers: Vec<&Node> = self
            .profiles
            .iter()
            .filter(|profile| gets(spawn, profile))
            .chain(size)
            .collect();
        let image = spawn
            .image
            .as_deref()
            .map(str::trim)
            .filter(|image| !image.is_empty())
            .unwrap_or("notebook");
        let (mut pod, mut container) = (
            empty_pod(),
            Node::map([("name", "notebook".into()), ("image", image.into())]),
        );
        let (mut resources, mut affinity, mut gpus) = (Node::default(), Node::default(), 0);
        for layer in &layers {
            // A size is completed by itself, so it never inherits a limit.
            let own = layer.get("resources");
            overlay(
                &mut resources,
                &if size.is_some_and(|size| std::ptr::eq(size, *layer)) {
                    complete(own)
                } else {
                    own.clone()
                },
            );
            resources = complete(&resources);
            overlay(&mut affinity, layer.get("node_affinity"));
            variables(layer.get("env"))
                .into_iter()
                .for_each(|variable| container.push_at(&["env"], variable));
            layer
                .get("volumes")
                .items()
                .iter()
                .for_each(|volume| add_volume(volume, &mut pod, &mut container));
            gpus = layer
                .get("gpu")
                .scalar()
                .and_then(|count| count.parse().ok())
                .filter(|count| *count > 0)
                .unwrap_or(gpus);
        }
        let gpus = if spawn.gpus > 0 { spawn.gpus } else { gpus };
        for side in ["requests", "limits"].into_iter().filter(|_| gpus > 0) {
            resources.set_at(&[side, "nvidia.com/gpu"], gpus.to_string().as_str().into());
        }
        let tolerating = self
            .gpu_types
            .iter()
            .filter(|_| gpus > 0)
            .chain(layers.iter().copied());
        tolerating
            .flat_map(|layer| layer.get("node_tolerations").items())
            .for_each(|each| pod.push_at(&["spec", "tolerations"], each.clone()));
        if affinity.is_map() {
            pod.set_at(&["spec", "affinity", "nodeAffinity"], affinity);
        }
        container.set("resources", resources);
        pod.push_at(&["spec", "containers"], container);
        pod.drop_nulls();
        (
            Launch {
                pod,
                labels: vec![("component", "singleuser-server".to_owned())],
                ..Launch::default()
            },
            layers,
        )
    }

    /// The part of a spawn's pod that says which nodes it may use.
    pub(super) fn placement_of(&self, spawn: &Spawn) -> Node {
        let (mut tolerations, mut required) = (Vec::new(), &crate::document::NULL);
        for profile in self.profiles.iter().filter(|profile| gets(spawn, profile)) {
            tolerations.extend(
                profile
                    .get("node_tolerations")
                    .items()
                    .iter()
                    .map(Node::to_json),
            );
            required = profile
                .get("node_affinity")
                .entry(REQUIRED)
                .map_or(required, |entry| &entry.value);
        }
        Node::list(
            words::sorted(tolerations.iter().map(String::as_str))
                .into_iter()
                .map(Node::from)
                .chain([required.clone()])
                .collect(),
        )
    }

    pub fn plan(&self, spawn: &Spawn, findings: &mut Findings) -> Plan {
        if let Some(name) = spawn
            .size
            .as_deref()
            .filter(|name| self.size(name).is_none())
        {
            let sizes = self.size_names();
            let sizes: Vec<&str> = sizes.iter().map(String::as_str).collect();
            let help = format!(
                "The sizes are {}.",
                words::list(&words::closest(name, &sizes, 20), "and")
            );
            findings.add(
                Code::UnknownSize
                    .anywhere(format!("There is no size named {}.", words::quote(name)))
                    .help(help),
            );
        }
        let (launch, layers) = self.build(spawn);
        // A remark on a value that a later profile replaces says nothing about this pod.
        let matters = |finding: &&crate::document::Finding| {
            finding.code != Code::SuspiciousQuantity
                && layers.iter().any(|layer| layer.span.contains(finding.span))
        };
        self.findings
            .iter()
            .filter(matters)
            .for_each(|finding| findings.add(finding.clone()));
        admission::check(&launch.pod, "Pod", findings);
        let size = spawn.size.as_deref().and_then(|name| self.size(name));
        let profiles: Vec<String> = layers
            .iter()
            .take(layers.len() - usize::from(size.is_some()))
            .map(|layer| name_of(layer))
            .collect();
        let applied = words::list(
            &profiles.iter().map(String::as_str).collect::<Vec<_>>(),
            "and",
        );
        let then = size
            .map(|size| format!(", then the size {}", words::quote(&name_of(size))))
            .unwrap_or_default();
        let rules = self.placement_of(spawn);
        Plan {
            pool: self
                .placements
                .iter()
                .position(|placement| placement.rules == rules),
            launch: Some(launch),
            pods: 1,
            span: size.map_or(Span::NONE, |size| size.get("name").span),
            choices: vec![format!(
                "The profiles that apply, in order: {applied}{then}."
            )],
            profiles,
            ..Plan::default()
        }
    }
}
