//! Merges a pool's default pod spec and a task's `pod_spec` into the pod that the master creates.
//!
//! Follows `configureJobSpec` and `configureResourcesRequirements` in
//! `master/internal/rm/kubernetesrm/spec.go`, and the merge in
//! `master/pkg/schemas/expconf/environment_config.go`.

use super::master::{Master, Pool};
use super::{image, pod_additions};
use crate::admission::merge;
use crate::submission::{Template, empty_pod};
use slotwise_cluster::{Resource, conventions};
use slotwise_document::{NULL, Span, Value, YamlNode};
use slotwise_engine::counts::Slot;

pub(super) const CONTAINER: &str = "determined-container";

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
        let (_, default) = self.default_spec(pool, slots, stock);
        let mut template = self.build_from([default, own], pool, slots, task, stock)?;
        let priority = task.config.at("resources.priority").int();
        pod_additions::add_task_priority(
            &mut template,
            priority.unwrap_or(pool.default_priority()),
        );
        Some(template)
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
        let mut template = self.build_from(specs, pool, 0, TaskOverrides::NONE, true)?;
        pod_additions::add_installed_priority(&mut template);
        Some((index, template))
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
        let key = image::key_for(&slot, slots);
        let image = self
            .image(pool, task, key)
            .unwrap_or_else(|| image::built_in(key));
        let mut pod = assemble(default, own, image.clone(), Some((&slot, slots)), stock);

        let binds = pod_additions::bind_mounts(&[config, defaults[0], defaults[1]]);
        let shared_fs = if task.is_trial {
            self.shared_fs(config)
        } else {
            None
        };
        // A trial resolves relative mounts against the built-in directory, whatever `work_dir` is.
        let work_dir = match config.get("work_dir") {
            _ if task.is_trial => &NULL,
            own if own.is_unset() => self.default_of(pool, "work_dir"),
            own => own,
        };
        pod_additions::add_mounts(&mut pod, &binds, shared_fs, work_dir);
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
        pod_additions::add_scheduler(&mut template, pool.manager.node.get("default_scheduler"));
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

/// Stock Determined passes the task's spec through Go structs before the merge. That drops nulls
/// and empty lists, and turns missing `containers` into a null, which deletes the pool's containers.
pub(super) fn as_stock_patch(spec: &YamlNode) -> YamlNode {
    let mut patch = spec.clone();
    drop_empty_fields(&mut patch);
    let containers = spec.at("spec.containers");
    if spec.is_map() && containers.is_null() {
        patch.set_at(&["spec", "containers"], YamlNode::new(Value::Null));
    } else if containers.is_list() && containers.is_unset() {
        patch.set_at(&["spec", "containers"], containers.clone());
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
    let mut amount = slot.size.saturating_mul(slots);
    if stock && slot.resource == Resource::CPU {
        // Stock Determined multiplies 32-bit floats and rounds down, which can lose a millicore.
        amount = (slot.size as f32 / 1000.0 * slots as f32 * 1000.0) as i64;
    }
    for side in ["requests", "limits"] {
        if slots > 0 || slot.resource == Resource::CPU {
            container.set_at(
                &["resources", side, name],
                slot.resource.quantity(amount).as_str().into(),
            );
        } else if !stock && container.get("resources").get(side).has(name) {
            container.change(&["resources", side], &mut |amounts| amounts.remove(name));
        }
    }
}
