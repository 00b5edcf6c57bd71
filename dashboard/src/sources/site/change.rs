//! Applies the user's changes to the site, one at a time.

use super::layout::Placement;
use super::part::{Contents, Origin, Part, PartId};
use super::parts::Parts;
use super::show::{Shown, managers_of, show};
use super::staging::{Failure, Staged, new_part};
use super::{Undo, kept};
use crate::policy::Dump;
use crate::sources::http::{Chunks, get};
use crate::sources::{LoadError, dump};
use crate::store::{Notice, Store};
use crate::tasks::sleep;
use async_lock::MutexGuardArc;
use leptos::prelude::*;
use slotwise_api::{Kind, Settings, ask};

/// How many changes in a row can be undone.
const UNDOS: usize = 5;
/// How many milliseconds an API may take to answer, before its URL is refused.
const API_TIMEOUT: f64 = 30_000.0;

pub enum Change {
    Add(Vec<Part>),
    Remove(PartId),
    /// `None` skips the part.
    SetManager(PartId, Option<String>),
    /// Uses a part in place of whatever has replaced it.
    Prefer(PartId),
    DismissRemarks(PartId),
    EditSettings(Box<dyn Fn(&mut Settings)>),
    Undo,
}

/// Waits for earlier changes, and for whatever the page itself is loading.
pub(super) async fn take_turn(store: Store) -> MutexGuardArc<()> {
    let turn = store.site.turn.get_value().lock_arc().await;
    while store.busy.get_untracked() {
        sleep(20.0).await;
    }
    turn
}

pub fn change(store: Store, change: Change) {
    store.spawn(async move {
        let _turn = take_turn(store).await;
        apply(store, change, Staged::default()).await;
    });
}

pub fn follow(store: Store, url: String) {
    store.notices.clear();
    let part = new_part(&url, Origin::Url, Contents::Api(url.clone()));
    change(store, Change::Add(vec![part]));
}

/// The settings of a demo, of `slotwise serve` and of an element are not saved.
pub fn change_settings(store: Store, edit: impl Fn(&mut Settings) + 'static) {
    if store.site.is_served() || store.site.shown.read_untracked().parts.parts.is_empty() {
        store.change_settings(edit);
    } else {
        change(store, Change::EditSettings(Box::new(edit)));
    }
}

/// Shows the site that another tab has saved.
pub async fn refresh(store: Store) {
    let _turn = take_turn(store).await;
    kept::catch_up(store).await;
    store.site.free_unused_files();
}

/// Calls `erase` once no change is under way that could save the site again.
pub async fn forget(store: Store, erase: impl FnOnce()) {
    if let Some(progress) = store.progress.get_untracked() {
        progress.cancel.abort();
    }
    let _turn = take_turn(store).await;
    store.site.files.write_value().clear();
    erase();
}

/// Applies the change to the kept site. If another tab saves a site in the meantime, the change is
/// applied again, to that site.
pub(super) async fn apply(store: Store, change: Change, mut staged: Staged) {
    while kept::catch_up(store).await {
        if let Err((source, failure)) = edit_and_show(store, &change, &mut staged).await {
            store.notices.show(failure.notice(&source));
            break;
        }
        if kept::save(store).await {
            break;
        }
    }
    store.site.free_unused_files();
}

impl Failure {
    pub fn notice(self, source: &str) -> Notice {
        match self {
            Failure::Missed(error) => Notice::of_failure(source, error),
            Failure::Refused(diagnostics) => Notice::of_load(source, false, diagnostics),
        }
    }
}

