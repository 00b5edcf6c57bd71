//! Wraps sentences to the width of the output. Lines break only at spaces, so a name stays whole.

use crate::print::plain;
use unicode_width::UnicodeWidthStr;

/// The width of all output, in terminal columns. It is fixed, so that a CI log looks like a terminal.
pub const WIDTH: usize = 100;

/// Splits text at the spaces where a line may break. Text in backticks stays in one piece, because
/// the reader may copy it, unless that piece is wider than `widest_quote`.
pub fn words(text: &str, widest_quote: usize) -> Vec<&str> {
    let mut words = Vec::new();
    let (mut start, mut in_backticks) = (0, false);
    // The added space ends the last word.
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        if c == '`' {
            in_backticks = !in_backticks && text[at + 1..].contains('`');
        } else if c == ' ' && !in_backticks {
            let word = &text[start..at];
            if word.width() > widest_quote {
                words.extend(word.split(' '));
            } else {
                words.push(word);
            }
            start = at + 1;
        }
    }
    words
}

/// Fills lines of `width` columns, of which the first line has already used `used`. A word that is
/// too wide for any line gets a line to itself.
fn fill(words: &[&str], width: usize, mut used: usize) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), String::new());
    for word in words {
        let space = if line.is_empty() { "" } else { " " };
        if used > 0 && used + space.len() + word.width() > width {
            lines.push(std::mem::replace(&mut line, (*word).to_owned()));
            used = word.width();
        } else {
            line += space;
            line += word;
            used += space.len() + word.width();
        }
    }
    lines.push(line);
    lines
}

pub fn lines(text: &str, width: usize) -> Vec<String> {
    fill(&words(text, width), width, 0)
}

/// Like `lines`, but text in backticks is never broken, so a long command can still be pasted.
pub fn lines_with_whole_commands(text: &str, width: usize) -> Vec<String> {
    fill(&words(text, usize::MAX), width, 0)
}

/// Wraps sentences for the terminal, and ends the last line.
pub fn paragraph(text: &str) -> String {
    labelled("", text, 0)
}

/// Like `paragraph`, after a label that is never broken. Later lines are indented by `indent`.
pub fn labelled(label: &str, text: &str, indent: usize) -> String {
    let (label, text, width) = (plain(label), plain(text), WIDTH - indent);
    let used = label.width().saturating_sub(indent);
    let mut output = String::new();
    let mut prefix = label;
    for line in fill(&words(&text, width), width, used) {
        output += (prefix + &line).trim_end();
        output.push('\n');
        prefix = " ".repeat(indent);
    }
    output
}

#[test]
fn lines_break_only_at_spaces_outside_backticks() {
    let cases: [(&str, &[&str]); 6] = [
        ("", &[""]),
        ("one two three four", &["one two", "three four"]),
        (
            "on a-very-long-name now",
            &["on", "a-very-long-name", "now"],
        ),
        ("has `a In [b]`.", &["has", "`a In [b]`."]),
        ("`too wide to keep`", &["`too wide to", "keep`"]),
        ("日本語日本語 a ` b", &["日本語日本語", "a ` b"]),
    ];
    for (text, expected) in cases {
        assert_eq!(lines(text, 12), expected);
    }
    let command = "`kubectl get nodes`";
    assert_eq!(lines_with_whole_commands(command, 12), [command]);
}
