//! The state machine that keeps one kind of Kubernetes object current, shared by the page and
//! `slotwise serve`. The caller makes the list and watch requests, and reports their outcomes.
//! Times are in milliseconds.
//!
//! An API server need not send bookmarks, so a quiet watch looks the same as a dead connection. But
//! the server does end each watch after `timeoutSeconds`, which proves that no event was missed.
//!
//! That proof fails once etcd is restored from a backup. The server then accepts a `resourceVersion`
//! from the lost history without an error, whether its own version is lower or has passed it again.
//! client-go's reflector resumes in that case, and stays wrong until its program restarts. A restore
//! takes the server away for a while, so Slotwise lists every kind again after any possible outage.

mod error;
#[cfg(test)]
mod tests;

pub use error::{UNAUTHORIZED, Verb, WatchError};

use crate::{ApiResource, Freshness, FreshnessTracker, Kind, UnreadReason};

/// How long a watch may stay open past its `timeoutSeconds` before it counts as dead.
pub const WATCH_GRACE: f64 = 4000.0;
/// The `timeoutSeconds` of a short watch, which quickly confirms the state and frees its
/// connection.
pub const SHORT_WATCH_SECONDS: u32 = 1;
/// A watch that ends sooner than this does not prove that no event was missed.
const MIN_WATCH_DURATION: f64 = 700.0;
/// How long a confirmation of nodes or pods lasts.
const REQUIRED_TIMEOUT: f64 = 22_000.0;
/// On a page, the optional kinds share one connection, so they are confirmed less often.
const OPTIONAL_TIMEOUT: f64 = 120_000.0;
/// The longest wait before a retry, whatever `Retry-After` says.
const MAX_RETRY_DELAY: f64 = 300_000.0;

/// What the caller does after a failure.
#[derive(Clone, Debug, PartialEq)]
pub struct Retry {
    /// How long to wait before the next request.
    pub wait: f64,
    /// Why nodes or pods have just lost the server, as a clause. The caller passes it to
    /// [`WatchState::restart`] of each other kind that [follows outages](WatchState::follows_outages).
    pub outage: Option<String>,
}

/// Recent failures. Each sort has its own backoff, so that a long outage does not lengthen the wait
/// after the few refusals of an API server that is starting.
#[derive(Clone, Debug, Default, PartialEq)]
struct Failures {
    /// Watches that failed and so cost a new list. A successful list does not reset this count.
    broken_watches: u32,
    refusals: u32,
    others: u32,
}

/// The progress of listing and watching one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchState {
    pub kind: Kind,
    pub freshness: FreshnessTracker,
    /// The API version to list and watch.
    resource: ApiResource,
    /// The `resourceVersion` to resume from. `None` if a list is needed.
    version: Option<String>,
    /// When a list or a watch last succeeded. `None` during an outage.
    heard_at: Option<f64>,
    failures: Failures,
    error: Option<WatchError>,
}

impl WatchState {
    pub fn new(kind: Kind) -> WatchState {
        let timeout = if kind.is_required() {
            REQUIRED_TIMEOUT
        } else {
            OPTIONAL_TIMEOUT
        };
        WatchState {
            kind,
            freshness: FreshnessTracker::new(timeout),
            resource: kind.newest(),
            version: None,
            heard_at: None,
            failures: Failures::default(),
            error: None,
        }
    }

    pub fn resource(&self) -> ApiResource {
        self.resource
    }

    /// Moves to an older API version, if a list failed because the server lacks the newer version.
    /// Returns true if the caller should list again at once, and not count a failure.
    pub fn fall_back_after(&mut self, error: &WatchError) -> bool {
        if *error == WatchError::Absent
            && self.version.is_none()
            && let Some(older) = self.resource.older()
        {
            self.resource = older;
            return true;
        }
        false
    }

    /// The version to watch from. `None` if the next request is a list.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// How many requests have failed in a row, not counting refusals and broken watches.
    pub fn failures(&self) -> u32 {
        self.failures.others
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
        let is_in_doubt = self.kind.is_required() && self.failures.broken_watches > 0;
        if !is_in_doubt && self.is_live(now + f64::from(full) * 1000.0 + WATCH_GRACE) {
            full
        } else {
            SHORT_WATCH_SECONDS
        }
    }