/// A failure comes with the name of what has failed.
async fn edit_and_show(
    store: Store,
    change: &Change,
    staged: &mut Staged,
) -> Result<(), (String, Failure)> {
    let of_site = |failure| ("The changed site".to_owned(), failure);
    let before = store.site.shown.get_untracked();
    let mut parts = edited(store, &before, change);
    let managers = managers_of(store, &parts).await.map_err(of_site)?;
    if let Change::Add(_) = change {
        parts.remove_other_site(&before.layout, &managers);
    }
    if let Change::Add(_) | Change::SetManager(..) = change {
        parts.remove_outdated(&managers);
    }
    let next = Shown::of(store, parts, &managers).await;
    if let Change::Add(_) | Change::SetManager(..) = change {
        try_new_apis(store, &before, &next).await?;
    }
    let losses = losses(&before, &next);
    show(store, next, staged).await.map_err(of_site)?;

    let mut undos = store.site.undos.write();
    match change {
        Change::Undo => drop(undos.pop()),
        Change::Prefer(_) => {}
        _ if !losses.is_empty() => {
            let parts = before.parts.clone();
            undos.push(Undo { losses, parts });
            if undos.len() > UNDOS {
                undos.remove(0);
            }
        }
        // Going back now would also remove the new parts.
        Change::Add(_) => undos.clear(),
        _ => {}
    }
    Ok(())
}

fn edited(store: Store, before: &Shown, change: &Change) -> Parts {
    let mut parts = before.parts.clone();
    if parts.parts.is_empty() {
        parts.settings = store.overview.read_untracked().settings.to_json();
    }
    match change {
        Change::Add(dropped) => parts.add(dropped.clone()),
        Change::Remove(id) => parts.remove(*id),
        Change::SetManager(id, manager) => parts.set_manager(*id, manager.clone()),
        Change::Prefer(id) => parts.prefer(*id, &before.layout),
        Change::DismissRemarks(id) => parts.dismiss_remarks(*id),
        Change::EditSettings(edit) => parts.edit_settings(edit),
        Change::Undo => {
            if let Some(undo) = store.site.undos.read_untracked().last() {
                parts = undo.parts.clone();
            }
        }
    }
    parts
}

/// Names the parts that the change removes, or puts out of use. Empty if there are none.
fn losses(before: &Shown, next: &Shown) -> String {
    let (mut removed, mut replaced) = (Vec::new(), Vec::new());
    let added = || {
        next.parts
            .parts
            .iter()
            .filter(|it| before.parts.get(it.id).is_none())
    };
    let has_new_config = added().any(|part| part.config().is_some());
    for part in &before.parts.parts {
        let has_new_copy = added().any(|new| new.label() == part.label());
        match next.layout.placement(part.id) {
            None if has_new_copy => replaced.push(format!("the previous {}", part.label())),
            None if has_new_config && part.config().is_some() => replaced.push(part.label()),
            None => removed.push(part.label()),
            Some(Placement::ReplacedBy(_)) if before.layout.is_in_use(part.id) => {
                replaced.push(part.label());
            }
            Some(_) => {}
        }
    }
    let mut sentences = Vec::new();
    for (verb, labels) in [("Replaced", replaced), ("Removed", removed)] {
        if !labels.is_empty() {
            sentences.push(format!("{verb} {}.", labels.join(", ")));
        }
    }
    sentences.join(" ")
}

/// An API takes the place of a loaded cluster only once it has listed both nodes and pods.
async fn try_new_apis(store: Store, before: &Shown, next: &Shown) -> Result<(), (String, Failure)> {
    for cluster in &next.layout.clusters {
        let mut old = before.layout.clusters.iter();
        let old = old.find(|old| old.manager == cluster.manager);
        let displaces = old.map_or(store.site.is_served(), |old| old.parts != cluster.parts);
        if displaces && let Some(url) = next.api_of(cluster) {
            let tried = dump::with_progress(store, url.to_owned(), None, try_api(store, url)).await;
            tried.map_err(|error| (url.to_owned(), error.into()))?;
        }
    }
    Ok(())
}

async fn try_api(store: Store, base: &str) -> Result<(), LoadError> {
    for kind in [Kind::Node, Kind::Pod] {
        let url = format!(
            "{}{}?limit=1",
            base.trim_end_matches('/'),
            kind.newest().path()
        );
        let (response, connection) = get(store, &url, API_TIMEOUT).await?;
        if !response.ok() {
            return Err(LoadError::Status(response.status()));
        }
        let list = Dump::open(store.policy, 0);
        dump::read_chunks(store, &list, Chunks::of_response(&response, connection)?).await?;
        let page = store.policy.ask(ask::EndPage { dump: list.id }).await;
        if page.is_none_or(|page| page.version.is_empty()) {
            return Err(LoadError::NotAList);
        }
    }
    Ok(())
}
