//! The one way that a pool's defaults and a task's `pod_spec` become a pod.

use super::additions;
use super::master::{Master, Pool};
use crate::admission::merge;
use crate::submission::{Template, empty_pod};
use slotwise_cluster::{Resource, conventions};
use slotwise_document::{NULL, Span, Value, YamlNode};
use slotwise_engine::counts::Slot;

pub const CONTAINER: &str = "determined-container";
const DEFAULT_IMAGE: &str = "determinedai/pytorch-ngc-dev:0736b6d";

/// What a task adds to its pool's defaults.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    /// Its whole config.
    pub config: &'a YamlNode,
    pub is_trial: bool,
}

impl Asked<'_> {
    pub const NOTHING: Asked<'static> = Asked {
        config: &NULL,
        is_trial: false,
    };
}

impl Master {
    /// `None` if the pool makes no pods.
    pub(super) fn build(
        &self,
        pool: &Pool,
        slots: i64,
        asked: Asked<'_>,
        stock: bool,
    ) -> Option<Template> {
        let own = asked.config.at("environment.pod_spec");
        self.build_from(
            [self.spec(pool, slots, stock).1, own],
            pool,
            slots,
            asked,
            stock,
        )
    }

    /// The pool and the pod that delete an experiment's old checkpoints. `spec` is its merged pod spec.
    pub(super) fn checkpoint_gc(&self, spec: &YamlNode) -> Option<(usize, Template)> {
        let manager = self.managers.first()?;
        let is_aux = |pool: &Pool| {
            pool.manager.name == manager.name && manager.default_pool(false).1 == Some(&pool.name)
        };
        let index = self.pools.iter().position(is_aux)?;
        let pool = self.pools.get(index)?;
        let over = match self.default_of(pool, "checkpoint_gc_pod_spec") {
            own if own.is_map() => own,
            _ => spec,
        };
        let specs = [self.default_of(pool, "gpu_pod_spec"), over];
        Some((
            index,
            self.build_from(specs, pool, 0, Asked::NOTHING, true)?,
        ))
    }

    fn build_from(
        &self,
        [default, own]: [&YamlNode; 2],
        pool: &Pool,
        slots: i64,
        asked: Asked<'_>,
        stock: bool,
    ) -> Option<Template> {
        let slot = pool.manager.slot().ok()?;
        let (config, environment) = (asked.config, asked.config.get("environment"));
        let defaults = [&pool.node, &self.root].map(|level| level.get("task_container_defaults"));
        let images = [environment, defaults[0], defaults[1]].map(|layer| layer.get("image"));
        let image = image(&images, &slot, slots);
        let mut pod = assemble(default, own, image.clone(), Some((&slot, slots)), stock);

        let binds = additions::bind_mounts(&[config, defaults[0], defaults[1]]);
        let shared_fs = self.shared_fs(config).filter(|_| asked.is_trial);
        additions::add_mounts(&mut pod, &binds, shared_fs, config.get("work_dir"));
        additions::add_ports(&mut pod, environment, asked.is_trial);
        additions::add_init_container(&mut pod, &image);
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
            counted_as: Some("count/jobs.batch"),
            ..Template::default()
        };
        additions::add_priority(&mut template, config.at("resources.priority"));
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
        first("host_path").filter(|_| first("type").is_some_and(|kind| kind.text() == "shared_fs"))
    }
}

pub fn image(layers: &[&YamlNode], slot: &Slot, slots: i64) -> YamlNode {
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
fn as_stock_patch(spec: &YamlNode) -> YamlNode {
    fn forget(node: &mut YamlNode) {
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
        patch.set_at(&["spec", "containers"], YamlNode::new(Value::Null));
    }
    patch
}

pub fn assemble(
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
