//! A config template, which fills in the fields that a task leaves out.
//!
//! Follows `UnmarshalTemplateConfig` in `master/internal/templates/service.go`, and
//! `master/pkg/schemas/merge.go`.

use super::task::TaskContext;
use super::{image, pod, pod_additions, stock};
use crate::admission::merge;
use crate::assumption::{Assumption, Impact};
use slotwise_api::FileKind;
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
pub(super) fn apply(
    own: &YamlNode,
    mut template: YamlNode,
    submitted: TaskContext<'_>,
    findings: &mut Findings,
) -> YamlNode {
    let is_experiment = submitted.kind == FileKind::Experiment;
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
    let [under, over] = [&template, own].map(|config| config.at("environment.image"));
    if over.is_map() {
        let images = image::with_template(over, under, is_experiment);
        merged.set_at(&["environment", "image"], images);
    }
    let [under, over] = [&template, own].map(|config| config.at("environment.pod_spec"));
    if under.is_map() && over.is_map() {
        let spec = if is_experiment {
            merge_pod_specs(under, over, submitted.stock, findings)
        } else {
            decode_over(under, over, findings)
        };
        merged.set_at(&["environment", "pod_spec"], spec);
    }
    merged
}

/// An experiment's pod spec is merged over its template's as it is over its pool's.
fn merge_pod_specs(
    template: &YamlNode,
    own: &YamlNode,
    stock: bool,
    findings: &mut Findings,
) -> YamlNode {
    if own.at("spec.containers").is_null() && !template.at("spec.containers").is_unset() {
        findings.add(stock::drops_containers(own, "template"));
    }
    if stock {
        merge::pods(template, &pod::as_stock_patch(own))
    } else {
        merge::pods(template, own)
    }
}

/// The config of a notebook, shell or command is decoded into the Go structs that already hold its
/// template. So each item of a list keeps the fields of the template's item at the same position,
/// and the template's further items are dropped.
fn decode_over(template: &YamlNode, own: &YamlNode, findings: &mut Findings) -> YamlNode {
    let mut decoded = own.clone();
    if own.is_map() {
        for entry in template.entries() {
            let value = match own.entry(&entry.key) {
                Some(written) => decode_over(&entry.value, &written.value, findings),
                None => entry.value.clone(),
            };
            decoded.set(&entry.key, value);
        }
    } else if own.is_list() {
        decoded.change_items(&mut |items| {
            for (item, under) in items.iter_mut().zip(template.items()) {
                check_inherited_fields(under, item, findings);
                *item = decode_over(under, item, findings);
            }
        });
    }
    decoded
}

/// Reports a list item that takes fields from a template's item for something else.
fn check_inherited_fields(template: &YamlNode, own: &YamlNode, findings: &mut Findings) {
    let is_same = |key: &str| template.get(key).text() == own.get(key).text();
    let keys = template.entries().iter().map(|entry| entry.key.as_str());
    let inherited: Vec<&str> = keys.filter(|key| own.entry(key).is_none()).collect();
    if inherited.is_empty() || (is_same("name") && is_same("key")) {
        return;
    }
    let message = format!(
        "This item also gets {} from the template's item at the same position in the list.",
        words::list(&inherited, "and")
    );
    findings.add(Code::Overridden.at(own.span, message).help(
        "In a notebook, shell or command, Determined merges lists by position. Repeat the \
         template's items first, and then add yours.",
    ));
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
