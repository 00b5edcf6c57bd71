//! Turns a kept site of version 1 into parts. That version has one snapshot for the whole site.

use super::host::Stored;
use super::part::{Contents, Origin, Part};
use super::parts::Parts;
use super::show::inspect;
use super::staging::{self, Failure, Staged, new_part};
use crate::sources::{Input, LoadError};
use crate::store::{LoadedFile, Store};
use serde::Deserialize;
use slotwise_api::{ConfigSummary, Diagnostic, DumpContents, DumpPiece};
use wasm_bindgen::JsCast;
use web_sys::Blob;

#[derive(Deserialize)]
struct Version1 {
    /// Empty if the config came from a snapshot.
    config: String,
    /// As JSON.
    settings: String,
    origins: Vec<ClusterOrigin>,
    replies: Vec<String>,
    #[serde(default)]
    remarks: Vec<Remarks>,
}

#[derive(Deserialize)]
struct ClusterOrigin {
    /// `None` means the first manager.
    manager: Option<String>,
    file: Option<LoadedFile>,
    api: Option<String>,
}

#[derive(Deserialize)]
struct Remarks {
    source: String,
    diagnostics: Vec<Diagnostic>,
}

pub async fn read(store: Store, stored: &Stored, staged: &mut Staged) -> Result<Parts, Failure> {
    let old: Version1 = serde_json::from_str(&stored.json()).map_err(|_| LoadError::Unreadable)?;
    let blob: Blob = stored.files().get(0).unchecked_into();
    let input = Input::Blob {
        name: "Your site".to_owned(),
        blob: blob.clone(),
    };
    let snapshot = staging::read(store, &input).await?;
    let header = snapshot.snapshot.ok_or(LoadError::Unreadable)?;
    let mut parts: Vec<Part> = config_part(&old, header.config).into_iter().collect();
    let config = parts.first().and_then(Part::config).unwrap_or_default();
    let config = inspect(store, config, &old.settings).await;

    let is_cluster = |piece: &DumpPiece| matches!(piece.contents, DumpContents::Objects(_));
    let clusters = snapshot.pieces.iter().filter(|(it, _)| is_cluster(it));
    let is_only_cluster = clusters.count() == 1;
    for (piece, dump) in snapshot.pieces {
        let origin = origin_of(&old, &piece, &config);
        if origin.is_some_and(|origin| origin.api.is_some()) && is_cluster(&piece) {
            continue;
        }
        // The snapshot gives a name even to a cluster that was loaded without a manager.
        let is_unnamed =
            is_only_cluster && is_cluster(&piece) && origin.is_some_and(|it| it.manager.is_none());
        let mut part = dump_part(origin.and_then(|it| it.file.as_ref()), piece.contents);
        if !is_unnamed {
            part.manager = piece.manager;
        }
        staged.add(store, &part, dump, &blob).await?;
        parts.push(part);
    }
    for origin in &old.origins {
        if let Some(url) = &origin.api {
            let mut part = new_part(url, Origin::Url, Contents::Api(url.clone()));
            part.manager = (origin.manager.clone()).or(config.managers.first().cloned());
            parts.push(part);
        }
    }
    for reply in &old.replies {
        let name = "The saved reply of Determined";
        let input = Input::text(name.to_owned(), reply)?;
        for (piece, dump) in staging::read(store, &input).await?.pieces {
            let part = new_part(name, Origin::File, Contents::Dump(piece.contents));
            staged
                .add(store, &part, dump, &input.blob(store).await?)
                .await?;
            parts.push(part);
        }
    }
    for remarks in old.remarks {
        let position = parts
            .iter()
            .position(|it| it.name.contains(&remarks.source));
        if let Some(part) = parts.get_mut(position.unwrap_or(0)) {
            part.remarks.extend(remarks.diagnostics);
        }
    }
    Ok(Parts {
        parts,
        settings: old.settings,
        prefers_snapshot_config: false,
    })
}

/// Version 1 does not have the name of the config's file.
fn config_part(old: &Version1, text: String) -> Option<Part> {
    if !old.config.is_empty() {
        let contents = Contents::Config(old.config.clone());
        return Some(new_part("The saved config", Origin::File, contents));
    }
    if text.is_empty() {
        return None;
    }
    let mut files = old.origins.iter().filter_map(|origin| origin.file.as_ref());
    let name = files.find(|file| file.is_snapshot).map(|file| &*file.name);
    let settings = old.settings.clone();
    let contents = Contents::SnapshotConfig { text, settings };
    Some(new_part(
        name.unwrap_or("The snapshot"),
        Origin::Snapshot,
        contents,
    ))
}

fn origin_of<'a>(
    old: &'a Version1,
    piece: &DumpPiece,
    config: &ConfigSummary,
) -> Option<&'a ClusterOrigin> {
    let first = config.managers.first().map_or("default", String::as_str);
    let manager = piece.manager.as_ref().or(config.agent_managers.first());
    let manager = manager.map_or(first, String::as_str);
    let mut origins = old.origins.iter();
    origins.find(|origin| origin.manager.as_deref().unwrap_or(first) == manager)
}

fn dump_part(file: Option<&LoadedFile>, contents: DumpContents) -> Part {
    let mut part = new_part("The saved cluster", Origin::File, Contents::Dump(contents));
    if let Some(file) = file {
        (part.name, part.saved_at) = (file.name.clone(), file.saved_at);
        part.loaded_at = file.loaded_at;
        if file.is_snapshot {
            part.origin = Origin::Snapshot;
        }
    }
    part
}
