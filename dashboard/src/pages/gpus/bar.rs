//! Physical GPUs by state. Each state has a pattern and a word as well as a colour.

use super::{GpuLink, parameters};
use crate::bridge::format_number;
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{GpuQuery, GpuState, Gpus};

/// One part of a bar.
#[derive(Clone)]
pub struct Part {
    /// `None` for the GPUs whose state is unknown, because pods are not loaded.
    state: Option<GpuState>,
    model: Option<String>,
    gpus: f64,
    total: f64,
}

/// Whether a node alone tells that its GPUs are in this state.
pub fn is_known_without_pods(state: GpuState) -> bool {
    matches!(state, GpuState::Offline | GpuState::Unhealthy)
}

pub fn parts(gpus: Gpus, is_usage_known: bool, model: Option<&str>) -> Vec<Part> {
    let gpus = gpus.rounded();
    let part = |state, count| Part {
        state,
        model: model.map(str::to_owned),
        gpus: count,
        total: gpus.total,
    };
    let (mut parts, mut unknown) = (Vec::new(), 0.0);
    for (state, count) in gpus.parts() {
        if is_usage_known || is_known_without_pods(state) {
            parts.push(part(Some(state), count));
        } else {
            unknown += count;
        }
    }
    if !is_usage_known {
        parts.insert(0, part(None, unknown));
    }
    parts
}

impl Part {
    /// Also the CSS class.
    fn name(&self) -> &'static str {
        self.state.map_or("unknown", GpuState::name)
    }

    fn words(&self) -> String {
        format!("{} {}", format_number(self.gpus), self.name())
    }

    fn query(&self) -> GpuQuery {
        GpuQuery {
            state: self.state,
            model: self.model.clone(),
            team: None,
        }
    }

    /// Only none is 0%, and only all is 100%.
    fn percent(&self) -> String {
        let percent = (100.0 * self.gpus / self.total).round();
        if percent == 0.0 && self.gpus > 0.0 {
            "<1%".to_owned()
        } else if percent == 100.0 && self.gpus < self.total {
            ">99%".to_owned()
        } else {
            format!("{}%", format_number(percent))
        }
    }

    fn label(&self) -> AnyView {
        if self.gpus == 0.0 {
            return self.words().into_any();
        }
        let subject = self.model.clone().unwrap_or_default();
        view! { <GpuLink gpus=self.query() text=self.words() subject /> }.into_any()
    }
}

/// A click on a part does what its link in the legend does. The keyboard uses those links.
#[component]
pub fn GpuBar(mut parts: Vec<Part>) -> impl IntoView {
    let navigation = Ui::current().navigation;
    parts.retain(|part| part.gpus > 0.0);
    let words: Vec<String> = parts.iter().map(Part::words).collect();
    let segment = |part: Part| {
        let query = parameters(&part.query());
        // Factors that add up to less than 1 would not fill the bar.
        let grow = format!("{}", (part.gpus * 100.0).round() as i64);
        view! { <i class=part.name() title=part.words() style:flex-grow=grow on:click=move |_| navigation.go(Route::Gpus, &query)></i> }
    };
    view! {
        <div class="bar linked" part="bar" role="img" aria-label=words.join(", ")>
            {parts.into_iter().map(segment).collect_view()}
        </div>
    }
}

/// Every state, with its share and its meaning.
#[component]
pub fn FullLegend(parts: Vec<Part>) -> impl IntoView {
    let entry = |part: Part| {
        let meaning = part.state.map_or(
            "may be held or idle, because pods are not loaded",
            GpuState::meaning,
        );
        view! {
            <li class:zero=part.gpus == 0.0>
                <i class=part.name()></i><b>{part.label()}</b>" "<span class="muted">{part.percent()}</span>
                <p class="muted">{meaning}</p>
            </li>
        }
    };
    view! { <ul class="states">{parts.into_iter().map(entry).collect_view()}</ul> }
}

/// Only the states that some GPU is in.
#[component]
pub fn ShortLegend(mut parts: Vec<Part>) -> impl IntoView {
    parts.retain(|part| part.gpus > 0.0);
    let entry = |part: Part| view! { <li><i class=part.name()></i>{part.label()}</li> };
    view! { <ul class="legend">{parts.into_iter().map(entry).collect_view()}</ul> }
}
