//! Reports a value of the wrong type, with a fix for each common cause.

use crate::conform::fits;
use crate::schema::{Schema, Shape};
use crate::{Change, Code, Finding, Style, Value, YamlNode, scalar, words};

/// The message gives the value's type and never the value, which may be a secret.
pub fn wrong_type(schema: &Schema, node: &YamlNode, kind: &'static str, name: &str) -> Finding {
    let wanted: Vec<&str> = schema.shapes(kind).map(describe_shape).collect();
    let (key, wanted) = (words::key(name), wanted.join(" or "));
    let message = format!("{key} needs {wanted} here, not {}.", describe_value(node));
    let finding = Code::WrongType.at(node.span, message);
    let accepts = |node: &YamlNode| schema.shapes(kind).any(|shape| fits(shape, node));

    if node.style == Style::Plain && node.str().is_none() && accepts(&"".into()) {
        return finding
            .help("YAML reads unquoted numbers, and words such as `true`, `yes` and `off`, as other types.")
            .fix("Put the value in quotes", Change::Quote(node.span))
            .safe();
    }
    let unquoted = YamlNode::new(node.str().map_or(Value::Null, scalar::resolve));
    if !unquoted.is_null() && unquoted.str().is_none() && accepts(&unquoted) {
        // YAML reads `010` as eight.
        let is_as_read = unquoted.number() == node.text().parse().ok();
        return finding
            .help("Quotes make the value a string.")
            .fix("Remove the quotes", Change::Replace(node.span, unquoted))
            .safe_if(is_as_read);
    }
    if let Some(item) = as_item(schema, kind, node) {
        return finding
            .help("Each item of a list starts with `- `.")
            .fix("Make the value a list", Change::Wrap(node.span))
            .safe_if(is_one_item(node, item));
    }
    if let [only] = node.items()
        && accepts(only)
    {
        return finding
            .help("Leave out the `- ` or the brackets.")
            .fix(
                "Replace the list with its only item",
                Change::Unwrap(node.span),
            )
            .safe();
    }
    // The user wrote `- secret` where `- name: secret` is needed.
    if let Some(name) = node.str()
        && schema
            .section(kind)
            .is_some_and(|section| section.names() == ["name"])
    {
        let named = YamlNode::map([("name", name.into())]);
        return finding
            .help("Write the item as `name: …`.")
            .fix("Add `name:`", Change::Replace(node.span, named))
            .safe_if(is_one_word(name));
    }
    finding.help(format!("Write {wanted}."))
}

/// The shape that the value has as an item, if the type is a list that could hold it.
fn as_item<'a>(schema: &'a Schema, kind: &'static str, node: &YamlNode) -> Option<Shape<'a>> {
    let item = schema.shapes(kind).find_map(|shape| match shape {
        Shape::List(item) => Some(item),
        _ => None,
    })?;
    schema.shapes(item).find(|shape| fits(*shape, node))
}

/// Whether the value is certainly one list item. `python train.py` may be two items, and so may the map `{A: 1, B: 2}`
/// in a list of variables.
fn is_one_item(node: &YamlNode, item: Shape<'_>) -> bool {
    match (&node.value, item) {
        (Value::Map(entries), Shape::Section(section)) => {
            !entries.is_empty()
                && entries
                    .iter()
                    .all(|entry| section.field(&entry.key).is_some())
        }
        (Value::Map(_) | Value::List(_), _) => false,
        (Value::Str(text), _) => is_one_word(text),
        _ => true,
    }
}

fn is_one_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '['))
}

fn describe_shape(shape: Shape<'_>) -> &'static str {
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

fn describe_value(node: &YamlNode) -> &'static str {
    match node.value {
        Value::Bool(_) => "a boolean",
        Value::Int(_) => "a number",
        Value::Float(_) => "a decimal number",
        Value::List(_) => "a list",
        Value::Map(_) => "a map",
        Value::Str(_) | Value::Null => "a string",
    }
}
