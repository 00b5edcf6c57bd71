//! Merges a pool's default pod spec and a task's `pod_spec` into the pod that the master creates.
//!
//! Follows `configureJobSpec` and `configureResourcesRequirements` in
//! `master/internal/rm/kubernetesrm/spec.go`, and the merge in
//! `master/pkg/schemas/expconf/environment_config.go`.

use super::master::{Master, Pool};
use super::pod_additions;
use crate::admission::merge;
use crate::submission::{Template, empty_pod};
use slotwise_cluster::{Resource, conventions};
use slotwise_document::{NULL, Span, Value, YamlNode};
use slotwise_engine::counts::Slot;

pub(super) const CONTAINER: &str = "determined-container";
const DEFAULT_IMAGE: &str = "determinedai/pytorch-ngc-dev:0736b6d";

/// What a task adds to its pool's defaults.
#[derive(Clone, Copy)]
pub(super) struct TaskOverrides<'a> {
    /// The task's whole config.
    pub config: &'a YamlNode,
    pub is_trial: bool,
}

impl TaskOverrides<'_> {
    pub const NONE: TaskOverrides<'static> = TaskOverrides {
        config: &NULL,
        is_trial: false,
    };
}

impl Master {
    /// The pod of a task with this many slots. Returns `None` if the pool cannot make pods.
    pub(super) fn build(
        &self,
        pool: &Pool,
        slots: i64,
        task: TaskOverrides<'_>,
        stock: bool,
    ) -> Option<Template> {
        let own = task.config.at("environment.pod_spec");
        self.build_from(
            [self.default_spec(pool, slots, stock).1, own],
            pool,
            slots,
            task,
            stock,
        )
    }

    /// The position of the pool that runs checkpoint garbage collection, and the pod that does the
    /// work. `spec` is the experiment's merged pod spec. Follows `ToTaskSpec` in
    /// `master/pkg/tasks/task_gc.go`.
    pub(super) fn checkpoint_gc_pod(&self, spec: &YamlNode) -> Option<(usize, Template)> {
        let manager = self.managers.first()?;
        let is_aux = |pool: &Pool| pool.manager.name == manager.name && pool.is_default(false);
        let index = self.pools.iter().position(is_aux)?;
        let pool = self.pools.get(index)?;
        let gc_spec = self.default_of(pool, "checkpoint_gc_pod_spec");
        let over = if gc_spec.is_map() { gc_spec } else { spec };
        let specs = [self.default_of(pool, "gpu_pod_spec"), over];
        Some((
            index,
            self.build_from(specs, pool, 0, TaskOverrides::NONE, true)?,
        ))
    }

    fn build_from(
        &self,
        [default, own]: [&YamlNode; 2],
        pool: &Pool,
        slots: i64,
        task: TaskOverrides<'_>,
        stock: bool,
    ) -> Option<Template> {
        let slot = pool.manager.slot().ok()?;
        let (config, environment) = (task.config, task.config.get("environment"));
        let defaults = [&pool.node, &self.root].map(|level| level.get("task_container_defaults"));
        let images = [environment, defaults[0], defaults[1]].map(|layer| layer.get("image"));
        let image = image(&images, &slot, slots);
        let mut pod = assemble(default, own, image.clone(), Some((&slot, slots)), stock);

        let binds = pod_additions::bind_mounts(&[config, defaults[0], defaults[1]]);
        let shared_fs = if task.is_trial {
            self.shared_fs(config)
        } else {
            None
        };
        pod_additions::add_mounts(&mut pod, &binds, shared_fs, config.get("work_dir"));
        pod_additions::add_ports(&mut pod, environment, task.is_trial);
        pod_additions::add_init_container(&mut pod, &image);
        let network = self.network_mode(pool);
        if network.text() == "host" {
            let span = Span {
                editable: false,
                ..network.span
            };
            pod.set_at(
                &["spec", "hostNetwork"],
                YamlNode::from(true).with_span(span),
            );
        }
        let namespace = pool.manager.node.get("default_namespace");
        let mut template = Template {
            pod,
            namespace: namespace.text().to_owned(),
            labels: vec![
                (conventions::POOL_LABEL, pool.name.clone()),
                ("determined", "new-task".to_owned()),
            ],
            namespace_span: namespace.span,
            avoids_disabled: true,
            object_count_quota_key: Some("count/jobs.batch"),
            ..Template::default()
        };
        pod_additions::add_priority(&mut template, config.at("resources.priority"));
        Some(template)
    }

