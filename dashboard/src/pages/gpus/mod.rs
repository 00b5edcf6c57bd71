//! Physical GPUs: the first page's summary, and the nodes and workloads behind each of its numbers.

mod bar;
mod breakdown;
mod detail;
mod summary;

pub use detail::GpusPage;
pub use summary::GpuSummary;

use crate::bridge::format_number;
use crate::components::Link;
use crate::route::{Route, encode};
use leptos::prelude::*;
use slotwise_api::GpuQuery;

/// The parameters of the GPUs view that list these GPUs.
fn parameters(gpus: &GpuQuery) -> String {
    let mut pairs = Vec::new();
    for (key, value) in [
        ("state", gpus.state.map(|state| state.name())),
        ("model", gpus.model.as_deref()),
        ("team", gpus.team.as_deref()),
    ] {
        if let Some(value) = value {
            pairs.push(format!("{key}={}", encode(value)));
        }
    }
    pairs.join("&")
}

/// A link to the GPUs view. A screen reader also hears `subject`, which others see beside the link.
#[component]
fn GpuLink(gpus: GpuQuery, text: String, #[prop(optional)] subject: String) -> impl IntoView {
    let whole = format!(
        "{text}{}{subject}",
        if subject.is_empty() { "" } else { ", " }
    );
    view! { <Link to=Route::Gpus query=parameters(&gpus) text whole /> }
}

/// "1 GPU", "2.5 GPUs".
fn gpu_count(gpus: f64, noun: &str) -> String {
    let number = format_number(gpus);
    let ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{ending}")
}
