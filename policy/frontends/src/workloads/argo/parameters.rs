//! Fills in Argo's `{{ }}` tags, as far as their values are known before the workflow runs.
//!
//! Follows Argo Workflows 4.1, `ProcessArgs` in `workflow/common/util.go`.

use slotwise_document::{Findings, Origin, Span, Value, YamlNode, read};

/// A text stops growing at this length, so that parameters which repeat each other cannot fill the memory.
const MAX_TEXT: usize = 1 << 16;

/// How Argo's own tags start. Any other tag is for another tool, such as Helm.
const TAG_PREFIXES: [&str; 11] = [
    "=",
    "cronworkflow.",
    "inputs.",
    "item",
    "lastRetry.",
    "node.",
    "pod.",
    "retries",
    "steps.",
    "tasks.",
    "workflow.",
];

/// The values of tags, by name.
#[derive(Clone, Default)]
pub struct Scope(foldhash::HashMap<String, String>);

impl Scope {
    /// A null value leaves the tag unknown.
    pub fn add(&mut self, name: &str, value: &YamlNode) {
        if value.is_null() {
            self.0.remove(name);
        } else {
            let text = value.scalar().unwrap_or_else(|| value.to_json());
            self.0.insert(name.to_owned(), text);
        }
    }

    /// Adds the `parameters` of `holder`, as `PREFIX.parameters.NAME`.
    pub fn add_parameters(&mut self, prefix: &str, holder: &YamlNode) {
        for parameter in holder.get("parameters").items() {
            let name = format!("{prefix}.parameters.{}", parameter.get("name").text());
            if parameter.has("value") || parameter.has("valueFrom") {
                self.add(&name, parameter.get("value"));
            } else if parameter.has("default") {
                self.add(&name, parameter.get("default"));
            }
        }
    }

    pub fn with_item(item: &YamlNode) -> Scope {
        let mut scope = Scope::default();
        // An unknown item gets a tag that no inner loop fills in with an item of its own.
        let unknown = YamlNode::from("{{=item}}");
        scope.add("item", if item.is_null() { &unknown } else { item });
        for entry in item.entries() {
            scope.add(&format!("item.{}", entry.key), &entry.value);
        }
        scope
    }

    pub fn fill(&self, node: &YamlNode) -> YamlNode {
        let mut filled = node.clone();
        self.fill_in_place(&mut filled);
        filled
    }

    fn fill_in_place(&self, node: &mut YamlNode) {
        match &mut node.value {
            Value::Str(text) if text.contains("{{") => {
                *text = self.fill_text(text);
                // A fix must not replace the tag.
                node.span.editable = false;
            }
            Value::Map(entries) => {
                for entry in entries {
                    entry.key = self.fill_text(&entry.key);
                    self.fill_in_place(&mut entry.value);
                }
            }
            _ => node.change_children(&mut |child| self.fill_in_place(child)),
        }
    }

    fn fill_text(&self, text: &str) -> String {
        let mut parts = text.split("{{");
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let tag = part.split_once("}}");
            match tag.and_then(|(name, rest)| Some((self.0.get(name.trim())?, rest))) {
                Some((value, rest)) if filled.len() < MAX_TEXT => {
                    filled.extend([value.as_str(), rest])
                }
                _ => filled.extend(["{{", part]),
            }
        }
        filled
    }
}

/// Whether the value still has a tag that Argo fills in at run time.
pub fn has_tag(node: &YamlNode) -> bool {
    let json = node.to_json();
    let mut tags = json.split("{{").skip(1).map(str::trim_start);
    tags.any(|tag| TAG_PREFIXES.iter().any(|prefix| tag.starts_with(prefix)))
}

/// Reads a string that holds YAML or JSON. Every value of the result points at the string.
pub fn parse(holder: &YamlNode) -> Option<YamlNode> {
    let documents = read::parse(
        holder.str()?,
        Origin::Platform,
        &mut Findings::default(),
        None,
    );
    let mut parsed = documents.ok()?.pop()?;
    let span = Span {
        editable: false,
        ..holder.span
    };
    parsed.respan(&|_| span);
    Some(parsed)
}

/// Argo accepts a number also as a string, so that the number can be a parameter.
pub fn number(node: &YamlNode) -> Option<i64> {
    node.int().or_else(|| node.text().trim().parse().ok())
}
