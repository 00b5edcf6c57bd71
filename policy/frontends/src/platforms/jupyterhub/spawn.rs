//! Merges the profiles that apply to a user and an image into a notebook's pod.

use super::{Hub, name_of, raises};
use crate::admission;
use crate::platforms::Spawner;
use crate::submission::{Places, PodSet, Route, Submission, Template, empty_pod};
use slotwise_api::{Spawn, SpawnChoices};
use slotwise_document::{Code, Finding, Findings, Span, YamlNode, words};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
/// What the spawn page sends for no size.
const NO_SIZE: [&str; 2] = ["Default", "None"];
const HOME: &str = "/opt/app-root/src";

pub fn names(list: &YamlNode) -> Vec<String> {
    list.items()
        .iter()
        .chain([list])
        .filter_map(YamlNode::scalar)
        .filter(|name| !name.is_empty())
        .collect()
}

pub fn matches(profile: &YamlNode, key: &str, chosen: Option<&str>) -> bool {
    let list = profile.get(key);
    let is = |item: &YamlNode| {
        item.str()
            .is_some_and(|name| Some(name) == chosen || (key == "users" && name == "*"))
    };
    // Python looks inside a string for the name.
    let is_inside = |text: &str| {
        chosen.is_some_and(|name| text.contains(name)) || (key == "users" && text.contains('*'))
    };
    list.is_unset() || list.items().iter().any(is) || list.str().is_some_and(is_inside)
}

/// Whether the profile changes which nodes a notebook may use.
pub fn places(profile: &YamlNode) -> bool {
    !profile.get("node_tolerations").is_unset()
        || profile.get("node_affinity").entry(REQUIRED).is_some()
}

pub(super) fn matching(profile: &YamlNode) -> Spawn {
    let first = |key| names(profile.get(key)).into_iter().next();
    Spawn {
        user: first("users"),
        image: first("images"),
        ..Spawn::default()
    }
}

pub(super) fn gets(spawn: &Spawn, profile: &YamlNode) -> bool {
    matches(profile, "users", spawn.user.as_deref())
        && matches(profile, "images", spawn.image.as_deref())
}

/// Resources with both requests and limits, or null if they have neither.
pub fn complete(resources: &YamlNode) -> YamlNode {
    let mut legacy = YamlNode::map([]);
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
        return YamlNode::default();
    }
    YamlNode::map([("requests", requests), ("limits", limits)]).with_span(resources.span)
}

fn overlay(base: &mut YamlNode, layer: &YamlNode) {
    layer
        .entries()
        .iter()
        .for_each(|entry| base.set(&entry.key, entry.value.clone()));
    base.span = layer.span.or(base.span);
}

fn variables(env: &YamlNode) -> Vec<YamlNode> {
    let named = env.entries().iter().map(|e| {
        YamlNode::map([
            ("name", YamlNode::from(e.key.as_str()).with_span(e.key_span)),
            ("value", e.value.clone()),
        ])
    });
    let mut all: Vec<YamlNode> = env.items().iter().cloned().chain(named).collect();
    for variable in all
        .iter_mut()
        .filter(|variable| variable.has("value") && variable.get("value").str().is_none())
    {
        let value = variable.get("value");
        variable.set(
            "value",
            YamlNode::from(value.to_json().as_str()).with_span(value.span),
        );
    }
    all
}

