//! The names of pods and nodes. Each is a link if its `manager` is given.

use super::Link;
use crate::route::Route;
use leptos::prelude::*;
use slotwise_api::Blocker;

#[component]
pub fn NodeName(manager: Option<String>, name: String) -> impl IntoView {
    match manager {
        Some(manager) => view! { <Link to=Route::node(&manager, &name) text=name /> }.into_any(),
        None => name.into_any(),
    }
}

#[component]
pub fn PodName(manager: Option<String>, namespace: String, name: String) -> impl IntoView {
    let text = format!("{namespace}/{name}");
    match manager {
        // An agent's task has no namespace, and no page.
        _ if namespace.is_empty() => name.into_any(),
        Some(manager) => {
            view! { <Link to=Route::pod(&manager, &namespace, &name) text /> }.into_any()
        }
        None => text.into_any(),
    }
}

/// The first `limit` pods that must end or be evicted, each with its node.
#[component]
pub fn Blockers(
    heading: &'static str,
    manager: Option<String>,
    all: Vec<Blocker>,
    limit: usize,
) -> impl IntoView {
    let (has_any, left_out) = (!all.is_empty(), all.len().saturating_sub(limit));
    let item = |(
        position,
        Blocker {
            namespace,
            name,
            node,
        },
    )| {
        let node = node.map(|name| view! { " on "<NodeName manager=manager.clone() name /> });
        view! { {(position > 0).then_some(", ")}<PodName manager=manager.clone() namespace name />{node} }
    };
    let items = all
        .into_iter()
        .take(limit)
        .enumerate()
        .map(item)
        .collect_view();
    let rest = (left_out > 0).then(|| format!(", and {left_out} more"));
    has_any.then(|| view! { <dl class="conditions"><dt>{heading}</dt><dd>{items}{rest}</dd></dl> })
}
