//! The one way that a pool's defaults and a task's `pod_spec` become a pod.

use super::master::{Master, Pool};
use crate::admission::{self, merge};
use crate::cluster::{Resource, conventions};
use crate::document::{Code, Findings, NULL, Node, Span, Value, words};
use crate::platforms::{Device, Launch, Slot, empty_pod};
use crate::settings::Settings;

pub const CONTAINER: &str = "determined-container";
const DEFAULT_IMAGE: &str = "determinedai/pytorch-ngc-dev:0736b6d";

pub(super) fn spec_key(device: Device) -> &'static str {
    match device {
        Device::Cpu => "cpu_pod_spec",
        Device::Gpu => "gpu_pod_spec",
    }
}

pub(super) fn other(device: Device) -> Device {
    match device {
        Device::Cpu => Device::Gpu,
        Device::Gpu => Device::Cpu,
    }
}

impl Pool {
    pub fn device(&self, slots: i64, stock: bool) -> Device {
        if slots == 0 || (self.manager.has_cpu_slots() && !stock) {
            Device::Cpu
        } else {
            Device::Gpu
        }
    }

    pub fn owns(&self, device: Device) -> bool {
        self.node
            .get("task_container_defaults")
            .has(spec_key(device))
    }
}

impl Master {
    /// The default spec for a task of this many slots. It is null if there is none.
    pub(super) fn spec<'a>(
        &'a self,
        pool: &'a Pool,
        slots: i64,
        stock: bool,
    ) -> (Option<Device>, &'a Node) {
        let device = pool.device(slots, stock);
        let choices = [Some(device), (!stock).then(|| other(device))]
            .into_iter()
            .flatten();
        let mut specs =
            choices.map(|device| (Some(device), self.default_of(pool, spec_key(device))));
        specs
            .find(|(_, spec)| !spec.is_null())
            .unwrap_or((None, &NULL))
    }

    /// `environment` is the task's section of that name. `None` if the pool makes no pods.
    pub(super) fn build(
        &self,
        pool: &Pool,
        slots: i64,
        environment: &Node,
        stock: bool,
    ) -> Option<Launch> {
        let slot = pool.manager.slot().ok()?;
        let image = image(
            &[
                environment.get("image"),
                pool.node.at("task_container_defaults.image"),
                self.root.at("task_container_defaults.image"),
            ],
            &slot,
            slots,
        );
        let mut pod = assemble(
            self.spec(pool, slots, stock).1,
            environment.get("pod_spec"),
            image,
            Some((&slot, slots)),
            stock,
        );
        let network = self.default_of(pool, "network_mode");
        if network.text() == "host" {
            pod.set_at(
                &["spec", "hostNetwork"],
                Node::from(true).with_span(Span {
                    editable: false,
                    ..network.span
                }),
            );
        }
        Some(Launch {
            pod,
            namespace: pool.manager.node.get("default_namespace").text().to_owned(),
            labels: vec![
                (conventions::POOL_LABEL, pool.name.clone()),
                ("determined", "new-task".to_owned()),
            ],
            avoids_disabled: true,
        })
    }

    /// What reading the config found inside this spec.
    pub(super) fn inherited_findings(&self, spec: &Node) -> Findings {
        let mut spans = vec![spec.span];
        collect_spans(spec, &mut spans);
        let mut inherited = Findings::default();
        let inside = self.findings.iter().filter(|finding| {
            spans
                .iter()
                .any(|span| span.is_written() && span.contains(finding.span))
        });
        inside.for_each(|finding| inherited.add(finding.clone()));
        inherited
    }

    pub(super) fn one_slot_pod(
        &self,
        pool: &Pool,
        settings: &Settings,
    ) -> Result<(Launch, Slot), String> {
        let slot = pool.manager.slot()?;
        let launch = self
            .build(pool, 1, &NULL, settings.is_stock())
            .unwrap_or_default();
        let mut findings = self.inherited_findings(self.spec(pool, 1, settings.is_stock()).1);
        if self.sound_under != Some(settings.rules) {
            admission::check(&launch.pod, "Pod", &mut findings);
        }
        match findings
            .iter()
            .find(|finding| finding.is_error() && finding.code != Code::DuplicateKey)
        {
            Some(error) => Err(format!("Its pod spec is invalid. {}", error.message)),
            None => Ok((launch, slot)),
        }
    }
}

/// The parts of a tree that an alias brought in from elsewhere.
fn collect_spans(node: &Node, spans: &mut Vec<Span>) {
    for child in node
        .entries()
        .iter()
        .map(|entry| &entry.value)
        .chain(node.items())
    {
        if !node.span.contains(child.span) && spans.len() < 100 {
            spans.push(child.span);
        }
        collect_spans(child, spans);
    }
}

pub fn image(layers: &[&Node], slot: &Slot, slots: i64) -> Node {
    let keys: &[&str] = match slot.resource {
        _ if slots == 0 => &["cpu"],
        Resource::CPU => &["cpu"],
        Resource::AMD => &["rocm"],
        _ => &["cuda", "gpu"],
    };
    let mut choices = layers
        .iter()
        .flat_map(|layer| keys.iter().map(|key| layer.get(key)).chain([*layer]));
    choices
        .find(|image| image.non_empty().is_some())
        .cloned()
        .unwrap_or_else(|| DEFAULT_IMAGE.into())
}

