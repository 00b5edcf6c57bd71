//! Slots by state. Each state has a pattern and a word as well as a colour.

use crate::words::number;
use leptos::prelude::*;
use slotwise_api::Slots;

/// Each state's name, which is also its CSS class, and its count.
pub fn states(slots: Slots) -> [(&'static str, i64); 4] {
    [
        ("used", slots.used),
        ("free", slots.free),
        ("stranded", slots.stranded),
        ("offline", slots.offline),
    ]
}

fn present_states(slots: Slots) -> impl Iterator<Item = (&'static str, i64)> {
    states(slots).into_iter().filter(|(_, count)| *count > 0)
}

pub fn in_words(slots: Slots) -> String {
    let parts: Vec<String> = present_states(slots)
        .map(|(state, count)| format!("{count} {state}"))
        .collect();
    if parts.is_empty() {
        "no slots".to_owned()
    } else {
        parts.join(", ")
    }
}

#[component]
pub fn SlotBar(slots: Slots) -> impl IntoView {
    let segment = |(state, count): (&'static str, i64)| {
        view! { <i class=state style:flex-grow=count.to_string()></i> }
    };
    view! {
        <div class="bar" part="bar" role="img" aria-label=in_words(slots)>
            {present_states(slots).map(segment).collect_view()}
        </div>
    }
}

/// A cell for each slot.
#[component]
pub fn SlotCells(slots: Slots) -> impl IntoView {
    let cells = |(state, count)| (0..count).map(move |_| view! { <i class=state></i> });
    view! {
        <div class="cells" role="img" aria-label=in_words(slots)>
            {present_states(slots).flat_map(cells).collect_view()}
        </div>
    }
}

#[component]
pub fn SlotLegend(slots: Slots) -> impl IntoView {
    let entry = |(state, count): (&'static str, i64)| {
        view! { <li class:zero=count == 0><i class=state></i><b>{number(count)}</b>" "{state}</li> }
    };
    view! { <ul class="legend">{states(slots).into_iter().map(entry).collect_view()}</ul> }
}
