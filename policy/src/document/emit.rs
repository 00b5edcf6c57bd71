//! Writes trees as YAML that YAML 1.1 and 1.2 read alike.

use super::{Node, Span, Value, scalar};

/// Block YAML, each line with the span of the value on it.
pub fn lines(node: &Node) -> Vec<(String, Span)> {
    let mut out = Vec::new();
    write(node, "", "", &mut out);
    out
}

pub fn yaml(node: &Node) -> String {
    lines(node)
        .into_iter()
        .map(|(line, _)| line + "\n")
        .collect()
}

pub fn is_inline(node: &Node) -> bool {
    node.entries().is_empty() && node.items().is_empty()
}

/// `first` leads the first line and `indent` the others: they differ after a list's dash.
fn write(node: &Node, first: &str, indent: &str, out: &mut Vec<(String, Span)>) {
    if is_inline(node) {
        return out.push((format!("{first}{}", flow(node)), node.span));
    }
    let deeper = format!("{indent}  ");
    let lead = |index| if index == 0 { first } else { indent };
    for (index, item) in node.items().iter().enumerate() {
        write(item, &format!("{}- ", lead(index)), &deeper, out);
    }
    for (index, entry) in node.entries().iter().enumerate() {
        let key = format!("{}{}:", lead(index), string(&entry.key));
        if is_inline(&entry.value) {
            out.push((format!("{key} {}", flow(&entry.value)), entry.value.span));
        } else {
            out.push((key, entry.key_span));
            write(&entry.value, &deeper, &deeper, out);
        }
    }
}

/// The value on one line.
pub fn flow(node: &Node) -> String {
    match &node.value {
        Value::Str(text) => string(text),
        Value::Int(number) => number.to_string(),
        Value::List(items) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        Value::Map(entries) => {
            let pairs: Vec<String> = entries
                .iter()
                .map(|e| format!("{}: {}", string(&e.key), flow(&e.value)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
        _ => node.to_json(),
    }
}

pub fn string(text: &str) -> String {
    let safe = text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '/')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && matches!(scalar::resolve(text), Value::Str(_));
    if safe {
        text.to_owned()
    } else {
        Node::from(text).to_json()
    }
}
