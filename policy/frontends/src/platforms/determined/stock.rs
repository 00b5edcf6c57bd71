//! Reports where stock Determined 0.38 gives a different result from the consistent rules, with a
//! fix under which both agree.
//!
//! Follows `MergeIntoExpConfig` in `master/pkg/model/task_container_defaults.go`, `Validate` in
//! `master/internal/config/resource_config.go`, and `getNodeResourcePoolMapping` in
//! `master/internal/rm/kubernetesrm/jobs.go`.

use super::master::{Master, Pool, other_device, spec_key};
use super::pod::CONTAINER;
use slotwise_cluster::Resource;
use slotwise_document::{Change, Code, Finding, Findings, NULL, Span, YamlNode, words};
use slotwise_engine::scheduling::node_affinity::TERMS;

const STOCK: &str = "Stock Determined 0.38";

/// `does` completes a sentence whose subject is "Stock Determined 0.38".
pub fn differs(span: Span, does: &str) -> Finding {
    Code::DeterminedDiffers.at(span, format!("{STOCK} {does}."))
}

/// A finding for something that stock Determined refuses. It is an error under the stock rules, and
/// a warning otherwise.
pub(super) fn refuses(span: Span, what: &str, stock: bool) -> Finding {
    let finding = differs(span, &format!("refuses {what}"));
    if stock { finding.error() } else { finding }
}

impl Master {
    pub(super) fn check_stock(&self, stock: bool, findings: &mut Findings) {
        for manager in self.managers.iter().skip(1) {
            if manager.is_kubernetes() {
                continue;
            }
            let finding = refuses(
                manager.node.get("type").span.or(manager.node.span),
                "an additional resource manager whose type is not `kubernetes`",
                stock,
            );
            findings
                .add(finding.help(
                    "Make this the first resource manager, or run a separate master for it.",
                ));
        }
        for (index, pool) in self.pools.iter().enumerate() {
            if self
                .pools
                .iter()
                .take(index)
                .any(|earlier| earlier.name == pool.name)
            {
                findings.add(repeated_pool_name(pool, stock));
            }
            if !pool.manager.is_kubernetes() {
                continue;
            }
            if let Some(finding) = self.stock_spec_difference(pool, 1, stock) {
                findings.add(finding);
            }
            let own = pool.node.get("task_container_defaults");
            for spec in [own.at("cpu_pod_spec.spec"), own.at("gpu_pod_spec.spec")] {
                check_slot_counting(spec, findings);
            }
        }
    }

    /// Reports a pool in which stock Determined gives a task a different default pod spec. Stock
    /// Determined chooses by the number of slots alone, and never falls back to the other spec.
    pub(super) fn stock_spec_difference(
        &self,
        pool: &Pool,
        slots: i64,
        stock: bool,
    ) -> Option<Finding> {
        let (device, consistent_spec) = self.default_spec(pool, slots, false);
        let device = device?;
        let (_, stock_spec) = self.default_spec(pool, slots, true);
        let is_blank = |spec: &YamlNode| {
            spec.get("spec").entries().is_empty() && spec.get("metadata").entries().is_empty()
        };
        if consistent_spec == stock_spec || (is_blank(consistent_spec) && is_blank(stock_spec)) {
            return None;
        }
        let stock_device = other_device(device);
        let is_in_pool = pool.has_own_spec(device) || pool.has_own_spec(stock_device);
        let paths = [device, stock_device]
            .map(|device| format!("task_container_defaults.{}", spec_key(device)));
        let [mut from, mut to] = paths.each_ref().map(String::as_str);
        let mut tasks = if slots == 0 {
            "tasks without slots"
        } else {
            "tasks with slots"
        }
        .to_owned();
        let mut parent = pool.node.span;
        if is_in_pool {
            tasks += &format!(" in the pool {}", words::quote(&pool.name));
        } else {
            (from, to) = (self.written_path(from), self.written_path(to));
            parent = self.written.span;
        }
        let [from_key, to_key] = [from, to].map(|path| path.rsplit('.').next().unwrap_or(path));
        let given = if stock_spec.is_null() {
            "no pod spec".to_owned()
        } else {
            format!("`{to_key}`")
        };
        let does = if stock {
            format!("uses {given} for {tasks}, but the `consistent` rules use this `{from_key}`")
        } else {
            format!("uses {given} for {tasks}, instead of this `{from_key}`")
        };
        let copy = Change::set(
            parent,
            &to.split('.').collect::<Vec<_>>(),
            consistent_spec.clone(),
        );
        let finding = differs(consistent_spec.span, &does)
            .help(format!(
                "In the master config, give `{to_key}` the same contents as `{from_key}`."
            ))
            .fix(format!("Copy `{from_key}` to `{to_key}`"), copy);
        Some(finding)
    }

