//! The form that adds steps to a plan, and the list of its steps.

use super::steps::{Action, Steps};
use crate::components::{Button, Choice, Limit, Select, ShowMore, SuggestingField, Switch};
use crate::ui::Ui;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use std::collections::BTreeSet;

const NODES_OFFERED: usize = 50;
const STEPS_SHOWN: usize = 30;

/// The items that the fields add to the action's list, or what is wrong with the fields.
fn items_of(action: Action, names: &str, count: &str) -> Result<Vec<String>, &'static str> {
    let prefix = match (action, count.trim().parse::<u32>()) {
        (Action::DrainMatching, _) if names.trim().is_empty() => {
            return Err("Type a label selector first, such as nvidia.com/gpu.present=true.");
        }
        (Action::DrainMatching, _) => return Ok(vec![names.trim().to_owned()]),
        (Action::Drain | Action::Uncordon | Action::Remove, _) => String::new(),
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
    let selector = RwSignal::new(String::new());
    let mistake = RwSignal::new("");
    let known = Signal::derive(move || {
        let (pools, typed) = (store.pools.get(), typed.get());
        let on_kubernetes = pools
            .pools
            .iter()
            .filter(|pool| pool.manager_type.is_none());
        let matching = on_kubernetes
            .flat_map(|pool| pool.nodes.iter())
            .filter(|name| name.contains(typed.trim()));
        let mut names = BTreeSet::new();
        for name in matching.take(NODES_OFFERED) {
            names.insert(name.clone());
        }
        Vec::from_iter(names)
    });
    let take = move |action: Action| {
        let field = if action == Action::DrainMatching {
            selector
        } else {
            typed
        };
        match items_of(action, &field.get_untracked(), &count.get_untracked()) {
            Ok(items) => {
                steps.push(action, items);
                field.set(String::new());
                mistake.set("");
            }
            Err(why) => mistake.set(why),
        }
    };
    let is_rolling = Memo::new(move |_| steps.is_rolling());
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
                    <Button label="Uncordon it" action=move || take(Action::Uncordon) />
                    <Button label="Remove it" action=move || take(Action::Remove) />
                </form>
                <form class="tools" on:submit=on_enter(Action::Add)>
                    <label class="field"><span>"How many"</span><input type="text" inputmode="numeric" size="4" bind:value=count /></label>
                    <Button label="Add nodes like it" action=move || take(Action::Add) />
                </form>
            </div>
            <form class="tools" on:submit=on_enter(Action::DrainMatching)>
                <label class="field grow">
                    <span>"Label selector"</span>
                    <input type="text" autocomplete="off" spellcheck="false" placeholder="nvidia.com/gpu.present=true" bind:value=selector />
                </label>
                <Button label="Drain the matching nodes" action=move || take(Action::DrainMatching) />
            </form>
            <Switch label="Rolling: drain in waves, and bring each wave back" is_on=is_rolling set=move |is_on| steps.set_rolling(is_on) />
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
            Action::DrainMatching => format!("Drain nodes with {item}"),
            Action::Uncordon => format!("Uncordon {item}"),
            Action::Remove => format!("Remove {item}"),
            Action::Add => format!("Add {}", item.replacen(':', " like ", 1)),
        };
        let label = format!("Remove from the plan: {text}");
        view! { <li>{text}" "<button type="button" class="link" aria-label=label on:click=move |_| steps.drop(action, &item)>"✕"</button></li> }
    };
    let total = Signal::derive(move || steps.all().len());
    let limit = Limit::new(STEPS_SHOWN);
    let shown = move || {
        steps
            .all()
            .into_iter()
            .take(limit.get())
            .map(step)
            .collect_view()
    };
    view! {
        <ul class="tags" hidden=move || total.get() == 0>{shown}</ul>
        <ShowMore limit total noun="steps" />
    }
}
