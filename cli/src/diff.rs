//! `slotwise diff`, and the table of changed pools that `slotwise plan` also prints.

use crate::args::{FailDiffOn, Inputs, Output};
use crate::diagnostics::{self, has_errors};
use crate::files::File;
use crate::table::{Table, cells};
use crate::{Outcome, print};
use anyhow::{bail, ensure};
use slotwise_policy::{NotLoaded, PoolChange, PoolSize};
use std::path::PathBuf;

const NODES_SHOWN: usize = 3;

pub async fn run(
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
    let mut site = inputs.load_site().await?;
    let mut diff = site.diff(&new.text);
    new.redactor.diagnostics(&mut diff.diagnostics);
    if diff.pools.is_empty() {
        diagnostics::warn(&diff.diagnostics, &[new]);
        bail!("cannot read the new config");
    }
    print::answer(&diff, output, |diff| pool_changes(&diff.pools))?;
    match site.pools().not_loaded(None) {
        Some(NotLoaded::Cluster) => {
            print::message("no cluster is loaded, so only the pools' names are compared")
        }
        Some(NotLoaded::Pods) => {
            print::message("no pods are loaded, so every slot is counted as free")
        }
        Some(NotLoaded::Kubernetes) | None => {}
    }
    if output.is_for_people() {
        diagnostics::warn_after_answer(&diff.diagnostics, &[new]);
    }
    let is_counted = |pool: &PoolChange| total_slots(pool.before).is_some();
    ensure!(
        fail_on.is_none() || diff.pools.iter().any(is_counted),
        "`--fail-on` compares slot counts, but no pool of the old config has nodes to count. \
         Pass `--live`, `--context NAME` or `--cluster FILE`."
    );
    let fails = match fail_on {
        Some(FailDiffOn::Change) => diff.pools.iter().any(|pool| pool.changed),
        Some(FailDiffOn::Loss) => diff.pools.iter().any(is_loss),
        None => false,
    };
    Ok(!has_errors(&diff.diagnostics) && !fails)
}

fn total_slots(size: Option<PoolSize>) -> Option<i64> {
    Some(size?.slots?.total)
}

fn is_loss(pool: &PoolChange) -> bool {
    pool.after.is_none()
        || !pool.lost.is_empty()
        || total_slots(pool.after) < total_slots(pool.before)
}

pub fn pool_changes(pools: &[PoolChange]) -> String {
    let mut table = Table::new(&["POOL", "CHANGE", "NODES", "TOTAL", "FREE", "GAINS", "LOSES"]);
    for pool in pools {
        let change = match (pool.before, pool.after) {
            (None, _) => "added",
            (_, None) => "removed",
            (Some(before), Some(after)) if goes_offline_unseen(before, after) => "more offline",
            _ if pool.changed => "changed",
            _ => "same",
        };
        table.row(cells![
            pool.label,
            change,
            before_and_after(pool, |size| Some(size.nodes as i64)),
            before_and_after(pool, |size| Some(size.slots?.total)),
            before_and_after(pool, |size| Some(size.slots?.free)),
            print::short_list(&pool.gained, NODES_SHOWN),
            print::short_list(&pool.lost, NODES_SHOWN),
        ]);
    }
    table.render()
}

/// Whether slots go offline while the table's numbers stay, as when a full node is drained.
fn goes_offline_unseen(before: PoolSize, after: PoolSize) -> bool {
    let (Some(old), Some(new)) = (before.slots, after.slots) else {
        return false;
    };
    (old.total, old.free) == (new.total, new.free) && new.offline > old.offline
}

/// Writes "4 -> 2" for a number that changes, and "4" for a number that does not.
fn before_and_after(pool: &PoolChange, number: fn(PoolSize) -> Option<i64>) -> String {
    let before = print::or_dash(pool.before.and_then(number));
    let after = print::or_dash(pool.after.and_then(number));
    if before == after {
        before
    } else {
        format!("{before} -> {after}")
    }
}
