//! What the loaded clusters show to be wrong with the config, and what is missing from the site.

use crate::cause::Unmatched;
use crate::check::{self, Detail, FileDecision};
use crate::evidence::unmatched;
use crate::pools::faults::{self, Emptiness, Miscount};
use crate::pools::gpu_label::{self, WrongGpuLabel};
use crate::pools::sizes::SizeCounter;
use crate::pools::waste::{self, WasteKind, WasteTotal};
use crate::pools::{AgentPool, CountedPool, PoolSource, SiteSnapshot, offerings};
use crate::values::{Kind, Taint};
use slotwise_api::Verdict;
use slotwise_cluster::stores::Lookup;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_cluster::{Cluster, Resource};
use slotwise_document::{Span, YamlNode, words};
use slotwise_engine::scheduling::{ClusterView, extended_resource_toleration};
use slotwise_frontends::platforms::Platform;
use std::collections::BTreeMap;

/// Stranded and offline GPUs get no note, because each pool's counts show them.
const NOTED_WASTE: [WasteKind; 5] = [
    WasteKind::InNoPool,
    WasteKind::NotAdvertised,
    WasteKind::NotAllocatable,
    WasteKind::Overcommitted,
    WasteKind::Shared,
];

/// A `manager` is `None` where the site has only one.
pub enum SiteNote {
    NoConfig,
    NoNodes {
        manager: Option<String>,
    },
    EmptyPool {
        label: String,
        span: Span,
        why: EmptyBecause,
        is_harmless: bool,
    },
    Miscount(Miscount),
    /// The counts of the pools with these labels depend on ExtendedResourceToleration.
    DependsOnTolerationPlugin {
        pools: Vec<String>,
        is_on: bool,
    },
    SettingForUnknownManager {
        manager: String,
        known: Vec<String>,
    },
    NoAgents {
        manager: String,
    },
    AgentUsageUnknown,
    AgentsOfUnknownPools(Vec<String>),
    PodsNotLoaded,
    /// All pods are in this namespace. A whole cluster also has pods in `kube-system`.
    OneNamespace(String),
    KindsNotLoaded {
        kinds: Vec<Kind>,
        manager: Option<String>,
    },
    /// The platform does not start without this namespace.
    MissingNamespace {
        name: String,
        span: Span,
    },
    ClusterOfUnknownManager(String),
    Waste(WasteTotal),
    /// The extended resources that are not known accelerators, by name.
    UnknownResources {
        resources: BTreeMap<String, Offered>,
        manager: Option<String>,
    },
    WrongGpuLabel(WrongGpuLabel),
    SizeTooLarge {
        name: String,
        span: Span,
    },
    ProfileNeverStarts {
        name: String,
        span: Span,
        check: Box<FileDecision>,
    },
}

/// How much of a resource is allocatable, and on how many nodes.
#[derive(Default)]
pub struct Offered {
    pub amount: i64,
    pub nodes: usize,
}

pub enum EmptyBecause {
    /// With the pool's pod spec, as it is written.
    Unmatched(Box<Unmatched>, YamlNode),
    Untolerated(Taint),
    /// No node has a whole slot of this resource or DeviceClass.
    NoWholeSlot(String),
}

/// The kinds that can stop a pod whose spec gives no sign of them, and that are not loaded.
pub(crate) fn kinds_not_loaded(cluster: &Cluster) -> Vec<Kind> {
    let mut kinds = vec![
        Kind::Namespace,
        Kind::ResourceQuota,
        Kind::LimitRange,
        Kind::PriorityClass,
    ];
    kinds.retain(|kind| !cluster.stores().knows(*kind));
    kinds
}

