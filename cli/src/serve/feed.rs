//! A feed is a watch cache for one kind in one cluster. It holds the scheduling fields of each
//! object, and the latest events. All clients read this one copy and keep only a version number, so
//! a slow client costs no memory.

use axum::http::StatusCode;
use serde_json::json;
use slotwise_policy::{
    Freshness, Kind, ReducedObject, ServeReason, ServerVersion, SourceState, UnreadReason, Verb,
    WatchError, WatchState,
};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::time::SystemTime;
use tokio::sync::watch;

/// A client that falls more events behind than this must list again.
const KEPT_EVENTS: usize = 10_000;
const MAX_PAGE: usize = 2000;
/// The most events in one chunk of a watch.
const EVENTS_AT_ONCE: usize = 250;

/// The time, in milliseconds since 1970.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs_f64()
        * 1000.0
}

/// Why a client's request is refused.
#[derive(Debug)]
pub struct Failure {
    pub code: StatusCode,
    /// Set if the page must tell this failure from others with the same status code.
    pub reason: Option<ServeReason>,
    pub message: String,
    /// When the feed was last current, if the request failed because the feed is stale.
    pub as_of: Option<f64>,
}

impl Failure {
    pub fn new(code: StatusCode, message: impl Into<String>) -> Failure {
        Failure {
            code,
            reason: None,
            message: message.into(),
            as_of: None,
        }
    }

    /// The state of a cluster whose feed refuses requests for this reason.
    pub fn into_source(self) -> SourceState {
        SourceState {
            state: match (self.reason, self.as_of) {
                (_, Some(_)) => Freshness::Stale,
                (Some(ServeReason::StillListing), None) => Freshness::Loading,
                (_, None) => Freshness::Failed,
            },
            as_of: self.as_of,
            reason: Some(self.message.trim_end_matches('.').to_owned()),
        }
    }

    pub fn with_reason(self, reason: ServeReason) -> Failure {
        Failure {
            reason: Some(reason),
            ..self
        }
    }
}

/// Each object's JSON, by namespace and name. A `String` would keep up to as much spare capacity again.
pub type Objects = BTreeMap<String, Box<str>>;

pub struct State {
    objects: Objects,
    /// The latest watch events, one JSON line each. The last event has `version`.
    events: VecDeque<String>,
    pub version: u64,
    pub upstream: WatchState,
    /// Only the feed of nodes has this. An upgrade restarts the API server, so the nodes are listed again.
    pub server_version: Option<ServerVersion>,
    is_stopping: bool,
}

pub struct Feed {
    pub manager: String,
    pub kind: Kind,
    state: watch::Sender<State>,
}

impl Feed {
    pub fn new(manager: &str, kind: Kind) -> Feed {
        Feed {
            manager: manager.to_owned(),
            kind,
            state: watch::Sender::new(State {
                objects: BTreeMap::new(),
                events: VecDeque::new(),
                // Versions start at the current time, so that any version from before a restart is
                // too old.
                version: (now() * 1000.0) as u64,
                upstream: WatchState::new(kind),
                server_version: None,
                is_stopping: false,
            }),
        }
    }

    pub fn subscribe(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Waits until the API server has listed or refused the kind. Returns the refusal, if any.
    pub async fn answered(&self) -> Option<UnreadReason> {
        let refusal = |state: &State| {
            state
                .upstream
                .unread_reason(now())
                .filter(|it| matches!(it, UnreadReason::Forbidden | UnreadReason::Absent))
        };
        let is_answered = |state: &State| {
            state.upstream.freshness.current_at().is_some() || refusal(state).is_some()
        };
        refusal(&*self.subscribe().wait_for(is_answered).await.ok()?)
    }

    pub async fn until_live(&self) {
        let mut receiver = self.subscribe();
        drop(receiver.wait_for(|it| it.upstream.is_live(now())).await);
    }

    /// Updates the state of the upstream watch. Clients are woken only if its freshness changes.
    pub fn report(&self, upstream: &WatchState) {
        self.state.send_if_modified(|state| {
            let has_changed =
                state.upstream.freshness.state(now()) != upstream.freshness.state(now());
            state.upstream.clone_from(upstream);
            has_changed
        });
    }

    pub fn set_server_version(&self, version: Option<ServerVersion>) {
        self.state
            .send_modify(|state| state.server_version = version);
    }

    pub fn stop(&self) {
        self.state.send_modify(|state| state.is_stopping = true);
    }

    /// Replaces all objects. Clients then get a 410, and list again.
    pub fn replace(&self, objects: Objects) {
        self.state.send_modify(|state| {
            (state.objects, state.events) = (objects, VecDeque::new());
            state.version += 1;
        });
    }

    /// Applies an event. A change to a field that is not served, such as a heartbeat, is not sent
    /// on.
    pub fn change(&self, key: String, object: &ReducedObject, deleted: bool) {
        self.state.send_if_modified(|state| {
            let json = Box::<str>::from(object.to_json("").as_str());
            let old = if deleted {
                state.objects.remove(&key)
            } else {
                state.objects.insert(key, json.clone())
            };
            let action = match old {
                _ if deleted => "DELETED",
                None => "ADDED",
                Some(old) if old == json => return false,
                Some(_) => "MODIFIED",
            };
            state.version += 1;
            if state.events.len() == KEPT_EVENTS {
                state.events.pop_front();
            }
            state.events.push_back(format!(
                "{{\"type\":\"{action}\",\"object\":{}}}\n",
                object.to_json(&state.version.to_string())
            ));
            true
        });
    }
}

impl State {
    /// Fails unless the feed is live, so that no client gets objects that are out of date.
    pub fn ensure_live(&self) -> Result<(), Failure> {
        let (source, kind) = (self.upstream.freshness.state(now()), self.upstream.kind);
        let unavailable = |message: &str| Failure::new(StatusCode::SERVICE_UNAVAILABLE, message);
        let failure = match (source.state, self.upstream.error()) {
            _ if self.is_stopping => unavailable("Slotwise is stopping."),
            (Freshness::Live, _) => return Ok(()),
            (Freshness::Loading, _) => unavailable("Slotwise is still listing the cluster.")
                .with_reason(ServeReason::StillListing),
            (_, Some(WatchError::Expired | WatchError::Unwatched)) => {
                unavailable("Slotwise is listing the cluster again.")
            }
            (_, Some(refusal @ WatchError::Forbidden(verb))) => {
                let reason = match verb {
                    Verb::List => ServeReason::ListForbidden,
                    Verb::Watch => ServeReason::WatchForbidden,
                };
                Failure::new(StatusCode::FORBIDDEN, format!("{}.", refusal.why(kind)))
                    .with_reason(reason)
            }
            (_, Some(WatchError::Absent)) if !kind.is_required() => Failure::new(
                StatusCode::NOT_FOUND,
                format!("The cluster has no {}.", kind.plural()),
            ),
            // Only the log has the cause, which may name hosts and accounts that clients need not
            // know.
            _ => unavailable(
                "Slotwise cannot reach the API server. The log of `slotwise serve` says why.",
            )
            .with_reason(ServeReason::ClusterUnreachable),
        };
        Err(Failure {
            as_of: source.as_of,
            ..failure
        })
    }

