//! Checks a tree against a field table, and returns the tree as the program that reads the file would see it.

use crate::schema::{Field, Schema, Section, Shape};
use crate::unknown_key::MapWithUnknownKeys;
use crate::wrong_type::wrong_type;
use crate::{Change, Code, Entry, Finding, Findings, Value, YamlNode, words};
use slotwise_privacy::WITHHELD;

/// What the program that reads a section does with a key that it does not know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Refused,
    Ignored,
    /// The key is left out without a finding. Values of the wrong type, and `withheld` values, are redacted.
    Dropped,
}

/// The program that reads the file.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub schema: &'a Schema,
    pub name: &'static str,
    pub unknown: Unknown,
    /// Go's JSON decoder matches keys without regard to case.
    pub folds_case: bool,
}

impl Reader<'_> {
    /// Checks `node` as the type `kind`. Unknown keys are removed from the result. Values of the wrong type stay as
    /// written.
    pub fn conform(self, node: &YamlNode, kind: &'static str, findings: &mut Findings) -> YamlNode {
        let mut node = node.clone();
        let mut walk = Walk {
            reader: self,
            trail: Vec::new(),
            findings,
        };
        walk.value(&mut node, kind, "This");
        node
    }
}

struct Walk<'a> {
    /// `reader.unknown` is the rule of the section that is being checked.
    reader: Reader<'a>,
    /// Each enclosing section, with the name of its field that leads here.
    trail: Vec<(&'a Section, &'static str)>,
    findings: &'a mut Findings,
}

impl<'a> Walk<'a> {
    fn value(&mut self, node: &mut YamlNode, kind: &'static str, name: &str) {
        if node.is_null() || self.findings.is_full() {
            return;
        }
        let schema = self.reader.schema;
        let Some(shape) = schema.shapes(kind).find(|shape| fits(*shape, node)) else {
            if self.reader.unknown == Unknown::Dropped {
                withhold(node);
            } else {
                self.findings.add(wrong_type(schema, node, kind, name));
            }
            return;
        };
        match (shape, &mut node.value) {
            (Shape::Section(section), _) => match section.header.option("by=") {
                Some(tag) => self.variant(node, section, tag),
                None => self.within(&section.header, |walk| walk.section(node, section)),
            },
            (Shape::List(kind), Value::List(items)) => {
                for item in items {
                    self.value(item, kind, name);
                }
            }
            (Shape::Map(kind), Value::Map(entries)) => {
                for entry in entries {
                    self.value(&mut entry.value, kind, &entry.key);
                }
            }
            (Shape::OneOf(choices), _) => {
                let choices: Vec<&str> = choices.split(',').collect();
                one_of(node, &choices, name, self.findings);
            }
            (Shape::Scalar("int32" | "intstr", ""), _) => {
                in_range(node, "-2147483648..2147483647", name, self.findings)
            }
            (Shape::Scalar(_, range), _) => in_range(node, range, name, self.findings),
            _ => {}
        }
    }

    /// Inside a lenient field or section, unknown keys are ignored and not refused.
    fn within(&mut self, field: &Field, visit: impl FnOnce(&mut Self)) {
        let outside = self.reader.unknown;
        if outside == Unknown::Refused && field.is("lenient") {
            self.reader.unknown = Unknown::Ignored;
        }
        visit(self);
        self.reader.unknown = outside;
    }

    /// Checks a `by=` section: the value of the key `tag` picks the section to check against.
    fn variant(&mut self, node: &mut YamlNode, section: &Section, tag: &'static str) {
        let chosen = node.get(tag);
        if let Some(variant) = section.field(if chosen.is_null() { "*" } else { chosen.text() }) {
            return self.value(node, variant.kind, tag);
        }
        let is_current = |field: &&Field| field.name != "*" && !field.is("removed");
        let current = section.fields.iter().filter(is_current);
        let names: Vec<&str> = current.map(|field| field.name).collect();
        self.findings.add(not_one_of(chosen, &names, tag));
    }

    fn section(&mut self, node: &mut YamlNode, section: &'a Section) {
        let Value::Map(entries) = &mut node.value else {
            return;
        };
        let is_known = |entry: &Entry| section.field(&entry.key).is_some();
        let mut unknown_keys = None;
        if !entries.iter().all(is_known) {
            if self.reader.folds_case && self.reader.unknown != Unknown::Refused {
                fold_case(entries, section);
            }
            if self.reports_unknown_keys() {
                unknown_keys = Some(MapWithUnknownKeys::new(self.reader, section, entries));
            }
        }
        entries.retain_mut(|entry| {
            if let Some(field) = section.field(&entry.key) {
                self.field(entry, section, field);
                return true;
            }
            if let Some(unknown_keys) = &unknown_keys
                && self.reports_unknown_keys()
                && let Some(finding) = unknown_keys.unknown_key(entry, &self.trail)
            {
                self.findings.add(finding);
            }
            false
        });
        for field in section.fields.iter().filter(|field| field.is("required")) {
            let is_given =
                node.has(field.name) || (field.kind == "any" && node.entry(field.name).is_some());
            let is_misspelt = unknown_keys
                .as_ref()
                .is_some_and(|unknown_keys| unknown_keys.is_meant(field.name));
            if !is_given && !is_misspelt {
                self.findings.add(missing(node, field.name));
            }
        }
    }