    /// Reports where stock Determined merges the task's `pod_spec`, which is `own`, differently.
    pub(super) fn check_stock_merge(
        &self,
        pool: &Pool,
        slots: i64,
        own: &YamlNode,
        stock: bool,
        findings: &mut Findings,
    ) {
        let default = self.default_spec(pool, slots, true).1.get("spec");
        let has_settings = |container: &YamlNode| {
            container.entries().len() > 1 || container.get("name").text() != CONTAINER
        };
        if own.is_map()
            && !own.get("spec").has("containers")
            && default.get("containers").items().iter().any(has_settings)
        {
            findings.add(drops_containers(own, "pool"));
        }
        check_cleared_defaults(own.get("spec"), default, findings);
        let resource = pool
            .manager
            .slot()
            .map_or(Resource::CPU, |slot| slot.resource);
        let has_gpu_limit = |container: &&YamlNode| {
            container.get("name").text() == CONTAINER
                && container.at("resources.limits").has(resource.name())
        };
        let with_gpu_limit = own
            .at("spec.containers")
            .items()
            .iter()
            .chain(default.get("containers").items())
            .find(has_gpu_limit);
        if let Some(container) = with_gpu_limit
            && slots == 0
            && resource != Resource::CPU
            && !stock
        {
            let span = container.at("resources.limits").get(resource.name()).span;
            findings.add(
                differs(span, "keeps this GPU request in a task without slots")
                    .help("Remove the GPU request. If the task needs a GPU, request a slot.")
                    .removable(),
            );
        }
    }
}

/// `own` is a task's `pod_spec` that has no `containers`. `owner` is "pool" or "template".
pub(super) fn drops_containers(own: &YamlNode, owner: &str) -> Finding {
    let named = YamlNode::list(vec![YamlNode::map([("name", CONTAINER.into())])]);
    let does = format!(
        "drops the {owner}'s containers, with their resources and mounts, because the task's \
         `pod_spec` has no `containers`"
    );
    let add = Change::set(own.span, &["spec", "containers"], named);
    differs(own.span, &does)
        .help(format!(
            "List `{CONTAINER}` under `containers` to keep the {owner}'s settings."
        ))
        .fix(format!("Add `{CONTAINER}`"), add)
}

fn repeated_pool_name(pool: &Pool, stock: bool) -> Finding {
    let renamed = format!("{}-{}", pool.manager.name, pool.name);
    let mut changes = vec![Change::Replace(
        pool.node.get("pool_name").span,
        renamed.as_str().into(),
    )];
    let defaults = [
        (true, "default_compute_resource_pool"),
        (false, "default_aux_resource_pool"),
    ];
    for (with_slots, key) in defaults {
        if pool.is_default(with_slots) {
            changes.push(Change::set(
                pool.manager.node.span,
                &[key],
                renamed.as_str().into(),
            ));
        }
    }
    refuses(
        pool.node.get("pool_name").span,
        &format!(
            "the pool name {}, because two resource managers use it",
            words::quote(&pool.name)
        ),
        stock,
    )
    .help("Give each pool a different name.")
    .fix_all(
        format!("Rename the pool to {}", words::quote(&renamed)),
        changes,
    )
}

/// Reports the fields of a pool's pod spec that break stock Determined's count of slots.
fn check_slot_counting(spec: &YamlNode, findings: &mut Findings) {
    let affinity = spec.get("affinity");
    if affinity.is_map() && !affinity.has("nodeAffinity") {
        let finding = differs(
            affinity.span,
            "crashes while it counts slots if a pool's `affinity` has no `nodeAffinity`",
        );
        let add = Change::set(affinity.span, &["nodeAffinity"], YamlNode::map([]));
        findings.add(
            finding
                .help("An empty `nodeAffinity` prevents the crash.")
                .fix("Add `nodeAffinity: {}`", add),
        );
    }
    for entry in spec.get("nodeSelector").entries() {
        if !entry.value.text().contains(',') {
            continue;
        }
        let finding = differs(
            entry.value.span,
            "splits this `nodeSelector` value at commas when it counts slots, but \
                 Kubernetes refuses a pod with such a value",
        );
        let values = YamlNode::list(
            entry
                .value
                .text()
                .split(',')
                .map(|value| value.trim().into())
                .collect(),
        );
        let requirement = YamlNode::map([
            ("key", entry.key.as_str().into()),
            ("operator", "In".into()),
            ("values", values),
        ]);
        let terms = YamlNode::list(vec![YamlNode::map([(
            "matchExpressions",
            YamlNode::list(vec![requirement]),
        )])]);
        let path = TERMS;
        let finding = finding.help("Use a node affinity with `operator: In`.");
        let changes = vec![
            Change::Remove(entry.key_span),
            Change::set(spec.span, &path, terms),
        ];
        findings.add(if spec.at(&path.join(".")) == &NULL {
            finding.fix_all("Replace the selector with a node affinity", changes)
        } else {
            finding
        });
    }
}

/// Reports each `[]` or `null` with which a task tries to clear a default. Stock Determined drops
/// these values before the merge, so the default stays.
fn check_cleared_defaults(own: &YamlNode, default: &YamlNode, findings: &mut Findings) {
    if default.is_null() {
        return;
    }
    for entry in own.entries() {
        let (value, inherited) = (&entry.value, default.get(&entry.key));
        let replaces = crate::admission::SCHEMA
            .section("PodSpec")
            .and_then(|spec| spec.field(&entry.key))
            .is_none_or(|field| field.option("merge=").is_none());
        let clears = if value.is_null() {
            value.style != slotwise_document::Style::Empty
        } else {
            value.is_list() && value.is_unset() && replaces
        };
        if clears && !inherited.is_unset() && entry.key != "containers" {
            let finding = differs(
                entry.key_span,
                &format!(
                    "keeps the pool's {} when a task sets the field to `null` or `[]`",
                    words::key(&entry.key)
                ),
            );
            findings.add(
                finding
                    .help("Remove the field, or give it a value.")
                    .removable(),
            );
        }
        check_cleared_defaults(value, inherited, findings);
    }
}
