//! The state of a cluster, computed from its feeds.

use super::{Feed, LoadedFile};
use slotwise_api::{Freshness, Kind, SourceState, UnreadReason, WatchError};

/// A host has said, or shown, that the objects which it gave are no longer current.
pub struct Gap {
    /// A clause.
    pub why: String,
    pub since: Option<f64>,
    /// Changes were lost, so later events do not close the gap.
    pub needs_whole_cluster: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct ClusterState {
    pub name: String,
    /// The manager as the caller named it. `None` means the first manager.
    pub manager: Option<String>,
    pub api: Option<String>,
    /// The cluster is watched or polled.
    pub is_followed: bool,
    /// Why no pool uses the cluster, as a clause.
    pub unused: Option<String>,
    pub file: Option<LoadedFile>,
    /// The state of the cluster's nodes and pods, its agents, or its file.
    pub main: SourceState,
    /// Like `main`, but the optional kinds that a check reads count too, while they load or are out
    /// of date.
    pub whole: SourceState,
    /// How many kinds still wait for their first list. 0 if the nodes cannot be listed.
    pub kinds_loading: usize,
    /// Whether a check reads any of the kinds that wait for their first list.
    pub lacks_kinds_for_checks: bool,
    pub is_forbidden: bool,
    pub is_unread: bool,
    pub unread_kinds: Vec<(Kind, UnreadReason)>,
}

impl Feed {
    fn state(&self, now: f64) -> SourceState {
        match self {
            Feed::File(file) => SourceState {
                state: Freshness::File,
                as_of: file.saved_at,
                reason: None,
            },
            Feed::Unread(why) => SourceState::failed(why.clone()),
            Feed::Watch(watch_state) => watch_state.freshness.state(now),
            Feed::Polled(freshness) => freshness.state(now),
        }
    }
}

impl ClusterState {
    pub fn of(feeds: &[Feed], gap: Option<&Gap>, now: f64) -> ClusterState {
        let mut cluster = ClusterState::default();
        let (mut main, mut others, mut lacks_nodes) = (Vec::new(), Vec::new(), false);
        for feed in feeds {
            let state = feed.state(now);
            if let Some(kind) = feed.kind()
                && state.state == Freshness::Loading
            {
                cluster.kinds_loading += 1;
                cluster.lacks_kinds_for_checks |= kind.affects_scheduling();
            }
            match feed {
                Feed::Watch(watch_state) if !watch_state.kind.is_required() => {
                    if let Some(unread_reason) = watch_state.unread_reason(now) {
                        cluster.unread_kinds.push((watch_state.kind, unread_reason));
                    }
                    if state.state != Freshness::Failed && watch_state.kind.affects_scheduling() {
                        others.push(state);
                    }
                    continue;
                }
                Feed::Watch(watch_state) => {
                    lacks_nodes |=
                        watch_state.kind == Kind::Node && state.state == Freshness::Failed;
                    cluster.is_forbidden |=
                        matches!(watch_state.error(), Some(WatchError::Forbidden(_)));
                }
                Feed::File(file) => cluster.file = Some(file.clone()),
                Feed::Unread(_) => cluster.is_unread = true,
                Feed::Polled(_) => {}
            }
            main.push(state);
        }
        main.extend(gap.map(|gap| SourceState {
            state: Freshness::Stale,
            as_of: gap.since,
            reason: Some(gap.why.clone()),
        }));
        cluster.main = SourceState::worst(main).unwrap_or_default();
        others.push(cluster.main.clone());
        cluster.whole = SourceState::worst(others).unwrap_or_default();
        // The other kinds are not tried while the nodes fail, so their reasons may be out of date.
        if cluster.main.reason.is_some() {
            cluster.whole.reason = cluster.main.reason.clone();
        }
        if lacks_nodes {
            cluster.kinds_loading = 0;
            cluster.lacks_kinds_for_checks = false;
        }
        cluster
    }

    pub fn mark_unused(&mut self, why: String) {
        self.whole = SourceState::failed(why.clone());
        self.unused = Some(why);
    }

    /// How many kinds keep the cluster from being live, if its nodes and pods are live.
    pub fn kinds_behind(&self) -> usize {
        let unread = self.unread_kinds.iter();
        let outdated = unread.filter(|(_, reason)| *reason == UnreadReason::Outdated);
        self.kinds_loading + outdated.count()
    }

    /// Whether the cluster is watched or polled, and has not arrived yet.
    pub fn is_awaited(&self) -> bool {
        self.is_followed && matches!(self.main.state, Freshness::Loading | Freshness::Failed)
    }
}
