//! The one way that a pool's defaults and a task's `pod_spec` become a pod.

use super::master::{Master, Pool};
use crate::admission::merge;
use crate::cluster::{Resource, conventions};
use crate::document::{Node, Span, Value};
use crate::platforms::Slot;
use crate::submission::{Template, empty_pod};

pub const CONTAINER: &str = "determined-container";
const DEFAULT_IMAGE: &str = "determinedai/pytorch-ngc-dev:0736b6d";

impl Master {
    /// `environment` is the task's section of that name. `None` if the pool makes no pods.
    pub(super) fn build(
        &self,
        pool: &Pool,
        slots: i64,
        environment: &Node,
        stock: bool,
    ) -> Option<Template> {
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
        Some(Template {
            pod,
            namespace: pool.manager.node.get("default_namespace").text().to_owned(),
            labels: vec![
                (conventions::POOL_LABEL, pool.name.clone()),
                ("determined", "new-task".to_owned()),
            ],
            namespace_span: pool.manager.node.get("default_namespace").span,
            avoids_disabled: true,
            counted_as: Some("count/jobs.batch"),
            ..Template::default()
        })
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
                if let Some((slot, slots)) = slots {
                    set_slots(own, slot, slots, stock);
                }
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
