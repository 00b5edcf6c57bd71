//! Every pod that has no node, by cause.

use crate::components::table::Column::{Cluster, Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Blockers, Conditions, Heading, Link, Note, Prose, UsageNote, if_loaded};
use crate::route::Route;
use crate::store::Query;
use crate::tasks::{drawn_so_far, now};
use crate::ui::Ui;
use crate::words::{count, parse_time, time_since};
use leptos::prelude::*;
use slotwise_api::{Unscheduled, Verdict, ask};

const LEAD: &str = "Why each Pending pod has no node. Pods that can never start come first.";
const CAUSES_SHOWN: usize = 30;
const CAUSES_AT_ONCE: usize = 6;
const PODS_SHOWN: usize = 8;
const BLOCKERS_SHOWN: usize = 6;
const COLUMNS: &[Column] = &[
    Text("Pod"),
    Text("Namespace"),
    Cluster,
    Number("Age"),
    Number("GPUs"),
    Text("Pools"),
    Text("Cause"),
];

/// The pods that are Pending for the same cause, and wait for the same pods.
#[derive(Clone, PartialEq)]
struct Cause {
    oldest: Vec<Unscheduled>,
    pods: usize,
    gpus: i64,
    /// The scheduler said the same about all of the pods.
    has_one_message: bool,
}

fn causes(all: &[Unscheduled]) -> Vec<Cause> {
    let cause = |alike: &[Unscheduled]| Cause {
        oldest: alike.iter().take(PODS_SHOWN).cloned().collect(),
        pods: alike.len(),
        gpus: alike.iter().map(|pod| pod.gpus).sum(),
        has_one_message: alike
            .iter()
            .all(|pod| pod.scheduler_message == alike[0].scheduler_message),
    };
    all.chunk_by(|a, b| a.group == b.group)
        .take(CAUSES_SHOWN)
        .map(cause)
        .collect()
}

#[component]
pub fn PendingPage() -> impl IntoView {
    let pods = Query::new(Ui::current().store, || ask::Pending {}).answer();
    let causes = Memo::new(move |_| pods.get().map(|all| causes(&all)).unwrap_or_default());
    let drawn = drawn_so_far(Memo::new(move |_| causes.read().len()), CAUSES_AT_ONCE);
    let item = move |index: usize| {
        let cause = Memo::new(move |_| causes.read().get(index).cloned());
        move || cause.get().map(|cause| view! { <CauseItem cause /> })
    };
    let rest = move || {
        let shown: usize = causes.read().iter().map(|cause| cause.pods).sum();
        let left_out = pods.get()?.len().saturating_sub(shown);
        let text = format!(
            "The table lists {} with other causes.",
            count(left_out, "more pod")
        );
        (left_out > 0).then(|| view! { <Note text /> })
    };
    let rows = rows(pods, |pods| pods, |_, pod| row(pod));
    view! {
        <Heading title="Pending" lead=LEAD />
        <UsageNote />
        <ul class="causes">
            <For each=move || 0..drawn.get().min(causes.read().len()) key=|index| *index children=item />
        </ul>
        {rest}
        <Table name="Pending pods" columns=COLUMNS rows empty=if_loaded("No loaded pod waits for a node.") />
    }
}

fn route_of(pod: &Unscheduled) -> Route {
    Route::pod(&pod.manager, &pod.namespace, &pod.name)
}

fn created_at(pod: &Unscheduled) -> Option<f64> {
    parse_time(pod.since.as_deref())
}

fn row(pod: &Unscheduled) -> Row {
    vec![
        Cell::Link(pod.name.clone(), route_of(pod)),
        Cell::text(&pod.namespace),
        Cell::text(&pod.manager),
        created_at(pod).map_or(Cell::unknown(), |then| {
            Cell::Figure(time_since(then), now() - then)
        }),
        Cell::whole(pod.gpus),
        Cell::Text(pod.pools.join(", ")),
        Cell::Prose(pod.summary.clone()),
    ]
}

#[component]
fn CauseItem(cause: Cause) -> impl IntoView {
    let first = cause.oldest[0].clone();
    let (headline, heading) = (first.headline(), first.blockers_heading());
    let tone = match first.verdict {
        Verdict::Fits | Verdict::Valid => "assuming",
        other => other.name(),
    };
    let said = match first.scheduler_message {
        Some(message) if first.summary.contains(&message) => None,
        Some(message) if !cause.has_one_message => Some(format!(
            "About `{}/{}`: {message}",
            first.namespace, first.name
        )),
        message => message,
    };
    let size = format!(
        "{}, {}",
        count(cause.pods, "pod"),
        count(cause.gpus as usize, "GPU")
    );
    let (pools, manager) = (Ui::current().store.pools, first.manager.clone());
    let cluster = move || {
        pools
            .read()
            .has_several_managers()
            .then(|| format!(", in {manager}"))
    };
    let pod = |pod: &Unscheduled| {
        let age = created_at(pod).map(|then| format!(" {}", time_since(then)));
        let (to, text) = (route_of(pod), format!("{}/{}", pod.namespace, pod.name));
        view! { <li><Link to text /><span class="muted">{age}</span></li> }
    };
    let left_out = cause.pods - cause.oldest.len();
    view! {
        <li class=format!("panel {tone}") part="panel">
            <header>
                <h2>{headline}</h2>
                <span class="muted">{size}{cluster}</span>
            </header>
            <p><Prose text=first.summary /></p>
            <Blockers heading manager=Some(first.manager) all=first.blockers limit=BLOCKERS_SHOWN />
            <Conditions heading="Scheduler" texts=Vec::from_iter(said) />
            <ul class="tags">
                {cause.oldest.iter().map(pod).collect_view()}
                {(left_out > 0).then(|| view! { <li class="muted">"and "{left_out}" more"</li> })}
            </ul>
        </li>
    }
}
