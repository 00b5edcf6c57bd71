//! The workloads that a user may have meant by a name that no workload has.

use super::kubectl_name;
use crate::components::Link;
use crate::route::Route;
use crate::store::Query;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{WhyAnswer, WhyQuery, WorkloadName, ask};

const SHOWN: usize = 8;

/// Looks in every namespace, and also finds a pod by its whole name.
#[component]
pub fn NearestToSearch(search: RwSignal<String>, manager: Memo<Option<String>>) -> impl IntoView {
    let question = move || {
        let typed = search.get();
        let name = typed.rsplit('/').next().unwrap_or_default().trim();
        ask::Why {
            query: WhyQuery {
                name: Some(name.to_ascii_lowercase()),
                manager: manager.get(),
                ..WhyQuery::default()
            },
        }
    };
    let answer = Query::new(Ui::current().store, question).answer();
    let names = Memo::new(move |_| {
        answer
            .get()
            .map(|answer| names_in(&answer))
            .unwrap_or_default()
    });
    view! {
        <p>"No workload in this list matches the search."</p>
        {move || view! { <Nearest names=names.get() /> }}
    }
}

/// The workloads of an answer, and then its nearest names.
pub fn names_in(answer: &WhyAnswer) -> Vec<WorkloadName> {
    let found = answer.workloads.iter().map(|workload| WorkloadName {
        manager: workload.manager.clone(),
        namespace: workload.namespace.clone(),
        kind: workload.kind.clone(),
        name: workload.name.clone(),
    });
    found
        .chain(answer.nearest.iter().cloned())
        .take(SHOWN)
        .collect()
}

#[component]
pub fn Nearest(names: Vec<WorkloadName>) -> impl IntoView {
    let has_several_managers = Ui::current()
        .store
        .pools
        .read_untracked()
        .has_several_managers();
    let item = move |WorkloadName {
                         manager,
                         namespace,
                         kind,
                         name,
                     }| {
        let to = Route::workload(&manager, &namespace, &kind, &name);
        let text = kubectl_name(&kind, &name);
        let cluster = has_several_managers.then(|| format!(", in cluster {manager}"));
        view! { <li><Link to text /><span class="muted">" in namespace "{namespace}{cluster}</span></li> }
    };
    (!names.is_empty()).then(|| {
        view! {
            <p>"Did you mean:"</p>
            <ul class="nearest">{names.into_iter().map(item).collect_view()}</ul>
        }
    })
}
