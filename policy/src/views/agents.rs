//! The pools, totals and agents of managers that are not Kubernetes, in the same types as Kubernetes pools.

use super::pools::ranked;
use slotwise_api::{
    ClusterTotal, Holder, Largest, Membership, NodeDetail, NodeResource, NodeSlots, Pool,
    PoolDetail, SlotUnit, Startable,
};
use slotwise_cluster::agents::Agent;
use slotwise_decide::pools::agent_pool::{sum, task_name};
use slotwise_decide::pools::{AgentPool, PoolState, SiteSnapshot};
use slotwise_engine::agents::placement;
use slotwise_engine::agents::placement::Request;
use slotwise_report::site::pools as report;

pub fn add_counts(pool: AgentPool<'_>, summary: &mut Pool) {
    let rules = pool.rules();
    summary.slots = pool.slots();
    if summary.slots.is_none() {
        summary.reason = Some(report::NO_AGENTS.to_owned());
        return;
    }
    summary.usage_known = pool.knows_usage();
    summary.nodes = pool.agents().map(|agent| agent.name.clone()).collect();
    let with_slots = || pool.agents().filter(|agent| agent.total > 0);
    summary.models = ranked(with_slots().map(|agent| (model(agent), agent.total as f64)));
    let devices = with_slots().map(|agent| agent.device.as_str());
    summary.resource = resource(devices.chain(pool.summary().map(|it| it.device.as_str())));
    summary.unit = Some(match summary.resource.as_deref() {
        Some("cpu") => SlotUnit::Cpu,
        _ => SlotUnit::Gpu,
    });
    if let Some(provider) = rules.provider {
        let spare = provider.max_instances - summary.nodes.len() as i64;
        summary.growth = (spare > 0).then(|| report::agent_growth(spare, provider.slots));
    }
    if pool.knows_agents() && rules.scheduler.queue().is_none() {
        let (in_one_pod, in_several_pods) = placement::largest(&pool.rooms(), &rules);
        summary.largest = Some(Largest {
            in_one_pod,
            in_several_pods,
        });
    }
}

fn model(agent: &Agent) -> &str {
    match agent.model.as_str() {
        "" => "unknown device",
        model => model,
    }
}

/// The Kubernetes resource name of the agents' devices. Where there are both, GPUs go before CPUs.
fn resource<'a>(devices: impl Iterator<Item = &'a str>) -> Option<String> {
    let devices: Vec<&str> = devices.collect();
    let names = [
        ("cuda", "nvidia.com/gpu"),
        ("rocm", "amd.com/gpu"),
        ("cpu", "cpu"),
    ];
    let (_, name) = names.iter().find(|(device, _)| devices.contains(device))?;
    Some((*name).to_owned())
}

pub fn totals(site: SiteSnapshot<'_>) -> impl Iterator<Item = ClusterTotal> {
    let managers = site.pool_set.fleets.iter();
    managers.filter_map(move |(manager, _)| total(site, manager))
}

fn total(site: SiteSnapshot<'_>, manager: &str) -> Option<ClusterTotal> {
    let pools: Vec<AgentPool<'_>> = site.agent_pools_in(manager).collect();
    let first = pools.first()?;
    let all = first.fleet.agents.as_ref()?.iter();
    let own: Vec<&Agent> = all
        .filter(|agent| pools.iter().any(|pool| pool.has(agent)))
        .collect();
    let agents = || own.iter().copied();
    let has_gpus = |agent: &Agent| agent.device != "cpu" && agent.total > 0;
    let counts_gpus = agents().any(has_gpus);
    let summed = || agents().filter(|agent| has_gpus(agent) == counts_gpus);
    let known_gpus = agents().filter(|agent| has_gpus(agent) && !agent.device.is_empty());
    Some(ClusterTotal {
        by_resource: None,
        manager: manager.to_owned(),
        manager_type: Some(first.rules().scheduler.kind().to_owned()),
        nodes: own.len(),
        pods: agents().map(|agent| agent.allocations.len()).sum(),
        usage_known: agents().all(|agent| agent.usage_known),
        gpus: known_gpus.map(|agent| agent.total).sum(),
        gpu_parts: 0,
        resource: resource(summed().map(|agent| agent.device.as_str())),
        slots: sum(summed()),
    })
}

