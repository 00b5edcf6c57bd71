//! What a cluster's feeds come to.

use super::{Feed, LoadedFile};
use slotwise_api::{Freshness, Gap, Kind, Setback, SourceState};

#[derive(Clone, Default, PartialEq)]
pub struct ClusterState {
    pub name: String,
    /// As it was given. `None` is the first one.
    pub manager: Option<String>,
    pub api: Option<String>,
    pub file: Option<LoadedFile>,
    /// Of its nodes and pods, its agents or its file.
    pub main: SourceState,
    /// The other kinds count too, while they load and once they are out of date.
    pub whole: SourceState,
    /// How many kinds have their first list to come. None has, if the nodes cannot be had.
    pub due: usize,
    pub is_forbidden: bool,
    pub is_unread: bool,
    pub gaps: Vec<(Kind, Gap)>,
}

impl Feed {
    fn state(&self, now: f64) -> SourceState {
        match self {
            Feed::File(file) => SourceState {
                state: Freshness::File,
                as_of: file.saved_at,
                reason: None,
            },
            Feed::Unread(why) => SourceState {
                state: Freshness::Failed,
                as_of: None,
                reason: Some(why.clone()),
            },
            Feed::Watched(following) => following.pulse.state(now),
            Feed::Polled(pulse) => pulse.state(now),
        }
    }
}

impl ClusterState {
    pub fn of(feeds: &[Feed], now: f64) -> ClusterState {
        let mut cluster = ClusterState::default();
        let (mut main, mut others, mut lacks_nodes) = (Vec::new(), Vec::new(), false);
        for feed in feeds {
            let state = feed.state(now);
            cluster.due += usize::from(state.state == Freshness::Loading && feed.kind().is_some());
            match feed {
                Feed::Watched(following) if !following.kind.is_required() => {
                    let gap = following.gap(now);
                    cluster.gaps.extend(gap.map(|gap| (following.kind, gap)));
                    others.extend((state.state != Freshness::Failed).then_some(state));
                    continue;
                }
                Feed::Watched(following) => {
                    lacks_nodes |= following.kind == Kind::Node && state.state == Freshness::Failed;
                    cluster.is_forbidden |=
                        matches!(following.setback(), Some(Setback::Forbidden(_)));
                }
                Feed::File(file) => cluster.file = Some(file.clone()),
                Feed::Unread(_) => cluster.is_unread = true,
                Feed::Polled(_) => {}
            }
            main.push(state);
        }
        cluster.main = SourceState::worst(main).unwrap_or_default();
        others.push(cluster.main.clone());
        cluster.whole = SourceState::worst(others).unwrap_or_default();
        // The other kinds are not tried while the nodes fail, so their reasons may be out of date.
        if cluster.main.reason.is_some() {
            cluster.whole.reason = cluster.main.reason.clone();
        }
        if lacks_nodes {
            cluster.due = 0;
        }
        cluster
    }
}
