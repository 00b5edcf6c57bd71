//! A YAML or JSON value that remembers where each part was written.

use serde::{Serialize, Serializer};
pub use slotwise_api::Origin;
use std::ops::Range;

/// A byte range in the text that `origin` names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub origin: Origin,
    pub start: usize,
    pub end: usize,
    /// This is false inside a quoted or base64 string, where a plain text edit would corrupt the file.
    pub editable: bool,
}

impl Span {
    pub const NONE: Span = Span {
        origin: Origin::Platform,
        start: 0,
        end: 0,
        editable: false,
    };

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn is_written(self) -> bool {
        matches!(self.origin, Origin::Task | Origin::Config)
    }

    pub fn or(self, other: Span) -> Span {
        if self.is_written() { self } else { other }
    }

    pub fn contains(self, inner: Span) -> bool {
        self.origin == inner.origin && self.start <= inner.start && inner.end <= self.end
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// A key with nothing after it. Its span is the key's.
    #[default]
    Empty,
    Plain,
    Quoted,
    Block,
    Flow,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    List(Vec<YamlNode>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug, Default)]
pub struct YamlNode {
    pub value: Value,
    pub span: Span,
    pub style: Style,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_span: Span,
    /// Where the entry ends in the text. The value's span cannot tell, because an alias has its anchor's span.
    pub end: usize,
    pub value: YamlNode,
}

impl Entry {
    /// From its key to the end of its value, as written.
    pub fn range(&self) -> Range<usize> {
        self.key_span.start..self.end
    }
}

/// The order of a map's keys makes no difference.
impl PartialEq for YamlNode {
    fn eq(&self, other: &YamlNode) -> bool {
        match (&self.value, &other.value) {
            (Value::Map(a), Value::Map(b)) => {
                let is_in_other = |(ours, theirs): (&Entry, &Entry)| {
                    if ours.key == theirs.key {
                        ours.value == theirs.value
                    } else {
                        ours.value == *other.get(&ours.key)
                    }
                };
                a.len() == b.len() && a.iter().zip(b).all(is_in_other)
            }
            (a, b) => a == b,
        }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        self.key == other.key && self.value == other.value
    }
}

pub static NULL: YamlNode = YamlNode {
    value: Value::Null,
    span: Span::NONE,
    style: Style::Empty,
};

/// Reading never fails: a missing key is null, and a value of another type is absent.
impl YamlNode {
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()
            .iter()
            .find(|entry| slotwise_json::bytes_equal(entry.key.as_bytes(), key.as_bytes()))
    }

    pub fn get(&self, key: &str) -> &YamlNode {
        self.entry(key).map_or(&NULL, |entry| &entry.value)
    }

    /// Follows keys separated by dots.
    pub fn at(&self, path: &str) -> &YamlNode {
        path.split('.')
            .filter(|key| !key.is_empty())
            .fold(self, YamlNode::get)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_null()
    }

    pub fn key_span(&self, key: &str) -> Span {
        self.entry(key).map_or(self.span, |entry| entry.key_span)
    }

    pub fn entries(&self) -> &[Entry] {
        if let Value::Map(entries) = &self.value {
            entries
        } else {
            &[]
        }
    }

    pub fn items(&self) -> &[YamlNode] {
        if let Value::List(items) = &self.value {
            items
        } else {
            &[]
        }
    }

    pub fn str(&self) -> Option<&str> {
        if let Value::Str(text) = &self.value {
            Some(text)
        } else {
            None
        }
    }

    /// The string, or "" for anything else, as Go's zero value.
    pub fn text(&self) -> &str {
        self.str().unwrap_or_default()
    }

    pub fn non_empty(&self) -> Option<&str> {
        self.str().filter(|text| !text.is_empty())
    }

    pub fn int(&self) -> Option<i64> {
        if let Value::Int(number) = self.value {
            Some(number)
        } else {
            None
        }
    }

    pub fn number(&self) -> Option<f64> {
        if let Value::Float(number) = self.value {
            Some(number)
        } else {
            self.int().map(|number| number as f64)
        }
    }

