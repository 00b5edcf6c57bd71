//! One kind of object of one cluster, reduced, and its latest changes. All viewers read this one
//! copy, each with only a version number of its own, so a slow viewer costs no memory.

use axum::http::StatusCode;
use slotwise_policy::{Gap, Kind, Slimmed};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::time::SystemTime;
use tokio::sync::watch;

/// A viewer that falls further behind than this must list again.
const KEPT_EVENTS: usize = 10_000;
const MAX_PAGE: usize = 2000;
/// A watch that is further behind gets the rest in its next piece.
const EVENTS_AT_ONCE: usize = 100;

pub type Failure = (StatusCode, String);

pub struct State {
    /// Each object's JSON, by namespace and name.
    objects: BTreeMap<String, String>,
    /// The lines that led up to `version`.
    events: VecDeque<String>,
    pub version: u64,
    failure: Option<Failure>,
}

pub struct Feed {
    pub kind: Kind,
    state: watch::Sender<State>,
}

impl Feed {
    pub fn new(kind: Kind) -> Feed {
        // Versions from before a restart must be too old, so they start at the clock.
        let version = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_micros() as u64;
        let failure = Some((
            StatusCode::SERVICE_UNAVAILABLE,
            "Slotwise is still listing the cluster.".to_owned(),
        ));
        Feed {
            kind,
            state: watch::Sender::new(State {
                objects: BTreeMap::new(),
                events: VecDeque::new(),
                version,
                failure,
            }),
        }
    }

    pub fn subscribe(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Waits until the API server has listed the kind, or has said why it will not.
    pub async fn answered(&self) -> Option<Gap> {
        let gap = |state: &State| Gap::of_status(state.failure.as_ref()?.0.as_u16());
        let mut receiver = self.subscribe();
        let is_answered = |state: &State| state.failure.is_none() || gap(state).is_some();
        let state = receiver.wait_for(is_answered).await.ok()?;
        gap(&state)
    }

    pub fn fail(&self, code: StatusCode, message: &str) {
        self.state
            .send_modify(|state| state.failure = Some((code, message.to_owned())));
    }

    /// Swaps in a whole list. Viewers find their version gone, and list again.
    pub fn replace(&self, objects: BTreeMap<String, String>) {
        self.state.send_modify(|state| {
            *state = State {
                objects,
                events: VecDeque::new(),
                version: state.version + 1,
                failure: None,
            }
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
    /// How many events came after `version`.
    pub fn lag(&self, version: u64) -> Result<usize, Failure> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let lag = self
            .version
            .checked_sub(version)
            .filter(|lag| *lag <= self.events.len() as u64);
        lag.map(|lag| lag as usize).ok_or((
            StatusCode::GONE,
            "That resourceVersion is too old.".to_owned(),
        ))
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

    /// The objects after a key, and the last key if there are more.
    pub fn page(&self, after: &str, limit: Option<usize>) -> (Vec<&str>, Option<&str>) {
        let mut rest = self
            .objects
            .range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        let page: Vec<_> = rest
            .by_ref()
            .take(
                limit
                    .filter(|limit| *limit > 0)
                    .unwrap_or(MAX_PAGE)
                    .min(MAX_PAGE),
            )
            .collect();
        (
            page.iter().map(|(_, json)| json.as_str()).collect(),
            rest.next().and(page.last()).map(|(key, _)| key.as_str()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_viewer_is_told_to_list_again_and_holds_nothing() {
        let feed = Feed::new(Kind::Namespace);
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
            viewer.borrow().events_after(&mut version).unwrap_err().0,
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
