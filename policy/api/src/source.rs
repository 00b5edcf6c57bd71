//! How current a cluster's objects are. Times are in milliseconds since 1970.

use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// From the least worrying to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Freshness {
    Live,
    /// It was read once, and is not followed.
    File,
    /// Some of it has yet to come for the first time.
    #[default]
    Loading,
    /// It was current at `asOf`, and may have changed since.
    Stale,
    /// It has never been read.
    Failed,
}

public_data! {
    #[derive(Default)]
    pub struct SourceState {
        pub state: Freshness,
        /// For a stale source or a file: when it was last known to be current, in milliseconds since 1970.
        #[optional] pub as_of: Option<f64>,
        /// Why it is stale or has failed.
        #[optional] pub reason: Option<String>,
    }
}

impl SourceState {
    /// The most worrying, and of those the oldest.
    pub fn worst(all: impl IntoIterator<Item = SourceState>) -> Option<SourceState> {
        let rank =
            |it: &SourceState| (it.state, Reverse(it.as_of.map_or(u64::MAX, |at| at as u64)));
        all.into_iter().max_by_key(rank)
    }
}

/// The state machine of anything that is followed or polled. It is live only on evidence, and that runs out.
#[derive(Clone, Debug, PartialEq)]
pub struct Pulse {
    /// For how long evidence lasts.
    patience: f64,
    current_at: Option<f64>,
    failure: Option<String>,
}

impl Pulse {
    pub fn new(patience: f64) -> Pulse {
        Pulse {
            patience,
            current_at: None,
            failure: None,
        }
    }

    pub fn current_at(&self) -> Option<f64> {
        self.current_at
    }

    /// It had every change up to this time.
    pub fn confirm(&mut self, at: f64) {
        (self.current_at, self.failure) = (Some(at), None);
    }

    /// `why` is a clause.
    pub fn fail(&mut self, why: String) {
        self.failure = Some(why);
    }

    /// A server in between has said that its own copy is no newer than this.
    pub fn date_back(&mut self, at: f64) {
        self.current_at = self.current_at.map(|known| known.min(at));
    }

    pub fn state(&self, now: f64) -> SourceState {
        let has_run_out = self.current_at.is_some_and(|at| now - at > self.patience);
        let silence = || has_run_out.then(|| "nothing has been heard from the server".to_owned());
        let reason = self.failure.clone().or_else(silence);
        SourceState {
            state: match (self.current_at, &reason) {
                (None, None) => Freshness::Loading,
                (None, Some(_)) => Freshness::Failed,
                (Some(_), None) => Freshness::Live,
                (Some(_), Some(_)) => Freshness::Stale,
            },
            as_of: self.current_at.filter(|_| reason.is_some()),
            reason,
        }
    }
}