    /// Whether to report unknown keys. This stops once such a finding could neither be listed nor change the outcome.
    fn reports_unknown_keys(&self) -> bool {
        match self.reader.unknown {
            Unknown::Refused => !self.findings.is_full(),
            Unknown::Ignored => !self.findings.is_overflowing(),
            Unknown::Dropped => false,
        }
    }

    fn field(&mut self, entry: &mut Entry, section: &'a Section, field: &Field) {
        if let Some(advice) = field.deprecated
            && !entry.value.is_unset()
        {
            let message = format!("`{}` is deprecated.", field.name);
            let mut finding = Code::Deprecated.at(entry.key_span, message).help(advice);
            if field.is("refused") {
                finding = finding.error();
            }
            if let Some(successor) = field.option("now=") {
                finding = finding.rename(successor);
            }
            self.findings.add(if field.is("inert") {
                finding.removable()
            } else {
                finding
            });
        }
        self.trail.push((section, field.name));
        self.within(field, |walk| {
            walk.value(&mut entry.value, field.kind, field.name)
        });
        self.trail.pop();
        if field.is("withheld") {
            withhold(&mut entry.value);
        }
    }
}

/// Redacts a value. What remains is its type, whether it is empty, and whether it is an absolute path.
fn withhold(node: &mut YamlNode) {
    match &mut node.value {
        Value::Str(text) if text.starts_with('/') => *text = format!("/{WITHHELD}"),
        Value::Str(text) if !text.is_empty() => WITHHELD.clone_into(text),
        Value::List(items) => {
            for item in items {
                withhold(item);
            }
        }
        Value::Map(entries) => entries.clear(),
        _ => {}
    }
}

/// Respells the keys that differ from a field's name only in case, unless that name is written too.
fn fold_case(entries: &mut [Entry], section: &Section) {
    for field in &section.fields {
        if entries.iter().any(|entry| entry.key == field.name) {
            continue;
        }
        for entry in entries.iter_mut() {
            if entry.key.eq_ignore_ascii_case(field.name) {
                field.name.clone_into(&mut entry.key);
            }
        }
    }
}

pub(super) fn fits(shape: Shape<'_>, node: &YamlNode) -> bool {
    match shape {
        Shape::Section(_) | Shape::Map(_) => node.is_map(),
        Shape::List(_) => node.is_list(),
        Shape::OneOf(_) | Shape::Scalar("string", _) => node.str().is_some(),
        Shape::Scalar("bool", _) => matches!(node.value, Value::Bool(_)),
        Shape::Scalar("int" | "int32", _) => node.int().is_some(),
        Shape::Scalar("number", _) => node.number().is_some(),
        Shape::Scalar("intstr", _) => node.int().is_some() || node.str().is_some(),
        Shape::Scalar("quantity", _) => node.number().is_some() || node.str().is_some(),
        Shape::Scalar("scalar", _) => !node.is_map() && !node.is_list(),
        Shape::Scalar(..) => true,
    }
}

pub fn missing(map: &YamlNode, key: &str) -> Finding {
    Code::MissingField
        .at(
            map.get(key).span.or(map.span),
            format!("`{key}` is required here."),
        )
        .help(format!("Give `{key}` a value."))
}

/// Checks a string against its choices. The field table reports values of other types.
pub fn one_of(node: &YamlNode, choices: &[&str], name: &str, findings: &mut Findings) {
    if node.str().is_some_and(|text| !choices.contains(&text)) {
        findings.add(not_one_of(node, choices, name));
    }
}

pub fn not_one_of(node: &YamlNode, choices: &[&str], name: &str) -> Finding {
    let choices: Vec<&str> = choices
        .iter()
        .copied()
        .filter(|choice| !choice.is_empty())
        .collect();
    let shown = node
        .str()
        .map_or_else(|| "This value".to_owned(), words::quote);
    Code::InvalidValue
        .at(
            node.span,
            format!("{shown} is not a valid {}.", words::key(name)),
        )
        .help(format!("Use {}.", words::list(&choices, "or")))
        .correct(node.text(), &choices)
}

/// Checks a number against `low..high`, both inclusive and either optional.
pub fn in_range(node: &YamlNode, range: &str, name: &str, findings: &mut Findings) {
    let (Some(number), Some((low, high))) = (node.number(), range.split_once("..")) else {
        return;
    };
    let bound = match (low.parse::<i64>(), high.parse::<i64>()) {
        (Ok(low), _) if number < low as f64 => low,
        (_, Ok(high)) if number > high as f64 => high,
        _ => return,
    };
    let rule = if high.is_empty() {
        format!("at least {low}")
    } else {
        format!("from {low} to {high}")
    };
    findings.add(
        Code::InvalidValue
            .at(node.span, format!("{} must be {rule}.", words::key(name)))
            .help(format!("The nearest allowed value is {bound}."))
            .fix(
                format!("Set {} to {bound}", words::key(name)),
                Change::Replace(node.span, bound.into()),
            ),
    );
}
