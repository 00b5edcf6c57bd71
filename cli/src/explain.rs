//! `slotwise explain`.

use crate::args::{Inputs, Output, Subject};
use crate::operations::{manager_cell, warn_of_left_out};
use crate::pools::{self, slot_cells, slot_table};
use crate::print::{self, count, or_dash, sections};
use crate::table::{Table, cells};
use crate::{Outcome, check, diagnostics, wrap};
use anyhow::{Context, Result};
use serde::Serialize;
use slotwise_policy::{
    Concern, Count, Drift, NodeDetail, NotLoaded, Overlap, PoolDetail, Pools, Waste, ask,
};

pub async fn run(inputs: &Inputs, subject: &Subject, output: Output) -> Outcome {
    let mut site = match subject {
        Subject::Pod { .. } | Subject::Attention => inputs.policy_for_evictions().await?,
        _ => inputs.policy().await?,
    };
    match subject {
        Subject::Pool {
            name,
            manager,
            group_by,
        } => {
            let detail = site.ask(ask::ExplainPool {
                name: name.clone(),
                manager: manager.clone(),
                group_by: group_by.clone(),
            })?;
            let detail = detail.with_context(|| {
                format!(
                    "cannot find the pool `{name}`. `slotwise pools` lists the pools. \
                     If several managers have a pool with this name, add `--manager NAME`."
                )
            })?;
            print::answer(&detail, output, render_pool)?;
        }
        Subject::Node { name, manager } => {
            let detail = site.ask(ask::ExplainNode {
                name: name.clone(),
                manager: manager.clone(),
            })?;
            let detail = detail.with_context(|| format!("no loaded node is named `{name}`"))?;
            print::answer(&detail, output, render_node)?;
        }
        Subject::Pod { name, manager } => {
            let implied = inputs.namespace_for(site.managers(), manager.as_deref())?;
            let implied = implied.as_deref().unwrap_or("default");
            let (namespace, pod) = name.split_once('/').unwrap_or((implied, name));
            let report = site.ask(ask::ExplainPod {
                namespace: namespace.to_owned(),
                name: pod.to_owned(),
                manager: manager.clone(),
            })?;
            let report = report.with_context(|| {
                format!(
                    "no loaded pod is named `{pod}` in namespace `{namespace}`. \
                     `slotwise pending` lists the Pending pods as NAMESPACE/NAME."
                )
            })?;
            print::answer(&report, output, check::text::render_pod)?;
        }
        Subject::Attention => print_view(
            site.ask(ask::Attention {})?.as_slice(),
            &site.pools()?,
            output,
            render_attention,
        )?,
        Subject::Overlap => print_view(
            site.ask(ask::Overlap {})?.as_slice(),
            &site.pools()?,
            output,
            render_overlap,
        )?,
        Subject::Waste => print_view(
            site.ask(ask::Waste {})?.as_slice(),
            &site.pools()?,
            output,
            render_waste,
        )?,
        Subject::Drift => print_view(
            &site.ask(ask::Drift {})?,
            &site.pools()?,
            output,
            render_drift,
        )?,
    }
    Ok(true)
}

/// Prints a view of the whole site, and says which clusters it lacks.
fn print_view<T: Serialize + ?Sized>(
    view: &T,
    pools: &Pools,
    output: Output,
    render: fn(&T, &Pools) -> String,
) -> Result<()> {
    warn_of_left_out(pools);
    // A table says this in place of its rows, but JSON has no field for it.
    if !output.is_for_people()
        && let Some(not_loaded) = pools.no_nodes()
    {
        print::message(not_loaded.message());
    }
    print::answer(view, output, |view| render(view, pools))
}

fn render_pool(detail: &PoolDetail) -> String {
    let is_usage_known = detail.pool.usage_known;
    let mut nodes = slot_table(&["NODE", "MODEL"], &["CAUSE"]);
    for node in &detail.nodes {
        let slots = slot_cells(Some(node.slots), is_usage_known);
        let cause = node.cause.as_deref().unwrap_or_default();
        nodes.row([cells![node.name, node.model], slots, cells![cause]].concat());
    }
    let mut groups = slot_table(&["GROUP", "NODES"], &[]);
    for group in &detail.groups {
        let name = group.value.as_deref().unwrap_or("(none)");
        let slots = slot_cells(Some(group.slots), is_usage_known);
        groups.row([cells![name, group.nodes], slots].concat());
    }
    let mut startable = Table::new(&["TASK SIZE", "START NOW"]);
    if is_usage_known {
        for size in &detail.startable {
            startable.row(cells![size.slots, size.tasks]);
        }
    }
    let mut holders = Table::new(&["POD", "NAMESPACE", "NODE", "SLOTS", "STUCK"]);
    for holder in &detail.holders {
        holders.row(cells![
            holder.pod,
            holder.namespace,
            holder.node,
            holder.slots,
            holder.stuck.as_deref().unwrap_or_default()
        ]);
    }
    let mut pending = Table::new(&["PENDING POD", "NAMESPACE", "SLOTS", "REASON"]);
    for pod in &detail.pending {
        pending.row(cells![pod.name, pod.namespace, pod.slots, pod.reason]);
    }
    sections(&[
        pools::render(std::slice::from_ref(&detail.pool), &[]),
        nodes.render(),
        groups.render(),
        startable.render(),
        slots_by("STRANDED BY", &detail.stranded),
        slots_by("NAMESPACE", &detail.by_namespace),
        slots_by("USER", &detail.by_user),
        holders.render(),
        pending.render(),
    ])
}

fn slots_by(header: &'static str, counts: &[Count]) -> String {
    let mut table = Table::new(&[header, "SLOTS"]);
    for count in counts {
        table.row(cells![count.name, count.slots]);
    }
    table.render()
}