    /// How many events came after `version`.
    pub fn lag(&self, version: u64) -> Result<usize, Failure> {
        match self.version.checked_sub(version) {
            Some(lag) if lag <= self.events.len() as u64 => Ok(lag as usize),
            _ => Err(Failure::new(
                StatusCode::GONE,
                "The resourceVersion is too old. List the kind again.",
            )),
        }
    }

    /// Returns the next chunk of events after `version`, and advances `version` past them.
    pub fn events_after(&self, version: &mut u64) -> Result<String, Failure> {
        let lag = self.lag(*version)?;
        *version += lag.min(EVENTS_AT_ONCE) as u64;
        Ok(self
            .events
            .range(self.events.len() - lag..)
            .take(EVENTS_AT_ONCE)
            .map(String::as_str)
            .collect())
    }

    /// Returns one page of a list, and the token for the next page, which is empty on the last.
    /// Every page carries the version of the first page. Later pages may hold newer objects, which
    /// is harmless because the watch replays those changes.
    pub fn page(&self, token: &str, limit: Option<usize>) -> Result<(String, String), Failure> {
        let (version, after) = token
            .split_once(':')
            .map_or((self.version, ""), |(version, after)| {
                (version.parse().unwrap_or(0), after)
            });
        self.lag(version)?;
        let mut rest = self
            .objects
            .range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        let limit = limit
            .filter(|limit| *limit > 0)
            .unwrap_or(MAX_PAGE)
            .min(MAX_PAGE);
        let (keys, items): (Vec<&String>, Vec<&str>) = rest
            .by_ref()
            .take(limit)
            .map(|(key, json)| (key, &**json))
            .unzip();
        let next = rest
            .next()
            .and(keys.last())
            .map(|key| format!("{version}:{key}"))
            .unwrap_or_default();
        let (kind, metadata) = (
            self.upstream.kind,
            json!({"resourceVersion": version.to_string(), "continue": next}),
        );
        let list = format!(
            r#"{{"apiVersion":"{}","kind":"{}List","metadata":{metadata},"items":[{}]}}"#,
            kind.api_version(),
            kind.name(),
            items.join(",")
        );
        Ok((list, next))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feed_that_is_not_live_gives_a_typed_reason() {
        let feed = Feed::new("default", Kind::Pod);
        let reason = || feed.subscribe().borrow().ensure_live().unwrap_err().reason;
        assert_eq!(reason(), Some(ServeReason::StillListing));
        let mut upstream = WatchState::new(Kind::Pod);
        upstream.failed(WatchError::Forbidden(Verb::Watch), 0.5);
        feed.report(&upstream);
        assert_eq!(reason(), Some(ServeReason::WatchForbidden));
    }

    #[test]
    fn a_stalled_client_is_told_to_list_again_and_holds_nothing() {
        let feed = Feed::new("default", Kind::Namespace);
        feed.replace(BTreeMap::new());
        let client = feed.subscribe();
        let mut version = client.borrow().version;
        for turn in 0..KEPT_EVENTS * 2 {
            let json = format!(r#"{{"metadata":{{"name":"a","labels":{{"turn":"{turn}"}}}}}}"#);
            feed.change(
                "a".to_owned(),
                &ReducedObject::new(Kind::Namespace, json.as_bytes()).unwrap(),
                false,
            );
        }
        assert_eq!(client.borrow().events.len(), KEPT_EVENTS);
        assert_eq!(
            client.borrow().events_after(&mut version).unwrap_err().code,
            StatusCode::GONE
        );
        version = client.borrow().version - 1;
        assert!(
            client
                .borrow()
                .events_after(&mut version)
                .unwrap()
                .contains(r#""turn":"19999""#)
        );
    }
}
