//! The Kubernetes kinds that create pods. Each kind has one adapter, which turns an object into a
//! `Workload` and knows nothing about nodes.
//!
//! To add a kind, write a file with a `pub const ADAPTER`, and add the file's name to `adapters!` below.
//! `tf_job.rs` is a short adapter to copy.

mod common;
pub mod foreign;
pub mod helm_hook;
pub mod stored;

use crate::admission;
use crate::admission::features::Owner;
use crate::assumption::{Assumption, Impact};
use crate::kueue::{KueueSettings, assume_multikueue};
use crate::neighbours::Neighbours;
use crate::submission::Workload;
use slotwise_document::conform::{Reader, Unknown, missing, one_of};
use slotwise_document::schema::Schema;
use slotwise_document::{Change, Code, Findings, Mistake, Span, YamlNode, placeholders};
use std::sync::LazyLock;

/// Declares each module, and lists its `ADAPTER` in `ADAPTERS`. A module with several kinds names their adapters.
macro_rules! adapters {
    ($($module:ident,)* ; $($family:ident: [$($adapter:ident),*],)*) => {
        $(mod $module;)*
        $(mod $family;)*
        pub static ADAPTERS: &[Adapter] = &[$($module::ADAPTER,)* $($($family::$adapter,)*)*];
    };
}

// If two adapters have the same `kind`, an object without an `apiVersion` gets the earlier adapter.
adapters! {
    pod,
    job,
    cron_job,
    deployment,
    replica_set,
    stateful_set,
    daemon_set,
    pytorch_job,
    tf_job,
    mpi_job,
    train_job,
    job_set,
    leader_worker_set,
    volcano_job,
    ray_cluster,
    ray_job,
    ray_service,
    notebook,
    inference_service,
    knative_service,
    nim_service,
    ;
    argo: [WORKFLOW, WORKFLOW_TEMPLATE, CRON_WORKFLOW],
    spark: [APPLICATION, SCHEDULED_APPLICATION],
}

/// The fields of every kind that has an adapter.
pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::new(&field_tables()));

fn field_tables() -> Vec<&'static str> {
    let mut tables = vec![admission::FIELDS, common::FIELDS];
    tables.extend(ADAPTERS.iter().map(|adapter| adapter.fields));
    tables
}

/// The `fields` of a kind whose sections are already in the generated `admission/fields.table`.
const BUILT_IN: &str = "";

const MAX_POD_SETS: usize = 100;

pub struct Adapter {
    pub kind: &'static str,
    /// The versions must all be in one API group. The newest version comes first.
    pub api_versions: &'static [&'static str],
    /// The section of the field table that describes the whole object.
    pub section: &'static str,
    /// The kind's own field table, in the format of `slotwise_document::schema`. The table can use
    /// Kubernetes' types, such as `PodTemplateSpec`, and the sections of `common/fields.table`.
    /// Section names must be unique across all adapters. Give the type `any` to a field that
    /// changes no pod.
    fields: &'static str,
    /// Builds the pods that the kind's controller would create. The object has already been checked
    /// against the field table.
    workload: fn(&YamlNode, &mut AdaptContext<'_>) -> Workload,
}

/// What an adapter needs in addition to its object.
pub struct AdaptContext<'a> {
    /// The other objects that are applied together with the object, as the user wrote them.
    pub neighbours: &'a Neighbours<'a>,
    /// The object is refused if any of these findings is an error.
    pub findings: &'a mut Findings,
}

impl AdaptContext<'_> {
    /// Returns a copy of another object. The copy has no spans, because it may come from another file.
    fn neighbour(&self, kind: &str, name: &str) -> Option<YamlNode> {
        self.neighbour_in("", kind, name)
    }

    /// Like `neighbour`, but skips an object that names another namespace. "" matches any namespace.
    fn neighbour_in(&self, namespace: &str, kind: &str, name: &str) -> Option<YamlNode> {
        let is_match = |object: &&YamlNode| {
            let own = object.at("metadata.namespace").text();
            let is_visible = namespace.is_empty() || own.is_empty() || own == namespace;
            is_visible && name_of(object) == name
        };
        let mut found = self
            .neighbours
            .of_kind(kind)
            .iter()
            .copied()
            .find(is_match)?
            .clone();
        found.respan(&|_| Span::NONE);
        Some(found)
    }
}

/// Returns the API group if its name has a dot, as an operator's group does. Returns "" for groups
/// such as `apps` and `batch`, so that a built-in kind is recognised even with the wrong group.
pub fn custom_group(api_version: &str) -> &str {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    if group.contains('.') { group } else { "" }
}

pub fn adapter_for(object: &YamlNode) -> Option<&'static Adapter> {
    if !object.has("kind") && object.at("spec.containers").is_list() {
        return Some(&pod::ADAPTER);
    }
    let (kind, api_version) = (object.get("kind").text(), object.get("apiVersion").text());
    // A Service without an `apiVersion` is Kubernetes' own, and not Knative's.
    let is_core_service = api_version.is_empty() && kind.eq_ignore_ascii_case("Service");
    if is_core_service || argo::is_library(object) {
        return None;
    }
    let named = || {
        ADAPTERS
            .iter()
            .filter(|each| each.kind.eq_ignore_ascii_case(kind))
    };
    named()
        .find(|each| each.api_versions.contains(&api_version))
        .or_else(|| {
            named().find(|each| api_version.is_empty() || each.group() == custom_group(api_version))
        })
}

