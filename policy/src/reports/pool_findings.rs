//! What the clusters show to be wrong with a config's pools.

use super::pools::copies;
use super::site::{Layout, Site};
use super::tally::Tally;
use super::verdict::unmatched;
use super::{drift, waste};
use crate::cluster::{Cluster, Machine};
use crate::document::{Change, Code, Finding, Findings, words};
use crate::platforms::PoolPlan;
use crate::platforms::determined::{Master, stock};
use crate::scheduling::{World, node_affinity, taints};

pub fn usage_unknown() -> Finding {
    Code::UsageUnknown
        .anywhere("Use is unknown: nodes are loaded but pods are not, so every slot looks free.")
        .help("Load the pods too: `kubectl get nodes,pods,namespaces -A -o json`.")
}

pub fn depends_on_plugin(subject: &str, is_on: bool) -> Finding {
    let (setting, rest) =
        if is_on { ("on", "a plain API server does not") } else { ("off", "with it, more nodes would be open") };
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
        for manager in layout.managers.iter().filter(|manager| self.clusters.get(manager, &layout.managers).is_none()) {
            let whose =
                if layout.managers.len() > 1 { format!(" for {}", words::quote(manager)) } else { String::new() };
            findings.add(
                Code::NoCluster
                    .anywhere(format!("No nodes are loaded{whose}."))
                    .help("Load `kubectl get nodes,pods,namespaces -A -o json`."),
            );
        }
        let mut dependent = Vec::new();
        for (index, pool) in layout.pools.iter().enumerate() {
            let (Some(tally), Some(cluster)) = (&pool.tally, self.clusters.get(&pool.plan.manager, &layout.managers))
            else {
                continue;
            };
            if tally.members.is_empty() {
                findings.add(empty_pool(layout, &pool.plan, tally, cluster));
            }
            let is_on = self.settings.extended_resource_toleration;
            let mut nodes = cluster
                .nodes()
                .filter(|(index, machine, _)| !machine.taints.is_empty() && (!is_on || tally.member(*index).is_some()));
            if nodes.any(|(_, machine, _)| tally.pod.needs_plugin_on(machine)) {
                dependent.push(layout.label(&pool.plan));
            }
            layout
                .config
                .master()
                .and_then(|master| stock_count(master, index, &pool.plan, tally, cluster))
                .into_iter()
                .for_each(|found| findings.add(found));
        }
        if !dependent.is_empty() {
            let names = words::list(&dependent.iter().map(String::as_str).collect::<Vec<_>>(), "and");
            findings
                .add(depends_on_plugin(&format!("The count of {names}"), self.settings.extended_resource_toleration));
        }
        for held in self.clusters.known() {
            let (cluster, manager) = (&held.cluster, self.clusters.owner(held, &layout.managers));
            if !cluster.knows_pods {
                findings.add(usage_unknown());
            }
            if layout.config.platform().is_some() && !layout.managers.iter().any(|known| known == manager) {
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
        let Some(hub) = layout.config.hub() else { return };
        for name in hub.size_names() {
            let holds =
                |pool, gpus| copies(hub.notebook(pool, Some(&name), gpus), cluster, World::Drained, &self.settings) > 0;
            if let Some(size) =
                hub.size(&name).filter(|_| !(0..layout.pools.len()).any(|pool| holds(pool, 0) || holds(pool, 1)))
            {
                let message = format!("No node can hold a notebook of size {}, even when idle.", words::quote(&name));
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
        cluster.nodes().map(|(_, machine, _)| machine).filter(|machine| node_affinity::admits(&pod.placement, machine))
    };
    let is_served = matching().any(|machine| pod.belongs_on(machine));
    let says = format!("The pool {} has no slots.", words::quote(&layout.label(plan)));
    let spec = plan.pod.as_ref().map_or(&crate::document::NULL, |(launch, _)| launch.pod.get("spec"));
    if let Some(cause) = unmatched::explain(spec, pod, cluster).into_iter().next() {
        return Finding {
            code: Code::EmptyPool,
            span: cause.span.or(plan.span),
            message: format!("{says} {}", cause.message),
            ..cause
        };
    }
    let with_slots = matching().filter(|machine| tally.slots_on(machine) > 0);
    let taint = with_slots
        .flat_map(|machine| taints::blocking(&pod.placement.tolerations, machine))
        .find(|taint| !taint.is_state());
    let finding = match taint {
        Some(taint) => Code::EmptyPool
            .at(plan.span, format!("{says} It does not tolerate the taint {}.", words::quote(&taint.to_string())))
            .help("Add the toleration to its pod spec, if those nodes are meant for it."),
        None => Code::EmptyPool
            .at(plan.span, format!("{says} None of the nodes that it selects has a whole slot of `{resource}`."))
            .help("Tasks without slots can still run there."),
    };
    if plan.auxiliary && is_served { finding.info() } else { finding }
}

/// Stock Determined counts with rules of its own, so its pages may show other numbers.
fn stock_count(master: &Master, pool: usize, plan: &PoolPlan, tally: &Tally, cluster: &Cluster) -> Option<Finding> {
    let count = master.stock_count(pool)?;
    let (mut slots, mut nodes, mut example): (i64, usize, Option<&Machine>) = (0, 0, None);
    let mut members = tally.members.iter().peekable();
    for (index, (machine, _)) in (0..cluster.index_bound()).filter_map(|index| Some((index, cluster.node(index)?))) {
        let (is_member, own) = (members.next_if(|member| member.index == index).is_some(), tally.slots_on(machine));
        let is_counted = own > 0 && count.includes(machine);
        (slots, nodes) = (slots + own * i64::from(is_counted), nodes + usize::from(is_counted));
        example = example.or((is_counted != is_member).then_some(machine));
    }
    let (help, toleration) = count.explain(example?, &tally.pod);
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
        Some((toleration, spec)) => {
            finding.fix("Tolerate the taint", Change::append(spec, &["spec", "tolerations"], vec![toleration]))
        }
        None => finding,
    })
}