fn add_volume(volume: &YamlNode, pod: &mut YamlNode, container: &mut YamlNode) {
    let safe = |c: char| {
        if c.is_ascii_alphanumeric() || c == '.' {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let text: String = volume.get("name").text().chars().map(safe).collect();
    let name = YamlNode::from(text.as_str()).with_span(volume.get("name").span);
    let given = volume.get("mountPath").non_empty().unwrap_or(&text);
    let path = if given.starts_with('/') {
        given.to_owned()
    } else {
        format!("{HOME}/{given}")
    };
    let path = YamlNode::from(path.as_str()).with_span(volume.get("mountPath").span.or(name.span));
    container.push_at(
        &["volumeMounts"],
        YamlNode::map([("name", name.clone()), ("mountPath", path)]),
    );
    pod.push_at(
        &["spec", "volumes"],
        YamlNode::map([
            ("name", name),
            (
                "persistentVolumeClaim",
                volume.get("persistentVolumeClaim").clone(),
            ),
        ]),
    );
}

pub fn count(gpus: &YamlNode) -> i64 {
    let count = gpus.scalar().and_then(|count| count.trim().parse().ok());
    count.unwrap_or(0).max(0)
}

impl Hub {
    /// The size's `gpu`, or else the user's, or else that of the last profile that gives any.
    pub(super) fn gpus_of(&self, spawn: &Spawn) -> YamlNode {
        let size = spawn.size.as_deref().and_then(|name| self.size(name));
        let profiles = self
            .profiles
            .iter()
            .rev()
            .filter(|profile| gets(spawn, profile));
        let asked = YamlNode::from(spawn.gpus);
        let mut given = (size.map(|size| size.get("gpu")).into_iter())
            .chain([&asked])
            .chain(profiles.map(|profile| profile.get("gpu")));
        given
            .find(|count| raises::is_truthy(count))
            .cloned()
            .unwrap_or_default()
    }

    /// The library merges the first profile of the image into an empty one, and fails on the next
    /// unless that gave it resources. The user's own settings are always a next one.
    pub(super) fn first_fault(&self, spawn: &Spawn) -> Option<Finding> {
        let mut of_image = self.profiles.iter();
        let first = of_image.find(|profile| matches(profile, "images", spawn.image.as_deref()));
        let first = first.filter(|_| !self.starts_empty);
        let is_own = first.is_none_or(|first| gets(spawn, first));
        if is_own && first.is_some_and(|first| !complete(first.get("resources")).is_null()) {
            return None;
        }
        let mut finding = raises::first_without_resources(first, is_own);
        if !self.has_first {
            finding.help += " Another ConfigMap may load before this one, and have it.";
            finding = finding.warning();
        }
        Some(finding)
    }

    /// The profiles that apply, in order, and then the size.
    pub(super) fn layers(&self, spawn: &Spawn) -> Vec<&YamlNode> {
        let size = spawn.size.as_deref().and_then(|name| self.size(name));
        self.profiles
            .iter()
            .filter(|profile| gets(spawn, profile))
            .chain(size)
            .collect()
    }

    /// The pod, and the profiles and size that made it. Where merging them raises, `findings` says so.
    pub(super) fn build(
        &self,
        spawn: &Spawn,
        findings: &mut Findings,
    ) -> (Template, Vec<&YamlNode>) {
        let size = spawn.size.as_deref().and_then(|name| self.size(name));
        let layers = self.layers(spawn);
        let image = spawn
            .image
            .as_deref()
            .map(str::trim)
            .filter(|image| !image.is_empty())
            .unwrap_or("notebook");
        let (mut pod, mut container) = (
            empty_pod(),
            YamlNode::map([("name", "notebook".into()), ("image", image.into())]),
        );
        let (mut resources, mut affinity) = (YamlNode::default(), YamlNode::default());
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
        }
        let gpus = self.gpus_of(spawn);
        raises::in_merged(&resources, &gpus, findings);
        if let Some(finding) = self.first_fault(spawn) {
            findings.add(finding);
        }
        let gpus = count(&gpus);
        let mut tolerating = layers.clone();
        if gpus > 0 {
            for side in ["requests", "limits"] {
                resources.set_at(&[side, "nvidia.com/gpu"], gpus.to_string().as_str().into());
            }
            tolerating.splice(0..0, &self.gpu_types);
        }
        for toleration in tolerating
            .iter()
            .flat_map(|layer| layer.get("node_tolerations").items())
        {
            pod.push_at(&["spec", "tolerations"], toleration.clone());
        }
        if affinity.is_map() {
            pod.set_at(&["spec", "affinity", "nodeAffinity"], affinity);
        }
        container.set("resources", resources);
        pod.push_at(&["spec", "containers"], container);
        pod.drop_nulls();
        (
            Template {
                pod,
                labels: vec![("component", "singleuser-server".to_owned())],
                ..Template::default()
            },
            layers,
        )
    }

    /// The part of a spawn's pod that says which nodes it may use.
    pub(super) fn rules_of(&self, spawn: &Spawn) -> YamlNode {
        let (mut tolerations, mut required) = (Vec::new(), &slotwise_document::NULL);
        for profile in self.profiles.iter().filter(|profile| gets(spawn, profile)) {
            tolerations.extend(
                profile
                    .get("node_tolerations")
                    .items()
                    .iter()
                    .map(YamlNode::to_json),
            );
            required = profile
                .get("node_affinity")
                .entry(REQUIRED)
                .map_or(required, |entry| &entry.value);
        }
        YamlNode::list(
            words::sorted(tolerations.iter().map(String::as_str))
                .into_iter()
                .map(YamlNode::from)
                .chain([required.clone()])
                .collect(),
        )
    }
}

impl Spawner for Hub {
    fn choices(&self) -> SpawnChoices {
        SpawnChoices {
            users: self.named("users"),
            images: self.named("images"),
            sizes: self.choices.iter().map(|size| size.name.clone()).collect(),
            profiles: None,
        }
    }

    fn submit(&self, spawn: &Spawn, findings: &mut Findings) -> Submission {
        if spawn.profile.is_some() || !spawn.options.is_empty() {
            let finding = Code::InvalidArgument.anywhere("In this hub, a user picks no profile.");
            findings.add(finding.help("Give a `user`, an `image` and a `size`."));
        }
        let size = spawn.size.as_deref().and_then(|name| self.size(name));
        findings.extend(self.fatal.clone());
        if let Some(name) = &spawn.size {
            findings.extend(self.size_faults.clone());
            if size.is_none() && !NO_SIZE.contains(&name.as_str()) && !findings.has_errors() {
                findings.add(self.unknown_size(name));
            }
        }
        let (template, mut layers) = self.build(spawn, findings);
        for finding in self.findings.iter() {
            // A remark on a value that a later profile replaces says nothing about this pod.
            let is_inside = layers.iter().any(|layer| layer.span.contains(finding.span));
            if is_inside && finding.code != Code::SuspiciousQuantity {
                findings.add(finding.clone());
            }
        }
        admission::check(&template.pod, "Pod", findings);

        let mut then = String::new();
        if let Some(size) = size {
            layers.pop();
            then = format!(", then the size {}", words::quote(&name_of(size)));
        }
        let profiles: Vec<String> = layers.into_iter().map(name_of).collect();
        let names: Vec<&str> = profiles.iter().map(String::as_str).collect();
        let applied = words::list(&names, "and");
        let rules = self.rules_of(spawn);
        let route = Route {
            pool: self.pools.iter().position(|pool| pool.rules == rules),
            device: None,
            choices: vec![format!(
                "The profiles that apply, in order: {applied}{then}."
            )],
            profiles,
        };
        let places = Places {
            size: size.map_or(Span::NONE, |size| size.get("name").span),
            ..Places::default()
        };
        let workload = PodSet {
            template,
            count: 1,
            places,
            ..PodSet::default()
        }
        .into();
        Submission {
            route,
            workload,
            ..Submission::default()
        }
    }
}

impl Hub {
    fn unknown_size(&self, name: &str) -> Finding {
        let sizes: Vec<&str> = self.choices.iter().map(|size| size.name.as_str()).collect();
        let sizes = words::list(&words::closest(name, &sizes, sizes.len()), "and");
        Code::UnknownSize
            .anywhere(format!("There is no size named {}.", words::quote(name)))
            .help(format!("The sizes are {sizes}."))
    }
}
