//! One kind of object of one cluster, reduced, and its latest changes. All viewers read this one
//! copy, each with only a version number of its own, so a slow viewer costs no memory.

use axum::http::StatusCode;
use serde_json::json;
use slotwise_policy::{Following, Freshness, Gap, Kind, Setback, Slimmed};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::time::SystemTime;
use tokio::sync::watch;

/// A viewer that falls further behind than this must list again.
const KEPT_EVENTS: usize = 10_000;
const MAX_PAGE: usize = 2000;
/// A watch that is further behind gets the rest in its next piece.
const EVENTS_AT_ONCE: usize = 250;

/// In milliseconds since 1970.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs_f64()
        * 1000.0
}

/// Why a viewer gets no objects.
#[derive(Debug)]
pub struct Failure {
    pub code: StatusCode,
    pub message: String,
    /// When the feed was last current, if that is the cause.
    pub as_of: Option<f64>,
}

impl Failure {
    pub fn new(code: StatusCode, message: impl Into<String>) -> Failure {
        Failure {
            code,
            message: message.into(),
            as_of: None,
        }
    }
}

pub struct State {
    /// Each object's JSON, by namespace and name.
    objects: BTreeMap<String, String>,
    /// The lines that led up to `version`.
    events: VecDeque<String>,
    pub version: u64,
    pub upstream: Following,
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
                // Versions from before a restart must be too old, so they start at the clock.
                version: (now() * 1000.0) as u64,
                upstream: Following::new(kind),
                is_stopping: false,
            }),
        }
    }

    pub fn subscribe(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Waits until the API server has listed the kind, or has said why it will not.
    pub async fn answered(&self) -> Option<Gap> {
        let refusal = |state: &State| {
            state
                .upstream
                .gap(now())
                .filter(|it| matches!(it, Gap::Forbidden | Gap::Absent))
        };
        let is_answered =
            |state: &State| state.upstream.pulse.current_at().is_some() || refusal(state).is_some();
        refusal(&*self.subscribe().wait_for(is_answered).await.ok()?)
    }

    /// Viewers are woken only for a change of state.
    pub fn report(&self, upstream: &Following) {
        self.state.send_if_modified(|state| {
            let is_news = state.upstream.pulse.state(now()) != upstream.pulse.state(now());
            state.upstream.clone_from(upstream);
            is_news
        });
    }

    pub fn stop(&self) {
        self.state.send_modify(|state| state.is_stopping = true);
    }

    /// Swaps in a whole list. Viewers find their version gone, and list again.
    pub fn replace(&self, objects: BTreeMap<String, String>) {
        self.state.send_modify(|state| {
            (state.objects, state.events) = (objects, VecDeque::new());
            state.version += 1;
        });
    }

    /// A change to a field that is not passed on, such as a heartbeat, makes no event.
    pub fn change(&self, key: String, object: &Slimmed, deleted: bool) {
        self.state.send_if_modified(|state| {
            let json = object.to_json("");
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
    /// No viewer is given objects that are not current.
    pub fn ensure_live(&self) -> Result<(), Failure> {
        let (source, kind) = (self.upstream.pulse.state(now()), self.upstream.kind);
        let unavailable = |message: &str| Failure::new(StatusCode::SERVICE_UNAVAILABLE, message);
        let failure = match (source.state, self.upstream.setback()) {
            _ if self.is_stopping => unavailable("Slotwise is stopping."),
            (Freshness::Live, _) => return Ok(()),
            (Freshness::Loading, _) => unavailable("Slotwise is still listing the cluster."),
            (_, Some(Setback::Expired)) => unavailable("Slotwise is listing the cluster again."),
            (_, Some(refusal @ Setback::Forbidden(_))) => Failure::new(
                StatusCode::FORBIDDEN,
                format!("Slotwise is refused: {}.", refusal.why(kind)),
            ),
            (_, Some(Setback::Absent)) if !kind.is_required() => Failure::new(
                StatusCode::NOT_FOUND,
                format!("The cluster has no {}.", kind.plural()),
            ),
            // The cause is in the log. It may name hosts and accounts that viewers need not know.
            _ => unavailable("Slotwise cannot reach the API server."),
        };
        Err(Failure {
            as_of: source.as_of,
            ..failure
        })
    }

    /// How many events came after `version`.
    pub fn lag(&self, version: u64) -> Result<usize, Failure> {
        let lag = self
            .version
            .checked_sub(version)
            .filter(|lag| *lag <= self.events.len() as u64);
        let gone = || Failure::new(StatusCode::GONE, "That resourceVersion is too old.");
        lag.map(|lag| lag as usize).ok_or_else(gone)
    }

    /// Some of the events after `version`, which moves past them.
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

    /// One page of a list, and the token for the next, which is empty on the last. Every page has the
    /// first one's version. Later pages may be newer, and the watch replays over them.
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
            .map(|(key, json)| (key, json.as_str()))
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
    fn a_stalled_viewer_is_told_to_list_again_and_holds_nothing() {
        let feed = Feed::new("default", Kind::Namespace);
        feed.replace(BTreeMap::new());
        let viewer = feed.subscribe();
        let mut version = viewer.borrow().version;
        for turn in 0..KEPT_EVENTS * 2 {
            let json = format!(r#"{{"metadata":{{"name":"a","labels":{{"turn":"{turn}"}}}}}}"#);
            feed.change(
                "a".to_owned(),
                &Slimmed::new(Kind::Namespace, json.as_bytes()).unwrap(),
                false,
            );
        }
        assert_eq!(viewer.borrow().events.len(), KEPT_EVENTS);
        assert_eq!(
            viewer.borrow().events_after(&mut version).unwrap_err().code,
            StatusCode::GONE
        );
        version = viewer.borrow().version - 1;
        assert!(
            viewer
                .borrow()
                .events_after(&mut version)
                .unwrap()
                .contains(r#""turn":"19999""#)
        );
    }
}
