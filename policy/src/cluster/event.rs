//! One event of a Kubernetes watch.

use super::wire::{self, Name, Text};
use super::{Cluster, Kind};
use serde::Deserialize;
use serde_json::value::RawValue;

/// What a watcher needs to know of an event that it has passed on.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum Watched {
    /// A change or a bookmark. Resume from this version.
    Version(String),
    /// The server ended the watch with this status. 410 calls for a new list.
    Failed { code: u16, message: String },
    /// The event or its object cannot be read.
    Unreadable(String),
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    r#type: Text<'a>,
    object: &'a RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Failure {
    code: i64,
    message: Name,
}

impl Cluster {
    pub fn apply(&mut self, event: &[u8]) -> Watched {
        self.try_apply(event).unwrap_or_else(Watched::Unreadable)
    }

    fn try_apply(&mut self, event: &[u8]) -> Result<Watched, String> {
        let event: Event<'_> = serde_json::from_slice(event).map_err(|_| "it needs a `type` and an `object`")?;
        let json = event.object.get().as_bytes();
        if &*event.r#type == "ERROR" {
            let failure: Failure = serde_json::from_slice(json).unwrap_or_default();
            return Ok(Watched::Failed { code: failure.code.try_into().unwrap_or(500), message: failure.message.0 });
        }
        let object: wire::Object<'_> =
            serde_json::from_slice(json).map_err(|_| "a field has the wrong type or value")?;
        let metadata = object.metadata.as_ref().ok_or("its object has no metadata")?;
        let version = Watched::Version(metadata.resource_version.to_string());
        let kind: Result<Kind, _> = object.kind(None).ok_or("its object is not a node, a pod or a namespace");
        match &*event.r#type {
            "BOOKMARK" => {}
            "DELETED" => self.delete(kind?, &metadata.namespace, &metadata.name),
            "ADDED" | "MODIFIED" => self.put(object.reduce(kind?)?),
            _ => return Err("its type is not ADDED, MODIFIED, DELETED, BOOKMARK or ERROR".to_owned()),
        }
        Ok(version)
    }
}
