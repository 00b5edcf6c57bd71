//! Finds the keys, values and comments of YAML or JSON, each with the keys that lead to it.
//!
//! A parser cannot do this job. The lines that get printed are those with mistakes, and a parser stops at a syntax error
//! and drops the first of two equal keys. The scanner goes by indentation and brackets, and accepts any text.

use crate::credentials::is_word_character;
use std::ops::Range;

/// Deeper keys are left out of a path. The parser refuses such a text.
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Key,
    Value,
    /// An `&anchor`, an `*alias` or a `!tag`. A password without quotes can look like any of them.
    Marker,
    Comment,
}

pub struct Token<'a> {
    pub part: Part,
    pub range: Range<usize>,
    pub path: &'a [&'a str],
    /// The names of the anchors on the value, and on the sections around it.
    pub anchors: &'a [&'a str],
}

#[derive(Clone, Copy, PartialEq)]
enum Opener<'a> {
    Key(&'a str),
    Dash,
    Anchor(&'a str),
    /// A block scalar that holds a YAML file. Paths start again inside it.
    File,
}

struct Level<'a> {
    opener: Opener<'a>,
    column: usize,
    /// A list may have the same indentation as its key, so a dash ends only the levels of other items.
    is_item: bool,
}

struct Scanner<'a, 'v> {
    text: &'a str,
    at: usize,
    column: usize,
    levels: Vec<Level<'a>>,
    /// For each open bracket, how many levels are outside it.
    brackets: Vec<usize>,
    /// A key came earlier on this line, or in this item between brackets.
    has_key: bool,
    is_line_start: bool,
    opens_files: bool,
    visit: &'v mut dyn FnMut(Token<'_>),
}

/// With `opens_files`, the block scalar of a key such as `master.yaml` is scanned as YAML too.
pub fn scan(text: &str, opens_files: bool, visit: &mut dyn FnMut(Token<'_>)) {
    let mut scanner = Scanner {
        text,
        at: text.len() - text.trim_start_matches('\u{feff}').len(),
        column: 0,
        levels: Vec::new(),
        brackets: Vec::new(),
        has_key: false,
        is_line_start: true,
        opens_files,
        visit,
    };
    while let Some(next) = scanner.rest().chars().next() {
        scanner.step(next);
    }
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

fn first_line(text: &str) -> &str {
    text.split(is_line_end).next().unwrap_or_default()
}

fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

/// A tab counts as the two spaces that its fix writes.
fn width(c: char) -> usize {
    if c == '\t' { 2 } else { 1 }
}

fn starts_with_blank(text: &str) -> bool {
    text.chars().next().is_none_or(char::is_whitespace)
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.strip_prefix(word).is_some_and(starts_with_blank)
}

/// The length of the quoted string that `text` starts with, if the string ends.
fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1).peekable();
    while let Some((at, c)) = characters.next() {
        let is_doubled = c == quote && characters.peek().is_some_and(|(_, next)| *next == quote);
        if (quote == '"' && c == '\\') || (quote == '\'' && is_doubled) {
            characters.next();
        } else if c == quote {
            return Some(at + 1);
        }
    }
    None
}

