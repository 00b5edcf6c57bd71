//! The pieces that views are made of.

mod csv;
pub mod editor;
pub mod problems;
pub mod slots;
pub mod table;

use crate::bridge;
use crate::erased::{Views, live};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;

pub fn number(value: i64) -> String {
    bridge::number(value as f64)
}

/// "1 node", "1,200 nodes".
pub fn count(value: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        number(value as i64),
        if value == 1 { "" } else { "s" }
    )
}

/// An amount of a resource, in the unit that people use for it.
pub fn amount(resource: &str, value: f64) -> String {
    let is_bytes =
        matches!(resource, "memory" | "ephemeral-storage") || resource.starts_with("hugepages-");
    match value {
        _ if !is_bytes => bridge::number(value),
        1_073_741_824.0.. => format!("{} Gi", bridge::number(value / 1_073_741_824.0)),
        _ => format!("{} Mi", bridge::number(value / 1_048_576.0)),
    }
}

/// A message of the policy's, with what is in backticks set as code. It all stays text.
pub fn prose(text: &str) -> AnyView {
    let part = |(index, part): (usize, &str)| {
        if index % 2 == 1 {
            view! { <code>{part.to_owned()}</code> }.into_any()
        } else {
            part.to_owned().into_any()
        }
    };
    text.split('`')
        .enumerate()
        .map(part)
        .collect::<Vec<_>>()
        .into_any()
}

pub fn note(text: &str) -> AnyView {
    view! { <p class="muted">{prose(text)}</p> }.into_any()
}

pub fn panel(title: &'static str, body: impl IntoView + 'static) -> AnyView {
    view! { <section class="panel" part="panel"><h2>{title}</h2>{body.into_any()}</section> }
        .into_any()
}

/// A figure with its name below.
pub fn stat(value: String, name: impl Into<String>) -> AnyView {
    view! { <div class="stat"><strong>{value}</strong><span>{name.into()}</span></div> }.into_any()
}

/// A real link on our own page, and a button in a host's, whose URL is not ours to change.
pub fn link(ui: Ui, route: Route, text: String) -> AnyView {
    if ui.standalone {
        return view! { <a href=route.hash()>{text}</a> }.into_any();
    }
    let follow = move |_| {
        let is_allowed = if let Route::Pool(manager, name) = &route {
            ui.emit("pool", &[manager, name])
        } else {
            true
        };
        if is_allowed && !ui.options.read_untracked().compact {
            ui.go(route.clone());
        }
    };
    view! { <button type="button" class="link" on:click=follow>{text}</button> }.into_any()
}

pub fn button(text: impl Into<String>, action: impl Fn() + 'static) -> AnyView {
    let action: std::rc::Rc<dyn Fn()> = std::rc::Rc::new(action);
    view! { <button type="button" part="button" on:click=move |_| action()>{text.into()}</button> }
        .into_any()
}

pub fn copy_button(label: &'static str, text: Signal<String>) -> AnyView {
    let said = RwSignal::new(label);
    let copy = move |_| {
        let copying = wasm_bindgen_futures::JsFuture::from(bridge::copy(&text.get_untracked()));
        wasm_bindgen_futures::spawn_local(async move {
            said.try_set(if copying.await.is_ok() {
                "Copied"
            } else {
                "Copying is blocked here"
            });
            bridge::sleep(2000.0).await;
            said.try_set(label);
        });
    };
    view! { <button type="button" part="button" aria-live="polite" on:click=copy>{live(move || said.get())}</button> }
        .into_any()
}

/// Text to copy, such as a command or YAML.
pub fn snippet(label: &'static str, text: Signal<String>) -> AnyView {
    view! { <div class="snippet"><pre tabindex="0">{live(move || text.get())}</pre>{copy_button(label, text)}</div> }
        .into_any()
}

/// A labelled choice. Each option is its value and its text.
pub fn select(
    label: &'static str,
    options: Signal<Vec<(String, String)>>,
    chosen: RwSignal<String>,
) -> AnyView {
    let option = move |(value, text): (String, String)| view! { <option prop:selected=value == chosen.get() value=value.clone()>{text}</option> };
    view! {
        <label class="field">
            <span>{label}</span>
            <select on:change=move |event| chosen.set(event_target_value(&event))>{live(move || options.get().into_iter().map(option).joined())}</select>
        </label>
    }
    .into_any()
}

/// A first option for "", and then each name as itself.
pub fn options(none: &str, names: impl IntoIterator<Item = String>) -> Vec<(String, String)> {
    std::iter::once((String::new(), none.to_owned()))
        .chain(names.into_iter().map(|name| (name.clone(), name)))
        .collect()
}

pub fn switch(label: &'static str, is_on: Signal<bool>, set: impl Fn(bool) + 'static) -> AnyView {
    let set: std::rc::Rc<dyn Fn(bool)> = std::rc::Rc::new(set);
    view! {
        <label class="switch">
            <input type="checkbox" role="switch" prop:checked=is_on on:change=move |event| set(event_target_checked(&event)) />
            <span>{label}</span>
        </label>
    }
    .into_any()
}
