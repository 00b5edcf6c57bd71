//! Writes the site as one file that loads as a dump. `docs/api.md` gives the format.

use serde_json::json;
use slotwise_cluster::agents::Fleets;
use slotwise_cluster::export::{SNAPSHOT_KIND, SNAPSHOT_VERSION};
use slotwise_cluster::replies::SavedFleet;
use slotwise_decide::pools::SiteSnapshot;

/// The file in pieces, with one item in each piece, so that the whole file is never in memory.
/// The config and the objects hold only what scheduling reads.
pub fn snapshot<'a>(
    site: SiteSnapshot<'a>,
    saved_at: &str,
) -> impl Iterator<Item = String> + use<'a> {
    let without_items = json!({
        "kind": SNAPSHOT_KIND,
        "snapshot": {
            "version": SNAPSHOT_VERSION,
            "savedAt": saved_at,
            "config": site.pool_set.config.shareable(),
            "settings": site.settings.to_json(),
        },
        "items": [],
    });
    // `items` is the last field, so the items go just before the final `]}`.
    let mut opening = without_items.to_string();
    let closing = opening.split_off(opening.len() - "]}".len());

    let items = site
        .clusters()
        .flat_map(|(manager, cluster)| cluster.snapshot_items(manager))
        .chain(fleets(site.fleets));
    let lines = items.enumerate().map(|(index, item)| {
        let separator = if index == 0 { "" } else { "," };
        format!("{separator}\n{item}")
    });
    std::iter::once(opening)
        .chain(lines)
        .chain([format!("\n{closing}\n")])
}

/// Each manager's agents, as one item of a snapshot.
fn fleets(all: &Fleets) -> impl Iterator<Item = String> {
    saved_fleets(all).map(|fleet| serde_json::to_string(&fleet).unwrap_or_default())
}

/// Every manager's agents, as a JSON array that loads as a dump.
pub fn fleets_json(all: &Fleets) -> String {
    let fleets: Vec<SavedFleet> = saved_fleets(all).collect();
    serde_json::to_string(&fleets).unwrap_or_default()
}

fn saved_fleets(all: &Fleets) -> impl Iterator<Item = SavedFleet> {
    all.iter()
        .map(|(_, manager, fleet)| SavedFleet::new(manager, fleet))
}
