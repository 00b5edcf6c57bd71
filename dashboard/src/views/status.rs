//! Each cluster's state and age, and what the loads had to say.

use crate::bridge::{self, now};
use crate::erased::{Views, live};
use crate::parts::problems::problems;
use crate::parts::{button, prose};
use crate::store::{Feed, Health, Notice, Progress};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::Kind;
use std::time::Duration;

fn ago(then: f64) -> String {
    match ((now() - then) / 1000.0).max(0.0) as u64 {
        seconds @ 0..120 => format!("{seconds} s ago"),
        seconds @ 120..7200 => format!("{} min ago", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

/// A cluster is only as good as its worst feed: its class, its state, and the rest of the line.
fn describe(feeds: &[&Feed]) -> Option<(&'static str, &'static str, String)> {
    let badness = |feed: &&&Feed| match feed.health {
        Health::File(..) => 0,
        Health::Live => 1,
        Health::Connecting => 2,
        Health::Failing(_) => 3,
        Health::Forbidden(_) => 4,
    };
    let worst = feeds.iter().max_by_key(badness)?;
    let age = worst.current_at.map(ago);
    let since = age
        .as_ref()
        .map(|age| format!(" The numbers are from {age}."))
        .unwrap_or_default();
    Some(match &worst.health {
        Health::Live => (
            "live",
            "Live",
            format!(
                "heard from {}",
                feeds
                    .iter()
                    .filter_map(|feed| feed.current_at)
                    .reduce(f64::max)
                    .map(ago)?
            ),
        ),
        Health::Connecting => ("quiet", "Connecting", since),
        Health::Failing(why) => (
            "failing",
            if age.is_some() {
                "Stale"
            } else {
                "Unreachable"
            },
            format!("{why}.{since} Retrying."),
        ),
        Health::Forbidden(why) => ("failing", "Forbidden", format!("{why}.{since}")),
        Health::File(name, saved_at) => {
            match saved_at
                .as_deref()
                .map(js_sys::Date::parse)
                .filter(|saved| saved.is_finite())
            {
                Some(saved) => ("quiet", "Snapshot", format!("{name}, saved {}", ago(saved))),
                None => ("quiet", "Not live", format!("{name}, loaded {}", age?)),
            }
        }
    })
}

fn clusters(ui: Ui) -> AnyView {
    let clock = Trigger::new();
    if let Ok(timer) = set_interval_with_handle(move || clock.notify(), Duration::from_secs(1)) {
        on_cleanup(move || timer.clear());
    }
    let lines = move || {
        clock.track();
        let (feeds, options) = (ui.store.feeds.read(), ui.options.read());
        // Only a `namespaceSelector` needs namespaces, and its verdict says if they are missing.
        let feeds: Vec<&Feed> = feeds
            .iter()
            .filter(|feed| feed.kind != Some(Kind::Namespace))
            .collect();
        let managers = ui.store.peek(|site| site.managers().to_vec());
        let name = |feed: &Feed| feed.manager.clone().or(managers.first().cloned());
        let firsts = feeds.iter().enumerate().filter(|(at, feed)| {
            feeds[..*at]
                .iter()
                .all(|earlier| name(earlier) != name(feed))
        });
        let line = |(_, first): (usize, &&Feed)| {
            let own: Vec<&Feed> = feeds
                .iter()
                .copied()
                .filter(|feed| name(feed) == name(first))
                .collect();
            let (class, state, rest) =
                describe(&own).filter(|(class, ..)| !options.compact || *class == "failing")?;
            let is_alone = managers.len() < 2 && own.len() == feeds.len();
            let name = name(first)
                .filter(|_| !is_alone && state != "Snapshot")
                .map(|name| view! { <b>{name}</b>" " });
            Some(
                view! { <li class=class part="status">{name}<span class="badge" role="status">{state}</span>" "{prose(&rest)}</li> },
            )
        };
        firsts.filter_map(line).joined()
    };
    view! { <ul class="feeds">{live(lines)}</ul> }.into_any()
}

fn progress(
    Progress {
        name,
        done,
        total,
        cancel,
    }: Progress,
) -> AnyView {
    let read = format!(
        "Reading {name}: {} MB",
        bridge::number((done / 1e6).round())
    );
    let share = total.map(|total| ((100.0 * done / total.max(1.0)) as u32).to_string());
    view! { <div class="banner"><p>{read}</p><progress aria-label="Loading" max="100" value=share></progress>{button("Cancel", move || cancel.abort())}</div> }.into_any()
}

pub fn view(ui: Ui) -> AnyView {
    let store = ui.store;
    let notice = move |notice: Notice| {
        let source = notice.source.clone();
        view! {
            <div class="notice" part="notice" class:failed=notice.failed role="alert">
                <header>
                    <p><b>{notice.source}</b>" "{notice.text}</p>
                    {button("Dismiss", move || store.notices.update(|all| all.retain(|notice| notice.source != source)))}
                </header>
                {problems(&notice.diagnostics, None)}
            </div>
        }
    };
    view! { {live(move || store.progress.get().map(progress))} {live(move || store.notices.get().into_iter().map(notice).joined())} {clusters(ui)} }.into_any()
}
