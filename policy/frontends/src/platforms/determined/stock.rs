//! Where stock Determined 0.38 gives another result, and how to make the two agree.

use super::master::{Master, Pool, other, spec_key};
use super::pod::CONTAINER;
use slotwise_cluster::Resource;
use slotwise_document::{Change, Code, Finding, Findings, NULL, Span, YamlNode, words};
use slotwise_engine::scheduling::node_affinity::TERMS;

const STOCK: &str = "Stock Determined 0.38";

pub fn differs(span: Span, does: &str) -> Finding {
    Code::DeterminedDiffers.at(span, format!("{STOCK} {does}."))
}

/// Under the stock rules, what stock refuses is an error.
pub fn refuses(span: Span, what: &str, stock: bool) -> Finding {
    let finding = differs(span, &format!("refuses {what}"));
    if stock { finding.error() } else { finding }
}

impl Master {
    pub(super) fn check_stock(&self, stock: bool, findings: &mut Findings) {
        for manager in self
            .managers
            .iter()
            .skip(1)
            .filter(|manager| !manager.is_kubernetes())
        {
            let finding = refuses(
                manager.node.get("type").span.or(manager.node.span),
                "additional managers that are not of type `kubernetes`",
                stock,
            );
            findings
                .add(finding.help("Make it the first manager, or run a master of its own for it."));
        }
        for (index, pool) in self.pools.iter().enumerate() {
            if self
                .pools
                .iter()
                .take(index)
                .any(|earlier| earlier.name == pool.name)
            {
                findings.add(shared_name(pool, stock));
            }
            if !pool.manager.is_kubernetes() {
                continue;
            }
            if let Some(finding) = self.other_spec(pool, 1, stock) {
                findings.add(finding);
            }
            let own = pool.node.get("task_container_defaults");
            for spec in [own.at("cpu_pod_spec.spec"), own.at("gpu_pod_spec.spec")] {
                counting_faults(spec, findings);
            }
        }
    }

    /// Stock chooses by the slot count alone, and never falls back to the other spec.
    pub(super) fn other_spec(&self, pool: &Pool, slots: i64, stock: bool) -> Option<Finding> {
        let ((Some(device), ours), (_, theirs)) =
            (self.spec(pool, slots, false), self.spec(pool, slots, true))
        else {
            return None;
        };
        let is_blank = |spec: &YamlNode| {
            spec.get("spec").entries().is_empty() && spec.get("metadata").entries().is_empty()
        };
        if ours == theirs || (is_blank(ours) && is_blank(theirs)) {
            return None;
        }
        let (wanted, tasks) = (other(device), if slots == 0 { "without" } else { "with" });
        let in_pool = pool.owns(device) || pool.owns(wanted);
        let paths =
            [device, wanted].map(|device| format!("task_container_defaults.{}", spec_key(device)));
        let [from, to] = paths.each_ref().map(|path| {
            if in_pool {
                path.as_str()
            } else {
                self.spelled(path)
            }
        });
        let [from_key, to_key] = [from, to].map(|path| path.rsplit('.').next().unwrap_or(path));
        let gives = if theirs.is_null() {
            "no pod spec".to_owned()
        } else {
            format!("`{to_key}`")
        };
        let rather = if stock {
            "where the consistent rules take"
        } else {
            "not"
        };
        let whose = if in_pool {
            format!(" in {}", words::quote(&pool.name))
        } else {
            String::new()
        };
        let level = if in_pool {
            pool.node.span
        } else {
            self.written.span
        };
        let copy = Change::set(level, &to.split('.').collect::<Vec<_>>(), ours.clone());
        let finding = differs(
            ours.span,
            &format!("gives tasks {tasks} slots{whose} {gives}, {rather} this `{from_key}`"),
        );
        Some(
            finding
                .help(format!(
                    "Give `{to_key}` the same contents in the config, and the two agree."
                ))
                .fix(format!("Copy it to `{to_key}`"), copy),
        )
    }

