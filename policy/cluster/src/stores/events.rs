//! Warning Events. Their text stays with the user who read them: see [`PrivateMessage`].

use super::{NameAndNamespace, Validate};
use crate::pod_fault::{PrivateMessage, ReasonCode};

api_structs! {
    struct Event {
        "metadata" metadata: NameAndNamespace,
        "type" kind: String,
        "reason" reason: ReasonCode,
        "involvedObject" about: InvolvedObject,
        "lastTimestamp" last_seen: String,
        "eventTime" first_seen: String,
        "series" series: EventSeries,
        #[serde(skip)]
        "message" message: PrivateMessage,
    }

    struct InvolvedObject {
        "kind" kind: String,
        "name" name: String,
    }

    struct EventSeries {
        "lastObservedTime" last_seen: String,
    }
}

impl Validate for Event {}

impl Event {
    pub fn is_warning(&self) -> bool {
        self.kind == "Warning"
    }

    /// When the Event last happened. The times are in UTC, so they sort as text.
    pub fn time(&self) -> &str {
        let latest = self.series.last_seen.as_str().max(self.last_seen.as_str());
        latest.max(self.first_seen.as_str())
    }
}
