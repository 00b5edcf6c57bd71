//! The steps of a plan: their form in the URL, and the form for entering them.

use crate::components::{Button, Choice, Select, SuggestingField};
use crate::ui::Ui;
use crate::words::non_empty;
use leptos::prelude::*;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const NODES_OFFERED: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Drain,
    Remove,
    Add,
}

/// Each list is comma-separated. An item of `add` is `COUNT:NODE`.
#[derive(Clone, Copy)]
pub struct Steps {
    manager: RwSignal<String>,
    drain: RwSignal<String>,
    remove: RwSignal<String>,
    add: RwSignal<String>,
}

impl Steps {
    pub fn from_navigation(ui: Ui) -> Steps {
        let [manager, drain, remove, add] =
            ["manager", "drain", "remove", "add"].map(|key| ui.navigation.param(key));
        if let Some(given) = ui.options.get_untracked().manager {
            manager.set(given);
        }
        Steps {
            manager,
            drain,
            remove,
            add,
        }
    }

    fn list(self, action: Action) -> RwSignal<String> {
        match action {
            Action::Drain => self.drain,
            Action::Remove => self.remove,
            Action::Add => self.add,
        }
    }

    fn items(self, action: Action) -> Vec<String> {
        self.list(action)
            .read()
            .split(',')
            .filter_map(non_empty)
            .collect()
    }

    pub fn all(self) -> Vec<(Action, String)> {
        let of = |action| {
            self.items(action)
                .into_iter()
                .map(move |item| (action, item))
        };
        [Action::Drain, Action::Remove, Action::Add]
            .into_iter()
            .flat_map(of)
            .collect()
    }

    fn push(self, action: Action, item: String) {
        let mut items = self.items(action);
        if action == Action::Add || !items.contains(&item) {
            items.push(item);
        }
        self.list(action).set(items.join(","));
    }

    fn drop(self, action: Action, item: &str) {
        let mut items = self.items(action);
        if let Some(position) = items.iter().position(|each| each == item) {
            items.remove(position);
        }
        self.list(action).set(items.join(","));
    }

    /// The `NodeChanges` as the user typed them. The policy reports a count that is not a number.
    pub fn changes(self) -> Value {
        let new_nodes = |item: String| {
            let (count, like) = item.split_once(':').unwrap_or(("1", &item));
            json!({"count": count.parse::<i64>().map_or_else(|_| json!(count), Value::from), "like": like})
        };
        json!({
            "manager": non_empty(&self.manager.read()),
            "drain": self.items(Action::Drain),
            "remove": self.items(Action::Remove),
            "add": self.items(Action::Add).into_iter().map(new_nodes).collect::<Vec<_>>(),
        })
    }
}

#[component]
pub fn StepForm(steps: Steps) -> impl IntoView {
    let store = Ui::current().store;
    let (typed, count) = (RwSignal::new(String::new()), RwSignal::new("1".to_owned()));
    let known = Signal::derive(move || {
        let (pools, typed) = (store.pools.get(), typed.get());
        let on_kubernetes = pools
            .pools
            .iter()
            .filter(|pool| pool.manager_type.is_none());
        let matching = on_kubernetes
            .flat_map(|pool| &pool.nodes)
            .filter(|name| name.contains(typed.trim()));
        let mut names = BTreeSet::new();
        for name in matching.take(NODES_OFFERED) {
            names.insert(name.clone());
        }
        Vec::from_iter(names)
    });
    let take = move |action: Action| {
        move || {
            let names = typed.get_untracked();
            for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
                let prefix = if action == Action::Add {
                    format!("{}:", count.get_untracked().trim())
                } else {
                    String::new()
                };
                steps.push(action, prefix + name);
            }
            typed.set(String::new());
        }
    };
    let choices =
        Memo::new(move |_| Choice::none_or("Detect from the nodes", &store.cluster_names()));
    let step = move |(action, item): (Action, String)| {
        let text = match action {
            Action::Drain => format!("Drain {item}"),
            Action::Remove => format!("Remove {item}"),
            Action::Add => format!("Add {}", item.replacen(':', " like ", 1)),
        };
        let label = format!("Remove from the plan: {text}");
        view! { <li>{text}" "<button type="button" class="link" aria-label=label on:click=move |_| steps.drop(action, &item)>"✕"</button></li> }
    };
    view! {
        <section class="panel" part="panel">
            <div class="tools fields">
                <div hidden=move || { choices.read().len() < 3 }><Select label="Cluster" choices chosen=steps.manager /></div>
                <SuggestingField label="Node" value=typed known />
                <Button label="Drain it" action=take(Action::Drain) />
                <Button label="Remove it" action=take(Action::Remove) />
                <label class="field"><span>"How many"</span><input type="text" inputmode="numeric" size="4" bind:value=count /></label>
                <Button label="Add nodes like it" action=take(Action::Add) />
            </div>
            <ul class="tags" hidden=move || steps.all().is_empty()>{move || steps.all().into_iter().map(step).collect_view()}</ul>
        </section>
    }
}
