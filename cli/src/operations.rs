//! `slotwise pending` and `teams`, which need a cluster's pods.

use crate::args::{Inputs, Output};
use crate::policy::Policy;
use crate::table::{Table, cells};
use crate::{Outcome, print, snapshot, wrap};
use anyhow::{Result, bail};
use slotwise_policy::{NotLoaded, Pools, Team, Unscheduled, ask};

const BLOCKERS_SHOWN: usize = 3;

/// Fails if no pods are loaded, because an empty answer would look like good news.
pub fn with_pods(mut site: Policy, manager: Option<&str>) -> Result<Policy> {
    let pools = site.pools()?;
    match (pools.not_loaded(manager), manager) {
        (Some(NotLoaded::Pods), _) => bail!(
            "this command needs the cluster's pods, but no pods are loaded. \
             Make the dump with `kubectl get nodes,pods,namespaces -A -o json`."
        ),
        (Some(_), Some(name)) => bail!("no Kubernetes nodes are loaded for the manager `{name}`"),
        (Some(_), None) => {
            bail!("this command needs a Kubernetes cluster, but no nodes are loaded")
        }
        (None, Some(_)) => {}
        (None, None) => warn_of_left_out(&pools),
    }
    Ok(site)
}

pub fn warn_of_left_out(pools: &Pools) {
    for sentence in pools.left_out() {
        print::message(&sentence);
    }
}

pub async fn pending(inputs: &Inputs, all_namespaces: bool, output: Output) -> Outcome {
    let mut site = with_pods(inputs.policy().await?, None)?;
    let mut pods = site.ask(ask::Pending {})?;
    let pools = site.pools()?;
    if !all_namespaces && let Some(namespace) = &inputs.namespace {
        pods.retain(|pod| pod.namespace == *namespace);
    }
    print::answer(pods.as_slice(), output, |pods| {
        render_pending(pods, &pools, output)
    })?;
    Ok(true)
}

/// The cell is empty for a site with one cluster, and a table leaves out a column that is empty.
pub fn manager_cell<'a>(pools: &Pools, manager: &'a str) -> &'a str {
    if pools.has_several_managers() {
        manager
    } else {
        ""
    }
}

/// Renders each reason once, followed by the pods that share it.
fn render_pending(pods: &[Unscheduled], pools: &Pools, output: Output) -> String {
    let blockers_shown = match output {
        Output::Wide => usize::MAX,
        _ => BLOCKERS_SHOWN,
    };
    let mut sections = vec![match pods.len() {
        0 => "No pod is waiting for a node.\n".to_owned(),
        1 => "1 pod has no node.\n".to_owned(),
        count => format!("{count} pods have no node.\n"),
    }];
    for group in pods.chunk_by(|a, b| a.group == b.group) {
        let mut table = Table::new(&["POD", "MANAGER", "AGE", "GPUS", "POOLS", "BLOCKED BY"]);
        for pod in group {
            let created = pod.since.as_deref().and_then(|since| since.parse().ok());
            table.row(cells![
                format!("{}/{}", pod.namespace, pod.name),
                manager_cell(pools, &pod.manager),
                created.map(snapshot::time_since).unwrap_or_default(),
                pod.gpus,
                pod.pools.join(", "),
                print::short_list(&pod.blockers, blockers_shown),
            ]);
        }
        sections.push(wrap::paragraph(&group[0].summary) + &table.render());
    }
    print::sections(&sections)
}

pub async fn teams(
    inputs: &Inputs,
    manager: Option<&str>,
    group_by: Option<&str>,
    output: Output,
) -> Outcome {
    let teams = with_pods(inputs.policy().await?, manager)?.ask(ask::Teams {
        manager: manager.map(str::to_owned),
        group_by: group_by.map(str::to_owned),
    })?;
    print::answer(teams.as_slice(), output, render_teams)?;
    Ok(true)
}

fn render_teams(teams: &[Team]) -> String {
    if teams.is_empty() {
        return "No team holds or waits for a GPU.\n".to_owned();
    }
    let mut table = Table::new(&[
        "TEAM",
        "GPUS",
        "PENDING",
        "QUOTA",
        "OF WHICH SLICES",
        "OTHER DEVICES",
        "QUEUES",
    ]);
    for team in teams {
        let quota = match team.quota {
            Some(gpus) => gpus.to_string(),
            None if team.quota_known => "-".to_owned(),
            None => "?".to_owned(),
        };
        table.row(cells![
            team.name,
            team.gpus,
            team.pending,
            quota,
            team.gpu_parts,
            team.other_devices,
            team.queues.join(", ")
        ]);
    }
    table.render()
}
