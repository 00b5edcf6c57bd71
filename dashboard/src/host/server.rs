//! Shows the state of a server that gives a source's answers.

use crate::store::{Feed, LoadedFile, Store};
use crate::tasks::now;
use leptos::prelude::*;
use serde::Deserialize;
use slotwise_api::{Freshness, FreshnessTracker, ServerStatus, SourceState};

/// How many milliseconds one poll counts as current.
const POLL_LASTS: f64 = 22_000.0;

/// `Poll` in `js/policy/team-server.ts`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Poll {
    status: Option<ServerStatus>,
    message: String,
    is_denied: bool,
}

#[derive(Default)]
pub struct ServerState {
    /// The last status, and when it arrived.
    last: Option<(ServerStatus, f64)>,
    /// The views are replaced by the reason why the server gives nothing.
    is_refused: bool,
}

impl ServerState {
    pub fn show(&mut self, store: Store, poll: Poll) {
        let Some(status) = poll.status else {
            return self.show_failure(store, poll);
        };
        if std::mem::take(&mut self.is_refused) {
            store.policy.failure.set(None);
        }
        for cluster in &status.clusters {
            store.feeds.report(
                &Some(cluster.manager.clone()),
                feed_of(cluster.source.clone()),
            );
        }
        if self
            .last
            .as_ref()
            .is_none_or(|(last, _)| last.revision != status.revision)
        {
            store.note_change();
        }
        self.last = Some((status, now()));
    }

    fn show_failure(&mut self, store: Store, poll: Poll) {
        let (Some((status, arrived_at)), false) = (&self.last, poll.is_denied) else {
            self.is_refused = true;
            if store.policy.failure.read_untracked().as_ref() != Some(&poll.message) {
                store.policy.failure.set(Some(poll.message));
            }
            return;
        };
        for cluster in &status.clusters {
            let source = SourceState {
                state: Freshness::Stale,
                as_of: cluster.source.as_of.or(Some(*arrived_at)),
                reason: Some(poll.message.trim_end_matches('.').to_owned()),
            };
            store
                .feeds
                .report(&Some(cluster.manager.clone()), feed_of(source));
        }
    }
}

fn feed_of(source: SourceState) -> Feed {
    let mut tracker = FreshnessTracker::new(POLL_LASTS);
    match source.state {
        Freshness::File => {
            return Feed::File(LoadedFile {
                name: "the server's file".to_owned(),
                is_snapshot: false,
                saved_at: source.as_of,
                loaded_at: now(),
            });
        }
        Freshness::Loading => {}
        Freshness::Live => tracker.confirm(now()),
        Freshness::Stale | Freshness::Failed => {
            if let Some(as_of) = source.as_of {
                tracker.confirm(as_of);
            }
            tracker.fail(source.reason.unwrap_or_default());
        }
    }
    Feed::Polled(tracker)
}
