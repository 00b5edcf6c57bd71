//! `slotwise explain`.

use crate::args::{Inputs, Output, Subject};
use crate::print::{self, SLOT_COLUMNS, cells, either, known_slot_cells, sections, table};
use crate::{Outcome, check, diagnostics, pools};
use anyhow::Context;
use slotwise_policy::{Concern, Count, Drift, NodeDetail, Overlap, PoolDetail, Waste};

pub async fn run(inputs: &Inputs, subject: &Subject, output: Output) -> Outcome {
    let mut site = inputs.load_site().await?;
    let text = match subject {
        Subject::Pool {
            name,
            manager,
            group_by,
        } => {
            let detail = site.explain_pool(name, manager.as_deref(), group_by.as_deref());
            let unknown =
                || format!("no pool is named {name}, or several are and it needs --manager");
            either(detail.with_context(unknown)?, output, pool)
        }
        Subject::Node { name, manager } => {
            let detail = site.explain_node(name, manager.as_deref());
            either(
                detail.with_context(|| format!("no node is named {name}"))?,
                output,
                node,
            )
        }
        Subject::Pod { name, manager } => {
            let (namespace, own) = name.split_once('/').unwrap_or(("default", name));
            let report = site.explain_pod(namespace, own, manager.as_deref());
            let report = report.with_context(|| format!("no pod is named {namespace}/{own}"))?;
            either(report, output, check::text::of_pod)
        }
        Subject::Attention => either(site.attention(), output, |all| attention(all)),
        Subject::Overlap => either(site.overlap(), output, |all| overlap(all)),
        Subject::Waste => either(site.waste(), output, |all| waste(all)),
        Subject::Drift => either(site.drift(), output, drift),
    };
    print::out(&text?)?;
    Ok(true)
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
            known_slot_cells(Some(node.slots), detail.pool.usage_known),
            cells![node.cause.as_deref().unwrap_or("")],
        ]
        .concat()
    });
    let groups = detail.groups.iter().map(|group| {
        [
            cells![group.value.as_deref().unwrap_or("(none)"), group.nodes],
            known_slot_cells(Some(group.slots), detail.pool.usage_known),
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
                    each.reasons
                        .iter()
                        .chain(&each.cause)
                        .cloned()
                        .collect::<Vec<_>>()
                        .join("; ")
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
            "POD,NAMESPACE,GPUS,CPU,MEMORY (Gi)",
            detail.pods.iter().map(|each| {
                let gibibytes = each
                    .memory
                    .map(|bytes| (bytes / 2f64.powi(30) * 100.0).round() / 100.0);
                let [cpu, memory] =
                    [each.cpu, gibibytes].map(|it| it.map_or("-".to_owned(), |it| it.to_string()));
                cells![each.pod, each.namespace, each.slots, cpu, memory]
            }),
        ),
    ])
}

fn attention(all: &[Concern]) -> String {
    if all.is_empty() {
        return "Nothing that is loaded needs attention.\n".to_owned();
    }
    let row = |each: &Concern| cells![each.gpus, each.manager, each.code, each.message];
    table("GPUS,MANAGER,FINDING,DETAIL", all.iter().map(row))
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
        "NODE,FINDING,DEVICES,IDLE,DETAIL",
        all.iter()
            .map(|each| cells![each.node, each.code, each.devices, each.idle, each.detail]),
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
