//! The site as one file that loads as a dump. `docs/api.md` gives the format.

use serde_json::json;
use slotwise_cluster::agents::Fleets;
use slotwise_cluster::replies::SavedFleet;
use slotwise_cluster::slim::{SNAPSHOT_KIND, SNAPSHOT_VERSION};
use slotwise_decide::pools::SiteSnapshot;

/// The file in pieces. It holds only what scheduling reads, of the config too.
pub fn snapshot<'a>(
    site: SiteSnapshot<'a>,
    saved_at: &str,
) -> impl Iterator<Item = String> + use<'a> {
    let about = json!({
        "version": SNAPSHOT_VERSION,
        "savedAt": saved_at,
        "config": site.pool_set.config.shareable(),
        "settings": site.settings.to_json(),
    });
    let head = format!(r#"{{"kind":"{SNAPSHOT_KIND}","snapshot":{about},"items":["#);
    let items = site
        .clusters()
        .flat_map(|(manager, cluster)| cluster.snapshot_items(manager))
        .chain(fleets(site.fleets));
    let line = |(index, item)| format!("{}\n{item}", if index == 0 { "" } else { "," });
    std::iter::once(head)
        .chain(items.enumerate().map(line))
        .chain(["\n]}\n".to_owned()])
}

pub fn fleets(all: &Fleets) -> impl Iterator<Item = String> {
    all.iter()
        .map(|(_, manager, fleet)| SavedFleet::json(manager, fleet))
}
