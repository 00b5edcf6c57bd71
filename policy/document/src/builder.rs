//! Builds trees from the YAML parser's events, within the limits on depth and values.

use crate::comments_and_aliases::CommentsAndAliases;
use crate::edit::line_end;
use crate::read::too_large;
use crate::syntax::NoBreakSpaces;
use crate::{
    Change, Code, Entry, Finding, Findings, Origin, Span, Style, Value, YamlNode, scalar, syntax,
};
use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use std::borrow::Cow;
use std::ops::Range;

const MAX_DEPTH: usize = 100;
/// The limit on values in one document or one item of a List, with aliases expanded. A long string
/// counts once per `BYTES_PER_VALUE`, but only where an alias repeats it.
const MAX_VALUES: usize = 500_000;
/// A file may have that many values, and one more for this many bytes of its text, so that aliases
/// cannot make a small file take much memory.
const TEXT_BYTES_PER_VALUE: usize = 4;
const BYTES_PER_VALUE: usize = 64;

fn has_duplicate_keys(entries: &[Entry]) -> bool {
    // Most maps are so small that comparing is quicker than hashing.
    if entries.len() <= 8 {
        let mut earlier = entries.iter().enumerate();
        return earlier.any(|(at, entry)| {
            entries
                .iter()
                .skip(at + 1)
                .any(|later| later.key == entry.key)
        });
    }
    let keys: HashSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
    keys.len() < entries.len()
}

fn is_in_top_level_items(open: &[OpenCollection]) -> bool {
    matches!(open, [root, list] if list.node.is_list() && root.key.as_ref().is_some_and(|key| key.name == "items"))
}

struct Key {
    name: String,
    span: Span,
    merges: bool,
}

/// A map or list whose end has not come yet.
struct OpenCollection {
    node: YamlNode,
    anchor: usize,
    key: Option<Key>,
    merged: Vec<Entry>,
    values_before: usize,
    height: usize,
    started: bool,
}

/// A finished value. `written` is where it appears in the text, which for an alias differs from the value's span.
#[derive(Clone)]
struct FinishedValue {
    node: YamlNode,
    written: Span,
    values: usize,
    height: usize,
}

pub struct Builder<'a> {
    text: &'a str,
    findings: &'a mut Findings,
    comments_and_aliases: &'a mut CommentsAndAliases,
    /// Where the last scalar ended. Comments lie between scalars.
    scalar_end: usize,
    /// Where the last event ended.
    pub reached: usize,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, FinishedValue>,
    values: usize,
    /// How many of `values` do not count towards the limit of the current object.
    exempt_values: usize,
    /// How many values anchors hold. These still count towards the limit after an item has been streamed.
    anchored_values: usize,
}

