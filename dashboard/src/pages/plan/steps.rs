//! The steps of a plan. They are in the URL, and are kept while the user visits other views.

use crate::ui::Ui;
use crate::words::non_empty;
use leptos::prelude::*;
use serde_json::{Value, json};

const KEYS: [&str; 7] = [
    "manager", "rolling", "drain", "selector", "uncordon", "remove", "add",
];

/// The values of the URL's parameters, in the order of `KEYS`.
type Parameters = [String; KEYS.len()];

/// A rolling plan that names no node takes every GPU node, so `rolling` counts as a step.
fn has_steps([_manager, steps @ ..]: &Parameters) -> bool {
    steps.iter().any(|step| !step.is_empty())
}

/// The plans that outlive the Plan page.
#[derive(Clone, Copy, Default)]
pub struct KeptPlans {
    last: StoredValue<Parameters>,
    /// The plan that a link to another plan replaced.
    replaced: RwSignal<Parameters>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Drain,
    DrainMatching,
    Uncordon,
    Remove,
    Add,
}

/// Each list is comma-separated. An item of `add` is `COUNT:NODE`. `selector` is not a list: a plan
/// has one label selector, and the commas belong to it.
#[derive(Clone, Copy)]
pub struct Steps {
    pub manager: RwSignal<String>,
    rolling: RwSignal<String>,
    drain: RwSignal<String>,
    selector: RwSignal<String>,
    uncordon: RwSignal<String>,
    remove: RwSignal<String>,
    add: RwSignal<String>,
    kept: KeptPlans,
}

impl Steps {
    /// The plan in the URL. If the URL has none, the plan that the page last showed.
    pub fn from_navigation(ui: Ui) -> Steps {
        let [manager, rolling, drain, selector, uncordon, remove, add] =
            KEYS.map(|key| ui.navigation.param(key));
        let kept: KeptPlans = expect_context();
        let steps = Steps {
            manager,
            rolling,
            drain,
            selector,
            uncordon,
            remove,
            add,
            kept,
        };
        let (linked, last) = (untrack(|| steps.parameters()), kept.last.get_value());
        if has_steps(&last) && !has_steps(&linked) {
            steps.set_parameters(last);
        } else if has_steps(&last) && last != linked {
            kept.replaced.set(last);
        }
        if let Some(given) = ui.options.get_untracked().manager {
            manager.set(given);
        }
        Effect::new(move || kept.last.set_value(steps.parameters()));
        steps
    }

    fn signals(self) -> [RwSignal<String>; KEYS.len()] {
        [
            self.manager,
            self.rolling,
            self.drain,
            self.selector,
            self.uncordon,
            self.remove,
            self.add,
        ]
    }

    fn parameters(self) -> Parameters {
        self.signals().map(|signal| signal.get())
    }

    fn set_parameters(self, values: Parameters) {
        for (signal, value) in self.signals().into_iter().zip(values) {
            signal.set(value);
        }
    }

    pub fn has_replaced_plan(self) -> bool {
        has_steps(&self.kept.replaced.read())
    }

    /// Swaps this plan with the plan that it replaced, so that neither is lost.
    pub fn restore_replaced_plan(self) {
        let current = untrack(|| self.parameters());
        self.set_parameters(self.kept.replaced.get_untracked());
        self.kept.replaced.set(current);
    }

    pub fn is_rolling(self) -> bool {
        *self.rolling.read() == "true"
    }

    pub fn set_rolling(self, is_rolling: bool) {
        self.rolling
            .set(if is_rolling { "true" } else { "" }.to_owned());
    }

    fn list(self, action: Action) -> RwSignal<String> {
        match action {
            Action::Drain => self.drain,
            Action::DrainMatching => self.selector,
            Action::Uncordon => self.uncordon,
            Action::Remove => self.remove,
            Action::Add => self.add,
        }
    }

    fn items(self, action: Action) -> Vec<String> {
        if action == Action::DrainMatching {
            return Vec::from_iter(non_empty(&self.selector.read()));
        }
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
        [
            Action::Drain,
            Action::DrainMatching,
            Action::Uncordon,
            Action::Remove,
            Action::Add,
        ]
        .into_iter()
        .flat_map(of)
        .collect()
    }

    pub fn push(self, action: Action, new_items: Vec<String>) {
        let mut items = self.items(action);
        if action == Action::DrainMatching {
            items.clear();
        }
        for item in new_items {
            if action == Action::Add || !items.contains(&item) {
                items.push(item);
            }
        }
        self.list(action).set(items.join(","));
    }

    pub fn drop(self, action: Action, item: &str) {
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
            "selector": non_empty(&self.selector.read()),
            "rolling": self.is_rolling(),
            "uncordon": self.items(Action::Uncordon),
            "remove": self.items(Action::Remove),
            "add": self.items(Action::Add).into_iter().map(new_nodes).collect::<Vec<_>>(),
        })
    }
}
