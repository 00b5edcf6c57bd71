//! The state machine that keeps one kind of Kubernetes object current, shared by the page and
//! `slotwise serve`. The caller makes the list and watch requests, and reports their outcomes.
//! Times are in milliseconds.
//!
//! An API server need not send bookmarks, so a quiet watch looks the same as a dead connection. But
//! the server does end each watch after `timeoutSeconds`, which proves that no event was missed.
//!
//! Follows Kubernetes, `staging/src/k8s.io/client-go/tools/cache/reflector.go`, on when to list
//! again (`isExpiredError` and `isTooLargeResourceVersionError`).

use crate::{Freshness, FreshnessTracker, Kind, ServeReason, UnreadReason};

/// How long a watch may stay open past its `timeoutSeconds` before it counts as dead.
pub const WATCH_GRACE: f64 = 4000.0;
/// The `timeoutSeconds` of a short watch, which quickly confirms the state and frees its
/// connection.
pub const SHORT_WATCH_SECONDS: u32 = 1;
/// A watch that ends sooner than this does not prove that no event was missed.
const MIN_WATCH_DURATION: f64 = 700.0;
/// The longest wait before a retry, whatever `Retry-After` says.
const MAX_RETRY_DELAY: f64 = 300_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    List,
    Watch,
}

/// Why a list or a watch failed.
#[derive(Clone, Debug, PartialEq)]
pub enum WatchError {
    /// The `resourceVersion` can no longer be used, so a new list is needed.
    Expired,
    /// A watch stayed open past its `timeoutSeconds`.
    TimedOut,
    Forbidden(Verb),
    /// The server does not have the kind.
    Absent,
    /// `why` is a clause, without a capital or a full stop.
    Other {
        why: String,
        wait_seconds: u32,
    },
}

impl WatchError {
    pub fn because(why: impl ToString) -> WatchError {
        WatchError::Other {
            why: why.to_string(),
            wait_seconds: 0,
        }
    }

    /// Classifies the status of a response, or of a watch's `ERROR` event.
    pub fn of_status(code: u16, message: &str, verb: Verb, retry_after: u32) -> WatchError {
        let other = |why: String, wait_seconds| WatchError::Other { why, wait_seconds };
        match code {
            410 => WatchError::Expired,
            // The API server was restored from a backup. This error has no status code of its own, so
            // client-go looks for these words too.
            504 if message.contains("Too large resource version") => WatchError::Expired,
            403 => WatchError::Forbidden(verb),
            404 => WatchError::Absent,
            401 => other(UNAUTHORIZED.to_owned(), 5),
            429 => other(
                "the server asks for fewer requests (429)".to_owned(),
                retry_after,
            ),
            _ => other(describe_status(code, message), retry_after),
        }
    }

    /// Classifies a refusal by `slotwise serve`. Returns `None` if the status code alone decides.
    pub fn of_serve_reason(reason: ServeReason, message: &str) -> Option<WatchError> {
        match reason {
            ServeReason::ListForbidden => Some(WatchError::Forbidden(Verb::List)),
            ServeReason::WatchForbidden => Some(WatchError::Forbidden(Verb::Watch)),
            ServeReason::HostNotAllowed | ServeReason::OriginNotAllowed => {
                Some(WatchError::Other {
                    why: describe_status(403, message),
                    wait_seconds: 10,
                })
            }
            ServeReason::StillListing | ServeReason::Other => None,
        }
    }

    /// Describes the error as a clause.
    pub fn why(&self, kind: Kind) -> String {
        let plural = kind.plural();
        let needs =
            |verb| format!("Slotwise needs permission to `{verb}` `{plural}` in the whole cluster");
        match self {
            WatchError::Expired => {
                "the watch expired, so Slotwise is listing the cluster again".to_owned()
            }
            WatchError::TimedOut => "the watch stopped responding".to_owned(),
            WatchError::Forbidden(Verb::List) => needs("list"),
            WatchError::Forbidden(Verb::Watch) => needs("watch"),
            WatchError::Absent => format!("the server has no `{plural}` (404)"),
            WatchError::Other { why, .. } => why.clone(),
        }
    }
}

