//! Writes to the terminal. Text from a user's file is made harmless first, so that it cannot send
//! escape sequences.

use crate::args::Output;
use crate::wrap;
use anyhow::Result;
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static VERBOSE: AtomicBool = AtomicBool::new(false);

pub fn set_verbose(verbose: bool) {
    VERBOSE.store(verbose, Ordering::Relaxed);
}

/// Whether `--verbose` was given.
pub fn is_verbose() -> bool {
    VERBOSE.load(Ordering::Relaxed)
}

/// True for control characters, characters that reorder text, and characters that XML cannot hold.
fn is_unsafe_to_print(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Replaces every character that a terminal would act on, including line ends.
pub fn plain(text: &str) -> String {
    text.replace(is_unsafe_to_print, "\u{fffd}")
}

/// Like `plain`, but keeps line ends and tabs.
pub fn plain_lines(text: &str) -> String {
    let is_unwanted = |c: char| is_unsafe_to_print(c) && !matches!(c, '\n' | '\t');
    let lines = text
        .split("\r\n")
        .map(|line| line.replace(is_unwanted, "\u{fffd}"));
    lines.collect::<Vec<_>>().join("\r\n")
}

/// Writes to standard output. Colours are kept only on a terminal.
pub fn out(text: &str) -> Result<()> {
    ignore_broken_pipe(anstream::stdout().write_all(text.as_bytes()))
}

/// Writes to standard error. Colours are kept only on a terminal.
pub fn err(text: &str) -> Result<()> {
    ignore_broken_pipe(anstream::stderr().write_all(text.as_bytes()))
}

/// Writes bytes to standard output unchanged.
pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout();
    ignore_broken_pipe(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// Writes a command's error or warning to standard error, wrapped.
pub fn message(message: &str) {
    eprint!("{}", wrap::labelled("slotwise: ", message, 2));
}

/// Writes an entry of the server's log to standard error. Log collectors expect one line per entry.
pub fn warn(message: &str) {
    eprintln!("slotwise: {}", plain(message));
}

/// A reader that stops early, such as `head`, is not an error.
fn ignore_broken_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    // serde_json escapes only the first 32 control characters, but terminals act on others too.
    let mut escaped = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        if c.is_control() && c != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    Ok(escaped + "\n")
}

/// Renders a value for a program: as YAML if that is the output format, and otherwise as JSON.
pub fn data(value: &impl Serialize, output: Output) -> Result<String> {
    if output == Output::Yaml {
        let value = serde_json::to_value(value)?;
        Ok(plain_lines(&serde_saphyr::to_string(&value)?))
    } else {
        json(value)
    }
}

/// Writes a command's answer to standard output, as data or as the text that `render` makes.
pub fn answer<T: Serialize + ?Sized>(
    value: &T,
    output: Output,
    render: impl FnOnce(&T) -> String,
) -> Result<()> {
    if output.is_for_people() {
        out(&render(value))
    } else if output == Output::Json {
        // JSON has no colours to take out, and the search for them is slow.
        bytes(data(&value, output)?.as_bytes())
    } else {
        out(&data(&value, output)?)
    }
}

/// Joins the sections that are not empty, with a blank line between them.
pub fn sections(sections: &[String]) -> String {
    let filled = sections.iter().filter(|section| !section.is_empty());
    filled.map(String::as_str).collect::<Vec<_>>().join("\n")
}

/// Writes a number with its noun, as in "1 pod" and "2 pods".
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let plural = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Lists the first `shown` items, as in "a, b, c and 4 more".
pub fn short_list(items: &[impl ToString], shown: usize) -> String {
    let first: Vec<String> = items.iter().take(shown).map(ToString::to_string).collect();
    match items.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// Writes "-" for a value that does not apply.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

/// Makes a cell of a column that is left out when no row has a value.
pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
