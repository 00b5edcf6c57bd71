//! Green is earned: a field that is neither modelled nor harmless becomes an assumption. `accounting.table` says which is which.

use super::{Admission, pod_security};
use crate::admission::SCHEMA;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use foldhash::HashMap;
use slotwise_document::words::quote;
use slotwise_document::{Entry, YamlNode, words};
use slotwise_engine::scheduling::PodInfo;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    Modelled,
    /// It gives no assumption of its own, and nor does any field below it.
    Settled,
    Assumed,
}

/// By section and field.
static STANDINGS: LazyLock<HashMap<(&str, &str), Standing>> = LazyLock::new(|| {
    let mut standings = HashMap::default();
    let mut section = "";
    for line in include_str!("accounting.table")
        .lines()
        .filter(|line| !line.starts_with('#'))
    {
        let mut words = line.split_whitespace();
        let standing = match words.next() {
            Some("modelled") => Standing::Modelled,
            Some("harmless" | "refused" | "unseen") => Standing::Settled,
            Some("assumed") => Standing::Assumed,
            header => {
                section = header.unwrap_or_default();
                continue;
            }
        };
        standings.extend(words.map(|field| ((section, field), standing)));
    }
    standings
});

pub fn check(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    visit(template.spec(), "PodSpec", admission);
    if template.scheduler_is_stock {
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
        match STANDINGS.get(&(section, field.name)) {
            Some(Standing::Modelled) => visit(&entry.value, section_name(field.kind), admission),
            Some(Standing::Settled) => {}
            Some(Standing::Assumed) | None => {
                let found = assumption(section, entry)
                    .map(|each| each.at(entry.key_span.or(entry.value.span)));
                admission.assumptions.extend(found);
            }
        }
    }
}

/// The type of a field, or of a list's items.
fn section_name(kind: &str) -> &str {
    kind.trim_matches(['[', ']'])
}

/// `None` for a value that cannot stop a start.
fn assumption(section: &str, Entry { key, value, .. }: &Entry) -> Option<Assumption> {
    let of_nodes = |condition: String| {
        let assumption = Assumption::new("node-setup", Impact::MayNotStart, condition);
        assumption.help("No object shows how a node is set up. Ask an admin.")
    };
    let of_storage = |condition: String| {
        let assumption = Assumption::new("volume-source", Impact::MayNotStart, condition);
        assumption
            .help("Slotwise follows only the volumes of claims, and not what they are filled from.")
    };
    Some(match (key.as_str(), value.text()) {
        ("schedulerName", "" | "default-scheduler") => return None,
        ("schedulerName", name) => {
            let condition = format!("{} schedules as the default scheduler does", quote(name));
            Assumption::new("scheduler", Impact::MayChangeEitherWay, condition)
                .help("Slotwise applies the default scheduler's filters.")
        }
        ("schedulingGates", _) if value.items().is_empty() => return None,
        ("schedulingGates", _) => Assumption::new(
            "scheduling-gates",
            Impact::MayNotStart,
            "a controller lifts its scheduling gates",
        )
        .help("Remove a gate that nothing will lift."),
        ("hostUsers", _) if value.is_true() => return None,
        ("hostUsers", _) => of_nodes("its node supports user namespaces".to_owned()),
        ("setHostnameAsFQDN", _) if value.is_false() => return None,
        ("setHostnameAsFQDN", _) => {
            of_nodes("its full host name has at most 64 characters".to_owned())
        }
        ("supplementalGroupsPolicy", "Merge")
        | ("mountPropagation", "None")
        | ("recursiveReadOnly", "Disabled" | "IfPossible") => return None,
        ("appArmorProfile" | "seccompProfile", _) => {
            let profile = value.get("localhostProfile").non_empty()?;
            of_nodes(format!("its node has the profile {}", quote(profile)))
        }
        ("sysctls", _) => {
            let names = value.items().iter().map(|sysctl| sysctl.get("name").text());
            let names: Vec<&str> = names
                .filter(|name| !pod_security::is_safe_sysctl(name))
                .collect();
            names.first()?;
            of_nodes(format!(
                "its node allows the unsafe {}",
                words::list(&names, "and")
            ))
        }
        ("hostPath", _) => {
            value
                .get("type")
                .non_empty()
                .filter(|kind| !kind.ends_with("OrCreate"))?;
            of_nodes(format!("its node has {}", quote(value.get("path").text())))
        }
        ("csi", _) => of_nodes(format!(
            "its node runs the driver {}",
            quote(value.get("driver").text())
        )),
        ("dataSource" | "dataSourceRef", _) => of_storage(format!(
            "its volume can be filled from {}",
            quote(value.get("name").text())
        )),
        ("volumeAttributesClassName", name) => of_storage(format!(
            "the attributes class {} exists, and any quota for it has room",
            quote(name)
        )),
        _ if section == "Volume" => {
            of_storage(format!("its node can mount its {} volume", quote(key)))
        }
        _ => of_nodes(format!(
            "the cluster and its node support its {}",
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
            if STANDINGS.get(&(section, field.name)) == Some(&Standing::Modelled) {
                fields_below(section_name(field.kind), found);
            }
        }
    }

    #[test]
    fn the_table_has_every_field_of_a_pod_spec_and_no_other() {
        let mut fields = Vec::new();
        fields_below("PodSpec", &mut fields);
        let unlisted: Vec<_> = fields
            .iter()
            .filter(|field| !STANDINGS.contains_key(field))
            .collect();
        let stale: Vec<_> = STANDINGS
            .keys()
            .filter(|field| !fields.contains(field))
            .collect();
        assert_eq!((unlisted, stale), (Vec::new(), Vec::new()));
    }
}
