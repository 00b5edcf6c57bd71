//! Cluster totals, and a card for each pool.

use crate::bridge::sleep;
use crate::erased::{Views, derived, effect, keyed, live, memo};
use crate::parts::problems::problems;
use crate::parts::slots::{bar, legend};
use crate::parts::{count, link, note, number, prose, stat};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{ClusterTotal, Pool, Severity, SizeCount};

/// More than this many new cards at once would hold up the page.
const CARDS_AT_ONCE: usize = 20;

fn unit(resource: Option<&str>) -> &'static str {
    if resource == Some("cpu") {
        "CPU slots"
    } else {
        "GPU slots"
    }
}

fn total(total: &ClusterTotal, is_alone: bool) -> AnyView {
    let slots = total.slots;
    let pods = if total.usage_known {
        count(total.pods, "pod")
    } else {
        "use unknown".to_owned()
    };
    let free = if total.usage_known {
        number(slots.free)
    } else {
        "?".to_owned()
    };
    view! {
        <section class="panel total" part="total">
            <div>
                <h2>{if is_alone { "Cluster".to_owned() } else { total.manager.clone() }}</h2>
                <p class="muted">{format!("{}, {}, {pods}", count(total.nodes, "node"), count(total.gpus as usize, "GPU"))}</p>
            </div>
            <div class="stats">{stat(free, "free")}{stat(number(slots.total), format!("{} in pools", unit(total.resource.as_deref())))}</div>
            <div class="wide" hidden=!total.usage_known>{bar(slots)}{legend(slots)}</div>
        </section>
    }
    .into_any()
}

fn sizes(sizes: &[SizeCount]) -> AnyView {
    let row = |size: &SizeCount| {
        let name = size.name.clone().unwrap_or("No size".to_owned());
        view! { <tr><td>{name}</td><td class="number">{number(size.without_gpu)}</td><td class="number">{number(size.with_gpu)}</td></tr> }
    };
    view! {
        <table>
            <thead><tr><th>"Notebooks that start now"</th><th class="number">"No GPU"</th><th class="number">"1 GPU"</th></tr></thead>
            <tbody>{sizes.iter().map(row).joined()}</tbody>
        </table>
    }
    .into_any()
}

/// All of a card but its title.
pub fn figures(pool: &Pool, compact: bool) -> AnyView {
    let Some(slots) = pool.slots else {
        return note(pool.reason.as_deref().unwrap_or_default());
    };
    let unit = unit(pool.resource.as_deref());
    let (figure, rest) = match slots.total {
        0 => (0, format!("{unit}: only tasks without slots run here")),
        total if !pool.usage_known => (total, format!("{unit}, use unknown")),
        total => (slots.free, format!("free of {} {unit}", number(total))),
    };
    let largest = pool.largest.map(
        |largest| match (largest.in_one_pod, largest.in_several_pods) {
            (0, _) => "none".to_owned(),
            (one, 0) => format!("{} in one pod", count(one as usize, "slot")),
            (one, several) => format!(
                "{} in one pod, {} in several",
                count(one as usize, "slot"),
                number(several)
            ),
        },
    );
    let models: Vec<String> = pool
        .models
        .iter()
        .take(4)
        .map(|model| format!("{} × {}", number(model.slots as i64), model.name))
        .collect();
    let more = if pool.models.len() > 4 {
        format!(", and {} more", pool.models.len() - 4)
    } else {
        String::new()
    };
    view! {
        <p class="figure"><strong>{number(figure)}</strong>" "{rest}</p>
        {(slots.total > 0 && pool.usage_known).then(|| (bar(slots), legend(slots)))}
        {(slots.total > 0 && !compact).then(|| view! {
            <dl>
                <dt>{if pool.usage_known { "Largest task now" } else { "Largest task if idle" }}</dt><dd>{largest}</dd>
                <dt>{count(pool.nodes.len(), "node")}</dt><dd>{models.join(", ") + &more}</dd>
            </dl>
        })}
        {pool.sizes.as_deref().filter(|_| !compact).map(sizes)}
    }
    .into_any()
}

