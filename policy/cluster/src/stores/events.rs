//! Warning Events.

use super::{NameAndNamespace, Validate};

api_structs! {
    struct Event {
        "metadata" metadata: NameAndNamespace,
    }
}

impl Validate for Event {}
