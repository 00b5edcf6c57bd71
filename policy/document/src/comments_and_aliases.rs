//! The comments and aliases of a YAML text. They are not part of the value tree, but an edit must preserve them.

use crate::edit::{TextEdit, line_end};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct CommentsAndAliases {
    /// Each comment, from its `#` to the end of its line, in order.
    comments: Vec<Range<usize>>,
    /// Where each `*alias` starts, and the value that it names.
    aliases: BTreeMap<usize, Range<usize>>,
    /// Each value that an alias names, by its start and end, with the last such alias.
    aliased_values: BTreeMap<(usize, usize), Range<usize>>,
}

impl CommentsAndAliases {
    /// Notes the comments in a range of the text that holds no scalar.
    pub fn add_comments(&mut self, text: &str, between_scalars: Range<usize>) {
        let Range { start: mut at, end } = between_scalars;
        while let Some(found) = text.get(at..end).and_then(|rest| rest.find('#')) {
            let hash = at + found;
            let before = text.get(..hash).unwrap_or_default();
            at = hash + 1;
            // A `#` that does not follow whitespace is part of an anchor or a tag.
            if before.is_empty() || before.ends_with([' ', '\t', '\r', '\n', '\u{feff}']) {
                at = line_end(text, hash);
                self.comments.push(hash..at);
            }
        }
    }

    pub fn add_alias(&mut self, alias: Range<usize>, named: Range<usize>) {
        self.aliases.insert(alias.start, named.clone());
        self.aliased_values.insert((named.start, named.end), alias);
    }

    /// Adds the comments and aliases of a document inside a string. `outward` maps its ranges to the outer text.
    pub fn embed(
        &mut self,
        inner: CommentsAndAliases,
        outward: impl Fn(Range<usize>) -> Range<usize>,
    ) {
        self.comments
            .extend(inner.comments.into_iter().map(&outward));
        self.comments.sort_by_key(|comment| comment.start);
        for (start, named) in inner.aliases {
            self.aliases
                .insert(outward(start..start + 1).start, outward(named));
        }
        for ((start, end), alias) in inner.aliased_values {
            let value = outward(start..end);
            self.aliased_values
                .insert((value.start, value.end), outward(alias));
        }
    }

    /// The comments that start in the range.
    pub fn comments_in(&self, range: &Range<usize>) -> &[Range<usize>] {
        let index = |at| self.comments.partition_point(|comment| comment.start < at);
        self.comments
            .get(index(range.start)..index(range.end))
            .unwrap_or_default()
    }

    /// Whether the range contains an alias, or a value that an alias names.
    pub fn involves_an_alias(&self, range: &Range<usize>) -> bool {
        let alias = self
            .aliases
            .range(range.start..)
            .next()
            .map(|(start, _)| *start);
        let value = self
            .aliased_values
            .range((range.start, 0)..)
            .next()
            .map(|((start, _), _)| *start);
        alias
            .into_iter()
            .chain(value)
            .any(|start| start < range.end)
    }

    /// Whether the range lies within a value that an alias names.
    pub fn is_inside_aliased_value(&self, range: &Range<usize>) -> bool {
        let mut earlier = self.aliased_values.range(..=(range.start, usize::MAX));
        earlier.any(|((_, end), _)| range.end <= *end)
    }

    /// Whether the edits delete an `&anchor` and leave one of its aliases.
    pub fn orphans_an_alias(&self, text: &str, edits: &[TextEdit]) -> bool {
        let is_left = |alias: usize| !edits.iter().any(|(range, _)| range.contains(&alias));
        edits.iter().any(|(range, new)| {
            let old = text.get(range.clone()).unwrap_or_default();
            let mut within = self
                .aliased_values
                .range((range.start, 0)..=(range.end, usize::MAX));
            within.any(|(&(start, end), alias)| {
                let anchor = text
                    .get(alias.clone())
                    .unwrap_or_default()
                    .replacen('*', "&", 1);
                let mut uses = self
                    .aliases
                    .range(end..)
                    .filter(|(_, named)| **named == (start..end));
                old.contains(&anchor) && !new.contains(&anchor) && uses.any(|(at, _)| is_left(*at))
            })
        })
    }
}
