//! Merges the profiles that apply to a user and an image into a notebook's pod.
//!
//! Follows `get_merged_profile`, `merge_profiles` and `apply_pod_profile` in
//! `jupyterhub_singleuser_profiles/profiles.py`, and `parse_resources` in `utils.py`.

use super::{Hub, exceptions, name_of};
use crate::admission;
use crate::platforms::Spawner;
use crate::submission::{PodSet, PodSetSpans, Route, Submission, Template, empty_pod};
use slotwise_api::{Spawn, SpawnChoices};
use slotwise_document::{Code, Finding, Findings, NULL, Span, YamlNode, words};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
/// The values that the spawn page sends when the user picks no size.
const NO_SIZE: [&str; 2] = ["Default", "None"];
const HOME: &str = "/opt/app-root/src";

/// The names in a profile's `users` or `images`, which may be a list or a single string.
pub(super) fn names(list: &YamlNode) -> Vec<String> {
    list.items()
        .iter()
        .chain([list])
        .filter_map(YamlNode::scalar)
        .filter(|name| !name.is_empty())
        .collect()
}

/// Whether the profile applies to this user or image, as `key` says. Names are compared as plain
/// text. The only wildcard is the user `*`.
pub(super) fn matches(profile: &YamlNode, key: &str, chosen: Option<&str>) -> bool {
    let list = profile.get(key);
    if list.is_unset() {
        return true;
    }
    let allows_wildcard = key == "users";
    if let Some(text) = list.str() {
        // Python's `in` looks for a substring when it is given a string in place of a list.
        return chosen.is_some_and(|name| text.contains(name))
            || (allows_wildcard && text.contains('*'));
    }
    let mut names = list.items().iter().filter_map(YamlNode::str);
    names.any(|name| Some(name) == chosen || (allows_wildcard && name == "*"))
}

/// Whether the profile changes which nodes a notebook may use.
pub(super) fn affects_placement(profile: &YamlNode) -> bool {
    !profile.get("node_tolerations").is_unset()
        || profile.get("node_affinity").entry(REQUIRED).is_some()
}

/// A spawn that the profile applies to.
pub(super) fn example_for(profile: &YamlNode) -> Spawn {
    let first = |key| names(profile.get(key)).into_iter().next();
    Spawn {
        user: first("users"),
        image: first("images"),
        ..Spawn::default()
    }
}

pub(super) fn uses_profile(spawn: &Spawn, profile: &YamlNode) -> bool {
    matches(profile, "users", spawn.user.as_deref())
        && matches(profile, "images", spawn.image.as_deref())
}

/// Gives `resources` both requests and limits, copying one from the other where it is missing.
/// Returns null if there are neither.
pub(super) fn with_requests_and_limits(resources: &YamlNode) -> YamlNode {
    let mut legacy = YamlNode::map([]);
    for (old_key, resource) in [("mem_limit", "memory"), ("cpu_limit", "cpu")] {
        if !resources.get(old_key).is_unset() {
            legacy.set(resource, resources.get(old_key).clone());
        }
    }
    let amounts = |key: &str, fallback: &str| {
        if !legacy.entries().is_empty() {
            legacy.clone()
        } else if let Some(entry) = resources.entry(key) {
            entry.value.clone()
        } else {
            resources.get(fallback).clone()
        }
    };
    let (requests, limits) = (amounts("requests", "limits"), amounts("limits", "requests"));
    if requests.entries().is_empty() && limits.entries().is_empty() {
        return YamlNode::default();
    }
    YamlNode::map([("requests", requests), ("limits", limits)]).with_span(resources.span)
}

fn overlay(base: &mut YamlNode, layer: &YamlNode) {
    for entry in layer.entries() {
        base.set(&entry.key, entry.value.clone());
    }
    base.span = layer.span.or(base.span);
}

