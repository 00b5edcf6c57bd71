//! YAML inside a string of a ConfigMap or Secret, with spans that point into the outer file.

use crate::comments_and_aliases::CommentsAndAliases;
use crate::{Change, Code, Findings, Source, Span, Style, YamlNode, read};
use base64::Engine;
use std::ops::Range;

impl YamlNode {
    /// The text that this string encodes. `None` unless the string is base64 of UTF-8 text.
    pub fn decode_base64(&self) -> Option<String> {
        let packed: String = self.text().split_whitespace().collect();
        let bytes = base64::engine::general_purpose::STANDARD.decode(packed);
        String::from_utf8(bytes.ok()?).ok()
    }
}

impl Source {
    /// Parses the string `holder`. Returns null if it is empty, and `None` if it cannot be read.
    pub fn embed(
        &mut self,
        holder: &YamlNode,
        is_base64: bool,
        findings: &mut Findings,
    ) -> Option<YamlNode> {
        let decoded;
        let (inner, offsets) = if is_base64 {
            let Some(text) = holder.decode_base64() else {
                findings.add(
                    Code::Encoding
                        .at(
                            holder.span,
                            "A Secret's `data` must be base64 of UTF-8 text.",
                        )
                        .help("Plain text belongs under `stringData`."),
                );
                return None;
            };
            decoded = text;
            (decoded.as_str(), Vec::new())
        } else {
            (holder.text(), align(&self.text, holder))
        };
        let editable = holder.span.editable && holder.style == Style::Block;
        let outward = |span: Span| {
            if !span.is_written() {
                return holder.span;
            }
            let start = offsets.get(span.start).map(|range| range.0);
            let end = if span.end > span.start {
                offsets.get(span.end - 1).map(|range| range.1)
            } else {
                start
            };
            match (start, end) {
                (Some(start), Some(end)) => Span {
                    start,
                    end,
                    editable,
                    ..span
                },
                _ => Span {
                    editable: false,
                    ..holder.span
                },
            }
        };

        let mut found = Findings::default();
        let mut comments_and_aliases = CommentsAndAliases::default();
        let parsed = read::parse_with_comments(
            inner,
            holder.span.origin,
            &mut found,
            None,
            &mut comments_and_aliases,
        );
        if editable {
            self.comments_and_aliases
                .embed(comments_and_aliases, |Range { start, end }| {
                    outward(Span {
                        start,
                        end,
                        ..holder.span
                    })
                    .range()
                });
        }
        let (document, failure) = match parsed {
            Ok(documents) => (Some(documents.into_iter().next().unwrap_or_default()), None),
            Err(failure) => (None, Some(failure)),
        };
        for mut finding in found.into_iter().chain(failure) {
            finding.span = outward(finding.span);
            for change in finding.fixes.iter_mut().flat_map(|fix| &mut fix.changes) {
                if let Change::Cut(span) | Change::Text(span, _) = change {
                    *span = outward(*span);
                }
            }
            findings.add(finding);
        }
        let mut document = document?;
        document.respan(&outward);
        self.embedded.push(document.clone());
        Some(document)
    }
}

/// For each byte of the string's value, the range of the outer text that spells its character.
fn align(outer: &str, holder: &YamlNode) -> Vec<(usize, usize)> {
    let mut at = holder.span.start;
    let rest = |at: usize| outer.get(at..).unwrap_or_default();
    let escapes = holder.style == Style::Quoted && rest(at).starts_with('"');
    if holder.style == Style::Quoted {
        at += 1;
    } else if holder.style == Style::Block && rest(at).starts_with(['|', '>']) {
        at += rest(at).find('\n').map_or(0, |header| header + 1);
    }
    let mut offsets = Vec::with_capacity(holder.text().len());
    for wanted in holder.text().chars() {
        // Indentation and folded line breaks are in the text but not in the value.
        let width = loop {
            let mut next = rest(at).chars();
            match (next.next(), next.next()) {
                (Some('\\'), Some('\n' | '\r')) if escapes => at += 1,
                (Some('\\'), Some('u')) if escapes => break 6 * wanted.len_utf16(),
                (Some('\\'), Some('U')) if escapes => break 10,
                (Some('\\'), Some('x')) if escapes => break 4,
                (Some('\\'), _) if escapes => break 2,
                (Some('\''), Some('\'')) if holder.style == Style::Quoted && !escapes => break 2,
                (Some(found), _) if found == wanted => break found.len_utf8(),
                (Some('\n'), _) if wanted == ' ' => break 1,
                (Some(' ' | '\t' | '\r' | '\n'), _) => at += 1,
                _ => break 0,
            }
        };
        offsets.extend(std::iter::repeat_n((at, at + width), wanted.len_utf8()));
        at += width;
    }
    offsets
}
