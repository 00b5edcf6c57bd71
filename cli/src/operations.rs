//! `slotwise pending`, `teams` and `plan`.

use crate::args::{self, Inputs, Output};
use crate::print::{self, cells, either, sections, table};
use crate::{Outcome, pools, snapshot};
use anyhow::{Result, bail, ensure};
use slotwise_policy::{NodeChanges, Plan, PodMove, Site, Team, Unscheduled};

const BLOCKERS_SHOWN: usize = 3;

/// An empty answer must not stand for pods that are not loaded.
async fn site_with_pods(inputs: &Inputs, manager: Option<&str>) -> Result<Site> {
    ensure!(
        inputs.has_cluster(),
        "this is about a cluster: pass --live, --context NAME or --cluster FILE"
    );
    let mut site = inputs.load_site().await?;
    let mut clusters = site.pools().clusters;
    clusters
        .retain(|it| it.manager_type.is_none() && manager.is_none_or(|name| name == it.manager));
    ensure!(
        !clusters.is_empty(),
        "no Kubernetes nodes are loaded for {}",
        manager.unwrap_or("any manager")
    );
    ensure!(
        clusters.iter().any(|it| it.usage_known),
        "no pods are loaded, so this is unknown"
    );
    for cluster in clusters.iter().filter(|it| !it.usage_known) {
        print::warn(&format!(
            "{}: no pods are loaded, so it is left out",
            cluster.manager
        ));
    }
    Ok(site)
}

pub async fn pending(inputs: &Inputs, output: Output) -> Outcome {
    let pods = site_with_pods(inputs, None).await?.pending();
    print::out(&either(pods, output, |pods| by_cause(pods))?)?;
    Ok(true)
}

fn by_cause(pods: &[Unscheduled]) -> String {
    if pods.is_empty() {
        return "No pod waits for a node.\n".to_owned();
    }
    let row = |pod: &Unscheduled| {
        let since = pod.since.as_deref().and_then(|since| since.parse().ok());
        let mut blockers: Vec<String> = pod
            .blockers
            .iter()
            .take(BLOCKERS_SHOWN)
            .map(ToString::to_string)
            .collect();
        if let more @ 1.. = pod.blockers.len() - blockers.len() {
            blockers.push(format!("and {more} more"));
        }
        let age = since.map_or("-".to_owned(), snapshot::time_since);
        cells![
            format!("{}/{}", pod.namespace, pod.name),
            age,
            pod.gpus,
            pod.pools.join(", "),
            blockers.join(", ")
        ]
    };
    let group = |alike: &[Unscheduled]| {
        let heading = print::plain(&format!("{}: {}", alike[0].cause(), alike[0].summary));
        format!(
            "{heading}\n{}",
            table("POD,AGE,GPUS,POOLS,IN ITS WAY", alike.iter().map(row))
        )
    };
    let groups = pods.chunk_by(|a, b| a.summary == b.summary).map(group);
    groups.collect::<Vec<_>>().join("\n")
}

pub async fn teams(
    inputs: &Inputs,
    manager: Option<&str>,
    group_by: Option<&str>,
    output: Output,
) -> Outcome {
    let teams = site_with_pods(inputs, manager)
        .await?
        .teams(manager, group_by);
    let row = |team: &Team| {
        let unlimited = if team.quota_known { "-" } else { "?" };
        let quota = team.quota.map_or(unlimited.to_owned(), |it| it.to_string());
        cells![
            team.name,
            team.gpus,
            team.pending,
            quota,
            team.gpu_parts,
            team.other_devices
        ]
    };
    print::out(&match output {
        Output::Json => print::json(&teams)?,
        _ => table(
            "TEAM,GPUS,PENDING,QUOTA,OF WHICH SLICES,OTHER DEVICES",
            teams.iter().map(row),
        ),
    })?;
    Ok(true)
}

pub async fn plan(inputs: &Inputs, flags: args::Plan, output: Output) -> Outcome {
    let mut site = site_with_pods(inputs, flags.manager.as_deref()).await?;
    let plan = site.plan(&serde_json::to_string(&NodeChanges {
        manager: flags.manager,
        drain: flags.drain,
        remove: flags.remove,
        add: flags.add,
    })?);
    if let Some(error) = plan.diagnostics.first() {
        bail!(
            "{} {}",
            error.message,
            error.help.as_deref().unwrap_or_default()
        );
    }
    print::out(&either(plan, output, plan_tables)?)?;
    Ok(true)
}

fn plan_tables(plan: &Plan) -> String {
    let displaced = |pod: &PodMove| {
        let outcome = pod.to.as_ref().unwrap_or(&pod.reason);
        cells![
            format!("{}/{}", pod.namespace, pod.name),
            pod.gpus,
            pod.from,
            pod.fate.words(),
            outcome
        ]
    };
    let unblocked = plan
        .unblocked
        .iter()
        .map(|pod| cells![format!("{}/{}", pod.namespace, pod.name), pod.node]);
    let tables = sections(&[
        pools::changes(&plan.pools),
        table(
            "DISPLACED POD,GPUS,FROM,FATE,TO",
            plan.displaced.iter().map(displaced),
        ),
        table("PENDING POD THAT STARTS,ON", unblocked),
    ]);
    let assumes = plan
        .assumes
        .iter()
        .map(|each| format!("  on trust: {}\n", print::plain(&each.message)));
    format!(
        "{tables}\n{}\n{}",
        plan.summary,
        assumes.collect::<String>()
    )
}