impl<'a> Builder<'a> {
    pub fn new(
        text: &'a str,
        findings: &'a mut Findings,
        comments_and_aliases: &'a mut CommentsAndAliases,
    ) -> Builder<'a> {
        Builder {
            text,
            findings,
            comments_and_aliases,
            scalar_end: 0,
            reached: 0,
            open: Vec::new(),
            anchors: HashMap::default(),
            values: 0,
            exempt_values: 0,
            anchored_values: 0,
        }
    }

    /// Reports the error and drops the current document, so that the next document can be read.
    pub fn abandon(&mut self, error: Finding) {
        self.findings.add(error);
        self.open.clear();
        self.anchors.clear();
        self.exempt_values = self.values;
    }

    /// Notes the comments after the last scalar.
    pub fn finish(self) {
        let rest = self.scalar_end..self.text.len();
        self.comments_and_aliases.add_comments(self.text, rest);
    }

    /// Reads the text from the offset `start` to its end, or to its first error.
    pub fn read_from(
        &mut self,
        start: usize,
        origin: Origin,
        no_break_spaces: &NoBreakSpaces,
        stream: &mut Option<&mut dyn FnMut(YamlNode)>,
        documents: &mut Vec<YamlNode>,
    ) -> Result<(), Finding> {
        let text = self.text;
        for event in Parser::new_from_str(text.get(start..).unwrap_or_default()) {
            let (event, place) =
                event.map_err(|error| syntax::explain(text, start, origin, &error))?;
            let range = place.byte_range().unwrap_or_default();
            let span = Span {
                origin,
                start: range.start + start,
                end: range.end + start,
                editable: true,
            };
            self.reached = span.end;
            if let Event::Scalar {
                style: ScalarStyle::Plain { .. },
                ..
            } = event
            {
                no_break_spaces.check_plain(text, span)?;
            }
            let Some(finished) = self.step(event, span)? else {
                continue;
            };
            if stream.is_none() && (self.open.is_empty() || is_in_top_level_items(&self.open)) {
                self.exempt_values = self.values;
            }
            match (&mut *stream, self.open.as_slice()) {
                (_, []) if finished.node.is_null() => {}
                (None, []) => documents.push(finished.node),
                (Some(stream), open) if open.is_empty() || is_in_top_level_items(open) => {
                    stream(finished.node);
                    (self.values, self.exempt_values) = (self.anchored_values, 0);
                }
                _ => self.attach(finished)?,
            }
        }
        Ok(())
    }

    fn step(&mut self, event: Event<'_>, span: Span) -> Result<Option<FinishedValue>, Finding> {
        let (finished, anchor) = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let values = 1 + value.len() / BYTES_PER_VALUE;
                self.exempt_values += values - 1;
                self.count(values, 0, span)?;
                let is_string = tag.is_some_and(|tag| tag.core_suffix() == Some("str"));
                let node = self.scalar(value, style, is_string, span);
                self.add_comments_before(&node);
                (
                    FinishedValue {
                        written: node.span,
                        node,
                        values,
                        height: 0,
                    },
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => {
                let Some(named) = self.anchors.get(&anchor_id) else {
                    let message =
                        "This YAML alias refers to a value that contains the alias itself.";
                    return Err(Code::Syntax.at(span, message));
                };
                let finished = FinishedValue {
                    written: span,
                    ..named.clone()
                };
                self.comments_and_aliases
                    .add_alias(span.range(), named.written.range());
                self.count(finished.values, finished.height, span)?;
                (finished, 0)
            }
            Event::SequenceStart {
                style, anchor_id, ..
            } => {
                return self.begin(Value::List(Vec::new()), style, anchor_id, span);
            }
            Event::MappingStart {
                style, anchor_id, ..
            } => {
                return self.begin(Value::Map(Vec::new()), style, anchor_id, span);
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(mut open) = self.open.pop() else {
                    return Ok(None);
                };
                if open.node.style == Style::Flow
                    && self
                        .text
                        .get(span.start..)
                        .is_some_and(|s| s.starts_with(['}', ']']))
                {
                    open.node.span.end = span.start + 1;
                }
                self.finish_map(&mut open.node, open.merged);
                let values = self.values.saturating_sub(open.values_before);
                (
                    FinishedValue {
                        written: open.node.span,
                        node: open.node,
                        values,
                        height: open.height + 1,
                    },
                    open.anchor,
                )
            }
            _ => return Ok(None),
        };
        if anchor != 0 {
            self.count(finished.values, 0, span)?;
            self.anchored_values += finished.values;
            self.anchors.insert(anchor, finished.clone());
        }
        Ok(Some(finished))
    }

    /// Notes the comments between the last scalar and this one.
    fn add_comments_before(&mut self, scalar: &YamlNode) {
        let Range { mut start, end } = scalar.span.range();
        if scalar.style == Style::Empty {
            return;
        }
        let written = self.text.get(start..end).unwrap_or_default();
        if scalar.style == Style::Block && written.starts_with(['|', '>']) {
            // The header of a block scalar may end in a comment.
            start = line_end(self.text, start);
        }
        self.comments_and_aliases
            .add_comments(self.text, self.scalar_end..start);
        self.scalar_end = end.max(start);
    }

    fn scalar(
        &self,
        text: Cow<'_, str>,
        style: ScalarStyle,
        is_string: bool,
        mut span: Span,
    ) -> YamlNode {
        let raw = self.text.get(span.start..span.end).unwrap_or_default();
        span.end = span.start + raw.trim_end().len();
        let style = match style {
            ScalarStyle::Plain { implicit: true, .. } => Style::Empty,
            ScalarStyle::Plain { .. } => Style::Plain,
            ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. } => Style::Quoted,
            _ => Style::Block,
        };
        let plain = matches!(style, Style::Plain | Style::Empty) && !is_string;
        YamlNode {
            value: if plain {
                scalar::resolve(&text)
            } else {
                Value::Str(text.into_owned())
            },
            span,
            style,
        }
    }

    fn begin(
        &mut self,
        value: Value,
        style: StructureStyle,
        anchor: usize,
        span: Span,
    ) -> Result<Option<FinishedValue>, Finding> {
        let values_before = self.values;
        self.count(1, 1, span)?;
        let style = if style == StructureStyle::Flow {
            Style::Flow
        } else {
            Style::Block
        };
        let node = YamlNode { value, span, style };
        self.open.push(OpenCollection {
            node,
            anchor,
            key: None,
            merged: Vec::new(),
            values_before,
            height: 0,
            started: false,
        });
        Ok(None)
    }

    fn count(&mut self, values: usize, height: usize, span: Span) -> Result<(), Finding> {
        self.values += values;
        if self.values.saturating_sub(self.exempt_values) > MAX_VALUES {
            return Err(too_large(
                span,
                "has an object with more than 500,000 values once its aliases are expanded",
            ));
        }
        if self.values > MAX_VALUES + self.text.len() / TEXT_BYTES_PER_VALUE {
            return Err(too_large(
                span,
                "has more than one value for every 4 bytes once its aliases are expanded",
            ));
        }
        if self.open.len() + height > MAX_DEPTH {
            return Err(too_large(span, "is nested more than 100 levels deep"));
        }
        Ok(())
    }

    fn attach(
        &mut self,
        FinishedValue {
            mut node,
            written,
            height,
            ..
        }: FinishedValue,
    ) -> Result<(), Finding> {
        let Some(parent) = self.open.last_mut() else {
            return Ok(());
        };
        parent.height = parent.height.max(height);
        let mut end = written.end;
        if !std::mem::replace(&mut parent.started, true) && parent.node.style == Style::Block {
            // A block starts at its first key or dash, not at an anchor or tag before it.
            let before = self.text.get(..written.start).unwrap_or_default();
            let dash = if parent.node.is_list() {
                before.trim_end().strip_suffix('-')
            } else {
                None
            };
            let own = if parent.node.is_map() {
                written.start
            } else {
                parent.node.span.start.min(written.start)
            };
            parent.node.span = Span {
                start: dash.map_or(own, str::len),
                ..written
            };
        }
        match (&mut parent.node.value, parent.key.take()) {
            (Value::List(items), _) => items.push(node),
            (Value::Map(_), None) => {
                let merges = node.style == Style::Plain && node.str() == Some("<<");
                let name = match node.value {
                    Value::Str(name) => name,
                    Value::Map(_) | Value::List(_) => {
                        return Err(syntax::complex_key(self.text, written));
                    }
                    _ => self
                        .text
                        .get(node.span.start..node.span.end)
                        .unwrap_or_default()
                        .to_owned(),
                };
                parent.key = Some(Key {
                    name,
                    span: written,
                    merges,
                });
            }
            (Value::Map(_), Some(key)) if key.merges => {
                let maps = if node.is_list() {
                    node.items()
                } else {
                    std::slice::from_ref(&node)
                };
                if !maps.iter().all(YamlNode::is_map) {
                    return Err(Code::Syntax.at(
                        written,
                        "The merge key `<<` needs a map, or a list of maps.",
                    ));
                }
                parent
                    .merged
                    .extend(maps.iter().flat_map(YamlNode::entries).cloned());
            }
            (Value::Map(entries), Some(key)) => {
                if node.style == Style::Empty && node.span == written {
                    let after = self.text.get(key.span.end..).unwrap_or_default();
                    let rest = after
                        .trim_start_matches([' ', '\t'])
                        .strip_prefix(':')
                        .unwrap_or(after);
                    end = self.text.len() - rest.len();
                    node.span = key.span;
                }
                entries.push(Entry {
                    key: key.name,
                    key_span: key.span,
                    end,
                    value: node,
                });
            }
            _ => {}
        }
        parent.node.span.end = end.max(parent.node.span.start);
        Ok(())
    }

    /// Reports repeated keys, keeps the last of each, and adds what `<<` brought.
    fn finish_map(&mut self, node: &mut YamlNode, merged: Vec<Entry>) {
        let Value::Map(entries) = &mut node.value else {
            return;
        };
        // A large file is mostly small maps, whose spare capacity would double its memory.
        entries.shrink_to_fit();
        if merged.is_empty() && !has_duplicate_keys(entries) {
            return;
        }
        let mut last: HashMap<&str, &Entry> = HashMap::default();
        let mut replaced = HashSet::default();
        for entry in entries.iter() {
            if let Some(first) = last.insert(&entry.key, entry) {
                replaced.insert(first.key_span.start);
                let whole = |entry: &Entry| {
                    Change::Cut(Span {
                        end: entry.end,
                        ..entry.key_span
                    })
                };
                self.findings.add(
                    Code::DuplicateKey
                        .at(
                            entry.key_span,
                            format!(
                                "The key {} is set twice.",
                                super::words::key(&entry.key)
                            ),
                        )
                        .help("Keep one of the two entries. Some tools refuse a duplicate key, and others silently drop the first value.")
                        .fix("Remove the first entry", whole(first))
                        .fix("Remove this entry", whole(entry)),
                );
            }
        }
        let inherited: Vec<Entry> = merged
            .iter()
            .filter(|entry| last.insert(&entry.key, entry).is_none())
            .cloned()
            .collect();
        entries.retain(|entry| !replaced.contains(&entry.key_span.start));
        entries.extend(inherited);
    }
}
