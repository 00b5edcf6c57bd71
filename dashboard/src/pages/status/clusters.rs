//! A line for each cluster, with its state and its age, and one for the kinds that are not read.

use crate::components::Prose;
use crate::store::{Feed, Health};
use crate::ui::Ui;
use crate::words::{ago, count};
use leptos::prelude::*;
use slotwise_api::Gap;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Live,
    Connecting,
    Stale,
    Unreachable,
    Forbidden,
    Snapshot,
    NotLive,
}

impl State {
    fn word(self) -> &'static str {
        match self {
            State::Live => "Live",
            State::Connecting => "Connecting",
            State::Stale => "Stale",
            State::Unreachable => "Unreachable",
            State::Forbidden => "Forbidden",
            State::Snapshot => "Snapshot",
            State::NotLive => "Not live",
        }
    }

    fn is_failing(self) -> bool {
        matches!(self, State::Stale | State::Unreachable | State::Forbidden)
    }

    fn class(self) -> &'static str {
        match self {
            State::Live => "live",
            _ if self.is_failing() => "failing",
            _ => "quiet",
        }
    }
}

struct Cluster {
    manager: Option<String>,
    feeds: Vec<Feed>,
}

impl Cluster {
    fn required(&self) -> impl Iterator<Item = &Feed> {
        self.feeds.iter().filter(|feed| feed.is_required())
    }

    /// The kinds that it does not give. While it is failing as a whole, its state says enough.
    fn gaps(&self) -> Option<String> {
        let (state, _) = self.describe()?;
        let gaps: Vec<_> = self.feeds.iter().filter_map(Feed::gap).collect();
        Gap::line(&gaps).filter(|_| state == State::Live)
    }

    /// Its state, which is that of its worst required feed, and the rest of its line.
    fn describe(&self) -> Option<(State, String)> {
        let worst = self.required().max_by_key(|feed| feed.health.badness())?;
        let since = match worst.current_at {
            Some(then) => format!(" The numbers are from {}.", ago(then)),
            None => String::new(),
        };
        Some(match &worst.health {
            Health::Live => {
                let heard = self.required().filter_map(|feed| feed.current_at);
                let mut text = format!("heard from {}", ago(heard.reduce(f64::max)?));
                let is_due = |feed: &&Feed| feed.health == Health::Connecting;
                if let due @ 1.. = self.feeds.iter().filter(is_due).count() {
                    text += &format!(", still listing {}", count(due, "kind"));
                }
                (State::Live, text)
            }
            Health::Absent => return None,
            Health::Connecting => (State::Connecting, since),
            Health::Failing(why) if worst.current_at.is_none() => {
                (State::Unreachable, format!("{why}. Retrying."))
            }
            Health::Failing(why) => (State::Stale, format!("{why}.{since} Retrying.")),
            Health::Forbidden(why) => (State::Forbidden, format!("{why}.{since}")),
            Health::File { name, saved_at } => match saved_at.as_deref().map(js_sys::Date::parse) {
                Some(saved) if saved.is_finite() => {
                    (State::Snapshot, format!("{name}, saved {}", ago(saved)))
                }
                _ => (
                    State::NotLive,
                    format!("{name}, loaded {}", ago(worst.current_at?)),
                ),
            },
        })
    }
}

fn by_cluster(feeds: Vec<Feed>, first_manager: Option<&String>) -> Vec<Cluster> {
    let mut clusters: Vec<Cluster> = Vec::new();
    for feed in feeds {
        let manager = feed.manager.as_ref().or(first_manager).cloned();
        match clusters
            .iter_mut()
            .find(|cluster| cluster.manager == manager)
        {
            Some(cluster) => cluster.feeds.push(feed),
            None => clusters.push(Cluster {
                manager,
                feeds: vec![feed],
            }),
        }
    }
    clusters
}

#[component]
pub fn ClusterStates() -> impl IntoView {
    let ui = Ui::current();
    let clock = Trigger::new();
    if let Ok(timer) = set_interval_with_handle(move || clock.notify(), Duration::from_secs(1)) {
        on_cleanup(move || timer.clear());
    }
    let lines = move || {
        clock.track();
        let managers = ui.store.overview.read().managers.clone();
        let clusters = by_cluster(ui.store.feeds.all(), managers.first());
        let is_alone = managers.len() < 2 && clusters.len() == 1;
        let is_compact = ui.options.read().compact;
        let line = |cluster| view! { <ClusterLine cluster is_alone is_compact /> };
        clusters.into_iter().map(line).collect_view()
    };
    let gaps = Memo::new(move |_| {
        let first = ui.store.overview.read().managers.first().cloned();
        gaps_in_words(&by_cluster(ui.store.feeds.all(), first.as_ref()))
    });
    view! {
        <ul class="feeds">{lines}</ul>
        <p class="gaps muted" part="status" hidden=move || ui.options.read().compact>{gaps}</p>
    }
}

/// Clusters that lack the same kinds share their sentences. `None` if none lacks any.
fn gaps_in_words(clusters: &[Cluster]) -> Option<String> {
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for cluster in clusters {
        let Some(line) = cluster.gaps() else { continue };
        let name = cluster.manager.as_deref().unwrap_or("default");
        match groups.iter_mut().find(|(known, _)| *known == line) {
            Some((_, names)) => names.push(name),
            None => groups.push((line, vec![name])),
        }
    }
    let with_names = |(line, names): (String, Vec<&str>)| {
        if names.len() == clusters.len() {
            line
        } else {
            format!("{}: {line}", names.join(", "))
        }
    };
    let lines = groups.into_iter().map(with_names);
    lines.reduce(|text, line| format!("{text}\n{line}"))
}

#[component]
fn ClusterLine(cluster: Cluster, is_alone: bool, is_compact: bool) -> impl IntoView {
    let described = cluster.describe();
    let shown = described.filter(|(state, _)| state.is_failing() || !is_compact);
    shown.map(|(state, text)| {
        let name = if is_alone || state == State::Snapshot {
            None
        } else {
            cluster.manager
        };
        view! {
            <li class=state.class() part="status">
                {name.map(|name| view! { <b>{name}</b>" " })}
                <span class="badge" role="status">{state.word()}</span>
                " "
                <Prose text />
            </li>
        }
    })
}
