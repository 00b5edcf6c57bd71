//! Turns each pod field that could stop a start, and that Slotwise does not model, into an assumption.
//!
//! This step is Slotwise's own. It keeps a `fits` verdict from silently ignoring a field.
//! `unmodelled_fields.table` says how each field is treated.

use super::{Admission, pod_security};
use crate::admission::SCHEMA;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use foldhash::HashMap;
use slotwise_document::words::quote;
use slotwise_document::{Entry, YamlNode, words};
use slotwise_engine::scheduling::PodInfo;
use std::sync::LazyLock;

const TABLE: &str = include_str!("unmodelled_fields.table");

#[derive(Clone, Copy, Debug, PartialEq)]
enum Treatment {
    /// Slotwise's rules read the field. The fields inside it have their own treatments.
    Modelled,
    /// Neither the field nor any field inside it gives an assumption.
    Skipped,
    Assumed,
}

/// The treatment of each field, by section name and field name.
type Treatments = HashMap<(&'static str, &'static str), Treatment>;

static TREATMENTS: LazyLock<Treatments> = LazyLock::new(|| parse(TABLE).0);

/// Returns the treatments, and the words that are mistakes: unknown treatments and repeated fields.
fn parse(table: &'static str) -> (Treatments, Vec<&'static str>) {
    let mut treatments = Treatments::default();
    let mut mistakes = Vec::new();
    let mut section = "";
    for line in table.lines() {
        if !line.starts_with(' ') {
            if !line.is_empty() && !line.starts_with('#') {
                section = line;
            }
            continue;
        }
        let mut words = line.split_whitespace();
        let treatment = match words.next().unwrap_or_default() {
            "modelled" => Treatment::Modelled,
            "harmless" | "refused" | "unseen" => Treatment::Skipped,
            "assumed" => Treatment::Assumed,
            unknown => {
                mistakes.push(unknown);
                continue;
            }
        };
        for field in words {
            if treatments.insert((section, field), treatment).is_some() {
                mistakes.push(field);
            }
        }
    }
    (treatments, mistakes)
}

pub fn validate(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    visit(template.spec(), "PodSpec", admission);
    if template.uses_default_filters {
        admission
            .assumptions
            .retain(|each| each.code != "scheduler");
    }
    for claim in &template.claim_templates {
        visit(claim.get("spec"), "PersistentVolumeClaimSpec", admission);
    }
}

fn visit(node: &YamlNode, section: &'static str, admission: &mut Admission<'_>) {
    for item in node.items() {
        visit(item, section, admission);
    }
    for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
        let Some(field) = SCHEMA
            .section(section)
            .and_then(|section| section.field(&entry.key))
        else {
            continue;
        };
        match TREATMENTS.get(&(section, field.name)) {
            Some(Treatment::Modelled) => visit(&entry.value, section_name(field.kind), admission),
            Some(Treatment::Skipped) => {}
            Some(Treatment::Assumed) | None => {
                let found = assumption(section, entry)
                    .map(|each| each.at(entry.key_span.or(entry.value.span)));
                admission.assumptions.extend(found);
            }
        }
    }
}

/// Returns the name of a field's type, or of its items' type if the field is a list.
fn section_name(kind: &str) -> &str {
    kind.trim_matches(['[', ']'])
}

