//! The problems that need attention now, each with a link to its cause.

use crate::components::{Link, Prose, ScreenReaderHeading, UsageNote};
use crate::route::{Route, encode};
use crate::store::Query;
use crate::ui::Ui;
use crate::words::{count, parse_time, time_since};
use leptos::prelude::*;
use slotwise_api::{Concern, NotLoaded, Pools, ask};

const ON_THE_FIRST_SCREEN: usize = 6;

#[component]
pub fn AttentionPage() -> impl IntoView {
    view! { <ScreenReaderHeading title="Needs attention" /><UsageNote /><Attention limit=usize::MAX /> }
}

#[component]
pub fn Attention(#[prop(default = ON_THE_FIRST_SCREEN)] limit: usize) -> impl IntoView {
    let store = Ui::current().store;
    let answer = Query::new(store, || ask::Attention {}).answer();
    let concerns = Memo::new(move |_| answer.get());
    let has_several = Memo::new(move |_| store.pools.read().has_several_managers());
    let items = move || {
        let all = concerns.get()?;
        let item = |concern: &Concern| view! { <Item concern=concern.clone() names_manager=has_several.get() /> };
        let rest = (all.len() > limit).then(|| {
            view! { <li><span></span><Link to=Route::Attention text=format!("And {} more", all.len() - limit) /></li> }
        });
        Some(view! { {all.iter().take(limit).map(item).collect_view()}{rest} })
    };
    let nothing = move || match concerns.get() {
        None => "Loading…",
        Some(all) if !all.is_empty() => "",
        Some(_) => nothing_found(&store.pools.read()),
    };
    view! {
        <section class="panel" part="panel">
            <h2>"Needs attention"</h2>
            <ul class="concerns">{items}</ul>
            <p class="muted">{nothing}</p>
        </section>
    }
}

fn nothing_found(pools: &Pools) -> &'static str {
    match pools.not_loaded(None) {
        Some(NotLoaded::Pods) => "Unknown until pods are loaded.",
        Some(not_loaded) => not_loaded.message(),
        None if pools.left_out().is_empty() => "No GPU is wasted, and no Pending pod is stuck.",
        None => "Nothing was found so far, but not every cluster's nodes and pods are loaded.",
    }
}

#[component]
fn Item(concern: Concern, names_manager: bool) -> impl IntoView {
    let Concern {
        code,
        manager,
        gpus,
        message,
        node,
        pool,
        pod,
    } = concern;
    let since = pod
        .as_ref()
        .and_then(|pod| parse_time(pod.since.as_deref()));
    let waited = since.map(|then| format!("The pod has waited {}. ", time_since(then)));
    let (to, query, text) = match (node, pool, pod) {
        (_, _, Some(pod)) => (
            Route::pod(&manager, &pod.namespace, &pod.name),
            String::new(),
            "See the pod",
        ),
        (Some(node), ..) => (Route::node(&manager, &node), String::new(), "See the node"),
        (_, Some(pool), _) => (Route::pool(&manager, &pool), String::new(), "See the pool"),
        _ if code == "queue-blocked" => (
            Route::Pools,
            "queues.sort=-warning".to_owned(),
            "See the queues",
        ),
        _ if code.starts_with("pending") => (Route::Pending, String::new(), "See why"),
        _ => {
            let query = format!(
                "findings-by-node.search={}",
                encode(super::waste::title_of(&code))
            );
            (Route::Waste, query, "See the nodes")
        }
    };
    let whose = names_manager.then(|| view! { <b>{manager}</b>" " });
    view! {
        <li>
            <strong>{if gpus > 0 { count(gpus as usize, "GPU") } else { "–".to_owned() }}</strong>
            <p>{whose}<Prose text=message />" "{waited}<Link to query text /></p>
        </li>
    }
}