pub fn add_detail(pool: AgentPool<'_>, detail: &mut PoolDetail) {
    for agent in pool.agents() {
        detail.nodes.push(NodeSlots {
            name: agent.name.clone(),
            model: model(agent).to_owned(),
            slots: agent.slots(),
            cause: (agent.slots().offline > 0)
                .then(|| report::why_agent_is_offline(agent.state).to_owned()),
            stranded_by: None,
            group: None,
        });
        detail.holders.extend(holders(agent));
    }
    let Some(largest) = detail.pool.largest else {
        return;
    };
    let most = largest.in_one_pod.max(largest.in_several_pods);
    let sizes = (0..20).map(|power| 1 << power);
    let startable = |slots| Startable {
        slots,
        tasks: copies(pool, slots),
    };
    detail.startable = sizes
        .take_while(|slots| *slots <= most.max(1))
        .map(startable)
        .collect();
}

/// How many experiments of one size start now.
fn copies(pool: AgentPool<'_>, slots: i64) -> i64 {
    let (mut rooms, rules) = (pool.rooms(), pool.rules());
    let mut count = 0;
    for room in rooms.iter_mut().filter(|room| room.holds(slots)) {
        count += room.free / slots;
        (room.free, room.is_unused) = (0, false);
    }
    let request = Request {
        slots,
        may_span: true,
    };
    while let Some(positions) = placement::fit(&rooms, request, &rules) {
        placement::occupy(&mut rooms, &positions, slots);
        rooms.retain(|room| room.is_unused);
        count += 1;
    }
    count
}

fn holders(agent: &Agent) -> impl Iterator<Item = Holder> {
    agent.allocations.iter().map(|holding| Holder {
        namespace: String::new(),
        pod: task_name(holding).to_owned(),
        user: None,
        other_devices: None,
        stuck: None,
        node: agent.name.clone(),
        slots: holding.slots as f64,
        cpu: None,
        memory: None,
    })
}

/// Without `manager`, the first manager that has such an agent answers.
pub fn node(site: SiteSnapshot<'_>, name: &str, manager: Option<&str>) -> Option<NodeDetail> {
    let managers = site.pool_set.fleets.iter().map(|(owner, _)| owner.as_str());
    let mut managers = managers.filter(|owner| manager.is_none_or(|manager| manager == *owner));
    managers.find_map(|manager| {
        let mut agents = site.fleet_of(manager)?.agents().iter();
        let agent = agents.find(|agent| agent.name == name)?;
        let (slots, pools) = (agent.slots(), site.pools_of(manager));
        Some(NodeDetail {
            manager: manager.to_owned(),
            name: name.to_owned(),
            model: model(agent).to_owned(),
            capacity_missing: None,
            cordoned: !agent.is_enabled(),
            usage_known: site.agent_pools_in(manager).all(AgentPool::knows_usage),
            labels: Vec::new(),
            taints: Vec::new(),
            resources: vec![NodeResource {
                name: "slots".to_owned(),
                capacity: slots.total as f64,
                allocatable: (slots.total - slots.offline) as f64,
                requested: slots.used as f64,
            }],
            pools: pools.map(|pool| membership(site, pool, agent)).collect(),
            pods: holders(agent).collect(),
        })
    })
}

fn membership<'a>(site: SiteSnapshot<'a>, pool: &'a PoolState, agent: &Agent) -> Membership {
    let is_in = site.agent_pool(pool).is_some_and(|pool| pool.has(agent));
    Membership {
        pool: pool.definition.name.clone(),
        slots: is_in.then(|| agent.slots()),
        reasons: vec![report::agent_membership(is_in).to_owned()],
        cause: None,
    }
}