fn card(ui: Ui, route: Route) -> AnyView {
    let Route::Pool(manager, name) = route.clone() else {
        return ().into_any();
    };
    let pool = memo(move || {
        ui.store
            .pools
            .read()
            .pools
            .iter()
            .find(|pool| pool.manager == manager && pool.name == name)
            .cloned()
            .unwrap_or_default()
    });
    let label = memo(move || pool.read().label.clone());
    let compact = move || ui.options.read().compact;
    view! {
        <article class="panel card" part="card">
            <h2>{live(move || link(ui, route.clone(), label.get()))}</h2>
            <p class="muted" hidden=derived(compact)>{live(move || pool.read().description.clone())}</p>
            {live(move || figures(&pool.read(), compact()))}
        </article>
    }
    .into_any()
}

pub fn view(ui: Ui) -> AnyView {
    let store = ui.store;
    let shown = memo(move || {
        let options = ui.options.read();
        let is_wanted = |pool: &&Pool| {
            options.pool.iter().all(|name| *name == pool.name)
                && options.manager.iter().all(|name| *name == pool.manager)
        };
        store
            .pools
            .read()
            .pools
            .iter()
            .filter(is_wanted)
            .map(|pool| Route::Pool(pool.manager.clone(), pool.name.clone()).hash())
            .collect::<Vec<_>>()
    });
    let drawn = RwSignal::new(CARDS_AT_ONCE);
    effect(move || {
        let so_far = drawn.get();
        if so_far < shown.read().len() {
            store.spawn(async move {
                sleep(0.0).await;
                drawn.try_set(so_far + CARDS_AT_ONCE);
            });
        }
    });
    let first = move || shown.read().iter().take(drawn.get()).cloned().collect();
    let is_whole = memo(move || {
        ui.options
            .with(|options| !options.compact && options.pool.is_none())
    });
    let totals = move || {
        let (pools, options) = (store.pools.read(), ui.options.read());
        let wanted = pools.clusters.iter().filter(|each| {
            is_whole.get() && options.manager.iter().all(|name| *name == each.manager)
        });
        wanted
            .map(|each| total(each, pools.clusters.len() == 1))
            .joined()
    };
    let findings = memo(move || {
        let mut all = [
            store.config_diagnostics.get(),
            store.pools.read().diagnostics.clone(),
        ]
        .concat();
        all.retain(|_| is_whole.get() && !store.busy.get());
        [Severity::Error, Severity::Warning, Severity::Info]
            .iter()
            .flat_map(|severity| all.iter().filter(move |found| found.severity == *severity))
            .cloned()
            .collect::<Vec<_>>()
    });
    let nothing = move || {
        let text = match &ui.options.read().pool {
            _ if store.busy.get() => "Loading…".to_owned(),
            Some(name) => format!("There is no pool named `{name}`."),
            None => "There are no pools until a config is loaded.".to_owned(),
        };
        shown
            .read()
            .is_empty()
            .then(|| view! { <p class="panel muted">{prose(&text)}</p> })
    };
    effect(move || {
        if !ui.standalone && !store.busy.get() {
            ui.emit("pools", &*store.pools.get());
        }
    });
    view! {
        {ui.standalone.then(|| view! { <h1 class="unseen">"Pools"</h1> })}
        <div class="totals">{live(totals)}</div>
        <div class="cards">{keyed(first, move |hash| card(ui, Route::parse(&hash)))}</div>
        {live(nothing)}
        <details class="panel" part="findings" open=ui.standalone hidden=derived(move || findings.read().is_empty())>
            <summary>{live(move || count(findings.read().len(), "finding"))}</summary>
            {live(move || problems(&findings.read(), None))}
        </details>
    }
    .into_any()
}
