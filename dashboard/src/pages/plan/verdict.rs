//! Whether a plan is safe to follow: first what is not loaded, and then the harm.

use super::Answer;
use crate::components::{Assumptions, Limit, Note, Problems, Prose, ShowMore};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Freshness, Harm, Plan, PlanOutcome};
use std::sync::Arc;

const HARMS_SHOWN: usize = 10;

#[component]
pub fn PlanVerdict(plan: Answer) -> impl IntoView {
    let feeds = Ui::current().store.feeds;
    let is_stale = Memo::new(move |_| {
        feeds
            .source()
            .is_some_and(|it| it.state >= Freshness::Stale)
    });
    let limit = Limit::new(HARMS_SHOWN);
    let content = move || match plan.get() {
        None => view! { <Note text="Loading…" /> }.into_any(),
        Some(plan) if !plan.diagnostics.is_empty() => {
            view! { <div class="judgement invalid"><Problems all=plan.diagnostics.clone() /></div> }
                .into_any()
        }
        Some(plan) => view! { <Judgement plan limit is_stale=is_stale.get() /> }.into_any(),
    };
    view! { <div class="verdict-box" role="status">{content}</div> }
}

#[component]
fn Judgement(plan: Arc<Plan>, limit: Limit, is_stale: bool) -> impl IntoView {
    let has_safe_waves = !plan.waves.is_empty() && plan.not_loaded.is_empty() && !is_stale;
    let (tone, headline) = match plan.outcome {
        // The waves themselves do no harm, so the verdict must not warn against their commands.
        _ if has_safe_waves && !plan.undrainable.is_empty() => ("assuming", "Not every node"),
        PlanOutcome::Harmful => ("never", "Harmful"),
        PlanOutcome::Unknown => ("assuming", "May do harm"),
        PlanOutcome::Harmless if is_stale => ("assuming", "May do harm"),
        PlanOutcome::Harmless => ("fits", "Harmless"),
    };
    let mut gaps = plan.not_loaded.clone();
    // The summary opens with these sentences, which get lines of their own here.
    let mut summary = plan.summary.as_str();
    for sentence in &gaps {
        summary = summary
            .strip_prefix(sentence.as_str())
            .unwrap_or(summary)
            .trim_start();
    }
    let summary = summary.to_owned();
    if is_stale {
        gaps.push("The cluster's data is not current, so this plan may be out of date.".to_owned());
    }
    let gap = |text: String| view! { <p class="gap"><Prose text /></p> };
    let (total, assumes) = (plan.harm.len(), plan.assumes.clone());
    let harms = move || {
        plan.harm
            .iter()
            .take(limit.get())
            .map(harm_item)
            .collect_view()
    };
    view! {
        <div class=format!("judgement {tone}") part="verdict">
            {gaps.into_iter().map(gap).collect_view()}
            <p class="verdict"><strong>{headline}</strong>" "<span><Prose text=summary /></span></p>
            <ul class="harms" aria-label="Harm" hidden=total == 0>{harms}</ul>
            <ShowMore limit total=Signal::stored(total) noun="harms" />
            <Assumptions all=assumes />
        </div>
    }
}

fn harm_item(harm: &Harm) -> AnyView {
    view! { <li><span class="badge">{harm.kind.words()}</span>" "<p><Prose text=harm.message.clone() /></p></li> }.into_any()
}
