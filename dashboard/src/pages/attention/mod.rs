//! The problems that need attention now, each with a link to its cause.

use crate::components::{Link, Prose, ScreenReaderHeading};
use crate::route::{Route, encode};
use crate::store::Query;
use crate::ui::Ui;
use crate::words::count;
use leptos::prelude::*;
use slotwise_api::{Concern, ask};

const ON_THE_FIRST_SCREEN: usize = 6;

#[component]
pub fn AttentionPage() -> impl IntoView {
    view! { <ScreenReaderHeading title="Needs attention" /><Attention limit=usize::MAX /> }
}

#[component]
pub fn Attention(#[prop(default = ON_THE_FIRST_SCREEN)] limit: usize) -> impl IntoView {
    let store = Ui::current().store;
    let answer = Query::new(store, || ask::Attention {}).answer();
    let concerns = Memo::new(move |_| answer.get());
    let has_several = Memo::new(move |_| store.pools.read().clusters.len() > 1);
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
        Some(_) if store.pools.read().clusters.iter().any(|it| !it.usage_known) => {
            "Unknown until pods are loaded."
        }
        Some(_) => "No GPU is wasted, and no Pending pod is stuck.",
    };
    view! {
        <section class="panel" part="panel" hidden=move || store.pools.read().clusters.is_empty()>
            <h2>"Needs attention"</h2>
            <ul class="concerns">{items}</ul>
            <p class="muted">{nothing}</p>
        </section>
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
    } = concern;
    let (to, query, text) = match (node, pool) {
        (Some(node), _) => (Route::node(&manager, &node), String::new(), "See the node"),
        (_, Some(pool)) => (Route::pool(&manager, &pool), String::new(), "See the pool"),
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
            <p>{whose}<Prose text=message />" "<Link to query text /></p>
        </li>
    }
}
