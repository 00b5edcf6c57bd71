//! `slotwise pools`.

use crate::args::{Inputs, Output};
use crate::diagnostics::{self, has_errors};
use crate::inputs::Loaded;
use crate::policy::Policy;
use crate::table::{Table, cells};
use crate::{Outcome, print, queues, wrap};
use slotwise_policy::{ClusterTotal, Pool, SlotUnit, Slots, ask};

pub async fn run(inputs: &Inputs, output: Output) -> Outcome {
    let Loaded {
        site,
        config,
        mut diagnostics,
        ..
    } = inputs.load().await?;
    let passed = !has_errors(&diagnostics);
    let mut site = Policy::of(site, inputs)?;
    let mut pools = site.pools()?;
    let queues = if output.is_for_people() {
        site.ask(ask::Queues {})?
    } else {
        Vec::new()
    };
    print::answer(&pools, output, |all| {
        print::sections(&[
            render(&all.pools, &all.clusters),
            queues::render(&queues, output),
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
        if inputs.server.is_some() {
            // The server's config is not at hand to quote.
            for found in &mut pools.diagnostics {
                found.line = None;
            }
        }
        diagnostics.append(&mut pools.diagnostics);
    }
    diagnostics::warn_after_answer(&diagnostics, &config);
    Ok(passed)
}

/// Whether the slots in a cluster's total are all of one unit. The total has no CPU or memory slots beside GPUs.
fn has_one_unit(total: &ClusterTotal, pools: &[Pool]) -> bool {
    let own = pools.iter().filter(|pool| pool.manager == total.manager);
    let mut units: Vec<SlotUnit> = own.filter_map(|pool| pool.unit).collect();
    units.retain(|unit| !matches!(unit, SlotUnit::Cpu | SlotUnit::Memory));
    units.dedup();
    units.len() <= 1 && units != [SlotUnit::Mixed]
}

pub fn render(pools: &[Pool], clusters: &[ClusterTotal]) -> String {
    let totals: Vec<&ClusterTotal> = clusters
        .iter()
        .filter(|total| has_one_unit(total, pools))
        .collect();
    let is_inferred = |pool: &Pool| pool.inferred == Some(true);
    let all_inferred = !pools.is_empty() && pools.iter().all(is_inferred);
    let mut table = slot_table(&["POOL", "NODES"], &["UNIT", "LARGEST TASK", "MODELS"]);
    let are_all_gpus = pools
        .iter()
        .all(|pool| pool.unit.is_none_or(|unit| unit == SlotUnit::Gpu));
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
                cells![
                    print::or_blank(pool.unit.filter(|_| !are_all_gpus).map(SlotUnit::noun)),
                    largest_task(pool),
                    models.trim_start()
                ],
            ]
            .concat(),
        );
        // These say why a pool has no count, or offers fewer or more slots than are free.
        let limit = pool.limit.as_ref().map(|limit| &limit.message);
        for note in pool.reason.iter().chain(limit).chain(&pool.growth) {
            notes += &wrap::labelled(&format!("{}: ", pool.label), note, 2);
        }
    }
    for total in &totals {
        let name = if clusters.len() > 1 {
            format!("(all of {})", total.manager)
        } else {
            "(all)".to_owned()
        };
        let slots = slot_cells(Some(total.slots), total.usage_known);
        table.row([cells![name, ""], slots, cells!["", "", ""]].concat());
    }
    if totals.len() < clusters.len() {
        notes += "Slots of different units have no total. `slotwise summary` counts the physical GPUs.\n";
    }
    let slots_in_pools: i64 = pools
        .iter()
        .filter_map(|pool| Some(pool.slots?.total))
        .sum();
    let slots_in_totals: i64 = totals.iter().map(|total| total.slots.total).sum();
    if !totals.is_empty() && totals.len() == clusters.len() && slots_in_pools > slots_in_totals {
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