fn render_node(detail: &NodeDetail) -> String {
    let mut pools = Table::new(&["POOL", "MEMBER", "WHY"]);
    for pool in &detail.pools {
        let is_member = if pool.slots.is_some() { "yes" } else { "no" };
        let reasons = pool.reasons.iter().chain(&pool.cause);
        let reasons: Vec<&str> = reasons.map(String::as_str).collect();
        pools.row(cells![pool.pool, is_member, reasons.join("; ")]);
    }
    let mut resources = Table::new(&["RESOURCE", "CAPACITY", "ALLOCATABLE", "REQUESTED"]);
    for resource in &detail.resources {
        let name = resource.name.as_str();
        let is_in_bytes =
            matches!(name, "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
        let write = |amount: f64| {
            if is_in_bytes {
                memory(amount)
            } else {
                amount.to_string()
            }
        };
        let requested = if detail.usage_known {
            write(resource.requested)
        } else {
            "?".to_owned()
        };
        let capacity = if detail.capacity_missing == Some(true) && resource.capacity == 0.0 {
            "?".to_owned()
        } else {
            write(resource.capacity)
        };
        resources.row(cells![
            name,
            capacity,
            write(resource.allocatable),
            requested
        ]);
    }
    let mut pods = Table::new(&[
        "POD",
        "NAMESPACE",
        "GPUS",
        "OTHER DEVICES",
        "CPU",
        "MEMORY",
        "STUCK",
    ]);
    for pod in &detail.pods {
        let (cpu, memory) = (or_dash(pod.cpu), or_dash(pod.memory.map(memory)));
        let other_devices = print::or_blank(pod.other_devices);
        pods.row(cells![
            pod.pod,
            pod.namespace,
            pod.slots,
            other_devices,
            cpu,
            memory,
            pod.stuck.as_deref().unwrap_or_default()
        ]);
    }
    sections(&[pools.render(), resources.render(), pods.render()])
}

/// Writes bytes in Gi or Mi, rounded to two decimal places.
fn memory(bytes: f64) -> String {
    const MI: f64 = 1024.0 * 1024.0;
    const GI: f64 = 1024.0 * MI;
    let (unit, suffix) = match bytes {
        GI.. => (GI, "Gi"),
        MI.. => (MI, "Mi"),
        _ => (1.0, ""),
    };
    format!("{}{suffix}", (bytes / unit * 100.0).round() / 100.0)
}

/// Says that all is well only if the nodes and pods behind an empty answer are loaded.
fn nothing_found(pools: &Pools, all_is_well: &'static str) -> &'static str {
    pools
        .not_loaded(None)
        .map_or(all_is_well, NotLoaded::message)
}

fn render_attention(concerns: &[Concern], pools: &Pools) -> String {
    if concerns.is_empty() {
        return wrap::paragraph(nothing_found(
            pools,
            "Nothing that is loaded needs attention.",
        ));
    }
    let mut table = Table::new(&["GPUS", "MANAGER", "FINDING", "DETAIL"]);
    for concern in concerns {
        let manager = manager_cell(pools, &concern.manager);
        table.row(cells![concern.gpus, manager, concern.code, concern.message]);
    }
    table.render()
}

fn render_overlap(overlaps: &[Overlap], pools: &Pools) -> String {
    if overlaps.is_empty() {
        return wrap::paragraph(
            pools
                .no_nodes()
                .map_or("No pool has slots to compare.", NotLoaded::message),
        );
    }
    let mut table = Table::new(&["POOL", "OWN", "SHARED", "WITH"]);
    for pool in overlaps {
        let shares = pool.with.iter();
        let shares: Vec<String> = shares
            .map(|share| format!("{} ({})", share.name, share.slots))
            .collect();
        table.row(cells![pool.label, pool.own, pool.shared, shares.join(", ")]);
    }
    table.render()
}

fn render_waste(findings: &[Waste], pools: &Pools) -> String {
    if findings.is_empty() {
        return wrap::paragraph(nothing_found(
            pools,
            "No wasted GPU was found on the loaded nodes.",
        ));
    }
    let mut table = Table::new(&["NODE", "MANAGER", "FINDING", "DEVICES", "IDLE", "DETAIL"]);
    for waste in findings {
        table.row(cells![
            waste.node,
            manager_cell(pools, &waste.manager),
            waste.code,
            waste.devices,
            waste.idle,
            waste.detail
        ]);
    }
    table.render()
}

fn render_drift(drift: &Drift, pools: &Pools) -> String {
    let summary = if drift.pods.is_empty() {
        nothing_found(
            pools,
            "No loaded pod without GPUs runs on a GPU node, apart from DaemonSet pods.",
        )
        .to_owned()
    } else {
        format!(
            "GPU nodes run {} without GPUs. Moving such pods to other nodes would free {}.",
            count(drift.pods.len(), "pod"),
            count(drift.stranded, "GPU")
        )
    };
    let mut pods = Table::new(&[
        "POD",
        "NAMESPACE",
        "MANAGER",
        "NODE",
        "CPU",
        "STRANDED ON NODE",
    ]);
    for pod in &drift.pods {
        pods.row(cells![
            pod.name,
            pod.namespace,
            manager_cell(pools, &pod.manager),
            pod.node,
            pod.cpu,
            pod.stranded_on_node
        ]);
    }
    let yaml = print::plain_lines(&drift.patch.yaml);
    let instruction = if yaml.is_empty() {
        "The config already makes pods without GPUs prefer CPU nodes."
    } else {
        &drift.patch.place
    };
    sections(&[
        wrap::paragraph(&summary),
        pods.render(),
        diagnostics::render_for_site(&drift.diagnostics, &[]),
        wrap::paragraph(instruction),
        yaml,
    ])
}