    /// The host path of an experiment's checkpoints, if they are on a shared file system.
    fn shared_fs<'a>(&'a self, config: &'a YamlNode) -> Option<&'a YamlNode> {
        let layers = [config, &self.root].map(|layer| layer.get("checkpoint_storage"));
        let first = |key| {
            layers
                .iter()
                .map(|layer| layer.get(key))
                .find(|value| value.non_empty().is_some())
        };
        if first("type")?.text() != "shared_fs" {
            return None;
        }
        first("host_path")
    }
}

/// The first image that suits the slots. Each layer is an image's name, or a map from devices to names.
pub(super) fn image(layers: &[&YamlNode], slot: &Slot, slots: i64) -> YamlNode {
    let keys: &[&str] = match slot.resource {
        _ if slots == 0 => &["cpu"],
        Resource::CPU => &["cpu"],
        Resource::AMD => &["rocm"],
        _ => &["cuda", "gpu"],
    };
    for &layer in layers {
        for image in keys.iter().map(|key| layer.get(key)).chain([layer]) {
            if image.non_empty().is_some() {
                return image.clone();
            }
        }
    }
    DEFAULT_IMAGE.into()
}

/// Stock Determined passes the task's spec through Go structs before the merge. That drops nulls
/// and empty lists, and turns missing `containers` into a null, which deletes the pool's containers.
fn as_stock_patch(spec: &YamlNode) -> YamlNode {
    let mut patch = spec.clone();
    drop_empty_fields(&mut patch);
    if spec.is_map() && !spec.get("spec").has("containers") {
        patch.set_at(&["spec", "containers"], YamlNode::new(Value::Null));
    }
    patch
}

fn drop_empty_fields(node: &mut YamlNode) {
    if let Value::Map(entries) = &mut node.value {
        let is_empty = |value: &YamlNode| value.is_null() || (value.is_list() && value.is_unset());
        entries.retain(|entry| !is_empty(&entry.value));
    }
    node.change_children(&mut drop_empty_fields);
}

/// Merges the task's `own` spec over the pool's `default` spec, and gives `determined-container`
/// its image and its slots.
pub(super) fn assemble(
    default: &YamlNode,
    own: &YamlNode,
    image: YamlNode,
    slots: Option<(&Slot, i64)>,
    stock: bool,
) -> YamlNode {
    let merged = if stock {
        merge::pods(default, &as_stock_patch(own))
    } else {
        merge::pods(default, own)
    };
    let mut pod = empty_pod();
    for key in ["metadata", "spec"] {
        if merged.get(key).is_map() {
            pod.set(key, merged.get(key).clone());
        }
    }
    pod.drop_nulls();
    pod.change(&["spec", "containers"], &mut |list| {
        list.change_items(&mut |containers| {
            if !containers
                .iter()
                .any(|container| container.get("name").text() == CONTAINER)
            {
                containers.push(YamlNode::map([("name", CONTAINER.into())]));
            }
            if let Some(own) = containers
                .iter_mut()
                .find(|container| container.get("name").text() == CONTAINER)
            {
                own.set("image", image.clone());
                if let Some((slot, slots)) = slots {
                    set_slots(own, slot, slots, stock);
                }
            }
        });
    });
    pod
}

fn set_slots(container: &mut YamlNode, slot: &Slot, slots: i64, stock: bool) {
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
