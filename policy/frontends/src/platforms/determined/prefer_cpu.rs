//! Builds the config under which Determined adds the preference for CPU nodes to every pod without
//! GPUs.

use super::master::{Master, Pool, spec_key};
use crate::admission::plugins::cpu_preference;
use crate::platforms::Patch;
use slotwise_api::{CpuPreference, Device};
use slotwise_document::{Change, Span, YamlNode, emit};

const DEFAULTS: &str = "task_container_defaults";

fn or_empty_pod(spec: &YamlNode) -> YamlNode {
    if spec.is_map() {
        spec.clone()
    } else {
        YamlNode::map([("apiVersion", "v1".into()), ("kind", "Pod".into())])
    }
}

impl Master {
    /// The two pod specs that the pool should have. A spec for tasks without GPUs gains the
    /// preference, and any other spec stays the same.
    fn wanted_specs(
        &self,
        pool: &Pool,
        preference: &CpuPreference,
        stock: bool,
    ) -> [(Device, YamlNode); 2] {
        // A real master will read the result, so start from the specs that it uses. The consistent
        // rules could copy the GPU spec, which would keep CPU tasks on GPU nodes.
        let stock = stock || !pool.manager.has_cpu_slots();
        let [mut without_slots, mut with_slots] =
            [0, 1].map(|slots| or_empty_pod(self.default_spec(pool, slots, stock).1));
        cpu_preference::add_to(preference, &mut without_slots);
        if pool.manager.has_cpu_slots() {
            cpu_preference::add_to(preference, &mut with_slots);
        }
        [(Device::Cpu, without_slots), (Device::Gpu, with_slots)]
    }

    /// Whether tasks with this many slots already get `spec`, both under the current rules and from
    /// a real master.
    fn already_gives(&self, pool: &Pool, slots: i64, spec: &YamlNode, stock: bool) -> bool {
        let under = |stock| or_empty_pod(self.default_spec(pool, slots, stock).1) == *spec;
        under(stock) && (pool.manager.has_cpu_slots() || under(true))
    }

    pub(super) fn cpu_preference_patch(&self, preference: &CpuPreference, stock: bool) -> Patch {
        let (mut after, mut written) = (self.clone(), self.written.clone());
        let pools = || {
            self.pools
                .iter()
                .filter(|pool| pool.manager.is_kubernetes())
        };
        // Change the top-level specs first. They serve every pool that has no spec of its own.
        if let Some(plain) =
            pools().find(|pool| !pool.has_own_spec(Device::Cpu) && !pool.has_own_spec(Device::Gpu))
        {
            for (slots, (device, spec)) in (0..).zip(self.wanted_specs(plain, preference, stock)) {
                if !after.already_gives(plain, slots, &spec, stock) {
                    let path = format!("{DEFAULTS}.{}", spec_key(device));
                    after
                        .root
                        .set_at(&[DEFAULTS, spec_key(device)], spec.clone());
                    written.set_at(
                        &self.written_path(&path).split('.').collect::<Vec<_>>(),
                        spec,
                    );
                }
            }
        }
        for before in pools() {
            let mut pool = before.clone();
            for (slots, (device, spec)) in (0..).zip(self.wanted_specs(before, preference, stock)) {
                if !after.already_gives(&pool, slots, &spec, stock) {
                    pool.node
                        .set_at(&[DEFAULTS, spec_key(device)], spec.clone());
                    written.change_written(before.node.span, &mut |node| {
                        node.set_at(&[DEFAULTS, spec_key(device)], spec.clone())
                    });
                }
            }
        }
        let mut change = Vec::new();
        add_changes(&self.written, &written, self.written.span, &[], &mut change);
        written.change_entries(&mut |entries| {
            entries.retain(|entry| entry.value != *self.written.get(&entry.key))
        });
        let file = if self.is_helm {
            "the chart's values"
        } else {
            "`master.yaml`"
        };
        Patch {
            place: format!(
                "Put these sections in {file}, in place of any sections with the same names."
            ),
            yaml: if written.entries().is_empty() {
                String::new()
            } else {
                emit::yaml(&written)
            },
            change,
            replaces_sections: true,
        }
    }
}

/// Adds the smallest edits that turn `old` into `new`. `old` is at `path` below the map at `root`.
fn add_changes(
    old: &YamlNode,
    new: &YamlNode,
    root: Span,
    path: &[&str],
    changes: &mut Vec<Change>,
) {
    for entry in new.entries() {
        let (before, after) = (old.get(&entry.key), &entry.value);
        if before == after {
            continue;
        }
        let path = [path, &[&entry.key]].concat();
        // The text of an alias or of a merged key is written elsewhere, and other fields use it too.
        let is_written_here = old.entry(&entry.key).is_some_and(|old_entry| {
            old.span.contains(old_entry.key_span) && old_entry.key_span.end <= before.span.start
        });
        if is_written_here && !before.entries().is_empty() {
            add_changes(before, after, root, &path, changes);
        } else if is_written_here && before.is_list() {
            let pairs = before.items().iter().zip(after.items());
            if pairs.clone().all(|(old, new)| old == new) {
                let added = after.items().iter().skip(before.items().len());
                changes.push(Change::append(root, &path, added.cloned().collect()));
            } else {
                for (old, new) in pairs {
                    add_changes(old, new, old.span, &[], changes);
                }
            }
        } else {
            changes.push(Change::set(root, &path, after.clone()));
        }
    }
}