impl Adapter {
    pub fn group(&self) -> &'static str {
        self.api_versions
            .first()
            .map_or("", |newest| custom_group(newest))
    }

    /// Checks the object as the API server would, and returns its pods.
    pub fn adapt(&self, written: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
        let findings = &mut *context.findings;
        findings.literal_placeholders = true;
        if self.group() == argo::GROUP {
            // Argo fills in tags itself, so its adapter scans each pod once the parameters are in it.
            placeholders::scan_where(written, &|key| key != "spec", findings);
        } else {
            placeholders::scan(written, findings);
        }
        let reader = Reader {
            schema: &SCHEMA,
            name: "Kubernetes",
            unknown: Unknown::Refused,
            folds_case: false,
        };
        let object = reader.conform(written, self.section, findings);
        require_one_of(&object, "apiVersion", self.api_versions, findings);
        require_one_of(&object, "kind", &[self.kind], findings);
        admission::check_name(&object, findings);
        let is_built_in = self.fields == BUILT_IN;
        if is_built_in {
            admission::check(&object, self.section, findings);
        }

        let mut workload = (self.workload)(&object, context);
        set_identity(&mut workload, &object, self.kind);
        limit_pod_sets(&mut workload, context.findings);
        workload
            .assumptions
            .extend(assume_unknown_fields_are_harmless(context.findings));
        workload.kueue = KueueSettings::of(&object, context.neighbours);
        workload
            .assumptions
            .extend(assume_multikueue(&workload.kueue));
        let owner = Owner::of(&object, self.section, &SCHEMA, is_built_in);
        for set in &mut workload.pod_sets {
            set.template.owner = owner.clone();
            // The API server validates an operator's pods only after the operator has completed them.
            if !is_built_in {
                admission::check(&set.template.pod, "PodTemplateSpec", context.findings);
            }
        }
        workload
    }
}

fn limit_pod_sets(workload: &mut Workload, findings: &mut Findings) {
    if workload.pod_sets.len() > MAX_POD_SETS {
        let message = format!(
            "The workload has {} pod sets, but Slotwise checks at most {MAX_POD_SETS}.",
            workload.pod_sets.len()
        );
        findings.add(Code::TooLarge.at(workload.span, message));
        workload.pod_sets.clear();
    }
}

fn assume_unknown_fields_are_harmless(findings: &Findings) -> Option<Assumption> {
    if !findings.has(Mistake::KeyOfOtherVersion) {
        return None;
    }
    let condition = "the operator accepts the fields that Slotwise does not know, and these fields change no pod";
    Some(Assumption::new("operator", Impact::MayChangeEitherWay, condition).already_reported())
}

/// Records which object a workload comes from.
fn set_identity(workload: &mut Workload, object: &YamlNode, kind: &str) {
    workload.kind = kind.to_owned();
    workload.name = name_of(object).to_owned();
    workload.span = object.span;
}

pub fn name_of(object: &YamlNode) -> &str {
    let metadata = object.get("metadata");
    metadata
        .get("name")
        .non_empty()
        .unwrap_or(metadata.get("generateName").text())
}

/// Requires `key` to have one of the `allowed` values.
fn require_one_of(object: &YamlNode, key: &str, allowed: &[&str], findings: &mut Findings) {
    if object.has(key) {
        return one_of(object.get(key), allowed, key, findings);
    }
    let best = allowed.first().copied().unwrap_or_default();
    let add = Change::set(object.span, &[key], best.into());
    findings.add(missing(object, key).fix(format!("Add `{key}: {best}`"), add));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_adapter_has_its_section_and_one_api_group() {
        for adapter in ADAPTERS {
            let kind = adapter.kind;
            let is_defined = if adapter.fields == BUILT_IN {
                admission::SCHEMA.section(adapter.section).is_some()
            } else {
                section_names(adapter.fields).contains(&adapter.section)
            };
            assert!(is_defined, "{kind}: no section `{}`", adapter.section);
            assert!(!adapter.api_versions.is_empty(), "{kind}: no API version");
            for version in adapter.api_versions {
                assert_eq!(custom_group(version), adapter.group(), "{kind}");
            }
        }
    }

    #[test]
    fn no_two_adapters_have_the_same_kind_and_api_version() {
        let mut seen = foldhash::HashSet::default();
        for adapter in ADAPTERS {
            for version in adapter.api_versions {
                assert!(
                    seen.insert((adapter.kind, version)),
                    "{} in {version} has two adapters",
                    adapter.kind
                );
            }
        }
    }

    /// A repeated name would silently replace the section of another kind.
    #[test]
    fn no_two_sections_have_the_same_name() {
        let mut seen = foldhash::HashSet::default();
        for name in field_tables().into_iter().flat_map(section_names) {
            assert!(seen.insert(name), "the section `{name}` is defined twice");
        }
    }

    fn section_names(table: &str) -> Vec<&str> {
        let headers = table.lines().filter(|line| !line.starts_with([' ', '#']));
        headers
            .filter_map(|line| line.split_whitespace().next())
            .collect()
    }

    #[test]
    fn no_field_table_has_a_typo() {
        let tables = field_tables();
        let mut typos = Vec::new();
        for problem in Schema::problems(&tables) {
            let line = tables[problem.table].lines().nth(problem.line - 1);
            typos.push(format!(
                "{}: {}",
                line.unwrap_or_default().trim(),
                problem.typo
            ));
        }
        assert_eq!(typos, Vec::<String>::new());
    }
}
