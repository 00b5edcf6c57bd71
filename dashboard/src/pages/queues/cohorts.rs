//! Who lends to whom. The picture is a nested list, and its words say all that its arrows and bars do.

use super::Listed;
use super::tree::{Member, add_to_group};
use crate::components::{Choice, Note, Panel, Prose, Select};
use crate::ui::Ui;
use crate::words::{amount, count, first_few};
use leptos::prelude::*;
use slotwise_api::Queue;
use std::sync::Arc;

const FIGURES_SHOWN: usize = 6;
const MEMBERS_SHOWN: usize = 10;
/// Once a figure has this many rows, further nested cohorts are drawn without their members.
const ROWS_EXPANDED: usize = 30;
const NAMES_IN_SUMMARY: usize = 3;

/// One resource of one flavor, in one cohort.
#[derive(Clone, PartialEq)]
struct Figure {
    manager: String,
    /// False if the use of some queue is not known.
    is_known: bool,
    flavor: String,
    resource: String,
    cohort: Member,
}

fn cohort_id(queue: &Queue, cohort: &str) -> String {
    format!("{}/{cohort}", queue.manager)
}

#[component]
pub(super) fn Cohorts(listed: Memo<Arc<Listed>>) -> impl IntoView {
    let ui = Ui::current();
    let chosen = ui.navigation.param("cohort");
    let choices =
        Memo::new(move |_| choices(&listed.read(), ui.store.pools.read().has_several_managers()));
    let drawn = Memo::new(move |_| {
        let listed = listed.read();
        let drawn = figures(&listed, &chosen.read());
        // The chosen cohort may be gone.
        if drawn.0.is_empty() {
            figures(&listed, "")
        } else {
            drawn
        }
    });
    let content = move || {
        let (figures, left_out) = drawn.get();
        let figures = figures
            .into_iter()
            .map(|figure| view! { <CohortFigure figure /> })
            .collect_view();
        let text = format!(
            "And {}. Choose a cohort, or see the table.",
            count(left_out, "more picture")
        );
        view! { <div class="cohorts">{figures}</div>{(left_out > 0).then(|| view! { <Note text /> })} }
    };
    view! {
        <Panel title="Who lends to whom" hidden=Signal::derive(move || drawn.read().0.is_empty())>
            <div class="tools" hidden=move || { choices.read().len() < 3 }><Select label="Cohort" choices chosen /></div>
            {content}
            <ul class="legend" aria-hidden="true">
                <li><i class="used"></i>"own quota in use"</li>
                <li><i class="stranded"></i>"borrowed"</li>
                <li><i class="free"></i>"unused by its owner"</li>
            </ul>
        </Panel>
    }
}

/// Every cohort, with each parent before its children.
fn choices(listed: &Listed, names_manager: bool) -> Vec<Choice> {
    let mut seen: Vec<(&str, &str)> = Vec::new();
    let mut choices = vec![Choice::new("", "All")];
    for queue in listed.queues() {
        for cohort in queue.cohorts.iter().rev() {
            let key = (cohort.name.as_str(), queue.manager.as_str());
            if !seen.contains(&key) {
                seen.push(key);
                let id = cohort_id(queue, &cohort.name);
                choices.push(Choice::new(
                    &id,
                    if names_manager { &id } else { &cohort.name },
                ));
            }
        }
    }
    choices
}

/// The figures of the chosen cohort, or of all root cohorts if `chosen` is empty, and how many are left out.
fn figures(listed: &Listed, chosen: &str) -> (Vec<Figure>, usize) {
    let top = |queue: &'_ Queue| -> Option<String> {
        let mut from_root = queue.cohorts.iter().rev();
        let found = from_root.find(|it| chosen.is_empty() || cohort_id(queue, &it.name) == chosen);
        Some(found?.name.clone())
    };
    let key = |queue| Some((top(queue)?, quota_of(queue)));
    let mut groups = Vec::new();
    for queue in listed.queues() {
        if let Some(key) = key(queue) {
            add_to_group(&mut groups, key, queue);
        }
    }
    let left_out = groups.len().saturating_sub(FIGURES_SHOWN);
    let mut figures = Vec::new();
    for (wanted, _) in groups.into_iter().take(FIGURES_SHOWN) {
        // A row that the table hides still lends and borrows.
        let is_member = |queue: &&'_ Queue| {
            quota_of(queue) == wanted.1 && top(queue).as_ref() == Some(&wanted.0)
        };
        let queues: Vec<&Queue> = listed.all.iter().filter(is_member).collect();
        let (manager, flavor, resource) = wanted.1;
        figures.extend(Member::cohort(&wanted.0, &queues).map(|cohort| Figure {
            manager: manager.to_owned(),
            is_known: queues.iter().all(|queue| queue.reservations_known),
            flavor: flavor.to_owned(),
            resource: resource.to_owned(),
            cohort,
        }));
    }
    (figures, left_out)
}

/// The manager, the flavor and the resource. Queues lend only to queues that share all three.
fn quota_of(queue: &Queue) -> (&str, &str, &str) {
    (&queue.manager, &queue.flavor, &queue.resource)
}

