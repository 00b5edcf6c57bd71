//! `slotwise explain`.

use crate::args::{Inputs, Output, Subject};
use crate::print::{self, SLOT_COLUMNS, slot_cells, table};
use crate::{Outcome, diagnostics, pools};
use anyhow::{Context, Result};
use serde::Serialize;
use slotwise_policy::{Count, Drift, NodeDetail, Overlap, PoolDetail, Waste};

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

fn show<T: Serialize>(value: T, output: Output, as_table: fn(&T) -> String) -> Result<String> {
    if output == Output::Json {
        print::json(&value)
    } else {
        Ok(as_table(&value))
    }
}

pub async fn run(inputs: &Inputs, subject: &Subject, output: Output) -> Outcome {
    let mut site = inputs.load().await?.site;
    let text = match subject {
        Subject::Pool {
            name,
            manager,
            group_by,
        } => {
            let detail = site.explain_pool(name, manager.as_deref(), group_by.as_deref());
            let unknown =
                || format!("no pool is named {name}, or several are and it needs --manager");
            show(detail.with_context(unknown)?, output, pool)
        }
        Subject::Node { name, manager } => {
            let detail = site.explain_node(name, manager.as_deref());
            show(
                detail.with_context(|| format!("no node is named {name}"))?,
                output,
                node,
            )
        }
        Subject::Overlap => show(site.overlap(), output, |all| overlap(all)),
        Subject::Waste => show(site.waste(), output, |all| waste(all)),
        Subject::Drift => show(site.drift(), output, drift),
    };
    print::out(&text?)?;
    Ok(true)
}

/// The tables that have rows.
fn sections(tables: &[String]) -> String {
    tables
        .iter()
        .filter(|table| table.lines().count() > 1)
        .cloned()
        .collect::<Vec<_>>()
        .join("\n")
}

fn pool(detail: &PoolDetail) -> String {
    let counts = |columns, counts: &[Count]| {
        table(
            columns,
            counts.iter().map(|count| cells![count.name, count.slots]),
        )
    };
    let nodes = detail.nodes.iter().map(|node| {
        [
            cells![node.name, node.model],
            slot_cells(Some(node.slots)),
            cells![node.cause.as_deref().unwrap_or("")],
        ]
        .concat()
    });
    let groups = detail.groups.iter().map(|group| {
        [
            cells![group.value.as_deref().unwrap_or("(none)"), group.nodes],
            slot_cells(Some(group.slots)),
        ]
        .concat()
    });
    sections(&[
        pools::table(std::slice::from_ref(&detail.pool), &[]),
        table(&format!("NODE,MODEL,{SLOT_COLUMNS},CAUSE"), nodes),
        table(&format!("GROUP,NODES,{SLOT_COLUMNS}"), groups),
        table(
            "TASK SIZE,START NOW",
            detail
                .startable
                .iter()
                .map(|each| cells![each.slots, each.tasks]),
        ),
        counts("STRANDED BY,SLOTS", &detail.stranded),
        counts("NAMESPACE,SLOTS", &detail.by_namespace),
        counts("USER,SLOTS", &detail.by_user),
        table(
            "POD,NAMESPACE,NODE,SLOTS",
            detail
                .holders
                .iter()
                .map(|each| cells![each.pod, each.namespace, each.node, each.slots]),
        ),
        table(
            "PENDING POD,NAMESPACE,SLOTS,REASON",
            detail
                .pending
                .iter()
                .map(|each| cells![each.name, each.namespace, each.slots, each.reason]),
        ),
    ])
}

fn node(detail: &NodeDetail) -> String {
    sections(&[
        table(
            "POOL,MEMBER,WHY",
            detail.pools.iter().map(|each| {
                cells![
                    each.pool,
                    if each.slots.is_some() { "in" } else { "out" },
                    each.reasons.join("; ")
                ]
            }),
        ),
        table(
            "RESOURCE,CAPACITY,ALLOCATABLE,REQUESTED",
            detail
                .resources
                .iter()
                .map(|each| cells![each.name, each.capacity, each.allocatable, each.requested]),
        ),
        table(
            "POD,NAMESPACE,GPUS",
            detail
                .pods
                .iter()
                .map(|each| cells![each.pod, each.namespace, each.slots]),
        ),
    ])
}

fn overlap(all: &[Overlap]) -> String {
    let with = |pool: &Overlap| {
        pool.with
            .iter()
            .map(|share| format!("{} ({})", share.name, share.slots))
            .collect::<Vec<_>>()
            .join(", ")
    };
    table(
        "POOL,OWN,SHARED,WITH",
        all.iter()
            .map(|pool| cells![pool.label, pool.own, pool.shared, with(pool)]),
    )
}

fn waste(all: &[Waste]) -> String {
    table(
        "NODE,FINDING,DEVICES,DETAIL",
        all.iter()
            .map(|each| cells![each.node, each.code, each.devices, each.detail]),
    )
}

fn drift(drift: &Drift) -> String {
    let pods = table(
        "POD,NAMESPACE,NODE,CPU,STRANDED ON NODE",
        drift.pods.iter().map(|each| {
            cells![
                each.name,
                each.namespace,
                each.node,
                each.cpu,
                each.stranded_on_node
            ]
        }),
    );
    let yaml = print::plain_lines(&drift.patch.yaml);
    let patch = if yaml.is_empty() {
        "The config has the preference already.\n".to_owned()
    } else {
        format!("{}\n\n{yaml}", drift.patch.place)
    };
    format!(
        "{pods}\nGPUs that they strand: {}\n\n{}{patch}",
        drift.stranded,
        diagnostics::render(&drift.diagnostics, &[], &[])
    )
}
