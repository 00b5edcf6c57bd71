//! Writes trees as YAML that YAML 1.1 and 1.2 read alike.

use crate::{Entry, Span, Value, YamlNode, scalar};

/// Block YAML, each line with the span of the value on it.
pub fn lines(node: &YamlNode) -> Vec<(String, Span)> {
    Writer::default().lines(node)
}

pub fn yaml(node: &YamlNode) -> String {
    lines(node)
        .into_iter()
        .map(|(line, _)| line + "\n")
        .collect()
}

pub fn is_inline(node: &YamlNode) -> bool {
    node.entries().is_empty() && node.items().is_empty()
}

#[derive(Clone, Copy, Default)]
pub struct Writer<'a> {
    /// Numbers and booleans from this text keep their spelling, because `1.10` may be meant as a string.
    pub source: &'a str,
    pub is_json: bool,
}

impl Writer<'_> {
    pub fn lines(self, node: &YamlNode) -> Vec<(String, Span)> {
        let mut out = Vec::new();
        self.write(node, "", "", &mut out);
        out
    }

    /// `first` is the prefix of the first line, and `indent` of the other lines. They differ after a list's dash.
    fn write(self, node: &YamlNode, first: &str, indent: &str, out: &mut Vec<(String, Span)>) {
        if is_inline(node) {
            return out.push((format!("{first}{}", self.flow(node)), node.span));
        }
        let deeper = format!("{indent}  ");
        let lead = |index| if index == 0 { first } else { indent };
        for (index, item) in node.items().iter().enumerate() {
            self.write(item, &format!("{}- ", lead(index)), &deeper, out);
        }
        for (index, entry) in node.entries().iter().enumerate() {
            let key = format!("{}{}:", lead(index), string(&entry.key));
            if is_inline(&entry.value) {
                out.push((
                    format!("{key} {}", self.flow(&entry.value)),
                    entry.value.span,
                ));
            } else {
                out.push((key, entry.key_span));
                self.write(&entry.value, &deeper, &deeper, out);
            }
        }
    }

    /// The value on one line.
    pub fn flow(self, node: &YamlNode) -> String {
        match &node.value {
            Value::Null => node.to_json(),
            Value::Str(text) => self.string(text),
            Value::Int(number) => self.spelling(node).unwrap_or_else(|| number.to_string()),
            Value::Bool(_) | Value::Float(_) => {
                self.spelling(node).unwrap_or_else(|| node.to_json())
            }
            Value::List(items) => {
                let items: Vec<String> = items.iter().map(|item| self.flow(item)).collect();
                format!("[{}]", items.join(", "))
            }
            Value::Map(entries) => {
                let pair = |entry: &Entry| {
                    format!("{}: {}", self.string(&entry.key), self.flow(&entry.value))
                };
                let pairs: Vec<String> = entries.iter().map(pair).collect();
                format!("{{{}}}", pairs.join(", "))
            }
        }
    }

    fn string(self, text: &str) -> String {
        if self.is_json {
            YamlNode::from(text).to_json()
        } else {
            string(text)
        }
    }

    fn spelling(self, node: &YamlNode) -> Option<String> {
        let written = self.source.get(node.span.range())?;
        (scalar::resolve(written) == node.value).then(|| written.to_owned())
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
        YamlNode::from(text).to_json()
    }
}
