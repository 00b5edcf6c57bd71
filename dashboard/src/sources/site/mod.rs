//! The site of the standalone page: a list of named parts, each with its origin and its manager.
//!
//! `parts` and `layout` are plain values and pure functions. Every change goes through `change`,
//! which takes the list that the browser keeps, edits it, shows the result, and saves it.

mod change;
mod documents;
pub mod dropped;
mod host;
mod kept;
mod layout;
mod migration;
mod part;
mod parts;
mod show;
mod staging;
#[cfg(test)]
mod tests;

pub use change::{Change, change, change_settings, follow, forget, refresh};
pub use host::Host;
pub use kept::catch_up;
pub use layout::{Placement, labels};
pub use part::{Contents, Origin, Part, PartId};
pub use show::Shown;

use async_lock::Mutex;
use leptos::prelude::*;
use parts::Parts;
use std::sync::Arc;
use web_sys::Blob;

/// A list of parts that the user can go back to.
#[derive(Clone)]
pub struct Undo {
    /// What the change has removed or replaced, as sentences.
    pub losses: String,
    parts: Parts,
}

/// What one tab holds of the site. In an embedded element, this stays empty.
#[derive(Clone, Copy)]
pub struct OwnSite {
    pub shown: RwSignal<Arc<Shown>>,
    /// The newest is last.
    pub undos: RwSignal<Vec<Undo>>,
    /// The file of each dump in `shown` and `undos`.
    files: StoredValue<Vec<(PartId, Blob)>, LocalStorage>,
    /// The policy has been given another config than the parts', which may have renamed clusters.
    pub has_previewed: RwSignal<bool>,
    pub host: StoredValue<Option<Host>, LocalStorage>,
    /// Held during a change, so that changes happen one at a time.
    turn: StoredValue<Arc<Mutex<()>>>,
}

impl OwnSite {
    pub fn new() -> OwnSite {
        OwnSite {
            shown: RwSignal::default(),
            undos: RwSignal::default(),
            files: StoredValue::new_local(Vec::new()),
            has_previewed: RwSignal::new(false),
            host: StoredValue::new_local(None),
            turn: StoredValue::default(),
        }
    }

    /// Empties the list, because the policy's site has been emptied. The kept site stays.
    pub fn clear(self) {
        self.shown.set(Arc::default());
        self.undos.set(Vec::new());
    }

    /// Whether the page comes from `slotwise serve`. The parts then lie on top of the server's site.
    pub fn is_served(self) -> bool {
        self.host.read_value().as_ref().is_some_and(Host::is_served)
    }

    fn file(self, id: PartId) -> Option<Blob> {
        let files = self.files.read_value();
        let found = files.iter().find(|(part, _)| *part == id);
        found.map(|(_, file)| file.clone())
    }

    fn free_unused_files(self) {
        let (shown, undos) = (self.shown.read_untracked(), self.undos.read_untracked());
        let lists = || undos.iter().map(|undo| &undo.parts).chain([&shown.parts]);
        self.files
            .write_value()
            .retain(|(id, _)| lists().any(|parts| parts.get(*id).is_some()));
    }
}