    /// The ways in which stock merges a task's `pod_spec` differently.
    pub(super) fn check_stock_merge(
        &self,
        pool: &Pool,
        slots: i64,
        own: &YamlNode,
        stock: bool,
        findings: &mut Findings,
    ) {
        let default = self.spec(pool, slots, true).1.get("spec");
        let says_more = |container: &YamlNode| {
            container.entries().len() > 1 || container.get("name").text() != CONTAINER
        };
        if own.is_map()
            && !own.get("spec").has("containers")
            && default.get("containers").items().iter().any(says_more)
        {
            let named = YamlNode::list(vec![YamlNode::map([("name", CONTAINER.into())])]);
            let finding = differs(
                own.span,
                "drops the pool's containers, with their resources and mounts, because this spec has no `containers`",
            );
            let add = Change::set(own.span, &["spec", "containers"], named);
            findings.add(
                finding
                    .help("Name the container here, and the pool's settings stay.")
                    .fix(format!("Add `{CONTAINER}`"), add),
            );
        }
        kept_by_stock(own.get("spec"), default, findings);
        let name = pool
            .manager
            .slot()
            .map(|slot| slot.resource)
            .unwrap_or(Resource::CPU);
        let asks = |container: &&YamlNode| {
            container.get("name").text() == CONTAINER
                && container.at("resources.limits").has(name.name())
        };
        let asking = own
            .at("spec.containers")
            .items()
            .iter()
            .chain(default.get("containers").items())
            .find(asks);
        if let Some(container) = asking
            && slots == 0
            && name != Resource::CPU
            && !stock
        {
            let span = container.at("resources.limits").get(name.name()).span;
            findings.add(
                differs(span, "keeps this GPU request in a task without slots")
                    .help("Ask for a slot instead.")
                    .removable(),
            );
        }
    }
}

fn shared_name(pool: &Pool, stock: bool) -> Finding {
    let renamed = format!("{}-{}", pool.manager.name, pool.name);
    let mut changes = vec![Change::Replace(
        pool.node.get("pool_name").span,
        renamed.as_str().into(),
    )];
    let defaults = [
        (true, "default_compute_resource_pool"),
        (false, "default_aux_resource_pool"),
    ];
    for (_, key) in defaults
        .into_iter()
        .filter(|(with_slots, _)| pool.manager.default_pool(*with_slots).1 == Some(&pool.name))
    {
        changes.push(Change::set(
            pool.manager.node.span,
            &[key],
            renamed.as_str().into(),
        ));
    }
    refuses(
        pool.node.get("pool_name").span,
        &format!(
            "one pool name, here {}, in two managers",
            words::quote(&pool.name)
        ),
        stock,
    )
    .help("Give each pool a name of its own.")
    .fix_all(format!("Rename to {}", words::quote(&renamed)), changes)
}

fn counting_faults(spec: &YamlNode, findings: &mut Findings) {
    let affinity = spec.get("affinity");
    if affinity.is_map() && !affinity.has("nodeAffinity") {
        let finding = differs(
            affinity.span,
            "crashes while it counts slots if a pool's `affinity` has no `nodeAffinity`",
        );
        let add = Change::set(affinity.span, &["nodeAffinity"], YamlNode::map([]));
        findings.add(
            finding
                .help("An empty one is enough.")
                .fix("Add `nodeAffinity: {}`", add),
        );
    }
    for entry in spec
        .get("nodeSelector")
        .entries()
        .iter()
        .filter(|entry| entry.value.text().contains(','))
    {
        let finding = differs(
            entry.value.span,
            "counts this as a list of values, but Kubernetes refuses its pods",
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
            finding.fix_all("Make it a node affinity", changes)
        } else {
            finding
        });
    }
}

/// `[]` and `null` clear a default, but never reach stock's merge.
fn kept_by_stock(own: &YamlNode, default: &YamlNode, findings: &mut Findings) {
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
                    "keeps the pool's {} when a task sets it to nothing",
                    words::key(&entry.key)
                ),
            );
            findings.add(
                finding
                    .help("Leave it out, or give it a value.")
                    .removable(),
            );
        }
        kept_by_stock(value, inherited, findings);
    }
}