#[component]
fn CohortFigure(figure: Figure) -> impl IntoView {
    let Figure {
        manager,
        is_known,
        flavor,
        resource,
        cohort,
    } = figure;
    let mut drawing = Drawing {
        resource: &resource,
        scale: cohort
            .members
            .iter()
            .map(largest_amount)
            .fold(0.0, f64::max),
        rows: 0,
    };
    let mut title = format!("Cohort {}, flavor {flavor}", cohort.name);
    if Ui::current()
        .store
        .pools
        .read_untracked()
        .has_several_managers()
    {
        title += &format!(", in {manager}");
    }
    let about = if is_known {
        format!(
            "`{resource}`: {}. {}",
            drawing.usage(&cohort),
            summary(&cohort)
        )
    } else {
        let quota = drawing.amount(cohort.nominal);
        format!("`{resource}`: quota {quota}. Load Kueue's Workloads to see who borrows.")
    };
    let members = is_known.then(|| drawing.members(&cohort));
    view! {
        <figure class="cohort">
            <figcaption><b>{title}</b><p><Prose text=about /></p></figcaption>
            {members}
        </figure>
    }
}

fn largest_amount(member: &Member) -> f64 {
    member.nominal.max(member.used)
}

/// Kueue pools unused quota, and does not record which member a loan comes from.
fn summary(cohort: &Member) -> String {
    let (mut borrowers, mut lenders) = (Vec::new(), Vec::new());
    for member in &cohort.members {
        if member.spare < 0.0 {
            borrowers.push(&member.name);
        } else if member.spare > 0.0 {
            lenders.push(&member.name);
        }
    }
    if cohort.own_nominal > 0.0 {
        lenders.push(&cohort.name);
    }
    let names = |all: &[&String]| first_few(all, NAMES_IN_SUMMARY, |name| format!("`{name}`"));
    let verb = if borrowers.len() == 1 {
        "borrows"
    } else {
        "borrow"
    };
    match (borrowers.is_empty(), lenders.is_empty()) {
        (true, _) => String::new(),
        (false, true) => format!("{} {verb}.", names(&borrowers)),
        (false, false) => format!(
            "{} {verb} from the unused quota of {}.",
            names(&borrowers),
            names(&lenders)
        ),
    }
}

struct Drawing<'a> {
    resource: &'a str,
    /// The amount that fills a bar.
    scale: f64,
    /// How many rows are drawn so far.
    rows: usize,
}

impl Drawing<'_> {
    fn amount(&self, value: f64) -> String {
        amount(self.resource, value)
    }

    fn usage(&self, member: &Member) -> String {
        let mut text = format!(
            "{} used, quota {}",
            self.amount(member.used),
            self.amount(member.nominal)
        );
        if member.own_nominal > 0.0 {
            text += &format!(
                " ({} from the Cohort itself)",
                self.amount(member.own_nominal)
            );
        }
        if let Some(limit) = member.lending_limit {
            text += &format!(", lending limit {}", self.amount(limit));
        }
        text
    }

    fn members(&mut self, cohort: &Member) -> AnyView {
        let left_out = cohort.members.len().saturating_sub(MEMBERS_SHOWN);
        // Half of the rows are kept for lenders, so that many borrowers do not hide them all.
        let borrowers = cohort.members.partition_point(|it| it.spare < 0.0);
        let skipped = left_out.min(borrowers.saturating_sub(MEMBERS_SHOWN / 2));
        let first = cohort.members.iter().take(borrowers - skipped);
        let shown = first
            .chain(cohort.members.iter().skip(borrowers))
            .take(MEMBERS_SHOWN);
        self.rows += cohort.members.len() - left_out;
        let items: Vec<AnyView> = shown.map(|member| self.member(member)).collect();
        let rest = (left_out > 0).then(
            || view! { <li class="muted">{format!("and {}", count(left_out, "more member"))}</li> },
        );
        view! { <ul aria-label=format!("Members of {}", cohort.name)>{items}{rest}</ul> }.into_any()
    }

    fn member(&mut self, member: &Member) -> AnyView {
        let spare = self.amount(member.spare.abs());
        let (class, flow) = if member.spare < 0.0 {
            ("borrows", format!("borrows {spare}"))
        } else if member.spare == 0.0 {
            ("", String::new())
        } else if member.is_cohort() {
            // The Cohort's own lending limit may keep some of this from its parent.
            ("lends", format!("has {spare} spare"))
        } else {
            ("lends", format!("lends up to {spare}"))
        };
        let name = if member.is_cohort() {
            format!("Cohort {}", member.name)
        } else {
            member.name.clone()
        };
        let borrowed = (-member.spare).max(0.0);
        let own = member.used - borrowed;
        let parts = [
            ("used", own),
            ("stranded", borrowed),
            ("free", member.nominal - own),
        ];
        let segment = |(class, value): (&'static str, f64)| {
            (value > 0.0).then(|| view! { <i class=class style:width=format!("{}%", 100.0 * value / self.scale)></i> })
        };
        let bar = parts.into_iter().map(segment).collect_view();
        let usage = self.usage(member);
        let nested =
            (member.is_cohort() && self.rows < ROWS_EXPANDED).then(|| self.members(member));
        view! {
            <li class=class>
                <div class="member">
                    <p><b>{name}</b>" "<strong>{flow}</strong>" "<span class="muted">{usage}</span></p>
                    <div class="bar" part="bar" aria-hidden="true">{bar}</div>
                </div>
                {nested}
            </li>
        }
        .into_any()
    }
}
