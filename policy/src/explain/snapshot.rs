//! The site as one file that loads as a dump. `docs/api.md` gives the format.

use crate::agents::Fleets;
use crate::cluster::slim::{SNAPSHOT_KIND, SNAPSHOT_VERSION};
use crate::pools::Census;
use crate::replies::SavedFleet;
use serde_json::json;

/// The file in pieces. It holds only what scheduling reads, of the config too.
pub fn snapshot<'a>(census: Census<'a>, saved_at: &str) -> impl Iterator<Item = String> + use<'a> {
    let config = census
        .layout
        .config
        .platform()
        .map(|platform| platform.shareable());
    let about = json!({
        "version": SNAPSHOT_VERSION,
        "savedAt": saved_at,
        "config": config.unwrap_or_default(),
        "settings": census.settings.to_json(),
    });
    let head = format!(r#"{{"kind":"{SNAPSHOT_KIND}","snapshot":{about},"items":["#);
    let items = census
        .clusters()
        .flat_map(|(manager, cluster)| cluster.snapshot_items(manager))
        .chain(fleets(census.fleets));
    let line = |(index, item)| format!("{}\n{item}", if index == 0 { "" } else { "," });
    std::iter::once(head)
        .chain(items.enumerate().map(line))
        .chain(["\n]}\n".to_owned()])
}

pub fn fleets(all: &Fleets) -> impl Iterator<Item = String> {
    all.iter()
        .map(|(_, manager, fleet)| SavedFleet::json(manager, fleet))
}
