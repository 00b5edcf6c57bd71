//! The namespaces, quotas, classes and claims that a file applies along with its pods.

use super::reading::Reading;
use slotwise_cluster::stores::ObjectStores;
use slotwise_cluster::{Kind, stores};
use slotwise_document::{Findings, YamlNode};
use slotwise_frontends::admission::plugins::devices;
use slotwise_frontends::input_errors;

/// The objects of all the files, and the objects that their operators create.
pub fn gather<'a>(readings: impl Iterator<Item = &'a mut Reading>) -> ObjectStores {
    let mut all = ObjectStores::new();
    for reading in readings {
        for entry in &mut reading.entries {
            for object in &entry.submission.workload.objects {
                add(object, &mut all, &mut entry.findings);
            }
        }
        all.absorb(std::mem::take(&mut reading.stores), true);
    }
    all
}

/// Adds what a controller creates for a custom resource that has no pods of its own.
pub fn add_generated(object: &YamlNode, stores: &mut ObjectStores) {
    if let Some(template) = devices::template_of_compute_domain(object) {
        stores.put(Box::new(template));
    }
}

pub fn add(object: &YamlNode, stores: &mut ObjectStores, findings: &mut Findings) {
    let kind = Kind::of(object.get("apiVersion").text(), object.get("kind").text());
    let unread = [Kind::Node, Kind::Pod, Kind::ConfigMap];
    let Some(kind) = kind.filter(|kind| !unread.contains(kind) && kind.affects_scheduling()) else {
        return;
    };
    match stores::read(kind, object.to_json().as_bytes()) {
        Ok(record) => {
            stores.put(record);
        }
        Err(cause) => {
            findings.add(input_errors::unreadable_object(kind, object, cause));
            let name = object.at("metadata.name");
            if let Some(table) = stores.of_kind_mut(kind) {
                table.mark_unreadable(object.at("metadata.namespace").text(), name.text());
            }
        }
    }
}
