//! Tells a line's indentation from the blanks that belong to a block scalar's value, in text that does not parse.

/// The blanks at the start of a line that give the line its place in the structure.
pub struct Indent<'a> {
    pub line_start: usize,
    pub blanks: &'a str,
    /// The line is in a block scalar whose header counts its indentation in spaces, as `|2` does.
    pub is_counted: bool,
}

/// A block scalar that has begun.
struct Block<'a> {
    header_indent: &'a str,
    is_counted: bool,
    /// The indentation of the first line. What a line has beyond that is part of the value.
    indent: Option<&'a str>,
}

pub fn with_spaces(blanks: &str) -> String {
    blanks.replace('\t', "  ")
}

pub fn is_block_header(word: &str) -> bool {
    let indicator = word.trim_end_matches(|c: char| c.is_ascii_digit() || "+-".contains(c));
    matches!(indicator, "|" | ">")
}

/// The indentation of each line. A blank line has none, unless it is in a block scalar.
pub fn indents(text: &str) -> Vec<Indent<'_>> {
    let (mut indents, mut next_start) = (Vec::new(), 0);
    let mut block: Option<Block<'_>> = None;
    for line in text.split_inclusive('\n') {
        let line_start = next_start;
        next_start += line.len();
        let rest = line.trim_start_matches([' ', '\t']);
        let blanks = line.strip_suffix(rest).unwrap_or_default();
        let is_blank = rest.trim().is_empty();
        if let Some(open) = &mut block {
            if open.indent.is_none() && !is_blank {
                open.indent = first_indent(open.header_indent, blanks);
            }
            let own = match open.indent {
                Some(indent) if blanks.starts_with(indent) => Some(indent),
                _ if is_blank => Some(blanks),
                _ => None,
            };
            if let Some(blanks) = own {
                indents.push(Indent {
                    line_start,
                    blanks,
                    is_counted: open.is_counted,
                });
                continue;
            }
        }
        if is_blank {
            continue;
        }
        indents.push(Indent {
            line_start,
            blanks,
            is_counted: false,
        });
        let words = rest
            .split_whitespace()
            .take_while(|word| !word.starts_with('#'));
        block = words
            .last()
            .filter(|word| is_block_header(word))
            .map(|header| Block {
                header_indent: blanks,
                is_counted: header.contains(|c: char| c.is_ascii_digit()),
                indent: None,
            });
    }
    indents
}

/// The indentation of a block scalar whose first line starts with `blanks`. `None` if the block is empty.
fn first_indent<'a>(header_indent: &str, blanks: &'a str) -> Option<&'a str> {
    let spaces = blanks.split('\t').next().unwrap_or_default();
    let is_deeper = |indent: &&str| with_spaces(indent).len() > with_spaces(header_indent).len();
    // In valid YAML, a tab after the spaces already belongs to the value.
    [spaces, blanks].into_iter().find(is_deeper)
}