    /// Records a complete list. Its objects were current at the time of the request.
    pub fn listed(&mut self, version: String, asked_at: f64, now: f64) {
        self.version = Some(version);
        self.failures = Failures {
            broken_watches: self.failures.broken_watches,
            ..Failures::default()
        };
        self.confirm(asked_at);
        self.heard_at = Some(now);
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
        let follows_gap = self
            .heard_at
            .is_none_or(|at| opened_at - at > REQUIRED_TIMEOUT);
        if self.kind.is_required() && follows_gap {
            return Err(WatchError::Unwatched);
        }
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
        self.failures = Failures::default();
        self.confirm(now);
    }

    fn confirm(&mut self, at: f64) {
        (self.error, self.heard_at) = (None, Some(at));
        self.freshness.confirm(at);
    }

    /// Records a failure. `jitter` is a random number from 0 to 1, so that many clients do not retry
    /// at the same moment.
    pub fn failed(&mut self, error: WatchError, jitter: f64) -> Retry {
        let needs_list = error.may_be_outage() || error == WatchError::Expired;
        let is_broken_watch = needs_list && self.version.take().is_some();
        if self.version.is_none() {
            // The server may have been upgraded by the time of the next list.
            self.resource = self.kind.newest();
        }
        let starts_outage = error.may_be_outage() && self.heard_at.take().is_some();
        let retry = Retry {
            wait: self.back_off(&error, is_broken_watch, jitter),
            outage: (starts_outage && self.kind.is_required()).then(|| error.why(self.kind)),
        };
        self.freshness.fail(error.why(self.kind));
        self.error = Some(error);
        retry
    }

    /// Counts the failure, and returns how long to wait.
    fn back_off(&mut self, error: &WatchError, is_broken_watch: bool, jitter: f64) -> f64 {
        let is_required = self.kind.is_required();
        let is_refusal = match error {
            WatchError::Forbidden(_) => true,
            WatchError::Absent => !is_required,
            _ => false,
        };
        let failures = &mut self.failures;
        let (count, first, longest) = match (is_refusal, is_required) {
            (true, true) => (&mut failures.refusals, 1000.0, 40_000.0),
            (true, false) if self.freshness.current_at().is_none() => return MAX_RETRY_DELAY,
            // While an API server starts, it may briefly refuse a kind that it served before.
            (true, false) => (&mut failures.refusals, 1000.0, MAX_RETRY_DELAY),
            _ if is_broken_watch => (&mut failures.broken_watches, 250.0, 40_000.0),
            // A page waits for `serve`, which waits for the cluster, so their waits add up.
            (false, true) => (&mut failures.others, 250.0, 3000.0),
            (false, false) => (&mut failures.others, 250.0, 60_000.0),
        };
        let backoff = f64::min(first * f64::from(1 << (*count).min(16)), longest);
        *count += 1;
        let asked_for = match error {
            WatchError::Other { wait_seconds, .. } => f64::from(*wait_seconds) * 1000.0,
            _ => 0.0,
        };
        (backoff * (1.0 - jitter / 2.0))
            .max(asked_for)
            .min(MAX_RETRY_DELAY)
    }

    /// Whether another kind's outage interrupts this kind. Nodes and pods that need a list keep their
    /// own pace, or they could interrupt each other's backoff without end.
    pub fn follows_outages(&self) -> bool {
        !self.kind.is_required() || self.version.is_some()
    }

    /// Starts again from a list, because another kind has lost the server. The caller drops this
    /// kind's request or wait. An optional kind is listed as soon as the nodes are live.
    pub fn restart(&mut self, why: String) {
        (self.version, self.heard_at) = (None, None);
        self.resource = self.kind.newest();
        self.failures = Failures::default();
        // A kind that was never read keeps the reason why.
        if self.freshness.current_at().is_some() {
            self.error = Some(WatchError::because(&why));
            self.freshness.fail(why);
        }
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
