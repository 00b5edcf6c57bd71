//! Edits that move existing text to another place in the tree. The text keeps its spelling and its comments.

use super::lines::{column, leads_line, line_end, newline, shifted, with_separator};
use super::{Editor, Put, TextEdit, copy_comments, overwrite};
use crate::{Entry, Style};
use std::ops::Range;

impl<'a> Editor<'a> {
    pub(super) fn wrap(&self) -> Option<Vec<TextEdit>> {
        let node = self.place.node;
        let written = self.text.get(node.span.range())?;
        let wrapped = match node.style {
            Style::Block if node.is_map() => format!("- {}", shifted(written, 0, 2)),
            Style::Block => return None,
            Style::Flow | Style::Quoted => format!("[{written}]"),
            Style::Plain | Style::Empty => format!("[{}]", self.inline(node)),
        };
        Some(vec![(node.span.range(), wrapped)])
    }

    pub(super) fn unwrap_list(&self) -> Option<Vec<TextEdit>> {
        let list = self.place.node;
        let item = list.items().first()?;
        if !list.span.contains(item.span) {
            return None;
        }
        let written = self.text.get(item.span.range())?;
        if list.style == Style::Flow {
            // `[a: 1]` holds a map that has no braces of its own.
            if item.is_map() && !written.starts_with('{') {
                return Some(overwrite(self.source, list.span.range(), self.inline(item)));
            }
            let brackets = [
                list.span.start..item.span.start,
                item.span.end..list.span.end,
            ];
            return Some(
                brackets
                    .map(|range| overwrite(self.source, range, String::new()))
                    .concat(),
            );
        }

        let dash = list.span.start;
        let after_dash = self.text.get(dash..item.span.start)?.strip_prefix('-')?;
        let key = self.place.entry.map(|entry| entry.key_span);
        let is_block = item.style == Style::Block;
        if let Some(key) = key
            && !is_block
            && self.text.get(key.end..dash)?.trim() == ":"
            && after_dash.trim().is_empty()
        {
            return Some(vec![(key.end..item.span.start, ": ".to_owned())]);
        }
        let (from, to) = (column(self.text, item.span.start), column(self.text, dash));
        let is_indented = key.is_none_or(|key| column(self.text, key.start) < to);
        if is_indented && after_dash.trim_matches(' ').is_empty() && item.is_map() {
            return Some(vec![(dash..item.span.end, shifted(written, from, to))]);
        }
        Some(vec![(dash..dash + 1, " ".to_owned())])
    }

    /// Moves this entry into the map at `path`. `None` if that map already has the key, or is an alias or inherited
    /// through `<<`.
    pub(super) fn move_down(&self, path: &[&str]) -> Option<Vec<TextEdit>> {
        let (entry, parent) = (self.place.entry?, self.place.parent?);
        let mut place = self.place.clone();
        (place.node, place.entry) = (parent, None);
        let (holder, absent) = Editor { place, ..*self }.descend(path)?;
        if absent.len() == path.len() {
            return self.nest(entry, path);
        }
        let is_taken = absent.is_empty() && holder.place.node.entry(&entry.key).is_some();
        // An alias must stay after its anchor.
        let involves_an_alias = self
            .source
            .comments_and_aliases
            .involves_an_alias(&entry.range());
        if is_taken || involves_an_alias {
            return None;
        }

        let moved = if self.place.in_flow() {
            entry.range()
        } else {
            self.lines_of(entry)
        };
        let mut edits = vec![(with_separator(self.text, moved.clone()), String::new())];
        let holder_entry = holder.place.entry?;
        if let Some(indent) = holder.indent_of_entries() {
            let end = self.lines_of(holder_entry).end;
            let lines = self.nested(entry, moved, absent, indent)?;
            edits.push((end..end, newline(self.text, indent) + &lines));
        } else if self.place.in_flow() && holder.place.node.is_map() {
            edits.push(holder.extend_flow(&self.nested_in_flow(entry, absent)?)?);
        } else {
            // Lines cannot go inside brackets, so the value is written anew.
            edits.extend(copy_comments(
                self.source,
                &moved,
                holder_entry.key_span.start,
            ));
            let path = [absent, &[&entry.key]].concat();
            edits.extend(holder.put(&path, Put::Value(&entry.value))?);
        }
        Some(edits)
    }