    /// A string or a number, as text.
    pub fn scalar(&self) -> Option<String> {
        match &self.value {
            Value::Str(text) => Some(text.clone()),
            Value::Int(_) | Value::Float(_) => Some(self.to_json()),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Value::Bool(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self.value, Value::Bool(false))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// Whether the value is null, "" or `[]`. Go cannot tell these from a field that was left out.
    pub fn is_unset(&self) -> bool {
        self.is_null() || self.str() == Some("") || (self.is_list() && self.items().is_empty())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// Methods that build and change values.
impl YamlNode {
    pub fn new(value: Value) -> YamlNode {
        YamlNode {
            value,
            span: Span::NONE,
            style: Style::Plain,
        }
    }

    pub fn map<const N: usize>(pairs: [(&str, YamlNode); N]) -> YamlNode {
        let mut map = YamlNode::new(Value::Map(Vec::new()));
        for (key, value) in pairs {
            map.set(key, value);
        }
        map
    }

    pub fn list(items: Vec<YamlNode>) -> YamlNode {
        YamlNode::new(Value::List(items))
    }

    pub fn with_span(mut self, span: Span) -> YamlNode {
        self.span = span;
        self
    }

    /// Runs `change` on the entries, first making this a map if it is not one.
    pub fn change_entries(&mut self, change: &mut dyn FnMut(&mut Vec<Entry>)) {
        let mut entries = if let Value::Map(entries) = std::mem::take(&mut self.value) {
            entries
        } else {
            Vec::new()
        };
        change(&mut entries);
        self.value = Value::Map(entries);
    }

    /// Runs `change` on the items, first making this a list if it is not one.
    pub fn change_items(&mut self, change: &mut dyn FnMut(&mut Vec<YamlNode>)) {
        let mut items = if let Value::List(items) = std::mem::take(&mut self.value) {
            items
        } else {
            Vec::new()
        };
        change(&mut items);
        self.value = Value::List(items);
    }

    /// Runs `change` on each item of a list, or each value of a map.
    pub fn change_children(&mut self, change: &mut dyn FnMut(&mut YamlNode)) {
        match &mut self.value {
            Value::List(items) => {
                for item in items {
                    change(item);
                }
            }
            Value::Map(entries) => {
                for entry in entries {
                    change(&mut entry.value);
                }
            }
            _ => {}
        }
    }

    /// Runs `change` on the value at `path`, creating maps on the way.
    pub fn change(&mut self, path: &[&str], change: &mut dyn FnMut(&mut YamlNode)) {
        let Some((key, rest)) = path.split_first() else {
            return change(self);
        };
        self.change_entries(
            &mut |entries| match entries.iter_mut().find(|entry| entry.key == *key) {
                Some(entry) => entry.value.change(rest, change),
                None => {
                    let mut value = YamlNode::default();
                    value.change(rest, change);
                    entries.push(Entry {
                        key: (*key).to_owned(),
                        key_span: value.span,
                        end: value.span.end,
                        value,
                    });
                }
            },
        );
    }

    pub fn set(&mut self, key: &str, value: YamlNode) {
        self.set_at(&[key], value);
    }

    pub fn set_at(&mut self, path: &[&str], mut value: YamlNode) {
        self.change(path, &mut |node| *node = std::mem::take(&mut value));
    }

    pub fn push_at(&mut self, path: &[&str], mut item: YamlNode) {
        self.change(path, &mut |list| {
            list.change_items(&mut |items| items.push(std::mem::take(&mut item)))
        });
    }

    pub fn remove(&mut self, key: &str) {
        if let Value::Map(entries) = &mut self.value {
            entries.retain(|entry| entry.key != key);
        }
    }

    /// Removes the entries whose value is null, at any depth.
    pub fn drop_nulls(&mut self) {
        if let Value::Map(entries) = &mut self.value {
            entries.retain(|entry| !entry.value.is_null());
        }
        self.change_children(&mut YamlNode::drop_nulls);
    }

    /// Runs `change` on each map that was written at `span`.
    pub fn change_written(&mut self, span: Span, change: &mut dyn FnMut(&mut YamlNode)) {
        if self.is_map() && self.span == span {
            change(self);
        } else {
            self.change_children(&mut |child| child.change_written(span, change));
        }
    }

    /// Rewrites every span in the tree.
    pub fn respan(&mut self, map: &dyn Fn(Span) -> Span) {
        self.span = map(self.span);
        match &mut self.value {
            Value::List(items) => {
                for item in items {
                    item.respan(map);
                }
            }
            Value::Map(entries) => {
                for entry in entries {
                    entry.end = map(Span {
                        end: entry.end,
                        ..entry.key_span
                    })
                    .end;
                    entry.key_span = map(entry.key_span);
                    entry.value.respan(map);
                }
            }
            _ => {}
        }
    }
}

impl From<&str> for YamlNode {
    fn from(text: &str) -> YamlNode {
        YamlNode::new(Value::Str(text.to_owned()))
    }
}

impl From<i64> for YamlNode {
    fn from(number: i64) -> YamlNode {
        YamlNode::new(Value::Int(number))
    }
}

impl From<bool> for YamlNode {
    fn from(flag: bool) -> YamlNode {
        YamlNode::new(Value::Bool(flag))
    }
}

/// The largest integer that a JavaScript number holds exactly.
pub const MAX_SAFE: i64 = (1 << 53) - 1;

impl Serialize for YamlNode {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null => out.serialize_none(),
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::Int(number) if (-MAX_SAFE..=MAX_SAFE).contains(number) => {
                out.serialize_i64(*number)
            }
            Value::Int(number) => out.serialize_f64(*number as f64),
            Value::Float(number) => out.serialize_f64(*number),
            Value::Str(text) => out.serialize_str(text),
            Value::List(items) => out.collect_seq(items),
            Value::Map(entries) => {
                out.collect_map(entries.iter().map(|entry| (&entry.key, &entry.value)))
            }
        }
    }
}
