//! What the clusters show to be wrong with a config's pools.

use super::pools::copies;
use super::site::{Layout, Site};
use super::tally::Tally;
use super::verdict::unmatched;
use super::{drift, waste};
use crate::cluster::Cluster;
use crate::document::{Change, Code, Finding, Findings, words};
use crate::platforms::PoolPlan;
use crate::platforms::determined::{Master, stock};
use crate::scheduling::{Shortlist, World, node_affinity, taints};

pub fn usage_unknown() -> Finding {
    Code::UsageUnknown
        .anywhere("Use is unknown: nodes are loaded but pods are not, so every slot looks free.")
        .help("Load the pods too: `kubectl get nodes,pods,namespaces -A -o json`.")
}

pub fn depends_on_plugin(subject: &str, is_on: bool) -> Finding {
    let (setting, rest) = if is_on {
        ("on", "a plain API server does not")
    } else {
        ("off", "with it, more nodes would be open")
    };
    Code::ExtendedResourceToleration
        .anywhere(format!("{subject} depends on the ExtendedResourceToleration admission plugin, which is taken to be {setting}."))
        .help(format!("GKE and EKS run it; {rest}. Tolerate the GPU taint in the pod spec, or change `extendedResourceToleration`."))
}

impl Site {
    pub(super) fn pool_findings(&self, layout: &Layout, findings: &mut Findings) {
        if layout.config.platform().is_none() {
            findings.add(
                Code::NoConfig
                    .anywhere("No config is loaded, so there are no pools.")
                    .help("Load `master.yaml`, Helm values or profile ConfigMaps."),
            );
        }
        for manager in layout
            .managers
            .iter()
            .filter(|manager| self.clusters.get(manager, &layout.managers).is_none())
        {
            let whose = if layout.managers.len() > 1 {
                format!(" for {}", words::quote(manager))
            } else {
                String::new()
            };
            findings.add(
                Code::NoCluster
                    .anywhere(format!("No nodes are loaded{whose}."))
                    .help("Load `kubectl get nodes,pods,namespaces -A -o json`."),
            );
        }
        let mut dependent = Vec::new();
        for held in self.clusters.known() {
            let (cluster, owner, mut shortlist) = (
                &held.cluster,
                self.clusters.owner(held, &layout.managers),
                Shortlist::new(&held.cluster),
            );
            for (index, pool) in layout
                .pools
                .iter()
                .enumerate()
                .filter(|(_, pool)| pool.plan.manager == owner)
            {
                let Some(tally) = &pool.tally else { continue };
                if tally.members.is_empty() {
                    findings.add(empty_pool(layout, &pool.plan, tally, cluster));
                }
                let nodes = if tally.pod.may_need_plugin() {
                    shortlist.nodes(&tally.pod.placement)
                } else {
                    Vec::new()
                };
                let mut machines = nodes
                    .into_iter()
                    .filter_map(|index| cluster.node(index))
                    .map(|(machine, _)| machine);
                if machines.any(|machine| {
                    tally.slots_on(machine) > 0 && tally.pod.needs_plugin_on(machine)
                }) {
                    dependent.push(layout.label(&pool.plan));
                }
                let differs = layout.config.master().and_then(|master| {
                    stock_count(master, index, &pool.plan, tally, (cluster, &mut shortlist))
                });
                differs
                    .into_iter()
                    .for_each(|finding| findings.add(finding));
            }
        }
        if !dependent.is_empty() {
            let names = words::list(
                &dependent.iter().map(String::as_str).collect::<Vec<_>>(),
                "and",
            );
            findings.add(depends_on_plugin(
                &format!("The count of {names}"),
                self.settings.extended_resource_toleration,
            ));
        }
        for held in self.clusters.known() {
            let (cluster, manager) = (&held.cluster, self.clusters.owner(held, &layout.managers));
            if !cluster.knows_pods {
                findings.add(usage_unknown());
            }
            if layout.config.platform().is_some()
                && !layout.managers.iter().any(|known| known == manager)
            {
                let message = format!(
                    "A cluster is loaded for {}, but the config has no such Kubernetes manager.",
                    words::quote(manager)
                );
                findings.add(
                    Code::UnknownManager
                        .anywhere(message)
                        .warning()
                        .help("Load it again under a manager of the config."),
                );
            }
            waste::summarise(&self.waste_in(layout, manager, cluster), findings);
            self.settings
                .prefer_cpu_nodes
                .iter()
                .filter_map(|label| drift::label_fault(label, cluster))
                .for_each(|finding| findings.add(finding));
            self.oversized(layout, cluster, findings);
        }
    }