/// Returns the assumption for a field, or `None` if the field's value cannot stop a start.
fn assumption(section: &str, Entry { key, value, .. }: &Entry) -> Option<Assumption> {
    let about_node = |condition: String| {
        let assumption = Assumption::new("node-setup", Impact::MayNotStart, condition);
        assumption.help("Slotwise cannot see how a node is configured. Ask an admin.")
    };
    let about_storage = |condition: String| {
        let assumption = Assumption::new("volume-source", Impact::MayNotStart, condition);
        assumption
            .help("Slotwise checks only how PersistentVolumeClaims bind. Ask an admin about this storage.")
    };
    Some(match (key.as_str(), value.text()) {
        ("schedulerName", "" | "default-scheduler") => return None,
        ("schedulerName", name) => {
            let condition = format!(
                "scheduler {} places pods as the default scheduler does",
                quote(name)
            );
            Assumption::new("scheduler", Impact::MayChangeEitherWay, condition)
                .help("Slotwise applies the default scheduler's filters.")
        }
        ("schedulingGates", _) if value.items().is_empty() => return None,
        ("schedulingGates", _) => Assumption::new(
            "scheduling-gates",
            Impact::MayNotStart,
            "a controller removes the pod's `schedulingGates`",
        )
        .help("Delete any scheduling gate that no controller will remove."),
        ("schedulingGroup" | "workloadRef", _) => {
            let name = value.get("podGroupName").non_empty();
            let condition = format!(
                "pod group {} exists, and its scheduling policy does not hold the pods back",
                quote(name.unwrap_or(value.get("podGroup").text()))
            );
            Assumption::new("scheduler", Impact::MayNotStart, condition).help(
                "Slotwise places pods one by one. Pod groups act only where the feature gate GenericWorkload is on.",
            )
        }
        ("source", _) => Assumption::new(
            "device-feature",
            Impact::OutcomeUnknown,
            "a driver allocates the claim that `source` names",
        )
        .help("Slotwise does not model the device claims of Kubernetes 1.30."),
        ("hostUsers", _) if value.is_true() => return None,
        ("hostUsers", _) => about_node("the pod's node supports user namespaces".to_owned()),
        ("setHostnameAsFQDN", _) if value.is_false() => return None,
        ("setHostnameAsFQDN", _) => {
            about_node("the pod's fully qualified host name has at most 64 characters".to_owned())
        }
        ("supplementalGroupsPolicy", "Merge")
        | ("mountPropagation", "None")
        | ("recursiveReadOnly", "Disabled" | "IfPossible") => return None,
        ("appArmorProfile" | "seccompProfile", _) => {
            let profile = value.get("localhostProfile").non_empty()?;
            about_node(format!("the pod's node has the profile {}", quote(profile)))
        }
        ("sysctls", _) => {
            let names = value.items().iter().map(|sysctl| sysctl.get("name").text());
            let names: Vec<&str> = names
                .filter(|name| !pod_security::is_safe_sysctl(name))
                .collect();
            if names.is_empty() {
                return None;
            }
            about_node(format!(
                "the pod's node allows the unsafe sysctl {}",
                words::list(&names, "and")
            ))
        }
        ("hostPath", _) => {
            let path_type = value.get("type").text();
            if path_type.is_empty() || path_type.ends_with("OrCreate") {
                return None;
            }
            about_node(format!(
                "the pod's node has the path {}",
                quote(value.get("path").text())
            ))
        }
        ("csi", _) => about_node(format!(
            "the pod's node runs the CSI driver {}",
            quote(value.get("driver").text())
        )),
        ("dataSource" | "dataSourceRef", _) => about_storage(format!(
            "the pod's volume can be filled from data source {}",
            quote(value.get("name").text())
        )),
        ("volumeAttributesClassName", name) => about_storage(format!(
            "VolumeAttributesClass {} exists, and any ResourceQuota for the class has room",
            quote(name)
        )),
        _ if section == "Volume" => about_storage(format!(
            "the pod's node can mount the {} volume",
            quote(key)
        )),
        _ => about_node(format!(
            "the cluster and the pod's node support {}",
            quote(key)
        )),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields_below(section: &'static str, found: &mut Vec<(&'static str, &'static str)>) {
        for field in SCHEMA
            .section(section)
            .iter()
            .flat_map(|section| &section.fields)
        {
            found.push((section, field.name));
            if TREATMENTS.get(&(section, field.name)) == Some(&Treatment::Modelled) {
                fields_below(section_name(field.kind), found);
            }
        }
    }

    #[test]
    fn the_table_has_no_unknown_treatment_and_no_repeated_field() {
        assert_eq!(parse(TABLE).1, Vec::<&str>::new());
    }

    #[test]
    fn an_unknown_treatment_and_a_repeated_field_are_found() {
        let table = "PodOS\n  modeled name\n  harmless name\n  assumed name";
        assert_eq!(parse(table).1, ["modeled", "name"]);
    }

    #[test]
    fn the_table_has_every_field_of_a_pod_spec_and_no_other() {
        let mut fields = Vec::new();
        fields_below("PodSpec", &mut fields);
        let unlisted: Vec<_> = fields
            .iter()
            .filter(|field| !TREATMENTS.contains_key(field))
            .collect();
        let stale: Vec<_> = TREATMENTS
            .keys()
            .filter(|field| !fields.contains(field))
            .collect();
        assert_eq!((unlisted, stale), (Vec::new(), Vec::new()));
    }
}
