//! Turns a change of a value into the smallest change of text, keeping comments and layout.

mod lines;
mod reshape;
mod write;

pub use lines::{line_end, line_start};

use crate::locate::Place;
use crate::{Source, Span, YamlNode};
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
    Replace(Span, YamlNode),
    /// Puts a scalar in quotes, with its spelling unchanged.
    Quote(Span),
    /// Wraps a value in a list of one item.
    Wrap(Span),
    /// Replaces a list with its only item.
    Unwrap(Span),
    /// Moves the entry that has this key down into the map at this path, creating the maps between.
    Move(Span, Vec<&'static str>),
    /// Sets a value below a map, creating the maps between.
    Set(Span, Vec<String>, YamlNode),
    /// Adds items to a list below a map, creating it if need be.
    Append(Span, Vec<String>, Vec<YamlNode>),
}

pub type TextEdit = (Range<usize>, String);

impl Change {
    pub fn set(map: Span, path: &[&str], value: YamlNode) -> Change {
        Change::Set(map, owned(path), value)
    }

    pub fn append(map: Span, path: &[&str], items: Vec<YamlNode>) -> Change {
        Change::Append(map, owned(path), items)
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
        | Unwrap(span)
        | Move(span, _)
        | Set(span, ..)
        | Append(span, ..)) = self;
        *span
    }

    /// The text edits that make this change. `None` if the text cannot be edited safely.
    pub fn to_edits(&self, source: &Source) -> Option<Vec<TextEdit>> {
        let span = self.span();
        if !span.editable {
            return None;
        }
        let editor = || Editor::at(source, span);
        match self {
            Change::Text(_, new) => Some(overwrite(source, span.range(), new.clone())),
            Change::Cut(_) => Some(cut(source, span.range())),
            Change::Remove(_) => editor()?.remove(),
            Change::Rename(_, key) => Some(overwrite(
                source,
                span.range(),
                editor()?.inline(&key.as_str().into()),
            )),
            Change::Replace(_, value) => editor()?.replace(value),
            Change::Quote(_) => {
                let quoted = YamlNode::from(source.text.get(span.range())?).to_json();
                Some(overwrite(source, span.range(), quoted))
            }
            Change::Wrap(_) => editor()?.wrap(),
            Change::Unwrap(_) => editor()?.unwrap_list(),
            Change::Move(_, path) => editor()?.move_down(path),
            Change::Set(_, path, value) => editor()?.put(&borrowed(path), Put::Value(value)),
            Change::Append(_, path, items) => editor()?.put(&borrowed(path), Put::Items(items)),
        }
    }

    /// Whether the change affects a value that an alias names, and so changes other places too.
    pub fn reaches_an_alias(&self, source: &Source) -> bool {
        let place = || source.locate(self.span());
        let target = match self {
            Change::Set(_, path, _) | Change::Append(_, path, _) => {
                place().map(|place| deepest(place.node, &borrowed(path)))
            }
            Change::Move(_, path) => place().and_then(|place| Some(deepest(place.parent?, path))),
            _ => None,
        };
        let is_aliased = |span: Span| {
            source
                .comments_and_aliases
                .is_inside_aliased_value(&span.range())
        };
        target.is_some_and(|node| is_aliased(node.span)) || is_aliased(self.span())
    }
}

fn owned(path: &[&str]) -> Vec<String> {
    path.iter().map(|key| (*key).to_owned()).collect()
}

fn borrowed(path: &[String]) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}

/// The last value on the path that is written.
fn deepest<'a>(node: &'a YamlNode, path: &[&str]) -> &'a YamlNode {
    let step = path
        .split_first()
        .and_then(|(key, rest)| Some((node.entry(key)?, rest)));
    step.map_or(node, |(entry, rest)| deepest(&entry.value, rest))
}

/// What goes at the end of a path.
#[derive(Clone, Copy)]
enum Put<'a> {
    Value(&'a YamlNode),
    /// Items to add at the end of the list.
    Items(&'a [YamlNode]),
}

/// Edits the text at one place.
struct Editor<'a> {
    source: &'a Source,
    text: &'a str,
    place: Place<'a>,
}

impl<'a> Editor<'a> {
    fn at(source: &'a Source, span: Span) -> Option<Editor<'a>> {
        Some(Editor {
            source,
            text: &source.text,
            place: source.locate(span)?,
        })
    }
}

/// Replaces a range of text. Every deletion goes through here, so that its comments are kept, above its first line.
fn overwrite(source: &Source, range: Range<usize>, new: String) -> Vec<TextEdit> {
    let kept = copy_comments(source, &range, range.start);
    kept.into_iter().chain([(range, new)]).collect()
}

fn cut(source: &Source, entry: Range<usize>) -> Vec<TextEdit> {
    overwrite(
        source,
        lines::with_separator(&source.text, entry),
        String::new(),
    )
}

/// Writes the comments of a range, if it has any, above the line of `to`.
fn copy_comments(source: &Source, from: &Range<usize>, to: usize) -> Option<TextEdit> {
    let (text, comments) = (
        source.text.as_str(),
        source.comments_and_aliases.comments_in(from),
    );
    if comments.is_empty() {
        return None;
    }
    let start = line_start(text, to);
    let line = text.get(start..)?;
    let indent = " ".repeat(line.len() - line.trim_start_matches(' ').len());
    let newline = lines::newline(text, 0);
    let written = comments
        .iter()
        .filter_map(|comment| text.get(comment.clone()));
    let copies = written.map(|comment| format!("{indent}{comment}{newline}"));
    Some((start..start, copies.collect()))
}
