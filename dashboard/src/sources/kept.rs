//! What the standalone page keeps of a site beside its snapshot. `js/kept.ts` stores it.

use super::live;
use crate::store::{Feed, LoadedFile, Notice, Store};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use slotwise_api::{Diagnostic, Settings};

/// Where a cluster came from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    manager: Option<String>,
    file: Option<LoadedFile>,
    api: Option<String>,
}

impl Origin {
    pub fn resume_all(store: Store, origins: Vec<Origin>) {
        store.feeds.clear();
        for Origin { manager, file, api } in origins {
            if let Some(url) = api {
                store.remove_cluster(manager.clone());
                live::follow(store, &url, manager);
            } else if let Some(file) = file {
                store.feeds.report(&manager, Feed::File(file));
            }
        }
    }
}

/// What a load had to say, such as that a list was cut short. The snapshot does not tell.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Remarks {
    source: String,
    diagnostics: Vec<Diagnostic>,
}

impl Remarks {
    fn shown(store: Store) -> Vec<Remarks> {
        let of_loaded = store.notices.all().into_iter().filter(|it| !it.failed);
        let remarks = of_loaded.map(|notice| Remarks {
            source: notice.source,
            diagnostics: notice.diagnostics,
        });
        remarks.collect()
    }

    pub fn show(self, store: Store) {
        let notice = Notice::of_load(&self.source, true, self.diagnostics);
        store.notices.show(notice);
    }
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Kept {
    /// Empty if the snapshot has all of it.
    config: String,
    settings: Settings,
    origins: Vec<Origin>,
    replies: Vec<String>,
    remarks: Vec<Remarks>,
}

impl Kept {
    /// `None` if nothing of the user's own is loaded. `original` is the config that an edit stands in for.
    pub fn of(store: Store, original: Option<String>) -> Option<Kept> {
        let overview = store.overview.get();
        let origins = store.feeds.states().into_iter().map(|state| Origin {
            manager: state.manager,
            file: state.file,
            api: state.api,
        });
        let origins: Vec<Origin> = origins.collect();
        if store.demo.get() || (overview.config.is_empty() && origins.is_empty()) {
            return None;
        }
        Some(Kept {
            config: match original {
                None if overview.config_is_reduced => String::new(),
                original => original.unwrap_or(overview.config),
            },
            settings: overview.settings,
            origins,
            replies: store.replies.get(),
            remarks: Remarks::shown(store),
        })
    }
}
