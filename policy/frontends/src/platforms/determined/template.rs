//! A config template, which fills in the fields that a task leaves out.
//!
//! Follows `UnmarshalTemplateConfig` in `master/internal/templates/service.go`, and
//! `master/pkg/schemas/merge.go`.

use super::pod_additions;
use crate::admission::merge;
use crate::assumption::{Assumption, Impact};
use slotwise_cluster::replies::Database;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Findings, Mistake, Origin, Source, YamlNode, words};

pub(super) fn find(name: &str, database: &Database) -> Result<YamlNode, Finding> {
    let Some(templates) = &database.templates else {
        let message = format!(
            "No templates are loaded, so the template {} is unknown.",
            quote(name)
        );
        let finding = Code::InvalidArgument.anywhere(message);
        return Err(finding.help("Load the output of `det dev curl /api/v1/templates`."));
    };
    let Some(json) = templates.get(name) else {
        let names: Vec<&str> = templates.keys().map(String::as_str).collect();
        let finding =
            Code::InvalidArgument.anywhere(format!("There is no template named {}.", quote(name)));
        return Err(finding.help(format!("The templates are {}.", words::list(&names, "and"))));
    };
    let source = Source::read(json, Origin::Platform, &mut Findings::default());
    Ok(source.documents.into_iter().next().unwrap_or_default())
}

/// The assumptions about required fields that the experiment does not have, and that a template
/// could supply.
pub(super) fn missing_field_assumptions(
    config: &YamlNode,
    has_template: bool,
    findings: &mut Findings,
) -> Vec<Assumption> {
    let mut found = Vec::new();
    let mut assume = |impact, condition: &str| {
        found.push(Assumption::new("template", impact, condition).already_reported());
    };
    let is_missing_field =
        |finding: &Finding| finding.code == Code::MissingField && finding.is_error();
    if !has_template && findings.iter().any(is_missing_field) {
        assume(
            Impact::MayBeAdmitted,
            "no template supplies the experiment's missing fields",
        );
    }
    let (searcher, has_entrypoint) = (config.get("searcher"), !config.get("entrypoint").is_unset());
    let lacks_searcher = searcher.get("name").is_null()
        && (searcher.is_map() || searcher.is_null())
        && !findings.has(Mistake::Misspelt("searcher"));
    let lacks_entrypoint = !has_entrypoint && !findings.has(Mistake::Misspelt("entrypoint"));
    let (field, supplied, help) = match (lacks_searcher, lacks_entrypoint) {
        (false, false) => return found,
        (true, false) => (
            "`searcher.name`",
            "`searcher`",
            "Add a `searcher` with a `name` and a `metric`.",
        ),
        (false, true) => ("`entrypoint`", "`entrypoint`", "Add an `entrypoint`."),
        (true, true) => (
            "`searcher.name` and no `entrypoint`",
            "`searcher` and `entrypoint`",
            "Add an `entrypoint`, and a `searcher` with a `name` and a `metric`.",
        ),
    };
    let finding = Code::MissingField
        .at(config.key_span("searcher").or(config.span), format!("The experiment has no {field}."))
        .help(format!("{help} Otherwise the master refuses the experiment, unless a template supplies what is missing."));
    if has_template {
        findings.add(finding);
        return found;
    }
    // A file with neither field is probably a template itself, or a part of a config.
    findings.add(if has_entrypoint || config.has("searcher") {
        finding.warning()
    } else {
        finding.info()
    });
    assume(
        Impact::MayNotStart,
        &format!("a template supplies the experiment's {supplied}"),
    );
    found
}

/// Merges the template under the task's `own` config.
pub(super) fn apply(own: &YamlNode, mut template: YamlNode, is_experiment: bool) -> YamlNode {
    if !is_experiment && template.get("resources").is_map() {
        // The master chooses the slots and the pool before it reads the template.
        template.change(&["resources"], &mut |resources| {
            resources.remove("slots");
            resources.remove("resource_pool");
        });
    }
    let mut merged = own.clone();
    fill_missing(&mut merged, &template);
    let mounts = pod_additions::bind_mounts(&[own, &template]);
    if own.get("bind_mounts").is_list() {
        merged.set(
            "bind_mounts",
            YamlNode::list(mounts.into_iter().cloned().collect()),
        );
    }
    let [under, over] = [&template, own].map(|config| config.at("environment.pod_spec"));
    if is_experiment && under.is_map() && over.is_map() {
        merged.set_at(&["environment", "pod_spec"], merge::pods(under, over));
    }
    merged
}

fn fill_missing(own: &mut YamlNode, template: &YamlNode) {
    // The template adds nothing to a searcher or a checkpoint storage of a different type.
    let differs = |tag| own.has(tag) && template.has(tag) && own.get(tag) != template.get(tag);
    let is_other_searcher = template.has("metric") && differs("name");
    if !own.is_map() || is_other_searcher || differs("type") {
        return;
    }
    for entry in template.entries() {
        own.change(&[&entry.key], &mut |value| {
            if value.is_null() {
                *value = entry.value.clone();
            } else {
                fill_missing(value, &entry.value);
            }
        });
    }
}
