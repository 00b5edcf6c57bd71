//! Reads configs and dumps without loading them, so that a caller can decide where each belongs.

use crate::{DumpReader, Site};
use serde_json::json;
use slotwise_api::{
    ConfigSummary, DumpContents, DumpPiece, Kind, ObjectCounts, SnapshotHeader, StagedDump,
};
use slotwise_cluster::Cluster;
use slotwise_cluster::agents::Fleet;
use slotwise_cluster::dump::Dump;
use slotwise_cluster::replies::SavedFleet;
use slotwise_document::Code;
use slotwise_document::diagnostic::Files;
use slotwise_frontends::platforms::DEFAULT_MANAGER;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// `settings` is JSON.
pub fn inspect_config(text: &str, settings: &str) -> ConfigSummary {
    let mut site = Site::default();
    let mut diagnostics = site.load_settings(settings);
    let are_settings_valid = diagnostics.is_empty();
    if !text.is_empty() {
        diagnostics.extend(site.load_config(text));
    }
    ConfigSummary {
        accepted: are_settings_valid && site.config() == text,
        diagnostics,
        managers: site.managers().to_vec(),
        agent_managers: site.agent_managers().to_vec(),
        shareable: site.shareable_config().unwrap_or_default(),
    }
}

/// Ends a dump. The dump that is returned has only objects and replies, and names no settings.
pub fn finish(reader: DumpReader) -> (StagedDump, Option<Dump>) {
    let mut dump = match reader.finish() {
        Ok(dump) => dump,
        Err(findings) => {
            let refusal = StagedDump {
                accepted: false,
                diagnostics: Files::NONE.resolve(findings),
                snapshot: None,
            };
            return (refusal, None);
        }
    };
    // Workspaces and templates can only be saved as their whole file, which must hold no pods.
    if !dump.clusters.is_empty() && !std::mem::take(&mut dump.replies.database).is_empty() {
        let message = "This file has both Kubernetes objects and Determined's workspaces or \
            templates. Slotwise reads only the objects.";
        let finding = Code::IgnoredKey.anywhere(message);
        dump.findings
            .add(finding.help("Load each reply of Determined as a file of its own."));
    }
    let staged = StagedDump {
        accepted: true,
        diagnostics: Files::NONE.resolve(std::mem::take(&mut dump.findings)),
        snapshot: dump.snapshot.take().map(|snapshot| SnapshotHeader {
            saved_at: snapshot.saved_at,
            config: snapshot.config,
            settings: snapshot.settings,
        }),
    };
    (staged, Some(dump))
}

/// Moves the first piece out of the dump. The new dump names no manager.
pub fn split_off(dump: &mut Dump) -> Option<(DumpPiece, Dump)> {
    let piece = |manager, contents| DumpPiece { manager, contents };
    if !dump.clusters.is_empty() {
        let (manager, cluster) = dump.clusters.remove(0);
        let contents = DumpContents::Objects(counts(&cluster));
        return Some((piece(manager, contents), of_cluster(cluster)));
    }
    if let Some(fleet) = dump.replies.take_fleet() {
        return Some((piece(None, DumpContents::Agents), of_fleet(&fleet)));
    }
    if !dump.replies.saved.is_empty() {
        let SavedFleet { manager, fleet, .. } = dump.replies.saved.remove(0);
        return Some((piece(manager, DumpContents::Agents), of_fleet(&fleet)));
    }
    if dump.replies.database.is_empty() {
        return None;
    }
    let mut own = Dump::default();
    own.replies.database = std::mem::take(&mut dump.replies.database);
    Some((piece(None, DumpContents::Database), own))
}

pub fn of_cluster(cluster: Cluster) -> Dump {
    let mut dump = Dump::default();
    dump.clusters.push((None, cluster));
    dump
}

fn of_fleet(fleet: &Fleet) -> Dump {
    let mut dump = Dump::default();
    dump.replies.saved.push(SavedFleet::new(None, fleet));
    dump
}

/// A piece as a JSON array of a snapshot's items, which loads as a dump.
pub fn save(piece: &Dump) -> String {
    let clusters = piece.clusters.iter();
    let objects = clusters.flat_map(|(_, cluster)| cluster.snapshot_items(DEFAULT_MANAGER));
    let mut file = String::from("[");
    for item in objects.chain(piece.replies.saved.iter().map(fleet_item)) {
        if file.len() > 1 {
            file += ",\n";
        }
        file += &item;
    }
    file + "]"
}

/// The agents of `det agent list` stay apart, because they give their states to another piece's.
fn fleet_item(saved: &SavedFleet) -> String {
    let mut item = json!(saved);
    if let Some(serde_json::Value::Object(fleet)) = item.get_mut("fleet") {
        fleet.insert("listedAgents".to_owned(), json!(saved.fleet.listed_agents));
    }
    item.to_string()
}

fn counts(cluster: &Cluster) -> ObjectCounts {
    let mut hasher = DefaultHasher::new();
    for node in cluster.nodes() {
        let labels: BTreeSet<(&str, &str)> = node.labels.iter().collect();
        (&node.name, labels, node.capacity.gpus()).hash(&mut hasher);
    }
    let namespaces: BTreeSet<&str> = cluster.pods().map(|pod| pod.namespace.as_str()).collect();
    let kinds = Kind::ALL.into_iter();
    let other_kinds = kinds.filter(|kind| cluster.stores().knows(*kind));
    ObjectCounts {
        nodes: cluster.knows_nodes.then(|| cluster.node_count()),
        pods: cluster.knows_pods.then(|| cluster.pod_count()),
        other_kinds: other_kinds.map(|kind| kind.name().to_owned()).collect(),
        pod_namespaces: namespaces.len(),
        node_hash: hasher.finish() as u32,
    }
}
