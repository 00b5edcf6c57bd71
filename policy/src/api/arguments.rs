//! Validates the settings, options, spawns and plans that callers pass. A field table checks them
//! like any other file, so that a mistake becomes a diagnostic.

use slotwise_api::{
    CheckOptions, CpuPreference, Diagnostic, FileKind, NewNodes, NodeChanges, NodeTaint,
    NodeTemplate, PluginChoice, Report, Rules, Settings, Spawn,
};
use slotwise_cluster::Quantity;
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::diagnostic::Files;
use slotwise_document::schema::Schema;
use slotwise_document::{Code, Findings, NULL, Origin, Source, YamlNode, words};
use slotwise_frontends::admission::formats;
use std::collections::BTreeMap;
use std::sync::LazyLock;

static ARGUMENTS: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[include_str!("arguments.table")]));

pub fn read_settings(json: &str) -> Result<Settings, Findings> {
    let node = read(json, "Settings")?;
    let mut settings = Settings {
        rules: match node.get("rules").text() {
            "determined-0.38" => Rules::Determined038,
            _ => Rules::Consistent,
        },
        prefer_cpu_nodes: preference(node.get("preferCpuNodes")),
        node_templates: templates(&node),
        ..Settings::default()
    };
    settings.set_toleration(plugin_choice(node.get("extendedResourceToleration")));
    Ok(settings)
}

/// Reads the `nodeTemplates` setting from a YAML or JSON list of its own.
pub fn read_node_templates(text: &str) -> Result<Vec<NodeTemplate>, Vec<Diagnostic>> {
    let mut found = Findings::default();
    let source = Source::read(text, Origin::Platform, &mut found);
    let list = match source.documents.as_slice() {
        [only] if !only.is_map() => only.clone(),
        documents => YamlNode::list(documents.to_vec()),
    };
    let settings = checked(&YamlNode::map([("nodeTemplates", list)]), "Settings", found);
    let settings = settings.map_err(|findings| Files::NONE.resolve(findings))?;
    Ok(templates(&settings))
}

fn plugin_choice(choice: &YamlNode) -> Option<PluginChoice> {
    if !choice.is_map() {
        return (!choice.is_null()).then(|| PluginChoice::Everywhere(choice.is_true()));
    }
    let entries = choice.entries().iter().filter(|it| !it.value.is_null());
    let managers = entries.map(|entry| (entry.key.to_string(), entry.value.is_true()));
    Some(PluginChoice::ByManager(managers.collect()))
}

fn templates(settings: &YamlNode) -> Vec<NodeTemplate> {
    let taint = |taint: &YamlNode| NodeTaint {
        key: taint.get("key").text().to_owned(),
        value: given(taint, "value"),
        effect: taint.get("effect").text().to_owned(),
    };
    let template = |node: &YamlNode| {
        let (labels, taints) = (node.get("labels"), node.get("taints"));
        NodeTemplate {
            name: node.get("name").text().to_owned(),
            manager: given(node, "manager"),
            labels: labels.is_map().then(|| scalars(labels)),
            taints: (taints.is_list()).then(|| taints.items().iter().map(taint).collect()),
            allocatable: scalars(node.get("allocatable")),
            max_nodes: node.get("maxNodes").int(),
        }
    };
    let listed = settings.get("nodeTemplates").items();
    listed.iter().map(template).collect()
}

fn scalars(map: &YamlNode) -> BTreeMap<String, String> {
    let entries = map.entries().iter();
    entries
        .filter_map(|entry| Some((entry.key.to_string(), entry.value.scalar()?)))
        .collect()
}

fn check_template(template: &YamlNode, found: &mut Findings) {
    for label in template.get("labels").entries() {
        formats::entry(label, "qualified", found);
        formats::check(&label.value, "label", found);
    }
    for taint in template.get("taints").items() {
        formats::check(taint.get("key"), "qualified", found);
    }
    for (resource, amount) in scalars(template.get("allocatable")) {
        if Quantity::parse(&amount).is_none_or(Quantity::is_negative) {
            let message = format!(
                "Node template {} has an invalid {} in `allocatable`: {}.",
                words::quote(template.get("name").text()),
                words::quote(&resource),
                words::quote(&amount)
            );
            let finding = Code::InvalidArgument.anywhere(message);
            found.add(finding.help("Write a quantity of 0 or more, such as `8` or `64Gi`."));
        }
    }
}

