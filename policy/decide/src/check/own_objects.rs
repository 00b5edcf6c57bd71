//! The namespaces, quotas, classes and claims that a file applies along with its pods.

use super::reading::Reading;
use slotwise_cluster::records::Records;
use slotwise_cluster::{Kind, records};
use slotwise_document::{Findings, YamlNode};
use slotwise_frontends::input_errors;

/// The objects of all the files, and the objects that their operators create.
pub fn gather<'a>(readings: impl Iterator<Item = &'a mut Reading>) -> Records {
    let mut all = Records::new();
    for reading in readings {
        for entry in &mut reading.entries {
            for object in &entry.submission.workload.objects {
                add(object, &mut all, &mut entry.findings);
            }
        }
        all.absorb(std::mem::take(&mut reading.records), true);
    }
    all
}

pub fn add(object: &YamlNode, records: &mut Records, findings: &mut Findings) {
    let kind = Kind::of(object.get("apiVersion").text(), object.get("kind").text());
    let Some(kind) = kind.filter(|kind| ![Kind::Node, Kind::Pod, Kind::ConfigMap].contains(kind))
    else {
        return;
    };
    match records::read(kind, object.to_json().as_bytes()) {
        Ok(record) => {
            records.put(record);
        }
        Err(cause) => {
            findings.add(input_errors::unreadable_object(kind, object, cause));
            let name = object.at("metadata.name");
            if let Some(table) = records.of_kind_mut(kind) {
                table.mark_unreadable(object.at("metadata.namespace").text(), name.text());
            }
        }
    }
}
