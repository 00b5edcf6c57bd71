//! Reads dumps into the policy without loading them, so that a failure changes nothing.

use super::part::{Contents, Origin, Part, PartId};
use crate::policy::Dump;
use crate::sources::{Input, LoadError, dump, input};
use crate::store::Store;
use crate::tasks::now;
use leptos::prelude::*;
use slotwise_api::{Diagnostic, DumpContents, DumpPiece, SnapshotHeader, ask};
use std::mem::discriminant;
use web_sys::Blob;

pub enum Failure {
    /// The input did not arrive completely.
    Missed(LoadError),
    Refused(Vec<Diagnostic>),
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Failure {
        Failure::Missed(error)
    }
}

/// A dump that has been read, in pieces that each become one part.
pub struct Pieces {
    pub snapshot: Option<SnapshotHeader>,
    pub diagnostics: Vec<Diagnostic>,
    pub pieces: Vec<(DumpPiece, Dump)>,
}

pub async fn read(store: Store, input: &Input) -> Result<Pieces, Failure> {
    let dump = dump::read(store, input).await?;
    let staged = store.policy.ask(ask::StageDump { dump: dump.id }).await;
    if !staged.accepted {
        return Err(Failure::Refused(staged.diagnostics));
    }
    let mut pieces = Vec::new();
    loop {
        let into = Dump::reserve(store.policy);
        let request = ask::SplitDump {
            dump: dump.id,
            into: into.id,
        };
        let Some(piece) = store.policy.ask(request).await else {
            break;
        };
        pieces.push((piece, into));
    }
    Ok(Pieces {
        snapshot: staged.snapshot,
        diagnostics: staged.diagnostics,
        pieces,
    })
}

pub fn new_part(name: &str, origin: Origin, contents: Contents) -> Part {
    let id = (js_sys::Math::random() * f64::from(PartId::MAX)) as PartId;
    Part {
        loaded_at: now(),
        ..Part::new(id, name, origin, contents)
    }
}

/// The dumps that the policy holds ready to be loaded. A new part is loaded from here, so a large
/// dump is read only once.
#[derive(Default)]
pub struct Staged(Vec<(PartId, Dump)>);

impl Staged {
    /// Holds a new part's dump, and makes the part's file. `original` is the file that was read.
    pub async fn add(
        &mut self,
        store: Store,
        part: &Part,
        dump: Dump,
        original: &Blob,
    ) -> Result<(), LoadError> {
        let file = if part.contents == Contents::Dump(DumpContents::Database) {
            // A snapshot has no form for workspaces and templates.
            input::copy(original).await?
        } else {
            let request = ask::SaveDump { dump: dump.id };
            store.policy.ask_for_file(request).await
        };
        store.site.files.write_value().push((part.id, file));
        self.0.push((part.id, dump));
        Ok(())
    }

    /// Reads the part's file, unless the part is staged already or has no file.
    pub async fn ensure(&mut self, store: Store, part: &Part) -> Result<(), Failure> {
        let Contents::Dump(contents) = &part.contents else {
            return Ok(());
        };
        if self.0.iter().any(|(id, _)| *id == part.id) {
            return Ok(());
        }
        let input = Input::Blob {
            name: part.label(),
            blob: store.site.file(part.id).ok_or(LoadError::Unreadable)?,
        };
        let mut pieces = read(store, &input).await?.pieces.into_iter();
        let own = pieces.find(|(it, _)| discriminant(&it.contents) == discriminant(contents));
        self.0.push((part.id, own.ok_or(LoadError::Unreadable)?.1));
        Ok(())
    }

    pub fn take(&mut self, id: PartId) -> Option<Dump> {
        let position = self.0.iter().position(|(part, _)| *part == id)?;
        Some(self.0.swap_remove(position).1)
    }
}
