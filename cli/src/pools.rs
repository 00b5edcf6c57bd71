//! `slotwise pools` and `slotwise diff`.

use crate::args::{FailDiffOn, Inputs, Output};
use crate::diagnostics::{self, has_errors};
use crate::files::File;
use crate::inputs::Loaded;
use crate::{Outcome, print};
use anyhow::ensure;
use slotwise_policy::{ClusterTotal, Pool, PoolChange, PoolSize};
use std::path::PathBuf;

pub fn table(pools: &[Pool], totals: &[ClusterTotal]) -> String {
    let row = |pool: &Pool| {
        let largest =
            pool.largest
                .map_or("-".to_owned(), |largest| match largest.in_several_pods {
                    0 => largest.in_one_pod.to_string(),
                    several if pool.manager_type.is_some() => {
                        format!("{} ({several} on several agents)", largest.in_one_pod)
                    }
                    several => format!("{} ({several} in several pods)", largest.in_one_pod),
                });
        let models: Vec<&str> = pool
            .models
            .iter()
            .map(|model| model.name.as_str())
            .collect();
        let mut note = pool.reason.clone().unwrap_or_else(|| models.join(", "));
        if pool.inferred == Some(true) {
            note += " (inferred pool)";
        }
        [
            vec![pool.label.clone(), pool.nodes.len().to_string()],
            print::known_slot_cells(pool.slots, pool.usage_known),
            vec![largest, note],
        ]
        .concat()
    };
    let total = |total: &ClusterTotal| {
        let name = if totals.len() > 1 {
            format!("(all of {})", total.manager)
        } else {
            "(all)".to_owned()
        };
        [
            vec![name, String::new()],
            print::known_slot_cells(Some(total.slots), total.usage_known),
            vec![String::new(), "each node once".to_owned()],
        ]
        .concat()
    };
    let table = print::table(
        &format!("POOL,NODES,{},LARGEST TASK,MODELS", print::SLOT_COLUMNS),
        pools.iter().map(row).chain(totals.iter().map(total)),
    );
    match pools.iter().flat_map(remarks).collect::<String>() {
        remarks if remarks.is_empty() => table,
        remarks => format!("{table}\n{remarks}"),
    }
}

/// A line for each way in which a pool offers fewer or more slots than its nodes have free.
fn remarks(pool: &Pool) -> impl Iterator<Item = String> {
    let limit = pool.limit.iter().map(|limit| &limit.message);
    let line = |remark| print::plain(&format!("{}: {remark}", pool.label)) + "\n";
    limit.chain(&pool.growth).map(line)
}

pub async fn list(inputs: &Inputs, output: Output) -> Outcome {
    let Loaded {
        mut site,
        config,
        diagnostics,
        ..
    } = inputs.load().await?;
    ensure!(
        !site.config().is_empty() || inputs.has_cluster(),
        "pools come from a cluster or a config: pass --live, --cluster FILE or --config FILE"
    );
    let mut pools = site.pools();
    diagnostics::warn(&diagnostics, &config);
    if output == Output::Json {
        print::out(&print::json(&pools)?)?;
    } else {
        if inputs.cluster.is_empty() {
            // Each context has named the kinds that it lacks, and why. It has the pods of all namespaces.
            pools
                .diagnostics
                .retain(|found| !["not-loaded", "one-namespace"].contains(&found.code.as_str()));
        }
        diagnostics::warn(&pools.diagnostics, &config);
        print::out(&table(&pools.pools, &pools.clusters))?;
    }
    Ok(!has_errors(&diagnostics))
}

pub fn changes(pools: &[PoolChange]) -> String {
    print::table(
        "POOL,CHANGE,NODES,TOTAL,FREE,GAINS,LOSES",
        pools.iter().map(change),
    )
}

fn change(pool: &PoolChange) -> Vec<String> {
    let both = |number: fn(PoolSize) -> Option<i64>| {
        let [before, after] = [pool.before, pool.after].map(|size| {
            size.and_then(number)
                .map_or("-".to_owned(), |number| number.to_string())
        });
        if before == after {
            before
        } else {
            format!("{before} -> {after}")
        }
    };
    let names = |nodes: &[String]| match nodes.split_at_checked(3) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => nodes.join(", "),
    };
    let state = match (pool.before, pool.after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ if pool.changed => "changed",
        _ => "same",
    };
    let counts = [
        both(|size| Some(size.nodes as i64)),
        both(|size| Some(size.slots?.total)),
        both(|size| Some(size.slots?.free)),
    ];
    [
        vec![pool.label.clone(), state.to_owned()],
        counts.into(),
        vec![names(&pool.gained), names(&pool.lost)],
    ]
    .concat()
}

pub async fn diff(
    inputs: &Inputs,
    old: PathBuf,
    new: PathBuf,
    fail_on: Option<FailDiffOn>,
    output: Output,
) -> Outcome {
    let new = File::read(&new)?;
    let inputs = Inputs {
        config: vec![old],
        ..inputs.clone()
    };
    let diff = inputs.load_site().await?.diff(&new.text);
    if output == Output::Table || diff.pools.is_empty() {
        diagnostics::warn(&diff.diagnostics, &[new]);
    }
    ensure!(!diff.pools.is_empty(), "cannot read the new config");
    print::out(&match output {
        Output::Json => print::json(&diff)?,
        _ => changes(&diff.pools),
    })?;
    let is_counted = |pool: &PoolChange| pool.before.is_some_and(|size| size.slots.is_some());
    ensure!(
        fail_on.is_none() || diff.pools.iter().any(is_counted),
        "--fail-on compares counts, and the old config has none: pass --cluster FILE, --context NAME or --live"
    );
    let fails = |pool: &PoolChange| match fail_on {
        Some(FailDiffOn::Change) => pool.changed,
        Some(FailDiffOn::Loss) => is_a_loss(pool),
        None => false,
    };
    Ok(!has_errors(&diff.diagnostics) && !diff.pools.iter().any(fails))
}

fn is_a_loss(pool: &PoolChange) -> bool {
    let total = |size: Option<PoolSize>| size.and_then(|size| size.slots).map(|slots| slots.total);
    pool.after.is_none() || !pool.lost.is_empty() || total(pool.after) < total(pool.before)
}
