//! `slotwise pending`, `teams` and `plan`, which all need a cluster's pods.

use crate::args::{self, Inputs, Output};
use crate::table::{Table, cells};
use crate::{Outcome, check, diagnostics, diff, print, snapshot, wrap};
use anyhow::{Result, bail, ensure};
use slotwise_policy::{NodeChanges, Plan, Site, Team, Unscheduled};

const BLOCKERS_SHOWN: usize = 3;

/// Fails if no pods are loaded, because an empty answer would look like good news.
async fn site_with_pods(inputs: &Inputs, manager: Option<&str>) -> Result<Site> {
    ensure!(
        inputs.has_cluster(),
        "this command needs a cluster. Pass `--live`, `--context NAME` or `--cluster FILE`."
    );
    let mut site = inputs.load_site().await?;
    let mut clusters = site.pools().clusters;
    clusters.retain(|cluster| {
        cluster.manager_type.is_none() && manager.is_none_or(|name| name == cluster.manager)
    });
    if clusters.is_empty() {
        match manager {
            Some(name) => bail!("no Kubernetes nodes are loaded for the manager `{name}`"),
            None => bail!("this command needs a Kubernetes cluster, but no nodes are loaded"),
        }
    }
    ensure!(
        clusters.iter().any(|cluster| cluster.usage_known),
        "this command needs the cluster's pods, but no pods are loaded. \
         Make the dump with `kubectl get nodes,pods,namespaces -A -o json`."
    );
    for cluster in &clusters {
        if !cluster.usage_known {
            print::message(&format!(
                "the cluster `{}` is left out, because none of its pods are loaded",
                cluster.manager
            ));
        }
    }
    Ok(site)
}

pub async fn pending(inputs: &Inputs, output: Output) -> Outcome {
    let pods = site_with_pods(inputs, None).await?.pending();
    print::answer(pods.as_slice(), output, render_pending)?;
    Ok(true)
}

/// Renders each reason once, followed by the pods that share it.
fn render_pending(pods: &[Unscheduled]) -> String {
    let mut sections = vec![match pods.len() {
        0 => "No pod is waiting for a node.\n".to_owned(),
        1 => "1 pod has no node.\n".to_owned(),
        count => format!("{count} pods have no node.\n"),
    }];
    for group in pods.chunk_by(|a, b| a.summary == b.summary) {
        let mut table = Table::new(&["POD", "AGE", "GPUS", "POOLS", "BLOCKED BY"]);
        for pod in group {
            let created = pod.since.as_deref().and_then(|since| since.parse().ok());
            table.row(cells![
                format!("{}/{}", pod.namespace, pod.name),
                created.map(snapshot::time_since).unwrap_or_default(),
                pod.gpus,
                pod.pools.join(", "),
                print::short_list(&pod.blockers, BLOCKERS_SHOWN),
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
    let teams = site_with_pods(inputs, manager)
        .await?
        .teams(manager, group_by);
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
            team.other_devices
        ]);
    }
    table.render()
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
        bail!(diagnostics::message_with_help(error));
    }
    print::answer(&plan, output, render_plan)?;
    Ok(true)
}

fn render_plan(plan: &Plan) -> String {
    let mut displaced = Table::new(&["DISPLACED POD", "GPUS", "FROM", "OUTCOME", "TO", "REASON"]);
    for pod in &plan.displaced {
        displaced.row(cells![
            format!("{}/{}", pod.namespace, pod.name),
            pod.gpus,
            pod.from,
            pod.fate.words(),
            pod.to.as_deref().unwrap_or_default(),
            pod.reason,
        ]);
    }
    let mut unblocked = Table::new(&["PENDING POD THAT STARTS", "NODE"]);
    for pod in &plan.unblocked {
        unblocked.row(cells![format!("{}/{}", pod.namespace, pod.name), pod.node]);
    }
    print::sections(&[
        wrap::paragraph(&plan.summary) + &check::text::assumptions(&plan.assumes),
        diff::pool_changes(&plan.pools),
        displaced.render(),
        unblocked.render(),
    ])
}
