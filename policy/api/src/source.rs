//! How current a cluster's objects are. Times are in milliseconds since 1970.

use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// How current a source is. The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Freshness {
    Live,
    /// The source was read once, and is not watched.
    File,
    /// Part of the source has not arrived yet.
    #[default]
    Loading,
    /// The source was current at `asOf`, and may have changed since.
    Stale,
    /// The source could never be read.
    Failed,
}

public_data! {
    #[derive(Default)]
    pub struct SourceState {
        pub state: Freshness,
        /// For a stale source or a file: when it was last known to be current, in milliseconds since 1970.
        #[optional] pub as_of: Option<f64>,
        /// Why the source is stale or has failed.
        #[optional] pub reason: Option<String>,
    }
}

impl SourceState {
    pub fn failed(reason: String) -> SourceState {
        SourceState {
            state: Freshness::Failed,
            as_of: None,
            reason: Some(reason),
        }
    }

    /// Returns the worst state. Among equal states, the oldest is the worst.
    pub fn worst(all: impl IntoIterator<Item = SourceState>) -> Option<SourceState> {
        let rank =
            |it: &SourceState| (it.state, Reverse(it.as_of.map_or(u64::MAX, |at| at as u64)));
        all.into_iter().max_by_key(rank)
    }
}

/// Tracks the freshness of anything that is watched or polled. A source is live only after a
/// confirmation, and each confirmation expires.
#[derive(Clone, Debug, PartialEq)]
pub struct FreshnessTracker {
    /// How long a confirmation lasts.
    timeout: f64,
    current_at: Option<f64>,
    failure: Option<String>,
}

impl FreshnessTracker {
    pub fn new(timeout: f64) -> FreshnessTracker {
        FreshnessTracker {
            timeout,
            current_at: None,
            failure: None,
        }
    }

    pub fn current_at(&self) -> Option<f64> {
        self.current_at
    }

    /// Records that every change up to this time has arrived.
    pub fn confirm(&mut self, at: f64) {
        (self.current_at, self.failure) = (Some(at), None);
    }

    /// Records a failure. `why` is a clause.
    pub fn fail(&mut self, why: String) {
        self.failure = Some(why);
    }

    /// Records that the copy held by a server in between, such as `slotwise serve`, is this old.
    pub fn limit_current_at(&mut self, at: f64) {
        self.current_at = self.current_at.map(|known| known.min(at));
    }

    pub fn state(&self, now: f64) -> SourceState {
        let has_expired = self.current_at.is_some_and(|at| now - at > self.timeout);
        let mut reason = self.failure.clone();
        if reason.is_none() && has_expired {
            reason = Some("the server stopped responding".to_owned());
        }
        SourceState {
            state: match (self.current_at, &reason) {
                (None, None) => Freshness::Loading,
                (None, Some(_)) => Freshness::Failed,
                (Some(_), None) => Freshness::Live,
                (Some(_), Some(_)) => Freshness::Stale,
            },
            as_of: if reason.is_some() {
                self.current_at
            } else {
                None
            },
            reason,
        }
    }
}
