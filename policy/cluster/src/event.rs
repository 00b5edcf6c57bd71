//! Applies the events of a Kubernetes watch to a cluster.

use crate::api_json::Text;
use crate::object_header::ObjectHeader;
use crate::{Cluster, Kind, Object, api_json, unreadable};
use slotwise_api::EventOutcome;
use slotwise_json::{Error, Raw, json_structs, read};

json_structs! {
    /// Nearly every event is about a pod or a node, and is read in one pass.
    struct CommonEvent<'a> {
        "type" action: Text<'a>,
        "object" object: api_json::Object<'a>,
    }

    struct Event<'a> {
        "type" action: Text<'a>,
        "object" object: Raw<'a>,
    }

    struct Failure {
        "code" code: i64,
        "message" message: String,
    }
}

const UNKNOWN_TYPE: Error =
    Error::Refused("the event's `type` is not ADDED, MODIFIED, DELETED, BOOKMARK or ERROR");

impl Cluster {
    pub fn apply(&mut self, event: &[u8]) -> EventOutcome {
        self.try_apply(event)
            .unwrap_or_else(|cause| EventOutcome::Unreadable(cause.to_string()))
    }

    fn try_apply(&mut self, event: &[u8]) -> Result<EventOutcome, Error> {
        if let Ok(CommonEvent { action, object }) = read(event)
            && let Some(kind @ (Kind::Node | Kind::Pod)) = object.kind(None)
        {
            let metadata = &object.metadata;
            let version = EventOutcome::Version(metadata.resource_version.to_string());
            match &*action {
                "BOOKMARK" => {}
                "DELETED" => self.delete(kind, &metadata.namespace, &metadata.name),
                "ADDED" | "MODIFIED" => match object.reduce(kind, event) {
                    Ok(object) => self.put(object),
                    Err(_) => return self.apply_other(read(event)?),
                },
                _ => return Err(UNKNOWN_TYPE),
            }
            return Ok(version);
        }
        self.apply_other(read(event)?)
    }

    fn apply_other(&mut self, Event { action, object }: Event<'_>) -> Result<EventOutcome, Error> {
        if action == "ERROR" {
            let Failure { code, message } = object.read()?;
            let code = code.try_into().unwrap_or(500);
            return Ok(EventOutcome::Failed { code, message });
        }
        let header: ObjectHeader = object.read()?;
        let (namespace, name) = (&header.metadata.namespace, &header.metadata.name);
        let kind = header.kind(None).ok_or(Error::Refused(
            "Slotwise does not read the kind of the event's object",
        ));
        match &*action {
            "BOOKMARK" => {}
            "DELETED" => self.delete(kind?, namespace, name),
            "ADDED" | "MODIFIED" => match Object::read(kind?, object.0.as_bytes()) {
                Ok(object) => self.put(object),
                Err(cause) => {
                    let node_name = unreadable::occupied_node(kind?, object.0.as_bytes());
                    self.put_unreadable(kind?, namespace, name, &node_name);
                    return Err(cause);
                }
            },
            _ => return Err(UNKNOWN_TYPE),
        }
        Ok(EventOutcome::Version(header.metadata.resource_version))
    }
}