/// Stock Determined passes the task's spec through Go's structs, which forget what is empty.
fn as_stock_patch(spec: &Node) -> Node {
    fn forget(node: &mut Node) {
        match &mut node.value {
            Value::Map(entries) => {
                entries.retain(|entry| {
                    !(entry.value.is_null() || entry.value.is_list() && entry.value.is_unset())
                });
                entries
                    .iter_mut()
                    .for_each(|entry| forget(&mut entry.value));
            }
            Value::List(items) => items.iter_mut().for_each(forget),
            _ => {}
        }
    }
    let mut patch = spec.clone();
    forget(&mut patch);
    if spec.is_map() && !spec.get("spec").has("containers") {
        patch.set_at(&["spec", "containers"], Node::new(Value::Null));
    }
    patch
}

pub fn assemble(
    default: &Node,
    own: &Node,
    image: Node,
    slots: Option<(&Slot, i64)>,
    stock: bool,
) -> Node {
    let merged = if stock {
        merge::pods(default, &as_stock_patch(own))
    } else {
        merge::pods(default, own)
    };
    let mut pod = empty_pod();
    for key in ["metadata", "spec"]
        .into_iter()
        .filter(|key| merged.get(key).is_map())
    {
        pod.set(key, merged.get(key).clone());
    }
    pod.drop_nulls();
    pod.change(&["spec", "containers"], &mut |list| {
        list.change_items(&mut |containers| {
            if !containers
                .iter()
                .any(|container| container.get("name").text() == CONTAINER)
            {
                containers.push(Node::map([("name", CONTAINER.into())]));
            }
            if let Some(own) = containers
                .iter_mut()
                .find(|container| container.get("name").text() == CONTAINER)
            {
                own.set("image", image.clone());
                slots
                    .into_iter()
                    .for_each(|(slot, slots)| set_slots(own, slot, slots, stock));
            }
        });
    });
    pod
}

fn set_slots(container: &mut Node, slot: &Slot, slots: i64, stock: bool) {
    let name = slot.resource.name();
    for side in ["requests", "limits"] {
        if slots > 0 || slot.resource == Resource::CPU {
            container.set_at(
                &["resources", side, name],
                slot.resource
                    .quantity(slot.size.saturating_mul(slots))
                    .as_str()
                    .into(),
            );
        } else if !stock && container.get("resources").get(side).has(name) {
            container.change(&["resources", side], &mut |amounts| amounts.remove(name));
        }
    }
}

const SET_BY_DETERMINED: [&str; 5] = ["image", "command", "args", "ports", "lifecycle"];
/// An experiment's check spells these in snake case, so it lets the real names through.
const MISSED_IN_EXPERIMENTS: [&str; 7] = [
    "workingDir",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "imagePullPolicy",
];
const SNAKE_CASE: [&str; 8] = [
    "working_dir",
    "liveness_probe",
    "readiness_probe",
    "startup_probe",
    "termination_message_path",
    "termination_message_policy",
    "image_pull_policy",
    "security_context",
];

fn own_containers(spec: &Node) -> impl Iterator<Item = &Node> {
    spec.at("spec.containers")
        .items()
        .iter()
        .filter(|container| container.get("name").text() == CONTAINER)
}

/// The fields of a pod spec that Determined keeps for itself.
pub fn check_forbidden(spec: &Node, is_experiment: bool, findings: &mut Findings) {
    let mut refuse = |map: &Node, key: &str, enforced: bool| {
        if map.get(key).is_unset() || map.get(key).is_false() {
            return;
        }
        let help = match key {
            "image" => "Set `environment.image` instead.",
            "command" | "args" => "Set `entrypoint` instead.",
            "imagePullPolicy" | "image_pull_policy" => {
                "Set `environment.force_pull_image` instead."
            }
            "hostNetwork" => {
                "The admin can set `network_mode: host` in the task container defaults."
            }
            _ => "Leave it out.",
        };
        let finding = Code::ForbiddenField.at(
            map.key_span(key),
            format!("`{key}` is not configurable here: Determined sets it."),
        );
        findings.add(
            if enforced { finding } else { finding.warning() }
                .help(help)
                .removable(),
        );
    };
    for container in own_containers(spec) {
        SET_BY_DETERMINED
            .iter()
            .for_each(|key| refuse(container, key, true));
        MISSED_IN_EXPERIMENTS
            .iter()
            .for_each(|key| refuse(container, key, !is_experiment));
        SNAKE_CASE
            .iter()
            .filter(|_| is_experiment)
            .for_each(|key| refuse(container, key, true));
    }
    ["name", "name_space"]
        .iter()
        .filter(|_| is_experiment)
        .for_each(|key| refuse(spec, key, true));
    ["name", "namespace"]
        .iter()
        .for_each(|key| refuse(spec.get("metadata"), key, !is_experiment));
    refuse(spec.get("spec"), "hostNetwork", !is_experiment);
}

/// A spec's own amount of the slot resource never reaches the pod.
pub fn check_overridden(spec: &Node, slot: &Slot, findings: &mut Findings) {
    let name = slot.resource.name();
    for amounts in own_containers(spec)
        .flat_map(|own| [own.at("resources.requests"), own.at("resources.limits")])
    {
        if amounts.has(name) {
            let message = format!(
                "Determined replaces this {} with the task's slots.",
                words::quote(name)
            );
            findings.add(
                Code::Overridden
                    .at(amounts.key_span(name), message)
                    .help("Ask with `slots_per_trial` or `slots`.")
                    .removable(),
            );
        }
    }
}
