//! Turns a change of meaning into the smallest change of text, keeping comments and layout.

use super::{Node, Source, Span, Style, emit, locate::Place};
use std::ops::Range;

#[derive(Clone, Debug)]
pub enum Change {
    /// Puts this text in place of the range.
    Text(Span, String),
    /// Deletes a range that is a whole entry, with its line or its comma.
    Cut(Span),
    /// Deletes the entry that has this key or value.
    Remove(Span),
    Rename(Span, String),
    Replace(Span, Node),
    /// Makes a string of a scalar, spelled as it is.
    Quote(Span),
    /// Makes a list of one of a value.
    Wrap(Span),
    /// Sets a value below a map, creating the maps between.
    Set(Span, Vec<String>, Node),
    /// Adds items to a list below a map, creating it if need be.
    Append(Span, Vec<String>, Vec<Node>),
}

pub type TextEdit = (Range<usize>, String);

impl Change {
    pub fn set(map: Span, path: &[&str], value: Node) -> Change {
        Change::Set(
            map,
            path.iter().map(|key| (*key).to_owned()).collect(),
            value,
        )
    }

    pub fn append(map: Span, path: &[&str], items: Vec<Node>) -> Change {
        Change::Append(
            map,
            path.iter().map(|key| (*key).to_owned()).collect(),
            items,
        )
    }

    pub fn span(&self) -> Span {
        use Change::*;
        let (Text(span, _)
        | Cut(span)
        | Remove(span)
        | Rename(span, _)
        | Replace(span, _)
        | Quote(span)
        | Wrap(span)
        | Set(span, ..)
        | Append(span, ..)) = self;
        *span
    }

    /// `None` if the text there cannot be edited safely.
    pub fn to_edit(&self, source: &Source) -> Option<TextEdit> {
        let span = Some(self.span()).filter(|span| span.editable)?;
        let text = source.text.as_str();
        let editor = || {
            Some(Editor {
                text,
                place: source.locate(span)?,
            })
        };
        match self {
            Change::Text(_, new) => Some((span.start..span.end, new.clone())),
            Change::Cut(_) => Some((cut(text, span.start..span.end), String::new())),
            Change::Remove(_) => editor()?.remove(),
            Change::Rename(_, key) => {
                Some((span.start..span.end, editor()?.inline(&key.as_str().into())))
            }
            Change::Replace(_, value) => editor()?.replace(value),
            Change::Quote(_) => Some((
                span.start..span.end,
                Node::from(text.get(span.start..span.end)?).to_json(),
            )),
            Change::Wrap(_) => editor()?.wrap(),
            Change::Set(_, path, value) => editor()?.put(path, value, false),
            Change::Append(_, path, items) => editor()?.put(path, &Node::list(items.clone()), true),
        }
    }
}

pub fn line_start(text: &str, at: usize) -> usize {
    let bom = if text.starts_with('\u{feff}') {
        3.min(at)
    } else {
        0
    };
    text.get(..at)
        .and_then(|before| before.rfind('\n'))
        .map_or(bom, |newline| newline + 1)
}

pub fn line_end(text: &str, at: usize) -> usize {
    text.get(at..)
        .and_then(|rest| rest.find(['\r', '\n']))
        .map_or(text.len(), |newline| at + newline)
}

/// Widens an entry's range to what must go with it.
fn cut(text: &str, entry: Range<usize>) -> Range<usize> {
    let (before, after) = (
        text.get(..entry.start).unwrap_or_default(),
        text.get(entry.end..).unwrap_or_default(),
    );
    let start = line_start(text, entry.start);
    let rest_of_line = text
        .get(entry.end..line_end(text, entry.end))
        .unwrap_or_default()
        .trim();
    if let Some(next) = after.trim_start().strip_prefix(',') {
        entry.start..text.len() - next.trim_start().len()
    } else if after.trim_start().starts_with('}') {
        before
            .trim_end()
            .strip_suffix(',')
            .map_or(entry.start, str::len)..entry.end
    } else if before
        .get(start..)
        .is_some_and(|lead| lead.trim().is_empty())
        && rest_of_line.is_empty()
    {
        start
            ..after
                .find('\n')
                .map_or(text.len(), |newline| entry.end + newline + 1)
    } else if rest_of_line.is_empty() {
        // The first key of a list item: the next key moves up beside the dash.
        entry.start..text.len() - after.trim_start().len()
    } else {
        entry.start..text.len() - after.trim_start_matches(' ').len()
    }
}

struct Editor<'a> {
    text: &'a str,
    place: Place<'a>,
}

