//! One event of a Kubernetes watch.

use super::Cluster;
use super::wire::{self, Text};
use slotwise_api::Watched;
use slotwise_json::{Error, read, targets};

targets! {
    struct Event<'a> {
        "type" action: Text<'a>,
        "object" object: wire::Object<'a>,
    }

    struct ErrorEvent<'a> {
        "type" action: Text<'a>,
        "object" object: Failure,
    }

    struct Failure {
        "code" code: i64,
        "message" message: String,
    }
}

impl Cluster {
    pub fn apply(&mut self, event: &[u8]) -> Watched {
        self.try_apply(event)
            .unwrap_or_else(|cause| Watched::Unreadable(cause.to_string()))
    }

    fn try_apply(&mut self, event: &[u8]) -> Result<Watched, Error> {
        // A Status has a `status` too, but a string, so it may not read as an object.
        let parsed = read::<Event<'_>>(event);
        let is_change = matches!(&parsed, Ok(event) if event.action != "ERROR");
        if !is_change
            && let Ok(ErrorEvent { action, object }) = read(event)
            && action == "ERROR"
        {
            return Ok(Watched::Failed {
                code: object.code.try_into().unwrap_or(500),
                message: object.message,
            });
        }
        let Event { action, object } = parsed?;
        let metadata = &object.metadata;
        let version = Watched::Version(metadata.resource_version.to_string());
        let kind = object.kind(None).ok_or(Error::Refused(
            "its object is not a node, a pod or a namespace",
        ));
        match &*action {
            "BOOKMARK" => {}
            "DELETED" => self.delete(kind?, &metadata.namespace, &metadata.name),
            "ADDED" | "MODIFIED" => self.put(object.reduce(kind?)?),
            _ => {
                return Err(Error::Refused(
                    "its type is not ADDED, MODIFIED, DELETED, BOOKMARK or ERROR",
                ));
            }
        }
        Ok(version)
    }
}
