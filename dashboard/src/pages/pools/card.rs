//! One pool's counts.

use crate::components::slots::{SlotBar, SlotLegend};
use crate::components::{Link, Note, Prose};
use crate::route::Route;
use crate::ui::Ui;
use crate::words::{count, first_few, number};
use leptos::prelude::*;
use slotwise_api::{
    Count, Largest, OfferingCount, Pool, PoolLimit, PoolRef, SizeCount, SlotUnit, Slots,
};

const MODELS_SHOWN: usize = 4;

pub fn node_noun(manager_type: Option<&str>) -> &'static str {
    if manager_type == Some("agent") {
        "agent"
    } else {
        "node"
    }
}

/// What a card shows of a pool. The names of the nodes are left out, because there may be
/// thousands.
#[derive(Clone, Default, PartialEq)]
pub struct Figures {
    label: String,
    description: String,
    is_inferred: bool,
    slots: Option<Slots>,
    reason: Option<String>,
    unit: Option<SlotUnit>,
    /// Set if the pool is not on Kubernetes.
    manager_type: Option<String>,
    usage_known: bool,
    nodes: usize,
    models: String,
    largest: Option<Largest>,
    limit: Option<PoolLimit>,
    growth: Option<String>,
    sizes: Option<Vec<SizeCount>>,
    offerings: Option<Vec<OfferingCount>>,
}

impl Figures {
    pub fn of(pool: &Pool) -> Figures {
        let model = |model: &Count| format!("{} × {}", number(model.slots as i64), model.name);
        Figures {
            label: pool.label.clone(),
            description: pool.description.clone(),
            is_inferred: pool.inferred.is_some(),
            slots: pool.slots,
            reason: pool.reason.clone(),
            unit: pool.unit,
            manager_type: pool.manager_type.clone(),
            usage_known: pool.usage_known,
            nodes: pool.nodes.len(),
            models: first_few(&pool.models, MODELS_SHOWN, model),
            largest: pool.largest,
            limit: pool.limit.clone(),
            growth: pool.growth.clone(),
            sizes: pool.sizes.clone(),
            offerings: pool.offerings.clone(),
        }
    }
}

#[component]
pub fn PoolCard(id: PoolRef) -> impl IntoView {
    let ui = Ui::current();
    let route = Route::pool(&id.manager, &id.name);
    let figures = Memo::new(move |_| {
        let all = ui.store.pools.read();
        let is_own = |pool: &&Pool| pool.manager == id.manager && pool.name == id.name;
        all.pools
            .iter()
            .find(is_own)
            .map(Figures::of)
            .unwrap_or_default()
    });
    let label = Memo::new(move |_| figures.read().label.clone());
    let is_compact = move || ui.options.read().compact;
    view! {
        <article class="panel card" part="card">
            <h2>{move || view! { <Link to=route.clone() text=label.get() /> }}</h2>
            <p class="muted" hidden=move || is_compact() && !figures.read().is_inferred>
                {move || figures.read().is_inferred.then(|| view! { <span class="badge">"Inferred"</span>" " })}
                {move || (!is_compact()).then(|| figures.read().description.clone())}
            </p>
            {move || view! { <PoolFigures figures=figures.get() is_compact=is_compact() /> }}
        </article>
    }
}

