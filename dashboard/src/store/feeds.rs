//! The state of each source of a cluster's objects.

use crate::tasks::now;
use leptos::prelude::*;
use slotwise_api::Kind;

#[derive(Clone, PartialEq)]
pub enum Health {
    /// Loaded once. A snapshot also says when it was saved.
    File {
        name: String,
        saved_at: Option<String>,
    },
    Live,
    Connecting,
    /// Why the numbers are no longer current.
    Failing(String),
    Forbidden(String),
}

impl Health {
    pub fn badness(&self) -> u8 {
        match self {
            Health::File { .. } => 0,
            Health::Live => 1,
            Health::Connecting => 2,
            Health::Failing(_) => 3,
            Health::Forbidden(_) => 4,
        }
    }

    fn is_current(&self) -> bool {
        matches!(self, Health::Live | Health::File { .. })
    }
}

#[derive(Clone, PartialEq)]
pub struct Feed {
    pub manager: Option<String>,
    /// `None` for a file.
    pub kind: Option<Kind>,
    pub health: Health,
    /// When it was last known to be current.
    pub current_at: Option<f64>,
}

#[derive(Clone, Copy, Default)]
pub struct Feeds(RwSignal<Vec<Feed>>);

impl Feeds {
    pub fn all(self) -> Vec<Feed> {
        self.0.get()
    }

    pub fn report(self, manager: &Option<String>, kind: Option<Kind>, health: Health) {
        let mut new = Feed {
            manager: manager.clone(),
            kind,
            health,
            current_at: None,
        };
        if new.health.is_current() {
            new.current_at = Some(now());
        }
        self.0.maybe_update(|feeds| {
            let is_same = |old: &&mut Feed| old.manager == new.manager && old.kind == kind;
            let Some(old) = feeds.iter_mut().find(is_same) else {
                feeds.push(new);
                return true;
            };
            // A watch reports with every event, and the line's own clock shows its age.
            let is_news = kind.is_none() || old.health != new.health;
            new.current_at = new.current_at.or(old.current_at);
            *old = new;
            is_news
        });
    }

    pub fn remove(self, manager: &Option<String>) {
        self.0.write().retain(|feed| feed.manager != *manager);
    }

    pub fn clear(self) {
        self.0.write().clear();
    }
}
