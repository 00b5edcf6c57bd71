//! The form that adds steps to a plan, and the list of its steps.

use super::steps::{Action, Steps};
use crate::components::{Button, Choice, Select, SuggestingField};
use crate::ui::Ui;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use std::collections::BTreeSet;

const NODES_OFFERED: usize = 50;

/// The items that the fields add to the action's list, or what is wrong with the fields.
fn items_of(action: Action, names: &str, count: &str) -> Result<Vec<String>, &'static str> {
    let prefix = match (action, count.trim().parse::<u32>()) {
        (Action::Drain | Action::Remove, _) => String::new(),
        (Action::Add, Ok(count @ 1..)) => format!("{count}:"),
        (Action::Add, _) => {
            return Err(
                "“How many” must be a whole number above 0, in digits only. Write 1000, not 1,000.",
            );
        }
    };
    let names = names.split([',', ' ']).filter(|name| !name.is_empty());
    let items: Vec<String> = names.map(|name| format!("{prefix}{name}")).collect();
    if items.is_empty() {
        return Err("Type the name of a node first.");
    }
    Ok(items)
}

#[component]
pub fn StepForm(steps: Steps) -> impl IntoView {
    let store = Ui::current().store;
    let (typed, count) = (RwSignal::new(String::new()), RwSignal::new("1".to_owned()));
    let mistake = RwSignal::new("");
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
    let take = move |action: Action| match items_of(
        action,
        &typed.get_untracked(),
        &count.get_untracked(),
    ) {
        Ok(items) => {
            for item in items {
                steps.push(action, item);
            }
            typed.set(String::new());
            mistake.set("");
        }
        Err(why) => mistake.set(why),
    };
    // Each field has a form of its own, so that Enter does what the button beside the field does.
    let on_enter = move |action: Action| {
        move |event: SubmitEvent| {
            event.prevent_default();
            take(action);
        }
    };
    let choices =
        Memo::new(move |_| Choice::none_or("Detect from the nodes", &store.cluster_names()));
    view! {
        <section class="panel" part="panel">
            <div class="tools fields">
                <div hidden=move || { choices.read().len() < 3 }><Select label="Cluster" choices chosen=steps.manager /></div>
                <form class="tools grow" on:submit=on_enter(Action::Drain)>
                    <SuggestingField label="Node" value=typed known />
                    <Button label="Drain it" action=move || take(Action::Drain) />
                    <Button label="Remove it" action=move || take(Action::Remove) />
                </form>
                <form class="tools" on:submit=on_enter(Action::Add)>
                    <label class="field"><span>"How many"</span><input type="text" inputmode="numeric" size="4" bind:value=count /></label>
                    <Button label="Add nodes like it" action=move || take(Action::Add) />
                </form>
            </div>
            <Show when=move || !mistake.read().is_empty()><p class="mistake" role="alert">{mistake}</p></Show>
            <StepList steps />
            <Show when=move || steps.has_replaced_plan()>
                <div class="tools"><Button label="Back to your earlier plan" action=move || steps.restore_replaced_plan() /></div>
            </Show>
        </section>
    }
}

#[component]
fn StepList(steps: Steps) -> impl IntoView {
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
        <ul class="tags" hidden=move || steps.all().is_empty()>{move || steps.all().into_iter().map(step).collect_view()}</ul>
    }
}