/// Describes a 401, as a clause.
pub const UNAUTHORIZED: &str = "the server needs a valid sign-in or token (401)";

fn describe_status(code: u16, message: &str) -> String {
    const SHOWN: usize = 200;
    let message = message.trim_end().trim_end_matches('.');
    let start: String = message.chars().take(SHOWN).collect();
    let cut = if start.len() < message.len() {
        "…"
    } else {
        ""
    };
    format!("the server answered {code} {start}{cut}")
        .trim_end()
        .to_owned()
}

/// The progress of listing and watching one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchState {
    pub kind: Kind,
    pub freshness: FreshnessTracker,
    /// The `resourceVersion` to resume from. `None` if a list is needed.
    version: Option<String>,
    /// The number of failures since the last successful watch.
    failures: u32,
    error: Option<WatchError>,
}

impl WatchState {
    pub fn new(kind: Kind) -> WatchState {
        // On a page, the optional kinds share one connection, so they are confirmed less often.
        let timeout = if kind.is_required() {
            22_000.0
        } else {
            120_000.0
        };
        WatchState {
            kind,
            freshness: FreshnessTracker::new(timeout),
            version: None,
            failures: 0,
            error: None,
        }
    }

    /// The version to watch from. `None` if the next request is a list.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }

    /// The last error, unless a request has succeeded since.
    pub fn error(&self) -> Option<&WatchError> {
        self.error.as_ref()
    }

    pub fn is_live(&self, now: f64) -> bool {
        self.freshness.state(now).state == Freshness::Live
    }

    /// The `timeoutSeconds` of the next watch.
    pub fn watch_seconds(&self, now: f64) -> u32 {
        let full = if self.kind.is_required() { 15 } else { 55 };
        if self.is_live(now + f64::from(full) * 1000.0 + WATCH_GRACE) {
            full
        } else {
            SHORT_WATCH_SECONDS
        }
    }

    /// Records a complete list. Its objects were current at the time of the request.
    pub fn listed(&mut self, version: String, asked_at: f64) {
        self.version = Some(version);
        self.confirm(asked_at);
    }

    /// Records an event or a bookmark. After a failure, one event does not make the kind live,
    /// because more missed events may follow.
    pub fn event_received(&mut self, version: String, now: f64) {
        self.version = Some(version);
        if self.is_live(now) {
            self.confirm(now);
        }
    }

    /// Records that the server ended a watch that started at the version `from`.
    pub fn ended(&mut self, from: &str, opened_at: f64, now: f64) -> Result<(), WatchError> {
        if now - opened_at >= MIN_WATCH_DURATION {
            self.caught_up(now);
        } else if self.version() == Some(from) {
            return Err(WatchError::because(
                "the server closes each watch immediately",
            ));
        }
        Ok(())
    }

    /// Records that a watch has delivered every event so far.
    pub fn caught_up(&mut self, now: f64) {
        self.failures = 0;
        self.confirm(now);
    }

    fn confirm(&mut self, at: f64) {
        self.error = None;
        self.freshness.confirm(at);
    }

    /// Records a failure, and returns how long to wait. `jitter` is a random number from 0 to 1, so
    /// that many clients do not retry at the same moment.
    pub fn failed(&mut self, error: WatchError, jitter: f64) -> f64 {
        if matches!(error, WatchError::Expired | WatchError::TimedOut) {
            self.version = None;
        }
        let wait = self.wait_after(&error, jitter);
        self.failures += 1;
        // After a timeout the kind soon becomes stale by itself, unless the next list succeeds
        // first.
        if error != WatchError::TimedOut {
            self.freshness.fail(error.why(self.kind));
            self.error = Some(error);
        }
        wait
    }