    fn oversized(&self, layout: &Layout, cluster: &Cluster, findings: &mut Findings) {
        let Some(hub) = layout.config.hub() else {
            return;
        };
        for name in hub.size_names() {
            let holds = |pool, gpus| {
                copies(
                    hub.notebook(pool, Some(&name), gpus),
                    cluster,
                    World::Drained,
                    &self.settings,
                ) > 0
            };
            if let Some(size) = hub
                .size(&name)
                .filter(|_| !(0..layout.pools.len()).any(|pool| holds(pool, 0) || holds(pool, 1)))
            {
                let message = format!(
                    "No node can hold a notebook of size {}, even when idle.",
                    words::quote(&name)
                );
                findings.add(
                    Code::SizeTooLarge
                        .at(size.get("name").span, message)
                        .help("Lower its requests, or add larger nodes."),
                );
            }
        }
    }
}

fn empty_pool(layout: &Layout, plan: &PoolPlan, tally: &Tally, cluster: &Cluster) -> Finding {
    let (pod, resource) = (&tally.pod, tally.slot.resource.name());
    let matching = || {
        cluster
            .nodes()
            .map(|(_, machine, _)| machine)
            .filter(|machine| node_affinity::admits(&pod.placement, machine))
    };
    let is_served = matching().any(|machine| pod.belongs_on(machine));
    let says = format!(
        "The pool {} has no slots.",
        words::quote(&layout.label(plan))
    );
    let spec = plan
        .pod
        .as_ref()
        .map_or(&crate::document::NULL, |(launch, _)| launch.pod.get("spec"));
    if let Some(mut cause) = unmatched::explain(spec, pod, cluster).into_iter().next() {
        (cause.code, cause.span, cause.message) = (
            Code::EmptyPool,
            cause.span.or(plan.span),
            format!("{says} {}", cause.message),
        );
        return cause;
    }
    let with_slots = matching().filter(|machine| tally.slots_on(machine) > 0);
    let taint = with_slots
        .flat_map(|machine| taints::blocking(&pod.placement.tolerations, machine))
        .find(|taint| !taint.is_state());
    let finding = match taint {
        Some(taint) => Code::EmptyPool
            .at(
                plan.span,
                format!(
                    "{says} It does not tolerate the taint {}.",
                    words::quote(&taint.to_string())
                ),
            )
            .help("Add the toleration to its pod spec, if those nodes are meant for it."),
        None => Code::EmptyPool
            .at(
                plan.span,
                format!(
                    "{says} None of the nodes that it selects has a whole slot of `{resource}`."
                ),
            )
            .help("Tasks without slots can still run there."),
    };
    if plan.auxiliary && is_served {
        finding.info()
    } else {
        finding
    }
}

/// Stock Determined counts with rules of its own, so its pages may show other numbers.
fn stock_count(
    master: &Master,
    pool: usize,
    plan: &PoolPlan,
    tally: &Tally,
    (cluster, shortlist): (&Cluster, &mut Shortlist<'_>),
) -> Option<Finding> {
    let count = master.stock_count(pool)?;
    let machine = |index: &usize| cluster.node(*index).map(|(machine, _)| machine);
    let mut counted = shortlist.nodes(count.placement());
    let (is_alike, mut members) = (
        count.selects_like(&tally.pod.placement),
        tally.members.iter().map(|member| member.index).peekable(),
    );
    counted.retain(|index| {
        let is_selected = is_alike && members.next_if_eq(index).is_some();
        machine(index).is_some_and(|machine| {
            (is_selected || (tally.slots_on(machine) > 0 && count.selects(machine)))
                && count.tolerates(machine)
        })
    });
    // Both are in order, so the lesser of the first two that differ is in only one of them.
    let at = counted
        .iter()
        .zip(&tally.members)
        .take_while(|(index, member)| **index == member.index)
        .count();
    let example = machine(
        counted
            .get(at)
            .into_iter()
            .chain(tally.members.get(at).map(|member| &member.index))
            .min()?,
    )?;
    let (slots, nodes): (i64, usize) = (
        counted
            .iter()
            .filter_map(machine)
            .map(|machine| tally.slots_on(machine))
            .sum(),
        counted.len(),
    );
    let (help, toleration) = count.explain(example, &tally.pod);
    let does = format!(
        "shows {} on {} for {}, whose tasks can use {} on {}",
        words::count(slots as usize, "slot"),
        words::count(nodes, "node"),
        words::quote(&plan.name),
        tally.slots.total,
        tally.members.len(),
    );
    let finding = stock::differs(plan.span, &does).help(help);
    Some(match toleration.zip(master.own_spec(pool)) {
        Some((toleration, spec)) => finding.fix(
            "Tolerate the taint",
            Change::append(spec, &["spec", "tolerations"], vec![toleration]),
        ),
        None => finding,
    })
}
