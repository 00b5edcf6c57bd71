//! A status line for each cluster, and a line for the kinds that cannot be read.

use crate::components::Prose;
use crate::route::Route;
use crate::store::{ClusterState, LoadedFile};
use crate::ui::Ui;
use crate::words::{ago, count};
use leptos::prelude::*;
use slotwise_api::{Freshness, UnreadReason};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Live,
    Connecting,
    Stale,
    Unreachable,
    Forbidden,
    Unused,
    Snapshot,
    File,
}

impl State {
    fn word(self) -> &'static str {
        match self {
            State::Live => "Live",
            State::Connecting => "Connecting",
            State::Stale => "Stale",
            State::Unreachable => "Unreachable",
            State::Forbidden => "Forbidden",
            State::Unused => "Not used",
            State::Snapshot => "Snapshot",
            State::File => "File",
        }
    }

    fn is_failing(self) -> bool {
        matches!(
            self,
            State::Stale | State::Unreachable | State::Forbidden | State::Unused
        )
    }

    fn class(self) -> &'static str {
        match self {
            State::Live => "live",
            _ if self.is_failing() => "failing",
            _ => "quiet",
        }
    }
}

/// Returns the cluster's state and the rest of its line, or `None` if a notice already reports it.
fn describe(cluster: &ClusterState, confirmed_at: Option<f64>) -> Option<(State, String)> {
    if let Some(why) = &cluster.unused {
        let text = format!(
            "{} Give the cluster one of the config's names.",
            sentence(why)
        );
        return Some((State::Unused, text));
    }
    let why = sentence(cluster.main.reason.as_deref().unwrap_or_default());
    let retrying = if cluster.is_followed {
        " Retrying."
    } else {
        ""
    };
    let waiting = match cluster.api {
        None if cluster.is_followed => "Waiting for the master's agents.",
        _ => "Waiting for the cluster's nodes and pods.",
    };
    let since = cluster
        .main
        .as_of
        .map(|then| format!(" The numbers are from {}.", ago(then)));
    let since = since.unwrap_or_default();
    Some(match cluster.main.state {
        _ if cluster.is_unread => return None,
        _ if cluster.is_forbidden => (State::Forbidden, format!("{why}{since}")),
        Freshness::Live => {
            let mut text = format!("heard from {}", ago(confirmed_at?));
            if cluster.kinds_loading > 0 {
                text += &format!(", still listing {}", count(cluster.kinds_loading, "kind"));
            }
            (State::Live, text)
        }
        Freshness::File => describe_file(cluster.file.as_ref()?),
        Freshness::Loading => (State::Connecting, waiting.to_owned()),
        Freshness::Stale => (State::Stale, format!("{why}{since}{retrying}")),
        Freshness::Failed => (State::Unreachable, format!("{waiting} {why}{retrying}")),
    })
}

/// A clause, with a capital and a full stop.
fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().unwrap_or_default().to_ascii_uppercase();
    format!("{first}{}.", letters.as_str())
}

fn describe_file(file: &LoadedFile) -> (State, String) {
    let text = match file.saved_at {
        Some(saved) => format!("{}, saved {}", file.name, ago(saved)),
        None => format!("{}, loaded {}", file.name, ago(file.loaded_at)),
    };
    (
        if file.is_snapshot {
            State::Snapshot
        } else {
            State::File
        },
        text,
    )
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
        let clusters = ui.store.feeds.states();
        let is_alone = managers.len() < 2 && clusters.len() == 1;
        let is_compact = ui.options.read().compact;
        let line = |cluster| view! { <ClusterLine cluster is_alone is_compact /> };
        clusters.into_iter().map(line).collect_view()
    };
    let unread_kinds = Memo::new(move |_| {
        let shows_add_ons = *ui.navigation.route.read() == Route::Data;
        describe_unread_kinds(&ui.store.feeds.states(), shows_add_ons)
    });
    view! {
        <ul class="feeds">{lines}</ul>
        <p class="gaps muted" part="status" hidden=move || ui.options.read().compact>{unread_kinds}</p>
    }
}

/// Clusters that lack the same kinds share a line. An add-on that is not installed needs no action,
/// so it is named only with `shows_add_ons`.
fn describe_unread_kinds(clusters: &[ClusterState], shows_add_ons: bool) -> Option<String> {
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for cluster in clusters {
        // If the whole cluster is failing, its status line says enough.
        if cluster.main.state != Freshness::Live {
            continue;
        }
        let mut kinds = cluster.unread_kinds.clone();
        kinds.retain(|(kind, reason)| shows_add_ons || !reason.is_missing_add_on(*kind));
        let Some(line) = UnreadReason::line(&kinds) else {
            continue;
        };
        let name = cluster.name.as_str();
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
fn ClusterLine(cluster: ClusterState, is_alone: bool, is_compact: bool) -> impl IntoView {
    let described = describe(
        &cluster,
        Ui::current().store.feeds.confirmed_at(&cluster.manager),
    );
    let shown = described.filter(|(state, _)| state.is_failing() || !is_compact);
    shown.map(|(state, text)| {
        let name = (!is_alone).then_some(cluster.name);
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
