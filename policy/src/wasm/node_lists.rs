//! Sends an answer's lists of nodes as numbers. JavaScript keeps the names, so it does not parse them again for each
//! list. `policy/js/node-lists.ts` puts the lists back.

use serde::Serialize;
use slotwise_api::{NodeNames, Report, Response};
use std::sync::Arc;

#[derive(Serialize)]
#[serde(untagged)]
enum Table {
    /// The position of this table in the last answer.
    Known(usize),
    New(Arc<Vec<String>>),
}

#[derive(Serialize)]
struct List {
    /// The keys that lead from the answer to the list, joined by dots.
    path: String,
    table: usize,
    positions: Vec<usize>,
}

#[derive(Serialize)]
pub struct Packed {
    answer: Response,
    tables: Vec<Table>,
    lists: Vec<List>,
}

/// The tables of names that JavaScript has.
#[derive(Default)]
pub struct SentTables(Vec<Arc<Vec<String>>>);

fn position_of(table: &Arc<Vec<String>>, among: &[Arc<Vec<String>>]) -> Option<usize> {
    among.iter().position(|known| Arc::ptr_eq(known, table))
}

impl SentTables {
    pub fn pack(&mut self, mut answer: Response) -> Packed {
        let (mut used, mut lists) = (Vec::new(), Vec::new());
        for (path, names) in lists_in(&mut answer) {
            if names.is_empty() {
                continue;
            }
            let NodeNames { table, positions } = std::mem::take(names);
            let table = position_of(&table, &used).unwrap_or_else(|| {
                used.push(table);
                used.len() - 1
            });
            lists.push(List {
                path,
                table,
                positions,
            });
        }
        // An answer without nodes leaves JavaScript's tables as they are.
        if used.is_empty() {
            used.clone_from(&self.0);
        }
        let as_sent = |table| {
            position_of(table, &self.0).map_or_else(|| Table::New(table.clone()), Table::Known)
        };
        let tables = used.iter().map(as_sent).collect();
        self.0 = used;
        Packed {
            answer,
            tables,
            lists,
        }
    }
}

fn lists_in(answer: &mut Response) -> Vec<(String, &mut NodeNames)> {
    match answer {
        Response::Check(report) | Response::CheckSpawn(report) => lists_in_report(report),
        Response::Pools(all) => {
            let pools = all.pools.iter_mut().enumerate();
            pools
                .map(|(at, pool)| (format!("pools.{at}.nodes"), &mut pool.nodes))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn lists_in_report(report: &mut Report) -> Vec<(String, &mut NodeNames)> {
    let mut lists = vec![
        ("nodes".to_owned(), &mut report.nodes),
        ("preferredNodes".to_owned(), &mut report.preferred_nodes),
    ];
    for (at, refusal) in report.refusals.iter_mut().enumerate() {
        lists.push((format!("refusals.{at}.nodes"), &mut refusal.nodes));
    }
    for (workload, row) in report.workloads.iter_mut().enumerate() {
        for (at, set) in row.pod_sets.iter_mut().enumerate() {
            lists.push((
                format!("workloads.{workload}.podSets.{at}.nodes"),
                &mut set.nodes,
            ));
        }
    }
    lists
}
