//! `slotwise queues`.

use crate::args::{Inputs, Output};
use crate::table::{Table, cells};
use crate::{Outcome, print, wrap};
use slotwise_policy::{Queue, ask};
use std::collections::HashSet;

const NO_QUEUES: &str = "No ClusterQueues with a quota are loaded. If the cluster runs Kueue, pass `--live`, or a \
                         dump that has the nodes and Kueue's objects.";
const USAGE_UNKNOWN: &str = "A `?` needs the pods and Kueue's Workloads of all namespaces. Without Workloads, USED \
                             and PENDING come from each ClusterQueue's status.";

pub async fn run(inputs: &Inputs, output: Output) -> Outcome {
    let queues = inputs.policy().await?.ask(ask::Queues {})?;
    print::answer(queues.as_slice(), output, |queues| {
        if queues.is_empty() {
            wrap::paragraph(NO_QUEUES)
        } else {
            render(queues, output)
        }
    })?;
    Ok(true)
}

/// Returns an empty string if there are no queues.
pub fn render(queues: &[Queue], output: Output) -> String {
    let clusters: Vec<&[Queue]> = queues.chunk_by(|a, b| a.manager == b.manager).collect();
    let mut sections = Vec::new();
    for cluster in &clusters {
        let rows = shown_rows(cluster, output);
        let mut table = render_table(&rows);
        if clusters.len() > 1 {
            table = wrap::paragraph(&format!("Queues of {}:", cluster[0].manager)) + &table;
        }
        sections.extend([table, render_notes(&rows)]);
    }
    print::sections(&sections)
}

/// A queue with accelerators shows its other resources only with `--verbose` or `-o wide`.
fn shown_rows(cluster: &[Queue], output: Output) -> Vec<&Queue> {
    let mut rows = Vec::new();
    for queue in cluster.chunk_by(|a, b| a.name == b.name) {
        let shows_all = print::is_verbose()
            || output == Output::Wide
            || !queue.iter().any(|row| row.is_accelerator);
        rows.extend(queue.iter().filter(|row| shows_all || row.is_accelerator));
    }
    rows
}

fn render_table(rows: &[&Queue]) -> String {
    let mut table = Table::new(&[
        "QUEUE",
        "FLAVOR",
        "RESOURCE",
        "QUOTA",
        "USED",
        "BORROWED",
        "PENDING",
        "STARTS NOW",
    ]);
    let mut drawn_cohorts = HashSet::new();
    for queue in rows.chunk_by(|a, b| a.name == b.name) {
        let cohorts = &queue[0].cohorts;
        for (depth, cohort) in cohorts.iter().rev().enumerate() {
            if drawn_cohorts.insert(&cohort.name) {
                add_cohort(&mut table, &cohort.name, depth, rows);
            }
        }
        let mut name = Some(branch(cohorts.len(), &queue[0].name));
        for row in queue {
            let reserved = |text: String| {
                if row.reservations_known {
                    text
                } else {
                    "?".to_owned()
                }
            };
            let pending = name.as_ref().map(|_| reserved(row.pending.to_string()));
            table.row(cells![
                name.take().unwrap_or_default(),
                row.flavor,
                row.resource,
                amount(row, row.nominal),
                reserved(amount(row, row.used)),
                reserved(amount(row, row.borrowed)),
                pending.unwrap_or_default(),
                if row.usage_known {
                    row.starts_now.to_string()
                } else {
                    "?".to_owned()
                },
            ]);
        }
    }
    table.render()
}

/// Adds a row for each flavor and resource of the queues below the cohort.
fn add_cohort(table: &mut Table, name: &str, depth: usize, rows: &[&Queue]) {
    let mut label = Some(branch(depth, &format!("{name} (cohort)")));
    let mut drawn = HashSet::new();
    for row in rows {
        if let Some(cohort) = row.cohorts.iter().find(|it| it.name == name)
            && drawn.insert((&row.flavor, &row.resource))
        {
            let mut quota = amount(row, cohort.total_nominal);
            if cohort.nominal > 0.0 {
                quota += &format!(" ({} own)", amount(row, cohort.nominal));
            }
            let used = if row.reservations_known {
                amount(row, cohort.used)
            } else {
                "?".to_owned()
            };
            table.row(cells![
                label.take().unwrap_or_default(),
                row.flavor,
                row.resource,
                quota,
                used,
                "",
                "",
                ""
            ]);
        }
    }
}

fn branch(depth: usize, name: &str) -> String {
    match depth {
        0 => name.to_owned(),
        _ => format!("{}- {name}", "| ".repeat(depth).trim_end()),
    }
}

/// Bytes are shown in GiB.
fn amount(row: &Queue, number: f64) -> String {
    let resource = row.resource.as_str();
    if number > 0.0
        && (matches!(resource, "memory" | "ephemeral-storage")
            || resource.starts_with("hugepages-"))
    {
        format!(
            "{}Gi",
            (number / f64::from(1 << 30) * 100.0).round() / 100.0
        )
    } else {
        number.to_string()
    }
}

fn render_notes(rows: &[&Queue]) -> String {
    let blocked = rows.iter().filter_map(|row| row.blocked.as_deref());
    let warnings = rows.iter().filter_map(|row| row.quota_warning.as_deref());
    let unknown = rows
        .iter()
        .any(|row| !row.usage_known)
        .then_some(USAGE_UNKNOWN);
    let mut said = HashSet::new();
    let notes = blocked
        .chain(warnings)
        .chain(unknown)
        .filter(|note| said.insert(*note));
    notes.map(|note| wrap::labelled("", note, 2)).collect()
}
