//! The site as one file that `load_cluster` reads back. `docs/api.md` gives the format.

use super::site::Site;
use crate::cluster::slim::{SNAPSHOT_KIND, SNAPSHOT_VERSION};
use crate::document::Node;

impl Site {
    /// The file in pieces. It holds only what scheduling reads, of the config too.
    pub fn snapshot(&self, saved_at: &str) -> impl Iterator<Item = String> {
        let about = Node::map([
            ("version", SNAPSHOT_VERSION.into()),
            ("savedAt", saved_at.into()),
            (
                "config",
                self.shareable_config().unwrap_or_default().as_str().into(),
            ),
            ("settings", self.settings.to_json().as_str().into()),
        ]);
        let head = format!(
            r#"{{"kind":"{SNAPSHOT_KIND}","snapshot":{},"items":["#,
            about.to_json()
        );
        let items = self
            .clusters
            .known()
            .flat_map(|held| held.cluster.snapshot_items(&held.manager));
        let lines = items
            .enumerate()
            .map(|(index, item)| format!("{}\n{item}", if index == 0 { "" } else { "," }));
        std::iter::once(head)
            .chain(lines)
            .chain(["\n]}\n".to_owned()])
    }
}
