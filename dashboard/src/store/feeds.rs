//! The state of each source of a cluster's objects.

use crate::tasks::now;
use leptos::prelude::*;
use slotwise_api::{Gap, Kind};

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
    /// The server has no such kind, and the counts can do without it.
    Absent,
}

impl Health {
    pub fn badness(&self) -> u8 {
        match self {
            Health::File { .. } | Health::Absent => 0,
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
    /// `None` for a file, and for a master's agents.
    pub kind: Option<Kind>,
    pub health: Health,
    /// When it was last known to be current.
    pub current_at: Option<f64>,
}

impl Feed {
    /// Whether the cluster's state depends on it.
    pub fn is_required(&self) -> bool {
        self.kind.is_none_or(Kind::is_required)
    }

    /// Why a kind that is not required is not read.
    pub fn gap(&self) -> Option<(Kind, Gap)> {
        let kind = self.kind.filter(|kind| !kind.is_required())?;
        let gap = match self.health {
            Health::File { .. } | Health::Live | Health::Connecting => return None,
            _ if self.current_at.is_some() => Gap::Outdated,
            Health::Forbidden(_) => Gap::Forbidden,
            Health::Absent => Gap::Absent,
            Health::Failing(_) => Gap::Failing,
        };
        Some((kind, gap))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Feeds(RwSignal<Vec<Feed>>);

impl Feeds {
    pub fn all(self) -> Vec<Feed> {
        self.0.get()
    }

    pub fn has_live_nodes(self, manager: &Option<String>) -> bool {
        self.0.read_untracked().iter().any(|feed| {
            feed.manager == *manager && feed.kind == Some(Kind::Node) && feed.health == Health::Live
        })
    }

    /// Whether there are clusters, and none of them came from a file.
    pub fn are_all_followed(self) -> bool {
        let feeds = self.0.read();
        !feeds.is_empty() && feeds.iter().all(|feed| feed.kind.is_some())
    }

    /// The managers that have a first list under way. One whose nodes cannot be had has none.
    pub fn loading(self) -> Vec<Option<String>> {
        let feeds = self.0.read();
        let is_loading = |nodes: &&Feed| {
            let may_come = nodes.current_at.is_some() || nodes.health == Health::Connecting;
            let mut own = feeds.iter().filter(|feed| feed.manager == nodes.manager);
            may_come && own.any(|feed| feed.health == Health::Connecting)
        };
        let nodes = feeds.iter().filter(|feed| feed.kind == Some(Kind::Node));
        let loading = nodes.filter(is_loading);
        loading.map(|nodes| nodes.manager.clone()).collect()
    }

    pub fn report(self, manager: &Option<String>, kind: Option<Kind>, health: Health) {
        let current_at = health.is_current().then(now);
        self.report_as_of(manager, kind, health, current_at);
    }

    /// Without `current_at`, the feed keeps the time that it had.
    pub fn report_as_of(
        self,
        manager: &Option<String>,
        kind: Option<Kind>,
        health: Health,
        current_at: Option<f64>,
    ) {
        let mut new = Feed {
            manager: manager.clone(),
            kind,
            health,
            current_at,
        };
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
