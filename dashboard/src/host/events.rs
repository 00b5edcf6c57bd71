//! The watch events that a host passes on from a watch of its own.

use crate::store::{Feed, LoadedFile, Notice, Store};
use crate::tasks::now;
use serde::Deserialize;
use slotwise_api::{Verb, WatchError, ask};

/// Sends the events to the policy at the call. The future then updates the cluster's state.
pub fn apply(
    store: Store,
    events: Vec<String>,
    manager: Option<String>,
) -> impl Future<Output = ()> {
    let request = ask::ApplyEvents {
        lengths: events.iter().map(String::len).collect(),
        manager: manager.clone(),
    };
    let applying = store.change_with(request, Some(events.concat().as_bytes().into()));
    async move {
        let refusals = applying.await;
        if refusals.len() < events.len() {
            let file = LoadedFile {
                name: "the page's own events".to_owned(),
                is_snapshot: false,
                saved_at: None,
                loaded_at: now(),
            };
            store.feeds.report(&manager, Feed::File(file));
            store.feeds.resume(&manager);
        }
        if refusals.is_empty() {
            return;
        }
        let errors: Vec<_> = events.iter().map(|event| error_of(event)).collect();
        if errors.contains(&Some(WatchError::Expired)) {
            let why = "the page's watch expired (410), so changes are missing until the page gives the whole cluster again";
            store.feeds.mark_outdated(&manager, why.to_owned());
        } else if let Some(Some(_)) = errors.last() {
            let why = "the page's watch ended with an error, and no event has come since";
            store.feeds.mark_paused(&manager, why.to_owned());
        }
        // The status line reports the end of a watch, and stops doing so once that is over.
        if refusals.len() > errors.iter().flatten().count() {
            let notice = Notice::of_load("An event", false, refusals);
            store.notices.show(notice);
        }
    }
}

/// The error, if the event is the `ERROR` with which a server ends a watch.
fn error_of(event: &str) -> Option<WatchError> {
    #[derive(Deserialize)]
    struct Event {
        r#type: String,
        object: Status,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        code: u16,
        message: String,
    }
    let Event { r#type, object } = serde_json::from_str(event).ok()?;
    (r#type == "ERROR").then(|| WatchError::of_status(object.code, &object.message, Verb::Watch, 0))
}
