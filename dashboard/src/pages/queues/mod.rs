//! Kueue's ClusterQueues, as a table and as a picture of each cohort.

mod cohorts;
mod tree;

use crate::components::Switch;
use crate::components::table::Column::{Cluster, Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::store::Query;
use crate::ui::Ui;
use cohorts::Cohorts;
use leptos::prelude::*;
use slotwise_api::{Queue, ask};
use std::sync::Arc;

const LEGEND: &str = "Pending counts the Workloads that wait in the whole ClusterQueue. Starts now \
    counts the Jobs of one device, one core or 1 Gi that would be admitted and find a node. Rows share \
    quota and nodes, so do not add them up.";
const COLUMNS: &[Column] = &[
    Text("ClusterQueue"),
    Cluster,
    Optional(&Text("Cohort")),
    Text("Flavor"),
    Text("Resource"),
    Number("Quota"),
    Number("Used"),
    Number("Borrowed"),
    Number("Pending"),
    Number("Starts now"),
    Optional(&Text("Warning")),
];

/// The rows of the policy's answer that are shown.
#[derive(Default)]
struct Listed {
    all: Arc<Vec<Queue>>,
    /// Indexes into `all`, accelerators first.
    shown: Vec<usize>,
    /// Whether some queue has a quota for accelerators and a quota for something else.
    has_secondary_rows: bool,
}

impl Listed {
    /// A queue with accelerators shows its other resources only if `shows_all` is set.
    fn new(all: Arc<Vec<Queue>>, shows_all: bool, shows_manager: impl Fn(&str) -> bool) -> Listed {
        let (mut shown, mut others, mut has_secondary_rows) = (Vec::new(), Vec::new(), false);
        let mut last_with_accelerators = None;
        for (index, queue) in all.iter().enumerate() {
            if !shows_manager(&queue.manager) {
                continue;
            }
            let id = Some((&queue.manager, &queue.name));
            if queue.is_accelerator {
                last_with_accelerators = id;
                shown.push(index);
                continue;
            }
            // The policy lists each queue's accelerators first.
            let is_secondary = last_with_accelerators == id;
            has_secondary_rows |= is_secondary;
            if shows_all || !is_secondary {
                others.push(index);
            }
        }
        shown.append(&mut others);
        Listed {
            all,
            shown,
            has_secondary_rows,
        }
    }

    fn queues(&self) -> impl Iterator<Item = &Queue> {
        self.shown.iter().filter_map(|index| self.all.get(*index))
    }
}

/// Shows nothing unless a cluster has ClusterQueues.
#[component]
pub fn Queues() -> impl IntoView {
    let ui = Ui::current();
    let answer = Query::new(ui.store, || ask::Queues {}).answer();
    let resources = ui.navigation.param("resources");
    let shows_all = Memo::new(move |_| resources.get() == "all");
    let listed = Memo::new_with_compare(
        move |_| {
            let (all, options) = (answer.get().unwrap_or_default(), ui.options.read());
            Arc::new(Listed::new(all, shows_all.get(), |manager| {
                options.shows_manager(manager)
            }))
        },
        |_, _| true,
    );
    let has_queues = Memo::new(move |_| !listed.read().shown.is_empty());
    let show_all = move |is_on| resources.set(if is_on { "all" } else { "" }.to_owned());
    let rows = rows(
        Signal::derive(move || Some(listed.get())),
        |listed| &listed.shown,
        |listed, index| row(&listed.all[*index]),
    );
    view! {
        <Show when=move || has_queues.get()>
            <Table name="Queues" columns=COLUMNS rows empty="Loading…">
                <p class="muted remark">{LEGEND}</p>
                <div hidden=move || !listed.read().has_secondary_rows>
                    <Switch label="Show CPU and memory too" is_on=shows_all set=show_all />
                </div>
            </Table>
            <Cohorts listed />
        </Show>
    }
}

fn row(queue: &Queue) -> Row {
    let amount = |value| Cell::amount(&queue.resource, Some(value));
    let reserved = |cell| {
        if queue.reservations_known {
            cell
        } else {
            Cell::unknown()
        }
    };
    let warnings = queue.blocked.iter().chain(&queue.quota_warning);
    vec![
        Cell::text(&queue.name),
        Cell::text(&queue.manager),
        Cell::text(queue.cohort.as_deref().unwrap_or_default()),
        Cell::text(&queue.flavor),
        Cell::text(&queue.resource),
        amount(queue.nominal),
        reserved(amount(queue.used)),
        reserved(amount(queue.borrowed)),
        reserved(Cell::whole(queue.pending as i64)),
        if queue.usage_known {
            Cell::whole(queue.starts_now)
        } else {
            Cell::unknown()
        },
        Cell::Prose(warnings.cloned().collect::<Vec<_>>().join(" ")),
    ]
}
