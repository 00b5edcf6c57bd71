//! What the standalone page saves of a site, and how it reopens the site. `js/kept.ts` does the
//! storing.

use super::{Input, LoadError, Outcome, config, dump, live};
use crate::store::{Feed, LoadedFile, Notice, Store};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use slotwise_api::{Diagnostic, Loading, Settings};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::Blob;

/// Where a cluster came from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Origin {
    manager: Option<String>,
    file: Option<LoadedFile>,
    api: Option<String>,
}

impl Origin {
    fn resume_all(store: Store, origins: Vec<Origin>) {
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

/// The warnings of a load, such as that a list was incomplete. The snapshot does not hold them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Remarks {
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

    fn show(self, store: Store) {
        let notice = Notice::of_load(&self.source, true, self.diagnostics);
        store.notices.show(notice);
    }
}

/// A saved site, without its snapshot.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// Empty if the snapshot holds the whole config.
    config: String,
    /// On reopening, the settings go to the policy as JSON, because the policy validates them
    /// strictly.
    #[serde(skip_deserializing)]
    settings: Settings,
    origins: Vec<Origin>,
    replies: Vec<String>,
    #[serde(default)]
    remarks: Vec<Remarks>,
}

impl Kept {
    /// Returns `None` if the user has loaded nothing. If an edit is being previewed, `original` is
    /// the config that the edit replaced.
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

/// Why a saved site was not opened.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Unopened {
    Damaged,
    Cancelled,
}

/// Opens a site completely or not at all. A partial site would look complete, and would be saved
/// over the original. `kept` and `settings` are JSON.
pub async fn reopen(
    store: Store,
    kept: &str,
    settings: &str,
    snapshot: Blob,
) -> Result<(), Unopened> {
    let opened = load_parts(store, kept, settings, snapshot).await;
    if opened.is_err() {
        store.reset();
    }
    opened
}

async fn load_parts(
    store: Store,
    kept: &str,
    settings: &str,
    snapshot: Blob,
) -> Result<(), Unopened> {
    let kept: Kept = serde_json::from_str(kept).map_err(|_| Unopened::Damaged)?;
    load_settings(store, settings).await?;
    if !kept.config.is_empty() {
        require(config::load(store, "The config".to_owned(), kept.config).await)?;
    }
    let name = || "The cluster".to_owned();
    add(
        store,
        Input::Blob {
            name: name(),
            blob: snapshot,
        },
    )
    .await?;
    // Loading the snapshot has replaced the settings.
    load_settings(store, settings).await?;
    for reply in &kept.replies {
        add(
            store,
            Input::text(name(), reply).map_err(|_| Unopened::Damaged)?,
        )
        .await?;
    }
    store.settle().await;
    Origin::resume_all(store, kept.origins);
    for remarks in kept.remarks {
        remarks.show(store);
    }
    store.replies.set(kept.replies);
    Ok(())
}

async fn load_settings(store: Store, json: &str) -> Result<(), Unopened> {
    let errors = store.load_settings(json.to_owned()).await;
    if errors.is_empty() {
        Ok(())
    } else {
        Err(Unopened::Damaged)
    }
}

async fn add(store: Store, input: Input) -> Result<(), Unopened> {
    let (outcome, _) = dump::load(store, &[input], None, Loading::Add).await;
    require(outcome)
}

fn require(outcome: Outcome) -> Result<(), Unopened> {
    match outcome {
        Outcome::Loaded => Ok(()),
        Outcome::Missed(LoadError::Cancelled) => Err(Unopened::Cancelled),
        Outcome::Refused | Outcome::Missed(_) => Err(Unopened::Damaged),
    }
}
