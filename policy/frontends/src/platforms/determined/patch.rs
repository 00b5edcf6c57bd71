//! The config under which Determined itself gives pods without GPUs the CPU preference.

use super::master::{Master, Pool, spec_key};
use crate::admission::plugins::cpu_preference;
use crate::platforms::Patch;
use slotwise_api::{CpuPreference, Device};
use slotwise_document::{Change, Span, YamlNode, emit};

const DEFAULTS: &str = "task_container_defaults";

fn or_blank(spec: &YamlNode) -> YamlNode {
    if spec.is_map() {
        spec.clone()
    } else {
        YamlNode::map([("apiVersion", "v1".into()), ("kind", "Pod".into())])
    }
}

impl Master {
    /// What the pool's two specs must be: the term for tasks without GPUs, and no change for the rest.
    fn wanted(
        &self,
        pool: &Pool,
        preference: &CpuPreference,
        stock: bool,
    ) -> [(Device, YamlNode); 2] {
        // A real master reads the result. A copy of the GPU spec would pin its CPU tasks to GPU nodes.
        let stock = stock || !pool.manager.has_cpu_slots();
        let [mut without, mut with] = [0, 1].map(|slots| or_blank(self.spec(pool, slots, stock).1));
        cpu_preference::add_to(preference, &mut without);
        if pool.manager.has_cpu_slots() {
            cpu_preference::add_to(preference, &mut with);
        }
        [(Device::Cpu, without), (Device::Gpu, with)]
    }

    /// Whether tasks of this many slots get the spec, from a real master too.
    fn gives(&self, pool: &Pool, slots: i64, spec: &YamlNode, stock: bool) -> bool {
        let under = |stock| or_blank(self.spec(pool, slots, stock).1) == *spec;
        under(stock) && (pool.manager.has_cpu_slots() || under(true))
    }

    pub(super) fn patch(&self, preference: &CpuPreference, stock: bool) -> Patch {
        let (mut after, mut written) = (self.clone(), self.written.clone());
        let pools = || {
            self.pools
                .iter()
                .filter(|pool| pool.manager.is_kubernetes())
        };
        // The top level serves the first pool that has no spec of its own, and likely most others.
        if let Some(plain) = pools().find(|pool| !pool.owns(Device::Cpu) && !pool.owns(Device::Gpu))
        {
            for (slots, (device, spec)) in (0..).zip(self.wanted(plain, preference, stock)) {
                if !after.gives(plain, slots, &spec, stock) {
                    let path = format!("{DEFAULTS}.{}", spec_key(device));
                    after
                        .root
                        .set_at(&[DEFAULTS, spec_key(device)], spec.clone());
                    written.set_at(&self.spelled(&path).split('.').collect::<Vec<_>>(), spec);
                }
            }
        }
        for before in pools() {
            let mut pool = before.clone();
            for (slots, (device, spec)) in (0..).zip(self.wanted(before, preference, stock)) {
                if !after.gives(&pool, slots, &spec, stock) {
                    pool.node
                        .set_at(&[DEFAULTS, spec_key(device)], spec.clone());
                    written.change_written(before.node.span, &mut |node| {
                        node.set_at(&[DEFAULTS, spec_key(device)], spec.clone())
                    });
                }
            }
        }
        let mut change = Vec::new();
        additions(
            &self.written,
            &written,
            (self.written.span, &[]),
            &mut change,
        );
        written.change_entries(&mut |entries| {
            entries.retain(|entry| entry.value != *self.written.get(&entry.key))
        });
        let file = if self.helm {
            "the chart's values"
        } else {
            "`master.yaml`"
        };
        Patch {
            place: format!("Put these sections in {file}, in place of any of the same name."),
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

/// The smallest changes that make `new` of `old`, which is at `path` below the map at `root`.
fn additions(old: &YamlNode, new: &YamlNode, (root, path): (Span, &[&str]), out: &mut Vec<Change>) {
    for entry in new
        .entries()
        .iter()
        .filter(|it| it.value != *old.get(&it.key))
    {
        let (before, path) = (old.get(&entry.key), [path, &[&entry.key]].concat());
        // The text of an alias or of a merged key is elsewhere, and has other uses.
        let is_here = old.entry(&entry.key).is_some_and(|it| {
            old.span.contains(it.key_span) && it.key_span.end <= before.span.start
        });
        let items = before.items().iter().zip(entry.value.items());
        if is_here && !before.entries().is_empty() {
            additions(before, &entry.value, (root, &path), out);
        } else if is_here && before.is_list() && items.clone().all(|(old, new)| old == new) {
            let more = entry.value.items().iter().skip(before.items().len());
            out.push(Change::append(root, &path, more.cloned().collect()));
        } else if is_here && before.is_list() {
            items.for_each(|(old, new)| additions(old, new, (old.span, &[]), out));
        } else {
            out.push(Change::set(root, &path, entry.value.clone()));
        }
    }
}
