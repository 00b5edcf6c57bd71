//! The number of cards in the annotation with which HAMi registers a node's NVIDIA GPUs.
//!
//! Follows Project-HAMi/HAMi, `DecodeNodeDevices` and `UnMarshalNodeDevices` in `pkg/device/devices.go`.

use crate::api_json::Text;
use slotwise_json::{Raw, json_structs};

pub const REGISTER_ANNOTATION: &str = "hami.io/node-nvidia-register";

json_structs! {
    struct Annotations<'a> {
        "hami.io/node-nvidia-register" register: Text<'a>,
        "4pd.io/node-nvidia-register" old_register: Text<'a>,
    }
}

/// `None` if the node's annotations list no cards in a known format.
pub fn cards(annotations: Raw<'_>) -> Option<u16> {
    let found: Annotations<'_> = annotations.read().ok()?;
    let list = if found.register.is_empty() {
        found.old_register
    } else {
        found.register
    };
    let count = if list.trim_start().starts_with('[') {
        let cards: Vec<Raw<'_>> = slotwise_json::read(list.as_bytes()).ok()?;
        cards.len()
    } else {
        list.split(':').filter(|card| card.contains(',')).count()
    };
    u16::try_from(count).ok().filter(|count| *count > 0)
}

/// A value for the annotation that gives the number of cards, and nothing about them.
pub fn register(cards: u16) -> String {
    format!("[{}]", vec!["{}"; usize::from(cards)].join(","))
}
