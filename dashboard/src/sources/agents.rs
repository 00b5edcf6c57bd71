//! Polls a URL that lists a Determined master's agents: `slotwise serve`'s, or a host's proxy of the master.

use super::LoadError;
use super::http::{Chunks, current_at, get};
use crate::policy::Dump;
use crate::store::{Feed, Store};
use crate::tasks::{now, sleep, within};
use slotwise_api::{FreshnessTracker, Loading, Severity, ask};

/// In milliseconds.
const EVERY: f64 = 5000.0;
const LONGEST_WAIT: f64 = 60_000.0;
const POLL_TIMEOUT: f64 = 35_000.0;

/// How current the agents are, according to the server.
struct Polled {
    current_at: f64,
    stale: Option<String>,
}

/// Polls until the store's feeds stop the task.
pub fn follow(store: Store, url: String, manager: Option<String>) {
    let task = store.spawn(keep_polling(store, url, manager.clone()));
    store.feeds.follow(&manager, None, vec![task]);
}

async fn keep_polling(store: Store, url: String, manager: Option<String>) {
    let (mut freshness, mut failures) = (FreshnessTracker::new(POLL_TIMEOUT + EVERY), 0);
    store
        .feeds
        .report(&manager, Feed::Polled(freshness.clone()));
    loop {
        let polled = within(POLL_TIMEOUT, poll(store, &url, &manager)).await;
        let polled = polled.unwrap_or_else(|| Err(LoadError::NoAnswer.to_string()));
        failures = if polled.is_ok() { 0 } else { failures + 1 };
        match polled {
            Ok(Polled { current_at, stale }) => {
                freshness.confirm(current_at);
                if let Some(why) = stale {
                    freshness.fail(why);
                }
            }
            Err(why) => freshness.fail(why),
        }
        store
            .feeds
            .report(&manager, Feed::Polled(freshness.clone()));
        let backoff = LONGEST_WAIT.min(500.0 * 2f64.powi(failures));
        sleep(if failures == 0 { EVERY } else { backoff }).await;
    }
}

/// Fetches and loads the agents once. On failure, returns a clause that says why.
async fn poll(store: Store, url: &str, manager: &Option<String>) -> Result<Polled, String> {
    let describe = |error: LoadError| error.to_string();
    let (response, connection) = get(store, url, POLL_TIMEOUT).await.map_err(describe)?;
    let stale = response.headers().get("slotwise-stale");
    let current_at = current_at(&response).unwrap_or_else(now);
    match response.status() {
        200 => {}
        401 => return Err(describe(LoadError::Unauthorized)),
        code => return Err(stale.unwrap_or_else(|| describe(LoadError::Status(code)))),
    }
    let chunks = Chunks::of_response(&response, connection).map_err(describe)?;
    let dump = Dump::open(store.policy, 0);
    while let Some(chunk) = chunks.next().await.map_err(describe)? {
        dump.read(chunk).await;
    }
    let request = ask::LoadDump {
        dump: dump.id,
        manager: manager.clone(),
        loading: Loading::Add,
    };
    let loaded = store.change(request).await;
    let error = loaded
        .diagnostics
        .iter()
        .find(|it| it.severity == Severity::Error);
    match error {
        Some(error) if !loaded.accepted => Err(error.message.trim_end_matches('.').to_owned()),
        _ => Ok(Polled { current_at, stale }),
    }
}
