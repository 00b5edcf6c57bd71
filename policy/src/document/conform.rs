//! Checks a tree against a field table, and returns it as its reader would see it.

use super::schema::{Schema, Section, Shape};
use super::{Change, Code, Entry, Finding, Findings, Mistake, Node, Style, Value, scalar, words};

/// What the program that reads a section does with a key that it does not know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Refused,
    Ignored,
    /// Left out, without remark.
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
    /// Unknown keys are gone from the result. Values of the wrong type stay, as written.
    pub fn conform(self, node: &Node, kind: &'static str, findings: &mut Findings) -> Node {
        let mut node = node.clone();
        self.value(&mut node, kind, "This", findings);
        node
    }

    fn value(self, node: &mut Node, kind: &'static str, name: &str, findings: &mut Findings) {
        if node.is_null() || findings.is_full() {
            return;
        }
        let Some(shape) = self.schema.shapes(kind).find(|shape| fits(*shape, node)) else {
            if self.unknown == Unknown::Dropped {
                *node = Node::default();
            } else {
                findings.add(self.wrong_type(node, kind, name));
            }
            return;
        };
        match (shape, &mut node.value) {
            (Shape::Section(section), _) => self.section(node, section, findings),
            (Shape::List(item), Value::List(items)) => {
                items
                    .iter_mut()
                    .for_each(|node| self.value(node, item, name, findings));
            }
            (Shape::Map(item), Value::Map(entries)) => {
                entries
                    .iter_mut()
                    .for_each(|entry| self.value(&mut entry.value, item, &entry.key, findings));
            }
            (Shape::OneOf(choices), _) => one_of(
                node,
                &choices.split(',').collect::<Vec<_>>(),
                name,
                findings,
            ),
            (Shape::Scalar("int32" | "intstr", ""), _) => {
                in_range(node, "-2147483648..2147483647", name, findings)
            }
            (Shape::Scalar(_, range), _) => in_range(node, range, name, findings),
            _ => {}
        }
    }

    fn section(mut self, node: &mut Node, section: &Section, findings: &mut Findings) {
        if let Some(tag) = section.header.option("by=") {
            let chosen = node.get(tag);
            let variant = section.field(if chosen.is_null() { "*" } else { chosen.text() });
            match variant {
                Some(variant) => self.value(node, variant.kind, tag, findings),
                None => {
                    let current = section
                        .fields
                        .iter()
                        .filter(|field| field.name != "*" && !field.is("removed"));
                    findings.add(not_one_of(
                        chosen,
                        &current.map(|field| field.name).collect::<Vec<_>>(),
                        tag,
                    ));
                }
            }
            return;
        }
        if section.header.is("lenient") && self.unknown == Unknown::Refused {
            self.unknown = Unknown::Ignored;
        }
        let written: Vec<String> = node
            .entries()
            .iter()
            .take(200)
            .map(|entry| entry.key.clone())
            .collect();
        let mut meant = Vec::new();
        let map = node.span;
        node.change_entries(&mut |entries| {
            entries.retain_mut(|entry| {
                let folded = || {
                    let found = section
                        .fields
                        .iter()
                        .find(|field| field.name.eq_ignore_ascii_case(&entry.key))?;
                    let lenient = self.folds_case && self.unknown != Unknown::Refused;
                    (lenient && !written.iter().any(|key| key == found.name)).then_some(found)
                };
                let Some(field) = section.field(&entry.key).or_else(folded) else {
                    if self.unknown != Unknown::Dropped && !findings.is_overflowing()
                        || self.unknown == Unknown::Refused && !findings.is_full()
                    {
                        let near = words::nearest(&entry.key, &section.names());
                        meant.extend(near);
                        if let Some(finding) = self.unknown_key(entry, section, near, &written, map)
                        {
                            findings.add(finding);
                        }
                    }
                    return false;
                };
                entry.key.replace_range(.., field.name);
                if let Some(advice) = field.deprecated.filter(|_| !entry.value.is_unset()) {
                    let message = format!("`{}` is deprecated.", field.name);
                    let finding = Code::Deprecated.at(entry.key_span, message).help(advice);
                    findings.add(if field.is("inert") {
                        finding.removable()
                    } else {
                        finding
                    });
                }
                let lenient = field.is("lenient") && self.unknown == Unknown::Refused;
                let unknown = if lenient {
                    Unknown::Ignored
                } else {
                    self.unknown
                };
                Reader { unknown, ..self }.value(
                    &mut entry.value,
                    field.kind,
                    field.name,
                    findings,
                );
                true
            });
        });
        for field in section
            .fields
            .iter()
            .filter(|field| field.is("required") && !meant.contains(&field.name))
        {
            if !node.has(field.name) && (field.kind != "any" || node.entry(field.name).is_none()) {
                findings.add(missing(node, field.name));
            }
        }
    }

    fn unknown_key(
        self,
        entry: &Entry,
        section: &Section,
        near: Option<&'static str>,
        written: &[String],
        map: super::Span,
    ) -> Option<Finding> {
        let key = words::key(&entry.key);
        let open = section.header.is("open");
        let alias = section.fields.iter().find(|f| {
            f.option("not=")
                .is_some_and(|n| n.split(',').any(|n| n == entry.key))
        });
        let near = alias.map(|field| field.name).or(near);
        let finding = if open {
            Code::IgnoredKey.at(entry.key_span, format!("{key} has no effect here."))
        } else if self.unknown == Unknown::Refused {
            Code::UnknownField.at(entry.key_span, format!("Unknown field {key}."))
        } else {
            Code::IgnoredKey.at(
                entry.key_span,
                format!(
                    "{key} is silently ignored: {} does not know this key here.",
                    self.name
                ),
            )
        };
        let free = |name: &str| !written.iter().any(|key| key == name);
        Some(if let Some(near) = near {
            let mut finding = finding.because(Mistake::Misspelt(near));
            finding.message += &format!(" Did you mean `{near}`?");
            let kind = section.field(near).map_or("any", |field| field.kind);
            let same_shape = entry.value.is_null()
                || self
                    .schema
                    .shapes(kind)
                    .any(|shape| fits(shape, &entry.value));
            let reshaped = alias.is_some_and(|field| field.is("reshaped"));
            let finding = finding.help(if same_shape && !reshaped {
                "Keys must match exactly.".to_owned()
            } else {
                format!("`{near}` takes another shape, so rewrite the value too.")
            });
            if free(near) && same_shape && !reshaped {
                finding.rename(near)
            } else {
                finding
            }
        } else if open {
            return None;
        } else if let Some(path) = self.schema.find_below(section, &entry.key, 3) {
            let finding = finding.help(format!("It belongs at `{}`.", path.join(".")));
            match path.split_first() {
                Some((first, rest)) if free(first) => {
                    let mut nested = Node::map([]);
                    nested.set_at(rest, entry.value.clone());
                    let changes = vec![
                        Change::Rename(entry.key_span, (*first).into()),
                        Change::Replace(entry.key_span, nested),
                    ];
                    finding.fix_all("Move it there", changes)
                }
                _ => finding.fix_all(
                    "Move it there",
                    vec![
                        Change::Remove(entry.key_span),
                        Change::set(map, &path, entry.value.clone()),
                    ],
                ),
            }
        } else {
            finding.help(format!(
                "The keys here are {}.",
                words::list(&words::closest(&entry.key, &section.names(), 200), "and")
            ))
        })
    }

    /// Says what type the value has, never the value: it may be a secret.
    fn wrong_type(self, node: &Node, kind: &'static str, name: &str) -> Finding {
        let shapes: Vec<Shape<'_>> = self.schema.shapes(kind).collect();
        let wanted: Vec<&str> = shapes.iter().map(|shape| describe(*shape)).collect();
        let found = match node.value {
            Value::Bool(_) => "a boolean",
            Value::Int(_) => "a number",
            Value::Float(_) => "a fraction",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
            Value::Str(_) | Value::Null => "a string",
        };
        let message = format!(
            "{} needs {} here, not {found}.",
            words::key(name),
            wanted.join(" or ")
        );
        let finding = Code::WrongType.at(node.span, message);
        let accepts = |node: &Node| shapes.iter().any(|shape| fits(*shape, node));
        let unquoted = Node::new(node.str().map_or(Value::Null, scalar::resolve));
        let item = shapes.iter().find_map(|shape| {
            if let Shape::List(item) = shape {
                Some(*item)
            } else {
                None
            }
        });
        if node.style == Style::Plain && node.str().is_none() && accepts(&"".into()) {
            finding
                .help("YAML reads unquoted numbers, and words such as `true`, `yes` and `off`, as other types.")
                .fix("Put it in quotes", Change::Quote(node.span))
        } else if !unquoted.is_null() && unquoted.str().is_none() && accepts(&unquoted) {
            finding
                .help("Quotes make it a string.")
                .fix("Remove the quotes", Change::Replace(node.span, unquoted))
        } else if item.is_some_and(|item| self.schema.shapes(item).any(|shape| fits(shape, node))) {
            finding
                .help("Each item of a list starts with `- `.")
                .fix("Make it a list", Change::Wrap(node.span))
        } else if let Some(only) = node
            .items()
            .first()
            .filter(|only| node.items().len() == 1 && accepts(only))
        {
            finding
                .help("Leave out the `- ` or the brackets.")
                .fix("Unwrap the list", Change::Replace(node.span, only.clone()))
        } else if let Some(named) = self.named(node, kind) {
            finding
                .help("Write it as `name: …`.")
                .fix("Add `name:`", Change::Replace(node.span, named))
        } else {
            finding.help(format!("Write {}.", wanted.join(" or ")))
        }
    }

    /// `- secret` where `- name: secret` is needed.
    fn named(self, node: &Node, kind: &str) -> Option<Node> {
        let only_name = self.schema.section(kind)?.names() == ["name"];
        node.str()
            .filter(|_| only_name)
            .map(|name| Node::map([("name", name.into())]))
    }
}

