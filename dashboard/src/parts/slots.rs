//! Slots by state. Each state has a pattern and a word as well as a colour.

use super::number;
use crate::erased::Views;
use leptos::prelude::*;
use slotwise_policy::Slots;

pub fn states(slots: Slots) -> [(&'static str, i64); 4] {
    [
        ("used", slots.used),
        ("free", slots.free),
        ("stranded", slots.stranded),
        ("offline", slots.offline),
    ]
}

pub fn in_words(slots: Slots) -> String {
    let parts: Vec<String> = states(slots)
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(state, count)| format!("{count} {state}"))
        .collect();
    if parts.is_empty() {
        "no slots".to_owned()
    } else {
        parts.join(", ")
    }
}

pub fn bar(slots: Slots) -> AnyView {
    let segment = |(state, count): (&'static str, i64)| view! { <i class=state style:flex-grow=count.to_string()></i> };
    let segments = states(slots)
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(segment)
        .joined();
    view! { <div class="bar" part="bar" role="img" aria-label=in_words(slots)>{segments}</div> }
        .into_any()
}

pub fn legend(slots: Slots) -> AnyView {
    let entry = |(state, count): (&'static str, i64)| view! { <li class:zero=count == 0><i class=state></i><b>{number(count)}</b>" "{state}</li> };
    view! { <ul class="legend">{states(slots).into_iter().map(entry).joined()}</ul> }.into_any()
}