pub fn all(site: SiteSnapshot<'_>) -> Vec<SiteNote> {
    let mut notes = Vec::new();
    let managers = &site.pool_set.managers;
    if !site.pool_set.config.is_loaded() {
        notes.push(SiteNote::NoConfig);
    }
    for manager in managers.iter().filter(|it| site.cluster_of(it).is_none()) {
        let manager = (managers.len() > 1).then(|| manager.clone());
        notes.push(SiteNote::NoNodes { manager });
    }
    add_for_pools(site, &mut notes);
    for name in site.settings.named_managers() {
        if site.pool_set.lacks_manager(name) {
            notes.push(SiteNote::SettingForUnknownManager {
                manager: name.to_string(),
                known: managers.clone(),
            });
        }
    }
    add_for_agents(site, &mut notes);
    for (manager, cluster) in site.clusters() {
        add_for_cluster(site, manager, cluster, &mut notes);
        add_for_sizes(site, manager, cluster, &mut notes);
    }
    for offering in offerings::without_a_node(site) {
        let check = Box::new(check::spawn(site, &offering.spawn, Detail::DecisionOnly));
        if check.decision.verdict() >= Verdict::Never {
            notes.push(SiteNote::ProfileNeverStarts {
                name: offering.name.clone(),
                span: offering.span,
                check,
            });
        }
    }
    notes
}

fn add_for_pools(site: SiteSnapshot<'_>, notes: &mut Vec<SiteNote>) {
    let (mut with_plugin, mut without_plugin) = (Vec::new(), Vec::new());
    for (manager, _) in site.clusters() {
        let runs_plugin = extended_resource_toleration::is_on(site.destination(manager));
        let dependent = if runs_plugin {
            &mut with_plugin
        } else {
            &mut without_plugin
        };
        for pool in site.counted_in(manager) {
            notes.extend(empty_pool(site, pool));
            if let Some((platform, position)) = site.pool_set.platform_of(pool.index)
                && let Some(stock) = platform.stock_slot_count(position)
            {
                let with_temporary = site.settings.follows_stock_determined();
                notes
                    .extend(faults::miscount(pool, &stock, with_temporary).map(SiteNote::Miscount));
            }
            if faults::depends_on_plugin(pool) {
                dependent.push(pool.label.to_owned());
            }
        }
    }
    for (pools, is_on) in [(with_plugin, true), (without_plugin, false)] {
        if !pools.is_empty() {
            notes.push(SiteNote::DependsOnTolerationPlugin { pools, is_on });
        }
    }
}

/// `None` if the pool has slots, or an autoscaler would give it some.
fn empty_pool(site: SiteSnapshot<'_>, pool: CountedPool<'_>) -> Option<SiteNote> {
    let emptiness = faults::emptiness(pool)?;
    if faults::growth(site, pool).is_some() {
        return None;
    }
    let why = match emptiness {
        Emptiness::Unmatched(part) => {
            let (template, _) = pool.definition.pod.as_ref().ok()?;
            let unmatched = unmatched::of(part, &pool.counts.pod, pool.cluster);
            EmptyBecause::Unmatched(Box::new(unmatched), template.spec().clone())
        }
        Emptiness::Untolerated(taint) => EmptyBecause::Untolerated(taint.clone()),
        // The pool was inferred from GPU labels, and `gpus-not-advertised` gives the cause.
        Emptiness::NoWholeSlot
            if pool.source == PoolSource::NodeGroups
                && pool.counts.counts(&pool.counts.slot.resource) =>
        {
            return None;
        }
        Emptiness::NoWholeSlot => EmptyBecause::NoWholeSlot(pool.counts.unit().to_owned()),
    };
    Some(SiteNote::EmptyPool {
        label: pool.label.to_owned(),
        span: pool.definition.span,
        why,
        is_harmless: faults::serves_without_slots(pool),
    })
}

