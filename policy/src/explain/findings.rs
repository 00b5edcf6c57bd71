//! What the clusters show to be wrong with a config.

use crate::advice;
use crate::advice::{notes, pool_faults};
use crate::pools::sizes::SizeCounter;
use crate::pools::{AgentPool, CountedPool, SiteSnapshot, faults, gpu_label, waste};
use slotwise_cluster::Cluster;
use slotwise_cluster::records::Lookup;
use slotwise_cluster::records::rules::Namespace;
use slotwise_document::{Findings, Span, words};
use slotwise_engine::scheduling::{ClusterView, extended_resource_toleration};
use slotwise_frontends::platforms::Platform;

pub fn of_site(site: SiteSnapshot<'_>, findings: &mut Findings) {
    let pool_set = site.pool_set;
    if !pool_set.config.is_loaded() {
        findings.add(notes::no_config());
    }
    for manager in &pool_set.managers {
        if site.cluster_of(manager).is_none() {
            findings.add(notes::no_nodes(
                (pool_set.managers.len() > 1).then_some(manager),
            ));
        }
    }
    let pools = || {
        site.clusters()
            .flat_map(|(manager, _)| site.counted_in(manager))
    };
    for pool in pools() {
        of_pool(site, pool, findings);
    }
    let runs_plugin = |pool: &CountedPool<'_>| {
        extended_resource_toleration::is_on(site.destination(&pool.definition.manager))
    };
    for is_on in [true, false] {
        let dependent: Vec<&str> = pools()
            .filter(|pool| runs_plugin(pool) == is_on && faults::depends_on_plugin(*pool))
            .map(|pool| pool.label)
            .collect();
        if !dependent.is_empty() {
            let subject = format!("The count of {}", words::list(&dependent, "and"));
            findings.add(notes::depends_on_plugin(&subject, is_on));
        }
    }
    of_settings(site, findings);
    of_agents(site, findings);
    for (manager, cluster) in site.clusters() {
        of_cluster(site, manager, cluster, findings);
        of_sizes(site, manager, cluster, findings);
    }
}

fn of_agents(site: SiteSnapshot<'_>, findings: &mut Findings) {
    let pool_set = site.pool_set;
    for manager in &pool_set.agent_managers {
        if site.fleet_of(manager).is_none() {
            findings.add(advice::agents::not_loaded(manager, Span::NONE));
        } else if !site.agent_pools_in(manager).all(AgentPool::knows_usage) {
            findings.add(advice::agents::usage_unknown());
        }
    }
    // A master on Kubernetes lists its nodes as agents too.
    let is_stray = |name: &&str| {
        !pool_set
            .pools
            .iter()
            .any(|pool| pool.definition.name == *name)
    };
    let loaded = site
        .fleets
        .iter()
        .flat_map(|(.., fleet)| fleet.pool_names());
    let stray = words::sorted(loaded.filter(is_stray));
    if !stray.is_empty() {
        findings.add(advice::agents::stray_pools(&stray));
    }
}

fn of_settings(site: SiteSnapshot<'_>, findings: &mut Findings) {
    let pool_set = site.pool_set;
    if !pool_set.config.is_loaded() {
        return;
    }
    for name in site.settings.named_managers() {
        if !pool_set.managers.iter().any(|manager| manager == name) {
            findings.add(pool_faults::stray_setting(name, &pool_set.managers));
        }
    }
}

fn of_pool(site: SiteSnapshot<'_>, pool: CountedPool<'_>, findings: &mut Findings) {
    if let Some(emptiness) = faults::emptiness(pool)
        && faults::growth(site, pool).is_none()
    {
        findings.add(pool_faults::empty(
            pool,
            &emptiness,
            faults::serves_without_slots(pool),
        ));
    }
    if let Some((platform, position)) = site.pool_set.platform_of(pool.index)
        && let Some(stock) = platform.own_count(position)
        && let Some(miscount) = faults::miscount(pool, &stock)
    {
        findings.add(pool_faults::miscount(pool, &miscount, stock.own_spec));
    }
}

fn of_cluster(site: SiteSnapshot<'_>, manager: &str, cluster: &Cluster, findings: &mut Findings) {
    if !cluster.knows_pods {
        findings.add(notes::usage_unknown());
    }
    if let Some(finding) = notes::one_namespace(cluster) {
        findings.add(finding);
    }
    let has_several = site.clusters().nth(1).is_some();
    if let Some(finding) = notes::not_loaded(cluster, has_several.then_some(manager)) {
        findings.add(finding);
    }
    if let Some((_, named)) = site
        .pool_set
        .first_with(|platform| platform.required_namespace(manager))
        && let Lookup::Missing = site
            .destination(manager)
            .lister
            .get::<Namespace>("", named.text())
    {
        findings.add(notes::no_default_namespace(named));
    }
    if site.pool_set.lacks_manager(manager) {
        findings.add(notes::orphaned_cluster(manager));
    }
    for finding in advice::waste::findings(&waste::find(site, manager, cluster)) {
        findings.add(finding);
    }
    if let Some(preference) = &site.settings.prefer_cpu_nodes
        && let Some(fault) = gpu_label::fault(preference, [cluster])
    {
        findings.add(notes::gpu_label(preference, &fault));
    }
}

fn of_sizes(site: SiteSnapshot<'_>, manager: &str, cluster: &Cluster, findings: &mut Findings) {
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
        let mut own = site
            .pool_set
            .pools
            .iter()
            .filter(|pool| pool.source == source);
        if !own.any(|pool| holds(pool.position, 0) || holds(pool.position, 1)) {
            findings.add(pool_faults::oversized(size));
        }
    }
}
