//! How many notebooks of each of a hub's profiles start now.

use slotwise_api::{
    Availability, ChoiceAvailability, PoolAvailability, ProfileAvailability, ProfileChoices, Spawn,
    Verdict, WaitsFor,
};
use slotwise_decide::check::{self, Detail};
use slotwise_decide::pools::{SiteSnapshot, offerings};
use slotwise_document::Findings;
use slotwise_engine::scheduling::PodInfo;
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::platforms::{Platform, Spawner};

#[derive(Clone)]
struct Outcome {
    starts_now: i64,
    verdict: Verdict,
    waits_for: Vec<WaitsFor>,
}

/// The caller sets `source`.
pub fn availability(site: SiteSnapshot<'_>) -> Availability {
    let mut availability = Availability::default();
    for pool in &site.pool_set.pools {
        let manager = &pool.definition.manager;
        let lacks_pods = site
            .cluster_of(manager)
            .is_some_and(|cluster| !cluster.knows_pods);
        availability.pools.push(PoolAvailability {
            manager: manager.clone(),
            name: pool.definition.name.clone(),
            slots: site.slots_of(pool).filter(|_| !lacks_pods),
        });
    }
    if let Some((_, hub)) = site.pool_set.first_with(Platform::spawner) {
        for profile in hub.choices().profiles.unwrap_or_default() {
            availability.profiles.push(of_profile(site, hub, profile));
        }
    }
    availability
}

fn of_profile(
    site: SiteSnapshot<'_>,
    hub: &dyn Spawner,
    ProfileChoices { profile, options }: ProfileChoices,
) -> ProfileAvailability {
    let with_defaults = Spawn {
        profile: Some(profile.key.clone()),
        ..Spawn::default()
    };
    let default_pod = admitted(site, hub, &with_defaults);
    let default = outcome(site, &with_defaults, default_pod.as_ref());
    let mut choices = Vec::new();
    for option in options {
        for choice in option.choices {
            let mut spawn = with_defaults.clone();
            spawn.options.insert(option.key.clone(), choice.key.clone());
            let pod = admitted(site, hub, &spawn);
            let changes_pod = pod != default_pod;
            let own = if changes_pod {
                outcome(site, &spawn, pod.as_ref())
            } else {
                default.clone()
            };
            choices.push(ChoiceAvailability {
                option: option.key.clone(),
                key: choice.key,
                name: choice.name,
                starts_now: own.starts_now,
                verdict: own.verdict,
                waits_for: own.waits_for,
                changes_pod,
            });
        }
    }
    ProfileAvailability {
        slug: profile.key,
        name: profile.name,
        starts_now: default.starts_now,
        verdict: default.verdict,
        waits_for: default.waits_for,
        choices,
    }
}

/// `None` if the hub or the API server refuses the pod.
fn admitted(site: SiteSnapshot<'_>, hub: &dyn Spawner, spawn: &Spawn) -> Option<PodInfo> {
    let mut findings = Findings::default();
    let mut set = hub.submit(spawn, &mut findings).workload.pod_sets.pop()?;
    if findings.iter().any(|finding| finding.is_error()) {
        return None;
    }
    Admission::new(site.destination(site.pool_set.managers.first()?)).admit(&mut set.template)
}

fn outcome(site: SiteSnapshot<'_>, spawn: &Spawn, pod: Option<&PodInfo>) -> Outcome {
    let decision = check::spawn(site, spawn, Detail::DecisionOnly).decision;
    let starts_now = match (decision.verdict(), pod, site.pool_set.managers.first()) {
        (Verdict::Fits, Some(pod), Some(manager)) => {
            offerings::starting_now(pod, site.destination(manager))
        }
        _ => 0,
    };
    Outcome {
        starts_now,
        verdict: decision.verdict(),
        waits_for: decision.waits_for().to_vec(),
    }
}