fn fits(shape: Shape<'_>, node: &Node) -> bool {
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

fn describe(shape: Shape<'_>) -> &'static str {
    match shape {
        Shape::Section(_) | Shape::Map(_) => "a map",
        Shape::List(_) => "a list",
        Shape::Scalar("bool", _) => "`true` or `false`",
        Shape::Scalar("int" | "int32", _) => "a whole number",
        Shape::Scalar("number", _) => "a number",
        Shape::Scalar("intstr", _) => "a whole number or a string",
        Shape::Scalar("quantity", _) => "a quantity",
        Shape::Scalar("scalar", _) => "a single value",
        Shape::OneOf(_) | Shape::Scalar(..) => "a string",
    }
}

pub fn missing(map: &Node, key: &str) -> Finding {
    Code::MissingField
        .at(
            map.get(key).span.or(map.span),
            format!("`{key}` is required here."),
        )
        .help(format!("Give `{key}` a value."))
}

/// Checks a string against its choices. Other types are the field table's business.
pub fn one_of(node: &Node, choices: &[&str], name: &str, findings: &mut Findings) {
    if node.str().is_some_and(|text| !choices.contains(&text)) {
        findings.add(not_one_of(node, choices, name));
    }
}

fn not_one_of(node: &Node, choices: &[&str], name: &str) -> Finding {
    let choices: Vec<&str> = choices
        .iter()
        .copied()
        .filter(|choice| !choice.is_empty())
        .collect();
    let shown = node.str().map_or_else(|| "This".to_owned(), words::quote);
    Code::InvalidValue
        .at(
            node.span,
            format!("{shown} is not a valid {}.", words::key(name)),
        )
        .help(format!("Use {}.", words::list(&choices, "or")))
        .suggest(words::nearest(node.text(), &choices))
}

/// Checks a number against `low..high`, both inclusive and either optional.
pub fn in_range(node: &Node, range: &str, name: &str, findings: &mut Findings) {
    let (Some(number), Some((low, high))) = (node.number(), range.split_once("..")) else {
        return;
    };
    let below = low.parse::<i64>().ok().filter(|low| number < *low as f64);
    let Some(bound) = below.or(high
        .parse::<i64>()
        .ok()
        .filter(|high| number > *high as f64))
    else {
        return;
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
                format!("Change to {bound}"),
                Change::Replace(node.span, bound.into()),
            ),
    );
}