    /// The last map on the path that is written, and the keys that are left.
    fn descend<'p>(self, path: &'p [&'p str]) -> Option<(Editor<'a>, &'p [&'p str])> {
        let node = self.place.node;
        if self.is_alias() || !(node.is_map() || node.is_null()) {
            return None;
        }
        match path
            .split_first()
            .and_then(|(key, rest)| Some((node.entry(key)?, rest)))
        {
            Some((entry, rest)) if node.span.contains(entry.key_span) => {
                self.below(Some(entry), &entry.value).descend(rest)
            }
            Some(_inherited) => None,
            None => Some((self, path)),
        }
    }

    /// The indentation of this map's entries. `None` if they cannot be written on lines of their own.
    fn indent_of_entries(&self) -> Option<usize> {
        match self.place.node.style {
            Style::Block => Some(column(self.text, self.place.node.span.start)),
            Style::Empty if !self.place.in_flow() => {
                Some(column(self.text, self.place.entry?.key_span.start) + 2)
            }
            _ => None,
        }
    }

    /// Opens new maps around the entry, where it stands.
    fn nest(&self, entry: &Entry, keys: &[&str]) -> Option<Vec<TextEdit>> {
        if self.place.in_flow() {
            return Some(vec![(entry.range(), self.nested_in_flow(entry, keys)?)]);
        }
        let (lines, indent) = (
            self.lines_of(entry),
            column(self.text, entry.key_span.start),
        );
        Some(vec![(
            lines.clone(),
            self.nested(entry, lines, keys, indent)?,
        )])
    }

    fn nested_in_flow(&self, entry: &Entry, keys: &[&str]) -> Option<String> {
        let written = self.text.get(entry.range())?.to_owned();
        let around = |inner, key: &&str| format!("{}: {{{inner}}}", self.inline(&(*key).into()));
        Some(keys.iter().rev().fold(written, around))
    }

    /// An entry's lines below new keys, the first of which starts at `indent`.
    fn nested(
        &self,
        entry: &Entry,
        lines: Range<usize>,
        keys: &[&str],
        mut indent: usize,
    ) -> Option<String> {
        let mut written = String::new();
        for key in keys {
            indent += 2;
            written += &format!("{key}:{}", newline(self.text, indent));
        }
        let from = column(self.text, entry.key_span.start);
        Some(written + &shifted(self.text.get(lines)?, from, indent))
    }

    /// An entry of a block map, with the comments right above it and those indented below it.
    fn lines_of(&self, entry: &Entry) -> Range<usize> {
        let (text, comments_and_aliases) = (self.text, &self.source.comments_and_aliases);
        let indent = column(text, entry.key_span.start);
        let are_neighbours = |gap: Range<usize>| {
            text.get(gap)
                .is_some_and(|gap| gap.trim().is_empty() && gap.matches('\n').count() <= 1)
        };
        let mut lines = entry.key_span.start..line_end(text, entry.end);
        // A comment above a document's first key is about the whole document, so it does not move.
        let above = self.place.root.span.start..lines.start;
        for comment in comments_and_aliases.comments_in(&above).iter().rev() {
            let is_aligned =
                leads_line(text, comment.start) && column(text, comment.start) == indent;
            if !is_aligned || !are_neighbours(comment.end..lines.start) {
                break;
            }
            lines.start = comment.start;
        }
        for comment in comments_and_aliases.comments_in(&(lines.end..text.len())) {
            if column(text, comment.start) <= indent || !are_neighbours(lines.end..comment.start) {
                break;
            }
            lines.end = comment.end;
        }
        lines
    }
}
