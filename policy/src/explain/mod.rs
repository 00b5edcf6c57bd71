//! Answers about a site: the numbers of `pools` and the words of `advice`, put together.

mod agents;
mod attention;
mod diff;
mod drift;
mod findings;
mod node;
mod pool;
mod pools;
mod snapshot;
mod teams;

pub use attention::attention;
pub use diff::diff;
pub use drift::drift;
pub use node::node;
pub use pool::pool;
pub use pools::pools;
pub use snapshot::{fleets, snapshot};
pub use teams::teams;

use crate::advice;
use crate::pools::{SiteSnapshot, waste};
use slotwise_api::Waste;

pub fn waste(site: SiteSnapshot<'_>) -> Vec<Waste> {
    let mut rows = Vec::new();
    for (manager, cluster) in site.clusters() {
        let found = waste::find(site, manager, cluster);
        rows.extend(found.iter().map(|each| advice::waste::row(manager, each)));
    }
    rows
}
