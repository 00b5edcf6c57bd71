//! Long lists that are drawn a few items at a time, on request.

use crate::words::number;
use leptos::prelude::*;

/// How many items of a list are shown.
#[derive(Clone, Copy)]
pub struct Limit {
    shown: RwSignal<usize>,
    step: usize,
}

impl Limit {
    pub fn new(step: usize) -> Limit {
        Limit {
            shown: RwSignal::new(step),
            step,
        }
    }

    pub fn get(self) -> usize {
        self.shown.get()
    }
}

/// Says how many items are left out, and offers the next items. `noun` is a plural.
#[component]
pub fn ShowMore(limit: Limit, total: Signal<usize>, noun: &'static str) -> impl IntoView {
    let is_cut = Memo::new(move |_| total.get() > limit.get());
    let position = move || {
        format!(
            "{} of {} {noun} are shown. ",
            number(limit.get() as i64),
            number(total.get() as i64)
        )
    };
    let show_more = move |_| *limit.shown.write() += limit.step;
    view! {
        <Show when=move || is_cut.get()>
            <p class="muted more">{position}<button type="button" part="button" on:click=show_more>"Show more "{noun}</button></p>
        </Show>
    }
}