impl Editor<'_> {
    fn column(&self, at: usize) -> usize {
        at - line_start(self.text, at)
    }

    fn newline(&self, indent: usize) -> String {
        format!(
            "{}{}",
            if self.text.contains("\r\n") {
                "\r\n"
            } else {
                "\n"
            },
            " ".repeat(indent)
        )
    }

    fn inline(&self, value: &Node) -> String {
        if self.place.root.style == Style::Flow {
            value.to_json()
        } else {
            emit::flow(value)
        }
    }

    /// Block YAML, each line on a new line at `indent`.
    fn block(&self, value: &Node, indent: usize) -> String {
        let newline = self.newline(indent);
        emit::lines(value)
            .into_iter()
            .map(|(line, _)| format!("{newline}{line}"))
            .collect()
    }

    fn remove(&self) -> Option<TextEdit> {
        let (entry, parent) = (self.place.entry?, self.place.parent?);
        let range = entry.key_span.start..entry.end;
        if parent.entries().len() == 1 && parent.style == Style::Block {
            return Some((range, "{}".to_owned()));
        }
        Some((cut(self.text, range), String::new()))
    }

    fn replace(&self, value: &Node) -> Option<TextEdit> {
        let old = self.place.node;
        let Some(entry) = self.place.entry else {
            return Some((old.span.start..old.span.end, self.inline(value)));
        };
        let own = entry.key_span.end < old.span.start;
        if own
            && old.style != Style::Block
            && (emit::is_inline(value) || self.place.in_flow() || old.style == Style::Flow)
        {
            let quoted = old.style == Style::Quoted && value.str().is_some();
            return Some((
                old.span.start..old.span.end,
                if quoted {
                    value.to_json()
                } else {
                    self.inline(value)
                },
            ));
        }
        let after_key = entry.key_span.end..entry.end;
        if emit::is_inline(value) || self.place.in_flow() {
            return Some((after_key, format!(": {}", self.inline(value))));
        }
        let block = self.block(value, self.column(entry.key_span.start) + 2);
        if old.style == Style::Empty {
            let end = line_end(self.text, entry.end);
            return Some((end..end, block));
        }
        Some((after_key, format!(":{block}")))
    }

    fn wrap(&self) -> Option<TextEdit> {
        let node = self.place.node;
        let written = self.text.get(node.span.start..node.span.end)?;
        let wrapped = match node.style {
            Style::Block if node.is_map() => format!("- {}", written.replace('\n', "\n  ")),
            Style::Flow | Style::Quoted => format!("[{written}]"),
            _ => format!("[{}]", self.inline(node)),
        };
        (node.style != Style::Block || node.is_map())
            .then_some((node.span.start..node.span.end, wrapped))
    }

    fn put(mut self, path: &[String], value: &Node, append: bool) -> Option<TextEdit> {
        let node = self.place.node;
        let aliased = self
            .place
            .entry
            .is_some_and(|entry| node.span.start < entry.key_span.start);
        let keys: Vec<&str> = path.iter().map(String::as_str).collect();
        if aliased || (emit::is_inline(node) && self.place.entry.is_some()) {
            // Changing an anchor would change its other uses too, so write a copy here.
            let mut copy = node.clone();
            if append {
                value
                    .items()
                    .iter()
                    .for_each(|item| copy.push_at(&keys, item.clone()));
            } else {
                copy.set_at(&keys, value.clone());
            }
            return self.replace(&copy);
        }
        let Some((key, rest)) = path.split_first() else {
            return if append && node.is_list() {
                self.extend(value)
            } else {
                self.replace(value)
            };
        };
        let mut added = Node::map([]);
        match node.entry(key) {
            Some(entry) if node.span.contains(entry.key_span) => {
                self.place = Place {
                    parent: Some(node),
                    entry: Some(entry),
                    node: &entry.value,
                    ..self.place
                };
                return self.put(rest, value, append);
            }
            // Inherited through `<<`: an entry of our own replaces it whole.
            Some(entry) => added.set(key, entry.value.clone()),
            None => {}
        }
        if append {
            value
                .items()
                .iter()
                .for_each(|item| added.push_at(&keys, item.clone()));
        } else {
            added.set_at(&keys, value.clone());
        }
        node.is_map().then(|| self.extend(&added))?
    }

    /// Adds the entries or items of `more` at the end of this map or list.
    fn extend(&self, more: &Node) -> Option<TextEdit> {
        let node = self.place.node;
        if node.style == Style::Block {
            let end = line_end(self.text, node.span.end);
            return Some((end..end, self.block(more, self.column(node.span.start))));
        }
        let written = self.inline(more);
        let inner = written.get(1..written.len().checked_sub(1)?)?;
        let before = self.text.get(..node.span.end.checked_sub(1)?)?.trim_end();
        let last_line = before.get(line_start(before, before.len())..)?;
        if last_line.contains(" #") {
            return Some((
                node.span.start + 1..node.span.start + 1,
                format!("{inner}, "),
            ));
        }
        let comma = if before.ends_with([',', '{', '[']) {
            ""
        } else {
            ", "
        };
        Some((before.len()..before.len(), format!("{comma}{inner}")))
    }
}