impl<'a> Scanner<'a, '_> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        self.column += bytes;
    }

    fn step(&mut self, next: char) {
        let rest = self.rest();
        if next.is_whitespace() {
            self.at += next.len_utf8();
            self.column += width(next);
            if is_line_end(next) {
                (self.column, self.is_line_start) = (0, true);
                self.has_key &= !self.brackets.is_empty();
            }
            return;
        }
        let is_line_start = std::mem::take(&mut self.is_line_start);
        if is_line_start && self.has_unclosed_bracket() {
            self.levels
                .truncate(self.brackets.first().copied().unwrap_or(0));
            self.brackets.clear();
            self.has_key = false;
        }
        let in_brackets = !self.brackets.is_empty();
        match next {
            '#' => self.emit(Part::Comment, first_line(rest).len()),
            '-' if self.column == 0 && starts_with_word(rest, "---") => {
                self.levels.clear();
                self.brackets.clear();
                self.advance(3);
            }
            '-' if !in_brackets && !self.has_key && starts_with_word(rest, "-") => {
                self.open(Opener::Dash);
                self.advance(1);
            }
            '{' | '[' => {
                self.brackets.push(self.levels.len());
                self.has_key = false;
                self.advance(1);
            }
            '}' | ']' | ',' if in_brackets => {
                self.levels
                    .truncate(self.brackets.last().copied().unwrap_or(0));
                if next != ',' {
                    self.brackets.pop();
                }
                self.has_key = next != ',';
                self.advance(1);
            }
            '&' | '*' | '!' => self.marker(),
            '|' | '>' if !in_brackets => self.block_scalar(),
            '"' | '\'' => self.quoted(next),
            _ => self.plain(is_line_start),
        }
    }

    /// Whether this line is back at the indentation of the key whose bracket is still open.
    fn has_unclosed_bracket(&self) -> bool {
        let outside = self.brackets.first().and_then(|count| count.checked_sub(1));
        let Some(owner) = outside.and_then(|last| self.levels.get(last)) else {
            return false;
        };
        let before = self.text.get(..self.at).unwrap_or_default().trim_end();
        let word = first_word(self.rest());
        self.column <= owner.column
            && !before.ends_with([',', '[', '{'])
            && (word == "-" || word.ends_with(':'))
    }

    fn open(&mut self, opener: Opener<'a>) {
        let (mut column, mut is_item) = (self.column, opener == Opener::Dash);
        if let Opener::Anchor(_) | Opener::File = opener {
            // These end with the key or the item that they belong to.
            (column, is_item) = self
                .levels
                .last()
                .map_or((0, false), |it| (it.column, it.is_item));
        } else if self.brackets.is_empty() {
            let has_ended = |level: &mut Level<'_>| {
                level.column > column || (level.column == column && (level.is_item || !is_item))
            };
            while self.levels.pop_if(has_ended).is_some() {}
        }
        if self.levels.len() < MAX_DEPTH {
            self.levels.push(Level {
                opener,
                column,
                is_item,
            });
        }
    }

    fn emit(&mut self, part: Part, length: usize) {
        let (mut path, mut anchors) = (Vec::new(), Vec::new());
        for level in &self.levels {
            match level.opener {
                Opener::Key(key) => path.push(key),
                Opener::Anchor(name) => anchors.push(name),
                Opener::File => path.clear(),
                // The first item of an `entrypoint` list cannot be told from its arguments.
                Opener::Dash if path == ["entrypoint"] => path.push(""),
                Opener::Dash => {}
            }
        }
        if path == ["entrypoint"] && !self.brackets.is_empty() {
            path.push("");
        }
        let range = self.at..self.at + length;
        (self.visit)(Token {
            part,
            range,
            path: &path,
            anchors: &anchors,
        });
        self.advance(length);
    }

    /// Reads a key of this length, and the colon that follows it.
    fn key(&mut self, length: usize) {
        let written = self.rest().get(..length).unwrap_or_default();
        self.open(Opener::Key(written.trim_end().trim_matches(['"', '\''])));
        self.emit(Part::Key, length);
        self.advance(self.rest().find(':').map_or(0, |colon| colon + 1));
        self.has_key = true;
    }

    fn marker(&mut self) {
        let in_brackets = !self.brackets.is_empty();
        let is_end = |c: char| c.is_whitespace() || (in_brackets && matches!(c, ',' | ']' | '}'));
        let word = self.rest().split(is_end).next().unwrap_or_default();
        self.emit(Part::Marker, word.len());
        if let Some(name) = word.strip_prefix('&') {
            self.open(Opener::Anchor(name));
        }
    }

    /// The length of the rest of this line, and of the next lines that are indented below the current key.
    fn indented_length(&self) -> usize {
        let column = self.levels.last().map_or(0, |level| level.column);
        let mut length = 0;
        for line in self.rest().split_inclusive(is_line_end) {
            let indent: usize = line
                .chars()
                .take_while(|c| c.is_whitespace())
                .map(width)
                .sum();
            if length > 0 && indent <= column && !line.trim().is_empty() {
                break;
            }
            length += line.len();
        }
        self.rest()
            .get(..length)
            .unwrap_or_default()
            .trim_end()
            .len()
    }

    fn block_scalar(&mut self) {
        let header = first_word(self.rest());
        if !header.chars().skip(1).all(|c| "+-123456789".contains(c)) {
            return self.plain(false);
        }
        self.advance(header.len());
        let key = self.levels.last().map(|level| level.opener);
        if self.opens_files && matches!(key, Some(Opener::Key(name)) if name.ends_with(".yaml")) {
            return self.open(Opener::File);
        }
        let length = self.indented_length();
        let block = self.rest().get(..length).unwrap_or_default();
        let body = block.trim_start();
        self.advance(length - body.len());
        self.emit(Part::Value, body.len());
    }

    fn quoted(&mut self, quote: char) {
        let rest = self.rest();
        let mut length = quoted_length(rest, quote).unwrap_or(rest.len());
        if rest
            .get(..length)
            .is_some_and(|it| it.contains(is_line_end))
        {
            // The closing quote may be missing.
            length = length.min(self.indented_length());
        }
        let after = rest.get(length..).unwrap_or_default();
        if !self.has_key && after.trim_start_matches(' ').starts_with(':') {
            self.key(length);
        } else {
            self.emit(Part::Value, length);
        }
    }

    fn plain(&mut self, is_line_start: bool) {
        let (rest, in_brackets) = (self.rest(), !self.brackets.is_empty());
        let (mut length, mut is_one_word) = (0, true);
        for (at, c) in rest.char_indices() {
            let after = rest.get(at + c.len_utf8()..).unwrap_or_default();
            // In `key:value`, the author forgot the space.
            let lacks_space = is_line_start && is_one_word && !after.starts_with("//");
            if c == ':' && !self.has_key && (lacks_space || starts_with_blank(after)) {
                return self.key(at);
            }
            if is_line_end(c)
                || (c.is_whitespace() && after.starts_with('#'))
                || (in_brackets && matches!(c, ',' | ']' | '}'))
            {
                break;
            }
            is_one_word &= is_word_character(c);
            if !c.is_whitespace() {
                length = at + c.len_utf8();
            }
        }
        if is_line_start && !in_brackets {
            // The line continues the last value, or has lost its colon. An unnamed key stands for both.
            let column = self.levels.last().map_or(0, |level| level.column) + 1;
            self.levels.push(Level {
                opener: Opener::Key(""),
                column,
                is_item: false,
            });
            self.emit(Part::Value, length);
            self.levels.pop();
        } else {
            self.emit(Part::Value, length);
        }
    }
}