/// All of a card but its title.
#[component]
pub fn PoolFigures(figures: Figures, #[prop(optional)] is_compact: bool) -> impl IntoView {
    let (limit, growth) = (figures.limit.clone(), figures.growth.clone());
    let remarks = view! { <Remarks limit growth is_compact /> };
    let Some(slots) = figures.slots else {
        return view! { <Note text=figures.reason.unwrap_or_default() />{remarks} }.into_any();
    };
    let noun = figures.unit.map_or("slot", SlotUnit::noun);
    let unit = if slots.total == 1 {
        noun.to_owned()
    } else {
        format!("{noun}s")
    };
    let (figure, rest) = match slots.total {
        0 if figures.growth.is_some() => (0, format!("{unit} now")),
        0 if figures.offerings.is_some() => (0, format!("{unit}: no notebook can start here")),
        0 => (0, format!("{unit}: only tasks without slots run here")),
        total if !figures.usage_known => (total, format!("{unit}, usage unknown")),
        total => (slots.free, format!("free of {} {unit}", number(total))),
    };
    let has_bar = slots.total > 0 && figures.usage_known;
    let has_facts = slots.total > 0 && !is_compact;
    let when = if figures.usage_known {
        "now"
    } else {
        "if idle"
    };
    let (sizes, offerings) = if is_compact {
        (None, None)
    } else {
        (figures.sizes.clone(), figures.offerings.clone())
    };
    view! {
        <p class="figure"><strong>{number(figure)}</strong>" "{rest}</p>
        {has_bar.then(|| view! { <SlotBar slots /><SlotLegend slots /> })}
        {remarks}
        {has_facts.then(|| view! { <Facts figures when /> })}
        {sizes.map(|sizes| view! { <NotebookSizes sizes when /> })}
        {offerings.map(|offerings| view! { <Offerings offerings when /> })}
    }
    .into_any()
}

/// The ways in which a pool offers fewer or more slots than its nodes have free.
#[component]
fn Remarks(limit: Option<PoolLimit>, growth: Option<String>, is_compact: bool) -> impl IntoView {
    let remark = move |tone: &str, badge: String, text: String| {
        view! {
            <p class=format!("remark {tone}")>
                <span class="badge">{badge}</span>" "
                {(!is_compact).then(|| view! { <Prose text /> })}
            </p>
        }
    };
    let limit = limit.map(|PoolLimit { slots, message }| {
        remark("warning", format!("Limited to {}", number(slots)), message)
    });
    let growth = growth.map(|text| remark("info", "Can grow".to_owned(), text));
    view! { {limit}{growth} }
}

#[component]
fn Facts(figures: Figures, when: &'static str) -> impl IntoView {
    let manager_type = figures.manager_type.as_deref();
    let place = if manager_type.is_some() {
        "on one agent"
    } else {
        "in one pod"
    };
    let queue = match manager_type {
        Some("slurm") => Some("Slurm's queue"),
        Some("pbs") => Some("PBS's queue"),
        _ => None,
    };
    let largest = |largest| {
        let size = largest_in_words(largest, place);
        view! { <dt>{format!("Largest task {when}")}</dt><dd>{size}</dd> }
    };
    view! {
        <dl>
            {figures.largest.map(largest)}
            {queue.map(|queue| view! { <dt>"Tasks are started by"</dt><dd>{queue}</dd> })}
            <dt>{count(figures.nodes, node_noun(manager_type))}</dt>
            <dd>{figures.models}</dd>
        </dl>
    }
}

fn largest_in_words(largest: Largest, place: &str) -> String {
    let in_one = count(largest.in_one_pod as usize, "slot");
    match largest.in_several_pods {
        _ if largest.in_one_pod == 0 => "none".to_owned(),
        0 => format!("{in_one} {place}"),
        several => format!("{in_one} {place}, {} in several", number(several)),
    }
}

#[component]
fn NotebookSizes(sizes: Vec<SizeCount>, when: &'static str) -> impl IntoView {
    let row = |size: SizeCount| {
        view! {
            <tr>
                <td>{size.name.unwrap_or("No size".to_owned())}</td>
                <td class="number">{number(size.without_gpu)}</td>
                <td class="number">{number(size.with_gpu)}</td>
            </tr>
        }
    };
    view! {
        <table>
            <thead>
                <tr>
                    <th>"Notebooks that start "{when}</th>
                    <th class="number">"No GPU"</th>
                    <th class="number">"1 GPU"</th>
                </tr>
            </thead>
            <tbody>{sizes.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
}

#[component]
fn Offerings(offerings: Vec<OfferingCount>, when: &'static str) -> impl IntoView {
    let row = |OfferingCount { name, notebooks }| {
        view! { <tr><td>{name}</td><td class="number">{number(notebooks)}</td></tr> }
    };
    view! {
        <table>
            <thead><tr><th>"Profile"</th><th class="number">"Start "{when}</th></tr></thead>
            <tbody>{offerings.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
}
