//! Where a cursor stands. Half-typed YAML does not parse, so the place is told from indentation.

const QUOTES: [char; 2] = ['"', '\''];

pub struct Cursor<'a> {
    /// The lines before and after its own.
    pub above: &'a str,
    pub below: &'a str,
    /// The keys that lead to it, outermost first.
    pub keys: Vec<&'a str>,
    /// The value of `key:` in the nearest list item.
    pub item_key: &'a str,
    /// It is after its line's key, which is the last of `keys`.
    pub is_in_value: bool,
    pub is_in_quotes: bool,
    pub is_in_comment: bool,
    /// In UTF-16 units.
    pub word_start: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, offset: usize) -> Cursor<'a> {
        let (before, after) = text.split_at(byte_offset(text, offset));
        let (above, line) = before.rsplit_once('\n').unwrap_or(("", before));
        let word = line
            .rsplit([' ', '[', ',', '"', '\''])
            .next()
            .unwrap_or_default();
        let mut cursor = Cursor {
            above,
            below: after.split_once('\n').map_or("", |(_, below)| below),
            keys: Vec::new(),
            item_key: "",
            is_in_value: line.contains(": "),
            is_in_quotes: line
                .strip_suffix(word)
                .is_some_and(|lead| lead.ends_with(QUOTES)),
            is_in_comment: line.contains('#'),
            word_start: before.encode_utf16().count() - word.encode_utf16().count(),
        };
        let (indent, content) = split(line);
        cursor.climb(indent);
        if cursor.is_in_value {
            cursor.keys.extend(content.split(':').next());
        }
        cursor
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
