//! Tells the host that its last report or counts no longer hold, when no new answer can be given.

use crate::ui::{Event, Ui, ViewKind};
use leptos::prelude::*;
use slotwise_api::{Report, SourceState};
use std::sync::Arc;

pub fn announce_loading(ui: Ui, kind: ViewKind) {
    let summary = "The config or the cluster is loading, so the text has not been checked yet.";
    announce(ui, kind, summary, SourceState::default());
}

/// Announces the state `failed` if the policy stops.
pub fn announce_failure_of_policy(ui: Ui, kind: ViewKind) {
    Effect::new(move || {
        let Some(why) = ui.store.policy.failure.get() else {
            return;
        };
        untrack(|| announce(ui, kind, &why, SourceState::failed(why.clone())));
    });
}

fn announce(ui: Ui, kind: ViewKind, summary: &str, source: SourceState) {
    match kind {
        ViewKind::App => {}
        ViewKind::Validator => {
            ui.emit(Event::Report(&Report {
                summary: summary.to_owned(),
                source: Some(source),
                ..Report::default()
            }));
        }
        ViewKind::Pools => {
            let mut pools = Arc::unwrap_or_clone(ui.store.pools.get_untracked());
            for pool in &mut pools.pools {
                pool.source = Some(source.clone());
            }
            pools.source = Some(source);
            ui.emit(Event::Pools(&pools));
        }
    }
}