fn preference(label: &YamlNode) -> Option<CpuPreference> {
    if !label.is_map() {
        return label.is_true().then(CpuPreference::default);
    }
    let values: Vec<&str> = label
        .get("values")
        .items()
        .iter()
        .map(YamlNode::text)
        .collect();
    Some(CpuPreference {
        weight: label.get("weight").int(),
        ..CpuPreference::new(label.get("key").text(), &values)
    })
}

/// Reads `CheckOptions` from JSON. On failure, returns the report to give to the caller.
pub fn read_options(json: &str) -> Result<CheckOptions, Box<Report>> {
    let node = read(json, "CheckOptions").map_err(refusal)?;
    Ok(CheckOptions {
        kind: FileKind::named(node.get("kind").text()),
        manager: given(&node, "manager"),
        namespace: given(&node, "namespace"),
        template: given(&node, "template"),
        workspace: given(&node, "workspace"),
        moves: node.get("moves").is_true(),
        fragment: node.get("fragment").is_true(),
    })
}

pub fn read_changes(json: &str) -> Result<NodeChanges, Findings> {
    let node = read(json, "NodeChanges")?;
    let names = |key| node.get(key).items().iter().map(|it| it.text().to_owned());
    let new_nodes = |each: &YamlNode| NewNodes {
        count: each.get("count").int().unwrap_or(1),
        like: each.get("like").text().to_owned(),
    };
    Ok(NodeChanges {
        manager: given(&node, "manager"),
        drain: names("drain").collect(),
        selector: given(&node, "selector"),
        uncordon: names("uncordon").collect(),
        rolling: node.get("rolling").is_true(),
        remove: names("remove").collect(),
        add: node.get("add").items().iter().map(new_nodes).collect(),
    })
}

/// Reads a `Spawn` from JSON. On failure, returns the report to give to the caller.
pub fn read_spawn(json: &str) -> Result<Spawn, Box<Report>> {
    let node = read(json, "Spawn").map_err(refusal)?;
    Ok(Spawn {
        user: given(&node, "user"),
        image: given(&node, "image"),
        size: given(&node, "size"),
        gpus: node.get("gpus").int().unwrap_or(0),
        profile: given(&node, "profile"),
        options: scalars(node.get("options")),
    })
}

fn given(node: &YamlNode, key: &str) -> Option<String> {
    node.get(key).non_empty().map(str::to_owned)
}

fn refusal(findings: Findings) -> Box<Report> {
    Box::new(slotwise_report::of_wrong_options(findings))
}

fn read(json: &str, section: &'static str) -> Result<YamlNode, Findings> {
    if matches!(json.trim(), "" | "null") {
        return Ok(YamlNode::default());
    }
    let mut found = Findings::default();
    let source = Source::read(json, Origin::Platform, &mut found);
    checked(source.documents.first().unwrap_or(&NULL), section, found)
}

fn checked(
    written: &YamlNode,
    section: &'static str,
    mut found: Findings,
) -> Result<YamlNode, Findings> {
    let reader = Reader {
        schema: &ARGUMENTS,
        name: "Slotwise",
        unknown: Unknown::Refused,
        folds_case: false,
    };
    let node = reader.conform(written, section, &mut found);
    let label = node.get("preferCpuNodes");
    if label.has("key") {
        formats::check(label.get("key"), "qualified", &mut found);
        for value in label.get("values").items() {
            formats::check(value, "label", &mut found);
        }
    }
    for template in node.get("nodeTemplates").items() {
        check_template(template, &mut found);
    }
    if !found.has_errors() {
        return Ok(node);
    }
    let mut refusals = Findings::default();
    for finding in found {
        let message = format!("{section}: {}", finding.message);
        refusals.add(Code::InvalidArgument.anywhere(message).help(&finding.help));
    }
    Err(refusals)
}

impl crate::Site {
    /// Reads settings from JSON. Invalid settings change nothing.
    pub fn load_settings(&mut self, json: &str) -> Vec<slotwise_api::Diagnostic> {
        match read_settings(json) {
            Ok(settings) => self.set_settings(settings),
            Err(findings) => self.settings_findings = findings,
        }
        Files::NONE.resolve(self.settings_findings.clone())
    }

    /// `changes` is the JSON of `NodeChanges`.
    pub fn plan(&mut self, changes: &str) -> slotwise_api::Plan {
        match read_changes(changes) {
            Ok(changes) => self.plan_changes(&changes),
            Err(findings) => slotwise_report::plan::refused(findings),
        }
    }
}
