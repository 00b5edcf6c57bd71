//! What the clusters show to be wrong with a config.

use crate::admission::gates::extended_tolerations;
use crate::advice::{self, notes, pool_faults};
use crate::cluster::Cluster;
use crate::cluster::records::Lookup;
use crate::cluster::records::rules::Namespace;
use crate::document::{Findings, Span, words};
use crate::platforms::determined::Master;
use crate::pools::sizes::SizeCounter;
use crate::pools::{Census, Counted, Staffed, faults, gpu_label, waste};
use crate::scheduling::View;

pub fn of_site(census: Census<'_>, findings: &mut Findings) {
    let layout = census.layout;
    if layout.config.platform().is_none() {
        findings.add(notes::no_config());
    }
    for manager in &layout.managers {
        if census.cluster_of(manager).is_none() {
            findings.add(notes::no_nodes(
                (layout.managers.len() > 1).then_some(manager),
            ));
        }
    }
    let pools = || {
        census
            .clusters()
            .flat_map(|(manager, _)| census.counted_in(manager))
    };
    for pool in pools() {
        of_pool(census, pool, findings);
    }
    let runs_plugin = |pool: &Counted<'_>| {
        extended_tolerations::is_on(census.destination(&pool.definition.manager))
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
    of_settings(census, findings);
    of_agents(census, findings);
    for (manager, cluster) in census.clusters() {
        of_cluster(census, manager, cluster, findings);
        of_sizes(census, manager, cluster, findings);
    }
}

fn of_agents(census: Census<'_>, findings: &mut Findings) {
    let layout = census.layout;
    for manager in &layout.agent_managers {
        if census.fleet_of(manager).is_none() {
            findings.add(advice::agents::not_loaded(manager, Span::NONE));
        } else if !census.staffed_in(manager).all(Staffed::knows_usage) {
            findings.add(advice::agents::usage_unknown());
        }
    }
    // A master on Kubernetes lists its nodes as agents too.
    let is_stray = |name: &&str| {
        !layout
            .pools
            .iter()
            .any(|pool| pool.definition.name == *name)
    };
    let loaded = census
        .fleets
        .iter()
        .flat_map(|(.., fleet)| fleet.pool_names());
    let stray = words::sorted(loaded.filter(is_stray));
    if !stray.is_empty() {
        findings.add(advice::agents::stray_pools(&stray));
    }
}

fn of_settings(census: Census<'_>, findings: &mut Findings) {
    let layout = census.layout;
    if layout.config.platform().is_none() {
        return;
    }
    for name in census.settings.named_managers() {
        if !layout.managers.iter().any(|manager| manager == name) {
            findings.add(pool_faults::stray_setting(name, &layout.managers));
        }
    }
}

fn of_pool(census: Census<'_>, pool: Counted<'_>, findings: &mut Findings) {
    if let Some(emptiness) = faults::emptiness(pool)
        && faults::growth(census, pool).is_none()
    {
        findings.add(pool_faults::empty(
            pool,
            &emptiness,
            faults::serves_without_slots(pool),
        ));
    }
    if let Some(master) = census.layout.config.get::<Master>()
        && let Some(stock) = master.stock_count(pool.index)
        && let Some(miscount) = faults::miscount(pool, &stock)
    {
        findings.add(pool_faults::miscount(pool, &miscount, stock.own_spec));
    }
}

fn of_cluster(census: Census<'_>, manager: &str, cluster: &Cluster, findings: &mut Findings) {
    if !cluster.knows_pods {
        findings.add(notes::usage_unknown());
    }
    if let Some(finding) = notes::one_namespace(cluster) {
        findings.add(finding);
    }
    let has_several = census.clusters().nth(1).is_some();
    if let Some(finding) = notes::not_loaded(cluster, has_several.then_some(manager)) {
        findings.add(finding);
    }
    if let Some(master) = census.layout.config.get::<Master>()
        && let named = master.default_namespace(manager)
        && !["", "default"].contains(&named.text())
        && let Lookup::Missing = census
            .destination(manager)
            .catalog
            .get::<Namespace>("", named.text())
    {
        findings.add(notes::no_default_namespace(named));
    }
    if census.layout.lacks_manager(manager) {
        findings.add(notes::orphaned_cluster(manager));
    }
    for finding in advice::waste::findings(&waste::find(census, manager, cluster)) {
        findings.add(finding);
    }
    if let Some(preference) = &census.settings.prefer_cpu_nodes
        && let Some(fault) = gpu_label::fault(preference, [cluster])
    {
        findings.add(notes::gpu_label(preference, &fault));
    }
}

fn of_sizes(census: Census<'_>, manager: &str, cluster: &Cluster, findings: &mut Findings) {
    let Some(notebooks) = census
        .layout
        .config
        .platform()
        .and_then(|platform| platform.notebooks())
    else {
        return;
    };
    let mut idle = SizeCounter::new(notebooks, census.destination(manager), View::idle(cluster));
    for size in notebooks.sizes() {
        let mut holds = |pool, gpus| idle.copies(pool, Some(size), gpus) > 0;
        if !(0..census.layout.pools.len()).any(|pool| holds(pool, 0) || holds(pool, 1)) {
            findings.add(pool_faults::oversized(size));
        }
    }
}