    fn wait_after(&self, error: &WatchError, jitter: f64) -> f64 {
        let doubled = |most: u32| f64::from(1 << self.failures.min(most));
        let backoff =
            250.0 * doubled(if self.kind.is_required() { 5 } else { 8 }) * (0.75 + jitter / 2.0);
        let wait = match error {
            WatchError::Expired | WatchError::TimedOut => backoff,
            WatchError::Other { wait_seconds, .. } => {
                backoff.max(f64::from(*wait_seconds) * 1000.0)
            }
            WatchError::Absent if self.kind.is_required() => backoff,
            WatchError::Forbidden(_) if self.kind.is_required() => 5000.0 * doubled(3),
            // While an API server starts, it may briefly refuse a kind that it served before.
            _ if self.freshness.current_at().is_some() => 5000.0 * doubled(6),
            _ => MAX_RETRY_DELAY,
        };
        wait.min(MAX_RETRY_DELAY)
    }

    /// Why the kind is not read, or is no longer current.
    pub fn unread_reason(&self, now: f64) -> Option<UnreadReason> {
        match (self.freshness.state(now).state, &self.error) {
            (Freshness::Stale, _) => Some(UnreadReason::Outdated),
            (Freshness::Failed, Some(WatchError::Forbidden(_))) => Some(UnreadReason::Forbidden),
            (Freshness::Failed, Some(WatchError::Absent)) => Some(UnreadReason::Absent),
            (Freshness::Failed, _) => Some(UnreadReason::Failing),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed() -> WatchState {
        let mut pods = WatchState::new(Kind::Pod);
        pods.listed("1".to_owned(), 0.0);
        pods
    }

    #[test]
    fn a_timed_out_watch_is_stale_since_its_last_confirmation() {
        let mut pods = listed();
        assert_eq!(pods.watch_seconds(0.0), 15);
        assert_eq!(pods.ended("1", 0.0, 15_000.0), Ok(()));
        pods.failed(WatchError::TimedOut, 0.5);
        assert_eq!((pods.is_live(35_000.0), pods.version()), (true, None));
        let state = pods.freshness.state(38_000.0);
        assert_eq!(
            (state.state, state.as_of),
            (Freshness::Stale, Some(15_000.0))
        );
    }

    #[test]
    fn after_a_failure_only_the_end_of_a_watch_makes_it_live() {
        let mut pods = listed();
        assert_eq!(
            pods.failed(WatchError::of_status(429, "", Verb::Watch, 3), 0.5),
            3000.0
        );
        assert_eq!(pods.watch_seconds(3000.0), SHORT_WATCH_SECONDS);
        pods.event_received("2".to_owned(), 3100.0);
        assert!(!pods.is_live(3100.0));
        assert!(pods.ended("2", 3000.0, 3200.0).is_err());
        assert_eq!(
            (pods.ended("2", 4000.0, 5000.0), pods.is_live(5000.0)),
            (Ok(()), true)
        );
    }

    #[test]
    fn serve_is_understood_by_its_reason_and_never_by_its_words() {
        let classify = |reason: &str| {
            WatchError::of_serve_reason(serde_json::from_value(reason.into()).unwrap(), "No")
        };
        assert_eq!(
            classify("SlotwiseWatchForbidden"),
            Some(WatchError::Forbidden(Verb::Watch))
        );
        assert!(matches!(
            classify("SlotwiseOriginNotAllowed"),
            Some(WatchError::Other {
                wait_seconds: 10,
                ..
            })
        ));
        assert_eq!(classify("Forbidden"), None);
        assert_eq!(
            WatchError::of_status(403, "to `watch`, pass --allow-host", Verb::List, 0),
            WatchError::Forbidden(Verb::List)
        );
    }

    #[test]
    fn a_refused_watch_backs_off_without_a_new_list() {
        let mut pods = listed();
        let waits = [(); 5].map(|()| pods.failed(WatchError::Forbidden(Verb::Watch), 0.5));
        assert_eq!(waits, [5000.0, 10_000.0, 20_000.0, 40_000.0, 40_000.0]);
        assert_eq!(pods.version(), Some("1"));
        assert!(
            pods.freshness
                .state(1.0)
                .reason
                .is_some_and(|why| why.contains("`watch` `pods`"))
        );
    }
}
