//! `slotwise pools`.

use crate::args::{Inputs, Output};
use crate::diagnostics::{self, has_errors};
use crate::inputs::Loaded;
use crate::table::{Table, cells};
use crate::{Outcome, print, queues, wrap};
use slotwise_policy::{ClusterTotal, Pool, Slots};

pub async fn run(inputs: &Inputs, output: Output) -> Outcome {
    let Loaded {
        mut site,
        config,
        mut diagnostics,
        ..
    } = inputs.load().await?;
    let passed = !has_errors(&diagnostics);
    let mut pools = site.pools();
    print::answer(&pools, output, |all| {
        print::sections(&[
            render(&all.pools, &all.clusters),
            queues::render(&site.queues(), output),
        ])
    })?;
    if output.is_for_people() {
        if inputs.cluster.is_empty() {
            // These two codes are advice about dumps. A context lists the pods of all namespaces,
            // and has already reported the kinds that it could not list.
            pools
                .diagnostics
                .retain(|found| !matches!(found.code.as_str(), "not-loaded" | "one-namespace"));
        }
        diagnostics.append(&mut pools.diagnostics);
    }
    diagnostics::warn_after_answer(&diagnostics, &config);
    Ok(passed)
}

pub fn render(pools: &[Pool], totals: &[ClusterTotal]) -> String {
    let is_inferred = |pool: &Pool| pool.inferred == Some(true);
    let all_inferred = !pools.is_empty() && pools.iter().all(is_inferred);
    let mut table = slot_table(&["POOL", "NODES"], &["LARGEST TASK", "MODELS"]);
    let mut notes = String::new();
    for pool in pools {
        let models: Vec<&str> = pool
            .models
            .iter()
            .map(|model| model.name.as_str())
            .collect();
        let mut models = models.join(", ");
        if models == pool.label {
            // An inferred pool is often named after its GPU model.
            models.clear();
        }
        if is_inferred(pool) && !all_inferred {
            models += " (inferred pool)";
        }
        table.row(
            [
                cells![
                    pool.label,
                    print::or_dash(pool.slots.map(|_| pool.nodes.len()))
                ],
                slot_cells(pool.slots, pool.usage_known),
                cells![largest_task(pool), models.trim_start()],
            ]
            .concat(),
        );
        // These say why a pool has no count, or offers fewer or more slots than are free.
        let limit = pool.limit.as_ref().map(|limit| &limit.message);
        for note in pool.reason.iter().chain(limit).chain(&pool.growth) {
            notes += &wrap::labelled(&format!("{}: ", pool.label), note, 2);
        }
    }
    for total in totals {
        let name = if totals.len() > 1 {
            format!("(all of {})", total.manager)
        } else {
            "(all)".to_owned()
        };
        let slots = slot_cells(Some(total.slots), total.usage_known);
        if let Some(parts) = &total.by_resource {
            let parts = parts
                .iter()
                .map(|part| format!("{} `{}`", part.slots.total, part.resource));
            let sum = format!("The total adds up {}.", Vec::from_iter(parts).join(", "));
            notes += &wrap::labelled(&format!("{name}: "), &sum, 2);
        }
        table.row([cells![name, ""], slots, cells!["", ""]].concat());
    }
    let slots_in_pools: i64 = pools
        .iter()
        .filter_map(|pool| Some(pool.slots?.total))
        .sum();
    let slots_in_totals: i64 = totals.iter().map(|total| total.slots.total).sum();
    if !totals.is_empty() && slots_in_pools > slots_in_totals {
        notes += "Some nodes are in several pools. A total counts each node once.\n";
    }
    if all_inferred {
        notes += "Pools are inferred from node groups and GPU models.\n";
    }
    if pools.is_empty() {
        notes += "There are no pools.\n";
    }
    print::sections(&[table.render(), notes])
}

fn largest_task(pool: &Pool) -> String {
    let Some(largest) = pool.largest else {
        return "-".to_owned();
    };
    let (in_one, in_several) = (largest.in_one_pod, largest.in_several_pods);
    if in_several == 0 {
        in_one.to_string()
    } else if pool.manager_type.is_some() {
        format!("{in_one} ({in_several} on several agents)")
    } else {
        format!("{in_one} ({in_several} in several pods)")
    }
}

/// Makes a table with the five slot counts between other columns.
pub fn slot_table(before: &[&'static str], after: &[&'static str]) -> Table {
    let slots = ["TOTAL", "USED", "FREE", "STRANDED", "OFFLINE"];
    Table::new(&[before, &slots, after].concat())
}

/// Makes the five slot cells of a `slot_table`. If no pods are loaded, only the total is known.
pub fn slot_cells(slots: Option<Slots>, is_usage_known: bool) -> Vec<String> {
    match slots {
        None => cells!["-", "-", "-", "-", "-"],
        Some(slots) if !is_usage_known => cells![slots.total, "?", "?", "?", "?"],
        Some(slots) => cells![
            slots.total,
            slots.used,
            slots.free,
            slots.stranded,
            slots.offline
        ],
    }
}