fn add_for_agents(site: SiteSnapshot<'_>, notes: &mut Vec<SiteNote>) {
    for manager in &site.pool_set.agent_managers {
        if site.fleet_of(manager).is_none() {
            notes.push(SiteNote::NoAgents {
                manager: manager.clone(),
            });
        } else if !site.agent_pools_in(manager).all(AgentPool::knows_usage) {
            notes.push(SiteNote::AgentUsageUnknown);
        }
    }
    // A master on Kubernetes lists its nodes as agents too, so any pool of the config counts as known.
    let mut pools = words::sorted(
        site.fleets
            .iter()
            .flat_map(|(.., fleet)| fleet.pool_names()),
    );
    pools.retain(|name| {
        !site
            .pool_set
            .pools
            .iter()
            .any(|pool| pool.definition.name == *name)
    });
    if !pools.is_empty() {
        notes.push(SiteNote::AgentsOfUnknownPools(
            pools.into_iter().map(str::to_owned).collect(),
        ));
    }
}

fn add_for_cluster(
    site: SiteSnapshot<'_>,
    manager: &str,
    cluster: &Cluster,
    notes: &mut Vec<SiteNote>,
) {
    if !cluster.knows_pods {
        notes.push(SiteNote::PodsNotLoaded);
    }
    if let Some(first) = cluster.pods().next()
        && cluster.pods().all(|pod| pod.namespace == first.namespace)
    {
        notes.push(SiteNote::OneNamespace(first.namespace.clone()));
    }
    let kinds = kinds_not_loaded(cluster);
    if !kinds.is_empty() {
        let manager = (site.clusters().count() > 1).then(|| manager.to_owned());
        notes.push(SiteNote::KindsNotLoaded { kinds, manager });
    }
    if let Some((_, name)) = site
        .pool_set
        .first_with(|it| it.required_namespace(manager))
        && let Lookup::Missing = site
            .destination(manager)
            .lister
            .get::<Namespace>("", name.text())
    {
        notes.push(SiteNote::MissingNamespace {
            name: name.text().to_owned(),
            span: name.span,
        });
    }
    if site.pool_set.lacks_manager(manager) {
        notes.push(SiteNote::ClusterOfUnknownManager(manager.to_owned()));
    }
    let totals = waste::totals(&waste::find(site, manager, cluster), &NOTED_WASTE);
    notes.extend(totals.into_iter().map(SiteNote::Waste));
    let resources = unknown_resources(cluster);
    if !resources.is_empty() {
        let manager = (site.clusters().count() > 1).then(|| manager.to_owned());
        notes.push(SiteNote::UnknownResources { resources, manager });
    }
    if let Some(preference) = &site.settings.prefer_cpu_nodes {
        notes.extend(gpu_label::check(preference, [cluster]).map(SiteNote::WrongGpuLabel));
    }
}

fn unknown_resources(cluster: &Cluster) -> BTreeMap<String, Offered> {
    let mut found: BTreeMap<String, Offered> = BTreeMap::new();
    for (resource, amount) in cluster.nodes().flat_map(|node| node.allocatable.iter()) {
        if matches!(resource, Resource::Other(_)) && resource.is_extended() && !resource.is_gpu() {
            let offered = found.entry(resource.name().to_owned()).or_default();
            offered.amount = offered.amount.saturating_add(amount);
            offered.nodes += 1;
        }
    }
    found
}

fn add_for_sizes(
    site: SiteSnapshot<'_>,
    manager: &str,
    cluster: &Cluster,
    notes: &mut Vec<SiteNote>,
) {
    let Some((source, notebooks)) = site.pool_set.first_with(Platform::notebooks) else {
        return;
    };
    let mut idle = SizeCounter::new(
        notebooks,
        site.destination(manager),
        ClusterView::idle(cluster),
    );
    for size in notebooks.sizes() {
        let mut holds = |pool, gpus| idle.copies(pool, Some(size), gpus) > 0;
        let mut pools = site
            .pool_set
            .pools
            .iter()
            .filter(|pool| pool.source == source);
        if !pools.any(|pool| holds(pool.position, 0) || holds(pool.position, 1)) {
            notes.push(SiteNote::SizeTooLarge {
                name: size.name.clone(),
                span: size.span,
            });
        }
    }
}
