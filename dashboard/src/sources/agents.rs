//! Polls a URL that lists a Determined master's agents: `slotwise serve`'s, or a host's proxy of the master.

use super::Fault;
use super::http::{Pieces, current_at, get};
use crate::policy::Dump;
use crate::store::{Feed, Store};
use crate::tasks::{now, sleep, within};
use slotwise_api::{Loading, Pulse, Severity, ask};

/// In milliseconds.
const EVERY: f64 = 5000.0;
const LONGEST_WAIT: f64 = 60_000.0;
const PATIENCE: f64 = 35_000.0;

/// What the server says of the numbers that it gave.
struct Polled {
    current_at: f64,
    stale: Option<String>,
}

/// Until the store's feeds stop it.
pub fn follow(store: Store, url: String, manager: Option<String>) {
    let task = store.spawn(keep_polling(store, url, manager.clone()));
    store.feeds.follow(&manager, None, vec![task]);
}

async fn keep_polling(store: Store, url: String, manager: Option<String>) {
    let (mut pulse, mut failures) = (Pulse::new(PATIENCE + EVERY), 0);
    store.feeds.report(&manager, Feed::Polled(pulse.clone()));
    loop {
        let polled = within(PATIENCE, poll(store, &url, &manager)).await;
        let polled = polled.unwrap_or_else(|| Err(Fault::NoAnswer.to_string()));
        failures = if polled.is_ok() { 0 } else { failures + 1 };
        match polled {
            Ok(Polled { current_at, stale }) => {
                pulse.confirm(current_at);
                stale.into_iter().for_each(|why| pulse.fail(why));
            }
            Err(why) => pulse.fail(why),
        }
        store.feeds.report(&manager, Feed::Polled(pulse.clone()));
        let backoff = LONGEST_WAIT.min(500.0 * 2f64.powi(failures));
        sleep(if failures == 0 { EVERY } else { backoff }).await;
    }
}

/// The error is a clause that says why nothing has changed.
async fn poll(store: Store, url: &str, manager: &Option<String>) -> Result<Polled, String> {
    let say = |fault: Fault| fault.to_string();
    let (response, connection) = get(store, url, PATIENCE).await.map_err(say)?;
    let stale = response.headers().get("slotwise-stale");
    let current_at = current_at(&response).unwrap_or_else(now);
    match response.status() {
        200 => {}
        401 => return Err(say(Fault::SignInWanted)),
        code => return Err(stale.unwrap_or_else(|| say(Fault::Status(code)))),
    }
    let pieces = Pieces::of_response(&response, connection).map_err(say)?;
    let dump = Dump::open(store.policy, 0);
    while let Some(piece) = pieces.next().await.map_err(say)? {
        dump.read(piece).await;
    }
    let request = |afresh| ask::LoadDump {
        dump: dump.id,
        manager: manager.clone(),
        loading: Loading::Add,
        afresh,
    };
    let loaded = store.load(request).await;
    let mut errors = loaded
        .diagnostics
        .iter()
        .filter(|it| it.severity == Severity::Error);
    match errors.next().filter(|_| !loaded.accepted) {
        Some(error) => Err(error.message.trim_end_matches('.').to_owned()),
        None => Ok(Polled { current_at, stale }),
    }
}
