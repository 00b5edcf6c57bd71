//! Where the cursor is. Half-typed YAML does not parse, so the place is worked out from indentation.

use std::ops::Range;

const QUOTES: [char; 2] = ['"', '\''];
const WORD_ENDS: [char; 13] = [
    ' ', '\t', '\r', '\n', '\u{feff}', '[', ']', '{', '}', ',', ':', '"', '\'',
];

pub struct Cursor<'a> {
    /// The lines before and after the cursor's line.
    pub above: &'a str,
    pub below: &'a str,
    /// The keys that lead to the cursor, outermost first.
    pub keys: Vec<&'a str>,
    /// The value of `key:` in the nearest list item.
    pub item_key: &'a str,
    /// The cursor is after its line's key, which is the last of `keys`.
    pub is_in_value: bool,
    pub is_in_quotes: bool,
    pub is_in_comment: bool,
    /// The word that the cursor is in, in bytes.
    pub word: Range<usize>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, offset: usize) -> Cursor<'a> {
        let (before, after) = text.split_at(byte_offset(text, offset));
        let (above, line) = before.rsplit_once('\n').unwrap_or(("", before));
        let start = line.rsplit(WORD_ENDS).next().unwrap_or_default();
        let rest = after.split(WORD_ENDS).next().unwrap_or_default();
        let mut cursor = Cursor {
            above,
            below: after.split_once('\n').map_or("", |(_, below)| below),
            keys: Vec::new(),
            item_key: "",
            is_in_value: false,
            is_in_quotes: line.matches(QUOTES).count() % 2 == 1,
            is_in_comment: line.contains('#'),
            word: before.len() - start.len()..before.len() + rest.len(),
        };
        let (indent, content) = split(line);
        cursor.climb(indent);
        cursor.enter(content);
        cursor
    }

    /// Finds the keys of the cursor's line, as in `a: {b: 1, c: {d: `.
    fn enter(&mut self, content: &'a str) {
        // For the line and each open bracket: whether it is a list, and the key that has no value yet.
        let mut levels: Vec<(bool, Option<&str>)> = vec![(false, None)];
        for piece in content.split_inclusive(['{', '[', ',', ':', '}', ']']) {
            let is_flow = levels.len() > 1;
            match (piece.chars().last(), levels.last_mut()) {
                (Some(':'), Some((_, key @ None))) => {
                    *key = Some(piece.trim_end_matches(':').trim().trim_matches(QUOTES))
                }
                (Some(','), Some((_, key))) if is_flow => *key = None,
                (Some(bracket @ ('{' | '[')), _) => levels.push((bracket == '[', None)),
                (Some('}' | ']'), _) if is_flow => drop(levels.pop()),
                _ => {}
            }
        }
        self.keys.extend(levels.iter().filter_map(|(_, key)| *key));
        self.is_in_value = levels
            .last()
            .is_some_and(|(is_list, key)| *is_list || key.is_some());
    }

    /// Finds the keys of the lines above that are indented less and less.
    fn climb(&mut self, mut indent: usize) {
        for line in self
            .above
            .lines()
            .rev()
            .take_while(|line| !line.starts_with("---"))
        {
            let (own, content) = split(line);
            let Some((key, value)) = content.split_once(':') else {
                continue;
            };
            if content.starts_with('#') {
                continue;
            }
            if key == "key" && self.item_key.is_empty() && own <= indent {
                self.item_key = value.trim().trim_matches(QUOTES);
            }
            if own < indent {
                self.keys.push(key.trim_matches(QUOTES));
                indent = own;
            }
        }
        self.keys.reverse();
    }
}

fn byte_offset(text: &str, offset: usize) -> usize {
    let mut units = 0;
    for (at, char) in text.char_indices() {
        if units >= offset {
            return at;
        }
        units += char.len_utf16();
    }
    text.len()
}

/// One line of block YAML: where its content starts, after any dash, and the content.
fn split(line: &str) -> (usize, &str) {
    let content = line.trim_start_matches([' ', '-']);
    (line.len() - content.len(), content.trim_end())
}
