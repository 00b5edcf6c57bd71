//! The answers about a whole site. Each view joins the numbers of `decide` to the sentences of `report`.

mod agents;
mod attention;
mod availability;
mod diff;
mod drift;
mod namespaces;
mod node;
mod pending;
mod pool;
mod pools;
mod queues;
mod snapshot;
mod summary;
mod teams;
mod why;

pub use attention::attention;
pub use availability::availability;
pub use diff::diff;
pub use drift::drift;
pub use namespaces::namespaces;
pub use node::node;
pub use pending::pending;
pub use pool::pool;
pub use pools::pools;
pub use queues::queues;
pub use snapshot::{fleets_json, snapshot};
pub use summary::{explain_gpus, summary};
pub use teams::teams;
pub use why::why;

use slotwise_api::Waste;
use slotwise_decide::pools::{SiteSnapshot, waste};
use slotwise_decide::site_notes;
use slotwise_document::Findings;
use slotwise_report as report;

pub fn waste(site: SiteSnapshot<'_>) -> Vec<Waste> {
    let mut rows = Vec::new();
    for (manager, cluster) in site.clusters() {
        for wasted in waste::find(site, manager, cluster) {
            let mut detail = report::site::waste::detail(&wasted.detail());
            if let Some(state) = wasted.plugin.as_ref().filter(|it| it.is_fault()) {
                detail += &format!(" {}", report::site::device_plugin::describe(state));
            }
            rows.push(Waste {
                code: report::site::waste::code(wasted.kind()).to_owned(),
                manager: manager.to_owned(),
                node: wasted.node.name.clone(),
                devices: wasted.devices,
                idle: wasted.idle,
                detail,
            });
        }
    }
    rows
}

fn add_site_findings(site: SiteSnapshot<'_>, findings: &mut Findings) {
    for note in site_notes::all(site) {
        findings.add(report::site::notes::finding(&note));
    }
}
