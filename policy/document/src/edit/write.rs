//! Writes new values in the style of the text around them.

use super::lines::{column, line_end, line_start, newline};
use super::{Editor, Put, TextEdit, cut, overwrite};
use crate::emit::Writer;
use crate::locate::Place;
use crate::{Entry, Style, Value, YamlNode, emit};

impl Put<'_> {
    fn apply(self, node: &mut YamlNode, path: &[&str]) {
        match self {
            Put::Value(value) => node.set_at(path, value.clone()),
            Put::Items(items) => {
                for item in items {
                    node.push_at(path, item.clone());
                }
            }
        }
    }
}

impl<'a> Editor<'a> {
    fn writer(&self) -> Writer<'a> {
        Writer {
            source: self.text,
            is_json: self.place.root.style == Style::Flow,
        }
    }

    pub(super) fn inline(&self, value: &YamlNode) -> String {
        self.writer().flow(value)
    }

    /// Block YAML, each line on a new line at `indent`.
    fn block(&self, value: &YamlNode, indent: usize) -> String {
        let newline = newline(self.text, indent);
        let lines = self.writer().lines(value).into_iter();
        lines.map(|(line, _)| format!("{newline}{line}")).collect()
    }

    /// An editor for a value directly below this one.
    pub(super) fn below(&self, entry: Option<&'a Entry>, node: &'a YamlNode) -> Editor<'a> {
        let place = Place {
            parent: Some(self.place.node),
            entry,
            node,
            ..self.place.clone()
        };
        Editor { place, ..*self }
    }

    /// Whether an alias stands here, so that the value's text is elsewhere.
    pub(super) fn is_alias(&self) -> bool {
        let start = self.place.node.span.start;
        self.place
            .entry
            .is_some_and(|entry| start < entry.key_span.start)
    }

    pub(super) fn remove(&self) -> Option<Vec<TextEdit>> {
        let (entry, parent) = (self.place.entry?, self.place.parent?);
        if parent.entries().len() == 1 && parent.style == Style::Block {
            return Some(overwrite(self.source, entry.range(), "{}".to_owned()));
        }
        Some(cut(self.source, entry.range()))
    }

    pub(super) fn replace(&self, new: &YamlNode) -> Option<Vec<TextEdit>> {
        if self.can_grow_into(new) {
            return self.grow_into(new);
        }
        let old = self.place.node;
        let Some(entry) = self.place.entry else {
            return Some(overwrite(self.source, old.span.range(), self.inline(new)));
        };
        let stays_inline = emit::is_inline(new) || self.place.in_flow();
        let follows_key = entry.key_span.end < old.span.start;
        if follows_key && old.style != Style::Block && (stays_inline || old.style == Style::Flow) {
            let keeps_quotes = old.style == Style::Quoted && new.str().is_some();
            let written = if keeps_quotes {
                new.to_json()
            } else {
                self.inline(new)
            };
            return Some(overwrite(self.source, old.span.range(), written));
        }
        let after_key = entry.key_span.end..entry.end;
        if stays_inline {
            return Some(overwrite(
                self.source,
                after_key,
                format!(": {}", self.inline(new)),
            ));
        }
        let block = self.block(new, column(self.text, entry.key_span.start) + 2);
        if old.style == Style::Empty {
            let end = line_end(self.text, entry.end);
            return Some(vec![(end..end, block)]);
        }
        Some(overwrite(self.source, after_key, format!(":{block}")))
    }

    /// Whether `new` has a counterpart for each entry or item that is written here.
    fn can_grow_into(&self, new: &YamlNode) -> bool {
        let old = self.place.node;
        let has_all = match &old.value {
            Value::List(items) => items.len() <= new.items().len(),
            Value::Map(entries) => entries.iter().all(|entry| new.entry(&entry.key).is_some()),
            _ => false,
        };
        has_all
            && !emit::is_inline(old)
            && !self.is_alias()
            && !self
                .source
                .comments_and_aliases
                .involves_an_alias(&old.span.range())
    }

    /// Edits only what differs, so that the other lines stay, with their comments.
    fn grow_into(&self, new: &YamlNode) -> Option<Vec<TextEdit>> {
        let old = self.place.node;
        let entries = old.entries().iter();
        let entries = entries.map(|entry| (Some(entry), &entry.value, new.get(&entry.key)));
        let items = old
            .items()
            .iter()
            .zip(new.items())
            .map(|(old, new)| (None, old, new));
        let mut edits = Vec::new();
        for (entry, old, new) in entries.chain(items) {
            if old != new {
                edits.extend(self.below(entry, old).replace(new)?);
            }
        }
        let mut more = new.clone();
        match &mut more.value {
            Value::List(items) => drop(items.drain(..old.items().len())),
            Value::Map(entries) => entries.retain(|entry| old.entry(&entry.key).is_none()),
            _ => {}
        }
        if !emit::is_inline(&more) {
            edits.push(self.extend(&more)?);
        }
        Some(edits)
    }

    pub(super) fn put(&self, path: &[&str], put: Put<'_>) -> Option<Vec<TextEdit>> {
        let node = self.place.node;
        if self.is_alias() || (emit::is_inline(node) && self.place.entry.is_some()) {
            // Changing an anchor would change its other uses too, so write a copy here.
            let mut copy = node.clone();
            put.apply(&mut copy, path);
            return self.replace(&copy);
        }
        let Some((key, rest)) = path.split_first() else {
            return match put {
                Put::Value(value) => self.replace(value),
                Put::Items(items) if node.is_list() => {
                    Some(vec![self.extend(&YamlNode::list(items.to_vec()))?])
                }
                Put::Items(items) => self.replace(&YamlNode::list(items.to_vec())),
            };
        };
        let mut added = YamlNode::map([]);
        match node.entry(key) {
            Some(entry) if node.span.contains(entry.key_span) => {
                return self.below(Some(entry), &entry.value).put(rest, put);
            }
            // The entry is inherited through `<<`, and a local entry replaces the whole of it.
            Some(entry) => added.set(key, entry.value.clone()),
            None if node.is_map() => {}
            None => return None,
        }
        put.apply(&mut added, path);
        Some(vec![self.extend(&added)?])
    }

    /// Adds the entries or items of `more` at the end of this map or list.
    fn extend(&self, more: &YamlNode) -> Option<TextEdit> {
        let span = self.place.node.span;
        if self.place.node.style == Style::Block {
            let end = line_end(self.text, span.end);
            return Some((end..end, self.block(more, column(self.text, span.start))));
        }
        let written = self.inline(more);
        self.extend_flow(written.get(1..written.len().checked_sub(1)?)?)
    }

    /// Adds written entries or items inside the brackets of this map or list.
    pub(super) fn extend_flow(&self, inner: &str) -> Option<TextEdit> {
        let span = self.place.node.span;
        let before = self.text.get(..span.end.checked_sub(1)?)?.trim_end();
        let end = before.len();
        let last_line = line_start(before, end)..end;
        if !self
            .source
            .comments_and_aliases
            .comments_in(&last_line)
            .is_empty()
        {
            let start = span.start + 1;
            return Some((start..start, format!("{inner}, ")));
        }
        let comma = if before.ends_with([',', '{', '[']) {
            ""
        } else {
            ", "
        };
        Some((end..end, format!("{comma}{inner}")))
    }
}