/// A layer's `env`, which may be a list or a map, as a container's list with string values.
fn environment_variables(env: &YamlNode) -> Vec<YamlNode> {
    let mut variables = env.items().to_vec();
    for entry in env.entries() {
        let name = YamlNode::from(entry.key.as_str()).with_span(entry.key_span);
        variables.push(YamlNode::map([
            ("name", name),
            ("value", entry.value.clone()),
        ]));
    }
    for variable in &mut variables {
        let value = variable.get("value");
        if !value.is_null() && value.str().is_none() {
            let text = YamlNode::from(value.to_json().as_str()).with_span(value.span);
            variable.set("value", text);
        }
    }
    variables
}

fn add_volume(volume: &YamlNode, pod: &mut YamlNode, container: &mut YamlNode) {
    let sanitize = |c: char| {
        if c.is_ascii_alphanumeric() || c == '.' {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let text: String = volume.get("name").text().chars().map(sanitize).collect();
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

pub(super) fn gpu_count(gpus: &YamlNode) -> i64 {
    let count = gpus.scalar().and_then(|count| count.trim().parse().ok());
    count.unwrap_or(0).max(0)
}

impl Hub {
    /// The number of GPUs comes from the size, or else from the user, or else from the last profile
    /// that sets `gpu`.
    pub(super) fn gpus_of(&self, spawn: &Spawn) -> YamlNode {
        if let Some(size) = self.size_of(spawn)
            && exceptions::is_truthy(size.get("gpu"))
        {
            return size.get("gpu").clone();
        }
        if spawn.gpus != 0 {
            return spawn.gpus.into();
        }
        for profile in self.profiles.iter().rev() {
            if uses_profile(spawn, profile) && exceptions::is_truthy(profile.get("gpu")) {
                return profile.get("gpu").clone();
            }
        }
        YamlNode::default()
    }

    fn size_of(&self, spawn: &Spawn) -> Option<&YamlNode> {
        self.size(spawn.size.as_deref()?)
    }

    /// The library merges the image's first profile into an empty profile. The next merge fails
    /// unless the result has resources. There is always a next merge, for the user's own settings.
    pub(super) fn first_profile_error(&self, spawn: &Spawn) -> Option<Finding> {
        let first = if self.starts_with_empty_profile {
            None
        } else {
            let mut profiles = self.profiles.iter();
            profiles.find(|profile| matches(profile, "images", spawn.image.as_deref()))
        };
        let applies_to_user = first.is_none_or(|first| uses_profile(spawn, first));
        if applies_to_user
            && first
                .is_some_and(|first| !with_requests_and_limits(first.get("resources")).is_null())
        {
            return None;
        }
        let mut finding = exceptions::first_without_resources(first, applies_to_user);
        if !self.has_first_configmap {
            finding.help +=
                " Ignore this warning if a ConfigMap that loads earlier has such a profile.";
            finding = finding.warning();
        }
        Some(finding)
    }

    /// The profiles that apply, in order, and then the size.
    fn layers(&self, spawn: &Spawn) -> Vec<&YamlNode> {
        let size = self.size_of(spawn);
        self.profiles
            .iter()
            .filter(|profile| uses_profile(spawn, profile))
            .chain(size)
            .collect()
    }

    /// Returns the notebook's pod, and the layers that made it. An exception that the merge would
    /// raise is added to `findings`.
    pub(super) fn build(
        &self,
        spawn: &Spawn,
        findings: &mut Findings,
    ) -> (Template, Vec<&YamlNode>) {
        let size = self.size_of(spawn);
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
            if size.is_some_and(|size| std::ptr::eq(size, *layer)) {
                // A size fills in its own missing limits first, so it never inherits a profile's.
                overlay(
                    &mut resources,
                    &with_requests_and_limits(layer.get("resources")),
                );
            } else {
                overlay(&mut resources, layer.get("resources"));
            }
            resources = with_requests_and_limits(&resources);
            overlay(&mut affinity, layer.get("node_affinity"));
            for variable in environment_variables(layer.get("env")) {
                container.push_at(&["env"], variable);
            }
            for volume in layer.get("volumes").items() {
                add_volume(volume, &mut pod, &mut container);
            }
        }
        let gpus = self.gpus_of(spawn);
        exceptions::in_merged(&resources, &gpus, findings);
        if let Some(finding) = self.first_profile_error(spawn) {
            findings.add(finding);
        }
        let gpus = gpu_count(&gpus);
        let mut toleration_sources = layers.clone();
        if gpus > 0 {
            for side in ["requests", "limits"] {
                resources.set_at(&[side, "nvidia.com/gpu"], gpus.to_string().as_str().into());
            }
            toleration_sources.splice(0..0, &self.gpu_types);
        }
        for source in toleration_sources {
            for toleration in source.get("node_tolerations").items() {
                pod.push_at(&["spec", "tolerations"], toleration.clone());
            }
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

    /// The tolerations and the required node affinity of a spawn, in a form that can be compared.
    pub(super) fn placement_of(&self, spawn: &Spawn) -> YamlNode {
        let (mut tolerations, mut required) = (Vec::new(), &NULL);
        for profile in self
            .profiles
            .iter()
            .filter(|profile| uses_profile(spawn, profile))
        {
            let own = profile.get("node_tolerations").items();
            tolerations.extend(own.iter().map(YamlNode::to_json));
            if let Some(entry) = profile.get("node_affinity").entry(REQUIRED) {
                required = &entry.value;
            }
        }
        let sorted = words::sorted(tolerations.iter().map(String::as_str));
        let mut parts: Vec<YamlNode> = sorted.into_iter().map(YamlNode::from).collect();
        parts.push(required.clone());
        YamlNode::list(parts)
    }
}

impl Spawner for Hub {
    fn choices(&self) -> SpawnChoices {
        SpawnChoices {
            users: self.listed_names("users"),
            images: self.listed_names("images"),
            sizes: self
                .size_choices
                .iter()
                .map(|size| size.name.clone())
                .collect(),
            profiles: None,
        }
    }

    fn submit(&self, spawn: &Spawn, findings: &mut Findings) -> Submission {
        if spawn.profile.is_some() || !spawn.options.is_empty() {
            let finding = Code::InvalidArgument
                .anywhere("This hub does not let a user pick a `profile` or `options`.");
            findings.add(finding.help("Give a `user`, an `image` and a `size` instead."));
        }
        let size = self.size_of(spawn);
        findings.extend(self.fatal.clone());
        if let Some(name) = &spawn.size {
            findings.extend(self.size_errors.clone());
            if size.is_none() && !NO_SIZE.contains(&name.as_str()) && !findings.has_errors() {
                findings.add(self.unknown_size(name));
            }
        }
        let (template, mut layers) = self.build(spawn, findings);
        for finding in self.findings.iter() {
            // A later layer may replace a suspicious quantity. The check of the merged pod, below,
            // reports the quantities that remain.
            let is_inside = layers.iter().any(|layer| layer.span.contains(finding.span));
            if is_inside && finding.code != Code::SuspiciousQuantity {
                findings.add(finding.clone());
            }
        }
        admission::check(&template.pod, "Pod", findings);

        let mut size_sentence = String::new();
        if let Some(size) = size {
            layers.pop();
            size_sentence = format!(
                " The size {} is applied last.",
                words::quote(&name_of(size))
            );
        }
        let profiles: Vec<String> = layers.into_iter().map(name_of).collect();
        let names: Vec<&str> = profiles.iter().map(String::as_str).collect();
        let applied = words::list(&names, "and");
        let placement = self.placement_of(spawn);
        let route = Route {
            is_pool_derived: false,
            pool: self
                .pools
                .iter()
                .position(|pool| pool.placement == placement),
            device: None,
            choices: vec![format!(
                "JupyterHub applies these profiles, in order: {applied}.{size_sentence}"
            )],
            profiles,
        };
        let places = PodSetSpans {
            size: size.map_or(Span::NONE, |size| size.get("name").span),
            ..PodSetSpans::default()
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
        let sizes: Vec<&str> = self
            .size_choices
            .iter()
            .map(|size| size.name.as_str())
            .collect();
        let sizes = words::list(&words::closest(name, &sizes, sizes.len()), "and");
        Code::UnknownSize
            .anywhere(format!(
                "This hub has no size named {}.",
                words::quote(name)
            ))
            .help(format!("The sizes are {sizes}."))
    }
}
